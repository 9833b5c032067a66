//! Comparing each client's simulated objects with the room's, bit for bit, at every confirmed step.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use tickwire_wire::{SimulatedId, StepRecord};

/// A client that confirms a step more than this many ticks late is not compared.
const TICKS_KEPT: u64 = 10_000;

#[derive(Default)]
pub(super) struct Steps {
    states: BTreeMap<(u64, SimulatedId), Vec<u8>>,
    pub compared: u64,
    pub differing: u64,
}

impl Steps {
    /// The first record of a step is the truth. That is the room's, unless it leaves the object to
    /// its clients.
    pub fn add(&mut self, records: Vec<StepRecord>) {
        for StepRecord { step, state } in records {
            match self.states.entry((step.tick, step.object)) {
                Entry::Vacant(place) => _ = place.insert(state),
                Entry::Occupied(truth) => {
                    self.compared += 1;
                    self.differing += u64::from(*truth.get() != state);
                }
            }
            while let Some(oldest) = self
                .states
                .first_entry()
                .filter(|oldest| oldest.key().0 + TICKS_KEPT < step.tick)
            {
                oldest.remove();
            }
        }
    }
}
