//! The way into a shard's thread from the async side.

use std::net::SocketAddr;

use tokio::sync::{mpsc, oneshot, watch};

use super::{Command, Reply};

/// When the queue is full, packets are dropped and anything else waits.
pub(super) const COMMANDS_MAX: usize = 8192;

pub(crate) struct ShardHandle {
    pub(crate) udp_addr: SocketAddr,
    pub(crate) public_udp_port: u16,
    pub(super) commands: mpsc::Sender<Command>,
    pub(super) waker: mio::Waker,
    /// Set by the monitor, and cleared by the thread if it ever comes back.
    pub(super) stalled: watch::Sender<bool>,
}

impl ShardHandle {
    /// Queues a command, unless the shard has ended or stalled.
    pub(crate) async fn tell(&self, command: Command) {
        if let Some(Ok(())) = self.unless_stalled(self.commands.send(command)).await {
            self.wake();
        }
    }

    /// The same for a command that can wait until the thread next wakes by itself.
    pub(crate) async fn post(&self, command: Command) {
        self.unless_stalled(self.commands.send(command)).await;
    }

    /// Returns `None` if the shard has ended or stalled, or has nothing that the command could be
    /// for.
    pub(crate) async fn ask<T>(&self, command: impl FnOnce(Reply<T>) -> Command) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(command(reply)).await;
        self.unless_stalled(answer).await?.ok()
    }

    /// Queues a command if there is room, for the next time that the thread wakes. That is always
    /// before its next tick, and at once if the queue is half full.
    pub(crate) fn offer(&self, command: Command) -> bool {
        let is_queued = self.commands.try_send(command).is_ok();
        if self.commands.capacity() < COMMANDS_MAX / 2 {
            self.wake();
        }
        is_queued
    }

    pub(crate) fn wake(&self) {
        // The thread also wakes by itself, so a failure only delays the command.
        let _ = self.waker.wake();
    }

    pub(crate) async fn unless_stalled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stalled = self.stalled.subscribe();
        tokio::select! {
            biased;
            _ = stalled.wait_for(|stalled| *stalled) => None,
            output = work => Some(output),
        }
    }

    pub(crate) fn is_stalled(&self) -> bool {
        *self.stalled.borrow()
    }

    /// Gives up the shard's rooms: their players are sent away, and calls about them find nothing.
    pub(crate) fn declare_stalled(&self) {
        self.stalled.send_replace(true);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.commands.is_closed()
    }

    /// Waits until the thread has ended or stalled.
    pub(crate) async fn finished(&self) {
        self.unless_stalled(self.commands.closed()).await;
    }
}
