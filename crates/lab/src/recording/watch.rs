//! One player's view of one entity, from frame to frame.

use glam::Vec3;
use tickwire_client::{Correction, Entity, Frame, straight};
use tickwire_wire::{Kind, Model, Schema, Time};

/// An entity drawn slower than this, in metres a second, is not on the move.
pub(super) const MOVING: f32 = 0.5;

/// A mean that follows its latest samples.
#[derive(Default)]
struct Recent(Option<f64>);

impl Recent {
    fn add(&mut self, sample: f64, weight: f64) {
        self.0 = Some(self.0.map_or(sample, |mean| mean + (sample - mean) * weight));
    }
}

pub(super) struct Watch {
    pub last_frame_at: Time,
    /// The last drawn positions, newest first.
    recent: [Option<Vec3>; 4],
    newest_at: Time,
    /// The seconds from an update's own time to its arrival.
    transit: Recent,
    /// The age of the newest snapshot in a frame.
    age: Recent,
    baseline: Correction,
}

impl Watch {
    pub fn new<S: Schema>(entity: &Entity<S>, now: Time) -> Self {
        let (transit, age) = Default::default();
        let (newest_at, baseline) = (entity.received().1, Correction::new(entity.transform()));
        Self { last_frame_at: now, recent: [None; 4], newest_at, transit, age, baseline }
    }

    pub fn handle_packet<S: Schema>(&mut self, entity: &Entity<S>, arrived: Time) {
        let (_, newest_at) = entity.received();
        if std::mem::replace(&mut self.newest_at, newest_at) != newest_at {
            self.transit.add(arrived.seconds_since(newest_at), 0.1);
        }
    }

    pub fn handle_frame(&mut self, position: Vec3, now: Time) {
        self.recent.rotate_right(1);
        (self.recent[0], self.last_frame_at) = (Some(position), now);
    }

    pub fn transit(&self) -> Option<f64> {
        self.transit.0
    }

    /// How far it was drawn moving in this frame.
    pub fn step(&self) -> Option<Vec3> {
        Some(self.recent[0]? - self.recent[1]?)
    }

    /// The third difference of its drawn positions.
    pub fn third_difference(&self) -> Option<Vec3> {
        Some(self.recent[0]? - self.recent[3]? - 3.0 * (self.recent[1]? - self.recent[2]?))
    }

    /// What the simpler client draws in this frame, and the true time to compare it at.
    pub fn baseline<S: Schema>(&mut self, entity: &Entity<S>, kind: &Kind, frame: Frame, now: Time) -> (Vec3, Time) {
        let (newest, at) = entity.received();
        if kind.model == Model::Interpolated {
            if entity.transform().velocity.length() > MOVING {
                self.age.add(now.seconds_since(at), 0.05);
            }
            return (newest.position, now.plus_seconds(-self.age.0.unwrap_or(0.0)));
        }
        let seconds = entity.drawn_at().seconds_since(at) as f32;
        let carried = seconds.min(kind.max_extrapolation());
        let ahead = straight(&newest, carried);
        let estimate = if carried < seconds { ahead.stopped() } else { ahead };
        self.baseline.follow(estimate, &kind.drawing, frame);
        (self.baseline.drawn().position, now)
    }
}
