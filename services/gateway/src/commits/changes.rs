//! A commit as JSON.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tickwire_proto::{DataChange, RoomCommit, data_change::Operation};
use tickwire_saves::{LABEL_BYTES_MAX, check_size, to_change};
use utoipa::ToSchema;

use crate::{
    http::whole_number,
    player_id::PlayerId,
    problem::{Code, Result},
};

/// Changes to one player's data. They are stored whole or not at all.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    /// From 1 to 256, applied in order.
    changes: Vec<Change>,
    /// What the ledger calls the commit. Up to 64 bytes.
    #[serde(default)]
    pub label: String,
}

/// A key and one operation.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Change {
    key: Key,
    /// Adds to an integer, which starts at 0.
    #[schema(value_type = Option<i64>)]
    add: Option<Box<RawValue>>,
    /// Takes from an integer, which must be at least as large.
    #[schema(value_type = Option<u64>)]
    spend: Option<Box<RawValue>>,
    /// Raises an integer to at least this.
    #[schema(value_type = Option<i64>)]
    at_least: Option<Box<RawValue>>,
    /// Replaces the value. `null` removes it.
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<Value>)]
    set: Option<Box<RawValue>>,
    /// Needs the value to be this. A missing one is `null`.
    #[serde(default, deserialize_with = "even_if_null")]
    #[schema(value_type = Option<Value>)]
    expect: Option<Box<RawValue>>,
}

/// A key at the top level, or the keys that lead to a value inside objects.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "a key must be a string or a list of strings")]
#[schema(as = DataKey)]
enum Key {
    Top(String),
    Nested(Vec<String>),
}

fn even_if_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

impl Changes {
    pub(super) fn into_commit(self, player: PlayerId) -> Result<RoomCommit> {
        if self.changes.is_empty() {
            return Err(Code::InvalidRequest.because("changes is empty"));
        } else if self.label.len() > LABEL_BYTES_MAX {
            let detail = format!("label has at most {LABEL_BYTES_MAX} bytes");
            return Err(Code::InvalidRequest.because(detail));
        }
        let checked = |(index, change): (usize, Change)| {
            let invalid =
                |problem| Code::InvalidRequest.because(format!("changes[{index}]: {problem}"));
            change.checked().map_err(invalid)
        };
        let changes = self.changes.into_iter().enumerate().map(checked);
        let commit = super::unseated(&self.label, [(player, changes.collect::<Result<_>>()?)]);
        check_size(&commit.parts)?;
        Ok(commit)
    }
}

impl Change {
    fn checked(self) -> Result<DataChange, &'static str> {
        let mut operations = Vec::new();
        if let Some(amount) = self.add {
            operations.push(Operation::Add(integer(&amount)?));
        }
        if let Some(amount) = self.spend {
            let amount = integer(&amount)?.try_into();
            operations.push(Operation::Spend(
                amount.or(Err("spend must not be negative"))?,
            ));
        }
        if let Some(floor) = self.at_least {
            operations.push(Operation::AtLeast(integer(&floor)?));
        }
        operations.extend(self.set.map(|value| Operation::SetJson(value.get().into())));
        operations.extend(
            self.expect
                .map(|value| Operation::ExpectJson(value.get().into())),
        );
        let [operation] = operations.try_into().or(Err(
            "give exactly one of add, spend, at_least, set and expect",
        ))?;

        match self.key {
            Key::Top(key) => Ok(to_change([key], operation)),
            Key::Nested(keys) if keys.is_empty() => Err("key is an empty list"),
            Key::Nested(keys) => Ok(to_change(keys, operation)),
        }
    }
}

fn integer(json: &RawValue) -> Result<i64, &'static str> {
    let exact = json.get().parse().ok();
    exact
        .or_else(|| whole_number(json.get()))
        .ok_or("an amount must be a whole number that fits in 64 bits")
}
