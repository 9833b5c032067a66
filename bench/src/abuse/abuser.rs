//! What the abusive address sends over HTTP.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::sleep;

use super::{DURATION, PLAYER_NAME};

const GUESTS: usize = 1_000;
/// For each kind of request.
const CALLERS: usize = 64;
/// Holds each kind to 640 requests a second, so that the abuser leaves the gateway some of the cores
/// that they share.
const CALL_INTERVAL: Duration = Duration::from_millis(100);
const HALF_SENT_BODIES: usize = 4_000;
const BODY_BYTES: usize = 60_000;

/// By HTTP status, or "closed" for a connection that the gateway would not keep.
pub type Answers = BTreeMap<String, u32>;

pub async fn run(url: &str) -> Result<BTreeMap<&'static str, Answers>> {
    let until = Instant::now() + DURATION;
    let http = Client::builder().tls_certs_only([]).no_proxy().build()?;
    let get = |path: &str| http.get(format!("{url}{path}"));
    let post = |path: &str, body: Value| http.post(format!("{url}{path}")).json(&body);

    let mut guests = Vec::new();
    for first in (0..GUESTS).step_by(CALLERS) {
        let log_in = |number| {
            let device = json!({ "device_id": format!("the-device-of-guest-{number}") });
            access_token(post("/v1/auth/guest", device))
        };
        guests.extend(try_join_all((first..first + CALLERS).map(log_in)).await?);
    }
    let guest = |turn: usize| &guests[turn % guests.len()];

    let kinds: [(_, &dyn Fn(usize) -> RequestBuilder); 6] = [
        ("new passwords", &|turn| {
            let name = format!("guest{turn}");
            let identity = json!({ "kind": "password", "name": name, "password": "a password" });
            post("/v1/me/identities", identity).bearer_auth(guest(turn))
        }),
        ("private rooms", &|turn| {
            let private = json!({ "mode": "horde", "private": true });
            post("/v1/admission", private).bearer_auth(guest(turn))
        }),
        ("admin tokens", &|turn| {
            get("/admin/v1/servers").bearer_auth(turn)
        }),
        ("backend tokens", &|turn| {
            post("/backend/v1/login", json!({})).bearer_auth(turn)
        }),
        ("password guesses", &|turn| {
            let guess = json!({ "name": PLAYER_NAME, "password": format!("guess {turn}") });
            post("/v1/auth/login", guess)
        }),
        ("leaderboards", &|_| get("/v1/leaderboards/horde")),
    ];
    let floods = kinds.map(async |(name, request)| (name, flood(request, until).await));
    let (answers, ()) = tokio::join!(join_all(floods), hold_half_sent_bodies(url, until));
    Ok(answers.into_iter().collect())
}

async fn access_token(login: RequestBuilder) -> Result<String> {
    let tokens: Value = login.send().await?.error_for_status()?.json().await?;
    Ok(serde_json::from_value(tokens["access_token"].clone())?)
}

async fn flood(request: &dyn Fn(usize) -> RequestBuilder, until: Instant) -> Answers {
    let call = async |caller| {
        let mut statuses = Vec::new();
        while Instant::now() < until {
            let turn = caller + statuses.len() * CALLERS;
            let reply = request(turn).send().await;
            statuses.push(reply.map_or("closed".into(), |reply| reply.status().as_str().into()));
            sleep(CALL_INTERVAL).await;
        }
        statuses
    };
    let mut answers = Answers::new();
    for status in join_all((0..CALLERS).map(call)).await.concat() {
        *answers.entry(status).or_default() += 1;
    }
    answers
}

/// They begin once the floods have their connections, and are renewed as the gateway times them out.
async fn hold_half_sent_bodies(url: &str, until: Instant) {
    let address = url.trim_start_matches("http://");
    let head = format!(
        "POST /v1/auth/guest HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
         Content-Length: {BODY_BYTES}\r\n\r\n"
    );
    let half = head + &" ".repeat(BODY_BYTES / 2);
    let open = async || {
        let mut stream = TcpStream::connect(address).await.ok()?;
        stream.write_all(half.as_bytes()).await.ok()?;
        Some(stream)
    };
    sleep(Duration::from_secs(1)).await;
    while Instant::now() < until {
        let mut held = Vec::new();
        for _ in 0..HALF_SENT_BODIES {
            held.extend(open().await);
        }
        let left = until.saturating_duration_since(Instant::now());
        sleep(left.min(Duration::from_secs(10))).await;
    }
}
