//! Files that wait on disk for a gateway. Every function but [`off_thread`] blocks.
//!
//! A file is a protobuf message that starts with field 15, the SHA-256 of the rest. It appears under
//! its final name only once it is whole and synced. Servers may share a folder, since delivering a
//! file twice does no harm.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use prost::Message;
use uuid::Uuid;

const UNFINISHED: &str = "partial";
const REJECTED: &str = "rejected";
/// The tag and the length of the checksum.
const CHECKSUM_START: [u8; 2] = [0x7a, SHA256_OUTPUT_LEN as u8];

#[derive(Clone, Debug)]
pub(crate) struct Spool {
    folder: PathBuf,
}

impl Spool {
    pub(crate) fn new(data_dir: &Path) -> Self {
        Self {
            folder: data_dir.join("results"),
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns once the file would survive a power cut.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let finished = self.folder.join(name);
        self.with_unfinished_file(|path, mut file| {
            file.write_all(bytes)?;
            file.sync_all()?;
            drop(file);
            fs::rename(path, &finished)
        })?;
        // Only Unix lets a folder be opened, and only there does a rename need this.
        if cfg!(unix) {
            File::open(&self.folder)?.sync_all()?;
        }
        Ok(finished)
    }

    /// Finds out whether a file could be written now.
    pub(crate) fn probe(&self) -> io::Result<()> {
        self.with_unfinished_file(|_, mut file| file.write_all(&[0; 4096]))
    }

    fn with_unfinished_file(
        &self,
        fill: impl FnOnce(&Path, File) -> io::Result<()>,
    ) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let path = self
            .folder
            .join(Uuid::new_v4().to_string())
            .with_extension(UNFINISHED);
        let outcome = fill(&path, File::create_new(&path)?);
        let _ = fs::remove_file(path);
        outcome
    }

    /// The files that are being written, or that a crash left behind.
    pub(crate) fn unfinished(&self) -> io::Result<Vec<PathBuf>> {
        self.list(UNFINISHED)
    }

    pub(crate) fn list(&self, extension: &str) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|found| found == extension));
        Ok(paths)
    }
}

/// Keeps a file that can never be delivered, out of the way, for an operator to look at.
pub(crate) fn set_aside(path: &Path) -> io::Result<()> {
    fs::rename(path, path.with_extension(REJECTED))
}

pub(crate) fn encode(message: &impl Message) -> Vec<u8> {
    let body = message.encode_to_vec();
    [&CHECKSUM_START, digest(&SHA256, &body).as_ref(), &body].concat()
}

/// Fails with `InvalidData` if the file is damaged.
pub(crate) fn decode<M: Message + Default>(file: &[u8]) -> io::Result<M> {
    let body = checked_body(file).ok_or_else(|| damaged("it does not match its checksum"))?;
    decode_unchecked(body)
}

pub(crate) fn decode_unchecked<M: Message + Default>(body: &[u8]) -> io::Result<M> {
    M::decode(body).map_err(|_| damaged("it does not hold what its name says"))
}

fn checked_body(file: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = file
        .strip_prefix(&CHECKSUM_START)?
        .split_at_checked(SHA256_OUTPUT_LEN)?;
    (digest(&SHA256, body).as_ref() == checksum).then_some(body)
}

fn damaged(cause: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("the file is damaged: {cause}"),
    )
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
