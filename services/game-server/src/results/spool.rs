//! The folder where results wait: one file each, a `MatchResult` in protobuf. Every method blocks.
//!
//! A file appears under its final name only once it is whole and synced. Servers may share a folder, since delivering a
//! result twice does no harm.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use prost::Message;
use tickwire_proto::MatchResult;
use uuid::Uuid;

const WAITING: &str = "result";
const UNFINISHED: &str = "partial";
const REJECTED: &str = "rejected";

/// An unfinished file of this age was left by a crash, and is not another server's work in progress.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub(super) struct Spool {
    folder: PathBuf,
}

impl Spool {
    pub(super) fn new(data_dir: &Path) -> Self {
        Self { folder: data_dir.join("results") }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns once the result would survive a power cut.
    pub(super) fn write(&self, result: &MatchResult) -> io::Result<()> {
        self.with_unfinished_file(|path, mut file| {
            file.write_all(&result.encode_to_vec())?;
            file.sync_all()?;
            drop(file);
            fs::rename(path, path.with_extension(WAITING))
        })?;
        // Only Unix lets a folder be opened, and only there does a rename need this.
        if cfg!(unix) { File::open(&self.folder)?.sync_all() } else { Ok(()) }
    }

    /// Finds out whether a result could be written now.
    pub(super) fn probe(&self) -> io::Result<()> {
        self.with_unfinished_file(|_, mut file| file.write_all(&[0; 4096]))
    }

    fn with_unfinished_file(&self, fill: impl FnOnce(&Path, File) -> io::Result<()>) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let path = self.folder.join(Uuid::now_v7().to_string()).with_extension(UNFINISHED);
        let outcome = fill(&path, File::create_new(&path)?);
        let _ = fs::remove_file(path);
        outcome
    }

    /// The files that wait, oldest first. Clears away what a crash left unfinished.
    pub(super) fn list(&self) -> io::Result<Vec<PathBuf>> {
        let mut waiting = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(WAITING) => waiting.push(path),
                Some(UNFINISHED) if age(&path).is_some_and(|age| age > ABANDONED_AFTER) => {
                    let _ = fs::remove_file(path);
                }
                _ => {}
            }
        }
        waiting.sort_unstable();
        Ok(waiting)
    }
}

pub(super) fn read(path: &Path) -> io::Result<MatchResult> {
    MatchResult::decode(&*fs::read(path)?).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Keeps a file that can never be delivered, out of the way, for an operator to look at.
pub(super) fn set_aside(path: &Path) -> io::Result<()> {
    fs::rename(path, path.with_extension(REJECTED))
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
