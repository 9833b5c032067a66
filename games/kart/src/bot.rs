//! A driver that is a program.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use rand::RngExt;
use tickwire_client::{Bot, BotRng, Event, Replica, Time};

use crate::physics::{BOOSTED_SPEED, BRAKING};
use crate::{
    Action, Chassis, Cockpit, Controls, Course, Incident, Item, Kart, KartEvent, MISSILE_RANGE,
};

/// The seconds for which hands and feet stay as they are.
const HOLD: Range<f32> = 0.15..0.3;
/// The wheel has this many positions to each side.
const STEERING_STEPS: f32 = 5.0;
/// The seconds for which it keeps to one line across the road.
const WEAVE: Range<f32> = 1.0..3.0;
const LOOK_AHEAD_SECONDS: f32 = 0.7;
const MIN_LOOK_AHEAD: f32 = 9.0;
/// The metres of road over which a bend is judged.
const BEND_LENGTH: f32 = 16.0;
/// A right angle within this many metres is tighter than the wheel turns, and is taken as a bend of
/// that radius.
const KINK_LENGTH: f32 = 8.0;
const KINK_RADIUS: f32 = 1.5;
const CRAWL: f32 = 3.0;
/// The seconds for which it keeps an item before it tries to use it.
const PATIENCE: Range<f32> = 0.5..3.0;

/// Races as a person does: it weaves, brakes late, drifts, and moves the wheel in steps several
/// times a second.
#[derive(Debug)]
pub struct KartBot {
    cockpit: Cockpit,
    controls: Controls,
    /// The sideways acceleration that it plans bends for.
    nerve: f32,
    /// Where across the road it wants to be, from -1 on the right to 1 on the left.
    line: f32,
    likes_to_drift: bool,
    next_decision_in: f32,
    next_weave_in: f32,
    next_item_in: f32,
    /// When to raise a shield against a missile that is on its way.
    shield_at: Option<Time>,
}

impl Bot for KartBot {
    type Schema = Kart;

    const LAB_SCENE: &'static str =
        "time_limit = '2h'\nsettings = { laps = 200, lobby_seconds = 0 }";

    fn new(rng: &mut BotRng) -> Self {
        Self {
            cockpit: Cockpit::default(),
            controls: Controls::default(),
            nerve: rng.random_range(15.0..16.0),
            line: 0.0,
            likes_to_drift: false,
            next_decision_in: 0.0,
            next_weave_in: 0.0,
            next_item_in: 0.0,
            shield_at: None,
        }
    }

    fn frame(&mut self, replica: &mut Replica<Kart>, dt: f32, rng: &mut BotRng) {
        self.cockpit.drive(replica, self.controls);
        if let Some((course, chassis)) = self.cockpit.course().zip(self.cockpit.chassis()) {
            if runs_out(&mut self.next_weave_in, dt, WEAVE, rng) {
                self.line = rng.random_range(-0.5..0.5);
                self.likes_to_drift = rng.random();
            }
            if runs_out(&mut self.next_decision_in, dt, HOLD, rng) {
                self.controls = self.decide(course, chassis);
            }
        }
        if let Some(action) = self.choose_action(replica, dt, rng) {
            // A full stream ends the session anyway.
            replica.send(&action.into()).ok();
        }
    }
}

impl KartBot {
    fn decide(&self, course: &Course, chassis: &Chassis) -> Controls {
        let speed = chassis.velocity.length();
        let ahead = chassis.distance + (speed * LOOK_AHEAD_SECONDS).max(MIN_LOOK_AHEAD);
        let road = course.track().point_at(ahead);
        let offset = self.line
            * if self.line > 0.0 {
                road.width_left
            } else {
                road.width_right
            };
        let to_aim = course.beside(ahead, offset) - chassis.position;
        let travel = if speed > 3.0 {
            chassis.velocity
        } else {
            glam::Vec2::from_angle(chassis.heading)
        };
        let bearing = travel.angle_to(to_aim).clamp(-1.5, 1.5);
        // The rate of turn of the arc that leads to the aim.
        let turn = 2.0 * speed.max(6.0) * bearing.sin() / to_aim.length().max(1.0);

        let drift =
            self.likes_to_drift && turn.abs() > 0.7 * chassis.full_lock(false) && speed > 12.0;
        let steer = (turn / chassis.full_lock(drift) * STEERING_STEPS).round() / STEERING_STEPS;
        // With its aim far to one side, only a crawl gets it round.
        let safe_speed = if bearing.abs() > 1.0 {
            CRAWL
        } else {
            self.safe_speed(course, chassis)
        };
        let spare_speed = safe_speed - speed;
        let throttle = match spare_speed {
            ..-1.0 => -1.0,
            ..0.5 => 0.0,
            _ => 1.0,
        };
        Controls {
            throttle,
            steer: steer.clamp(-1.0, 1.0),
            drift,
        }
    }

    /// The highest speed from which braking at the last moment still makes every bend ahead.
    fn safe_speed(&self, course: &Course, chassis: &Chassis) -> f32 {
        let track = course.track();
        let speed = chassis.velocity.length();
        let from = chassis.distance + speed * HOLD.end;
        let stopping_distance = BOOSTED_SPEED.powi(2) / (2.0 * BRAKING);
        let speeds = (0..stopping_distance as u32).step_by(4).map(|metres| {
            let turn_over = |length: f32| {
                let [entry, exit] = [-0.5, 0.5]
                    .map(|side| track.direction_at(from + metres as f32 + side * length));
                entry.angle_to(exit).abs()
            };
            let is_kink = turn_over(KINK_LENGTH) > FRAC_PI_2;
            let radius = if is_kink {
                KINK_RADIUS
            } else {
                BEND_LENGTH / turn_over(BEND_LENGTH)
            };
            // Turning in takes some of the grip from the brakes.
            (self.nerve * radius + 2.0 * 0.85 * BRAKING * metres as f32).sqrt()
        });
        speeds.fold(f32::INFINITY, f32::min)
    }

    fn choose_action(
        &mut self,
        replica: &Replica<Kart>,
        dt: f32,
        rng: &mut BotRng,
    ) -> Option<Action> {
        let now = replica.now()?;
        let me = replica.player(replica.seat())?.state;
        for event in replica.events() {
            if let Event::Game {
                body:
                    KartEvent {
                        incident: Some(Incident::Fired(missile)),
                        ..
                    },
                ..
            } = event
                && missile.target == replica.seat().0
            {
                self.shield_at = Some(now.plus_seconds(rng.random_range(0.2..0.9)));
            }
        }
        if self.shield_at.take_if(|at| *at <= now).is_some() && me.item() == Item::Shield {
            return Some(Action::Shield(()));
        }
        if !runs_out(&mut self.next_item_in, dt, PATIENCE, rng) {
            return None;
        }
        match me.item() {
            Item::Missile => self
                .cockpit
                .rival_ahead(replica, 5.0..0.8 * MISSILE_RANGE)
                .map(|seat| seat.0)
                .map(Action::Fire),
            Item::Boost => (self.controls.throttle > 0.0).then_some(Action::Boost(())),
            // Now and then it makes room for something better.
            Item::Shield => rng.random_bool(0.1).then_some(Action::Shield(())),
            Item::Nothing => None,
        }
    }
}

/// Counts a timer down, and sets it again if it has run out.
fn runs_out(timer: &mut f32, dt: f32, next: Range<f32>, rng: &mut BotRng) -> bool {
    *timer -= dt;
    let is_out = *timer <= 0.0;
    if is_out {
        *timer = rng.random_range(next);
    }
    is_out
}
