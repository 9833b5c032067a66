//! The server's side of the Simulated model: it dates events, runs the rule, and sends landmarks.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_proto::simulated_event::Kind;
use tickwire_proto::{SimulatedEvent, room_message};
use tickwire_wire::{
    MAX_MESSAGE_BYTES, MAX_SIMULATED_OBJECTS, Payload, Rule, Schema, SimulatedId, Step, StepRecord, Stepped,
};

use crate::world::World;
use crate::{Room, RoomError};

/// How often clients are told up to which tick they have every event. It bounds how far they must run again.
const CONFIRMATIONS_PER_SECOND: u32 = 2;
/// The most changes that are kept for one object. When full, a further change is an error.
const MAX_CHANGES: usize = 1_024;

/// A room's simulated objects. A game keeps one of these, and calls [`advance`](Self::advance) at the start of every
/// tick. Objects of several sorts share it through a [`Rule`] that is an enum.
///
/// Events are dated `ahead` of the present, and by at least a tick. A client that hears of one in time simply
/// applies it; one that hears late has to run some steps again, and sees a jump. Changing the map removes every object.
#[derive(Clone)]
pub struct Simulation<R: Rule> {
    objects: BTreeMap<SimulatedId, Object<R>>,
    map_serial: u32,
    /// The last tick that has been run. Nothing can be dated this early any more.
    tick: u64,
    confirmed_tick: u64,
}

#[derive(Clone)]
struct Object<R: Rule> {
    form: Form<R>,
    /// The tick that `form` is at, which is in the future until the object starts.
    tick: u64,
    /// The changes after that tick, in the order that they apply.
    changes: Vec<(u64, R::Change)>,
}

#[derive(Clone)]
enum Form<R: Rule> {
    Running(R),
    /// The server never runs it, so a late joiner is sent its whole history.
    LeftToClients(R::Spawn),
}

impl<R: Rule> Default for Simulation<R> {
    fn default() -> Self {
        Self { objects: BTreeMap::new(), map_serial: 0, tick: 0, confirmed_tick: 0 }
    }
}

impl<R: Rule> Simulation<R> {
    /// Makes an object that the server and every client run. A room holds at most 256.
    pub fn spawn<S: Schema>(
        &mut self,
        room: &mut Room<S>,
        world: &R::World,
        spawn: &R::Spawn,
        ahead: Duration,
    ) -> Result<SimulatedId, RoomError> {
        let state = R::spawn(world, spawn).ok_or(RoomError::InvalidSpawn)?;
        self.add(&mut room.world, Form::Running(state), spawn, ahead)
    }

    /// Makes an object that only clients run. It costs the server nothing, has no landmarks, and can take 1,024
    /// changes in its life.
    pub fn spawn_on_clients<S: Schema>(
        &mut self,
        room: &mut Room<S>,
        spawn: &R::Spawn,
        ahead: Duration,
    ) -> Result<SimulatedId, RoomError> {
        self.add(&mut room.world, Form::LeftToClients(spawn.clone()), spawn, ahead)
    }

    /// Dates a change to an object, and gives the tick whose step will be the first to feel it.
    pub fn change<S: Schema>(
        &mut self,
        room: &mut Room<S>,
        id: SimulatedId,
        change: R::Change,
        ahead: Duration,
    ) -> Result<u64, RoomError> {
        let room = &mut room.world;
        self.follow_map(room);
        let object = self.objects.get_mut(&id).ok_or(RoomError::NoSimulatedObject(id))?;
        RoomError::within("the bytes of a change", change.byte_len(), MAX_MESSAGE_BYTES)?;
        RoomError::within("the changes to a simulated object", object.changes.len() + 1, MAX_CHANGES)?;
        let tick = date(room, ahead).max(object.tick + 1);
        tell_followers(room, event(id, tick, Kind::Change(change.to_bytes())));
        object.changes.insert(object.changes.partition_point(|(earlier, _)| *earlier <= tick), (tick, change));
        Ok(tick)
    }

    /// Removes an object now. It returns false if there was none.
    pub fn remove<S: Schema>(&mut self, room: &mut Room<S>, id: SimulatedId) -> bool {
        let removed = self.objects.remove(&id).is_some();
        if removed {
            tell_followers(&mut room.world, event(id, self.tick, Kind::Removed(true)));
        }
        removed
    }

