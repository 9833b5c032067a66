//! Finds the changes to an OpenAPI document that would break a client written for the older one.
//!
//! A document is flattened into places: a route, then its token, parameters, body and replies, then
//! their fields. References are followed, so a schema's name can change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

type Path = Vec<String>;

#[derive(Default)]
struct Place {
    is_required: bool,
    types: BTreeSet<String>,
    /// Empty unless it is an enumeration.
    values: BTreeSet<String>,
}

pub fn breaking_changes(old: &Value, new: &Value) -> Vec<String> {
    let (old, new) = (Places::of(old), Places::of(new));
    let mut changes = Vec::new();
    for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let parent = &path[..path.len() - 1];
        let is_within_both =
            parent.is_empty() || (old.contains_key(parent) && new.contains_key(parent));
        let is_input = path.get(1).is_some_and(|part| !part.starts_with("reply"));
        if let Some(fault) =
            fault(old.get(path), new.get(path), is_input).filter(|_| is_within_both)
        {
            changes.push(format!("{}: {fault}", path.join(" > ")));
        }
    }
    changes
}

/// An input may come to accept more, and a reply to promise more. Enumerations may grow either way.
fn fault(old: Option<&Place>, new: Option<&Place>, is_input: bool) -> Option<&'static str> {
    let Some(new) = new else {
        return Some("removed");
    };
    if is_input && new.is_required && !old.is_some_and(|old| old.is_required) {
        return Some("newly required");
    }
    let old = old?;
    let (sent, understood) = if is_input { (old, new) } else { (new, old) };
    if sent.types.is_empty() != understood.types.is_empty()
        || !sent.types.is_subset(&understood.types)
    {
        Some("changed type")
    } else if !old.values.is_subset(&new.values) {
        Some("lost a value")
    } else if !is_input && old.is_required && !new.is_required {
        Some("no longer always sent")
    } else {
        None
    }
}

struct Places<'a> {
    document: &'a Value,
    found: BTreeMap<Path, Place>,
}

impl<'a> Places<'a> {
    fn of(document: &'a Value) -> BTreeMap<Path, Place> {
        let mut places = Self {
            document,
            found: BTreeMap::new(),
        };
        for (route, operations) in fields(&document["paths"]) {
            for (method, operation) in fields(operations) {
                places.add_operation(format!("{method} {route}"), operation);
            }
        }
        places.found
    }

    fn add(&mut self, parent: &[String], name: String, is_required: bool) -> Path {
        let path = [parent, &[name]].concat();
        self.found.entry(path.clone()).or_default().is_required |= is_required;
        path
    }

    fn add_operation(&mut self, name: String, operation: &'a Value) {
        let route = self.add(&[], name, false);
        for (scheme, _) in items(&operation["security"]).flat_map(fields) {
            self.add(&route, format!("{scheme} token"), true);
        }
        for parameter in items(&operation["parameters"]) {
            let name = format!("{} {}", text(&parameter["in"]), text(&parameter["name"]));
            let path = self.add(&route, name, parameter["required"] == true);
            self.add_schema(&path, &parameter["schema"]);
        }
        let body = operation
            .get("requestBody")
            .map(|body| ("body".to_owned(), body));
        let replies = fields(&operation["responses"])
            .map(|(status, reply)| (format!("reply {status}"), reply));
        for (name, message) in replies.chain(body) {
            let path = self.add(&route, name, message["required"] == true);
            for (media_type, content) in fields(&message["content"]) {
                let path = self.add(&path, media_type.clone(), false);
                self.add_schema(&path, &content["schema"]);
            }
        }
    }

    fn add_schema(&mut self, path: &Path, schema: &'a Value) {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.add_schema(
                path,
                self.document.pointer(&reference[1..]).expect(reference),
            );
        }
        let place = self.found.get_mut(path).unwrap();
        place.types.extend(
            items(&schema["type"])
                .map(text)
                .chain(schema["type"].as_str())
                .map(String::from),
        );
        place
            .values
            .extend(items(&schema["enum"]).map(Value::to_string));

        for (name, field) in fields(&schema["properties"]) {
            let path = self.add(
                path,
                name.clone(),
                items(&schema["required"]).any(|required| required == name),
            );
            self.add_schema(&path, field);
        }
        for inner in ["items", "additionalProperties"]
            .into_iter()
            .filter(|inner| schema[inner].is_object())
        {
            let path = self.add(path, "each".into(), false);
            self.add_schema(&path, &schema[inner]);
        }
        items(&schema["allOf"]).for_each(|part| self.add_schema(path, part));
        for variant in items(&schema["oneOf"]) {
            let path = tag(variant).map_or(path.clone(), |tag| self.add(path, tag, false));
            self.add_schema(&path, variant);
        }
    }
}

/// The field with one possible value that tells a variant from the others.
fn tag(variant: &Value) -> Option<String> {
    let mut properties = items(&variant["allOf"])
        .chain([variant])
        .flat_map(|part| fields(&part["properties"]));
    let (name, schema) = properties.find(|(_, schema)| items(&schema["enum"]).count() == 1)?;
    Some(format!("{name}={}", text(&schema["enum"][0])))
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
