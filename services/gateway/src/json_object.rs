//! JSON that belongs to a game, which the gateway keeps as it was written, without understanding
//! it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use sqlx::{
    Any, Decode, Type,
    any::{AnyTypeInfo, AnyValueRef},
    error::BoxDynError,
};
use tickwire_saves::{DEPTH_MAX, RESERVED_PREFIX};
use utoipa::ToSchema;

/// Any JSON object.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Box<RawValue>")]
#[schema(value_type = Object)]
pub struct JsonObject(Box<RawValue>);

impl JsonObject {
    /// Keeps what is not an object that can be read back as text inside one, so that it spoils no
    /// later read.
    ///
    /// Empty text is an empty object, as it is throughout the .proto files.
    pub fn parse_or_quote(text: &str) -> Self {
        let parsed = serde_json::from_str(if text.is_empty() { "{}" } else { text });
        let quote = || Self(to_raw_value(&json!({ "text": text })).expect("a value is JSON"));
        parsed
            .ok()
            .filter(Self::can_be_read_back)
            .unwrap_or_else(quote)
    }

    pub fn can_be_read_back(&self) -> bool {
        can_be_read_back(&self.0)
    }

    pub fn as_text(&self) -> &str {
        self.0.get()
    }

    /// Its bytes without optional spaces and escapes, so that a limit does not depend on who wrote
    /// it.
    pub fn compact_len(&self) -> usize {
        let written = self.as_text().len();
        serde_json::from_str::<Value>(self.as_text())
            .map_or(written, |value| value.to_string().len().min(written))
    }
}

impl TryFrom<Box<RawValue>> for JsonObject {
    type Error = &'static str;

    fn try_from(value: Box<RawValue>) -> Result<Self, Self::Error> {
        if value.get().starts_with('{') {
            Ok(Self(value))
        } else {
            Err("expected a JSON object")
        }
    }
}

pub fn can_be_read_back(value: &RawValue) -> bool {
    // Parsing it whole finds numbers that no double holds, and halves of surrogate pairs.
    serde_json::from_str::<Value>(value.get()).is_ok() && fits(value, DEPTH_MAX)
}

fn fits(value: &RawValue, levels: usize) -> bool {
    let text = value.get();
    let fits_inside = |inner: &RawValue| fits(inner, levels - 1);
    match text.as_bytes().first() {
        Some(b'[' | b'{') if levels == 0 => false,
        Some(b'[') => {
            serde_json::from_str(text).is_ok_and(|items: Vec<_>| items.into_iter().all(fits_inside))
        }
        Some(b'{') => serde_json::from_str(text).is_ok_and(|fields: BTreeMap<String, _>| {
            fields
                .into_iter()
                .all(|(key, inner)| !key.starts_with(RESERVED_PREFIX) && fits_inside(inner))
        }),
        _ => true,
    }
}

impl Type<Any> for JsonObject {
    fn type_info() -> AnyTypeInfo {
        <String as Type<Any>>::type_info()
    }
}

impl Decode<'_, Any> for JsonObject {
    fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self::parse_or_quote(&<String as Decode<Any>>::decode(
            value,
        )?))
    }
}
