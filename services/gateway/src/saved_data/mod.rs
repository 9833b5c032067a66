//! Each player's saved data: one part that their client writes, and one that only match results
//! change.

mod routes;

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use sqlx::FromRow;
use tickwire_proto::{DataChange, data_change::Operation};
use utoipa::ToSchema;

pub use self::routes::{RouteState, routes};
use crate::{
    accounts,
    database::{Database, Query, Session},
    json_object::{DEPTH_MAX, JsonObject, field_can_be_read_back},
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Code, Result},
};

const PART_BYTES_MAX: usize = 64 * 1024;
/// How long a removed key is remembered, so that a late result does not bring it back.
const REMOVAL_MEMORY: Duration = Duration::from_hours(30 * 24);

/// A player's saved data.
#[derive(Serialize, ToSchema, FromRow)]
pub struct SavedData {
    /// Rises with each change to either part.
    #[sqlx(rename = "data_version")]
    pub version: i64,
    /// The part that the client writes.
    #[sqlx(rename = "client_data")]
    client: JsonObject,
    /// The part that only game servers write.
    #[sqlx(rename = "server_data")]
    server: JsonObject,
}

pub async fn read(database: &Database, player: PlayerId) -> Result<SavedData> {
    let select =
        sqlx::query("SELECT data_version, client_data, server_data FROM players WHERE id = $1");
    database
        .row(Purpose::Profile, select.bind(player))
        .await?
        .ok_or_else(accounts::not_found)
}

/// A write that finds its own text at a later version succeeds, since it may be a repeat of one
/// whose reply was lost. With no `version`, it replaces any.
pub async fn write_client_data(
    database: &Database,
    player: PlayerId,
    version: Option<i64>,
    client: JsonObject,
) -> Result<SavedData> {
    if client.compact_len() > PART_BYTES_MAX {
        return Err(Code::TooLarge.because(format!("saved data is at most {PART_BYTES_MAX} bytes")));
    }
    if !client.can_be_read_back() {
        return Err(Code::InvalidRequest.because(format!(
            "client must be at most {DEPTH_MAX} levels deep, with numbers that a double can hold, whole surrogate \
             pairs, and no key that starts with $serde_json::"
        )));
    }
    let update = sqlx::query(
        "UPDATE players SET client_data = $3, data_version = data_version + 1
         WHERE id = $1 AND data_version = COALESCE($2, data_version) RETURNING data_version, client_data, server_data",
    );
    let update = update.bind(player).bind(version).bind(client.as_text());
    if let Some(written) = database.row(Purpose::Profile, update).await? {
        return Ok(written);
    }
    let stored = read(database, player).await?;
    if Some(stored.version) > version && stored.client.as_text() == client.as_text() {
        return Ok(stored);
    }
    Err(Code::VersionConflict.because("the saved data has changed since that version"))
}

/// For each key of the server's part, the `data_order` of the latest result that changed it.
#[derive(Default)]
pub struct Stamps(BTreeMap<String, i64>);

impl Stamps {
    pub fn latest(&self) -> i64 {
        self.0.values().copied().fold(0, i64::max)
    }
}

impl TryFrom<String> for Stamps {
    type Error = serde_json::Error;

    fn try_from(text: String) -> serde_json::Result<Self> {
        serde_json::from_str(&text).map(Self)
    }
}

/// Each value is kept as the game wrote it.
#[derive(Default)]
struct Values(BTreeMap<String, Box<RawValue>>);

impl Values {
    fn to_text(&self) -> String {
        serde_json::to_string(&self.0).expect("a map with string keys is JSON")
    }
}

impl TryFrom<String> for Values {
    type Error = serde_json::Error;

    fn try_from(text: String) -> serde_json::Result<Self> {
        serde_json::from_str(&text).map(Self)
    }
}

/// The server's part of a player's data, and when each key last changed.
#[derive(Default, FromRow)]
pub struct ServerData {
    #[sqlx(rename = "server_data", try_from = "String")]
    values: Values,
    #[sqlx(rename = "server_stamps", try_from = "String")]
    stamps: Stamps,
}

impl ServerData {
    /// Reads it, and locks the player until the transaction ends. `None` if the account has been
    /// deleted.
    pub async fn lock(transaction: &mut Session<'_>, player: PlayerId) -> Result<Option<Self>> {
        let select =
            transaction.locking("SELECT server_data, server_stamps FROM players WHERE id = $1");
        transaction.row(select.bind(player)).await
    }

