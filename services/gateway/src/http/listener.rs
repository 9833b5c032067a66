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
use tower::ServiceExt;

use super::proxies;
use crate::{context::Context, outage::Outage};

const HEADER_BYTES_MAX: usize = 32 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// Longer than common proxies keep an idle connection. If the gateway closed first, a request could be lost as a 502.
const PROXY_IDLE_TIMEOUT: Duration = Duration::from_mins(11);

/// Ends once the gateway is stopping and every request is answered.
pub async fn serve(cx: Arc<Context>, listener: TcpListener) {
    let router = super::router(cx.clone());
    let mut connections = JoinSet::new();
    let outage = Outage::default();
    loop {
        tokio::select! {
            () = cx.stopping.cancelled() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < cx.capacity.connections => {
                match accepted {
                    Ok((stream, peer)) => _ = connections.spawn(converse(cx.clone(), router.clone(), stream, peer.ip().to_canonical())),
                    Err(error) => {
                        outage.report("an HTTP connection could not be accepted", error);
                        tokio::time::sleep(ACCEPT_RETRY).await;
                    }
                }
            }
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

/// An error here is the client's own, such as hanging up, and hyper has told it what can be told.
async fn converse(cx: Arc<Context>, router: Router, stream: TcpStream, peer: IpAddr) {
    let is_proxy = proxies::is_in(&cx.config.trusted_proxies, peer);
    let is_counted = !is_proxy && !proxies::is_in(&cx.config.limits.exempt, peer);
    let permit = is_counted.then(|| cx.capacity.take_connection(peer));
    if matches!(permit, Some(None)) {
        return cx.crowded_address.report("an address is at limits.connections_per_address", peer);
    }

    let _ = stream.set_nodelay(true);
    let service = router.map_request(|mut request: Request<Incoming>| {
        proxies::warn_of_unlisted_proxy(&cx, peer, request.headers());
        let origin = proxies::origin(&cx.config, peer, request.headers());
        request.extensions_mut().insert(origin);
        request
    });
    let patience = cx.config.limits.client_timeout;
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let stream = TokioIo::new(Box::pin(stream));
    let mut builder = http1::Builder::new();
    let idle_timeout = if is_proxy { patience.max(PROXY_IDLE_TIMEOUT) } else { patience };
    builder.timer(TokioTimer::new()).header_read_timeout(idle_timeout).max_buf_size(HEADER_BYTES_MAX);
    let mut connection = pin!(builder.serve_connection(stream, TowerToHyperService::new(service)));
    if cx.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
