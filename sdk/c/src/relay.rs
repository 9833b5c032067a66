//! Playing the bundled `relay` game with no protobuf library.

use std::ffi::c_char;

use tickwire_client::{EntityId, Opaque, SeatId};
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::emit::Audience;
use tickwire_relay::messages::{Emit, Finish, Standing, StartMatch};
use tickwire_relay::{Command, Event, Shared};
use tickwire_wire::Payload;

use crate::entities::read_transform;
use crate::error::{Failure, Outcome, guard};
use crate::memory::{Out, OutBytes, check_reserved, optional_text, slice, text, value};
use crate::session::{with_live_room, with_room};
use crate::{TwBuffer, TwRelayAudience, TwResult, TwSession, TwTransform};

/// An event to send in a relay room. Zero it and set at most one audience: with none, everyone gets it, the sender too.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TwRelayEmit {
    /// The game's own number for this type of event.
    pub code: u32,
    /// An audience: the player in this seat.
    pub to_seat: u32,
    /// An audience: those who see the sender's entity with this id.
    pub to_watchers_of: u32,
    /// An audience: whoever leads.
    pub to_leader: bool,
    /// Delivers it on arrival, and not when the receiver's drawn timeline reaches it.
    pub immediate: bool,
    /// Any other audience.
    pub to: TwRelayAudience,
    /// Leave it zero.
    pub reserved: [u32; 2],
}

/// An event that a player sent in a relay room.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TwRelayEvent {
    /// Their seat.
    pub sender: u32,
    /// The game's own number for this type of event.
    pub code: u32,
    /// For later versions.
    pub reserved: [u32; 4],
}

/// A relay room's shared state, beside the leader's data.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwRelayShared {
    /// When the running match's time is up on the synced clock, or 0 without a time limit.
    pub ends_at: f64,
    /// The leader's seat.
    pub leader: u32,
    /// For later versions.
    pub reserved: [u64; 4],
}

/// How one player did in a relay match.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TwRelayStanding {
    /// Their points or time, or NaN for none.
    pub score: f64,
    /// An optional JSON object.
    pub stats_json: *const c_char,
    /// Their seat. They may have left.
    pub seat: u32,
    /// 1 is first, and 0 is unranked.
    pub rank: u32,
    /// Leave it zero.
    pub reserved: [u64; 2],
}

pub(crate) unsafe fn send<C: Into<Command>>(
    session: *mut TwSession,
    key: *mut u32,
    make: impl FnOnce() -> Outcome<C>,
) -> TwResult {
    with_live_room(session, |room| {
        unsafe { Out::optional(key) }.put(room.send(&Opaque(make()?.into().to_bytes()))?.0)
    })
}

fn decode<M: Payload>(bytes: &[u8]) -> Outcome<M> {
    M::from_bytes(bytes)
        .ok_or_else(|| Failure::new(TwResult::BadReply, "this is not a relay room's message"))
}

fn read_emit(emit: TwRelayEmit, body: &[u8]) -> Outcome<Action> {
    check_reserved(emit.reserved)?;
    let has_other = emit.to != TwRelayAudience::default();
    let audience = match (emit.to_seat, emit.to_watchers_of, emit.to_leader, has_other) {
        (0, 0, false, false) => None,
        (seat, 0, false, false) => Some(Audience::Seat(seat)),
        (0, entity, false, false) => Some(Audience::WatchersOf(entity)),
        (0, 0, true, false) => Some(Audience::Leader(true)),
        (0, 0, false, true) => Some(Audience::To(emit.to.read()?)),
        _ => {
            return Err(Failure::invalid(
                "set at most one of `to_seat`, `to_watchers_of`, `to_leader` and `to`",
            ));
        }
    };
    Ok(Action::Emit(Emit {
        code: emit.code,
        body: body.into(),
        audience,
        immediate: emit.immediate,
    }))
}

pub(crate) unsafe fn read_finish(
    standings: &[TwRelayStanding],
    summary_json: Option<&str>,
) -> Outcome<Finish> {
    let standings = standings.iter().map(
        |&TwRelayStanding {
             score,
             stats_json,
             seat,
             rank,
             reserved,
         }| {
            check_reserved(reserved)?;
            let stats_json = unsafe { optional_text(stats_json, "stats_json") }?
                .unwrap_or_default()
                .into();
            Ok(Standing {
                seat,
                rank,
                score: score.is_finite().then_some(score),
                stats_json,
            })
        },
    );
    let summary_json = summary_json.unwrap_or_default().into();
    Ok(Finish {
        standings: standings.collect::<Outcome<_>>()?,
        summary_json,
        team_ranks: Vec::new(),
    })
}

