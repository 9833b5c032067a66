//! Who is told of an event.

use tickwire_wire::{EntityId, SeatId};

use crate::Origin;

/// Who gets an event, and when. By default everyone does, as their drawn timeline reaches its tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    pub(crate) seat: Option<SeatId>,
    pub(crate) entity: Option<EntityId>,
    pub(crate) immediate: bool,
    pub(crate) answers: Option<Origin>,
}

impl Delivery {
    /// To every player, in the same order.
    pub fn everyone() -> Self {
        Self::default()
    }

    /// To one player.
    pub fn to(seat: SeatId) -> Self {
        Self {
            seat: Some(seat),
            ..Self::default()
        }
    }

    /// To those who see an entity, as its own drawn timeline reaches the tick. Use it for attacks.
    pub fn watchers_of(entity: EntityId) -> Self {
        Self {
            entity: Some(entity),
            ..Self::default()
        }
    }

    /// On arrival, whatever is being drawn.
    pub fn immediately(self) -> Self {
        Self {
            immediate: true,
            ..self
        }
    }

    /// With the key of a command, for its sender.
    pub fn answering(self, origin: Origin) -> Self {
        Self {
            answers: Some(origin),
            ..self
        }
    }
}
