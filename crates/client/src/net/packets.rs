//! Packets on their way between threads, held so that passing one on allocates nothing.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use tickwire_wire::Time;
use tickwire_wire::datagram::MAX_DATAGRAM_BYTES;

/// Past this the oldest is dropped, which the protocol treats as loss.
const QUEUE_MAX: usize = 256;

/// A packet or a datagram, held in place.
#[derive(Clone, Debug)]
pub(super) struct Bytes {
    buffer: [u8; MAX_DATAGRAM_BYTES],
    len: usize,
}

impl Bytes {
    /// Fails for more bytes than a datagram holds.
    pub(super) fn copy(bytes: &[u8]) -> Option<Self> {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        buffer.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(Self { buffer, len: bytes.len() })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.len]
    }
}

/// Packets end to end, so that small ones touch little memory.
#[derive(Debug, Default)]
pub(super) struct Queue {
    bytes: Vec<u8>,
    /// Each one's length and time.
    packets: VecDeque<(usize, Time)>,
}

impl Queue {
    /// Returns how many packets had to go.
    pub(super) fn push(&mut self, packet: &[u8], at: Time) -> u64 {
        let is_full = self.packets.len() == QUEUE_MAX;
        if let Some((len, _)) = self.packets.pop_front_if(|_| is_full) {
            self.bytes.drain(..len);
        }
        self.bytes.extend_from_slice(packet);
        self.packets.push_back((packet.len(), at));
        is_full.into()
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(&[u8], Time)) {
        let mut start = 0;
        for (len, at) in self.packets.drain(..) {
            take(&self.bytes[start..start + len], at);
            start += len;
        }
        self.bytes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_game_that_stalls_keeps_the_newest_packets() {
        let (mut queue, mut kept) = (Queue::default(), Vec::new());
        let sent: Vec<_> = (0..1_000).map(|number| number.to_string().into_bytes()).collect();
        let dropped: u64 = sent.iter().map(|packet| queue.push(packet, Time::ZERO)).sum();
        queue.drain(|packet, _| kept.push(packet.to_vec()));
        assert_eq!(kept, sent[sent.len() - QUEUE_MAX..]);
        assert_eq!(dropped as usize + kept.len(), sent.len());
    }
}
