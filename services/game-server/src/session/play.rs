//! A session after its Welcome. It carries packets while UDP does not, and makes the gateway calls
//! that a shard must not wait for.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use tickwire_proto as proto;
use tickwire_proto::{CloseReason, client_frame, server_frame};
use tickwire_room::TokenBucket;
use tickwire_wire::{MAX_PACKET_BYTES, Time};
use tokio::time::{Instant, sleep_until};

use super::pings::PingSchedule;
use super::socket::{Incoming, Lost, Socket};
use crate::metrics::{Dropped, Fault};
use crate::shard::{Command, ConnectionCommand, Entry, Offer, Outgoing, ShardHandle, closed};
use crate::state::State;

/// The least time between two tokens, which bounds what one client can ask of the gateways.
const TOKEN_INTERVAL: Duration = Duration::from_millis(500);

/// A gateway call in progress, or none.
type Call<'a, T> = Fuse<BoxFuture<'a, T>>;

pub(super) struct Session<'a> {
    state: &'a State,
    shard: &'a ShardHandle,
    socket: Socket,
    entry: Entry,
    packet_bucket: TokenBucket,
    datagram_bucket: TokenBucket,
    issuing: Call<'a, Option<proto::IssuedUdpToken>>,
    spending: Call<'a, ConnectionCommand>,
    next_token_at: Instant,
}

