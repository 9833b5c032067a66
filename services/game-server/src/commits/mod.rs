//! Getting rooms' commits to a gateway in order, by way of the disk, and their verdicts back.
//!
//! All rooms share one line. Commits that arrive together share a file, and files that wait together
//! share a call, so the cost of each falls as the rate rises.

mod orphans;
mod queue;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tickwire_proto::{
    CommitBatch, CommitVerdict, RefusalReason, RoomCommit, SubmitCommitsResponse,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};

pub(crate) use self::orphans::Orphans;
pub(crate) use self::queue::{CommitQueue, Queued};
use crate::StopError;
use crate::cluster::{Gateways, can_never_succeed};
use crate::metrics::{Fault, Metrics};
use crate::shard::RoomCommand;
use crate::shards::Shards;
use crate::spool::{self, Spool, off_thread};

const EXTENSION: &str = "commits";
/// A file or a call takes no more once it changes this many players.
const PARTS_AT_ONCE: usize = 256;
/// The least time from one file to the next.
const WRITE_INTERVAL: Duration = Duration::from_millis(10);
const RETRY_AFTER: Duration = Duration::from_millis(250);

pub(crate) struct Commits {
    pub(crate) queue: CommitQueue,
    pub(crate) orphans: Orphans,
    server_id: String,
    spool: Spool,
    /// Commits with no verdict that are on disk, and those that the disk would not take.
    on_disk: AtomicUsize,
    unwritten: AtomicUsize,
    gateways: Arc<Gateways>,
    metrics: Arc<Metrics>,
}

/// Commits that travel together.
#[derive(Default)]
struct Batch {
    commits: Vec<RoomCommit>,
    files: Vec<PathBuf>,
    /// How many of them are in no file.
    unwritten: usize,
    waiters: Vec<oneshot::Sender<()>>,
}

impl Batch {
    fn has_space(&self) -> bool {
        let parts = self.commits.iter().map(|commit| commit.parts.len().max(1));
        parts.sum::<usize>() < PARTS_AT_ONCE
    }

    fn append(&mut self, later: Self) {
        self.commits.extend(later.commits);
        self.files.extend(later.files);
        self.unwritten += later.unwritten;
        self.waiters.extend(later.waiters);
    }
}

impl Commits {
    pub(crate) fn new(
        queue: CommitQueue,
        server_id: &str,
        data_dir: &Path,
        gateways: Arc<Gateways>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let spool = Spool::new(data_dir);
        Self {
            queue,
            orphans: Orphans::new(server_id, spool.clone(), gateways.clone(), metrics.clone()),
            server_id: server_id.into(),
            spool,
            on_disk: AtomicUsize::new(0),
            unwritten: AtomicUsize::new(0),
            gateways,
            metrics,
        }
    }

    /// Runs for as long as the server does.
    pub(crate) async fn keep(&self, queued: mpsc::UnboundedReceiver<Queued>, shards: &Shards) {
        let (written, to_deliver) = mpsc::unbounded_channel();
        tokio::join!(
            self.write_all(queued, written),
            self.deliver_all(to_deliver, shards)
        );
    }

    pub(crate) fn left_over(&self) -> StopError {
        let on_disk = self.on_disk.load(Ordering::Relaxed);
        StopError {
            on_disk,
            lost: self
                .queue
                .waiting
                .load(Ordering::Relaxed)
                .saturating_sub(on_disk),
        }
    }

    async fn write_all(
        &self,
        mut queued: mpsc::UnboundedReceiver<Queued>,
        written: mpsc::UnboundedSender<Batch>,
    ) {
        for serial in 0u64.. {
            let mut batch = Batch::default();
            let mut safety_waiters = Vec::new();
            let mut next = queued.recv().await;
            let started = Instant::now();
            while let Some(item) = next {
                match item {
                    Queued::Commit(commit) => batch.commits.push(commit),
                    Queued::WhenSafe(waiter) => safety_waiters.push(waiter),
                    Queued::WhenStored(waiter) => batch.waiters.push(waiter),
                }
                next = batch.has_space().then(|| queued.try_recv().ok()).flatten();
            }
            let is_backed_up = !batch.has_space();

            self.write(&mut batch, serial).await;
            if self.unwritten.load(Ordering::Relaxed) == 0 {
                tell(safety_waiters);
            } else {
                batch.waiters.extend(safety_waiters);
            }
            let _ = written.send(batch);
            if !is_backed_up {
                sleep_until(started + WRITE_INTERVAL).await;
            }
        }
    }

