//! A room as its host sees it. A game server and the lab are both hosts.

use std::any::Any;
use std::time::Duration;

use serde_json::Value;
use tickwire_codec::WorkingSet;
use tickwire_proto::{
    self as proto, CloseReason, CommitVerdict, EntityPosition, KindDetail, MatchResult, Polygon,
    RoomCommit, RoomInfo, SeatRefusal, StoredData, room_message,
};
use tickwire_wire::UpdateCost;
use tickwire_wire::{
    EntityId, PacketError, SeatId, StepRecord, StepTrace, TeamId, Time, Visibility,
};

use crate::runner::{Runner, Running};
use crate::state::{Lineup, RoomState};
use crate::{Game, InputStats, Joining, Room, Task, TaskError, TaskId};

/// A room that is further behind than this skips ticks, since running them all would only put it
/// further behind.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// A running room of any game. It does no I/O, and every time that it takes is on the host's clock.
///
/// Give it packets as they come. At [`next_tick_at`](Self::next_tick_at) call [`tick`](Self::tick),
/// then [`send_packets`](Self::send_packets) for each connected seat, then
/// [`poll_output`](Self::poll_output). Reservations, holds and catching a game's panic are the
/// host's.
pub struct HostedRoom {
    pub(crate) running: Box<dyn Running>,
    pub(crate) started: Moment,
}

/// One moment on both clocks. A restored room may be older than its host.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    pub host: Time,
    pub room: Time,
}

/// Something that a room needs its host to do.
#[derive(Debug)]
#[non_exhaustive]
pub enum Output {
    /// End this player's session. The room has already freed the seat.
    Remove {
        /// The seat.
        seat: SeatId,
        /// What the player is told.
        reason: CloseReason,
        /// Text for the player.
        detail: String,
    },
    /// The same, and have their client ask for another room.
    SendOn {
        /// The seat.
        seat: SeatId,
        /// Where to.
        door: Box<proto::Door>,
    },
    /// Fill in the server and the times of this result, make it safe, and call
    /// [`HostedRoom::result_saved`]. Call [`HostedRoom::result_stored`] once the database has it.
    Result {
        /// The result.
        result: Box<MatchResult>,
        /// How long the match lasted.
        duration: Duration,
        /// How long ago it ended, for a result that is sent again.
        age: Duration,
    },
    /// Have this stored, after the room's earlier ones, and call [`HostedRoom::handle_stored`].
    Commit(Box<RoomCommit>),
    /// Run this away from the room's thread, and call [`HostedRoom::answer`].
    Task(Task),
    /// The game's tick returned this error, and the room is closing.
    Failed(String),
    /// The room is empty and will do nothing more.
    Closed,
}

/// A room, in brief.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoomStatus<'a> {
    /// Where it is in its life.
    pub state: proto::RoomState,
    /// It takes no more players for now.
    pub locked: bool,
    /// What the game wants shown in lists of rooms.
    pub label: &'a str,
    /// The name of its map.
    pub map: &'a str,
    /// The running match.
    pub match_id: Option<&'a str>,
    /// The last tick that ran.
    pub tick: u64,
    /// How many players are connected or have their seats held.
    pub player_count: usize,
    /// How many entities it has.
    pub entity_count: usize,
}

/// One seat and its connection.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeatStatus<'a> {
    /// The player's name.
    pub name: &'a str,
    /// Their team, in a mode with teams.
    pub team: Option<TeamId>,
    /// Whether they have loaded the present map.
    pub loaded: bool,
    /// Their smoothed round trip.
    pub ping: Duration,
    /// The share of their packets that are lost, from 0 to 1.
    pub loss: f32,
    /// How many of their moves were refused.
    pub refused_moves: u32,
    /// What has become of their inputs.
    pub inputs: InputStats,
    /// The entity that they look from.
    pub viewpoint: Option<EntityId>,
    /// What the transform updates sent to them have cost.
    pub updates: UpdateCost,
}

