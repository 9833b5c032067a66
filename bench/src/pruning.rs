//! `pruning`: what deleting a great many old matches costs the players who are joining.
//!
//! Rounds with a pruning gateway and with an idle one alternate, beside the gateway that takes the
//! joins. They share PostgreSQL, Redis and the machine's cores.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use crate::admission::devices::{Devices, Pace, Then};
use crate::cluster::{Cluster, Cores, GatewayAddresses, StoreUrls, Stores};
use crate::rounds::Figure;
use crate::server::Server;

const PLAYERS: u32 = 50_000;
const PLAYERS_PER_MATCH: u32 = 4;
const WARM_UP_JOINS: usize = 400;

#[derive(Args)]
pub struct Arguments {
    /// Matches that are due to be pruned.
    #[arg(long, default_value_t = 1_000_000)]
    matches: u32,
    /// How many joins each round measures.
    #[arg(long, default_value_t = 3_000, value_parser = clap::value_parser!(u32).range(100..=100_000))]
    joins: u32,
    /// How many pairs of rounds.
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    pairs: u32,
}

#[derive(Serialize)]
pub struct Report {
    joins_per_s_idle: Figure,
    joins_per_s_pruning: Figure,
    /// Of each pair: the rate while pruning, over the rate while idle.
    ratio: Figure,
    matches_pruned_per_s: Figure,
}

struct Round {
    joins_per_s: f64,
    pruned_per_s: f64,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let stores = Stores::start(&StoreUrls::default())?;
    let cluster = Cluster::start(Cores::Shared, Some(&stores))?;
    fill(&stores, arguments.matches)?;
    let devices = Devices::new(&cluster.url)?;
    devices.join(WARM_UP_JOINS, Pace::Full, Then::Leave)?;

    let round = |is_pruning| round(&stores, &devices, arguments.joins as usize, is_pruning);
    let mut pairs = Vec::new();
    for pair in 0..arguments.pairs {
        // Each goes first in turn, since the table of players grows.
        pairs.push(if pair % 2 == 0 {
            (round(false)?, round(true)?)
        } else {
            let pruning = round(true)?;
            (round(false)?, pruning)
        });
    }
    let left = stores.sql(&["SELECT 1 FROM matches WHERE ended_at < 1000000000 LIMIT 1"])?;
    ensure!(
        left == "1",
        "the pruning ended before the rounds did; ask for more --matches"
    );

    let figure =
        |of: fn(&(Round, Round)) -> f64| Figure::of(pairs.iter().map(of)).context("no rounds");
    Ok(Report {
        joins_per_s_idle: figure(|(idle, _)| idle.joins_per_s)?,
        joins_per_s_pruning: figure(|(_, pruning)| pruning.joins_per_s)?,
        ratio: figure(|(idle, pruning)| pruning.joins_per_s / idle.joins_per_s)?,
        matches_pruned_per_s: figure(|(_, pruning)| pruning.pruned_per_s)?,
    })
}

fn round(stores: &Stores, devices: &Devices, joins: usize, is_pruning: bool) -> Result<Round> {
    let mut arguments = vec!["run-gateway", &stores.database_url, &stores.redis_url];
    arguments.extend(is_pruning.then_some("--pruning"));
    let (mut gateway, _) = Server::start::<GatewayAddresses>(&arguments)?;
    let before = gateway.counters()?.sum(&["pruned_total"]);
    let started = Instant::now();
    devices.join(joins, Pace::Full, Then::Leave)?;
    let seconds = started.elapsed().as_secs_f64();
    let pruned = gateway.counters()?.sum(&["pruned_total"]) - before;
    ensure!(
        is_pruning == (pruned > 0.0),
        "{pruned} matches were pruned in a round"
    );
    Ok(Round {
        joins_per_s: joins as f64 / seconds,
        pruned_per_s: pruned / seconds,
    })
}

fn fill(stores: &Stores, matches: u32) -> Result<()> {
    let players = format!(
        "INSERT INTO players (id, created_at) SELECT md5(n::text)::uuid, n FROM generate_series(0, {PLAYERS}) AS n"
    );
    let matches = format!(
        "INSERT INTO matches (id, room_id, mode, map, server_id, started_at, ended_at, ending, unverified, summary)
         SELECT md5(n::text)::uuid, '', 'horde', 'yard', '', n, n, 'finished', 0, '{{\"waves\":5}}'
         FROM generate_series(1, {matches}) AS n"
    );
    let parts = format!(
        "INSERT INTO match_players (match_id, player_id, ended_at, name, rank, score, stats)
         SELECT id, md5(((ended_at * {PLAYERS_PER_MATCH} + seat) % {PLAYERS})::text)::uuid, ended_at, 'Player', seat, 10,
             '{{\"kills\":12}}'
         FROM matches, generate_series(1, {PLAYERS_PER_MATCH}) AS seat"
    );
    // Without the checks of foreign keys, which would be most of the time.
    let unchecked = "SET session_replication_role = replica";
    stores.sql(&[
        unchecked,
        &players,
        &matches,
        &parts,
        "VACUUM ANALYZE",
        "CHECKPOINT",
    ])?;
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "joins a second, idle      {:.0}", self.joins_per_s_idle)?;
        writeln!(
            f,
            "joins a second, pruning   {:.0}",
            self.joins_per_s_pruning
        )?;
        writeln!(f, "ratio within a pair       {:.3}", self.ratio)?;
        write!(
            f,
            "matches pruned a second   {:.0}",
            self.matches_pruned_per_s
        )
    }
}
