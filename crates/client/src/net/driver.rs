//! The native driver: it runs a session's state machine between the sockets and the game.
//!
//! The network thread can do all of it, and does whenever the game takes no frames. While play is
//! on UDP, the game's own frames send the datagrams, and on Linux read them too. Each saves a
//! wake-up.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use rand::RngExt;
use tickwire_codec::datagram::{IP_AND_UDP_BYTES, MAX_DATAGRAM_BYTES};
use tickwire_proto::{client_frame, server_frame};
use tickwire_wire::{LinkConditions, Time};

use super::link_simulator::LinkSimulator;
use super::packets::PacketQueue;
use super::shared::{Controls, Intent, Shared};
use super::sockets::Sockets;
use super::stream::Endpoint;
use super::{clock, lock};
use crate::session::{Action, DatagramBuffer, Input, SessionEvent, SessionMachine, Transport};

/// Around a packet on the stream: protobuf 3, WebSocket 2, TLS 22, and TCP with timestamps and IPv4
/// 52.
const STREAM_FRAMING_BYTES: u64 = 79;

/// Its lock is taken before that of the shared state, and the game's thread never waits for it.
pub(super) struct Driver {
    pub(super) session: SessionMachine,
    sockets: Sockets,
    link: LinkSimulator,
    shared: Arc<Shared>,
    /// Swapped with the shared queue, so that packets are sent without holding its lock.
    outgoing: PacketQueue,
    buffer: DatagramBuffer,
    stream_wire_bytes: u64,
}

/// Runs a session on the network thread until it has something to tell. Safe to cancel.
pub(super) async fn next_event(driver: &Mutex<Driver>, shared: &Shared) -> SessionEvent {
    // Earlier events go first, so that the game has its room before any of the room's packets.
    if let Some(event) = lock(driver).session.poll_event() {
        return event;
    }
    let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
    loop {
        if let Some(event) = lock(driver).step() {
            return event;
        }
        let timeout = lock(driver).poll_timeout();
        if let Some(timeout) = timeout {
            timer.as_mut().reset(clock::instant(timeout));
        }
        tokio::select! {
            biased;
            () = poll_fn(|context| lock(driver).sockets.poll_ready(context)) => {}
            () = shared.notified() => {}
            () = &mut timer, if timeout.is_some() => {}
        }
    }
}

/// Reads the datagrams that wait, on the game's thread.
pub(super) fn receive_in_frame(shared: &Shared) {
    in_frame(shared, |driver| {
        let now = clock::now();
        driver.sockets.receive_datagrams(|input, at| {
            deliver(input, at, &mut driver.session, shared, now);
        });
        driver.count_received();
    });
}

/// Sends the game's packets on its own thread, or else has the network thread do it.
pub(super) fn send_in_frame(shared: &Shared) {
    let needs_stream = in_frame(shared, |driver| driver.send_packets(clock::now()));
    if needs_stream.unwrap_or(true) {
        shared.notify();
    }
}

fn in_frame<T>(shared: &Shared, work: impl FnOnce(&mut Driver) -> T) -> Option<T> {
    let driver = shared.lock().driver.upgrade()?;
    let mut driver = match driver.try_lock() {
        Ok(driver) => driver,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => return None,
    };
    driver.runs_in_frames().then(|| work(&mut driver))
}

impl Driver {
    /// The game's frames can reach it for as long as it is kept.
    pub(super) fn start(
        session: SessionMachine,
        endpoint: Endpoint,
        conditions: Arc<Mutex<LinkConditions>>,
        shared: &Arc<Shared>,
    ) -> Arc<Mutex<Self>> {
        let driver = Arc::new(Mutex::new(Self {
            session,
            sockets: Sockets::new(endpoint),
            link: LinkSimulator::new(conditions),
            shared: shared.clone(),
            outgoing: PacketQueue::default(),
            buffer: [0; MAX_DATAGRAM_BYTES],
            stream_wire_bytes: 0,
        }));
        shared.lock().driver = Arc::downgrade(&driver);
        driver
    }

