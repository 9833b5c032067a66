//! Counts of what replication sends.

/// What updates of motion have cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateCost {
    /// Records that moved an entity that the peer knew.
    pub updates: u64,
    /// Their bits: slot, flags, time and transform, but not state or control.
    pub bits: u64,
    /// The bits of their positions alone.
    pub position_bits: u64,
}
