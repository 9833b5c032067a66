//! What stands for a place in its mode's queue.

use std::time::Duration;

use super::Place;
use crate::{
    clock::Stamp,
    player_id::PlayerId,
    store::{Batch, Slot},
};

pub fn queue_key(mode: &str) -> String {
    format!("queue:{mode}")
}

/// A player, or a party's leader, in a queue. Entries sort by arrival.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub arrived_at: Stamp,
    pub player: PlayerId,
    pub mode: String,
}

impl Entry {
    /// `None` for a party member.
    pub fn of(player: PlayerId, place: &Place) -> Option<Self> {
        Some(Self {
            arrived_at: place.arrived_at,
            player,
            mode: place.request.goal.as_ref()?.mode().into(),
        })
    }

    pub fn parse(mode: &str, member: &str) -> Option<Self> {
        let (micros, player) = member.split_once(' ')?;
        let arrived_at = Stamp::from_micros(micros.parse().ok()?);
        Some(Self {
            arrived_at,
            player: player.parse().ok()?,
            mode: mode.into(),
        })
    }

    fn member(&self) -> String {
        format!("{:019} {}", self.arrived_at.micros(), self.player)
    }

    pub fn insert(&self, batch: &mut Batch, queue_timeout: Duration) {
        batch.insert(queue_key(&self.mode), self.member(), queue_timeout * 2);
    }

    pub fn remove(&self, batch: &mut Batch) {
        batch.remove(queue_key(&self.mode), self.member());
    }

    pub fn rank(&self, batch: &mut Batch) -> Slot<Option<u64>> {
        batch.rank(queue_key(&self.mode), self.member())
    }
}
