//! A seat's life: reserved, claimed, held, resumed and freed.
//!
//! Who is seated is the [`HostedRoom`](tickwire_room::HostedRoom)'s to say. Here are the
//! reservations of those who are on their way, and a session under each of the room's seat ids.

mod departure;
mod saved;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tickwire_codec::WorkingSet;
use tickwire_proto as proto;
use tickwire_proto::{CloseReason, Closed, SeatClaim, SeatRefusal};
use tickwire_room::{Joining, Mode};
use tickwire_wire::{SeatId, TeamId, Time};

use self::departure::{departure, final_stats, label, report};
use super::booking::{self, Booking};
use super::connection::Connection;
use super::connection_stats::SAMPLE_INTERVAL;
use super::reservation::{Expiry, Reservation};
use super::sandbox::Sandbox;
use super::session::{SeatKey, SeatSession};
use super::{Claim, Context, Entered, Entry, Offer, RoomKey, closed};

/// Past this many refusals, a room forgets its oldest. A gateway asks about one within moments.
const REFUSALS_MAX: usize = 256;

pub(super) struct Seating {
    room: RoomKey,
    room_id: String,
    seat_hold: Duration,
    is_restorable: bool,
    /// Those who have not arrived yet, oldest first.
    awaited: Vec<Reservation>,
    sessions: BTreeMap<SeatId, Box<SeatSession>>,
    /// The latest claims that the game refused, oldest first.
    refused: VecDeque<SeatClaim>,
    sampled_at: Time,
}

impl Seating {
    pub(super) fn new(room: RoomKey, room_id: String, mode: &Mode) -> Self {
        Self {
            room,
            room_id,
            seat_hold: mode.rules().seat_hold,
            is_restorable: mode.is_restorable(),
            awaited: Vec::new(),
            sessions: BTreeMap::new(),
            refused: VecDeque::new(),
            sampled_at: Time::default(),
        }
    }

    /// Spectators keep no room open.
    pub(super) fn has_players(&self) -> bool {
        self.reservations().any(|held| !held.terms.spectator)
    }

    pub(super) fn awaited(&self) -> &[Reservation] {
        &self.awaited
    }

    /// The players among them.
    pub(super) fn reserved(&self) -> u32 {
        let players = self.awaited.iter().filter(|held| !held.terms.spectator);
        players.count() as u32
    }

