//! The store of a room's entities, and the changes that a game can make to them.

use glam::Vec3;
use rustc_hash::FxHashMap;
use tickwire_wire::snapshot::{Control, MAX_GAP, Motion, Versions};
use tickwire_wire::{CommandKey, EntityId, Kind, MoveRefusal, SeatId, Time, Transform};

use super::pushes::Pushes;
use super::rewind::Trail;
use super::validator::MoveValidator;
use super::{Synced, World};
use crate::{RoomError, Viewpoint};

const MAX_ENTITIES: usize = 100_000;
/// The most entities that one player may own in a room.
// A little under what a client can report, which leaves slots for entities that are being handed back.
pub const MAX_OWNED: usize = 1_000;

/// An entity, as the engine keeps it.
pub(crate) struct Body {
    pub id: EntityId,
    pub kind: u8,
    pub transform: Transform,
    pub motion: Motion,
    pub state: Synced,
    pub control: Control,
    pub answers: Option<(SeatId, CommandKey)>,
    pub validator: Option<Box<MoveValidator>>,
    pub pushes: Option<Box<Pushes>>,
    pub trail: Option<Box<Trail>>,
    motion_version: u32,
    control_version: u32,
    /// The control version at the last change of owner. Corrections are no news to other players.
    owner_version: u32,
}

impl Body {
    /// The versions that matter to other players, and to its owner, who is not sent their own moves back.
    pub fn versions(&self) -> [Versions; 2] {
        let state = self.state.version();
        [
            Versions { motion: self.motion_version, state, control: self.owner_version },
            Versions { motion: 0, state, control: self.control_version },
        ]
    }

    pub fn set_motion(&mut self, transform: Transform, motion: Motion) {
        if let Some(trail) = &mut self.trail {
            trail.push(&self.motion, &motion, transform.position);
        }
        self.transform = transform;
        self.motion = motion;
        self.motion_version = self.motion_version.wrapping_add(1);
    }

    pub fn come_to_rest(&mut self) {
        if !self.motion.resting {
            self.motion.resting = true;
            self.motion_version = self.motion_version.wrapping_add(1);
        }
    }

    /// Tells the owner to go on from where the entity is, and ignores its moves until it does.
    pub fn correct(&mut self, refusal: Option<MoveRefusal>, now: Time) {
        self.control = Control { correction: self.control.correction.wrapping_add(1), refusal, ..self.control };
        self.control_version = self.control_version.wrapping_add(1);
        self.validator.get_or_insert_default().restart(now);
        self.pushes = None;
    }

    /// Whether its owner had its last correction when they made a report that names this number.
    pub fn is_current(&self, correction: u8) -> bool {
        let behind = self.control.correction.wrapping_sub(correction);
        behind == 0 || self.pushes.as_ref().is_some_and(|pushes| pushes.explain(behind))
    }

    /// The date of its last move, pushes aside.
    pub fn reported_at(&self) -> Time {
        self.pushes.as_ref().map_or(self.motion.at, |pushes| pushes.reported_at)
    }
}

/// Entities at fixed indices, which views keep so that they need not look them up.
#[derive(Default)]
pub(crate) struct Entities {
    bodies: Vec<Option<Body>>,
    free: Vec<u32>,
    indices: FxHashMap<EntityId, u32>,
    last_id: u32,
    /// The viewpoints that despawned entities left behind. Unlike those that a game chose, they give way to a new body.
    pub vacated_viewpoints: FxHashMap<SeatId, Viewpoint>,
}

impl Entities {
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// What is at each index.
    pub fn by_index(&self) -> impl Iterator<Item = Option<&Body>> {
        self.bodies.iter().map(Option::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Body)> {
        (0..).zip(&self.bodies).filter_map(|(index, body)| Some((index, body.as_ref()?)))
    }

    /// The entity at an index, if it is still that one.
    #[inline]
    pub fn at(&self, index: u32, id: EntityId) -> Option<&Body> {
        self.bodies.get(index as usize)?.as_ref().filter(|body| body.id == id)
    }

    pub fn get(&self, id: EntityId) -> Option<&Body> {
        self.at(*self.indices.get(&id)?, id)
    }

    pub fn require(&mut self, id: EntityId) -> Result<&mut Body, RoomError> {
        let body = self.indices.get(&id).and_then(|index| self.bodies[*index as usize].as_mut());
        body.ok_or(RoomError::NoEntity(id))
    }

    /// Marks as at rest what the game has not moved in this tick, and what a silent owner can no longer move far.
    pub fn settle(&mut self, now: Time) {
        let is_still = |body: &Body| body.motion.at < if body.control.owner.is_some() { now - MAX_GAP } else { now };
        self.bodies.iter_mut().flatten().filter(|body| is_still(body)).for_each(Body::come_to_rest);
    }

    /// A client that has restarted counts its commands from the start again.
    pub fn forget_commands_of(&mut self, seat: SeatId) {
        for body in self.bodies.iter_mut().flatten() {
            body.answers.take_if(|(sender, _)| *sender == seat);
        }
    }

    fn insert(&mut self, body: Body) {
        let index = self.free.pop().unwrap_or_else(|| {
            self.bodies.push(None);
            self.bodies.len() as u32 - 1
        });
        self.indices.insert(body.id, index);
        self.bodies[index as usize] = Some(body);
    }

    fn remove(&mut self, id: EntityId) -> Option<Body> {
        let index = self.indices.remove(&id)?;
        self.free.push(index);
        self.bodies[index as usize].take()
    }
}

impl World {
    pub fn spawn(&mut self, kind: &str, transform: Transform, state: Synced) -> Result<EntityId, RoomError> {
        let kinds = &self.blueprint.kinds;
        let kind = kinds.iter().position(|known| known.name == kind).ok_or_else(|| RoomError::NoKind(kind.into()))?;
        let transform = within_dimensions(transform, &kinds[kind]);
        let pose = self.blueprint.layouts[kind].quantise(&transform)?;
        let id = EntityId(self.entities.last_id + 1);
        RoomError::within("the number of entities", self.entities.len() + 1, MAX_ENTITIES)?;
        RoomError::within("the number of entities ever spawned", id.0 as usize, EntityId::LAST_REAL.0 as usize)?;
        let at = self.now();
        self.entities.last_id = id.0;
        self.entities.insert(Body {
            id,
            kind: kind as u8,
            transform,
            motion: Motion { pose, at, ..Motion::default() },
            state,
            control: Control::default(),
            answers: None,
            validator: None,
            pushes: None,
            trail: kinds[kind].rewindable.then(|| Box::new(Trail::new(at, transform.position, self.tick_length()))),
            motion_version: 1,
            control_version: 0,
            owner_version: 0,
        });
        Ok(id)
    }

