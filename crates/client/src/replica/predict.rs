//! What a replica keeps for predicted kinds: it takes the room's sets, and draws the bodies between
//! their ticks.

use tickwire_codec::prediction::{SetPart, SetReceiver};
use tickwire_wire::{Payload, Schema, Time};

use super::entity::MovedBy;
use super::events::EventQueue;
use super::scene::Scene;
use crate::Event;
use crate::motion::{Frame, Keyframe};
use crate::prediction::{KnownInputs, PredictedBody, Predictor};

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

    pub fn handle_set_part(
        &mut self,
        part: SetPart,
        tick: u64,
        at: Time,
        scene: &mut Scene<S>,
        events: &mut EventQueue<S>,
    ) {
        let whole = self.sets.accept(part);
        let Some(set) = whole.filter(|_| self.predictor.is_news(tick)) else {
            return;
        };
        let mut bodies = Vec::with_capacity(set.len());
        for sent in set {
            let Some(state) = S::State::from_bytes(&sent.state) else {
                return events.push(Event::Unreadable("an entity's state"));
            };
            // This is what is drawn if the game runs no step, and what `received` gives.
            if let Some(entity) = scene.entities.get_mut(&sent.id) {
                let keyframe = Keyframe {
                    at,
                    transform: scene.layouts[usize::from(sent.kind)].restore(&sent.pose),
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
        self.predictor.handle_set(tick, bodies);
    }

    pub fn draw(&mut self, scene: &mut Scene<S>, draw_at: Time, frame: Frame) {
        let mut corrections = Vec::new();
        for entity in scene.entities.values_mut() {
            if !matches!(entity.moved_by, MovedBy::Step { .. }) {
                continue;
            }
            let history = self.predictor.history();
            let drawing = &scene.kinds[entity.kind_index()].kind.drawing;
            let drawn = entity.draw_predicted(history, draw_at, &scene.layouts, drawing, frame);
            scene.snaps += u64::from(drawn.snapped);
            if drawn.corrected_by > 0.0 && self.predictor.audit.is_some() {
                corrections.push((entity.id, drawn.corrected_by));
            }
        }
        if let Some(audit) = &mut self.predictor.audit {
            audit.corrections.extend(corrections);
        }
    }
}
