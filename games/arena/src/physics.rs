//! One tick of contact between discs and walls, on rapier.
//!
//! Rapier's caches do not travel, so its world is made afresh for each tick, from the discs in the
//! order of their ids. That is most of what a tick costs, so only what could touch goes into it.

use glam::Vec2;
use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, Vector};

use crate::Pitch;

/// Added to how far a disc can go in a tick, for one that a collision sets moving.
const CONTACT_MARGIN: f32 = 0.1;
const WALL_RESTITUTION: f32 = 0.6;

/// What a disc is made of.
#[derive(Clone, Copy)]
pub(crate) struct Material {
    pub radius: f32,
    pub mass: f32,
    pub restitution: f32,
}

/// A disc that slides without friction, and so never spins.
pub(crate) struct Slider {
    pub position: Vec2,
    pub velocity: Vec2,
    pub material: Material,
}

impl Slider {
    fn reach(&self, dt: f32) -> f32 {
        self.material.radius + self.velocity.length() * dt + CONTACT_MARGIN
    }

    fn may_touch(&self, other: &Self, dt: f32) -> bool {
        self.position.distance(other.position) < self.reach(dt) + other.reach(dt)
    }

    fn may_touch_wall(&self, (from, to): (Vec2, Vec2), dt: f32) -> bool {
        let along = (self.position - from).dot(to - from) / from.distance_squared(to);
        let nearest = from + (to - from) * along.clamp(0.0, 1.0);
        self.position.distance(nearest) < self.reach(dt) + Pitch::WALL_RADIUS
    }
}

/// Moves the discs on by `dt` seconds.
pub(crate) fn advance(pitch: &Pitch, discs: &mut [Slider], dt: f32) {
    let is_near_something = |(index, disc): (usize, &Slider)| {
        let mut others = discs
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != index);
        others.any(|(_, other)| disc.may_touch(other, dt))
            || pitch.walls().any(|wall| disc.may_touch_wall(wall, dt))
    };
    let near: Vec<bool> = discs.iter().enumerate().map(is_near_something).collect();

    let mut colliding = Vec::new();
    for (disc, is_near) in discs.iter_mut().zip(near) {
        if is_near {
            colliding.push(disc);
        } else {
            disc.position += disc.velocity * dt;
        }
    }
    if !colliding.is_empty() {
        collide(pitch, &mut colliding, dt);
    }
}

fn collide(pitch: &Pitch, discs: &mut [&mut Slider], dt: f32) {
    let mut world = PhysicsWorld::new();
    world.gravity = Vector::ZERO;
    world.integration_parameters.dt = dt;
    for wall in pitch.walls() {
        if discs.iter().any(|disc| disc.may_touch_wall(wall, dt)) {
            let (from, to) = wall;
            let shape = ColliderBuilder::capsule_from_endpoints(
                vector(from),
                vector(to),
                Pitch::WALL_RADIUS,
            );
            world.insert_collider(shape.friction(0.0).restitution(WALL_RESTITUTION), None);
        }
    }
    let mut handles = Vec::with_capacity(discs.len());
    for disc in discs.iter() {
        let body = RigidBodyBuilder::dynamic()
            .translation(vector(disc.position))
            .linvel(vector(disc.velocity))
            .lock_rotations();
        let shape = ColliderBuilder::ball(disc.material.radius)
            .mass(disc.material.mass)
            .restitution(disc.material.restitution)
            .friction(0.0);
        let (handle, _) = world.insert(body, shape);
        handles.push(handle);
    }

    world.step();

    for (disc, handle) in discs.iter_mut().zip(handles) {
        let body = &world.bodies[handle];
        disc.position = body.translation().to_array().into();
        disc.velocity = body.linvel().to_array().into();
    }
}

/// Rapier has its own version of glam.
fn vector(value: Vec2) -> Vector {
    value.to_array().into()
}
