//! Wakes a long poll when its admission changes, so that a parked one asks the store nothing.
//!
//! Whoever changes admissions names the players in a log, which each gateway reads on its timer. A
//! wake is only a hint to look again: one too many costs a read, and one too few costs the rest of
//! that poll's wait.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use tokio::sync::watch;

use crate::{
    crypto,
    player_id::PlayerId,
    store::{Batch, LogEntry, Replies, Slot},
};

const LOG: &str = "changes";
const LOG_LIFETIME: Duration = Duration::from_secs(30);
/// Holds a random value, so a different one means that the store has been flushed.
const EPOCH: &str = "epoch";
const EPOCH_LIFETIME: Duration = Duration::from_hours(24);

#[derive(Default)]
pub struct Wakes {
    /// By the players' pseudonyms.
    parked: Mutex<HashMap<String, watch::Sender<()>>>,
    position: Mutex<LogPosition>,
}

#[derive(Default)]
struct LogPosition {
    epoch: Option<String>,
    last_id: Option<String>,
}

pub struct Reading {
    epoch: Slot<Option<String>>,
    entries: Slot<Vec<LogEntry>>,
}

/// Tells every gateway that these players' admissions have changed.
pub fn announce_changes(batch: &mut Batch, players: &[PlayerId]) {
    if !players.is_empty() {
        let names: Vec<_> = players.iter().map(|player| player.pseudonym()).collect();
        batch.append(LOG, names.join(" "), LOG_LIFETIME);
    }
}

impl Wakes {
    /// Call this before reading the admission, or a change could fall between the two.
    pub fn listen(&self, player: PlayerId) -> Listener<'_> {
        let pseudonym = player.pseudonym();
        let receiver = crate::lock(&self.parked)
            .entry(pseudonym.clone())
            .or_default()
            .subscribe();
        Listener {
            wakes: self,
            pseudonym,
            receiver: Some(receiver),
        }
    }

    pub fn wake(&self, players: impl IntoIterator<Item = PlayerId>) {
        for player in players {
            self.wake_one(&player.pseudonym());
        }
    }

    fn wake_one(&self, pseudonym: &str) {
        if let Some(sender) = crate::lock(&self.parked).get(pseudonym) {
            sender.send_replace(());
        }
    }

    pub fn start_reading(&self, batch: &mut Batch) -> Reading {
        batch.swap(EPOCH, None, &crypto::random_hex(), EPOCH_LIFETIME);
        Reading {
            epoch: batch.get(EPOCH),
            entries: batch.read_log(LOG, crate::lock(&self.position).last_id.clone()),
        }
    }

    pub fn finish_reading(&self, reading: Reading, replies: &mut Replies) {
        let epoch = replies.take(reading.epoch);
        let entries = replies.take(reading.entries);
        let mut position = crate::lock(&self.position);
        if position.epoch != epoch {
            *position = LogPosition {
                epoch,
                last_id: None,
            };
            crate::lock(&self.parked)
                .values()
                .for_each(|sender| sender.send_replace(()));
        }
        for entry in entries {
            entry.text.split(' ').for_each(|name| self.wake_one(name));
            position.last_id = Some(entry.id);
        }
    }

    /// After a failed reading, anything may have been missed, so the next good one wakes everyone.
    pub fn lose_track(&self) {
        crate::lock(&self.position).epoch = None;
    }
}

pub struct Listener<'a> {
    wakes: &'a Wakes,
    pseudonym: String,
    /// An option so that `drop` can release it while it holds the lock.
    receiver: Option<watch::Receiver<()>>,
}

impl Listener<'_> {
    pub async fn woken(&mut self) {
        if let Some(receiver) = &mut self.receiver {
            receiver
                .changed()
                .await
                .expect("a sender stays parked for as long as it has a receiver");
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        let mut parked = crate::lock(&self.wakes.parked);
        self.receiver = None;
        if parked
            .get(&self.pseudonym)
            .is_some_and(watch::Sender::is_closed)
        {
            parked.remove(&self.pseudonym);
        }
    }
}
