//! The system's sockets, under a session: they do its actions, and give it its inputs.

use std::io;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use tickwire_wire::Time;

use super::clock;
use super::stream::{Endpoint, Stream};
use super::udp::UdpSocket;
use crate::session::{Action, Input};

/// All the datagrams that have been read from the system, and their payload.
#[derive(Clone, Copy, Default)]
pub(super) struct UdpRead {
    pub(super) datagrams: u64,
    pub(super) bytes: u64,
}

enum StreamState {
    Closed,
    Connecting(BoxFuture<'static, io::Result<Box<Stream>>>),
    Open(Box<Stream>),
}

pub(super) struct Sockets {
    /// Where the next connection goes.
    pub(super) endpoint: Endpoint,
    stream: StreamState,
    /// What the last poll took from the stream.
    arrived: Option<Input<'static>>,
    udp: Option<UdpSocket>,
    pub(super) udp_read: UdpRead,
}

impl Sockets {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            stream: StreamState::Closed,
            arrived: None,
            udp: None,
            udp_read: UdpRead::default(),
        }
    }

    /// Starts an action, and never blocks.
    pub(super) fn perform(&mut self, action: Action<'_>, now: Time) {
        match (action, &mut self.stream) {
            (Action::Connect, stream) => {
                let endpoint = self.endpoint.clone();
                let connecting = async move { Stream::connect(&endpoint).await.map(Box::new) };
                *stream = StreamState::Connecting(Box::pin(connecting));
            }
            (Action::Disconnect, stream) => {
                *stream = StreamState::Closed;
                self.arrived = None;
                self.udp = None;
            }
            (Action::SendFrame(frame), StreamState::Open(stream)) => stream.send(frame),
            (Action::SendPing, StreamState::Open(stream)) => stream.ping(),
            (Action::OpenUdp(port), StreamState::Open(stream)) => {
                let mut peer = stream.peer();
                peer.set_port(port);
                // Without a socket the Bind goes unanswered, just as if UDP were blocked.
                self.udp = UdpSocket::open(peer, now).ok();
            }
            (Action::SendFrame(_) | Action::SendPing | Action::OpenUdp(_), _) => {}
            (Action::CloseUdp, _) => self.udp = None,
            (Action::SendDatagram(datagram), _) => {
                if let Some(udp) = &self.udp {
                    udp.send(datagram);
                }
            }
        }
    }

    /// Chooses whether a datagram makes [`poll_ready`](Self::poll_ready) ready.
    pub(super) fn watch_udp(&mut self, watched: bool) {
        self.udp = self
            .udp
            .take()
            .and_then(|udp| udp.set_watched(watched).ok());
    }

    /// Goes on with connecting and writing, and is ready when something may have arrived.
    pub(super) fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if let Poll::Ready(input) = self.stream.poll_input(context) {
            self.arrived = Some(input);
            return Poll::Ready(());
        }
        let udp = self.udp.as_ref();
        udp.map_or(Poll::Pending, |udp| udp.poll_readable(context))
    }

    /// Hands over the datagrams that have arrived, each with its time.
    pub(super) fn receive_datagrams(&mut self, mut handle: impl FnMut(Input<'_>, Time)) {
        if let Some(udp) = &mut self.udp {
            udp.receive(|datagram, at| {
                self.udp_read.datagrams += 1;
                self.udp_read.bytes += datagram.len() as u64;
                handle(Input::Datagram(datagram), at);
            });
        }
    }

    /// Hands over all that has arrived. Call it whenever a poll was ready.
    pub(super) fn receive(&mut self, mut handle: impl FnMut(Input<'_>, Time)) {
        self.receive_datagrams(&mut handle);
        // Last, so that the end of a session does not overtake the datagrams that came before it.
        if let Some(input) = self.arrived.take() {
            handle(input, clock::now());
        }
    }
}

impl StreamState {
    fn poll_input(&mut self, context: &mut Context<'_>) -> Poll<Input<'static>> {
        let error = match self {
            Self::Closed => return Poll::Pending,
            Self::Connecting(connecting) => match ready!(connecting.as_mut().poll(context)) {
                Ok(stream) => {
                    *self = Self::Open(stream);
                    return Poll::Ready(Input::Connected);
                }
                Err(error) => error,
            },
            Self::Open(stream) => match ready!(stream.poll_receive(context)) {
                Ok(frame) => return Poll::Ready(frame.map_or(Input::Heartbeat, Input::Frame)),
                Err(error) => error,
            },
        };
        *self = Self::Closed;
        Poll::Ready(Input::Disconnected(error.to_string()))
    }
}
