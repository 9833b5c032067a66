//! The motion that both contenders replicate.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickwire_wire::glam::Vec2;

pub const TICK_RATE: u32 = 20;
pub const ENTER_METRES: f32 = 18.0;
pub const LEAVE_METRES: f32 = 22.0;
const SPEED: f32 = 3.0;
/// This density puts about 100 entities in a view.
const SQUARE_METRES_PER_ENTITY: f32 = 11.0;

/// Entities that walk in a square and turn about once a second. Client `i` looks from entity `i`.
pub struct Crowd {
    pub positions: Vec<Vec2>,
    directions: Vec<Vec2>,
    side: f32,
    rng: ChaCha8Rng,
}

impl Crowd {
    pub fn new(entities: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let side = (entities as f32 * SQUARE_METRES_PER_ENTITY).sqrt();
        let positions = (0..entities)
            .map(|_| Vec2::new(rng.random(), rng.random()) * side)
            .collect();
        let directions = (0..entities)
            .map(|_| Vec2::from_angle(rng.random_range(0.0..TAU)))
            .collect();
        Self {
            positions,
            directions,
            side,
            rng,
        }
    }

    pub fn step(&mut self) {
        for (position, direction) in self.positions.iter_mut().zip(&mut self.directions) {
            if self.rng.random_ratio(1, TICK_RATE) {
                *direction = Vec2::from_angle(self.rng.random_range(0.0..TAU));
            }
            let outwards = position.cmplt(Vec2::ZERO) | position.cmpgt(Vec2::splat(self.side));
            *direction = Vec2::select(
                outwards,
                direction.copysign(self.side / 2.0 - *position),
                *direction,
            );
            *position += *direction * SPEED / TICK_RATE as f32;
        }
    }
}