impl HostedRoom {
    pub(crate) fn new(mut running: Box<dyn Running>, opened_at: Time) -> Self {
        if let Err(error) = running.open() {
            running.engine_mut().fail(&error);
        }
        let started = Moment {
            host: opened_at,
            room: Time::ZERO,
        };
        Self { running, started }
    }

    /// Gives each of those who ask for seats a team, or says why they do not all fit. A party's members
    /// must be side by side.
    ///
    /// One who has left the running match goes back to their team. Others get the `team` that they
    /// come with if it has space, or else the one that is shortest of players.
    pub fn choose_teams(&self, newcomers: &mut [Joining]) -> Result<(), SeatRefusal> {
        Lineup::of(self.state()).place(newcomers)
    }

    /// The seats that each team has left.
    pub fn free_seats_by_team(&self) -> Vec<u32> {
        Lineup::of(self.state()).free_seats().collect()
    }

    /// Seats a player or a spectator, or gives the game's reason not to. The host has checked that
    /// there is space, and has had their team [chosen](Self::choose_teams).
    pub fn join(&mut self, joining: Joining) -> Result<SeatId, String> {
        if !self.state().lifecycle.is_open() {
            return Err("the room is closing".into());
        }
        self.running.join(joining)
    }

    /// What a seat's client needs to start.
    pub fn info(&self, seat: SeatId) -> RoomInfo {
        let state = self.state();
        RoomInfo {
            room_id: state.options.id.clone(),
            code: state.options.code.clone(),
            mode: state.blueprint.name.clone(),
            seat: seat.0,
            tick_rate: state.tick_rate(),
            tick: state.tick,
            kinds: state.blueprint.kinds.iter().map(Into::into).collect(),
            settings_json: state.blueprint.settings_json.clone(),
            teams: state.blueprint.rules.teams.clone(),
            spectating: state.players.is_spectator(seat),
            epoch: state.options.epoch,
            stream_epoch: self.running.engine().replicator.stream_epoch(seat),
        }
    }

    /// Tells the game how many players are on their way.
    pub fn set_reserved(&mut self, count: u32) {
        self.running.engine_mut().state.players.reserved = count;
    }

    /// Keeps their places on their teams. Each comes with their rating.
    pub fn set_reserved_teams(&mut self, teams: Vec<(TeamId, f32)>) {
        self.running.engine_mut().state.players.awaited = teams;
    }

    /// A seat's connection has dropped, and the seat is held.
    pub fn disconnect(&mut self, seat: SeatId) {
        self.running.engine_mut().set_connected(seat, false);
    }

    /// A seat has a connection again. A client that has restarted is sent everything afresh.
    pub fn reconnect(&mut self, seat: SeatId, restart: bool) {
        let engine = self.running.engine_mut();
        engine.set_connected(seat, true);
        if restart {
            engine.restart(seat);
        }
    }

    /// Frees a seat.
    pub fn leave(&mut self, seat: SeatId) {
        self.running.engine_mut().unseat(seat);
    }

    /// Whether a player has a seat, or had one that the game has yet to see them leave.
    pub fn has_player(&self, player_id: &str) -> bool {
        self.state().players.seats_of(player_id).next().is_some()
    }

    /// Whether a player has left, and what the game saves for them in its next tick is yet to be
    /// committed.
    pub fn is_leaving(&self, player_id: &str) -> bool {
        let state = self.state();
        let mut seats = state.players.seats_of(player_id);
        state.lifecycle.is_open() && seats.any(|seat| state.players.present(seat).is_none())
    }

    /// Takes a packet that arrived `at`. An error only says why it was dropped.
    pub fn handle_packet(
        &mut self,
        seat: SeatId,
        packet: &[u8],
        at: Time,
    ) -> Result<(), PacketError> {
        let at = self.room_time(at);
        self.running.engine_mut().handle_packet(seat, packet, at)
    }

    /// When the next tick is due.
    pub fn next_tick_at(&self) -> Time {
        let state = self.state();
        self.started.host
            + Time::of_tick(state.tick + 1, state.tick_rate()).since(self.started.room)
    }

