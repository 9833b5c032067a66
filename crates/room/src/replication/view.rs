//! One player's area of interest: what they see, and which of it is due to be sent.
//!
//! The [`Sender`] codes each record as a delta. Its baseline is chosen in `tickwire-codec`'s
//! `snapshot/slot/baseline.rs`.

use rustc_hash::FxHashMap;
use tickwire_codec::WorkingSet;
use tickwire_codec::packet::{Acks, BitWriter};
use tickwire_codec::snapshot::{Cursor, Identity, Layout, MAX_SEEN, Need, Sender, Subject};
use tickwire_wire::UpdateCost;
use tickwire_wire::{EntityId, Interest, SeatId};

use super::copies::ReplicatedCopy;
use super::grid::{Found, Marks};
use super::observer::Observer;
use super::scene::Scene;
use crate::state::{PlayerState, RoomState};

/// An entity that will be near within this many seconds gets the near rate already, because a
/// client takes about that long to draw it closer to the present.
const APPROACH_SECONDS: f32 = 0.8;
/// A near entity stays near until it is this much further, so that its rate does not flicker.
const NEAR_MARGIN: f32 = 1.05;
/// What a far entity's wait counts for, beside a near one's, when not all can be sent.
const FAR_WEIGHT: f32 = 0.3;
/// A guess at a record's size, beside its state, until one has been written.
const FIRST_RECORD_BITS: u32 = 96;

/// What a view keeps about an entity that its player sees.
struct VisibilityEntry {
    index: u32,
    distance: f32,
    far: bool,
    /// The tick of its last record, or of its closing.
    last_tick: u64,
    sent_resting: bool,
    record_bits: u32,
}

/// A slot that has something to send.
pub(crate) struct Due {
    slot: usize,
    priority: f32,
    bits: u32,
}

/// Memory is slower than anything that a view computes. So its work waits until the player's
/// packets are built, and its slots are fetched once in a tick.
pub(crate) struct View {
    seat: SeatId,
    sender: Sender<VisibilityEntry>,
    slots: FxHashMap<EntityId, usize>,
    unread_acks: Option<Acks>,
    refreshed_in: u64,
}

impl View {
    pub fn new(seat: SeatId, layouts: &[Layout]) -> Self {
        Self {
            seat,
            sender: Sender::new(MAX_SEEN, layouts),
            slots: FxHashMap::default(),
            unread_acks: None,
            refreshed_in: 0,
        }
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        self.sender.note_working_set(set);
    }

    pub fn update_cost(&self) -> UpdateCost {
        self.sender.update_cost()
    }

    pub fn handle_acks(&mut self, acks: Acks) {
        self.read_acks();
        self.unread_acks = Some(acks);
    }

    fn read_acks(&mut self) {
        if let Some(acks) = self.unread_acks.take() {
            self.sender
                .handle_acks(&acks, |forgotten| _ = self.slots.remove(&forgotten.id));
        }
    }

    /// Whether an entity is in the player's area of interest.
    pub fn sees(&self, id: EntityId) -> bool {
        let slot = self.slots.get(&id).and_then(|slot| self.sender.slot(*slot));
        slot.is_some_and(|slot| !slot.is_closing())
    }

