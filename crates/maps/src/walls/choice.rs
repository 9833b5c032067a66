//! Which of a map's layers, tiles and objects are walls.

use std::fmt;

use serde::Serialize;

use crate::error::{Error, ErrorKind, Result, quoted};
use crate::text::same_name;
use crate::tiled::{mentions_walls, misspelt};
use crate::{Layer, Map, Object};

const MOST_LISTED: usize = 20;

/// What one layer adds to a map's [`Walls`](crate::Walls), or would if it were named.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WallSource {
    /// The layer's [path](Layer::path).
    pub layer: String,
    /// What is taken from it.
    pub what: WallForm,
    /// How many of those there are.
    pub count: usize,
}

/// A way to draw walls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WallForm {
    /// The painted cells of a tile layer.
    Tiles,
    /// Only those tiles that their tileset marks, by a property or with collision shapes.
    CollidingTiles,
    /// The shapes in an object layer.
    Shapes,
}

impl fmt::Display for WallSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.what {
            WallForm::Tiles => "tile",
            WallForm::CollidingTiles => "colliding tile",
            WallForm::Shapes => "shape",
        };
        let plural = if self.count == 1 { "" } else { "s" };
        write!(f, "{} ({} {noun}{plural})", quoted(&self.layer), self.count)
    }
}

/// A game's own word on whether an object is a wall.
pub(super) type Ruling<'a> = &'a dyn Fn(&Object) -> Option<bool>;

/// The walls in one layer.
#[derive(Debug)]
pub(super) struct Part<'a> {
    pub layer: &'a Layer,
    pub source: WallSource,
    /// Those of its objects that are walls.
    pub objects: Vec<&'a Object>,
}

/// How much of a layer is taken.
#[derive(Clone, Copy, PartialEq)]
enum Take {
    /// All that is not marked as open.
    All,
    /// What is marked as solid.
    Marked,
    /// Only the objects that the game rules in.
    Nothing,
}

/// What the map plainly marks. It is empty if the map marks nothing.
pub(super) fn marked<'a>(map: &'a Map, ruling: Ruling<'_>) -> Vec<Part<'a>> {
    let take = |layer: &Layer| match layer.mark {
        Some(true) => Take::All,
        Some(false) if layer.is_tile_layer() => Take::Nothing,
        _ => Take::Marked,
    };
    map.layers()
        .iter()
        .filter_map(|layer| part(map, layer, take(layer), ruling))
        .collect()
}

/// The layers that `names` asks for: one name, or several with commas between them.
pub(super) fn named<'a>(map: &'a Map, names: &str, ruling: Ruling<'_>) -> Result<Vec<Part<'a>>> {
    let mut chosen = layers_named(map, names)?;
    if chosen.iter().all(|is_chosen| !is_chosen) {
        for name in names.split(',').map(str::trim) {
            let more = layers_named(map, name)?;
            if !more.contains(&true) {
                return Err(no_such_layer(map, name));
            }
            chosen
                .iter_mut()
                .zip(more)
                .for_each(|(is_chosen, is_too)| *is_chosen |= is_too);
        }
    }
    let parts = map
        .layers()
        .iter()
        .zip(chosen)
        .filter_map(|(layer, is_chosen)| {
            part(
                map,
                layer,
                if is_chosen { Take::All } else { Take::Nothing },
                ruling,
            )
        });
    Ok(parts.collect())
}

