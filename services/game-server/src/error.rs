//! Why a game server did not start, or did not stop cleanly.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;

/// Why a game server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting, or the file that it names, cannot be used.
    #[error("`{setting}` {problem}")]
    #[non_exhaustive]
    Setting {
        /// Its key in [`Config`](crate::Config).
        setting: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// An address is taken, or is not this host's.
    #[error("cannot listen on {address}, from `{setting}`")]
    #[non_exhaustive]
    Listen {
        /// The key in [`Config`](crate::Config) that gave the address.
        setting: &'static str,
        /// The address.
        address: SocketAddr,
        /// What the system said.
        source: io::Error,
    },
    /// The system refused a thread or a file descriptor.
    #[error("cannot start a shard")]
    Shard(#[source] io::Error),
}

impl StartError {
    pub(crate) fn setting(setting: &'static str, problem: impl Display) -> Self {
        Self::Setting {
            setting,
            problem: problem.to_string(),
        }
    }
}

/// The results and commits that a game server had not delivered when it stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct StopError {
    /// They wait on disk, and are delivered by the next server that starts with the same
    /// `data_dir`.
    pub on_disk: usize,
    /// Neither the disk nor a gateway would take them.
    pub lost: usize,
}

impl Display for StopError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { on_disk, lost } = self;
        write!(
            formatter,
            "stopped with results or commits that no gateway has stored: {on_disk} on disk for the next start, {lost} lost"
        )
    }
}
