//! The player's choices, kept in their config folder.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use serde::{Deserialize, Serialize};
use tickwire::client::Smoothing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub smoothing: Feel,
}

/// The choice is saved, and not its seconds, since those depend on who hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feel {
    #[default]
    Responsive,
    Smooth,
}

impl Feel {
    pub fn preset(self, is_host: bool) -> Smoothing {
        match (self, is_host) {
            (Self::Responsive, false) => Smoothing::RESPONSIVE,
            (Self::Smooth, false) => Smoothing::SMOOTH,
            (Self::Responsive, true) => Smoothing::HOST_RESPONSIVE,
            (Self::Smooth, true) => Smoothing::HOST_SMOOTH,
        }
    }
}

impl Preferences {
    /// A file that cannot be read is reported, and never keeps anyone from playing.
    pub fn load() -> Self {
        folder()
            .and_then(|folder| Self::read(&folder.join(FILE)))
            .unwrap_or_else(|error| {
                eprintln!("Using the default options: {error:#}");
                Self::default()
            })
    }

    /// Replaces the file in one step, so that a crash leaves the old one or the new.
    pub fn save(self) -> Result<()> {
        let folder = folder()?;
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(toml::to_string(&self)?.as_bytes())?;
        file.persist(folder.join(FILE))?;
        Ok(())
    }

    fn read(path: &Path) -> Result<Self> {
        match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            text => toml::from_str(&text?).with_context(|| path.display().to_string()),
        }
    }
}

const FILE: &str = "play.toml";

fn folder() -> Result<PathBuf> {
    Ok(choose_native_strategy()?.config_dir().join("tickwire"))
}
