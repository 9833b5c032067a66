//! `arena`: how many of its rooms one server core holds.

use anyhow::Result;
use clap::Args;
use tickwire_arena::ArenaBot;
use tickwire_client::net::Join;
use tickwire_client::net::bots::{Plan, Swarm};

use crate::capacity::{self, Report};
use crate::cluster::{Cluster, bind_all};

const PLAYERS_PER_ROOM: u32 = 6;
/// A packet of inputs for each tick, as a person's client sends.
const FRAME_RATE: u32 = 60;

#[derive(Args)]
pub struct Arguments {
    /// The numbers of rooms of six to try, in order, until the server or the bots cannot keep up.
    #[arg(long, value_delimiter = ',', default_value = "25,50,75,100", value_parser = clap::value_parser!(u32).range(1..=3_000))]
    rooms: Vec<u32>,
    /// How long each is measured for.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let players = arguments.rooms.iter().map(|rooms| rooms * PLAYERS_PER_ROOM);
    capacity::run(fill, &players.collect::<Vec<_>>(), arguments.seconds)
}

fn fill(cluster: &Cluster, players: u32) -> Result<Swarm> {
    let mut plan = Plan::new(&cluster.url, Join::mode("arena"), players);
    plan.frame_rate = FRAME_RATE;
    bind_all::<ArenaBot>(plan)
}
