//! Tickwire beside its peers. `docs/performance.md` gives the method and the figures.

mod abuse;
mod admission;
mod arena;
mod bandwidth;
mod boards;
mod capacity;
mod chart;
mod checkpoints;
mod churn;
mod cluster;
mod commits;
mod cpu;
mod files;
mod handover;
mod horde;
mod machine;
mod overload;
mod pruning;
mod queue;
mod replication;
mod rollback;
mod rounds;
#[path = "../../src/runtime.rs"]
mod runtime;
mod server;

use std::fmt::Display;

use anyhow::Result;
use clap::{Parser, Subcommand};
use serde::Serialize;

/// The allocator of the `tickwire` binary. Every contender gets it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(about = "Measures Tickwire beside its peers")]
struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// Print one JSON object.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Benchmark {
    /// CPU and memory for each of 500 clients, beside a bare loop, renet and quinn.
    Cpu(cpu::Arguments),
    /// 2,000 clients on UDP, through a minute with half the CPU that they and their server need.
    Surge(cpu::surge::Arguments),
    /// CPU and bytes for one room of 200 clients and 2,000 entities, beside bevy_replicon.
    Replication(replication::Arguments),
    /// Bytes a second for 500 objects in three kinds of motion.
    Bandwidth,
    /// How many bots in real matches one server core holds.
    Horde(horde::Arguments),
    /// How many rooms of `arena` one server core holds.
    Arena(arena::Arguments),
    /// What a rollback of 16 ticks of `arena` costs a client.
    Rollback,
    /// Joins a second, from guest login to bound UDP, on Redis and PostgreSQL.
    Admission(admission::Arguments),
    /// The same, in turn with another build of this program.
    AdmissionBeside(admission::beside::Arguments),
    /// Commits a second from real rooms, beside the backend's route, and the wait at a change of room.
    Commits(commits::Arguments),
    /// What checkpoints cost `horde` and Redis, and what a room of 10,000 entities costs its neighbours.
    Checkpoints(cluster::StoreUrls),
    /// How long the players of each game wait when their server is drained, and when it is killed.
    Handover(handover::Arguments),
    /// What a waiting player costs, with 5,000 in the queue and with 50,000.
    Queue {
        /// Measure the planning of teams instead.
        #[arg(long)]
        teams: bool,
    },
    /// Pages and players' surroundings on a board of a million entries, on PostgreSQL.
    Boards(boards::Arguments),
    /// Joins a second while a million matches are pruned, beside joins with no pruning.
    Pruning(pruning::Arguments),
    /// 500 bots beside junk datagrams and silent connections, on loopback.
    Overload(overload::Arguments),
    /// A password login and a seat, while another address misuses the gateway in every way at once.
    Abuse(cluster::StoreUrls),
    /// The services' memory while players come and go.
    Churn(churn::Arguments),
    /// Time and memory to read maps and tracks, at one size and at ten times that.
    Files,
    /// Draws the reports of `cpu` and `replication`.
    Chart(chart::Arguments),
    #[command(hide = true)]
    RunGateway(cluster::RunGateway),
    #[command(hide = true)]
    RunGameServer(cluster::RunGameServer),
    #[command(hide = true, subcommand)]
    RunPeer(cpu::RunPeer),
    /// One round of `replication`, in a process of its own.
    #[command(hide = true)]
    ReplicationRound(replication::Round),
    /// One round of `files`, in a process of its own.
    #[command(hide = true)]
    FilesRound(files::Round),
}

fn main() -> Result<()> {
    let Arguments { benchmark, json } = Arguments::parse();
    machine::raise_file_limit()?;
    match benchmark {
        Benchmark::Cpu(arguments) => show(&cpu::run(&arguments)?, json),
        Benchmark::Surge(arguments) => show(&cpu::surge::run(&arguments)?, json),
        Benchmark::Replication(arguments) => show(&replication::run(&arguments)?, json),
        Benchmark::Bandwidth => show(&bandwidth::run()?, json),
        Benchmark::Horde(arguments) => show(&horde::run(&arguments)?, json),
        Benchmark::Arena(arguments) => show(&arena::run(&arguments)?, json),
        Benchmark::Rollback => show(&rollback::run()?, json),
        Benchmark::Admission(arguments) => show(&admission::run(&arguments)?, json),
        Benchmark::AdmissionBeside(arguments) => show(&admission::beside::run(&arguments)?, json),
        Benchmark::Commits(arguments) => show(&commits::run(&arguments)?, json),
        Benchmark::Checkpoints(stores) => show(&checkpoints::run(&stores)?, json),
        Benchmark::Handover(arguments) => show(&handover::run(&arguments)?, json),
        Benchmark::Queue { teams: false } => show(&queue::run()?, json),
        Benchmark::Queue { teams: true } => show(&queue::teams::run()?, json),
        Benchmark::Boards(arguments) => show(&boards::run(&arguments)?, json),
        Benchmark::Pruning(arguments) => show(&pruning::run(&arguments)?, json),
        Benchmark::Overload(arguments) => show(&overload::run(&arguments)?, json),
        Benchmark::Abuse(stores) => show(&abuse::run(&stores)?, json),
        Benchmark::Churn(arguments) => show(&churn::run(&arguments)?, json),
        Benchmark::Files => show(&files::run()?, json),
        Benchmark::Chart(arguments) => chart::run(&arguments),
        Benchmark::RunGateway(gateway) => gateway.run(),
        Benchmark::RunGameServer(server) => server.run(),
        Benchmark::RunPeer(peer) => peer.run(),
        Benchmark::ReplicationRound(round) => rounds::reply(&round.run()?),
        Benchmark::FilesRound(round) => rounds::reply(&round.run()?),
    }
}

fn show(report: &(impl Display + Serialize), json: bool) -> Result<()> {
    println!(
        "{}",
        if json {
            serde_json::to_string(report)?
        } else {
            report.to_string()
        }
    );
    Ok(())
}
