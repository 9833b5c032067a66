//! A room as its host sees it. A game server and the lab are both hosts.

use std::any::Any;
use std::time::Duration;

use serde_json::Value;
use tickwire_proto::{
    CloseReason, EntityPosition, KindDetail, MatchResult, Polygon, RoomInfo, RoomState, room_message,
};
use tickwire_wire::snapshot::UpdateCost;
use tickwire_wire::{EntityId, PacketError, SeatId, StepRecord, Time, Visibility};

use crate::runner::{Runner, Running};
use crate::{Game, Joining, Room, Viewpoint};

/// A room that is further behind than this skips ticks, since running them all would only put it further behind.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// A running room of any game. It does no I/O, and every time that it takes is on the host's clock.
///
/// Give it packets as they come. At [`next_tick_at`](Self::next_tick_at) call [`tick`](Self::tick), then
/// [`send_packets`](Self::send_packets) for each connected seat, then [`poll_output`](Self::poll_output).
/// Reservations, holds and catching a game's panic are the host's.
pub struct HostedRoom {
    running: Box<dyn Running>,
    opened_at: Time,
}

/// Something that a room needs its host to do.
#[derive(Clone, Debug, PartialEq)]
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
    /// Fill in the server and the times of this result, make it safe, and call [`HostedRoom::result_saved`].
    Result {
        /// The result.
        result: Box<MatchResult>,
        /// How long the match lasted.
        duration: Duration,
    },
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
    pub state: RoomState,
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
    /// How many entities it has.
    pub entity_count: usize,
}

/// One seat and its link.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeatStatus<'a> {
    /// The player's name.
    pub name: &'a str,
    /// Whether they have loaded the present map.
    pub loaded: bool,
    /// Their smoothed round trip.
    pub ping: Duration,
    /// The share of their packets that are lost, from 0 to 1.
    pub loss: f32,
    /// How many of their moves were refused.
    pub refused_moves: u32,
    /// The entity that they look from.
    pub viewpoint: Option<EntityId>,
    /// What the transform updates sent to them have cost.
    pub updates: UpdateCost,
}

impl HostedRoom {
    pub(crate) fn new(running: Box<dyn Running>, opened_at: Time) -> Self {
        Self { running, opened_at }
    }

    /// Seats a player, or gives the game's reason not to. The host has checked that there is space.
    pub fn join(&mut self, joining: Joining) -> Result<SeatId, String> {
        if self.running.world().is_closing() {
            return Err("the room is closing".into());
        }
        self.running.join(joining)
    }

    /// What a seat's client needs to start.
    pub fn info(&self, seat: SeatId) -> RoomInfo {
        let world = self.running.world();
        RoomInfo {
            room_id: world.options.id.clone(),
            code: world.options.code.clone(),
            mode: world.blueprint.name.clone(),
            seat: seat.0,
            tick_rate: world.tick_rate(),
            tick: world.tick,
            kinds: world.blueprint.kinds.iter().map(Into::into).collect(),
            settings_json: world.blueprint.settings_json.clone(),
        }
    }

    /// Tells the game how many players are on their way.
    pub fn set_reserved(&mut self, count: u32) {
        self.running.world_mut().reserved = count;
    }

    /// A seat's connection has dropped, and the seat is held.
    pub fn disconnect(&mut self, seat: SeatId) {
        self.running.world_mut().set_connected(seat, false);
    }

    /// A seat has a connection again. A client that has restarted is sent everything afresh.
    pub fn reconnect(&mut self, seat: SeatId, restart: bool) {
        let world = self.running.world_mut();
        world.set_connected(seat, true);
        if restart {
            world.restart(seat);
        }
    }

    /// Frees a seat.
    pub fn leave(&mut self, seat: SeatId) {
        self.running.world_mut().unseat(seat);
    }

    /// Takes a packet that arrived `at`. An error only says why it was dropped.
    pub fn handle_packet(&mut self, seat: SeatId, packet: &[u8], at: Time) -> Result<(), PacketError> {
        let at = self.room_time(at);
        self.running.world_mut().handle_packet(seat, packet, at)
    }

    /// When the next tick is due.
    pub fn next_tick_at(&self) -> Time {
        let world = self.running.world();
        self.opened_at + Time::of_tick(world.tick + 1, world.tick_rate()).since(Time::ZERO)
    }

    /// Runs the next tick.
    pub fn tick(&mut self, now: Time) {
        let skip_to = (now.since(self.next_tick_at()) > MAX_CATCH_UP).then(|| self.room_time(now));
        let world = self.running.world_mut();
        world.tick = skip_to.map_or(world.tick + 1, |now| now.tick(world.tick_rate()));
        if !world.is_closing()
            && let Err(error) = self.running.tick()
        {
            let world = self.running.world_mut();
            world.outputs.push_back(Output::Failed(error.to_string()));
            world.close(CloseReason::RoomFailed, "");
        }
        self.running.world_mut().end_tick();
    }

