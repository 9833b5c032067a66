//! A reverse proxy that serves a gateway under a path prefix, and fails on request.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::RUNTIME;

const PREFIX: &str = "/games/mine";

#[derive(Clone, Copy, PartialEq)]
pub enum FrontMode {
    Pass,
    /// The gateway never sees the request.
    Unavailable,
    /// The gateway acts on the request, but the caller is not told.
    LoseReplies,
    /// The proxy refuses with a page of its own, and this `Retry-After`. Its `Date` is
    /// [`Front::DATE`].
    Busy(&'static str),
}

struct Shared {
    gateway: String,
    http: reqwest::Client,
    mode: Mutex<FrontMode>,
    paths: Mutex<Vec<String>>,
    turned_away: Mutex<usize>,
}

pub struct Front {
    pub url: String,
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

impl Front {
    pub const DATE: &str = "Sun, 06 Nov 1994 08:49:37 GMT";

    /// The gateway is told that every request comes from `client_address`.
    pub fn start(gateway: &str, client_address: &str) -> Self {
        let forwarded = HeaderMap::from_iter([(
            "x-forwarded-for".parse().unwrap(),
            client_address.parse().unwrap(),
        )]);
        let http = reqwest::Client::builder()
            .no_proxy()
            .default_headers(forwarded)
            .build()
            .unwrap();
        let shared = Arc::new(Shared {
            gateway: gateway.into(),
            http,
            mode: FrontMode::Pass.into(),
            paths: Mutex::default(),
            turned_away: Mutex::default(),
        });
        let router = Router::new().nest_service(
            PREFIX,
            Router::new().fallback(forward).with_state(shared.clone()),
        );
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}{PREFIX}", listener.local_addr().unwrap());
        let task = RUNTIME.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self {
            url,
            shared,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn set(&self, mode: FrontMode) {
        *self.shared.mode.lock().unwrap() = mode;
    }

    /// How many requests it has refused while it was busy.
    pub fn turned_away(&self) -> usize {
        *self.shared.turned_away.lock().unwrap()
    }

    /// How many requests for this path have reached the gateway.
    pub fn count(&self, path: &str) -> usize {
        self.shared
            .paths
            .lock()
            .unwrap()
            .iter()
            .filter(|seen| *seen == path)
            .count()
    }
}

async fn forward(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mode = *shared.mode.lock().unwrap();
    if mode == FrontMode::Unavailable {
        return (StatusCode::SERVICE_UNAVAILABLE, "<h1>Back soon</h1>").into_response();
    }
    if let FrontMode::Busy(retry_after) = mode {
        *shared.turned_away.lock().unwrap() += 1;
        let headers = [
            (header::RETRY_AFTER, retry_after),
            (header::DATE, Front::DATE),
        ];
        return (StatusCode::TOO_MANY_REQUESTS, headers, "<h1>Slow down</h1>").into_response();
    }
    let reply = shared
        .http
        .request(method, format!("{}{uri}", shared.gateway))
        .headers(headers)
        .body(body)
        .send()
        .await;
    shared.paths.lock().unwrap().push(uri.path().into());
    let (Ok(reply), FrontMode::Pass) = (reply, mode) else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    let (status, mut headers) = (reply.status(), reply.headers().clone());
    headers.remove(header::TRANSFER_ENCODING);
    (status, headers, reply.bytes().await.unwrap_or_default()).into_response()
}
