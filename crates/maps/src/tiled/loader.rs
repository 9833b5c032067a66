//! Follows a map's links, flattens its groups and places its objects.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use glam::{DVec2, UVec2};

use super::files::Files;
use super::layer::Content;
use super::source::{Document, SourceContent, SourceLayer, SourceObject, Tileset, TilesetPlace, TilesetUse};
use super::{Budget, Layer, Map, Object, Tile, json, xml};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::text::line_of;

pub(super) fn load(path: &Path, text: &str, files: Files<'_>) -> Result<Map> {
    let (located, tilesets, templates) = Default::default();
    let mut loader = Loader { files, budget: Budget::new(), located, tilesets, templates };
    loader.map(path, text).map_err(|error| error.in_file(&path.display().to_string()))
}

/// Reads each linked file once, however often it is used.
struct Loader<'a> {
    files: Files<'a>,
    budget: Budget,
    /// Where each link leads, by its folder and its spelling.
    located: HashMap<(Option<PathBuf>, String), PathBuf>,
    tilesets: HashMap<PathBuf, Rc<Tileset>>,
    /// By their links, since only the map itself may use one.
    templates: HashMap<String, Rc<Template>>,
}

/// A file's tilesets, by the id of the first tile of each.
#[derive(Default)]
struct Tilesets(BTreeMap<u32, Rc<Tileset>>);

impl Tilesets {
    fn holding(&self, gid: u32) -> Option<(u32, &Tileset)> {
        self.0.range(..=Tile::from_gid(gid)?.id).next_back().map(|(&first_id, tileset)| (first_id, &**tileset))
    }
}

struct Template {
    object: SourceObject,
    tilesets: Tilesets,
}

/// The map that is being read.
struct Scope<'a> {
    path: &'a Path,
    text: &'a str,
    tile_size: DVec2,
    tilesets: Tilesets,
}

/// What a group passes on to its layers.
struct Group {
    prefix: String,
    visible: bool,
    offset: DVec2,
}

