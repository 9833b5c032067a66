//! A map's walls, however they were drawn.
//!
//! `choice` decides which layers, tiles and objects are walls, [`Walls`] places them, and `raster`
//! turns their outlines into the cells of a [`WallGrid`].

mod areas;
mod choice;
mod collision;
mod grid;
mod raster;

use glam::{IVec2, UVec2, Vec2};

use self::choice::Part;
pub(crate) use self::choice::list;
pub use self::choice::{WallForm, WallSource};
pub use self::grid::WallGrid;
use crate::error::{Error, Result};
use crate::limits::{self, Allowance};
use crate::outline::{Outline, is_whole};
use crate::{Map, Object, Rect};

/// The finest that a tile is divided, on each axis.
const MAX_CELLS_PER_TILE: u32 = 8;
/// How thick a line is as a box, in tiles.
const LINE_THICKNESS: f32 = 1.0 / MAX_CELLS_PER_TILE as f32;

/// The walls of a [`Map`]: painted tiles, tiles that their tileset marks as colliding, and shapes
/// in object layers.
#[derive(Debug)]
pub struct Walls<'a> {
    map: &'a Map,
    parts: Vec<Part<'a>>,
    candidates: Vec<WallSource>,
}

/// One wall, in tiles.
enum Piece {
    /// A whole cell, with its layer's offset.
    Cell(IVec2, Vec2),
    /// A shape that came with a tile in a tile layer.
    OfTile(Outline),
    OfObject(Outline),
}

/// What a grid must cover, in tiles.
struct Frame {
    corner: Vec2,
    size: UVec2,
    /// Whether every wall is made of whole tiles.
    is_on_grid: bool,
}

impl<'a> Walls<'a> {
    /// The walls in the named layer or group, or in several with commas between them. With no name,
    /// all that the map marks as solid.
    ///
    /// If it marks nothing but has layers that could be walls, the error lists them.
    pub fn find(map: &'a Map, layer: Option<&str>) -> Result<Self> {
        Self::find_with(map, layer, |_| None)
    }

    /// The same, for a game that has objects of its own. `is_wall` overrules the map for those that
    /// it knows.
    pub fn find_with(
        map: &'a Map,
        layer: Option<&str>,
        is_wall: impl Fn(&Object) -> Option<bool>,
    ) -> Result<Self> {
        let walls = Self::survey(map, layer, &is_wall)?;
        walls.ensure_clear()?;
        Ok(walls)
    }

    pub(crate) fn ensure_clear(&self) -> Result<()> {
        let is_clear = !self.parts.is_empty() || self.candidates.is_empty();
        if is_clear {
            Ok(())
        } else {
            Err(choice::unclear(self.map, &self.candidates))
        }
    }

    /// Finds them even where it is unclear which they are.
    pub(crate) fn survey(
        map: &'a Map,
        layer: Option<&str>,
        ruling: choice::Ruling<'_>,
    ) -> Result<Self> {
        let parts = match layer {
            Some(names) => choice::named(map, names, ruling)?,
            None => choice::marked(map, ruling),
        };
        Ok(Self {
            map,
            candidates: choice::candidates(map, &parts, ruling),
            parts,
        })
    }

    /// What was taken, from the bottom layer up.
    pub fn sources(&self) -> impl Iterator<Item = &WallSource> {
        self.parts.iter().map(|part| &part.source)
    }

    pub(crate) fn candidates(&self) -> &[WallSource] {
        &self.candidates
    }

    /// A grid with a cell for each tile if the walls are whole tiles. If not, each tile is divided
    /// 8 by 8, or 4 by 4 or 2 by 2 to stay within `max_cells`. No wall is then more than a cell out
    /// of place, and a thin one has no holes.
    pub fn grid(&self, metres_per_tile: f32, max_cells: usize) -> Result<WallGrid> {
        let frame = self.frame(|_| true)?;
        self.rasterise(
            &frame,
            frame.cells_per_tile(max_cells),
            metres_per_tile,
            |_| true,
        )
    }

