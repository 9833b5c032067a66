//! Who is in a room, and the state of each one's link.

use std::collections::{BTreeMap, BTreeSet};

use tickwire_proto::{CloseReason, RoomMessage, RosterEntry, room_message};
use tickwire_wire::packet::Channel;
use tickwire_wire::snapshot::{MAX_REPORTED, Receiver};
use tickwire_wire::{SeatId, Time};

use super::allowance::Allowance;
use super::view::View;
use super::{Arrival, Synced, World};
use crate::setup::Blueprint;
use crate::{Joining, Output, RoomError, Viewpoint};

/// With this much unacknowledged, whatever can wait does: the map, pings, the roster and new shared state.
pub(super) const BUSY_BACKLOG_BYTES: usize = 64 << 10;
/// With this much, chat is left out, so that other players cannot talk anyone out of their seat.
const NO_CHAT_BACKLOG_BYTES: usize = 512 << 10;

/// A player's place in the room.
pub(crate) struct Seat {
    pub id: SeatId,
    pub joining: Joining,
    pub state: Synced,
    pub connected: bool,
    /// Whether the game has been told that they loaded the present map. A restart does not undo it.
    pub loaded: bool,
    /// They are gone, and the game has yet to hear of it.
    pub left: bool,
    pub roster_stale: bool,
    pub viewpoint: Viewpoint,
    pub owned: usize,
    pub refused_moves: u32,
    /// Past either of these limits, they are removed for flooding.
    pub messages: Allowance,
    pub message_bytes: Allowance,
    /// Past this, a line is refused.
    pub chat: Allowance,
    pub link: Link,
}

/// What belongs to one run of a player's client. It outlives changes of transport and resumes, but not a restart.
pub(crate) struct Link {
    pub channel: Channel,
    pub view: View,
    pub moves: Receiver,
    pub queued_moves: usize,
    /// The client has loaded the present map, so it may be sent entities.
    pub ready: bool,
    pub shared_version: Option<u32>,
    pub offered_map: Option<u32>,
    /// How much of that map has been sent, once the client has asked for it.
    pub map_sent: Option<usize>,
    /// The map whose simulated objects the client has been sent.
    pub simulated_map: Option<u32>,
    pub budget: Option<Allowance>,
    /// The share of a tick's packets that records are picked for. It falls while those picked do not all fit.
    pub record_share: f64,
    pub last_sent_at: Option<Time>,
    /// A message did not fit in the backlog, so the player must go.
    pub overflowed: bool,
    /// The seats whose changes waited while the link was busy. Each is sent once, as it is by then.
    roster_owed: BTreeSet<SeatId>,
    /// The client has been told of no seat above this.
    newest_known_seat: SeatId,
}

impl Link {
    fn new(seat: SeatId, blueprint: &Blueprint) -> Self {
        Self {
            channel: Channel::default(),
            view: View::new(seat, &blueprint.layouts),
            moves: Receiver::new(MAX_REPORTED),
            queued_moves: 0,
            ready: false,
            shared_version: None,
            offered_map: None,
            map_sent: None,
            simulated_map: None,
            budget: blueprint.rules.byte_budget.map(|rate| Allowance::new(rate.into(), f64::from(rate) / 4.0)),
            record_share: 1.0,
            last_sent_at: None,
            overflowed: false,
            roster_owed: BTreeSet::new(),
            newest_known_seat: seat,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.channel.backlog_bytes() >= BUSY_BACKLOG_BYTES
    }

    pub fn send(&mut self, message: room_message::Kind) {
        self.send_whole(&RoomMessage { kind: Some(message) });
    }

    fn send_whole(&mut self, message: &RoomMessage) {
        self.overflowed = self.overflowed || self.channel.send(message).is_err();
    }

    /// Sends a seat's entry or its leaving, or notes that it is owed.
    fn send_roster_change(&mut self, seat: SeatId, change: &RoomMessage) {
        let has_left = matches!(change.kind, Some(room_message::Kind::PlayerLeft(_)));
        if !self.is_busy() && self.roster_owed.is_empty() {
            self.newest_known_seat = self.newest_known_seat.max(seat);
            self.send_whole(change);
        } else if has_left && seat > self.newest_known_seat {
            // Forgetting those who came and went keeps what is owed to twice the size of the room.
            self.roster_owed.remove(&seat);
        } else {
            self.roster_owed.insert(seat);
        }
    }
}

impl Seat {
    pub fn roster_entry(&self) -> room_message::Kind {
        room_message::Kind::Player(RosterEntry {
            seat: self.id.0,
            player_id: self.joining.player_id.clone(),
            name: self.joining.name.clone(),
            connected: self.connected,
            loaded: self.loaded,
            state: self.state.bytes().to_vec(),
            name_is_registered: self.joining.name_is_registered,
        })
    }
}

#[derive(Default)]
pub(crate) struct Seats {
    seats: BTreeMap<SeatId, Box<Seat>>,
    last_id: u32,
}

impl Seats {
    /// A seat, even one whose player has just left.
    pub fn get(&self, id: SeatId) -> Option<&Seat> {
        self.seats.get(&id).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, id: SeatId) -> Option<&mut Seat> {
        self.seats.get_mut(&id).map(Box::as_mut)
    }

    pub fn require(&mut self, id: SeatId) -> Result<&mut Seat, RoomError> {
        self.get_mut(id).ok_or(RoomError::NoPlayer(id))
    }

    pub fn present(&self, id: SeatId) -> Option<&Seat> {
        self.get(id).filter(|seat| !seat.left)
    }