/// The layers that may be meant as walls, beside those that were `taken`.
pub(super) fn candidates(map: &Map, taken: &[Part<'_>], ruling: Ruling<'_>) -> Vec<WallSource> {
    let area = area(map);
    let mut taken_layers = taken.iter().map(|part| part.layer).peekable();
    let others = map.layers().iter().filter(|&layer| {
        taken_layers
            .next_if(|next| std::ptr::eq(*next, layer))
            .is_none()
    });
    let likely = others.filter(|layer| {
        layer.mark != Some(false) && (taken.is_empty() || mentions_walls(&layer.path))
    });
    let sources = likely
        .filter_map(|layer| part(map, layer, Take::All, ruling))
        .map(|part| part.source);
    // A layer that is painted all over is the ground.
    sources
        .filter(|source| {
            source.count > 0 && (source.what != WallForm::Tiles || source.count < area)
        })
        .collect()
}

pub(super) fn unclear(map: &Map, candidates: &[WallSource]) -> Error {
    let cause = format!(
        "nothing is marked as a wall, so set `walls` to the layer that holds them: {}",
        list(candidates)
    );
    Error::new(ErrorKind::Ambiguous, cause).in_file(map.file())
}

pub(crate) fn list(items: &[impl ToString]) -> String {
    let mut shown: Vec<_> = items
        .iter()
        .take(MOST_LISTED)
        .map(ToString::to_string)
        .collect();
    shown.extend((items.len() > MOST_LISTED).then(|| "…".to_owned()));
    shown.join(", ")
}

/// `None` if the layer has nothing to do with walls. An empty layer of walls says that there are
/// none.
fn part<'a>(map: &Map, layer: &'a Layer, take: Take, ruling: Ruling<'_>) -> Option<Part<'a>> {
    let is_wall = |object: &&Object| {
        let by_map = match take {
            Take::All => object.mark != Some(false),
            Take::Marked => object.mark == Some(true),
            Take::Nothing => false,
        };
        object.has_extent() && ruling(object).unwrap_or(by_map)
    };
    let objects: Vec<_> = layer.objects().iter().filter(is_wall).collect();
    let (what, count) = if layer.is_tile_layer() {
        count_tiles(map, layer, take)
    } else {
        (WallForm::Shapes, objects.len())
    };
    let source = WallSource {
        layer: layer.path.clone(),
        what,
        count,
    };
    (count > 0 || take == Take::All).then_some(Part {
        layer,
        source,
        objects,
    })
}

fn count_tiles(map: &Map, layer: &Layer, take: Take) -> (WallForm, usize) {
    if take == Take::Nothing {
        return (WallForm::Tiles, 0);
    }
    let mut painted = 0;
    let mut colliding = 0;
    for (_, tile) in layer.tiles() {
        let collider = map.tilesets().collider(tile);
        painted += usize::from(collider.is_none_or(|collider| collider.mark != Some(false)));
        colliding += usize::from(collider.is_some_and(|collider| collider.is_solid()));
    }
    // A layer that is painted all over holds the ground too, and only the tileset tells the two
    // apart.
    let holds_ground = || colliding > 0 && layer.tiles().count() >= area(map);
    if take == Take::Marked || holds_ground() {
        (WallForm::CollidingTiles, colliding)
    } else {
        (WallForm::Tiles, painted)
    }
}

fn area(map: &Map) -> usize {
    let (_, size) = map.extent();
    (size.x as usize).saturating_mul(size.y as usize)
}

/// For each layer, whether the name is its own or its group's. Tile layers that share a name must
/// be told apart.
fn layers_named(map: &Map, name: &str) -> Result<Vec<bool>> {
    let tile_layer = match map.tile_layer(name) {
        Err(error) if error.kind() == ErrorKind::NoSuchLayer => None,
        found => Some(found?),
    };
    let is_named = |layer: &Layer| {
        if layer.is_tile_layer() {
            tile_layer.is_some_and(|found| std::ptr::eq(found, layer))
        } else {
            same_name(&layer.name, name) || same_name(&layer.path, name)
        }
    };
    if map.layers().iter().any(is_named) {
        return Ok(map.layers().iter().map(is_named).collect());
    }
    let is_in_group = |layer: &Layer| {
        let mut groups = layer
            .path
            .match_indices('/')
            .map(|(end, _)| &layer.path[..end]);
        groups.any(|path| {
            same_name(path, name)
                || path
                    .rsplit('/')
                    .next()
                    .is_some_and(|group| same_name(group, name))
        })
    };
    Ok(map.layers().iter().map(is_in_group).collect())
}

fn no_such_layer(map: &Map, name: &str) -> Error {
    let mut cause = format!("there is no layer named {}", quoted(name));
    if let Some(near) = misspelt(name, map.layers()) {
        cause += &format!(" (did you mean {}?)", quoted(&near.name));
    }
    let paths: Vec<_> = map
        .layers()
        .iter()
        .map(|layer| quoted(&layer.path))
        .collect();
    if !paths.is_empty() {
        cause += &format!("; the layers are {}", list(&paths));
    }
    Error::new(ErrorKind::NoSuchLayer, cause).in_file(map.file())
}
