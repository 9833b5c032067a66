//! One TCP connection after its Welcome, with the UDP bindings that come and go during it.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use tickwire_proto::{Closed, Leave, TokenRequest, Welcome, client_frame, server_frame};
use tickwire_wire::Time;
use tickwire_wire::datagram::MAX_DATAGRAM_BYTES;
use tickwire_wire::link::{Link, LinkConditions};
use tokio::net::UdpSocket;

use super::mailbox::{Contents, Controls, Mailbox, Wish};
use super::packets::{Bytes, Queue};
use super::stream::Stream;
use super::udp::{Chore, UdpPath};
use super::{Transport, clock};

const PING_INTERVAL: Duration = Duration::from_secs(4);
const TCP_SILENCE_LIMIT: Duration = Duration::from_secs(15);
/// A room sends ten packets a second. If neither path carries one, this device has probably changed networks, and a
/// new connection will be quicker than waiting for the old one to fail.
const TOTAL_SILENCE_LIMIT: Duration = Duration::from_secs(6);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);
/// Datagrams read in one go, so that a flood cannot starve the other sessions on the thread.
const READS_MAX: usize = 64;

/// How a connection ended.
pub(super) enum Ending {
    Closed(Closed),
    Lost,
    /// The game suspended or dropped the session, or left it and was not answered.
    HungUp,
}

/// The simulated bad link. By default it holds nothing back, and then datagrams go round it, which saves copying them.
struct Simulation {
    udp_up: Link<Bytes>,
    udp_down: Link<Bytes>,
    tcp_up: Link<client_frame::Kind>,
    /// `None` is the end of the stream, which must not overtake the frames before it.
    tcp_down: Link<Option<server_frame::Kind>>,
}

impl Simulation {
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
        let due = [self.udp_up.next_due(), self.udp_down.next_due(), self.tcp_up.next_due(), self.tcp_down.next_due()];
        due.into_iter().flatten().min()
    }
}

/// Takes an item with the time at which it was due, since the timer that woke us is only good to a millisecond.
fn pop_stamped<T: Clone>(link: &mut Link<T>, now: Time) -> Option<(T, Time)> {
    let due = link.next_due()?;
    Some((link.pop(now)?, due))
}

pub(super) struct Connection<'a> {
    mailbox: &'a Mailbox,
    stream: Stream,
    stream_ended: bool,
    /// `None` when the game asked for TCP only.
    udp: Option<UdpPath>,
    udp_peer: SocketAddr,
    socket: Option<UdpSocket>,
    simulation: Simulation,
    /// Swapped with the mailbox's, so that packets are sent without holding its lock.
    departing: Queue,
    tcp_heard_at: Time,
    heard_at: Time,
    ping_at: Time,
    leaving_since: Option<Time>,
}

impl<'a> Connection<'a> {
    pub(super) fn new(mailbox: &'a Mailbox, stream: Stream, welcome: &Welcome, use_udp: bool) -> Self {
        let now = clock::now();
        let udp_port = u16::try_from(welcome.udp_port).unwrap_or(0);
        let mut udp_peer = stream.peer();
        udp_peer.set_port(udp_port);

        let mut contents = mailbox.open();
        // Whatever the game sent or asked for while there was no connection is stale.
        contents.outbox = Queue::default();
        contents.controls.take();
        let mut connection = Self {
            mailbox,
            stream,
            stream_ended: false,
            udp: (use_udp && udp_port != 0).then(|| UdpPath::new(welcome.session_id, now)),
            udp_peer,
            socket: None,
            simulation: Simulation::new(contents.controls.link),
            departing: Queue::default(),
            tcp_heard_at: now,
            heard_at: now,
            ping_at: now + PING_INTERVAL,
            leaving_since: None,
        };
        if let Some(token) = &welcome.udp_token {
            connection.handle_token(&token.secret, now);
        }
        connection
    }

