//! A level: the terrain that waves flow over, and what the fight adds to it.

mod encoding;
mod tiled;

use std::ops::RangeInclusive;

use glam::{IVec2, Vec2};
use tickwire_maps::{Map, Rect};

pub use self::tiled::LevelError;
use crate::rule::{Area, Terrain};

/// The most platforms in a level, once tiles are merged into boxes.
const MAX_PLATFORMS: usize = 1_024;
/// The most crystals, gates, sources or starts in a level, and notches on a rail.
const MAX_FIXTURES: usize = 64;

/// All of a level. The server reads it from a Tiled map, and clients get it as bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    /// Its bounds, platforms, gates and sources.
    pub terrain: Terrain,
    /// The crystals that players push.
    pub crystals: Vec<Crystal>,
    /// Where the boss stands.
    pub boss: Area,
    /// Where players' feet start, in millimetres. Never empty.
    pub starts: Vec<IVec2>,
    /// How fast waves flow, in millimetres a second.
    pub wave_speed: u32,
}

/// A crystal, which moves from notch to notch along a rail.
#[derive(Clone, Debug, PartialEq)]
pub struct Crystal {
    /// Each place that it can be, from left to right.
    pub notches: Vec<Area>,
    /// The notch that it starts in.
    pub home: usize,
}

impl Level {
    /// Reads a level. Its platforms are the [`Walls`](tickwire_maps::Walls) of the named layer, or
    /// by default all that the map marks as solid; and any object whose class or name is
    /// `platform`.
    pub fn from_map(
        map: &Map,
        layer: Option<&str>,
        metres_per_tile: f32,
    ) -> Result<Self, LevelError> {
        tiled::read(map, layer, metres_per_tile)
    }

    /// The level that comes with the game.
    pub fn bundled() -> Self {
        let map = Map::parse("cistern.tmx", include_str!("../../levels/cistern.tmx"));
        Self::from_map(&map.expect("the tests read this map"), None, 1.0)
            .expect("the tests play this level")
    }

    /// The map, in metres.
    pub fn bounds(&self) -> Rect {
        self.terrain.bounds.rect()
    }

    /// What a character can stand on, in metres: the platforms, and the bottom edge of the map.
    pub fn footholds(&self) -> impl Iterator<Item = Rect> {
        let Rect { min, max } = self.bounds();
        let floor = Rect {
            min: Vec2::new(min.x, max.y),
            max,
        };
        self.terrain
            .platforms
            .iter()
            .map(|platform| platform.rect())
            .chain([floor])
    }

    /// Each crystal's area, when each is in the given notch.
    pub fn crystals_at(
        &self,
        notches: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = Area> {
        self.crystals
            .iter()
            .zip(notches)
            .map(|(crystal, notch)| crystal.notches[notch.min(crystal.notches.len() - 1)])
    }

    /// Names the first thing that would keep the level from being played.
    fn check(&self) -> Result<(), String> {
        let Terrain {
            bounds,
            platforms,
            gates,
            sources,
        } = &self.terrain;
        check_count("platforms", platforms.len(), 0..=MAX_PLATFORMS)?;
        check_count("gates", gates.len(), 0..=MAX_FIXTURES)?;
        check_count("crystals", self.crystals.len(), 0..=MAX_FIXTURES)?;
        check_count("sources", sources.len(), 1..=MAX_FIXTURES)?;
        check_count("starts", self.starts.len(), 1..=MAX_FIXTURES)?;
        let mut outlets = sources
            .iter()
            .chain(gates.iter().filter_map(|gate| gate.exit.as_ref()));
        if !outlets.all(|outlet| self.terrain.is_open(outlet.position)) {
            return Err("a source or an exit is inside a platform or off the map".into());
        }
        if !self.starts.iter().all(|&start| bounds.contains(start)) {
            return Err("a start is off the map".into());
        }
        if !self.crystals.iter().all(|crystal| {
            crystal.home < crystal.notches.len() && crystal.notches.len() <= MAX_FIXTURES
        }) {
            return Err(format!(
                "a crystal has no notch to start in, or more than {MAX_FIXTURES}"
            ));
        }
        Ok(())
    }
}

fn check_count(what: &str, count: usize, allowed: RangeInclusive<usize>) -> Result<(), String> {
    if allowed.contains(&count) {
        return Ok(());
    }
    Err(format!(
        "it has {count} {what}, and needs {} to {}",
        allowed.start(),
        allowed.end()
    ))
}
