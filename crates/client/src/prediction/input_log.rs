//! This player's inputs: kept for replays, and repeated until the room has them.

use std::collections::VecDeque;

use tickwire_codec::packet::{Acks, BitWriter};
use tickwire_codec::prediction::{PressTimes, StampedInput, write_inputs};
use tickwire_wire::PlayerInput;

/// When full, the oldest input goes. It is more than a replay or a packet can need.
const MAX_INPUTS: usize = 512;
/// When full, the oldest packet is forgotten. The channel stops before that many are unacknowledged.
const MAX_IN_FLIGHT: usize = 256;

/// How many ticks behind the newest an input can be, and still be of use to the room.
#[derive(Clone, Copy)]
pub(super) struct RepeatWindow {
    pub held: u64,
    pub pressed: u64,
}

#[derive(Default)]
pub(super) struct InputLog {
    /// Oldest first. A stall leaves a gap in their ticks.
    inputs: VecDeque<StampedInput>,
    /// Presses from frames in which no tick began.
    waiting_presses: u32,
    newest_sent: u64,
    newest_acked: u64,
    /// Each packet's number, and the newest tick in it.
    in_flight: VecDeque<(u64, u64)>,
}

impl InputLog {
    pub fn newest_tick(&self) -> u64 {
        self.inputs.back().map_or(0, |newest| newest.tick)
    }

    /// Takes a frame's input for the ticks from `first` to `last` that have none yet.
    pub fn record(&mut self, input: PlayerInput, first: u64, last: u64, times: PressTimes) {
        self.waiting_presses |= input.pressed;
        for tick in first.max(self.newest_tick() + 1)..=last {
            let mut input = input.without_presses();
            // The last tick is the one most likely to be on time.
            if tick == last {
                input.pressed = std::mem::take(&mut self.waiting_presses);
            }
            if self.inputs.len() == MAX_INPUTS {
                self.inputs.pop_front();
            }
            self.inputs.push_back(StampedInput { tick, input, times });
        }
    }

    /// The input for a tick, unless this client gave none.
    pub fn get(&self, tick: u64) -> Option<PlayerInput> {
        let index = self
            .inputs
            .binary_search_by_key(&tick, |stamped| stamped.tick);
        Some(self.inputs[index.ok()?].input)
    }

    pub fn has_unsent(&self) -> bool {
        self.newest_tick() > self.newest_sent
    }

    /// Writes what is unacknowledged and can still be of use, so that a longer delay costs no more.
    pub fn write(&mut self, writer: &mut BitWriter, packet: u64, window: RepeatWindow) {
        let newest = self.newest_tick();
        let newest_first = self.inputs.iter().rev();
        let useful = newest_first
            .take_while(|it| it.tick > self.newest_acked && newest - it.tick <= window.pressed)
            .filter(|it| it.input.pressed != 0 || newest - it.tick <= window.held);
        write_inputs(writer, useful);
        self.newest_sent = newest;
        if newest > self.newest_acked {
            if self.in_flight.len() == MAX_IN_FLIGHT {
                self.in_flight.pop_front();
            }
            self.in_flight.push_back((packet, newest));
        }
    }

    /// Learns which inputs the room has, and says of each packet whether it arrived.
    pub fn handle_acks(&mut self, acks: &Acks, mut fate: impl FnMut(bool)) {
        while let Some(&(packet, newest)) = self.in_flight.front()
            && let Some(arrived) = acks.fate(packet)
        {
            self.in_flight.pop_front();
            if arrived {
                self.newest_acked = newest;
            }
            fate(arrived);
        }
    }
}
