//! Missiles, shields and boosts. The room decides what comes of each.

use std::time::Duration;

use rand::RngExt;
use tickwire_room::{Command, Delivery, MoveLimits, Room, RoomError};
use tickwire_wire::{SeatId, Time};

use super::announce;
use super::race::Race;
use super::racer::Racer;
use crate::physics::{BOOSTED_SPEED, DRAG, GRIP, SLOWED_SPEED, TOP_SPEED};
use crate::{Action, Effect, Incident, Item, Kart, KartCommand, KartEvent, Missile};

/// How many metres ahead along the track a missile's target may be.
pub const MISSILE_RANGE: f32 = 150.0;
/// The shooter may have seen a kart ahead that the room has a little behind.
const AIM_TOLERANCE: f64 = 5.0;
const MISSILE_SPEED: f64 = 100.0;
/// Time for the target to hear of a missile and to react, however near the shooter is.
const MIN_FLIGHT_SECONDS: f64 = 0.8;
const SHIELD: Duration = Duration::from_secs(3);
/// A shield is waited for this much longer than its owner's round trip, and never longer than the most.
const SHIELD_LATENESS: Duration = Duration::from_millis(100);
const MAX_SHIELD_WAIT: Duration = Duration::from_millis(400);
const BOOST: Duration = Duration::from_secs(2);
const MAX_BOOST_DELAY: Duration = Duration::from_millis(500);
/// How long a kart that is hit has to say that it knows. It covers a blackout.
const YIELD_WAIT: Duration = Duration::from_secs(4);
/// How long it must then stay slow, once it has had time to slow down.
const SLOWED: Duration = Duration::from_secs(1);

/// A missile that has not been judged yet.
#[derive(Clone)]
pub(super) struct Flight {
    number: u32,
    target: usize,
    lands_at: Time,
}

impl Race {
    pub fn handle_command(&mut self, room: &mut Room<Kart>, command: &Command<KartCommand>) -> Result<(), RoomError> {
        let (now, index) = (room.now(), self.index_of(command.seat));
        if let (Some(index), Some(Action::Yield(()))) = (index, command.body.action) {
            return self.racers[index].begin_slowing(room, command.sent_at);
        }
        let index = index.filter(|index| self.racers[*index].is_racing() && room.in_match());
        let verdict = match (index, command.body.action) {
            (None, _) => Err("you are not racing"),
            (Some(index), Some(Action::Fire(target))) => self.fire(index, SeatId(target), now),
            (Some(index), Some(Action::Shield(()))) => self.racers[index].raise_shield(command.sent_at),
            (Some(index), Some(Action::Boost(()))) => self.racers[index].boost(room)?,
            _ => Err("there is no such action"),
        };
        match verdict {
            Ok(incident) => {
                let delivery = Delivery::everyone().immediately().answering(command.origin);
                room.emit(delivery, &KartEvent::new(command.seat, incident))?;
            }
            Err(reason) => room.refuse(command.origin, reason),
        }
        Ok(())
    }

    pub fn tick_items(&mut self, room: &mut Room<Kart>) -> Result<(), RoomError> {
        let now = room.now();
        for flight in std::mem::take(&mut self.flights) {
            let target = &mut self.racers[flight.target];
            // A shield that went up in time may still be on its way.
            let wait = (target.ping(room) + SHIELD_LATENESS).min(MAX_SHIELD_WAIT);
            if now >= flight.lands_at && target.is_shielded_at(flight.lands_at) {
                announce(room, target.seat, Incident::Blocked(flight.number))?;
            } else if now >= flight.lands_at + wait {
                target.take_hit(room)?;
                announce(room, target.seat, Incident::Hit(flight.number))?;
            } else {
                self.flights.push(flight);
            }
        }
        let mut overdue = self.racers.iter_mut().filter(|racer| racer.must_yield_by.is_some_and(|by| now >= by));
        overdue.try_for_each(|racer| racer.begin_slowing(room, now))
    }

