//! What a Tiled file says, in the same terms for XML and JSON, before its links are followed.
//! Lengths are in pixels.

use std::borrow::Cow;
use std::collections::BTreeMap;

use glam::{DVec2, IVec2, UVec2};

use super::Properties;
use super::tilesets::Collider;
use crate::error::{Error, ErrorKind, Result, quoted};

/// Any file that Tiled writes.
pub(super) enum Document {
    Map(SourceMap),
    Tileset(Tileset),
    Template(Box<SourceTemplate>),
}

impl Document {
    /// The error for a file that should have been something else.
    pub fn is_not(&self, wanted: &str) -> Error {
        let found = match self {
            Self::Map(_) => "map",
            Self::Tileset(_) => "tileset",
            Self::Template(_) => "template",
        };
        Error::malformed(format!("is a Tiled {found}, not a {wanted}"))
    }
}

pub(super) struct SourceMap {
    /// In tiles; `None` for an infinite map.
    pub size: Option<UVec2>,
    pub tile_size: UVec2,
    pub properties: Properties,
    pub tilesets: Vec<TilesetUse>,
    pub layers: Vec<SourceLayer>,
}

pub(super) struct SourceTemplate {
    pub tileset: Option<TilesetUse>,
    pub object: SourceObject,
}

pub(super) struct TilesetUse {
    pub first_id: u32,
    pub place: TilesetPlace,
    /// The byte of the file at which it is written.
    pub at: usize,
}

pub(super) enum TilesetPlace {
    Embedded(Tileset),
    File(String),
}

/// The parts of a tileset that affect tile objects and walls.
#[derive(Debug)]
pub(super) struct Tileset {
    pub tile_size: DVec2,
    /// The point of a tile object that its position names, as fractions of its size from its top
    /// left.
    pub anchor: DVec2,
    pub drawing_offset: DVec2,
    pub scaling: Scaling,
    pub tiles: BTreeMap<u32, TileDetails>,
}

impl Tileset {
    pub fn of_size(tile_size: DVec2) -> Self {
        Self {
            tile_size,
            anchor: DVec2::Y,
            drawing_offset: DVec2::ZERO,
            scaling: Scaling::default(),
            tiles: BTreeMap::new(),
        }
    }

    pub fn image_size(&self, details: Option<&TileDetails>) -> DVec2 {
        details
            .and_then(|details| details.size)
            .unwrap_or(self.tile_size)
    }
}

/// How a tileset's images are sized in a tile layer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scaling {
    pub fits_cell: bool,
    keeps_aspect: bool,
}

impl Scaling {
    /// From a tileset's `tilerendersize` and `fillmode`.
    pub fn new(render_size: Option<&str>, fill_mode: Option<&str>) -> Self {
        Self {
            fits_cell: render_size == Some("grid"),
            keeps_aspect: fill_mode == Some("preserve-aspect-fit"),
        }
    }

    pub fn factors(self, image_size: DVec2, cell_size: DVec2) -> DVec2 {
        let stretch = if self.fits_cell {
            cell_size / image_size.max(DVec2::ONE)
        } else {
            DVec2::ONE
        };
        if self.keeps_aspect {
            DVec2::splat(stretch.min_element())
        } else {
            stretch
        }
    }
}

#[derive(Debug)]
pub(super) struct TileDetails {
    pub class: String,
    /// Set in a collection of images, whose tiles differ in size.
    pub size: Option<DVec2>,
    pub properties: Properties,
    /// Its collision shapes, which may use templates. The loader turns them into its `collider`.
    pub shapes: Vec<SourceObject>,
    pub collider: Collider,
}

pub(super) struct SourceLayer {
    pub name: String,
    pub class: String,
    pub visible: bool,
    pub offset: DVec2,
    pub properties: Properties,
    pub content: SourceContent,
}

pub(super) enum SourceContent {
    Tiles(Vec<super::layer::Chunk>),
    Objects(Vec<SourceObject>),
    Group(Vec<SourceLayer>),
}

/// A chunk's cells, still encoded.
pub(super) struct EncodedChunk<'a> {
    pub origin: IVec2,
    pub size: UVec2,
    pub cells: EncodedCells<'a>,
}

pub(super) enum EncodedCells<'a> {
    Listed(Vec<u32>),
    Csv(Cow<'a, str>),
    Base64 {
        text: Cow<'a, str>,
        compression: &'a str,
    },
}

/// An object. What is `None` comes from its template, if it has one.
#[derive(Debug)]
pub(super) struct SourceObject {
    pub id: u32,
    pub position: DVec2,
    pub template: Option<String>,
    pub name: Option<String>,
    pub class: Option<String>,
    pub width: Option<f64>,
    pub height: Option<f64>,
    pub rotation: Option<f64>,
    pub gid: Option<u32>,
    pub visible: Option<bool>,
    pub shape: Option<SourceShape>,
    pub properties: Properties,
    /// The byte of the file at which it is written.
    pub at: usize,
}

impl SourceObject {
    pub fn inherit(&mut self, template: &Self) {
        self.name = self.name.take().or_else(|| template.name.clone());
        self.class = self
            .class
            .take()
            .filter(|class| !class.is_empty())
            .or_else(|| template.class.clone());
        self.shape = self.shape.take().or_else(|| template.shape.clone());
        self.width = self.width.or(template.width);
        self.height = self.height.or(template.height);
        self.rotation = self.rotation.or(template.rotation);
        self.gid = self.gid.or(template.gid);
        self.visible = self.visible.or(template.visible);
        self.properties.inherit(&template.properties);
    }

    /// Roughly how many bytes an object that inherits from this one copies.
    pub fn weight(&self) -> usize {
        let shape = match &self.shape {
            Some(SourceShape::Polygon(points) | SourceShape::Polyline(points)) => {
                size_of_val(points.as_slice())
            }
            Some(SourceShape::Text(text)) => text.len(),
            _ => 0,
        };
        shape + self.properties.weight()
    }
}

/// Any shape but a rectangle, which the files leave unmarked.
#[derive(Clone, Debug)]
pub(super) enum SourceShape {
    Ellipse,
    Capsule,
    Point,
    Polygon(Vec<DVec2>),
    Polyline(Vec<DVec2>),
    Text(String),
}

pub(super) fn check_orientation(orientation: &str) -> Result<()> {
    if orientation.trim().eq_ignore_ascii_case("orthogonal") {
        return Ok(());
    }
    let cause = format!(
        "the map's orientation is {}; only orthogonal maps are supported",
        quoted(orientation)
    );
    Err(Error::new(ErrorKind::Unsupported, cause))
}

/// A tileset's `objectalignment`, as [`Tileset::anchor`].
pub(super) fn anchor(alignment: Option<&str>) -> Result<DVec2> {
    let (x, y) = match alignment.unwrap_or("unspecified") {
        "topleft" => (0.0, 0.0),
        "top" => (0.5, 0.0),
        "topright" => (1.0, 0.0),
        "left" => (0.0, 0.5),
        "center" => (0.5, 0.5),
        "right" => (1.0, 0.5),
        "bottomleft" | "unspecified" => (0.0, 1.0),
        "bottom" => (0.5, 1.0),
        "bottomright" => (1.0, 1.0),
        other => {
            return Err(Error::malformed(format!(
                "{} is not an object alignment",
                quoted(other)
            )));
        }
    };
    Ok(DVec2::new(x, y))
}
