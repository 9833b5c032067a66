//! What sets one kind of zombie apart from another.

use std::time::Duration;

use crate::Breed;

/// The numbers of one [`Breed`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BreedStats {
    /// The damage that kills it.
    pub health: u32,
    /// In metres a second.
    pub speed: f32,
    /// How large a target it is, in metres.
    pub radius: f32,
    /// What one blow does at the usual difficulty.
    pub damage: u32,
    /// The warning that it gives before a blow.
    pub wind_up: Duration,
    /// What killing it earns.
    pub points: u32,
}

impl Breed {
    /// Its numbers.
    pub const fn stats(self) -> BreedStats {
        const fn ms(milliseconds: u64) -> Duration {
            Duration::from_millis(milliseconds)
        }
        match self {
            Self::Walker => BreedStats {
                health: 60,
                speed: 1.8,
                radius: 0.45,
                damage: 15,
                wind_up: ms(600),
                points: 2,
            },
            Self::Runner => BreedStats {
                health: 30,
                speed: 3.8,
                radius: 0.4,
                damage: 10,
                wind_up: ms(400),
                points: 3,
            },
            Self::Brute => BreedStats {
                health: 300,
                speed: 1.4,
                radius: 0.7,
                damage: 40,
                wind_up: ms(900),
                points: 10,
            },
        }
    }
}
