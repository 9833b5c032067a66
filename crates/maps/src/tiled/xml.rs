//! Reads Tiled's XML files: TMX, TSX and TX.

use std::borrow::Cow;
use std::str::FromStr;

use glam::{DVec2, IVec2, UVec2};
use roxmltree::{Node, ParsingOptions};

use super::layer::Chunk;
use super::properties::boolean;
use super::source::{
    Document, EncodedCells, EncodedChunk, Scaling, SourceContent, SourceLayer, SourceMap,
    SourceObject, SourceShape, SourceTemplate, TileDetails, Tileset, TilesetPlace, TilesetUse,
    anchor, check_orientation,
};
use super::tilesets::Collider;
use super::{Budget, Properties, Value, cells};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits::{self, Allowance};
use crate::text::line_of;

pub(super) fn parse(text: &str, budget: &mut Budget) -> Result<Document> {
    check_markup(text)?;
    // XML allows nothing before its declaration. Blanking the declaration keeps every line where it
    // was.
    let text = match (text.find("<?xml "), text.find("?>")) {
        (Some(start @ 1..), Some(end)) if text[..start].trim().is_empty() && start < end => {
            let blank = text[..end + 2]
                .bytes()
                .map(|byte| if byte == b'\n' { '\n' } else { ' ' });
            Cow::Owned(blank.chain(text[end + 2..].chars()).collect())
        }
        _ => Cow::Borrowed(text),
    };
    // Early versions of Tiled wrote a DOCTYPE.
    let options = ParsingOptions {
        allow_dtd: true,
        nodes_limit: limits::ELEMENTS as u32,
        ..Default::default()
    };
    let document = roxmltree::Document::parse_with_options(&text, options)
        .map_err(|error| syntax(&error, &text))?;
    let root = Element(document.root_element());
    match root.name() {
        "map" => map(root, budget).map(Document::Map),
        "tileset" => tileset(root, budget).map(Document::Tileset),
        "template" => template(root, budget).map(|template| Document::Template(Box::new(template))),
        other => Err(root.blame(Error::malformed(format!(
            "is XML, but its root is {}, not a map",
            quoted(other)
        )))),
    }
}

/// Refuses what would cost the XML parser more than linear time or memory: entities, and floods of
/// attributes.
fn check_markup(text: &str) -> Result<()> {
    if let Some(at) = text.find("<!ENTITY") {
        return Err(
            Error::new(ErrorKind::Unsupported, "XML entities are not supported")
                .on_line(line_of(text, at)),
        );
    }
    let mut attributes = Allowance::new("XML attributes", limits::ELEMENTS);
    let mut namespaces = Allowance::new("XML namespaces", limits::ATTRIBUTES);
    for tag in text
        .split('<')
        .filter(|tag| !tag.starts_with(['!', '?', '/']))
    {
        let mut on_element = Allowance::new("attributes on one element", limits::ATTRIBUTES);
        let mut rest = tag;
        while let Some(open) = rest
            .find(['"', '\'', '>'])
            .filter(|&open| !rest[open..].starts_with('>'))
        {
            on_element.spend(1)?;
            attributes.spend(1)?;
            namespaces.spend(usize::from(rest[..open].contains("xmlns")))?;
            let (quote, value) = rest[open..].split_at(1);
            rest = value.split_once(quote).map_or("", |(_, after)| after);
        }
    }
    Ok(())
}

fn syntax(error: &roxmltree::Error, text: &str) -> Error {
    use roxmltree::Error::{NodesLimitReached, UnclosedRootNode, UnexpectedEndOfStream};
    match error {
        NodesLimitReached => Error::too_large("XML nodes", limits::ELEMENTS),
        UnclosedRootNode | UnexpectedEndOfStream => {
            Error::malformed("the XML stops before its end")
                .on_line(line_of(text, text.trim_end().len()))
        }
        _ => Error::malformed(format!("invalid XML: {error}")).on_line(error.pos().row as usize),
    }
}

fn map(element: Element, budget: &mut Budget) -> Result<SourceMap> {
    check_orientation(element.text_of("orientation").unwrap_or("orthogonal"))
        .map_err(|error| element.blame(error))?;
    let infinite = element.flag("infinite")?.unwrap_or(false);
    Ok(SourceMap {
        size: if infinite {
            None
        } else {
            Some(element.size("width", "height")?)
        },
        tile_size: element.size("tilewidth", "tileheight")?,
        properties: properties(element, 0)?,
        tilesets: element
            .all("tileset")
            .map(|element| tileset_use(element, budget))
            .collect::<Result<_>>()?,
        layers: layers(element, infinite, 0, budget)?,
    })
}

fn template(element: Element, budget: &mut Budget) -> Result<SourceTemplate> {
    Ok(SourceTemplate {
        tileset: element
            .first("tileset")
            .map(|element| tileset_use(element, budget))
            .transpose()?,
        object: object(
            element
                .first("object")
                .ok_or_else(|| element.lacks("an <object>"))?,
        )?,
    })
}

