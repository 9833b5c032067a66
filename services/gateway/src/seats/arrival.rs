//! A signed note of when a player joined a queue, which the client keeps in case the store forgets.

use std::{sync::Arc, time::Duration};

use crate::{
    clock::{Clock, Stamp},
    crypto::Signer,
    metrics::Purpose,
    player_id::PlayerId,
    problem::Result,
    store::{Batch, Store},
};

/// Counted from the player's last poll.
const LIFETIME: Duration = Duration::from_mins(10);

fn spent_key(player: PlayerId) -> String {
    format!("arrival:{}", player.pseudonym())
}

pub struct ArrivalNotes {
    pub store: Arc<Store>,
    pub signer: Arc<Signer>,
    pub clock: Arc<Clock>,
}

impl ArrivalNotes {
    pub fn sign(&self, player: PlayerId, mode: &str, arrived_at: Stamp, now: Stamp) -> String {
        let times = format!("{}.{}", arrived_at.micros(), (now + LIFETIME).micros());
        format!(
            "{times}.{}",
            self.signer
                .sign(&["arrival", &player.to_string(), mode, &times])
        )
    }

    /// The time in a note, unless it is forged, expired, for another queue, or has already earned a
    /// seat.
    pub async fn restore(&self, player: PlayerId, mode: &str, note: &str) -> Result<Option<Stamp>> {
        let verified = || {
            let (times, signature) = note.rsplit_once('.')?;
            let (arrived_at, expires_at) = times.split_once('.')?;
            let is_good = self
                .signer
                .verifies(&["arrival", &player.to_string(), mode, times], signature)
                && self.clock.now().micros() < expires_at.parse().ok()?;
            arrived_at.parse().ok().filter(|_| is_good)
        };
        let Some(arrived_at) = verified() else {
            return Ok(None);
        };
        let seated_at = self
            .store
            .ask(Purpose::Admission, |batch| batch.get(spent_key(player)))
            .await?;
        let is_unspent = seated_at
            .and_then(|micros| micros.parse::<i64>().ok())
            .is_none_or(|seated| seated < arrived_at);
        Ok(is_unspent.then(|| Stamp::from_micros(arrived_at).min(self.clock.now())))
    }
}

/// Voids the notes of a player who is being seated, so that one wait earns one seat.
pub fn spend_arrival(batch: &mut Batch, player: PlayerId, now: Stamp) {
    batch.put(spent_key(player), now.micros().to_string(), LIFETIME);
}
