//! The Predicted model: one step that the room runs, and that clients run ahead of it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::{EntityId, Payload, PlayerInput, Schema, SeatId, Transform};

/// The most entities that one player predicts at once.
pub const MAX_PREDICTED: usize = 256;

/// The part of a game's rules that both ends run: how its predicted kinds move in one tick.
///
/// A client runs each tick several times, so a step must follow from its arguments alone: no clock,
/// hash map order or randomness, and nothing kept from the step before. One that differs a little
/// between machines costs small corrections, and nothing worse.
#[doc(alias = "rollback")]
pub trait Predicted: Schema + Sized {
    /// What never changes and every end has, such as the level.
    type World;
    /// What a step tells the rules or the screen of, such as a goal or a shot. It does not travel.
    type StepEvent;

    /// Runs one tick. Afterwards each transform is rounded to its kind's precision. A body that is
    /// left beyond its kind's range, or not finite, stops where it was.
    fn step(world: &Self::World, step: &mut PredictedStep<'_, Self>);
}

/// One tick of a [`Predicted`] game.
#[non_exhaustive]
pub struct PredictedStep<'a, P: Predicted> {
    /// The tick whose state the step produces. Keep timers as ticks, so that states seldom change.
    pub tick: u64,
    /// The length of a tick, in seconds.
    pub dt: f32,
    /// In the order of their ids. The room has all of them, and a client those that it predicts.
    pub bodies: &'a mut [Body<P::State>],
    /// What has happened in this step, each with the body that it is about.
    pub events: Vec<(EntityId, P::StepEvent)>,
}

impl<'a, P: Predicted> PredictedStep<'a, P> {
    /// Runs a game's step on some bodies, and gives its events. Tests of a step can call it too.
    pub fn run(
        world: &P::World,
        tick: u64,
        tick_rate: u32,
        bodies: &'a mut [Body<P::State>],
    ) -> Vec<(EntityId, P::StepEvent)> {
        bodies.sort_by_key(Body::id);
        let mut step = Self {
            tick,
            dt: 1.0 / tick_rate as f32,
            bodies,
            events: Vec::new(),
        };
        P::step(world, &mut step);
        step.bodies.sort_by_key(Body::id);
        step.events
    }
}

/// An entity of a predicted kind, as a step sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Body<T> {
    id: EntityId,
    kind: Arc<str>,
    owner: Option<SeatId>,
    is_teleported: bool,
    /// Where it is and how it moves.
    pub transform: Transform,
    /// The entity's state, which is rolled back with it.
    pub state: T,
    /// Its owner's input for this tick, or none. Where another player's client does not know it yet,
    /// it is the last that is known, without presses.
    pub input: PlayerInput,
}

impl<T> Body<T> {
    /// A body with no input.
    pub fn new(
        id: EntityId,
        kind: impl Into<Arc<str>>,
        owner: Option<SeatId>,
        transform: Transform,
        state: T,
    ) -> Self {
        Self {
            id,
            kind: kind.into(),
            owner,
            is_teleported: false,
            transform,
            state,
            input: PlayerInput::default(),
        }
    }

    /// The entity.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The name of its kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The player whose inputs it gets.
    pub fn owner(&self) -> Option<SeatId> {
        self.owner
    }

    /// Moves it so that nobody draws it on the way.
    pub fn teleport(&mut self, transform: Transform) {
        self.transform = transform;
        self.is_teleported = true;
    }

    /// Whether this step has teleported it.
    pub fn is_teleported(&self) -> bool {
        self.is_teleported
    }
}

/// Digests of what one run of a step was given and what it made, which the lab compares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct StepTrace {
    /// The tick that it produced.
    pub tick: u64,
    /// All the bodies and inputs before it.
    pub before: u64,
    /// Each body after it, before rounding.
    pub after: Vec<(EntityId, u64)>,
}

impl StepTrace {
    /// Notes what a step is given.
    pub fn begin<T: Payload>(tick: u64, bodies: &[Body<T>]) -> Self {
        let mut hasher = DefaultHasher::new();
        for body in bodies {
            (body.id, body.owner, body.input, digest(body)).hash(&mut hasher);
        }
        Self {
            tick,
            before: hasher.finish(),
            after: Vec::new(),
        }
    }

    /// Notes what it made.
    pub fn end<T: Payload>(self, bodies: &[Body<T>]) -> Self {
        Self {
            after: bodies.iter().map(|body| (body.id, digest(body))).collect(),
            ..self
        }
    }
}

fn digest<T: Payload>(body: &Body<T>) -> u64 {
    let transform = &body.transform;
    let mut hasher = DefaultHasher::new();
    for vector in [
        transform.position,
        transform.velocity,
        transform.angular_velocity,
    ] {
        vector.to_array().map(f32::to_bits).hash(&mut hasher);
    }
    let rotation = transform.rotation.to_array();
    rotation.map(f32::to_bits).hash(&mut hasher);
    body.state.to_bytes().hash(&mut hasher);
    hasher.finish()
}
