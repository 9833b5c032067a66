//! A client's copy of a room.
//!
//! [`Replica`] is what games call. It hands each packet's snapshot to the `Scene` and its reliable
//! messages to the `ReliableState`, and both leave their news in the `EventQueue`. The methods that
//! send, inputs among them, are in `send`.

mod entity;
mod events;
mod follow;
mod loading;
mod predict;
mod private_states;
mod reliable;
mod reports;
mod roster;
mod scene;
mod send;
mod stats;

use std::ops::Range;
use std::time::Duration;

pub use entity::Entity;
use entity::{KindInfo, RenderState};
use events::EventQueue;
use glam::Vec3;
use loading::Loading;
use predict::{Prediction, Stage};
use reliable::ReliableState;
use reports::ReportTimer;
pub use roster::Player;
use scene::Scene;
pub use send::SendError;
use serde::de::DeserializeOwned;
pub use stats::Stats;
use tickwire_codec::packet::{BitReader, BitWriter, Channel, Probe, RoomTime};
use tickwire_codec::snapshot::{Layout, MAX_SEEN, Receiver};
use tickwire_proto::{MatchResult, RoomInfo, RoomMessage, room_message};
use tickwire_wire::{
    Drawing, EntityId, InvalidKind, Kind, MapData, PacketError, Payload, Schema, SeatId,
    StepRecord, TeamId, Time,
};

use crate::clock::Clock;
use crate::motion::{DelayEstimator, Frame};
use crate::simulated::{Audit, Instruction};
use crate::{Event, ReplicaOptions, Smoothing};

/// A room's description that no correct server sends.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRoom {
    /// Its tick, its tick rate or its number of kinds is out of range.
    #[error("the room's tick, tick rate or number of kinds is out of range")]
    OutOfRange,
    /// One of its kinds cannot work.
    #[error(transparent)]
    Kind(#[from] InvalidKind),
}

/// What one player knows of a room, and how to draw it. It does no I/O.
///
/// Give it packets as they come. In each frame call [`advance`](Self::advance), poll its events,
/// read its entities, report moves and send commands, and then call
/// [`send_packets`](Self::send_packets). It belongs to a seat, so keep it when the transport
/// changes or the session resumes.
pub struct Replica<S: Schema> {
    info: RoomInfo,
    channel: Channel,
    receiver: Receiver,
    writer: Box<BitWriter>,
    newest_tick: u64,
    packets: u64,
    report_rate: u32,
    report_timer: ReportTimer,
    last_key: u32,
    clock: Clock,
    delays: DelayEstimator,
    /// In a new epoch it stands still until the clock is synced.
    now: Option<Time>,
    is_synced: bool,
    dt: f32,
    /// The timeline of near entities, and of events that follow no entity.
    drawn_at: Time,
    smoothing: Smoothing,
    camera: Option<Vec3>,
    scene: Scene<S>,
    prediction: Option<Box<Prediction<S>>>,
    reliable: ReliableState<S>,
    events: EventQueue<S>,
    audit: Audit,
}

impl<S: Schema> Replica<S> {
    /// Starts from what a game server says when it welcomes a player.
    pub fn new(info: RoomInfo, options: ReplicaOptions) -> Result<Self, InvalidRoom> {
        if !(1..=1_000).contains(&info.tick_rate) || info.tick >= 1 << 40 || info.kinds.len() > 256
        {
            return Err(InvalidRoom::OutOfRange);
        }
        let kinds = info
            .kinds
            .iter()
            .map(Kind::try_from)
            .collect::<Result<Vec<_>, _>>()?;
        let layouts = kinds.iter().map(Layout::new).collect();
        let kinds = kinds
            .into_iter()
            .map(|kind| KindInfo::new(kind, info.tick_rate));
        let scene = Scene::new(SeatId(info.seat), kinds.collect(), layouts);
        Ok(Self {
            channel: Channel::default(),
            receiver: Receiver::new(MAX_SEEN),
            writer: Box::default(),
            newest_tick: info.tick,
            packets: 0,
            report_rate: options.report_rate,
            report_timer: ReportTimer::new(options.report_rate, info.tick_rate),
            last_key: 0,
            clock: Clock::default(),
            delays: DelayEstimator::default(),
            now: None,
            is_synced: false,
            dt: 0.0,
            drawn_at: Time::ZERO,
            smoothing: options.smoothing,
            camera: None,
            prediction: Prediction::new(&scene, info.tick_rate),
            scene,
            reliable: ReliableState::new(Loading::new(options.manual_loading, options.known_maps)),
            events: EventQueue::new(),
            audit: Audit::default(),
            info,
        })
    }

