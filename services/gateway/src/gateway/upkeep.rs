//! What a gateway does on a timer. None of it costs more when more players join or wait.

use std::{sync::Arc, time::Duration};

use tokio::time::{MissedTickBehavior, interval};

use super::Features;
use crate::{
    accounts, disconnects, fleet, matchmaking, metrics::Purpose, problem::Result,
    saved_data::ledger, store::Batch,
};

/// The longest that news from another gateway takes to reach this one.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// Runs until the gateway starts to stop.
pub async fn run(features: Arc<Features>) {
    let chores = async {
        tokio::join!(
            features.commits.updates.send_forever(),
            every(Duration::from_secs(60), || ledger::forget_old(
                &features.database,
                &features.expiry,
                features.commits.ledger_retention
            )),
            every(WATCH_INTERVAL, || watch(&features)),
            every(Duration::from_secs(1), || features.live_settings.refresh()),
            every(Duration::from_secs(1), || features
                .disconnects
                .save(&features.database)),
            every(Duration::from_secs(60), || features
                .expiry
                .slew(&features.database)),
            every(Duration::from_secs(60), || features
                .accounts
                .providers
                .refresh_old_keys()),
            // During an update, an older gateway may still be registering names.
            every(Duration::from_secs(60), || accounts::index_names(
                &features.database
            )),
            every(Duration::from_secs(60), || accounts::forget_expired_logins(
                &features.accounts
            )),
            every(Duration::from_secs(60), || disconnects::forget_old(
                &features.database,
                &features.expiry
            )),
        )
    };
    features.stopping.run_until_cancelled(chores).await;
}

async fn every<F: Future<Output = Result<()>>>(period: Duration, chore: impl Fn() -> F) {
    let mut timer = interval(period);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        timer.tick().await;
        // The store or the database has logged and counted the failure, and the next turn tries
        // again.
        let _ = chore().await;
    }
}

/// Learns what the other gateways have done, in one round trip.
async fn watch(features: &Features) -> Result<()> {
    let mut batch = Batch::default();
    if features.store.take_failure() {
        features
            .fleet
            .live()
            .iter()
            .for_each(|server| batch.delete(fleet::synced_key(server.id())));
    }
    let clock = features.clock.start_sync(&mut batch);
    let fleet = fleet::Reading::start(&features.fleet, &mut batch);
    let queues = matchmaking::Reading::start(&features.matchmaker, &mut batch);
    let wakes = features.wakes.start_reading(&mut batch);
    let mut replies = features
        .store
        .run(Purpose::Upkeep, batch)
        .await
        .inspect_err(|_| features.wakes.lose_track())?;
    features.clock.finish_sync(clock, &mut replies);
    features.wakes.finish_reading(wakes, &mut replies);
    queues.finish(&features.matchmaker, &mut replies);
    fleet.finish(&features.fleet, &mut replies).await
}
