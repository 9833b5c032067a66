//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};
use tickwire::client::net::LinkConditions;

/// Plays Tickwire's bundled games in a window.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "To play at once: tickwire-play horde --host --bots"
)]
pub struct Args {
    /// The game to play
    pub game: GameName,
    /// The mode that runs it [default: the game's name]
    #[arg(long)]
    pub mode: Option<String>,
    /// The name that other players see
    #[arg(long, default_value = "Player")]
    pub name: String,
    /// The version of the game to claim, for modes that accept only some
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub game_version: u32,
    /// The gateway to join through
    #[arg(
        long,
        value_name = "URL",
        default_value = "http://127.0.0.1:8080",
        conflicts_with = "host"
    )]
    pub gateway: String,
    /// Join the room with this code, and not by matchmaking
    #[arg(long, conflicts_with_all = ["host", "mode"])]
    pub code: Option<String>,
    /// Run the server in this process, and open a private room. For friends, give an address that
    /// they can reach
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:0")]
    pub host: Option<SocketAddr>,
    /// The host name or IP address that friends are given [default: that of --host]
    #[arg(long, value_name = "HOST", requires = "host")]
    pub public_host: Option<String>,
    /// The hosted server's config [default: tickwire.toml, if there is one]
    #[arg(long, value_name = "FILE", requires = "host")]
    pub config: Option<PathBuf>,
    /// Add this many bots to the hosted room, or with no number, fill it
    #[arg(long, value_name = "N", requires = "host")]
    pub bots: Option<Option<u32>>,
    /// Add this delay each way
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u64).range(..=MAX_DELAY_MS))]
    delay: u64,
    /// Add a uniform 0 to MS to each packet's delay
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u64).range(..=MAX_JITTER_MS))]
    jitter: u64,
    /// Lose this share of datagrams in each direction
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = value_parser!(u64).range(..=100))]
    loss: u64,
    /// The window's height
    #[arg(long, value_name = "PIXELS", default_value_t = 720, value_parser = value_parser!(u16).range(180..=4320))]
    pub height: u16,
}

pub const MAX_DELAY_MS: u64 = 400;
pub const MAX_JITTER_MS: u64 = 200;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum GameName {
    /// Co-op zombie survival, seen from above
    Horde,
    /// Racing, with missiles, shields and boosts
    Kart,
    /// A co-op boss fight, seen from the side
    Wave,
    /// Football, three a side, with prediction and rollback
    Arena,
}

impl Args {
    pub fn link(&self) -> LinkConditions {
        LinkConditions::new(self.delay, self.jitter, self.loss as f64)
    }
}
