//! From login to play, for a game loop that must never block and has no async runtime.
//!
//! A [`Client`] is one player. [`Client::join`] gives a [`Session`], which logs in, waits in the
//! queue, connects, moves to UDP, falls back to TCP and reclaims its seat, all by itself. Its
//! [`Status`] says how that is going, and why it ended. Calls to the gateway give a [`Pending`]
//! answer.
//!
//! ```no_run
//! use tickwire_client::net::{Client, Join, Login, Status};
//! # type MyGame = tickwire_wire::Opaque;
//! # fn draw<T>(_: T) {}
//!
//! let client = Client::new("http://127.0.0.1:8080", Login::guest())?;
//! let mut session = client.join::<MyGame>(Join::mode("horde").name("Ana"));
//! loop {
//!     if let Some(world) = session.update() {
//!         world.entities().for_each(draw);
//!     }
//!     session.flush();
//!     if let Status::Ended(reason) = session.status() {
//!         break println!("{reason}");
//!     }
//! }
//! # Ok::<(), tickwire_client::net::Error>(())
//! ```

mod account;
mod admission;
mod board_query;
pub mod bots;
mod client;
mod clock;
mod dial;
mod driver;
mod http;
mod join;
mod link_simulator;
mod login;
mod network;
mod packets;
mod pending;
mod ping;
pub mod records;
mod session;
mod shared;
mod sockets;
mod stream;
mod task;
mod tls;
mod udp;
mod unreachable;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use tickwire_wire::LinkConditions;

pub use self::board_query::BoardQuery;
pub use self::client::Client;
pub use self::join::Join;
pub use self::login::Login;
pub use self::pending::Pending;
pub use self::session::Session;
pub use crate::joining::error::{Error, ErrorCode, Problem};
pub use crate::joining::{EndReason, NetStats, Status};
pub use crate::session::Transport;

/// What these locks guard is valid after every statement, so a panic elsewhere need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
