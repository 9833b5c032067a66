//! Running a game's step on the room's predicted entities.

use std::collections::BTreeMap;

use tickwire_wire::{
    Body, EntityId, MAX_PREDICTED, PlayerInput, Predicted, PredictedStep, Prediction,
};

use crate::engine::Engine;
use crate::room::check_size;
use crate::state::{self, RoomState};
use crate::{Command, RoomError};

/// Something that a [`Predicted`] step tells the rules of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepEvent<E> {
    /// The body that it is about.
    pub entity: EntityId,
    /// The event.
    pub body: E,
    /// What that body's owner pressed in this tick, if anything. Its `origin` serves
    /// [`Room::rewind`](crate::Room::rewind), `answer` and `refuse`.
    pub press: Option<Command<PlayerInput>>,
}

pub(crate) fn step<P: Predicted>(
    engine: &mut Engine,
    world: &P::World,
) -> Result<Vec<StepEvent<P::StepEvent>>, RoomError> {
    let state = &mut engine.state;
    if state.stepped_in == Some(state.tick) {
        return Ok(Vec::new());
    }
    let entities = state.entities.predicted();
    check_count(&entities)?;
    let bodies = entities.iter().map(|entity| body_of::<P>(entity, state));
    let mut bodies: Vec<_> = bodies.collect();

    let events = match &mut engine.step_audit {
        Some(audit) => audit.run::<P>(world, state, &mut bodies),
        None => PredictedStep::<P>::run(world, state.tick, state.tick_rate(), &mut bodies),
    };

    bodies.iter().try_for_each(|body| check_size(&body.state))?;
    let now = state.now();
    for body in bodies {
        let entity = state.entities.require(body.id())?;
        let (_, layout) = state.blueprint.kind(entity.kind);
        entity.finish_step(&body.transform, body.is_teleported(), layout, now);
        entity.state.set(body.state);
    }
    state.stepped_in = Some(state.tick);
    let events = events.into_iter().map(|(entity, body)| StepEvent {
        entity,
        body,
        press: press_behind(entity, state),
    });
    Ok(events.collect())
}

/// It starts from what travels, as clients do, even if the rules have set something finer.
fn body_of<P: Predicted>(entity: &state::Body, state: &RoomState) -> Body<P::State> {
    let (_, layout) = state.blueprint.kind(entity.kind);
    let owner = entity.control.owner;
    let mut body = Body::new(
        entity.id,
        state.blueprint.kind_names[usize::from(entity.kind)].clone(),
        owner,
        layout.restore(&entity.motion.pose),
        entity.state.get::<P::State>().clone(),
    );
    if let Some(player) = owner.and_then(|owner| state.players.present(owner)) {
        body.input = player.inputs.current();
    }
    body
}

fn press_behind(entity: EntityId, state: &RoomState) -> Option<Command<PlayerInput>> {
    let seat = state.entities.get(entity)?.control.owner?;
    let player = state.players.present(seat)?;
    player.inputs.press(seat, state.tick_rate())
}

/// Counts as if everyone saw everything, so that where players walk cannot make a step fail.
fn check_count(entities: &[&state::Body]) -> Result<(), RoomError> {
    if entities.len() <= MAX_PREDICTED {
        return Ok(());
    }
    let mut by_everyone = 0;
    let mut by_owner = BTreeMap::<_, usize>::new();
    for entity in entities {
        match (entity.prediction, entity.control.owner) {
            (Prediction::Owner, Some(owner)) => *by_owner.entry(owner).or_default() += 1,
            (Prediction::Owner, None) => {}
            _ => by_everyone += 1,
        }
    }
    RoomError::within(
        "the number of entities that a player predicts",
        by_everyone + by_owner.into_values().max().unwrap_or(0),
        MAX_PREDICTED,
    )
}
