//! Commits that another server left in the spool, as one does when it crashes.
//!
//! A file's name is its server's id and a serial. That server may still be alive and sharing the
//! folder, which does no harm, so long as its files are delivered in order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use tickwire_proto::CommitBatch;
use tokio::time::sleep;

use super::{EXTENSION, PARTS_AT_ONCE, RETRY_AFTER, reject};
use crate::cluster::{Gateways, can_never_succeed};
use crate::metrics::Metrics;
use crate::spool::{self, Spool, off_thread};

const SEARCH_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Orphans {
    own_id: String,
    spool: Spool,
    gateways: Arc<Gateways>,
    metrics: Arc<Metrics>,
}

/// A file is still waiting, and is worth another try.
struct Undelivered;

impl Orphans {
    pub(super) fn new(
        own_id: &str,
        spool: Spool,
        gateways: Arc<Gateways>,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            own_id: own_id.into(),
            spool,
            gateways,
            metrics,
        }
    }

    pub(crate) async fn deliver_forever(&self) {
        loop {
            self.flush().await;
            sleep(SEARCH_INTERVAL).await;
        }
    }

    /// Returns once those that are there now have been delivered.
    pub(crate) async fn flush(&self) {
        let spool = self.spool.clone();
        let mut by_server = off_thread(move || list_whole(&spool))
            .await
            .unwrap_or_default();
        by_server.remove(&self.own_id);
        for files in by_server.values() {
            let mut files = files.as_slice();
            let mut at_once = files.len();
            while !files.is_empty() {
                match self.deliver_some(&files[..at_once.min(files.len())]).await {
                    Ok(0) => at_once = 1,
                    Ok(delivered) => files = &files[delivered..],
                    Err(Undelivered) => sleep(RETRY_AFTER).await,
                }
            }
        }
    }

    /// Says how many files, from the first, are done with. That is none if several were rejected
    /// together, since only one may be at fault.
    async fn deliver_some(&self, files: &[PathBuf]) -> Result<usize, Undelivered> {
        let mut commits = Vec::new();
        let mut count = 0;
        while count < files.len() && commits.len() < PARTS_AT_ONCE {
            commits.extend(self.read(&files[count]).await?.commits);
            count += 1;
        }
        let rejection = match self.gateways.submit_commits(commits).await {
            Ok(_) => None,
            Err(status) if can_never_succeed(&status) && count > 1 => return Ok(0),
            Err(status) if can_never_succeed(&status) => Some(status),
            Err(_) => return Err(Undelivered),
        };
        for file in &files[..count] {
            match &rejection {
                Some(status) => reject(file, status.message(), &self.metrics).await,
                None => drop(tokio::fs::remove_file(file).await),
            }
        }
        Ok(count)
    }

    async fn read(&self, file: &Path) -> Result<CommitBatch, Undelivered> {
        let source = file.to_owned();
        match off_thread(move || spool::decode(&fs::read(source)?)).await {
            Ok(batch) => Ok(batch),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                reject(file, &error.to_string(), &self.metrics).await;
                Ok(CommitBatch::default())
            }
            // Another server has delivered it.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(CommitBatch::default()),
            Err(_) => Err(Undelivered),
        }
    }
}

/// Each server's files in order, with none missing before the last.
///
/// A listing can miss a file that is made meanwhile, and still find a later one. A second cannot miss
/// any that came before those which the first found.
fn list_whole(spool: &Spool) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let first = list(spool)?;
    let mut second = list(spool)?;
    for (server_id, files) in &mut second {
        let last = first.get(server_id).and_then(|files| files.last());
        files.retain(|file| Some(file) <= last);
    }
    Ok(second)
}

fn list(spool: &Spool) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut files = spool.list(EXTENSION)?;
    files.sort_unstable();
    let mut by_server: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for file in files {
        let server_id = file.file_prefix().unwrap_or_default().to_string_lossy();
        let server_id = server_id.into_owned();
        by_server.entry(server_id).or_default().push(file);
    }
    Ok(by_server)
}
