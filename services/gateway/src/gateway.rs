//! Starting and stopping a gateway.

use std::{
    fmt,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use tokio::{
    net::TcpListener,
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use crate::{
    accounts,
    config::{Config, StartError},
    context::Context,
    fleet, grpc, http, matchmaking, operations, upkeep,
};

/// How long Redis and the database get to come up, when they were started together with the gateway.
const START_PATIENCE: Duration = Duration::from_secs(10);
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// A running gateway. Dropping it stops it without waiting for anything.
pub struct Gateway {
    cx: Arc<Context>,
    http_addr: SocketAddr,
    grpc_addr: SocketAddr,
    /// These end by themselves once the gateway is stopping and their requests are answered.
    listeners: JoinSet<()>,
    /// These run for as long as any request may need them.
    workers: JoinSet<()>,
}

impl Gateway {
    /// Connects to the stores, migrates the database and starts serving, on the current tokio runtime.
    ///
    /// Redis and PostgreSQL get 10 s to start answering.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        config.validate()?;
        config.check_secrets()?;
        // This fails only if the program has already chosen a provider.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

        let cx = Arc::new(Context::open(config).await?);
        operations::refresh_settings(&cx).await.map_err(|problem| StartError::unusable("database", problem))?;
        accounts::index_names(&cx).await.map_err(|problem| StartError::unusable("database", problem))?;
        fleet::refresh(&cx).await.map_err(|problem| StartError::unusable("redis", problem))?;
        let (http_listener, http_addr) = listen("listen", cx.config.listen)?;
        let (grpc_listener, grpc_addr) = listen("grpc_listen", cx.config.grpc_listen)?;

        let mut listeners = JoinSet::new();
        listeners.spawn(grpc::serve(cx.clone(), grpc_listener)?);
        listeners.spawn(http::serve(cx.clone(), http_listener));
        let mut workers = JoinSet::new();
        workers.spawn(matchmaking::run(cx.clone()));
        workers.spawn(upkeep::run(cx.clone()));
        tracing::info!(http = %http_addr, grpc = %grpc_addr, "the gateway is listening");
        Ok(Self { cx, http_addr, grpc_addr, listeners, workers })
    }

    /// Where HTTP is bound.
    pub fn http_addr(&self) -> SocketAddr {
        self.http_addr
    }

    /// Where gRPC is bound.
    pub fn grpc_addr(&self) -> SocketAddr {
        self.grpc_addr
    }

    /// The URL at which a client on this machine reaches the gateway.
    pub fn http_url(&self) -> String {
        local_url("http", self.http_addr)
    }

    /// The URL at which a game server on this machine reaches the gateway.
    pub fn grpc_url(&self) -> String {
        local_url(if self.cx.config.grpc_cert_file.is_some() { "https" } else { "http" }, self.grpc_addr)
    }

    /// Stops accepting, answers every long poll, and gives other requests 10 s to finish.
    pub async fn shutdown(mut self) {
        self.cx.stopping.cancel();
        let finish = async {
            while self.listeners.join_next().await.is_some() {}
            self.cx.matchmaker.finish();
            while self.workers.join_next().await.is_some() {}
            self.cx.database.close().await;
        };
        if timeout(STOP_PATIENCE, finish).await.is_err() {
            tracing::warn!("the gateway stopped with requests unfinished");
        }
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.cx.stopping.cancel();
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Gateway");
        fields.field("http_addr", &self.http_addr).field("grpc_addr", &self.grpc_addr).finish_non_exhaustive()
    }
}

fn listen(setting: &'static str, address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    tickwire_proto::transport::listen(address)
        .map_err(|error| StartError::unusable(setting, format_args!("{address}: {error}")))
}

fn local_url(scheme: &str, mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("{scheme}://{address}")
}

/// Repeats a step of starting for as long as it fails in a way that may pass, within reason.
pub(crate) async fn patiently<T, E, F: Future<Output = Result<T, E>>>(
    attempt: impl Fn() -> F,
    is_passing: impl Fn(&E) -> bool,
) -> Result<T, E> {
    let deadline = Instant::now() + START_PATIENCE;
    loop {
        match attempt().await {
            Err(error) if is_passing(&error) && Instant::now() < deadline => sleep(Duration::from_millis(200)).await,
            outcome => return outcome,
        }
    }
}
