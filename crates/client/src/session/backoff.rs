//! Exponential backoff with jitter.

use std::time::Duration;

use rand::RngExt;

/// Pauses that double up to a cap, each shortened at random so that clients who failed together do
/// not retry together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// Between attempts to reach a game server.
    pub const CONNECT: Self = Self::new(Duration::from_millis(200), Duration::from_secs(2));

    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            next: first,
            longest,
        }
    }

    pub fn pause(&mut self, rng: &mut impl RngExt) -> Duration {
        let pause = self.next.mul_f32(rng.random_range(0.5..1.0));
        self.next = (self.next * 2).min(self.longest);
        pause
    }
}
