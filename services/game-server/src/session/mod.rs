//! Players' sessions: one task for each, from the first byte to the last.

mod login;
mod pings;
mod play;
mod socket;
mod waiting;
mod websocket;
mod webtransport;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use wtransport::endpoint::IncomingSession;

use self::socket::{Lost, Socket};
use self::waiting::{Eviction, Place, WaitingRoom};
use self::websocket::WebSocket;
use self::webtransport::WebTransport;
use crate::browsers::{BrowserListeners, QuicEndpoint};
use crate::metrics::{Dropped, Fault};
use crate::state::State;
use crate::tasks::Tasks;

const ACCEPT_RETRY_AFTER: Duration = Duration::from_millis(10);

/// A connection before its handshake.
enum Caller {
    Tls(TcpStream, TlsAcceptor),
    Plain(TcpStream),
    Quic(Box<IncomingSession>),
}

/// Every listener's connections wait under one cap.
struct Acceptor {
    state: Arc<State>,
    waiting: Arc<WaitingRoom>,
    sessions: Tasks,
}

pub(crate) async fn accept(
    state: Arc<State>,
    listener: TcpListener,
    tls: TlsAcceptor,
    browsers: BrowserListeners,
    sessions: Tasks,
) {
    let waiting = WaitingRoom::new(
        state.config.limits.pending_connections,
        state.metrics.pending_connections.clone(),
    );
    let acceptor = Acceptor {
        state,
        waiting,
        sessions,
    };
    let native = acceptor.accept_tcp(listener, |stream| Caller::Tls(stream, tls.clone()));
    let proxied = browsers
        .websocket
        .map(|listener| acceptor.accept_tcp(listener, Caller::Plain));
    let quic = browsers
        .webtransport
        .map(|endpoint| acceptor.accept_quic(endpoint));
    tokio::join!(
        native,
        OptionFuture::from(proxied),
        OptionFuture::from(quic)
    );
}

impl Acceptor {
    async fn accept_tcp(&self, listener: TcpListener, caller: impl Fn(TcpStream) -> Caller) {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => self.admit(caller(stream), peer.ip()),
                Err(_) => {
                    // Most likely the process is out of file descriptors, and a silent connection
                    // has one to give.
                    self.state.metrics.faults.count(Fault::Accept);
                    self.waiting.evict_one();
                    sleep(ACCEPT_RETRY_AFTER).await;
                }
            }
        }
    }

    async fn accept_quic(&self, endpoint: QuicEndpoint) {
        loop {
            let incoming = endpoint.accept().await;
            if incoming.remote_address_validated() {
                let peer = incoming.remote_address().ip();
                self.admit(Caller::Quic(Box::new(incoming)), peer);
            } else {
                // So a forged address gets no place, no signature and no reply larger than its own.
                incoming.retry();
            }
            // A flood must not keep this task from the other listeners.
            tokio::task::consume_budget().await;
        }
    }

    fn admit(&self, caller: Caller, peer: IpAddr) {
        let (place, eviction) = self.waiting.enter(peer);
        self.sessions
            .spawn(serve(self.state.clone(), caller, place, eviction));
    }
}

async fn serve(state: Arc<State>, caller: Caller, mut place: Place, eviction: Eviction) {
    // Boxed, so that the handshakes' memory is not kept for the whole session.
    let login = Box::pin(login::log_in(
        &state,
        shake_hands(&state, caller, &mut place),
    ));
    let session = tokio::select! {
        outcome = timeout(state.config.limits.login_timeout, login) => {
            outcome.map_err(|_| Dropped::LoginTimeout)
        }
        _ = eviction => Err(Dropped::PendingConnectionsFull),
    };
    drop(place);
    match session {
        Ok(Some(session)) => session.run().await,
        Ok(None) => {}
        Err(reason) => state.metrics.dropped.count(reason),
    }
}

async fn shake_hands(state: &State, caller: Caller, place: &mut Place) -> Result<Socket, Lost> {
    match caller {
        Caller::Tls(stream, tls) => {
            let socket = WebSocket::accept_tls(state, stream, tls).await?;
            Ok(Socket::WebSocket(Box::new(socket)))
        }
        Caller::Plain(stream) => {
            let (socket, client) = WebSocket::accept_plain(state, stream).await?;
            let is_behind_proxy = state.config.browsers.websocket_url.is_some();
            if let Some(client) = client.filter(|_| is_behind_proxy) {
                place.move_to(client);
            }
            Ok(Socket::WebSocket(Box::new(socket)))
        }
        Caller::Quic(incoming) => {
            let socket = WebTransport::accept(state, *incoming).await?;
            Ok(Socket::WebTransport(Box::new(socket)))
        }
    }
}
