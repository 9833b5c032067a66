//! The store of a room's entities.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tickwire_codec::WorkingSet;
use tickwire_codec::snapshot::MAX_GAP;
use tickwire_wire::{EntityId, Prediction, SeatId, Time};

use super::{Addressees, Body};
use crate::{RoomError, checkpoint};

const MAX_ENTITIES: usize = 100_000;

/// Entities at fixed indices, which views keep so that they need not look them up.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Entities {
    bodies: Vec<Option<Body>>,
    free: Vec<u32>,
    #[serde(skip)]
    indices: FxHashMap<EntityId, u32>,
    last_id: u32,
    /// Those that have gone in this tick, since an event can still be about one.
    #[serde(skip)]
    despawned: FxHashMap<EntityId, Addressees>,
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
        (0..)
            .zip(&self.bodies)
            .filter_map(|(index, body)| Some((index, body.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        self.bodies.iter_mut().flatten()
    }

    /// Finds each entity's index, after they have been read from a checkpoint.
    pub fn reindex(&mut self) {
        self.indices = self.iter().map(|(index, body)| (body.id, index)).collect();
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.bodies[..]);
        // Several share a line.
        let indices = self.indices.values().step_by(4);
        set.add_each(indices, |index, set| set.add(index));
        set.add_each(self.bodies.iter().flatten(), Body::note_working_set);
    }

    pub fn skip_ids(&mut self, count: u32) {
        self.last_id = checkpoint::skip(self.last_id, count);
    }

    /// Those of predicted kinds, in the order of their ids.
    pub fn predicted(&self) -> Vec<&Body> {
        let all = self.bodies.iter().flatten();
        let mut predicted: Vec<_> = all
            .filter(|body| body.prediction != Prediction::None)
            .collect();
        predicted.sort_unstable_by_key(|body| body.id);
        predicted
    }

    /// The entity at an index, if it is still that one.
    #[inline]
    pub fn at(&self, index: u32, id: EntityId) -> Option<&Body> {
        self.bodies
            .get(index as usize)?
            .as_ref()
            .filter(|body| body.id == id)
    }

    pub fn get(&self, id: EntityId) -> Option<&Body> {
        self.at(*self.indices.get(&id)?, id)
    }

    /// Who sees an entity, or did when it was despawned in this tick.
    pub fn addressees(&self, id: EntityId) -> Option<Addressees> {
        let despawned = || self.despawned.get(&id).copied();
        self.get(id).map(Body::addressees).or_else(despawned)
    }

    pub fn require(&mut self, id: EntityId) -> Result<&mut Body, RoomError> {
        let body = self
            .indices
            .get(&id)
            .and_then(|index| self.bodies[*index as usize].as_mut());
        body.ok_or(RoomError::NoEntity(id))
    }

    /// Marks as at rest what the game has not moved in this tick, and what a silent owner can no
    /// longer move far.
    pub fn settle(&mut self, now: Time) {
        self.despawned.clear();
        let is_still = |body: &Body| {
            body.motion.at
                < if body.reporter().is_some() {
                    now - MAX_GAP
                } else {
                    now
                }
        };
        self.iter_mut()
            .filter(|body| is_still(body))
            .for_each(Body::come_to_rest);
    }

    /// A client that has restarted counts its commands from the start again.
    pub fn forget_commands_of(&mut self, seat: SeatId) {
        for body in self.iter_mut() {
            body.answers.take_if(|(sender, _)| *sender == seat);
        }
    }

    /// The id for the next entity to be inserted.
    pub(super) fn next_id(&self) -> EntityId {
        EntityId(self.last_id + 1)
    }

    pub(super) fn insert(&mut self, body: Body) -> Result<(), RoomError> {
        RoomError::within("the number of entities", self.len() + 1, MAX_ENTITIES)?;
        RoomError::within(
            "the number of entities ever spawned",
            body.id.0 as usize,
            EntityId::LAST_REAL.0 as usize,
        )?;
        self.last_id = body.id.0;
        let index = self.free.pop().unwrap_or_else(|| {
            self.bodies.push(None);
            self.bodies.len() as u32 - 1
        });
        self.indices.insert(body.id, index);
        self.bodies[index as usize] = Some(body);
        Ok(())
    }

    pub(super) fn remove(&mut self, id: EntityId) -> Option<Body> {
        let index = self.indices.remove(&id)?;
        self.free.push(index);
        let body = self.bodies[index as usize].take()?;
        self.despawned.insert(id, body.addressees());
        Some(body)
    }
}