enum Ending {
    /// The seat is held.
    Lost,
    /// The shard has let go of the connection, or has stalled.
    ByShard,
    /// The client left, or broke the protocol. The seat is freed.
    ByClient(CloseReason, &'static str),
}

impl From<Lost> for Ending {
    fn from(_: Lost) -> Self {
        Self::Lost
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(
        state: &'a State,
        shard: &'a ShardHandle,
        mut socket: Socket,
        entry: Entry,
    ) -> Self {
        if let Socket::WebTransport(socket) = &mut socket {
            socket.count_in(&state.metrics.players_on_webtransport);
        }
        let packet_bucket = state.config.limits.packet_bucket();
        let issuing = Fuse::terminated();
        let spending = Fuse::terminated();
        Self {
            state,
            shard,
            socket,
            entry,
            packet_bucket,
            datagram_bucket: state.config.limits.packet_bucket(),
            issuing,
            spending,
            next_token_at: Instant::now(),
        }
    }

    pub(super) async fn run(mut self: Box<Self>) {
        let Err(ending) = self.play().await;
        let why = match ending {
            Ending::Lost => return,
            Ending::ByShard if self.shard.is_stalled() => closed(CloseReason::RoomFailed, ""),
            Ending::ByShard => match self.entry.ending.try_recv() {
                Ok(why) => why,
                Err(_) => return,
            },
            Ending::ByClient(reason, detail) => {
                if reason == CloseReason::Malformed {
                    self.state.metrics.dropped.count(Dropped::Malformed);
                }
                self.tell(ConnectionCommand::End(closed(reason, detail)))
                    .await;
                // By the time that the client reads why, the seat is free.
                self.shard.unless_stalled(&mut self.entry.ending).await;
                closed(reason, detail)
            }
        };
        Box::pin(self.socket.close(why)).await;
    }

    async fn play(&mut self) -> Result<std::convert::Infallible, Ending> {
        let limit = ConnectionCommand::DatagramLimit(self.socket.datagram_limit());
        self.shard
            .post(Command::Connection(self.entry.key, limit))
            .await;
        let silence_timeout = self.state.config.limits.silence_timeout;
        let pings = PingSchedule::new(self.state.clock.started_at().into(), silence_timeout);
        let mut heard_at = Instant::now();
        let mut timer = pin!(sleep_until(pings.next_after(heard_at)));
        while !self.shard.is_stalled() {
            tokio::select! {
                // Reading comes first, so that a server that was frozen does not blame its clients
                // for the silence.
                biased;
                incoming = self.socket.receive() => {
                    heard_at = Instant::now();
                    timer.as_mut().reset(pings.next_after(heard_at));
                    self.handle_incoming(incoming?).await?;
                }
                outgoing = self.entry.outbox.recv() => self.forward(outgoing.ok_or(Ending::ByShard)?).await?,
                issued = &mut self.issuing => self.hand_out(issued).await?,
                verdict = &mut self.spending => self.tell(verdict).await,
                () = &mut timer => {
                    let now = Instant::now();
                    let tcp_silence = now - heard_at;
                    let udp_silence = self.entry.last_datagram.age(self.state.clock.now());
                    let time_left = silence_timeout.saturating_sub(tcp_silence.min(udp_silence));
                    if time_left.is_zero() {
                        return Err(Ending::Lost);
                    }
                    timer.as_mut().reset(pings.next_after(now).min(now + time_left));
                    if pings.is_needed(tcp_silence, udp_silence) {
                        self.socket.ping().await?;
                    }
                }
            }
        }
        Err(Ending::ByShard)
    }

    async fn handle_incoming(&mut self, incoming: Incoming) -> Result<(), Ending> {
        use client_frame::Kind;

        let at = self.state.clock.now();
        if let Incoming::Datagram(bytes) = incoming {
            self.handle_datagram(bytes, at);
            return Ok(());
        }
        if !self.packet_bucket.take(1.0, at) {
            return Err(Ending::ByClient(CloseReason::Flooding, "too many messages"));
        }
        let malformed = |problem| Err(Ending::ByClient(CloseReason::Malformed, problem));
        match incoming {
            Incoming::Frame(Kind::Packet(bytes)) if bytes.len() > MAX_PACKET_BYTES => {
                return malformed("the packet is too large");
            }
            Incoming::Frame(Kind::Packet(bytes)) => self.pass_on(bytes, at),
            Incoming::Frame(Kind::TokenRequest(_)) => self.request_token().await,
            Incoming::Frame(Kind::Leave(_)) => return Err(Ending::ByClient(CloseReason::Left, "")),
            Incoming::Frame(Kind::Hello(_) | Kind::Resume(_)) => {
                return malformed("the session has already begun");
            }
            Incoming::Malformed(problem) => return malformed(problem),
            Incoming::SignOfLife | Incoming::Datagram(_) => {}
        }
        Ok(())
    }

    /// As over UDP, a datagram that breaks a rule is only dropped.
    fn handle_datagram(&mut self, bytes: Vec<u8>, at: Time) {
        if !self.datagram_bucket.take(1.0, at) {
            self.state.metrics.dropped.count(Dropped::TooFast);
        } else if bytes.len() > MAX_PACKET_BYTES {
            self.state.metrics.dropped.count(Dropped::Malformed);
        } else {
            self.pass_on(bytes, at);
        }
    }

    fn pass_on(&self, bytes: Vec<u8>, at: Time) {
        let packet = ConnectionCommand::Packet { bytes, at };
        if !self
            .shard
            .offer(Command::Connection(self.entry.key, packet))
        {
            self.state.metrics.faults.count(Fault::QueueFull);
        }
    }

    /// Deals with everything in the outbox, in one write.
    async fn forward(&mut self, first: Outgoing) -> Result<(), Lost> {
        let mut next = Some(first);
        while let Some(outgoing) = next {
            match outgoing {
                Outgoing::Packet(bytes) => {
                    self.socket.queue(server_frame::Kind::Packet(bytes)).await?
                }
                Outgoing::UdpLost => {
                    self.socket
                        .queue(server_frame::Kind::UdpLost(proto::UdpLost {}))
                        .await?
                }
                Outgoing::Spend(id) => {
                    let gateways = &self.state.gateways;
                    let spend = async move {
                        ConnectionCommand::TokenSpent {
                            confirmed: gateways.spend_udp_token(id.clone()).await,
                            id,
                        }
                    };
                    self.spending = spend.boxed().fuse();
                }
            }
            next = self.entry.outbox.try_recv().ok();
        }
        self.socket.flush().await
    }

    async fn request_token(&mut self) {
        if !self.issuing.is_terminated() {
            return;
        }
        self.tell(ConnectionCommand::ReplaceToken(None)).await;
        let gateways = &self.state.gateways;
        let player_id = self.entry.player_id.clone();
        let start = self.next_token_at;
        let issue = async move {
            sleep_until(start).await;
            gateways.issue_udp_token(player_id).await
        };
        self.issuing = issue.boxed().fuse();
    }

    async fn hand_out(&mut self, issued: Option<proto::IssuedUdpToken>) -> Result<(), Lost> {
        self.next_token_at = Instant::now() + TOKEN_INTERVAL;
        let (offer, token) = issued
            .and_then(|issued| Offer::new(issued, self.state.clock.now()))
            .unzip();
        self.tell(ConnectionCommand::ReplaceToken(offer.map(Box::new)))
            .await;
        self.socket
            .send(server_frame::Kind::UdpToken(token.unwrap_or_default()))
            .await
    }

    async fn tell(&mut self, command: ConnectionCommand) {
        self.shard
            .tell(Command::Connection(self.entry.key, command))
            .await;
    }
}
