//! When a server pings its quiet sessions.
//!
//! A wake-up costs far more than a ping, so sessions are pinged in batches.

use std::time::Duration;

use tokio::time::Instant;

/// Enough that one batch does not hold up the sessions' threads for long.
const BATCHES_PER_INTERVAL: u32 = 12;
/// Routers and proxies forget a connection that is idle for long, some after half a minute.
const KEEPALIVE_AFTER: Duration = Duration::from_secs(20);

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

    /// While datagrams show that a client is there, a ping only keeps its connection open.
    pub(super) fn is_needed(&self, tcp_silence: Duration, udp_silence: Duration) -> bool {
        udp_silence >= self.interval / 2 || tcp_silence >= KEEPALIVE_AFTER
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

    #[test]
    fn datagrams_put_off_a_ping_until_they_stop_or_the_connection_is_long_idle() {
        let schedule = PingSchedule::new(Instant::now(), Duration::from_secs(15));
        let is_needed =
            |tcp, udp| schedule.is_needed(Duration::from_secs(tcp), Duration::from_secs(udp));
        assert!(!is_needed(18, 1));
        assert!(is_needed(6, 3));
        assert!(is_needed(24, 1));
    }
}
