//! Each player's saved data: one part that their client writes, and one that only match results change.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use sqlx::FromRow;
use tickwire_proto::{DataChange, data_change::Operation};
use utoipa::ToSchema;

use super::{bans::BanColumns, players};
use crate::{
    context::Context,
    database::{Query, Session},
    json_object::{DEPTH_MAX, JsonObject, field_can_be_read_back},
    metrics::Purpose,
    moment::Moment,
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

pub async fn saved_data(cx: &Context, player: PlayerId) -> Result<SavedData> {
    let select = sqlx::query("SELECT data_version, client_data, server_data FROM players WHERE id = $1");
    cx.database.row(Purpose::Profile, select.bind(player)).await?.ok_or_else(players::not_found)
}

pub async fn write_client_data(cx: &Context, player: PlayerId, version: i64, client: JsonObject) -> Result<SavedData> {
    let text = client.to_text();
    if text.len() > PART_BYTES_MAX {
        return Err(Code::TooLarge.because(format!("saved data is at most {PART_BYTES_MAX} bytes")));
    }
    if !client.can_be_read_back() {
        let rule =
            format!("client must be at most {DEPTH_MAX} levels deep, with no key that starts with $serde_json::");
        return Err(Code::InvalidRequest.because(rule));
    }
    let update = sqlx::query(
        "UPDATE players SET client_data = $3, data_version = data_version + 1 WHERE id = $1 AND data_version = $2
         RETURNING data_version, client_data, server_data",
    );
    let written = cx.database.row(Purpose::Profile, update.bind(player).bind(version).bind(text)).await?;
    written.ok_or_else(|| Code::VersionConflict.because("the saved data has changed since that version"))
}

/// What a room is told about a player who joins. The data stays as text, since only the game reads it.
#[derive(FromRow)]
pub struct Joiner {
    pub name: Option<String>,
    pub client_data: String,
    pub server_data: String,
    #[sqlx(flatten)]
    ban: BanColumns,
}

/// `None` if the account has been deleted or banned.
pub async fn load_for_room(cx: &Context, player: PlayerId) -> Result<Option<Joiner>> {
    let select = sqlx::query("SELECT name, client_data, server_data, ban_reason, ban_until FROM players WHERE id = $1");
    let joiner: Option<Joiner> = cx.database.row(Purpose::Ticket, select.bind(player)).await?;
    Ok(joiner.filter(|joiner| joiner.ban.in_force(Moment::now()).is_none()))
}

/// The server's part of a player's data, and when each key last changed.
#[derive(Default, FromRow)]
pub struct ServerData {
    #[sqlx(rename = "server_data")]
    values: JsonObject,
    #[sqlx(rename = "server_stamps")]
    stamps: JsonObject,
}

impl ServerData {
    /// Reads it, and locks the player until the transaction ends. `None` if the account has been deleted.
    pub async fn lock(transaction: &mut Session<'_>, player: PlayerId) -> Result<Option<Self>> {
        let select = transaction.locking("SELECT server_data, server_stamps FROM players WHERE id = $1");
        transaction.row(select.bind(player)).await
    }

    /// Applies the changes of a match. Returns those that it had to skip, each with the reason.
    pub fn apply<'a>(&mut self, changes: &'a [DataChange], ended_at: Moment) -> Vec<(&'a str, &'static str)> {
        let mut bytes = self.values.to_text().len();
        let mut skip = |change: &'a DataChange| Some((&*change.key, self.change(change, ended_at, &mut bytes).err()?));
        let skipped = changes.iter().filter_map(&mut skip).collect();
        let forget_before = Some((ended_at - REMOVAL_MEMORY).micros());
        self.stamps.0.retain(|key, stamp| self.values.0.contains_key(key) || stamp.as_i64() >= forget_before);
        skipped
    }

    fn change(&mut self, change: &DataChange, ended_at: Moment, bytes: &mut usize) -> Result<(), &'static str> {
        let key = &change.key;
        let old = self.values.0.get(key);
        let changed_at = self.stamps.0.get(key).and_then(Value::as_i64).map(Moment::from_micros);
        let integer = || old.map(|value| value.as_i64().ok_or("its value is not an integer")).transpose();
        let new = match change.operation.as_ref().ok_or("it has no operation")? {
            Operation::Add(amount) => integer()?.unwrap_or(0).saturating_add(*amount).into(),
            Operation::AtLeast(floor) => integer()?.unwrap_or(*floor).max(*floor).into(),
            Operation::SetJson(_) if changed_at > Some(ended_at) => return Ok(()),
            Operation::SetJson(text) => serde_json::from_str(text).map_err(|_| "its value is not JSON")?,
        };

        let entry_bytes = |value: &Value| Value::from(&**key).to_string().len() + value.to_string().len() + 2;
        let kept = Some(&new).filter(|value: &&Value| !value.is_null());
        let new_bytes = (*bytes + kept.map_or(0, entry_bytes)).saturating_sub(old.map_or(0, entry_bytes));
        if new_bytes > PART_BYTES_MAX || !field_can_be_read_back(key, &new) {
            return Err("the data would be too large or too deep, or have a reserved key");
        }
        *bytes = new_bytes;
        self.stamps.0.insert(key.clone(), changed_at.unwrap_or(ended_at).max(ended_at).micros().into());
        match new {
            Value::Null => self.values.0.remove(key),
            value => self.values.0.insert(key.clone(), value),
        };
        Ok(())
    }

    pub fn update(&self, player: PlayerId) -> Query {
        let update = sqlx::query(
            "UPDATE players SET server_data = $2, server_stamps = $3, data_version = data_version + 1 WHERE id = $1",
        );
        update.bind(player).bind(self.values.to_text()).bind(self.stamps.to_text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(data: &mut ServerData, key: &str, operation: Operation, ended_at_ms: i64) -> bool {
        let changes = [DataChange { key: key.into(), operation: Some(operation) }];
        data.apply(&changes, Moment::from_millis(ended_at_ms)).is_empty()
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
        assert!(!apply(&mut data, "title", set(&format!("\"{}\"", "x".repeat(PART_BYTES_MAX))), 4));
        assert!(!apply(&mut data, "title", set(&("[".repeat(100) + &"]".repeat(100))), 5));
        assert_eq!(data.values.to_text(), r#"{"title":"Sir"}"#);
    }

    #[test]
    fn a_sum_stops_at_the_largest_integer() {
        let mut data = ServerData::default();
        apply(&mut data, "gold", Operation::Add(i64::MAX), 1);
        apply(&mut data, "gold", Operation::Add(1), 2);
        assert_eq!(data.values.0["gold"], i64::MAX);
    }
}
