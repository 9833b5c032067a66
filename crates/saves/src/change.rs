//! The keys that a change names.

use tickwire_proto::DataChange;
use tickwire_proto::data_change::Operation;

/// A change to the value that these keys lead to. No keys at all stand for the empty key.
pub fn to_change(keys: impl IntoIterator<Item = String>, operation: Operation) -> DataChange {
    let mut keys = keys.into_iter();
    DataChange {
        key: keys.next().unwrap_or_default(),
        inner_keys: keys.collect(),
        operation: Some(operation),
        seen_json: None,
    }
}

/// From the top level inwards.
pub fn keys_of(change: &DataChange) -> Vec<&str> {
    let inner = change.inner_keys.iter().map(String::as_str);
    [change.key.as_str()].into_iter().chain(inner).collect()
}

/// As messages show it: `"items"."sword"`.
pub fn describe_key(change: &DataChange) -> String {
    let quoted: Vec<_> = keys_of(change)
        .iter()
        .map(|key| format!("{key:?}"))
        .collect();
    quoted.join(".")
}
