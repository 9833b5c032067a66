//! What a gateway does on a timer.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::time::{MissedTickBehavior, interval};

use super::Features;
use crate::{
    accounts, disconnects, fleet, matchmaking,
    metrics::Purpose,
    outbox,
    problem::Result,
    results::leaderboards::{self, seasons},
    store::Batch,
    webhooks,
};

/// The longest that news from another gateway takes to reach this one.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// Runs until the gateway starts to stop.
pub async fn run(features: Arc<Features>) {
    let Features {
        accounts,
        database,
        expiry,
        ..
    } = &*features;
    let second = Duration::from_secs(1);
    let minute = Duration::from_mins(1);
    let chores = async {
        tokio::join!(
            features.commits.updates.send_forever(),
            every(WATCH_INTERVAL, || watch(&features)),
            every(second, || features.live_settings.refresh()),
            every(second, || features.disconnects.save(database)),
            every(second, || accounts.played_names.save(database)),
            every(second * 5, || leaderboards::tend_marks(database)),
            every(minute, || expiry.slew(database)),
            every(minute, || accounts.providers.refresh_old_keys()),
            // During an update, an older gateway may still be registering names.
            every(minute, || accounts::index_names(database)),
            every(minute, || accounts::fold_played_names(database)),
            every(minute, || accounts::forget_expired_logins(accounts)),
            every(minute, || accounts::forget_ended_bans(database, expiry)),
            every(minute, || disconnects::forget_old(database, expiry)),
            every(minute, || outbox::forget_old(database, expiry)),
            every(minute, || seasons::plan_ahead(database, expiry)),
            features.housekeeping.run(),
            join_all(features.webhook_senders.iter().map(webhooks::Sender::run)),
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