    /// Has this and all later ticks fall a little later on the host's clock.
    #[doc(hidden)]
    pub fn set_clock_back(&mut self, by: Duration) {
        self.started.host += by;
    }

    /// Runs the next tick.
    pub fn tick(&mut self, now: Time) {
        let skip_to = (now.since(self.next_tick_at()) > MAX_CATCH_UP).then(|| self.room_time(now));
        let state = &mut self.running.engine_mut().state;
        state.tick = skip_to.map_or(state.tick + 1, |now| now.tick(state.tick_rate()));
        if state.lifecycle.is_open()
            && let Err(error) = self.running.tick()
        {
            self.running.engine_mut().fail(&error);
        }
        let engine = self.running.engine_mut();
        engine.clear_away();
        if engine.state.lifecycle.take_farewell()
            && let Err(error) = self.running.close()
        {
            self.running.engine_mut().fail(&error);
        }
        self.running.engine_mut().end_tick();
    }

    /// Keeps a seat's packets within the size of its path's datagrams, though never below 1,000
    /// bytes. It lasts until the client restarts.
    pub fn limit_packets(&mut self, seat: SeatId, max_bytes: usize) {
        let engine = self.running.engine_mut();
        engine.replicator.limit_packets(seat, max_bytes);
    }

    /// Hands over what a seat should be sent for the last tick: no packet, one, or up to 16.
    /// Only a prediction set that needs more gets more.
    pub fn send_packets(&mut self, seat: SeatId, now: Time, mut send: impl FnMut(&[u8])) {
        let now = self.room_time(now);
        let engine = self.running.engine_mut();
        engine
            .replicator
            .send_packets(&engine.state, seat, now, &mut send);
    }

