//! The snapshot buffer of one entity.

use std::collections::VecDeque;

use glam::Quat;
use tickwire_wire::{Kind, Time, Transform};

use super::arc::{Trend, turn_rate};

/// When full, the oldest keyframe goes. That only happens to a client that has stopped drawing.
const MAX_KEYFRAMES: usize = 256;
/// Two keyframes closer than this many seconds are too noisy to show a trend, and two further apart
/// too old.
const TREND_SPANS: std::ops::RangeInclusive<f32> = 0.005..=0.6;

/// Where an entity was at one instant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keyframe {
    pub at: Time,
    pub transform: Transform,
    pub resting: bool,
    pub far: bool,
    /// There is a teleport between two keyframes whose epochs differ.
    pub epoch: u8,
}

/// Keyframes in order of time. It is never empty.
#[derive(Clone)]
pub struct Track {
    keyframes: VecDeque<Keyframe>,
}

impl Track {
    pub(crate) fn new(first: Keyframe) -> Self {
        Self {
            keyframes: [first].into(),
        }
    }

    pub(crate) fn newest(&self) -> &Keyframe {
        &self.keyframes[self.keyframes.len() - 1]
    }

    /// When its oldest keyframe was true.
    pub fn starts_at(&self) -> Time {
        self.keyframes[0].at
    }

    /// Adds a keyframe. One that later records have `overtaken` only fills a gap.
    pub(crate) fn insert(&mut self, keyframe: Keyframe, overtaken: bool) {
        let index = self
            .keyframes
            .partition_point(|earlier| earlier.at < keyframe.at);
        if !overtaken {
            self.keyframes.truncate(index);
            self.keyframes.push_back(keyframe);
        } else if self
            .keyframes
            .get(index)
            .is_some_and(|later| later.at > keyframe.at)
        {
            self.keyframes.insert(index, keyframe);
        }
        if self.keyframes.len() > MAX_KEYFRAMES {
            self.keyframes.pop_front();
        }
    }

    /// Takes the keyframes of a track that is more up to date, and keeps its own older ones.
    pub fn catch_up_with(&mut self, other: &Self) {
        self.keyframes.truncate(
            self.keyframes
                .partition_point(|keyframe| keyframe.at < other.starts_at()),
        );
        self.keyframes.extend(&other.keyframes);
        self.keyframes
            .drain(..self.keyframes.len().saturating_sub(MAX_KEYFRAMES));
    }

    /// Drops what can no longer be drawn, but keeps two keyframes for a trend.
    pub fn forget_before(&mut self, time: Time) {
        while self.keyframes.len() > 2 && self.keyframes[1].at <= time {
            self.keyframes.pop_front();
        }
    }

    /// If the entity is at rest at `time`: when it sets off, as far as that is known.
    pub fn rests_at(&self, time: Time, interval: f64) -> Option<Option<Time>> {
        let (from, to) = self.around(time);
        let sets_off = to.map(|to| sets_off(from, to, interval));
        (from.resting && from.at <= time && sets_off.is_none_or(|at| time < at)).then_some(sets_off)
    }

    /// The state at `time` between keyframes, or extrapolated briefly past the newest; and its
    /// epoch.
    pub fn interpolate(&self, time: Time, kind: &Kind, interval: f64) -> (Transform, u8) {
        let (from, to) = self.around(time);
        let transform = match to {
            Some(to) if to.epoch == from.epoch && time >= sets_off(from, to, interval) => {
                let seconds = to.at.seconds_since(sets_off(from, to, interval)) as f32;
                straight(
                    &with_rates(&from.transform, &to.transform, seconds),
                    time.seconds_since(to.at) as f32,
                )
            }
            Some(_) => from.transform.stopped(),
            None if time < from.at => from.transform.stopped(),
            None => self.past_newest(time, kind, |seconds| {
                straight(&self.measured_newest(interval), seconds)
            }),
        };
        (transform, from.epoch)
    }

    /// The newest state extrapolated to `time` along an arc; and its epoch.
    pub fn extrapolate(&self, time: Time, kind: &Kind, interval: f64) -> (Transform, u8) {
        let newest = self.newest();
        let ahead = |seconds| match self.before_newest() {
            _ if !kind.velocities => straight(&self.measured_newest(interval), seconds),
            Some(earlier)
                if TREND_SPANS.contains(&(newest.at.seconds_since(earlier.at) as f32)) =>
            {
                let span = newest.at.seconds_since(earlier.at) as f32;
                let trend = Trend::between(
                    &earlier.transform,
                    &newest.transform,
                    span,
                    kind.drawing.steering,
                );
                trend.extrapolate(&newest.transform, seconds)
            }
            _ => straight(&newest.transform, seconds),
        };
        (self.past_newest(time, kind, ahead), newest.epoch)
    }

    /// Goes on past the newest keyframe for as long as the kind allows, and then holds.
    fn past_newest(&self, time: Time, kind: &Kind, ahead: impl Fn(f32) -> Transform) -> Transform {
        let newest = self.newest();
        let seconds = time.seconds_since(newest.at) as f32;
        let limit = kind.max_extrapolation();
        if newest.resting {
            newest.transform.stopped()
        } else if seconds.abs() > limit {
            ahead(limit.copysign(seconds)).stopped()
        } else {
            ahead(seconds)
        }
    }

    /// The keyframe at or before `time`, or else the first; and the keyframe after that one.
    fn around(&self, time: Time) -> (&Keyframe, Option<&Keyframe>) {
        let index = self
            .keyframes
            .partition_point(|keyframe| keyframe.at <= time)
            .saturating_sub(1);
        (&self.keyframes[index], self.keyframes.get(index + 1))
    }

    fn before_newest(&self) -> Option<&Keyframe> {
        self.keyframes
            .iter()
            .nth_back(1)
            .filter(|earlier| earlier.epoch == self.newest().epoch)
    }

    /// The newest state, with the rates at which it was reached.
    fn measured_newest(&self, interval: f64) -> Transform {
        let newest = self.newest();
        self.before_newest().map_or(newest.transform, |earlier| {
            let seconds = newest.at.seconds_since(sets_off(earlier, newest, interval));
            with_rates(&earlier.transform, &newest.transform, seconds as f32)
        })
    }
}

/// An entity that wakes is sent at once, so it was still at rest one interval before its next
/// keyframe.
fn sets_off(from: &Keyframe, to: &Keyframe, interval: f64) -> Time {
    if from.resting {
        from.at.max(to.at.plus_seconds(-interval))
    } else {
        from.at
    }
}

/// `to`, with the rates that lead there from `from` in `seconds`.
fn with_rates(from: &Transform, to: &Transform, seconds: f32) -> Transform {
    Transform {
        velocity: (to.position - from.position) / seconds,
        angular_velocity: turn_rate(from.rotation, to.rotation, seconds),
        ..*to
    }
}

/// A state after `seconds` at its present rates.
pub fn straight(from: &Transform, seconds: f32) -> Transform {
    Transform {
        position: from.position + from.velocity * seconds,
        rotation: Quat::from_scaled_axis(from.angular_velocity * seconds) * from.rotation,
        ..*from
    }
}
