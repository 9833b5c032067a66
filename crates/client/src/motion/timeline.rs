//! The interpolation delay: how far in the past an interpolated entity is drawn.

use tickwire_wire::Time;

use super::Track;
use crate::Smoothing;

/// The slowest and fastest that an entity's time runs while its interpolation delay changes.
const RATES: (f64, f64) = (0.5, 1.6);
/// From this share of loss on, the buffer holds one more update; and another for each
/// `LOSS_PER_UPDATE` above that.
const LOSS_FOR_SPARE_UPDATE: f64 = 0.02;
const LOSS_PER_UPDATE: f64 = 0.1;
/// Each second of smoothing beyond the responsive preset buys this much more buffer.
const BUFFER_PER_SMOOTHING: f64 = 0.5;
/// A timeline that is further behind than this has not been drawn for a while, and jumps.
const MAX_LAG_SECONDS: f64 = 2.0;

/// A running mean and mean deviation, in seconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spread {
    mean: f64,
    deviation: f64,
    count: u32,
}

impl Spread {
    pub fn add(&mut self, sample: f64) {
        // One stall says little about the packets after it.
        let limit = if self.count < 4 {
            f64::MAX
        } else {
            4.0 * self.deviation + 0.05
        };
        let difference = (sample - self.mean).clamp(-limit, limit);
        self.count = (self.count + 1).min(48);
        self.mean += difference / f64::from(self.count);
        if self.count > 1 {
            self.deviation += (difference.abs() - self.deviation) / f64::from(self.count);
        }
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Nearly every sample is below this.
    pub fn high(&self) -> f64 {
        self.mean + 2.5 * self.deviation
    }
}

/// What the link does to packets, which every entity's interpolation delay must cover.
#[derive(Default)]
pub(crate) struct DelayEstimator {
    lateness: Spread,
    loss: f64,
}

impl DelayEstimator {
    /// Learns from a packet that arrived `lateness` seconds after its tick began.
    pub fn handle_packet(&mut self, lateness: f64, loss: f32) {
        self.lateness.add(lateness);
        // Loss comes in bursts, so it is forgotten slowly.
        self.loss = f64::from(loss).max(self.loss * 0.998);
    }

    pub fn jitter(&self) -> f64 {
        self.lateness.deviation
    }

    /// For an entity whose updates come every `interval`, and every `near_interval` when it is
    /// near.
    pub fn interpolation_delay(
        &self,
        interval: f64,
        near_interval: f64,
        smoothing: Smoothing,
    ) -> f64 {
        let spare_updates = (self.loss / LOSS_FOR_SPARE_UPDATE).min(1.0)
            + (self.loss / LOSS_PER_UPDATE - 1.0).max(0.0);
        let chosen = f64::from(smoothing.seconds() - Smoothing::RESPONSIVE.seconds()).max(0.0)
            * BUFFER_PER_SMOOTHING;
        self.lateness.high().max(0.0) + interval + spare_updates * near_interval + chosen
    }
}

/// The time at which one entity is drawn. It never runs backwards.
#[derive(Default)]
pub(crate) struct Timeline {
    drawn_at: Option<Time>,
    /// How old its owner's reports are when the room passes them on.
    report_age: Spread,
}

impl Timeline {
    pub fn handle_report(&mut self, age: f64) {
        self.report_age.add(age);
    }

    /// What its owner's link adds to its interpolation delay.
    pub fn report_age(&self) -> f64 {
        self.report_age.high().max(0.0)
    }

    /// Moves on by `dt` and a little more or less, towards `wanted`. It returns the time and its
    /// rate.
    pub fn advance(&mut self, wanted: Time, dt: f64, track: &Track, interval: f64) -> (Time, f64) {
        let last = self
            .drawn_at
            .filter(|last| wanted.seconds_since(*last) < MAX_LAG_SECONDS);
        let last = last.unwrap_or(wanted.plus_seconds(-dt));
        // Small errors are closed too gently to see, and large ones within a second.
        let behind = wanted.seconds_since(last) - dt;
        let hurry = behind * (2.0 + 20.0 * behind.abs()).min(1.0 / dt);
        let rate = (1.0 + hurry).clamp(RATES.0, RATES.1);
        let gradual = last.plus_seconds(dt * rate);
        let time = match track.rests_at(last, interval) {
            // Nobody can see time jump or stand still for an entity at rest.
            Some(sets_off) => wanted
                .min(sets_off.map_or(wanted, |at| at.max(gradual)))
                .max(last),
            None => gradual,
        };
        self.drawn_at = Some(time);
        (time, rate)
    }
}