    pub(super) fn team_of(&self, player_id: &str, game: &mut Sandbox) -> Option<TeamId> {
        let Some(seat) = self.seat_of(player_id) else {
            let mut awaited = self.awaited.iter();
            let held = awaited.find(|held| held.claim().player_id == player_id)?;
            return held.terms.team;
        };
        game.run(|game| game.seat_status(seat)?.team)?
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = (SeatId, &SeatSession)> {
        self.sessions
            .iter()
            .map(|(seat, session)| (*seat, session.as_ref()))
    }

    /// Those of the seated and then of the awaited.
    pub(super) fn reservations(&self) -> impl Iterator<Item = &Reservation> {
        self.sessions
            .values()
            .map(|session| &session.reservation)
            .chain(&self.awaited)
    }

    pub(super) fn connection(&mut self, seat: SeatId) -> Option<&mut Connection> {
        self.sessions.get_mut(&seat)?.connection.as_mut()
    }

    pub(super) fn connections(&mut self) -> impl Iterator<Item = (SeatId, &mut Connection)> {
        self.sessions
            .iter_mut()
            .filter_map(|(seat, session)| Some((*seat, session.connection.as_mut()?)))
    }

    pub(super) fn note_working_set(&self, set: &mut WorkingSet) {
        set.add_map(&self.sessions, |_, _| ());
    }

    /// Holds a seat for every player, or changes nothing.
    pub(super) fn reserve(
        &mut self,
        wanted: Vec<proto::Reservation>,
        room: &proto::RoomSummary,
        game: &mut Sandbox,
        context: &Context,
    ) -> Result<(), SeatRefusal> {
        let (mut newcomers, known): (Vec<_>, Vec<_>) = Booking::all(wanted)
            .into_iter()
            .partition(|booking| self.reservation_of(&booking.claim.player_id).is_none());
        // A seat does not change its kind, so the old one must be released first.
        let changes_kind = known.iter().any(|booking| {
            let held = self.reservation_of(&booking.claim.player_id);
            held.is_some_and(|held| held.terms.spectator != booking.terms.spectator)
        });
        if changes_kind {
            return Err(SeatRefusal::RoomFull);
        }
        booking::fit(&mut newcomers, room, game)?;
        let capacity = context
            .server
            .capacity
            .clone()
            .try_acquire_many_owned(newcomers.len() as u32);
        let mut capacity = capacity.map_err(|_| SeatRefusal::ServerFull)?;

        let timeout = context.server.limits.reservation_timeout;
        let until = context.now() + timeout;
        for booking in known {
            if let Some(reservation) = self.reservation_of(&booking.claim.player_id) {
                reservation.readmit(booking.claim);
                reservation.game_version = booking.game_version;
                reservation.renew(until);
            }
        }
        for booking in newcomers {
            let permit = capacity
                .split(1)
                .expect("there is a permit for each newcomer");
            self.awaited.push(Reservation::new(
                booking.claim,
                booking.terms,
                booking.game_version,
                Expiry::new(until, timeout),
                permit,
            ));
        }
        self.publish_reserved(game);
        Ok(())
    }

    pub(super) fn renew(
        &mut self,
        claim: &SeatClaim,
        game: &mut Sandbox,
        context: &Context,
    ) -> proto::RenewSeatResponse {
        let Some(reservation) = self
            .reservation_of(&claim.player_id)
            .filter(|held| held.claim() == claim)
        else {
            return proto::RenewSeatResponse {
                refused: self.refused.contains(claim),
                ..Default::default()
            };
        };
        reservation.renew(context.now() + context.server.limits.reservation_timeout);
        proto::RenewSeatResponse {
            ticket_serial: reservation.ticket_serial(),
            seated: !game.is_closing(),
            refused: false,
            in_match: game
                .run(|game| game.status().match_id.is_some())
                .unwrap_or(false),
            team: self.team_of(&claim.player_id, game).map(|team| team.0),
        }
    }

    /// Frees the player's seat, unless it is from a later admission, and says whether there was
    /// one.
    pub(super) fn release(
        &mut self,
        claim: &SeatClaim,
        why: Closed,
        game: &mut Sandbox,
        context: &mut Context,
    ) -> bool {
        let reservation = self.reservation_of(&claim.player_id);
        if reservation.is_none_or(|held| held.claim().admission > claim.admission) {
            return false;
        }
        match self.seat_of(&claim.player_id) {
            Some(seat) => self.dismiss(seat, why, game, context),
            None => self.cancel(
                |held| held.claim().player_id == claim.player_id,
                &label(&why),
                game,
                context,
            ),
        }
        true
    }

    /// Seats the holder of a ticket, in place of any session that they already have.
    pub(super) fn claim(
        &mut self,
        ticket: Claim,
        game: &mut Sandbox,
        context: &mut Context,
    ) -> Entered {
        let Claim {
            claim,
            ticket_serial,
            joining,
            supports_moving,
            token,
            ..
        } = ticket;
        let is_open = !game.is_closing();
        let reservation = self.reservation_of(&claim.player_id).filter(|_| is_open);
        if !reservation.is_some_and(|held| held.accept_ticket(&claim, ticket_serial)) {
            // This sends the client back to the gateway, which finds another room.
            return Err(closed(CloseReason::BadTicket, ""));
        }
        let seat = match self.seat_of(&claim.player_id) {
            Some(seat) => {
                self.reconnect(seat, true, game, context);
                seat
            }
            None => self.join(claim, joining, game, context)?,
        };
        let resume_key = self.rekey(seat, supports_moving, context);
        self.connect(seat, resume_key.ok_or_else(failed)?, token, game, context)
            .ok_or_else(failed)
    }

    pub(super) fn resume(
        &mut self,
        resume: proto::Resume,
        game: &mut Sandbox,
        context: &mut Context,
    ) -> Entered {
        let (seat, _) = self
            .sessions()
            .find(|(_, session)| session.accepts_resume_key(&resume.resume_key))
            .ok_or_else(|| closed(CloseReason::BadResume, ""))?;
        self.reconnect(seat, resume.restart, game, context);
        self.connect(seat, resume.resume_key, None, game, context)
            .ok_or_else(failed)
    }

    /// Notices lost connections, and frees the seats whose time is up.
    pub(super) fn tend(&mut self, now: Time, game: &mut Sandbox, context: &mut Context) {
        self.cancel(
            |reservation| reservation.has_expired(now),
            "reservation_expired",
            game,
            context,
        );
        for seat in self.seats_where(|session| session.hold_has_expired(now)) {
            self.free(seat, "hold_expired", None, game, context);
        }
        for seat in self.seats_where(SeatSession::has_lost_connection) {
            self.hold(seat, None, game, context);
        }
        if now.since(self.sampled_at) >= SAMPLE_INTERVAL {
            self.sampled_at = now;
            self.connections()
                .for_each(|(_, connection)| connection.share_last_datagram());
            game.run(|game| {
                self.connections()
                    .filter(|(_, connection)| connection.stats.is_settled(now))
                    .for_each(|(_, connection)| connection.sample(game));
            });
        }
    }

    /// Frees a seat and tells its player why.
    pub(super) fn dismiss(
        &mut self,
        seat: SeatId,
        why: Closed,
        game: &mut Sandbox,
        context: &mut Context,
    ) {
        self.free(seat, &label(&why), Some(why), game, context);
    }

    pub(super) fn dismiss_all(&mut self, why: &Closed, game: &mut Sandbox, context: &mut Context) {
        for seat in self.seats_where(|_| true) {
            self.dismiss(seat, why.clone(), game, context);
        }
        self.cancel(|_| true, &label(why), game, context);
    }

    fn reservation_of(&mut self, player_id: &str) -> Option<&mut Reservation> {
        let seated = self
            .sessions
            .values_mut()
            .map(|session| &mut session.reservation);
        seated
            .chain(&mut self.awaited)
            .find(|reservation| reservation.claim().player_id == player_id)
    }

    fn seat_of(&self, player_id: &str) -> Option<SeatId> {
        let (seat, _) = self
            .sessions()
            .find(|(_, session)| session.reservation.claim().player_id == player_id)?;
        Some(seat)
    }

    fn seats_where(&self, is_wanted: impl Fn(&SeatSession) -> bool) -> Vec<SeatId> {
        self.sessions()
            .filter(|(_, session)| is_wanted(session))
            .map(|(seat, _)| seat)
            .collect()
    }

    /// Asks the game to seat an awaited player, and gives them a session if it does.
    fn join(
        &mut self,
        claim: SeatClaim,
        joining: Joining,
        game: &mut Sandbox,
        context: &mut Context,
    ) -> Result<SeatId, Closed> {
        let index = self
            .awaited
            .iter()
            .position(|held| *held.claim() == claim)
            .ok_or_else(failed)?;
        let joining = self.awaited[index].terms.clone().applied_to(joining);
        let seat = match game.run(|game| game.join(joining)).ok_or_else(failed)? {
            Ok(seat) => seat,
            Err(reason) => {
                let why = closed(CloseReason::Refused, reason);
                self.cancel(|held| *held.claim() == claim, &label(&why), game, context);
                self.remember_refusal(claim);
                return Err(why);
            }
        };
        let session = SeatSession::new(self.awaited.remove(index), context.shard);
        self.add_session(seat, session, context);
        self.publish_reserved(game);
        Ok(seat)
    }

    fn add_session(&mut self, seat: SeatId, session: SeatSession, context: &mut Context) {
        context.sessions.insert(session.id(), self.key(seat));
        self.sessions.insert(seat, Box::new(session));
    }

    fn remember_refusal(&mut self, claim: SeatClaim) {
        if self.refused.len() == REFUSALS_MAX {
            self.refused.pop_front();
        }
        self.refused.push_back(claim);
    }

    /// Gives the seat to a new client, and returns its resume key.
    fn rekey(
        &mut self,
        seat: SeatId,
        supports_moving: bool,
        context: &mut Context,
    ) -> Option<Vec<u8>> {
        let key = self.key(seat);
        let session = self.sessions.get_mut(&seat)?;
        context.sessions.remove(&session.id());
        let resume_key = session.rekey(context.shard);
        session.supports_moving = supports_moving;
        context.sessions.insert(session.id(), key);
        Some(resume_key)
    }

    fn reconnect(
        &mut self,
        seat: SeatId,
        restart: bool,
        game: &mut Sandbox,
        context: &mut Context,
    ) {
        self.hold(seat, Some(closed(CloseReason::Replaced, "")), game, context);
        game.run(|game| game.reconnect(seat, restart));
    }

    fn connect(
        &mut self,
        seat: SeatId,
        resume_key: Vec<u8>,
        token: Option<Offer>,
        game: &mut Sandbox,
        context: &mut Context,
    ) -> Option<Box<Entry>> {
        let key = self.key(seat);
        let session = self.sessions.get_mut(&seat)?;
        let room = game.run(|game| game.info(seat))?;
        let (connection, outbox, ending) = Connection::new(key, token, context);
        session.is_expected = false;
        let player_id = session.reservation.claim().player_id.clone();
        tracing::debug!(
            room = self.room_id,
            player = player_id,
            "a player has connected"
        );
        Some(Box::new(Entry {
            last_datagram: connection.last_datagram.clone(),
            key: session.connection.insert(connection).key,
            player_id,
            session_id: session.id(),
            resume_key,
            restorable: self.is_restorable,
            room,
            hold_ms: self.seat_hold.as_millis() as u32,
            outbox,
            ending,
        }))
    }

    /// Ends the seat's connection, if it has one, and keeps the seat for a resume.
    fn hold(
        &mut self,
        seat: SeatId,
        why: Option<Closed>,
        game: &mut Sandbox,
        context: &mut Context,
    ) {
        let Some(session) = self.sessions.get_mut(&seat) else {
            return;
        };
        let Some(mut connection) = session.connection.take() else {
            return;
        };
        let label = if connection.is_lost() {
            "connection_lost"
        } else {
            "replaced"
        };
        let stats = final_stats(&mut connection, game, context);
        connection.end(why, context);
        game.run(|game| game.disconnect(seat));
        let until = context.now() + self.seat_hold;
        session.reservation.set_expiry(Expiry::new(
            until,
            context.server.limits.reservation_timeout,
        ));
        let departure = proto::Departure {
            seat_freed: false,
            connection: Some(stats),
            ..departure(&self.room_id, &session.reservation, label)
        };
        report(departure, context);
    }

    fn free(
        &mut self,
        seat: SeatId,
        label: &str,
        why: Option<Closed>,
        game: &mut Sandbox,
        context: &mut Context,
    ) {
        let Some(mut session) = self.sessions.remove(&seat) else {
            return;
        };
        context.sessions.remove(&session.id());
        let mut connection = session.connection.take();
        let departure = proto::Departure {
            connection: connection
                .as_mut()
                .map(|connection| final_stats(connection, game, context)),
            ..departure(&self.room_id, &session.reservation, label)
        };
        // Its share of the server's capacity comes free before anyone hears of the departure.
        drop(session);
        report(departure, context);
        game.run(|game| game.leave(seat));
        if let Some(connection) = connection {
            connection.end(why, context);
        }
    }

    /// Stops waiting for some of those who have not arrived.
    fn cancel(
        &mut self,
        is_over: impl Fn(&Reservation) -> bool,
        label: &str,
        game: &mut Sandbox,
        context: &Context,
    ) {
        let before = self.awaited.len();
        for reservation in self
            .awaited
            .extract_if(.., |reservation| is_over(reservation))
        {
            let departure = departure(&self.room_id, &reservation, label);
            drop(reservation);
            report(departure, context);
        }
        if self.awaited.len() < before {
            self.publish_reserved(game);
        }
    }

    fn publish_reserved(&self, game: &mut Sandbox) {
        let terms = self.awaited.iter().map(|held| &held.terms);
        let teams = terms.filter_map(|terms| Some((terms.team?, terms.rating)));
        game.run(|game| {
            game.set_reserved(self.reserved());
            game.set_reserved_teams(teams.collect());
        });
    }

    fn key(&self, seat: SeatId) -> SeatKey {
        SeatKey {
            room: self.room,
            id: seat,
        }
    }
}

fn failed() -> Closed {
    closed(CloseReason::RoomFailed, "")
}
