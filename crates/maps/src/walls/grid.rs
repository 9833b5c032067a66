//! A grid of walls in metres, for games seen from above.

use std::io::Read;

use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use glam::{IVec2, UVec2, Vec2};

use super::areas;
use crate::error::{Error, Result};
use crate::{Map, Rect, Walls, limits};

const MAGIC: [u8; 4] = *b"TWG1";

/// Square cells, each a wall or open. Everything outside the grid is wall.
///
/// Positions are in metres: a map's own, multiplied by the metres per tile, so +y is down on
/// screen. Cells are counted from the grid's top left corner, which on an infinite map need not be
/// the origin.
#[derive(Debug, Clone, PartialEq)]
pub struct WallGrid {
    pub(super) corner: Vec2,
    pub(super) cell_size: f32,
    pub(super) size: UVec2,
    /// One bit for each cell, row by row.
    pub(super) bits: Vec<u8>,
}

impl WallGrid {
    /// The [`Walls`] in the layer named `layer`, as finely as they need.
    pub fn new(map: &Map, layer: &str, metres_per_tile: f32) -> Result<Self> {
        Walls::find(map, Some(layer))?.grid(metres_per_tile, limits::GRID_CELLS)
    }

    /// Makes a grid of `size` cells with its corner at the origin, asking `is_wall` about each
    /// cell.
    pub fn from_fn(
        size: UVec2,
        cell_size: f32,
        mut is_wall: impl FnMut(IVec2) -> bool,
    ) -> Result<Self> {
        let mut grid = Self::open(Vec2::ZERO, cell_size, size)?;
        for cell in grid.cells().filter(|&cell| is_wall(cell)) {
            grid.build_wall(cell);
        }
        Ok(grid)
    }

    pub(super) fn open(corner: Vec2, cell_size: f32, size: UVec2) -> Result<Self> {
        if !(0.000_1..=1000.0).contains(&cell_size) {
            return Err(Error::malformed(format!(
                "a cell must be from 0.0001 to 1000 metres, not {cell_size}"
            )));
        }
        if !corner.is_finite() || size.min_element() == 0 {
            return Err(Error::malformed("the map has no cells to play on"));
        }
        let count = (size.x as usize).saturating_mul(size.y as usize);
        if count > limits::GRID_CELLS {
            return Err(Error::too_large(
                "cells in the wall grid",
                limits::GRID_CELLS,
            ));
        }
        Ok(Self {
            corner,
            cell_size,
            size,
            bits: vec![0; count.div_ceil(8)],
        })
    }

    pub(super) fn build_wall(&mut self, cell: IVec2) {
        if let Some(index) = self.index_of(cell) {
            self.bits[index / 8] |= 1 << (index % 8);
        }
    }

    /// How many columns and rows it has.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// The side of a cell, in metres.
    pub fn cell_size(&self) -> f32 {
        self.cell_size
    }

    /// The ground that it covers.
    pub fn bounds(&self) -> Rect {
        self.span(IVec2::ZERO, self.size.as_ivec2())
    }

    /// Every cell, row by row.
    pub fn cells(&self) -> impl Iterator<Item = IVec2> + use<> {
        let size = self.size.as_ivec2();
        (0..size.y).flat_map(move |y| (0..size.x).map(move |x| IVec2::new(x, y)))
    }

    /// A cell's place in [`cells`](Self::cells), for a game's own tables; `None` outside the grid.
    pub fn index_of(&self, cell: IVec2) -> Option<usize> {
        let inside = cell.min_element() >= 0 && cell.as_uvec2().cmplt(self.size).all();
        inside.then(|| cell.y as usize * self.size.x as usize + cell.x as usize)
    }

    /// The cell that holds `position`. Any position outside the grid, or not finite, gives a cell
    /// just outside it.
    pub fn cell_at(&self, position: Vec2) -> IVec2 {
        if !position.is_finite() {
            return IVec2::NEG_ONE;
        }
        ((position - self.corner) / self.cell_size)
            .floor()
            .as_ivec2()
            .clamp(IVec2::NEG_ONE, self.size.as_ivec2())
    }

    /// The middle of a cell.
    pub fn centre_of(&self, cell: IVec2) -> Vec2 {
        self.corner + (cell.as_vec2() + 0.5) * self.cell_size
    }

    /// Whether a cell is a wall, or outside the grid.
    pub fn is_wall(&self, cell: IVec2) -> bool {
        self.index_of(cell)
            .is_none_or(|index| self.bits[index / 8] & (1 << (index % 8)) != 0)
    }

    /// The ground from the corner of cell `first` to the corner of cell `end`.
    pub(super) fn span(&self, first: IVec2, end: IVec2) -> Rect {
        Rect {
            min: self.corner + first.as_vec2() * self.cell_size,
            max: self.corner + end.as_vec2() * self.cell_size,
        }
    }

    /// The cells of the largest area that is connected side to side, row by row. Empty if all is
    /// wall.
    pub fn largest_open_area(&self) -> Vec<IVec2> {
        areas::largest_open_area(self)
    }

    /// Rectangles that cover the walls exactly, without overlapping: each row's runs, joined
    /// downwards where they match. For drawing, and for games that collide with boxes.
    pub fn rectangles(&self) -> Vec<Rect> {
        areas::rectangles(self)
    }

    /// The grid in the form that [`from_bytes`](Self::from_bytes) reads: a short header and a
    /// compressed bit per cell.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [
            self.corner.x.to_bits(),
            self.corner.y.to_bits(),
            self.cell_size.to_bits(),
            self.size.x,
            self.size.y,
        ];
        let mut bytes = MAGIC.to_vec();
        bytes.extend(header.iter().flat_map(|word| word.to_le_bytes()));
        ZlibEncoder::new(self.bits.as_slice(), Compression::default())
            .read_to_end(&mut bytes)
            .expect("compressing from memory to memory cannot fail");
        bytes
    }

    /// The grid that [`to_bytes`](Self::to_bytes) wrote. Any other bytes give an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::malformed("these bytes are not a wall grid");
        let (header, packed) = bytes
            .strip_prefix(&MAGIC)
            .and_then(<[u8]>::split_first_chunk::<20>)
            .ok_or_else(damaged)?;
        let [x, y, cell_size, width, height] =
            std::array::from_fn(|word| u32::from_le_bytes(header.as_chunks().0[word]));
        let corner = Vec2::new(f32::from_bits(x), f32::from_bits(y));
        let mut grid = Self::open(corner, f32::from_bits(cell_size), UVec2::new(width, height))?;

        let mut decoder = ZlibDecoder::new(packed);
        decoder.read_exact(&mut grid.bits).map_err(|_| damaged())?;
        // Reading past the end is what makes the decoder test its checksum.
        match decoder.read(&mut [0]) {
            Ok(0) => Ok(grid),
            _ => Err(damaged()),
        }
    }
}

pub(super) fn check_scale(metres_per_tile: f32) -> Result<()> {
    if (0.001..=1000.0).contains(&metres_per_tile) {
        return Ok(());
    }
    Err(Error::malformed(format!(
        "metres per tile must be from 0.001 to 1000, not {metres_per_tile}"
    )))
}
