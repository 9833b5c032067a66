//! A simulated bad link, between a driver and its sockets. The session does not know of it.

use std::sync::{Arc, Mutex};

use tickwire_codec::datagram::MAX_DATAGRAM_BYTES;
use tickwire_codec::link::Link;
use tickwire_proto::{client_frame, server_frame};
use tickwire_wire::LinkConditions;
use tickwire_wire::Time;

use super::sockets::Sockets;
use super::{clock, lock};
use crate::session::{Action, DatagramBuffer, Input};

/// Delays frames and datagrams, and loses datagrams. Handshakes and pings pass at once, and so does
/// everything while the conditions are perfect, which saves copying it.
pub(super) struct LinkSimulator {
    /// The game may change them at any time.
    conditions: Arc<Mutex<LinkConditions>>,
    /// From a connection's Welcome to its end.
    in_flight: Option<InFlight>,
}

impl LinkSimulator {
    pub(super) fn new(conditions: Arc<Mutex<LinkConditions>>) -> Self {
        Self {
            conditions,
            in_flight: None,
        }
    }

    /// Whether datagrams can go around it.
    pub(super) fn is_transparent(&self) -> bool {
        let is_clear =
            |link: &InFlight| link.udp_up.is_transparent() && link.udp_down.is_transparent();
        // The links hear of new conditions only from the network thread.
        *lock(&self.conditions) == LinkConditions::default()
            && self.in_flight.as_ref().is_none_or(is_clear)
    }

    /// When [`receive`](Self::receive) next has something to pass on.
    pub(super) fn next_due(&self) -> Option<Time> {
        self.in_flight.as_ref()?.next_due()
    }

    pub(super) fn perform(&mut self, action: Action<'_>, sockets: &mut Sockets, now: Time) {
        if matches!(action, Action::Disconnect) {
            self.in_flight = None;
        }
        let Some(in_flight) = &mut self.in_flight else {
            return sockets.perform(action, now);
        };
        match in_flight.hold_action(action, now) {
            Some(action) => sockets.perform(action, now),
            None => in_flight.send_due(sockets, now),
        }
    }

    pub(super) fn receive(
        &mut self,
        sockets: &mut Sockets,
        mut handle: impl FnMut(Input<'_>, Time),
    ) {
        let conditions = *lock(&self.conditions);
        if let Some(in_flight) = &mut self.in_flight {
            in_flight.set_conditions(conditions);
        }
        sockets.receive(|input, at| match &mut self.in_flight {
            Some(in_flight) => {
                if let Some(input) = in_flight.hold_input(input, at) {
                    handle(input, at);
                }
            }
            None => {
                if matches!(input, Input::Frame(server_frame::Kind::Welcome(_))) {
                    self.in_flight = Some(InFlight::new(conditions));
                }
                handle(input, at);
            }
        });
        if let Some(in_flight) = &mut self.in_flight {
            let now = clock::now();
            in_flight.deliver_due(now, handle);
            in_flight.send_due(sockets, now);
        }
    }
}

/// What is being held back, on each transport and in each direction.
struct InFlight {
    udp_up: Link<Datagram>,
    udp_down: Link<Datagram>,
    tcp_up: Link<client_frame::Kind>,
    /// An error is the end of the stream, which must not overtake the frames before it.
    tcp_down: Link<Result<server_frame::Kind, String>>,
}

impl InFlight {
    fn new(conditions: LinkConditions) -> Self {
        Self {
            udp_up: Link::new(conditions, rand::random()),
            udp_down: Link::new(conditions, rand::random()),
            tcp_up: Link::new(conditions, rand::random()),
            tcp_down: Link::new(conditions, rand::random()),
        }
    }

    fn set_conditions(&mut self, conditions: LinkConditions) {
        self.udp_up.set_conditions(conditions);
        self.udp_down.set_conditions(conditions);
        self.tcp_up.set_conditions(conditions);
        self.tcp_down.set_conditions(conditions);
    }

    fn next_due(&self) -> Option<Time> {
        let due = [
            self.udp_up.next_due(),
            self.udp_down.next_due(),
            self.tcp_up.next_due(),
            self.tcp_down.next_due(),
        ];
        due.into_iter().flatten().min()
    }

    /// Gives back an action that need not wait.
    fn hold_action<'a>(&mut self, action: Action<'a>, now: Time) -> Option<Action<'a>> {
        match action {
            Action::SendDatagram(bytes) if !self.udp_up.is_transparent() => {
                self.udp_up.push(Datagram::copy(bytes)?, now);
            }
            Action::SendFrame(frame) if !self.tcp_up.is_transparent() => {
                self.tcp_up.push_reliable(frame, now)
            }
            action => return Some(action),
        }
        None
    }

    /// Gives back an input that need not wait.
    fn hold_input<'a>(&mut self, input: Input<'a>, at: Time) -> Option<Input<'a>> {
        match input {
            Input::Datagram(bytes) if !self.udp_down.is_transparent() => {
                self.udp_down.push(Datagram::copy(bytes)?, at)
            }
            Input::Frame(frame) if !self.tcp_down.is_transparent() => {
                self.tcp_down.push_reliable(Ok(frame), at)
            }
            Input::Disconnected(cause) => self.tcp_down.push_reliable(Err(cause), at),
            input => return Some(input),
        }
        None
    }

    fn send_due(&mut self, sockets: &mut Sockets, now: Time) {
        while let Some(mut datagram) = self.udp_up.pop(now) {
            sockets.perform(Action::SendDatagram(datagram.bytes()), now);
        }
        while let Some(frame) = self.tcp_up.pop(now) {
            sockets.perform(Action::SendFrame(frame), now);
        }
    }

    fn deliver_due(&mut self, now: Time, mut handle: impl FnMut(Input<'_>, Time)) {
        while let Some((mut datagram, at)) = pop_stamped(&mut self.udp_down, now) {
            handle(Input::Datagram(datagram.bytes()), at);
        }
        while let Some((frame, at)) = pop_stamped(&mut self.tcp_down, now) {
            handle(frame.map_or_else(Input::Disconnected, Input::Frame), at);
        }
    }
}

/// Takes an item with the time at which it was due, since the timer that woke us is only good to a
/// millisecond.
fn pop_stamped<T: Clone>(link: &mut Link<T>, now: Time) -> Option<(T, Time)> {
    let due = link.next_due()?;
    Some((link.pop(now)?, due))
}

/// Held in place, so that a copy allocates nothing.
#[derive(Clone)]
struct Datagram {
    buffer: DatagramBuffer,
    len: usize,
}

impl Datagram {
    /// Fails for more bytes than a datagram holds.
    fn copy(bytes: &[u8]) -> Option<Self> {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        buffer.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(Self {
            buffer,
            len: bytes.len(),
        })
    }

    fn bytes(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.len]
    }
}
