//! What passes between a room and the database.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_proto::{MatchResult, StoredData};
use tickwire_room::Output;

use crate::clock::unix_ms;
use crate::shard::Context;
use crate::shard::reservation::Reservation;

/// Sends a commit or a result on its way. Any other output is dropped.
pub(super) fn hand_over(output: Output, context: &Context) {
    match output {
        Output::Commit(commit) => context.server.commits.push(*commit),
        Output::Result { result, duration } => hand_over_result(*result, duration, context),
        _ => {}
    }
}

fn hand_over_result(mut result: MatchResult, duration: Duration, context: &Context) {
    result.server_id.clone_from(&context.server.server_id);
    result.ended_at_unix_ms = unix_ms();
    result.started_at_unix_ms = result.ended_at_unix_ms - duration.as_millis() as i64;
    // They have gone as commits.
    for player in &mut result.players {
        player.changes.clear();
    }
    if let Err(refused) = context.server.results.send(result) {
        tracing::error!(
            id = refused.0.match_id,
            "a result is lost: it came after the server had stopped"
        );
    }
}

/// News of the saved data of players who are on their way. It may be newer than what their tickets
/// bring.
#[derive(Default)]
pub(super) struct EarlyData(BTreeMap<String, StoredData>);

impl EarlyData {
    pub(super) fn keep(&mut self, news: Vec<StoredData>, awaited: &[Reservation]) {
        for data in news {
            let known = self.0.get(&data.player_id);
            if known.is_none_or(|known| known.version < data.version) {
                self.0.insert(data.player_id.clone(), data);
            }
        }
        let is_awaited = |id: &str| awaited.iter().any(|held| held.claim().player_id == id);
        self.0.retain(|player_id, _| is_awaited(player_id));
    }

    pub(super) fn take(&mut self, player_id: &str) -> Option<StoredData> {
        self.0.remove(player_id)
    }
}
