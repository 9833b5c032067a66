//! Players' TCP sessions: one task for each, from the first byte to the last.

mod login;
mod play;
mod socket;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use self::waiting::{Place, WaitingRoom};
use crate::metrics::{Dropped, Fault};
use crate::state::State;
use crate::tasks::Tasks;

const ACCEPT_RETRY_AFTER: Duration = Duration::from_millis(10);

pub(crate) async fn accept(
    state: Arc<State>,
    listener: TcpListener,
    tls: TlsAcceptor,
    sessions: Tasks,
) {
    let waiting = WaitingRoom::new(
        state.config.limits.pending_connections,
        state.metrics.pending_connections.clone(),
    );
    for number in 0.. {
        match listener.accept().await {
            Ok((stream, peer)) => sessions.spawn(serve(
                state.clone(),
                stream,
                tls.clone(),
                waiting.enter(number, peer.ip()),
            )),
            Err(_) => {
                // Most likely the process is out of file descriptors, and a silent connection has
                // one to give.
                state.metrics.faults.count(Fault::Accept);
                waiting.evict_one();
                sleep(ACCEPT_RETRY_AFTER).await;
            }
        }
    }
}

async fn serve(state: Arc<State>, stream: TcpStream, tls: TlsAcceptor, mut place: Place) {
    // Boxed, so that the handshakes' memory is not kept for the whole session.
    let login = timeout(
        state.config.limits.login_timeout,
        Box::pin(login::log_in(&state, stream, tls)),
    );
    let session = tokio::select! {
        outcome = login => outcome.map_err(|_| Dropped::LoginTimeout),
        () = place.evicted() => Err(Dropped::PendingConnectionsFull),
    };
    drop(place);
    match session {
        Ok(Some(session)) => session.run().await,
        Ok(None) => {}
        Err(reason) => state.metrics.dropped.count(reason),
    }
}
