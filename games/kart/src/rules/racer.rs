//! One kart's way round the course, as far as the room has validated it.

use std::cmp::Ordering;

use tickwire_maps::TrackPosition;
use tickwire_room::{Allowance, Move, Passage};
use tickwire_wire::{EntityId, SeatId, Time, Transform};

use crate::course::clearance;
use crate::physics::{BOOSTED_SPEED, GRIP};
use crate::{Course, RacerState};

/// On the inside of a bend, a kart passes more of the centre line than it drives.
const INSIDE_LINE_GAIN: f32 = 1.5;
const MIN_REACH: f32 = 40.0;
/// A kart this near to a barrier may just have touched it.
const TOUCHING: f32 = 1.0;
/// Live standings carry a kart on for at most this many seconds past its last report.
const MAX_GUESS_SECONDS: f64 = 0.75;
/// One refusal is forgiven in this time. An outage that gets an honest kart put back lasts longer.
const PARDON_SECONDS: f64 = 5.0;

#[derive(Clone)]
pub(super) struct Racer {
    pub seat: SeatId,
    pub kart: EntityId,
    /// What everyone is told.
    pub state: RacerState,
    pub refusals: u32,
    /// The refusals that it can still get away with, from its first on.
    pardons: Option<Allowance>,
    pub gone: bool,
    pub shielded_from: Time,
    /// After a hit: when it is slowed even if it has not said that it knows.
    pub must_yield_by: Option<Time>,
    pub best_lap: Option<f64>,
    pub lap_began_at: Time,
    /// Its last accepted move.
    pub place: TrackPosition,
    pub seen_at: Time,
    speed: f32,
    /// Metres past the start line, over all laps; and the most that this has been.
    pub progress: f64,
    furthest: f64,
}

impl Racer {
    pub fn new(seat: SeatId, kart: EntityId, place: TrackPosition, progress: f64, starts_at: Time) -> Self {
        Self {
            seat,
            kart,
            state: RacerState::default(),
            refusals: 0,
            pardons: None,
            gone: false,
            shielded_from: Time::ZERO,
            must_yield_by: None,
            best_lap: None,
            lap_began_at: starts_at,
            place,
            seen_at: starts_at,
            speed: 0.0,
            progress,
            furthest: progress,
        }
    }

    pub fn is_racing(&self) -> bool {
        !self.gone && self.state.finish_seconds.is_none()
    }

    /// Counts a refused move. It returns true if that makes `limit` which are not forgiven yet; never if `limit` is 0.
    pub fn offend(&mut self, now: Time, limit: u32) -> bool {
        self.refusals += 1;
        let Some(spare) = limit.checked_sub(1) else { return false };
        !self.pardons.get_or_insert_with(|| Allowance::new(1.0 / PARDON_SECONDS, spare.into())).take(1.0, now)
    }

    pub fn check_move(&self, course: &Course, attempt: &Move) -> Passage {
        // The moves of one tick are all checked before the first is handled, so `place` may be a few moves old.
        let reach = self.reach_by(attempt.at);
        let from = course.find(attempt.from.xy(), self.place.distance, reach).unwrap_or(self.place);
        let Some(to) = course.find(attempt.to.xy(), from.distance, reach) else { return Passage::Blocked };
        let length = course.least_path(from.distance, to.distance);
        let seconds = attempt.at.seconds_since(attempt.from_at) as f32;
        if clearance(&to) < TOUCHING + GRIP * seconds * seconds { Passage::Bump(length) } else { Passage::Path(length) }
    }

    /// Follows an accepted move. Only what it drove before `closes_at` counts. It returns true if that was new road.
    pub fn advance(&mut self, course: &Course, step: &Move, closes_at: Time) -> bool {
        let place = course.find(step.to.xy(), self.place.distance, self.reach_by(step.at)).unwrap_or(self.place);
        let counted = closes_at.seconds_since(step.from_at) / step.at.seconds_since(step.from_at);
        self.progress += f64::from(course.track().gap(self.place.distance, place.distance)) * counted.clamp(0.0, 1.0);
        (self.place, self.seen_at, self.speed) = (place, step.at, step.to.velocity.length());
        let is_new = self.progress > self.furthest;
        self.furthest = self.furthest.max(self.progress);
        let passed = (self.furthest / f64::from(course.checkpoint_spacing())) as u32;
        self.state.checkpoints = passed.saturating_sub(self.state.laps * course.checkpoints()) % course.checkpoints();
        is_new
    }

    /// When a move that has just been followed crossed the line, if it completed a lap.
    pub fn completed_lap_at(&self, course: &Course, step: &Move) -> Option<Time> {
        let lap_ends = f64::from(self.state.laps + 1) * f64::from(course.track().length());
        let (line, forwards) = (course.track().point_at(0.0).position, course.track().direction_at(0.0));
        let along = |state: &Transform| [state.xy() - line, state.velocity.truncate()].map(|part| part.dot(forwards));
        // Close to the line, the line itself decides, since distances along a long track are coarser than a finish.
        let is_close = (self.progress - lap_ends).abs() < 1.0;
        let is_over = if is_close { along(&step.to)[0] >= 0.0 } else { self.progress > lap_ends };
        let seconds = step.at.seconds_since(step.from_at);
        is_over.then(|| step.from_at.plus_seconds(seconds * crossing(along(&step.from), along(&step.to), seconds)))
    }

    /// How far it has probably come by an instant, so that a slow link costs no place in the live standings.
    pub fn progress_at(&self, time: Time) -> f64 {
        self.progress + f64::from(self.speed) * time.seconds_since(self.seen_at).clamp(0.0, MAX_GUESS_SECONDS)
    }

    /// Finishers by their times, then those still here, and then by progress.
    pub fn compare(&self, other: &Self, progress: impl Fn(&Self) -> f64) -> Ordering {
        match (self.state.finish_seconds, other.state.finish_seconds) {
            (Some(own), Some(others)) => own.total_cmp(&others),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => self.gone.cmp(&other.gone).then(progress(other).total_cmp(&progress(self))),
        }
    }

    fn reach_by(&self, time: Time) -> f32 {
        MIN_REACH + time.since(self.seen_at).as_secs_f32() * BOOSTED_SPEED * INSIDE_LINE_GAIN
    }
}

/// The share of a move at which it passes 0, given its position and speed at each end.
///
/// A cubic follows a kart that brakes or speeds up in a gap between reports, where a straight line would not.
fn crossing(from: [f32; 2], to: [f32; 2], seconds: f64) -> f64 {
    let ([start, start_speed], [end, end_speed]) = (from.map(f64::from), to.map(f64::from));
    let position = |share: f64| {
        let rest = 1.0 - share;
        rest * rest * (start * (1.0 + 2.0 * share) + start_speed * seconds * share)
            + share * share * (end * (1.0 + 2.0 * rest) - end_speed * seconds * rest)
    };
    let (mut before, mut after) = (0.0_f64, 1.0);
    for _ in 0..24 {
        let middle = before.midpoint(after);
        *(if position(middle) < 0.0 { &mut before } else { &mut after }) = middle;
    }
    after
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crossing_under_braking_is_found_across_a_long_gap() {
        let state = |time: f32| [40.0 * time - 7.0 * time * time, 40.0 - 14.0 * time];
        assert!((crossing(state(-0.3), state(0.7), 1.0) - 0.3).abs() < 1e-5);
    }
}
