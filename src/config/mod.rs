//! Settings, from `tickwire.toml`, then `TICKWIRE_*` variables, then flags. `docs/configuration.md`
//! lists them.

mod environment;
mod file;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Deserialize;
use tickwire_room::ModeConfig;

pub(crate) use self::sources::Sources;
use crate::logging::LogConfig;

/// Every setting. Each command reads the tables that it needs, so one file can serve a whole
/// deployment.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) log: LogConfig,
    pub(crate) gateway: tickwire_gateway::Config,
    pub(crate) game_server: tickwire_game_server::Config,
    pub(crate) modes: BTreeMap<String, ModeConfig>,
}

impl Config {
    /// Reads the settings and checks them against one another.
    pub(crate) fn read(sources: &mut Sources) -> anyhow::Result<Self> {
        let config: Self = sources.deserialize()?;
        config
            .log
            .validate()
            .map_err(|error| sources.blame(&["log", "filter"], error))?;
        config
            .gateway
            .validate()
            .map_err(|error| sources.blame(&["gateway"], error))?;
        config
            .game_server
            .validate()
            .map_err(|error| sources.blame(&["game_server"], error))?;
        Ok(config)
    }
}
