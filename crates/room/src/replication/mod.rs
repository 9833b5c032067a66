//! Keeping each client's copy of a room up to date. It reads the room's state, and never writes it.
//!
//! Messages are queued as things happen. At the end of a tick, call [`Replicator::publish`], and
//! then [`Replicator::send_packets`] for each connected seat.

mod copies;
mod first_view;
mod grid;
mod observer;
mod peer;
mod private_states;
mod roster;
mod scene;
mod sets;
mod view;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

pub(crate) use peer::Request;
use peer::{Peer, SavedPeer, Scratch};
use prost::Message;
use scene::SceneCache;
use serde::{Deserialize, Serialize};
use tickwire_codec::prediction::StampedInput;
use tickwire_codec::{WorkingSet, prefetch};
use tickwire_proto::{
    ChatLine, CloseReason, CommandRefusal, MatchResult, Pings, RoomMessage, SimulatedEvent,
    room_message,
};
use tickwire_wire::{MAX_CHAT_CHARS, MAX_MESSAGE_BYTES, PacketError, SeatId, SimulatedId, Time};

use crate::arrival::Arrival;
use crate::setup::Blueprint;
use crate::state::{Addressees, PlayerState, Players, RoomState};
use crate::{Audience, Chat, Delivery, Origin};

/// About as many as a room's working set holds.
const PEERS_IN_WORKING_SET: usize = 6;

type Peers = BTreeMap<SeatId, Box<Peer>>;

struct QueuedEvent {
    delivery: Delivery,
    /// In order, or `None` for every seat.
    recipients: Option<Vec<SeatId>>,
    body: Vec<u8>,
}

/// What a replicator takes along when its room moves.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SavedPeers {
    by_seat: BTreeMap<SeatId, SavedPeer>,
    published_roster_version: u64,
}

pub(crate) struct Replicator {
    /// One for each player in the room's state. What is queued for one who has left is never sent.
    peers: Peers,
    /// This tick's events. They wait for its end, when it is known who sees what.
    events: Vec<QueuedEvent>,
    published_roster_version: u64,
    next_pings_at: Time,
    cache: SceneCache,
    scratch: Scratch,
    /// Kept for its memory.
    next_peer: WorkingSet,
}

impl Replicator {
    pub fn new(blueprint: &Blueprint) -> Self {
        Self {
            peers: Peers::new(),
            events: Vec::new(),
            published_roster_version: 0,
            next_pings_at: Time::ZERO,
            cache: SceneCache::new(blueprint),
            scratch: Scratch::default(),
            next_peer: WorkingSet::default(),
        }
    }

    /// For a room whose clients were in it before. Without `saved`, each is sent everything afresh.
    pub fn restore(state: &RoomState, saved: Option<SavedPeers>) -> Self {
        let mut replicator = Self::new(&state.blueprint);
        let mut saved = saved.unwrap_or_else(|| SavedPeers {
            published_roster_version: state.players.roster_version(),
            ..SavedPeers::default()
        });
        replicator.published_roster_version = saved.published_roster_version;
        for seat in state.players.iter().map(|player| player.seat) {
            let peer = Peer::restore(seat, state, saved.by_seat.remove(&seat));
            replicator.peers.insert(seat, Box::new(peer));
        }
        replicator
    }

    pub fn save_peers(&self) -> SavedPeers {
        let peers = self.peers.iter();
        SavedPeers {
            by_seat: peers
                .map(|(seat, peer)| (*seat, SavedPeer::of(peer)))
                .collect(),
            published_roster_version: self.published_roster_version,
        }
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        self.cache.note_working_set(set);
        self.scratch.note_working_set(set);
        set.add_map(&self.peers, Peer::note_working_set);
    }

    pub fn stream_epoch(&self, seat: SeatId) -> u64 {
        self.peer(seat).map_or(0, Peer::stream_epoch)
    }

    pub fn peer(&self, seat: SeatId) -> Option<&Peer> {
        self.peers.get(&seat).map(Box::as_ref)
    }

    pub fn round_trip(&self, seat: SeatId) -> Duration {
        self.peer(seat).map_or(Duration::ZERO, Peer::round_trip)
    }

    pub fn add_peer(&mut self, seat: SeatId, state: &RoomState) {
        self.peers.insert(seat, Box::new(Peer::new(seat, state)));
    }

    /// The seat's client has lost all that it was told, and is sent everything afresh.
    pub fn restart_peer(&mut self, seat: SeatId, state: &RoomState) {
        if let Some(peer) = self.peers.get_mut(&seat) {
            peer.restart(state);
        }
    }

    /// Tells the others of a player who is no longer in `players`.
    pub fn remove_peer(&mut self, seat: SeatId, players: &Players) {
        self.peers.remove(&seat);
        self.broadcast_roster_change(seat, players);
    }

