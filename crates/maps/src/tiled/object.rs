//! Objects, placed where the editor draws them.

use std::f64::consts::{PI, TAU};
use std::fmt;
use std::sync::Arc;

use glam::{DVec2, Vec2};

use super::marks::mark;
use super::source::{SourceObject, SourceShape, Tileset};
use super::tilesets::{Placement, Tilesets};
use super::{Properties, Tile};
use crate::error::{Error, Result, quoted};
use crate::outline::Outline;
use crate::text::same_name;
use crate::{Rect, limits};

/// An object, with its template, its tile's defaults, its rotation and its layer's offset all
/// applied.
///
/// It prints as what the editor shows of it: `object 7 "ledge" in layer "Level"`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// Its id in the editor, by which properties refer to it.
    pub id: u32,
    /// Its name, which may be empty.
    pub name: String,
    /// Its class (its type, before Tiled 1.9), which may be empty.
    pub class: String,
    /// What was drawn.
    pub shape: Shape,
    /// Where it was drawn, in tiles: a box's four corners, a polygon's or a line's points, points
    /// round a curve, or a single point. Never empty.
    pub outline: Vec<Vec2>,
    /// How far it is turned, in radians, clockwise on screen. The outline includes this already.
    pub rotation: f32,
    /// Whether it is shown.
    pub visible: bool,
    /// Its custom properties, over those of its template and its tile.
    pub properties: Properties,
    /// Whether it or its tile is marked as solid, or as open.
    pub(crate) mark: Option<bool>,
    /// Its tile's collision shapes, on the map.
    tile_shapes: Vec<Outline>,
    layer_path: Arc<str>,
    /// As in the file, in pixels.
    position: DVec2,
}

/// The layer that objects are placed in. Lengths are in pixels.
pub(super) struct Setting {
    pub layer_path: Arc<str>,
    pub offset: DVec2,
    pub tile_size: DVec2,
}

/// How a message names an object. A file that the editor did not write may have no ids.
pub(super) fn describe(id: u32, name: &str, position: DVec2, layer_path: &str) -> String {
    let mut text = String::from("object");
    if id != 0 {
        text += &format!(" {id}");
    }
    if !name.is_empty() {
        text += &format!(" {}", quoted(name));
    }
    if id == 0 {
        text += &format!(" at ({}, {})", position.x as f32, position.y as f32);
    }
    if !layer_path.is_empty() {
        text += &format!(" in layer {}", quoted(layer_path));
    }
    text
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.name.is_empty() {
            &self.class
        } else {
            &self.name
        };
        f.write_str(&describe(self.id, name, self.position, &self.layer_path))
    }
}

/// The tool with which an [`Object`] was drawn.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// A rectangle.
    Rectangle,
    /// An ellipse.
    Ellipse,
    /// A rectangle with round ends.
    Capsule,
    /// A point.
    Point,
    /// A closed outline.
    Polygon,
    /// An open line.
    Polyline,
    /// A text box.
    Text(String),
    /// A tile. One that comes from a template is numbered as in the template's own tileset.
    Tile(Tile),
}

impl Object {
    /// Whether its class or its name is `word`, in any letter case.
    pub fn is(&self, word: &str) -> bool {
        same_name(&self.class, word) || same_name(&self.name, word)
    }

    /// The box round its outline, in tiles.
    pub fn bounds(&self) -> Rect {
        Rect::around(self.outline.iter().copied()).unwrap_or(Rect {
            min: Vec2::ZERO,
            max: Vec2::ZERO,
        })
    }

    /// The middle of that box, in tiles.
    pub fn centre(&self) -> Vec2 {
        self.bounds().centre()
    }

    /// Whether it could be a wall. Points, text and the empty boxes that a stray click leaves
    /// cannot.
    pub(crate) fn has_extent(&self) -> bool {
        !matches!(self.shape, Shape::Text(_)) && self.bounds().size() != Vec2::ZERO
    }

    /// What it covers as a wall: its tile's collision shapes if there are any, or else its own
    /// outline.
    pub(crate) fn solid_outlines(&self) -> Vec<Outline> {
        if !self.tile_shapes.is_empty() {
            return self.tile_shapes.clone();
        }
        vec![Outline {
            points: self.outline.clone(),
            is_filled: self.shape != Shape::Polyline,
        }]
    }

