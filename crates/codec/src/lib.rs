//! The layers of Tickwire's protocol, for the engine's own crates. Games have no need of it, and it
//! may change in any release. Nothing here does I/O or reads a clock.
//!
//! A [`datagram`] seals a [`packet`], which carries acks, the reliable stream and a [`snapshot`] of
//! entities. In a room with predicted kinds, it also carries what [`prediction`] needs.

pub mod datagram;
mod fifo;
pub mod link;
pub mod packet;
pub mod prediction;
mod push;
pub mod snapshot;
mod working_set;

pub use push::Push;
pub use working_set::{Prefetcher, WorkingSet, prefetch, prefetch_capacity};
