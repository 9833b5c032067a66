//! Turns waiting players into seats.
//!
//! Work happens in rounds. A round takes the lease, reads the head of each queue, makes a [`plan`],
//! reserves the seats, writes the outcome and gives the lease back. Any gateway runs one when a
//! player arrives there or a queue is not empty, so nobody waits for a leader, and players who
//! arrive together share the round trips. One lease covers every mode, because the modes share the
//! servers, the player cap and the order of arrival.

mod capacity;
mod plan;
mod queue;
mod round;
mod seat_request;
mod writes;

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
    capacity::Capacity,
    round::{Next, Rounds},
};
use crate::{
    clock::Clock,
    config::{Config, Placement},
    fleet::Fleet,
    metrics::Metrics,
    player_id::PlayerId,
    seats::{Entry, Place, Reservation, Seats, queue_key},
    settings::LiveSettings,
    store::{Batch, Replies, Slot, Store},
    wakes::Wakes,
};

/// How long a request waits for its first round before it is told to poll.
const PATIENCE: Duration = Duration::from_secs(3);
/// When this many requests are waiting for a round, more join the queue without one.
const ARRIVALS_MAX: usize = 4_096;
const LEASE_RETRY: Duration = Duration::from_millis(10);
/// While a long queue stands still, arrivals start no more than one round in this time.
const BACKLOG_PAUSE: Duration = Duration::from_millis(100);

/// The operator's settings that matchmaking follows.
struct Rules {
    placement: Placement,
    admit_rate: u32,
    queue_timeout: Duration,
    unclaimed_seats: u32,
}

pub struct Matchmaker {
    rules: Rules,
    store: Arc<Store>,
    clock: Arc<Clock>,
    fleet: Arc<Fleet>,
    seats: Arc<Seats>,
    settings: Arc<LiveSettings>,
    wakes: Arc<Wakes>,
    metrics: Arc<Metrics>,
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
    answer: oneshot::Sender<Reservation>,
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
    pub fn new(
        config: &Config,
        seats: Arc<Seats>,
        settings: Arc<LiveSettings>,
        wakes: Arc<Wakes>,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            rules: Rules {
                placement: config.placement,
                admit_rate: config.admit_rate,
                queue_timeout: config.queue_timeout,
                unclaimed_seats: config.limits.unclaimed_seats,
            },
            store: seats.store.clone(),
            clock: seats.clock.clone(),
            fleet: seats.fleet.clone(),
            seats,
            settings,
            wakes,
            metrics,
            arrivals: Mutex::default(),
            work: Notify::new(),
            finished: CancellationToken::new(),
            queues: Mutex::default(),
        }
    }

    /// Queues a player whose place is in the store, and returns their seat if the next round finds
    /// one.
    pub async fn consider(&self, player: PlayerId, place: &Place) -> Option<Reservation> {
        let (answer, seat) = oneshot::channel();
        {
            let mut arrivals = crate::lock(&self.arrivals);
            if arrivals.len() == ARRIVALS_MAX {
                return None;
            }
            arrivals.push(Arrival {
                player,
                entry: Entry::of(player, place),
                address: place.request.address.clone(),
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

    /// Lets [`run`](Self::run) end after its current round, so that a stopping gateway leaves no
    /// lease behind.
    pub fn finish(&self) {
        self.finished.cancel();
    }

    pub async fn run(self: Arc<Self>) {
        let mut rounds = Rounds::new();
        let mut arrivals: Vec<Arrival> = Vec::new();
        while self
            .finished
            .run_until_cancelled(self.work.notified())
            .await
            .is_some()
        {
            arrivals.append(&mut crate::lock(&self.arrivals));
            // After a failure of the store, each request learns of it when it reads its own record.
            match rounds.run(&self, &mut arrivals).await.unwrap_or(Next::Rest) {
                Next::Rest => arrivals.clear(),
                Next::Pause => {
                    arrivals.clear();
                    sleep(BACKLOG_PAUSE).await;
                }
                Next::Continue => self.work.notify_one(),
                Next::AwaitLease if arrivals.is_empty() => {}
                Next::AwaitLease => {
                    sleep(LEASE_RETRY).await;
                    self.work.notify_one();
                }
            }
            arrivals.retain(|arrival| !arrival.answer.is_closed());
        }
    }
}

/// A reading of the queues' lengths, which shares its round trip with others.
pub struct Reading {
    capacity: Slot<Option<String>>,
    queues: Vec<(String, Slot<u64>, Slot<Vec<String>>)>,
}

impl Reading {
    pub fn start(matchmaker: &Matchmaker, batch: &mut Batch) -> Self {
        let mut read = |mode: String| {
            let key = queue_key(&mode);
            (mode, batch.count(&key), batch.range(key, 0, 1))
        };
        let queues = matchmaker
            .fleet
            .modes()
            .into_iter()
            .map(&mut read)
            .collect();
        Self {
            queues,
            capacity: batch.get(capacity::KEY),
        }
    }

    /// Starts a round if anyone is waiting, since time has passed and seats may have come free.
    pub fn finish(self, matchmaker: &Matchmaker, replies: &mut Replies) {
        let now = matchmaker.clock.now();
        let capacity = Capacity::load(
            &replies.take(self.capacity),
            matchmaker.rules.admit_rate,
            now,
        );
        let mut queues = BTreeMap::new();
        for (mode, waiting, first) in self.queues {
            let first = replies
                .take(first)
                .into_iter()
                .find_map(|member| Entry::parse(&mode, &member));
            let status = QueueStatus {
                waiting: replies.take(waiting),
                longest_wait: first.map_or(0, |entry| now.since(entry.arrived_at).as_secs()),
                admitted_per_second: capacity.admitted_per_second(&mode),
                mode: mode.clone(),
            };
            queues.insert(mode, status);
        }
        if queues.values().any(|queue| queue.waiting > 0) {
            matchmaker.work.notify_one();
        }
        *crate::lock(&matchmaker.queues) = queues;
    }
}