fn tileset_use(element: Element, budget: &mut Budget) -> Result<TilesetUse> {
    let place = match element.text_of("source") {
        Some(source) => TilesetPlace::File(source.to_owned()),
        None => TilesetPlace::Embedded(tileset(element, budget)?),
    };
    Ok(TilesetUse {
        first_id: element.required("firstgid")?,
        place,
        at: element.at(),
    })
}

fn tileset(element: Element, budget: &mut Budget) -> Result<Tileset> {
    let tile = |tile: Element| {
        let image = tile
            .first("image")
            .map(|image| image.pair("width", "height"))
            .transpose()?;
        // A tile can be a part of its image.
        let size = [Some(tile.pair("width", "height")?), image]
            .into_iter()
            .flatten()
            .find(|size| size.x > 0.0);
        let class = tile.class().unwrap_or_default();
        let shapes = tile
            .first("objectgroup")
            .map(|group| objects(group, budget))
            .transpose()?
            .unwrap_or_default();
        let properties = properties(tile, 0)?;
        Ok((
            tile.required("id")?,
            TileDetails {
                class,
                size,
                properties,
                shapes,
                collider: Collider::default(),
            },
        ))
    };
    Ok(Tileset {
        tile_size: element.size("tilewidth", "tileheight")?.as_dvec2(),
        anchor: anchor(element.text_of("objectalignment")).map_err(|error| element.blame(error))?,
        drawing_offset: element
            .first("tileoffset")
            .map_or(Ok(DVec2::ZERO), |offset| offset.pair("x", "y"))?,
        scaling: Scaling::new(
            element.text_of("tilerendersize"),
            element.text_of("fillmode"),
        ),
        tiles: element.all("tile").map(tile).collect::<Result<_>>()?,
    })
}

fn layers(
    parent: Element,
    infinite: bool,
    depth: usize,
    budget: &mut Budget,
) -> Result<Vec<SourceLayer>> {
    if depth > limits::DEPTH {
        return Err(parent.blame(Error::too_large("groups within groups", limits::DEPTH)));
    }
    let mut found = Vec::new();
    for element in parent.children() {
        let name = element.text_of("name").unwrap_or_default();
        let content = match element.name() {
            "layer" => SourceContent::Tiles(
                chunks(element, infinite, budget)
                    .map_err(|error| error.within(format_args!("layer {}", quoted(name))))?,
            ),
            "objectgroup" => SourceContent::Objects(objects(element, budget)?),
            "group" => SourceContent::Group(layers(element, infinite, depth + 1, budget)?),
            _ => continue,
        };
        budget.hold::<SourceLayer>()?;
        found.push(SourceLayer {
            name: name.to_owned(),
            class: element.class().unwrap_or_default(),
            visible: element.flag("visible")?.unwrap_or(true),
            offset: element.pair("offsetx", "offsety")?,
            properties: properties(element, 0)?,
            content,
        });
    }
    Ok(found)
}

fn chunks(layer: Element, infinite: bool, budget: &mut Budget) -> Result<Vec<Chunk>> {
    let data = layer.first("data").ok_or_else(|| layer.lacks("a <data>"))?;
    let mut decode = |holder: Element, origin, size| {
        let cells = match data.text_of("encoding").unwrap_or_default() {
            "" => {
                let gids = holder
                    .all("tile")
                    .map(|tile| Ok(tile.whole("gid")?.unwrap_or(0)));
                EncodedCells::Listed(gids.collect::<Result<_>>()?)
            }
            "csv" => EncodedCells::Csv(holder.text()),
            "base64" => {
                let compression = data.text_of("compression").unwrap_or_default();
                EncodedCells::Base64 {
                    text: holder.text(),
                    compression,
                }
            }
            other => return Err(data.blame(cells::unknown_encoding(other))),
        };
        cells::decode(
            EncodedChunk {
                origin,
                size,
                cells,
            },
            &mut budget.cells,
        )
        .map_err(|error| holder.blame(error))
    };

    let is_blank = data.children().next().is_none() && data.text().trim().is_empty();
    if data.first("chunk").is_none() && !(is_blank && infinite) {
        return Ok(vec![decode(
            data,
            IVec2::ZERO,
            layer.size("width", "height")?,
        )?]);
    }
    data.all("chunk")
        .map(|chunk| {
            decode(
                chunk,
                IVec2::new(chunk.required("x")?, chunk.required("y")?),
                chunk.size("width", "height")?,
            )
        })
        .collect()
}

fn objects(group: Element, budget: &mut Budget) -> Result<Vec<SourceObject>> {
    group
        .all("object")
        .map(|element| budget.hold::<SourceObject>().and_then(|()| object(element)))
        .collect()
}

fn object(element: Element) -> Result<SourceObject> {
    Ok(SourceObject {
        id: element.whole("id")?.unwrap_or(0),
        position: element.pair("x", "y")?,
        template: element.text_of("template").map(str::to_owned),
        name: element.text_of("name").map(str::to_owned),
        class: element.class(),
        width: element.real("width")?,
        height: element.real("height")?,
        rotation: element.real("rotation")?,
        gid: element.whole("gid")?,
        visible: element.flag("visible")?,
        shape: element
            .children()
            .find_map(|child| shape(child).transpose())
            .transpose()?,
        properties: properties(element, 0)?,
        at: element.at(),
    })
}