    pub fn present_mut(&mut self, id: SeatId) -> Option<&mut Seat> {
        self.get_mut(id).filter(|seat| !seat.left)
    }

    /// The seats of those who have not left.
    pub fn iter(&self) -> impl Iterator<Item = &Seat> {
        self.seats.values().map(Box::as_ref).filter(|seat| !seat.left)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Seat> {
        self.seats.values_mut().map(Box::as_mut).filter(|seat| !seat.left)
    }

    /// Whether the game has heard that everyone left.
    pub fn is_empty(&self) -> bool {
        self.seats.is_empty()
    }

    pub fn broadcast(&mut self, message: room_message::Kind) {
        let is_chat = matches!(message, room_message::Kind::Chat(_));
        let message = RoomMessage { kind: Some(message) };
        for link in self.iter_mut().map(|seat| &mut seat.link) {
            if !is_chat || link.channel.backlog_bytes() < NO_CHAT_BACKLOG_BYTES {
                link.send_whole(&message);
            }
        }
    }

    /// Tells everyone who can take it how the roster has changed.
    pub fn publish_roster(&mut self) {
        while let Some(id) = self.take_stale_seat() {
            self.broadcast_roster_change(id);
        }
        while let Some((id, owed)) = self.take_owed_changes() {
            let changes: Vec<_> = owed.iter().map(|&seat| self.roster_change(seat)).collect();
            if let Some(seat) = self.get_mut(id) {
                seat.link.newest_known_seat = owed.into_iter().fold(seat.link.newest_known_seat, SeatId::max);
                changes.iter().for_each(|change| seat.link.send_whole(change));
            }
        }
    }

    fn take_stale_seat(&mut self) -> Option<SeatId> {
        let seat = self.iter_mut().find(|seat| seat.roster_stale)?;
        seat.roster_stale = false;
        Some(seat.id)
    }

    fn take_owed_changes(&mut self) -> Option<(SeatId, BTreeSet<SeatId>)> {
        let seat = self.iter_mut().find(|seat| !seat.link.roster_owed.is_empty() && !seat.link.is_busy())?;
        Some((seat.id, std::mem::take(&mut seat.link.roster_owed)))
    }

    fn broadcast_roster_change(&mut self, id: SeatId) {
        let change = self.roster_change(id);
        self.iter_mut().for_each(|seat| seat.link.send_roster_change(id, &change));
    }

    fn roster_change(&self, id: SeatId) -> RoomMessage {
        RoomMessage { kind: Some(self.get(id).map_or(room_message::Kind::PlayerLeft(id.0), Seat::roster_entry)) }
    }
}

impl World {
    pub fn seat(&mut self, joining: Joining, state: Synced) -> SeatId {
        self.seats.last_id += 1;
        let id = SeatId(self.seats.last_id);
        let seat = Seat {
            id,
            joining,
            state,
            connected: true,
            loaded: false,
            left: false,
            roster_stale: true,
            viewpoint: Viewpoint::Nowhere,
            owned: 0,
            refused_moves: 0,
            messages: Allowance::new(256.0, 2_048.0),
            message_bytes: Allowance::new((256 << 10).into(), (2 << 20).into()),
            chat: Allowance::new(1.0, 5.0),
            link: Link::new(id, &self.blueprint),
        };
        self.matches.enrol(&seat);
        self.seats.seats.insert(id, Box::new(seat));
        self.introduce(id);
        self.arrivals.push_back(Arrival::Joined(id));
        id
    }

    pub fn restart(&mut self, id: SeatId) {
        let Some(seat) = self.seats.present_mut(id) else { return };
        seat.link = Link::new(id, &self.blueprint);
        self.entities.forget_commands_of(id);
        self.introduce(id);
    }

    pub fn set_connected(&mut self, id: SeatId, connected: bool) {
        let Some(seat) = self.seats.present_mut(id).filter(|seat| seat.connected != connected) else { return };
        (seat.connected, seat.roster_stale) = (connected, true);
        self.arrivals.push_back(if connected { Arrival::Resumed(id) } else { Arrival::Dropped(id) });
    }

    /// Returns false if the seat was free already.
    pub fn unseat(&mut self, id: SeatId) -> bool {
        let Some(seat) = self.seats.present_mut(id) else { return false };
        seat.left = true;
        self.arrivals.push_back(Arrival::Left(id));
        true
    }

    /// Frees a seat, and has the host tell its player why.
    pub fn remove(&mut self, seat: SeatId, reason: CloseReason, detail: &str) {
        if self.unseat(seat) {
            let detail = detail[..detail.floor_char_boundary(1_024)].into();
            self.outputs.push_back(Output::Remove { seat, reason, detail });
        }
    }

    /// Forgets the players whose leaving the game has now seen.
    pub fn clear_departed(&mut self) {
        while let Some(id) = self.departed.pop() {
            self.despawn_where(|body| body.control.owner == Some(id));
            self.seats.seats.remove(&id);
            self.seats.broadcast_roster_change(id);
        }
    }

    /// Tells a new client who is here and which match is running.
    fn introduce(&mut self, id: SeatId) {
        let started = self.matches.running_id().map(|id| room_message::Kind::MatchStarted(id.into()));
        let messages: Vec<_> = self.seats.iter().map(Seat::roster_entry).chain(started).collect();
        let newest_seat = SeatId(self.seats.last_id);
        if let Some(seat) = self.seats.present_mut(id) {
            seat.link.newest_known_seat = newest_seat;
            messages.into_iter().for_each(|message| seat.link.send(message));
        }
    }
}