    /// Applies the changes of a match. Returns those that it had to skip, each with the reason.
    pub fn apply<'a>(
        &mut self,
        changes: &'a [DataChange],
        order: i64,
    ) -> Vec<(&'a str, &'static str)> {
        let mut bytes = self.values.to_text().len();
        let mut skip = |change: &'a DataChange| {
            Some((&*change.key, self.change(change, order, &mut bytes).err()?))
        };
        let skipped = changes.iter().filter_map(&mut skip).collect();
        // An order counts the microseconds of the fleet's clock.
        let forget_before = order.saturating_sub(REMOVAL_MEMORY.as_micros() as i64);
        self.stamps
            .0
            .retain(|key, stamp| self.values.0.contains_key(key) || *stamp >= forget_before);
        skipped
    }

    fn change(
        &mut self,
        change: &DataChange,
        order: i64,
        bytes: &mut usize,
    ) -> Result<(), &'static str> {
        let key = &change.key;
        let old = self.values.0.get(key).map(|value| value.get());
        let changed_in = self.stamps.0.get(key).copied().unwrap_or(order);
        let integer = || {
            old.map(|text| {
                text.parse::<i64>()
                    .map_err(|_| "its value is not an integer")
            })
            .transpose()
        };
        let new = match change.operation.as_ref().ok_or("it has no operation")? {
            Operation::Add(amount) => {
                to_raw_value(&integer()?.unwrap_or(0).saturating_add(*amount))
            }
            Operation::AtLeast(floor) => to_raw_value(&integer()?.unwrap_or(*floor).max(*floor)),
            Operation::SetJson(_) if changed_in > order => return Ok(()),
            Operation::SetJson(text) => serde_json::from_str(text),
        };
        let new = new.map_err(|_| "its value is not JSON")?;

        let entry_bytes = |value: &str| Value::from(&**key).to_string().len() + value.len() + 2;
        let kept = Some(new.get()).filter(|text| *text != "null");
        let new_bytes =
            (*bytes + kept.map_or(0, entry_bytes)).saturating_sub(old.map_or(0, entry_bytes));
        if new_bytes > PART_BYTES_MAX || !field_can_be_read_back(key, &new) {
            return Err("the data would be too large or too deep, or have a reserved key");
        }
        *bytes = new_bytes;
        self.stamps.0.insert(key.clone(), changed_in.max(order));
        match kept {
            Some(_) => self.values.0.insert(key.clone(), new),
            None => self.values.0.remove(key),
        };
        Ok(())
    }

    pub fn update(&self, player: PlayerId) -> Query {
        let update = sqlx::query(
            "UPDATE players SET server_data = $2, server_stamps = $3, data_version = data_version + 1 WHERE id = $1",
        );
        update
            .bind(player)
            .bind(self.values.to_text())
            .bind(serde_json::json!(self.stamps.0).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(data: &mut ServerData, key: &str, operation: Operation, order: i64) -> bool {
        let changes = [DataChange {
            key: key.into(),
            operation: Some(operation),
        }];
        data.apply(&changes, order).is_empty()
    }

    fn set(json: &str) -> Operation {
        Operation::SetJson(json.into())
    }

    #[test]
    fn a_late_result_does_not_bring_back_a_removed_key() {
        let mut data = ServerData::default();
        apply(&mut data, "quest", set("null"), 20);
        apply(&mut data, "quest", set("\"open\""), 10);
        assert_eq!(data.values.to_text(), "{}");
    }

    #[test]
    fn a_change_that_cannot_apply_leaves_the_data_as_it_was() {
        let mut data = ServerData::default();
        assert!(apply(&mut data, "title", set("\"Sir\""), 1));
        assert!(!apply(&mut data, "title", Operation::Add(1), 2));
        assert!(!apply(&mut data, "title", set("{"), 3));
        assert!(!apply(
            &mut data,
            "title",
            set(&format!("\"{}\"", "x".repeat(PART_BYTES_MAX))),
            4
        ));
        assert!(!apply(
            &mut data,
            "title",
            set(&("[".repeat(100) + &"]".repeat(100))),
            5
        ));
        assert_eq!(data.values.to_text(), r#"{"title":"Sir"}"#);
    }

    #[test]
    fn a_sum_stops_at_the_largest_integer() {
        let mut data = ServerData::default();
        apply(&mut data, "gold", Operation::Add(i64::MAX), 1);
        apply(&mut data, "gold", Operation::Add(1), 2);
        assert_eq!(data.values.0["gold"].get(), i64::MAX.to_string());
    }
}
