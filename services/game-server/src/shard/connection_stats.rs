//! How a connection went, for whoever answers a player's complaint.

use std::time::Duration;

use tickwire_proto as proto;
use tickwire_room::SeatStatus;
use tickwire_wire::Time;

pub(super) const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct ConnectionStats {
    opened_at: Time,
    samples: u32,
    samples_on_udp: u32,
    ping_total: Duration,
    ping_max: Duration,
    loss_total: f64,
}

impl ConnectionStats {
    pub(super) fn new(opened_at: Time) -> Self {
        Self {
            opened_at,
            samples: 0,
            samples_on_udp: 0,
            ping_total: Duration::ZERO,
            ping_max: Duration::ZERO,
            loss_total: 0.0,
        }
    }

    /// The first moments are left out: the round trip is still a guess, and UDP is not yet bound.
    pub(super) fn is_settled(&self, now: Time) -> bool {
        now.since(self.opened_at) >= SAMPLE_INTERVAL
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples == 0
    }

    pub(super) fn sample(&mut self, status: &SeatStatus<'_>, is_on_udp: bool) {
        // Until a packet has been acknowledged, nothing is known of the link.
        if status.ping.is_zero() {
            return;
        }
        self.samples += 1;
        self.samples_on_udp += u32::from(is_on_udp);
        self.ping_total += status.ping;
        self.ping_max = self.ping_max.max(status.ping);
        self.loss_total += f64::from(status.loss);
    }

    pub(super) fn summary(&self, now: Time) -> proto::ConnectionStats {
        let samples = self.samples.max(1);
        let measured = |figure: f32| (!self.is_empty()).then_some(figure);
        proto::ConnectionStats {
            duration_ms: now.since(self.opened_at).as_millis() as u64,
            ping_ms: measured((self.ping_total / samples).as_secs_f32() * 1000.0),
            ping_ms_max: measured(self.ping_max.as_secs_f32() * 1000.0),
            loss: measured((self.loss_total / f64::from(samples)) as f32),
            udp_share: measured(self.samples_on_udp as f32 / samples as f32),
        }
    }
}
