//! The three motions of `bandwidth`, and the game that plays them.

use std::f32::consts::TAU;

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};
use tickwire_room::glam::{EulerRot, Quat, Vec2, Vec3};
use tickwire_room::*;
use tickwire_wire::Rotation;

pub const OBJECTS: usize = 500;
const WANDER_SPEED: f32 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Debug)]
#[serde(rename_all = "lowercase")]
pub enum Motion {
    Bob,
    Swing,
    Wander,
}

#[derive(Clone)]
struct Object {
    entity: EntityId,
    start: Vec3,
    amplitude: f32,
    frequency: f32,
    direction: Vec3,
    velocity: Vec3,
}

#[derive(Deserialize)]
pub struct Settings {
    motion: Motion,
}

#[derive(Clone)]
pub struct Objects {
    motion: Motion,
    objects: Vec<Object>,
}

impl Schema for Objects {
    type Command = ();
    type Event = ();
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Objects {
    type Settings = Settings;

    fn load(settings: Settings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.kind(
            Kind::new("object")
                .three_d()
                .precision(0.001)
                .rotation(Rotation::Full, 0.1)
                .seen_by_everyone(),
        );
        Ok(Self {
            motion: settings.motion,
            objects: Vec::new(),
        })
    }

    fn tick(&mut self, room: &mut Room<Self>, _: Inbox<Self>) -> Result<(), RoomError> {
        while self.objects.len() < OBJECTS {
            let start = in_cube(room.rng()) * 100.0;
            let entity = room.spawn("object", Transform::at_3d(start), ())?;
            let rng = room.rng();
            let amplitude = rng.random_range(0.5..1.0);
            let frequency = rng.random_range(0.5..1.0);
            self.objects.push(Object {
                entity,
                start,
                amplitude,
                frequency,
                direction: in_cube(rng),
                velocity: Vec3::ZERO,
            });
        }
        let time = room.now().as_seconds() as f32;
        let dt = room.dt();
        for object in &mut self.objects {
            let wave = (object.frequency * time).sin();
            let transform = match self.motion {
                Motion::Bob => Transform::at_3d(object.start + Vec3::Y * object.amplitude * wave),
                Motion::Swing => Transform::at_3d(50.0 * object.direction * wave),
                Motion::Wander => {
                    let from = room
                        .entity(object.entity)
                        .map_or(object.start, |entity| entity.transform().position);
                    object.wander(from, dt, room.rng())
                }
            };
            room.set_transform(object.entity, transform)?;
        }
        Ok(())
    }
}

impl Object {
    fn wander(&mut self, from: Vec3, dt: f32, rng: &mut impl Rng) -> Transform {
        if rng.random_bool(0.05) {
            let heading = self.velocity.normalize_or(self.direction.normalize());
            let (across, up) = heading.any_orthonormal_pair();
            let on_disc =
                Vec2::from_angle(rng.random_range(0.0..TAU)) * 35.0 * rng.random::<f32>().sqrt();
            self.direction = heading + across * on_disc.x + up * on_disc.y;
        }
        self.velocity = self
            .velocity
            .lerp(self.direction.normalize() * WANDER_SPEED, 1.0 / 15.0);
        // It faces along its velocity and stays upright.
        let facing = self.velocity.normalize();
        let rotation = Quat::from_euler(
            EulerRot::YXZ,
            facing.x.atan2(facing.z),
            -facing.y.clamp(-1.0, 1.0).asin(),
            0.0,
        );
        Transform {
            rotation,
            ..Transform::at_3d(from + self.velocity * dt)
        }
    }
}

fn in_cube(rng: &mut impl Rng) -> Vec3 {
    Vec3::new(rng.random(), rng.random(), rng.random()) * 2.0 - 1.0
}