    pub fn despawn(&mut self, id: EntityId) -> bool {
        let Some(body) = self.entities.remove(id) else { return false };
        if let Some(owner) = body.control.owner.and_then(|owner| self.seats.get_mut(owner)) {
            owner.owned -= 1;
        }
        self.entities.vacated_viewpoints.retain(|seat, _| self.seats.present(*seat).is_some());
        for watcher in self.seats.iter_mut().filter(|seat| seat.viewpoint == Viewpoint::Entity(id)) {
            watcher.viewpoint = Viewpoint::Point(body.transform.position);
            self.entities.vacated_viewpoints.insert(watcher.id, watcher.viewpoint);
        }
        true
    }

    pub fn despawn_where(&mut self, doomed: impl Fn(&Body) -> bool) {
        let ids: Vec<_> = self.entities.iter().filter(|(_, body)| doomed(body)).map(|(_, body)| body.id).collect();
        for id in ids {
            self.despawn(id);
        }
    }

    pub fn place(&mut self, id: EntityId, transform: Transform, teleport: bool) -> Result<(), RoomError> {
        let now = self.now();
        let mut body = self.entities.require(id)?;
        let transform = within_dimensions(transform, &self.blueprint.kinds[usize::from(body.kind)]);
        if !teleport && body.control.owner.is_some() {
            if self.push(id, transform)? {
                return Ok(());
            }
            body = self.entities.require(id)?;
        }
        let pose = self.blueprint.layouts[usize::from(body.kind)].quantise(&transform)?;
        if teleport || pose != body.motion.pose {
            let epoch = body.motion.epoch.wrapping_add(teleport.into());
            // Its owner may have nothing more to report, and others must not take this step for a velocity.
            let resting = body.control.owner.is_some() && transform == transform.stopped();
            body.set_motion(transform, Motion { pose, at: now.max(body.motion.at), epoch, resting });
        }
        body.transform = transform;
        if body.control.owner.is_some() {
            body.correct(None, now);
        }
        Ok(())
    }

    pub fn check_can_own(&mut self, seat: SeatId) -> Result<(), RoomError> {
        RoomError::within("the number of entities that a player owns", self.seats.require(seat)?.owned + 1, MAX_OWNED)
    }

    pub fn set_owner(&mut self, id: EntityId, owner: Option<SeatId>) -> Result<(), RoomError> {
        let previous = self.entities.require(id)?.control.owner;
        if previous == owner {
            return Ok(());
        }
        if let Some(owner) = owner {
            self.check_can_own(owner)?;
            let owner = self.seats.require(owner)?;
            owner.owned += 1;
            let vacated = self.entities.vacated_viewpoints.remove(&owner.id);
            if owner.viewpoint == Viewpoint::Nowhere || vacated == Some(owner.viewpoint) {
                owner.viewpoint = Viewpoint::Entity(id);
            }
        }
        if let Some(previous) = previous.and_then(|previous| self.seats.get_mut(previous)) {
            previous.owned -= 1;
        }
        let now = self.now();
        let body = self.entities.require(id)?;
        body.control.owner = owner;
        body.correct(None, now);
        body.validator.get_or_insert_default().forgive();
        body.owner_version = body.control_version;
        Ok(())
    }
}

/// A flat kind's height does not travel, so it must not count in distances either.
fn within_dimensions(transform: Transform, kind: &Kind) -> Transform {
    let flat = |vector: Vec3| if kind.dimensions == 2 { vector.with_z(0.0) } else { vector };
    Transform { position: flat(transform.position), velocity: flat(transform.velocity), ..transform }
}
