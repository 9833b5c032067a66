//! What a release has promised, later versions keep.
//!
//! `tests/fixtures` has a folder for each release, which is never edited. With
//! `TICKWIRE_WRITE_FIXTURES=1`, these tests first write the current OpenAPI document, and any
//! fixture that this version lacks.

mod breaking;
mod database;
mod openapi;

use std::path::{Path, PathBuf};

use serde_json::Value;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn may_write() -> bool {
    std::env::var_os("TICKWIRE_WRITE_FIXTURES").is_some()
}

/// Where to write this version's fixture, if that is asked for and it has none.
fn missing_fixture(name: &str) -> Option<PathBuf> {
    let folder = Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION"));
    let path = Some(folder.join(name)).filter(|path| may_write() && !path.exists())?;
    std::fs::create_dir_all(folder).unwrap();
    Some(path)
}

fn releases() -> Vec<PathBuf> {
    let folders: Vec<_> = std::fs::read_dir(FIXTURES)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!folders.is_empty());
    folders
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