    /// Goes on with a later welcome's room: the same one in a new epoch, or one that the player was
    /// sent on to. Packets from before it must be dropped, in both directions.
    pub fn follow(&mut self, info: RoomInfo) -> Result<(), InvalidRoom> {
        let options = ReplicaOptions {
            smoothing: self.smoothing,
            report_rate: self.report_rate,
            ..ReplicaOptions::default()
        };
        let earlier = std::mem::replace(self, Self::new(info, options)?);
        follow::inherit(self, earlier);
        Ok(())
    }

    /// Takes a packet that arrived `at` on the local clock. Stamp it at the socket: the synced
    /// clock depends on that.
    ///
    /// An error only says why it was dropped.
    pub fn handle_packet(&mut self, packet: &[u8], at: Time) -> Result<(), PacketError> {
        if self.events.is_full() {
            return Err(PacketError::Stale);
        }
        let mut reader = BitReader::new(packet);
        let incoming = self.channel.read(&mut reader)?;
        // After a pause of days, the newest tick is too old to tell which one a truncated tick
        // means.
        let expected_tick = self
            .clock
            .estimate(at)
            .map_or(0, |now| now.tick(self.info.tick_rate));
        let time = RoomTime::read(
            &mut reader,
            self.newest_tick.max(expected_tick),
            self.info.tick_rate,
        )?;
        let tick_time = Time::of_tick(time.tick, self.info.tick_rate);
        let set_part = match &self.prediction {
            Some(prediction) => {
                prediction
                    .sets
                    .read(&mut reader, time.tick, &self.scene.layouts)?
            }
            None => None,
        };
        for update in self.receiver.read(
            &mut reader,
            incoming.sequence,
            tick_time,
            &self.scene.layouts,
        )? {
            self.scene
                .apply(&update, packet, tick_time, &mut self.events);
        }
        if let Some((prediction, part)) = self.prediction.as_mut().zip(set_part) {
            prediction.handle_set_part(
                part,
                time.tick,
                tick_time,
                &mut self.scene,
                &mut self.events,
            );
        }
        self.newest_tick = self.newest_tick.max(time.tick);
        self.packets += 1;
        self.scene.reports.handle_acks(&incoming.acks);
        if let Some(prediction) = &mut self.prediction {
            prediction.predictor.handle_acks(&incoming.acks);
        }
        if let Some(probe) = self.channel.accept(&incoming, at) {
            self.clock.handle_probe(probe, time.sent_at, at);
            self.time_uplink(probe, time.sent_at);
        }
        if let Some(arrival) = self.clock.estimate(at) {
            self.delays
                .handle_packet(arrival.seconds_since(tick_time), self.channel.loss());
        }
        while let Some(RoomMessage { kind }) = self
            .channel
            .poll_message()
            .map_err(|_| PacketError::Malformed)?
        {
            let Some(message) = kind else { continue };
            if message == room_message::Kind::ViewComplete(self.info.epoch) {
                self.scene
                    .drop_entities(|entity| entity.is_stale, &mut self.events);
            }
            let time_of =
                |tick: u64| Time::of_tick(tick.min(self.newest_tick), self.info.tick_rate);
            self.reliable
                .handle_message(message, time_of, &mut self.scene, &mut self.events)?;
        }
        Ok(())
    }

