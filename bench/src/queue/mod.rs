//! `queue`: what a waiting player costs the gateway and Redis, in a short queue and in a long one.
//!
//! That is one long poll every 25 s, and a share of what the gateway does on its timers. The timers
//! are measured while nobody polls, and polls by having random players park briefly and time out.

mod crowd;
pub mod teams;

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use tickwire_proto::ModeOffer;
use tokio::runtime::Runtime;

use self::crowd::{Crowd, SEATS, be_a_server};
use crate::cluster::{GatewayAddresses, StoreUrls, Stores};
use crate::rounds::{Figure, ROUNDS};
use crate::server::Server;

const LENGTHS: [usize; 2] = [5_000, 50_000];
const POLL_INTERVAL_SECONDS: f64 = 25.0;
/// They come fast, so that they and not the timers are most of what is measured meanwhile.
const POLLS_PER_ROUND: usize = 20_000;
const IDLE_PER_ROUND: Duration = Duration::from_secs(3);
const PARTS: [&str; 2] = ["gateway", "redis"];

#[derive(Serialize)]
struct Cost {
    waiting: usize,
    us_per_poll: Figure,
    timers_us_per_s: Figure,
    us_per_player_s: f64,
}

#[derive(Default, Serialize)]
pub struct Report(BTreeMap<&'static str, Vec<Cost>>);

fn start_gateway(stores: &Stores) -> Result<(Server, GatewayAddresses)> {
    Server::start(&[
        "run-gateway",
        "--patient",
        &stores.database_url,
        &stores.redis_url,
    ])
}

pub fn run() -> Result<Report> {
    let stores = Stores::start(&StoreUrls::default())?;
    let redis = stores
        .redis
        .as_ref()
        .context("there is no Redis to watch")?;
    let (gateway, GatewayAddresses { http_url, grpc_url }) = start_gateway(&stores)?;
    let runtime = Runtime::new()?;
    let offer = ModeOffer {
        min_players: 1,
        max_players: 4,
        ..ModeOffer::default()
    };
    runtime.spawn(be_a_server(grpc_url, SEATS, offer, 0));
    let mut crowd = Crowd::new(http_url)?;

    // Each part's microseconds of CPU, and the seconds that passed.
    let cpu_during = |work: &dyn Fn() -> Result<()>| {
        let cpu = || {
            anyhow::Ok(
                [gateway.cpu_time()?, redis.cpu_time()?].map(|time| time.as_secs_f64() * 1e6),
            )
        };
        let before = cpu()?;
        let started = Instant::now();
        work()?;
        let after = cpu()?;
        anyhow::Ok((
            [0, 1].map(|part| after[part] - before[part]),
            started.elapsed().as_secs_f64(),
        ))
    };
    let mut report = Report::default();
    for waiting in LENGTHS {
        runtime.block_on(crowd.grow_to(waiting))?;
        let mut timers = [vec![], vec![]];
        let mut polls = [vec![], vec![]];
        for seed in 0..ROUNDS as u64 {
            let (idle, idle_seconds) = cpu_during(&|| {
                std::thread::sleep(IDLE_PER_ROUND);
                Ok(())
            })?;
            let (busy, busy_seconds) =
                cpu_during(&|| runtime.block_on(crowd.poll_at_random(POLLS_PER_ROUND, seed)))?;
            for part in 0..PARTS.len() {
                let timer_rate = idle[part] / idle_seconds;
                timers[part].push(timer_rate);
                polls[part].push((busy[part] - timer_rate * busy_seconds) / POLLS_PER_ROUND as f64);
            }
        }
        for ((name, timers), polls) in PARTS.into_iter().zip(timers).zip(polls) {
            let (timers_us_per_s, us_per_poll) = Figure::of(timers)
                .zip(Figure::of(polls))
                .context("no rounds")?;
            let us_per_player_s = us_per_poll.median / POLL_INTERVAL_SECONDS
                + timers_us_per_s.median / waiting as f64;
            report.0.entry(name).or_default().push(Cost {
                waiting,
                us_per_poll,
                timers_us_per_s,
                us_per_player_s,
            });
        }
    }
    Ok(report)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, costs) in &self.0 {
            for Cost {
                waiting,
                us_per_poll,
                timers_us_per_s,
                us_per_player_s,
            } in costs
            {
                writeln!(
                    f,
                    "{name}, with {waiting} waiting: {us_per_player_s:.2} µs a second for each"
                )?;
                writeln!(
                    f,
                    "  {us_per_poll} µs a poll; timers take {timers_us_per_s:.0} µs a second"
                )?;
            }
        }
        write!(f, "medians of {ROUNDS} rounds, with their range")
    }
}
