//! A server's background work, and the order in which it stops.

use std::sync::Arc;
use std::time::Duration;

use tickwire_proto::MatchResult;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::cluster::Heartbeat;
use crate::monitor;
use crate::shard::Command;
use crate::state::{Phase, State};
use crate::tasks::Tasks;

/// For interrupted rooms to hand over their results and tell their players.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
/// For results that are neither on disk nor with a gateway, and would be lost.
const SAVE_GRACE: Duration = Duration::from_secs(15);
/// For each step whose failure loses nothing.
const FAREWELL_GRACE: Duration = Duration::from_secs(3);

pub(crate) async fn run(
    state: Arc<State>,
    mut heartbeat: Heartbeat,
    finished: mpsc::UnboundedReceiver<MatchResult>,
    services: Tasks,
    sessions: Tasks,
) {
    let state = &*state;
    let upkeep = async {
        tokio::join!(
            heartbeat.run(state),
            monitor::watch_shards(state),
            monitor::forget_closed_rooms(state),
            monitor::summarise_failures(state),
            state.results.deliver_forever(),
            state.results.watch_disk(),
        )
    };
    tokio::select! {
        _ = upkeep => {}
        () = play_until_drained(state, finished) => {}
    }

    let (delivered, _) = tokio::join!(
        timeout(FAREWELL_GRACE, state.results.flush()),
        timeout(FAREWELL_GRACE, heartbeat.send_last(state)),
    );
    if delivered.is_err() {
        tracing::warn!("no gateway took every result: the rest stay on disk for the next start");
    }
    services.cancel();
    let _ = timeout(FAREWELL_GRACE, async { tokio::join!(services.all_ended(), sessions.all_ended()) }).await;
    sessions.cancel();
    tracing::info!("stopped");
    state.advance_to(Phase::Stopped);
}

/// Returns when the last room has closed and the last result is safe.
async fn play_until_drained(state: &State, finished: mpsc::UnboundedReceiver<MatchResult>) {
    let last_call = CancellationToken::new();
    let patience = async {
        drain(state).await;
        last_call.cancel();
        sleep(SAVE_GRACE).await;
    };
    tokio::select! {
        () = state.results.keep(finished, &state.shards, last_call.clone()) => {}
        () = patience => tracing::error!("results are lost: neither the disk nor a gateway would take them"),
    }
}

async fn drain(state: &State) {
    state.reached(Phase::Draining).await;
    tracing::info!("draining");
    state.metrics.draining.set(1);
    state.shards.tell_all(|| Command::Drain).await;
    tokio::select! {
        () = state.shards.finished() => return,
        _ = timeout(state.config.drain_timeout, state.reached(Phase::Stopping)) => {}
    }
    state.shards.tell_all(|| Command::Interrupt).await;
    let _ = timeout(INTERRUPT_GRACE, state.shards.finished()).await;
    state.shards.tell_all(|| Command::Exit).await;
}
