//! A session's life, across one connection after another.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Duration;

use rand::RngExt;
use tickwire_proto::{
    CloseReason, Closed, Hello, Leave, PROTOCOL_VERSION, Resume, Welcome, client_frame,
    server_frame,
};
use tickwire_wire::Time;

use super::connection::{Connection, LEAVE_TIMEOUT};
use super::{Action, Backoff, DatagramBuffer, Ending, Input, ResumeToken, SessionEvent, Transport};

/// For TCP, TLS, the WebSocket upgrade and the Welcome together.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);
/// Longer than it takes a gateway to give a server up for dead, and then to be asked again.
const RECOVERY_PATIENCE: Duration = Duration::from_secs(10);

/// What the next connection claims the seat with.
enum Claim {
    Ticket(Hello),
    Token(ResumeToken),
}

enum State {
    /// Pausing before it tries to resume.
    BackingOff {
        until: Time,
    },
    Handshaking {
        deadline: Time,
    },
    Playing(Connection),
    Suspended,
    /// The room has moved, and the driver has yet to be aimed at it.
    Redirected,
    /// Resuming only to give up the seat. Asking the gateway would free whichever seat the player
    /// has now, and that may be another device's.
    Leaving {
        deadline: Time,
    },
    Ended,
}

/// One stay in a room, from the hello until the end. The [module](super) says how to drive it.
pub struct SessionMachine {
    state: State,
    claim: Claim,
    use_udp: bool,
    /// That of the game's replica, once it has one. Within an epoch, packet numbers go on where they
    /// were.
    epoch: Option<u64>,
    /// The replica is an epoch behind until the welcome has been polled, so no packet may pass.
    is_replica_behind: bool,
    /// It is on its way to the room's new server, which counts as no lost connection.
    is_following: bool,
    backoff: Backoff,
    /// When the seat's hold is over, and resuming has no more point.
    give_up_at: Time,
    actions: VecDeque<Action<'static>>,
    events: VecDeque<SessionEvent>,
}

impl SessionMachine {
    /// Claims a reserved seat. It tries once, since only the gateway knows whether the ticket is
    /// still good.
    pub fn join(hello: Hello, use_udp: bool, now: Time) -> Self {
        Self::new(Claim::Ticket(hello), use_udp, now)
    }

    /// Reclaims a held seat for a client that has restarted, and so is sent everything afresh.
    pub fn reclaim(token: ResumeToken, use_udp: bool, now: Time) -> Self {
        Self::new(Claim::Token(token), use_udp, now)
    }

    /// What carries packets, while there is a connection.
    pub fn transport(&self) -> Option<Transport> {
        match &self.state {
            State::Playing(connection) => Some(connection.transport()),
            _ => None,
        }
    }

    /// Whether it is trying to get back to a held seat.
    pub fn is_resuming(&self) -> bool {
        self.has_seat()
            && matches!(
                self.state,
                State::BackingOff { .. } | State::Handshaking { .. }
            )
    }

