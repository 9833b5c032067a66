//! Follows a map's links, flattens its groups and places its objects.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use glam::{DVec2, IVec2, UVec2};

use super::files::Files;
use super::layer::Content;
use super::marks::mark;
use super::object::{Setting, describe};
use super::source::{
    Document, SourceContent, SourceLayer, SourceObject, SourceTemplate, Tileset, TilesetPlace,
    TilesetUse,
};
use super::tilesets::Tilesets;
use super::{Budget, Layer, Map, Object, json, xml};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::text::line_of;

pub(super) fn load(path: &Path, text: &str, files: Files<'_>) -> Result<Map> {
    let mut loader = Loader {
        files,
        budget: Budget::new(),
        located: HashMap::new(),
        tilesets: HashMap::new(),
        templates: HashMap::new(),
        shape_templates: HashMap::new(),
    };
    loader
        .map(path, text)
        .map_err(|error| error.in_file(&path.display().to_string()))
}

/// Reads each linked file once, however often it is used.
struct Loader<'a> {
    files: Files<'a>,
    budget: Budget,
    /// Where each link leads, by its folder and its spelling.
    located: HashMap<(Option<PathBuf>, String), PathBuf>,
    tilesets: HashMap<PathBuf, Arc<Tileset>>,
    /// Those that the map's objects use, by their links.
    templates: HashMap<String, Rc<Template>>,
    /// Those that tiles' collision shapes use. Their tilesets are not followed, which could lead
    /// round in a circle.
    shape_templates: HashMap<PathBuf, Rc<SourceObject>>,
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
    mark: Option<bool>,
}

