//! The room's end of one client: its acks, its reliable stream and its view, and what it is sent.

mod congestion;
mod receive;
mod saved;

use std::time::Duration;

use congestion::{Congestion, MIN_ALLOWANCE};
use receive::Quotas;
pub(crate) use receive::Request;
pub(super) use saved::SavedPeer;
use serde::{Deserialize, Serialize};
use tickwire_codec::WorkingSet;
use tickwire_codec::datagram::{IP_AND_UDP_BYTES, OVERHEAD_BYTES};
use tickwire_codec::packet::{BitWriter, Channel, RoomTime};
use tickwire_codec::prediction::{MAX_SHARED_BACKLOG_BYTES, SetSender};
use tickwire_codec::snapshot::{Cursor, MAX_REPORTED, Receiver};
use tickwire_proto::{GameEvent, MapOffer, Pings, RoomMessage, room_message};
use tickwire_wire::{MAX_PACKET_BYTES, MapData, SeatId, SimulatedId, Time};

use super::first_view::FirstView;
use super::grid::Marks;
use super::private_states::{Reader, SentVersions};
use super::roster::{self, RosterBacklog};
use super::scene::Scene;
use super::view::{Due, View};
use crate::state::{PlayerState, Players, RoomState, Synced};
use crate::{Delivery, TokenBucket};

/// With this much unacknowledged, whatever can wait does: the map, pings, the roster, and new
/// shared and private states.
const BUSY_BACKLOG_BYTES: usize = 64 << 10;
/// With this much, chat is left out, so that other players cannot talk anyone out of their seat.
const NO_CHAT_BACKLOG_BYTES: usize = 512 << 10;
const MAX_PACKETS_PER_TICK: usize = 16;
/// Entities keep the other packets, however much the reliable stream has to send.
const MAX_MESSAGE_PACKETS_PER_TICK: usize = 8;
/// What is picked for one tick, a little under what its packets hold so that all of it fits.
const MAX_RECORD_BYTES_PER_TICK: f64 = (14 * MAX_PACKET_BYTES) as f64;
/// A player who has waited this long gets a packet anyway, for its clock and its acks.
const MAX_SILENCE: Duration = Duration::from_millis(45);
/// What a link carries around each packet.
const FRAMING_BYTES: usize = IP_AND_UDP_BYTES + OVERHEAD_BYTES;
/// A usual header.
const HEADER_BYTES: usize = 11;
/// On a full link, the most that the reliable stream takes from entities.
const MAX_MESSAGE_SHARE: f64 = 0.7;
const MAP_CHUNK_BYTES: usize = 8 << 10;

/// Memory that a room's peers use in turn, so that building packets allocates nothing.
#[derive(Default)]
pub(super) struct Scratch {
    known: Marks,
    /// Boxed, since most of it goes unused, and the engine that holds this is prefetched whole.
    writer: Box<BitWriter>,
    due: Vec<Due>,
}

impl Scratch {
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        self.known.note_working_set(set);
        self.writer.note_working_set(set);
        set.add(&self.due[..]);
    }
}

/// One run of a player's client. It outlives changes of transport and resumes, but not a restart.
pub(crate) struct Peer {
    seat: SeatId,
    channel: Channel,
    /// The epoch in which the channel's streams began.
    stream_epoch: u64,
    /// A message did not fit in the backlog, so the player must go.
    overflowed: bool,
    view: View,
    /// In a restored room, until the client has been told that its view is complete.
    first_view: Option<FirstView>,
    /// In a room with predicted kinds.
    sets: Option<Box<SetSender>>,
    pacing: Pacing,
    congestion: Congestion,
    moves: Receiver,
    queued_moves: usize,
    quotas: Quotas,
    map: MapProgress,
    roster: RosterBacklog,
    shared_version: Option<u32>,
    private_states: SentVersions,
}

/// How much a client may be sent, and how often it must be.
struct Pacing {
    budget: Option<TokenBucket>,
    /// The share of a tick's packets that records are picked for. It falls while those picked do
    /// not all fit.
    record_share: f64,
    last_sent_at: Option<Time>,
}

/// What one tick's packets may hold.
struct Shares {
    message_bytes: usize,
    record_bytes: f64,
}

