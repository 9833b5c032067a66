//! Passing players' events on.

use tickwire_room::{Delivery, EntityId, Origin, Room, RoomError, SeatId};

use crate::entities::owned;
use crate::messages::Emit;
use crate::messages::emit::Audience;
use crate::refusal::Refusal;
use crate::{Event, Relay, audiences};

pub(crate) fn emit(
    room: &mut Room<Relay>,
    seat: SeatId,
    origin: Origin,
    emit: Emit,
    leader: Option<SeatId>,
) -> Result<(), Refusal> {
    let delivery = match emit.audience {
        None => Delivery::everyone(),
        Some(Audience::Seat(to)) => Delivery::to(
            room.player(SeatId(to))
                .ok_or(RoomError::NoPlayer(SeatId(to)))?
                .seat(),
        ),
        Some(Audience::Leader(_)) => Delivery::to(leader.ok_or(Refusal::Invalid("nobody leads"))?),
        Some(Audience::WatchersOf(entity)) => {
            Delivery::watchers_of(owned(room, seat, EntityId(entity))?.id())
        }
        Some(Audience::To(audience)) => {
            Delivery::to(from_sender(seat, audiences::read(seat, Some(audience))?)?)
        }
    };
    let delivery = if emit.immediate {
        delivery.immediately()
    } else {
        delivery
    };
    Ok(room.emit(
        delivery.answering(origin),
        &Event {
            sender: seat.0,
            code: emit.code,
            body: emit.body,
        },
    )?)
}

/// An event is about no entity, so its sender stands for the owner.
fn from_sender(
    seat: SeatId,
    audience: tickwire_room::Audience,
) -> Result<tickwire_room::Audience, Refusal> {
    use tickwire_room::Audience::{Nearby, Owner, OwnersTeam};
    match audience {
        Owner => Ok(seat.into()),
        // The sender may have changed teams since they spoke.
        OwnersTeam => Err(Refusal::Invalid("an event names its team by number")),
        Nearby => Err(Refusal::Invalid("use `watchers_of` for those nearby")),
        other => Ok(other),
    }
}
