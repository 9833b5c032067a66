//! What load balancers and monitors ask.

use std::sync::LazyLock;

use axum::{Json, extract::State, http::header, response::IntoResponse};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Cx, Routes, callers::Observer};
use crate::{
    context::Context,
    problem::{Code, Result},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_health))
        .routes(routes!(get_readiness))
        .routes(routes!(get_metrics))
        .routes(routes!(get_openapi))
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// Answers for as long as the process runs.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = Health)))]
async fn get_health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Answers 200 while Redis and the database do all that a join needs, and the gateway is not stopping.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = Health)))]
async fn get_readiness(State(cx): Cx) -> Result<Json<Health>> {
    if cx.stopping.is_cancelled() {
        return Err(Code::Unavailable.because("the gateway is stopping"));
    }
    tokio::try_join!(cx.store.probe(), cx.database.probe())?;
    Ok(get_health().await)
}

/// Metrics for Prometheus.
#[utoipa::path(
    get, path = "/metrics", security(("admin" = [])),
    responses((status = OK, body = String, content_type = "application/openmetrics-text")),
)]
async fn get_metrics(State(cx): Cx, _: Observer) -> impl IntoResponse {
    set_gauges(&cx);
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], cx.metrics.to_text())
}

fn set_gauges(cx: &Context) {
    let (metrics, servers) = (&cx.metrics, cx.fleet.live());
    let in_state = |state| servers.iter().filter(move |server| server.state_name() == state);
    for state in ["ready", "degraded", "draining"] {
        metrics.servers.get_or_create(&[("state", state)]).set(in_state(state).count() as i64);
    }
    metrics.players.set(servers.iter().map(|server| i64::from(server.heartbeat.players)).sum());
    metrics.rooms.set(servers.iter().map(|server| i64::from(server.heartbeat.rooms)).sum());
    let taking_players = in_state("ready").chain(in_state("degraded"));
    metrics.capacity.set(taking_players.map(|server| i64::from(server.heartbeat.max_players)).sum());
    metrics.queue_length.clear();
    for queue in cx.matchmaker.queues() {
        metrics.queue_length.get_or_create(&[("mode", queue.mode)]).set(queue.waiting as i64);
    }
}

/// This document.
#[utoipa::path(get, path = "/openapi.json", responses((status = OK, body = Object)))]
async fn get_openapi() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(super::openapi_json);
    ([(header::CONTENT_TYPE, "application/json")], DOCUMENT.as_str())
}
