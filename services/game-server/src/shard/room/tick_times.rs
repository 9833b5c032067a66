//! How long a room's recent ticks took.

use std::time::Duration;

use tickwire_wire::Time;

/// Tick times are shown for the last one or two of these.
const TICK_TIMES_WINDOW: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct TickTimes {
    window_started: Time,
    current: Window,
    previous: Window,
}

#[derive(Default)]
struct Window {
    count: u32,
    total: Duration,
    max: Duration,
}

impl TickTimes {
    pub(super) fn record(&mut self, took: Duration, now: Time) {
        if now >= self.window_started + TICK_TIMES_WINDOW {
            self.window_started = now;
            self.previous = std::mem::take(&mut self.current);
        }
        self.current.count += 1;
        self.current.total += took;
        self.current.max = self.current.max.max(took);
    }

    pub(super) fn mean(&self) -> Duration {
        (self.current.total + self.previous.total)
            / (self.current.count + self.previous.count).max(1)
    }

    pub(super) fn max(&self) -> Duration {
        self.current.max.max(self.previous.max)
    }
}
