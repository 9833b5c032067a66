//! The server's clocks.

use std::time::{Duration, Instant, SystemTime};

use tickwire_wire::Time;

/// What the clock reads at start, so that a moment shortly before then can be named too.
const HEAD_START: Duration = Duration::from_secs(60);

/// The monotonic clock that a server's threads and rooms share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    started: Instant,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self {
            started: Instant::now(),
        }
    }

    pub(crate) fn started_at(self) -> Instant {
        self.started
    }

    pub(crate) fn now(self) -> Time {
        Time::from_micros((self.started.elapsed() + HEAD_START).as_micros() as u64)
    }

    /// The same reading, as heartbeats carry it and gateways state deadlines in it. It is never 0.
    pub(crate) fn uptime_ms(self) -> u64 {
        self.now().as_micros() / 1000
    }
}

/// The wall clock, for dates that people read. Nothing is decided by it.
pub(crate) fn unix_ms() -> i64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_millis() as i64)
}
