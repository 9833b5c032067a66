//! The sending end: a peer's slots, and the records that are on their way to it.

use tickwire_wire::{Time, UpdateCost};

use super::record::GAP_ORDER;
use super::sample::Axis;
use super::slot::{Cost, Record};
use super::{Identity, Layout, Slot, Subject};
use crate::WorkingSet;
use crate::fifo::Fifo;
use crate::packet::{Acks, BitWriter, Sequence};

/// The packet that records are going into. They must go in rising order of slot.
pub struct Cursor {
    pub(super) sequence: Sequence,
    time: Time,
    pub(super) stamp: i64,
    next_slot: usize,
}

impl Cursor {
    /// For a packet whose motions are dated from `time`.
    pub fn new(sequence: Sequence, time: Time) -> Self {
        Self {
            sequence,
            time,
            stamp: time.stamp(),
            next_slot: 0,
        }
    }

    /// How many stamps before the packet's time something was. Mostly it is that time, which needs
    /// no division.
    #[inline]
    pub(super) fn age_of(&self, time: Time) -> i64 {
        if time == self.time {
            0
        } else {
            self.stamp - time.stamp()
        }
    }
}

/// Keeps one peer up to date about a set of entities. The caller picks which, and when.
pub struct Sender<T> {
    slots: Vec<Option<Slot<T>>>,
    /// A row for each slot, as wide as the widest kind needs.
    baseline_axes: Vec<Axis>,
    row_width: usize,
    max_slots: usize,
    /// No slot below this is free.
    first_free: usize,
    in_flight: InFlight,
    update_cost: UpdateCost,
}

/// What was sent and has no known fate yet, oldest first. The channel's window of packets bounds
/// it.
#[derive(Default)]
struct InFlight {
    /// Each one's number, and how many records it had.
    packets: Fifo<(u64, usize)>,
    records: Fifo<Record>,
    axes: Fifo<Axis>,
}

impl<T> Sender<T> {
    /// A sender that tells of at most `max_slots` entities at once, each with one of these layouts.
    pub fn new(max_slots: u16, layouts: &[Layout]) -> Self {
        Self {
            slots: Vec::new(),
            baseline_axes: Vec::new(),
            row_width: layouts.iter().map(Layout::axis_count).max().unwrap_or(0),
            max_slots: max_slots.into(),
            first_free: 0,
            in_flight: InFlight::default(),
            update_cost: UpdateCost::default(),
        }
    }

    /// Gives an entity the lowest free slot, or `None` if there is none. It must not have one, even
    /// a closing one.
    pub fn open(&mut self, identity: Identity, notes: T) -> Option<usize> {
        self.first_free += self.slots[self.first_free..]
            .iter()
            .take_while(|slot| slot.is_some())
            .count();
        if self.first_free == self.max_slots {
            return None;
        }
        if self.first_free == self.slots.len() {
            self.slots.push(None);
            self.baseline_axes
                .resize(self.slots.len() * self.row_width, Axis::default());
        }
        self.slots[self.first_free] = Some(Slot::new(identity, notes));
        Some(self.first_free)
    }

    /// One slot.
    pub fn slot(&self, index: usize) -> Option<&Slot<T>> {
        self.slots.get(index)?.as_ref()
    }

    /// One slot, to change.
    pub fn slot_mut(&mut self, index: usize) -> Option<&mut Slot<T>> {
        self.slots.get_mut(index)?.as_mut()
    }

    /// The slots in use, in order.
    pub fn slots_mut(&mut self) -> impl Iterator<Item = (usize, &mut Slot<T>)> {
        self.slots
            .iter_mut()
            .enumerate()
            .filter_map(|(index, slot)| Some((index, slot.as_mut()?)))
    }

    /// Adds what it points to.
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.slots[..]);
        set.add(&self.baseline_axes[..]);
        self.in_flight.packets.note_working_set(set);
        self.in_flight.records.note_working_set(set);
        self.in_flight.axes.note_working_set(set);
    }

    /// What updates have cost so far.
    pub fn update_cost(&self) -> UpdateCost {
        self.update_cost
    }

    /// Adds a slot's record to a packet, or leaves the packet as it was and returns false if it
    /// does not fit.
    ///
    /// A closing slot takes no `subject`, and an open one must have it.
    #[inline(always)]
    pub fn write(
        &mut self,
        writer: &mut BitWriter,
        cursor: &mut Cursor,
        index: usize,
        subject: Option<&Subject<'_>>,
    ) -> bool {
        let Some(Some(slot)) = self.slots.get_mut(index) else {
            return true;
        };
        let InFlight {
            packets,
            records,
            axes,
        } = &mut self.in_flight;
        let start = writer.len_bits();
        let mut cost = Cost::default();
        match index - cursor.next_slot {
            // The same code, worked out by the compiler.
            0 => writer.number(0, GAP_ORDER),
            gap => writer.number(gap as u64, GAP_ORDER),
        }
        let baseline_axes = &self.baseline_axes[index * self.row_width..];
        let record = match subject {
            Some(subject) => slot.write(writer, cursor, subject, baseline_axes, axes, &mut cost),
            None => slot.write_closing(writer),
        };
        if !writer.fits() {
            writer.rewind(start);
            axes.drop_newest(record.axis_count.into());
            return false;
        }
        if record.axis_count > 0 && slot.is_known() {
            self.update_cost.updates += 1;
            self.update_cost.bits += (writer.len_bits() - start - cost.other_bits) as u64;
            self.update_cost.position_bits += cost.position_bits as u64;
        }
        cursor.next_slot = index + 1;
        slot.handle_sent(&record);
        records.push(Record {
            slot: index as u16,
            ..record
        });
        match packets.newest_mut() {
            Some((number, count)) if *number == cursor.sequence.number => *count += 1,
            _ => packets.push((cursor.sequence.number, 1)),
        }
        true
    }

    /// Learns which records arrived, and names each entity that the peer has now forgotten.
    pub fn handle_acks(&mut self, acks: &Acks, mut forgotten: impl FnMut(Identity)) {
        let InFlight {
            packets,
            records,
            axes,
        } = &mut self.in_flight;
        while let Some(&(packet, count)) = packets.items().first()
            && let Some(arrived) = acks.fate(packet)
        {
            let mut axes_left = axes.items();
            for record in &records.items()[..count] {
                let index = usize::from(record.slot);
                let sent = axes_left.split_off(..record.axis_count.into());
                if let Some(sent) = sent.filter(|_| arrived) {
                    self.baseline_axes[index * self.row_width..][..sent.len()]
                        .copy_from_slice(sent);
                }
                let Some(slot) = &mut self.slots[index] else {
                    continue;
                };
                slot.handle_fate(record, packet, arrived);
                if arrived && record.closes {
                    forgotten(slot.identity());
                    self.slots[index] = None;
                    self.first_free = self.first_free.min(index);
                }
            }
            axes.drop_oldest(axes.items().len() - axes_left.len());
            records.drop_oldest(count);
            packets.drop_oldest(1);
        }
    }
}
