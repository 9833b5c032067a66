//! A game's entities.

use std::marker::PhantomData;
use std::ops::Range;

use glam::Vec3;
use tickwire_wire::{
    EntityId, MAX_STATE_BYTES, Payload, Predicted, Schema, SeatId, Time, Transform,
};

use super::{Room, changed};
use crate::state::{Body, Subject, Synced};
use crate::{Audience, MoveLimits, Origin, RoomError, StepEvent, lag_compensation, prediction};

/// One entity, to read.
pub struct Entity<'a, S> {
    body: &'a Body,
    kind: &'a str,
    schema: PhantomData<fn() -> S>,
}

impl<'a, S: Schema> Entity<'a, S> {
    /// Its id.
    pub fn id(&self) -> EntityId {
        self.body.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'a str {
        self.kind
    }

    /// Where it is: as the game last set it, not rounded, or as its owner last reported.
    pub fn transform(&self) -> Transform {
        self.body.transform
    }

    /// When it got there.
    pub fn moved_at(&self) -> Time {
        self.body.motion.at
    }

    /// How many times it has been teleported. The count wraps.
    pub fn teleports(&self) -> u8 {
        self.body.motion.epoch
    }

    /// The game's data.
    pub fn state(&self) -> &'a S::State {
        self.body.state.get()
    }

    /// The player who moves it, or `None` if the game does.
    pub fn owner(&self) -> Option<SeatId> {
        self.body.control.owner
    }

    /// Who sees it, beside its owner.
    pub fn audience(&self) -> Audience {
        self.body.audience
    }
}

impl<S: Schema> Room<S> {
    /// Makes an entity that the game moves. A room holds at most 100,000.
    pub fn spawn(
        &mut self,
        kind: &str,
        transform: Transform,
        state: S::State,
    ) -> Result<EntityId, RoomError> {
        check_size(&state)?;
        self.engine.state.spawn(kind, transform, Synced::new(state))
    }

    /// Makes an entity that a player moves: with their inputs if its kind is predicted, and otherwise
    /// with their reports. They look from it if they have no viewpoint, or lost
    /// theirs with an entity.
    pub fn spawn_owned(
        &mut self,
        owner: SeatId,
        kind: &str,
        transform: Transform,
        state: S::State,
    ) -> Result<EntityId, RoomError> {
        self.engine.state.players.require(owner)?.check_can_own()?;
        let id = self.spawn(kind, transform, state)?;
        self.set_owner(id, Some(owner)).map(|()| id)
    }

    /// Marks an entity spawned in this tick as the answer to a command, so that it replaces the
    /// sender's prediction.
    pub fn answer(&mut self, origin: Origin, entity: EntityId) -> Result<(), RoomError> {
        self.engine.state.entities.require(entity)?.answers = Some((origin.seat, origin.key));
        Ok(())
    }

    /// Removes an entity. It returns false if there was none.
    pub fn despawn(&mut self, entity: EntityId) -> bool {
        self.engine.state.despawn(entity)
    }

