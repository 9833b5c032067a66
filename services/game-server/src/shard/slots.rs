//! Where in a tick each room takes its turn.
//!
//! A tick has five slots. The rooms in one share a wake-up and their system calls, and each wake-up
//! finds the caches cold. So rooms fill the first slot while it has space, and only then spread out.
//! A room that keeps waiting behind others slips to the next slot, if that is emptier.

use std::time::Duration;

use tickwire_wire::Time;

/// Enough that a full shard, once they are even, starts every tick within a fifth of one.
const SLOTS: usize = 5;
/// The first slot is full at 600 seats of 20 Hz, or fewer that are faster. What a room will cost is
/// not known when it opens.
const FIRST_SLOT_SEAT_HERTZ_MAX: u64 = 600 * 20;
/// How long a room may usually wait behind others, in ticks of the shard's fastest room.
const WAIT_MAX: f64 = 1.0 / 7.0;
/// The share of a room's usual wait that one tick decides.
const WAIT_SMOOTHING: f64 = 1.0 / 16.0;
/// A slip sets the room's clock back, and its clients' estimates may be out by half as much. Rooms
/// whose slots are longer never slip, so they are spread out from the start.
const SLIP_MAX: Duration = Duration::from_millis(10);
/// A slip is made over many ticks, or round trips that span it would be measured too short.
const SLIP_PER_TICK: Duration = Duration::from_micros(250);
/// Clients have forgotten one slip before the next.
const SLIP_INTERVAL: Duration = Duration::from_secs(35);
/// The first slot takes no new room for this long after one there has waited too long.
const CROWDED_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Slots {
    /// The players that each slot's rooms have seats for.
    seats: [u64; SLOTS],
    /// Of any room so far. Its ticks fall due during slower rooms' slots too.
    fastest_tick_rate: u32,
    crowded_until: Time,
}

/// A room's place in a slot, which it must give back to [`Slots::release`].
pub(super) struct Phase {
    slot: usize,
    seats: u64,
    tick_rate: u32,
    /// How long it usually waits behind others, in the unit of [`WAIT_MAX`].
    wait: f64,
    slip_left: Duration,
    may_slip_at: Time,
}

impl Slots {
    /// In the first slot if that has space, or else in the emptiest.
    pub(super) fn place(&mut self, seats: u32, tick_rate: u32, now: Time) -> Phase {
        let hertz = u64::from(self.fastest_tick_rate.max(tick_rate));
        let fits = (self.seats[0] + u64::from(seats)) * hertz <= FIRST_SLOT_SEAT_HERTZ_MAX;
        if fits && can_slip(tick_rate) && now >= self.crowded_until {
            self.place_in(0, seats, tick_rate, now)
        } else {
            self.place_apart(seats, tick_rate, now)
        }
    }

    /// In the emptiest slot.
    pub(super) fn place_apart(&mut self, seats: u32, tick_rate: u32, now: Time) -> Phase {
        self.place_in(self.emptiest(), seats, tick_rate, now)
    }

    pub(super) fn release(&mut self, phase: &Phase) {
        self.seats[phase.slot] -= phase.seats;
    }

    /// Learns how long a tick waited behind other rooms, and says how far to set its room's clock
    /// back.
    pub(super) fn handle_tick(
        &mut self,
        phase: &mut Phase,
        waited: Duration,
        now: Time,
    ) -> Duration {
        let ticks_waited = waited.as_secs_f64() * f64::from(self.fastest_tick_rate);
        // One stall must not count as a habit.
        phase.wait += WAIT_SMOOTHING * (ticks_waited.min(2.0 * WAIT_MAX) - phase.wait);
        if phase.wait > WAIT_MAX {
            self.relieve(phase, now);
        }
        let slip = phase.slip_left.min(SLIP_PER_TICK);
        phase.slip_left -= slip;
        slip
    }

    fn place_in(&mut self, slot: usize, seats: u32, tick_rate: u32, now: Time) -> Phase {
        self.seats[slot] += u64::from(seats);
        self.fastest_tick_rate = self.fastest_tick_rate.max(tick_rate);
        Phase {
            slot,
            seats: seats.into(),
            tick_rate,
            wait: 0.0,
            slip_left: Duration::ZERO,
            may_slip_at: now,
        }
    }

    fn relieve(&mut self, phase: &mut Phase, now: Time) {
        if phase.slot == 0 {
            self.crowded_until = now + CROWDED_FOR;
        }
        let next = (phase.slot + 1) % SLOTS;
        let may_slip = can_slip(phase.tick_rate) && now >= phase.may_slip_at;
        if may_slip && self.is_uneven_for(phase) && self.seats[next] < self.seats[phase.slot] {
            self.release(phase);
            self.seats[next] += phase.seats;
            phase.slot = next;
            phase.slip_left = slot_length(phase.tick_rate);
            phase.may_slip_at = now + SLIP_INTERVAL;
        }
    }

    /// Whether some slot would still be emptier with this room. If none is, slips come to an end.
    fn is_uneven_for(&self, phase: &Phase) -> bool {
        self.seats[self.emptiest()] + phase.seats < self.seats[phase.slot]
    }

    fn emptiest(&self) -> usize {
        let slots = 0..SLOTS;
        slots.min_by_key(|slot| self.seats[*slot]).unwrap_or(0)
    }
}

impl Phase {
    /// The moment from which its room counts its ticks: the last start of its slot.
    pub(super) fn last_start(&self, now: Time) -> Time {
        let offset = slot_length(self.tick_rate) * self.slot as u32;
        Time::of_tick((now - offset).tick(self.tick_rate), self.tick_rate) + offset
    }
}