    /// Runs every object up to the present tick, and brings in players who have just loaded.
    ///
    /// `after_step` sees each object after each step: once a tick, or more often if the room has skipped some.
    pub fn advance<S: Schema>(
        &mut self,
        room: &mut Room<S>,
        world: &R::World,
        mut after_step: impl FnMut(Step, &R, Stepped),
    ) -> Result<(), RoomError> {
        let room = &mut room.world;
        self.follow_map(room);
        let mut passed_landmark = false;
        let first_due = if self.objects.is_empty() { room.tick } else { self.tick } + 1;
        for tick in first_due..=room.tick {
            for (&id, object) in &mut self.objects {
                let step = Step::new(id, tick);
                let Some((state, stepped)) = object.step(world, step) else { continue };
                if let Some(records) = &mut room.step_records {
                    records.push(StepRecord { step, state: state.save().to_bytes() });
                }
                if stepped == Stepped::Landmark {
                    tell_followers(room, event(id, tick, Kind::Landmark(encode(state)?)));
                    passed_landmark = true;
                }
                after_step(step, state, stepped);
            }
        }
        self.tick = room.tick;
        self.introduce_newcomers(room)?;
        let is_due = self.tick - self.confirmed_tick >= u64::from(room.tick_rate() / CONFIRMATIONS_PER_SECOND);
        if !self.objects.is_empty() && (is_due || passed_landmark) {
            self.confirm(room);
        }
        Ok(())
    }

    /// An object that the server runs, even one that has yet to start.
    pub fn get(&self, id: SimulatedId) -> Option<&R> {
        match &self.objects.get(&id)?.form {
            Form::Running(state) => Some(state),
            Form::LeftToClients(_) => None,
        }
    }

    /// Every object, oldest first.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = SimulatedId> {
        self.objects.keys().copied()
    }

    fn add(
        &mut self,
        room: &mut World,
        form: Form<R>,
        spawn: &R::Spawn,
        ahead: Duration,
    ) -> Result<SimulatedId, RoomError> {
        self.follow_map(room);
        RoomError::within("the number of simulated objects", self.objects.len() + 1, MAX_SIMULATED_OBJECTS)?;
        RoomError::within("the bytes of a spawn", spawn.byte_len(), MAX_MESSAGE_BYTES)?;
        let so_far = room.last_simulated_id as usize;
        RoomError::within("the simulated objects in a room's life", so_far, u32::MAX as usize - 1)?;
        room.last_simulated_id += 1;
        let (id, tick) = (SimulatedId(room.last_simulated_id), date(room, ahead));
        tell_followers(room, event(id, tick, Kind::Spawn(spawn.to_bytes())));
        self.objects.insert(id, Object { form, tick, changes: Vec::new() });
        Ok(id)
    }

    /// Clients drop their objects when they are offered a map, so these need no message.
    fn follow_map(&mut self, room: &World) {
        if self.map_serial != room.map_serial {
            self.map_serial = room.map_serial;
            self.objects.clear();
        }
    }

    fn introduce_newcomers(&self, room: &mut World) -> Result<(), RoomError> {
        let newcomers = room.seats.iter_mut().map(|seat| &mut seat.link);
        for link in newcomers.filter(|link| link.ready && link.simulated_map != Some(self.map_serial)) {
            link.simulated_map = Some(self.map_serial);
            for (&id, object) in &self.objects {
                let form = match &object.form {
                    Form::Running(state) => Kind::State(encode(state)?),
                    Form::LeftToClients(spawn) => Kind::Spawn(spawn.to_bytes()),
                };
                link.send(event(id, object.tick, form));
                for (tick, change) in &object.changes {
                    link.send(event(id, *tick, Kind::Change(change.to_bytes())));
                }
            }
        }
        Ok(())
    }

    /// A later confirmation does all that an earlier one did, so held seats are spared them.
    fn confirm(&mut self, room: &mut World) {
        self.confirmed_tick = self.tick;
        for seat in room.seats.iter_mut() {
            if seat.connected && seat.link.simulated_map == Some(self.map_serial) {
                seat.link.send(room_message::Kind::ConfirmedTick(self.tick));
            }
        }
    }
}

impl<R: Rule> Object<R> {
    /// Takes a step, unless the object has yet to start or is left to clients.
    fn step(&mut self, world: &R::World, step: Step) -> Option<(&R, Stepped)> {
        let Form::Running(state) = &mut self.form else { return None };
        if step.tick <= self.tick {
            return None;
        }
        let due = self.changes.partition_point(|(tick, _)| *tick <= step.tick);
        self.changes.drain(..due).for_each(|(_, change)| state.change(world, &change));
        self.tick = step.tick;
        let stepped = state.step(world, step, None);
        Some((state, stepped))
    }
}

fn date(room: &World, ahead: Duration) -> u64 {
    (room.now() + ahead).tick(room.tick_rate()).max(room.tick + 1)
}

fn encode(state: &impl Rule) -> Result<Vec<u8>, RoomError> {
    let bytes = state.save().to_bytes();
    RoomError::within("the bytes of a simulated object's state", bytes.len(), MAX_MESSAGE_BYTES).map(|()| bytes)
}

fn event(id: SimulatedId, tick: u64, kind: Kind) -> room_message::Kind {
    room_message::Kind::Simulated(SimulatedEvent { object: id.0, tick, kind: Some(kind) })
}

/// Sends a message to the players who have been introduced to this map's objects.
fn tell_followers(room: &mut World, message: room_message::Kind) {
    let map = Some(room.map_serial);
    for seat in room.seats.iter_mut().filter(|seat| seat.link.simulated_map == map) {
        seat.link.send(message.clone());
    }
}
