//! Measures what a waiting player costs the gateway and Redis, in a short queue and in a long one.
//!
//! ```text
//! cargo run --release -p tickwire-gateway --example queue_cost [SHORT LONG]
//! ```
//!
//! It needs Linux and `redis-server`. A gateway and a Redis of its own run as child processes, behind a fleet that is
//! full. Real players log in and join the queue. A waiting player then costs one long poll every 25 s, and a share of
//! what the gateway does on its timers. Both are measured as CPU time at each length: the timers while nobody polls,
//! and polls by random players, each of which parks briefly and times out. Places are set to outlast the run, so that
//! the number of polls is the same at both lengths.

use std::{
    error::Error,
    net::TcpListener,
    process::Stdio,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use tickwire_gateway::{Config, Gateway};
use tickwire_proto::{HeartbeatRequest, ModeOffer, ServerState, gateway_client::GatewayClient};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::sleep,
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const SECRET: &str = "a secret for this benchmark alone";
const POLL_INTERVAL_S: f64 = 25.0;
const ROUNDS: usize = 3;
/// They come fast, so that they and not the timers are most of what is measured meanwhile.
const POLLS_PER_ROUND: usize = 20_000;
const IDLE_PER_ROUND: Duration = Duration::from_secs(4);
const CONCURRENCY: usize = 128;

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [] => compare([5_000, 50_000]).await,
        [short, long] => compare([short.parse()?, long.parse()?]).await,
        [role, redis, database] if role == "gateway" => serve(redis, database).await,
        _ => Err("give no arguments, or two queue lengths".into()),
    }
}

/// Runs the gateway until its parent closes standard input.
async fn serve(redis: &str, database: &str) -> Result<()> {
    let mut config = Config::default();
    config.listen.set_port(0);
    config.grpc_listen.set_port(0);
    (config.redis, config.database) = (Some(redis.into()), database.into());
    [config.jwt_secret, config.cluster_secret, config.admin_token] = [SECRET; 3].map(Into::into);
    [config.queue_timeout, config.access_token_lifetime] = [Duration::from_hours(2); 2];
    let gateway = Gateway::start(config).await?;
    println!("{} {}", gateway.http_url(), gateway.grpc_url());
    tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    Ok(())
}

async fn compare(lengths: [usize; 2]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let mut redis = Command::new("redis-server");
    redis.args(["--bind", "127.0.0.1", "--port", &port, "--save", ""]).current_dir(&folder).stdout(Stdio::null());
    let redis = redis.kill_on_drop(true).spawn()?;
    let mut gateway = Command::new(std::env::current_exe()?);
    gateway.args(["gateway", &format!("redis://127.0.0.1:{port}")]).arg(folder.path().join("tickwire.db"));
    let mut gateway = gateway.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;

    let mut urls = String::new();
    BufReader::new(gateway.stdout.take().ok_or("no output")?).read_line(&mut urls).await?;
    let (http_url, grpc_url) = urls.trim().split_once(' ').ok_or("the gateway did not start")?;
    tokio::spawn(be_a_full_server(grpc_url.into()));
    let http = reqwest::Client::builder().no_proxy().build()?;
    let mut crowd = Crowd { http, url: http_url.into(), tokens: Vec::new() };

    println!("CPU time in µs, as the median of {ROUNDS} rounds");
    println!(
        "{:>8} {:>8} {:>12} {:>16} {:>20}",
        "waiting", "process", "each poll", "timers a second", "a player a second"
    );
    let mut costs = Vec::new();
    for length in lengths {
        crowd.grow_to(length).await?;
        let cost = measure(&crowd, [&gateway, &redis]).await?;
        for (name, cost) in ["gateway", "Redis"].iter().zip(cost) {
            let Cost { poll, timers, player } = cost;
            println!("{length:>8} {name:>8} {poll:>12.1} {timers:>16.0} {player:>20.2}");
        }
        costs.push(cost);
    }
    for (name, (short, long)) in ["gateway", "Redis"].iter().zip(costs[0].iter().zip(&costs[1])) {
        let (player, poll) = (long.player / short.player, long.poll / short.poll);
        println!("{name}: in the long queue a player costs {player:.2} times as much, and a poll {poll:.2} times");
    }
    Ok(())
}

async fn be_a_full_server(grpc_url: String) -> Result<()> {
    let mut gateway = GatewayClient::connect(grpc_url.clone()).await?;
    let mut heartbeat = HeartbeatRequest {
        server_id: "full".into(),
        // Never called, since it has no seat to give.
        grpc_url,
        state: ServerState::Ready.into(),
        players: 1_000,
        max_players: 1_000,
        modes: vec![ModeOffer { name: "game".into(), min_players: 1, max_players: 4, ..Default::default() }],
        ..Default::default()
    };
    loop {
        heartbeat.sequence += 1;
        let mut request = tonic::Request::new(heartbeat.clone());
        request.metadata_mut().insert("authorization", format!("Bearer {SECRET}").parse()?);
        if let Err(status) = gateway.heartbeat(request).await {
            eprintln!("a heartbeat failed: {status}");
        }
        sleep(Duration::from_secs(1)).await;
    }
}

