//! The results of the last match, as the room stored them.

use serde_json::Value;
use tickwire::client::{MatchEnding, Replica};
use tickwire::glam::vec2;

use super::{HUD, panel};
use crate::canvas::{Align, centred, hud_size};
use crate::games::{View, lap_time, shortened};
use crate::theme;

const WIDTH: f32 = 600.0;
const ROW: f32 = 34.0;
const COLUMN: f32 = 100.0;
const MAX_ROWS: usize = 12;

pub fn results<V: View>(world: &Replica<V::Game>) {
    let (None, Some(result), Some(verdict)) =
        (world.match_id(), world.last_result(), V::verdict(world))
    else {
        return;
    };
    let mut players: Vec<_> = result
        .players
        .iter()
        .filter(|player| player.rank > 0)
        .collect();
    players.sort_by_key(|player| player.rank);
    players.truncate(MAX_ROWS);

    let area = centred(
        hud_size() / 2.0,
        vec2(WIDTH, 160.0 + ROW * players.len() as f32),
    );
    let at = |x, y| area.min + vec2(x, y);
    let column = |index: usize| WIDTH - 32.0 - COLUMN * (V::STATS.len() - index) as f32;
    panel(area);
    let verdict = if result.ending() == MatchEnding::Finished {
        &verdict
    } else {
        "The match was cut short"
    };
    HUD.text(
        verdict,
        at(WIDTH / 2.0, 44.0),
        34.0,
        Align::Centre,
        theme::GOLD,
    );
    for (index, heading) in V::STATS
        .iter()
        .map(|(heading, _)| heading)
        .chain([&V::SCORE])
        .enumerate()
    {
        HUD.text(
            heading,
            at(column(index), 96.0),
            14.0,
            Align::Right,
            theme::MUTED,
        );
    }

    let me = world.player(world.seat()).map(|player| &player.player_id);
    for (row, player) in players.into_iter().enumerate() {
        let y = 128.0 + ROW * row as f32;
        if Some(&player.player_id) == me {
            HUD.rounded(
                centred(at(WIDTH / 2.0, y), vec2(WIDTH - 32.0, ROW - 2.0)),
                6.0,
                theme::TROUGH,
            );
        }
        HUD.text(
            &player.rank.to_string(),
            at(32.0, y),
            18.0,
            Align::Left,
            theme::MUTED,
        );
        HUD.text(
            &shortened(&player.name),
            at(64.0, y),
            18.0,
            Align::Left,
            theme::TEXT,
        );
        let stats: Value = serde_json::from_str(&player.stats_json).unwrap_or_default();
        let score = player.score.map(|score| {
            if result.lower_is_better {
                lap_time(score)
            } else {
                score.to_string()
            }
        });
        for (index, cell) in V::STATS
            .iter()
            .map(|(_, key)| cell(&stats[key]))
            .chain([score])
            .enumerate()
        {
            HUD.text(
                cell.as_deref().unwrap_or("–"),
                at(column(index), y),
                18.0,
                Align::Right,
                theme::TEXT,
            );
        }
    }
}

/// Whole numbers are counts, and the others are times.
fn cell(value: &Value) -> Option<String> {
    value
        .as_u64()
        .map(|count| count.to_string())
        .or(value.as_f64().map(lap_time))
}