    /// Places `source`, whose tile (if it has one) comes from `tilesets`.
    pub(super) fn place(
        source: SourceObject,
        tilesets: &Tilesets,
        setting: &Setting,
    ) -> Result<Self> {
        let mut class = source.class.unwrap_or_default();
        let mut properties = source.properties;
        let size = DVec2::new(source.width.unwrap_or(0.0), source.height.unwrap_or(0.0));
        let tile = source.gid.and_then(Tile::from_gid);
        let (shape, points) = match tile {
            Some(tile) => {
                let fallback = Tileset::of_size(setting.tile_size);
                let (tileset, details) = tilesets.holding(tile).unwrap_or((&fallback, None));
                if let Some(details) = details {
                    properties.inherit(&details.properties);
                    if class.is_empty() {
                        class.clone_from(&details.class);
                    }
                }
                (
                    Shape::Tile(tile),
                    tile_corners(size, tileset.image_size(details), tileset),
                )
            }
            None => drawn(source.shape, size),
        };

        let degrees = source.rotation.unwrap_or(0.0);
        let turn = turn_by(degrees);
        let anchor = source.position + setting.offset;
        let outline: Vec<_> = points
            .iter()
            .map(|&point| ((anchor + turn.rotate(point)) / setting.tile_size).as_vec2())
            .collect();
        if !outline.iter().all(|point| {
            point
                .abs()
                .cmple(Vec2::splat(limits::COORDINATE_TILES as f32))
                .all()
        }) {
            return Err(Error::too_large(
                "tiles from the origin",
                limits::COORDINATE_TILES,
            ));
        }
        let tile_shapes = tile
            .map(|tile| tile_shapes(tile, tilesets, &outline))
            .unwrap_or_default();
        let name = source.name.unwrap_or_default();
        Ok(Self {
            id: source.id,
            mark: mark(&name, &class, &properties).or((!tile_shapes.is_empty()).then_some(true)),
            name,
            class,
            shape,
            outline,
            rotation: (degrees % 360.0).to_radians() as f32,
            visible: source.visible.unwrap_or(true),
            properties,
            tile_shapes,
            layer_path: Arc::clone(&setting.layer_path),
            position: source.position,
        })
    }

    /// Roughly how many bytes it takes in memory.
    pub(super) fn weight(&self) -> usize {
        let text = if let Shape::Text(text) = &self.shape {
            text.len()
        } else {
            0
        };
        let shapes = self
            .tile_shapes
            .iter()
            .map(|shape| size_of::<Outline>() + size_of_val(shape.points.as_slice()));
        let outline = size_of_val(self.outline.as_slice()) + shapes.sum::<usize>();
        size_of::<Self>()
            + self.name.len()
            + self.class.len()
            + text
            + outline
            + self.properties.weight()
    }
}

/// A rotation that is exact for quarter turns, so that a turned box still lies on the grid.
fn turn_by(degrees: f64) -> DVec2 {
    let turn = DVec2::from_angle((degrees % 360.0).to_radians());
    if degrees % 90.0 == 0.0 {
        turn.round()
    } else {
        turn
    }
}

/// A shape's points in pixels from its anchor, which for a box is its top left corner.
fn drawn(shape: Option<SourceShape>, size: DVec2) -> (Shape, Vec<DVec2>) {
    match shape {
        None => (Shape::Rectangle, corners(DVec2::ZERO, size)),
        Some(SourceShape::Text(text)) => (Shape::Text(text), corners(DVec2::ZERO, size)),
        Some(SourceShape::Point) => (Shape::Point, vec![DVec2::ZERO]),
        Some(SourceShape::Polygon(points)) => (Shape::Polygon, points),
        Some(SourceShape::Polyline(points)) => (Shape::Polyline, points),
        Some(SourceShape::Ellipse) => (Shape::Ellipse, rounded(size, size / 2.0)),
        Some(SourceShape::Capsule) => (
            Shape::Capsule,
            rounded(size, DVec2::splat(size.min_element() / 2.0)),
        ),
    }
}

/// A tile object hangs from the point that its tileset names, by default its bottom left corner.
fn tile_corners(size: DVec2, image_size: DVec2, tileset: &Tileset) -> Vec<DVec2> {
    let size = DVec2::select(size.cmpeq(DVec2::ZERO), image_size, size);
    let scale = size / image_size.max(DVec2::ONE);
    corners(tileset.drawing_offset * scale - tileset.anchor * size, size)
}

fn tile_shapes(tile: Tile, tilesets: &Tilesets, outline: &[Vec2]) -> Vec<Outline> {
    let (Some(collider), Ok(corners)) = (tilesets.collider(tile), outline.try_into()) else {
        return Vec::new();
    };
    let placement = Placement { tile, corners };
    collider
        .shapes
        .iter()
        .map(|shape| placement.place(shape))
        .collect()
}

fn corners(min: DVec2, size: DVec2) -> Vec<DVec2> {
    [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y]
        .map(|corner| min + corner * size)
        .to_vec()
}

/// Points round a box whose corners are quarters of an ellipse with these radii.
fn rounded(size: DVec2, radii: DVec2) -> Vec<DVec2> {
    const STEPS_PER_CORNER: u32 = 8;
    let mut points = Vec::new();
    for (centre, quarter) in corners(radii, size - 2.0 * radii).into_iter().zip(0u32..) {
        points.extend((0..=STEPS_PER_CORNER).map(|step| {
            let quarters = f64::from(quarter) + f64::from(step) / f64::from(STEPS_PER_CORNER);
            centre + radii * DVec2::from_angle(PI + quarters * TAU / 4.0)
        }));
    }
    points
}
