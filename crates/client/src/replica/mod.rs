//! A client's copy of a room.

mod entity;
mod loading;
mod receive;
mod reports;
mod scene;
mod send;
mod simulated;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

pub use entity::Entity;
use entity::{KindInfo, Showing};
use glam::Vec3;
use loading::Loading;
use scene::Scene;
pub use send::SendError;
use serde::de::DeserializeOwned;
use tickwire_proto::{MatchResult, RoomInfo};
use tickwire_wire::packet::{BitWriter, Channel};
use tickwire_wire::snapshot::{Layout, MAX_SEEN, Receiver, UpdateCost};
use tickwire_wire::{Drawing, EntityId, InvalidKind, Kind, MapData, Schema, SeatId, Time};

use crate::clock::Clock;
use crate::event::EventOf;
use crate::motion::{Frame, Pacing};
use crate::simulated::{Audit, Schedule};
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

/// A player in the room.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Player<P> {
    /// Their seat.
    pub seat: SeatId,
    /// Their account.
    pub player_id: String,
    /// The name to show.
    pub name: String,
    /// Whether that is the name which their account has registered. Nobody else can play under it.
    pub name_is_registered: bool,
    /// False while their seat is held.
    pub connected: bool,
    /// Whether they are ready to play on the present map.
    pub loaded: bool,
    /// Their round trip, as the room measures it.
    pub ping: Duration,
    /// The game's data about them.
    pub state: P,
}

/// How the link and the replica are doing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed round trip.
    pub ping: Duration,
    /// The mean deviation in the delay of the room's packets.
    pub jitter: Duration,
    /// The share of the room's packets that are lost, from 0 to 1.
    pub loss: f32,
    /// How much faster the room's clock runs than the local one, in parts per million.
    pub drift_ppm: f32,
    /// How far behind the synced clock near entities are drawn.
    pub back_time: Duration,
    /// How many of the room's packets have been applied.
    pub snapshots: u64,
    /// How many times an entity's error was too large to blend.
    pub snaps: u64,
    /// How many times a simulated object was corrected at a landmark.
    pub landmark_corrections: u64,
    /// What this client's reports of moves have cost.
    pub reports: UpdateCost,
}

/// An event that waits for a drawn timeline.
struct Timed<E> {
    at: Time,
    entity: Option<EntityId>,
    event: Event<E>,
}

/// What one player knows of a room, and how to draw it. It does no I/O.
///
/// Give it packets as they come. In each frame call [`advance`](Self::advance), poll its events, read its entities,
/// report moves and send commands, and then call [`send_packets`](Self::send_packets). It belongs to a seat, so keep it
/// when the transport changes or the session resumes.
pub struct Replica<S: Schema> {
    info: RoomInfo,
    channel: Channel,
    receiver: Receiver,
    writer: Box<BitWriter>,
    newest_tick: u64,
    packets: u64,
    report_interval: Duration,
    next_report_at: Time,
    last_key: u32,
    clock: Clock,
    pacing: Pacing,
    now: Option<Time>,
    dt: f32,
    /// The timeline of near entities, and of events that follow no entity.
    drawn_at: Time,
    smoothing: Smoothing,
    camera: Option<Vec3>,
    scene: Scene<S>,
    schedule: Schedule,
    audit: Audit,
    loading: Loading,
    players: BTreeMap<SeatId, Player<S::Player>>,
    shared: S::Shared,
    match_id: Option<String>,
    last_result: Option<MatchResult>,
    timed_events: Vec<Timed<S::Event>>,
    events: VecDeque<EventOf<S>>,
}

impl<S: Schema> Replica<S> {
    /// Starts from what a game server says when it welcomes a player.
    pub fn new(info: RoomInfo, options: ReplicaOptions) -> Result<Self, InvalidRoom> {
        if !(1..=1_000).contains(&info.tick_rate) || info.tick >= 1 << 40 || info.kinds.len() > 256 {
            return Err(InvalidRoom::OutOfRange);
        }
        let kinds = info.kinds.iter().map(Kind::try_from).collect::<Result<Vec<_>, _>>()?;
        let layouts = kinds.iter().map(Layout::new).collect();
        let kinds = kinds.into_iter().map(|kind| {
            let [near_interval, far_interval] = [false, true]
                .map(|far| kind.interest.interval_ticks(far, info.tick_rate) as f64 / f64::from(info.tick_rate));
            KindInfo { name: kind.name.as_str().into(), kind, near_interval, far_interval }
        });
        Ok(Self {
            channel: Channel::default(),
            receiver: Receiver::new(MAX_SEEN),
            writer: Box::default(),
            newest_tick: info.tick,
            packets: 0,
            report_interval: Duration::from_secs(1) / options.report_rate.clamp(10, 128),
            next_report_at: Time::ZERO,
            last_key: 0,
            clock: Clock::default(),
            pacing: Pacing::default(),
            now: None,
            dt: 0.0,
            drawn_at: Time::ZERO,
            smoothing: options.smoothing,
            camera: None,
            scene: Scene::new(SeatId(info.seat), kinds.collect(), layouts),
            schedule: Schedule::default(),
            audit: Audit::default(),
            loading: Loading::new(options.manual_loading, options.known_maps),
            players: BTreeMap::new(),
            shared: S::Shared::default(),
            match_id: None,
            last_result: None,
            timed_events: Vec::new(),
            events: VecDeque::new(),
            info,
        })
    }

