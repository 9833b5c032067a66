//! `tickwire dev`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::flags::text;
use super::output::announce;
use super::{STOPPED_EARLY, runtime, settle};
use crate::config::Sources;
use crate::games::Games;
use crate::local::{LocalCluster, Secrets, use_local_defaults};
use crate::logging::SERVICE_FILTER;
use crate::signals::Signals;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Where players call the gateway; game servers use the same IP address [default:
    /// 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Where the database, the secrets and undelivered results are kept [default: .tickwire]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// How many game servers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(0..=64))]
    servers: u16,
    /// The host name or IP address that players are given for the game servers [default: that of
    /// --listen]
    #[arg(long, value_name = "HOST")]
    public_host: Option<String>,
}

impl Args {
    pub(super) fn run(self, games: &Games, mut sources: Sources) -> Result<()> {
        sources.flag(
            "--listen",
            &["gateway", "listen"],
            self.listen.map(|address| address.to_string()),
        );
        sources.flag(
            "--data-dir",
            &["game_server", "data_dir"],
            self.data_dir.as_deref().map(text),
        );
        sources.flag(
            "--public-host",
            &["game_server", "public_host"],
            self.public_host,
        );
        let mut config = settle(&mut sources, SERVICE_FILTER)?;
        let modes = games.load_all(&config, &sources)?;
        use_local_defaults(&mut config, &sources);

        let data_dir = config.game_server.data_dir.clone();
        let admin_token = if config.gateway.admin_token.is_empty() {
            format!("admin_token in {}", data_dir.join("secrets.toml").display())
        } else {
            "the one that you set".into()
        };
        Secrets::kept_in(&data_dir)?.complete(&mut config);

        runtime()?.block_on(async {
            let mut signals = Signals::listen()?;
            let starting = LocalCluster::start(config, &modes, self.servers);
            let Some(cluster) = signals.unless_stopped(starting).await.transpose()? else {
                return Ok(());
            };
            let url = cluster.url();
            let names = modes
                .iter()
                .map(|mode| mode.name())
                .collect::<Vec<_>>()
                .join(", ");
            announce(format_args!(
                "Gateway: {url} (gRPC: {})",
                cluster.grpc_url()
            ));
            announce(format_args!("Console: {url}/admin (token: {admin_token})"));
            announce(format_args!("Modes:   {names}"));
            signals.next().await;
            signals
                .unless_stopped(cluster.drain())
                .await
                .context(STOPPED_EARLY)?
        })
    }
}
