//! Who is let through while the game is closed for maintenance.

use super::Admissions;
use crate::{
    player_id::PlayerId,
    problem::{Problem, Result},
    seats::{Admission, Refusal, Reservation, read_admission},
    settings::{LiveSettings, closed_for_maintenance},
};

/// Refuses a player whom maintenance keeps out, unless they have been playing in a seat that
/// still stands. That seat, which is all that they may ask for, is returned.
pub(super) async fn check(
    admissions: &Admissions,
    player: PlayerId,
) -> Result<Option<Reservation>> {
    let Err(closed) = admissions.settings.get().check_open_to(player) else {
        return Ok(None);
    };
    let Some((_, Admission::Seated(seat))) = read_admission(&admissions.store, player).await?
    else {
        return Err(closed);
    };
    match admissions.seats.renew(player, &seat).await? {
        Some((_, renewed)) if renewed.seated && renewed.ticket_serial > 0 => Ok(Some(seat)),
        _ => Err(closed),
    }
}

/// A refusal's record has no message, so one for maintenance gets the admin's here.
pub(super) fn explain(settings: &LiveSettings, refusal: Refusal) -> Problem {
    match (refusal, &settings.get().maintenance) {
        (Refusal::Maintenance, Some(maintenance)) => closed_for_maintenance(&maintenance.message),
        _ => refusal.into(),
    }
}
