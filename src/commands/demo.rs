//! `tickwire demo`.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tickwire_client::net::Join;
use tickwire_client::net::bots::{Plan, Report};
use tickwire_client::net::records::MatchRecord;
use tickwire_gateway::Placement;

use super::bots::{Interruption, play};
use super::flags::{LinkFlags, ModeFlags, seconds, text};
use super::output::{Output, remark};
use super::{runtime, settle};
use crate::config::{Config, Sources};
use crate::games::{Entry, Games};
use crate::local::{FREE_LOOPBACK_PORT, LocalCluster, Secrets};
use crate::logging::TOOL_FILTER;

const SERVERS: u16 = 2;
/// Enough to fill a room on each server, unless the rooms are large.
const PLAYERS_MAX: u32 = 16;
/// For matchmaking, a lobby and a countdown, which a match's time limit does not cover.
const SLACK: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    mode: ModeFlags,
    /// The match's time limit
    #[arg(long, value_name = "S", default_value = "20", value_parser = seconds)]
    seconds: Duration,
    /// How many bots [default: two rooms' worth]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=2000))]
    players: Option<u32>,
    /// After the report, keep the servers running and the bots playing until Ctrl-C
    #[arg(long)]
    stay: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    link: LinkFlags,
}

#[derive(Serialize)]
struct DemoReport {
    mode: String,
    #[serde(flatten)]
    bots: Report,
    /// As read back from the gateway's database.
    matches: Vec<MatchRecord>,
}

impl Args {
    pub(super) fn run(self, games: &Games, mut sources: Sources) -> Result<()> {
        let name = self.mode.apply(games, &mut sources)?;
        sources.flag(
            "--seconds",
            &["modes", &name, "time_limit"],
            Some(format!("{}ms", self.seconds.as_millis())),
        );
        let config = settle(&mut sources, TOOL_FILTER)?;
        let game = games.of_mode(&name, &config)?;
        let mode = games.load(&name, &config, &sources)?;
        let room_size = mode.rules().max_players;
        let players = self.players.unwrap_or(
            (room_size * u32::from(SERVERS))
                .min(PLAYERS_MAX)
                .max(mode.rules().min_players),
        );

        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let join = Join::mode(&name).game_version(mode.rules().game_versions.min);
        let secrets = Secrets::random();
        let runtime = runtime()?;
        let interruption = Interruption::watch(&runtime)?;
        let cluster = runtime.block_on(LocalCluster::start(
            throwaway(folder.path(), &secrets),
            &[mode],
            SERVERS,
        ))?;
        remark(format_args!(
            "Started a gateway at {} and {SERVERS} game servers.",
            cluster.url()
        ));
        if self.stay {
            remark(format_args!(
                "Watch at {}/admin with the token {}",
                cluster.url(),
                secrets.admin_token
            ));
        }

        let plan = Plan::new(
            cluster.url(),
            join.simulate_link(self.link.conditions().unwrap_or_default()),
            players,
        );
        let outcome = self.show(game, &name, plan, &interruption);
        let stopped = runtime.block_on(cluster.shutdown());
        outcome.and(stopped)
    }

    fn show(
        &self,
        game: &Entry,
        mode: &str,
        plan: Plan,
        interruption: &Interruption,
    ) -> Result<()> {
        remark(format_args!(
            "{} bots are playing {mode} for up to {} s.",
            plan.players,
            self.seconds.as_secs_f64()
        ));
        let mut one_match = plan.clone();
        one_match.one_match = true;
        let mut swarm = (game.swarm)(one_match)?;
        play(&mut swarm, self.seconds + SLACK, interruption);
        let report = DemoReport {
            mode: mode.into(),
            bots: swarm.leave(),
            matches: swarm.stored_matches()?,
        };
        self.output.print(&report)?;
        ensure!(!interruption.has_come(), "interrupted");
        ensure!(
            !report.matches.is_empty(),
            "no match was finished and stored"
        );

        if self.stay {
            remark("The bots play on until Ctrl-C.");
            let mut swarm = (game.swarm)(plan)?;
            play(&mut swarm, Duration::MAX, interruption);
            swarm.leave();
        }
        Ok(())
    }
}

/// Only the modes come from the settings: a demo must never touch a real deployment's ports or
/// stores.
fn throwaway(folder: &Path, secrets: &Secrets) -> Config {
    let mut config = Config::default();
    config.gateway.listen = FREE_LOOPBACK_PORT;
    config.gateway.grpc_listen = FREE_LOOPBACK_PORT;
    config.gateway.database = text(&folder.join("tickwire.db")).into();
    config.gateway.placement = Placement::Spread;
    config.game_server.data_dir = folder.into();
    secrets.complete(&mut config);
    config
}

impl fmt::Display for DemoReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for record in &self.matches {
            let place = if record.map.is_empty() {
                String::new()
            } else {
                format!(" on {}", record.map)
            };
            writeln!(
                formatter,
                "Match {}{place}: {}{}",
                record.id,
                record.ending,
                Fields(&record.summary)
            )?;
            let mut players: Vec<_> = record.players.iter().collect();
            players.sort_by_key(|player| player.rank.unwrap_or(u32::MAX));
            for player in players {
                let rank = player.rank.map_or("-".into(), |rank| rank.to_string());
                let score = player.score.map_or("-".into(), |score| {
                    ((score * 1000.0).round() / 1000.0).to_string()
                });
                let name = player.name.as_deref().unwrap_or(&player.player_id);
                writeln!(
                    formatter,
                    "  {rank:>2}  {name:<8} {score:>8}{}",
                    Fields(&player.stats)
                )?;
            }
        }
        self.bots.fmt(formatter)
    }
}

/// A game's own JSON object, as words.
struct Fields<'a>(&'a serde_json::Value);

impl fmt::Display for Fields<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .as_object()
            .into_iter()
            .flatten()
            .try_for_each(|(key, value)| write!(formatter, "  {key}={value}"))
    }
}
