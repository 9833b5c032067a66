//! The game's check on the moves that others see. The engine checks their timing and their speed.

use glam::Vec2;
use tickwire_room::{Move, Passage};

use super::history::Evidence;
use crate::Level;
use crate::character::{JUMP_HEIGHT, JUMP_LENGTH, RUN_SPEED};
use crate::rule::millimetres;

/// Faster than falling while being swept sideways by the fastest wave.
pub(super) const TOP_SPEED: f32 = 26.0;

/// Allows for rounding, and for a wave whose speed is a whole number of millimetres a tick.
const SPEED_TOLERANCE: f32 = 1.05;
const PLACE_TOLERANCE: f32 = 0.1;
/// Within this many millimetres of the water, a character may be carried any way.
const CARRIED_MARGIN: i32 = 2_500;
/// Over a gap between reports of this many seconds, a character may have climbed elsewhere and come
/// down again.
const LONG_GAP: f64 = 0.5;

pub(super) fn check(attempt: &Move, level: &Level, evidence: Evidence) -> Passage {
    let from = attempt.from.xy();
    let to = attempt.to.xy();
    if level.bounds().nearest(to).distance(to) > PLACE_TOLERANCE {
        return Passage::Blocked;
    }
    let is_falling = to.y > from.y;
    let after_gap = attempt.at.seconds_since(attempt.from_at) >= LONG_GAP;
    let tick = attempt.at.tick(evidence.tick_rate).min(evidence.tick);
    if !(is_falling
        || could_jump_to(to, level, after_gap)
        || evidence
            .history
            .touched(tick, millimetres(to), CARRIED_MARGIN))
    {
        return Passage::Blocked;
    }
    // The engine has one limit, which must allow a fall. Counting sideways motion as longer holds
    // that to a run.
    Passage::Path(
        (to.x - from.x).abs() * TOP_SPEED
            / (RUN_SPEED.max(evidence.swept_speed()) * SPEED_TOLERANCE),
    )
}

fn could_jump_to(point: Vec2, level: &Level, after_gap: bool) -> bool {
    level.footholds().any(|foothold| {
        let height = foothold.min.y - point.y;
        let is_beside =
            (foothold.nearest(point).x - point.x).abs() <= JUMP_LENGTH + PLACE_TOLERANCE;
        height <= JUMP_HEIGHT + PLACE_TOLERANCE
            && (after_gap || (is_beside && height >= -PLACE_TOLERANCE))
    })
}
