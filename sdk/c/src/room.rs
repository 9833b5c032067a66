//! The room: its description, map, shared state and players, and sending to it.

use std::ffi::c_char;

use serde_json::{Value, json};
use tickwire_client::{EntityId, Opaque, Player, SeatId};

use crate::error::Failure;
use crate::memory::{Out, OutArray, OutBytes, slice, text};
use crate::session::{with_live_room, with_room};
use crate::{TwBuffer, TwResult, TwSession};

/// A player or a spectator in the room.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwPlayer {
    /// Their seat, which the room never gives twice.
    pub seat: u32,
    /// Their round trip, as the room measures it.
    pub ping: f32,
    /// False while their seat is held.
    pub connected: bool,
    /// Whether they are ready to play on the present map.
    pub loaded: bool,
    /// Whether their name is the one that their account has registered. Nobody else can play under it.
    pub name_is_registered: bool,
    /// False without teams, and for a spectator.
    pub has_team: bool,
    /// Counted from 0.
    pub team: u32,
    /// For later versions.
    pub reserved: [u32; 4],
}

impl From<&Player<Opaque>> for TwPlayer {
    fn from(player: &Player<Opaque>) -> Self {
        Self {
            seat: player.seat.0,
            ping: player.ping.as_secs_f32(),
            connected: player.connected,
            loaded: player.loaded,
            name_is_registered: player.name_is_registered,
            has_team: player.team.is_some(),
            team: player.team.map_or(0, |team| team.0),
            ..Self::default()
        }
    }
}

/// Gives `{id, code, mode, tick_rate, kinds, settings, map, match_id, teams, spectating}` as JSON. `kinds` lists their
/// names by index, and `teams` the most players on each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_describe(
    session: *mut TwSession,
    buffer: *mut TwBuffer,
) -> TwResult {
    with_room(session, |room| {
        let info = room.info();
        let description = json!({
            "id": info.room_id,
            "code": info.code,
            "mode": info.mode,
            "tick_rate": info.tick_rate,
            "kinds": room.kinds().map(|kind| &kind.name).collect::<Vec<_>>(),
            "settings": room.settings::<Value>().unwrap_or_default(),
            "map": room.map().map(|map| map.name()),
            "match_id": room.match_id(),
            "teams": info.teams,
            "spectating": room.is_spectating(),
        });
        unsafe { OutBytes::new(buffer) }?.fill(description.to_string())
    })
}

/// Gives the index of the kind with this name, as in `TwEntity.kind`, or `TW_RESULT_NOTHING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_find_kind(
    session: *mut TwSession,
    name: *const c_char,
    kind: *mut u32,
) -> TwResult {
    with_room(session, |room| {
        let (name, out) = unsafe { (text(name, "name")?, Out::new(kind, "kind")?) };
        out.put(
            room.kinds()
                .position(|kind| kind.name == name)
                .ok_or(Failure::NOTHING)? as u32,
        )
    })
}

/// Gives the map in the game's own encoding, or `TW_RESULT_NOTHING` until it has arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_map(session: *mut TwSession, buffer: *mut TwBuffer) -> TwResult {
    with_room(session, |room| {
        unsafe { OutBytes::new(buffer) }?.fill(room.map().ok_or(Failure::NOTHING)?.bytes())
    })
}

/// With manual loading, says that the game is ready to play. Call it after each `TW_EVENT_KIND_MAP_READY`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_room_finish_loading(session: *mut TwSession) -> TwResult {
    with_live_room(session, |room| {
        room.finish_loading();
        Ok(())
    })
}

/// Gives the shared state, in the game's own encoding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_shared(
    session: *mut TwSession,
    buffer: *mut TwBuffer,
) -> TwResult {
    with_room(session, |room| {
        unsafe { OutBytes::new(buffer) }?.fill(&room.shared().0)
    })
}

/// Lists the players in the order that they joined. `count` is how many there are, even if they do not all fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_players(
    session: *mut TwSession,
    players: *mut TwPlayer,
    capacity: usize,
    count: *mut usize,
) -> TwResult {
    with_room(session, |room| {
        unsafe { OutArray::new(players, capacity, count, "players") }?
            .fill(room.players().map(TwPlayer::from))
    })
}

unsafe fn read_player(
    session: *mut TwSession,
    seat: u32,
    buffer: *mut TwBuffer,
    part: fn(&Player<Opaque>) -> &[u8],
) -> TwResult {
    with_room(session, |room| {
        let mut seated = room.players().chain(room.spectators());
        let found = seated.find(|seated| seated.seat == SeatId(seat));
        unsafe { OutBytes::new(buffer) }?.fill(part(found.ok_or(Failure::NOTHING)?))
    })
}

/// Gives the name of the player or spectator in a seat, or `TW_RESULT_NOTHING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_player_name(
    session: *mut TwSession,
    seat: u32,
    buffer: *mut TwBuffer,
) -> TwResult {
    unsafe { read_player(session, seat, buffer, |player| player.name.as_bytes()) }
}

/// The same for the id of their account.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_player_id(
    session: *mut TwSession,
    seat: u32,
    buffer: *mut TwBuffer,
) -> TwResult {
    unsafe { read_player(session, seat, buffer, |player| player.player_id.as_bytes()) }
}

/// The same for their state, in the game's own encoding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_player_state(
    session: *mut TwSession,
    seat: u32,
    buffer: *mut TwBuffer,
) -> TwResult {
    unsafe { read_player(session, seat, buffer, |player| &player.state.0) }
}

/// Sends a command of at most 64 KiB in the game's own encoding, once and in order. `target` is the entity that it is
/// aimed at, or 0. The room echoes `key`, which is optional, on the entity, event or refusal that follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_send(
    session: *mut TwSession,
    command: *const u8,
    length: usize,
    target: u32,
    key: *mut u32,
) -> TwResult {
    with_live_room(session, |room| {
        let (command, key) = unsafe { (slice(command, length, "command")?, Out::optional(key)) };
        key.put(
            room.send_aimed(
                &Opaque(command.into()),
                (target != 0).then_some(EntityId(target)),
            )?
            .0,
        )
    })
}

/// Says a line of at most 256 characters to everyone, or as a spectator to the other spectators.
/// The room allows five at once, and then one a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_chat(session: *mut TwSession, line: *const c_char) -> TwResult {
    with_live_room(session, |room| {
        Ok(room.chat(unsafe { text(line, "line") }?)?)
    })
}
