//! Accepts HTTP connections. `axum::serve` would neither cap them nor time out a slow client.

use std::{net::IpAddr, pin::pin, sync::Arc, time::Duration};

use axum::{Router, http::Request};
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{HttpLimits, proxies::Proxies};
use crate::{config::Config, metrics::Metrics, outage::Outage};

const HEADER_BYTES_MAX: usize = 32 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// Longer than common proxies keep an idle connection. If the gateway closed first, a request could
/// be lost as a 502.
const PROXY_IDLE_TIMEOUT: Duration = Duration::from_mins(11);

pub struct HttpServer {
    router: Router,
    limits: Arc<HttpLimits>,
    proxies: Proxies,
    crowded_address: Outage,
    stopping: CancellationToken,
}

impl HttpServer {
    pub fn new(
        routes: Router,
        config: &Config,
        metrics: Arc<Metrics>,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        let limits = Arc::new(HttpLimits::new(config));
        let router = super::middleware::wrap(routes, &config.cors_origins, limits.clone(), metrics);
        Arc::new(Self {
            router,
            limits,
            proxies: Proxies::new(config),
            crowded_address: Outage::default(),
            stopping,
        })
    }

    /// Ends once the gateway is stopping and every request is answered.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        let outage = Outage::default();
        loop {
            let accepted = tokio::select! {
                () = self.stopping.cancelled() => break,
                Some(_) = connections.join_next() => continue,
                accepted = listener.accept(), if connections.len() < self.limits.connections => accepted,
            };
            match accepted {
                Ok((stream, peer)) => {
                    _ = connections.spawn(self.clone().converse(stream, peer.ip().to_canonical()))
                }
                Err(error) => {
                    outage.report("an HTTP connection could not be accepted", error);
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
        drop(listener);
        while connections.join_next().await.is_some() {}
    }

    /// An error here is the client's own, such as hanging up, and hyper has told it what can be
    /// told.
    async fn converse(self: Arc<Self>, stream: TcpStream, peer: IpAddr) {
        let is_proxy = self.proxies.is_trusted(peer);
        let is_counted = !is_proxy && !self.proxies.is_exempt(peer);
        let permit = is_counted.then(|| self.limits.take_connection(peer));
        if matches!(permit, Some(None)) {
            return self
                .crowded_address
                .report("an address is at limits.connections_per_address", peer);
        }

        let _ = stream.set_nodelay(true);
        let service = self
            .router
            .clone()
            .map_request(|mut request: Request<Incoming>| {
                self.proxies
                    .warn_of_hidden_clients(peer, request.uri().path(), request.headers());
                let origin = self.proxies.origin(peer, request.headers());
                request.extensions_mut().insert(origin);
                request.extensions_mut().insert(self.limits.clone());
                request
            });
        let patience = self.limits.client_timeout;
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(patience));
        let stream = TokioIo::new(Box::pin(stream));
        let mut builder = http1::Builder::new();
        let idle_timeout = if is_proxy {
            patience.max(PROXY_IDLE_TIMEOUT)
        } else {
            patience
        };
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(idle_timeout)
            .max_buf_size(HEADER_BYTES_MAX);
        let mut connection =
            pin!(builder.serve_connection(stream, TowerToHyperService::new(service)));
        if self
            .stopping
            .run_until_cancelled(connection.as_mut())
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
