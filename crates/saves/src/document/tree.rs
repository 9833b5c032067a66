//! A JSON object that keeps each value as it was written, until a change reaches inside it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tickwire_proto::json;

type Fields = BTreeMap<String, Node>;

#[derive(Clone, Debug)]
pub(super) enum Node {
    /// JSON text.
    Written(String),
    Opened(Fields),
}

impl Node {
    fn to_text(&self) -> String {
        match self {
            Self::Written(json) => json.clone(),
            Self::Opened(fields) => to_text(fields),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Tree {
    fields: Fields,
    /// The length of its text, kept in step so that a change costs no more than its own size.
    bytes: usize,
}

/// A key leads through a value that is not an object.
pub(super) struct NotAnObject;

/// What puts a tree back as it was before one [`Tree::put`].
pub(super) struct Undo {
    /// How many of the keys lead to the field that was written.
    depth: usize,
    old: Option<Node>,
}

impl Default for Tree {
    fn default() -> Self {
        Self::of(Fields::new())
    }
}

impl Tree {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        parse_fields(json).map(Self::of)
    }

    pub fn from_map(map: &Map<String, Value>) -> Self {
        Self::of(fields_of(map))
    }

    fn of(fields: Fields) -> Self {
        let bytes = to_text(&fields).len();
        Self { fields, bytes }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn to_text(&self) -> String {
        to_text(&self.fields)
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.contains_key(key)
    }

    /// The JSON that the keys lead to.
    pub fn get(&mut self, keys: &[&str]) -> Result<Option<String>, NotAnObject> {
        let (parent, depth) = descend(&mut self.fields, &mut self.bytes, keys)?;
        Ok(parent.get(keys[depth]).map(Node::to_text))
    }

    /// Writes or removes a value. Objects that are missing on the way to it are made.
    pub fn put(&mut self, keys: &[&str], value: Option<Node>) -> Result<Undo, NotAnObject> {
        let (parent, depth) = descend(&mut self.fields, &mut self.bytes, keys)?;
        let wrap = |inner, key: &&str| Node::Opened([((*key).to_owned(), inner)].into());
        let new = value.map(|value| keys[depth + 1..].iter().rev().fold(value, wrap));

        let key = keys[depth];
        let old = parent.remove(key);
        let comma = usize::from(!parent.is_empty());
        let field_bytes = |node: &Node| field_text(key, node).len() + comma;
        self.bytes += new.as_ref().map_or(0, field_bytes);
        self.bytes -= old.as_ref().map_or(0, field_bytes);
        parent.extend(new.map(|new| (key.to_owned(), new)));
        Ok(Undo {
            depth: depth + 1,
            old,
        })
    }

    /// Later writes must have been undone already.
    pub fn undo(&mut self, keys: &[&str], undo: Undo) {
        let undone = self.put(&keys[..undo.depth], undo.old);
        debug_assert!(undone.is_ok(), "the write went through these objects");
    }
}

/// Follows all but the last key as far as their objects exist. Gives the innermost, and the index
/// of the key to look for in it.
fn descend<'a>(
    mut fields: &'a mut Fields,
    bytes: &mut usize,
    keys: &[&str],
) -> Result<(&'a mut Fields, usize), NotAnObject> {
    let mut depth = 0;
    while depth + 1 < keys.len() && fields.contains_key(keys[depth]) {
        let node = fields.get_mut(keys[depth]).ok_or(NotAnObject)?;
        fields = open(node, bytes)?;
        depth += 1;
    }
    Ok((fields, depth))
}

fn open<'a>(node: &'a mut Node, bytes: &mut usize) -> Result<&'a mut Fields, NotAnObject> {
    if let Node::Written(json) = node {
        let fields = parse_fields(json).map_err(|_| NotAnObject)?;
        *bytes = *bytes + to_text(&fields).len() - json.len();
        *node = Node::Opened(fields);
    }
    match node {
        Node::Opened(fields) => Ok(fields),
        Node::Written(_) => Err(NotAnObject),
    }
}

fn parse_fields(json: &str) -> serde_json::Result<Fields> {
    let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) else {
        // A raw value cannot hold serde_json's reserved key.
        return json::parse_object(json).map(|map| fields_of(&map));
    };
    let written = |(key, value): (_, &RawValue)| (key, Node::Written(value.get().into()));
    Ok(fields.into_iter().map(written).collect())
}

fn fields_of(map: &Map<String, Value>) -> Fields {
    let written = |(key, value): (&String, &Value)| (key.clone(), Node::Written(value.to_string()));
    map.iter().map(written).collect()
}

fn to_text(fields: &Fields) -> String {
    let fields = fields.iter().map(|(key, node)| field_text(key, node));
    format!("{{{}}}", Vec::from_iter(fields).join(","))
}

fn field_text(key: &str, node: &Node) -> String {
    format!("{}:{}", Value::from(key), node.to_text())
}
