//! What names an account.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sqlx::{
    Any, Database, Decode, Encode, Type,
    any::{AnyTypeInfo, AnyValueRef},
    encode::IsNull,
    error::BoxDynError,
};
use utoipa::ToSchema;
use uuid::Uuid;

/// Names an account. It is no secret.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[schema(value_type = String)]
pub struct PlayerId(Uuid);

impl PlayerId {
    /// Ids rise with time, so new accounts land at the end of each index.
    pub fn generate() -> Self {
        Self(Uuid::now_v7())
    }

    /// Stands for the player in what the store keeps for a while and cannot find again, so that the
    /// id goes when the account does.
    pub fn pseudonym(self) -> String {
        crate::crypto::hash(&["pseudonym", &self.to_string()])[..32].into()
    }
}

impl fmt::Display for PlayerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for PlayerId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        text.parse().map(Self)
    }
}

impl Type<Any> for PlayerId {
    fn type_info() -> AnyTypeInfo {
        <String as Type<Any>>::type_info()
    }
}

impl Encode<'_, Any> for PlayerId {
    fn encode_by_ref(
        &self,
        buffer: &mut <Any as Database>::ArgumentBuffer,
    ) -> Result<IsNull, BoxDynError> {
        Encode::<Any>::encode(self.to_string(), buffer)
    }
}

impl Decode<'_, Any> for PlayerId {
    fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(<String as Decode<Any>>::decode(value)?.parse()?)
    }
}
