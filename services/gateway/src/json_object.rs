//! JSON that belongs to a game, which the gateway keeps without understanding it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::{
    Any, Decode, Type,
    any::{AnyTypeInfo, AnyValueRef},
    error::BoxDynError,
};
use utoipa::ToSchema;

/// Any JSON object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct JsonObject(pub Map<String, Value>);

impl JsonObject {
    /// Empty text is an empty object, as it is throughout the .proto files.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        if text.is_empty() { Ok(Self::default()) } else { serde_json::from_str(text) }
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("a map with string keys is JSON")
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
