//! What one peer has been told about one entity, and the record that tells it the rest.

mod baseline;

use super::record::BASELINE_AGE_ORDER;
use super::sample::{Axis, Flags, Head, Sample};
use super::{Control, Cursor, Identity, Layout, Motion};
use crate::fifo::Fifo;
use crate::packet::BitWriter;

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
    /// The game's state, of at most [`MAX_STATE_BYTES`](tickwire_wire::MAX_STATE_BYTES).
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

/// A record that has been written.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub versions: Versions,
    pub head: Head,
    /// How many axes its sample has. None means no sample.
    pub axis_count: u8,
    pub closes: bool,
    pub slot: u16,
}

/// The shares of one record.
#[derive(Default)]
pub(super) struct Cost {
    pub position_bits: usize,
    /// State and control, without the flag that each has in any case.
    pub other_bits: usize,
}

/// A short name for one entity, for as long as the peer knows of it.
///
/// A room reads every one in every tick, so it is kept small.
pub struct Slot<T> {
    /// The caller's own notes.
    pub notes: T,
    identity: Identity,
    /// Whether the entity is destroyed, once the slot is closing.
    closing: Option<bool>,
    sent: Versions,
    /// False until a record is sent, and again when the last one is lost.
    is_sent: bool,
    acked: Versions,
    is_acked: bool,
    baseline: Head,
    baseline_packet: u64,
    /// It stops at its maximum, which is also where it starts.
    samples_since_baseline: u8,
    /// A sample after the baseline counts as lost, but may have arrived late. So the baseline must
    /// be named.
    baseline_in_doubt: bool,
    /// A packet has at most one, and the channel's window bounds the packets.
    records_in_flight: u8,
    samples_in_flight: u8,
}

impl<T> Slot<T> {
    pub(super) fn new(identity: Identity, notes: T) -> Self {
        Self {
            notes,
            identity,
            closing: None,
            sent: Versions::default(),
            is_sent: false,
            acked: Versions::default(),
            is_acked: false,
            baseline: Head::default(),
            baseline_packet: 0,
            samples_since_baseline: u8::MAX,
            baseline_in_doubt: false,
            records_in_flight: 0,
            samples_in_flight: 0,
        }
    }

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
            _ if !self.is_sent => Need::Now,
            sent if self.is_closing() || sent == versions => Need::Nothing,
            sent if (sent.state, sent.control) == (versions.state, versions.control) => {
                Need::Motion
            }
            _ => Need::Now,
        }
    }

    /// Whether its next record carries the game's state. If not, [`Subject::state`] is not read.
    #[inline]
    pub fn lacks_state(&self, versions: Versions) -> bool {
        !self.is_acked || self.acked.state != versions.state
    }

    /// Starts telling the peer to forget the entity. The slot is free once that is acknowledged.
    pub fn close(&mut self, destroyed: bool) {
        self.closing = Some(destroyed);
        self.is_sent = false;
    }

    /// Whether the peer has acknowledged a record of the entity.
    pub fn is_known(&self) -> bool {
        self.is_acked
    }

    pub(super) fn write_closing(&self, writer: &mut BitWriter) -> Record {
        writer.flag(false);
        writer.flag(true);
        writer.flag(self.closing == Some(true));
        Record {
            closes: true,
            ..Record::default()
        }
    }

    /// Writes every part that the peer has not acknowledged, so that each record stands in for all
    /// before it.
    #[inline(always)]
    pub(super) fn write(
        &self,
        writer: &mut BitWriter,
        cursor: &Cursor,
        subject: &Subject<'_>,
        baseline_axes: &[Axis],
        sent_axes: &mut Fifo<Axis>,
        cost: &mut Cost,
    ) -> Record {
        let Subject {
            versions,
            motion,
            layout,
            far,
            ..
        } = *subject;
        let age = cursor.age_of(motion.at);
        let flags = Flags::of(motion, far, age);
        let has_only_moved = self.is_acked
            && self.acked.motion != versions.motion
            && (self.acked.state, self.acked.control) == (versions.state, versions.control);
        let usual = has_only_moved && self.has_implied_baseline() && self.baseline.flags == flags;
        if usual {
            writer.flag(true);
        } else if !self.write_unusual(writer, cursor, subject, flags, cost) {
            return Record {
                versions,
                ..Record::default()
            };
        }
        let baseline = self.choose_baseline(baseline_axes);
        let (head, ratio) = Head::write(writer, baseline, flags, cursor.stamp, age);
        cost.position_bits =
            Sample::write_axes(writer, layout, baseline, ratio, &motion.pose, sent_axes);
        Record {
            versions,
            head,
            axis_count: layout.axis_count() as u8,
            ..Record::default()
        }
    }

    /// Writes all that the usual record leaves out, and says whether a motion follows.
    #[inline(never)]
    fn write_unusual(
        &self,
        writer: &mut BitWriter,
        cursor: &Cursor,
        subject: &Subject<'_>,
        flags: Flags,
        cost: &mut Cost,
    ) -> bool {
        let handed = !self.is_acked || self.acked.control != subject.versions.control;
        // It is not usual, and does not close.
        writer.flags([false, false, !self.is_acked]);
        if !self.is_acked {
            self.identity.write(writer);
        }
        let start = writer.len_bits();
        if writer.flag(self.lacks_state(subject.versions)) {
            writer.blob(subject.state);
        }
        if writer.flag(handed) {
            subject.control.write(writer);
        }
        cost.other_bits = writer.len_bits() - start - 2;
        let moved = handed || self.acked.motion != subject.versions.motion;
        if !moved {
            writer.flag(moved);
            return false;
        }
        writer.flags([moved, self.has_baseline()]);
        if self.has_baseline() {
            let age = cursor.sequence.acked - self.baseline_packet;
            writer.number(age, BASELINE_AGE_ORDER);
            flags.write(writer, self.baseline.flags);
        } else {
            flags.write(writer, Flags::default());
        }
        true
    }

    #[inline]
    pub(super) fn handle_sent(&mut self, record: &Record) {
        let samples = u8::from(record.axis_count > 0);
        self.sent = record.versions;
        self.is_sent = true;
        self.samples_since_baseline = self.samples_since_baseline.saturating_add(samples);
        self.samples_in_flight += samples;
        self.records_in_flight += 1;
    }

    /// Takes the fate of its oldest record in flight, which went in `packet`.
    #[inline]
    pub(super) fn handle_fate(&mut self, record: &Record, packet: u64, arrived: bool) {
        let has_sample = record.axis_count > 0;
        self.samples_in_flight -= u8::from(has_sample);
        self.records_in_flight -= 1;
        if !arrived {
            self.baseline_in_doubt |= has_sample;
            self.is_sent &= self.records_in_flight > 0;
            return;
        }
        self.acked = record.versions;
        self.is_acked = true;
        if has_sample {
            self.advance_baseline(record.head, packet);
        }
    }
}
