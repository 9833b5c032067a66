//! One connection's UDP path, from an unused token to a proven address.

use std::time::Duration;

use tickwire_codec::datagram::{
    BOUND_BYTES, Bind, Binding, KEEPALIVE_INTERVAL, ServerWatch, Token,
};
use tickwire_proto::{IssuedUdpToken, UdpToken};
use tickwire_room::TokenBucket;
use tickwire_wire::Time;

use super::Context;
use super::session::SeatKey;
use crate::metrics::Dropped;
use crate::udp::{Route, Sender};

/// A token that the client has been given.
#[derive(Clone)]
pub(crate) struct Offer {
    id: String,
    token: Token,
    expires_at: Time,
}

impl Offer {
    /// Splits a gateway's token into the shard's part and the client's.
    pub(crate) fn new(issued: IssuedUdpToken, now: Time) -> Option<(Self, UdpToken)> {
        let IssuedUdpToken {
            id,
            secret,
            expires_in_ms,
        } = issued;
        let expires_at = now + Duration::from_millis(expires_in_ms.into());
        Some((
            Self {
                id,
                token: Token::from_bytes(&secret)?,
                expires_at,
            },
            UdpToken {
                secret,
                expires_in_ms,
            },
        ))
    }
}

/// Only [`Path::reset`] may discard one, since the shard's tables refer to it.
#[derive(Default)]
pub(super) enum Path {
    #[default]
    None,
    Offered(Offer),
    /// A Bind has passed, and the address is not yet proven.
    Pending(Pending),
    Live(Live),
}

pub(super) struct Pending {
    offer: Offer,
    route: Route,
    deadline: Time,
    /// There once a gateway has confirmed the token.
    answer: Option<([u8; BOUND_BYTES], Binding)>,
}

pub(super) struct Live {
    binding: Binding,
    route: Route,
    pub(super) watch: ServerWatch,
    sent_at: Time,
    packet_bucket: TokenBucket,
}

impl Path {
    /// With an offer, a Bind is soon to come.
    pub(super) fn new(offer: Option<Offer>, context: &mut Context) -> Self {
        let Some(offer) = offer else {
            return Self::None;
        };
        context.read_pace.alert(context.now());
        Self::Offered(offer)
    }

    pub(super) fn reset(&mut self, offer: Option<Offer>, context: &mut Context) {
        match std::mem::replace(self, Self::new(offer, context)) {
            Self::None | Self::Offered(_) => {}
            Self::Pending(pending) => drop(context.pending_peers.remove(&pending.route.peer)),
            Self::Live(live) => drop(context.bound_peers.remove(&live.route.peer)),
        }
    }

    /// Returns the id of the token if a gateway must now spend it.
    pub(super) fn handle_bind(
        &mut self,
        bind: &Bind,
        route: Route,
        seat: SeatKey,
        at: Time,
        context: &mut Context,
    ) -> Result<Option<String>, Dropped> {
        match self {
            Self::None | Self::Live(_) => Err(Dropped::StaleToken),
            Self::Pending(pending) => {
                pending.offer.token.verify(bind)?;
                if pending.route.peer != route.peer {
                    return Err(Dropped::StaleToken);
                }
                pending.send_bound(&mut context.sender);
                Ok(None)
            }
            Self::Offered(offer) => {
                offer.token.verify(bind)?;
                if at >= offer.expires_at {
                    return Err(Dropped::StaleToken);
                } else if context.has_peer(route.peer) {
                    return Err(Dropped::AddressInUse);
                } else if context.pending_peers.len() >= context.server.limits.pending_peers {
                    return Err(Dropped::PendingPeersFull);
                }
                context.pending_peers.insert(route.peer, seat);
                let id = offer.id.clone();
                let deadline = at + context.server.limits.pending_peer_timeout;
                *self = Self::Pending(Pending {
                    offer: offer.clone(),
                    route,
                    deadline,
                    answer: None,
                });
                Ok(Some(id))
            }
        }
    }

    pub(super) fn awaits_verdict_on(&self, token_id: &str) -> bool {
        matches!(self, Self::Pending(pending) if pending.answer.is_none() && pending.offer.id == token_id)
    }

    /// Answers the Bind whose token a gateway has confirmed.
    pub(super) fn answer(&mut self, sender: &mut Sender) {
        if let Self::Pending(pending) = self {
            pending.answer = Some(pending.offer.token.answer(rand::random()));
            pending.send_bound(sender);
        }
    }

    /// Opens a datagram from this path's address. The first that opens proves the address.
    pub(super) fn open<'a>(
        &mut self,
        datagram: &'a mut [u8],
        at: Time,
        context: &mut Context,
    ) -> Result<&'a [u8], Dropped> {
        match self {
            Self::Live(live) => {
                let packet = live.binding.open(datagram)?;
                live.watch.handle_datagram(at);
                if live.packet_bucket.take(1.0, at) {
                    Ok(packet)
                } else {
                    Err(Dropped::TooFast)
                }
            }
            Self::Pending(Pending { answer, route, .. }) => {
                let (_, binding) = answer.as_mut().ok_or(Dropped::UnknownPeer)?;
                let packet = binding.open(datagram)?;
                let (_, binding) = answer.take().expect("it has just opened a datagram");
                let packet_bucket = context.server.limits.packet_bucket();
                let mut live = Live {
                    binding,
                    route: *route,
                    watch: ServerWatch::new(at),
                    sent_at: at,
                    packet_bucket,
                };
                live.send(&[], at, &mut context.sender);
                let proven = context.pending_peers.remove_entry(&route.peer);
                context.bound_peers.extend(proven);
                *self = Self::Live(live);
                Ok(packet)
            }
            Self::None | Self::Offered(_) => Err(Dropped::UnknownPeer),
        }
    }

    /// Whether the peer had failed to prove its address by this time.
    pub(super) fn has_timed_out(&self, now: Time) -> bool {
        matches!(self, Self::Pending(pending) if now >= pending.deadline)
    }
}

impl Pending {
    fn send_bound(&self, sender: &mut Sender) {
        if let Some((bound, _)) = &self.answer {
            sender.push(self.route, |buffer| {
                buffer[..BOUND_BYTES].copy_from_slice(bound);
                Some(BOUND_BYTES)
            });
        }
    }
}

impl Live {
    pub(super) fn send(&mut self, packet: &[u8], now: Time, sender: &mut Sender) {
        self.sent_at = now;
        sender.push(self.route, |buffer| {
            self.binding
                .seal(packet, buffer)
                .ok()
                .map(|datagram| datagram.len())
        });
    }

    pub(super) fn keep_alive(&mut self, now: Time, sender: &mut Sender) {
        if now >= self.sent_at + KEEPALIVE_INTERVAL {
            self.send(&[], now, sender);
        }
    }
}
