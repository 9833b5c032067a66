//! What both ends of a Tickwire connection share. Nothing here does I/O or reads a clock.
//!
//! Games use the items at the top: a [`Schema`] names their messages, and a [`Kind`] says how an entity's
//! [`Transform`] travels. The modules are the layers of the protocol, for the engine's own crates.
//!
//! ```
//! use tickwire_wire::glam::Vec2;
//! use tickwire_wire::snapshot::Layout;
//! use tickwire_wire::{Kind, Transform};
//!
//! let layout = Layout::new(&Kind::new("crate").range(100.0).precision(0.5));
//! let pose = layout.quantise(&Transform::at(Vec2::new(1.4, -2.0)))?;
//! assert_eq!(layout.restore(&pose).xy(), Vec2::new(1.5, -2.0));
//! assert!(layout.quantise(&Transform::at(Vec2::new(101.0, 0.0))).is_err());
//! # Ok::<(), tickwire_wire::OutOfRange>(())
//! ```

pub mod datagram;
mod ids;
mod kind;
pub mod link;
mod map;
pub mod packet;
mod schema;
mod simulated;
pub mod snapshot;
mod time;
mod transform;

pub use glam;
pub use ids::{CommandKey, EntityId, SeatId};
pub use kind::{Drawing, Interest, InvalidKind, Kind, Model, Rotation, Visibility};
pub use map::MapData;
pub use packet::PacketError;
pub use schema::{Opaque, Payload, Schema};
pub use simulated::{MAX_SIMULATED_OBJECTS, Rule, SimulatedId, Step, StepRecord, Stepped};
pub use snapshot::{MoveRefusal, OutOfRange};
pub use time::Time;
pub use transform::Transform;

/// The largest packet: what is left of a 1,200-byte datagram after sealing.
pub const MAX_PACKET_BYTES: usize = 1_181;
/// The largest command, event, shared state or player state.
pub const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// The largest state of one entity, which must fit in a packet.
pub const MAX_STATE_BYTES: usize = 512;
/// The longest line of chat, in characters.
pub const MAX_CHAT_CHARS: usize = 256;
