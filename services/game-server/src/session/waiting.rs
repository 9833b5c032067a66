//! The cap on connections that have not logged in.
//!
//! The oldest makes way for the newest. A real client logs in within a few round trips, so it is the silent ones that
//! grow old, and they cannot keep a player out.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::oneshot;

/// Dropping a sender evicts its connection.
type Places = BTreeMap<u64, oneshot::Sender<()>>;

pub(super) struct WaitingRoom {
    capacity: usize,
    places: Mutex<Places>,
    gauge: Gauge,
}

/// One connection's place, given up when it is dropped.
pub(super) struct Place {
    room: Arc<WaitingRoom>,
    number: u64,
    eviction: oneshot::Receiver<()>,
}

impl WaitingRoom {
    pub(super) fn new(capacity: usize, gauge: Gauge) -> Arc<Self> {
        Arc::new(Self { capacity, places: Mutex::default(), gauge })
    }

    /// Numbers must rise with each call.
    pub(super) fn enter(self: &Arc<Self>, number: u64) -> Place {
        let (keep, eviction) = oneshot::channel();
        self.change(|places| {
            places.insert(number, keep);
            if places.len() > self.capacity {
                places.pop_first();
            }
        });
        Place { room: self.clone(), number, eviction }
    }

    pub(super) fn evict_oldest(&self) {
        self.change(|places| drop(places.pop_first()));
    }

    fn change(&self, change: impl FnOnce(&mut Places)) {
        let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut places);
        self.gauge.set(places.len() as i64);
    }
}

impl Place {
    pub(super) async fn evicted(&mut self) {
        let _ = (&mut self.eviction).await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.room.change(|places| drop(places.remove(&self.number)));
    }
}
