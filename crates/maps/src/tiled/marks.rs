//! The words and properties with which people mark things as solid. Tiled itself has no notion of a
//! wall.

use super::{Properties, Value};

const SOLID: &[&str] = &[
    "barrier",
    "blocked",
    "blocker",
    "blocking",
    "collidable",
    "collide",
    "collider",
    "colliding",
    "collision",
    "impassable",
    "obstacle",
    "platform",
    "solid",
    "unwalkable",
    "wall",
];
/// As the name of a property, these say the opposite.
const OPEN: &[&str] = &["passable", "sensor", "trigger", "walkable"];
/// These add nothing to the word before them, as in `Collision layer`.
const FILLER: &[&str] = &[
    "area", "box", "boxe", "layer", "line", "map", "mask", "obj", "object", "polygon", "rect",
    "shape", "tile",
];
/// With one of these, a wall is only a picture of one.
const DENIALS: &[&str] = &[
    "back",
    "background",
    "bg",
    "decor",
    "decorative",
    "fake",
    "no",
    "non",
    "not",
    "without",
];

/// Whether a layer, a tile or an object is marked as solid or as open. Its properties outrank its
/// class and its name.
pub(super) fn mark(name: &str, class: &str, properties: &Properties) -> Option<bool> {
    let by_property = properties
        .iter()
        .filter_map(|(name, value)| property_mark(name, value))
        .max();
    by_property.or_else(|| (says_solid(class) || says_solid(name)).then_some(true))
}

/// Whether a name has a word for a wall anywhere in it, as `Wall shadows` does.
pub(crate) fn mentions_walls(name: &str) -> bool {
    words(name).iter().any(|word| is_among(word, SOLID))
}

fn property_mark(name: &str, value: &Value) -> Option<bool> {
    let words = words(name);
    let subject = subject(&words)?;
    if is_among(subject, &["class", "kind", "type"]) {
        return says_solid(value.as_text()?).then_some(true);
    }
    let is_solid = is_among(subject, SOLID);
    if !is_solid && !is_among(subject, OPEN) {
        return None;
    }
    let means_solid = is_solid != is_denied(&words);
    let is_set = truth(value)?;
    // What is not a trigger is not thereby a wall.
    if !is_set && is_among(subject, &["sensor", "trigger"]) {
        return None;
    }
    Some(is_set == means_solid)
}

fn truth(value: &Value) -> Option<bool> {
    if let Some(number) = value.as_number() {
        return Some(number != 0.0);
    }
    let Some(text) = value.as_text() else {
        return value.as_bool();
    };
    match text.trim().to_lowercase().as_str() {
        // A new property is an empty string, and some engines only ask whether it is there.
        "" | "true" | "yes" => Some(true),
        "false" | "no" | "none" => Some(false),
        _ => None,
    }
}

fn says_solid(name: &str) -> bool {
    let words = words(name);
    let Some(subject) = subject(&words) else {
        return false;
    };
    // `Floor and walls` is the picture of a room, but `Floor collision` is not.
    let is_picture = is_among(subject, &["wall"])
        && words
            .iter()
            .any(|word| is_among(word, &["floor", "ground"]));
    is_among(subject, SOLID) && !is_denied(&words) && !is_picture
}

/// What a name names: `Stone walls` are walls, and `Wall torches` are torches.
fn subject(words: &[String]) -> Option<&str> {
    words
        .iter()
        .rfind(|word| !is_among(word, FILLER))
        .map(String::as_str)
}

fn is_denied(words: &[String]) -> bool {
    words.iter().any(|word| is_among(word, DENIALS))
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.contains(&word.strip_suffix('s').unwrap_or(word))
}

/// The words of `isSolid`, `collision_layer` or `Walls 2`, in lower case and without numbers.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
