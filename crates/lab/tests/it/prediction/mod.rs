//! The Predicted model, in a game whose bodies slide where their sticks point.

mod cheats;
mod divergence;
mod inputs;
mod rollback;
mod shots;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use glam::{Vec2, Vec3};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_room::*;

use crate::sandbox::SECOND;

const SPEED: f32 = 6.0;
const FIRE: u32 = 1;

/// A mistake for the step to make, from a tick on.
#[derive(Clone, Default)]
enum Flaw {
    #[default]
    None,
    /// It reads something that changes from call to call, as a clock does.
    Clock(u64, Arc<AtomicU32>),
    HashOrder(u64),
}

#[derive(Clone, Default)]
struct Rink {
    flaw: Flaw,
    bodies: BTreeMap<SeatId, EntityId>,
    /// Where each shooter saw `target`.
    target: Option<EntityId>,
    rewinds: Vec<Vec3>,
}

impl Schema for Rink {
    type Command = ();
    type Event = ();
    /// How many times a body has fired.
    type State = u32;
    type Shared = Vec<u8>;
    type Player = ();
}

impl Predicted for Rink {
    type World = Flaw;
    type StepEvent = ();

    fn step(flaw: &Flaw, step: &mut PredictedStep<'_, Self>) {
        for body in step.bodies.iter_mut() {
            let velocity = body.input.stick(0) * SPEED;
            let position = body.transform.xy() + velocity * step.dt;
            body.transform = Transform::at(position).moving(velocity);
            if body.input.is_pressed(FIRE) {
                body.state += 1;
                step.events.push((body.id(), ()));
            }
        }
        let mistake = match flaw {
            Flaw::Clock(from, clock) if step.tick >= *from => clock.fetch_add(1, Ordering::Relaxed),
            Flaw::HashOrder(from) if step.tick >= *from => {
                let numbers: HashSet<u32> = (0..32).collect();
                let in_hash_order = numbers.into_iter();
                in_hash_order.fold(0, |sum: u32, number| sum.wrapping_mul(33) ^ number)
            }
            _ => return,
        };
        if let Some(second) = step.bodies.get_mut(1) {
            second.state = mistake;
        }
    }
}

impl Game for Rink {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup
            .kind(
                Kind::new("skater")
                    .predicted()
                    .seen_by_everyone()
                    .rewindable(),
            )
            .kind(
                Kind::new("runner")
                    .predicted_by_owner()
                    .seen_by_everyone()
                    .rewindable(),
            )
            .kind(Kind::new("cone").predicted())
            .kind(Kind::new("bolt").extrapolated().seen_by_everyone())
            .default_tick_rate(60);
        Ok(Self::default())
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            if let Input::Loaded(seat) = input {
                let player = room.player(seat).ok_or(RoomError::NoPlayer(seat))?;
                let kind = player.options().as_str().unwrap_or("skater").to_owned();
                let body = room.spawn_owned(seat, &kind, Transform::default(), 0)?;
                self.bodies.insert(seat, body);
            }
        }
        for shot in room.step(&self.flaw)? {
            let origin = shot.press.expect("only a press fires").origin;
            let seen = self.target.and_then(|target| room.rewind(origin, target));
            self.rewinds.extend(seen);
            let bolt = room.spawn("bolt", Transform::default(), 0)?;
            room.answer(origin, bolt)?;
        }
        Ok(())
    }
}

/// A player, and the hands on their controls.
#[derive(Clone)]
struct Skater {
    seat: SeatId,
    body: EntityId,
    input: Rc<RefCell<PlayerInput>>,
    /// The events that their own steps have given.
    shots: Rc<RefCell<u32>>,
}

impl Skater {
    fn enter(lab: &mut Lab<Rink>, link: LinkConditions) -> Self {
        Self::enter_as(lab, "skater", PlayerSetup::on(link))
    }

    /// Joins, and waits for a body and for the input clock to settle.
    fn enter_as(lab: &mut Lab<Rink>, kind: &str, mut setup: PlayerSetup) -> Self {
        setup.joining.options = kind.into();
        let seat = lab.join(setup.drifting(200.0)).unwrap();
        assert!(lab.run_until(30 * SECOND, |lab| lab.replica(seat).own_entity().is_some()));
        let skater = Self {
            seat,
            body: lab.game().bodies[&seat],
            input: Rc::default(),
            shots: Rc::default(),
        };
        let hands = skater.clone();
        let flaw = lab.game().flaw.clone();
        lab.drive(seat, move |replica, _, _| {
            let input = hands.input.replace_with(|input| input.without_presses());
            for key in replica
                .step(&flaw, input)
                .into_iter()
                .filter_map(|shot| shot.key)
            {
                *hands.shots.borrow_mut() += 1;
                replica
                    .predict(key, "bolt", Transform::default(), 0, 5 * SECOND)
                    .unwrap();
            }
        });
        lab.run_for(2 * SECOND);
        skater
    }

    fn steer(&self, stick: Vec2) {
        self.input.replace_with(|input| input.with_stick(0, stick));
    }

    fn fire(&self) {
        self.input.replace_with(|input| input.pressing(FIRE));
    }

    /// Plays for some frames, with a new direction in each.
    fn weave(&self, lab: &mut Lab<Rink>, frames: u32) {
        for frame in 0..frames {
            self.steer(Vec2::from_angle(frame as f32 / 7.0));
            lab.frame();
        }
    }

    fn sees(&self, lab: &Lab<Rink>, entity: EntityId) -> Vec2 {
        lab.replica(self.seat)
            .entity(entity)
            .unwrap()
            .transform()
            .xy()
    }

    fn truth(&self, lab: &Lab<Rink>) -> Vec2 {
        lab.room().entity(self.body).unwrap().transform().xy()
    }

    fn inputs(&self, lab: &Lab<Rink>) -> InputStats {
        lab.room().player(self.seat).unwrap().input_stats()
    }

    fn stats(&self, lab: &Lab<Rink>) -> tickwire_client::PredictionStats {
        lab.replica(self.seat).stats().prediction
    }
}

fn open() -> Lab<Rink> {
    Lab::load("", 1).unwrap()
}

fn delay(milliseconds: u32) -> LinkConditions {
    LinkConditions::new(milliseconds.into(), 0, 0.0)
}

fn millis(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}