/// Asks for an entity of this kind that this client owns. It appears with `key`, or the command is refused with it.
/// `key` is optional, here and in the other `tw_relay_` commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_spawn(
    session: *mut TwSession,
    kind: *const c_char,
    at: *const TwTransform,
    state: *const u8,
    length: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Command::spawn(
                text(kind, "kind")?,
                read_transform(at, "at")?,
                slice(state, length, "state")?,
            ))
        })
    }
}

/// Removes one of this client's entities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_despawn(
    session: *mut TwSession,
    id: u32,
    key: *mut u32,
) -> TwResult {
    unsafe { send(session, key, || Ok(Command::despawn(EntityId(id)))) }
}

/// Replaces the state of one of this client's entities, with at most 512 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_state(
    session: *mut TwSession,
    id: u32,
    state: *const u8,
    length: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Command::set_state(
                EntityId(id),
                slice(state, length, "state")?,
            ))
        })
    }
}

/// Moves one of this client's entities so that nobody draws it on the way. `TW_EVENT_KIND_PLACED` follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_teleport(
    session: *mut TwSession,
    id: u32,
    to: *const TwTransform,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Command::teleport(EntityId(id), read_transform(to, "to")?))
        })
    }
}

/// Gives one of this client's entities to the player in a seat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_hand_over(
    session: *mut TwSession,
    id: u32,
    seat: u32,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Command::hand_over(EntityId(id), SeatId(seat)))
        })
    }
}

/// Centres this client's area of interest on one of its entities. By default that is its oldest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_look_from(
    session: *mut TwSession,
    id: u32,
    key: *mut u32,
) -> TwResult {
    unsafe { send(session, key, || Ok(Action::LookFrom(id))) }
}

/// Sends an event. It arrives as `TW_EVENT_KIND_GAME`, for `tw_relay_read_event`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_emit(
    session: *mut TwSession,
    emit: *const TwRelayEmit,
    body: *const u8,
    length: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            read_emit(value(emit, "emit")?, slice(body, length, "body")?)
        })
    }
}

/// Replaces this player's state, which everyone sees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_player_state(
    session: *mut TwSession,
    state: *const u8,
    length: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Action::SetPlayerState(
                slice(state, length, "state")?.into(),
            ))
        })
    }
}

/// Leader only: replaces the data in the shared state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_shared(
    session: *mut TwSession,
    data: *const u8,
    length: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Action::SetShared(slice(data, length, "data")?.into()))
        })
    }
}

/// Leader only: stops or allows new players.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_locked(
    session: *mut TwSession,
    locked: bool,
    key: *mut u32,
) -> TwResult {
    unsafe { send(session, key, || Ok(Action::SetLocked(locked))) }
}

/// Leader only: sets what lists of rooms show.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_label(
    session: *mut TwSession,
    label: *const c_char,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Action::SetLabel(text(label, "label")?.into()))
        })
    }
}

/// Leader only: starts a match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_start_match(session: *mut TwSession, key: *mut u32) -> TwResult {
    unsafe { send(session, key, || Ok(Action::StartMatch(StartMatch {}))) }
}

/// Leader only: ends the match with a result, which is stored as unverified. `summary_json` is an optional object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_finish(
    session: *mut TwSession,
    standings: *const TwRelayStanding,
    count: usize,
    summary_json: *const c_char,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            read_finish(
                slice(standings, count, "standings")?,
                optional_text(summary_json, "summary_json")?,
            )
            .map(Action::Finish)
        })
    }
}

/// Decodes the bytes of a `TW_EVENT_KIND_GAME`. The event's body goes in the buffer, which may be where those bytes are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_read_event(
    bytes: *const u8,
    length: usize,
    event: *mut TwRelayEvent,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| unsafe {
        let out = Out::new(event, "event")?;
        let buffer = OutBytes::new(buffer)?;
        let Event { sender, code, body } = decode(slice(bytes, length, "bytes")?)?;
        buffer.fill(body)?;
        out.put(TwRelayEvent {
            sender,
            code,
            ..TwRelayEvent::default()
        })
    })
}

/// Decodes the room's shared state. The leader's data goes in the buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_read_shared(
    session: *mut TwSession,
    shared: *mut TwRelayShared,
    buffer: *mut TwBuffer,
) -> TwResult {
    with_room(session, |room| {
        let (out, buffer) = unsafe { (Out::new(shared, "shared")?, OutBytes::new(buffer)?) };
        let shared: Shared = decode(&room.shared().0)?;
        buffer.fill(&shared.data)?;
        let ends_at = shared.ends_at().unwrap_or_default().as_seconds();
        out.put(TwRelayShared {
            ends_at,
            leader: shared.leader,
            ..TwRelayShared::default()
        })
    })
}