    /// Hands over what a seat should be sent for the last tick: no packet, one, or up to 16.
    pub fn send_packets(&mut self, seat: SeatId, now: Time, mut send: impl FnMut(&[u8])) {
        let now = self.room_time(now);
        self.running.world_mut().send_packets(seat, now, &mut send);
    }

    /// The next thing that the host must do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.running.world_mut().outputs.pop_front()
    }

    /// A result is safe, so the players can be told.
    pub fn result_saved(&mut self, match_id: &str) {
        self.running.world_mut().result_saved(match_id);
    }

    /// Lets the running match finish, starts no other, and then closes.
    pub fn drain(&mut self) {
        self.running.world_mut().draining = true;
    }

    /// Ends a running match as interrupted and sends the players away. Keep ticking until [`Output::Closed`].
    pub fn close(&mut self, reason: CloseReason, detail: &str) {
        self.running.world_mut().close(reason, detail);
    }

    /// Passes an admin's settings to the game.
    pub fn adjust(&mut self, settings: &Value) -> Result<(), String> {
        self.running.adjust(settings)
    }

    /// Shows text to every player.
    pub fn announce(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(4_096)];
        self.running.world_mut().seats.broadcast(room_message::Kind::Announcement(text.into()));
    }

    /// The room, in brief.
    pub fn status(&self) -> RoomStatus<'_> {
        let world = self.running.world();
        let match_id = world.matches.running_id();
        let playing = if match_id.is_some() { RoomState::Playing } else { RoomState::Lobby };
        let shut_by_match = match_id.is_some() && !world.blueprint.rules.join_in_progress || world.matches.is_full();
        RoomStatus {
            state: if world.is_closing() { RoomState::Closing } else { playing },
            locked: world.locked || shut_by_match,
            label: &world.label,
            map: world.map().data.name(),
            match_id,
            tick: world.tick,
            entity_count: world.entities.len(),
        }
    }

    /// One seat, unless it is free.
    pub fn seat_status(&self, seat: SeatId) -> Option<SeatStatus<'_>> {
        let seat = self.running.world().seats.present(seat)?;
        Some(SeatStatus {
            name: &seat.joining.name,
            loaded: seat.loaded,
            ping: seat.link.channel.round_trip(),
            loss: seat.link.channel.loss(),
            refused_moves: seat.refused_moves,
            viewpoint: if let Viewpoint::Entity(entity) = seat.viewpoint { Some(entity) } else { None },
            updates: seat.link.view.update_cost(),
        })
    }

    /// Where the entities are, for admins.
    #[doc(hidden)]
    pub fn entity_positions(&self) -> impl Iterator<Item = EntityPosition> {
        let world = self.running.world();
        world.entities.iter().map(|(_, entity)| {
            let owner = entity.control.owner.and_then(|owner| world.seats.get(owner));
            EntityPosition {
                id: entity.id.0,
                kind: entity.kind.into(),
                x: entity.transform.position.x,
                y: entity.transform.position.y,
                heading: entity.transform.heading(),
                owner_player_id: owner.map(|owner| owner.joining.player_id.clone()).unwrap_or_default(),
            }
        })
    }

    /// The kinds and their rings of interest, for admins.
    #[doc(hidden)]
    pub fn kind_details(&self) -> Vec<KindDetail> {
        let kinds = self.running.world().blueprint.kinds.iter();
        let details = kinds.map(|kind| {
            let (name, rings) = (kind.name.clone(), kind.interest);
            match rings.visibility {
                Visibility::Nearby => {
                    KindDetail { name, near_m: rings.near, enter_m: rings.enter, leave_m: rings.leave }
                }
                _ => KindDetail { name, ..KindDetail::default() },
            }
        });
        details.collect()
    }

    /// The map's walls or edges.
    #[doc(hidden)]
    pub fn outline(&self) -> Vec<Polygon> {
        let shapes = self.running.world().map().outline.iter();
        shapes.map(|shape| Polygon { points: shape.iter().flat_map(|point| point.to_array()).collect() }).collect()
    }

    /// The steps of simulated objects since the last call, for the lab. None are kept before the first.
    #[doc(hidden)]
    pub fn take_step_records(&mut self) -> Vec<StepRecord> {
        self.running.world_mut().step_records.replace(Vec::new()).unwrap_or_default()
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

    fn room_time(&self, host_time: Time) -> Time {
        Time::ZERO + host_time.since(self.opened_at)
    }
}
