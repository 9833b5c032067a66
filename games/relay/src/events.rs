//! Passing players' events on.

use tickwire_room::{Delivery, EntityId, Origin, Room, RoomError, SeatId};

use crate::entities::owned;
use crate::messages::Emit;
use crate::messages::emit::Audience;
use crate::refusal::Refusal;
use crate::{Event, Relay};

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
