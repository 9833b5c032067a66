//! What a replica measures.

use std::time::Duration;

use tickwire_wire::UpdateCost;

use crate::PredictionStats;

/// How the link and the replica are doing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed round-trip time (RTT).
    #[doc(alias = "rtt")]
    pub ping: Duration,
    /// The mean deviation in the delay of the room's packets.
    pub jitter: Duration,
    /// The share of the room's packets that are lost, from 0 to 1.
    pub loss: f32,
    /// How much faster the room's clock runs than the local one, in parts per million.
    pub drift_ppm: f32,
    /// The interpolation delay: how far behind the synced clock near entities are drawn.
    #[doc(alias = "interpolation_delay")]
    pub back_time: Duration,
    /// How many of the room's packets have been applied.
    pub snapshots: u64,
    /// How many times an entity's error was too large to blend.
    pub snaps: u64,
    /// How many times a simulated object was corrected at a landmark.
    pub landmark_corrections: u64,
    /// What this client's reports of moves have cost.
    pub reports: UpdateCost,
    /// The input buffer and rollbacks.
    pub prediction: PredictionStats,
}
