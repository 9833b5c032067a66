//! `churn`: the services' memory while players come and go.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use tickwire_client::net::bots::Swarm;
use tickwire_horde::HordeBot;

use crate::cluster::{Cluster, Cores, StoreUrls, Stores};
use crate::rounds::Figure;

const PLAYERS: u32 = 120;
const STAY: Duration = Duration::from_secs(6);
/// Each minute the bots are replaced by new accounts, so that whatever is kept for each account
/// would pile up.
const GENERATION: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Arguments {
    /// How long it runs.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(3..=1_440))]
    minutes: u32,
    #[command(flatten)]
    stores: StoreUrls,
}

#[derive(Serialize)]
struct Memory {
    /// Resident, at the end of each minute.
    mib: Vec<f64>,
    /// The median of each third of the run.
    thirds_mib: Vec<f64>,
}

#[derive(Serialize)]
pub struct Report {
    minutes: u32,
    joins: f64,
    disconnects: u64,
    memory: BTreeMap<&'static str, Memory>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let stores = Stores::start(&arguments.stores)?;
    let mut cluster = Cluster::start(Cores::Shared, Some(&stores))?;
    let mut samples = BTreeMap::<_, Vec<f64>>::new();
    let mut disconnects = 0;
    for minute in 0..arguments.minutes {
        let mut plan = cluster.horde_plan(PLAYERS);
        plan.churn = Some(STAY);
        plan.seed = minute.into();
        let mut swarm = Swarm::new::<HordeBot>(plan)?;
        swarm.play_for(GENERATION);
        let mut sample = |name, kib: f64| samples.entry(name).or_default().push(kib / 1_024.0);
        sample("game_server", cluster.game_server.memory_kib()?);
        sample("gateway", cluster.gateway.memory_kib()?);
        if let Some(redis) = &stores.redis {
            sample("redis", redis.memory_kib()?);
        }
        disconnects += swarm.leave().disconnects;
    }
    let memory = samples.into_iter().map(|(name, mib)| {
        let third = |index: usize| &mib[index * mib.len() / 3..(index + 1) * mib.len() / 3];
        let medians = (0..3).map(|index| Some(Figure::of(third(index).iter().copied())?.median));
        Ok((
            name,
            Memory {
                thirds_mib: medians.collect::<Option<_>>().context("too few samples")?,
                mib,
            },
        ))
    });
    Ok(Report {
        minutes: arguments.minutes,
        joins: cluster
            .gateway
            .counters()?
            .sum(&["gateway_admissions_total"]),
        disconnects,
        memory: memory.collect::<Result<_>>()?,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            minutes,
            joins,
            disconnects,
            memory,
        } = self;
        write!(
            f,
            "{joins} joins and {disconnects} disconnects in {minutes} minutes; median memory in each third"
        )?;
        memory
            .iter()
            .try_for_each(|(name, memory)| write!(f, "\n  {name}: {:.1?} MiB", memory.thirds_mib))
    }
}
