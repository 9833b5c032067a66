//! How a session is doing.

use tickwire_client::net::{EndReason, Status, Transport};

use crate::error::guard;
use crate::memory::{Out, OutBytes};
use crate::session::SESSIONS;
use crate::{TwBuffer, TwResult, TwSession};

/// Where a session is in its life.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TwPhase {
    /// Logging in, asking for a seat, or connecting to it.
    #[default]
    Joining = 0,
    /// Waiting for a seat.
    Queued = 1,
    /// In the room.
    Playing = 2,
    /// The connection dropped. The seat is held while the client makes another.
    Reconnecting = 3,
    /// The game suspended it.
    Suspended = 4,
    /// Over for good.
    Ended = 5,
}

/// Why a session ended.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TwEndReason {
    /// It has not.
    #[default]
    NotEnded = 0,
    /// The player left.
    Left = 1,
    /// The gateway gave no seat, and the error's code says why.
    NotAdmitted = 2,
    /// The game refused the player's join options.
    Refused = 3,
    /// The game or an admin removed the player.
    Kicked = 4,
    /// The account is banned.
    Banned = 5,
    /// The same account is now playing elsewhere.
    Replaced = 6,
    /// The game or an admin closed the room.
    RoomClosed = 7,
    /// The game's rules failed on the server.
    RoomFailed = 8,
    /// The game server is stopping. Joining again leads to another.
    ShuttingDown = 9,
    /// No server speaks this version of the game or the protocol.
    UpdateRequired = 10,
    /// The client fell too far behind with reliable messages.
    TooSlow = 11,
    /// The client sent more than the server allows.
    Flooding = 12,
    /// The seat's hold ran out, or its game server is gone.
    SeatLost = 13,
    /// The game server could not be reached.
    Unreachable = 14,
    /// One end sent what the other cannot read.
    Incompatible = 15,
    /// A later version of the game server gave a reason that this client does not know.
    Other = 16,
    /// The login that took the seat has ended.
    LoggedOut = 17,
    /// The operator has closed the game for now. The error's message ends with theirs.
    Maintenance = 18,
}

/// How things stood at the last `tw_session_update`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwStatus {
    /// The room's time, on the synced clock. It is 0 until the clock is synced, and never runs backwards.
    pub now: f64,
    /// While queued, counting from 1. It is 0 while a party waits for its leader.
    pub queue_position: u64,
    /// While queued. It is negative while the queue is not moving.
    pub estimated_wait: f32,
    /// The time since the frame before, on the synced clock.
    pub dt: f32,
    /// Where the session is.
    pub phase: TwPhase,
    /// Why it ended.
    pub end_reason: TwEndReason,
    /// This player's seat, once the room is reached.
    pub seat: u32,
    /// Whether the room has heard that this client is ready. Start to play when it is.
    pub loaded: bool,
    /// Whether play is on UDP, and not TCP.
    pub udp: bool,
    /// While queued, how many of the party's members have not asked to join. `tw_session_waiting_for` names them.
    pub waiting_for_count: u64,
    /// For later versions.
    pub reserved: [u64; 7],
}

/// How the link is doing. Counts are totals since the session began.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwStats {
    /// UDP payload and game packets over TCP, received.
    pub bytes_down: u64,
    /// The same, sent.
    pub bytes_up: u64,
    /// The room's packets that have been applied.
    pub snapshots: u64,
    /// How many times an entity's error was too large to blend.
    pub snaps: u64,
    /// The smoothed round trip.
    pub ping: f32,
    /// The mean deviation in the delay of the room's packets.
    pub jitter: f32,
    /// The share of the room's packets that are lost, from 0 to 1.
    pub loss: f32,
    /// How far behind the synced clock near entities are drawn.
    pub back_time: f32,
    /// How many times play has moved to UDP.
    pub udp_bindings: u32,
    /// How many times the connection was lost or cut.
    pub connections_lost: u32,
    /// How many times the seat was reclaimed.
    pub resumes: u32,
    /// How long this client's inputs wait in the room before their ticks.
    pub input_buffer: f32,
    /// How many times the room's state differed from what was predicted.
    pub rollbacks: u64,
    /// For later versions.
    pub reserved: [u64; 7],
}

