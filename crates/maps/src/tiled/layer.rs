//! A map's layers.

use glam::{IVec2, Vec2};

use super::{Object, Properties};

/// A tile layer or an object layer. Groups are flattened into their layers, and image layers are
/// left out.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Layer {
    /// Its name in the editor.
    pub name: String,
    /// Its name after those of its groups, as in `Cave/Walls`.
    pub path: String,
    /// Whether it and all its groups are shown. Wall layers are often hidden, so this changes
    /// nothing else.
    pub visible: bool,
    /// How far it and its groups are shifted, in tiles. Objects include this already; cells do not.
    pub offset: Vec2,
    /// Its custom properties.
    pub properties: Properties,
    /// Whether it or its nearest marked group is marked as solid, or as open.
    pub(crate) mark: Option<bool>,
    pub(super) content: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Content {
    Tiles(Vec<Chunk>),
    Objects(Vec<Object>),
}

/// A rectangle of cells, row by row. A finite map's layer is one chunk.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Chunk {
    pub origin: IVec2,
    pub width: usize,
    pub gids: Vec<u32>,
}

impl Layer {
    /// Whether it holds tiles rather than objects.
    pub fn is_tile_layer(&self) -> bool {
        matches!(self.content, Content::Tiles(_))
    }

    /// Every cell that is not empty, with its column and row. On an infinite map these can be
    /// negative.
    pub fn tiles(&self) -> impl Iterator<Item = (IVec2, Tile)> {
        let chunks = if let Content::Tiles(chunks) = &self.content {
            chunks.as_slice()
        } else {
            &[]
        };
        chunks.iter().flat_map(|chunk| {
            chunk.gids.iter().enumerate().filter_map(|(index, &gid)| {
                let tile = Tile::from_gid(gid)?;
                Some((
                    chunk.origin
                        + IVec2::new((index % chunk.width) as i32, (index / chunk.width) as i32),
                    tile,
                ))
            })
        })
    }

    /// Its objects, in the file's order.
    pub fn objects(&self) -> &[Object] {
        if let Content::Objects(objects) = &self.content {
            objects
        } else {
            &[]
        }
    }
}

/// A tile, as placed in a cell or as an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// Its number among all the map's tilesets, from 1, without the flip flags.
    pub id: u32,
    /// Mirrored left to right.
    pub flipped_horizontally: bool,
    /// Mirrored top to bottom.
    pub flipped_vertically: bool,
    /// With x and y swapped, before the other two flips. The editor makes quarter turns from this.
    pub flipped_diagonally: bool,
}

impl Tile {
    pub(super) fn from_gid(gid: u32) -> Option<Self> {
        // The fourth flag is for hexagonal maps, but can be left over in any.
        let id = gid & 0x0FFF_FFFF;
        (id != 0).then_some(Self {
            id,
            flipped_horizontally: gid & (1 << 31) != 0,
            flipped_vertically: gid & (1 << 30) != 0,
            flipped_diagonally: gid & (1 << 29) != 0,
        })
    }
}
