//! A session's UDP socket.
//!
//! Where the kernel stamps arrivals, a datagram can wait for the game's next frame without spoiling
//! the clock, and need wake no thread.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;
#[cfg(test)]
mod tests;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::SockRef;
use tickwire_codec::datagram::MAX_DATAGRAM_BYTES;
use tickwire_wire::Time;
use tokio::io::Interest;

use self::platform::Reader;
use super::clock;
use super::packets::QUEUE_MAX;

/// Asked of the system, which may grant less. It holds what arrives during a long frame.
const RECEIVE_BUFFER_BYTES: usize = 1 << 20;

pub(super) struct UdpSocket {
    handle: Handle,
    reader: Reader,
    arrivals: Arrivals,
}

enum Handle {
    /// An arrival wakes the network thread.
    Watched(tokio::net::UdpSocket),
    Unwatched(std::net::UdpSocket),
}

impl UdpSocket {
    /// It starts out watched.
    pub(super) fn open(peer: SocketAddr, now: Time) -> io::Result<Self> {
        let any = if peer.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let socket = std::net::UdpSocket::bind(SocketAddr::new(any, 0))?;
        socket.connect(peer)?;
        socket.set_nonblocking(true)?;
        // Some systems refuse a size that others would cap. Their default still works.
        _ = SockRef::from(&socket).set_recv_buffer_size(RECEIVE_BUFFER_BYTES);
        Ok(Self {
            reader: Reader::new(&socket),
            handle: Handle::Watched(socket.try_into()?),
            arrivals: Arrivals {
                emptied_at: now,
                last_at: now,
            },
        })
    }

    /// Chooses whether arrivals wake the network thread. Without stamps they always do.
    pub(super) fn set_watched(mut self, watched: bool) -> io::Result<Self> {
        self.handle = match self.handle {
            Handle::Watched(socket) if !watched && self.reader.has_stamps() => {
                Handle::Unwatched(socket.into_std()?)
            }
            Handle::Unwatched(socket) if watched => Handle::Watched(socket.try_into()?),
            unchanged => unchanged,
        };
        Ok(self)
    }

    /// Pending for ever while it is not watched.
    pub(super) fn poll_readable(&self, context: &mut Context<'_>) -> Poll<()> {
        match &self.handle {
            Handle::Watched(socket)
                if matches!(socket.poll_recv_ready(context), Poll::Ready(Ok(()))) =>
            {
                Poll::Ready(())
            }
            _ => Poll::Pending,
        }
    }

    /// A failure is a loss. Silence deals with a path that is broken.
    pub(super) fn send(&self, datagram: &[u8]) {
        // Tokio's own `try_send` would refuse until it had polled a new socket.
        _ = match &self.handle {
            Handle::Watched(socket) => SockRef::from(socket).send(datagram),
            Handle::Unwatched(socket) => socket.send(datagram),
        };
    }

    /// Hands over what has arrived, each with its time. It stops at what a session can queue, so
    /// that a flood cannot keep the thread.
    pub(super) fn receive(&mut self, mut handle: impl FnMut(&mut [u8], Time)) {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        for _ in 0..QUEUE_MAX {
            let before = clock::now();
            match self.read(&mut buffer) {
                Ok((len, age)) => handle(&mut buffer[..len], self.arrivals.date(age, clock::now())),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.arrivals.emptied_at = before;
                    return;
                }
                // Anyone can forge the ICMP message behind a refusal or a reset, so only silence
                // ends a binding.
                Err(_) => {}
            }
        }
    }

    /// Gives a datagram's length, and how long it waited in the socket.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<(usize, Duration)> {
        match &self.handle {
            Handle::Watched(socket) => socket.try_io(Interest::READABLE, || {
                self.reader.read(&SockRef::from(socket), buffer)
            }),
            Handle::Unwatched(socket) => self.reader.read(&SockRef::from(socket), buffer),
        }
    }
}

/// Turns the ages of a socket's datagrams into times that never go back.
struct Arrivals {
    /// No datagram in the socket arrived before this.
    emptied_at: Time,
    last_at: Time,
}

impl Arrivals {
    /// Ages are measured by the wall clock, which may jump. One that cannot be true counts as none,
    /// since a late arrival is only jitter, while an early one would pass for the best clock sample.
    fn date(&mut self, age: Duration, now: Time) -> Time {
        let is_possible = age <= now.since(self.emptied_at);
        let at = if is_possible { now - age } else { now };
        self.last_at = self.last_at.max(at);
        self.last_at
    }
}
