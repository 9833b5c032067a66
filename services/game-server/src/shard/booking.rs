//! Whether a room has space for those who ask for seats, and on which teams.

use std::collections::HashSet;

use tickwire_proto::{self as proto, RoomSummary, SeatClaim, SeatRefusal};
use tickwire_room::Joining;

use super::reservation::Terms;
use super::sandbox::Sandbox;

/// One player's request for a seat.
pub(super) struct Booking {
    pub(super) claim: SeatClaim,
    pub(super) terms: Terms,
    pub(super) game_version: Option<u32>,
}

impl Booking {
    /// One for each account.
    pub(super) fn all(wanted: Vec<proto::Reservation>) -> Vec<Self> {
        let mut accounts = HashSet::new();
        let bookings = wanted.into_iter().filter_map(|seat| {
            Some(Self {
                terms: Terms::of(&seat),
                claim: seat.claim?,
                game_version: seat.game_version,
            })
        });
        bookings
            .filter(|booking| accounts.insert(booking.claim.player_id.clone()))
            .collect()
    }
}

/// Settles the teams of those who have no seat in the room yet, if all of them fit.
pub(super) fn fit(
    newcomers: &mut [Booking],
    room: &RoomSummary,
    game: &mut Sandbox,
) -> Result<(), SeatRefusal> {
    let is_spectator = |booking: &&Booking| booking.terms.spectator;
    let spectators = newcomers.iter().filter(is_spectator).count() as u32;
    let players = newcomers.len() as u32 - spectators;
    if room.locked && players > 0 {
        return Err(SeatRefusal::RoomLocked);
    }
    if room.players + room.reserved + players > room.max_players
        || room.spectators + spectators > room.max_spectators
    {
        return Err(SeatRefusal::RoomFull);
    }

    let as_joining = |booking: &Booking| {
        let joining = Joining::new(&booking.claim.player_id, "");
        booking.terms.clone().applied_to(joining)
    };
    let mut joinings: Vec<_> = newcomers.iter().map(as_joining).collect();
    game.run(|game| game.choose_teams(&mut joinings))
        .unwrap_or(Err(SeatRefusal::NoRoom))?;
    for (booking, joining) in newcomers.iter_mut().zip(joinings) {
        booking.terms.team = joining.team;
    }
    Ok(())
}