    /// Starts a frame at a time on the local clock: moves the synced clock and every entity, and
    /// releases events.
    pub fn advance(&mut self, local: Time) {
        let Some(now) = self.clock.advance(local) else {
            return;
        };
        let last = self.now.replace(now).filter(|_| self.is_synced);
        self.is_synced = true;
        self.events.is_held = false;
        self.dt = now.seconds_since(last.unwrap_or(now)) as f32;
        let frame = self.frame();
        self.scene
            .advance(now, &self.delays, frame, &mut self.events);
        if let Some(prediction) = &mut self.prediction {
            prediction.stage = Stage::AwaitingInput;
            prediction.frame_began_at = Some(local);
        }
        let tick = 1.0 / f64::from(self.info.tick_rate);
        let interval = self
            .scene
            .kinds
            .iter()
            .map(|info| info.near_interval)
            .reduce(f64::min)
            .unwrap_or(tick);
        let delay = self
            .delays
            .interpolation_delay(interval, interval, self.smoothing);
        self.drawn_at = self.drawn_at.max(now.plus_seconds(-delay));
        self.events.release_reached(|entity| {
            let entity = entity.and_then(|entity| self.scene.entities.get(&entity));
            entity.map_or(self.drawn_at, Entity::drawn_at)
        });
    }

    /// The next thing that has happened. Call it until it gives `None` in each frame.
    pub fn poll_event(&mut self) -> Option<Event<S::Event>> {
        self.events.poll()
    }

    /// The events that are waiting to be polled.
    pub fn events(&self) -> impl Iterator<Item = &Event<S::Event>> {
        self.events.ready()
    }

    /// The room's time at this frame, or `None` for the first few round trips. It never runs
    /// backwards, except after [`Event::Restored`].
    pub fn now(&self) -> Option<Time> {
        self.now
    }

    /// The seconds since the last frame, on the synced clock.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// The entities to draw, in the order of their ids.
    pub fn entities(&self) -> impl Iterator<Item = &Entity<S>> {
        self.scene
            .entities
            .values()
            .filter(|entity| entity.render_state == RenderState::Drawn)
    }

    /// One of them.
    pub fn entity(&self, id: EntityId) -> Option<&Entity<S>> {
        self.scene
            .entities
            .get(&id)
            .filter(|entity| entity.render_state == RenderState::Drawn)
    }

    /// The first of them that this client moves: in most games, the player's character.
    pub fn own_entity(&self) -> Option<&Entity<S>> {
        self.entities().find(|entity| entity.is_own())
    }

    /// This player's seat.
    pub fn seat(&self) -> SeatId {
        self.scene.seat
    }

    /// The players in the room, in the order that they joined.
    pub fn players(&self) -> impl Iterator<Item = &Player<S::Player>> {
        self.reliable.roster.players()
    }

    /// One of them.
    pub fn player(&self, seat: SeatId) -> Option<&Player<S::Player>> {
        self.reliable.roster.player(seat)
    }

    /// This player's team, in a mode with teams.
    pub fn team(&self) -> Option<TeamId> {
        self.player(self.seat())?.team
    }

    /// Whether this client is only watching.
    pub fn is_spectating(&self) -> bool {
        self.info.spectating
    }

    /// Those who are watching, in the order that they joined.
    pub fn spectators(&self) -> impl Iterator<Item = &Player<S::Player>> {
        self.reliable.roster.spectators()
    }

    /// An entity's private state, while this client is in its audience and if it is a `T`. It is the
    /// newest, whatever moment the entity is drawn at.
    pub fn private_state<T: Payload>(&self, entity: EntityId) -> Option<T> {
        T::from_bytes(self.reliable.private_states.of_entities.get(&entity)?)
    }

    /// The same for a player.
    pub fn private_player_state<T: Payload>(&self, seat: SeatId) -> Option<T> {
        T::from_bytes(self.reliable.private_states.of_players.get(&seat)?)
    }

    /// The room's shared state.
    pub fn shared(&self) -> &S::Shared {
        &self.reliable.shared
    }

    /// The id of the running match.
    pub fn match_id(&self) -> Option<&str> {
        self.reliable.match_id.as_deref()
    }

    /// The result of the last match that ended while this client was here.
    pub fn last_result(&self) -> Option<&MatchResult> {
        self.reliable.last_result.as_ref()
    }

    /// The room's id, code, mode and tick rate.
    pub fn info(&self) -> &RoomInfo {
        &self.info
    }

