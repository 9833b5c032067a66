//! The lab's driver of a client's session, on the simulated clock.

use rand::SeedableRng;
use tickwire_client::BotRng;
use tickwire_client::session::{
    Action, Ending, Input, ResumeToken, SessionEvent, SessionMachine, Transport,
};
use tickwire_codec::datagram::MAX_DATAGRAM_BYTES;
use tickwire_proto::{Hello, PROTOCOL_VERSION, client_frame};
use tickwire_wire::LinkConditions;
use tickwire_wire::Time;

use super::server::{Segment, Server, Stream};
use super::{Datagrams, Duplex, earliest, pop_stamped};

/// A real session, with the server and the stream that it talks to.
pub(crate) struct SessionDriver {
    session: SessionMachine,
    pub(super) server: Server,
    pub(super) stream: Stream,
    /// Counts connections, so that what was sent on an earlier one is not handed in.
    connection: u32,
    token: Option<ResumeToken>,
    /// When it was asked for something that it has yet to act on.
    woken_at: Option<Time>,
    rng: BotRng,
}

impl SessionDriver {
    pub fn new(conditions: LinkConditions, hold_ms: u32, now: Time, rng: &mut BotRng) -> Self {
        Self {
            session: say_hello(now),
            server: Server::new(hold_ms, rng),
            stream: Duplex::new(conditions, rng),
            connection: 0,
            token: None,
            woken_at: Some(now),
            rng: BotRng::from_rng(rng),
        }
    }

    pub fn transport(&self) -> Option<Transport> {
        self.session.transport()
    }

    pub fn cut_connection(&mut self, now: Time) {
        self.session.cut_connection(now, &mut self.rng);
        self.woken_at = Some(now);
    }

    pub fn suspend(&mut self, now: Time) {
        self.session.suspend();
        self.woken_at = Some(now);
    }

    pub fn unsuspend(&mut self, now: Time) {
        match self.token {
            Some(_) => self.session.unsuspend(now),
            None => self.session = say_hello(now),
        }
        self.woken_at = Some(now);
    }

    /// Kills the session and starts another, as from saved credentials.
    pub fn restart(&mut self, now: Time) {
        self.close(now);
        self.session = match self.token.clone() {
            Some(token) => SessionMachine::reclaim(token, true, now),
            None => say_hello(now),
        };
        self.woken_at = Some(now);
    }

    pub(super) fn next_step_at(&self) -> Option<Time> {
        earliest(
            self.stream.down.next_due(),
            earliest(self.woken_at, self.session.poll_timeout()),
        )
    }

    pub(super) fn send_up(&mut self, packet: &[u8], datagrams: &mut Datagrams, now: Time) {
        if let Some(action) = self
            .session
            .send_packet(packet, now, &mut [0; MAX_DATAGRAM_BYTES])
        {
            self.perform(action, datagrams, now);
        }
    }

    /// Takes in one thing that has arrived, and gives the packet inside. It looks at its timers
    /// only when nothing has.
    pub(super) fn step(&mut self, datagrams: &mut Datagrams, now: Time) -> Option<(Vec<u8>, Time)> {
        if let Some((mut datagram, at)) = pop_stamped(&mut datagrams.down, now) {
            return self.handle_input(Input::Datagram(&mut datagram), at, now);
        }
        if let Some(((connection, segment), at)) = pop_stamped(&mut self.stream.down, now) {
            let input = match segment {
                _ if connection != self.connection => return None,
                Segment::Open => Input::Connected,
                Segment::Frame(frame) => Input::Frame(frame),
                Segment::Ping => Input::Heartbeat,
                Segment::Close => Input::Disconnected("closed".into()),
            };
            return self.handle_input(input, at, now);
        }
        self.woken_at = None;
        self.session.handle_timeout(now, &mut self.rng);
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        while let Some(action) = self.session.poll_action(now, &mut buffer, &mut self.rng) {
            self.perform(action, datagrams, now);
        }
        while let Some(event) = self.session.poll_event() {
            match event {
                SessionEvent::Welcomed { token, .. } => self.token = Some(token),
                // The gateway would give another ticket.
                SessionEvent::Ended(Ending::Unreachable(_)) if self.token.is_none() => {
                    self.restart(now)
                }
                _ => {}
            }
        }
        None
    }

    fn handle_input(&mut self, input: Input<'_>, at: Time, now: Time) -> Option<(Vec<u8>, Time)> {
        self.woken_at = Some(now);
        let packet = self.session.handle_input(input, at, &mut self.rng)?;
        Some((packet.into_owned(), at))
    }

    fn perform(&mut self, action: Action<'_>, datagrams: &mut Datagrams, now: Time) {
        match action {
            Action::Connect => {
                self.connection += 1;
                self.send(Segment::Open, now);
            }
            Action::Disconnect => self.close(now),
            Action::SendFrame(frame) => self.send(Segment::Frame(frame), now),
            Action::SendPing => self.send(Segment::Ping, now),
            Action::SendDatagram(datagram) => datagrams.send_up(datagram, now),
            // What was meant for an earlier socket fails to open, so one link serves for them all.
            Action::OpenUdp(_) | Action::CloseUdp => {}
        }
    }

    fn close(&mut self, now: Time) {
        self.send(Segment::Close, now);
        self.connection += 1;
    }

    fn send(&mut self, segment: Segment<client_frame::Kind>, now: Time) {
        self.stream.send_up(self.connection, segment, now);
    }
}

fn say_hello(now: Time) -> SessionMachine {
    SessionMachine::join(
        Hello {
            protocol_version: PROTOCOL_VERSION,
            supports_prediction: true,
            ..Hello::default()
        },
        true,
        now,
    )
}
