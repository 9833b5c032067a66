//! How many bots in real matches one server core holds.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use tickwire_client::net::bots::Swarm;

use crate::cluster::{Cluster, Cores, ticks_on_time};
use crate::machine::{Core, cpu_time_of, pin_to};

/// The first waves of `horde` are small.
const WARM_UP: Duration = Duration::from_secs(15);
const MIN_ON_TIME: f64 = 0.99;
/// Bots whose core is busier than this skip frames, and so ask less of the server than players
/// would.
const MAX_BOT_LOAD: f64 = 0.9;

/// Brings this many bots into a cluster.
pub type Fill = fn(&Cluster, u32) -> Result<Swarm>;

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
    /// Only for a game with predicted kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    late_inputs_share: Option<f64>,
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

/// Tries each number of players for some seconds, until the server or the bots cannot keep up.
pub fn run(fill: Fill, player_counts: &[u32], seconds: u64) -> Result<Report> {
    pin_to(Core::Clients)?;
    let mut report = Report {
        players_held: 0,
        limited_by: None,
        steps: Vec::new(),
    };
    for &players in player_counts {
        let step = measure(fill, players, Duration::from_secs(seconds))?;
        report.limited_by = step.limit();
        report.steps.push(step);
        if report.limited_by.is_some() {
            break;
        }
        report.players_held = players;
    }
    Ok(report)
}

fn measure(fill: Fill, players: u32, duration: Duration) -> Result<Step> {
    let mut cluster = Cluster::start(Cores::Own, None)?;
    let empty_kib = cluster.game_server.memory_kib()?;
    let mut swarm = fill(&cluster, players)?;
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
    let inputs = counters.sum(&["inputs_total"]);
    let late_inputs = counters.sum(&["inputs_total", "\"late\""]);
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
        late_inputs_share: (inputs > 0.0).then(|| late_inputs / inputs),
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
            write!(f, "  {down:8.0}  {up:6.0}  {:11}", step.disconnects)?;
            if let Some(share) = step.late_inputs_share {
                write!(f, "  {:.2}% of inputs late", 100.0 * share)?;
            }
            writeln!(f)?;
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
