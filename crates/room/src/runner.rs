//! Joins a game's own types to the engine, which knows none of them.

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;
use tickwire_codec::WorkingSet;
use tickwire_proto::room_message;
use tickwire_wire::{Payload, SeatId, TeamId};

use crate::arrival::{Arrival, Speech};
use crate::engine::Engine;
use crate::setup::Blueprint;
use crate::state::{DataNews, Lineup, RoomState, Synced};
use crate::{
    Chat, CheckpointError, Command, Game, Inbox, Input, Joining, Restoring, Room, RoomError,
    RoomOptions, SavedGame, checkpoint, move_validation,
};

/// A [`Runner`] of any game.
pub(crate) trait Running: Any + Send {
    fn engine(&self) -> &Engine;
    fn engine_mut(&mut self) -> &mut Engine;
    fn open(&mut self) -> Result<(), RoomError>;
    fn close(&mut self) -> Result<(), RoomError>;
    fn join(&mut self, joining: Joining) -> Result<SeatId, String>;
    fn tick(&mut self) -> Result<(), RoomError>;
    fn adjust(&mut self, settings: &Value) -> Result<(), String>;
    fn checkpoint(&self) -> Option<SavedGame>;
    fn note_working_set(&self, set: &mut WorkingSet);
    fn restore(&mut self, restoring: Restoring<'_>) -> Result<(), CheckpointError>;
}

pub(crate) struct Runner<G: Game> {
    pub game: G,
    pub room: Room<G>,
    inbox: Vec<Input<G>>,
}

impl<G: Game> Runner<G> {
    pub fn new(game: G, blueprint: Arc<Blueprint>, options: RoomOptions) -> Self {
        let state = RoomState::new(blueprint, options, Synced::new(G::Shared::default()));
        Self {
            game,
            room: Room::new(Engine::new(state)),
            inbox: Vec::new(),
        }
    }

    fn pass_on_chat(&mut self, speech: Speech) -> Result<(), RoomError> {
        let seat = speech.seat;
        let passed = match self.room.engine.address_chat(speech) {
            Some(line) => self.game.check_chat(&mut self.room, line)?,
            None => None,
        };
        let Engine {
            state, replicator, ..
        } = &mut self.room.engine;
        match passed {
            Some(line) => replicator.send_chat(state, Chat { seat, ..line }),
            None => replicator.send(seat, room_message::Kind::ChatRefused(true)),
        }
        Ok(())
    }

    fn choose_team(&mut self, seat: SeatId, team: TeamId) -> Option<Input<G>> {
        let state = &self.room.engine.state;
        let chooser = state.players.present(seat)?;
        if chooser.team() == Some(team) {
            return None;
        }
        let is_allowed = !chooser.is_spectator()
            && Lineup::of(state).has_space(team, 1)
            && self.game.check_team(&self.room, seat, team);
        if is_allowed && self.room.set_team(seat, team).is_ok() {
            return Some(Input::TeamChanged(seat));
        }
        let refusal = room_message::Kind::TeamRefused(true);
        self.room.engine.replicator.send(seat, refusal);
        None
    }

