//! When a server pings its quiet sessions.
//!
//! A wake-up costs far more than a ping, so sessions are pinged in batches.

use std::time::Duration;

use tokio::time::Instant;

/// Enough that one batch does not hold up the sessions' threads for long.
const BATCHES_PER_INTERVAL: u32 = 12;

pub(super) struct PingSchedule {
    /// The moment of one batch, which is the same for every session.
    origin: Instant,
    interval: Duration,
}

impl PingSchedule {
    /// A session is pinged twice before its `silence_timeout`.
    pub(super) fn new(origin: Instant, silence_timeout: Duration) -> Self {
        Self {
            origin,
            interval: silence_timeout * 2 / 5,
        }
    }

    /// The last batch within an interval of `now`.
    pub(super) fn next_after(&self, now: Instant) -> Instant {
        let latest = now + self.interval;
        let spacing = self.interval / BATCHES_PER_INTERVAL;
        let past_batch = (latest - self.origin).as_nanos() % spacing.as_nanos();
        latest - Duration::from_nanos_u128(past_batch)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn sessions_share_a_few_moments_and_none_waits_longer_than_its_interval() {
        let origin = Instant::now();
        let schedule = PingSchedule::new(origin, Duration::from_secs(15));
        let mut batches = BTreeSet::new();
        for session in 0..1_000 {
            let heard_at = origin + Duration::from_millis(6 * session);
            let ping_at = schedule.next_after(heard_at);
            assert!((5_500..=6_000).contains(&(ping_at - heard_at).as_millis()));
            batches.insert(ping_at);
        }
        assert_eq!(batches.len(), 12);
    }
}
