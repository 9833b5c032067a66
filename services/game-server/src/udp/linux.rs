//! `recvmmsg` and `sendmmsg`, with the kernel's receive timestamps and the local address of each
//! datagram.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;
use std::time::{Duration, SystemTime};

use mio::net::UdpSocket;
use nix::cmsg_space;
use nix::errno::Errno;
use nix::libc::{in_addr, in_pktinfo, in6_addr, in6_pktinfo};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, RecvMsg, SockaddrStorage,
    recvmmsg, sendmmsg, setsockopt, sockopt,
};
use nix::sys::time::TimeSpec;
use rustix::net::sockopt::{Ipv4PathMtuDiscovery, set_ip_mtu_discover};
use socket2::Socket;

use super::{Arrival, BATCH, Platform, Queued, ReceiveBuffer, Route};

type Headers = MultiHeaders<SockaddrStorage>;

/// Message headers. Their room for control messages is fixed when they are made, so each use has
/// its own.
pub(crate) struct Linux {
    receiving: Headers,
    from_any: Headers,
    from_v4: Headers,
    from_v6: Headers,
    peers: Vec<Option<SockaddrStorage>>,
}

impl Default for Linux {
    fn default() -> Self {
        Self {
            receiving: Headers::preallocate(BATCH, Some(cmsg_space!(TimeSpec, in6_pktinfo))),
            from_any: Headers::preallocate(BATCH, None),
            from_v4: Headers::preallocate(BATCH, Some(cmsg_space!(in_pktinfo))),
            from_v6: Headers::preallocate(BATCH, Some(cmsg_space!(in6_pktinfo))),
            peers: Vec::with_capacity(BATCH),
        }
    }
}

impl Platform for Linux {
    const STAMPS_ARRIVALS: bool = true;

    fn prepare(socket: &Socket, address: SocketAddr) -> io::Result<()> {
        setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
        // A datagram that may not be fragmented needs no IPv4 id, for which the kernel would hash
        // its addresses. A sandbox that lacks the option only goes without that saving.
        let _ = set_ip_mtu_discover(socket, Ipv4PathMtuDiscovery::DO);
        match address.ip() {
            ip if !ip.is_unspecified() => {}
            IpAddr::V4(_) => setsockopt(socket, sockopt::Ipv4PacketInfo, &true)?,
            IpAddr::V6(_) => setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true)?,
        }
        Ok(())
    }

    fn read(
        &mut self,
        socket: &UdpSocket,
        buffers: &mut [ReceiveBuffer; BATCH],
        arrivals: &mut Vec<Arrival>,
    ) -> io::Result<()> {
        let mut slices = buffers.each_mut().map(|buffer| [IoSliceMut::new(buffer)]);
        let messages = recvmmsg(
            socket.as_raw_fd(),
            &mut self.receiving,
            &mut slices,
            MsgFlags::empty(),
            None,
        )?;
        // The kernel stamps with the wall clock, so only the difference from it is used.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        for message in messages {
            arrivals.push(arrival(&message, now).ok_or(io::ErrorKind::InvalidData)?);
        }
        Ok(())
    }

    fn write(&mut self, socket: &UdpSocket, datagrams: &[Queued]) -> io::Result<usize> {
        match self.send_batch(socket, datagrams) {
            // Some path is narrower than a datagram, so from now on the kernel may fragment.
            Err(Errno::EMSGSIZE) => {
                set_ip_mtu_discover(socket, Ipv4PathMtuDiscovery::WANT)?;
                Ok(self.send_batch(socket, datagrams)?)
            }
            sent => Ok(sent?),
        }
    }
}

impl Linux {
    fn send_batch(&mut self, socket: &UdpSocket, datagrams: &[Queued]) -> nix::Result<usize> {
        // One call has one source address.
        let local = datagrams[0].route.local;
        let mut slices = [[IoSlice::new(&[])]; BATCH];
        self.peers.clear();
        for (datagram, slice) in datagrams
            .iter()
            .take_while(|next| next.route.local == local)
            .zip(&mut slices)
        {
            *slice = [IoSlice::new(&datagram.buffer[..datagram.len])];
            self.peers.push(Some(datagram.route.peer.into()));
        }

        let (v4, v6);
        let (headers, source) = match local {
            None => (&mut self.from_any, None),
            Some(IpAddr::V4(ip)) => {
                let ipi_spec_dst = in_addr {
                    s_addr: u32::from_ne_bytes(ip.octets()),
                };
                v4 = in_pktinfo {
                    ipi_ifindex: 0,
                    ipi_spec_dst,
                    ipi_addr: in_addr { s_addr: 0 },
                };
                (&mut self.from_v4, Some(ControlMessage::Ipv4PacketInfo(&v4)))
            }
            Some(IpAddr::V6(ip)) => {
                v6 = in6_pktinfo {
                    ipi6_ifindex: 0,
                    ipi6_addr: in6_addr {
                        s6_addr: ip.octets(),
                    },
                };
                (&mut self.from_v6, Some(ControlMessage::Ipv6PacketInfo(&v6)))
            }
        };
        Ok(sendmmsg(
            socket.as_raw_fd(),
            headers,
            &slices,
            &self.peers,
            source.as_slice(),
            MsgFlags::empty(),
        )?
        .count())
    }
}

fn arrival(message: &RecvMsg<'_, '_, SockaddrStorage>, now: Duration) -> Option<Arrival> {
    let address = message.address.as_ref()?;
    let peer = match address.as_sockaddr_in() {
        Some(v4) => SocketAddr::from(*v4),
        None => SocketAddr::from(*address.as_sockaddr_in6()?),
    };
    let mut local = None;
    let mut age = Duration::ZERO;
    for control in message.cmsgs().into_iter().flatten() {
        match control {
            ControlMessageOwned::ScmTimestampns(stamp) => age = now.saturating_sub(stamp.into()),
            ControlMessageOwned::Ipv4PacketInfo(info) => {
                local = Some(Ipv4Addr::from(info.ipi_spec_dst.s_addr.to_ne_bytes()).into());
            }
            ControlMessageOwned::Ipv6PacketInfo(info) => {
                local = Some(info.ipi6_addr.s6_addr.into())
            }
            _ => {}
        }
    }
    Some(Arrival {
        len: message.bytes,
        route: Route { peer, local },
        age,
    })
}
