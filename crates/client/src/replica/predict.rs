//! What a replica does for predicted kinds: it takes the room's sets and the player's inputs, and
//! draws the bodies between their ticks.

use tickwire_codec::packet::Probe;
use tickwire_codec::prediction::{SetPart, SetReceiver};
use tickwire_wire::{Payload, PlayerInput, Predicted, PredictedStep, Schema, Time};

use super::Replica;
use super::entity::MovedBy;
use super::scene::Scene;
use crate::motion::Keyframe;
use crate::prediction::{KnownInputs, PredictedBody, Predictor};
use crate::{DueStep, Event, PredictionAudit, StepEvent};

/// What a replica has only in a room with predicted kinds.
pub(super) struct Prediction<S: Schema> {
    pub sets: SetReceiver,
    pub predictor: Predictor<S::State>,
    pub stage: Stage,
    /// When the frame that has not sent its packets yet began, on the local clock.
    pub frame_began_at: Option<Time>,
}

/// How far a frame has come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    AwaitingInput,
    Stepping { draw_at: Time },
    Drawn,
}

impl<S: Schema> Prediction<S> {
    pub fn new(scene: &Scene<S>, tick_rate: u32) -> Option<Box<Self>> {
        if !scene.kinds.iter().any(|info| info.kind.is_predicted()) {
            return None;
        }
        let names = scene.kinds.iter().map(|info| info.name.clone());
        Some(Box::new(Self {
            sets: SetReceiver::default(),
            predictor: Predictor::new(scene.seat, tick_rate, names.collect()),
            stage: Stage::Drawn,
            frame_began_at: None,
        }))
    }
}

impl<P: Predicted> Replica<P> {
    /// Gives this frame's input, runs the game's step for the ticks that are due, and moves the
    /// predicted entities to where they are drawn. Call it once in each frame, before drawing.
    ///
    /// A press is for one frame, and waits if no tick begins in it. The events are those of ticks
    /// that have run for the first time, so a rollback repeats no sound or effect.
    pub fn step(&mut self, world: &P::World, input: PlayerInput) -> Vec<StepEvent<P::StepEvent>> {
        let seat = self.seat();
        let tick_rate = self.info.tick_rate;
        let mut events = Vec::new();
        self.set_input(input);
        while let Some(step) = self.poll_step() {
            let happened = PredictedStep::<P>::run(world, step.tick, tick_rate, step.bodies);
            for (entity, body) in happened.into_iter().filter(|_| !step.is_replay) {
                let mut bodies = step.bodies.iter();
                let is_own = bodies.any(|it| it.id() == entity && it.owner() == Some(seat));
                events.push(StepEvent {
                    entity,
                    body,
                    tick: step.tick,
                    key: step.key.filter(|_| is_own),
                });
            }
        }
        events
    }
}

/// Predicted kinds, for a client that runs the step itself. [`step`](Self::step) calls these for one
/// that does not.
impl<S: Schema> Replica<S> {
    /// Gives this frame's input. Only the first call in a frame counts, and none before the client
    /// has loaded.
    pub fn set_input(&mut self, input: PlayerInput) {
        let now = self.now.filter(|_| self.is_loaded());
        if let Some((prediction, now)) = self.prediction.as_mut().zip(now)
            && prediction.stage == Stage::AwaitingInput
        {
            let draw_at = prediction
                .predictor
                .begin_frame(input, now, self.dt, self.drawn_at);
            prediction.stage = Stage::Stepping { draw_at };
        }
    }