impl Loader<'_> {
    fn parse(&mut self, text: &str) -> Result<Document> {
        self.budget.text.spend(text.len())?;
        // By content, because editors and people give these files all sorts of extensions.
        match text.trim_start().chars().next() {
            Some('<') => xml::parse(text, &mut self.budget),
            Some('{') => json::parse(text, &mut self.budget),
            _ => Err(
                Error::malformed("is neither XML nor JSON, so it is not a Tiled file")
                    .on_line(line_of(text, text.len() - text.trim_start().len())),
            ),
        }
    }

    fn map(&mut self, path: &Path, text: &str) -> Result<Map> {
        let map = match self.parse(text)? {
            Document::Map(map) => map,
            other => return Err(other.is_not("map")),
        };
        if map.tile_size.min_element() == 0 || map.size.is_some_and(|size| size.min_element() == 0)
        {
            return Err(Error::malformed(
                "the map's width, height, tilewidth and tileheight must be above 0",
            ));
        }
        if map.size.unwrap_or(UVec2::ZERO).max_element() as usize > limits::COORDINATE_TILES {
            return Err(Error::too_large(
                "tiles from the origin",
                limits::COORDINATE_TILES,
            ));
        }
        let tilesets = self.tilesets(map.tilesets, path, text)?;
        let scope = Scope {
            path,
            text,
            tile_size: map.tile_size.as_dvec2(),
            tilesets,
        };
        let mut layers = Vec::new();
        let top = Group {
            prefix: String::new(),
            visible: true,
            offset: DVec2::ZERO,
            mark: None,
        };
        self.flatten(map.layers, &top, &scope, &mut layers)?;
        Ok(Map {
            file: path.display().to_string(),
            is_infinite: map.size.is_none(),
            extent: map
                .size
                .map_or_else(|| painted_extent(&layers), |size| (IVec2::ZERO, size)),
            tile_size: map.tile_size,
            properties: map.properties,
            layers,
            tilesets: scope.tilesets,
        })
    }

    fn flatten(
        &mut self,
        sources: Vec<SourceLayer>,
        group: &Group,
        scope: &Scope,
        layers: &mut Vec<Layer>,
    ) -> Result<()> {
        for SourceLayer {
            name,
            class,
            visible,
            offset,
            properties,
            content,
        } in sources
        {
            // Walls are chosen by these names, so a garbled one must not pass.
            if name.contains(char::REPLACEMENT_CHARACTER) {
                return Err(Error::malformed(format!(
                    "the layer name {} is not UTF-8; save it as UTF-8",
                    quoted(&name)
                )));
            }
            let path = format!("{}{name}", group.prefix);
            self.budget.memory.spend(path.len())?;
            let visible = visible && group.visible;
            let offset = offset + group.offset;
            let mark = mark(&name, &class, &properties).or(group.mark);
            let offset_tiles = (offset / scope.tile_size).as_vec2();
            if offset_tiles.abs().max_element() > limits::COORDINATE_TILES as f32 {
                let error = Error::too_large("tiles from the origin", limits::COORDINATE_TILES);
                return Err(error.within(format_args!("layer {}", quoted(&name))));
            }
            let content = match content {
                SourceContent::Tiles(chunks) => Content::Tiles(chunks),
                SourceContent::Objects(objects) => {
                    let setting = Setting {
                        layer_path: path.as_str().into(),
                        offset,
                        tile_size: scope.tile_size,
                    };
                    let place = |source: SourceObject| {
                        let SourceObject {
                            id, position, at, ..
                        } = source;
                        let name = source.name.clone().unwrap_or_default();
                        self.object(source, &setting, scope).map_err(|error| {
                            error
                                .within(describe(id, &name, position, &path))
                                .on_line(line_of(scope.text, at))
                        })
                    };
                    Content::Objects(objects.into_iter().map(place).collect::<Result<_>>()?)
                }
                SourceContent::Group(children) => {
                    self.flatten(
                        children,
                        &Group {
                            prefix: path + "/",
                            visible,
                            offset,
                            mark,
                        },
                        scope,
                        layers,
                    )?;
                    continue;
                }
            };
            layers.push(Layer {
                name,
                path,
                visible,
                offset: offset_tiles,
                properties,
                mark,
                content,
            });
        }
        Ok(())
    }

    fn object(
        &mut self,
        mut source: SourceObject,
        setting: &Setting,
        scope: &Scope,
    ) -> Result<Object> {
        let template = source
            .template
            .take()
            .map(|link| self.template(link, scope.path))
            .transpose()?;
        let tilesets = match &template {
            Some(template) if source.gid.is_none() => &template.tilesets,
            _ => &scope.tilesets,
        };
        if let Some(template) = &template {
            // Charged before the copy, which takes time even where the object keeps none of it.
            self.budget.memory.spend(template.object.weight())?;
            source.inherit(&template.object);
        }
        let object = Object::place(source, tilesets, setting)?;
        self.budget.memory.spend(object.weight())?;
        Ok(object)
    }

    fn template(&mut self, link: String, from: &Path) -> Result<Rc<Template>> {
        if let Some(template) = self.templates.get(&link) {
            return Ok(Rc::clone(template));
        }
        let path = self.locate(from, &link)?;
        let template = self.linked(&path, "template", |loader, document, text| {
            let template = as_template(document, text)?;
            let tilesets = loader.tilesets(template.tileset, &path, text)?;
            Ok(Rc::new(Template {
                object: template.object,
                tilesets,
            }))
        })?;
        self.templates.insert(link, Rc::clone(&template));
        Ok(template)
    }

    fn tilesets(
        &mut self,
        uses: impl IntoIterator<Item = TilesetUse>,
        from: &Path,
        text: &str,
    ) -> Result<Tilesets> {
        let mut tilesets = Tilesets::default();
        for TilesetUse {
            first_id,
            place,
            at,
        } in uses
        {
            let tileset = match place {
                TilesetPlace::Embedded(tileset) => self.with_colliders(tileset, from, text)?,
                TilesetPlace::File(link) => {
                    let tileset = self
                        .locate(from, &link)
                        .and_then(|path| self.tileset_file(path));
                    tileset.map_err(|error| error.on_line(line_of(text, at)))?
                }
            };
            tilesets.insert(first_id, tileset);
        }
        Ok(tilesets)
    }

    fn tileset_file(&mut self, path: PathBuf) -> Result<Arc<Tileset>> {
        if let Some(tileset) = self.tilesets.get(&path) {
            return Ok(Arc::clone(tileset));
        }
        let tileset = self.linked(&path, "tileset", |loader, document, text| match document {
            Document::Tileset(tileset) => loader.with_colliders(tileset, &path, text),
            other => Err(other.is_not("tileset")),
        })?;
        self.tilesets.insert(path, Arc::clone(&tileset));
        Ok(tileset)
    }

    /// Works out what is solid in each tile of a tileset that is written in the file `from`.
    fn with_colliders(
        &mut self,
        mut tileset: Tileset,
        from: &Path,
        text: &str,
    ) -> Result<Arc<Tileset>> {
        for (id, details) in &mut tileset.tiles {
            details.collider.mark = mark("", &details.class, &details.properties);
            let image_size = details.size.unwrap_or(tileset.tile_size).max(DVec2::ONE);
            let setting = Setting {
                layer_path: Arc::default(),
                offset: DVec2::ZERO,
                tile_size: image_size,
            };
            for source in std::mem::take(&mut details.shapes) {
                let at = source.at;
                let shape = self.shape(source, &setting, from).map_err(|error| {
                    error
                        .within(format_args!("a collision shape of tile {id}"))
                        .on_line(line_of(text, at))
                })?;
                if shape.has_extent() && shape.mark != Some(false) {
                    details.collider.shapes.extend(shape.solid_outlines());
                }
            }
        }
        Ok(Arc::new(tileset))
    }

    fn shape(
        &mut self,
        mut source: SourceObject,
        setting: &Setting,
        from: &Path,
    ) -> Result<Object> {
        if let Some(link) = source.template.take() {
            let path = self.locate(from, &link)?;
            let template = self.shape_template(path)?;
            self.budget.memory.spend(template.weight())?;
            source.inherit(&template);
        }
        let shape = Object::place(source, &Tilesets::default(), setting)?;
        self.budget.memory.spend(shape.weight())?;
        Ok(shape)
    }

    fn shape_template(&mut self, path: PathBuf) -> Result<Rc<SourceObject>> {
        if let Some(template) = self.shape_templates.get(&path) {
            return Ok(Rc::clone(template));
        }
        let template = Rc::new(
            self.linked(&path, "template", |_, document, text| {
                as_template(document, text)
            })?
            .object,
        );
        self.shape_templates.insert(path, Rc::clone(&template));
        Ok(template)
    }

    /// Each spelling counts as a file, since finding it may mean listing a folder.
    fn locate(&mut self, from: &Path, link: &str) -> Result<PathBuf> {
        Ok(
            match self
                .located
                .entry((from.parent().map(Path::to_owned), link.to_owned()))
            {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    self.budget.files.spend(1)?;
                    new.insert(self.files.locate(from, link)).clone()
                }
            },
        )
    }

    /// Reads a linked file. If it is missing the link is at fault; after that, the file itself.
    fn linked<T>(
        &mut self,
        path: &Path,
        what: &str,
        build: impl FnOnce(&mut Self, Document, &str) -> Result<T>,
    ) -> Result<T> {
        let name = path.display().to_string();
        let text = self
            .files
            .read(path)
            .map_err(|error| error.within(format_args!("{what} {name}")))?;
        self.parse(&text)
            .and_then(|document| build(self, document, &text))
            .map_err(|error| error.in_file(&name))
    }
}

fn as_template(document: Document, text: &str) -> Result<SourceTemplate> {
    let Document::Template(template) = document else {
        return Err(document.is_not("template"));
    };
    if let Some(inner) = &template.object.template {
        let cause = format!(
            "this template includes {}; a template cannot include itself or another",
            quoted(inner)
        );
        return Err(
            Error::new(ErrorKind::Unsupported, cause).on_line(line_of(text, template.object.at))
        );
    }
    Ok(*template)
}

fn painted_extent(layers: &[Layer]) -> (IVec2, UVec2) {
    let painted = layers
        .iter()
        .flat_map(Layer::tiles)
        .map(|(cell, _)| (cell, cell + 1));
    let (min, max) = painted
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or_default();
    (min, (max - min).as_uvec2())
}
