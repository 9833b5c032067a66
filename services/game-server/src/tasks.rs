//! Tasks that end with their server.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

/// A group of tasks, which are dropped where they stand when the token is cancelled.
#[derive(Clone)]
pub(crate) struct Tasks {
    tracker: TaskTracker,
    cancel: CancellationToken,
}

impl Tasks {
    pub(crate) fn new(cancel: CancellationToken) -> Self {
        Self {
            tracker: TaskTracker::new(),
            cancel,
        }
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        // A token of its own keeps busy tasks from contending for the lock of the shared one.
        self.tracker.spawn(
            self.cancel
                .child_token()
                .run_until_cancelled_owned(Box::pin(task))
                .in_current_span(),
        );
    }

    /// For a task that watches [`cancelled`](Self::cancelled) itself, to finish what it has begun.
    pub(crate) fn spawn_graceful(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.tracker.spawn(task);
    }

    pub(crate) fn cancel(&self) {
        self.cancel.cancel();
    }

    pub(crate) fn cancelled(&self) -> impl Future<Output = ()> + use<> {
        self.cancel.clone().cancelled_owned()
    }

    pub(crate) async fn all_ended(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }
}
