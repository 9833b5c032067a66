//! All that the game's thread and the network thread share for one session.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard};

use tickwire_proto::RoomInfo;
use tickwire_wire::LinkConditions;
use tickwire_wire::Time;
use tickwire_wire::datagram::MAX_DATAGRAM_BYTES;
use tokio::sync::Notify;

use super::{NetStats, Status, Transport, lock};

/// Packets that may wait in each direction. Past this the oldest is dropped, which the protocol treats as loss.
const QUEUE_MAX: usize = 256;

/// A packet or a datagram, held in place so that passing it on allocates nothing.
#[derive(Clone, Debug)]
pub(super) struct Bytes {
    buffer: [u8; MAX_DATAGRAM_BYTES],
    len: usize,
}

impl Bytes {
    /// Fails for more bytes than a datagram holds.
    pub(super) fn copy(bytes: &[u8]) -> Option<Self> {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        buffer.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(Self { buffer, len: bytes.len() })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.len]
    }
}

/// What the game wants of its session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Wish {
    #[default]
    Play,
    Suspend,
    Leave,
    /// The session was dropped.
    Abandon,
}

/// From the game to the network.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Controls {
    pub(super) wish: Wish,
    pub(super) link: LinkConditions,
    pub(super) cut: bool,
    pub(super) rebind: bool,
}

#[derive(Debug)]
pub(super) struct Contents {
    pub(super) controls: Controls,
    pub(super) outbox: VecDeque<Bytes>,
    /// The room that was joined, until the game has taken it.
    pub(super) room: Option<RoomInfo>,
    pub(super) server: Option<String>,
    /// Each packet with the time at which it left the socket.
    pub(super) inbox: VecDeque<(Bytes, Time)>,
    pub(super) status: Status,
    pub(super) stats: NetStats,
    began_at: Time,
}

impl Contents {
    pub(super) fn set_playing(&mut self, transport: Transport, now: Time) {
        let previous = std::mem::replace(&mut self.status, Status::Playing(transport));
        self.stats.time_to_play.get_or_insert(now.since(self.began_at));
        if transport == Transport::Udp && previous != self.status {
            self.stats.udp_bindings += 1;
            self.stats.time_to_udp.get_or_insert(now.since(self.began_at));
        }
    }

    pub(super) fn post(&mut self, packet: &[u8]) {
        if let Some(packet) = Bytes::copy(packet) {
            self.stats.packets_dropped += push_bounded(&mut self.outbox, packet);
        }
    }

    pub(super) fn deliver(&mut self, packet: &[u8], at: Time) {
        if let Some(packet) = Bytes::copy(packet) {
            self.stats.packets_received += 1;
            self.stats.packets_dropped += push_bounded(&mut self.inbox, (packet, at));
        }
    }
}

/// Returns how many items had to go.
fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) -> u64 {
    let dropped = queue.len() == QUEUE_MAX && queue.pop_front().is_some();
    queue.push_back(item);
    dropped.into()
}

#[derive(Debug)]
pub(super) struct Mailbox {
    contents: Mutex<Contents>,
    /// Has one listener: the session's task.
    bell: Notify,
}

impl Mailbox {
    pub(super) fn new(link: LinkConditions, now: Time) -> Self {
        let contents = Contents {
            controls: Controls { link, ..Controls::default() },
            outbox: VecDeque::new(),
            room: None,
            server: None,
            inbox: VecDeque::new(),
            status: Status::Joining,
            stats: NetStats::default(),
            began_at: now,
        };
        Self { contents: Mutex::new(contents), bell: Notify::new() }
    }

    pub(super) fn open(&self) -> MutexGuard<'_, Contents> {
        lock(&self.contents)
    }

    pub(super) fn control(&self, change: impl FnOnce(&mut Controls)) {
        change(&mut self.open().controls);
        self.ring();
    }

    /// Leaving and abandoning are final.
    pub(super) fn wish(&self, wish: Wish) {
        self.control(|controls| {
            if matches!(controls.wish, Wish::Play | Wish::Suspend) {
                controls.wish = wish;
            }
        });
    }

    pub(super) fn ring(&self) {
        self.bell.notify_one();
    }

    pub(super) async fn rung(&self) {
        self.bell.notified().await;
    }

    pub(super) async fn wish_changes_from(&self, wish: Wish) {
        while self.open().controls.wish == wish {
            self.rung().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_game_that_stalls_keeps_the_newest_packets() {
        let mailbox = Mailbox::new(LinkConditions::default(), Time::ZERO);
        let mut contents = mailbox.open();
        for number in 0..1000_u16 {
            contents.deliver(&number.to_be_bytes(), Time::ZERO);
        }
        assert_eq!((contents.inbox.len(), contents.stats.packets_dropped), (QUEUE_MAX, 1000 - QUEUE_MAX as u64));
        assert_eq!(*contents.inbox.back().unwrap().0, 999_u16.to_be_bytes());
    }
}