    /// The settings that the game publishes.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        serde_json::from_str(&self.info.settings_json)
    }

    /// The room's kinds of entity.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.scene.kinds.iter().map(|info| &info.kind)
    }

    /// The room's map, once it has arrived.
    pub fn map(&self) -> Option<&MapData> {
        self.reliable.loading.map()
    }

    /// With manual loading, says that the game is ready to play on the map. Call it after each
    /// [`Event::MapReady`].
    pub fn finish_loading(&mut self) {
        self.reliable.loading.finish();
    }

    /// Whether the room has been told that this client is ready to play on its present map.
    pub fn is_loaded(&self) -> bool {
        self.reliable.loading.is_loaded()
    }

    /// How other players' moves are smoothed.
    pub fn smoothing(&self) -> Smoothing {
        self.smoothing
    }

    /// Changes that from the next frame on, with no jump.
    pub fn set_smoothing(&mut self, smoothing: Smoothing) {
        self.smoothing = smoothing;
    }

    /// How a kind is drawn on this client, to change.
    pub fn drawing_mut(&mut self, kind: &str) -> Option<&mut Drawing> {
        self.scene
            .kinds
            .iter_mut()
            .map(|info| &mut info.kind)
            .find(|known| known.name == kind)
            .map(|kind| &mut kind.drawing)
    }

    /// Where the player looks from, which decides when errors snap. By default it is their own
    /// entity.
    pub fn set_camera(&mut self, camera: Option<Vec3>) {
        self.camera = camera;
    }

    /// How the link and the replica are doing.
    pub fn stats(&self) -> Stats {
        Stats {
            ping: self.channel.round_trip(),
            jitter: Duration::try_from_secs_f64(self.delays.jitter()).unwrap_or_default(),
            loss: self.channel.loss(),
            drift_ppm: (self.clock.drift() * 1e6) as f32,
            back_time: self
                .now
                .map(|now| now.since(self.drawn_at))
                .unwrap_or_default(),
            snapshots: self.packets,
            snaps: self.scene.snaps,
            landmark_corrections: self.audit.corrections,
            reports: self.scene.reports.update_cost(),
            prediction: self
                .prediction
                .as_ref()
                .map(|prediction| prediction.predictor.stats())
                .unwrap_or_default(),
        }
    }

    /// Learns from a packet that left the room at `sent_at`, on the room's clock.
    fn time_uplink(&mut self, probe: Probe, sent_at: Time) {
        let left_at = self.clock.estimate(probe.sent_at);
        if let Some((prediction, left_at)) = self.prediction.as_mut().zip(left_at) {
            let arrived_at = sent_at - probe.held;
            prediction
                .predictor
                .handle_transit(arrived_at.seconds_since(left_at));
        }
    }

    fn frame(&self) -> Frame {
        let own_position = || Some(self.own_entity()?.transform().position);
        Frame {
            dt: self.dt,
            smoothing: self.smoothing,
            viewer: self.camera.or_else(own_position),
        }
    }
}

/// Simulated objects.
impl<S: Schema> Replica<S> {
    /// The ticks up to this frame that simulated objects have yet to run.
    pub fn due_ticks(&self) -> Range<u64> {
        let Some(present) = self.present_tick() else {
            return 0..0;
        };
        self.reliable
            .schedule
            .lived()
            .map_or(present, |lived| lived + 1)..present + 1
    }

    /// The next thing to do to bring simulated objects up to the tick `until`, or to the present if
    /// that is sooner.
    ///
    /// It is for a client that runs the rule itself; a [`Simulation`](crate::simulated::Simulation)
    /// calls it for one that does not. Call it until it gives `None` in each frame.
    pub fn poll_simulated(&mut self, until: u64) -> Option<Instruction> {
        self.reliable.schedule.poll(until.min(self.present_tick()?))
    }

    /// The confirmed steps that have been run since the last call, for the lab. None are kept
    /// before the first.
    #[doc(hidden)]
    pub fn take_step_records(&mut self) -> Vec<StepRecord> {
        self.audit.records.replace(Vec::new()).unwrap_or_default()
    }

    pub(crate) fn audit(&mut self) -> &mut Audit {
        &mut self.audit
    }

    fn present_tick(&self) -> Option<u64> {
        let now = self.now.filter(|_| self.is_synced)?;
        Some(now.tick(self.info.tick_rate))
    }
}
