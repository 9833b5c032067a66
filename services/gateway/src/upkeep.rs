//! What a gateway does on a timer. None of it costs more when more players join or wait.

use std::{sync::Arc, time::Duration};

use tokio::time::{MissedTickBehavior, interval};

use crate::{
    accounts, context::Context, fleet, matchmaking, metrics::Purpose, operations, problem::Result, store::Batch,
};

/// The longest that news from another gateway takes to reach this one.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// Runs until the gateway starts to stop.
pub async fn run(cx: Arc<Context>) {
    let chores = async {
        tokio::join!(
            every(WATCH_INTERVAL, || watch(&cx)),
            every(Duration::from_secs(1), || operations::refresh_settings(&cx)),
            every(Duration::from_secs(1), || operations::save_disconnects(&cx)),
            every(Duration::from_secs(60), || cx.expiry.slew(&cx.database)),
            every(Duration::from_secs(60), || cx.providers.refresh_old_keys()),
            // During an update, an older gateway may still be registering names.
            every(Duration::from_secs(60), || accounts::index_names(&cx)),
            every(Duration::from_secs(60), || accounts::forget_expired_logins(&cx)),
            every(Duration::from_secs(60), || operations::forget_old_disconnects(&cx)),
        )
    };
    cx.stopping.run_until_cancelled(chores).await;
}

async fn every<F: Future<Output = Result<()>>>(period: Duration, chore: impl Fn() -> F) {
    let mut timer = interval(period);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        timer.tick().await;
        // The store or the database has logged and counted the failure, and the next turn tries again.
        let _ = chore().await;
    }
}

/// Learns what the other gateways have done, in one round trip.
async fn watch(cx: &Context) -> Result<()> {
    let mut batch = Batch::default();
    if cx.store.take_failure() {
        cx.fleet.live().iter().for_each(|server| batch.delete(fleet::synced_key(server.id())));
    }
    let clock = cx.clock.start_sync(&mut batch);
    let fleet = fleet::Reading::start(cx, &mut batch);
    let queues = matchmaking::Reading::start(cx, &mut batch);
    let wakes = cx.wakes.start_reading(&mut batch);
    let mut replies = cx.store.run(Purpose::Upkeep, batch).await.inspect_err(|_| cx.wakes.lose_track())?;
    cx.clock.finish_sync(clock, &mut replies);
    cx.wakes.finish_reading(wakes, &mut replies);
    queues.finish(cx, &mut replies);
    fleet.finish(cx, &mut replies).await
}
