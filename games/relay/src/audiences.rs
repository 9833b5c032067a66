//! The commands by which players keep secrets, and the leader picks teams.

use tickwire_room::{Audience, EntityId, GroupId, Room, RoomError, SeatId, TeamId};
use tickwire_wire::{Opaque, Visibility};

use crate::entities::owned;
use crate::messages::audience::Who;
use crate::messages::{self, Circle, SetAudience, SetGroup, SetPrivateState, SetTeam};
use crate::refusal::Refusal;
use crate::{Relay, Settings};

const GROUPS_PER_PLAYER: u32 = 16;

/// An audience as a sender named it. One that this server does not know is refused, since any guess
/// could be a leak.
pub(crate) fn read(sender: SeatId, sent: Option<messages::Audience>) -> Result<Audience, Refusal> {
    let unknown = || Refusal::Invalid("the audience is missing or unknown");
    Ok(match sent.and_then(|sent| sent.who).ok_or_else(unknown)? {
        Who::Team(team) => TeamId(team).into(),
        Who::Seat(seat) => SeatId(seat).into(),
        Who::Group(number) => group_of(sender, number)?.into(),
        Who::Circle(circle) => match Circle::try_from(circle).unwrap_or_default() {
            Circle::Unspecified => return Err(unknown()),
            Circle::Everyone => Audience::Everyone,
            Circle::Players => Audience::Players,
            Circle::Spectators => Audience::Spectators,
            Circle::Nearby => Audience::Nearby,
            Circle::Owner => Audience::Owner,
            Circle::OwnersTeam => Audience::OwnersTeam,
        },
    })
}

/// Only what starts hidden can be shown and hidden at will. Otherwise any client could turn
/// invisible.
pub(crate) fn set_audience(
    room: &mut Room<Relay>,
    settings: &Settings,
    seat: SeatId,
    change: SetAudience,
) -> Result<(), Refusal> {
    let entity = owned(room, seat, EntityId(change.entity))?;
    let starts_hidden = settings.all_kinds().any(|kind| {
        let visibility = kind.interest.visibility;
        kind.name == entity.kind() && matches!(visibility, Visibility::Owner | Visibility::Team)
    });
    if !starts_hidden {
        return Err(Refusal::Invalid(
            "its kind's `interest.visibility` is neither `owner` nor `team`",
        ));
    }
    Ok(room.set_audience(entity.id(), read(seat, change.audience)?)?)
}

pub(crate) fn set_private_state(
    room: &mut Room<Relay>,
    settings: &Settings,
    seat: SeatId,
    change: SetPrivateState,
) -> Result<(), Refusal> {
    let audience = read(seat, change.audience)?;
    let state = Opaque(change.state);
    if change.entity != 0 {
        let entity = owned(room, seat, EntityId(change.entity))?.id();
        return Ok(room.set_private_state(entity, audience, &state)?);
    }
    let limit = settings.quotas.player_state_bytes;
    Refusal::unless_within("player_state_bytes", state.0.len(), limit)?;
    Ok(room.set_private_player_state(seat, audience, &state)?)
}

pub(crate) fn set_group(
    room: &mut Room<Relay>,
    seat: SeatId,
    change: SetGroup,
) -> Result<(), Refusal> {
    let seats = change.seats.into_iter().map(SeatId);
    Ok(room.set_group(group_of(seat, change.group)?, seats)?)
}

pub(crate) fn forget_groups(room: &mut Room<Relay>, seat: SeatId) -> Result<(), RoomError> {
    let mut groups = (0..GROUPS_PER_PLAYER).flat_map(|number| group_of(seat, number));
    groups.try_for_each(|group| room.set_group(group, []))
}

/// Among strangers, or in a match, a leader could use it to read the other side's secrets.
pub(crate) fn set_team(room: &mut Room<Relay>, change: SetTeam) -> Result<(), Refusal> {
    if !room.is_private() || room.in_match() {
        return Err(Refusal::Invalid(
            "teams are picked in a private room, between matches",
        ));
    }
    let seat = SeatId(change.seat);
    let team = TeamId(change.team);
    let others = room.players_on(team).filter(|player| player.seat() != seat);
    let size = room.rules().teams.get(change.team as usize);
    if others.count() >= *size.ok_or(RoomError::NoTeam(team))? as usize {
        return Err(Refusal::Invalid("that team is full"));
    }
    Ok(room.set_team(seat, team)?)
}

fn group_of(seat: SeatId, number: u32) -> Result<GroupId, Refusal> {
    let first = seat.0.checked_mul(GROUPS_PER_PLAYER);
    let first = first.filter(|_| number < GROUPS_PER_PLAYER);
    let first = first.ok_or(Refusal::Invalid("a group's number is 0 to 15"))?;
    Ok(GroupId(first + number))
}