    fn input(&mut self, arrival: Arrival) -> Option<Input<G>> {
        let engine = &mut self.room.engine;
        let is_spectator = |seat| engine.state.players.is_spectator(seat);
        Some(match arrival {
            Arrival::Joined(seat) if is_spectator(seat) => Input::SpectatorJoined(seat),
            Arrival::Left(seat) if is_spectator(seat) => {
                engine.state.players.mark_departed(seat);
                Input::SpectatorLeft(seat)
            }
            Arrival::Loaded(seat)
            | Arrival::Dropped(seat)
            | Arrival::Resumed(seat)
            | Arrival::Restarted(seat)
            | Arrival::Data(DataNews::Changed(seat))
                if is_spectator(seat) =>
            {
                return None;
            }
            Arrival::TeamChoice(seat, team) => return self.choose_team(seat, team),
            Arrival::Joined(seat) => Input::Joined(seat),
            Arrival::Loaded(seat) => Input::Loaded(
                engine
                    .state
                    .players
                    .get(seat)
                    .filter(|player| player.is_loaded())?
                    .seat,
            ),
            Arrival::Dropped(seat) => Input::Dropped(seat),
            Arrival::Resumed(seat) => Input::Resumed(seat),
            Arrival::Restarted(seat) => Input::Restarted(seat),
            Arrival::Data(DataNews::Verdict(id, None)) => Input::Committed(id),
            Arrival::Data(DataNews::Verdict(id, Some(refusal))) => Input::Refused(id, refusal),
            Arrival::Data(DataNews::Changed(seat)) => {
                Input::DataChanged(engine.state.players.present(seat)?.seat)
            }
            Arrival::Answer(id, answer) => Input::Answered(id, *answer),
            Arrival::Woke(slept) => Input::Woke(slept),
            Arrival::Left(seat) => {
                engine.state.players.mark_departed(seat);
                Input::Left(seat)
            }
            Arrival::Command(Command {
                seat,
                body,
                sent_at,
                origin,
            }) => {
                let Some(body) = Payload::from_bytes(&body) else {
                    engine.replicator.refuse(origin, "the command is malformed");
                    return None;
                };
                Input::Command(Command {
                    seat,
                    body,
                    sent_at,
                    origin,
                })
            }
            Arrival::Report(report) => {
                let report = move_validation::with_pushes(&mut engine.state, report)?;
                let round_trip = engine.replicator.round_trip(report.seat);
                let attempt = move_validation::attempted_move(
                    &mut engine.state,
                    &report,
                    round_trip,
                    &mut engine.arrivals,
                )?;
                let passage = self.game.check_move(&self.room, &attempt);
                match move_validation::judge_move(
                    &mut self.room.engine.state,
                    &report,
                    &attempt,
                    passage,
                ) {
                    Ok(()) => Input::Moved(attempt),
                    Err(refusal) => Input::MoveRefused(attempt, refusal),
                }
            }
        })
    }
}

impl<G: Game> Running for Runner<G> {
    fn engine(&self) -> &Engine {
        &self.room.engine
    }

    fn engine_mut(&mut self) -> &mut Engine {
        &mut self.room.engine
    }

    fn open(&mut self) -> Result<(), RoomError> {
        Game::open(&mut self.game, &mut self.room)
    }

    fn close(&mut self) -> Result<(), RoomError> {
        Game::close(&mut self.game, &mut self.room)
    }

    fn join(&mut self, joining: Joining) -> Result<SeatId, String> {
        self.game.admit(&self.room, &joining)?;
        Ok(self
            .room
            .engine
            .seat(joining, Synced::new(G::Player::default())))
    }

    fn tick(&mut self) -> Result<(), RoomError> {
        self.room.engine.take_inputs();
        while let Some(arrival) = self.room.engine.arrivals.pop_front() {
            let input = self.input(arrival);
            if let Some(Input::Moved(step)) = &input {
                self.game.follow_move(&mut self.room, step)?;
            }
            self.inbox.extend(input);
        }
        // This rewinds the ring, so that the next arrivals use the same memory.
        self.room.engine.arrivals.clear();
        self.game
            .tick(&mut self.room, Inbox(self.inbox.drain(..)))?;
        while let Some(speech) = self.room.engine.chat.pop_front() {
            self.pass_on_chat(speech)?;
        }
        Ok(())
    }

    fn adjust(&mut self, settings: &Value) -> Result<(), String> {
        self.game.adjust(&mut self.room, settings)
    }

    fn checkpoint(&self) -> Option<SavedGame> {
        Game::checkpoint(&self.game)
    }

    fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(self);
        set.add_capacity(&self.inbox, self.inbox.capacity());
        self.room.engine.note_working_set(set);
    }

    fn restore(&mut self, restoring: Restoring<'_>) -> Result<(), CheckpointError> {
        checkpoint::restore(self, restoring)
    }
}