    /// The next step to run, after [`set_input`](Self::set_input). The next call takes its bodies as
    /// they have been left. Call it until it gives `None`, which moves the entities to where they are
    /// drawn.
    pub fn poll_step(&mut self) -> Option<DueStep<'_, S::State>> {
        let prediction = self.prediction.as_mut()?;
        let Stage::Stepping { draw_at } = prediction.stage else {
            return None;
        };
        if !prediction.predictor.advance(&self.scene.layouts) {
            prediction.stage = Stage::Drawn;
            self.draw_predicted(draw_at);
        }
        self.due_step()
    }

    /// The step that [`poll_step`](Self::poll_step) gave last in this frame, for the C API, which
    /// cannot keep a borrow between two calls.
    #[doc(hidden)]
    pub fn due_step(&mut self) -> Option<DueStep<'_, S::State>> {
        let prediction = self.prediction.as_mut()?;
        let is_stepping = matches!(prediction.stage, Stage::Stepping { .. });
        prediction.predictor.due_step().filter(|_| is_stepping)
    }

    /// What has been predicted since the last call, for the lab. Nothing is kept before the first.
    #[doc(hidden)]
    pub fn take_prediction_audit(&mut self) -> PredictionAudit {
        let audit = self.prediction.as_mut().map(|it| &mut it.predictor.audit);
        audit
            .and_then(|audit| audit.replace(PredictionAudit::default()))
            .unwrap_or_default()
    }

    /// Learns from a packet that left the room at `sent_at`, on the room's clock.
    pub(super) fn time_uplink(&mut self, probe: Probe, sent_at: Time) {
        let left_at = self.clock.estimate(probe.sent_at);
        if let Some((prediction, left_at)) = self.prediction.as_mut().zip(left_at) {
            let arrived_at = sent_at - probe.held;
            prediction
                .predictor
                .handle_transit(arrived_at.seconds_since(left_at));
        }
    }

    pub(super) fn handle_set_part(&mut self, part: SetPart, tick: u64) {
        let Some(prediction) = &mut self.prediction else {
            return;
        };
        let whole = prediction.sets.accept(part);
        let Some(set) = whole.filter(|_| prediction.predictor.is_news(tick)) else {
            return;
        };
        let at = Time::of_tick(tick, self.info.tick_rate);
        let mut bodies = Vec::with_capacity(set.len());
        for sent in set {
            let Some(state) = S::State::from_bytes(&sent.state) else {
                return self.events.push(Event::Unreadable("an entity's state"));
            };
            // This is what is drawn if the game runs no step, and what `received` gives.
            if let Some(entity) = self.scene.entities.get_mut(&sent.id) {
                let keyframe = Keyframe {
                    at,
                    transform: self.scene.layouts[usize::from(sent.kind)].restore(&sent.pose),
                    resting: false,
                    far: false,
                    epoch: sent.epoch,
                };
                entity.track.insert(keyframe, at < entity.received().1);
                entity.set_state_from(at, state.clone());
            }
            bodies.push(PredictedBody {
                id: sent.id,
                kind: sent.kind,
                owner: sent.owner,
                epoch: sent.epoch,
                pose: sent.pose,
                state,
                inputs: KnownInputs {
                    held: sent.input,
                    changes: sent.changes.clone(),
                },
            });
        }
        prediction.predictor.handle_set(tick, bodies);
    }

    fn draw_predicted(&mut self, draw_at: Time) {
        let frame = self.frame();
        let Some(prediction) = &mut self.prediction else {
            return;
        };
        let scene = &mut self.scene;
        let mut corrections = Vec::new();
        for entity in scene.entities.values_mut() {
            if !matches!(entity.moved_by, MovedBy::Step { .. }) {
                continue;
            }
            let history = prediction.predictor.history();
            let drawing = &scene.kinds[entity.kind_index()].kind.drawing;
            let drawn = entity.draw_predicted(history, draw_at, &scene.layouts, drawing, frame);
            scene.snaps += u64::from(drawn.snapped);
            if drawn.corrected_by > 0.0 && prediction.predictor.audit.is_some() {
                corrections.push((entity.id, drawn.corrected_by));
            }
        }
        if let Some(audit) = &mut prediction.predictor.audit {
            audit.corrections.extend(corrections);
        }
    }
}
