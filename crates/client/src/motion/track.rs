//! The snapshot buffer of one entity.

use std::collections::VecDeque;

use glam::Quat;
use tickwire_wire::{Kind, Time, Transform};

use super::arc::{Trend, turn_rate};

/// When full, the oldest key goes. That only happens to a client that has stopped drawing.
const MAX_KEYS: usize = 256;
/// Two keys closer than this many seconds are too noisy to show a trend, and two further apart too old.
const TREND_SPANS: std::ops::RangeInclusive<f32> = 0.005..=0.6;

/// Where an entity was at one instant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub at: Time,
    pub transform: Transform,
    pub resting: bool,
    pub far: bool,
    /// There is a teleport between two keys whose epochs differ.
    pub epoch: u8,
}

/// Keys in order of time. It is never empty.
#[derive(Clone)]
pub struct Track {
    keys: VecDeque<Key>,
}

impl Track {
    pub(crate) fn new(first: Key) -> Self {
        Self { keys: [first].into() }
    }

    pub(crate) fn newest(&self) -> &Key {
        &self.keys[self.keys.len() - 1]
    }

    /// When its oldest key was true.
    pub fn starts_at(&self) -> Time {
        self.keys[0].at
    }

    /// Adds a key. One that later records have `overtaken` only fills a gap.
    pub(crate) fn insert(&mut self, key: Key, overtaken: bool) {
        let index = self.keys.partition_point(|earlier| earlier.at < key.at);
        if !overtaken {
            self.keys.truncate(index);
            self.keys.push_back(key);
        } else if self.keys.get(index).is_some_and(|later| later.at > key.at) {
            self.keys.insert(index, key);
        }
        if self.keys.len() > MAX_KEYS {
            self.keys.pop_front();
        }
    }

    /// Takes the keys of a track that is more up to date, and keeps its own older ones.
    pub fn catch_up_with(&mut self, other: &Self) {
        self.keys.truncate(self.keys.partition_point(|key| key.at < other.starts_at()));
        self.keys.extend(&other.keys);
        self.keys.drain(..self.keys.len().saturating_sub(MAX_KEYS));
    }

    /// Drops what can no longer be drawn, but keeps two keys for a trend.
    pub fn forget_before(&mut self, time: Time) {
        while self.keys.len() > 2 && self.keys[1].at <= time {
            self.keys.pop_front();
        }
    }

    /// If the entity is at rest at `time`: when it sets off, as far as that is known.
    pub fn rests_at(&self, time: Time, interval: f64) -> Option<Option<Time>> {
        let (from, to) = self.around(time);
        let sets_off = to.map(|to| sets_off(from, to, interval));
        (from.resting && from.at <= time && sets_off.is_none_or(|at| time < at)).then_some(sets_off)
    }

    /// The state at `time` between keys, or carried briefly past the newest; and its epoch.
    pub fn interpolate(&self, time: Time, kind: &Kind, interval: f64) -> (Transform, u8) {
        let (from, to) = self.around(time);
        let transform = match to {
            Some(to) if to.epoch == from.epoch && time >= sets_off(from, to, interval) => {
                let seconds = to.at.seconds_since(sets_off(from, to, interval)) as f32;
                straight(&with_rates(&from.transform, &to.transform, seconds), time.seconds_since(to.at) as f32)
            }
            Some(_) => from.transform.stopped(),
            None if time < from.at => from.transform.stopped(),
            None => self.carry(time, kind, |seconds| straight(&self.measured_newest(interval), seconds)),
        };
        (transform, from.epoch)
    }

    /// The newest state carried to `time` along an arc; and its epoch.
    pub fn extrapolate(&self, time: Time, kind: &Kind, interval: f64) -> (Transform, u8) {
        let newest = self.newest();
        let ahead = |seconds| match self.before_newest() {
            _ if !kind.velocities => straight(&self.measured_newest(interval), seconds),
            Some(earlier) if TREND_SPANS.contains(&(newest.at.seconds_since(earlier.at) as f32)) => {
                let span = newest.at.seconds_since(earlier.at) as f32;
                let trend = Trend::between(&earlier.transform, &newest.transform, span, kind.drawing.steering);
                trend.carry(&newest.transform, seconds)
            }
            _ => straight(&newest.transform, seconds),
        };
        (self.carry(time, kind, ahead), newest.epoch)
    }

    /// Goes on past the newest key for as long as the kind allows, and then holds.
    fn carry(&self, time: Time, kind: &Kind, ahead: impl Fn(f32) -> Transform) -> Transform {
        let newest = self.newest();
        let (seconds, limit) = (time.seconds_since(newest.at) as f32, kind.max_extrapolation());
        if newest.resting {
            newest.transform.stopped()
        } else if seconds.abs() > limit {
            ahead(limit.copysign(seconds)).stopped()
        } else {
            ahead(seconds)
        }
    }

    /// The key at or before `time`, or else the first; and the key after that one.
    fn around(&self, time: Time) -> (&Key, Option<&Key>) {
        let index = self.keys.partition_point(|key| key.at <= time).saturating_sub(1);
        (&self.keys[index], self.keys.get(index + 1))
    }

    fn before_newest(&self) -> Option<&Key> {
        self.keys.iter().nth_back(1).filter(|earlier| earlier.epoch == self.newest().epoch)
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

/// An entity that wakes is sent at once, so it was still at rest one interval before its next key.
fn sets_off(from: &Key, to: &Key, interval: f64) -> Time {
    if from.resting { from.at.max(to.at.plus_seconds(-interval)) } else { from.at }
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
