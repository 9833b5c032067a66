//! How long a shard may leave its socket unread.
//!
//! Rooms use their input only when they tick, and a wake-up costs more than a packet. But a socket
//! that is left too long overflows under a flood, and keeps a Bind waiting.

use std::time::Duration;

use tickwire_wire::Time;

const ALERT_INTERVAL: Duration = Duration::from_millis(10);
/// While nothing but play arrives. It is a tick of most rooms, and so adds no wake-up to theirs.
const CALM_INTERVAL: Duration = Duration::from_millis(50);
/// While there is no session whose datagrams could be in the socket.
const IDLE_INTERVAL: Duration = Duration::from_millis(250);
/// Longer than a round trip, which is what each step of a binding takes.
const ALERT_FOR: Duration = Duration::from_secs(1);

pub(super) struct ReadPace {
    /// Whether the socket holds the start of a flood until the next calm read.
    has_large_buffer: bool,
    alert_until: Time,
}

impl ReadPace {
    pub(super) fn new(has_large_buffer: bool) -> Self {
        Self {
            has_large_buffer,
            alert_until: Time::ZERO,
        }
    }

    /// A binding is under way, or something has come that should not.
    pub(super) fn alert(&mut self, now: Time) {
        self.alert_until = self.alert_until.max(now + ALERT_FOR);
    }

    pub(super) fn interval(&self, has_sessions: bool, now: Time) -> Duration {
        if !has_sessions {
            IDLE_INTERVAL
        } else if self.has_large_buffer && now >= self.alert_until {
            CALM_INTERVAL
        } else {
            ALERT_INTERVAL
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_read_often_for_a_while_after_an_alert_and_always_if_its_buffer_is_small() {
        let now = Time::from_seconds(60.0);
        let mut pace = ReadPace::new(true);
        assert_eq!(pace.interval(true, now), CALM_INTERVAL);
        pace.alert(now);
        // A datagram that waited for its room reports an earlier time.
        pace.alert(now - ALERT_FOR);
        assert_eq!(pace.interval(true, now + ALERT_FOR / 2), ALERT_INTERVAL);
        assert_eq!(pace.interval(true, now + ALERT_FOR), CALM_INTERVAL);
        assert_eq!(ReadPace::new(false).interval(true, now), ALERT_INTERVAL);
    }
}
