//! The most that a map or a track may hold. Past any of these, reading stops with
//! [`ErrorKind::TooLarge`].
//!
//! [`ErrorKind::TooLarge`]: crate::ErrorKind::TooLarge

use crate::error::{Error, Result};

/// Bytes in a track, or in a map together with its tilesets and templates.
pub const FILE_BYTES: usize = 32 << 20;
/// Tilesets and templates that one map refers to.
pub const LINKED_FILES: usize = 1024;
/// XML nodes, XML attributes or JSON objects in one file.
pub const ELEMENTS: usize = 2_000_000;
/// Attributes on one XML element, and namespace declarations in one file.
pub const ATTRIBUTES: usize = 64;
/// Groups within groups, and properties within properties.
pub const DEPTH: usize = 32;
/// Cells in all of a map's tile layers, empty ones included, once decompressed.
pub const CELLS: usize = 32 << 20;
/// Bytes that a map's layers, objects and properties take in memory, counting a template once for
/// each use.
pub const OBJECT_BYTES: usize = 128 << 20;
/// Cells in a [`WallGrid`](crate::WallGrid): 4,096 by 4,096.
pub const GRID_CELLS: usize = 16 << 20;
/// Points in the outlines of a map's [`Walls`](crate::Walls), counting a tile's shapes once for
/// each use.
pub const WALL_POINTS: usize = 16 << 20;
/// Cells of a wall grid that are filled, counting each again for every wall over it.
pub const WALL_WORK: usize = 512 << 20;
/// How far from the origin anything on a map may lie, in tiles.
pub const COORDINATE_TILES: usize = 1 << 20;
/// Points on a track.
pub const TRACK_POINTS: usize = 200_000;
/// Bytes in one row of a track's table.
pub const TRACK_ROW_BYTES: usize = 64 << 10;
/// How far from the origin a track may reach, in metres. Within this, an `f32` resolves a
/// centimetre.
pub const TRACK_METRES: usize = 100_000;

/// What is left of one limit.
pub(crate) struct Allowance {
    what: &'static str,
    limit: usize,
    left: usize,
}

impl Allowance {
    pub fn new(what: &'static str, limit: usize) -> Self {
        Self {
            what,
            limit,
            left: limit,
        }
    }

    pub fn spend(&mut self, amount: usize) -> Result<()> {
        self.left = self
            .left
            .checked_sub(amount)
            .ok_or_else(|| Error::too_large(self.what, self.limit))?;
        Ok(())
    }
}
