//! Packets that wait for their room's next turn.
//!
//! A room's memory is cold by the time that each packet arrives, and again by its tick. Handing the
//! packets over just before the tick fetches it once.

use tickwire_codec::WorkingSet;
use tickwire_room::HostedRoom;
use tickwire_wire::{MAX_PACKET_BYTES, SeatId, Time};

use crate::metrics::{Dropped, Tally};

/// At either limit, the room is given what waits at once, so nothing is lost.
const PACKETS_MAX: usize = 32;
const BYTES_MAX: usize = 2 * MAX_PACKET_BYTES;

pub(super) struct PacketQueue {
    bytes: Vec<u8>,
    /// Each one's sender, arrival and length.
    packets: Vec<(SeatId, Time, usize)>,
    dropped: Tally<Dropped>,
}

impl PacketQueue {
    pub(super) fn new(dropped: Tally<Dropped>) -> Self {
        Self {
            bytes: Vec::new(),
            packets: Vec::new(),
            dropped,
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.packets.len() == PACKETS_MAX || self.bytes.len() + MAX_PACKET_BYTES > BYTES_MAX
    }

    pub(super) fn push(&mut self, seat: SeatId, packet: &[u8], at: Time) {
        self.bytes.extend_from_slice(packet);
        self.packets.push((seat, at, packet.len()));
    }

    pub(super) fn note_working_set(&self, set: &mut WorkingSet) {
        set.add_capacity(&self.bytes, self.bytes.capacity());
        set.add_capacity(&self.packets, self.packets.capacity());
    }

    pub(super) fn deliver(&mut self, room: &mut HostedRoom) {
        let mut start = 0;
        for (seat, at, len) in self.packets.drain(..) {
            if let Err(error) = room.handle_packet(seat, &self.bytes[start..start + len], at) {
                self.dropped.count(error.into());
            }
            start += len;
        }
        self.bytes.clear();
    }
}