fn can_slip(tick_rate: u32) -> bool {
    slot_length(tick_rate) <= SLIP_MAX
}

fn slot_length(tick_rate: u32) -> Duration {
    Duration::from_micros(Time::of_tick(1, tick_rate).as_micros() / SLOTS as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Time = Time::from_micros(60_000_000);
    const TICK: Duration = Duration::from_millis(50);

    /// Rooms of four at 20 Hz.
    struct Shard {
        slots: Slots,
        rooms: Vec<Phase>,
        /// How far each room's clock has been set back.
        slipped: Vec<Duration>,
        now: Time,
    }

    impl Shard {
        fn with(rooms: usize) -> Self {
            let mut slots = Slots::default();
            Self {
                rooms: (0..rooms).map(|_| slots.place(4, 20, START)).collect(),
                slipped: vec![Duration::ZERO; rooms],
                slots,
                now: START,
            }
        }

        /// Each room takes `cost`, and waits for those before it in its slot.
        fn run(&mut self, ticks: u32, cost: Duration) {
            for _ in 0..ticks {
                self.now += TICK;
                let mut busy = [Duration::ZERO; SLOTS];
                for (room, slipped) in self.rooms.iter_mut().zip(&mut self.slipped) {
                    let waited = busy[room.slot];
                    busy[room.slot] += cost;
                    let slip = self.slots.handle_tick(room, waited, self.now);
                    assert!(slip <= SLIP_PER_TICK);
                    *slipped += slip;
                }
            }
        }

        fn counts(&self) -> [usize; SLOTS] {
            std::array::from_fn(|slot| self.rooms.iter().filter(|room| room.slot == slot).count())
        }
    }

    #[test]
    fn rooms_fill_the_first_slot_and_then_the_others_evenly() {
        assert_eq!(Shard::with(150).counts(), [150, 0, 0, 0, 0]);
        assert_eq!(Shard::with(190).counts(), [150, 10, 10, 10, 10]);
        assert_eq!(Shard::with(1_000).counts(), [200; 5]);
    }

    #[test]
    fn a_room_that_closes_makes_space_in_its_slot() {
        let mut shard = Shard::with(150);
        shard.slots.release(&shard.rooms[0]);
        assert_eq!(shard.slots.place(4, 20, START).slot, 0);
        assert_eq!(shard.slots.place(4, 20, START).slot, 1);
    }

    #[test]
    fn a_room_starts_at_its_slot_whenever_it_opens() {
        let mut slots = Slots::default();
        for nth in 0..100 {
            let now = START + Duration::from_micros(nth * nth * 7919);
            let start = slots.place(1_000, 20, now).last_start(now);
            assert!(start <= now && now.since(start) < TICK);
            assert_eq!(start.as_micros() % 50_000, nth % 5 * 10_000);
        }
    }

    #[test]
    fn rooms_that_tick_too_slowly_to_slip_are_spread_out_and_stay() {
        let mut slots = Slots::default();
        let mut rooms = [(); 5].map(|()| slots.place(4, 10, START));
        assert_eq!(rooms.each_ref().map(|room| room.slot), [0, 1, 2, 3, 4]);
        slots.release(&rooms[1]);
        let _neighbour = slots.place(4, 20, START);
        for _ in 0..100 {
            assert!(slots.handle_tick(&mut rooms[0], TICK, START).is_zero());
        }
    }

    #[test]
    fn a_fast_room_has_slower_ones_make_way_sooner() {
        let mut shard = Shard::with(100);
        let _fast = shard.slots.place(4, 60, START);
        shard.run(100, Duration::from_micros(40));
        assert_eq!(shard.counts(), [60, 40, 0, 0, 0]);
    }

    #[test]
    fn a_few_dear_rooms_end_up_in_a_slot_each() {
        let mut shard = Shard::with(3);
        shard.run(2_000, Duration::from_millis(9));
        assert_eq!(shard.counts(), [1, 1, 1, 0, 0]);
    }

    #[test]
    fn a_stall_moves_nobody() {
        let mut shard = Shard::with(125);
        let cost = Duration::from_micros(20);
        shard.run(100, cost);
        shard.run(3, 100 * cost);
        shard.run(100, cost);
        assert_eq!(shard.counts(), [125, 0, 0, 0, 0]);
    }

    #[test]
    fn rooms_that_keep_waiting_slip_by_one_slot_and_no_new_room_takes_their_place() {
        let mut shard = Shard::with(100);
        shard.run(150, Duration::from_micros(100));
        assert_eq!(shard.counts(), [72, 28, 0, 0, 0]);
        assert_eq!(shard.slipped[..72], [Duration::ZERO; 72]);
        assert_eq!(shard.slipped[72..], [TICK / 5; 28]);
        assert_eq!(shard.slots.place(4, 20, shard.now).slot, 2);
    }

    #[test]
    fn a_shard_that_grows_full_evens_out_slowly_and_then_rests() {
        let mut shard = Shard::with(150);
        let cost = TICK / 150;
        shard.run(600, cost);
        assert!(shard.slipped.iter().all(|slipped| *slipped <= SLIP_MAX));
        shard.run(20_000, cost);
        let counts = shard.counts();
        assert!(
            counts.iter().all(|count| count.abs_diff(30) <= 2),
            "{counts:?}"
        );
        let slipped = shard.slipped.clone();
        shard.run(2_000, cost);
        assert_eq!(shard.slipped, slipped);
    }
}
