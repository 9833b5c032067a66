//! Results for the tests of what follows from them.

use tickwire_proto::{MatchEnding, MatchResult, PlayerResult};

use super::Client;

/// A race on the board `ring` that has just ended, with each player's name and time.
pub fn race(id: &str, times: &[(&Client, &str, f64)]) -> MatchResult {
    let part = |(player, name, time): &(&Client, &str, f64)| PlayerResult {
        player_id: player.id().into(),
        name: (*name).into(),
        score: Some(*time),
        ..Default::default()
    };
    MatchResult {
        match_id: id.into(),
        mode: "kart".into(),
        // Rounded up, so that it is not before anything that the test has done.
        ended_at_unix_ms: jiff::Timestamp::now().as_millisecond() + 1,
        ending: MatchEnding::Finished.into(),
        board: "ring".into(),
        lower_is_better: true,
        players: times.iter().map(part).collect(),
        ..Default::default()
    }
}
