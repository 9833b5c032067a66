//! What an operator can choose, in the mode's `settings` table and while a room runs.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The most zombies that a room holds at once.
pub(crate) const MAX_ZOMBIES: u32 = 1_000;

/// The `settings` table of a mode that runs [`Horde`](crate::Horde).
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// A Tiled map to play on, in place of the two that are built in.
    pub map: Option<PathBuf>,
    /// Further maps, which rematches go through in turn.
    pub more_maps: Vec<PathBuf>,
    /// The layer that holds the walls. When it is empty, as by default, they are whatever the map
    /// marks as solid.
    pub walls: String,
    /// From 0.5 to 8; 1.5 by default.
    pub metres_per_tile: f32,
    /// Scales the size of waves and the damage of blows, from 0.1 to 10; 1 by default.
    pub difficulty: f32,
    /// How many waves win a match, from 1 to 1,000; 10 by default.
    pub waves: u32,
    /// How long the results stay up before the next map; 5 s by default.
    #[serde(with = "humantime_serde")]
    pub intermission: Duration,
    /// In place of waves, this many zombies that only roam and cannot die; at most 1,000. It is for
    /// measuring.
    pub crowd: Option<u32>,
    /// A service to ask for the shop's prices, as a room opens and before each rematch.
    pub price_url: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            map: None,
            more_maps: Vec::new(),
            walls: String::new(),
            metres_per_tile: 1.5,
            difficulty: 1.0,
            waves: 10,
            intermission: Duration::from_secs(5),
            crowd: None,
            price_url: None,
        }
    }
}

/// The settings that an admin can change in a running room.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tuning {
    pub difficulty: f32,
    pub waves: u32,
}

impl Tuning {
    pub fn checked(self) -> Result<Self, &'static str> {
        if !(0.1..=10.0).contains(&self.difficulty) {
            return Err("`difficulty` must be 0.1 to 10");
        }
        if !(1..=1_000).contains(&self.waves) {
            return Err("`waves` must be 1 to 1,000");
        }
        Ok(self)
    }

    /// The same, with the keys of a JSON object in place of its own.
    pub fn with(self, changes: &Value) -> Result<Self, String> {
        let mut merged = serde_json::json!(self);
        for (key, value) in changes
            .as_object()
            .ok_or("settings must be a JSON object")?
        {
            merged[key] = value.clone();
        }
        Ok(Self::deserialize(merged)
            .map_err(|error| error.to_string())?
            .checked()?)
    }
}