    /// Takes what was read `at`, and returns the game packet inside, if there is one.
    pub fn handle_input<'a>(
        &mut self,
        input: Input<'a>,
        at: Time,
        rng: &mut impl RngExt,
    ) -> Option<Cow<'a, [u8]>> {
        match &mut self.state {
            State::Playing(connection) => match input {
                Input::Datagram(datagram) => {
                    return connection.handle_datagram(datagram, at).map(Cow::Borrowed);
                }
                Input::Frame(server_frame::Kind::Closed(closed)) => {
                    self.handle_closed(closed, at, rng)
                }
                Input::Frame(frame) => {
                    let packet = connection.handle_frame(frame, at, rng);
                    return packet.filter(|_| !self.is_replica_behind).map(Cow::Owned);
                }
                Input::Heartbeat => connection.handle_heartbeat(at),
                Input::Disconnected(_) => self.cut_connection(at, rng),
                Input::Connected => {}
            },
            State::Handshaking { .. } => self.handle_handshake(input, at, rng),
            State::Leaving { .. } => self.handle_farewell(input),
            State::BackingOff { .. } | State::Suspended | State::Redirected | State::Ended => {}
        }
        None
    }

    /// Acts on the deadline that has passed, if one has.
    pub fn handle_timeout(&mut self, now: Time, rng: &mut impl RngExt) {
        match &self.state {
            State::BackingOff { until } if now >= *until => self.connect(now),
            State::Handshaking { deadline } if now >= *deadline => {
                self.retry_or_end(Ending::Unreachable("timed out".into()), now, rng);
            }
            State::Playing(connection) if now >= connection.lost_at() => {
                self.cut_connection(now, rng)
            }
            State::Leaving { deadline } if now >= *deadline => self.end(Ending::Left),
            _ => {}
        }
    }

    /// Takes the gateway's word that the seat is gone, which a dead or frozen server cannot give.
    pub fn handle_seat_gone(&mut self) {
        if self.is_resuming() {
            self.end(Ending::SeatGone);
        }
    }

    /// Resumes at once at the server that the driver has just been aimed at, after
    /// [`SessionEvent::Moved`] or on the gateway's word.
    pub fn follow(&mut self, now: Time) {
        if self.is_resuming() || matches!(self.state, State::Redirected) {
            self.disconnect(State::Redirected);
            self.reset_retries(now);
            self.connect(now);
        }
    }

    /// Takes the gateway's word that the room is being recovered, which may outlast the seat's hold.
    pub fn keep_trying(&mut self, now: Time) {
        self.give_up_at = self.give_up_at.max(now + RECOVERY_PATIENCE);
    }

    /// Says how to send a game packet. Without a connection it is dropped, which the protocol
    /// treats as loss.
    pub fn send_packet<'b>(
        &mut self,
        packet: &[u8],
        now: Time,
        buffer: &'b mut DatagramBuffer,
    ) -> Option<Action<'b>> {
        match &mut self.state {
            State::Playing(connection) if !self.is_replica_behind => {
                Some(connection.send_packet(packet, now, buffer))
            }
            _ => None,
        }
    }

    /// The next thing for the driver to do.
    pub fn poll_action<'b>(
        &mut self,
        now: Time,
        buffer: &'b mut DatagramBuffer,
        rng: &mut impl RngExt,
    ) -> Option<Action<'b>> {
        if let Some(action) = self.actions.pop_front() {
            return Some(action);
        }
        match &mut self.state {
            State::Playing(connection) => connection.poll_action(now, buffer, rng),
            _ => None,
        }
    }

    /// The next thing that has happened.
    pub fn poll_event(&mut self) -> Option<SessionEvent> {
        let event = self.events.pop_front().or_else(|| match &mut self.state {
            State::Playing(connection) => connection.poll_switch().map(SessionEvent::Playing),
            _ => None,
        });
        if let Some(SessionEvent::Welcomed { .. }) = event {
            self.is_replica_behind = false;
        }
        event
    }

    /// When it next has something to do, if nothing arrives.
    pub fn poll_timeout(&self) -> Option<Time> {
        match &self.state {
            State::BackingOff { until } => Some(*until),
            State::Handshaking { deadline } | State::Leaving { deadline } => Some(*deadline),
            State::Playing(connection) => Some(connection.poll_timeout()),
            State::Suspended | State::Redirected | State::Ended => None,
        }
    }

    /// Gives up the UDP socket and binds a new one, while play goes on over TCP.
    pub fn rebind(&mut self, now: Time, rng: &mut impl RngExt) {
        if let State::Playing(connection) = &mut self.state {
            connection.give_up_udp(now, rng);
        }
    }

    /// Drops the connection, if there is one, and resumes.
    pub fn cut_connection(&mut self, now: Time, rng: &mut impl RngExt) {
        let State::Playing(connection) = &self.state else {
            return;
        };
        if connection.is_leaving() {
            return self.connect_to_leave(now);
        }
        // Those whom one fault dropped together do not all come back in the same millisecond.
        let until = now + { Backoff::CONNECT }.pause(rng) / 4;
        self.disconnect(State::BackingOff { until });
        self.reset_retries(until);
        self.events.push_back(SessionEvent::ConnectionLost);
    }

    /// Closes the sockets until [`unsuspend`](Self::unsuspend). The server holds the seat.
    pub fn suspend(&mut self) {
        match self.state {
            State::Suspended | State::Leaving { .. } | State::Ended => {}
            _ if !self.has_seat() => self.end(Ending::HungUp),
            _ => {
                self.disconnect(State::Suspended);
                self.events.push_back(SessionEvent::Suspended);
            }
        }
    }

    /// Resumes, if it was suspended.
    pub fn unsuspend(&mut self, now: Time) {
        if matches!(self.state, State::Suspended) {
            self.reset_retries(now);
            self.connect(now);
            self.events.push_back(SessionEvent::Unsuspended);
        }
    }

    /// Gives up the seat. It ends once the server knows, or after a few seconds of trying to tell
    /// it.
    pub fn leave(&mut self, now: Time) {
        let has_seat = self.has_seat();
        match &mut self.state {
            State::Leaving { .. } | State::Ended => {}
            State::Playing(connection) => connection.leave(now),
            _ if has_seat => self.connect_to_leave(now),
            _ => self.end(Ending::HungUp),
        }
    }

    /// Ends at once, as a crash would. The server holds the seat.
    pub fn abandon(&mut self) {
        if !matches!(self.state, State::Ended) {
            self.end(Ending::HungUp);
        }
    }

    fn new(claim: Claim, use_udp: bool, now: Time) -> Self {
        let mut session = Self {
            state: State::BackingOff { until: now },
            claim,
            use_udp,
            epoch: None,
            is_replica_behind: false,
            is_following: false,
            backoff: Backoff::CONNECT,
            give_up_at: now,
            actions: VecDeque::new(),
            events: VecDeque::new(),
        };
        session.reset_retries(now);
        session.connect(now);
        session
    }

    fn has_seat(&self) -> bool {
        matches!(self.claim, Claim::Token(_))
    }

    fn handle_closed(&mut self, mut closed: Closed, at: Time, rng: &mut impl RngExt) {
        if let Some(address) = closed.moved_to.take() {
            let is_leaving = matches!(&self.state, State::Playing(it) if it.is_leaving());
            if is_leaving {
                // The seat lapses by itself at the new server.
                return self.end(Ending::Left);
            }
            self.disconnect(State::Redirected);
            self.is_following = true;
            self.events.push_back(SessionEvent::Moved(address));
        } else if closed.reason() == CloseReason::Unavailable {
            self.cut_connection(at, rng);
        } else {
            self.end(Ending::Closed(closed));
        }
    }

    fn handle_handshake(&mut self, input: Input<'_>, at: Time, rng: &mut impl RngExt) {
        match input {
            Input::Connected => self.send_claim(),
            Input::Frame(server_frame::Kind::Welcome(welcome)) => {
                self.handle_welcome(welcome, at, rng)
            }
            Input::Frame(server_frame::Kind::Closed(closed))
                if closed.reason() == CloseReason::Unavailable =>
            {
                self.retry_or_end(Ending::Closed(closed), at, rng);
            }
            Input::Frame(server_frame::Kind::Closed(closed)) => self.end(Ending::Closed(closed)),
            Input::Disconnected(cause) => self.retry_or_end(Ending::Unreachable(cause), at, rng),
            Input::Frame(_) | Input::Heartbeat | Input::Datagram(_) => {}
        }
    }

    fn handle_welcome(&mut self, welcome: Welcome, at: Time, rng: &mut impl RngExt) {
        self.state = State::Playing(Connection::new(&welcome, self.use_udp, at, rng));
        let room = welcome.room.unwrap_or_default();
        let earlier_epoch = self.epoch.replace(room.epoch);
        let is_new_epoch = earlier_epoch != Some(room.epoch);
        self.is_replica_behind = is_new_epoch && earlier_epoch.is_some();
        self.is_following = false;
        let restorable_id = welcome.restorable.then(|| room.room_id.clone());
        let token = ResumeToken {
            session_id: welcome.session_id,
            key: welcome.resume_key,
            hold_ms: welcome.hold_ms,
            room_id: restorable_id.unwrap_or_default(),
        };
        self.events.push_back(SessionEvent::Welcomed {
            token: token.clone(),
            room: is_new_epoch.then(|| Box::new(room)),
            resumed: self.has_seat(),
        });
        self.claim = Claim::Token(token);
    }

    fn handle_farewell(&mut self, input: Input<'_>) {
        match input {
            Input::Connected => self.send_claim(),
            Input::Frame(server_frame::Kind::Welcome(_)) => {
                self.actions
                    .push_back(Action::SendFrame(client_frame::Kind::Leave(Leave {})));
            }
            Input::Frame(server_frame::Kind::Closed(_)) | Input::Disconnected(_) => {
                self.end(Ending::Left)
            }
            Input::Frame(_) | Input::Heartbeat | Input::Datagram(_) => {}
        }
    }

    fn send_claim(&mut self) {
        let frame = match &self.claim {
            Claim::Ticket(hello) => client_frame::Kind::Hello(hello.clone()),
            Claim::Token(token) => client_frame::Kind::Resume(Resume {
                protocol_version: PROTOCOL_VERSION,
                session_id: token.session_id,
                resume_key: token.key.clone(),
                restart: self.epoch.is_none(),
                room_id: token.room_id.clone(),
            }),
        };
        self.actions.push_back(Action::SendFrame(frame));
    }

    /// From `now` on, it tries for as long as the seat is held, or its room may yet be recovered.
    fn reset_retries(&mut self, now: Time) {
        if let Claim::Token(token) = &self.claim {
            self.backoff = Backoff::CONNECT;
            self.give_up_at = now + Duration::from_millis(token.hold_ms.into());
            let is_restorable = !token.room_id.is_empty();
            if is_restorable {
                self.keep_trying(now);
            }
        }
    }

    fn retry_or_end(&mut self, ending: Ending, now: Time, rng: &mut impl RngExt) {
        if std::mem::take(&mut self.is_following) {
            self.events.push_back(SessionEvent::ConnectionLost);
        }
        if self.has_seat() && now < self.give_up_at {
            let until = now + self.backoff.pause(rng);
            self.disconnect(State::BackingOff { until });
        } else {
            self.end(ending);
        }
    }

    fn connect(&mut self, now: Time) {
        self.state = State::Handshaking {
            deadline: now + HANDSHAKE_TIMEOUT,
        };
        self.actions.push_back(Action::Connect);
    }

    fn connect_to_leave(&mut self, now: Time) {
        self.is_following = false;
        self.disconnect(State::Leaving {
            deadline: now + LEAVE_TIMEOUT,
        });
        self.actions.push_back(Action::Connect);
    }

    fn disconnect(&mut self, next: State) {
        self.state = next;
        // What was still to be done was meant for the connection that ends here.
        self.actions.clear();
        self.actions.push_back(Action::Disconnect);
    }

    fn end(&mut self, ending: Ending) {
        self.disconnect(State::Ended);
        self.events.push_back(SessionEvent::Ended(ending));
    }
}
