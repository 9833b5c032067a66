//! A client's side of the Predicted model.
//!
//! The `InputClock` says how far ahead of the room to run. The `InputLog` has this player's input for
//! each of those ticks, and repeats it to the room. The `History` has the bodies at each, and goes
//! back when the room's differ. The `Predictor` holds the three, and hands out the steps to run.

mod history;
mod input_clock;
mod input_log;
mod predictor;

use std::time::Duration;

use glam::Vec3;
pub(crate) use history::{History, KnownInputs, PredictedBody};
pub(crate) use predictor::Predictor;
use tickwire_wire::{Body, CommandKey, EntityId, StepTrace};

/// Something that a step has told of. Each tick's events are given once, however often it is run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepEvent<E> {
    /// The body that it is about.
    pub entity: EntityId,
    /// The event.
    pub body: E,
    /// The tick of the step.
    pub tick: u64,
    /// If the body is this player's and they pressed something for that tick: the key that the room
    /// answers. Give it to [`Replica::predict`](crate::Replica::predict) to draw a projectile.
    pub key: Option<CommandKey>,
}

/// A step for the caller to run, from [`Replica::poll_step`](crate::Replica::poll_step).
#[derive(Debug)]
#[non_exhaustive]
pub struct DueStep<'a, T> {
    /// The tick whose state the step produces.
    pub tick: u64,
    /// It has been run before, so it must play no sounds or effects.
    pub is_replay: bool,
    /// The key that the room answers, if this player pressed something for this tick.
    pub key: Option<CommandKey>,
    /// In the order of their ids. Change their transforms and states.
    pub bodies: &'a mut [Body<T>],
}

/// How prediction is doing. All of it is 0 in a room with no predicted kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PredictionStats {
    /// How far ahead of the synced clock this client gives its inputs.
    pub lead: Duration,
    /// How long they wait in the room before their ticks, as far as this end can tell.
    pub input_buffer: Duration,
    /// How many times the room's state differed from what was predicted.
    pub rollbacks: u64,
    /// How many steps have been run again.
    pub replayed_ticks: u64,
}

/// What the lab is told of predictions.
#[derive(Clone, Debug, Default)]
pub struct PredictionAudit {
    /// Every run of the step.
    pub traces: Vec<StepTrace>,
    /// Where each tick's first run left this player's own bodies.
    pub own_positions: Vec<(u64, EntityId, Vec3)>,
    /// How far each rollback moved each body that it moved, at the time of the last frame.
    pub corrections: Vec<(EntityId, f32)>,
}
