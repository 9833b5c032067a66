//! A room as its game sees it: time, its map, and its life from lobby to rematch.

mod entities;
mod events;
mod players;

use std::marker::PhantomData;
use std::time::Duration;

pub use entities::Entity;
pub use events::Delivery;
pub use players::{Player, Viewpoint};
use rand_chacha::ChaCha8Rng;
use tickwire_proto::CloseReason;
use tickwire_wire::{MAX_MESSAGE_BYTES, Payload, Schema, Time};

use crate::world::World;
use crate::{ModeRules, Outcome, RoomError};

const MAX_LABEL_BYTES: usize = 128;

/// Everything that a game can read and change in its room.
///
/// A room is not a match: it can hold a lobby, and then one match after another with the same seats.
pub struct Room<S> {
    pub(crate) world: World,
    schema: PhantomData<fn() -> S>,
}

impl<S: Schema> Room<S> {
    pub(crate) fn new(world: World) -> Self {
        Self { world, schema: PhantomData }
    }

    /// The present tick. A room that falls a quarter of a second behind skips some.
    pub fn tick(&self) -> u64 {
        self.world.tick
    }

    /// When the present tick began, on the clock that clients sync to.
    pub fn now(&self) -> Time {
        self.world.now()
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f32 {
        1.0 / self.world.tick_rate() as f32
    }

    /// The room's own random numbers, which the lab can repeat.
    pub fn rng(&mut self) -> &mut ChaCha8Rng {
        &mut self.world.rng
    }

    /// The rules of its mode.
    pub fn rules(&self) -> &ModeRules {
        &self.world.blueprint.rules
    }

    /// Whether only its code leads to it.
    pub fn is_private(&self) -> bool {
        self.world.options.private
    }

    /// The state that everyone sees, late joiners too.
    pub fn shared(&self) -> &S::Shared {
        self.world.shared.get()
    }

    /// Replaces the shared state. It is sent whole whenever it differs, so keep it small or slow to change.
    pub fn set_shared(&mut self, shared: S::Shared) -> Result<(), RoomError> {
        RoomError::within("the bytes of shared state", shared.byte_len(), MAX_MESSAGE_BYTES)?;
        self.world.shared.set(shared);
        Ok(())
    }

    /// Changes part of the shared state.
    pub fn update_shared(&mut self, change: impl FnOnce(&mut S::Shared)) -> Result<(), RoomError> {
        self.set_shared(changed(self.shared(), change))
    }

    /// The name of the present map.
    pub fn map(&self) -> &str {
        self.world.map().data.name()
    }

    /// Moves to one of the mode's maps, even the same one: every entity is despawned, and every player loads again.
    pub fn set_map(&mut self, name: &str) -> Result<(), RoomError> {
        let index = self.world.blueprint.maps.iter().position(|map| map.data.name() == name);
        self.world.set_map(index.ok_or_else(|| RoomError::NoMap(name.into()))?);
        Ok(())
    }

    /// Stops or allows new reservations. Players who already have one still come.
    pub fn set_locked(&mut self, locked: bool) {
        self.world.locked = locked;
    }

    /// Sets what lists of rooms show, cut to 128 bytes.
    pub fn set_label(&mut self, label: &str) {
        label[..label.floor_char_boundary(MAX_LABEL_BYTES)].clone_into(&mut self.world.label);
    }

    /// Starts a match with everyone here. It returns false if one is running, or if the server is draining.
    pub fn start_match(&mut self) -> bool {
        self.world.start_match()
    }

    /// Whether a match is running. One that every player leaves ends by itself, as abandoned.
    pub fn in_match(&self) -> bool {
        self.world.matches.running_id().is_some()
    }

    /// What is left of the mode's time limit, if it has one and a match is running. At zero, finish the match.
    pub fn time_left(&self) -> Option<Duration> {
        Some(self.rules().time_limit?.saturating_sub(self.now().since(self.world.matches.started_at()?)))
    }

    /// Ends the match. Its result is stored once, with the players' progress, and then they are told.
    pub fn finish(&mut self, outcome: Outcome) -> Result<(), RoomError> {
        self.world.finish_match(outcome)
    }

    /// Sends everyone away, once they have any result. A running match ends as interrupted.
    pub fn close(&mut self) {
        self.world.close(CloseReason::RoomClosed, "");
    }
}

fn changed<T: Clone>(value: &T, change: impl FnOnce(&mut T)) -> T {
    let mut value = value.clone();
    change(&mut value);
    value
}
