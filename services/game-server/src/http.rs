//! Health and metrics, for orchestrators and Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State as Extract;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use tickwire_proto::ServerState;

use crate::state::State;

pub(crate) fn router(state: Arc<State>) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(state)
}

/// Fails only when a restart would cost no running match.
async fn health(Extract(state): Extract<Arc<State>>) -> impl IntoResponse {
    if state.has_working_shard() {
        (StatusCode::OK, "ok\n")
    } else {
        unavailable("every shard has stalled\n")
    }
}

/// Passes while a gateway could open a room here.
async fn readiness(Extract(state): Extract<Arc<State>>) -> impl IntoResponse {
    match state.server_state() {
        ServerState::Ready if *state.registered.borrow() => (StatusCode::OK, "ready\n"),
        ServerState::Ready => unavailable("no gateway answers\n"),
        ServerState::Degraded => unavailable("degraded\n"),
        _ => unavailable("draining\n"),
    }
}

async fn metrics(Extract(state): Extract<Arc<State>>) -> impl IntoResponse {
    (
        [(
            CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        state.metrics.encode(),
    )
}

fn unavailable(why: &'static str) -> (StatusCode, &'static str) {
    (StatusCode::SERVICE_UNAVAILABLE, why)
}
