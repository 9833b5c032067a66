//! A server inside a player's own process.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::config::{Config, Sources};
use crate::games::Games;
use crate::local::{FREE_LOOPBACK_PORT, LocalCluster, Secrets, use_local_defaults};

/// How [`App::host`](crate::App::host) starts its server. Change the fields of the default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostOptions {
    /// The gateway's address; a free loopback port by default. The game server takes free ports on
    /// the same IP address.
    pub listen: SocketAddr,
    /// The host name or IP address that players are given for the game server; that of `listen` by
    /// default.
    pub public_host: Option<String>,
    /// The config file; `tickwire.toml` by default, if there is one. `TICKWIRE_*` variables apply
    /// on top.
    pub config: Option<PathBuf>,
    /// Where accounts, progress and results are kept. By default they last as long as the [`Host`].
    pub data_dir: Option<PathBuf>,
}

/// Why a [`Host`] could not start.
#[derive(Debug)]
pub struct HostError(anyhow::Error);

/// A gateway and a game server on threads of this process, as `tickwire dev` runs them.
///
/// Dropping it ends running matches as interrupted, stores them, and stops. Do not drop it in async
/// code.
pub struct Host {
    url: String,
    cluster: Option<LocalCluster>,
    runtime: Runtime,
    _scratch: TempDir,
}

impl Default for HostOptions {
    fn default() -> Self {
        Self {
            listen: FREE_LOOPBACK_PORT,
            public_host: None,
            config: None,
            data_dir: None,
        }
    }
}

impl Host {
    /// The gateway's address, for this player and their friends to join.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn start(games: &Games, options: HostOptions) -> Result<Self, HostError> {
        Self::try_start(games, options).map_err(HostError)
    }

    fn try_start(games: &Games, options: HostOptions) -> anyhow::Result<Self> {
        let mut sources = Sources::gather(options.config.as_deref())?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let data_dir = options.data_dir.as_deref().unwrap_or(scratch.path());
        sources.flag(
            "listen",
            &["gateway", "listen"],
            Some(options.listen.to_string()),
        );
        sources.flag(
            "public_host",
            &["game_server", "public_host"],
            options.public_host,
        );
        sources.flag(
            "data_dir",
            &["game_server", "data_dir"],
            Some(&*data_dir.to_string_lossy()),
        );
        let mut config = Config::read(&mut sources)?;
        let public_host = config.game_server.public_host.clone();
        ensure!(
            public_host.is_some() || !options.listen.ip().is_unspecified(),
            "friends cannot be sent to {}: listen on this machine's own address, or name a public host",
            options.listen.ip()
        );
        let modes = games.load_all(&config, &sources)?;
        use_local_defaults(&mut config, &sources);
        Secrets::kept_in(data_dir)?.complete(&mut config);

        // The player's game needs the other cores.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let cluster = runtime.block_on(LocalCluster::start(config, &modes, 1))?;
        let url = match public_host {
            Some(host) if host.contains(':') && !host.starts_with('[') => {
                format!("http://[{host}]:{}", cluster.port())
            }
            Some(host) => format!("http://{host}:{}", cluster.port()),
            None => cluster.url(),
        };
        Ok(Self {
            url,
            cluster: Some(cluster),
            runtime,
            _scratch: scratch,
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(cluster) = self.cluster.take() {
            // The game server has logged whatever it could not deliver.
            _ = self.runtime.block_on(cluster.shutdown());
        }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Host")
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for HostError {}
