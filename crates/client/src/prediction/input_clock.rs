//! How far ahead of the room a client runs, so that its inputs arrive just before their ticks.
//!
//! Each of the room's packets says when one of this client's arrived, and which were lost. Those
//! measures do not depend on the lead, so the lead follows them without hunting.

use tickwire_codec::prediction::MAX_INPUT_BUFFER;
use tickwire_wire::Time;

use crate::motion::Spread;

/// For what the measures miss, in seconds.
const MARGIN: f64 = 0.002;
/// The share of inputs that may be late. Each spare tick gives an input another packet to come in,
/// which halves that share if losses come in bursts that average two.
const LATE_SHARE: f64 = 0.006_2;
/// The fewest and the most packets that loss is averaged over. Bursts make a short average noisy.
const LOSS_PACKETS: (f64, f64) = (60.0, 900.0);
/// Between these many seconds after the last loss, spare ticks are given up.
const LOSS_FORGOTTEN: (f64, f64) = (3.0, 5.0);
/// The extra seconds that a client starts with, while its measures are few.
const FIRST_MARGIN: f64 = 0.05;
/// The share of the room's limit on the buffer that a client will use.
const MAX_BUFFER_SHARE: f64 = 0.8;
/// How much faster or slower the clock runs while it closes a small error.
const MAX_SLEW: f64 = 0.05;
/// The share of a small error that it closes in a second.
const SLEW_GAIN: f64 = 4.0;
/// An error above this many seconds is closed by a jump forwards, or at `LARGE_SLEW`.
const LARGE_ERROR: f64 = 0.1;
const LARGE_SLEW: f64 = 0.25;

pub(super) struct InputClock {
    tick_seconds: f64,
    /// The seconds from a packet's leaving to its arrival.
    transit: Spread,
    /// The seconds from one frame's start until the next has sent its input.
    frame: Spread,
    loss: f64,
    loss_packets: f64,
    seconds_since_loss: f64,
    lead: Option<f64>,
}

impl InputClock {
    pub fn new(tick_rate: u32) -> Self {
        Self {
            tick_seconds: 1.0 / f64::from(tick_rate),
            transit: Spread::default(),
            frame: Spread::default(),
            loss: 0.0,
            loss_packets: LOSS_PACKETS.0,
            seconds_since_loss: 0.0,
            lead: None,
        }
    }

    pub fn handle_transit(&mut self, seconds: f64) {
        self.transit.add(seconds);
    }

    pub fn handle_frame(&mut self, seconds: f64) {
        self.frame.add(seconds);
    }

    /// Learns whether a packet of inputs arrived.
    pub fn handle_fate(&mut self, arrived: bool) {
        self.loss_packets = (self.loss_packets + 1.0).min(LOSS_PACKETS.1);
        self.loss += (f64::from(!arrived) - self.loss) / self.loss_packets;
        if !arrived {
            self.seconds_since_loss = 0.0;
        }
    }

    /// Moves on by a frame of `dt` seconds. It gives the time up to which ticks need their inputs,
    /// which never runs backwards.
    pub fn advance(&mut self, now: Time, dt: f64) -> Time {
        self.seconds_since_loss += dt;
        if self.seconds_since_loss > LOSS_FORGOTTEN.1 {
            self.loss = 0.0;
            self.loss_packets = LOSS_PACKETS.0;
        }
        let wanted = self.wanted_lead();
        let lead = self.lead.unwrap_or(wanted + FIRST_MARGIN);
        let error = wanted - lead;
        let change = if error > LARGE_ERROR {
            error
        } else if error < -LARGE_ERROR {
            error.max(-LARGE_SLEW * dt)
        } else {
            (error * (SLEW_GAIN * dt).min(1.0)).clamp(-MAX_SLEW * dt, MAX_SLEW * dt)
        };
        self.lead = Some(lead + change);
        now.plus_seconds(lead + change)
    }

    /// In seconds.
    pub fn lead(&self) -> f64 {
        self.lead.unwrap_or(0.0)
    }

    /// The seconds that an input waits in the room, on average.
    pub fn buffer(&self) -> f64 {
        (self.lead() - self.transit.mean() - self.frame.mean() / 2.0).max(0.0)
    }

    fn wanted_lead(&self) -> f64 {
        let (fades_from, gone_at) = LOSS_FORGOTTEN;
        let weight = ((gone_at - self.seconds_since_loss) / (gone_at - fades_from)).clamp(0.0, 1.0);
        let spare_packets = (self.loss / LATE_SHARE).log2().max(0.0) * weight;
        let packet_interval = self.tick_seconds.max(self.frame.mean());
        let jitter = self.transit.high() - self.transit.mean();
        let buffer = jitter + self.frame.high() + spare_packets * packet_interval + MARGIN;
        let max_buffer = MAX_INPUT_BUFFER.as_secs_f64() * MAX_BUFFER_SHARE;
        self.transit.mean().max(0.0) + buffer.min(max_buffer)
    }
}