    /// Boxes in metres, for games that collide with those. Objects that are rectangles, or level or
    /// upright lines, are exact. Slopes and curves become steps, which are made larger until there
    /// are at most `max_boxes`, if that can be.
    pub fn boxes(&self, metres_per_tile: f32, max_boxes: usize) -> Result<Vec<Rect>> {
        let mut exact = Vec::new();
        let mut needs_grid = false;
        self.for_each_piece(|piece| {
            match piece.boxes() {
                Some(boxes) => exact.extend(boxes),
                None => needs_grid = true,
            }
            Ok(())
        })?;
        let mut boxes = Vec::new();
        if needs_grid {
            let is_inexact = |piece: &Piece| piece.boxes().is_none();
            let frame = self.frame(is_inexact)?;
            let mut cells_per_tile = frame.cells_per_tile(limits::GRID_CELLS);
            loop {
                let grid = self.rasterise(&frame, cells_per_tile, metres_per_tile, is_inexact)?;
                boxes = grid.rectangles();
                if boxes.len() + exact.len() <= max_boxes || cells_per_tile == 1 {
                    break;
                }
                cells_per_tile /= 2;
            }
        }
        boxes.extend(exact.iter().map(|it| Rect {
            min: it.min * metres_per_tile,
            max: it.max * metres_per_tile,
        }));
        Ok(boxes)
    }

    fn frame(&self, is_wanted: impl Fn(&Piece) -> bool) -> Result<Frame> {
        let (first, size) = self.map.extent();
        let mut covered = (size.x > 0).then(|| Rect {
            min: first.as_vec2(),
            max: (first + size.as_ivec2()).as_vec2(),
        });
        let mut first_offset = None;
        let mut has_one_offset = true;
        let mut is_on_grid = true;
        self.for_each_piece(|piece| {
            let bounds = match piece {
                _ if !is_wanted(&piece) => return Ok(()),
                Piece::Cell(cell, offset) => {
                    has_one_offset &= *first_offset.get_or_insert(offset) == offset;
                    is_on_grid &= is_whole(offset);
                    Rect {
                        min: cell.as_vec2() + offset,
                        max: cell.as_vec2() + offset + 1.0,
                    }
                }
                Piece::OfTile(outline) | Piece::OfObject(outline) => {
                    has_one_offset = false;
                    is_on_grid &= outline.is_on_grid();
                    outline.bounds()
                }
            };
            if self.map.is_infinite() {
                covered = Rect::around(
                    covered
                        .iter()
                        .chain([&bounds])
                        .flat_map(|rect| [rect.min, rect.max]),
                );
            }
            Ok(())
        })?;
        // Tile layers that are all shifted alike take the grid with them.
        if has_one_offset {
            return Ok(Frame {
                corner: first.as_vec2() + first_offset.unwrap_or_default(),
                size,
                is_on_grid: true,
            });
        }
        let Rect { min, max } = covered.unwrap_or(Rect {
            min: Vec2::ZERO,
            max: Vec2::ZERO,
        });
        Ok(Frame {
            corner: min.floor(),
            size: (max.ceil() - min.floor()).as_uvec2(),
            is_on_grid,
        })
    }

    fn rasterise(
        &self,
        frame: &Frame,
        cells_per_tile: u32,
        metres_per_tile: f32,
        is_wanted: impl Fn(&Piece) -> bool,
    ) -> Result<WallGrid> {
        let scale = cells_per_tile as f32;
        let grid = grid::check_scale(metres_per_tile).and_then(|()| {
            WallGrid::open(
                frame.corner * metres_per_tile,
                metres_per_tile / scale,
                frame.size * cells_per_tile,
            )
        });
        let mut grid = grid.map_err(|error| error.in_file(self.map.file()))?;
        let mut work = Allowance::new("cells under walls that overlap", limits::WALL_WORK);
        let to_cells = |point: Vec2| (point - frame.corner) * scale;
        self.for_each_piece(|piece| match piece {
            _ if !is_wanted(&piece) => Ok(()),
            Piece::Cell(cell, offset) => {
                let first = to_cells(cell.as_vec2() + offset).round().as_ivec2();
                raster::fill_square(&mut grid, first, cells_per_tile, &mut work)
            }
            Piece::OfTile(outline) | Piece::OfObject(outline) => {
                raster::draw(&mut grid, &outline.map(to_cells), &mut work)
            }
        })?;
        Ok(grid)
    }