/// Says where the session is, in any phase.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_session_status(
    session: *mut TwSession,
    status: *mut TwStatus,
) -> TwResult {
    guard(|| {
        let out = unsafe { Out::new(status, "status") }?;
        SESSIONS.with(session, |it| {
            let mut status = TwStatus::from(it.session.status());
            if let Some(room) = it.session.replica() {
                status.now = room.now().unwrap_or_default().as_seconds();
                status.dt = room.dt();
                status.seat = room.seat().0;
                let mut seated = room.players().chain(room.spectators());
                status.loaded =
                    room.is_loaded() && seated.any(|it| it.seat == room.seat() && it.loaded);
            }
            out.put(status)
        })
    })
}

/// Gives the ids of the party's members who have not asked to join yet, as a JSON array. It is empty unless queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_session_waiting_for(
    session: *mut TwSession,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| {
        let out = unsafe { OutBytes::new(buffer) }?;
        SESSIONS.with(session, |it| match it.session.status() {
            Status::Queued { waiting_for, .. } => {
                out.fill(serde_json::json!(waiting_for).to_string())
            }
            _ => out.fill("[]"),
        })
    })
}

/// Says how the link is doing, in any phase.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_session_stats(
    session: *mut TwSession,
    stats: *mut TwStats,
) -> TwResult {
    guard(|| {
        let out = unsafe { Out::new(stats, "stats") }?;
        SESSIONS.with(session, |it| {
            let net = it.session.stats();
            let room = it
                .session
                .replica()
                .map(|room| room.stats())
                .unwrap_or_default();
            out.put(TwStats {
                bytes_down: net.udp_bytes_down + net.tcp_bytes_down,
                bytes_up: net.udp_bytes_up + net.tcp_bytes_up,
                snapshots: room.snapshots,
                snaps: room.snaps,
                ping: room.ping.as_secs_f32(),
                jitter: room.jitter.as_secs_f32(),
                loss: room.loss,
                back_time: room.back_time.as_secs_f32(),
                udp_bindings: net.udp_bindings,
                connections_lost: net.connections_lost,
                resumes: net.resumes,
                input_buffer: room.prediction.input_buffer.as_secs_f32(),
                rollbacks: room.prediction.rollbacks,
                ..TwStats::default()
            })
        })
    })
}

impl From<&Status> for TwStatus {
    fn from(status: &Status) -> Self {
        let in_phase = |phase| Self {
            phase,
            estimated_wait: -1.0,
            ..Self::default()
        };
        match status {
            Status::Queued {
                position,
                estimated_wait,
                waiting_for,
                ..
            } => Self {
                waiting_for_count: waiting_for.len() as u64,
                queue_position: *position,
                estimated_wait: estimated_wait.map_or(-1.0, |wait| wait.as_secs_f32()),
                ..in_phase(TwPhase::Queued)
            },
            Status::Playing(transport) => Self {
                udp: *transport == Transport::Udp,
                ..in_phase(TwPhase::Playing)
            },
            Status::Reconnecting => in_phase(TwPhase::Reconnecting),
            Status::Suspended => in_phase(TwPhase::Suspended),
            Status::Ended(reason) => Self {
                end_reason: reason.into(),
                ..in_phase(TwPhase::Ended)
            },
            _ => in_phase(TwPhase::Joining),
        }
    }
}

impl From<&EndReason> for TwEndReason {
    fn from(reason: &EndReason) -> Self {
        match reason {
            EndReason::Left => Self::Left,
            EndReason::NotAdmitted(_) => Self::NotAdmitted,
            EndReason::Refused(_) => Self::Refused,
            EndReason::Kicked(_) => Self::Kicked,
            EndReason::Banned { .. } => Self::Banned,
            EndReason::Maintenance(_) => Self::Maintenance,
            EndReason::Replaced => Self::Replaced,
            EndReason::LoggedOut => Self::LoggedOut,
            EndReason::RoomClosed(_) => Self::RoomClosed,
            EndReason::RoomFailed => Self::RoomFailed,
            EndReason::ShuttingDown => Self::ShuttingDown,
            EndReason::UpdateRequired => Self::UpdateRequired,
            EndReason::TooSlow => Self::TooSlow,
            EndReason::Flooding => Self::Flooding,
            EndReason::SeatLost => Self::SeatLost,
            EndReason::Unreachable(_) => Self::Unreachable,
            EndReason::Incompatible(_) => Self::Incompatible,
            _ => Self::Other,
        }
    }
}
