//! Turning a deserializer's complaints into words for the person who wrote the file.
//!
//! The command line uses it too, so that a game's settings and the servers' are explained alike.

use figment::error::{Actual, Kind};

/// Rust's names for what a setting must be, and ours.
const PLAIN_WORDS: [(&[&str], &str); 7] = [
    (
        &["u8", "u16", "u32", "u64", "usize"],
        "a whole number that is not negative or too large",
    ),
    (&["i8", "i16", "i32", "i64"], "a whole number"),
    (&["f32", "f64"], "a number"),
    (&["a duration"], "a duration such as \"30s\" or \"5m\""),
    (&["socket address"], "an address such as \"0.0.0.0:8080\""),
    (&["a sequence"], "a list in [brackets]"),
    (&["a boolean"], "true or false"),
];

/// A mistake in plain words, with a suggestion for an unknown name.
pub fn describe(mistake: &Kind) -> String {
    let unknown = |noun, typed, known: &[&str]| {
        format!(
            "unknown {noun} `{typed}`; {}",
            one_of(typed, known.iter().copied())
        )
    };
    match mistake {
        Kind::UnknownField(typed, known) => unknown("key", typed, known),
        Kind::UnknownVariant(typed, known) => unknown("value", typed, known),
        Kind::InvalidType(found, expected) => {
            format!("expected {}, but found {}", plain(expected), type_of(found))
        }
        Kind::InvalidValue(found, expected) => {
            format!(
                "invalid value: {}, expected {}",
                value_of(found),
                plain(expected)
            )
        }
        other => other.to_string(),
    }
}

fn plain(expected: &str) -> &str {
    let plain = PLAIN_WORDS
        .iter()
        .find(|(names, _)| names.contains(&expected))
        .map(|(_, plain)| *plain);
    if expected.starts_with("struct ") {
        "a table"
    } else {
        plain.unwrap_or(expected)
    }
}

/// Text may be a secret, so it is not repeated.
fn type_of(found: &Actual) -> String {
    if matches!(found, Actual::Str(_)) {
        "text".into()
    } else {
        value_of(found)
    }
}

fn value_of(found: &Actual) -> String {
    match found {
        Actual::Signed(number) => format!("`{number}`"),
        Actual::Float(number) => format!("`{number:?}`"),
        Actual::Bool(flag) => format!("`{flag}`"),
        Actual::Str(text) => format!("{text:?}"),
        Actual::Seq => "a list".into(),
        Actual::Map => "a table".into(),
        other => other.to_string(),
    }
}

/// Suggests the known name that was probably meant, or else lists them all.
pub fn one_of<'a>(typed: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(typed, known.clone()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.clone().next().is_none() => "there are none".into(),
        None => format!(
            "expected one of {}",
            known
                .map(|name| format!("`{name}`"))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    }
}

/// The known name that is most like the typed one, if any is much like it.
pub fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // Enough for any real name, and it keeps a comparison cheap whatever the file holds.
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let spelling = strsim::normalized_damerau_levenshtein(&typed, &name);
        let contains =
            typed.len().min(name.len()) >= 3 && (typed.contains(&name) || name.contains(&typed));
        if contains {
            spelling.max(0.6)
        } else {
            spelling
        }
    };
    let best = known
        .map(|name| (likeness(name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= 0.6)
        .map(|(_, name)| name)
}
