//! Joins a game's own types to the engine, which knows none of them.

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;
use tickwire_wire::{Payload, SeatId};

use crate::setup::Blueprint;
use crate::world::{Arrival, Synced, World};
use crate::{Command, Game, Inbox, Input, Joining, Room, RoomError, RoomOptions};

/// A [`Runner`] of any game.
pub(crate) trait Running: Any + Send {
    fn world(&self) -> &World;
    fn world_mut(&mut self) -> &mut World;
    fn join(&mut self, joining: Joining) -> Result<SeatId, String>;
    fn tick(&mut self) -> Result<(), RoomError>;
    fn adjust(&mut self, settings: &Value) -> Result<(), String>;
}

pub(crate) struct Runner<G: Game> {
    pub game: G,
    pub room: Room<G>,
    inbox: Vec<Input<G>>,
}

impl<G: Game> Runner<G> {
    pub fn new(game: G, blueprint: Arc<Blueprint>, options: RoomOptions) -> Self {
        let world = World::new(blueprint, options, Synced::new(G::Shared::default()));
        Self { game, room: Room::new(world), inbox: Vec::new() }
    }

    fn input(&mut self, arrival: Arrival) -> Option<Input<G>> {
        let world = &mut self.room.world;
        Some(match arrival {
            Arrival::Joined(seat) => Input::Joined(seat),
            Arrival::Loaded(seat) => Input::Loaded(world.seats.get(seat).filter(|seat| seat.loaded)?.id),
            Arrival::Dropped(seat) => Input::Dropped(seat),
            Arrival::Resumed(seat) => Input::Resumed(seat),
            Arrival::Left(seat) => {
                world.departed.push(seat);
                Input::Left(seat)
            }
            Arrival::Command(Command { seat, body, sent_at, origin }) => {
                let Some(body) = Payload::from_bytes(&body) else {
                    world.refuse(origin, "the command is malformed");
                    return None;
                };
                Input::Command(Command { seat, body, sent_at, origin })
            }
            Arrival::Report(report) => {
                let report = world.with_pushes(report)?;
                let attempt = world.attempted_move(&report)?;
                let passage = self.game.check_move(&self.room, &attempt);
                match self.room.world.judge_move(&report, &attempt, passage) {
                    Ok(()) => Input::Moved(attempt),
                    Err(refusal) => Input::MoveRefused(attempt, refusal),
                }
            }
        })
    }
}

impl<G: Game> Running for Runner<G> {
    fn world(&self) -> &World {
        &self.room.world
    }

    fn world_mut(&mut self) -> &mut World {
        &mut self.room.world
    }

    fn join(&mut self, joining: Joining) -> Result<SeatId, String> {
        self.game.admit(&self.room, &joining)?;
        Ok(self.room.world.seat(joining, Synced::new(G::Player::default())))
    }

    fn tick(&mut self) -> Result<(), RoomError> {
        while let Some(arrival) = self.room.world.arrivals.pop_front() {
            let input = self.input(arrival);
            if let Some(Input::Moved(step)) = &input {
                self.game.follow_move(&mut self.room, step)?;
            }
            self.inbox.extend(input);
        }
        self.game.tick(&mut self.room, Inbox(self.inbox.drain(..)))
    }

    fn adjust(&mut self, settings: &Value) -> Result<(), String> {
        self.game.adjust(&mut self.room, settings)
    }
}
