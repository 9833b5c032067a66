//! The moves of the entities that this client owns, on their way to the room.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_wire::packet::{Acks, BitWriter};
use tickwire_wire::snapshot::{
    Control, Cursor, Identity, Layout, MAX_REPORTED, Motion, Need, Sender, Subject, UpdateCost, Versions,
};
use tickwire_wire::{EntityId, Time};

/// A shorter time without a move may only be a frame in which no step of physics fell.
const MIN_STILLNESS: Duration = Duration::from_millis(45);

struct Reported {
    motion: Motion,
    /// The frame that last moved it. Its `motion` may be dated well before that.
    moved_in: Time,
    version: u32,
}

impl Reported {
    fn versions(&self) -> Versions {
        Versions { motion: self.version, ..Versions::default() }
    }

    fn set(&mut self, motion: Motion) {
        (self.motion, self.version) = (motion, self.version.wrapping_add(1));
    }
}

pub(super) struct Reports {
    sender: Sender<Reported>,
    slots: BTreeMap<EntityId, usize>,
    /// The slots that the packets now being built have yet to carry, last first.
    due: Vec<usize>,
}

impl Reports {
    pub fn new(layouts: &[Layout]) -> Self {
        Self { sender: Sender::new(MAX_REPORTED, layouts), slots: BTreeMap::new(), due: Vec::new() }
    }

    pub fn update_cost(&self) -> UpdateCost {
        self.sender.update_cost()
    }

    /// Notes where an entity is. With no slot free, a later report gets one.
    pub fn report(&mut self, identity: Identity, motion: Motion, now: Time) {
        match self.slots.get(&identity.id).and_then(|slot| self.sender.slot_mut(*slot)) {
            Some(slot) if (slot.notes.motion.pose, slot.notes.motion.epoch) == (motion.pose, motion.epoch) => {}
            Some(slot) => {
                slot.notes.set(motion);
                slot.notes.moved_in = now;
            }
            None => {
                let slot = self.sender.open(identity, Reported { motion, moved_in: now, version: 0 });
                self.slots.extend(slot.map(|slot| (identity.id, slot)));
            }
        }
    }

    pub fn release(&mut self, id: EntityId) {
        if let Some(slot) = self.slots.remove(&id).and_then(|slot| self.sender.slot_mut(slot)) {
            slot.close(false);
        }
    }

    pub fn handle_acks(&mut self, acks: &Acks) {
        self.sender.handle_acks(acks, |_| {});
    }

    /// Finds what has to be sent. What has not moved for a whole `interval` is sent once more, as at rest.
    pub fn pick(&mut self, now: Time, interval: Duration) {
        self.due.clear();
        for (index, slot) in self.sender.slots_mut() {
            let motion = slot.notes.motion;
            if !motion.resting && now.since(slot.notes.moved_in) >= interval.mul_f32(0.9).max(MIN_STILLNESS) {
                slot.notes.set(Motion { resting: true, ..motion });
            }
            if slot.need(slot.notes.versions()) != Need::Nothing {
                self.due.push(index);
            }
        }
        self.due.reverse();
    }

    pub fn any_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Adds as many of the picked records as fit.
    pub fn write(&mut self, writer: &mut BitWriter, mut cursor: Cursor, layouts: &[Layout]) {
        while let Some(&index) = self.due.last() {
            let open = self.sender.slot(index).filter(|slot| !slot.is_closing());
            let open = open.map(|slot| (slot.identity().kind, slot.notes.versions(), slot.notes.motion));
            let subject = open.as_ref().map(|(kind, versions, motion)| Subject {
                layout: &layouts[usize::from(*kind)],
                versions: *versions,
                motion,
                far: false,
                state: &[],
                control: Control::default(),
            });
            if !self.sender.write(writer, &mut cursor, index, subject.as_ref()) {
                return;
            }
            self.due.pop();
        }
    }
}
