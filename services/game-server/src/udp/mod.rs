//! A shard's UDP socket, read and written in batches from buffers that are allocated once.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(test)]
mod tests;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use mio::net::UdpSocket;
use socket2::{SockRef, Socket, Type};
use tickwire_codec::datagram::MAX_DATAGRAM_BYTES;

#[cfg(target_os = "linux")]
pub(crate) use self::linux::Linux as Native;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::portable::Portable as Native;
use crate::metrics::{Fault, ShardMetrics};

/// Datagrams in one system call.
const BATCH: usize = 64;
/// Asked of the system, which may grant less. It holds what arrives while a room ticks.
pub(crate) const SOCKET_BUFFER_BYTES: usize = 4 << 20;

/// One byte too long, so that an oversized datagram shows as such.
type ReceiveBuffer = [u8; MAX_DATAGRAM_BYTES + 1];

/// Who a datagram came from, and which of this host's addresses they called, where that is in doubt
/// and can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub(crate) peer: SocketAddr,
    local: Option<IpAddr>,
}

/// What is known of a received datagram, besides its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    len: usize,
    pub(crate) route: Route,
    /// How long it waited in the socket.
    pub(crate) age: Duration,
}

/// A datagram that waits to be sent.
pub(crate) struct Queued {
    route: Route,
    len: usize,
    buffer: [u8; MAX_DATAGRAM_BYTES],
}

/// The system calls that differ between platforms.
pub(crate) trait Platform: Default {
    /// Whether [`Arrival::age`] is real, so that a socket can be read late without spoiling clock
    /// probes.
    const STAMPS_ARRIVALS: bool;

    /// Sets options on a socket that is about to be bound to `address`.
    fn prepare(socket: &Socket, address: SocketAddr) -> io::Result<()>;

    /// Fills the first buffers and pushes an arrival for each. Stops short only if the socket is
    /// empty or fails.
    fn read(
        &mut self,
        socket: &UdpSocket,
        buffers: &mut [ReceiveBuffer; BATCH],
        arrivals: &mut Vec<Arrival>,
    ) -> io::Result<()>;

    /// Sends at least the first datagram, or fails, and says how many went.
    fn write(&mut self, socket: &UdpSocket, datagrams: &[Queued]) -> io::Result<usize>;
}

pub(crate) fn bind<P: Platform>(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = tickwire_proto::transport::socket(address, Type::DGRAM)?;
    // Some systems refuse a size that others would cap. Their default still works.
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
    P::prepare(&socket, address)?;
    socket.bind(&address.into())?;
    Ok(UdpSocket::from_std(socket.into()))
}

/// Whether the system holds [`SOCKET_BUFFER_BYTES`] of arrivals, with its own bookkeeping.
pub(crate) fn has_large_buffer(socket: &UdpSocket) -> bool {
    let granted = SockRef::from(socket).recv_buffer_size();
    granted.is_ok_and(|bytes| bytes >= SOCKET_BUFFER_BYTES)
}

/// Splits a socket in two, so that a datagram can be answered while its batch is being read.
pub(crate) fn split<P: Platform>(
    socket: UdpSocket,
    metrics: &ShardMetrics,
) -> (Receiver<P>, Sender<P>) {
    let socket = Rc::new(socket);
    let receiver = Receiver {
        socket: socket.clone(),
        platform: P::default(),
        buffers: Box::new([[0; _]; _]),
        arrivals: Vec::with_capacity(BATCH),
        metrics: metrics.clone(),
    };
    let unused = Route {
        peer: SocketAddr::from(([0; 4], 0)),
        local: None,
    };
    let queue = (0..BATCH)
        .map(|_| Queued {
            route: unused,
            len: 0,
            buffer: [0; _],
        })
        .collect();
    (
        receiver,
        Sender {
            socket,
            platform: P::default(),
            queue,
            queued: 0,
            metrics: metrics.clone(),
        },
    )
}

pub(crate) struct Receiver<P = Native> {
    socket: Rc<UdpSocket>,
    platform: P,
    buffers: Box<[ReceiveBuffer; BATCH]>,
    arrivals: Vec<Arrival>,
    metrics: ShardMetrics,
}

impl<P: Platform> Receiver<P> {
    /// Reads the next batch, and says whether more may be waiting.
    pub(crate) fn read(&mut self) -> bool {
        self.arrivals.clear();
        let outcome = self
            .platform
            .read(&self.socket, &mut self.buffers, &mut self.arrivals);
        self.metrics.udp.received.count(
            self.arrivals.len(),
            self.arrivals.iter().map(|arrival| arrival.len).sum(),
        );
        match outcome {
            Ok(()) => self.arrivals.len() == BATCH,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => false,
            // Such as the reset that Windows reports when a client has died. It is about one peer,
            // not the socket.
            Err(_) => {
                self.metrics.faults.count(Fault::UdpReceive);
                true
            }
        }
    }

    /// The batch that was last read.
    pub(crate) fn batch(&mut self) -> impl Iterator<Item = (&mut [u8], &Arrival)> {
        self.buffers
            .iter_mut()
            .zip(&self.arrivals)
            .map(|(buffer, arrival)| (&mut buffer[..arrival.len], arrival))
    }
}

/// Queues one batch, and sends it when it is full or flushed. What the system will not take is
/// dropped and counted.
pub(crate) struct Sender<P = Native> {
    socket: Rc<UdpSocket>,
    platform: P,
    queue: Box<[Queued]>,
    queued: usize,
    metrics: ShardMetrics,
}

impl<P: Platform> Sender<P> {
    /// Queues the datagram that `write` puts at the front of the buffer, if it returns a length.
    pub(crate) fn push(
        &mut self,
        route: Route,
        write: impl FnOnce(&mut [u8; MAX_DATAGRAM_BYTES]) -> Option<usize>,
    ) {
        let slot = &mut self.queue[self.queued];
        let Some(len) = write(&mut slot.buffer) else {
            return self.metrics.faults.count(Fault::UdpSend);
        };
        slot.route = route;
        slot.len = len;
        self.queued += 1;
        if self.queued == BATCH {
            self.flush();
        }
    }

    pub(crate) fn flush(&mut self) {
        let mut waiting = &self.queue[..std::mem::take(&mut self.queued)];
        while !waiting.is_empty() {
            let done = match self.platform.write(&self.socket, waiting) {
                Ok(sent) if sent > 0 => {
                    self.metrics.udp.sent.count(
                        sent,
                        waiting[..sent].iter().map(|datagram| datagram.len).sum(),
                    );
                    sent
                }
                _ => {
                    self.metrics.faults.count(Fault::UdpSend);
                    1
                }
            };
            waiting = &waiting[done..];
        }
    }
}
