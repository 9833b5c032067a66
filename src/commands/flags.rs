//! Flags that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tickwire_wire::LinkConditions;

use crate::config::{Config, Sources};
use crate::games::Games;

const SECONDS_MAX: f64 = 30.0 * 24.0 * 3600.0;
const DELAY_MS_MAX: f64 = 10_000.0;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Simulated link")]
pub(super) struct LinkFlags {
    /// Delay each way, for each client
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    delay: Option<Duration>,
    /// Adds a uniform 0 to MS to each packet's delay
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    jitter: Option<Duration>,
    /// Datagrams lost in each direction, in bursts that average two
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    loss: Option<f64>,
    /// Datagrams that arrive twice
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    duplicates: Option<f64>,
}

impl LinkFlags {
    /// `None` if no flag was given. Otherwise those that were left out are 0.
    pub(super) fn conditions(&self) -> Option<LinkConditions> {
        let is_given =
            self.delay.or(self.jitter).is_some() || self.loss.or(self.duplicates).is_some();
        let mut link = LinkConditions::default();
        link.duplicates = self.duplicates.unwrap_or_default();
        link.delay = self.delay.unwrap_or_default();
        link.jitter = self.jitter.unwrap_or_default();
        link.loss = self.loss.unwrap_or_default();
        is_given.then_some(link)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct ModeFlags {
    /// The mode to play [default: the first]
    #[arg(long)]
    mode: Option<String>,
    /// A Tiled map or a track to play on, in place of the mode's own
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// The map's layer of walls
    #[arg(long, value_name = "LAYER")]
    walls: Option<String>,
}

impl ModeFlags {
    /// Chooses the mode, and lays the other flags over its settings.
    pub(super) fn apply(&self, games: &Games, sources: &mut Sources) -> Result<String> {
        let config = Config::read(sources)?;
        let mode = games.choose_mode(self.mode.as_deref(), &config, sources)?;
        // A mode's paths start at the config's folder, but one on the command line starts here.
        let map = self.map.as_deref().map(std::path::absolute).transpose()?;
        sources.flag(
            "--map",
            &["modes", &mode, "settings", "map"],
            map.as_deref().map(text),
        );
        sources.flag(
            "--walls",
            &["modes", &mode, "settings", "walls"],
            self.walls.as_deref(),
        );
        Ok(mode)
    }
}

pub(super) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    number(text.trim_end_matches('s'), 0.1, SECONDS_MAX).map(Duration::from_secs_f64)
}

fn milliseconds(text: &str) -> Result<Duration, String> {
    number(text.trim_end_matches("ms"), 0.0, DELAY_MS_MAX)
        .map(|ms| Duration::from_secs_f64(ms / 1000.0))
}

fn share(text: &str) -> Result<f64, String> {
    number(text.trim_end_matches('%'), 0.0, 100.0).map(|percent| percent / 100.0)
}

pub(super) fn number(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| format!("expected a number from {least} to {most}"))
}
