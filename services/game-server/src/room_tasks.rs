//! Runs the async work that games start.
//!
//! It has a runtime of its own, so that work which blocks holds up neither a shard nor a session.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use tickwire_room::{Task, TaskError};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::metrics::{Fault, Metrics};
use crate::shard::RoomCommand;
use crate::shards::Shards;

/// The most that run at once, over all rooms.
const TASKS_MAX: u32 = 4_096;
const THREADS: usize = 2;

/// The way in.
#[derive(Clone)]
pub(crate) struct RoomTasks {
    sender: mpsc::UnboundedSender<Started>,
    /// It bounds the channel too.
    permits: Arc<Semaphore>,
}

pub(crate) struct Started {
    room_id: String,
    task: Task,
    permit: OwnedSemaphorePermit,
}

impl RoomTasks {
    pub(crate) fn new() -> (Self, mpsc::UnboundedReceiver<Started>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let permits = Arc::new(Semaphore::new(TASKS_MAX as usize));
        (Self { sender, permits }, receiver)
    }

    pub(crate) fn start(&self, room_id: &str, task: Task) -> Result<(), TaskError> {
        let permit = self.permits.clone().try_acquire_owned();
        let started = Started {
            room_id: room_id.into(),
            task,
            permit: permit.map_err(|_| TaskError::TooMany)?,
        };
        self.sender.send(started).map_err(|_| TaskError::TooMany)
    }

    /// Call it once no room is left to start another.
    pub(crate) async fn all_ended(&self) {
        let _ = self.permits.acquire_many(TASKS_MAX).await;
    }
}

/// Runs for as long as the server does.
pub(crate) async fn run(
    mut started: mpsc::UnboundedReceiver<Started>,
    shards: &Shards,
    metrics: &Metrics,
) {
    let mut threads = Threads::default();
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(started) = started.recv() => running.push(see_through(started, threads.handle(), shards, metrics)),
            Some(()) = running.next() => {}
            else => return,
        }
    }
}

async fn see_through(
    started: Started,
    runtime: Result<Handle, TaskError>,
    shards: &Shards,
    metrics: &Metrics,
) {
    let Started {
        room_id,
        mut task,
        permit,
    } = started;
    let id = task.id;
    let name = std::mem::take(&mut task.name);
    let answer = async { work(task, permit, &runtime?).await }.await;
    if let Err(error) = &answer {
        metrics.faults.count(Fault::Task);
        tracing::debug!(room = room_id, task = name, %error, "a game's task has no answer");
    }
    shards
        .tell_room(room_id, RoomCommand::Answer(id, Box::new(answer)))
        .await;
}

async fn work(
    task: Task,
    permit: OwnedSemaphorePermit,
    runtime: &Handle,
) -> Result<Value, TaskError> {
    let work = task.work;
    let running = AbortOnDropHandle::new(runtime.spawn(async move {
        // Work that blocks outlives its deadline, and counts until it ends.
        let _permit = permit;
        work.await.map_err(|error| error.to_string())
    }));
    match timeout(task.deadline, running).await {
        Ok(Ok(answer)) => answer.map_err(TaskError::Failed),
        Ok(Err(_)) => Err(TaskError::Failed("it panicked".into())),
        Err(_) => Err(TaskError::TimedOut),
    }
}

/// Started with the first task, since most games have none.
#[derive(Default)]
struct Threads(Option<Runtime>);

impl Threads {
    fn handle(&mut self) -> Result<Handle, TaskError> {
        let runtime = match self.0.take() {
            Some(runtime) => runtime,
            None => Builder::new_multi_thread()
                .worker_threads(THREADS)
                .thread_name("room-tasks")
                .enable_all()
                .build()
                .map_err(|error| TaskError::Failed(format!("its threads cannot start: {error}")))?,
        };
        Ok(self.0.insert(runtime).handle().clone())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
