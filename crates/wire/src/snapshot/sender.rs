//! The sending end: what one peer has been told about each entity, and what it has acknowledged.

use std::collections::VecDeque;

use super::record::{BASELINE_AGE_ORDER, GAP_ORDER};
use super::sample::{Flags, Sample};
use super::{Control, Identity, KEPT_SAMPLES, Layout, Motion};
use crate::Time;
use crate::packet::{Acks, BitWriter, Sequence};

/// A baseline with more samples than this after it may be gone at the receiver.
const MAX_SAMPLES_SINCE_BASELINE: u64 = KEPT_SAMPLES as u64 - 8;

/// Counts the changes to each part of an entity. Only equality matters, so they may wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Versions {
    /// Of its [`Motion`].
    pub motion: u32,
    /// Of the game's state.
    pub state: u32,
    /// Of its [`Control`].
    pub control: u32,
}

/// An entity as it is now.
pub struct Subject<'a> {
    /// The layout of its kind.
    pub layout: &'a Layout,
    /// Which of its parts have changed.
    pub versions: Versions,
    /// Where it is.
    pub motion: &'a Motion,
    /// Whether this peer gets its updates at the far rate.
    pub far: bool,
    /// The game's state, of at most [`MAX_STATE_BYTES`](crate::MAX_STATE_BYTES).
    pub state: &'a [u8],
    /// Who moves it.
    pub control: Control,
}

/// Whether a slot has anything to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The peer has, or is about to have, all of it.
    Nothing,
    /// It has moved, which can wait for its next turn.
    Motion,
    /// It is new, has changed in another way, or its last record was lost.
    Now,
}

/// What updates of motion have cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateCost {
    /// Records that moved an entity that the peer knew.
    pub updates: u64,
    /// Their bits: slot, flags, time and transform, but not state or control.
    pub bits: u64,
    /// The bits of their positions alone.
    pub position_bits: u64,
}

/// The shares of one record.
#[derive(Default)]
struct Cost {
    position_bits: u64,
    /// State and control, without the flag that each has in any case.
    other_bits: usize,
}

/// The packet that records are going into. They must go in rising order of slot.
pub struct Cursor {
    sequence: Sequence,
    stamp: i64,
    next_slot: usize,
}

impl Cursor {
    /// For a packet whose motions are dated from `time`.
    pub fn new(sequence: Sequence, time: Time) -> Self {
        Self { sequence, stamp: time.stamp(), next_slot: 0 }
    }
}

/// A sample, and where it came among those sent.
#[derive(Clone, Copy)]
struct Baseline {
    packet: u64,
    ordinal: u64,
    sample: Sample,
}

/// A short name for one entity, for as long as the peer knows of it.
pub struct Slot<T> {
    /// The caller's own notes.
    pub notes: T,
    identity: Identity,
    /// Whether the entity is destroyed, once the slot is closing.
    closing: Option<bool>,
    /// `None` until a record is sent, and again when the last one is lost.
    sent: Option<Versions>,
    last_packet: u64,
    acked: Option<Versions>,
    baseline: Option<Baseline>,
    samples_sent: u64,
    /// A sample after the baseline counts as lost, but may have arrived late. So the baseline must be named.
    baseline_in_doubt: bool,
}

impl<T> Slot<T> {
    /// The entity that it stands for.
    pub fn identity(&self) -> Identity {
        self.identity
    }

    /// Whether the peer is being told to forget the entity.
    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    /// What must be sent for the peer to have these versions.
    #[inline]
    pub fn need(&self, versions: Versions) -> Need {
        match self.sent {
            None => Need::Now,
            Some(sent) if self.is_closing() || sent == versions => Need::Nothing,
            Some(sent) if (sent.state, sent.control) == (versions.state, versions.control) => Need::Motion,
            Some(_) => Need::Now,
        }
    }

    /// Starts telling the peer to forget the entity. The slot is free once that is acknowledged.
    pub fn close(&mut self, destroyed: bool) {
        (self.closing, self.sent) = (Some(destroyed), None);
    }

    /// Writes every part that the peer has not acknowledged, so that each record stands in for all before it.
    fn write(&self, writer: &mut BitWriter, cursor: &Cursor, subject: &Subject<'_>, cost: &mut Cost) -> Option<Sample> {
        let Subject { versions, motion, .. } = subject;
        let (moved, restated, handed) = match self.acked {
            Some(acked) => {
                let handed = acked.control != versions.control;
                (handed || acked.motion != versions.motion, acked.state != versions.state, handed)
            }
            None => (true, true, true),
        };
        let baseline =
            self.baseline.as_ref().filter(|held| self.samples_sent - held.ordinal < MAX_SAMPLES_SINCE_BASELINE);
        let baseline_flags = baseline.map(|baseline| baseline.sample.flags);
        let flags = Flags::of(motion, subject.far, cursor.stamp);

        let usual = moved && !restated && !handed && !self.baseline_in_doubt && baseline_flags == Some(flags);
        if !writer.flag(usual) {
            writer.flag(false);
            if writer.flag(self.acked.is_none()) {
                self.identity.write(writer);
            }
            let start = writer.len_bits();
            if writer.flag(restated) {
                writer.blob(subject.state);
            }
            if writer.flag(handed) {
                subject.control.write(writer);
            }
            cost.other_bits = writer.len_bits() - start - 2;
            if !writer.flag(moved) {
                return None;
            }
            writer.flag(baseline.is_some());
            if let Some(baseline) = baseline {
                writer.number(cursor.sequence.acked - baseline.packet, BASELINE_AGE_ORDER);
            }
            flags.write(writer, baseline_flags.unwrap_or_default());
        }
        let baseline = baseline.map(|baseline| &baseline.sample);
        Some(Sample::write(writer, subject.layout, baseline, (motion, flags), cursor.stamp, &mut cost.position_bits))
    }
}