    /// After a failure nothing is written until that batch is stored. So the files never have a gap,
    /// and whoever finds them can deliver them.
    async fn write(&self, batch: &mut Batch, serial: u64) {
        let count = batch.commits.len();
        if count > 0 && self.unwritten.load(Ordering::Relaxed) == 0 {
            let name = format!("{}.{serial:020}.{EXTENSION}", self.server_id);
            let commits = batch.commits.clone();
            let spool = self.spool.clone();
            match off_thread(move || spool.write(&name, &spool::encode(&CommitBatch { commits })))
                .await
            {
                Ok(file) => {
                    batch.files.push(file);
                    self.on_disk.fetch_add(count, Ordering::Relaxed);
                    self.metrics.commits_spooled.inc_by(count as i64);
                    return;
                }
                Err(_) => self.metrics.faults.count(Fault::ResultWrite),
            }
        }
        batch.unwritten = count;
        self.unwritten.fetch_add(count, Ordering::Relaxed);
    }

    async fn deliver_all(&self, mut written: mpsc::UnboundedReceiver<Batch>, shards: &Shards) {
        while let Some(mut batch) = written.recv().await {
            while batch.has_space()
                && let Ok(later) = written.try_recv()
            {
                batch.append(later);
            }
            if !batch.commits.is_empty() {
                let response = self.deliver(&batch).await;
                self.count_delivered(&batch);
                tell_rooms(response, shards).await;
            }
            tell(batch.waiters);
        }
    }

    /// Tries until the batch has its verdicts.
    async fn deliver(&self, batch: &Batch) -> SubmitCommitsResponse {
        loop {
            match self.gateways.submit_commits(batch.commits.clone()).await {
                Ok(response) => {
                    let files = batch.files.clone();
                    // One that stays is delivered again after a restart, which changes nothing.
                    let _ =
                        off_thread(move || files.iter().try_for_each(std::fs::remove_file)).await;
                    return response;
                }
                Err(status) if can_never_succeed(&status) => {
                    for file in &batch.files {
                        reject(file, status.message(), &self.metrics).await;
                    }
                    return refuse_all(&batch.commits, status.message());
                }
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    fn count_delivered(&self, batch: &Batch) {
        let count = batch.commits.len();
        let on_disk = count - batch.unwritten;
        self.unwritten.fetch_sub(batch.unwritten, Ordering::Relaxed);
        self.on_disk.fetch_sub(on_disk, Ordering::Relaxed);
        self.queue.waiting.fetch_sub(count, Ordering::Relaxed);
        self.metrics.commits_spooled.dec_by(on_disk as i64);
        self.metrics.commits_delivered.inc_by(count as u64);
    }
}

fn tell(waiters: Vec<oneshot::Sender<()>>) {
    for waiter in waiters {
        let _ = waiter.send(());
    }
}

async fn tell_rooms(response: SubmitCommitsResponse, shards: &Shards) {
    let mut by_room: BTreeMap<String, SubmitCommitsResponse> = BTreeMap::new();
    for verdict in response.verdicts {
        by_room
            .entry(verdict.room_id.clone())
            .or_default()
            .verdicts
            .push(verdict);
    }
    for data in response.data {
        by_room
            .entry(data.room_id.clone())
            .or_default()
            .data
            .push(data);
    }
    for (room_id, SubmitCommitsResponse { verdicts, data }) in by_room {
        shards
            .tell_room(room_id, RoomCommand::Stored { verdicts, data })
            .await;
    }
}

fn refuse_all(commits: &[RoomCommit], cause: &str) -> SubmitCommitsResponse {
    let refusal = |commit: &RoomCommit| CommitVerdict {
        room_id: commit.room_id.clone(),
        number: commit.number,
        refusal: Some(RefusalReason::Invalid.because(cause)),
    };
    SubmitCommitsResponse {
        verdicts: commits.iter().map(refusal).collect(),
        data: Vec::new(),
    }
}

async fn reject(file: &Path, cause: &str, metrics: &Metrics) {
    metrics.faults.count(Fault::ResultRejected);
    tracing::error!(file = %file.display(), cause, "commits cannot be stored, and are set aside");
    let file = file.to_owned();
    let _ = off_thread(move || spool::set_aside(&file)).await;
}
