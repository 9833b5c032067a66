//! `abuse`: one address misuses the benchmark's own gateway in every way at once, while a player at
//! another logs in by password and takes a seat.

mod abuser;
mod leader;

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tickwire_client::net::Join;
use tickwire_client::net::bots::{Plan, Swarm};
use tokio::time::sleep;

use self::leader::Leader;
use crate::cluster::{Cluster, StoreUrls, Stores};
use crate::rounds::Figure;

const PLAYER_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 3);
const PLAYER_NAME: &str = "Ana";
const DURATION: Duration = Duration::from_secs(40);
const VISIT_INTERVAL: Duration = Duration::from_millis(500);
const CALM_VISITS: usize = 10;
const LEADERS: u32 = 50;

#[derive(Serialize)]
pub struct Report {
    calm_login_ms: Figure,
    login_ms: Figure,
    seat_ms: Figure,
    visits: usize,
    /// For each kind of abuse, how often it got each answer.
    answers: BTreeMap<&'static str, abuser::Answers>,
    results_stored: f64,
}

/// How long a login took, and then a seat, in milliseconds.
struct Visit {
    login_ms: f64,
    seat_ms: f64,
}

pub fn run(stores: &StoreUrls) -> Result<Report> {
    let stores = Stores::start(stores)?;
    let mut cluster = Cluster::start_guarded(&stores)?;
    let url = cluster.url.clone();
    let runtime = crate::runtime::runtime()?;
    let player = Player::new(&url)?;
    let calm = runtime.block_on(async {
        player.post("/v1/auth/register", "", credentials()).await?;
        let mut visits = Vec::new();
        for _ in 0..CALM_VISITS {
            visits.push(player.visit().await?);
        }
        anyhow::Ok(visits)
    })?;

    let mut leaders = Swarm::new::<Leader>(Plan::new(&url, Join::private("relay"), LEADERS))?;
    leaders.play_for(Duration::from_secs(2));
    let (answers, visits) = std::thread::scope(|threads| {
        let abuse = threads.spawn(|| crate::runtime::runtime()?.block_on(abuser::run(&url)));
        let visits = threads.spawn(|| runtime.block_on(player.keep_visiting()));
        leaders.play_for(DURATION);
        let panicked = |_| anyhow!("a thread has panicked");
        anyhow::Ok((
            abuse.join().map_err(panicked)??,
            visits.join().map_err(panicked)??,
        ))
    })?;

    let figure = |visits: &[Visit], of: fn(&Visit) -> f64| {
        Figure::of(visits.iter().map(of)).context("there was no visit")
    };
    let counters = cluster.gateway.counters()?;
    Ok(Report {
        calm_login_ms: figure(&calm, |visit| visit.login_ms)?,
        login_ms: figure(&visits, |visit| visit.login_ms)?,
        seat_ms: figure(&visits, |visit| visit.seat_ms)?,
        visits: visits.len(),
        answers,
        results_stored: counters.sum(&["results_total", "stored"]),
    })
}

fn credentials() -> Value {
    json!({ "name": PLAYER_NAME, "password": "correct horse" })
}

struct Player<'a> {
    url: &'a str,
    http: reqwest::Client,
}

impl<'a> Player<'a> {
    /// Each request opens a connection, as a newcomer's does.
    fn new(url: &'a str) -> Result<Self> {
        let http = reqwest::Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .local_address(Some(PLAYER_ADDRESS.into()))
            .pool_max_idle_per_host(0)
            .build()?;
        Ok(Self { url, http })
    }

    async fn post(&self, path: &str, token: &str, body: Value) -> Result<Value> {
        let request = self.http.post(format!("{}{path}", self.url));
        let reply = request.bearer_auth(token).json(&body).send().await?;
        Ok(reply.error_for_status()?.json().await?)
    }

    /// Any refusal ends the benchmark.
    async fn visit(&self) -> Result<Visit> {
        let started = Instant::now();
        let login = self.post("/v1/auth/login", "", credentials()).await?;
        let logged_in = Instant::now();
        let token = login["access_token"].as_str().context("no token")?;
        let horde = json!({ "mode": "horde" });
        let admission = self.post("/v1/admission", token, horde).await?;
        ensure!(admission["status"] == "admitted", "no seat: {admission}");
        let visit = Visit {
            login_ms: (logged_in - started).as_secs_f64() * 1e3,
            seat_ms: logged_in.elapsed().as_secs_f64() * 1e3,
        };
        let cancel = self.http.delete(format!("{}/v1/admission", self.url));
        cancel.bearer_auth(token).send().await?.error_for_status()?;
        Ok(visit)
    }

    async fn keep_visiting(&self) -> Result<Vec<Visit>> {
        let started = Instant::now();
        let mut visits = Vec::new();
        while started.elapsed() < DURATION {
            sleep(VISIT_INTERVAL).await;
            visits.push(self.visit().await?);
        }
        Ok(visits)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "login, undisturbed  {:.0} ms", self.calm_login_ms)?;
        writeln!(f, "login               {:.0} ms", self.login_ms)?;
        writeln!(f, "seat                {:.0} ms", self.seat_ms)?;
        for (abuse, answers) in &self.answers {
            writeln!(f, "{abuse:19} {answers:?}")?;
        }
        writeln!(f, "results stored      {}", self.results_stored)?;
        write!(f, "medians of {} visits, with their range", self.visits)
    }
}
