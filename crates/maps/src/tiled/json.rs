//! Reads Tiled's JSON files: TMJ, TSJ and TJ.

use std::borrow::Cow;

use glam::{DVec2, IVec2, UVec2};
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::layer::Chunk;
use super::source::{
    Document, EncodedCells, EncodedChunk, Scaling, SourceContent, SourceLayer, SourceMap,
    SourceObject, SourceShape, SourceTemplate, TileDetails, Tileset, TilesetPlace, TilesetUse,
    anchor, check_orientation,
};
use super::tilesets::Collider;
use super::{Budget, Properties, Value, cells};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::text::line_of;

/// Enough of a file to tell what it is.
#[derive(Deserialize)]
struct Heading<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    orientation: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct JsonMap<'a> {
    #[serde(default)]
    infinite: bool,
    width: u32,
    height: u32,
    tilewidth: u32,
    tileheight: u32,
    #[serde(default, borrow)]
    properties: Vec<JsonProperty<'a>>,
    #[serde(default, borrow)]
    tilesets: Vec<&'a RawValue>,
    #[serde(borrow)]
    layers: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct JsonTemplate<'a> {
    #[serde(borrow)]
    tileset: Option<&'a RawValue>,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct JsonTilesetUse {
    firstgid: u32,
    source: Option<String>,
}

#[derive(Deserialize)]
struct JsonTileset<'a> {
    tilewidth: u32,
    tileheight: u32,
    objectalignment: Option<String>,
    tileoffset: Option<JsonPoint>,
    tilerendersize: Option<String>,
    fillmode: Option<String>,
    #[serde(default, borrow)]
    tiles: Vec<JsonTile<'a>>,
}

#[derive(Deserialize)]
struct JsonTile<'a> {
    id: u32,
    #[serde(default, alias = "type")]
    class: String,
    width: Option<f64>,
    height: Option<f64>,
    imagewidth: Option<f64>,
    imageheight: Option<f64>,
    #[serde(default, borrow)]
    objectgroup: Option<JsonShapes<'a>>,
    #[serde(default, borrow)]
    properties: Vec<JsonProperty<'a>>,
}

#[derive(Deserialize)]
struct JsonShapes<'a> {
    #[serde(default, borrow)]
    objects: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct JsonLayer<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    class: String,
    visible: Option<bool>,
    #[serde(default)]
    offsetx: f64,
    #[serde(default)]
    offsety: f64,
    width: Option<u32>,
    height: Option<u32>,
    encoding: Option<String>,
    compression: Option<String>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    chunks: Option<Vec<JsonChunk<'a>>>,
    #[serde(default, borrow)]
    objects: Vec<&'a RawValue>,
    #[serde(default, borrow)]
    layers: Vec<&'a RawValue>,
    #[serde(default, borrow)]
    properties: Vec<JsonProperty<'a>>,
}

#[derive(Deserialize)]
struct JsonChunk<'a> {
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    #[serde(borrow)]
    data: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonObject<'a> {
    id: u32,
    x: f64,
    y: f64,
    template: Option<String>,
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    class: Option<String>,
    width: Option<f64>,
    height: Option<f64>,
    rotation: Option<f64>,
    gid: Option<u32>,
    visible: Option<bool>,
    ellipse: bool,
    capsule: bool,
    point: bool,
    polygon: Option<Vec<JsonPoint>>,
    polyline: Option<Vec<JsonPoint>>,
    text: Option<JsonText>,
    #[serde(borrow)]
    properties: Vec<JsonProperty<'a>>,
}

#[derive(Deserialize)]
struct JsonPoint {
    x: f64,
    y: f64,
}

#[derive(Deserialize)]
struct JsonText {
    #[serde(default)]
    text: String,
}

#[derive(Deserialize)]
struct JsonProperty<'a> {
    name: String,
    #[serde(default, rename = "type")]
    kind: String,
    #[serde(borrow)]
    value: &'a RawValue,
}

pub(super) fn parse(text: &str, budget: &mut Budget) -> Result<Document> {
    if text.matches('{').count() > limits::ELEMENTS {
        return Err(Error::too_large("JSON objects", limits::ELEMENTS));
    }
    let mut reader = Reader { text, budget };
    let heading: Heading = reader.read(text)?;
    if let Some(orientation) = heading.orientation.map(RawValue::get) {
        check_orientation(&reader.read::<String>(orientation)?)
            .map_err(|error| reader.blame(orientation, error))?;
    }
    match heading.kind.as_deref() {
        Some("tileset") => reader.tileset(text).map(Document::Tileset),
        Some("template") => reader
            .template()
            .map(|template| Document::Template(Box::new(template))),
        Some("map") | None => reader.map().map(Document::Map),
        Some(other) => Err(Error::malformed(format!(
            "is JSON, but its type is {}, not a map",
            quoted(other)
        ))),
    }
}