/// How far a client has come with the room's maps, each named by its serial.
#[derive(Clone, Default, Serialize, Deserialize)]
struct MapProgress {
    offered: Option<u32>,
    /// How much of that map has been sent, once the client has asked for it.
    bytes_sent: Option<usize>,
    /// While this is the present map, the client may be sent entities.
    loaded: Option<u32>,
    /// The map whose simulated objects the client is sent, and the first that it has yet to be
    /// introduced to, unless it has met them all.
    simulated: Option<(u32, Option<SimulatedId>)>,
}

impl Peer {
    /// Starts by telling the client who is here and which match is running.
    pub(super) fn new(seat: SeatId, state: &RoomState) -> Self {
        let budget = state
            .blueprint
            .rules
            .byte_budget
            .map(|rate| TokenBucket::new(rate.into(), f64::from(rate) / 4.0));
        let mut peer = Self {
            seat,
            channel: Channel::default(),
            stream_epoch: state.options.epoch,
            overflowed: false,
            first_view: None,
            view: View::new(seat, &state.blueprint.layouts),
            sets: state.blueprint.set_interval.map(|_| Box::default()),
            pacing: Pacing {
                budget,
                record_share: 1.0,
                last_sent_at: None,
            },
            congestion: Congestion::default(),
            moves: Receiver::new(MAX_REPORTED),
            queued_moves: 0,
            quotas: Quotas::default(),
            map: MapProgress::default(),
            roster: RosterBacklog::new(state.players.last_seat()),
            shared_version: None,
            private_states: SentVersions::default(),
        };
        for player in state.players.iter() {
            if peer.is_busy() && player.seat != seat {
                peer.roster.owe(player.seat);
            } else {
                peer.send(roster::entry(player));
            }
        }
        if let Some(match_id) = state.matches.running_id() {
            peer.send(room_message::Kind::MatchStarted(match_id.into()));
        }
        peer
    }

    /// Forgets all but the quotas, or a restart would refill them.
    pub(super) fn restart(&mut self, state: &RoomState) {
        let earlier = std::mem::replace(self, Self::new(self.seat, state));
        self.quotas = earlier.quotas;
    }

    /// For a client that was in the room before it was restored. Its streams go on if they were
    /// saved.
    pub(super) fn restore(seat: SeatId, state: &RoomState, saved: Option<SavedPeer>) -> Self {
        let mut peer = Self::new(seat, state);
        peer.first_view = Some(FirstView::default());
        if let Some(saved) = saved {
            saved.apply_to(&mut peer);
        }
        peer
    }

    pub(super) fn note_working_set(&self, set: &mut WorkingSet) {
        self.channel.note_working_set(set);
        self.moves.note_working_set(set);
        self.view.note_working_set(set);
    }

    pub fn stream_epoch(&self) -> u64 {
        self.stream_epoch
    }

    pub fn round_trip(&self) -> Duration {
        self.channel.round_trip()
    }

    pub(super) fn limit_packets(&mut self, max_bytes: usize) {
        self.channel.limit_packets(max_bytes);
    }