struct Crowd {
    http: reqwest::Client,
    url: String,
    tokens: Vec<String>,
}

impl Crowd {
    async fn grow_to(&mut self, length: usize) -> Result<()> {
        let joins = stream::iter(self.tokens.len()..length).map(|index| self.join(index));
        let tokens: Vec<_> = joins.buffer_unordered(CONCURRENCY).try_collect().await?;
        self.tokens.extend(tokens);
        let queues = send(self.http.get(format!("{}/admin/v1/queues", self.url)).bearer_auth(SECRET), 200).await?;
        if queues["queues"][0]["waiting"] != length {
            return Err(format!("{length} should be waiting: {queues}").into());
        }
        Ok(())
    }

    async fn join(&self, index: usize) -> Result<String> {
        let login = self.http.post(format!("{}/v1/auth/guest", self.url));
        let tokens = send(login.json(&json!({ "device_id": format!("{index:016}") })), 200).await?;
        let token = tokens["access_token"].as_str().ok_or("no access token")?;
        let admission = self.http.post(format!("{}/v1/admission", self.url)).bearer_auth(token);
        send(admission.json(&json!({ "mode": "game" })), 202).await?;
        Ok(token.into())
    }

    async fn poll_at_random(&self, rng: &mut StdRng) -> Result<()> {
        let polls = stream::iter(0..POLLS_PER_ROUND).map(|_| {
            let token = &self.tokens[rng.random_range(..self.tokens.len())];
            send(self.http.get(format!("{}/v1/admission?wait=0.02", self.url)).bearer_auth(token), 202)
        });
        polls.buffer_unordered(CONCURRENCY).try_for_each(async |_| Ok(())).await
    }
}

/// Repeats a request that gets 503, for up to a minute.
async fn send(request: reqwest::RequestBuilder, expected: u16) -> Result<Value> {
    for _ in 0..60 {
        let response = request.try_clone().ok_or("a body that cannot be repeated")?.send().await?;
        match response.status().as_u16() {
            status if status == expected => return Ok(response.json().await?),
            503 => sleep(Duration::from_secs(1)).await,
            status => return Err(format!("{status}: {}", response.text().await?).into()),
        }
    }
    Err("the gateway stayed unavailable".into())
}

/// Microseconds of one process's CPU time.
#[derive(Clone, Copy)]
struct Cost {
    poll: f64,
    /// Each second, with nobody polling.
    timers: f64,
    /// Each second, for one waiting player.
    player: f64,
}

async fn measure(crowd: &Crowd, processes: [&Child; 2]) -> Result<[Cost; 2]> {
    let mut rng = StdRng::seed_from_u64(1);
    let (mut timers, mut polls) = ([vec![], vec![]], [vec![], vec![]]);
    for _ in 0..ROUNDS {
        let idling = async {
            sleep(IDLE_PER_ROUND).await;
            Ok(())
        };
        let (idle, idle_s) = cpu_during(processes, idling).await?;
        let (busy, busy_s) = cpu_during(processes, crowd.poll_at_random(&mut rng)).await?;
        for process in 0..2 {
            let timer_rate = idle[process] / idle_s;
            timers[process].push(timer_rate);
            polls[process].push((busy[process] - timer_rate * busy_s) / POLLS_PER_ROUND as f64);
        }
    }
    Ok([0, 1].map(|process| {
        let (poll, timers) = (median(&mut polls[process]), median(&mut timers[process]));
        Cost { poll, timers, player: poll / POLL_INTERVAL_S + timers / crowd.tokens.len() as f64 }
    }))
}

/// Each process's CPU time in microseconds, and the seconds that passed.
async fn cpu_during(processes: [&Child; 2], work: impl Future<Output = Result<()>>) -> Result<([f64; 2], f64)> {
    let (before, started_at) = ([cpu_micros(processes[0])?, cpu_micros(processes[1])?], Instant::now());
    work.await?;
    let spent = [cpu_micros(processes[0])? - before[0], cpu_micros(processes[1])? - before[1]];
    Ok((spent, started_at.elapsed().as_secs_f64()))
}

fn cpu_micros(process: &Child) -> Result<f64> {
    let mut nanos = 0.0;
    for thread in std::fs::read_dir(format!("/proc/{}/task", process.id().ok_or("a child has exited")?))? {
        let counters = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        nanos += counters.split(' ').next().unwrap_or_default().parse::<f64>()?;
    }
    Ok(nanos / 1_000.0)
}

fn median(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
