//! A co-op boss fight against flowing waves, a game for Tickwire.

pub mod rule;
