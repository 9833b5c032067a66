//! Secrets and teams in the bundled `relay` game.

use std::ffi::c_char;

use tickwire_client::EntityId;
use tickwire_relay::Command;
use tickwire_relay::messages::audience::Who;
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::{Audience, Circle, Finish, SetGroup, SetTeam};

use crate::error::{Failure, Outcome};
use crate::memory::{optional_text, slice, value};
use crate::relay::{read_finish, send};
use crate::{TwRelayStanding, TwResult, TwSession};

/// Players and spectators.
pub const TW_AUDIENCE_EVERYONE: u32 = 1;
/// Every player, and no spectator.
pub const TW_AUDIENCE_PLAYERS: u32 = 2;
/// Every spectator, and no player.
pub const TW_AUDIENCE_SPECTATORS: u32 = 3;
/// Those who are near the entity, or who see the one that the player looks from. It is not for events.
pub const TW_AUDIENCE_NEARBY: u32 = 4;
/// The owner alone.
pub const TW_AUDIENCE_OWNER: u32 = 5;
/// Whichever team the owner is on. It is not for events.
pub const TW_AUDIENCE_OWNERS_TEAM: u32 = 6;
/// The team with that `number`, counted from 0.
pub const TW_AUDIENCE_TEAM: u32 = 7;
/// The seat with that `number`.
pub const TW_AUDIENCE_SEAT: u32 = 8;
/// This player's group with that `number`.
pub const TW_AUDIENCE_GROUP: u32 = 9;

/// Who is sent something in a relay room. Nobody else gets a byte of it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TwRelayAudience {
    /// One of the `TW_AUDIENCE_` values.
    pub kind: u32,
    /// For a team, a seat or a group.
    pub number: u32,
}

impl TwRelayAudience {
    pub(crate) fn read(self) -> Outcome<Audience> {
        Ok(match self.kind {
            TW_AUDIENCE_EVERYONE => Circle::Everyone.into(),
            TW_AUDIENCE_PLAYERS => Circle::Players.into(),
            TW_AUDIENCE_SPECTATORS => Circle::Spectators.into(),
            TW_AUDIENCE_NEARBY => Circle::Nearby.into(),
            TW_AUDIENCE_OWNER => Circle::Owner.into(),
            TW_AUDIENCE_OWNERS_TEAM => Circle::OwnersTeam.into(),
            TW_AUDIENCE_TEAM => Who::Team(self.number).into(),
            TW_AUDIENCE_SEAT => Who::Seat(self.number).into(),
            TW_AUDIENCE_GROUP => Who::Group(self.number).into(),
            _ => return Err(Failure::invalid("`kind` is no `TW_AUDIENCE_` value")),
        })
    }
}

/// Changes who sees one of this client's entities, whose kind's visibility must be `owner` or `team`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_audience(
    session: *mut TwSession,
    id: u32,
    audience: *const TwRelayAudience,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            let audience = value(audience, "audience")?.read()?;
            Ok(Command::set_audience(EntityId(id), audience))
        })
    }
}

/// Replaces the private state of one of this client's entities, or with an `id` of 0 of this player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_private_state(
    session: *mut TwSession,
    id: u32,
    audience: *const TwRelayAudience,
    state: *const u8,
    length: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            Ok(Command::set_private_state(
                (id != 0).then_some(EntityId(id)),
                value(audience, "audience")?.read()?,
                slice(state, length, "state")?,
            ))
        })
    }
}

/// Replaces the seats of one of this player's groups, which are numbered 0 to 15.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_group(
    session: *mut TwSession,
    group: u32,
    seats: *const u32,
    count: usize,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            let seats = slice(seats, count, "seats")?.into();
            Ok(Action::SetGroup(SetGroup { group, seats }))
        })
    }
}

/// Leader only, in a private room and between matches: moves the player in a seat to a team.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_set_team(
    session: *mut TwSession,
    seat: u32,
    team: u32,
    key: *mut u32,
) -> TwResult {
    unsafe { send(session, key, || Ok(Action::SetTeam(SetTeam { seat, team }))) }
}

/// Leader only: as `tw_relay_finish`, but every player gets their team's rank. `team_ranks` is in the order of the teams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_relay_finish_by_team(
    session: *mut TwSession,
    team_ranks: *const u32,
    team_count: usize,
    standings: *const TwRelayStanding,
    count: usize,
    summary_json: *const c_char,
    key: *mut u32,
) -> TwResult {
    unsafe {
        send(session, key, || {
            let standings = slice(standings, count, "standings")?;
            let finish = read_finish(standings, optional_text(summary_json, "summary_json")?)?;
            Ok(Action::Finish(Finish {
                team_ranks: slice(team_ranks, team_count, "team_ranks")?.into(),
                ..finish
            }))
        })
    }
}
