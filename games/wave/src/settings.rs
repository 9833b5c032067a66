//! The game's table in `tickwire.toml`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::rule::{MAX_SEGMENTS, MAX_SPACING, MM_PER_METRE};

/// The fastest that a wave may flow, in metres a second.
pub(crate) const MAX_WAVE_SPEED: f32 = 12.0;
const MIN_WAVE_SPEED: f32 = 0.2;

/// The settings of a `wave` mode. Lengths are in metres and times in seconds.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// A Tiled map; the bundled level by default.
    pub map: Option<PathBuf>,
    /// The layer of that map that holds its platforms; `platforms` by default.
    pub walls: Option<String>,
    /// The size of that map's tiles; 1 by default.
    pub metres_per_tile: f32,
    /// How fast waves flow, from 0.2 to 12; the level's own speed by default.
    pub wave_speed: Option<f32>,
    /// The segments in a wave, up to 2,000; 200 by default.
    pub segments: u32,
    /// From one segment to the next, up to 1; 0.1 by default.
    pub spacing: f32,
    /// From one wave to the next; 12 by default.
    pub wave_interval: f32,
    /// The boss sends no wave while this many are flowing, up to 8; 3 by default.
    pub max_waves: usize,
    /// The boss's health for each player; 80 by default.
    pub boss_health: u32,
    /// How many times a player can be caught; 5 by default.
    pub hearts: u32,
    /// Neither the boss nor a player can fall, and there is no time limit unless the mode sets one.
    pub practice: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            map: None,
            walls: None,
            metres_per_tile: 1.0,
            wave_speed: None,
            segments: 200,
            spacing: 0.1,
            wave_interval: 12.0,
            max_waves: 3,
            boss_health: 80,
            hearts: 5,
            practice: false,
        }
    }
}

impl Settings {
    pub(crate) fn spacing_mm(&self) -> i32 {
        (self.spacing * MM_PER_METRE as f32).round() as i32
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.wave_speed.map(check_speed).transpose()?;
        let rules = [
            (
                self.map.is_some() || self.walls.is_none(),
                "`walls` needs a `map`",
            ),
            (
                (0.01..=100.0).contains(&self.metres_per_tile),
                "`metres_per_tile` must be 0.01 to 100",
            ),
            (
                (1..=MAX_SEGMENTS).contains(&self.segments),
                "`segments` must be 1 to 2,000",
            ),
            (
                (1..=MAX_SPACING).contains(&self.spacing_mm()),
                "`spacing` must be 0.001 to 1",
            ),
            (
                (1.0..=3_600.0).contains(&self.wave_interval),
                "`wave_interval` must be 1 to 3,600",
            ),
            (self.max_waves <= 8, "`max_waves` must be at most 8"),
            (
                (1..=100_000).contains(&self.boss_health),
                "`boss_health` must be 1 to 100,000",
            ),
            (self.hearts >= 1, "`hearts` must be at least 1"),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, rule)| Err(rule.into()))
    }
}

/// What an admin can change in a running room.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LiveSettings {
    pub wave_speed: f32,
}

pub(crate) fn check_speed(speed: f32) -> Result<f32, String> {
    if (MIN_WAVE_SPEED..=MAX_WAVE_SPEED).contains(&speed) {
        Ok(speed)
    } else {
        Err(format!(
            "`wave_speed` must be {MIN_WAVE_SPEED} to {MAX_WAVE_SPEED} metres a second, not {speed}"
        ))
    }
}
