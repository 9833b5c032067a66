//! The client's side of the Simulated model.
//!
//! A game in Rust keeps a [`Simulation`], which runs its [`Rule`]. A game in another language runs
//! the rule itself, by following [`Replica::poll_simulated`]: that is all that `Simulation` does.

mod schedule;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use tickwire_wire::{Payload, Rule, Schema, SimulatedId, Step, StepRecord};

pub(crate) use self::schedule::Schedule;
pub use self::schedule::{Action, Instruction, WhichCopy};
use crate::Replica;

/// The room's simulated objects, run on this client. Call [`advance`](Self::advance) in every
/// frame.
///
/// An object whose parameters or state the rule refuses is left out, and a change that cannot be
/// read is skipped.
pub struct Simulation<R> {
    objects: BTreeMap<SimulatedId, Copies<R>>,
}

struct Copies<R> {
    confirmed: R,
    present: R,
}

impl<R> Copies<R> {
    fn copy(&mut self, copy: WhichCopy) -> &mut R {
        match copy {
            WhichCopy::Confirmed => &mut self.confirmed,
            WhichCopy::Present => &mut self.present,
        }
    }
}

/// What a [`Simulation`] leaves in its replica for statistics and for the lab.
#[derive(Default)]
pub(crate) struct Audit {
    pub corrections: u64,
    /// Kept only once something has asked for them, and then until it asks again.
    pub records: Option<Vec<StepRecord>>,
}

impl<R> Default for Simulation<R> {
    fn default() -> Self {
        Self {
            objects: BTreeMap::new(),
        }
    }
}

impl<R: Rule> Simulation<R> {
    /// Runs every object up to the present. After a freeze that is every missed step, in order.
    pub fn advance<S: Schema>(
        &mut self,
        replica: &mut Replica<S>,
        world: &R::World,
        local: Option<&mut R::Local>,
    ) {
        self.advance_to(replica, world, u64::MAX, local);
    }

    /// The same, but no further than `tick`. A game whose character moves between steps calls this
    /// for each of [`Replica::due_ticks`], and then [`advance`](Self::advance).
    pub fn advance_to<S: Schema>(
        &mut self,
        replica: &mut Replica<S>,
        world: &R::World,
        tick: u64,
        mut local: Option<&mut R::Local>,
    ) {
        while let Some(instruction) = replica.poll_simulated(tick) {
            self.follow(instruction, world, local.as_deref_mut(), replica.audit());
        }
    }

    /// Every object at the present tick, oldest first.
    pub fn objects(&self) -> impl Iterator<Item = (SimulatedId, &R)> {
        self.objects
            .iter()
            .map(|(&id, copies)| (id, &copies.present))
    }

    /// One of them.
    pub fn get(&self, id: SimulatedId) -> Option<&R> {
        self.objects.get(&id).map(|copies| &copies.present)
    }

    /// Pushes an object off its course on this client alone, to test that a game's landmarks bring
    /// it back.
    pub fn disturb(&mut self, id: SimulatedId, mut push: impl FnMut(&mut R)) {
        if let Some(Copies { confirmed, present }) = self.objects.get_mut(&id) {
            push(confirmed);
            push(present);
        }
    }

    fn follow(
        &mut self,
        Instruction { step, action }: Instruction,
        world: &R::World,
        local: Option<&mut R::Local>,
        audit: &mut Audit,
    ) {
        let restore = |bytes: &[u8]| R::restore(world, &Payload::from_bytes(bytes)?);
        match (action, self.objects.get_mut(&step.object)) {
            (Action::Spawn(bytes), _) => {
                self.start(
                    step,
                    Payload::from_bytes(&bytes).and_then(|spawn| R::spawn(world, &spawn)),
                );
            }
            (Action::Restore(bytes), _) => self.start(step, restore(&bytes)),
            (Action::Remove, _) => _ = self.objects.remove(&step.object),
            (_, None) => {}
            (Action::Change(copy, bytes), Some(copies)) => {
                if let Some(change) = Payload::from_bytes(&bytes) {
                    copies.copy(copy).change(world, &change);
                }
            }
            (Action::Live, Some(copies)) => _ = copies.present.step(world, step, local),
            (Action::Replay(copy), Some(copies)) => {
                copies.copy(copy).step(world, step, None);
                if let (WhichCopy::Confirmed, Some(records)) = (copy, &mut audit.records) {
                    records.push(StepRecord {
                        step,
                        state: copies.confirmed.save().to_bytes(),
                    });
                }
            }
            (Action::Landmark(bytes), Some(copies)) => {
                if let Some(truth) =
                    restore(&bytes).filter(|truth| !copies.confirmed.is_close_to(world, truth))
                {
                    copies.confirmed = truth;
                    audit.corrections += 1;
                }
            }
            (Action::Rewind, Some(copies)) => copies.present.clone_from(&copies.confirmed),
        }
    }

    fn start(&mut self, step: Step, object: Option<R>) {
        self.objects.extend(object.map(|object| {
            (
                step.object,
                Copies {
                    confirmed: object.clone(),
                    present: object,
                },
            )
        }));
    }
}