fn shape(element: Element) -> Result<Option<SourceShape>> {
    Ok(Some(match element.name() {
        "ellipse" => SourceShape::Ellipse,
        "capsule" => SourceShape::Capsule,
        "point" => SourceShape::Point,
        "polygon" => SourceShape::Polygon(points(element)?),
        "polyline" => SourceShape::Polyline(points(element)?),
        "text" => SourceShape::Text(element.text().into_owned()),
        _ => return Ok(None),
    }))
}

fn points(element: Element) -> Result<Vec<DVec2>> {
    let point = |pair: &str| {
        let (x, y) = pair.split_once(',')?;
        Some(DVec2::new(x.parse().ok()?, y.parse().ok()?)).filter(|point| point.is_finite())
    };
    let read = |text: &str| {
        text.split_whitespace()
            .map(point)
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    };
    element
        .attribute("points", "a list of x,y pairs", read)?
        .ok_or_else(|| element.lacks("points"))
}

fn properties(owner: Element, depth: usize) -> Result<Properties> {
    let property = |element: Element| {
        let name = element
            .text_of("name")
            .ok_or_else(|| element.lacks("name"))?;
        Ok((name.to_owned(), value(element, depth)?))
    };
    owner
        .all("properties")
        .flat_map(|list| list.all("property"))
        .map(property)
        .collect()
}

fn value(element: Element, depth: usize) -> Result<Value> {
    if depth > limits::DEPTH {
        return Err(element.blame(Error::too_large(
            "properties within properties",
            limits::DEPTH,
        )));
    }
    match element.text_of("type").unwrap_or("string") {
        "class" => properties(element, depth + 1).map(Value::Class),
        "list" => element
            .all("item")
            .map(|item| value(item, depth + 1))
            .collect::<Result<_>>()
            .map(Value::List),
        kind => {
            // A string of several lines is written as the element's text.
            let text = element
                .text_of("value")
                .map_or_else(|| element.text(), Cow::Borrowed);
            Value::parse(kind, &text).map_err(|error| element.blame(error))
        }
    }
}

/// An XML element whose accessors give errors that name its line.
#[derive(Clone, Copy)]
struct Element<'a>(Node<'a, 'a>);

impl<'a> Element<'a> {
    fn name(self) -> &'a str {
        self.0.tag_name().name()
    }

    fn at(self) -> usize {
        self.0.range().start
    }

    fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(Node::is_element).map(Self)
    }

    fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    fn first(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    /// All its text, which a comment can break into pieces.
    fn text(self) -> Cow<'a, str> {
        let mut pieces = self
            .0
            .children()
            .filter(Node::is_text)
            .filter_map(|node| node.text());
        let first = Cow::Borrowed(pieces.next().unwrap_or_default());
        pieces.fold(first, |text, piece| text + piece)
    }

    fn text_of(self, attribute: &str) -> Option<&'a str> {
        self.0.attribute(attribute)
    }

    /// Tiled 1.9 alone wrote `class` for `type`.
    fn class(self) -> Option<String> {
        self.text_of("type")
            .or(self.text_of("class"))
            .map(str::to_owned)
    }

    fn attribute<T>(
        self,
        name: &str,
        expected: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = |text| {
            self.blame(Error::malformed(format!(
                "{name} is {}, not {expected}",
                quoted(text)
            )))
        };
        self.text_of(name)
            .map(|text| read(text.trim()).ok_or_else(|| wrong(text)))
            .transpose()
    }

    fn whole<T: FromStr>(self, name: &str) -> Result<Option<T>> {
        self.attribute(name, "a whole number in range", |text| text.parse().ok())
    }

    fn real(self, name: &str) -> Result<Option<f64>> {
        self.attribute(name, "a number", |text| {
            text.parse().ok().filter(|number: &f64| number.is_finite())
        })
    }

    fn flag(self, name: &str) -> Result<Option<bool>> {
        self.attribute(name, "0 or 1", boolean)
    }

    fn required<T: FromStr>(self, name: &str) -> Result<T> {
        self.whole(name)?.ok_or_else(|| self.lacks(name))
    }

    fn size(self, width: &str, height: &str) -> Result<UVec2> {
        Ok(UVec2::new(self.required(width)?, self.required(height)?))
    }

    fn pair(self, x: &str, y: &str) -> Result<DVec2> {
        Ok(DVec2::new(
            self.real(x)?.unwrap_or(0.0),
            self.real(y)?.unwrap_or(0.0),
        ))
    }

    fn lacks(self, what: &str) -> Error {
        self.blame(Error::malformed(format!("<{}> lacks {what}", self.name())))
    }

    fn blame(self, error: Error) -> Error {
        error.on_line(line_of(self.0.document().input_text(), self.at()))
    }
}
