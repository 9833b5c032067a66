//! `admission`: how fast players get in, with every part sharing this machine's cores.

pub mod beside;
pub mod devices;

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use self::devices::{Devices, Pace, Then};
use crate::cluster::{Cluster, Cores, StoreUrls, Stores};
use crate::machine::cpu_time_of;
use crate::rounds::{Figure, ROUNDS};

const WARM_UP_JOINS: usize = 400;
const SEATS_PER_ROOM: usize = 4;
/// Fleets of these many rooms are compared, at one rate of joins.
const FLEETS: [usize; 2] = [100, 1_000];
const GROWTH_JOINS_PER_SECOND: f64 = 200.0;

#[derive(Args)]
pub struct Arguments {
    /// Set the cost of a join in a fleet of 100 rooms beside that in one of 1,000.
    #[arg(long)]
    growth: bool,
    /// How many joins each round measures.
    #[arg(long, default_value_t = 4_000, value_parser = clap::value_parser!(u32).range(100..=100_000))]
    joins: u32,
    #[command(flatten)]
    stores: StoreUrls,
}

/// What one round measured, by name.
type Measured = BTreeMap<String, f64>;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    medians: BTreeMap<String, f64>,
    details: BTreeMap<String, Figure>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let stores = Stores::start(&arguments.stores)?;
    let round = if arguments.growth {
        growth_round
    } else {
        speed_round
    };
    let rounds = (0..ROUNDS)
        .map(|_| round(&stores, arguments.joins as usize))
        .collect::<Result<Vec<_>>>()?;
    let details = Figure::by_name(&rounds);
    Ok(Report {
        medians: details
            .iter()
            .map(|(name, figure)| (name.clone(), figure.median))
            .collect(),
        details,
    })
}

/// Joins at full speed, and then at half of that. Round trips are counted at half speed, where
/// fewer are shared.
fn speed_round(stores: &Stores, joins: usize) -> Result<Measured> {
    let mut cluster = Cluster::start(Cores::Shared, Some(stores))?;
    let url = cluster.url.clone();
    let devices = Devices::new(&url)?;
    devices.join(WARM_UP_JOINS, Pace::Full, Then::Leave)?;
    let started = Instant::now();
    devices.join(joins, Pace::Full, Then::Leave)?;
    let rate = joins as f64 / started.elapsed().as_secs_f64();

    let mut measured = at_pace(&mut cluster, stores, &devices, joins, rate / 2.0)?;
    measured.insert("joins_per_s".into(), rate);
    Ok(measured)
}

fn growth_round(stores: &Stores, joins: usize) -> Result<Measured> {
    let mut measured = Measured::new();
    for rooms in FLEETS {
        let mut cluster = Cluster::start(Cores::Shared, Some(stores))?;
        let url = cluster.url.clone();
        let devices = Devices::new(&url)?;
        devices.join(rooms * SEATS_PER_ROOM, Pace::Full, Then::Vanish)?;

        // The rooms tick whether or not anyone joins, and that is no cost of joining.
        let started = Instant::now();
        let cpu = cluster.game_server.cpu_time()?;
        std::thread::sleep(Duration::from_secs(3));
        let ticking = (cluster.game_server.cpu_time()? - cpu).div_duration_f64(started.elapsed());
        let mut costs = at_pace(
            &mut cluster,
            stores,
            &devices,
            joins,
            GROWTH_JOINS_PER_SECOND,
        )?;
        let game_server = costs
            .get_mut("us_per_join_game_server")
            .context("the game server was not measured")?;
        *game_server -= ticking * 1e6 / GROWTH_JOINS_PER_SECOND;

        costs.remove("us_per_join_clients");
        let total = costs
            .iter()
            .filter(|(name, _)| name.starts_with("us_per_join"))
            .map(|(_, us)| us)
            .sum();
        costs.insert("us_per_join".into(), total);
        costs.insert(
            "rooms_open".into(),
            cluster.game_server.counters()?.sum(&["game_server_rooms"]),
        );
        measured.extend(
            costs
                .into_iter()
                .map(|(name, value)| (format!("fleet_{rooms}_{name}"), value)),
        );
    }
    Ok(measured)
}

fn at_pace(
    cluster: &mut Cluster,
    stores: &Stores,
    devices: &Devices,
    joins: usize,
    rate: f64,
) -> Result<Measured> {
    let counters = cluster.gateway.counters()?;
    let before = cpu_times(cluster, stores)?;
    let times = devices.join(joins, Pace::PerSecond(rate), Then::Leave)?;
    let after = cpu_times(cluster, stores)?;
    let counters = cluster.gateway.counters()? - counters;

    let percentile_ms =
        |percent: usize| times[(joins * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
    let round_trips = |store| {
        let background = counters.sum(&[store, "heartbeat"]) + counters.sum(&[store, "upkeep"]);
        (counters.sum(&[store]) - background) / joins as f64
    };
    let mut measured = Measured::from([
        ("join_ms_p50".into(), percentile_ms(50)),
        ("join_ms_p99".into(), percentile_ms(99)),
        (
            "redis_round_trips_per_join".into(),
            round_trips("store_round_trips_total"),
        ),
        (
            "sql_round_trips_per_join".into(),
            round_trips("sql_round_trips_total"),
        ),
    ]);
    for (part, time) in after {
        let spent = time.saturating_sub(before[part]);
        measured.insert(
            format!("us_per_join_{part}"),
            spent.as_secs_f64() * 1e6 / joins as f64,
        );
    }
    Ok(measured)
}

/// Stores that the caller supplied are left out.
fn cpu_times(cluster: &Cluster, stores: &Stores) -> Result<BTreeMap<&'static str, Duration>> {
    let mut times = BTreeMap::from([
        ("clients", cpu_time_of(std::process::id())?),
        ("gateway", cluster.gateway.cpu_time()?),
        ("game_server", cluster.game_server.cpu_time()?),
    ]);
    for (name, store) in [("redis", &stores.redis), ("postgres", &stores.postgres)] {
        times.extend(
            store
                .as_ref()
                .map(|store| store.cpu_time())
                .transpose()?
                .map(|time| (name, time)),
        );
    }
    Ok(times)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.details
            .iter()
            .try_for_each(|(name, figure)| writeln!(f, "{name:40} {figure:.1}"))?;
        write!(f, "medians of {ROUNDS} rounds, with their range")
    }
}
