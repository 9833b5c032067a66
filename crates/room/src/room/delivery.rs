//! Who is told of an event.

use tickwire_wire::EntityId;

use crate::{Audience, Origin};

/// Who gets an event, and when. By default everyone does, as their drawn timeline reaches its tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    pub(crate) audience: Audience,
    pub(crate) entity: Option<EntityId>,
    pub(crate) immediate: bool,
    pub(crate) answers: Option<Origin>,
}

impl Delivery {
    /// To every player and spectator, in the same order.
    pub fn everyone() -> Self {
        Self::default()
    }

    /// To one seat, a team, a group or any other audience, as it is when the event is emitted.
    pub fn to(audience: impl Into<Audience>) -> Self {
        Self {
            audience: audience.into(),
            ..Self::default()
        }
    }

    /// To those who see an entity, as its own drawn timeline reaches the tick. Use it for attacks.
    pub fn watchers_of(entity: EntityId) -> Self {
        Self::everyone().about(entity)
    }

    /// Only to those of the audience who see an entity, and on its timeline. Without one, the
    /// audiences `Nearby`, `Owner` and `OwnersTeam` are empty.
    pub fn about(self, entity: EntityId) -> Self {
        Self {
            entity: Some(entity),
            ..self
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
