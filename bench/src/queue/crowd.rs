//! Players who wait, and the full fleet that keeps them waiting.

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

pub async fn be_a_full_server(grpc_url: String) -> Result<()> {
    let mut gateway = GatewayClient::connect(grpc_url.clone()).await?;
    let mut heartbeat = HeartbeatRequest {
        server_id: "full".into(),
        // Never called, since it has no seat to give.
        grpc_url,
        state: ServerState::Ready.into(),
        players: 1_000,
        max_players: 1_000,
        modes: vec![ModeOffer {
            name: MODE.into(),
            min_players: 1,
            max_players: 4,
            ..ModeOffer::default()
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

    async fn join(&self, index: usize) -> Result<String> {
        let login = self.http.post(format!("{}/v1/auth/guest", self.url));
        let tokens = send(
            login.json(&json!({ "device_id": format!("{index:016}") })),
            StatusCode::OK,
        )
        .await?;
        let token = tokens["access_token"].as_str().context("no access token")?;
        let admission = self
            .http
            .post(format!("{}/v1/admission", self.url))
            .bearer_auth(token);
        send(
            admission.json(&json!({ "mode": MODE })),
            StatusCode::ACCEPTED,
        )
        .await?;
        Ok(token.into())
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
