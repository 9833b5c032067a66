//! What a player or a game can choose about a replica.

use serde::{Deserialize, Serialize};
use tickwire_wire::MapData;

/// The time over which a correction to another player's position fades. It is the player's choice,
/// never the ping's.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(from = "f32", into = "f32")]
pub struct Smoothing(f32);

impl Smoothing {
    /// 0.1 s, the default.
    pub const RESPONSIVE: Self = Self(0.1);
    /// 0.4 s.
    pub const SMOOTH: Self = Self(0.4);
    /// 0.04 s, for a player who hosts the server.
    pub const HOST_RESPONSIVE: Self = Self(0.04);
    /// 0.3 s, for a player who hosts the server.
    pub const HOST_SMOOTH: Self = Self(0.3);

    /// Any time, kept within 0 to 2 s.
    pub fn from_seconds(seconds: f32) -> Self {
        Self(if seconds > 0.0 { seconds.min(2.0) } else { 0.0 })
    }

    /// The time in which 95% of an error fades.
    pub fn seconds(self) -> f32 {
        self.0
    }
}

impl Default for Smoothing {
    fn default() -> Self {
        Self::RESPONSIVE
    }
}

impl From<f32> for Smoothing {
    fn from(seconds: f32) -> Self {
        Self::from_seconds(seconds)
    }
}

impl From<Smoothing> for f32 {
    fn from(smoothing: Smoothing) -> Self {
        smoothing.0
    }
}

/// How a [`Replica`](crate::Replica) starts. Change the fields of the default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplicaOptions {
    /// It can be changed later.
    pub smoothing: Smoothing,
    /// How many times a second moves and acks are sent, from 10 to 128; 20 by default. Commands do
    /// not wait.
    pub report_rate: u32,
    /// Wait for [`finish_loading`](crate::Replica::finish_loading). By default a client has loaded
    /// once it has the map.
    pub manual_loading: bool,
    /// Maps from earlier rooms, which need not be sent again.
    pub known_maps: Vec<MapData>,
}

impl Default for ReplicaOptions {
    fn default() -> Self {
        Self {
            smoothing: Smoothing::default(),
            report_rate: 20,
            manual_loading: false,
            known_maps: Vec::new(),
        }
    }
}
