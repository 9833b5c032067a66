//! Choosing the baseline that a slot's next delta is coded against: the newest sample that the peer
//! has acknowledged.
//!
//! Its fields are the slot's own, since a struct of them would be padded, and a room reads every
//! slot in every tick.

use super::Slot;
use crate::snapshot::KEPT_SAMPLES;
use crate::snapshot::sample::{Axis, Head, Sample};

/// A baseline with more samples than this after it may be gone at the receiver.
const MAX_SAMPLES_SINCE_BASELINE: u8 = KEPT_SAMPLES as u8 - 8;

impl<T> Slot<T> {
    /// The baseline, given the axes that the sender keeps for this slot. With none, the next sample
    /// is sent whole.
    #[inline]
    pub(super) fn choose_baseline<'a>(&'a self, axes: &'a [Axis]) -> Option<Sample<'a>> {
        self.has_baseline().then_some(Sample {
            head: &self.baseline,
            axes,
        })
    }

    #[inline]
    pub(super) fn has_baseline(&self) -> bool {
        self.samples_since_baseline < MAX_SAMPLES_SINCE_BASELINE
    }

    /// Whether the peer can tell which sample the baseline is without being told.
    #[inline]
    pub(super) fn has_implied_baseline(&self) -> bool {
        self.has_baseline() && !self.baseline_in_doubt
    }

    /// The peer has acknowledged this sample, which went in `packet`.
    #[inline]
    pub(super) fn advance_baseline(&mut self, head: Head, packet: u64) {
        self.baseline = head;
        self.baseline_packet = packet;
        self.samples_since_baseline = self.samples_in_flight;
        self.baseline_in_doubt = false;
    }
}