    /// Starts a frame at a time on the local clock: moves the synced clock and every entity, and releases events.
    pub fn advance(&mut self, local: Time) {
        let Some(now) = self.clock.advance(local) else { return };
        self.dt = now.seconds_since(self.now.replace(now).unwrap_or(now)) as f32;
        let viewer = self.camera.or_else(|| Some(self.own_entity()?.transform().position));
        self.scene.draw(now, &self.pacing, Frame { dt: self.dt, smoothing: self.smoothing, viewer }, &mut self.events);

        let tick = 1.0 / f64::from(self.info.tick_rate);
        let interval = self.scene.kinds.iter().map(|info| info.near_interval).reduce(f64::min).unwrap_or(tick);
        self.drawn_at = self.drawn_at.max(now.plus_seconds(-self.pacing.back_time(interval, interval, self.smoothing)));
        let reached = self.timed_events.extract_if(.., |timed| {
            let entity = timed.entity.and_then(|entity| self.scene.entities.get(&entity));
            timed.at <= entity.map_or(self.drawn_at, Entity::drawn_at)
        });
        self.events.extend(reached.map(|timed| timed.event));
    }

    /// The next thing that has happened. Call it until it gives `None` in each frame.
    pub fn poll_event(&mut self) -> Option<Event<S::Event>> {
        self.events.pop_front()
    }

    /// The events that are waiting to be polled.
    pub fn events(&self) -> impl Iterator<Item = &Event<S::Event>> {
        self.events.iter()
    }

    /// The room's time at this frame, or `None` for the first few round trips. It never runs backwards.
    pub fn now(&self) -> Option<Time> {
        self.now
    }

    /// The seconds since the last frame, on the synced clock.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// The entities to draw, in the order of their ids.
    pub fn entities(&self) -> impl Iterator<Item = &Entity<S>> {
        self.scene.entities.values().filter(|entity| entity.showing == Showing::Drawn)
    }

    /// One of them.
    pub fn entity(&self, id: EntityId) -> Option<&Entity<S>> {
        self.scene.entities.get(&id).filter(|entity| entity.showing == Showing::Drawn)
    }

    /// The first of them that this client moves: in most games, the player's character.
    pub fn own_entity(&self) -> Option<&Entity<S>> {
        self.entities().find(|entity| entity.is_own())
    }

    /// This player's seat.
    pub fn seat(&self) -> SeatId {
        self.scene.seat
    }

    /// Everyone in the room, in the order that they joined.
    pub fn players(&self) -> impl Iterator<Item = &Player<S::Player>> {
        self.players.values()
    }

    /// One of them.
    pub fn player(&self, seat: SeatId) -> Option<&Player<S::Player>> {
        self.players.get(&seat)
    }

    /// The room's shared state.
    pub fn shared(&self) -> &S::Shared {
        &self.shared
    }

    /// The id of the running match.
    pub fn match_id(&self) -> Option<&str> {
        self.match_id.as_deref()
    }

    /// The result of the last match that ended while this client was here.
    pub fn last_result(&self) -> Option<&MatchResult> {
        self.last_result.as_ref()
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
        self.loading.map()
    }

    /// With manual loading, says that the game is ready to play on the map. Call it after each [`Event::MapReady`].
    pub fn finish_loading(&mut self) {
        self.loading.finish();
    }

    /// Whether the room has been told that this client is ready to play on its present map.
    pub fn is_loaded(&self) -> bool {
        self.loading.is_loaded()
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

    /// Where the player looks from, which decides when errors snap. By default it is their own entity.
    pub fn set_camera(&mut self, camera: Option<Vec3>) {
        self.camera = camera;
    }

    /// How the link and the replica are doing.
    pub fn stats(&self) -> Stats {
        Stats {
            ping: self.channel.round_trip(),
            jitter: Duration::try_from_secs_f64(self.pacing.jitter()).unwrap_or_default(),
            loss: self.channel.loss(),
            drift_ppm: (self.clock.drift() * 1e6) as f32,
            back_time: self.now.map(|now| now.since(self.drawn_at)).unwrap_or_default(),
            snapshots: self.packets,
            snaps: self.scene.snaps,
            landmark_corrections: self.audit.corrections,
            reports: self.scene.reports.update_cost(),
        }
    }
}
