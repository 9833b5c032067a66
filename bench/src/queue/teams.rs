//! `queue --teams`: how long a round's plan takes when 50,000 wait for teams that they cannot fill.
//!
//! That is its worst case. The server has seats, and each party is searched for company in vain.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tickwire_proto::ModeOffer;
use tokio::runtime::Runtime;

use super::crowd::{Crowd, be_a_server};
use super::start_gateway;
use crate::cluster::{StoreUrls, Stores};

const WAITING: usize = 50_000;
/// All are even, and every team below is odd.
const PARTY_SIZES: [usize; 3] = [2, 4, 6];
const MEASURED: Duration = Duration::from_secs(10);
/// A gateway starts a round this often while anyone waits.
const ROUND_INTERVAL_MS: f64 = 200.0;

#[derive(Serialize)]
struct Planning {
    teams: Vec<u32>,
    rounds: f64,
    mean_ms: f64,
    /// The histogram's bound that no round was above.
    max_ms: f64,
}

#[derive(Serialize)]
pub struct Report(Vec<Planning>);

pub fn run() -> Result<Report> {
    let stores = Stores::start(&StoreUrls::default())?;
    let (mut gateway, addresses) = start_gateway(&stores)?;
    let runtime = Runtime::new()?;
    let mut crowd = Crowd::new(addresses.http_url)?;
    let mut report = Vec::new();
    for (index, teams) in [vec![7; 2], vec![31; 2], vec![7; 14]]
        .into_iter()
        .enumerate()
    {
        let seats = teams.iter().sum();
        let offer = ModeOffer {
            min_players: seats,
            max_players: seats,
            teams: teams.clone(),
            ..ModeOffer::default()
        };
        let first_beat = index as u64 * 1_000_000;
        let server = runtime.spawn(be_a_server(
            addresses.grpc_url.clone(),
            0,
            offer,
            first_beat,
        ));
        runtime.block_on(crowd.grow_in_parties_to(WAITING, &PARTY_SIZES))?;
        std::thread::sleep(Duration::from_secs(2));

        let before = gateway.counters()?;
        std::thread::sleep(MEASURED);
        let counted = gateway.counters()? - before;
        let rounds = counted.sum(&["plan_seconds_count"]);
        let holds_all =
            |bound: &f64| counted.sum(&["plan_seconds_bucket", &format!("le=\"{bound}")]) >= rounds;
        let bounds = [0.001, 0.003, 0.009, 0.027, 0.081, 0.243, 0.729];
        report.push(Planning {
            teams,
            rounds,
            mean_ms: counted.sum(&["plan_seconds_sum"]) / rounds * 1e3,
            max_ms: bounds.into_iter().find(holds_all).unwrap_or(f64::INFINITY) * 1e3,
        });
        server.abort();
    }
    Ok(Report(report))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for it in &self.0 {
            writeln!(
                f,
                "{} teams of {}: {:.1} ms a plan, or {:.1}% of a round's time; all {} within {} ms",
                it.teams.len(),
                it.teams[0],
                it.mean_ms,
                it.mean_ms / ROUND_INTERVAL_MS * 100.0,
                it.rounds,
                it.max_ms,
            )?;
        }
        write!(f, "with {WAITING} players waiting")
    }
}
