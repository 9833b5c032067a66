//! Requests to stop, from the terminal or a service manager.

use std::io;

/// How the process was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Ctrl-C: somebody is waiting.
    Interrupt,
    /// SIGTERM, a terminal that has closed, or Ctrl-Break on Windows: there is time to finish.
    Terminate,
}

/// From its making, signals are kept for [`Signals::next`] and no longer end the process.
#[cfg(unix)]
pub(crate) struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    hangup: tokio::signal::unix::Signal,
    /// Away from a terminal, SIGHUP is a request to reload or `nohup`'s to ignore, and neither
    /// means to stop. It never hurries a stop that has begun, since a closing terminal sends it
    /// more than once.
    stops_on_hangup: bool,
}

#[cfg(unix)]
impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        use std::io::IsTerminal;

        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
            stops_on_hangup: io::stderr().is_terminal(),
        })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        let stop = loop {
            tokio::select! {
                _ = self.interrupt.recv() => break Stop::Interrupt,
                _ = self.terminate.recv() => break Stop::Terminate,
                _ = self.hangup.recv() => {
                    if self.stops_on_hangup {
                        break Stop::Terminate;
                    }
                    tracing::info!("SIGHUP changes nothing: a renewed certificate is read without it");
                }
            }
        };
        self.stops_on_hangup = false;
        stop
    }
}

/// From its making, signals are kept for [`Signals::next`] and no longer end the process.
#[cfg(windows)]
pub(crate) struct Signals {
    interrupt: tokio::signal::windows::CtrlC,
    terminate: tokio::signal::windows::CtrlBreak,
}

#[cfg(windows)]
impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        Ok(Self {
            interrupt: ctrl_c()?,
            terminate: ctrl_break()?,
        })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.interrupt.recv() => Stop::Interrupt,
            _ = self.terminate.recv() => Stop::Terminate,
        }
    }
}

impl Signals {
    /// Runs `work` to its end, unless a signal comes first.
    pub(crate) async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            outcome = work => Some(outcome),
            _ = self.next() => None,
        }
    }
}
