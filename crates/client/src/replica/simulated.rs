//! What a replica offers for simulated objects.

use std::ops::Range;

use tickwire_wire::{Schema, StepRecord};

use super::Replica;
use crate::simulated::{Audit, Instruction};

impl<S: Schema> Replica<S> {
    /// The ticks up to this frame that simulated objects have yet to run.
    pub fn due_ticks(&self) -> Range<u64> {
        let Some(present) = self.present_tick() else { return 0..0 };
        self.schedule.lived().map_or(present, |lived| lived + 1)..present + 1
    }

    /// The next thing to do to bring simulated objects up to the tick `until`, or to the present if that is sooner.
    ///
    /// It is for a client that runs the rule itself; a [`Simulation`](crate::simulated::Simulation) calls it for one
    /// that does not. Call it until it gives `None` in each frame.
    pub fn poll_simulated(&mut self, until: u64) -> Option<Instruction> {
        self.schedule.poll(until.min(self.present_tick()?))
    }

    /// The confirmed steps that have been run since the last call, for the lab. None are kept before the first.
    #[doc(hidden)]
    pub fn take_step_records(&mut self) -> Vec<StepRecord> {
        self.audit.records.replace(Vec::new()).unwrap_or_default()
    }

    pub(crate) fn audit(&mut self) -> &mut Audit {
        &mut self.audit
    }

    fn present_tick(&self) -> Option<u64> {
        self.now.map(|now| now.tick(self.info.tick_rate))
    }
}
