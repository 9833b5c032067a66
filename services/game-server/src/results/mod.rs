//! Getting each match's result from its room to a gateway, by way of the disk.

mod spool;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::stream::{self, FuturesUnordered};
use futures_util::{StreamExt, TryStreamExt};
use tickwire_proto::MatchResult;
use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::spool::Spool;
use crate::cluster::{Gateways, can_never_succeed};
use crate::metrics::{Fault, Metrics};
use crate::shard::RoomCommand;
use crate::shards::Shards;

const SAVES_AT_ONCE: usize = 16;
const DELIVERIES_AT_ONCE: usize = 8;
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How often the disk is checked, and the folder searched for what another server left behind.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Results {
    spool: Spool,
    writable: AtomicBool,
    written: Notify,
    gateways: Arc<Gateways>,
    metrics: Arc<Metrics>,
}

/// A result is still waiting, and is worth another try.
struct Undelivered;

impl Results {
    pub(crate) async fn open(data_dir: &Path, gateways: Arc<Gateways>, metrics: Arc<Metrics>) -> Self {
        let results =
            Self { spool: Spool::new(data_dir), writable: true.into(), written: Notify::new(), gateways, metrics };
        results.write_with(Spool::probe).await;
        results
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.writable.load(Ordering::Relaxed)
    }

    /// Makes each result safe and tells its room. Returns once `last_call` is cancelled and none is left.
    pub(crate) async fn keep(
        &self,
        mut finished: mpsc::UnboundedReceiver<MatchResult>,
        shards: &Shards,
        last_call: CancellationToken,
    ) {
        let mut saving = FuturesUnordered::new();
        while !(last_call.is_cancelled() && saving.is_empty() && finished.is_empty()) {
            tokio::select! {
                Some(result) = finished.recv(), if saving.len() < SAVES_AT_ONCE => saving.push(async move {
                    self.save(&result).await;
                    shards.tell_room(result.room_id, RoomCommand::ResultSaved { match_id: result.match_id }).await;
                }),
                Some(()) = saving.next() => {}
                () = last_call.cancelled(), if !last_call.is_cancelled() => {}
                else => break,
            }
        }
    }

    /// Returns once the result is on disk or, failing that, with a gateway.
    async fn save(&self, result: &MatchResult) {
        loop {
            let copy = result.clone();
            if self.write_with(move |spool| spool.write(&copy)).await {
                return self.written.notify_one();
            }
            match self.gateways.submit_result(result.clone()).await {
                Ok(()) => {
                    self.metrics.results_delivered.inc();
                    return;
                }
                Err(status) if can_never_succeed(&status) => {
                    self.metrics.faults.count(Fault::ResultRejected);
                    return tracing::error!(?result, cause = status.message(), "a result is lost: it cannot be stored");
                }
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Hands what is on disk to a gateway, for as long as the server runs.
    pub(crate) async fn deliver_forever(&self) {
        loop {
            if self.deliver_all().await.is_err() {
                sleep(RETRY_AFTER).await;
            } else {
                let _ = timeout(CHECK_INTERVAL, self.written.notified()).await;
            }
        }
    }

    /// Returns once nothing waits on disk.
    pub(crate) async fn flush(&self) {
        while self.deliver_all().await.is_err() {
            sleep(RETRY_AFTER).await;
        }
    }

    pub(crate) async fn watch_disk(&self) {
        loop {
            sleep(if self.is_writable() { CHECK_INTERVAL } else { RETRY_AFTER }).await;
            self.write_with(Spool::probe).await;
        }
    }

    async fn deliver_all(&self) -> Result<(), Undelivered> {
        let spool = self.spool.clone();
        let mut waiting = off_thread(move || spool.list()).await.unwrap_or_default();
        self.metrics.results_spooled.set(waiting.len() as i64);
        // A pass ends at its first failure. Starting anywhere keeps one bad result from holding up the rest for ever.
        let start = rand::random_range(0..=waiting.len());
        waiting.rotate_left(start);
        stream::iter(waiting).map(Ok).try_for_each_concurrent(DELIVERIES_AT_ONCE, |path| self.deliver(path)).await
    }

    async fn deliver(&self, path: PathBuf) -> Result<(), Undelivered> {
        let file = path.clone();
        let rejection = match off_thread(move || spool::read(&file)).await {
            Ok(result) => match self.gateways.submit_result(result).await {
                Ok(()) => None,
                Err(status) if can_never_succeed(&status) => Some(status.message().to_owned()),
                Err(_) => return Err(Undelivered),
            },
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Some(error.to_string()),
            // A server that shares the folder has delivered it.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(_) => return Err(Undelivered),
        };
        let cleared = if let Some(cause) = rejection {
            self.metrics.faults.count(Fault::ResultRejected);
            tracing::error!(file = %path.display(), cause, "a result cannot be stored, and is set aside");
            off_thread(move || spool::set_aside(&path)).await
        } else {
            self.metrics.results_delivered.inc();
            tokio::fs::remove_file(path).await
        };
        self.metrics.results_spooled.set((self.metrics.results_spooled.get() - 1).max(0));
        match cleared {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Undelivered),
            _ => Ok(()),
        }
    }

    /// Says whether the write worked, and remembers it.
    async fn write_with(&self, write: impl FnOnce(&Spool) -> io::Result<()> + Send + 'static) -> bool {
        let spool = self.spool.clone();
        let outcome = off_thread(move || write(&spool)).await;
        let was_writable = self.writable.swap(outcome.is_ok(), Ordering::Relaxed);
        let folder = self.spool.folder().display();
        match &outcome {
            Ok(()) if !was_writable => tracing::info!(%folder, "results can be written again"),
            Err(error) if was_writable => tracing::error!(%folder, %error, "cannot write results, so opening no rooms"),
            _ => {}
        }
        outcome.inspect_err(|_| self.metrics.faults.count(Fault::ResultWrite)).is_ok()
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
