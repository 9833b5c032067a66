//! A game with no rules of its own, which tests act on from outside.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::{Vec2, Vec3};
use tickwire_client::{Event, Replica};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_room::*;
use tickwire_wire::{Opaque, Rotation};

pub const SECOND: Duration = Duration::from_secs(1);
pub const WALKING_SPEED: f32 = 6.0;

#[derive(Clone, Default)]
pub struct Sandbox {
    /// What the game moves at each tick, and how fast.
    pub velocities: BTreeMap<EntityId, Vec3>,
    pub spins: BTreeMap<EntityId, f32>,
    pub walkers: BTreeMap<SeatId, EntityId>,
    pub commands: Vec<Command<Opaque>>,
    /// Where each command's sender saw `target`.
    pub target: Option<EntityId>,
    pub rewinds: Vec<Option<Vec3>>,
    pub refusals: Vec<MoveRefusal>,
    pub presence: Vec<&'static str>,
    pub check_chat: Option<fn(Chat) -> Option<Chat>>,
}

impl Schema for Sandbox {
    type Command = Opaque;
    type Event = Opaque;
    type State = Opaque;
    type Shared = Opaque;
    type Player = Opaque;
}

impl Game for Sandbox {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup
            .kind(
                Kind::new("walker")
                    .max_speed(WALKING_SPEED)
                    .seen_by_everyone(),
            )
            .kind(Kind::new("crate").heading().rewindable())
            .kind(
                Kind::new("drone")
                    .three_d()
                    .precision(0.001)
                    .rotation(Rotation::Full, 0.1)
                    .seen_by_everyone(),
            )
            .kind(Kind::new("bullet").extrapolated())
            .kind(Kind::new("diary").seen_by_owner())
            .map("field", b"grass", Vec::new())
            .map("city", &large_map(), Vec::new());
        Ok(Self::default())
    }

    fn admit(&self, _: &Room<Self>, joining: &Joining) -> Result<(), String> {
        if joining.options["hat"] == "crown" {
            Err("no crowns".into())
        } else {
            Ok(())
        }
    }

    fn check_chat(&mut self, _: &mut Room<Self>, line: Chat) -> Result<Option<Chat>, RoomError> {
        Ok(self.check_chat.unwrap_or(Some)(line))
    }

    fn check_move(&self, _: &Room<Self>, attempt: &Move) -> Passage {
        if attempt.to.position.y < -10.0 {
            Passage::Blocked
        } else {
            Passage::Straight
        }
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            match input {
                Input::Loaded(seat) => {
                    self.walkers.insert(
                        seat,
                        room.spawn_owned(seat, "walker", Transform::default(), bytes(""))?,
                    );
                }
                Input::Command(command) => {
                    self.rewinds.extend(
                        self.target
                            .map(|target| room.rewind(command.origin, target)),
                    );
                    self.commands.push(command);
                }
                Input::MoveRefused(_, refusal) => self.refusals.push(refusal),
                Input::Joined(_) => self.presence.push("joined"),
                Input::Dropped(_) => self.presence.push("dropped"),
                Input::Resumed(_) => self.presence.push("resumed"),
                Input::Left(_) => self.presence.push("left"),
                Input::TeamChanged(_) => self.presence.push("changed teams"),
                Input::SpectatorJoined(_) => self.presence.push("came to watch"),
                Input::SpectatorLeft(_) => self.presence.push("stopped watching"),
                _ => {}
            }
        }
        for (&id, &velocity) in &self.velocities {
            let Some(from) = room.entity(id).map(|entity| entity.transform()) else {
                continue;
            };
            let to = Transform {
                position: from.position + velocity * room.dt(),
                velocity,
                ..from
            };
            room.set_transform(id, to)?;
        }
        for (&id, &rate) in &self.spins {
            let Some(from) = room.entity(id).map(|entity| entity.transform()) else {
                continue;
            };
            room.set_transform(id, from.facing(from.heading() + rate * room.dt()))?;
        }
        Ok(())
    }
}

pub fn large_map() -> Vec<u8> {
    (0..300_000_u32)
        .map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8)
        .collect()
}

pub fn bytes(text: &str) -> Opaque {
    Opaque(text.into())
}

