//! The room's end of one client's prediction sets.

use std::collections::VecDeque;

use tickwire_wire::EntityId;

use super::{BASELINE_AGE_ORDER, MAX_BASELINE_AGE, PART_ORDER, SetBody};
use crate::packet::{Acks, BitWriter};
use crate::snapshot::Layout;

/// The flags that end a part.
const TRAILER_BITS: u32 = 2;

struct Set {
    tick: u64,
    bodies: Vec<SetBody>,
    /// The packets that carry its parts.
    packets: Vec<u64>,
}

/// Sends whole sets, each coded against the newest that has arrived whole. None is sent twice, since
/// the next stands in for it.
///
/// Call [`begin`](Self::begin) in a tick that has a set, and [`write`](Self::write) for every packet.
#[derive(Default)]
pub struct SetSender {
    baseline: Option<Set>,
    /// Oldest first, and none older than a baseline may be.
    in_flight: VecDeque<Set>,
    /// The set that is being written, and how many of its bodies have been.
    writing: Option<(Set, usize)>,
}

impl SetSender {
    /// Starts on a tick's set, whose bodies are in the order of their ids.
    pub fn begin(&mut self, tick: u64, bodies: Vec<SetBody>) {
        let is_too_old = |set: &mut Set| tick - set.tick > MAX_BASELINE_AGE;
        self.baseline.take_if(is_too_old);
        while self.in_flight.pop_front_if(is_too_old).is_some() {}
        let set = Set {
            tick,
            bodies,
            packets: Vec::new(),
        };
        self.writing = Some((set, 0));
    }

    /// Whether part of the set has yet to be written.
    pub fn has_more(&self) -> bool {
        self.writing.is_some()
    }

    /// Gives up on the rest of the set.
    pub fn abandon(&mut self) {
        self.writing = None;
    }

    /// Adds the next part to a packet that has room for a body, or says that there is none.
    pub fn write(&mut self, writer: &mut BitWriter, packet: u64, layouts: &[Layout]) {
        writer.flag(self.writing.is_some());
        let Some((mut set, mut written)) = self.writing.take() else {
            return;
        };
        let baseline = self.baseline.as_ref();
        let age = baseline.map_or(0, |baseline| set.tick - baseline.tick);
        let known = baseline.map_or(&[][..], |baseline| &baseline.bodies);
        writer.number(set.packets.len() as u64, PART_ORDER);
        writer.number(age, BASELINE_AGE_ORDER);
        let mut previous = EntityId(0);
        for body in &set.bodies[written..] {
            let start = writer.len_bits();
            writer.flag(true);
            body.write(writer, previous, known, layouts);
            if !writer.has_room_for(TRAILER_BITS) {
                writer.rewind(start);
                break;
            }
            previous = body.id;
            written += 1;
        }
        writer.flag(false);
        set.packets.push(packet);
        if writer.flag(written == set.bodies.len()) {
            self.in_flight.push_back(set);
        } else {
            self.writing = Some((set, written));
        }
    }

    /// Learns which sets have arrived whole.
    pub fn handle_acks(&mut self, acks: &Acks) {
        let is_settled = |set: &mut Set| set.packets.iter().all(|sent| acks.fate(*sent).is_some());
        while let Some(set) = self.in_flight.pop_front_if(is_settled) {
            if set
                .packets
                .iter()
                .all(|sent| acks.fate(*sent) == Some(true))
            {
                self.baseline = Some(set);
            }
        }
    }
}
