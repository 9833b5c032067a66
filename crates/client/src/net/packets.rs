//! Packets on their way between threads, held so that passing one on allocates nothing.

use std::collections::VecDeque;

use tickwire_wire::Time;

/// Past this the oldest is dropped, which the protocol treats as loss.
pub(super) const QUEUE_MAX: usize = 256;

/// Packets end to end, so that small ones touch little memory.
#[derive(Debug, Default)]
pub(super) struct PacketQueue {
    bytes: Vec<u8>,
    /// Each one's length and time.
    packets: VecDeque<(usize, Time)>,
}

impl PacketQueue {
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
        let mut queue = PacketQueue::default();
        let mut kept = Vec::new();
        let sent: Vec<_> = (0..1_000)
            .map(|number| number.to_string().into_bytes())
            .collect();
        let dropped: u64 = sent
            .iter()
            .map(|packet| queue.push(packet, Time::ZERO))
            .sum();
        queue.drain(|packet, _| kept.push(packet.to_vec()));
        assert_eq!(kept, sent[sent.len() - QUEUE_MAX..]);
        assert_eq!(dropped as usize + kept.len(), sent.len());
    }
}
