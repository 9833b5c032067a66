//! `horde`: how many of its players one server core holds.

use anyhow::Result;
use clap::Args;

use crate::capacity::{self, Report};
use crate::cluster::Cluster;

#[derive(Args)]
pub struct Arguments {
    /// The numbers of players to try, in order, until the server or the bots cannot keep up.
    #[arg(long, value_delimiter = ',', default_value = "500,1000,1500,2000,3000")]
    players: Vec<u32>,
    /// How long each is measured for.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    capacity::run(
        Cluster::fill_with_horde,
        &arguments.players,
        arguments.seconds,
    )
}
