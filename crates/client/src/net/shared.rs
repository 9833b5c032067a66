//! All that the game's thread and the network thread share for one session.

use std::sync::{Mutex, MutexGuard, Weak};

use tickwire_codec::datagram::MAX_DATAGRAM_BYTES;
use tickwire_proto::RoomInfo;
use tickwire_wire::Time;
use tokio::sync::Notify;

use super::driver::Driver;
use super::packets::PacketQueue;
use super::{EndReason, NetStats, Status, Transport, lock};

/// What the game wants of its session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Intent {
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
    pub(super) intent: Intent,
    pub(super) cut: bool,
    pub(super) rebind: bool,
}

impl Controls {
    /// A cut or a rebind is asked for once.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(
            self,
            Self {
                cut: false,
                rebind: false,
                ..*self
            },
        )
    }
}

#[derive(Debug)]
pub(super) struct SharedState {
    /// The session's task owns it, while there is a seat to connect to.
    pub(super) driver: Weak<Mutex<Driver>>,
    pub(super) controls: Controls,
    pub(super) outgoing: PacketQueue,
    /// The room that was joined, until the game has taken it.
    pub(super) room: Option<Box<RoomInfo>>,
    pub(super) server: Option<String>,
    /// Each packet with the time at which it arrived.
    pub(super) incoming: PacketQueue,
    pub(super) status: Status,
    /// Why the last attempt to join failed, until one gets further.
    pub(super) setback: Option<EndReason>,
    pub(super) stats: NetStats,
    began_at: Time,
    /// When the last packet came, unless the player has been out of any room since.
    last_packet_at: Option<Time>,
}

impl SharedState {
    pub(super) fn handle_welcome(
        &mut self,
        server: &str,
        room: Option<Box<RoomInfo>>,
        resumed: bool,
    ) {
        let has_played = self.server.replace(server.to_owned()).is_some();
        self.setback = None;
        self.stats.resumes += u32::from(resumed);
        if room.is_none() {
            return;
        }
        self.room = room;
        if has_played {
            self.stats.room_moves += u32::from(resumed);
            // They belong to the last epoch.
            self.incoming = PacketQueue::default();
            self.outgoing = PacketQueue::default();
        }
    }

    /// Time outside a room, or with the sockets closed on purpose, is no pause.
    pub(super) fn stop_timing_pauses(&mut self) {
        self.last_packet_at = None;
    }

    pub(super) fn handle_connection_lost(&mut self) {
        self.status = Status::Reconnecting;
        self.stats.connections_lost += 1;
    }

    pub(super) fn set_playing(&mut self, transport: Transport, now: Time) {
        self.status = Status::Playing(transport);
        self.stats
            .time_to_play
            .get_or_insert(now.since(self.began_at));
        if transport == Transport::Udp {
            self.stats.udp_bindings += 1;
            self.stats
                .time_to_udp
                .get_or_insert(now.since(self.began_at));
        }
    }

    pub(super) fn push_outgoing(&mut self, packet: &[u8], at: Time) {
        // Until the game has taken a new epoch, its replica writes for the last one.
        if self.room.is_none() {
            self.stats.packets_dropped += self.outgoing.push(packet, at);
        }
    }

    pub(super) fn push_incoming(&mut self, packet: &[u8], at: Time) {
        self.stats.packets_received += 1;
        let pause = at.since(self.last_packet_at.replace(at).unwrap_or(at));
        self.stats.longest_pause = self.stats.longest_pause.max(pause);
        // The queue's bound counts on their size, and a frame from the server could be far larger.
        self.stats.packets_dropped += if packet.len() > MAX_DATAGRAM_BYTES {
            1
        } else {
            self.incoming.push(packet, at)
        };
    }
}

#[derive(Debug)]
pub(super) struct Shared {
    state: Mutex<SharedState>,
    /// Has one listener: the session's task.
    notify: Notify,
}

impl Shared {
    pub(super) fn new(now: Time) -> Self {
        let state = SharedState {
            driver: Weak::new(),
            controls: Controls::default(),
            outgoing: PacketQueue::default(),
            room: None,
            server: None,
            incoming: PacketQueue::default(),
            status: Status::Joining,
            setback: None,
            stats: NetStats::default(),
            began_at: now,
            last_packet_at: None,
        };
        Self {
            state: Mutex::new(state),
            notify: Notify::new(),
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, SharedState> {
        lock(&self.state)
    }

    pub(super) fn control(&self, change: impl FnOnce(&mut Controls)) {
        change(&mut self.lock().controls);
        self.notify();
    }

    /// Leaving and abandoning are final.
    pub(super) fn set_intent(&self, intent: Intent) {
        self.control(|controls| {
            if matches!(controls.intent, Intent::Play | Intent::Suspend) {
                controls.intent = intent;
            }
        });
    }

    pub(super) fn notify(&self) {
        self.notify.notify_one();
    }

    pub(super) async fn notified(&self) {
        self.notify.notified().await;
    }

    pub(super) async fn intent_changes_from(&self, intent: Intent) {
        while self.lock().controls.intent == intent {
            self.notified().await;
        }
    }

    /// Gives up on a future as soon as the game wants something else than to play.
    pub(super) async fn unless_interrupted<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.intent_changes_from(Intent::Play) => None,
            output = future => Some(output),
        }
    }
}
