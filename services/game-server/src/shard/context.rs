//! What the rooms of one shard have in common.

use std::net::SocketAddr;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickwire_codec::Prefetcher;
use tickwire_proto::Departure;
use tickwire_wire::Time;
use tokio::sync::{Semaphore, mpsc};

use super::SessionId;
use super::read_pace::ReadPace;
use super::session::SeatKey;
use super::slots::Slots;
use crate::Limits;
use crate::checkpoints::CheckpointQueue;
use crate::clock::Clock;
use crate::commits::CommitQueue;
use crate::metrics::{Dropped, Metrics, ShardMetrics};
use crate::results::ResultQueue;
use crate::room_tasks::RoomTasks;
use crate::udp;

/// A shard's ties to the rest of its server.
#[derive(Clone)]
pub(crate) struct ServerHandles {
    pub(crate) server_id: String,
    pub(crate) clock: Clock,
    pub(crate) limits: Limits,
    pub(crate) metrics: Arc<Metrics>,
    /// A permit for each seat that the server still has room for.
    pub(crate) capacity: Arc<Semaphore>,
    /// When it is full, the newest is dropped. A gateway that missed a departure finds out when it
    /// renews the seat.
    pub(crate) departures: mpsc::Sender<Departure>,
    pub(crate) results: ResultQueue,
    pub(crate) commits: CommitQueue,
    pub(crate) checkpoints: CheckpointQueue,
    pub(crate) room_tasks: RoomTasks,
}

pub(super) struct Context {
    pub(super) shard: u8,
    pub(super) server: ServerHandles,
    pub(super) metrics: ShardMetrics,
    pub(super) sender: udp::Sender,
    /// Every datagram that arrived before this has been read. Silence is measured up to here, so
    /// that a client is not blamed for a slow tick.
    pub(super) read_until: Time,
    pub(super) read_pace: ReadPace,
    /// When the shard last came out of a wait.
    pub(super) woke_at: Time,
    pub(super) slots: Slots,
    /// It has the next room's memory. A room that ticks steps it after each piece of work.
    pub(super) prefetcher: Prefetcher,
    /// Seats that are connected or held.
    pub(super) sessions: FxHashMap<SessionId, SeatKey>,
    /// Addresses that have sent a Bind, and are yet to be proven.
    pub(super) pending_peers: FxHashMap<SocketAddr, SeatKey>,
    pub(super) bound_peers: FxHashMap<SocketAddr, SeatKey>,
    pub(super) connections_made: u64,
    /// The live settings that each mode's new rooms take.
    pub(super) mode_settings: FxHashMap<String, serde_json::Value>,
}

impl Context {
    pub(super) fn new(
        shard: u8,
        server: ServerHandles,
        metrics: ShardMetrics,
        sender: udp::Sender,
        read_pace: ReadPace,
    ) -> Self {
        Self {
            shard,
            read_until: server.clock.now(),
            woke_at: server.clock.now(),
            server,
            metrics,
            sender,
            read_pace,
            slots: Slots::default(),
            prefetcher: Prefetcher::default(),
            sessions: FxHashMap::default(),
            pending_peers: FxHashMap::default(),
            bound_peers: FxHashMap::default(),
            connections_made: 0,
            mode_settings: FxHashMap::default(),
        }
    }

    pub(super) fn now(&self) -> Time {
        self.server.clock.now()
    }

    pub(super) fn has_peer(&self, address: SocketAddr) -> bool {
        self.pending_peers.contains_key(&address) || self.bound_peers.contains_key(&address)
    }

    /// It may be the first of a flood.
    pub(super) fn drop_datagram(&mut self, reason: Dropped, at: Time) {
        self.metrics.dropped.count(reason);
        self.read_pace.alert(at);
    }
}
