//! Objects, placed where the editor draws them.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, Vec2};

use super::source::{SourceObject, SourceShape, Tileset};
use super::{Properties, Tile};
use crate::error::{Error, Result};
use crate::text::same_name;
use crate::{Rect, limits};

/// An object, with its template, its tile's defaults, its rotation and its layer's offset all applied.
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
    /// Where it was drawn, in tiles: a box's four corners, a polygon's or a line's points, points round a curve,
    /// or a single point. Never empty.
    pub outline: Vec<Vec2>,
    /// How far it is turned, in radians, clockwise on screen. The outline includes this already.
    pub rotation: f32,
    /// Whether it is shown.
    pub visible: bool,
    /// Its custom properties, over those of its template and its tile.
    pub properties: Properties,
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
        Rect::around(self.outline.iter().copied()).unwrap_or(Rect { min: Vec2::ZERO, max: Vec2::ZERO })
    }

    /// The middle of that box, in tiles.
    pub fn centre(&self) -> Vec2 {
        self.bounds().centre()
    }

    /// Places `source`, whose tile (if it has one) comes from `tileset`. `offset` and `tile_size` are in pixels.
    pub(super) fn place(
        source: SourceObject,
        tileset: Option<(u32, &Tileset)>,
        offset: DVec2,
        tile_size: DVec2,
    ) -> Result<Self> {
        let mut class = source.class.unwrap_or_default();
        let mut properties = source.properties;
        let size = DVec2::new(source.width.unwrap_or(0.0), source.height.unwrap_or(0.0));
        let (shape, points) = match source.gid.and_then(Tile::from_gid) {
            Some(tile) => {
                let fallback = Tileset::of_size(tile_size);
                let (first_id, tileset) = tileset.unwrap_or((tile.id, &fallback));
                let details = tileset.tiles.get(&(tile.id - first_id));
                if let Some(details) = details {
                    properties.inherit(&details.properties);
                    if class.is_empty() {
                        class.clone_from(&details.class);
                    }
                }
                let image_size = details.and_then(|details| details.size).unwrap_or(tileset.tile_size);
                (Shape::Tile(tile), tile_corners(size, image_size, tileset))
            }
            None => drawn(source.shape, size),
        };

        let degrees = source.rotation.unwrap_or(0.0);
        let turn = turn_by(degrees);
        let anchor = source.position + offset;
        let outline: Vec<_> =
            points.iter().map(|&point| ((anchor + turn.rotate(point)) / tile_size).as_vec2()).collect();
        if !outline.iter().all(|point| point.abs().cmple(Vec2::splat(limits::COORDINATE_TILES as f32)).all()) {
            return Err(Error::too_large("tiles from the origin", limits::COORDINATE_TILES));
        }
        Ok(Self {
            id: source.id,
            name: source.name.unwrap_or_default(),
            class,
            shape,
            outline,
            rotation: (degrees % 360.0).to_radians() as f32,
            visible: source.visible.unwrap_or(true),
            properties,
        })
    }

    /// Roughly how many bytes it takes in memory.
    pub(super) fn weight(&self) -> usize {
        let text = if let Shape::Text(text) = &self.shape { text.len() } else { 0 };
        let outline = size_of_val(self.outline.as_slice());
        size_of::<Self>() + self.name.len() + self.class.len() + text + outline + self.properties.weight()
    }
}

/// A rotation that is exact for quarter turns, so that a turned box still lies on the grid.
fn turn_by(degrees: f64) -> DVec2 {
    let turn = DVec2::from_angle((degrees % 360.0).to_radians());
    if degrees % 90.0 == 0.0 { turn.round() } else { turn }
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
        Some(SourceShape::Capsule) => (Shape::Capsule, rounded(size, DVec2::splat(size.min_element() / 2.0))),
    }
}

/// A tile object hangs from the point that its tileset names, by default its bottom left corner.
fn tile_corners(size: DVec2, image_size: DVec2, tileset: &Tileset) -> Vec<DVec2> {
    let size = DVec2::select(size.cmpeq(DVec2::ZERO), image_size, size);
    let scale = size / image_size.max(DVec2::ONE);
    corners(tileset.drawing_offset * scale - tileset.anchor * size, size)
}

fn corners(min: DVec2, size: DVec2) -> Vec<DVec2> {
    [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y].map(|corner| min + corner * size).to_vec()
}

/// Points round a box whose corners are quarters of an ellipse with these radii.
fn rounded(size: DVec2, radii: DVec2) -> Vec<DVec2> {
    const STEPS_PER_CORNER: u32 = 4;
    let mut points = Vec::new();
    for (centre, quarter) in corners(radii, size - 2.0 * radii).into_iter().zip(0u32..) {
        points.extend((0..=STEPS_PER_CORNER).map(|step| {
            let quarters = f64::from(quarter) + f64::from(step) / f64::from(STEPS_PER_CORNER);
            centre + radii * DVec2::from_angle(PI + quarters * TAU / 4.0)
        }));
    }
    points
}
