//! A map's tilesets, and what of each tile is solid.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec2, IVec2, Vec2};

use super::Tile;
use super::source::{TileDetails, Tileset};
use crate::outline::Outline;

/// A file's tilesets, by the id of the first tile of each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tilesets(BTreeMap<u32, Arc<Tileset>>);

/// What a tileset says about running into one of its tiles.
#[derive(Clone, Debug, Default)]
pub(crate) struct Collider {
    /// Whether the tile's properties or its class call it solid, or open.
    pub mark: Option<bool>,
    /// What was drawn on it in the collision editor, in fractions of its image.
    pub shapes: Vec<Outline>,
}

impl Collider {
    pub fn is_solid(&self) -> bool {
        self.mark.unwrap_or(!self.shapes.is_empty())
    }
}

/// Where the editor draws a tile's image.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub tile: Tile,
    /// In tiles, clockwise from the top left.
    pub corners: [Vec2; 4],
}

impl Placement {
    /// Where one of the tile's shapes is on the map.
    pub fn place(&self, shape: &Outline) -> Outline {
        let [top_left, top_right, _, bottom_left] = self.corners;
        shape.map(|mut point| {
            if self.tile.flipped_diagonally {
                point = Vec2::new(point.y, point.x);
            }
            if self.tile.flipped_horizontally {
                point.x = 1.0 - point.x;
            }
            if self.tile.flipped_vertically {
                point.y = 1.0 - point.y;
            }
            top_left + (top_right - top_left) * point.x + (bottom_left - top_left) * point.y
        })
    }
}

impl Tilesets {
    pub(super) fn insert(&mut self, first_id: u32, tileset: Arc<Tileset>) {
        self.0.insert(first_id, tileset);
    }

    /// The tileset that a tile comes from, and anything that it says about that tile.
    pub(super) fn holding(&self, tile: Tile) -> Option<(&Tileset, Option<&TileDetails>)> {
        let (first_id, tileset) = self.0.range(..=tile.id).next_back()?;
        Some((tileset, tileset.tiles.get(&(tile.id - first_id))))
    }

    pub fn collider(&self, tile: Tile) -> Option<&Collider> {
        let (_, details) = self.holding(tile)?;
        Some(&details?.collider)
    }

    /// An image that is larger than its cell stands on the cell's bottom left corner. `cell_size`
    /// is in pixels.
    pub fn placement(&self, tile: Tile, cell: IVec2, cell_size: DVec2) -> Placement {
        let fallback = Tileset::of_size(cell_size);
        let (tileset, details) = self.holding(tile).unwrap_or((&fallback, None));
        let image_size = tileset.image_size(details);
        let scale = tileset.scaling.factors(image_size, cell_size);
        let mut size = image_size * scale;
        let margin = if tileset.scaling.fits_cell {
            (cell_size - size) / 2.0
        } else {
            DVec2::ZERO
        };
        if tile.flipped_diagonally {
            size = DVec2::new(size.y, size.x);
        }
        let shift = tileset.drawing_offset * scale + DVec2::new(margin.x, -margin.y - size.y);
        let top_left = cell.as_dvec2() + DVec2::Y + shift / cell_size;
        let corners = [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y];
        Placement {
            tile,
            corners: corners.map(|corner| (top_left + corner * size / cell_size).as_vec2()),
        }
    }
}