    pub(super) async fn run(mut self) -> Ending {
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            match self.step() {
                Ok(()) => {}
                Err(Ending::Lost) if self.leaving_since.is_some() => return Ending::HungUp,
                Err(ending) => return ending,
            }
            timer.as_mut().reset(clock::instant(self.next_step_at()));
            tokio::select! {
                biased;
                received = self.stream.receive(), if !self.stream_ended => self.handle_received(received),
                () = readable(self.socket.as_ref()) => {}
                () = self.mailbox.rung() => {}
                () = &mut timer => {}
            }
        }
    }

    /// Reads before it checks for silence, so that a process that was frozen does not blame the network.
    fn step(&mut self) -> Result<(), Ending> {
        self.read_datagrams();
        let now = clock::now();
        let mut contents = self.mailbox.open();
        self.pass_down(&mut contents, now)?;
        // Taken with the controls, so that what the game sent before it left goes first.
        std::mem::swap(&mut contents.outbox, &mut self.departing);
        let controls = contents.controls.take();
        drop(contents);
        self.pass_up(now);
        self.obey(controls, now)?;
        self.tend_udp(&mut self.mailbox.open(), now);

        while let Some(datagram) = self.simulation.udp_up.pop(now) {
            self.send_datagram(&datagram);
        }
        while let Some(frame) = self.simulation.tcp_up.pop(now) {
            self.stream.send(frame);
        }
        if now >= self.ping_at {
            self.ping_at = now + PING_INTERVAL;
            self.stream.ping();
        }
        if now >= self.lost_at() { Err(Ending::Lost) } else { Ok(()) }
    }

    fn handle_received(&mut self, received: io::Result<Option<server_frame::Kind>>) {
        let now = clock::now();
        (self.tcp_heard_at, self.heard_at) = (now, now);
        self.stream_ended = received.is_err();
        if !matches!(received, Ok(None)) {
            self.simulation.tcp_down.push_reliable(received.ok().flatten(), now);
        }
    }

    fn read_datagrams(&mut self) {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        for _ in 0..READS_MAX {
            let Some(socket) = &self.socket else { return };
            let datagram = match socket.try_recv(&mut buffer) {
                Ok(len) => &mut buffer[..len],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // Anyone can forge the ICMP message behind a refusal or a reset, so only silence ends a binding.
                Err(_) => continue,
            };
            let (now, mut contents) = (clock::now(), self.mailbox.open());
            contents.stats.udp_bytes_down += datagram.len() as u64;
            if self.simulation.udp_down.is_transparent() {
                self.handle_datagram(datagram, now, &mut contents);
            } else if let Some(datagram) = Bytes::copy(datagram) {
                self.simulation.udp_down.push(datagram, now);
            }
        }
    }

    fn handle_datagram(&mut self, datagram: &mut [u8], at: Time, contents: &mut Contents) {
        if let Some(packet) = self.udp.as_mut().and_then(|udp| udp.handle_datagram(datagram, at)) {
            self.heard_at = self.heard_at.max(at);
            contents.deliver(packet, at);
        }
    }

    /// Tokio's own `try_send` would refuse until it had polled a new socket. A datagram that cannot be sent is a lost
    /// one, and silence deals with a path that is broken.
    fn send_datagram(&self, datagram: &[u8]) {
        _ = self.socket.as_ref().map(|socket| socket2::SockRef::from(socket).send(datagram));
    }

    fn pass_down(&mut self, contents: &mut Contents, now: Time) -> Result<(), Ending> {
        while let Some((mut datagram, at)) = pop_stamped(&mut self.simulation.udp_down, now) {
            self.handle_datagram(&mut datagram, at, contents);
        }
        while let Some((frame, at)) = pop_stamped(&mut self.simulation.tcp_down, now) {
            match frame.ok_or(Ending::Lost)? {
                server_frame::Kind::Packet(packet) => {
                    contents.stats.tcp_bytes_down += packet.len() as u64;
                    contents.deliver(&packet, at);
                }
                server_frame::Kind::UdpToken(token) => self.handle_token(&token.secret, now),
                server_frame::Kind::UdpLost(_) => self.give_up_udp(now),
                server_frame::Kind::Closed(closed) => return Err(Ending::Closed(closed)),
                server_frame::Kind::Welcome(_) => {}
            }
        }
        Ok(())
    }

    fn pass_up(&mut self, now: Time) {
        let mut departing = std::mem::take(&mut self.departing);
        departing.drain(|packet, _| {
            let Some(datagram) = self.udp.as_mut().and_then(|udp| udp.seal(packet, now)) else {
                self.mailbox.open().stats.tcp_bytes_up += packet.len() as u64;
                return self.simulation.tcp_up.push_reliable(client_frame::Kind::Packet(packet.to_vec()), now);
            };
            self.mailbox.open().stats.udp_bytes_up += datagram.len() as u64;
            if self.simulation.udp_up.is_transparent() {
                self.send_datagram(&datagram);
            } else {
                self.simulation.udp_up.push(datagram, now);
            }
        });
        self.departing = departing;
    }

    fn obey(&mut self, controls: Controls, now: Time) -> Result<(), Ending> {
        self.simulation.set_conditions(controls.link);
        if controls.rebind {
            self.give_up_udp(now);
        }
        match controls.wish {
            Wish::Suspend | Wish::Abandon => return Err(Ending::HungUp),
            Wish::Leave if self.leaving_since.is_none() => {
                self.leaving_since = Some(now);
                self.simulation.tcp_up.push_reliable(client_frame::Kind::Leave(Leave {}), now);
            }
            Wish::Play | Wish::Leave => {}
        }
        if controls.cut { Err(Ending::Lost) } else { Ok(()) }
    }

    fn tend_udp(&mut self, contents: &mut Contents, now: Time) {
        while let Some(chore) = self.udp.as_mut().and_then(|udp| udp.poll_chore(now, &mut rand::rng())) {
            match chore {
                Chore::AskForToken => {
                    self.socket = None;
                    self.simulation.tcp_up.push_reliable(client_frame::Kind::TokenRequest(TokenRequest {}), now);
                }
                Chore::Send(datagram) => {
                    contents.stats.udp_bytes_up += datagram.len() as u64;
                    self.simulation.udp_up.push(datagram, now);
                }
            }
        }
        let on_udp = self.udp.as_ref().is_some_and(UdpPath::is_working);
        contents.set_playing(if on_udp { Transport::Udp } else { Transport::Tcp }, now);
    }

    fn handle_token(&mut self, secret: &[u8], now: Time) {
        if self.udp.as_mut().is_some_and(|udp| udp.handle_token(secret, now, &mut rand::rng())) {
            // Without a socket the Bind goes unanswered, just as if UDP were blocked.
            self.socket = open_socket(self.udp_peer).ok();
        }
    }

    fn give_up_udp(&mut self, now: Time) {
        if let Some(udp) = &mut self.udp {
            udp.give_up(now, &mut rand::rng());
        }
    }

    fn lost_at(&self) -> Time {
        let silent_at = (self.tcp_heard_at + TCP_SILENCE_LIMIT).min(self.heard_at + TOTAL_SILENCE_LIMIT);
        self.leaving_since.map_or(silent_at, |since| silent_at.min(since + LEAVE_TIMEOUT))
    }

    fn next_step_at(&self) -> Time {
        let timers = [self.udp.as_ref().map(UdpPath::next_chore_at), self.simulation.next_due()];
        timers.into_iter().flatten().fold(self.lost_at().min(self.ping_at), Time::min)
    }
}

fn open_socket(peer: SocketAddr) -> io::Result<UdpSocket> {
    let any = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = std::net::UdpSocket::bind(SocketAddr::new(any, 0))?;
    socket.connect(peer)?;
    socket.set_nonblocking(true)?;
    UdpSocket::from_std(socket)
}

async fn readable(socket: Option<&UdpSocket>) {
    match socket {
        Some(socket) if socket.readable().await.is_ok() => {}
        _ => std::future::pending().await,
    }
}
