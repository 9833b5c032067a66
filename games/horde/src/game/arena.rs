//! A map as the room needs it: the level, and where survivors and zombies come in.

use std::path::Path;

use glam::Vec2;
use rand::Rng;
use rand::seq::IndexedRandom;
use tickwire_maps::{Map, Object, Walls};
use tickwire_room::{LoadError, Setup};

use crate::{BODY_RADIUS, Level, LevelError, Settings};

const BUILT_IN: [(&str, &str); 2] = [
    ("depot.tmx", include_str!("../../maps/depot.tmx")),
    ("abbey.tmx", include_str!("../../maps/abbey.tmx")),
];
/// A map with more objects of one sort than this is refused.
const MAX_MARKERS: usize = 256;
/// How many spawn points a map with none is given.
const FALLBACK_SPAWNS: usize = 4;
/// Zombies rise about this far from the nearest survivor: out of view, but not far out.
const RISING_DISTANCE: f32 = 24.0;
/// How many places are tried for each zombie.
const RISING_TRIES: usize = 6;

pub(super) struct Arena {
    pub name: String,
    pub level: Level,
    /// Never empty.
    spawns: Vec<Vec2>,
    /// With none, zombies rise from any ground.
    lairs: Vec<Vec2>,
}

impl Arena {
    /// Reads the maps that the settings name, and declares them. There is at least one.
    pub fn load_all(settings: &Settings, setup: &mut Setup) -> Result<Vec<Self>, LoadError> {
        let built_in = BUILT_IN
            .iter()
            .filter(|_| settings.map.is_none())
            .map(|(name, text)| Map::parse(name, text));
        let from_files = settings
            .map
            .iter()
            .chain(&settings.more_maps)
            .map(|path| Map::load(setup.path(path)));
        let arenas = built_in
            .chain(from_files)
            .map(|map| Self::new(&map?, settings))
            .collect::<Result<Vec<_>, _>>()?;
        for Self { name, level, .. } in &arenas {
            let boxes = level
                .walls()
                .rectangles()
                .into_iter()
                .chain([level.walls().bounds()]);
            setup.map(
                name,
                &level.walls().to_bytes(),
                boxes.map(|wall| wall.corners().into()).collect(),
            );
        }
        Ok(arenas)
    }

    fn new(map: &Map, settings: &Settings) -> Result<Self, LoadError> {
        let level = level_of(map, settings)?;
        let markers = |word| -> Result<Vec<Vec2>, LoadError> {
            let objects = || map.objects().filter(|object| object.is(word));
            if objects().count() > MAX_MARKERS {
                return Err(LoadError::new(format_args!(
                    "{}: it has over {MAX_MARKERS} `{word}` objects",
                    map.file()
                )));
            }
            Ok(objects()
                .map(|object| level.nearest_ground(object.centre() * settings.metres_per_tile))
                .collect())
        };
        let spawns = markers("spawn")?;
        let lairs = markers("lair")?;
        Ok(Self {
            name: Path::new(map.file())
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            spawns: if spawns.is_empty() {
                middle_of(&level)
            } else {
                spawns
            },
            lairs,
            level,
        })
    }

    /// How far from the origin it reaches on either axis.
    pub fn range(&self) -> f32 {
        let bounds = self.level.walls().bounds();
        bounds.min.abs().max(bounds.max.abs()).max_element()
    }

    /// The spawn points are used in turn.
    pub fn spawn_point(&self, turn: usize) -> Vec2 {
        self.spawns[turn % self.spawns.len()]
    }

    /// Where a zombie rises, given where the survivors are.
    pub fn rising_point(&self, survivors: &[Vec2], rng: &mut impl Rng) -> Vec2 {
        let flaw = |place: &Vec2| {
            let nearest = survivors
                .iter()
                .map(|survivor| survivor.distance(*place))
                .fold(f32::MAX, f32::min);
            // Too near is much worse than too far.
            (nearest - RISING_DISTANCE).max(4.0 * (RISING_DISTANCE - nearest))
        };
        let places = (0..RISING_TRIES).map(|_| match self.lairs.choose(rng) {
            Some(&lair) => lair,
            None => self.level.random_ground(rng),
        });
        places
            .min_by(|a, b| flaw(a).total_cmp(&flaw(b)))
            .unwrap_or(self.spawns[0])
    }
}

fn level_of(map: &Map, settings: &Settings) -> Result<Level, LoadError> {
    let layer = Some(settings.walls.as_str()).filter(|name| !name.is_empty());
    let is_marker = |object: &Object| object.is("spawn") || object.is("lair");
    let walls = Walls::find_with(map, layer, |object| is_marker(object).then_some(false))?;
    Level::from_walls(&walls, settings.metres_per_tile).map_err(|error| match error {
        LevelError::Unreadable(error) => error.into(),
        LevelError::NoGround => {
            let sources: Vec<_> = walls.sources().map(ToString::to_string).collect();
            LoadError::new(format_args!(
                "{}: {error}; they were taken from {}",
                map.file(),
                sources.join(", ")
            ))
        }
        _ => LoadError::new(format_args!("{}: {error}", map.file())),
    })
}

/// A few places in the middle of the largest open area, far enough apart for a body at each.
fn middle_of(level: &Level) -> Vec<Vec2> {
    let middle = level.ground().sum::<Vec2>() / level.ground().len() as f32;
    let mut places: Vec<_> = level.ground().collect();
    places.sort_by(|a, b| {
        a.distance_squared(middle)
            .total_cmp(&b.distance_squared(middle))
    });
    let mut spawns: Vec<Vec2> = Vec::new();
    for place in places {
        if spawns.len() < FALLBACK_SPAWNS
            && spawns
                .iter()
                .all(|spawn| spawn.distance(place) >= 2.0 * BODY_RADIUS)
        {
            spawns.push(place);
        }
    }
    spawns
}
