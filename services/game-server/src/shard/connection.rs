//! The shard's end of a live TCP session, and the choice between its two paths.

use tickwire_codec::datagram::{Bind, Way};
use tickwire_proto::Closed;
use tickwire_room::HostedRoom;
use tickwire_wire::{SeatId, Time};
use tokio::sync::{mpsc, oneshot};

use super::connection_stats::ConnectionStats;
use super::last_datagram::LastDatagram;
use super::path::Path;
use super::session::SeatKey;
use super::{Context, Offer, Outgoing};
use crate::metrics::{Dropped, Fault};
use crate::udp::Route;

/// When the outbox is full, the newest message is dropped. Like a lost datagram, that is made good
/// later.
const OUTBOX_MAX: usize = 128;
/// With this many messages still waiting, the socket is backed up, and no packets are built for it.
const BACKED_UP_AT: usize = 8;

/// Names one connection, so that the last words of a replaced one cannot touch its successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ConnectionKey {
    pub(super) seat: SeatKey,
    serial: u64,
}

pub(super) struct Connection {
    pub(super) key: ConnectionKey,
    pub(super) path: Path,
    pub(super) stats: ConnectionStats,
    /// The session sends what is in its outbox as datagrams.
    pub(super) is_webtransport: bool,
    pub(super) last_datagram: LastDatagram,
    outbox: mpsc::Sender<Outgoing>,
    ending: oneshot::Sender<Closed>,
}

impl Connection {
    pub(super) fn new(
        seat: SeatKey,
        token: Option<Offer>,
        context: &mut Context,
    ) -> (Self, mpsc::Receiver<Outgoing>, oneshot::Receiver<Closed>) {
        context.connections_made += 1;
        let key = ConnectionKey {
            seat,
            serial: context.connections_made,
        };
        let (outbox, outgoing) = mpsc::channel(OUTBOX_MAX);
        let (ending, ended) = oneshot::channel();
        (
            Self {
                key,
                path: Path::new(token, context),
                stats: ConnectionStats::new(context.now()),
                is_webtransport: false,
                last_datagram: LastDatagram::default(),
                outbox,
                ending,
            },
            outgoing,
            ended,
        )
    }

    pub(super) fn is_lost(&self) -> bool {
        self.outbox.is_closed()
    }

    pub(super) fn is_on_udp(&self) -> bool {
        self.is_webtransport || matches!(self.path, Path::Live(_))
    }

    pub(super) fn share_last_datagram(&self) {
        if let Path::Live(live) = &self.path {
            self.last_datagram.set(live.watch.heard_at());
        }
    }

    pub(super) fn sample(&mut self, game: &HostedRoom) {
        if let Some(status) = game.seat_status(self.key.seat.id) {
            self.stats.sample(&status, self.is_on_udp());
        }
    }

    /// Ends the UDP path with the session.
    pub(super) fn end(mut self, why: Option<Closed>, context: &mut Context) {
        self.path.reset(None, context);
        if let Some(why) = why {
            let _ = self.ending.send(why);
        }
    }

    pub(super) fn handle_bind(
        &mut self,
        bind: &Bind,
        route: Route,
        at: Time,
        context: &mut Context,
    ) -> Result<(), Dropped> {
        if let Some(token_id) = self
            .path
            .handle_bind(bind, route, self.key.seat, at, context)?
        {
            self.post(Outgoing::Spend(token_id), context);
        }
        Ok(())
    }

    pub(super) fn handle_verdict(
        &mut self,
        token_id: &str,
        confirmed: bool,
        context: &mut Context,
    ) {
        match (self.path.awaits_verdict_on(token_id), confirmed) {
            (true, true) => self.path.answer(&mut context.sender),
            (true, false) => self.fall_back_to_tcp(context),
            (false, _) => {}
        }
    }

    /// Notes that a packet has come over TCP.
    pub(super) fn handle_probe(&mut self, at: Time) {
        if let Path::Live(live) = &mut self.path {
            live.watch.handle_probe(at);
        }
    }

    /// Sends whatever the room has for this seat after a tick.
    pub(super) fn send_packets(
        &mut self,
        game: &mut HostedRoom,
        seat: SeatId,
        now: Time,
        context: &mut Context,
    ) {
        if self.path.has_timed_out(context.read_until) {
            context.metrics.dropped.count(Dropped::PendingPeerTimeout);
            self.fall_back_to_tcp(context);
        }
        if let Path::Live(live) = &mut self.path {
            let way = live.watch.choose_way(context.read_until);
            if way == Way::Udp {
                game.send_packets(seat, now, |packet| {
                    context.prefetcher.step();
                    live.send(packet, now, &mut context.sender)
                });
            }
            if !live.watch.is_silent(context.read_until) {
                live.keep_alive(now, &mut context.sender);
            }
            match way {
                Way::Udp | Way::Skip => return,
                Way::Probe => {}
                Way::Lost => self.fall_back_to_tcp(context),
            }
        }
        if OUTBOX_MAX - self.outbox.capacity() < BACKED_UP_AT {
            game.send_packets(seat, now, |packet| {
                self.post(Outgoing::Packet(packet.to_vec()), context)
            });
        }
    }

    /// Stands in for [`send_packets`](Self::send_packets) while the room is paused.
    pub(super) fn keep_alive(&mut self, now: Time, context: &mut Context) {
        if let Path::Live(live) = &mut self.path {
            live.keep_alive(now, &mut context.sender);
        }
    }

    fn fall_back_to_tcp(&mut self, context: &mut Context) {
        self.path.reset(None, context);
        self.post(Outgoing::UdpLost, context);
    }

    fn post(&self, message: Outgoing, context: &Context) {
        if let Err(mpsc::error::TrySendError::Full(_)) = self.outbox.try_send(message) {
            context.metrics.faults.count(Fault::QueueFull);
        }
    }
}
