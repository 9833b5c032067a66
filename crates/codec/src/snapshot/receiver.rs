//! The receiving end: turns records back into absolute states, in whatever order their packets
//! arrive.

use std::ops::Range;

use tickwire_wire::{PacketError, Time};

use super::history::History;
use super::record::{BASELINE_AGE_ORDER, GAP_ORDER};
use super::sample::{Axis, Flags, Head, Sample};
use super::{Control, Identity, Layout, Motion};
use crate::WorkingSet;
use crate::packet::{BitReader, Sequence};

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

#[derive(Default)]
struct Slot {
    identity: Option<Identity>,
    newest_packet: u64,
    /// Records up to this packet are about an earlier entity.
    closed_in: u64,
    samples: History,
}

/// A decoded record. All of a packet's are read before any is applied.
#[derive(Default)]
struct Record {
    slot: usize,
    /// As the record gave it, if it did.
    named: Option<Identity>,
    /// The entity that it was applied to. There is none if it came too late to tell anything.
    applied_to: Option<Identity>,
    closed: Option<bool>,
    overtaken: bool,
    state: Option<Range<usize>>,
    control: Option<Control>,
    /// With where its axes are, among the packet's.
    sample: Option<(Head, Range<usize>)>,
    baseline_index: usize,
}

/// What all the records of a packet are read with.
struct Packet<'a> {
    sequence: Sequence,
    stamp: i64,
    layouts: &'a [Layout],
}

/// Follows one [`Sender`](super::Sender).
pub struct Receiver {
    slots: Vec<Slot>,
    max_slots: usize,
    /// These two are the last packet's.
    records: Vec<Record>,
    axes: Vec<Axis>,
}

impl Receiver {
    /// A receiver that refuses slots from `max_slots` up.
    pub fn new(max_slots: u16) -> Self {
        Self {
            slots: Vec::new(),
            max_slots: max_slots.into(),
            records: Vec::new(),
            axes: Vec::new(),
        }
    }

    /// Adds what it points to.
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.slots[..]);
        set.add(&self.records[..]);
        set.add(&self.axes[..]);
        set.add_each(&self.slots, |slot, set| slot.samples.note_working_set(set));
    }

    /// Reads the rest of a packet whose motions are dated from `time`. On an error, nothing has
    /// changed. The layouts must be the same each time.
    pub fn read(
        &mut self,
        reader: &mut BitReader<'_>,
        sequence: Sequence,
        time: Time,
        layouts: &[Layout],
    ) -> Result<impl Iterator<Item = Update> + use<'_>, PacketError> {
        self.records.clear();
        self.axes.clear();
        let packet = Packet {
            sequence,
            stamp: time.stamp(),
            layouts,
        };
        let mut next_slot = 0;
        while !reader.is_done() {
            let index = next_slot + usize::from(reader.narrow::<u16>(GAP_ORDER)?);
            if index >= self.max_slots {
                return Err(PacketError::Malformed);
            }
            let record = self.records.push_mut(Record {
                slot: index,
                ..Record::default()
            });
            match self.slots.get(index) {
                Some(slot) => slot.read(reader, &packet, record, &mut self.axes)?,
                None => Slot::default().read(reader, &packet, record, &mut self.axes)?,
            }
            next_slot = index + 1;
        }
        if self.slots.len() < next_slot {
            self.slots.resize_with(next_slot, Slot::default);
        }
        for record in &mut self.records {
            self.slots[record.slot].apply(record, &self.axes, sequence.number);
        }
        Ok(self
            .records
            .iter()
            .filter_map(|record| record.update(&self.axes)))
    }
}

impl Slot {
    /// Fills in a record where it lies, since it is too large to move cheaply.
    fn read(
        &self,
        reader: &mut BitReader<'_>,
        packet: &Packet<'_>,
        record: &mut Record,
        axes: &mut Vec<Axis>,
    ) -> Result<(), PacketError> {
        let Sequence { number, acked } = packet.sequence;
        let usual = reader.flag()?;
        let baseline = if usual {
            Some(self.samples.find(|kept| kept <= acked))
        } else {
            if reader.flag()? {
                record.closed = Some(reader.flag()?);
                return Ok(());
            }
            record.named = reader.flag()?.then(|| Identity::read(reader)).transpose()?;
            record.state = reader.flag()?.then(|| reader.blob()).transpose()?;
            record.control = reader.flag()?.then(|| Control::read(reader)).transpose()?;
            if !reader.flag()? {
                return if record.named.is_none() {
                    Ok(())
                } else {
                    Err(PacketError::Malformed)
                };
            }
            let age = reader
                .flag()?
                .then(|| reader.number(BASELINE_AGE_ORDER))
                .transpose()?;
            age.map(|age| self.samples.find(|kept| kept + age == acked))
        };
        // A missing baseline or identity means that the slot has moved on since the packet was
        // sent.
        let baseline_index = baseline
            .map(|found| found.ok_or(PacketError::Stale))
            .transpose()?;
        let baseline = baseline_index.map(|index| self.samples.get(index));
        let known = self.identity.filter(|_| number > self.closed_in);
        let identity = record.named.or(known).ok_or(PacketError::Stale)?;
        if known.is_some_and(|known| known != identity) || baseline.is_some() && known.is_none() {
            return Err(PacketError::Malformed);
        }
        let layout = packet
            .layouts
            .get(usize::from(identity.kind))
            .ok_or(PacketError::Malformed)?;
        let baseline_flags = baseline.map(|sample| sample.head.flags).unwrap_or_default();
        let flags = if usual {
            baseline_flags
        } else {
            Flags::read(reader, baseline_flags)?
        };
        let first_axis = axes.len();
        let head = Sample::read(reader, layout, baseline, flags, packet.stamp, axes)?;
        record.sample = Some((head, first_axis..axes.len()));
        record.baseline_index = baseline_index.unwrap_or(0);
        Ok(())
    }

    fn apply(&mut self, record: &mut Record, axes: &[Axis], packet: u64) {
        record.overtaken = packet < self.newest_packet;
        if packet <= self.closed_in || record.overtaken && record.closed.is_some() {
            return;
        }
        self.newest_packet = self.newest_packet.max(packet);
        self.identity = record.named.or(self.identity);
        record.applied_to = self.identity;
        if record.closed.is_some() {
            self.identity = None;
            self.closed_in = packet;
            self.samples.clear();
        }
        if let Some(sample) = record.sample(axes) {
            self.samples.insert(packet, sample, record.baseline_index);
        }
    }
}

impl Record {
    #[inline]
    fn sample<'a>(&'a self, axes: &'a [Axis]) -> Option<Sample<'a>> {
        let (head, own) = self.sample.as_ref()?;
        Some(Sample {
            head,
            axes: &axes[own.clone()],
        })
    }

    #[inline]
    fn update(&self, axes: &[Axis]) -> Option<Update> {
        let sample = self.sample(axes);
        Some(Update {
            identity: self.applied_to?,
            closed: self.closed,
            overtaken: self.overtaken,
            motion: sample.map(Sample::motion),
            far: sample.is_some_and(|sample| sample.head.flags.is_far()),
            state: self.state.clone().filter(|_| !self.overtaken),
            control: self.control.filter(|_| !self.overtaken),
        })
    }
}
