//! A seat's life: reserved, claimed, held, resumed and freed.
//!
//! The seat has the last word on tickets, since the gateways' store can forget or revive a write.

use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use tickwire_proto as proto;
use tickwire_proto::{CloseReason, Closed, RoomState, SeatClaim, SeatRefusal};
use tickwire_wire::Time;

use super::connection::Connection;
use super::seats::{Lapse, Player, Seat, SeatKey, SessionId};
use super::{Claim, Context, Entered, Entry, Offer, Room, closed};
use crate::clock::unix_ms;

/// How many reservations' worth of time renewals can add to a seat that nobody is connected to.
const RENEWALS_MAX: u32 = 4;
/// Past this many refusals, a room forgets its oldest. A gateway asks about one within moments.
const REFUSALS_MAX: usize = 256;

impl Lapse {
    fn after(wait: Duration, context: &Context) -> Self {
        let at = context.now() + wait;
        Self { at, at_the_latest: at + context.links.limits.reservation_timeout * RENEWALS_MAX }
    }

    fn renew(&mut self, context: &Context) {
        self.at = (context.now() + context.links.limits.reservation_timeout).clamp(self.at, self.at_the_latest);
    }
}

impl Room {
    /// Holds a seat for every player, or changes nothing.
    pub(super) fn reserve(&mut self, wanted: Vec<proto::Reservation>, context: &Context) -> Result<(), SeatRefusal> {
        let summary = self.summary().filter(|room| room.state() != RoomState::Closing).ok_or(SeatRefusal::NoRoom)?;
        let wanted: Vec<_> = wanted.into_iter().filter_map(|seat| Some((seat.claim?, seat.rating))).collect();
        let mut newcomers: Vec<_> = wanted.iter().map(|(claim, _)| &claim.player_id).collect();
        newcomers.sort_unstable();
        newcomers.dedup();
        newcomers.retain(|player_id| self.seats.of_player(player_id).is_none());

        if summary.locked && !newcomers.is_empty() {
            return Err(SeatRefusal::RoomLocked);
        } else if self.seats.len() + newcomers.len() > summary.max_players as usize {
            return Err(SeatRefusal::RoomFull);
        }
        let capacity = context.links.capacity.clone().try_acquire_many_owned(newcomers.len() as u32);
        let mut capacity = capacity.map_err(|_| SeatRefusal::ServerFull)?;

        for (claim, rating) in wanted {
            if let Some((_, seat)) = self.seats.of_player(&claim.player_id) {
                if claim.admission > seat.claim.admission {
                    (seat.claim, seat.ticket_serial) = (claim, 0);
                }
                seat.lapse.renew(context);
            } else {
                let lapse = Lapse::after(context.links.limits.reservation_timeout, context);
                let _capacity = capacity.split(1).expect("there is a permit for each newcomer");
                self.seats.insert(Seat { claim, ticket_serial: 0, rating, player: None, lapse, _capacity });
            }
        }
        self.publish_reserved();
        Ok(())
    }

    pub(super) fn renew(&mut self, claim: &SeatClaim, context: &Context) -> proto::RenewSeatResponse {
        let Some((_, seat)) = self.seats.find(|seat| seat.claim == *claim) else {
            return proto::RenewSeatResponse { refused: self.refused.contains(claim), ..Default::default() };
        };
        seat.lapse.renew(context);
        proto::RenewSeatResponse {
            ticket_serial: seat.ticket_serial,
            seated: !self.is_closing(),
            refused: false,
            in_match: self.game.run(|game| game.status().match_id.is_some()).unwrap_or(false),
        }
    }

    /// Frees the player's seat, unless it is from a later admission, and says whether there was one.
    pub(super) fn release(&mut self, claim: &SeatClaim, why: Closed, context: &mut Context) -> bool {
        let seat = self.seats.of_player(&claim.player_id).filter(|(_, seat)| seat.claim.admission <= claim.admission);
        seat.map(|(index, _)| index).map(|index| self.dismiss(index, why, context)).is_some()
    }

    /// Seats the holder of a ticket, in place of any session that they already have.
    pub(super) fn claim(&mut self, ticket: Claim, context: &mut Context) -> Entered {
        // A bad ticket sends the client back to the gateway, which finds another room.
        let is_open = !self.is_closing();
        let seat = self.seats.find(|seat| seat.claim == ticket.claim && seat.ticket_serial < ticket.ticket_serial);
        let (index, seat) = seat.filter(|_| is_open).ok_or_else(|| closed(CloseReason::BadTicket, ""))?;
        seat.ticket_serial = ticket.ticket_serial;

        let (session_id, resume_key) = (SessionId::random(context.shard), rand::random());
        if let Some(player) = &mut seat.player {
            context.sessions.remove(&player.session_id);
            (player.session_id, player.resume_key) = (session_id, resume_key);
            self.reconnect(index, true, context);
        } else {
            match self.game.run(|game| game.join(ticket.joining)).ok_or_else(failed)? {
                Ok(id) => seat.player = Some(Player { id, session_id, resume_key, connection: None }),
                Err(reason) => {
                    let why = closed(CloseReason::Refused, reason);
                    self.dismiss(index, why.clone(), context);
                    self.remember_refusal(ticket.claim);
                    return Err(why);
                }
            }
            self.publish_reserved();
        }
        context.sessions.insert(session_id, SeatKey { room: self.key, index });
        self.connect(index, ticket.token, context).ok_or_else(failed)
    }

