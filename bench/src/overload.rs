//! `overload`: bots play while junk datagrams and silent connections arrive at the benchmark's own
//! game server.

use std::collections::VecDeque;
use std::fmt;
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::thread::{ScopedJoinHandle, scope, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use rand::{Rng, RngExt};
use serde::Serialize;
use tickwire_client::net::bots::{self, Swarm};
use tickwire_codec::datagram::{MAX_DATAGRAM_BYTES, Token};
use tickwire_horde::HordeBot;

use crate::cluster::{Cluster, Cores, ticks_on_time};
use crate::machine::{Core, pin_to};

const PLAYERS: u32 = 500;
const NEWCOMERS: u32 = 20;
const JUNK_PER_SECOND: u32 = 50_000;
const SILENT_CONNECTIONS: usize = 5_000;
/// Once all are open, each new one replaces the oldest, so that the server never gets a rest.
const CONNECTIONS_PER_SECOND: u32 = 1_000;

#[derive(Args)]
pub struct Arguments {
    /// How long the flood lasts. New players arrive in its second half.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(12..=240))]
    seconds: u64,
}

#[derive(Serialize)]
pub struct Report {
    players: u32,
    junk_sent_per_s: f64,
    junk_read_per_s: f64,
    silent_connections_opened: u32,
    disconnects: u64,
    snapshots_per_player_s: f64,
    ticks_on_time: f64,
    server_load: f64,
    memory_growth_mib: f64,
    newcomers: bots::Report,
    log: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    pin_to(Core::Clients)?;
    let duration = Duration::from_secs(arguments.seconds);
    let mut cluster = Cluster::start(Cores::Own, None)?;
    let mut swarm = cluster.fill_with_horde(PLAYERS)?;
    let mut plan = cluster.horde_plan(NEWCOMERS);
    plan.join_rate = 5;

    let server = &mut cluster.game_server;
    let addresses = &cluster.addresses;
    let counters = server.counters()?;
    let cpu = server.cpu_time()?;
    let memory_kib = server.memory_kib()?;
    let lines_before = server.log()?.lines().count();
    let snapshots_before = swarm.report().snapshots;
    let started = Instant::now();
    let (junk, connections, newcomers) = scope(|threads| {
        let junk = threads.spawn(|| send_junk(addresses.udp[0], duration));
        let connections = threads.spawn(|| open_silent_connections(addresses.tcp, duration));
        let newcomers = threads.spawn(|| {
            sleep(duration / 2);
            let mut newcomers = Swarm::new::<HordeBot>(plan)?;
            newcomers.play_for(duration / 2);
            Ok(newcomers.report())
        });
        swarm.play_for(duration);
        anyhow::Ok((outcome(junk)?, outcome(connections)?, outcome(newcomers)?))
    })?;
    let seconds = started.elapsed().as_secs_f64();

    let counters = server.counters()? - counters;
    let players = swarm.report();
    let dropped = |reason| counters.sum(&["dropped_total", reason]);
    Ok(Report {
        players: PLAYERS,
        junk_sent_per_s: f64::from(junk) / duration.as_secs_f64(),
        junk_read_per_s: (dropped("malformed") + dropped("unknown_peer") + dropped("no_session"))
            / seconds,
        silent_connections_opened: connections,
        disconnects: players.disconnects,
        snapshots_per_player_s: (players.snapshots - snapshots_before) as f64
            / f64::from(PLAYERS)
            / seconds,
        ticks_on_time: ticks_on_time(&counters),
        server_load: (server.cpu_time()? - cpu).as_secs_f64() / seconds,
        memory_growth_mib: (server.memory_kib()? - memory_kib) / 1_024.0,
        newcomers,
        log: server
            .log()?
            .lines()
            .skip(lines_before)
            .map(String::from)
            .collect(),
    })
}

fn outcome<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread
        .join()
        .map_err(|_| anyhow!("a thread has panicked"))?
}

/// Half are random bytes of any length, and half are well-formed Binds for sessions that do not
/// exist.
fn send_junk(server: SocketAddr, duration: Duration) -> Result<u32> {
    let socket = UdpSocket::bind((server.ip(), 0))?;
    socket.connect(server)?;
    let mut rng = rand::rng();
    let token = Token::from_bytes(&rng.random::<[u8; 32]>())
        .ok_or(anyhow!("a token has another length"))?;
    let mut junk = Vec::new();
    for _ in 0..2_048 {
        let mut bytes = vec![0; rng.random_range(1..=MAX_DATAGRAM_BYTES)];
        rng.fill_bytes(&mut bytes);
        junk.extend([bytes, token.bind(rng.random()).to_vec()]);
    }
    at_rate(JUNK_PER_SECOND, duration, |index| {
        socket.send(&junk[index as usize % junk.len()]).map(drop)
    })
}

fn open_silent_connections(server: SocketAddr, duration: Duration) -> Result<u32> {
    let mut open = VecDeque::new();
    at_rate(CONNECTIONS_PER_SECOND, duration, |_| {
        open.truncate(SILENT_CONNECTIONS - 1);
        open.push_front(TcpStream::connect(server)?);
        Ok(())
    })
}

/// Says how many times it acted.
fn at_rate(
    per_second: u32,
    duration: Duration,
    mut act: impl FnMut(u32) -> std::io::Result<()>,
) -> Result<u32> {
    let started = Instant::now();
    let mut done = 0;
    while started.elapsed() < duration {
        if started.elapsed() < Duration::from_secs(done.into()) / per_second {
            sleep(Duration::from_millis(1));
        } else {
            act(done)?;
            done += 1;
        }
    }
    Ok(done)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            players,
            disconnects,
            snapshots_per_player_s,
            junk_sent_per_s,
            junk_read_per_s,
            ..
        } = self;
        writeln!(
            f,
            "{junk_sent_per_s:.0} junk datagrams a second sent, and {junk_read_per_s:.0} read"
        )?;
        writeln!(
            f,
            "{} silent connections opened, {SILENT_CONNECTIONS} at a time",
            self.silent_connections_opened
        )?;
        writeln!(
            f,
            "{players} players: {disconnects} disconnects, {snapshots_per_player_s:.1} snapshots a second each"
        )?;
        let on_time = 100.0 * self.ticks_on_time;
        let load = 100.0 * self.server_load;
        let growth = self.memory_growth_mib;
        writeln!(
            f,
            "server: {on_time:.2}% of ticks on time, {load:.0}% of a core, {growth:.1} MiB more memory"
        )?;
        write!(
            f,
            "newcomers: {}\n{} lines of log",
            self.newcomers,
            self.log.len()
        )?;
        self.log.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}
