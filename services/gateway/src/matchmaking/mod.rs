//! Turns waiting players into seats.
//!
//! Work happens in rounds. A round takes the lease, reads the head of each queue, makes a [`plan`], reserves the seats,
//! writes the outcome and gives the lease back. Any gateway runs one when a player arrives there or a queue is not
//! empty, so nobody waits for a leader, and players who arrive together share the round trips. One lease covers every
//! mode, because the modes share the servers, the player cap and the order of arrival.

mod commit;
mod ledger;
mod plan;
mod queue;
mod reservation;
mod round;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::Serialize;
use tokio::{
    sync::{Notify, oneshot},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use self::{
    ledger::Ledger,
    round::{Next, Rounds},
};
pub use self::{queue::Entry, round::LEASE_LIFETIME};
use crate::{
    admission::{Place, Seat},
    context::Context,
    player_id::PlayerId,
    store::{Batch, Replies, Slot},
};

/// How long a request waits for its first round before it is told to poll.
const PATIENCE: Duration = Duration::from_secs(3);
/// When this many requests are waiting for a round, more join the queue without one.
const ARRIVALS_MAX: usize = 4_096;
const LEASE_RETRY: Duration = Duration::from_millis(10);
/// While a long queue stands still, arrivals start no more than one round in this time.
const BACKLOG_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Matchmaker {
    arrivals: Mutex<Vec<Arrival>>,
    work: Notify,
    finished: CancellationToken,
    queues: Mutex<BTreeMap<String, QueueStatus>>,
}

/// A request to this gateway that is waiting for a round.
struct Arrival {
    player: PlayerId,
    /// `None` for a party member, who waits at the leader's entry.
    entry: Option<Entry>,
    address: Option<String>,
    /// Dropped when there is no seat yet.
    answer: oneshot::Sender<Seat>,
}

/// One mode's queue.
#[derive(Clone, Serialize, ToSchema)]
pub struct QueueStatus {
    pub mode: String,
    /// Players and parties.
    pub waiting: u64,
    /// Seconds since the first in line arrived.
    longest_wait: u64,
    /// Players and parties seated, averaged over the last half minute or so.
    admitted_per_second: f64,
}

impl Matchmaker {
    /// Queues a player whose place is in the store, and returns their seat if the next round finds one.
    pub async fn consider(&self, player: PlayerId, place: &Place) -> Option<Seat> {
        let (answer, seat) = oneshot::channel();
        {
            let mut arrivals = crate::lock(&self.arrivals);
            if arrivals.len() == ARRIVALS_MAX {
                return None;
            }
            arrivals.push(Arrival {
                player,
                entry: Entry::of(player, place),
                address: place.wish.address.clone(),
                answer,
            });
        }
        self.work.notify_one();
        timeout(PATIENCE, seat).await.ok()?.ok()
    }

    /// Seconds until this position is reached, if the queue is moving.
    pub fn estimate(&self, mode: &str, position: u64) -> Option<u64> {
        let rate = crate::lock(&self.queues).get(mode)?.admitted_per_second;
        (rate > 0.0).then(|| (position as f64 / rate).ceil() as u64)
    }

    pub fn queues(&self) -> Vec<QueueStatus> {
        crate::lock(&self.queues).values().cloned().collect()
    }

    /// Lets [`run`] end after its current round, so that a stopping gateway leaves no lease behind.
    pub fn finish(&self) {
        self.finished.cancel();
    }
}

pub async fn run(cx: Arc<Context>) {
    let matchmaker = &cx.matchmaker;
    let mut rounds = Rounds::new();
    let mut arrivals: Vec<Arrival> = Vec::new();
    while matchmaker.finished.run_until_cancelled(matchmaker.work.notified()).await.is_some() {
        arrivals.append(&mut crate::lock(&matchmaker.arrivals));
        // After a failure of the store, each request learns of it when it reads its own record.
        match rounds.run(&cx, &mut arrivals).await.unwrap_or(Next::Rest) {
            Next::Rest => arrivals.clear(),
            Next::Pause => {
                arrivals.clear();
                sleep(BACKLOG_PAUSE).await;
            }
            Next::Continue => matchmaker.work.notify_one(),
            Next::AwaitLease if arrivals.is_empty() => {}
            Next::AwaitLease => {
                sleep(LEASE_RETRY).await;
                matchmaker.work.notify_one();
            }
        }
        arrivals.retain(|arrival| !arrival.answer.is_closed());
    }
}

/// A reading of the queues' lengths, which shares its round trip with others.
pub struct Reading {
    ledger: Slot<Option<String>>,
    queues: Vec<(String, Slot<u64>, Slot<Vec<String>>)>,
}

impl Reading {
    pub fn start(cx: &Context, batch: &mut Batch) -> Self {
        let mut read = |mode: String| {
            let key = queue::key(&mode);
            (mode, batch.count(&key), batch.range(key, 0, 1))
        };
        let queues = cx.fleet.modes().into_iter().map(&mut read).collect();
        Self { queues, ledger: batch.get(ledger::KEY) }
    }

    /// Starts a round if anyone is waiting, since time has passed and seats may have come free.
    pub fn finish(self, cx: &Context, replies: &mut Replies) {
        let now = cx.clock.now();
        let ledger = Ledger::load(&replies.take(self.ledger), &cx.config, now);
        let mut queues = BTreeMap::new();
        for (mode, waiting, first) in self.queues {
            let first = replies.take(first).into_iter().find_map(|member| Entry::parse(&mode, &member));
            let status = QueueStatus {
                waiting: replies.take(waiting),
                longest_wait: first.map_or(0, |entry| now.since(entry.arrived_at).as_secs()),
                admitted_per_second: ledger.admitted_per_second(&mode),
                mode: mode.clone(),
            };
            queues.insert(mode, status);
        }
        if queues.values().any(|queue| queue.waiting > 0) {
            cx.matchmaker.work.notify_one();
        }
        *crate::lock(&cx.matchmaker.queues) = queues;
    }
}
