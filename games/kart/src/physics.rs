//! How a kart moves. Only its owner runs this; the room knows just the limits that it keeps to.

use glam::Vec2;
use tickwire_wire::Transform;

use crate::Course;
use crate::course::clearance;

/// The top speed, in metres a second.
pub const TOP_SPEED: f32 = 42.0;
/// The most that the tyres give in any direction, in metres a second each second.
pub const GRIP: f32 = 17.0;
pub(crate) const BOOSTED_SPEED: f32 = 50.0;
pub(crate) const SLOWED_SPEED: f32 = 22.0;
/// What pulls a kart down to a lower top speed, besides its tyres. It is more than a boost's thrust.
pub(crate) const DRAG: f32 = 16.0;
pub(crate) const BRAKING: f32 = 14.0;

const ENGINE: f32 = 11.0;
const BOOST_THRUST: f32 = 8.0;
const ROLLING: f32 = 1.0;
const GRASS_SPEED: f32 = 18.0;
const GRASS_DRAG: f32 = 7.0;
/// The sideways acceleration that full lock asks for.
const CORNERING: f32 = 16.5;
const MAX_YAW_RATE: f32 = 1.8;
const DRIFT_YAW: f32 = 1.2;
/// The seconds that the body takes to follow the wheel, and that the tyres take to stop a slide.
const YAW_LAG: f32 = 0.1;
const TYRE_LAG: f32 = 0.08;
const DRIFTING_TYRE_LAG: f32 = 0.25;
const BARRIER_FRICTION: f32 = 0.6;
/// Further along the track than a kart gets in a step, even on the inside of a hairpin.
const STEP_REACH: f32 = 8.0;

/// What a driver does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// From -1, full brake, to 1, full throttle.
    pub throttle: f32,
    /// From -1, full right, to 1, full left.
    pub steer: f32,
    /// Lets the tail slide, for a sharper turn of the nose.
    pub drift: bool,
}

/// What an item is doing to a kart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    #[default]
    None,
    /// More thrust, and a higher top speed.
    Boosted,
    /// A lower top speed.
    Slowed,
}

/// A kart's body.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Chassis {
    /// Where it is.
    pub position: Vec2,
    /// How it moves.
    pub velocity: Vec2,
    /// Where its nose points, in radians.
    pub heading: f32,
    /// How fast that turns.
    pub yaw_rate: f32,
    /// How far round the lap it is.
    pub distance: f32,
}

impl Chassis {
    /// The longest step that [`step`](Self::step) is accurate for, in seconds.
    pub const MAX_STEP: f32 = 0.01;

    /// A kart with this transform, at a distance round the lap.
    pub fn new(transform: &Transform, distance: f32) -> Self {
        let (velocity, yaw_rate) = (transform.velocity.truncate(), transform.angular_velocity.z);
        Self { position: transform.xy(), velocity, heading: transform.heading(), yaw_rate, distance }
    }

    /// What to report.
    pub fn transform(&self) -> Transform {
        Transform::at(self.position).facing(self.heading).moving(self.velocity).turning(self.yaw_rate)
    }

    /// The rate of turn that full lock gives at its speed.
    pub fn full_lock(&self, drift: bool) -> f32 {
        (CORNERING / self.velocity.length()).min(MAX_YAW_RATE) * if drift { DRIFT_YAW } else { 1.0 }
    }

    /// Moves on by `dt` seconds.
    pub fn step(&mut self, course: &Course, controls: Controls, effect: Effect, dt: f32) {
        let [throttle, steer] = [controls.throttle, controls.steer].map(within_one);
        let place = course.track().locate_near(self.position, self.distance, STEP_REACH);
        let (before, speed) = (self.velocity, self.velocity.length());

        // Throttle alone turns a kart that has stopped, so that one with its nose in a barrier needs no reverse.
        let rolling = (speed / 6.0 + throttle.max(0.0) / 2.0).min(1.0);
        let wanted = steer * self.full_lock(controls.drift) * rolling;
        self.yaw_rate += (wanted - self.yaw_rate) * (dt / YAW_LAG).min(1.0);
        self.heading += self.yaw_rate * dt;

        let top_speed = match effect {
            Effect::None => TOP_SPEED,
            Effect::Boosted => BOOSTED_SPEED,
            Effect::Slowed => SLOWED_SPEED,
        };
        let throttle = if speed > top_speed + 0.01 { throttle.min(0.0) } else { throttle };
        let thrust = if effect == Effect::Boosted { BOOST_THRUST * throttle.max(0.0) } else { 0.0 };
        let tyres = self.tyre_force(throttle, controls.drift, place.beyond_edge() > 0.0, dt);
        self.velocity += (tyres + Vec2::from_angle(self.heading) * thrust) * dt;
        self.velocity = self.velocity.clamp_length_max(top_speed.max(speed - DRAG * dt));
        self.position += before.midpoint(self.velocity) * dt;
        self.distance = place.distance;
        self.meet_barrier(course);
    }

    /// Cornering has first call on the grip, and the engine or the brakes get what is left.
    fn tyre_force(&self, throttle: f32, drift: bool, on_grass: bool, dt: f32) -> Vec2 {
        let nose = Vec2::from_angle(self.heading);
        let (ahead, slide) = (self.velocity.dot(nose), self.velocity.dot(nose.perp()));
        let sideways = (-slide / if drift { DRIFTING_TYRE_LAG } else { TYRE_LAG }).clamp(-GRIP, GRIP);
        let (drive, resistance) = if on_grass && ahead > GRASS_SPEED {
            (0.0, GRASS_DRAG)
        } else {
            (throttle.max(0.0) * ENGINE * (1.0 - 0.5 * ahead / TOP_SPEED), ROLLING)
        };
        let braking = resistance.max(-throttle * BRAKING).min(ahead.abs() / dt).copysign(ahead);
        let spare = (GRIP * GRIP - sideways * sideways).max(0.0).sqrt();
        nose * (drive - braking).clamp(-spare, spare) + nose.perp() * sideways
    }

    fn meet_barrier(&mut self, course: &Course) {
        let place = course.track().locate_near(self.position, self.distance, STEP_REACH);
        self.distance = place.distance;
        if clearance(&place) < 0.0 {
            let outwards = (self.position - place.centre.position).normalize_or_zero();
            let impact = self.velocity.dot(outwards).max(0.0);
            let sliding = self.velocity - outwards * impact;
            self.position += outwards * clearance(&place);
            self.velocity = sliding.move_towards(Vec2::ZERO, impact * BARRIER_FRICTION);
        }
    }
}

fn within_one(input: f32) -> f32 {
    if input.is_nan() { 0.0 } else { input.clamp(-1.0, 1.0) }
}
