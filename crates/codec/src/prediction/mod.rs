//! What prediction adds to packets: a client's inputs, and a room's prediction sets.
//!
//! Only the packets of a room with predicted kinds have these parts. `docs/packets.md` gives the
//! layout.

mod body;
mod inputs;
mod receiver;
mod sender;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use body::{InputChange, MAX_INPUT_CHANGES, SetBody};
pub use inputs::{MAX_INPUTS_PER_PACKET, PressTimes, StampedInput, read_inputs, write_inputs};
pub use receiver::{SetPart, SetReceiver};
pub use sender::SetSender;

/// How late a press may come and still act, and how long a held input outlasts its sender's silence.
pub const INPUT_GRACE: Duration = Duration::from_millis(250);
/// How long before its tick an input may come.
pub const MAX_INPUT_BUFFER: Duration = Duration::from_millis(500);
/// With more than this waiting on the reliable stream, inputs and sets get packets of their own.
pub const MAX_SHARED_BACKLOG_BYTES: usize = 256;

/// A set is coded against one at most this many ticks older.
const MAX_BASELINE_AGE: u64 = 128;
const PART_ORDER: u32 = 0;
const BASELINE_AGE_ORDER: u32 = 4;
