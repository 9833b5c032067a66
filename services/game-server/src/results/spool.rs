//! The folder where results wait: one file each. Every method blocks.
//!
//! A file is a `MatchResult` in protobuf. In version 2 it starts with field 15, the SHA-256 of the
//! rest, which a server that has been rolled back skips. Version 1 has no checksum, and starts with
//! field 1.
//!
//! A file appears under its final name only once it is whole and synced. Servers may share a
//! folder, since delivering a result twice does no harm.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use prost::Message;
use tickwire_proto::MatchResult;
use uuid::Uuid;

const WAITING: &str = "result";
const UNFINISHED: &str = "partial";
const REJECTED: &str = "rejected";

/// The tag of the match's id.
const VERSION_1_START: u8 = 0x0a;
/// The tag and the length of the checksum. The tag is three bits away from the start of version 1.
const VERSION_2_START: [u8; 2] = [0x7a, SHA256_OUTPUT_LEN as u8];

#[derive(Clone, Debug)]
pub(super) struct Spool {
    folder: PathBuf,
}

impl Spool {
    pub(super) fn new(data_dir: &Path) -> Self {
        Self {
            folder: data_dir.join("results"),
        }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns once the result would survive a power cut.
    pub(super) fn write(&self, result: &MatchResult) -> io::Result<PathBuf> {
        let written = self.with_unfinished_file(|path, mut file| {
            file.write_all(&encode(result))?;
            file.sync_all()?;
            drop(file);
            let finished = path.with_extension(WAITING);
            fs::rename(path, &finished)?;
            Ok(finished)
        })?;
        // Only Unix lets a folder be opened, and only there does a rename need this.
        if cfg!(unix) {
            File::open(&self.folder)?.sync_all()?;
        }
        Ok(written)
    }

    /// Finds out whether a result could be written now.
    pub(super) fn probe(&self) -> io::Result<()> {
        self.with_unfinished_file(|_, mut file| file.write_all(&[0; 4096]))
    }

    fn with_unfinished_file<T>(
        &self,
        fill: impl FnOnce(&Path, File) -> io::Result<T>,
    ) -> io::Result<T> {
        fs::create_dir_all(&self.folder)?;
        let path = self
            .folder
            .join(Uuid::new_v4().to_string())
            .with_extension(UNFINISHED);
        let outcome = fill(&path, File::create_new(&path)?);
        let _ = fs::remove_file(path);
        outcome
    }

    /// The files that wait to be delivered.
    pub(super) fn waiting(&self) -> io::Result<Vec<PathBuf>> {
        self.list(WAITING)
    }

    /// The files that are being written, or that a crash left behind.
    pub(super) fn unfinished(&self) -> io::Result<Vec<PathBuf>> {
        self.list(UNFINISHED)
    }

    fn list(&self, extension: &str) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|found| found == extension));
        Ok(paths)
    }
}

/// Fails with `InvalidData` if the file is damaged.
pub(super) fn read(path: &Path) -> io::Result<MatchResult> {
    decode(&fs::read(path)?).map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// Keeps a file that can never be delivered, out of the way, for an operator to look at.
pub(super) fn set_aside(path: &Path) -> io::Result<()> {
    fs::rename(path, path.with_extension(REJECTED))
}

fn encode(result: &MatchResult) -> Vec<u8> {
    let body = result.encode_to_vec();
    [&VERSION_2_START, digest(&SHA256, &body).as_ref(), &body].concat()
}

fn decode(file: &[u8]) -> Result<MatchResult, &'static str> {
    let body = if file.first() == Some(&VERSION_1_START) {
        Some(file)
    } else {
        checked_body(file)
    };
    let body = body.ok_or("the file is damaged: it does not match its checksum")?;
    MatchResult::decode(body).map_err(|_| "the file is damaged: it is not a result")
}

fn checked_body(file: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = file
        .strip_prefix(&VERSION_2_START)?
        .split_at_checked(SHA256_OUTPUT_LEN)?;
    (digest(&SHA256, body).as_ref() == checksum).then_some(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &[u8] = include_bytes!("../../tests/fixtures/0.1.0.result");
    const VERSION_2: &[u8] = include_bytes!("../../tests/fixtures/checksummed.result");

    #[test]
    fn both_versions_hold_the_same_result_and_the_first_release_can_read_the_second() {
        let result = decode(VERSION_1).unwrap();
        assert_eq!(encode(&result), VERSION_2);
        assert_eq!(decode(VERSION_2).unwrap(), result);
        assert_eq!(MatchResult::decode(VERSION_2).unwrap(), result);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        for length in 0..VERSION_2.len() {
            assert!(
                decode(&VERSION_2[..length]).is_err(),
                "cut to {length} bytes"
            );
        }
        for bit in 0..VERSION_2.len() * 8 {
            let mut flipped = VERSION_2.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(decode(&flipped).is_err(), "bit {bit} flipped");
        }
    }
}