    /// Queues a packet's moves in `arrivals`, and gives its inputs. Its messages come from
    /// [`poll_request`](Self::poll_request).
    pub fn handle_packet(
        &mut self,
        state: &RoomState,
        seat: SeatId,
        packet: &[u8],
        at: Time,
        arrivals: &mut VecDeque<Arrival>,
    ) -> Result<Vec<StampedInput>, PacketError> {
        state.players.present(seat).ok_or(PacketError::Stale)?;
        let peer = self.peers.get_mut(&seat).ok_or(PacketError::Stale)?;
        peer.handle_packet(packet, at, state, arrivals)
    }

    /// An error says why the player must go.
    pub fn poll_request(
        &mut self,
        state: &RoomState,
        seat: SeatId,
        at: Time,
    ) -> Result<Option<Request>, CloseReason> {
        self.peers
            .get_mut(&seat)
            .map_or(Ok(None), |peer| peer.poll_request(state, at))
    }

    pub fn send(&mut self, seat: SeatId, message: room_message::Kind) {
        if let Some(peer) = self.peers.get_mut(&seat) {
            peer.send(message);
        }
    }

    pub fn broadcast(&mut self, message: room_message::Kind) {
        let message = RoomMessage {
            kind: Some(message),
        };
        self.peers
            .values_mut()
            .for_each(|peer| peer.send_whole(&message));
    }

    pub fn send_chat(&mut self, state: &RoomState, chat: Chat) {
        let line = RoomMessage {
            kind: Some(room_message::Kind::Chat(ChatLine {
                seat: chat.seat.0,
                text: chat.text.chars().take(MAX_CHAT_CHARS).collect(),
                to_team: matches!(chat.audience, Audience::Team(_) | Audience::OwnersTeam),
            })),
        };
        let addressees = Addressees {
            audience: chat.audience,
            owner: Some(chat.seat),
        };
        let is_spectators = state.players.is_spectator(chat.seat);
        for (listener, peer) in present(&mut self.peers, &state.players) {
            let is_addressed = state.is_in(addressees, listener)
                && (chat.audience != Audience::Nearby || peer.view().sees_player(chat.seat, state))
                && (listener.is_spectator() || !is_spectators);
            if is_addressed || listener.seat == chat.seat {
                peer.send_chat(&line);
            }
        }
    }

    pub fn broadcast_result(&mut self, result: &MatchResult, players: &Players) {
        for (player, peer) in present(&mut self.peers, players) {
            peer.send(room_message::Kind::MatchEnded(as_seen_by(
                &player.joining.player_id,
                result.clone(),
            )));
        }
    }

    pub fn refuse(&mut self, origin: Origin, reason: &str) {
        let reason = reason[..reason.floor_char_boundary(1_024)].into();
        self.send(
            origin.seat,
            room_message::Kind::Refusal(CommandRefusal {
                key: origin.key.0,
                reason,
            }),
        );
    }

    pub fn emit(&mut self, state: &RoomState, delivery: Delivery, body: Vec<u8>) {
        self.events.push(QueuedEvent {
            delivery,
            recipients: state.recipients(&delivery),
            body,
        });
    }

    /// The seats that must still be sent simulated objects, each with the id to go on from.
    pub fn owed_introductions(&self, state: &RoomState) -> Vec<(SeatId, SimulatedId)> {
        let owed = self.peers.iter().filter_map(|(seat, peer)| {
            state.players.present(*seat)?;
            Some((*seat, peer.next_introduction(state.map_serial())?))
        });
        owed.collect()
    }

    pub fn set_next_introduction(
        &mut self,
        seat: SeatId,
        map_serial: u32,
        next: Option<SimulatedId>,
    ) {
        if let Some(peer) = self.peers.get_mut(&seat) {
            peer.set_next_introduction(map_serial, next);
        }
    }

    /// Sends an event to those who have been introduced to its object.
    pub fn send_to_followers(&mut self, map_serial: u32, event: SimulatedEvent) {
        let id = SimulatedId(event.object);
        let message = RoomMessage {
            kind: Some(room_message::Kind::Simulated(event)),
        };
        let peers = self.peers.values_mut();
        for peer in peers.filter(|peer| peer.follows_object(map_serial, id)) {
            peer.send_whole(&message);
        }
    }

    /// Tells followers that they have every simulated event up to this tick.
    ///
    /// A later confirmation does all that an earlier one did, so held seats are spared them.
    pub fn confirm_tick(&mut self, state: &RoomState) {
        for (player, peer) in present(&mut self.peers, &state.players) {
            if player.is_connected() && peer.follows_simulation(state.map_serial()) {
                peer.send(room_message::Kind::ConfirmedTick(state.tick));
            }
        }
    }

