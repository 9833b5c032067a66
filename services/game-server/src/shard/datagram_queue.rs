//! Sealed datagrams that wait for their room's next turn.
//!
//! A room's memory is cold by the time that each datagram arrives, and again by its tick. Opening
//! them just before the tick fetches it once.

use tickwire_codec::datagram::MAX_DATAGRAM_BYTES;
use tickwire_codec::{WorkingSet, prefetch_capacity};
use tickwire_wire::{SeatId, Time};

/// At either limit, the room opens what waits at once, so nothing is lost.
const DATAGRAMS_MAX: usize = 32;
const BYTES_MAX: usize = 2 * MAX_DATAGRAM_BYTES;

#[derive(Default)]
pub(super) struct DatagramQueue {
    bytes: Vec<u8>,
    /// Each one's sender, arrival and length.
    datagrams: Vec<(SeatId, Time, usize)>,
}

impl DatagramQueue {
    pub(super) fn is_full(&self) -> bool {
        self.datagrams.len() == DATAGRAMS_MAX || self.bytes.len() + MAX_DATAGRAM_BYTES > BYTES_MAX
    }

    pub(super) fn push(&mut self, seat: SeatId, datagram: &[u8], at: Time) {
        self.bytes.extend_from_slice(datagram);
        self.datagrams.push((seat, at, datagram.len()));
    }

    pub(super) fn prefetch(&self) {
        prefetch_capacity(&self.bytes);
        prefetch_capacity(&self.datagrams);
    }

    pub(super) fn note_working_set(&self, set: &mut WorkingSet) {
        set.add_capacity(&self.bytes, self.bytes.capacity());
        set.add_capacity(&self.datagrams, self.datagrams.capacity());
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(SeatId, &mut [u8], Time)) {
        let mut start = 0;
        for (seat, at, len) in self.datagrams.drain(..) {
            take(seat, &mut self.bytes[start..start + len], at);
            start += len;
        }
        self.bytes.clear();
    }
}
