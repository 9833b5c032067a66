//! Finding the tilesets and templates that a map refers to.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::text;

/// Where linked files come from.
#[derive(Clone, Copy)]
pub(super) enum Files<'a> {
    Disk,
    /// Names and contents, compiled into the program.
    Embedded(&'a [(&'a str, &'a str)]),
}

impl Files<'_> {
    /// The file that `link` names in the file `from`. Windows spells links with either slash and in
    /// any letter case.
    pub fn locate(self, from: &Path, link: &str) -> PathBuf {
        let path = from
            .parent()
            .unwrap_or(Path::new(""))
            .join(link.replace('\\', "/"));
        match self {
            Self::Disk if path.exists() => path,
            Self::Disk => in_another_case(&path).unwrap_or(path),
            Self::Embedded(_) => without_dots(&path),
        }
    }

    pub fn read(self, path: &Path) -> Result<String> {
        let Self::Embedded(files) = self else {
            return text::read(path);
        };
        match files
            .iter()
            .find(|(name, _)| without_dots(Path::new(name)) == path)
        {
            Some((_, content)) => text::decode(content.as_bytes()),
            None => Err(Error::new(
                ErrorKind::Unreadable,
                "is not among the embedded files",
            )),
        }
    }
}

fn in_another_case(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?;
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut matches = fs::read_dir(folder)
        .ok()?
        .flatten()
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
    matches
        .next()
        .filter(|_| matches.next().is_none())
        .map(|entry| entry.path())
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
