//! A game's players.

use std::marker::PhantomData;
use std::time::Duration;

use glam::Vec3;
use serde_json::Value;
use tickwire_proto::CloseReason;
use tickwire_wire::{EntityId, MAX_MESSAGE_BYTES, Payload, Schema, SeatId};

use super::{Room, changed};
use crate::world::Seat;
use crate::{Progress, RoomError};

/// Where a player's area of interest is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Viewpoint {
    /// They see only their own entities and those that everyone sees.
    #[default]
    Nowhere,
    /// Around an entity. When it is despawned, this becomes the point where it was.
    Entity(EntityId),
    /// Around a point.
    Point(Vec3),
    /// They see everything at the near rate, except what only other owners see.
    Everywhere,
}

/// One player, to read.
pub struct Player<'a, S> {
    seat: &'a Seat,
    schema: PhantomData<fn() -> S>,
}

impl<'a, S: Schema> Player<'a, S> {
    /// Their seat.
    pub fn seat(&self) -> SeatId {
        self.seat.id
    }

    /// Their account.
    pub fn player_id(&self) -> &'a str {
        &self.seat.joining.player_id
    }

    /// The name that others see.
    pub fn name(&self) -> &'a str {
        &self.seat.joining.name
    }

    /// Whether that is the name which their account has registered. Nobody else can play under it.
    pub fn name_is_registered(&self) -> bool {
        self.seat.joining.name_is_registered
    }

    /// What their client sent for the game when they joined.
    pub fn options(&self) -> &'a Value {
        &self.seat.joining.options
    }

    /// The part of their saved data that their client writes, as it was when they joined.
    pub fn client_data(&self) -> &'a Value {
        &self.seat.joining.client_data
    }

    /// The part that only game servers write, with what this room has saved since.
    pub fn server_data(&self) -> &'a Value {
        &self.seat.joining.server_data
    }

    /// The state that everyone sees.
    pub fn state(&self) -> &'a S::Player {
        self.seat.state.get()
    }

    /// False while their seat is held.
    pub fn is_connected(&self) -> bool {
        self.seat.connected
    }

    /// Whether they are ready to play on the present map.
    pub fn is_loaded(&self) -> bool {
        self.seat.loaded
    }

    /// Their smoothed round trip.
    pub fn ping(&self) -> Duration {
        self.seat.link.channel.round_trip()
    }

    /// How many of their moves have been refused.
    pub fn refused_moves(&self) -> u32 {
        self.seat.refused_moves
    }

    /// Where their area of interest is.
    pub fn viewpoint(&self) -> Viewpoint {
        self.seat.viewpoint
    }
}

impl<S: Schema> Room<S> {
    /// One player. They can be read up to the end of the tick whose inbox says that they left.
    pub fn player(&self, seat: SeatId) -> Option<Player<'_, S>> {
        self.world.seats.get(seat).map(|seat| Player { seat, schema: PhantomData })
    }

    /// The players who are connected or whose seats are held, in the order that they joined.
    pub fn players(&self) -> impl Iterator<Item = Player<'_, S>> {
        self.world.seats.iter().map(|seat| Player { seat, schema: PhantomData })
    }

    /// How many players have a reservation and have not arrived yet.
    pub fn reserved(&self) -> u32 {
        self.world.reserved
    }

    /// Replaces a player's state, which everyone sees. It is sent only if it differs.
    pub fn set_player_state(&mut self, seat: SeatId, state: S::Player) -> Result<(), RoomError> {
        RoomError::within("the bytes of a player's state", state.byte_len(), MAX_MESSAGE_BYTES)?;
        let seat = self.world.seats.require(seat)?;
        seat.roster_stale |= seat.state.set(state);
        Ok(())
    }

    /// Changes part of a player's state.
    pub fn update_player_state(&mut self, seat: SeatId, change: impl FnOnce(&mut S::Player)) -> Result<(), RoomError> {
        let state = changed(self.world.seats.require(seat)?.state.get(), change);
        self.set_player_state(seat, state)
    }

    /// Moves a player's area of interest.
    pub fn set_viewpoint(&mut self, seat: SeatId, viewpoint: Viewpoint) -> Result<(), RoomError> {
        self.world.seats.require(seat)?.viewpoint = viewpoint;
        Ok(())
    }

    /// Changes a key of a player's saved data. The change is committed with this match's result, however it ends.
    ///
    /// A match can make 64 different changes for each player, with keys of 64 bytes and values of 4 KiB.
    pub fn save(&mut self, seat: SeatId, key: &str, progress: Progress) -> Result<(), RoomError> {
        self.world.matches.save(self.world.seats.require(seat)?, key, progress)
    }

    /// Removes a player, who is shown the reason. The next inbox says that they left.
    pub fn kick(&mut self, seat: SeatId, reason: &str) {
        self.world.remove(seat, CloseReason::Kicked, reason);
    }
}
