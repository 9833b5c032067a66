//! The receiving end: turns records back into absolute states, in whatever order their packets
//! arrive.

use std::collections::VecDeque;
use std::ops::Range;

use tickwire_wire::{PacketError, Time};

use super::layout::MAX_AXES;
use super::record::{BASELINE_AGE_ORDER, GAP_ORDER};
use super::sample::{Axis, Flags, Head, Sample};
use super::{Control, Identity, KEPT_SAMPLES, Layout, Motion};
use crate::WorkingSet;
use crate::packet::{BitReader, Sequence};

/// Samples kept from before the newest baseline, for packets that it has overtaken.
const KEPT_BEFORE_BASELINE: usize = 6;
/// How many of the newest samples a baseline is mostly among.
const USUAL_BASELINE_AGE: usize = 3;

/// What one record says.
#[derive(Clone, Debug)]
pub struct Update {
    /// The entity.
    pub identity: Identity,
    /// `Some` if the peer must forget it: true if it is destroyed, and false if it only left view.
    pub closed: Option<bool>,
    /// Whether a later record for the entity came first. Then only `motion` is given, as history.
    pub overtaken: bool,
    /// Where it was.
    pub motion: Option<Motion>,
    /// Whether its motions come at the far rate, if this has one.
    pub far: bool,
    /// Where in the packet the game's state is.
    pub state: Option<Range<usize>>,
    /// Who moves it.
    pub control: Option<Control>,
}

#[derive(Clone, Copy, Default)]
struct Kept {
    packet: u64,
    head: Head,
    axes: [Axis; MAX_AXES],
}

impl Kept {
    fn sample(&self) -> Sample<'_> {
        Sample {
            head: &self.head,
            axes: &self.axes,
        }
    }
}

#[derive(Default)]
struct Slot {
    identity: Option<Identity>,
    newest_packet: u64,
    /// Records up to this packet are about an earlier entity.
    closed_in: u64,
    /// By packet, oldest first.
    samples: VecDeque<Kept>,
}

/// A record that is decoded and not yet applied.
#[derive(Default)]
struct Record {
    slot: usize,
    identity: Option<Identity>,
    closed: Option<bool>,
    state: Option<Range<usize>>,
    control: Option<Control>,
    sample: Option<Kept>,
    baseline_index: usize,
}

/// Follows one [`Sender`](super::Sender).
pub struct Receiver {
    slots: Vec<Slot>,
    max_slots: usize,
    records: Vec<Record>,
    updates: Vec<Update>,
}

impl Receiver {
    /// A receiver that refuses slots from `max_slots` up.
    pub fn new(max_slots: u16) -> Self {
        Self {
            slots: Vec::new(),
            max_slots: max_slots.into(),
            records: Vec::new(),
            updates: Vec::new(),
        }
    }

    /// Adds what it points to.
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.slots[..]);
        set.add_capacity(&self.records, self.updates.len());
        set.add(&self.updates[..]);
        set.add_each(&self.slots, |slot, set| {
            set.add_tail(&slot.samples, USUAL_BASELINE_AGE, 1)
        });
    }

    /// Reads the rest of a packet whose motions are dated from `time`. On an error, nothing has
    /// changed.
    pub fn read(
        &mut self,
        reader: &mut BitReader<'_>,
        sequence: Sequence,
        time: Time,
        layouts: &[Layout],
    ) -> Result<&[Update], PacketError> {
        self.records.clear();
        let mut next_slot = 0;
        while !reader.is_done() {
            let index = next_slot + usize::from(reader.narrow::<u16>(GAP_ORDER)?);
            if index >= self.max_slots {
                return Err(PacketError::Malformed);
            }
            let unused = Slot::default();
            let record = self.slots.get(index).unwrap_or(&unused).read(
                reader,
                sequence,
                time.stamp(),
                layouts,
            )?;
            self.records.push(Record {
                slot: index,
                ..record
            });
            next_slot = index + 1;
        }
        if self.slots.len() < next_slot {
            self.slots.resize_with(next_slot, Slot::default);
        }
        self.updates.clear();
        let applied = self
            .records
            .drain(..)
            .filter_map(|record| self.slots[record.slot].apply(record, sequence.number));
        self.updates.extend(applied);
        Ok(&self.updates)
    }
}

