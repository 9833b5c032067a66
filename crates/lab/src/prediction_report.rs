//! What a run measured of predicted kinds.

use std::fmt;

use serde::Serialize;

use crate::Spread;

/// How well inputs arrived and predictions held. What had no samples is NaN, and `null` in JSON.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct PredictionReport {
    /// The share of players' ticks whose input had not reached the room.
    pub late_inputs_share: f64,
    /// The mean time that an input waited in the room, in ticks. That is also the mean number that
    /// were waiting.
    pub input_buffer_ticks: f64,
    /// The distance from a player's own body, as first predicted for a tick, to the room's.
    pub own_error_m: Spread,
    /// How far a rollback moved a body, for those that it moved.
    pub correction_m: Spread,
    /// How often the room's state differed from a player's prediction.
    pub rollbacks_per_player_s: f64,
    /// The mean number of steps that were run again each time.
    pub ticks_per_rollback: f64,
    /// Where the step first gave two answers for one state, if it did.
    pub first_divergence: Option<Divergence>,
}

/// A step that gave two answers for the same bodies and inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The tick that it produced.
    pub tick: u64,
    /// The id of the first entity on which they differ.
    pub entity: u32,
}

impl fmt::Display for PredictionReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.late_inputs_share.is_nan() {
            writeln!(
                f,
                "inputs     none arrived: call `Replica::step` in each frame"
            )?;
        } else {
            writeln!(
                f,
                "inputs     {:.2}% late, {:.2} ticks in the buffer",
                self.late_inputs_share * 100.0,
                self.input_buffer_ticks
            )?;
        }
        write!(
            f,
            "rollbacks  {:.1} a second for each player",
            self.rollbacks_per_player_s
        )?;
        if self.ticks_per_rollback.is_finite() {
            write!(f, ", of {:.1} ticks", self.ticks_per_rollback)?;
        }
        if let Some(Divergence { tick, entity }) = self.first_divergence {
            write!(
                f,
                "\ndiverged   at tick {tick}, the step gave two answers for entity {entity} from one state\n           \
                 Does it read a clock, iterate a hash map, or keep something from the step before?"
            )?;
        }
        Ok(())
    }
}