impl Loader<'_> {
    fn parse(&mut self, text: &str) -> Result<Document> {
        self.budget.text.spend(text.len())?;
        // By content, because editors and people give these files all sorts of extensions.
        match text.trim_start().chars().next() {
            Some('<') => xml::parse(text, &mut self.budget),
            Some('{') => json::parse(text, &mut self.budget),
            _ => Err(Error::malformed("is neither XML nor JSON, so it is not a Tiled file")
                .on_line(line_of(text, text.len() - text.trim_start().len()))),
        }
    }

    fn map(&mut self, path: &Path, text: &str) -> Result<Map> {
        let map = match self.parse(text)? {
            Document::Map(map) => map,
            other => return Err(other.is_not("map")),
        };
        if map.tile_size.min_element() == 0 || map.size.is_some_and(|size| size.min_element() == 0) {
            return Err(Error::malformed("the map's width, height, tilewidth and tileheight must be above 0"));
        }
        if map.size.unwrap_or(UVec2::ZERO).max_element() as usize > limits::COORDINATE_TILES {
            return Err(Error::too_large("tiles from the origin", limits::COORDINATE_TILES));
        }
        let tilesets = self.tilesets(map.tilesets, path, text)?;
        let scope = Scope { path, text, tile_size: map.tile_size.as_dvec2(), tilesets };
        let mut layers = Vec::new();
        let top = Group { prefix: String::new(), visible: true, offset: DVec2::ZERO };
        self.flatten(map.layers, &top, &scope, &mut layers)?;
        Ok(Map {
            file: path.display().to_string(),
            size: map.size,
            tile_size: map.tile_size,
            properties: map.properties,
            layers,
        })
    }

    fn flatten(
        &mut self,
        sources: Vec<SourceLayer>,
        group: &Group,
        scope: &Scope,
        layers: &mut Vec<Layer>,
    ) -> Result<()> {
        for SourceLayer { name, visible, offset, properties, content } in sources {
            let path = format!("{}{name}", group.prefix);
            self.budget.memory.spend(path.len())?;
            let (visible, offset) = (visible && group.visible, offset + group.offset);
            let offset_tiles = (offset / scope.tile_size).as_vec2();
            if offset_tiles.abs().max_element() > limits::COORDINATE_TILES as f32 {
                let error = Error::too_large("tiles from the origin", limits::COORDINATE_TILES);
                return Err(error.within(format_args!("layer {}", quoted(&name))));
            }
            let content = match content {
                SourceContent::Tiles(chunks) => Content::Tiles(chunks),
                SourceContent::Objects(objects) => {
                    let place = |source: SourceObject| {
                        let (id, at) = (source.id, source.at);
                        self.object(source, offset, scope)
                            .map_err(|error| error.within(format_args!("object {id}")).on_line(line_of(scope.text, at)))
                    };
                    Content::Objects(objects.into_iter().map(place).collect::<Result<_>>()?)
                }
                SourceContent::Group(children) => {
                    self.flatten(children, &Group { prefix: path + "/", visible, offset }, scope, layers)?;
                    continue;
                }
            };
            layers.push(Layer { name, path, visible, offset: offset_tiles, properties, content });
        }
        Ok(())
    }

    fn object(&mut self, mut source: SourceObject, offset: DVec2, scope: &Scope) -> Result<Object> {
        let template = source.template.take().map(|link| self.template(link, scope.path)).transpose()?;
        let tilesets = match &template {
            Some(template) if source.gid.is_none() => &template.tilesets,
            _ => &scope.tilesets,
        };
        if let Some(template) = &template {
            // Charged before the copy, which takes time even where the object keeps none of it.
            self.budget.memory.spend(template.object.weight())?;
            source.inherit(&template.object);
        }
        let tileset = source.gid.and_then(|gid| tilesets.holding(gid));
        let object = Object::place(source, tileset, offset, scope.tile_size)?;
        self.budget.memory.spend(object.weight())?;
        Ok(object)
    }

    fn template(&mut self, link: String, from: &Path) -> Result<Rc<Template>> {
        if let Some(template) = self.templates.get(&link) {
            return Ok(Rc::clone(template));
        }
        let path = self.locate(from, &link)?;
        let template = self.linked(&path, "template", |loader, document, text| {
            let Document::Template(template) = document else { return Err(document.is_not("template")) };
            if let Some(inner) = &template.object.template {
                let cause =
                    format!("this template includes {}; a template cannot include itself or another", quoted(inner));
                return Err(Error::new(ErrorKind::Unsupported, cause).on_line(line_of(text, template.object.at)));
            }
            let tilesets = loader.tilesets(template.tileset, &path, text)?;
            Ok(Rc::new(Template { object: template.object, tilesets }))
        })?;
        self.templates.insert(link, Rc::clone(&template));
        Ok(template)
    }

    fn tilesets(&mut self, uses: impl IntoIterator<Item = TilesetUse>, from: &Path, text: &str) -> Result<Tilesets> {
        let mut tilesets = Tilesets::default();
        for TilesetUse { first_id, place, at } in uses {
            let tileset = match place {
                TilesetPlace::Embedded(tileset) => Rc::new(tileset),
                TilesetPlace::File(link) => {
                    let tileset = self.locate(from, &link).and_then(|path| self.tileset_file(path));
                    tileset.map_err(|error| error.on_line(line_of(text, at)))?
                }
            };
            tilesets.0.insert(first_id, tileset);
        }
        Ok(tilesets)
    }

    fn tileset_file(&mut self, path: PathBuf) -> Result<Rc<Tileset>> {
        if let Some(tileset) = self.tilesets.get(&path) {
            return Ok(Rc::clone(tileset));
        }
        let tileset = self.linked(&path, "tileset", |_, document, _| match document {
            Document::Tileset(tileset) => Ok(Rc::new(tileset)),
            other => Err(other.is_not("tileset")),
        })?;
        self.tilesets.insert(path, Rc::clone(&tileset));
        Ok(tileset)
    }

    /// Each spelling counts as a file, since finding it may mean listing a folder.
    fn locate(&mut self, from: &Path, link: &str) -> Result<PathBuf> {
        Ok(match self.located.entry((from.parent().map(Path::to_owned), link.to_owned())) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                self.budget.files.spend(1)?;
                new.insert(self.files.locate(from, link)).clone()
            }
        })
    }

    /// Reads a linked file. If it is missing the link is at fault; after that, the file itself.
    fn linked<T>(
        &mut self,
        path: &Path,
        what: &str,
        build: impl FnOnce(&mut Self, Document, &str) -> Result<T>,
    ) -> Result<T> {
        let name = path.display().to_string();
        let text = self.files.read(path).map_err(|error| error.within(format_args!("{what} {name}")))?;
        self.parse(&text).and_then(|document| build(self, document, &text)).map_err(|error| error.in_file(&name))
    }
}