    /// Resumes at the server that has the room now.
    pub(super) fn follow(&mut self, endpoint: Endpoint) {
        self.sockets.endpoint = endpoint;
        self.session.follow(clock::now());
    }

    /// Only then can a datagram cause no event and bring no timeout forward, so that the network
    /// thread need not hear of it.
    fn runs_in_frames(&self) -> bool {
        self.session.transport() == Some(Transport::Udp) && self.link.is_transparent()
    }

    fn poll_timeout(&self) -> Option<Time> {
        let timeouts = [self.session.poll_timeout(), self.link.next_due()];
        timeouts.into_iter().flatten().min()
    }

    fn step(&mut self) -> Option<SessionEvent> {
        let rng = &mut rand::rng();
        let now = clock::now();
        self.link.receive(&mut self.sockets, |input, at| {
            self.stream_wire_bytes += deliver(input, at, &mut self.session, &self.shared, now);
        });
        self.count_received();

        // Taken before the packets, so that what the game sent before it left goes first.
        let controls = self.shared.lock().controls.take();
        self.send_packets(now);
        self.obey(controls, now, rng);
        self.session.handle_timeout(now, rng);
        while let Some(action) = self.session.poll_action(now, &mut self.buffer, rng) {
            count_sent(&action, &self.shared);
            self.link.perform(action, &mut self.sockets, now);
        }
        self.sockets.watch_udp(!self.runs_in_frames());
        self.session.poll_event()
    }

    /// Says whether any was queued on the stream, which only the network thread writes.
    fn send_packets(&mut self, now: Time) -> bool {
        std::mem::swap(&mut self.shared.lock().outgoing, &mut self.outgoing);
        let mut needs_stream = false;
        self.outgoing.drain(|packet, _| {
            if let Some(action) = self.session.send_packet(packet, now, &mut self.buffer) {
                needs_stream |= matches!(action, Action::SendFrame(_));
                count_sent(&action, &self.shared);
                self.link.perform(action, &mut self.sockets, now);
            }
        });
        needs_stream
    }

    fn count_received(&self) {
        let udp = self.sockets.udp_read;
        let udp_headers = udp.datagrams * IP_AND_UDP_BYTES as u64;
        let stats = &mut self.shared.lock().stats;
        stats.udp_bytes_down = udp.bytes;
        stats.wire_bytes_down = udp.bytes + udp_headers + self.stream_wire_bytes;
    }

    fn obey(&mut self, controls: Controls, now: Time, rng: &mut impl RngExt) {
        match controls.intent {
            Intent::Play => self.session.unsuspend(now),
            Intent::Suspend => self.session.suspend(),
            Intent::Leave => self.session.leave(now),
            Intent::Abandon => self.session.abandon(),
        }
        if controls.rebind {
            self.session.rebind(now, rng);
        }
        if controls.cut {
            self.session.cut_connection(now, rng);
        }
    }
}

/// Gives an input to the session, and its packet to the game. Returns the bytes that the packet
/// took on the stream.
///
/// The session is told `now`, and not when it arrived, so that a process that was frozen does not
/// blame the network.
fn deliver(
    input: Input<'_>,
    at: Time,
    session: &mut SessionMachine,
    shared: &Shared,
    now: Time,
) -> u64 {
    let over_tcp = matches!(input, Input::Frame(server_frame::Kind::Packet(_)));
    let Some(packet) = session.handle_input(input, now, &mut rand::rng()) else {
        return 0;
    };
    let mut state = shared.lock();
    state.push_incoming(&packet, at);
    if !over_tcp {
        return 0;
    }
    state.stats.tcp_bytes_down += packet.len() as u64;
    packet.len() as u64 + STREAM_FRAMING_BYTES
}

fn count_sent(action: &Action<'_>, shared: &Shared) {
    match action {
        Action::SendDatagram(datagram) => shared.lock().stats.udp_bytes_up += datagram.len() as u64,
        Action::SendFrame(client_frame::Kind::Packet(packet)) => {
            shared.lock().stats.tcp_bytes_up += packet.len() as u64;
        }
        _ => {}
    }
}
