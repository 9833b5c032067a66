//! Live settings for whole modes. A gateway pushes each change, and repeats it in its answers to
//! heartbeats.

use std::collections::HashMap;

use serde_json::Value;
use tickwire_proto as proto;
use tickwire_room::{Mode, RoomOptions};
use tickwire_wire::Time;
use tokio::sync::Mutex;

use crate::shard::Command;
use crate::shards::Shards;

/// The revision that each mode's rooms have been given.
#[derive(Default)]
pub(crate) struct ModeRevisions(Mutex<HashMap<String, u64>>);

impl ModeRevisions {
    /// Passes the settings on to the shards, unless those have them or later ones.
    pub(crate) async fn apply(&self, update: proto::ModeSettings, shards: &Shards) {
        // Held while the shards are told, so that they hear of changes in order.
        let mut revisions = self.0.lock().await;
        let known = revisions.entry(update.mode.clone()).or_default();
        if update.revision <= *known {
            return;
        }
        let settings = parse(&update.settings_json).ok().map(Box::new);
        shards
            .tell_all(|| Command::AdjustMode(update.mode.clone(), settings.clone()))
            .await;
        *known = update.revision;
        tracing::info!(mode = update.mode, "a mode's live settings have changed");
    }
}

/// Tries settings on a room that is opened for the purpose, since the mode may have none open.
pub(crate) async fn check(mode: Mode, settings_json: &str) -> Result<(), String> {
    let settings = parse(settings_json)?;
    let attempt = move || {
        mode.open(RoomOptions::default(), Time::default())
            .adjust(&settings)
    };
    let verdict = tokio::task::spawn_blocking(attempt).await;
    verdict.unwrap_or_else(|_| Err("the game panicked at these settings".into()))
}

pub(crate) fn parse(settings_json: &str) -> Result<Value, String> {
    proto::json::parse_object(settings_json)
        .map(Value::Object)
        .map_err(|error| format!("expected a JSON object: {error}"))
}
