//! A shard's rooms, in the order of their next ticks.

use std::collections::{BTreeMap, VecDeque};

use tickwire_codec::WorkingSet;
use tickwire_wire::Time;

use super::RoomKey;

/// A room's next tick.
pub(super) struct Tick {
    pub(super) due: Time,
    pub(super) room: RoomKey,
    /// What its last tick used.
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
    pub(super) fn start_turn(&mut self, now: Time) {
        while self.next_due().is_some_and(|due| due <= now) {
            self.turn
                .extend(self.upcoming.pop_first().map(|(_, tick)| tick));
        }
        self.prefetch_next();
    }

    /// While this room ticks, the next one's memory is on its way.
    pub(super) fn pop(&mut self) -> Option<Tick> {
        let tick = self.turn.pop_front()?;
        // A processor drops some of a long run of prefetches, so each set is asked for twice.
        tick.working_set.prefetch();
        self.prefetch_next();
        Some(tick)
    }

    fn prefetch_next(&self) {
        if let Some(next) = self.turn.front() {
            next.working_set.prefetch();
        }
        if let Some(after_next) = self.turn.get(1) {
            after_next.working_set.prefetch_list();
        }
    }
}