    /// Queues the tick's messages for each player.
    pub fn publish(&mut self, state: &RoomState) {
        self.cache.renew(state);
        self.publish_roster(&state.players);
        let pings = self.due_pings(state);
        let scene = &self.cache.scene(state);
        let is_for_watchers = |event: &QueuedEvent| event.delivery.entity.is_some();
        let needs_views =
            self.events.iter().any(is_for_watchers) || !state.private_states.is_empty();
        for (player, peer) in present(&mut self.peers, &state.players) {
            peer.clear_queued_moves();
            peer.send_owed_roster(&state.players);
            if needs_views || !player.is_connected() {
                peer.refresh_view(scene, player, state.map_serial(), &mut self.scratch);
            }
            peer.offer_map(&state.map().data, state.map_serial());
            if player.is_connected() {
                peer.send_shared(&state.shared, pings.as_ref());
                peer.send_private_states(state, player);
            }
            for event in &self.events {
                let recipients = event.recipients.as_ref();
                if recipients.is_none_or(|seats| seats.binary_search(&player.seat).is_ok()) {
                    peer.send_event(&event.delivery, &event.body, state.tick);
                }
            }
        }
        self.events.clear();
    }

    /// A player whose messages no longer fit in their backlog.
    pub fn too_slow(&self, players: &Players) -> Option<SeatId> {
        let overflowed = self.peers.iter().filter(|(_, peer)| peer.has_overflowed());
        overflowed
            .map(|(seat, _)| *seat)
            .find(|seat| players.present(*seat).is_some())
    }

    pub fn limit_packets(&mut self, seat: SeatId, max_bytes: usize) {
        if let Some(peer) = self.peers.get_mut(&seat) {
            peer.limit_packets(max_bytes);
        }
    }

    pub fn send_packets(
        &mut self,
        state: &RoomState,
        seat: SeatId,
        now: Time,
        send: &mut dyn FnMut(&[u8]),
    ) {
        let Some(player) = state.players.present(seat) else {
            return;
        };
        let is_large = self.peers.len() > PEERS_IN_WORKING_SET;
        let mut peers = self.peers.range_mut(seat..);
        let Some((_, peer)) = peers.next().filter(|(first, _)| **first == seat) else {
            return;
        };
        let scene = &self.cache.scene(state);
        peer.refresh_view(scene, player, state.map_serial(), &mut self.scratch);
        if is_large {
            prefetch_peers(peers.map(|(_, peer)| &**peer), &mut self.next_peer);
        }
        peer.send_packets(scene, now, &mut self.scratch, send);
    }

    fn publish_roster(&mut self, players: &Players) {
        let published =
            std::mem::replace(&mut self.published_roster_version, players.roster_version());
        if published != players.roster_version() {
            for player in players.changed_since(published) {
                self.broadcast_roster_change(player.seat, players);
            }
        }
    }

    fn broadcast_roster_change(&mut self, seat: SeatId, players: &Players) {
        let change = roster::change(players, seat);
        self.peers
            .values_mut()
            .for_each(|peer| peer.send_roster_change(seat, &change));
    }

    /// Everyone's pings, once a second in a small room and less often in a large one.
    fn due_pings(&mut self, state: &RoomState) -> Option<Pings> {
        if state.now() < self.next_pings_at {
            return None;
        }
        let mut pings = Pings::default();
        for player in state.players.iter().filter(|player| player.is_connected()) {
            pings.seats.push(player.seat.0);
            pings
                .milliseconds
                .push(self.round_trip(player.seat).as_millis() as u32);
        }
        self.next_pings_at = state.now() + Duration::from_secs(1 + pings.seats.len() as u64 / 16);
        Some(pings)
    }
}

/// Hosts send in the order of seats, so the next peer's buffers can be fetched while this one's
/// packets are built. Finding them needs the peer itself, which is fetched a turn earlier.
fn prefetch_peers<'a>(mut later: impl Iterator<Item = &'a Peer>, set: &mut WorkingSet) {
    let Some(next) = later.next() else { return };
    if let Some(after_next) = later.next() {
        prefetch(after_next);
    }
    set.clear();
    next.note_working_set(set);
    set.prefetch();
}

/// The players who have not left, each with their peer.
fn present<'a>(
    peers: &'a mut Peers,
    players: &'a Players,
) -> impl Iterator<Item = (&'a PlayerState, &'a mut Peer)> {
    peers
        .iter_mut()
        .filter_map(|(seat, peer)| Some((players.present(*seat)?, peer.as_mut())))
}

/// Without others' saved data; and with only the player's own line if all would not fit in a
/// message.
fn as_seen_by(player_id: &str, mut result: MatchResult) -> MatchResult {
    result
        .players
        .iter_mut()
        .filter(|player| player.player_id != player_id)
        .for_each(|other| other.changes.clear());
    if result.encoded_len() > MAX_MESSAGE_BYTES {
        result
            .players
            .retain(|player| player.player_id == player_id);
        result
            .players
            .iter_mut()
            .for_each(|own| own.changes.clear());
    }
    result
}
