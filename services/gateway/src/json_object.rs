//! JSON that belongs to a game, which the gateway keeps without understanding it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::{
    Any, Decode, Type,
    any::{AnyTypeInfo, AnyValueRef},
    error::BoxDynError,
};
use utoipa::ToSchema;

/// Well under what JSON parsers accept, so that an object can still be read inside a reply.
pub const DEPTH_MAX: usize = 64;
/// serde_json takes a key like this for a marker of its own, and then fails to read what it wrote.
const RESERVED_PREFIX: &str = "$serde_json::";

/// Any JSON object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct JsonObject(pub Map<String, Value>);

impl JsonObject {
    /// Empty text is an empty object, as it is throughout the .proto files.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        if text.is_empty() { Ok(Self::default()) } else { serde_json::from_str(text) }
    }

    pub fn can_be_read_back(&self) -> bool {
        self.0.iter().all(|(key, value)| field_can_be_read_back(key, value))
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("a map with string keys is JSON")
    }
}

pub fn field_can_be_read_back(key: &str, value: &Value) -> bool {
    field_fits(key, value, DEPTH_MAX - 1)
}

fn field_fits(key: &str, value: &Value, levels: usize) -> bool {
    !key.starts_with(RESERVED_PREFIX)
        && match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| field_fits("", item, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.iter().all(|(key, value)| field_fits(key, value, levels - 1)),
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
        Ok(Self::parse(&<String as Decode<Any>>::decode(value)?)?)
    }
}
