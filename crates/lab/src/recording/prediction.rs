//! Comparing what players predict with what the room then does.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use glam::Vec3;
use tickwire_client::PredictionAudit;
use tickwire_wire::{EntityId, StepTrace, Time};

use super::truth::Truth;
use crate::Divergence;

/// Longer than a client predicts ahead and a room waits to run a step again, at any tick rate.
const TICKS_KEPT: u64 = 512;

#[derive(Default)]
pub(super) struct Predictions {
    /// The first answer that a step gave for each tick and state.
    answers: BTreeMap<(u64, u64), Vec<(EntityId, u64)>>,
    /// Where players have predicted their own bodies, at ticks that the room has not passed.
    unjudged: VecDeque<(u64, EntityId, Vec3)>,
    pub own_errors: Vec<f32>,
    pub corrections: Vec<f32>,
    pub compared: u64,
    pub differing: u64,
    pub first_divergence: Option<Divergence>,
}

impl Predictions {
    pub fn add_audit(&mut self, audit: PredictionAudit) {
        self.add_traces(audit.traces);
        self.unjudged.extend(audit.own_positions);
        let distances = audit.corrections.iter().map(|(_, distance)| distance);
        self.corrections.extend(distances);
    }

    pub fn add_traces(&mut self, traces: Vec<StepTrace>) {
        for StepTrace {
            tick,
            before,
            after,
        } in traces
        {
            let first = match self.answers.entry((tick, before)) {
                Entry::Vacant(place) => {
                    place.insert(after);
                    continue;
                }
                Entry::Occupied(first) => first.into_mut(),
            };
            self.compared += 1;
            let Some(((entity, _), _)) = first.iter().zip(&after).find(|(a, b)| a != b) else {
                continue;
            };
            self.differing += 1;
            if self.first_divergence.is_none_or(|known| tick < known.tick) {
                self.first_divergence = Some(Divergence {
                    tick,
                    entity: entity.0,
                });
            }
        }
    }

    /// Judges the predictions for the ticks before `tick`, which the room has just run.
    pub fn judge(&mut self, truth: &Truth, tick: u64, tick_rate: u32) {
        while let Some((at, entity, predicted)) = self.unjudged.pop_front_if(|(at, ..)| *at < tick)
        {
            if let Some((position, _)) = truth.at(entity, Time::of_tick(at, tick_rate)) {
                self.own_errors.push(predicted.distance(position));
            }
        }
        while let Some(oldest) = self
            .answers
            .first_entry()
            .filter(|it| it.key().0 + TICKS_KEPT < tick)
        {
            oldest.remove();
        }
    }
}
