//! Requests to stop, from the terminal or a service manager.

use std::io;

/// How the process was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Ctrl-C: somebody is waiting.
    Interrupt,
    /// SIGTERM, or Ctrl-Break on Windows: there is time to finish.
    Terminate,
}

#[cfg(unix)]
type Listeners = (tokio::signal::unix::Signal, tokio::signal::unix::Signal);
#[cfg(windows)]
type Listeners = (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak);

/// From its making, signals are kept for [`Signals::next`] and no longer end the process.
pub(crate) struct Signals(Listeners);

impl Signals {
    #[cfg(unix)]
    pub(crate) fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)))
    }

    #[cfg(windows)]
    pub(crate) fn listen() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        Ok(Self((ctrl_c()?, ctrl_break()?)))
    }

    pub(crate) async fn next(&mut self) -> Stop {
        let (interrupt, terminate) = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Stop::Interrupt,
            _ = terminate.recv() => Stop::Terminate,
        }
    }

    /// Runs `work` to its end, unless a signal comes first.
    pub(crate) async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            outcome = work => Some(outcome),
            _ = self.next() => None,
        }
    }
}
