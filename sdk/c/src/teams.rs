//! Teams, private states and spectators.

use std::ffi::c_char;

use tickwire_client::{EntityId, Opaque, SeatId, TeamId};

use crate::error::Failure;
use crate::memory::{OutArray, OutBytes, text, value};
use crate::session::{with_live_room, with_room};
use crate::{TwBuffer, TwPlayer, TwResult, TwSession, TwVector};

/// Asks to change to a team. Either `TW_EVENT_KIND_PLAYER_CHANGED` or `TW_EVENT_KIND_TEAM_REFUSED` follows.
#[unsafe(no_mangle)]
pub extern "C" fn tw_room_choose_team(session: *mut TwSession, team: u32) -> TwResult {
    with_live_room(session, |room| Ok(room.choose_team(TeamId(team))?))
}

/// Says a line to this player's team alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_chat_to_team(
    session: *mut TwSession,
    line: *const c_char,
) -> TwResult {
    with_live_room(session, |room| {
        Ok(room.chat_to_team(unsafe { text(line, "line") }?)?)
    })
}

/// Gives an entity's private state, or `TW_RESULT_NOTHING` unless this client is in its audience.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_private_state(
    session: *mut TwSession,
    id: u32,
    buffer: *mut TwBuffer,
) -> TwResult {
    with_room(session, |room| {
        let state = room.private_state::<Opaque>(EntityId(id));
        unsafe { OutBytes::new(buffer) }?.fill(state.ok_or(Failure::NOTHING)?.0)
    })
}

/// The same for the player in a seat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_private_player_state(
    session: *mut TwSession,
    seat: u32,
    buffer: *mut TwBuffer,
) -> TwResult {
    with_room(session, |room| {
        let state = room.private_player_state::<Opaque>(SeatId(seat));
        unsafe { OutBytes::new(buffer) }?.fill(state.ok_or(Failure::NOTHING)?.0)
    })
}

/// Lists the spectators, as `tw_room_players` does the players.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_spectators(
    session: *mut TwSession,
    spectators: *mut TwPlayer,
    capacity: usize,
    count: *mut usize,
) -> TwResult {
    with_room(session, |room| {
        unsafe { OutArray::new(spectators, capacity, count, "spectators") }?
            .fill(room.spectators().map(TwPlayer::from))
    })
}

/// As a spectator, centres the area of interest wherever that of the player in a seat is.
#[unsafe(no_mangle)]
pub extern "C" fn tw_room_follow_player(session: *mut TwSession, seat: u32) -> TwResult {
    with_live_room(session, |room| Ok(room.follow_player(SeatId(seat))?))
}

/// As a spectator, centres it on a point. A camera that moves should call it a few times a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_follow_point(
    session: *mut TwSession,
    point: *const TwVector,
) -> TwResult {
    with_live_room(session, |room| {
        Ok(room.follow_point(unsafe { value(point, "point") }?.into())?)
    })
}
