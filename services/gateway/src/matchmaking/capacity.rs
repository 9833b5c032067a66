//! What recent rounds did that heartbeats do not show yet. It passes from round to round through
//! the store.
//!
//! It only makes plans better. Without it a plan asks for seats that are gone, and the servers
//! refuse.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use tickwire_proto::{HeartbeatRequest, RoomSummary, ServerState};

use super::plan::{Host, OpenRoom};
use crate::{clock::Stamp, store};

pub const KEY: &str = "capacity";
pub const LIFETIME: Duration = Duration::from_mins(5);

/// A heartbeat that arrives within this time of a change may have been written before it.
const HEARTBEAT_LAG: Duration = Duration::from_millis(250);
/// By this age, every gateway has read a heartbeat that shows a change, or the server is failing.
const NOTE_LIFETIME: Duration = Duration::from_secs(3);
/// A server that failed a call gets no seats until it has sent a heartbeat this much later.
const FAILURE_PENALTY: Duration = Duration::from_secs(1);
/// When full, the oldest note goes, which costs at worst one refused reservation.
const ROOM_NOTES_MAX: usize = 128;
/// Beyond this many, grants that are close in time are merged.
const EXACT_GRANTS_MAX: usize = 16;
const GRANT_MERGE: Duration = Duration::from_millis(100);
/// The time constant of the average rate of admissions, in seconds.
const FLOW_MEMORY_S: f64 = 30.0;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Capacity {
    updated_at: Stamp,
    /// Players let in beyond what the admit rate has since paid for.
    rate_debt: f64,
    grants: Vec<Grant>,
    rooms: Vec<RoomNote>,
    /// Servers to leave alone until a heartbeat after this moment.
    avoided: BTreeMap<String, Stamp>,
    /// For each mode, a count of the entries seated that decays with time.
    flow: BTreeMap<String, f64>,
}

/// Seats reserved on a server.
#[derive(Serialize, Deserialize)]
struct Grant {
    server_id: String,
    at: Stamp,
    seats: u32,
}

/// A room as it was after a reservation.
#[derive(Serialize, Deserialize)]
struct RoomNote {
    server_id: String,
    at: Stamp,
    room: OpenRoom<'static>,
}

impl Capacity {
    /// Reads a stored capacity and ages it to `now`.
    pub fn load(stored: &Option<String>, admit_rate: u32, now: Stamp) -> Self {
        let mut capacity: Self = store::decode(stored).unwrap_or_default();
        let elapsed_s = now.since(capacity.updated_at).as_secs_f64();
        capacity.updated_at = capacity.updated_at.max(now);
        capacity.rate_debt = (capacity.rate_debt - elapsed_s * f64::from(admit_rate)).max(0.0);
        capacity
            .grants
            .retain(|grant| now.since(grant.at) < NOTE_LIFETIME);
        capacity
            .rooms
            .retain(|note| now.since(note.at) < NOTE_LIFETIME);
        capacity
            .avoided
            .retain(|_, until| now.since(*until) < NOTE_LIFETIME);
        capacity.flow.retain(|_, count| {
            *count *= (-elapsed_s / FLOW_MEMORY_S).exp();
            *count >= 0.1
        });
        capacity
    }

    /// Players who may be let in now. A second's worth can be saved up.
    pub fn allowance(&self, admit_rate: u32) -> u32 {
        (f64::from(admit_rate) - self.rate_debt).max(0.0) as u32
    }

    pub fn admitted_per_second(&self, mode: &str) -> f64 {
        self.flow
            .get(mode)
            .map_or(0.0, |count| count / FLOW_MEMORY_S)
    }

    /// A server's seats, erring high: nobody but the gateways enforces the player cap.
    pub fn seats_at_most(&self, server: &HeartbeatRequest, heard_at: Stamp) -> u32 {
        self.seats(server, heard_at - HEARTBEAT_LAG)
    }

    fn seats(&self, server: &HeartbeatRequest, counted_at: Stamp) -> u32 {
        let since = self
            .grants
            .iter()
            .filter(|grant| grant.server_id == server.server_id && grant.at > counted_at);
        since
            .map(|grant| grant.seats)
            .chain([server.players, server.reserved])
            .fold(0, u32::saturating_add)
    }

