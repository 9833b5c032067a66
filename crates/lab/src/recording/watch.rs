//! One player's view of one entity, from frame to frame.

use std::time::Duration;

use glam::Vec3;
use tickwire_client::{Correction, Entity, Frame, Track, straight};
use tickwire_wire::{Kind, Model, Schema, Time};

/// An entity drawn slower than this, in metres a second, is not on the move.
pub(super) const MOVING: f32 = 0.5;
/// The baseline draws an interpolated entity this many updates behind their mean arrival, and at
/// least this many seconds.
const BUFFER_UPDATES: f64 = 2.0;
const MIN_BUFFER_SECONDS: f64 = 0.1;

/// A mean that follows its latest samples.
#[derive(Default)]
struct Recent(Option<f64>);

impl Recent {
    fn add(&mut self, sample: f64, weight: f64) {
        self.0 = Some(
            self.0
                .map_or(sample, |mean| mean + (sample - mean) * weight),
        );
    }
}

/// A kind as the simpler client draws it.
pub(super) struct BaselineKind {
    kind: Kind,
    /// The seconds between its updates when it is near.
    interval: f64,
}

impl BaselineKind {
    pub fn new(kind: &Kind, tick_rate: u32) -> Self {
        let interval = kind.interest.interval_ticks(false, tick_rate) as f64 / f64::from(tick_rate);
        let mut kind = kind.clone();
        if kind.model == Model::Interpolated {
            // When its buffer runs dry, it waits.
            kind.drawing.max_extrapolation = Some(0.0);
        }
        Self { kind, interval }
    }
}

pub(super) struct Watch {
    pub last_frame_at: Time,
    /// The last drawn positions, newest first.
    recent: [Option<Vec3>; 4],
    newest_at: Time,
    /// The seconds from an update's own time to its arrival.
    transit: Recent,
    /// Stands in for that until an update has come.
    first_transit: f64,
    baseline_buffer: Track,
    baseline_correction: Correction,
}

impl Watch {
    pub fn new<S: Schema>(entity: &Entity<S>, ping: Duration, now: Time) -> Self {
        Self {
            last_frame_at: now,
            recent: [None; 4],
            newest_at: entity.received().1,
            transit: Recent::default(),
            first_transit: ping.as_secs_f64() / 2.0,
            baseline_buffer: entity.track().clone(),
            baseline_correction: Correction::new(entity.transform()),
        }
    }

    pub fn handle_packet<S: Schema>(&mut self, entity: &Entity<S>, arrived: Time) {
        self.baseline_buffer.catch_up_with(entity.track());
        let (_, newest_at) = entity.received();
        if std::mem::replace(&mut self.newest_at, newest_at) != newest_at {
            self.transit.add(arrived.seconds_since(newest_at), 0.1);
        }
    }

    pub fn handle_frame(&mut self, position: Vec3, now: Time) {
        self.recent.rotate_right(1);
        self.recent[0] = Some(position);
        self.last_frame_at = now;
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
    pub fn baseline<S: Schema>(
        &mut self,
        entity: &Entity<S>,
        kind: &BaselineKind,
        frame: Frame,
        now: Time,
    ) -> (Vec3, Time) {
        let BaselineKind { kind, interval } = kind;
        if kind.model == Model::Interpolated {
            let delay = self.transit().unwrap_or(self.first_transit)
                + (BUFFER_UPDATES * interval).max(MIN_BUFFER_SECONDS);
            let time = now
                .plus_seconds(-delay)
                .max(self.baseline_buffer.starts_at());
            self.baseline_buffer
                .forget_before(time - Duration::from_secs(1));
            let (transform, _) = self.baseline_buffer.interpolate(time, kind, *interval);
            return (transform.position, time);
        }
        let (newest, at) = entity.received();
        let seconds = entity.drawn_at().seconds_since(at) as f32;
        let extrapolated = seconds.min(kind.max_extrapolation());
        let ahead = straight(&newest, extrapolated);
        let estimate = if extrapolated < seconds {
            ahead.stopped()
        } else {
            ahead
        };
        self.baseline_correction
            .follow(estimate, &kind.drawing, frame);
        let time = if entity.is_stepped() {
            entity.drawn_at()
        } else {
            now
        };
        (self.baseline_correction.drawn().position, time)
    }
}
