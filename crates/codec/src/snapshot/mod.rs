//! The entity codec. Rooms and replicas build on this; games have no need of it.
//!
//! It is the same in both directions: a room sends the entities that a player sees, and a client
//! those that it owns. Every record decodes to an absolute state. It is coded against what the peer
//! has acknowledged and stands in for all earlier records, so a lost packet needs no special case.
//! `docs/packets.md` gives the layout.

mod history;
mod layout;
mod path;
mod receiver;
mod record;
mod sample;
mod sender;
mod slot;
#[cfg(test)]
mod vectors;
#[cfg(test)]
mod vectors_of_an_owner;

pub use layout::{Layout, Pose};
pub use path::{MAX_GAP, MAX_PATH_POINTS, MAX_STEP, Path};
pub use receiver::{Receiver, Update};
pub use record::{Control, Identity};
pub use sample::Motion;
pub use sender::{Cursor, Sender};
pub use slot::{Need, Slot, Subject, Versions};

/// The most entities that one player sees at once. Others wait for a slot.
pub const MAX_SEEN: u16 = 16_384;
/// The most entities whose moves one client reports at once.
pub const MAX_REPORTED: u16 = 1_024;

/// How many samples of each entity a receiver has room for.
const KEPT_SAMPLES: usize = 32;