/// Reads a file part by part. Each part is a slice of the file's text, which is how an error finds
/// its line.
struct Reader<'a, 'b> {
    text: &'a str,
    budget: &'b mut Budget,
}

impl<'a> Reader<'a, '_> {
    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn blame(&self, part: &str, error: Error) -> Error {
        error.on_line(line_of(self.text, self.offset(part)))
    }

    fn read<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let message = error.to_string();
            let cause: String = message
                .rsplit_once(" at line ")
                .map_or(&*message, |(cause, _)| cause)
                .chars()
                .take(200)
                .collect();
            let line = line_of(self.text, self.offset(part)) + error.line().saturating_sub(1);
            Error::malformed(if error.is_data() {
                cause
            } else {
                format!("invalid JSON: {cause}")
            })
            .on_line(line)
        })
    }

    fn map(&mut self) -> Result<SourceMap> {
        let map: JsonMap = self.read(self.text)?;
        Ok(SourceMap {
            size: (!map.infinite).then_some(UVec2::new(map.width, map.height)),
            tile_size: UVec2::new(map.tilewidth, map.tileheight),
            properties: self.properties(map.properties)?,
            tilesets: map
                .tilesets
                .iter()
                .map(|part| self.tileset_use(part.get()))
                .collect::<Result<_>>()?,
            layers: self.layers(&map.layers, 0)?,
        })
    }

    fn template(&mut self) -> Result<SourceTemplate> {
        let template: JsonTemplate = self.read(self.text)?;
        Ok(SourceTemplate {
            tileset: template
                .tileset
                .map(|part| self.tileset_use(part.get()))
                .transpose()?,
            object: self.object(template.object.get())?,
        })
    }

    fn tileset_use(&mut self, part: &'a str) -> Result<TilesetUse> {
        self.budget.hold::<TilesetUse>()?;
        let JsonTilesetUse { firstgid, source } = self.read(part)?;
        let place = match source {
            Some(source) => TilesetPlace::File(source),
            None => TilesetPlace::Embedded(self.tileset(part)?),
        };
        Ok(TilesetUse {
            first_id: firstgid,
            place,
            at: self.offset(part),
        })
    }

    fn tileset(&mut self, part: &'a str) -> Result<Tileset> {
        let tileset: JsonTileset = self.read(part)?;
        let anchor =
            anchor(tileset.objectalignment.as_deref()).map_err(|error| self.blame(part, error))?;
        let tiles = tileset.tiles.into_iter().map(|tile| {
            let size = tile
                .width
                .zip(tile.height)
                .or(tile.imagewidth.zip(tile.imageheight))
                .map(DVec2::from);
            let shapes = self.objects(
                &tile
                    .objectgroup
                    .map(|group| group.objects)
                    .unwrap_or_default(),
            )?;
            let properties = self.properties(tile.properties)?;
            Ok((
                tile.id,
                TileDetails {
                    class: tile.class,
                    size,
                    properties,
                    shapes,
                    collider: Collider::default(),
                },
            ))
        });
        Ok(Tileset {
            tile_size: UVec2::new(tileset.tilewidth, tileset.tileheight).as_dvec2(),
            anchor,
            drawing_offset: tileset
                .tileoffset
                .map_or(DVec2::ZERO, |offset| DVec2::new(offset.x, offset.y)),
            scaling: Scaling::new(
                tileset.tilerendersize.as_deref(),
                tileset.fillmode.as_deref(),
            ),
            tiles: tiles.collect::<Result<_>>()?,
        })
    }

    fn layers(&mut self, parts: &[&'a RawValue], depth: usize) -> Result<Vec<SourceLayer>> {
        let mut found = Vec::new();
        for part in parts.iter().map(|part| part.get()) {
            if depth > limits::DEPTH {
                return Err(self.blame(
                    part,
                    Error::too_large("groups within groups", limits::DEPTH),
                ));
            }
            let layer: JsonLayer = self.read(part)?;
            let content = match layer.kind.as_str() {
                "tilelayer" => SourceContent::Tiles(self.chunks(&layer).map_err(|error| {
                    self.blame(part, error)
                        .within(format_args!("layer {}", quoted(&layer.name)))
                })?),
                "objectgroup" => SourceContent::Objects(self.objects(&layer.objects)?),
                "group" => SourceContent::Group(self.layers(&layer.layers, depth + 1)?),
                "imagelayer" => continue,
                other => {
                    return Err(self.blame(
                        part,
                        Error::malformed(format!("{} is not a type of layer", quoted(other))),
                    ));
                }
            };
            self.budget.hold::<SourceLayer>()?;
            found.push(SourceLayer {
                name: layer.name,
                class: layer.class,
                visible: layer.visible.unwrap_or(true),
                offset: DVec2::new(layer.offsetx, layer.offsety),
                properties: self.properties(layer.properties)?,
                content,
            });
        }
        Ok(found)
    }

    fn chunks(&mut self, layer: &JsonLayer<'a>) -> Result<Vec<Chunk>> {
        match (&layer.chunks, layer.data, layer.width.zip(layer.height)) {
            (Some(chunks), ..) => chunks
                .iter()
                .map(|chunk| self.chunk(layer, chunk))
                .collect(),
            (None, Some(data), Some((width, height))) => Ok(vec![self.chunk(
                layer,
                &JsonChunk {
                    x: 0,
                    y: 0,
                    width,
                    height,
                    data,
                },
            )?]),
            _ => Err(Error::malformed(
                "it needs either chunks, or data with a width and a height",
            )),
        }
    }

    fn chunk(&mut self, layer: &JsonLayer<'a>, chunk: &JsonChunk<'a>) -> Result<Chunk> {
        let data = chunk.data.get();
        let cells = match layer.encoding.as_deref().unwrap_or_default() {
            "" | "csv" => EncodedCells::Listed(self.read(data)?),
            "base64" => {
                let compression = layer.compression.as_deref().unwrap_or_default();
                EncodedCells::Base64 {
                    text: Cow::Owned(self.read(data)?),
                    compression,
                }
            }
            other => return Err(cells::unknown_encoding(other)),
        };
        let origin = IVec2::new(chunk.x, chunk.y);
        let size = UVec2::new(chunk.width, chunk.height);
        cells::decode(
            EncodedChunk {
                origin,
                size,
                cells,
            },
            &mut self.budget.cells,
        )
        .map_err(|error| self.blame(data, error))
    }

    fn objects(&mut self, parts: &[&'a RawValue]) -> Result<Vec<SourceObject>> {
        parts.iter().map(|part| self.object(part.get())).collect()
    }

    fn object(&mut self, part: &'a str) -> Result<SourceObject> {
        self.budget.hold::<SourceObject>()?;
        let object: JsonObject = self.read(part)?;
        let points = |points: Vec<JsonPoint>| match points.as_slice() {
            [] => Err(self.blame(
                part,
                Error::malformed("a polygon or polyline has no points"),
            )),
            points => Ok(points
                .iter()
                .map(|point| DVec2::new(point.x, point.y))
                .collect()),
        };
        let shapes = [
            object.ellipse.then_some(SourceShape::Ellipse),
            object.capsule.then_some(SourceShape::Capsule),
            object.point.then_some(SourceShape::Point),
            object
                .polygon
                .map(points)
                .transpose()?
                .map(SourceShape::Polygon),
            object
                .polyline
                .map(points)
                .transpose()?
                .map(SourceShape::Polyline),
            object.text.map(|text| SourceShape::Text(text.text)),
        ];
        Ok(SourceObject {
            id: object.id,
            position: DVec2::new(object.x, object.y),
            template: object.template,
            name: object.name,
            class: object.kind.or(object.class),
            width: object.width,
            height: object.height,
            rotation: object.rotation,
            gid: object.gid,
            visible: object.visible,
            shape: shapes.into_iter().flatten().next(),
            properties: self.properties(object.properties)?,
            at: self.offset(part),
        })
    }

    fn properties(&mut self, properties: Vec<JsonProperty<'a>>) -> Result<Properties> {
        let read = |property: JsonProperty<'a>| {
            let part = property.value.get();
            // In a list or a class, two bytes of text can make a whole value.
            let growth = if part.starts_with(['[', '{']) {
                size_of::<Json>() / 2
            } else {
                1
            };
            self.budget.memory.spend(part.len() * growth)?;
            let value = value(&property.kind, self.read(part)?, 0)
                .map_err(|error| self.blame(part, error))?;
            Ok((property.name, value))
        };
        properties.into_iter().map(read).collect()
    }
}

/// A property's value. The members of a class come with no `kind`.
fn value(kind: &str, json: Json, depth: usize) -> Result<Value> {
    if depth > limits::DEPTH {
        return Err(Error::too_large(
            "properties within properties",
            limits::DEPTH,
        ));
    }
    let item = |mut item: Json| match item.get_mut("value").map(Json::take) {
        Some(inner) => value(item["type"].as_str().unwrap_or_default(), inner, depth + 1),
        None => value("", item, depth + 1),
    };
    let member = |(name, json)| Ok((name, value("", json, depth + 1)?));
    match json {
        Json::Array(items) => items
            .into_iter()
            .map(item)
            .collect::<Result<_>>()
            .map(Value::List),
        Json::Object(members) => members
            .into_iter()
            .map(member)
            .collect::<Result<_>>()
            .map(Value::Class),
        Json::String(text) => Value::parse(kind, &text),
        Json::Bool(flag) => Ok(Value::Bool(flag)),
        Json::Number(number) => Value::parse(
            if kind.is_empty() { "float" } else { kind },
            &number.to_string(),
        ),
        Json::Null => Err(Error::malformed("a property's value is null")),
    }
}
