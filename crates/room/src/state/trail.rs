//! Where an entity has lately been, for lag compensation.

use std::collections::VecDeque;
use std::time::Duration;

use glam::Vec3;
use tickwire_codec::snapshot::Motion;
use tickwire_wire::Time;

/// Longer than the furthest rewind at the default rates.
const KEPT: Duration = Duration::from_millis(3_000);
/// An owner decides how often it reports, so time alone would not bound a trail.
const MAX_POINTS: usize = 512;

/// An entity's recent positions, oldest first. It is never empty.
pub(crate) struct Trail {
    points: VecDeque<(Time, Vec3)>,
    tick_length: Duration,
}

impl Trail {
    pub fn new(at: Time, position: Vec3, tick_length: Duration) -> Self {
        Self {
            points: [(at, position)].into(),
            tick_length,
        }
    }

    pub fn push(&mut self, last: &Motion, next: &Motion, position: Vec3) {
        if let Some(&(last_at, last_position)) = self.points.back() {
            if last.epoch != next.epoch {
                self.points.push_back((next.at, last_position));
            } else if last.resting {
                self.points
                    .push_back((last_at.max(next.at - self.tick_length), last_position));
            }
        }
        self.points.push_back((next.at, position));
        while self.points.len() > MAX_POINTS
            || self
                .points
                .get(1)
                .is_some_and(|(at, _)| *at < next.at - KEPT)
        {
            self.points.pop_front();
        }
    }

    pub fn position_at(&self, time: Time) -> Option<Vec3> {
        let next = self.points.partition_point(|(at, _)| *at <= time);
        let &(from_at, from) = self.points.get(next.saturating_sub(1))?;
        Some(match self.points.get(next).filter(|_| next > 0) {
            Some(&(to_at, to)) => from.lerp(
                to,
                (time.seconds_since(from_at) / to_at.seconds_since(from_at)) as f32,
            ),
            None => from,
        })
    }
}
