//! How the members of a party wait for one another.

use super::{Admission, Place, Seat, admission_key, read_admission, seats};
use crate::{
    context::Context,
    matchmaking::Entry,
    metrics::Purpose,
    parties,
    player_id::PlayerId,
    problem::{Code, Result},
    store::{self, Batch},
};

/// Where a waiting player stands in a queue, and whom their party lacks.
pub(super) struct Muster {
    /// A party waits at its leader's entry, and has none until the leader has asked.
    pub entry: Option<Entry>,
    /// The members who have not asked.
    pub missing: Vec<PlayerId>,
}

/// Once this player has waited for `queue_timeout`, drops the members who have shown no sign of life for as long.
pub(super) async fn muster(cx: &Context, player: PlayerId, place: &Place) -> Result<Muster> {
    let mut muster = Muster { entry: Entry::of(player, place), missing: Vec::new() };
    let Some(code) = &place.wish.party else { return Ok(muster) };
    let party = parties::with_member(cx, code, player).await?;

    let mut batch = Batch::default();
    let mut read = |member| (member, batch.get(admission_key(member)), batch.get(parties::presence_key(member)));
    let readings: Vec<_> = party.members.iter().map(|member| read(member.player_id)).collect();
    let mut replies = cx.store.run(Purpose::Party, batch).await?;

    let has_waited = cx.clock.now().since(place.arrived_at) >= cx.config.queue_timeout;
    let mut leader = None;
    for (member, record, presence) in readings {
        let admission = store::decode(&replies.take(record));
        let is_present =
            replies.take(presence).is_some() || matches!(admission, Some(Admission::Waiting(_) | Admission::Seated(_)));
        if has_waited && !is_present {
            parties::leave_party(cx, code, member).await?;
            continue;
        }
        let leads = *leader.get_or_insert(member) == member;
        match admission {
            Some(Admission::Waiting(theirs)) if theirs.wish.party == place.wish.party && leads => {
                muster.entry = Entry::of(member, &theirs);
                muster.missing.extend(muster.entry.is_none().then_some(member));
            }
            Some(Admission::Waiting(theirs)) if theirs.wish.party == place.wish.party => {}
            _ => muster.missing.push(member),
        }
    }
    muster.missing.retain(|member| *member != player);
    if leader == Some(player) && place.wish.goal.is_none() {
        return Err(Code::InvalidRequest.because("you now lead the party, so ask again with mode or room_code"));
    }
    Ok(muster)
}

/// Whether a member who asks to follow their leader should keep the seat that they have.
///
/// They do while the leader is in that room. If the leader has merely left, they may still return to a running match.
pub(super) async fn keeps_seat(cx: &Context, member: PlayerId, code: &str, seat: &Seat) -> Result<bool> {
    let leader = parties::with_member(cx, code, member).await?.leader;
    match read_admission(cx, leader).await? {
        Some((_, Admission::Seated(theirs))) if theirs.room.id == seat.room.id => Ok(true),
        Some((_, Admission::Waiting(place))) if place.wish.party.as_deref() == Some(code) => Ok(false),
        _ => {
            let asked = seats::renew(cx, member, seat).await?;
            Ok(asked.is_some_and(|(_, renewed)| renewed.in_match || renewed.ticket_serial == 0))
        }
    }
}
