//! Maps from the Tiled editor.
//!
//! `xml` and `json` each turn a file into the types in `source`; `loader` follows the links between
//! files and builds the public [`Map`].

mod cells;
mod files;
mod json;
mod layer;
mod loader;
mod marks;
mod object;
mod properties;
mod source;
mod tilesets;
mod xml;

use std::path::Path;

use glam::{IVec2, UVec2};

use self::files::Files;
pub use self::layer::{Layer, Tile};
pub(crate) use self::marks::mentions_walls;
pub use self::object::{Object, Shape};
pub use self::properties::{Properties, Value};
use self::tilesets::Tilesets;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits::{self, Allowance};
use crate::text::{self, same_name};
use crate::walls::list;

/// An orthogonal Tiled map, read from TMX or TMJ.
///
/// Positions are in tiles, with +x to the right and +y down as in the editor: cell (2, 3) spans 2
/// to 3 and 3 to 4.
#[derive(Debug, Clone)]
pub struct Map {
    file: String,
    is_infinite: bool,
    extent: (IVec2, UVec2),
    tile_size: UVec2,
    properties: Properties,
    layers: Vec<Layer>,
    tilesets: Tilesets,
}

impl Map {
    /// Reads a map from disk, with the tilesets and templates that it refers to. Images are not
    /// needed.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = text::read(path).map_err(|error| error.in_file(&path.display().to_string()))?;
        loader::load(path, &text, Files::Disk)
    }

    /// Reads a map that refers to no other file. `name` is for messages.
    pub fn parse(name: &str, content: impl AsRef<[u8]>) -> Result<Self> {
        Self::parse_with(name, content, &[])
    }

    /// Reads a map whose tilesets and templates are among `files`, each a name and its text. Links
    /// are taken from the folder in `name`, and the disk is never touched.
    pub fn parse_with(
        name: &str,
        content: impl AsRef<[u8]>,
        files: &[(&str, &str)],
    ) -> Result<Self> {
        let text = text::decode(content.as_ref()).map_err(|error| error.in_file(name))?;
        loader::load(Path::new(name), &text, Files::Embedded(files))
    }

    /// The path or name that it was read under.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The size of a tile in the editor, in pixels.
    pub fn tile_size(&self) -> UVec2 {
        self.tile_size
    }

    /// Whether the editor lets it grow in every direction.
    pub fn is_infinite(&self) -> bool {
        self.is_infinite
    }

    /// Its top left cell, and its size in cells. An infinite map reaches as far as tiles are
    /// painted on any layer.
    pub fn extent(&self) -> (IVec2, UVec2) {
        self.extent
    }

    /// Its custom properties.
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// Its tile layers and object layers, from the bottom up.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(crate) fn tilesets(&self) -> &Tilesets {
        &self.tilesets
    }

    /// The objects of all its layers.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.layers.iter().flat_map(Layer::objects)
    }

    /// The tile layer with this name or [path](Layer::path), in any letter case. An exact path
    /// comes first.
    ///
    /// It is an error if there is none, or if several fit equally well; the message lists the
    /// choices.
    pub fn tile_layer(&self, name: &str) -> Result<&Layer> {
        let tile_layers = || self.layers.iter().filter(|layer| layer.is_tile_layer());
        let fits: [&dyn Fn(&Layer) -> bool; 2] = [&|layer| layer.path == name, &|layer| {
            same_name(&layer.path, name) || same_name(&layer.name, name)
        }];
        for fits in fits {
            match tile_layers()
                .filter(|layer| fits(layer))
                .collect::<Vec<_>>()
                .as_slice()
            {
                [] => {}
                [layer] => return Ok(layer),
                several => {
                    let cause = format!(
                        "{} could be any of the layers {}",
                        quoted(name),
                        paths(several.iter().copied())
                    );
                    return Err(Error::new(ErrorKind::Ambiguous, cause).in_file(&self.file));
                }
            }
        }

        let mut cause = format!("there is no tile layer named {}", quoted(name));
        if self.layers.iter().any(|layer| same_name(&layer.name, name)) {
            cause += ", only an object layer";
        } else if let Some(near) = misspelt(name, tile_layers()) {
            cause += &format!(" (did you mean {}?)", quoted(&near.name));
        }
        if tile_layers().next().is_some() {
            cause += &format!("; the tile layers are {}", paths(tile_layers()));
        }
        Err(Error::new(ErrorKind::NoSuchLayer, cause).in_file(&self.file))
    }
}

/// The layer whose name was probably meant.
pub(crate) fn misspelt<'a>(
    typed: &str,
    layers: impl IntoIterator<Item = &'a Layer>,
) -> Option<&'a Layer> {
    layers.into_iter().find(|layer| {
        // The distance costs the product of the lengths.
        let may_be = typed.len() <= 64 && typed.len().abs_diff(layer.name.len()) <= 2;
        may_be && strsim::osa_distance(&typed.to_lowercase(), &layer.name.to_lowercase()) <= 2
    })
}

fn paths<'a>(layers: impl Iterator<Item = &'a Layer>) -> String {
    list(&layers.map(|layer| quoted(&layer.path)).collect::<Vec<_>>())
}

/// What one map, with all its linked files, may still use.
struct Budget {
    text: Allowance,
    files: Allowance,
    cells: Allowance,
    memory: Allowance,
}

impl Budget {
    fn new() -> Self {
        Self {
            text: Allowance::new("bytes in the map and its linked files", limits::FILE_BYTES),
            files: Allowance::new("linked files", limits::LINKED_FILES),
            cells: Allowance::new("cells", limits::CELLS),
            memory: Allowance::new("bytes of objects and properties", limits::OBJECT_BYTES),
        }
    }

    /// Makes room for one more `T`.
    fn hold<T>(&mut self) -> Result<()> {
        self.memory.spend(size_of::<T>())
    }
}