    /// One entity.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_, S>> {
        self.engine
            .state
            .entities
            .get(id)
            .map(|body| self.entity_of(body))
    }

    /// Every entity, in an order that is the same on every run.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_, S>> {
        self.engine
            .state
            .entities
            .iter()
            .map(|(_, body)| self.entity_of(body))
    }

    /// Moves an entity. If it has an owner, this pushes it: their own moves still count, so it can
    /// be done at each tick.
    ///
    /// To put an owned entity exactly somewhere, use [`teleport`](Self::teleport). A jump of more
    /// than its kind's `snap_distance` does so too.
    pub fn set_transform(
        &mut self,
        entity: EntityId,
        transform: Transform,
    ) -> Result<(), RoomError> {
        self.engine.move_entity(entity, transform, false)
    }

    /// Moves an entity so that nobody draws it on the way.
    pub fn teleport(&mut self, entity: EntityId, transform: Transform) -> Result<(), RoomError> {
        self.engine.move_entity(entity, transform, true)
    }

    /// Replaces an entity's state, of at most 512 bytes. It is sent only if it differs.
    pub fn set_state(&mut self, entity: EntityId, state: S::State) -> Result<(), RoomError> {
        check_size(&state)?;
        self.engine.state.entities.require(entity)?.state.set(state);
        Ok(())
    }

    /// Changes part of an entity's state.
    pub fn update_state(
        &mut self,
        entity: EntityId,
        change: impl FnOnce(&mut S::State),
    ) -> Result<(), RoomError> {
        let state = changed(
            self.engine.state.entities.require(entity)?.state.get(),
            change,
        );
        self.set_state(entity, state)
    }

    /// Changes who sees an entity, which at first its kind decides. Its owner always does.
    ///
    /// Nothing is sent before the tick ends, so an entity that is hidden in the tick of its spawn is
    /// never seen.
    #[doc(alias = "fog of war")]
    pub fn set_audience(
        &mut self,
        entity: EntityId,
        audience: impl Into<Audience>,
    ) -> Result<(), RoomError> {
        self.engine.state.entities.require(entity)?.audience = audience.into();
        Ok(())
    }

    /// Gives an entity a second state, of any type and at most 512 bytes, for those of an audience
    /// who see it. It is sent reliably whenever it differs, so keep it slow to change.
    pub fn set_private_state(
        &mut self,
        entity: EntityId,
        audience: impl Into<Audience>,
        state: &impl Payload,
    ) -> Result<(), RoomError> {
        check_size(state)?;
        self.engine.state.entities.require(entity)?;
        let states = &mut self.engine.state.private_states;
        states.set(Subject::Entity(entity), audience.into(), state.to_bytes());
        Ok(())
    }

    /// Takes an entity's private state away, if it has one.
    pub fn clear_private_state(&mut self, entity: EntityId) {
        self.engine
            .state
            .private_states
            .remove(Subject::Entity(entity));
    }

    /// Hands an entity to a player, who may own up to 1,000, or takes it back.
    pub fn set_owner(&mut self, entity: EntityId, owner: Option<SeatId>) -> Result<(), RoomError> {
        self.engine.state.set_owner(entity, owner)
    }

    /// Replaces the limits of an entity's kind for the moves that its owner dates within `during`.
    ///
    /// The last eight calls count, and where they overlap the last wins. The owner hears of a
    /// change a round trip late, so start lower limits late and end higher ones late.
    pub fn set_move_limits(
        &mut self,
        entity: EntityId,
        limits: MoveLimits,
        during: Range<Time>,
    ) -> Result<(), RoomError> {
        self.engine
            .state
            .entities
            .require(entity)?
            .validator
            .get_or_insert_default()
            .grant(limits, during);
        Ok(())
    }

    /// Where the sender of a command saw an entity when they sent it, or `None` if they could not
    /// see it.
    ///
    /// It goes back by their round trip, up to the mode's `max_rewind`, and by how far in the past
    /// they drew the entity, up to two of its updates and a quarter of a second. A kind that is not
    /// rewindable is where it is now.
    #[doc(alias = "lag compensation")]
    pub fn rewind(&self, origin: Origin, entity: EntityId) -> Option<Vec3> {
        lag_compensation::rewind(&self.engine.state, &self.engine.replicator, origin, entity)
    }

    fn entity_of<'a>(&'a self, body: &'a Body) -> Entity<'a, S> {
        Entity {
            body,
            kind: &self.engine.state.blueprint.kinds[usize::from(body.kind)].name,
            schema: PhantomData,
        }
    }
}

impl<P: Predicted> Room<P> {
    /// Moves every entity of a predicted kind on by this tick, with the players' inputs, and gives
    /// what happened. A second call in one tick does nothing.
    ///
    /// Call it in every tick, since clients do. To hold bodies still, say so in their states. The
    /// rules may change any body before or after it, and clients roll back when they hear.
    ///
    /// It fails if one player could have more than 256 entities to predict, or if a step leaves a
    /// state over 512 bytes.
    pub fn step(&mut self, world: &P::World) -> Result<Vec<StepEvent<P::StepEvent>>, RoomError> {
        prediction::step::<P>(&mut self.engine, world)
    }
}

pub(crate) fn check_size(state: &impl Payload) -> Result<(), RoomError> {
    RoomError::within(
        "the bytes of an entity's state",
        state.byte_len(),
        MAX_STATE_BYTES,
    )
}
