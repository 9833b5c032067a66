//! How a change applies to the server's part of a player's saved data. Nothing here does I/O.
//!
//! A room keeps its copy in a [`Document`]. The gateway and the lab keep a [`Record`] of each
//! player, which holds one too, and [`judge`] commits against those. So all three agree on what a
//! change does. Games have no need of this crate.

mod change;
mod document;
mod limits;
mod record;

pub use change::{describe_key, keys_of, to_change};
pub use document::{Document, Effect};
pub use limits::{
    CHANGES_MAX, DATA_BYTES_MAX, DEPTH_MAX, LABEL_BYTES_MAX, RESERVED_PREFIX, check_key, check_size,
};
pub use record::{Outcome, Record, Stamps, judge};
