//! Packets: numbers, acks, times and the reliable stream. Rooms and replicas build on this; games have no need of it.
//!
//! A packet is the same over UDP and TCP. `docs/packets.md` gives the layout.

mod acks;
mod bits;
mod channel;
mod stream;
mod times;

pub use acks::Acks;
pub(crate) use bits::zigzag;
pub use bits::{BitReader, BitWriter};
pub use channel::{Channel, Incoming, Probe, Sequence};
pub use stream::StreamError;
pub use times::{RoomTime, read_client_time, write_client_time};

/// Why a packet was dropped. It is not acknowledged, so whatever mattered in it comes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PacketError {
    /// It is a duplicate, or later packets have overtaken it. That is normal on a bad link.
    #[error("the packet is a duplicate or came too late")]
    Stale,
    /// No correct peer sends it.
    #[error("the packet is malformed")]
    Malformed,
}
