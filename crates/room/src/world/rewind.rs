//! Where entities were, so that a shot is judged against what its shooter saw.

use std::collections::VecDeque;
use std::time::Duration;

use glam::Vec3;
use tickwire_wire::snapshot::Motion;
use tickwire_wire::{EntityId, Time};

use super::World;
use super::moves::MAX_REPORT_AGE;
use crate::Origin;

/// Longer than the furthest rewind at the default rates.
const KEPT: Duration = Duration::from_millis(3_000);
/// An owner decides how often it reports, so time alone would not bound a trail.
const MAX_POINTS: usize = 512;
/// What jitter and a player's choice of smoothing may add to the time that they draw an entity in the past.
const BACK_TIME_MARGIN: Duration = Duration::from_millis(250);

/// An entity's recent positions, oldest first. It is never empty.
pub(crate) struct Trail {
    points: VecDeque<(Time, Vec3)>,
    tick_length: Duration,
}

impl Trail {
    pub fn new(at: Time, position: Vec3, tick_length: Duration) -> Self {
        Self { points: [(at, position)].into(), tick_length }
    }

    pub fn push(&mut self, last: &Motion, next: &Motion, position: Vec3) {
        if let Some(&(last_at, last_position)) = self.points.back() {
            if last.epoch != next.epoch {
                self.points.push_back((next.at, last_position));
            } else if last.resting {
                self.points.push_back((last_at.max(next.at - self.tick_length), last_position));
            }
        }
        self.points.push_back((next.at, position));
        while self.points.len() > MAX_POINTS || self.points.get(1).is_some_and(|(at, _)| *at < next.at - KEPT) {
            self.points.pop_front();
        }
    }

    fn position_at(&self, time: Time) -> Option<Vec3> {
        let next = self.points.partition_point(|(at, _)| *at <= time);
        let &(from_at, from) = self.points.get(next.saturating_sub(1))?;
        Some(match self.points.get(next).filter(|_| next > 0) {
            Some(&(to_at, to)) => from.lerp(to, (time.seconds_since(from_at) / to_at.seconds_since(from_at)) as f32),
            None => from,
        })
    }
}

impl World {
    pub fn rewind(&self, origin: Origin, id: EntityId) -> Option<Vec3> {
        let (link, body) = (&self.seats.get(origin.seat)?.link, self.entities.get(id)?);
        let far = link.view.is_far(id, self.tick.saturating_sub(self.tick_rate().into()))?;
        let Some(trail) = &body.trail else { return Some(body.transform.position) };

        let interest = &self.blueprint.kinds[usize::from(body.kind)].interest;
        let interval = self.tick_length() * interest.interval_ticks(far, self.tick_rate()) as u32;
        let claimed = match origin.sight.target {
            Some((target, at)) if target == id => at,
            _ => origin.sight.near - (interval - self.tick_length()),
        };
        // The command also waited for this tick.
        let transit = link.channel.round_trip().min(self.blueprint.rules.max_rewind) + self.tick_length();
        // Others draw what an owner moves further back by the age of its reports.
        let is_reported = body.control.owner.is_some() && !body.motion.resting;
        let age = if is_reported { self.now().since(body.motion.at).min(MAX_REPORT_AGE) } else { Duration::ZERO };
        trail.position_at(claimed.max(self.now() - transit - age - 2 * interval - BACK_TIME_MARGIN))
    }
}
