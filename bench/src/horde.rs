//! `horde`: how many bots in real matches one server core holds.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::cluster::{Cluster, Cores, ticks_on_time};
use crate::machine::{Core, cpu_time_of, pin_to};

/// The first waves are small.
const WARM_UP: Duration = Duration::from_secs(15);
const MIN_ON_TIME: f64 = 0.99;
/// Bots whose core is busier than this skip frames, and so ask less of the server than players
/// would.
const MAX_BOT_LOAD: f64 = 0.9;

#[derive(Args)]
pub struct Arguments {
    /// The numbers of players to try, in order, until the server or the bots cannot keep up.
    #[arg(long, value_delimiter = ',', default_value = "500,1000,1500,2000,3000")]
    players: Vec<u32>,
    /// How long each is measured for.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
}

/// Loads are shares of a core, and bytes are UDP payload.
#[derive(Serialize)]
struct Step {
    players: u32,
    ticks_on_time: f64,
    server_load: f64,
    bot_load: f64,
    us_per_player_s: f64,
    kib_per_player: f64,
    bytes_down_per_player_s: f64,
    bytes_up_per_player_s: f64,
    datagrams_down_per_player_s: f64,
    datagrams_up_per_player_s: f64,
    disconnects: u64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Limit {
    Server,
    Bots,
}

#[derive(Serialize)]
pub struct Report {
    /// The most with which both the server and the bots kept up.
    players_held: u32,
    limited_by: Option<Limit>,
    steps: Vec<Step>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    pin_to(Core::Clients)?;
    let mut report = Report {
        players_held: 0,
        limited_by: None,
        steps: Vec::new(),
    };
    for &players in &arguments.players {
        let step = measure(players, Duration::from_secs(arguments.seconds))?;
        report.limited_by = step.limit();
        report.steps.push(step);
        if report.limited_by.is_some() {
            break;
        }
        report.players_held = players;
    }
    Ok(report)
}

fn measure(players: u32, duration: Duration) -> Result<Step> {
    let mut cluster = Cluster::start(Cores::Own, None)?;
    let empty_kib = cluster.game_server.memory_kib()?;
    let mut swarm = cluster.fill_with_horde(players)?;
    swarm.play_for(WARM_UP);

    let server = &mut cluster.game_server;
    let bot_cpu = || cpu_time_of(std::process::id());
    let counters = server.counters()?;
    let started = Instant::now();
    let server_before = server.cpu_time()?;
    let bots_before = bot_cpu()?;
    swarm.play_for(duration);
    let elapsed = started.elapsed();
    let server_load = (server.cpu_time()? - server_before).div_duration_f64(elapsed);
    let counters = server.counters()? - counters;
    let rate = |name, direction: &str| {
        let total = counters.sum(&[
            name,
            "transport=\"udp\"",
            &format!("direction=\"{direction}\""),
        ]);
        total / f64::from(players) / elapsed.as_secs_f64()
    };
    Ok(Step {
        players,
        ticks_on_time: ticks_on_time(&counters),
        server_load,
        bot_load: (bot_cpu()? - bots_before).div_duration_f64(elapsed),
        us_per_player_s: server_load * 1e6 / f64::from(players),
        kib_per_player: (server.memory_kib()? - empty_kib) / f64::from(players),
        bytes_down_per_player_s: rate("bytes_total", "out"),
        bytes_up_per_player_s: rate("bytes_total", "in"),
        datagrams_down_per_player_s: rate("packets_total", "out"),
        datagrams_up_per_player_s: rate("packets_total", "in"),
        disconnects: swarm.report().disconnects,
    })
}

impl Step {
    fn limit(&self) -> Option<Limit> {
        if self.bot_load > MAX_BOT_LOAD {
            Some(Limit::Bots)
        } else if self.ticks_on_time >= MIN_ON_TIME && self.disconnects == 0 {
            None
        } else {
            Some(Limit::Server)
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "players  on time  server  bots  µs/player/s  KiB/player  B/s down  B/s up  disconnects"
        )?;
        for step in &self.steps {
            let [on_time, server, bots] =
                [step.ticks_on_time, step.server_load, step.bot_load].map(|it| 100.0 * it);
            write!(
                f,
                "{:7}  {on_time:6.2}%  {server:5.0}%  {bots:3.0}%",
                step.players
            )?;
            write!(
                f,
                "  {:11.0}  {:10.0}",
                step.us_per_player_s, step.kib_per_player
            )?;
            let down = step.bytes_down_per_player_s;
            let up = step.bytes_up_per_player_s;
            writeln!(f, "  {down:8.0}  {up:6.0}  {:11}", step.disconnects)?;
        }
        let ending = match self.limited_by {
            Some(Limit::Server) => "then the server fell behind",
            Some(Limit::Bots) => {
                "then the bots ran out of CPU, so the server's limit was not reached"
            }
            None => "no more were tried",
        };
        write!(f, "One core held {} players; {ending}.", self.players_held)
    }
}
