//! All that the game's thread and the network thread share for one session.

use std::sync::{Mutex, MutexGuard};

use tickwire_proto::RoomInfo;
use tickwire_wire::LinkConditions;
use tickwire_wire::Time;
use tickwire_wire::datagram::MAX_DATAGRAM_BYTES;
use tokio::sync::Notify;

use super::packets::Queue;
use super::{NetStats, Status, Transport, lock};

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

impl Controls {
    /// A cut or a rebind is asked for once.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self { cut: false, rebind: false, ..*self })
    }
}

#[derive(Debug)]
pub(super) struct Contents {
    pub(super) controls: Controls,
    pub(super) outbox: Queue,
    /// The room that was joined, until the game has taken it.
    pub(super) room: Option<RoomInfo>,
    pub(super) server: Option<String>,
    /// Each packet with the time at which it left the socket.
    pub(super) inbox: Queue,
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

    pub(super) fn post(&mut self, packet: &[u8], at: Time) {
        self.stats.packets_dropped += self.outbox.push(packet, at);
    }

    pub(super) fn deliver(&mut self, packet: &[u8], at: Time) {
        self.stats.packets_received += 1;
        // The queue's bound counts on their size, and a frame from the server could be far larger.
        self.stats.packets_dropped += if packet.len() > MAX_DATAGRAM_BYTES { 1 } else { self.inbox.push(packet, at) };
    }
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
            outbox: Queue::default(),
            room: None,
            server: None,
            inbox: Queue::default(),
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
