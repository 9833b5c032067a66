//! The fleet's clock, which orders queues and admissions, and which no step of a wall clock moves.
//!
//! Each gateway counts on its monotonic clock. They agree through the store: a new one starts from
//! the reading that it finds there, and one that is behind catches up. The first of all starts from
//! the date, but a reading is no date.

use std::{
    ops,
    sync::atomic::{AtomicI64, Ordering},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    metrics::Purpose,
    moment::Moment,
    problem::Result,
    store::{self, Batch, Replies, Slot, Store},
};

const KEY: &str = "clock";
/// Longer than any record that holds a stamp.
const LIFETIME: Duration = Duration::from_hours(1);
/// The most that a stored reading is taken to have aged. A wrong wall clock can move the fleet's by
/// no more.
const AGE_MAX: Duration = Duration::from_secs(1);

/// A reading of the fleet's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(Moment);

impl Stamp {
    pub fn from_micros(micros: i64) -> Self {
        Self(Moment::from_micros(micros))
    }

    pub fn micros(self) -> i64 {
        self.0.micros()
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.since(earlier.0)
    }
}

impl ops::Add<Duration> for Stamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl ops::Sub<Duration> for Stamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    stamp: Stamp,
    written_at: Moment,
}

pub struct Clock {
    started: Instant,
    micros_at_start: AtomicI64,
}

impl Clock {
    pub async fn open(store: &Store) -> Result<Self> {
        let started = Instant::now();
        let date = Moment::now();
        let first = Record {
            stamp: Stamp(date),
            written_at: date,
        };
        let found = store
            .ask(Purpose::Upkeep, |batch| {
                batch.swap(KEY, None, &store::encode(&first), LIFETIME)
            })
            .await?;
        let record = store::decode(&found).unwrap_or(first);
        let start = record.stamp + date.since(record.written_at).min(AGE_MAX);
        Ok(Self {
            started,
            micros_at_start: start.micros().into(),
        })
    }

    pub fn now(&self) -> Stamp {
        Stamp::from_micros(self.micros_at_start.load(Ordering::Relaxed)) + self.started.elapsed()
    }

    /// When that was, by this gateway's wall clock.
    pub fn date_of(&self, stamp: Stamp) -> Moment {
        Moment::now() - self.now().since(stamp)
    }

    /// Trades this gateway's reading for the last one that any gateway wrote.
    pub fn start_sync(&self, batch: &mut Batch) -> Slot<Option<String>> {
        let found = batch.get(KEY);
        batch.put(
            KEY,
            store::encode(&Record {
                stamp: self.now(),
                written_at: Moment::now(),
            }),
            LIFETIME,
        );
        found
    }

    pub fn finish_sync(&self, found: Slot<Option<String>>, replies: &mut Replies) {
        if let Some(Record { stamp, .. }) = store::decode(&replies.take(found)) {
            self.micros_at_start
                .fetch_max((stamp - self.started.elapsed()).micros(), Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{config::Config, metrics::Metrics};

    const DAY: Duration = Duration::from_hours(24);

    async fn store_with_reading_at(date: Moment) -> Store {
        let store = Store::open(&Config::default(), Arc::new(Metrics::new()))
            .await
            .unwrap();
        write_reading_at(&store, date).await;
        store
    }

    async fn write_reading_at(store: &Store, date: Moment) {
        let mut batch = Batch::default();
        batch.put(
            KEY,
            store::encode(&Record {
                stamp: Stamp(date),
                written_at: date,
            }),
            LIFETIME,
        );
        store.run(Purpose::Upkeep, batch).await.unwrap();
    }

    #[tokio::test]
    async fn a_gateway_with_a_wrong_date_starts_from_the_fleets_reading() {
        for fleets in [Moment::now() - DAY * 91, Moment::now() + DAY * 91] {
            let clock = Clock::open(&store_with_reading_at(fleets).await)
                .await
                .unwrap();
            assert!((Stamp(fleets)..Stamp(fleets + DAY)).contains(&clock.now()));
        }
    }

    #[tokio::test]
    async fn a_clock_catches_up_and_never_goes_back() {
        let start = Moment::now();
        let store = store_with_reading_at(start).await;
        let clock = Clock::open(&store).await.unwrap();
        for others in [start + DAY, start - DAY] {
            write_reading_at(&store, others).await;
            let mut batch = Batch::default();
            let found = clock.start_sync(&mut batch);
            clock.finish_sync(found, &mut store.run(Purpose::Upkeep, batch).await.unwrap());
            assert!(clock.now() >= Stamp(start + DAY - AGE_MAX));
        }
    }
}
