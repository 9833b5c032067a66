//! What `tickwire check` says about a map or a track.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::error::Result;
use crate::walls::list;
use crate::{Map, Track, WallSource, Walls, limits, text};

/// What a file holds. It serialises as one object whose `kind` is `map` or `track`, and prints as a
/// few lines.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Summary {
    /// A Tiled map.
    #[non_exhaustive]
    Map {
        /// Its width in tiles; for an infinite map, of what is painted.
        width: u32,
        /// Its height in tiles, likewise.
        height: u32,
        /// Whether it is infinite.
        infinite: bool,
        /// Its tile layers from the bottom up, those within groups too.
        layers: Vec<LayerSummary>,
        /// How many objects it has, in all layers.
        objects: usize,
        /// What a game would take as its walls.
        walls: WallsSummary,
    },
    /// A race track.
    #[non_exhaustive]
    Track {
        /// How many different points it has.
        points: usize,
        /// The length of a lap, to the millimetre.
        length_m: f64,
        /// The road's width at its narrowest.
        min_width_m: f64,
        /// The road's width at its widest.
        max_width_m: f64,
    },
}

/// One tile layer in a [`Summary`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LayerSummary {
    /// Its name.
    pub name: String,
    /// How many of its cells are not empty.
    pub tiles: usize,
}

/// A map's [`Walls`] in a [`Summary`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WallsSummary {
    /// What was taken.
    pub taken: Vec<WallSource>,
    /// The share of the map that it covers, from 0 to 1. `None` if there is a `problem`.
    pub solid_share: Option<f64>,
    /// Layers that were not taken, but may be meant as walls.
    pub candidates: Vec<WallSource>,
    /// Why a game could not use these walls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl WallsSummary {
    fn of(map: &Map, layer: Option<&str>) -> Result<Self> {
        let walls = Walls::survey(map, layer, &|_| None)?;
        let solid_share = walls
            .ensure_clear()
            .and_then(|()| walls.grid(1.0, limits::GRID_CELLS))
            .map(|grid| {
                let solid = grid.cells().filter(|&cell| grid.is_wall(cell)).count();
                (solid as f64 / f64::from(grid.size().element_product()) * 1e4).round() / 1e4
            });
        Ok(Self {
            taken: walls.sources().cloned().collect(),
            solid_share: solid_share.as_ref().ok().copied(),
            candidates: walls.candidates().to_vec(),
            problem: solid_share.err().map(|error| error.cause().to_owned()),
        })
    }
}

impl fmt::Display for WallsSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let taken = if self.taken.is_empty() {
            "none".to_owned()
        } else {
            list(&self.taken)
        };
        write!(f, "walls: {taken}")?;
        if let Some(share) = self.solid_share {
            write!(f, "; {:.1}% of the map is solid", share * 100.0)?;
        }
        if let Some(problem) = &self.problem {
            write!(f, "; {problem}")?;
        }
        if !self.taken.is_empty() && !self.candidates.is_empty() {
            write!(f, "\n  not taken as walls: {}", list(&self.candidates))?;
        }
        Ok(())
    }
}

impl Summary {
    /// Sums up a map whose walls are in the named layer, or by default whatever it marks.
    pub fn of_map(map: &Map, walls: Option<&str>) -> Result<Self> {
        Ok(Self::with_walls(map, WallsSummary::of(map, walls)?))
    }

    /// Whether a file's extension, in any letter case, is one that maps or tracks have.
    pub fn recognises(path: impl AsRef<Path>) -> bool {
        has_extension(
            path.as_ref(),
            &["tmx", "tmj", "xml", "json", "csv", "tsv", "txt"],
        )
    }

    /// Reads a map or a track, whichever the file holds.
    pub fn of_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let is_markup =
            || text::read(path).is_ok_and(|text| text.trim_start().starts_with(['<', '{']));
        if has_extension(path, &["tmx", "tmj", "xml", "json"]) || is_markup() {
            Map::load(path).map(|map| Self::from(&map))
        } else {
            Track::load(path).map(|track| Self::from(&track))
        }
    }

    fn with_walls(map: &Map, walls: WallsSummary) -> Self {
        let (_, size) = map.extent();
        let tile_layers = map.layers().iter().filter(|layer| layer.is_tile_layer());
        Self::Map {
            width: size.x,
            height: size.y,
            infinite: map.is_infinite(),
            layers: tile_layers
                .map(|layer| LayerSummary {
                    name: layer.name.clone(),
                    tiles: layer.tiles().count(),
                })
                .collect(),
            objects: map.objects().count(),
            walls,
        }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| {
        extensions
            .iter()
            .any(|extension| found.eq_ignore_ascii_case(extension))
    })
}

impl From<&Map> for Summary {
    fn from(map: &Map) -> Self {
        // Only a layer's name can be wrong.
        Self::with_walls(map, WallsSummary::of(map, None).unwrap_or_default())
    }
}

impl From<&Track> for Summary {
    fn from(track: &Track) -> Self {
        let to_millimetre = |metres: f32| (f64::from(metres) * 1000.0).round() / 1000.0;
        let widths = || {
            track
                .points()
                .iter()
                .map(|point| point.width_left + point.width_right)
        };
        Self::Track {
            points: track.points().len(),
            length_m: to_millimetre(track.length()),
            min_width_m: to_millimetre(widths().fold(f32::INFINITY, f32::min)),
            max_width_m: to_millimetre(widths().fold(0.0, f32::max)),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        match self {
            Self::Map {
                width,
                height,
                infinite,
                layers,
                objects,
                walls,
            } => {
                let kind = if *infinite {
                    "an infinite map, painted over"
                } else {
                    "a map of"
                };
                write!(
                    f,
                    "{kind} {width} by {height} tiles, with {objects} object{}",
                    plural(*objects)
                )?;
                layers.iter().try_for_each(|LayerSummary { name, tiles }| {
                    write!(f, "\n  layer {name:?}: {tiles} tile{}", plural(*tiles))
                })?;
                write!(f, "\n  {walls}")
            }
            Self::Track {
                points,
                length_m,
                min_width_m,
                max_width_m,
            } => {
                write!(
                    f,
                    "a track of {points} points, {length_m:.1} m long and {min_width_m:.1} to {max_width_m:.1} m wide"
                )
            }
        }
    }
}
