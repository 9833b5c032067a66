//! Custom properties, as set in the editor.

use std::collections::BTreeMap;

use crate::error::{Error, Result, quoted};
use crate::text::same_name;

/// The custom properties of a map, a layer or an object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Properties(
    /// In order of name. Most objects have one or two, for which a tree would take ten times the
    /// memory.
    Vec<(String, Value)>,
);

/// The value of a custom property.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// An `int` or a `float`. Always finite.
    Number(f64),
    /// A `string`, a `color` or a `file`.
    Text(String),
    /// The [`id`](crate::Object::id) of another object, or 0 for none.
    Object(u32),
    /// The members of a class that differ from the class's defaults.
    Class(Properties),
    /// A list.
    List(Vec<Value>),
}

impl Properties {
    /// The property of this name or, failing that, of this name in another letter case.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let exact = self.iter().find(|&(key, _)| key == name);
        exact
            .or_else(|| self.iter().find(|(key, _)| same_name(key, name)))
            .map(|(_, value)| value)
    }

    /// Every property, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Takes from `defaults` whatever is not set here. Classes merge member by member, as in the
    /// editor.
    pub(super) fn inherit(&mut self, defaults: &Self) {
        let mut merged: BTreeMap<_, _> = self.0.drain(..).collect();
        for (name, default) in &defaults.0 {
            match (merged.get_mut(name), default) {
                (Some(Value::Class(own)), Value::Class(default)) => own.inherit(default),
                (Some(_), _) => {}
                (None, _) => _ = merged.insert(name.clone(), default.clone()),
            }
        }
        self.0 = merged.into_iter().collect();
    }

    /// Roughly how many bytes these take in memory.
    pub(super) fn weight(&self) -> usize {
        self.iter()
            .map(|(name, value)| size_of::<String>() + name.len() + value.weight())
            .sum()
    }
}

impl FromIterator<(String, Value)> for Properties {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(properties: I) -> Self {
        Self(BTreeMap::from_iter(properties).into_iter().collect())
    }
}

impl Value {
    /// The value, if it is a `bool`.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// The value, if it is a number or text that spells one: the editor makes a new property a
    /// string by default.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Text(text) => finite(text),
            _ => None,
        }
    }

    /// The value, if it is text.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// Reads a single value of one of Tiled's types.
    pub(super) fn parse(kind: &str, text: &str) -> Result<Self> {
        let value = match kind {
            "bool" => boolean(text).map(Self::Bool),
            "int" | "float" => finite(text).map(Self::Number),
            "object" => text.trim().parse().ok().map(Self::Object),
            _ => Some(Self::Text(text.to_owned())),
        };
        value.ok_or_else(|| Error::malformed(format!("{} is not a valid {kind}", quoted(text))))
    }

    fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::Class(members) => members.weight(),
                Self::List(items) => items.iter().map(Self::weight).sum(),
                Self::Bool(_) | Self::Number(_) | Self::Object(_) => 0,
            }
    }
}

fn finite(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}