    fn fire(&mut self, shooter: usize, target: SeatId, now: Time) -> Verdict {
        self.racers[shooter].require(Item::Missile)?;
        let target = self.index_of(target).filter(|target| *target != shooter && self.racers[*target].is_racing());
        let target = target.ok_or("the target is not a rival in this race")?;
        let [from, to] = [shooter, target].map(|index| self.racers[index].progress_at(now) as f32);
        let gap = f64::from(self.course.track().gap(from, to));
        if !(-AIM_TOLERANCE..=MISSILE_RANGE.into()).contains(&gap) {
            return Err("the target is not ahead and in range");
        }
        self.racers[shooter].state.set_item(Item::Nothing);
        self.missiles_fired += 1;
        let (number, lands_at) = (self.missiles_fired, now.plus_seconds(MIN_FLIGHT_SECONDS.max(gap / MISSILE_SPEED)));
        self.flights.push(Flight { number, target, lands_at });
        let target = self.racers[target].seat.0;
        Ok(Incident::Fired(Missile { number, target, fired_at: now.as_micros(), lands_at: lands_at.as_micros() }))
    }
}

/// What came of a command, or why nothing did.
type Verdict = Result<Incident, &'static str>;

impl Racer {
    pub fn pick_up(&mut self, room: &mut Room<Kart>) -> Result<(), RoomError> {
        if self.state.item() != Item::Nothing {
            return Ok(());
        }
        self.state.set_item([Item::Missile, Item::Shield, Item::Boost][room.rng().random_range(0..3)]);
        announce(room, self.seat, Incident::PickedUp(self.state.item))
    }

    fn require(&self, item: Item) -> Result<(), &'static str> {
        if self.state.item() == item { Ok(()) } else { Err("you do not hold that item") }
    }

    fn raise_shield(&mut self, at: Time) -> Verdict {
        self.require(Item::Shield)?;
        self.state.set_item(Item::Nothing);
        if !self.is_shielded_at(at) {
            self.shielded_from = at;
        }
        self.state.shielded_until = (at + SHIELD).as_micros();
        Ok(Incident::Shielded(()))
    }

    fn is_shielded_at(&self, time: Time) -> bool {
        (self.shielded_from..Time::from_micros(self.state.shielded_until)).contains(&time)
    }

    fn boost(&mut self, room: &mut Room<Kart>) -> Result<Verdict, RoomError> {
        let now = room.now();
        if let Err(reason) = self.require(Item::Boost) {
            return Ok(Err(reason));
        }
        if self.state.effect_at(now) == Effect::Slowed {
            return Ok(Err("a kart that has been hit cannot boost"));
        }
        // The news takes half a round trip to arrive, and a slow link must not shorten the boost.
        let until = now + (self.ping(room) / 2).min(MAX_BOOST_DELAY) + BOOST;
        self.state.set_item(Item::Nothing);
        self.state.boosted_until = until.as_micros();
        room.set_move_limits(self.kart, with_drag(BOOSTED_SPEED), now..until + time_to_slow_to(TOP_SPEED))?;
        Ok(Ok(Incident::Boosted(())))
    }

    /// The lower limit waits until the owner knows, so that a slow link never makes a cheat of an honest player.
    fn take_hit(&mut self, room: &mut Room<Kart>) -> Result<(), RoomError> {
        if !self.is_racing() {
            return Ok(());
        }
        let now = room.now();
        let yield_by = *self.must_yield_by.get_or_insert(now + YIELD_WAIT);
        let slow_by = yield_by + time_to_slow_to(SLOWED_SPEED);
        let boost_fades_at = Time::from_micros(self.state.boosted_until) + time_to_slow_to(TOP_SPEED);
        room.set_move_limits(self.kart, with_drag(TOP_SPEED), now.max(boost_fades_at)..slow_by)?;
        self.state.hits += 1;
        self.state.slowed_until = (slow_by + SLOWED).as_micros();
        Ok(())
    }

    fn begin_slowing(&mut self, room: &mut Room<Kart>, at: Time) -> Result<(), RoomError> {
        if self.must_yield_by.take().is_none() || self.gone {
            return Ok(());
        }
        let slow_by = at + time_to_slow_to(SLOWED_SPEED);
        self.state.slowed_until = (slow_by + SLOWED).as_micros();
        room.set_move_limits(self.kart, with_drag(SLOWED_SPEED), slow_by..slow_by + SLOWED)
    }

    fn ping(&self, room: &Room<Kart>) -> Duration {
        room.player(self.seat).map(|player| player.ping()).unwrap_or_default()
    }
}

/// The limits of a kart that an item pushes or holds back.
fn with_drag(speed: f32) -> MoveLimits {
    MoveLimits::default().speed(speed).acceleration(GRIP + DRAG)
}

/// From the highest speed, with a little to spare.
fn time_to_slow_to(speed: f32) -> Duration {
    Duration::from_secs_f32((BOOSTED_SPEED - speed) / DRAG + 0.05)
}
