//! The `settings` table of a kart mode.

use std::path::PathBuf;

use serde::Deserialize;
use tickwire_maps::Track;
use tickwire_room::{LoadError, Setup};

/// With no `laps`, a race has as many as make it this long.
const USUAL_RACE_METRES: f32 = 1_500.0;
/// On a shorter lap, the road ahead could not be told from the road behind after a gap in a kart's
/// reports.
const MIN_LAP_METRES: f32 = 200.0;
/// Each move is compared with every row of item boxes.
const MAX_LAP_METRES: f32 = 100_000.0;
const MAX_NAME_BYTES: usize = 64;

/// What an operator can choose.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// A track's CSV file, whose stem names the leaderboard; the built-in `thimble` by default.
    pub map: Option<PathBuf>,
    /// From 1 to 1,000; by default, as many as make 1,500 m.
    pub laps: Option<u32>,
    /// Whether the boxes give items; true by default.
    pub items: bool,
    /// How long a room with enough players waits for more; 2 by default.
    pub lobby_seconds: f64,
    /// From the grid to the start; 3 by default.
    pub countdown_seconds: f64,
    /// How long the others have once the first kart has finished; 30 by default.
    pub finish_seconds: f64,
    /// From the end of a race to the next lobby; 5 by default.
    pub results_seconds: f64,
    /// A player with this many moves refused is removed, but one is forgiven every 5 s; 5 by
    /// default, and 0 for never.
    pub max_refusals: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            map: None,
            laps: None,
            items: true,
            lobby_seconds: 2.0,
            countdown_seconds: 3.0,
            finish_seconds: 30.0,
            results_seconds: 5.0,
            max_refusals: 5,
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), LoadError> {
        let waits = [
            ("lobby_seconds", self.lobby_seconds),
            ("countdown_seconds", self.countdown_seconds),
            ("finish_seconds", self.finish_seconds),
            ("results_seconds", self.results_seconds),
        ];
        if let Some((name, _)) = waits
            .iter()
            .find(|(_, seconds)| !(0.0..=3_600.0).contains(seconds))
        {
            return Err(LoadError::new(format_args!("`{name}` must be 0 to 3,600")));
        }
        if self.laps.is_some_and(|laps| !(1..=1_000).contains(&laps)) {
            return Err(LoadError::new("`laps` must be 1 to 1,000"));
        }
        Ok(())
    }

    /// The track and its name.
    pub(crate) fn track(&self, setup: &Setup) -> Result<(String, Track), LoadError> {
        let Some(path) = &self.map else {
            return Ok((
                "thimble".into(),
                Track::parse("thimble.csv", include_str!("../tracks/thimble.csv"))?,
            ));
        };
        let track = Track::load(setup.path(path))?;
        if !(MIN_LAP_METRES..=MAX_LAP_METRES).contains(&track.length()) {
            let path = path.display();
            let length = track.length();
            return Err(LoadError::new(format_args!(
                "{path}: a lap is {length:.0} m, and must be {MIN_LAP_METRES} to {MAX_LAP_METRES} m"
            )));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok((
            name[..name.floor_char_boundary(MAX_NAME_BYTES)].into(),
            track,
        ))
    }

    pub(crate) fn laps_of(&self, track: &Track) -> u32 {
        self.laps
            .unwrap_or((USUAL_RACE_METRES / track.length()).ceil() as u32)
    }
}
