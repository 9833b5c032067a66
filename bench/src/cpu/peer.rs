//! What the servers of the other contenders have in common.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;
use socket2::SockRef;

use super::{DOWN_BYTES, Served, TICK, UP_BYTES, floor, quinn, renet};
use crate::machine::{Core, pin_to};
use crate::server::{Counters, serve};

/// What Tickwire asks for.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

static RECEIVED: AtomicU64 = AtomicU64::new(0);
static MISSED_TICKS: AtomicU64 = AtomicU64::new(0);

#[derive(Subcommand)]
pub enum RunPeer {
    Floor,
    Renet { clients: usize },
    Quinn,
}

impl RunPeer {
    pub fn run(self) -> Result<()> {
        pin_to(Core::Server)?;
        let socket = open_socket()?;
        SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER_BYTES)?;
        SockRef::from(&socket).set_send_buffer_size(SOCKET_BUFFER_BYTES)?;
        match self {
            Self::Floor => floor::serve(&socket),
            Self::Renet { clients } => renet::serve(socket, clients),
            Self::Quinn => quinn::serve(socket),
        }
    }
}

pub fn open_socket() -> Result<UdpSocket> {
    let socket = UdpSocket::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Tells the benchmark how to connect, and answers it from another thread until it ends.
pub fn announce(greeting: impl Serialize + Send + 'static) {
    std::thread::spawn(move || {
        let received = || RECEIVED.load(Ordering::Relaxed);
        let missed = || MISSED_TICKS.load(Ordering::Relaxed);
        let counters = || {
            Ok(Counters::default()
                .with("received", received())
                .with("missed_ticks", missed()))
        };
        std::process::exit(serve(&greeting, counters).is_err().into())
    });
}

pub fn served(counters: &Counters) -> Served {
    Served {
        received: counters.sum(&["received"]),
        missed_ticks: counters.sum(&["missed_ticks"]),
        bytes_up: UP_BYTES as f64,
        bytes_down: DOWN_BYTES as f64,
    }
}

pub fn count_received(messages: u64) {
    RECEIVED.fetch_add(messages, Ordering::Relaxed);
}

/// A tick is missed if it starts when the next is already due.
pub fn count_tick(due: Instant) {
    MISSED_TICKS.fetch_add((due.elapsed() >= TICK).into(), Ordering::Relaxed);
}

/// Sleeps until each tick.
pub fn every_tick(mut tick: impl FnMut() -> Result<()>) -> Result<()> {
    let mut due = Instant::now();
    loop {
        due += TICK;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        count_tick(due);
        tick()?;
    }
}
