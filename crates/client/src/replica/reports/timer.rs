//! When a client sends its reports: at a steady rate, and timed to arrive just before a tick.

use std::time::Duration;

use tickwire_wire::Time;

use crate::clock::Clock;

/// A report is aimed to arrive this many mean deviations of delay before its tick.
const JITTER_MARGIN: f64 = 2.0;
/// The share of its miss that each report makes up.
const AIM_GAIN: f64 = 0.1;

pub(crate) struct ReportTimer {
    interval: Duration,
    tick_seconds: f64,
    /// On the local clock.
    next_at: Time,
}

impl ReportTimer {
    pub fn new(report_rate: u32, tick_rate: u32) -> Self {
        Self {
            interval: Duration::from_secs(1) / report_rate.clamp(10, 128),
            tick_seconds: 1.0 / f64::from(tick_rate),
            next_at: Time::ZERO,
        }
    }

    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// Frames are never quite regular, and one that is a little early must not put a report off to
    /// the next.
    pub fn is_due(&self, now: Time) -> bool {
        now + self.interval / 8 >= self.next_at
    }

    /// Moves on from the report that leaves `now`, in a frame of `dt` seconds.
    pub fn schedule_next(&mut self, now: Time, dt: f32) {
        // A report that only waited for its frame must not put off those after it, or the rate
        // would fall.
        let frame = Duration::try_from_secs_f32(dt).unwrap_or_default();
        let made_up = frame.clamp(self.interval / 2, self.interval);
        self.next_at = self.next_at.max(now - made_up) + self.interval;
    }

    /// Moves the next report a little towards arriving just before a tick, so that it does not wait
    /// in the room.
    pub fn aim_at_tick(&mut self, clock: &Clock, dt: f32, rtt: Duration, jitter_seconds: f64) {
        let tick = self.tick_seconds;
        let interval = self.interval.as_secs_f64();
        let keeps_step = ((interval / tick).round() * tick - interval).abs() < 1e-6;
        // With hardly more frames than reports there is no moment to choose, and trying would skip
        // some.
        let can_aim = keeps_step && f64::from(dt) < 0.75 * interval;
        let Some(due) = clock.estimate(self.next_at).filter(|_| can_aim) else {
            return;
        };
        // It leaves with a frame, which may be nearly a whole one after the earliest moment that it
        // could.
        let leaves = due.as_seconds() - interval / 8.0 + f64::from(dt);
        let arrives = leaves + rtt.as_secs_f64() / 2.0 + JITTER_MARGIN * jitter_seconds;
        let late = arrives - (arrives / tick).round() * tick;
        self.next_at = self.next_at.plus_seconds(-late * AIM_GAIN);
    }
}
