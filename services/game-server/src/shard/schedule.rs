//! When each room ticks.
//!
//! Rooms are spread over slots within a tick. Those in one slot share a wake-up and their system
//! calls, and no slot holds so many that its last room starts late or its datagrams leave in one
//! burst.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tickwire_codec::WorkingSet;
use tickwire_wire::Time;

use super::RoomKey;

/// Few, since each wake-up finds the caches cold; and enough that a full shard starts every tick
/// within a fifth of one.
const SLOTS: u64 = 5;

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
        let tick = self.turn.pop_front();
        self.prefetch_next();
        tick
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

/// The moment from which a shard's `nth` room counts its ticks: the last start of that room's slot.
pub(super) fn staggered_start(nth: u64, tick_rate: u32, now: Time) -> Time {
    let period = Time::of_tick(1, tick_rate).as_micros();
    let offset = Duration::from_micros(nth % SLOTS * period / SLOTS);
    Time::of_tick((now - offset).tick(tick_rate), tick_rate) + offset
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rooms_fill_the_slots_of_a_tick_evenly_whenever_they_open() {
        let mut rooms_in_slot = [0; 5];
        for nth in 0..100 {
            let now = Time::from_micros(60_000_000 + nth * nth * 7919);
            let start = staggered_start(nth, 20, now);
            assert!(start <= now && now.since(start) < Duration::from_millis(50));
            assert_eq!(start.as_micros() % 10_000, 0);
            rooms_in_slot[(start.as_micros() % 50_000 / 10_000) as usize] += 1;
        }
        assert_eq!(rooms_in_slot, [20; 5]);
    }
}
