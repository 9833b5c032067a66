//! Reading datagrams where the system does not say when they came.

use std::io::{self, Read};
use std::net::UdpSocket;
use std::time::Duration;

use socket2::Socket;

pub(super) struct Reader;

impl Reader {
    pub(super) fn new(_: &UdpSocket) -> Self {
        Self
    }

    pub(super) fn has_stamps(&self) -> bool {
        false
    }

    pub(super) fn read(
        &mut self,
        mut socket: &Socket,
        buffer: &mut [u8],
    ) -> io::Result<(usize, Duration)> {
        Ok((socket.read(buffer)?, Duration::ZERO))
    }
}
