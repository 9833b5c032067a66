//! How large saved data and a commit may be.

use tickwire_proto::data_change::Operation;
use tickwire_proto::{CommitPart, CommitRefusal, DataChange, RefusalReason};

use crate::keys_of;

/// The most JSON in each part of a player's saved data.
pub const DATA_BYTES_MAX: usize = 64 << 10;
/// Well under what JSON parsers accept, so that an object can still be read inside a reply.
pub const DEPTH_MAX: usize = 64;
/// serde_json takes a key that starts like this for a marker of its own, so a game or a client in
/// Rust could not read it.
pub const RESERVED_PREFIX: &str = "$serde_json::";
/// The most changes in one commit.
pub const CHANGES_MAX: usize = 256;
/// The ledger keeps this much of a commit's label.
pub const LABEL_BYTES_MAX: usize = 64;

const PLAYERS_MAX: usize = 64;
const KEY_BYTES_MAX: usize = 64;
const KEYS_MAX: usize = 8;
const VALUES_BYTES_MAX: usize = DATA_BYTES_MAX;

/// Refuses a commit that is over a quota on size.
pub fn check_size(parts: &[CommitPart]) -> Result<(), CommitRefusal> {
    let changes = || parts.iter().flat_map(|part| &part.changes);
    within("the number of players", parts.len(), PLAYERS_MAX)?;
    within("the number of changes", changes().count(), CHANGES_MAX)?;
    let bytes = changes().map(value_bytes).sum();
    within("the bytes of a commit's values", bytes, VALUES_BYTES_MAX)?;
    changes()
        .try_for_each(|change| check_key(change).map_err(|(what, limit)| over_limit(what, limit)))
}

/// Fails with what is over a limit, and that limit.
pub fn check_key(change: &DataChange) -> Result<(), (&'static str, usize)> {
    let keys = keys_of(change);
    if keys.len() > KEYS_MAX {
        Err(("the depth of a saved key", KEYS_MAX))
    } else if keys.iter().any(|key| key.len() > KEY_BYTES_MAX) {
        Err(("the bytes of a saved key", KEY_BYTES_MAX))
    } else {
        Ok(())
    }
}

fn value_bytes(change: &DataChange) -> usize {
    match &change.operation {
        Some(Operation::SetJson(json) | Operation::ExpectJson(json)) => json.len(),
        _ => 0,
    }
}

fn within(what: &str, amount: usize, limit: usize) -> Result<(), CommitRefusal> {
    if amount <= limit {
        Ok(())
    } else {
        Err(over_limit(what, limit))
    }
}

pub(crate) fn over_limit(what: &str, limit: usize) -> CommitRefusal {
    RefusalReason::TooLarge.because(format!("{what} is over the limit of {limit}"))
}
