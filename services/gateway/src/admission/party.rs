//! How the members of a party wait for one another.

use super::Admissions;
use crate::{
    metrics::Purpose,
    parties,
    player_id::PlayerId,
    problem::{Code, Result},
    seats::{Admission, Entry, Place, Reservation, admission_key, read_admission},
    store::{self, Batch},
};

/// Where a waiting player stands in a queue, and whom their party lacks.
pub(super) struct Muster {
    /// A party waits at its leader's entry, and has none until the leader has asked.
    pub entry: Option<Entry>,
    /// The members who have not asked.
    pub missing: Vec<PlayerId>,
}

impl Admissions {
    /// Once this player has waited for `queue_timeout`, drops the members who have shown no sign of
    /// life for as long.
    pub(super) async fn muster(&self, player: PlayerId, place: &Place) -> Result<Muster> {
        let mut muster = Muster {
            entry: Entry::of(player, place),
            missing: Vec::new(),
        };
        let Some(code) = &place.request.party else {
            return Ok(muster);
        };
        let party = self.parties.with_member(code, player).await?;

        let mut batch = Batch::default();
        let mut read = |member| {
            (
                member,
                batch.get(admission_key(member)),
                batch.get(parties::presence_key(member)),
            )
        };
        let readings: Vec<_> = party
            .members
            .iter()
            .map(|member| read(member.player_id))
            .collect();
        let mut replies = self.store.run(Purpose::Party, batch).await?;

        let has_waited = self.clock.now().since(place.arrived_at) >= self.queue_timeout;
        let mut leader = None;
        for (member, record, presence) in readings {
            let admission = store::decode(&replies.take(record));
            let is_present = replies.take(presence).is_some()
                || matches!(
                    admission,
                    Some(Admission::Waiting(_) | Admission::Seated(_))
                );
            if has_waited && !is_present {
                self.parties.leave_party(code, member).await?;
                continue;
            }
            let leads = *leader.get_or_insert(member) == member;
            match admission {
                Some(Admission::Waiting(theirs))
                    if theirs.request.party == place.request.party && leads =>
                {
                    muster.entry = Entry::of(member, &theirs);
                    muster
                        .missing
                        .extend(muster.entry.is_none().then_some(member));
                }
                Some(Admission::Waiting(theirs)) if theirs.request.party == place.request.party => {
                }
                _ => muster.missing.push(member),
            }
        }
        muster.missing.retain(|member| *member != player);
        if leader == Some(player) && place.request.goal.is_none() {
            return Err(Code::InvalidRequest
                .because("you now lead the party, so ask again with mode or room_code"));
        }
        Ok(muster)
    }

    /// Whether a member who asks to follow their leader should keep the seat that they have.
    ///
    /// They do while the leader is in that room. If the leader has merely left, they may still
    /// return to a running match.
    pub(super) async fn keeps_seat(
        &self,
        member: PlayerId,
        code: &str,
        seat: &Reservation,
    ) -> Result<bool> {
        let leader = self.parties.with_member(code, member).await?.leader;
        match read_admission(&self.store, leader).await? {
            Some((_, Admission::Seated(theirs))) if theirs.room.id == seat.room.id => Ok(true),
            Some((_, Admission::Waiting(place)))
                if place.request.party.as_deref() == Some(code) =>
            {
                Ok(false)
            }
            _ => {
                let asked = self.seats.renew(member, seat).await?;
                Ok(
                    asked
                        .is_some_and(|(_, renewed)| renewed.in_match || renewed.ticket_serial == 0),
                )
            }
        }
    }
}