    fn remember_refusal(&mut self, claim: SeatClaim) {
        if self.refused.len() == REFUSALS_MAX {
            self.refused.pop_front();
        }
        self.refused.push_back(claim);
    }

    pub(super) fn resume(&mut self, index: usize, resume: &proto::Resume, context: &mut Context) -> Entered {
        let player = self.seats.get(index).and_then(|seat| seat.player.as_ref());
        if player.is_none_or(|player| verify_slices_are_equal(&player.resume_key, &resume.resume_key).is_err()) {
            return Err(closed(CloseReason::BadResume, ""));
        }
        self.reconnect(index, resume.restart, context);
        self.connect(index, None, context).ok_or_else(failed)
    }

    fn reconnect(&mut self, index: usize, restart: bool, context: &mut Context) {
        self.hold(index, Some(closed(CloseReason::Replaced, "")), context);
        if let Some(player) = self.seats.get(index).and_then(|seat| seat.player.as_ref()) {
            self.game.run(|game| game.reconnect(player.id, restart));
        }
    }

    fn connect(&mut self, index: usize, token: Option<Offer>, context: &mut Context) -> Option<Box<Entry>> {
        let seat = self.seats.get(index)?;
        let player = seat.player.as_mut()?;
        let room = self.game.run(|game| game.info(player.id))?;
        let (connection, outbox, ending) = Connection::new(SeatKey { room: self.key, index }, token, context);
        tracing::debug!(room = self.id, player = seat.claim.player_id, "a player has connected");
        Some(Box::new(Entry {
            key: player.connection.insert(connection).key,
            player_id: seat.claim.player_id.clone(),
            session_id: player.session_id,
            resume_key: player.resume_key.to_vec(),
            room,
            hold_ms: self.mode.rules().seat_hold.as_millis() as u32,
            outbox,
            ending,
        }))
    }

    /// Notices lost connections, and frees the seats whose time is up.
    pub(super) fn tend_seats(&mut self, now: Time, context: &mut Context) {
        for index in self.seats.indices() {
            let Some(seat) = self.seats.get(index) else { continue };
            match seat.connection() {
                Some(connection) if connection.is_lost() => self.hold(index, None, context),
                None if now >= seat.lapse.at => {
                    let label = if seat.player.is_some() { "hold_expired" } else { "reservation_expired" };
                    self.free(index, label, None, context);
                }
                _ => {}
            }
        }
    }

    /// Ends the seat's connection, if it has one, and keeps the seat for a resume.
    fn hold(&mut self, index: usize, why: Option<Closed>, context: &mut Context) {
        let Some(seat) = self.seats.get(index) else { return };
        let Some(player) = &mut seat.player else { return };
        let Some(connection) = player.connection.take() else { return };
        let label = if connection.is_lost() { "connection_lost" } else { "replaced" };
        connection.end(why, context);
        self.game.run(|game| game.disconnect(player.id));
        seat.lapse = Lapse::after(self.mode.rules().seat_hold, context);
        report_departure(&self.id, &seat.claim, label, false, context);
    }

    /// Frees a seat and tells its player why.
    pub(super) fn dismiss(&mut self, index: usize, why: Closed, context: &mut Context) {
        let label = why.reason().as_str_name().trim_start_matches("CLOSE_REASON_").to_lowercase();
        self.free(index, &label, Some(why), context);
    }

    fn free(&mut self, index: usize, label: &str, why: Option<Closed>, context: &mut Context) {
        let Some(Seat { claim, player, .. }) = self.seats.remove(index) else { return };
        report_departure(&self.id, &claim, label, true, context);
        let Some(player) = player else { return self.publish_reserved() };
        context.sessions.remove(&player.session_id);
        self.game.run(|game| game.leave(player.id));
        if let Some(connection) = player.connection {
            connection.end(why, context);
        }
    }

    fn publish_reserved(&mut self) {
        let reserved = self.seats.reserved();
        self.game.run(|game| game.set_reserved(reserved as u32));
    }
}

fn failed() -> Closed {
    closed(CloseReason::RoomFailed, "")
}

fn report_departure(room_id: &str, claim: &SeatClaim, label: &str, seat_freed: bool, context: &Context) {
    tracing::debug!(room = room_id, player = claim.player_id, reason = label, seat_freed, "a player has gone");
    let _ = context.links.departures.try_send(proto::Departure {
        player_id: claim.player_id.clone(),
        room_id: room_id.into(),
        admission: claim.admission,
        reason: label.into(),
        at_unix_ms: unix_ms(),
        seat_freed,
    });
}