    /// Adds the memory that the next tick will use. It is cheap just after a tick.
    #[doc(hidden)]
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        self.running.note_working_set(set);
    }

    /// The next thing that the host must do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.running.engine_mut().poll_output()
    }

    /// Takes verdicts on the room's commits, and what the database holds for its players.
    pub fn handle_stored(&mut self, verdicts: Vec<CommitVerdict>, data: &[StoredData]) {
        self.running.engine_mut().handle_stored(verdicts, data);
    }

    /// Gives a task its answer, unless it has had one.
    pub fn answer(&mut self, task: TaskId, answer: Result<Value, TaskError>) {
        self.running.engine_mut().answer(task, answer);
    }

    /// A result is safe, so the players can be told.
    pub fn result_saved(&mut self, match_id: &str) {
        self.running.engine_mut().result_saved(match_id);
    }

    /// Lets the running match finish, starts no other, and then closes.
    pub fn drain(&mut self) {
        self.running.engine_mut().state.lifecycle.drain();
    }

    /// Ends a running match as interrupted and sends the players away. Keep ticking until
    /// [`Output::Closed`].
    pub fn close(&mut self, reason: CloseReason, detail: &str) {
        self.running.engine_mut().close(reason, detail);
    }

    /// Passes an admin's settings to the game.
    pub fn adjust(&mut self, settings: &Value) -> Result<(), String> {
        self.running.adjust(settings)
    }

    /// Shows text to every player.
    pub fn announce(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(4_096)];
        self.running
            .engine_mut()
            .replicator
            .broadcast(room_message::Kind::Announcement(text.into()));
    }

    /// The shared state, for admins to read.
    pub fn shared_state(&self) -> &dyn std::fmt::Debug {
        self.state().shared.as_debug()
    }

    /// The room, in brief.
    pub fn status(&self) -> RoomStatus<'_> {
        let state = self.state();
        let match_id = state.matches.running_id();
        let playing = if match_id.is_some() {
            proto::RoomState::Playing
        } else {
            proto::RoomState::Lobby
        };
        let bars_latecomers = match_id.is_some() && !state.blueprint.rules.join_in_progress;
        let shut_by_match = bars_latecomers || state.matches.is_full();
        RoomStatus {
            state: if state.lifecycle.is_open() {
                playing
            } else {
                proto::RoomState::Closing
            },
            locked: state.listing.locked || shut_by_match,
            label: &state.listing.label,
            map: state.map().data.name(),
            match_id,
            tick: state.tick,
            player_count: state.players.playing().count(),
            entity_count: state.entities.len(),
        }
    }

    /// One seat, unless it is free.
    pub fn seat_status(&self, seat: SeatId) -> Option<SeatStatus<'_>> {
        let player = self.state().players.present(seat)?;
        let peer = self.running.engine().replicator.peer(seat)?;
        Some(SeatStatus {
            name: &player.joining.name,
            team: player.team(),
            loaded: player.is_loaded(),
            ping: peer.round_trip(),
            loss: peer.loss(),
            refused_moves: player.refused_moves,
            inputs: player.inputs.stats(),
            viewpoint: player.viewpoint.entity(),
            updates: peer.view().update_cost(),
        })
    }

    /// Where the entities are, for admins.
    #[doc(hidden)]
    pub fn entity_positions(&self) -> impl Iterator<Item = EntityPosition> {
        let state = self.state();
        state.entities.iter().map(|(_, entity)| {
            let owner = entity
                .control
                .owner
                .and_then(|owner| state.players.get(owner));
            EntityPosition {
                id: entity.id.0,
                kind: entity.kind.into(),
                x: entity.transform.position.x,
                y: entity.transform.position.y,
                heading: entity.transform.heading(),
                owner_player_id: owner
                    .map(|owner| owner.joining.player_id.clone())
                    .unwrap_or_default(),
            }
        })
    }

    /// The kinds and their rings of interest, for admins.
    #[doc(hidden)]
    pub fn kind_details(&self) -> Vec<KindDetail> {
        let kinds = self.state().blueprint.kinds.iter();
        let details = kinds.map(|kind| {
            let name = kind.name.clone();
            let rings = kind.interest;
            match rings.visibility {
                Visibility::Nearby => KindDetail {
                    name,
                    near_m: rings.near,
                    enter_m: rings.enter,
                    leave_m: rings.leave,
                },
                _ => KindDetail {
                    name,
                    ..KindDetail::default()
                },
            }
        });
        details.collect()
    }

    /// The map's walls or edges.
    #[doc(hidden)]
    pub fn outline(&self) -> Vec<Polygon> {
        let shapes = self.state().map().outline.iter();
        shapes
            .map(|shape| Polygon {
                points: shape.iter().flat_map(|point| point.to_array()).collect(),
            })
            .collect()
    }

    /// The steps of simulated objects since the last call, for the lab. None are kept before the
    /// first.
    #[doc(hidden)]
    pub fn take_step_records(&mut self) -> Vec<StepRecord> {
        self.running
            .engine_mut()
            .step_records
            .replace(Vec::new())
            .unwrap_or_default()
    }

    /// What has become of all players' inputs since the last call.
    pub fn take_input_stats(&mut self) -> InputStats {
        std::mem::take(&mut self.running.engine_mut().input_stats)
    }

    /// The runs of the predicted step since the last call, for the lab. From the first call on, the
    /// room runs each step a second time, a little later.
    #[doc(hidden)]
    pub fn take_step_traces(&mut self) -> Vec<StepTrace> {
        let audit = self.running.engine_mut().step_audit.get_or_insert_default();
        audit.take_traces()
    }

    /// The game and its room, if the game is a `G`. Tests and the lab look inside this way.
    pub fn game<G: Game>(&self) -> Option<(&G, &Room<G>)> {
        let runner: &Runner<G> = (&*self.running as &dyn Any).downcast_ref()?;
        Some((&runner.game, &runner.room))
    }

    /// The same, to change. Changes count as made in the last tick, and are sent after the next.
    pub fn game_mut<G: Game>(&mut self) -> Option<(&mut G, &mut Room<G>)> {
        let runner: &mut Runner<G> = (&mut *self.running as &mut dyn Any).downcast_mut()?;
        Some((&mut runner.game, &mut runner.room))
    }

    fn state(&self) -> &RoomState {
        &self.running.engine().state
    }

    fn room_time(&self, host_time: Time) -> Time {
        self.started.room + host_time.since(self.started.host)
    }
}