    /// Pieces are made as they are needed, since a small file can repeat a detailed tile millions
    /// of times.
    fn for_each_piece(&self, mut take: impl FnMut(Piece) -> Result<()>) -> Result<()> {
        let mut points = Allowance::new("points in the outlines of walls", limits::WALL_POINTS);
        let mut take = |piece: Piece| {
            if let Piece::OfTile(outline) | Piece::OfObject(outline) = &piece {
                points.spend(outline.points.len())?;
                let reach = Vec2::splat(limits::COORDINATE_TILES as f32);
                if !outline
                    .points
                    .iter()
                    .all(|point| point.abs().cmple(reach).all())
                {
                    return Err(Error::too_large(
                        "tiles from the origin",
                        limits::COORDINATE_TILES,
                    ));
                }
            }
            take(piece)
        };
        for part in &self.parts {
            let mut outlines = part
                .objects
                .iter()
                .flat_map(|object| object.solid_outlines());
            let taken = outlines.try_for_each(|outline| take(Piece::OfObject(outline)));
            taken
                .and_then(|()| self.for_each_tile(part, &mut take))
                .map_err(|error| error.in_file(self.map.file()))?;
        }
        Ok(())
    }

    fn for_each_tile(
        &self,
        part: &Part<'_>,
        take: &mut impl FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        let tilesets = self.map.tilesets();
        let offset = part.layer.offset;
        for (cell, tile) in part.layer.tiles() {
            match tilesets.collider(tile) {
                Some(collider) if collider.is_solid() => {
                    let mut placement =
                        tilesets.placement(tile, cell, self.map.tile_size().as_dvec2());
                    let fills_cell = placement.corners[0] == cell.as_vec2()
                        && placement.corners[2] == (cell + 1).as_vec2();
                    placement.corners = placement.corners.map(|corner| corner + offset);
                    if !collider.shapes.is_empty() {
                        collider
                            .shapes
                            .iter()
                            .try_for_each(|shape| take(Piece::OfTile(placement.place(shape))))?;
                    } else if fills_cell {
                        take(Piece::Cell(cell, offset))?;
                    } else {
                        take(Piece::OfTile(Outline {
                            points: placement.corners.into(),
                            is_filled: true,
                        }))?;
                    }
                }
                Some(collider) if collider.mark == Some(false) => {}
                _ if part.source.what == WallForm::Tiles => take(Piece::Cell(cell, offset))?,
                _ => {}
            }
        }
        Ok(())
    }
}

impl Piece {
    /// The boxes that it is made of, if it is an object's and needs no grid. Those of tiles are
    /// merged in one.
    fn boxes(&self) -> Option<Vec<Rect>> {
        let Self::OfObject(outline) = self else {
            return None;
        };
        let thick = |Rect { min, max }| {
            let is_line = (max - min).cmplt(Vec2::splat(LINE_THICKNESS / 16.0));
            Rect {
                min,
                max: Vec2::select(is_line, min + LINE_THICKNESS, max),
            }
        };
        if outline.is_box() {
            return Some(vec![thick(outline.bounds())]);
        }
        let lines = outline.edges().map(|(from, to)| {
            thick(Rect {
                min: from.min(to),
                max: from.max(to),
            })
        });
        (!outline.is_filled && outline.is_rectilinear()).then(|| lines.collect())
    }
}

impl Frame {
    fn cells_per_tile(&self, max_cells: usize) -> u32 {
        let tiles = u64::from(self.size.x) * u64::from(self.size.y);
        let mut cells_per_tile = if self.is_on_grid {
            1
        } else {
            MAX_CELLS_PER_TILE
        };
        while cells_per_tile > 1
            && tiles * u64::from(cells_per_tile.pow(2)) > max_cells.min(limits::GRID_CELLS) as u64
        {
            cells_per_tile /= 2;
        }
        cells_per_tile
    }
}
