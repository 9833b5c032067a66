//! The ground that a match is played on, as both the room and its clients know it.

use std::f32::consts::SQRT_2;

use glam::{IVec2, Vec2};
use rand::{Rng, RngExt};
use tickwire_maps::WallGrid;
use tickwire_room::Passage;

use crate::steps::Steps;
use crate::{BODY_RADIUS, WALK_SPEED};

/// Bounds the memory and the time of a search for a way.
const MAX_TILES_A_SIDE: u32 = 512;
const METRES_PER_TILE: std::ops::RangeInclusive<f32> = 0.5..=8.0;
/// How far a reported position may reach into a wall, since it is rounded.
const ROUNDING: f32 = 0.02;
/// The most walking that a move round a corner may stand for.
const MAX_DETOUR_SECONDS: f32 = 5.0;

/// Why a map cannot be played on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LevelError {
    /// It cannot be read.
    #[error(transparent)]
    Unreadable(#[from] tickwire_maps::Error),
    /// It has too many tiles.
    #[error("a map may be at most {MAX_TILES_A_SIDE} tiles a side")]
    TooLarge,
    /// Its tiles are too small or too large.
    #[error("`metres_per_tile` must be 0.5 to 8")]
    Scale,
    /// Walls cover it.
    #[error("the walls leave no room to stand")]
    NoGround,
}

/// A map's walls, in metres with +y down, and the ground between them.
#[derive(Clone, Debug)]
pub struct Level {
    walls: WallGrid,
    /// The cells of the largest connected area that a body fits in. Never empty.
    ground: Vec<IVec2>,
    /// Has a wall in every other cell.
    off_ground: WallGrid,
}

impl Level {
    /// Reads the map that a room sends.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LevelError> {
        Self::new(WallGrid::from_bytes(bytes)?)
    }

    pub(crate) fn new(walls: WallGrid) -> Result<Self, LevelError> {
        if walls.size().max_element() > MAX_TILES_A_SIDE {
            return Err(LevelError::TooLarge);
        }
        if !METRES_PER_TILE.contains(&walls.cell_size()) {
            return Err(LevelError::Scale);
        }
        let too_tight = |cell| walls.blocks_circle(walls.centre_of(cell), BODY_RADIUS);
        let off_ground = WallGrid::from_fn(walls.size(), walls.cell_size(), too_tight)?;
        let ground = off_ground.largest_open_area();
        if ground.is_empty() { Err(LevelError::NoGround) } else { Ok(Self { walls, ground, off_ground }) }
    }

    /// The walls, to draw and to look past.
    pub fn walls(&self) -> &WallGrid {
        &self.walls
    }

    /// Where a body ends up when it tries to move, sliding along walls.
    pub fn walk(&self, from: Vec2, motion: Vec2) -> Vec2 {
        self.walls.slide_circle(from, motion, BODY_RADIUS)
    }

    /// Whether a body can have come from one place to another. When reports are lost, it may have turned corners.
    pub(crate) fn passage(&self, from: Vec2, to: Vec2, seconds: f32) -> Passage {
        if self.walls.blocks_circle(to, BODY_RADIUS - ROUNDING) {
            return Passage::Blocked;
        }
        if self.walls.line_of_sight(from, to) {
            return Passage::Straight;
        }
        // The least that a way can be: it may cut every corner, and start and end at the edge of a cell.
        let (step_length, free_steps) = (self.walls.cell_size() / SQRT_2, 2);
        let limit = (WALK_SPEED * seconds.clamp(0.0, MAX_DETOUR_SECONDS) / step_length).ceil() as u16 + free_steps;
        match Steps::to(&[self.walls.cell_at(to)], &self.walls, limit).from(self.walls.cell_at(from)) {
            Some(steps) => Passage::Path(f32::from(steps.saturating_sub(free_steps)) * step_length),
            None => Passage::Blocked,
        }
    }

    /// The middle of each cell of ground.
    pub(crate) fn ground(&self) -> impl ExactSizeIterator<Item = Vec2> {
        self.ground.iter().map(|&cell| self.walls.centre_of(cell))
    }

    pub(crate) fn random_ground(&self, rng: &mut impl Rng) -> Vec2 {
        self.walls.centre_of(self.ground[rng.random_range(..self.ground.len())])
    }

    pub(crate) fn nearest_ground(&self, point: Vec2) -> Vec2 {
        self.ground().min_by(|a, b| a.distance_squared(point).total_cmp(&b.distance_squared(point))).unwrap_or(point)
    }

    /// Finds the ways from everywhere to the nearest of some goals.
    pub(crate) fn ways_to(&self, goals: impl IntoIterator<Item = Vec2>) -> Ways {
        let goals: Vec<_> = goals.into_iter().map(|goal| self.walls.cell_at(goal)).collect();
        Ways(Steps::to(&goals, &self.off_ground, u16::MAX))
    }
}

/// The ways across a [`Level`] to the nearest of some goals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ways(Steps);

impl Ways {
    /// Which way to set off, as a unit vector; or zero if there is no way.
    pub fn direction(&self, level: &Level, from: Vec2) -> Vec2 {
        let next = self.0.next(level.walls.cell_at(from));
        next.map_or(Vec2::ZERO, |next| (level.walls.centre_of(next) - from).normalize_or_zero())
    }

    /// About how far it is, if there is a way.
    pub fn distance(&self, level: &Level, from: Vec2) -> Option<f32> {
        let steps = self.0.from(self.0.next(level.walls.cell_at(from))?)?;
        Some(f32::from(steps) * level.walls.cell_size())
    }
}