    /// Those that it has slots for, in no order.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.slots.keys().copied()
    }

    /// Whether an entity has a slot, and the player has acknowledged no record of it.
    pub fn is_on_its_way(&self, id: EntityId) -> bool {
        let slot = self.slots.get(&id).and_then(|slot| self.sender.slot(*slot));
        slot.is_some_and(|slot| !slot.is_known())
    }

    /// Whether that is the player's own seat, or they see the entity that stands for it.
    pub fn sees_player(&self, seat: SeatId, state: &RoomState) -> bool {
        let presence = state.players.get(seat).and_then(PlayerState::presence);
        seat == self.seat || presence.is_some_and(|entity| self.sees(entity))
    }

    /// Whether the player sees an entity, or did until this tick.
    pub fn watches(&self, id: EntityId, tick: u64) -> bool {
        let slot = self.slots.get(&id).and_then(|slot| self.sender.slot(*slot));
        slot.is_some_and(|slot| !slot.is_closing() || slot.notes.last_tick == tick)
    }

    /// `None` for an entity that the player does not know of, or has not seen since `tick`.
    pub fn is_far(&self, id: EntityId, tick: u64) -> Option<bool> {
        let slot = self.sender.slot(*self.slots.get(&id)?)?;
        (!slot.is_closing() || slot.notes.last_tick >= tick).then_some(slot.notes.far)
    }

    /// Closes what has left view and opens what has entered it, once in a tick. There is no `viewer`
    /// until the player has loaded.
    pub fn refresh(&mut self, scene: &Scene<'_>, viewer: Option<&PlayerState>, known: &mut Marks) {
        self.read_acks();
        if std::mem::replace(&mut self.refreshed_in, scene.tick) == scene.tick {
            return;
        }
        let observer = viewer.map(|viewer| Observer::new(viewer, scene.state));
        let ticks_of_approach = APPROACH_SECONDS * scene.blueprint.rules.tick_rate as f32;

        scene
            .copies
            .prefetch(self.sender.slots_mut().map(|(_, slot)| slot.notes.index));
        known.clear(scene.copies);
        for (_, slot) in self
            .sender
            .slots_mut()
            .filter(|(_, slot)| !slot.is_closing())
        {
            let copy = scene.copies.at(slot.notes.index, slot.identity().id);
            let distance = copy.zip(observer.as_ref()).and_then(|(copy, observer)| {
                let interest = scene.interest(copy);
                Some((
                    observer.distance_within(copy, interest.leave)?,
                    interest.near,
                ))
            });
            let Some((distance, near)) = distance else {
                slot.notes.last_tick = scene.tick;
                slot.close(copy.is_none());
                continue;
            };
            let seen = &mut slot.notes;
            let soon = distance.min(distance + (distance - seen.distance) * ticks_of_approach);
            seen.far = soon > if seen.far { near } else { near * NEAR_MARGIN };
            seen.distance = distance;
            known.insert(seen.index);
        }
        let Some(observer) = &observer else { return };
        let mut open = |found| self.open(scene, observer, found);
        let is_new = |found: &Found| !known.has(found.index);
        let unplaced = scene.grid.unplaced_for(observer.seat);
        unplaced.filter(is_new).for_each(&mut open);
        if observer.sees_everything() {
            scene.grid.for_owners().filter(is_new).for_each(&mut open);
        }
        if observer.everywhere {
            scene.grid.all_placed().filter(is_new).for_each(open);
        } else if let Some(eye) = observer.eye {
            scene.grid.visit_near(eye, known, open);
        }
    }

    /// Lists the slots to send now, in order. Over the budget, the nearest and longest-waiting go
    /// first.
    pub fn pick(&mut self, scene: &Scene<'_>, budget_bits: f64, due: &mut Vec<Due>) {
        let mut total_bits = 0.0;
        for (index, slot) in self.sender.slots_mut() {
            let seen = &slot.notes;
            let copy = scene
                .copies
                .at(seen.index, slot.identity().id)
                .filter(|_| !slot.is_closing());
            let versions = copy
                .map(|copy| copy.versions_for(self.seat))
                .unwrap_or_default();
            let bits = match (copy, slot.need(versions)) {
                (Some(copy), Need::Motion) if scene.is_turn_of(copy, seen) => seen.record_bits,
                (Some(copy), Need::Now) => {
                    FIRST_RECORD_BITS + 8 * scene.state(seen, copy).map_or(0, <[u8]>::len) as u32
                }
                (None, Need::Now) if slot.is_closing() => 8,
                _ => continue,
            };
            // Waiting raises a priority without bound, so nothing starves.
            let waited = (1 + scene.tick - seen.last_tick) as f32;
            let weight = if seen.far { FAR_WEIGHT } else { 1.0 };
            let priority = weight * waited / (4.0 + seen.distance);
            due.push(Due {
                slot: index,
                priority,
                bits,
            });
            total_bits += f64::from(bits);
        }
        if total_bits > budget_bits {
            due.sort_unstable_by(|a, b| {
                b.priority.total_cmp(&a.priority).then(a.slot.cmp(&b.slot))
            });
            let mut left = budget_bits;
            due.retain(|due| {
                let affordable = left > 0.0;
                left -= f64::from(due.bits);
                affordable
            });
            due.sort_unstable_by_key(|due| due.slot);
        }
    }

    /// Adds records to a packet while they fit, and gives those that are left.
    pub fn write<'d>(
        &mut self,
        scene: &Scene<'_>,
        writer: &mut BitWriter,
        cursor: &mut Cursor,
        mut due: &'d [Due],
    ) -> &'d [Due] {
        while let [first, rest @ ..] = due
            && self.write_record(scene, writer, cursor, first.slot)
        {
            due = rest;
        }
        due
    }

    /// Returns false if the record does not fit.
    #[inline]
    fn write_record(
        &mut self,
        scene: &Scene<'_>,
        writer: &mut BitWriter,
        cursor: &mut Cursor,
        index: usize,
    ) -> bool {
        let Some(slot) = self.sender.slot(index) else {
            return true;
        };
        let copy = scene.copies.at(slot.notes.index, slot.identity().id);
        let Some(copy) = copy.filter(|_| !slot.is_closing()) else {
            return self.sender.write(writer, cursor, index, None);
        };
        let versions = copy.versions_for(self.seat);
        let state = if slot.lacks_state(versions) {
            scene.state(&slot.notes, copy)
        } else {
            Some(&[][..])
        };
        // A host may have removed it since the tick, and the next will close its slot.
        let Some(state) = state else { return true };
        let subject = Subject {
            layout: &scene.blueprint.layouts[usize::from(copy.kind)],
            versions,
            motion: &copy.motion,
            far: slot.notes.far,
            state,
            control: copy.control,
        };
        let start = writer.len_bits();
        let fits = self.sender.write(writer, cursor, index, Some(&subject));
        if let Some(slot) = self.sender.slot_mut(index).filter(|_| fits) {
            slot.notes.last_tick = scene.tick;
            slot.notes.sent_resting = copy.motion.resting;
            slot.notes.record_bits = ((writer.len_bits() - start) as u32).min(FIRST_RECORD_BITS);
        }
        fits
    }

    /// An entity whose slot is still closing comes back once the player has acknowledged that.
    fn open(&mut self, scene: &Scene<'_>, observer: &Observer, Found { id, index }: Found) {
        if self.slots.contains_key(&id) {
            return;
        }
        let Some(copy) = scene.copies.at(index, id) else {
            return;
        };
        let interest = scene.interest(copy);
        let Some(distance) = observer.distance_within(copy, interest.enter) else {
            return;
        };
        let key = scene
            .entities
            .at(index, id)
            .and_then(|body| body.answers)
            .filter(|(seat, _)| *seat == self.seat)
            .map(|(_, key)| key);
        let seen = VisibilityEntry {
            index,
            distance,
            far: distance > interest.near,
            last_tick: scene.tick,
            sent_resting: false,
            record_bits: FIRST_RECORD_BITS,
        };
        if let Some(slot) = self.sender.open(
            Identity {
                id,
                kind: copy.kind,
                key,
            },
            seen,
        ) {
            self.slots.insert(id, slot);
        }
    }
}

impl<'a> Scene<'a> {
    #[inline]
    fn interest(&self, copy: &ReplicatedCopy) -> &'a Interest {
        &self.blueprint.kinds[usize::from(copy.kind)].interest
    }

    fn state(&self, seen: &VisibilityEntry, copy: &ReplicatedCopy) -> Option<&'a [u8]> {
        self.entities
            .at(seen.index, copy.id)
            .map(|body| body.state.bytes())
    }

    /// Near entities share their turns, and so their packets. Far ones are spread over those turns.
    #[inline]
    fn is_turn_of(&self, copy: &ReplicatedCopy, seen: &VisibilityEntry) -> bool {
        let [near, far] = self.intervals[usize::from(copy.kind)];
        // An entity that wakes is sent at once, or its client could not tell when it set off.
        let (interval, phase) = if seen.far && !seen.sent_resting {
            (far, u64::from(copy.id.0) * near)
        } else {
            (near, 0)
        };
        let waited = self.tick - seen.last_tick;
        waited >= interval || waited > (self.tick + phase) % interval
    }
}
