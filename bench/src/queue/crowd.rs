//! Players who wait, and the fleet that keeps them waiting.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tickwire_proto::gateway_client::GatewayClient;
use tickwire_proto::{HeartbeatRequest, ModeOffer, ServerState};

use crate::cluster::SECRET;

const MODE: &str = "game";
const CONNECTIONS: usize = 128;

pub const SEATS: u32 = 1_000;

/// It must be full, or have a mode that those who wait cannot fill, since it takes no calls.
pub async fn be_a_server(
    grpc_url: String,
    players: u32,
    offer: ModeOffer,
    sequence: u64,
) -> Result<()> {
    let mut gateway = GatewayClient::connect(grpc_url.clone()).await?;
    let mut heartbeat = HeartbeatRequest {
        server_id: "idle".into(),
        sequence,
        grpc_url,
        state: ServerState::Ready.into(),
        players,
        max_players: SEATS,
        modes: vec![ModeOffer {
            name: MODE.into(),
            ..offer
        }],
        ..HeartbeatRequest::default()
    };
    loop {
        heartbeat.sequence += 1;
        let mut request = tonic::Request::new(heartbeat.clone());
        request
            .metadata_mut()
            .insert("authorization", format!("Bearer {SECRET}").parse()?);
        if let Err(status) = gateway.heartbeat(request).await {
            eprintln!("a heartbeat failed: {status}");
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

pub struct Crowd {
    http: Client,
    url: String,
    tokens: Vec<String>,
}

impl Crowd {
    pub fn new(url: String) -> Result<Self> {
        Ok(Self {
            http: Client::builder().tls_certs_only([]).no_proxy().build()?,
            url,
            tokens: Vec::new(),
        })
    }

    pub async fn grow_to(&mut self, length: usize) -> Result<()> {
        let joins = stream::iter(self.tokens.len()..length).map(|index| self.join(index));
        let tokens: Vec<_> = joins.buffer_unordered(CONNECTIONS).try_collect().await?;
        self.tokens.extend(tokens);
        let queues = self
            .http
            .get(format!("{}/admin/v1/queues", self.url))
            .bearer_auth(SECRET);
        let queues = send(queues, StatusCode::OK).await?;
        ensure!(
            queues["queues"][0]["waiting"] == length,
            "{length} should be waiting: {queues}"
        );
        Ok(())
    }

    pub async fn poll_at_random(&self, polls: usize, seed: u64) -> Result<()> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let polls = stream::iter(0..polls).map(|_| {
            let token = &self.tokens[rng.random_range(..self.tokens.len())];
            send(
                self.http
                    .get(format!("{}/v1/admission?wait=0.02", self.url))
                    .bearer_auth(token),
                StatusCode::ACCEPTED,
            )
        });
        polls
            .buffer_unordered(CONNECTIONS)
            .try_for_each(async |_| Ok(()))
            .await
    }

    /// The sizes take turns.
    pub async fn grow_in_parties_to(&mut self, length: usize, sizes: &[usize]) -> Result<()> {
        let parties = sizes.iter().cycle().scan(self.tokens.len(), |next, size| {
            let members = *next..length.min(*next + size);
            *next = members.end;
            Some(members).filter(|members| !members.is_empty())
        });
        let joins = stream::iter(parties).map(|members| self.join_as_party(members));
        let tokens: Vec<_> = joins.buffer_unordered(CONNECTIONS).try_concat().await?;
        self.tokens.extend(tokens);
        Ok(())
    }

    async fn join(&self, index: usize) -> Result<String> {
        let token = self.log_in(index).await?;
        self.ask(&token, json!({ "mode": MODE })).await?;
        Ok(token)
    }

    async fn join_as_party(&self, members: Range<usize>) -> Result<Vec<String>> {
        let leader = self.log_in(members.start).await?;
        let party = send(self.post("/v1/party", &leader, json!({})), StatusCode::OK).await?;
        let mut tokens = vec![leader];
        for index in members.skip(1) {
            let token = self.log_in(index).await?;
            let invitation = json!({ "code": party["code"] });
            send(
                self.post("/v1/party/join", &token, invitation),
                StatusCode::OK,
            )
            .await?;
            self.ask(&token, json!({ "party": true })).await?;
            tokens.push(token);
        }
        self.ask(&tokens[0], json!({ "mode": MODE, "party": true }))
            .await?;
        Ok(tokens)
    }

    async fn log_in(&self, index: usize) -> Result<String> {
        let device = json!({ "device_id": format!("{index:016}") });
        let tokens = send(self.post("/v1/auth/guest", "", device), StatusCode::OK).await?;
        let token = tokens["access_token"].as_str().context("no access token")?;
        Ok(token.into())
    }

    async fn ask(&self, token: &str, request: Value) -> Result<Value> {
        send(
            self.post("/v1/admission", token, request),
            StatusCode::ACCEPTED,
        )
        .await
    }

    fn post(&self, path: &str, token: &str, body: Value) -> RequestBuilder {
        let request = self.http.post(format!("{}{path}", self.url));
        request.bearer_auth(token).json(&body)
    }
}

/// Repeats a request that gets 503, as the first do until the fleet is known, for up to a minute.
async fn send(request: RequestBuilder, expected: StatusCode) -> Result<Value> {
    let mut tries_left = 60;
    loop {
        let response = request
            .try_clone()
            .context("a body cannot be repeated")?
            .send()
            .await?;
        let status = response.status();
        if status == expected {
            return Ok(response.json().await?);
        }
        tries_left -= 1;
        ensure!(
            status == StatusCode::SERVICE_UNAVAILABLE && tries_left > 0,
            "{status}: {}",
            response.text().await?
        );
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
