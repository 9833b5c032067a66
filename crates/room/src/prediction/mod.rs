//! The room's side of the Predicted model: players' inputs wait in a buffer, each tick takes one for
//! each seat, and the game runs its step on them.

mod audit;
mod buffer;
mod stats;
mod step;

pub(crate) use audit::StepAudit;
pub(crate) use buffer::InputBuffer;
pub use stats::InputStats;
pub use step::StepEvent;
pub(crate) use step::step;
use tickwire_codec::prediction::StampedInput;
use tickwire_wire::{SeatId, Time};

use self::buffer::Received;
use crate::engine::Engine;

impl Engine {
    /// Keeps the inputs of a packet that arrived `at`, which come newest first, for their ticks.
    pub fn buffer_inputs(&mut self, seat: SeatId, inputs: &[StampedInput], at: Time) {
        let Some(peer) = self.replicator.peer(seat).filter(|_| !inputs.is_empty()) else {
            return;
        };
        let earliest_send = peer.earliest_send(&self.state, at);
        let tick = self.state.tick;
        let tick_rate = self.state.tick_rate();
        let Some(player) = self.state.players.get_mut(seat) else {
            return;
        };
        for &stamped in inputs.iter().rev() {
            let received = Received {
                stamped,
                at,
                earliest_send,
            };
            self.input_stats += player.inputs.insert(received, tick, tick_rate);
        }
    }

    /// Gives each player their input for the tick that is about to run.
    pub fn take_inputs(&mut self) {
        if self.state.blueprint.set_interval.is_none() {
            return;
        }
        let tick = self.state.tick;
        let tick_rate = self.state.tick_rate();
        for player in self.state.players.iter_mut() {
            let is_expected = player.is_connected() && player.is_loaded();
            self.input_stats += player.inputs.advance(tick, tick_rate, is_expected);
        }
    }
}
