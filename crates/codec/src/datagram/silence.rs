//! Telling a blocked path from a slow peer.
//!
//! Silence alone shows neither, and TCP costs more, so moving there would slow a slow peer further.
//! An end that hears nothing sends a few packets over TCP as probes, and the server answers a
//! client's. A client that gets those while UDP stays silent knows that the path is at fault.

use std::time::Duration;

use tickwire_wire::Time;

use super::SILENCE_LIMIT;

/// An end that has opened nothing for this long starts to probe.
const DOUBT_AFTER: Duration = Duration::from_millis(500);
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// How long datagrams get to catch up with a probe. A peer that wakes sends on both paths at once.
const GRACE: Duration = Duration::from_millis(500);
/// Either end gives up a binding that is silent for this long, whatever the cause.
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

/// How a server sends one tick's packets to a client that has a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// As datagrams.
    Udp,
    /// Over TCP, keeping the binding.
    Probe,
    /// Not at all.
    Skip,
    /// Over TCP, after dropping the binding.
    Lost,
}

/// A server's watch on one binding.
#[derive(Debug)]
pub struct ServerWatch {
    heard_at: Time,
    probed_at: Time,
    owes_probe: bool,
}

impl ServerWatch {
    /// Starts when the first datagram opens.
    pub fn new(now: Time) -> Self {
        Self {
            heard_at: now,
            probed_at: now,
            owes_probe: false,
        }
    }

    /// A datagram has opened.
    pub fn handle_datagram(&mut self, at: Time) {
        self.heard_at = at;
    }

    /// A packet has come over TCP.
    pub fn handle_probe(&mut self, at: Time) {
        self.owes_probe |= at >= self.probed_at + PROBE_INTERVAL;
    }

    /// When its last datagram opened.
    pub fn heard_at(&self) -> Time {
        self.heard_at
    }

    /// While this holds the server sends no datagrams, which is how a client whose own are blocked
    /// finds out.
    pub fn is_silent(&self, now: Time) -> bool {
        now >= self.heard_at + DOUBT_AFTER
    }

    /// `now` is the time up to which the socket has been read.
    pub fn choose_way(&mut self, now: Time) -> Way {
        let is_silent = self.is_silent(now);
        let is_probe_due = is_silent && now >= self.probed_at + PROBE_INTERVAL;
        if now >= self.heard_at + GIVE_UP_AFTER {
            Way::Lost
        } else if std::mem::take(&mut self.owes_probe) || is_probe_due {
            self.probed_at = now;
            Way::Probe
        } else if is_silent {
            Way::Skip
        } else {
            Way::Udp
        }
    }
}

/// A client's watch on one binding, since its last datagram.
#[derive(Debug)]
pub struct ClientWatch {
    heard_at: Time,
    probe_at: Time,
    give_up_at: Time,
}

impl ClientWatch {
    /// Starts afresh with each datagram that opens.
    pub fn new(now: Time) -> Self {
        Self {
            heard_at: now,
            probe_at: now + DOUBT_AFTER,
            give_up_at: now + GIVE_UP_AFTER,
        }
    }

    /// A packet has come over TCP.
    pub fn handle_probe(&mut self, at: Time) {
        if at >= self.heard_at + PROBE_INTERVAL {
            let proven_at = (at + GRACE).max(self.heard_at + SILENCE_LIMIT);
            self.give_up_at = self.give_up_at.min(proven_at);
        }
    }

    /// Whether the packet that is being sent goes over TCP.
    pub fn take_probe(&mut self, now: Time) -> bool {
        let is_due = now >= self.probe_at;
        if is_due {
            self.probe_at = now + PROBE_INTERVAL;
        }
        is_due
    }

    /// When its last datagram opened.
    pub fn heard_at(&self) -> Time {
        self.heard_at
    }

    /// When to give the binding up, if no datagram opens.
    pub fn give_up_at(&self) -> Time {
        self.give_up_at
    }
}
