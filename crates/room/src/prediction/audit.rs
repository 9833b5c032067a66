//! Running each step twice, so that the lab can tell whether it gives two answers for one state.

use std::any::Any;
use std::collections::VecDeque;

use tickwire_wire::{Body, EntityId, Predicted, PredictedStep, StepTrace};

use crate::state::RoomState;

/// A step is run again after this many others, by when a clock or a cache has moved on.
const RERUN_AFTER: usize = 16;

#[derive(Default)]
pub(crate) struct StepAudit {
    traces: Vec<StepTrace>,
    /// Each recent step's tick, and the bodies that it was given.
    recent: VecDeque<(u64, Box<dyn Any + Send>)>,
    map_serial: u32,
}

impl StepAudit {
    pub fn take_traces(&mut self) -> Vec<StepTrace> {
        std::mem::take(&mut self.traces)
    }

    /// Runs this tick's step, and an earlier one again.
    pub(super) fn run<P: Predicted>(
        &mut self,
        world: &P::World,
        state: &RoomState,
        bodies: &mut [Body<P::State>],
    ) -> Vec<(EntityId, P::StepEvent)> {
        // Another map is another world.
        if std::mem::replace(&mut self.map_serial, state.map_serial()) != state.map_serial() {
            self.recent.clear();
        }
        if self.recent.len() == RERUN_AFTER
            && let Some((tick, earlier)) = self.recent.pop_front()
            && let Ok(mut earlier) = earlier.downcast::<Vec<Body<P::State>>>()
        {
            self.trace::<P>(world, tick, state.tick_rate(), &mut earlier);
        }
        self.recent
            .push_back((state.tick, Box::new(bodies.to_vec())));
        self.trace::<P>(world, state.tick, state.tick_rate(), bodies)
    }

    fn trace<P: Predicted>(
        &mut self,
        world: &P::World,
        tick: u64,
        tick_rate: u32,
        bodies: &mut [Body<P::State>],
    ) -> Vec<(EntityId, P::StepEvent)> {
        let trace = StepTrace::begin(tick, bodies);
        let events = PredictedStep::<P>::run(world, tick, tick_rate, bodies);
        self.traces.push(trace.end(bodies));
        events
    }
}
