//! Telling players what happened.

use tickwire_wire::{EntityId, MAX_MESSAGE_BYTES, Payload, Schema, SeatId};

use super::Room;
use crate::{Origin, RoomError};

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
        Self { seat: Some(seat), ..Self::default() }
    }

    /// To those who see an entity, as its own drawn timeline reaches the tick. Use it for attacks.
    pub fn watchers_of(entity: EntityId) -> Self {
        Self { entity: Some(entity), ..Self::default() }
    }

    /// On arrival, whatever is being drawn.
    pub fn immediately(self) -> Self {
        Self { immediate: true, ..self }
    }

    /// With the key of a command, for its sender.
    pub fn answering(self, origin: Origin) -> Self {
        Self { answers: Some(origin), ..self }
    }
}

impl<S: Schema> Room<S> {
    /// Sends an event of at most 64 KiB. It arrives once.
    pub fn emit(&mut self, delivery: Delivery, event: &S::Event) -> Result<(), RoomError> {
        RoomError::within("the bytes of an event", event.byte_len(), MAX_MESSAGE_BYTES)?;
        self.world.events.push((delivery, event.to_bytes()));
        Ok(())
    }

    /// Tells the sender of a command that nothing comes of it. Their client drops what it predicted.
    pub fn refuse(&mut self, origin: Origin, reason: &str) {
        self.world.refuse(origin, reason);
    }
}
