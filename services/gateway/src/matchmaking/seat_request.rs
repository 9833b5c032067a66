//! Asks game servers for the seats in a plan.

use std::{collections::HashMap, sync::Arc};

use tickwire_proto::{
    self as proto, NewRoom, ReserveSeatsRequest, RoomSummary, SeatRefusal, reserve_seats_response,
};

use super::{
    plan::{Assignment, Destination, Plan},
    queue::{Candidate, Waiter},
};
use crate::{
    clock::{Clock, Stamp},
    codes,
    fleet::{self, RoomAddress, Server, call},
    metrics::Purpose,
    problem::Result,
    request_id,
    seats::{LEASE_LIFETIME, Refusal, Reservation},
    store::{self, Batch, Store},
};

/// Seats in one room for some players, all or none.
pub struct SeatRequest<'a> {
    pub server: &'a Server,
    pub room: RoomAddress,
    pub is_new: bool,
    /// The players asked for this room by its code or its key.
    pub is_chosen: bool,
    pub candidates: Vec<&'a Candidate>,
    /// One for each candidate, if the plan has chosen them.
    teams: Vec<u32>,
    planned_at: Stamp,
}

pub enum Outcome {
    /// With the players' teams, by account.
    Reserved(Box<RoomSummary>, HashMap<String, u32>),
    RoomRefused(Refusal),
    /// The room has space, but not on the team that one of them left.
    CannotReturn,
    ServerRefused,
    /// The server did not answer, so the seats may or may not be held.
    Unknown,
}

impl Outcome {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Reserved(..) => "reserved",
            Self::RoomRefused(_) | Self::CannotReturn => "room_refused",
            Self::ServerRefused => "server_refused",
            Self::Unknown => "failed",
        }
    }
}

/// Gives each new room of a plan its id and code.
pub async fn prepare<'a>(
    store: &Store,
    plan: &Plan,
    candidates: &'a [Candidate],
    servers: &'a [Arc<Server>],
    now: Stamp,
) -> Result<Vec<SeatRequest<'a>>> {
    let mut batch = Batch::default();
    let mut claimed = Vec::new();
    for assignment in &plan.assignments {
        let reservation = SeatRequest::new(assignment, candidates, &servers[assignment.host], now);
        let room = &reservation.room;
        let needs_claim = reservation.is_new && room.is_private();
        let claim = needs_claim.then(|| {
            batch.swap(
                fleet::code_key(&room.code),
                None,
                &store::encode(room),
                LEASE_LIFETIME,
            )
        });
        claimed.push((reservation, claim));
    }
    let mut replies = store.run(Purpose::Matchmaking, batch).await?;
    // Players whose short code was taken stay in the queue, and the next round draws another.
    let is_free = |(reservation, claim): (_, Option<_>)| {
        claim
            .and_then(|slot| replies.take(slot))
            .is_none()
            .then_some(reservation)
    };
    Ok(claimed.into_iter().filter_map(is_free).collect())
}

impl<'a> SeatRequest<'a> {
    fn new(
        assignment: &Assignment,
        candidates: &'a [Candidate],
        server: &'a Server,
        planned_at: Stamp,
    ) -> Self {
        let candidates: Vec<_> = assignment
            .groups
            .iter()
            .map(|&index| &candidates[index])
            .collect();
        let room = match &assignment.room {
            Destination::Open(room) | Destination::Chosen(room) => room.clone(),
            Destination::New { private } => RoomAddress {
                server_id: server.id().into(),
                id: fleet::new_room_id(server.id()),
                code: if *private {
                    codes::short()
                } else {
                    codes::long()
                },
                mode: candidates[0].entry.mode.clone(),
            },
        };
        let is_new = matches!(assignment.room, Destination::New { .. });
        let is_chosen = matches!(assignment.room, Destination::Chosen(_));
        Self {
            server,
            room,
            is_new,
            is_chosen,
            candidates,
            teams: assignment.teams.clone(),
            planned_at,
        }
    }

    /// Each attempt has its own admission number, so giving back a failed one cannot touch a later
    /// seat.
    pub fn seats(&self) -> impl Iterator<Item = (&'a Waiter, Reservation)> {
        self.candidates.iter().flat_map(move |candidate| {
            candidate
                .members
                .iter()
                .map(move |waiter| (waiter, self.seat_for(waiter, candidate)))
        })
    }

    fn seat_for(&self, waiter: &Waiter, candidate: &Candidate) -> Reservation {
        let place = &waiter.place;
        let admission = (self.planned_at.micros() as u64).max(place.supersedes + 1);
        Reservation {
            party: place.request.party.clone(),
            login: place.request.login.clone(),
            spectator: candidate.request().spectate,
            address: candidate.address().map(Into::into),
            refused_by: place.refused_by.clone(),
            ..Reservation::new(self.room.clone(), admission)
        }
    }

    /// The seats as the server is asked for them.
    fn wanted(&self) -> Vec<proto::Reservation> {
        let mut wanted = Vec::new();
        for (index, candidate) in self.candidates.iter().enumerate() {
            let request = candidate.request();
            let leader = request.party.as_ref().map(|_| candidate.entry.player);
            wanted.extend(candidate.members.iter().map(|waiter| proto::Reservation {
                claim: Some(self.seat_for(waiter, candidate).claim(waiter.player)),
                rating: waiter.place.request.rating(&self.room.mode),
                game_version: waiter.place.request.versions.game,
                team: self.teams.get(index).copied().or(request.team),
                party: leader.map(|it| it.to_string()).unwrap_or_default(),
                spectator: request.spectate,
            }));
        }
        wanted
    }

    /// Also returns when the answer came.
    pub async fn send(&self, clock: &Clock) -> (Outcome, Stamp) {
        let server = self.server;
        let room = &self.room;
        let open = || NewRoom {
            mode: room.mode.clone(),
            code: room.code.clone(),
            private: room.is_private(),
        };
        let message = ReserveSeatsRequest {
            room_id: room.id.clone(),
            open: self.is_new.then(open),
            seats: self.wanted(),
            not_after_uptime_ms: server.deadline_ms(clock.now()),
            server_id: server.id().into(),
            ..Default::default()
        };
        // One call serves several requests. It carries the first one's id, and the log ties the
        // others to it.
        let request_ids: Vec<_> = self
            .seats()
            .map(|(waiter, _)| waiter.place.request_id.as_str())
            .collect();
        let reply = request_id::scope(request_id::adopt(request_ids.first().copied()), async {
            tracing::debug!(room = room.id, ?request_ids, "reserving seats");
            call!(server.reserve_seats(message)).await
        });
        let reply = reply.await.unwrap_or_default();
        let outcome = match reply.outcome {
            Some(reserve_seats_response::Outcome::Room(room)) => {
                Outcome::Reserved(Box::new(room), reply.teams)
            }
            Some(reserve_seats_response::Outcome::Refusal(refusal)) => match refusal.try_into() {
                Ok(SeatRefusal::NoRoom) => Outcome::RoomRefused(Refusal::RoomNotFound),
                Ok(SeatRefusal::RoomFull) => Outcome::RoomRefused(Refusal::RoomFull),
                Ok(SeatRefusal::RoomLocked) => Outcome::RoomRefused(Refusal::RoomLocked),
                Ok(SeatRefusal::CannotReturn) if self.is_chosen => {
                    Outcome::RoomRefused(Refusal::RoomFull)
                }
                Ok(SeatRefusal::CannotReturn) => Outcome::CannotReturn,
                _ => Outcome::ServerRefused,
            },
            None => Outcome::Unknown,
        };
        (outcome, clock.now())
    }
}
