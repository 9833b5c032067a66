//! One system call for each datagram. The system chooses the source address of replies.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use mio::net::UdpSocket;
use socket2::Socket;

use super::{Arrival, BATCH, Platform, Queued, ReceiveBuffer, Route};

#[derive(Default)]
pub(crate) struct Portable;

impl Platform for Portable {
    const STAMPS_ARRIVALS: bool = false;

    fn prepare(_: &Socket, _: SocketAddr) -> io::Result<()> {
        Ok(())
    }

    fn read(
        &mut self,
        socket: &UdpSocket,
        buffers: &mut [ReceiveBuffer; BATCH],
        arrivals: &mut Vec<Arrival>,
    ) -> io::Result<()> {
        for buffer in buffers {
            let (len, peer) = socket.recv_from(buffer)?;
            arrivals.push(Arrival {
                len,
                route: Route { peer, local: None },
                age: Duration::ZERO,
            });
        }
        Ok(())
    }

    fn write(&mut self, socket: &UdpSocket, datagrams: &[Queued]) -> io::Result<usize> {
        let first = &datagrams[0];
        socket
            .send_to(&first.buffer[..first.len], first.route.peer)
            .map(|_| 1)
    }
}