    pub fn loss(&self) -> f32 {
        self.channel.loss()
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// Whether the client has acknowledged every message.
    pub fn is_up_to_date(&self) -> bool {
        self.channel.backlog_bytes() == 0
    }

    pub(super) fn has_overflowed(&self) -> bool {
        self.overflowed
    }

    pub(super) fn send(&mut self, message: room_message::Kind) {
        self.send_whole(&RoomMessage {
            kind: Some(message),
        });
    }

    pub(super) fn send_whole(&mut self, message: &RoomMessage) {
        self.overflowed = self.overflowed || self.channel.send(message).is_err();
    }

    pub(super) fn send_chat(&mut self, line: &RoomMessage) {
        if self.channel.backlog_bytes() < NO_CHAT_BACKLOG_BYTES {
            self.send_whole(line);
        }
    }

    /// Sends a seat's entry or its leaving, or notes that it is owed.
    pub(super) fn send_roster_change(&mut self, seat: SeatId, change: &RoomMessage) {
        if self.is_busy() || !self.roster.is_empty() {
            self.roster.defer(seat, change);
        } else {
            self.roster.handle_sent(seat);
            self.send_whole(change);
        }
    }

    pub(super) fn send_owed_roster(&mut self, players: &Players) {
        while !self.is_busy()
            && let Some(seat) = self.roster.pop()
        {
            self.roster.handle_sent(seat);
            self.send_whole(&roster::change(players, seat));
        }
    }

    /// Names the present map, and sends as much of it as the client has asked for and can take.
    pub(super) fn offer_map(&mut self, map: &MapData, serial: u32) {
        if self.map.offered.replace(serial) != Some(serial) {
            self.map.bytes_sent = None;
            self.send(room_message::Kind::MapOffer(MapOffer {
                serial,
                name: map.name().into(),
                sha256: map.sha256().into(),
                size: map.bytes().len() as u32,
            }));
        }
        while let Some(sent) = self
            .map
            .bytes_sent
            .filter(|_| self.channel.backlog_bytes() < BUSY_BACKLOG_BYTES / 2)
            && let Some(chunk) = map.bytes()[sent..].chunks(MAP_CHUNK_BYTES).next()
        {
            self.map.bytes_sent = Some(sent + chunk.len());
            self.send(room_message::Kind::MapChunk(chunk.to_vec()));
        }
    }

    /// Sends the shared state if it is new to the client, and any pings, unless they have to wait.
    pub(super) fn send_shared(&mut self, shared: &Synced, pings: Option<&Pings>) {
        if self.is_busy() {
            return;
        }
        if self.shared_version.replace(shared.version()) != Some(shared.version()) {
            self.send(room_message::Kind::Shared(shared.bytes().to_vec()));
        }
        if let Some(pings) = pings {
            self.send(room_message::Kind::Pings(pings.clone()));
        }
    }

    /// Its view must have been refreshed.
    pub(super) fn send_private_states(&mut self, state: &RoomState, player: &PlayerState) {
        let reader = Reader {
            state,
            player,
            view: &self.view,
        };
        let budget = BUSY_BACKLOG_BYTES.saturating_sub(self.channel.backlog_bytes());
        for update in self.private_states.updates(&reader, budget) {
            self.send(update);
        }
    }

    /// Sends an event, unless it is about an entity that the player does not see.
    pub(super) fn send_event(&mut self, delivery: &Delivery, body: &[u8], tick: u64) {
        let is_watching = delivery
            .entity
            .is_none_or(|entity| self.view.watches(entity, tick));
        if is_watching {
            let key = delivery
                .answers
                .filter(|origin| origin.seat == self.seat)
                .map_or(0, |origin| origin.key.0);
            self.send(room_message::Kind::Event(GameEvent {
                tick,
                body: body.to_vec(),
                immediate: delivery.immediate,
                entity: delivery.entity.map_or(0, |entity| entity.0),
                key,
            }));
        }
    }

    /// Whether the client has been introduced to all of this map's simulated objects.
    pub(super) fn follows_simulation(&self, map_serial: u32) -> bool {
        self.map.simulated == Some((map_serial, None))
    }

    /// Whether it has been introduced to this one, or is to hear of it as it spawns.
    pub(super) fn follows_object(&self, map_serial: u32, id: SimulatedId) -> bool {
        self.map
            .simulated
            .is_some_and(|(serial, next)| serial == map_serial && next.is_none_or(|next| id < next))
    }

    /// The id from which a client that has loaded must still be introduced to simulated objects.
    pub(super) fn next_introduction(&self, map_serial: u32) -> Option<SimulatedId> {
        match self.map.simulated {
            Some((serial, next)) if serial == map_serial => next,
            _ => (self.map.loaded == Some(map_serial)).then_some(SimulatedId(0)),
        }
    }

    pub(super) fn set_next_introduction(&mut self, map_serial: u32, next: Option<SimulatedId>) {
        self.map.simulated = Some((map_serial, next));
    }

    /// Brings the view up to this tick. A client that has not loaded the present map sees nothing.
    pub(super) fn refresh_view(
        &mut self,
        scene: &Scene<'_>,
        player: &PlayerState,
        map_serial: u32,
        scratch: &mut Scratch,
    ) {
        let viewer = (self.map.loaded == Some(map_serial)).then_some(player);
        self.view.refresh(scene, viewer, &mut scratch.known);
        let is_complete = |first: &mut FirstView| viewer.is_some() && first.has_arrived(&self.view);
        if self.first_view.take_if(is_complete).is_some() {
            self.send(room_message::Kind::ViewComplete(scene.state.options.epoch));
        }
    }

    /// Builds this tick's packets, from a view that has been refreshed.
    pub(super) fn send_packets(
        &mut self,
        scene: &Scene<'_>,
        now: Time,
        scratch: &mut Scratch,
        send: &mut dyn FnMut(&[u8]),
    ) {
        let Scratch { writer, due, .. } = scratch;
        let tick_rate = scene.blueprint.rules.tick_rate;
        let tick_time = Time::of_tick(scene.tick, tick_rate);

        let Some(Shares {
            mut message_bytes,
            record_bytes,
        }) = self.share_out(now)
        else {
            return;
        };

        due.clear();
        if self.channel.is_open() {
            let budget = self
                .pacing
                .budget
                .as_mut()
                .map_or(f64::MAX, |budget| budget.level(tick_time));
            self.view.pick(scene, 8.0 * budget.min(record_bytes), due);
        }
        if let Some((sets, set)) = self.sets.as_mut().zip(scene.set_for(self.seat, &self.view)) {
            sets.begin(scene.tick, set);
        }
        let mut due = &due[..];
        let mut packets = 0;
        while packets < MAX_PACKETS_PER_TICK {
            let open = self.channel.is_open();
            if let Some(sets) = self.sets.as_mut().filter(|_| !open) {
                sets.abandon();
            }
            let with_set = self.is_writing_set();
            let would_crowd_set =
                with_set && self.channel.backlog_bytes() > MAX_SHARED_BACKLOG_BYTES;
            let with_messages = packets < MAX_MESSAGE_PACKETS_PER_TICK
                && message_bytes > 0
                && !would_crowd_set
                && self.channel.has_messages_to_send();
            let silent = self
                .pacing
                .last_sent_at
                .is_none_or(|at| tick_time.since(at) >= MAX_SILENCE);
            let with_records = open && !due.is_empty();
            if !(silent || with_messages || with_records || with_set) {
                break;
            }
            let stream_bytes = if with_messages { message_bytes } else { 0 };
            let sequence = self.channel.begin_packet_within(writer, now, stream_bytes);
            message_bytes = message_bytes.saturating_sub(writer.as_bytes().len());
            let mut cursor = Cursor::new(sequence, tick_time);
            RoomTime {
                tick: scene.tick,
                sent_at: now,
            }
            .write(writer, tick_rate);
            if let Some(sets) = &mut self.sets {
                sets.write(writer, sequence.number, &scene.blueprint.layouts);
            }
            let start = writer.len_bits();
            if open {
                due = self.view.write(scene, writer, &mut cursor, due);
            }
            if let Some(budget) = &mut self.pacing.budget {
                budget.spend((writer.len_bits() - start) as f64 / 8.0);
            }
            self.pacing.last_sent_at = Some(tick_time);
            let bytes = writer.as_bytes().len() + FRAMING_BYTES;
            self.channel.count_sent(bytes);
            self.congestion.spend(bytes);
            send(writer.as_bytes());
            // A set is of use only whole, so neither the budget nor the count of packets thins it.
            packets += usize::from(!self.is_writing_set());
        }
        // Records go in the order of their slots, so those that do not fit would always be the same
        // ones.
        let all_fitted = due.is_empty();
        self.pacing.record_share =
            (self.pacing.record_share * if all_fitted { 1.01 } else { 0.8 }).clamp(0.05, 1.0);
    }

    /// Divides what the link takes in this tick. It is `None` if that is too little for a packet.
    fn share_out(&mut self, now: Time) -> Option<Shares> {
        let most_record_bytes = self.pacing.record_share * MAX_RECORD_BYTES_PER_TICK;
        let Some(allowance) = self.congestion.allowance(now) else {
            return Some(Shares {
                message_bytes: usize::MAX,
                record_bytes: most_record_bytes,
            });
        };
        if allowance < MIN_ALLOWANCE {
            return None;
        }
        let packets = (allowance / MAX_PACKET_BYTES as f64).ceil();
        let payload = allowance - packets * (FRAMING_BYTES + HEADER_BYTES) as f64;
        let waiting = self.channel.message_bytes_to_send() as f64;
        let message_bytes = waiting.min(MAX_MESSAGE_SHARE * payload);
        if message_bytes < waiting {
            self.congestion.hold_back(now);
        }
        Some(Shares {
            message_bytes: message_bytes as usize,
            record_bytes: most_record_bytes.min(payload - message_bytes),
        })
    }

    fn is_writing_set(&self) -> bool {
        self.sets.as_ref().is_some_and(|sets| sets.has_more())
    }

    /// Whether messages that can wait should.
    pub fn is_busy(&self) -> bool {
        self.channel.backlog_bytes() >= BUSY_BACKLOG_BYTES
    }
}
