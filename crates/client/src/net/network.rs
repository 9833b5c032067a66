//! The one background thread that keeps up the connections of every client in the process.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::http::Pools;
use super::lock;

/// A name lookup cannot be cancelled, so one that hangs is left behind after this long.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// Keeps the thread alive. When the last one goes, the thread is joined and its sockets are closed.
///
/// Only handles that the caller owns may hold one: a task that did would end up joining its own
/// thread.
#[derive(Debug)]
pub(super) struct Network {
    runtime: Handle,
    pub(super) pools: Pools,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Network {
    pub(super) fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Network>> = Mutex::new(Weak::new());

        let mut shared = lock(&SHARED);
        if let Some(network) = shared.upgrade() {
            return Ok(network);
        }
        let network = Arc::new(Self::start()?);
        *shared = Arc::downgrade(&network);
        Ok(network)
    }

    fn start() -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .thread_name("tickwire-dns")
            .build()?;
        let handle = runtime.handle().clone();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("tickwire-net".into())
            .spawn(move || {
                _ = runtime.block_on(stopped);
                runtime.shutdown_timeout(STOP_TIMEOUT);
            })?;
        Ok(Self {
            runtime: handle,
            pools: Pools::default(),
            running: Some((stop, thread)),
        })
    }

    pub(super) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.runtime.spawn(task)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