/// A record whose fate is not known yet.
struct InFlight {
    packet: u64,
    slot: usize,
    /// `None` for the record that closes the slot.
    versions: Option<Versions>,
    sample: Option<Sample>,
    ordinal: u64,
}

/// Keeps one peer up to date about a set of entities. The caller picks which, and when.
pub struct Sender<T> {
    slots: Vec<Option<Slot<T>>>,
    max_slots: usize,
    /// No slot below this is free.
    first_free: usize,
    /// Bounded by the channel's window of packets.
    in_flight: VecDeque<InFlight>,
    update_cost: UpdateCost,
}

impl<T> Sender<T> {
    /// A sender that tells of at most `max_slots` entities at once.
    pub fn new(max_slots: usize) -> Self {
        Self {
            slots: Vec::new(),
            max_slots,
            first_free: 0,
            in_flight: VecDeque::new(),
            update_cost: UpdateCost::default(),
        }
    }

    /// Gives an entity the lowest free slot, or `None` if there is none. It must not have one, even a closing one.
    pub fn open(&mut self, identity: Identity, notes: T) -> Option<usize> {
        self.first_free += self.slots[self.first_free..].iter().take_while(|slot| slot.is_some()).count();
        if self.first_free == self.max_slots {
            return None;
        }
        if self.first_free == self.slots.len() {
            self.slots.push(None);
        }
        self.slots[self.first_free] = Some(Slot {
            notes,
            identity,
            closing: None,
            sent: None,
            last_packet: 0,
            acked: None,
            baseline: None,
            samples_sent: 0,
            baseline_in_doubt: false,
        });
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
        self.slots.iter_mut().enumerate().filter_map(|(index, slot)| Some((index, slot.as_mut()?)))
    }

    /// What updates have cost so far.
    pub fn update_cost(&self) -> UpdateCost {
        self.update_cost
    }

    /// Adds a slot's record to a packet, or leaves the packet as it was and returns false if it does not fit.
    ///
    /// A closing slot takes no `subject`, and an open one must have it.
    pub fn write(
        &mut self,
        writer: &mut BitWriter,
        cursor: &mut Cursor,
        index: usize,
        subject: Option<&Subject<'_>>,
    ) -> bool {
        let Some(Some(slot)) = self.slots.get_mut(index) else { return true };
        let start = writer.len_bits();
        let mut cost = Cost::default();
        writer.number((index - cursor.next_slot) as u64, GAP_ORDER);
        let sample = match subject {
            Some(subject) => slot.write(writer, cursor, subject, &mut cost),
            None => {
                writer.flag(false);
                writer.flag(true);
                writer.flag(slot.closing == Some(true));
                None
            }
        };
        if !writer.fits() {
            writer.rewind(start);
            return false;
        }
        if sample.is_some() && slot.acked.is_some() {
            self.update_cost.updates += 1;
            self.update_cost.bits += (writer.len_bits() - start - cost.other_bits) as u64;
            self.update_cost.position_bits += cost.position_bits;
        }
        let versions = subject.map(|subject| subject.versions);
        cursor.next_slot = index + 1;
        slot.sent = Some(versions.unwrap_or_default());
        slot.last_packet = cursor.sequence.number;
        slot.samples_sent += u64::from(sample.is_some());
        self.in_flight.push_back(InFlight {
            packet: cursor.sequence.number,
            slot: index,
            versions,
            sample,
            ordinal: slot.samples_sent,
        });
        true
    }

    /// Learns which records arrived, and names each entity that the peer has now forgotten.
    pub fn handle_acks(&mut self, acks: &Acks, mut forgotten: impl FnMut(Identity)) {
        while let Some(record) = self.in_flight.pop_front_if(|record| acks.fate(record.packet).is_some()) {
            let Some(slot) = &mut self.slots[record.slot] else { continue };
            if acks.fate(record.packet) == Some(false) {
                slot.baseline_in_doubt |= record.sample.is_some();
                if slot.last_packet == record.packet {
                    slot.sent = None;
                }
            } else if record.versions.is_none() {
                forgotten(slot.identity);
                self.slots[record.slot] = None;
                self.first_free = self.first_free.min(record.slot);
            } else {
                slot.acked = record.versions;
                if let Some(sample) = record.sample {
                    slot.baseline = Some(Baseline { packet: record.packet, ordinal: record.ordinal, sample });
                    slot.baseline_in_doubt = false;
                }
            }
        }
    }
}