impl Slot {
    fn read(
        &self,
        reader: &mut BitReader<'_>,
        sequence: Sequence,
        stamp: i64,
        layouts: &[Layout],
    ) -> Result<Record, PacketError> {
        let mut record = Record::default();
        let usual = reader.flag()?;
        let baseline = if usual {
            Some(
                self.samples
                    .iter()
                    .rposition(|kept| kept.packet <= sequence.acked),
            )
        } else {
            if reader.flag()? {
                return Ok(Record {
                    closed: Some(reader.flag()?),
                    ..record
                });
            }
            record.identity = reader.flag()?.then(|| Identity::read(reader)).transpose()?;
            record.state = reader.flag()?.then(|| reader.blob()).transpose()?;
            record.control = reader.flag()?.then(|| Control::read(reader)).transpose()?;
            if !reader.flag()? {
                return if record.identity.is_none() {
                    Ok(record)
                } else {
                    Err(PacketError::Malformed)
                };
            }
            let age = reader
                .flag()?
                .then(|| reader.number(BASELINE_AGE_ORDER))
                .transpose()?;
            age.map(|age| {
                self.samples
                    .iter()
                    .rposition(|kept| kept.packet + age == sequence.acked)
            })
        };
        // A missing baseline or identity means that the slot has moved on since the packet was
        // sent.
        let baseline_index = baseline
            .map(|found| found.ok_or(PacketError::Stale))
            .transpose()?;
        let baseline = baseline_index.map(|index| self.samples[index].sample());
        let known = self.identity.filter(|_| sequence.number > self.closed_in);
        let identity = record.identity.or(known).ok_or(PacketError::Stale)?;
        if known.is_some_and(|known| known != identity) || baseline.is_some() && known.is_none() {
            return Err(PacketError::Malformed);
        }
        let layout = layouts
            .get(usize::from(identity.kind))
            .ok_or(PacketError::Malformed)?;
        let baseline_flags = baseline.map(|sample| sample.head.flags).unwrap_or_default();
        let flags = if usual {
            baseline_flags
        } else {
            Flags::read(reader, baseline_flags)?
        };
        let mut sample = Kept {
            packet: sequence.number,
            ..Kept::default()
        };
        sample.head = Sample::read(reader, layout, baseline, flags, stamp, &mut sample.axes)?;
        Ok(Record {
            sample: Some(sample),
            baseline_index: baseline_index.unwrap_or(0),
            ..record
        })
    }

    fn apply(&mut self, record: Record, packet: u64) -> Option<Update> {
        let overtaken = packet < self.newest_packet;
        if packet <= self.closed_in || overtaken && record.closed.is_some() {
            return None;
        }
        self.newest_packet = self.newest_packet.max(packet);
        let identity = record.identity.or(self.identity);
        self.identity = identity;
        if record.closed.is_some() {
            self.identity = None;
            self.closed_in = packet;
            self.samples.clear();
        }
        if let Some(sample) = record.sample {
            self.samples
                .drain(..record.baseline_index.saturating_sub(KEPT_BEFORE_BASELINE));
            // From the end, which is nearly always its place.
            let overtakers = self
                .samples
                .iter()
                .rev()
                .take_while(|kept| kept.packet >= packet)
                .count();
            self.samples.insert(self.samples.len() - overtakers, sample);
            if self.samples.len() >= KEPT_SAMPLES {
                self.samples.pop_front();
            }
        }
        Some(Update {
            identity: identity?,
            closed: record.closed,
            overtaken,
            motion: record.sample.as_ref().map(|kept| kept.sample().motion()),
            far: record.sample.is_some_and(|kept| kept.head.flags.is_far()),
            state: record.state.filter(|_| !overtaken),
            control: record.control.filter(|_| !overtaken),
        })
    }
}
