//! What a simulated link does to packets.

use std::time::Duration;

/// What one direction of a link does to packets. The default is a perfect link.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LinkConditions {
    /// The least time that a packet takes.
    pub delay: Duration,
    /// Each packet takes a uniform 0 to this much longer, which reorders them.
    pub jitter: Duration,
    /// The share of packets lost, from 0 to 1, in bursts that average two.
    pub loss: f64,
    /// The share of packets that arrive twice, from 0 to 1.
    pub duplicates: f64,
}

impl LinkConditions {
    /// Conditions in the units of the command line, with no duplicates.
    pub fn new(delay_ms: u64, jitter_ms: u64, loss_percent: f64) -> Self {
        Self {
            delay: Duration::from_millis(delay_ms),
            jitter: Duration::from_millis(jitter_ms),
            loss: loss_percent / 100.0,
            duplicates: 0.0,
        }
    }

    /// The same, with this percentage of packets arriving twice.
    pub fn duplicates_percent(self, percent: f64) -> Self {
        Self {
            duplicates: percent / 100.0,
            ..self
        }
    }
}
