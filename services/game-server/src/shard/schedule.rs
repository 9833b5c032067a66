//! A shard's rooms, in the order of their next ticks.

use std::collections::{BTreeMap, VecDeque};

use tickwire_codec::{Prefetcher, WorkingSet};
use tickwire_wire::Time;

use super::RoomKey;

/// A room's next tick.
pub(super) struct Tick {
    pub(super) due: Time,
    pub(super) room: RoomKey,
    /// What a recent tick used.
    pub(super) working_set: WorkingSet,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// A room that has closed keeps its entry until that is due.
    upcoming: BTreeMap<(Time, RoomKey), Tick>,
    /// What is left of this turn.
    turn: VecDeque<Tick>,
}

impl Schedule {
    pub(super) fn push(&mut self, tick: Tick) {
        self.upcoming.insert((tick.due, tick.room), tick);
    }

    pub(super) fn next_due(&self) -> Option<Time> {
        self.upcoming.first_key_value().map(|((due, _), _)| *due)
    }

    /// Sets aside what is due, for [`pop`](Self::pop). Whatever is pushed from here on waits for
    /// the next turn.
    pub(super) fn start_turn(&mut self, now: Time, prefetcher: &mut Prefetcher) {
        while self.next_due().is_some_and(|due| due <= now) {
            self.turn
                .extend(self.upcoming.pop_first().map(|(_, tick)| tick));
        }
        self.prefetch_next(prefetcher);
    }

    /// While this room ticks, it steps the `prefetcher` through the next one's memory.
    pub(super) fn pop(&mut self, prefetcher: &mut Prefetcher) -> Option<Tick> {
        let mut tick = self.turn.pop_front()?;
        tick.working_set = self.prefetch_next(prefetcher);
        Some(tick)
    }

    /// Lends the next room's set to the prefetcher, and returns the one that it had.
    fn prefetch_next(&mut self, prefetcher: &mut Prefetcher) -> WorkingSet {
        if let Some(after_next) = self.turn.get(1) {
            after_next.working_set.prefetch_list();
        }
        let next = self.turn.front_mut();
        let set = next.map(|tick| std::mem::take(&mut tick.working_set));
        prefetcher.replace(set.unwrap_or_default())
    }
}
