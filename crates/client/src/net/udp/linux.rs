//! Reading datagrams with the kernel's receive timestamps.

use std::io::{self, IoSliceMut};
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::time::{Duration, SystemTime};

use nix::cmsg_space;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use socket2::Socket;

pub(super) struct Reader {
    control: Vec<u8>,
    /// A sandbox may refuse them.
    has_stamps: bool,
}

impl Reader {
    pub(super) fn new(socket: &UdpSocket) -> Self {
        Self {
            control: cmsg_space!(TimeSpec),
            has_stamps: setsockopt(socket, sockopt::ReceiveTimestampns, &true).is_ok(),
        }
    }

    pub(super) fn has_stamps(&self) -> bool {
        self.has_stamps
    }

    pub(super) fn read(
        &mut self,
        socket: &Socket,
        buffer: &mut [u8],
    ) -> io::Result<(usize, Duration)> {
        let mut slices = [IoSliceMut::new(buffer)];
        let control = Some(&mut self.control[..]);
        let message = recvmsg::<()>(socket.as_raw_fd(), &mut slices, control, MsgFlags::empty())?;
        let age = match message.cmsgs()?.next() {
            Some(ControlMessageOwned::ScmTimestampns(stamp)) => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                now.saturating_sub(stamp.into())
            }
            _ => Duration::ZERO,
        };
        Ok((message.bytes, age))
    }
}