pub fn bad_link() -> LinkConditions {
    LinkConditions::new(60, 70, 20.0).duplicates_percent(5.0)
}

pub fn slow_link() -> LinkConditions {
    LinkConditions::new(100, 0, 0.0)
}

/// Shorthands that keep stories short.
pub trait Story {
    fn room_mut(&mut self) -> &mut Room<Sandbox>;
    /// Joins, and waits for a body.
    fn enter(&mut self, link: LinkConditions) -> SeatId;
    /// Joins, and waits until they have loaded.
    fn watch(&mut self) -> SeatId;
    fn put(&mut self, kind: &str, x: f32, y: f32) -> EntityId;
    /// The lines of chat that a seat has been sent, with those for a team in brackets.
    fn heard(&self, seat: SeatId) -> Vec<String>;
    fn push(&mut self, entity: EntityId, velocity: Vec2);
    fn stop(&mut self, entity: EntityId);
    /// Makes a player's client walk at this velocity, as a game would.
    fn walk(&mut self, seat: SeatId, velocity: Vec2);
    fn true_xy(&self, entity: EntityId) -> Vec2;
    fn drawn_xy(&self, seat: SeatId, entity: EntityId) -> Option<Vec2>;
    fn expect_within(&mut self, limit: Duration, condition: impl FnMut(&Lab<Sandbox>) -> bool);
}

pub fn open(seed: u64) -> Lab<Sandbox> {
    Lab::load("", seed).unwrap()
}

impl Story for Lab<Sandbox> {
    fn room_mut(&mut self) -> &mut Room<Sandbox> {
        self.game_mut().1
    }

    fn enter(&mut self, link: LinkConditions) -> SeatId {
        let seat = self.join(PlayerSetup::on(link).drifting(200.0)).unwrap();
        self.expect_within(60 * SECOND, |lab| lab.replica(seat).own_entity().is_some());
        seat
    }

    fn put(&mut self, kind: &str, x: f32, y: f32) -> EntityId {
        self.room_mut()
            .spawn(kind, Transform::at(Vec2::new(x, y)), bytes(""))
            .unwrap()
    }

    fn watch(&mut self) -> SeatId {
        let seat = self.join(PlayerSetup::default().spectating()).unwrap();
        self.expect_within(60 * SECOND, |lab| lab.replica(seat).is_loaded());
        seat
    }

    fn heard(&self, seat: SeatId) -> Vec<String> {
        let lines = self.events(seat).filter_map(|event| match event {
            Event::Chat { text, .. } => Some(text.clone()),
            Event::TeamChat { text, .. } => Some(format!("[{text}]")),
            _ => None,
        });
        lines.collect()
    }

    fn push(&mut self, entity: EntityId, velocity: Vec2) {
        self.game_mut()
            .0
            .velocities
            .insert(entity, velocity.extend(0.0));
    }

    fn stop(&mut self, entity: EntityId) {
        self.game_mut().0.velocities.remove(&entity);
    }

    fn walk(&mut self, seat: SeatId, velocity: Vec2) {
        self.drive(seat, move |replica: &mut Replica<Sandbox>, dt, _| {
            if let Some(me) = replica.own_entity() {
                replica
                    .report_move(me.id(), Transform::at(me.transform().xy() + velocity * dt))
                    .unwrap();
            }
        });
    }

    fn true_xy(&self, entity: EntityId) -> Vec2 {
        self.room().entity(entity).unwrap().transform().xy()
    }

    fn drawn_xy(&self, seat: SeatId, entity: EntityId) -> Option<Vec2> {
        Some(self.replica(seat).entity(entity)?.transform().xy())
    }

    #[track_caller]
    fn expect_within(&mut self, limit: Duration, condition: impl FnMut(&Lab<Sandbox>) -> bool) {
        assert!(
            self.run_until(limit, condition),
            "not within {limit:?}; the game's failure: {:?}",
            self.failure()
        );
        assert_eq!(self.malformed_packets(), 0);
    }
}

/// Whether two points are the same to the default precision.
pub fn same(drawn: Option<Vec2>, truth: Vec2) -> bool {
    drawn.is_some_and(|drawn| drawn.abs_diff_eq(truth, 0.005_1))
}
