//! Counts of what becomes of inputs.

use std::ops::AddAssign;
use std::time::Duration;

/// What has become of inputs. A player's count from their first, while they are connected and
/// loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputStats {
    /// Ticks whose input had arrived.
    pub on_time: u64,
    /// Ticks whose input had not.
    pub late: u64,
    /// How long those that were on time waited in the buffer, together.
    pub waited: Duration,
    /// Inputs that were dropped for coming more than 250 ms after their ticks.
    pub too_old: u64,
    /// Inputs that were dropped for coming more than 500 ms before their ticks.
    pub too_early: u64,
    /// Inputs that were dropped because their ticks had different ones already.
    pub conflicting: u64,
    /// Inputs with an axis out of range, which was clamped.
    pub clamped: u64,
}

impl AddAssign for InputStats {
    fn add_assign(&mut self, more: Self) {
        self.on_time += more.on_time;
        self.late += more.late;
        self.waited += more.waited;
        self.too_old += more.too_old;
        self.too_early += more.too_early;
        self.conflicting += more.conflicting;
        self.clamped += more.clamped;
    }
}
