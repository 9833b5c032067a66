//! `cpu`: what a server spends on each client in each tick, sockets and encryption included.

mod admission;
mod browser;
mod floor;
mod lean;
pub mod noise;
mod peer;
mod quinn;
mod renet;
mod round;
pub mod surge;
mod tickwire;

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use serde::Serialize;

pub use self::peer::RunPeer;
use self::round::{Measured, measure};
use crate::cluster::{Cluster, Cores};
use crate::machine::{Core, pin_to};
use crate::rounds::{Figure, ROUNDS, version_of};
use crate::server::{Counters, Server};

const TICK_RATE: u32 = 20;
const TICK: Duration = Duration::from_millis(1_000 / TICK_RATE as u64);
const UP_BYTES: usize = 20;
const DOWN_BYTES: usize = 150;

/// A server in its own process, and its clients in this one.
trait Contender: Sized {
    fn start(max_clients: usize) -> Result<Self>;

    fn server(&mut self) -> &mut Server;

    /// Starts one more client.
    fn connect(&mut self) -> Result<()>;

    /// Lets a client take what has arrived and send its message, and says whether it is playing
    /// yet.
    fn frame(&mut self, client: usize) -> Result<bool>;

    /// How many messages the clients have been given.
    fn received(&self) -> u64;

    fn served(counters: &Counters) -> Served {
        peer::served(counters)
    }
}

/// A server's account of a round. Sizes are the averages of messages before sealing.
struct Served {
    received: f64,
    missed_ticks: f64,
    bytes_up: f64,
    bytes_down: f64,
}

/// A name, a number of clients, and the way to measure them.
type Turn = (&'static str, usize, fn(usize, u32) -> Result<Measured>);

const PEERS: &[Turn] = &[
    ("floor", 500, measure::<floor::Floor>),
    ("renet", 500, measure::<renet::Renet>),
    ("quinn", 500, measure::<quinn::Quinn>),
    ("tickwire", 500, measure::<tickwire::Tickwire>),
    ("tickwire_browser", 500, measure::<browser::Browser>),
];
const GROWTH: &[Turn] = &[
    ("tickwire_200", 200, measure::<lean::Lean>),
    ("tickwire_1000", 1_000, measure::<lean::Lean>),
    ("tickwire_2000", 2_000, measure::<lean::Lean>),
];

#[derive(Args)]
pub struct Arguments {
    /// Set Tickwire with 200 clients beside itself with 1,000 and 2,000, and measure a server with
    /// none.
    #[arg(long)]
    growth: bool,
    /// How long each round is measured for.
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..=600))]
    seconds: u32,
    /// Leave the others out, as when profiling.
    #[arg(long, value_name = "CONTENDER")]
    only: Vec<String>,
}

#[derive(Serialize)]
struct Detail {
    clients: usize,
    us_per_client_tick: Option<Figure>,
    kib_per_client: Option<Figure>,
    failed_rounds: usize,
    rounds: Vec<Measured>,
}

/// A contender with no good round has `null` figures.
#[derive(Serialize)]
pub struct Report {
    us_per_client_tick: BTreeMap<&'static str, Option<f64>>,
    kib_per_client: BTreeMap<&'static str, Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    idle_percent_of_a_core: Option<f64>,
    details: BTreeMap<&'static str, Detail>,
    versions: BTreeMap<&'static str, String>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    pin_to(Core::Clients)?;
    let is_wanted = |(name, ..): &&Turn| {
        arguments.only.is_empty() || arguments.only.iter().any(|only| only == name)
    };
    let turns = if arguments.growth { GROWTH } else { PEERS }
        .iter()
        .filter(is_wanted);
    let mut turns: Vec<_> = turns.map(|turn| (turn, Vec::new())).collect();
    for _ in 0..ROUNDS {
        for ((_, clients, measure), rounds) in &mut turns {
            rounds.push(measure(*clients, arguments.seconds)?);
        }
    }
    let details: BTreeMap<_, _> = turns
        .into_iter()
        .map(|((name, clients, _), rounds)| (*name, Detail::new(*clients, rounds)))
        .collect();
    let medians = |pick: fn(&Detail) -> Option<Figure>| {
        details
            .iter()
            .map(|(name, detail)| (*name, pick(detail).map(|figure| figure.median)))
            .collect()
    };
    Ok(Report {
        us_per_client_tick: medians(|detail| detail.us_per_client_tick),
        kib_per_client: medians(|detail| detail.kib_per_client),
        idle_percent_of_a_core: arguments
            .growth
            .then(|| idle_percent(arguments.seconds))
            .transpose()?,
        details,
        versions: ["aes-gcm", "aws-lc-rs", "quinn", "renet", "renet_netcode"]
            .map(|name| (name, version_of(name)))
            .into(),
    })
}

/// The cost of a game server that has a gateway and no players.
fn idle_percent(seconds: u32) -> Result<f64> {
    let cluster = Cluster::start(Cores::Own, None)?;
    let started = Instant::now();
    let cpu = cluster.game_server.cpu_time()?;
    std::thread::sleep(Duration::from_secs(seconds.into()));
    Ok(100.0 * (cluster.game_server.cpu_time()? - cpu).div_duration_f64(started.elapsed()))
}

impl Detail {
    fn new(clients: usize, rounds: Vec<Measured>) -> Self {
        let good = || rounds.iter().filter(|round| round.counts());
        Self {
            clients,
            us_per_client_tick: Figure::of(good().map(|round| round.us_per_client_tick)),
            kib_per_client: Figure::of(good().map(|round| round.kib_per_client)),
            failed_rounds: rounds.len() - good().count(),
            rounds,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, detail) in &self.details {
            writeln!(f, "{name}, with {} clients", detail.clients)?;
            if let Some((cpu, memory)) = detail.us_per_client_tick.zip(detail.kib_per_client) {
                writeln!(
                    f,
                    "  {cpu:.1} µs for each client and tick\n  {memory:.1} KiB for each client"
                )?;
            }
            for Measured {
                delivered,
                missed_ticks,
                absent,
                bytes_up,
                bytes_down,
                ..
            } in detail.rounds.iter().filter(|round| !round.counts())
            {
                write!(
                    f,
                    "  a round failed: {:.1}% arrived, {missed_ticks} ticks missed, ",
                    100.0 * delivered
                )?;
                writeln!(
                    f,
                    "{absent} clients absent, {bytes_up:.1} bytes up and {bytes_down:.1} down"
                )?;
            }
        }
        if let Some(percent) = self.idle_percent_of_a_core {
            writeln!(f, "tickwire, with no clients\n  {percent:.2}% of a core")?;
        }
        self.versions
            .iter()
            .try_for_each(|(name, version)| write!(f, "{name} {version}; "))?;
        write!(f, "medians of {ROUNDS} rounds, with their range")
    }
}
