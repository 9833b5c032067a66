//! How a session's task learns that its client is alive on UDP, without being woken to hear it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tickwire_wire::Time;

/// When a connection's last datagram opened. Its shard updates it about once a second.
#[derive(Clone, Default)]
pub(crate) struct LastDatagram(Arc<AtomicU64>);

impl LastDatagram {
    pub(super) fn set(&self, at: Time) {
        self.0.store(at.as_micros(), Ordering::Relaxed);
    }

    /// With no datagram yet, it is the longest that there is.
    pub(crate) fn age(&self, now: Time) -> Duration {
        match self.0.load(Ordering::Relaxed) {
            0 => Duration::MAX,
            micros => now.since(Time::from_micros(micros)),
        }
    }
}
