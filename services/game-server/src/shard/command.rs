//! All that a shard can be told or asked.
//!
//! A command for a room or a connection that is gone is dropped, and its reply with it.

use std::collections::HashMap;

use tickwire_proto as proto;
use tickwire_proto::move_room_response::Owner;
use tickwire_room::{HostedRoom, Mode, RoomOptions, TaskError, TaskId};
use tickwire_wire::Time;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::last_datagram::LastDatagram;
use super::{ConnectionKey, Offer, SessionId};
use crate::checkpoints::Receipt;
use crate::shards::Tenancy;

pub(crate) type Reply<T> = oneshot::Sender<T>;
/// Nothing is sent on it. Its receiver waits until every copy has been dropped.
pub(crate) type Hold = mpsc::Sender<()>;
pub(crate) type Reserved = Result<Booked, proto::SeatRefusal>;
pub(crate) type Entered = Result<Box<Entry>, proto::Closed>;

/// A room with its new reservations.
pub(crate) struct Booked {
    pub(crate) room: proto::RoomSummary,
    /// By account.
    pub(crate) teams: HashMap<String, u32>,
}

pub(crate) enum Command {
    Reserve(Box<Reserve>, Reply<Reserved>),
    Restore(Box<Restore>, Tenancy, Reply<Result<(), String>>),
    Room(String, RoomCommand),
    /// One that names no room.
    Resume(Box<proto::Resume>, Reply<Entered>),
    Connection(ConnectionKey, ConnectionCommand),
    List(Box<proto::ListRoomsRequest>, Reply<Vec<proto::RoomSummary>>),
    ListSeats(Reply<Vec<proto::RoomSeats>>),
    Report(Reply<Report>),
    Announce(String),
    /// Frees the player's seat, and holds on until its last commit has been queued.
    Settle(proto::SeatClaim, Hold),
    /// A mode's name, and its live settings if it has any.
    AdjustMode(String, Option<Box<serde_json::Value>>),
    /// Drains the rooms that can never move. The thread ends with its last room.
    Drain,
    /// Ends every match as interrupted.
    Interrupt,
    /// Ends the thread at once, and tells nobody.
    Exit,
}

pub(crate) enum RoomCommand {
    Claim(Box<Claim>, Reply<Entered>),
    Resume(Box<proto::Resume>, Reply<Entered>),
    Renew(proto::SeatClaim, Reply<proto::RenewSeatResponse>),
    Release(proto::SeatClaim, proto::Closed, Reply<bool>),
    Inspect(
        Box<proto::InspectRoomRequest>,
        Reply<proto::InspectRoomResponse>,
    ),
    Close {
        detail: String,
        done: Reply<()>,
    },
    Adjust(serde_json::Value, Reply<Result<(), String>>),
    Announce(String, Reply<()>),
    ResultSaved {
        match_id: String,
    },
    /// A gateway has taken a result from this epoch.
    ResultDelivered {
        match_id: String,
        epoch: u64,
    },
    Stored {
        verdicts: Vec<proto::CommitVerdict>,
        data: Vec<proto::StoredData>,
    },
    Answer(TaskId, Box<Result<serde_json::Value, TaskError>>),
    Receipt(Box<Receipt>),
    /// The room has gone on in this epoch. A copy from an earlier one ends.
    Superseded(u64),
    /// Keeps an empty room open for a while. The reply is its epoch.
    Keep(Reply<u64>),
    /// Lets the match finish, and starts no other.
    Drain,
    /// Saves the room for other servers to try, unless it cannot move.
    PlanMove(Reply<Result<Leaving, String>>),
    /// The same, and stops it until [`Self::EndMove`].
    BeginMove(Reply<Result<Leaving, String>>),
    EndMove(Option<Owner>),
}

/// A room that is to move.
pub(crate) struct Leaving {
    /// Not yet compressed.
    pub(crate) checkpoint: proto::Checkpoint,
    pub(crate) name: Option<proto::RoomName>,
}

/// A room that has been restored away from its shard's thread.
pub(crate) struct Restore {
    pub(crate) game: HostedRoom,
    pub(crate) mode: Mode,
    pub(crate) options: RoomOptions,
    /// Its checkpoint has no `state` any more, and only the seats that still stand.
    pub(crate) request: proto::RestoreRoomRequest,
    /// A permit for each of those seats.
    pub(crate) capacity: OwnedSemaphorePermit,
}

pub(crate) enum ConnectionCommand {
    Packet {
        bytes: Vec<u8>,
        at: Time,
    },
    /// The size of the datagrams that the connection itself carries, if it carries any.
    DatagramLimit(Option<usize>),
    /// Drops the binding or the unused token, and takes this token in its place.
    ReplaceToken(Option<Box<Offer>>),
    /// The gateway's answer to [`Outgoing::Spend`].
    TokenSpent {
        id: String,
        confirmed: bool,
    },
    /// Frees the seat.
    End(proto::Closed),
}

pub(crate) struct Reserve {
    pub(crate) request: proto::ReserveSeatsRequest,
    /// Comes only with the first request for a room, so that a room that has closed stays closed.
    pub(crate) opening: Option<(Mode, Tenancy)>,
}

/// A redeemed ticket, and what its player asked for.
pub(crate) struct Claim {
    pub(crate) claim: proto::SeatClaim,
    pub(crate) ticket_serial: u64,
    pub(crate) joining: tickwire_room::Joining,
    pub(crate) supports_prediction: bool,
    pub(crate) supports_moving: bool,
    pub(crate) token: Option<Offer>,
}

/// A session's hold on its seat. Dropping it tells the shard that the connection is lost.
pub(crate) struct Entry {
    pub(crate) key: ConnectionKey,
    pub(crate) player_id: String,
    pub(crate) session_id: SessionId,
    pub(crate) resume_key: Vec<u8>,
    pub(crate) room: proto::RoomInfo,
    pub(crate) hold_ms: u32,
    pub(crate) restorable: bool,
    pub(crate) outbox: mpsc::Receiver<Outgoing>,
    /// Why the outbox ended. It travels apart so that a full outbox cannot lose it.
    pub(crate) ending: oneshot::Receiver<proto::Closed>,
    pub(crate) last_datagram: LastDatagram,
}

/// What a shard asks of a session's task.
pub(crate) enum Outgoing {
    Packet(Vec<u8>),
    UdpLost,
    /// Ask a gateway whether the token with this id is unspent.
    Spend(String),
}

/// A shard's state, and how it has kept up since its last report.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) rooms: u32,
    pub(crate) players: u32,
    pub(crate) players_on_udp: u32,
    pub(crate) reserved: u32,
    pub(crate) open_rooms: Vec<proto::RoomSummary>,
    /// The share of the time that it worked.
    pub(crate) load: f32,
    /// It missed over a quarter of its ticks, or sends fewer updates in order not to.
    pub(crate) is_overloaded: bool,
    /// Its rooms send in one tick of this many.
    pub(crate) stride: u64,
    /// What an overloaded shard would have other servers take.
    pub(crate) rooms_to_spare: Vec<String>,
    /// The age of the oldest among its rooms' last checkpoints.
    pub(crate) checkpoint_age_ms: u32,
}