    /// A server as its heartbeat describes it, corrected by what has happened since.
    pub fn host<'a>(&self, server: &'a HeartbeatRequest, heard_at: Stamp) -> Host<'a> {
        // The second test keeps a note in force for a while even if the gateways' clocks disagree.
        let is_news =
            |at: Stamp| heard_at < at + HEARTBEAT_LAG || self.updated_at < at + HEARTBEAT_LAG;
        let notes = self
            .rooms
            .iter()
            .filter(|note| note.server_id == server.server_id && is_news(note.at));
        let mut rooms: Vec<OpenRoom> = notes.map(|note| note.room.clone()).collect();
        let noted = rooms.len();
        for room in &server.open_rooms {
            if rooms[..noted].iter().all(|known| known.id != room.id) {
                rooms.push(room.into());
            }
        }
        let takes_players = matches!(server.state(), ServerState::Ready | ServerState::Degraded)
            && !self
                .avoided
                .get(&server.server_id)
                .is_some_and(|until| is_news(*until));
        Host {
            server,
            seats: self.seats(server, heard_at),
            takes_players,
            rooms,
        }
    }

    pub fn note_reserved(
        &mut self,
        server: &HeartbeatRequest,
        room: &RoomSummary,
        seats: u32,
        at: Stamp,
    ) {
        self.rate_debt += f64::from(seats);
        let is_crowded = self.grants.len() >= EXACT_GRANTS_MAX;
        match self
            .grants
            .iter_mut()
            .rfind(|grant| grant.server_id == server.server_id)
        {
            Some(grant) if is_crowded && at.since(grant.at) < GRANT_MERGE => grant.seats += seats,
            _ => self.grants.push(Grant {
                server_id: server.server_id.clone(),
                at,
                seats,
            }),
        }
        if !room.private {
            self.note_room(server, room.into(), at);
        }
    }

    pub fn note_seated(&mut self, mode: &str) {
        *self.flow.entry(mode.into()).or_default() += 1.0;
    }

    pub fn note_room_refused(&mut self, server: &HeartbeatRequest, room_id: &str, at: Stamp) {
        self.note_room(
            server,
            OpenRoom {
                id: room_id.into(),
                ..OpenRoom::default()
            },
            at,
        );
    }

    pub fn note_server_refused(&mut self, server: &HeartbeatRequest, at: Stamp) {
        self.avoided.insert(server.server_id.clone(), at);
    }

    pub fn note_server_failed(&mut self, server: &HeartbeatRequest, at: Stamp) {
        self.avoided
            .insert(server.server_id.clone(), at + FAILURE_PENALTY);
    }

    fn note_room(&mut self, server: &HeartbeatRequest, room: OpenRoom, at: Stamp) {
        self.rooms.retain(|note| note.room.id != room.id);
        // A full room needs a note only to contradict a heartbeat.
        if room.free > 0 || server.open_rooms.iter().any(|listed| listed.id == room.id) {
            if self.rooms.len() == ROOM_NOTES_MAX {
                self.rooms.remove(0);
            }
            let [id, code, mode] =
                [room.id, room.code, room.mode].map(|text| text.into_owned().into());
            let room = OpenRoom {
                id,
                code,
                mode,
                free: room.free,
                free_by_team: room.free_by_team.into_owned().into(),
                rating: room.rating,
            };
            self.rooms.push(RoomNote {
                server_id: server.server_id.clone(),
                at,
                room,
            });
        }
    }
}

impl<'a> From<&'a RoomSummary> for OpenRoom<'a> {
    fn from(room: &'a RoomSummary) -> Self {
        let taken = room.players.saturating_add(room.reserved);
        Self {
            id: room.id.as_str().into(),
            code: room.code.as_str().into(),
            mode: room.mode.as_str().into(),
            free: if room.locked {
                0
            } else {
                room.max_players.saturating_sub(taken)
            },
            free_by_team: room.free_by_team.as_slice().into(),
            rating: if room.rating.is_finite() {
                room.rating
            } else {
                0.0
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: i64) -> Stamp {
        Stamp::from_micros((1_000_000 + millis) * 1_000)
    }

    fn room(players: u32) -> RoomSummary {
        RoomSummary {
            id: "room".into(),
            players,
            max_players: 4,
            ..RoomSummary::default()
        }
    }

    fn server(players: u32) -> HeartbeatRequest {
        let state = ServerState::Ready.into();
        let open_rooms = vec![room(players)];
        HeartbeatRequest {
            players,
            state,
            open_rooms,
            ..HeartbeatRequest::default()
        }
    }

    /// The capacity as the next round reads it.
    fn pass_on(capacity: &Capacity, now: Stamp) -> Capacity {
        Capacity::load(&Some(store::encode(capacity)), 2_000, now)
    }

    #[test]
    fn a_reservation_counts_until_a_heartbeat_shows_it_and_then_only_once() {
        let mut capacity = pass_on(&Capacity::default(), at(0));
        capacity.note_reserved(&server(1), &room(3), 2, at(500));
        let capacity = pass_on(&capacity, at(1_100));
        for (server, heard_at) in [(server(1), at(0)), (server(3), at(1_000))] {
            let host = capacity.host(&server, heard_at);
            assert_eq!(
                (host.seats, host.rooms.len(), host.rooms[0].free),
                (3, 1, 1)
            );
            assert_eq!(capacity.seats_at_most(&server, heard_at), 3);
        }
        assert_eq!(
            capacity.seats_at_most(&server(1), at(510)),
            3,
            "that heartbeat crossed the reservation"
        );
    }

    #[test]
    fn a_server_that_failed_a_call_is_avoided_until_it_shows_that_it_is_alive() {
        let mut capacity = pass_on(&Capacity::default(), at(0));
        capacity.note_server_failed(&server(0), at(0));
        let capacity = pass_on(&capacity, at(2_500));
        assert!(!capacity.host(&server(0), at(100)).takes_players);
        assert!(capacity.host(&server(0), at(2_000)).takes_players);
    }
}
