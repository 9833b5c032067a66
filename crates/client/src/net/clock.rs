//! The monotonic clock that stamps packets and frames. No session depends on the wall clock.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tickwire_wire::Time;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(super) fn now() -> Time {
    Time::from_micros(EPOCH.elapsed().as_micros() as u64)
}

pub(super) fn instant(time: Time) -> tokio::time::Instant {
    (*EPOCH + time.since(Time::ZERO)).into()
}

/// Pauses that double up to a cap, each shortened at random so that clients who failed together do not retry together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub(super) const fn new(first: Duration, longest: Duration) -> Self {
        Self { next: first, longest }
    }

    pub(super) fn pause(&mut self, rng: &mut impl rand::RngExt) -> Duration {
        let pause = self.next.mul_f32(rng.random_range(0.5..1.0));
        self.next = (self.next * 2).min(self.longest);
        pause
    }
}
