//! The seats that have loaded a player's saved data, and may still have commits to store.
//!
//! The player's next seat waits for them, so that it sees what they did. If the store forgets one,
//! or its server is given up, the conditions in its commits still keep anything from being spent
//! twice.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickwire_proto::{SeatClaim, SettleSeatRequest};

use super::{SEAT_LIFETIME, Seats};
use crate::{
    clock::Stamp,
    metrics::Purpose,
    player_id::PlayerId,
    problem::Result,
    store::{self, Batch},
};

/// How long a player waits for a server that is alive and does not settle, before it is given up.
const PATIENCE: Duration = Duration::from_secs(15);
/// Each join settles those before it, so there is seldom more than one.
const HOLDERS_MAX: usize = 16;

#[derive(Serialize, Deserialize)]
struct Holder {
    server_id: String,
    admission: u64,
}

pub fn holders_key(player: PlayerId) -> String {
    format!("holders:{}", player.pseudonym())
}

/// Notes a seat, or renews the note.
pub fn note(batch: &mut Batch, player: PlayerId, server_id: &str, admission: u64) {
    let holder = Holder {
        server_id: server_id.into(),
        admission,
    };
    batch.insert(holders_key(player), store::encode(&holder), SEAT_LIFETIME);
}

pub fn list(batch: &mut Batch, player: PlayerId) -> store::Slot<Vec<String>> {
    batch.range(holders_key(player), 0, HOLDERS_MAX)
}

/// What came of waiting for a player's earlier seats.
pub enum Settling {
    NoneEarlier,
    /// They may have changed the data since it was read.
    Settled,
    Unsettled,
}

/// Waits a moment for those of the `listed` holders that came before this admission.
pub async fn settle_earlier(
    seats: &Seats,
    player: PlayerId,
    admission: u64,
    listed: Vec<String>,
) -> Result<Settling> {
    let mut settling = Settling::NoneEarlier;
    let mut batch = Batch::default();
    for member in listed {
        let holder = store::decode::<Holder>(&Some(member.clone()));
        let Some(holder) = holder.filter(|holder| holder.admission < admission) else {
            continue;
        };
        if !settle(seats, player, &holder).await? {
            if !is_out_of_patience(seats, &holder).await? {
                return Ok(Settling::Unsettled);
            }
            tracing::warn!(%player, server = holder.server_id, "a seat was given up, since its server does not store its commits");
        }
        batch.remove(holders_key(player), member);
        settling = Settling::Settled;
    }
    seats.store.run(Purpose::Ticket, batch).await?;
    Ok(settling)
}

/// A server that is dead has nothing more to wait for.
async fn settle(seats: &Seats, player: PlayerId, holder: &Holder) -> Result<bool> {
    let Some(server) = seats.fleet.find(&holder.server_id).await? else {
        tracing::debug!(%player, server = holder.server_id, "a seat was given up, since its server is gone");
        return Ok(true);
    };
    let request = SettleSeatRequest {
        claim: Some(SeatClaim {
            player_id: player.to_string(),
            admission: holder.admission,
        }),
    };
    let answer = server.call("settle_seat", request, |mut client, request| async move {
        match client.settle_seat(request).await {
            // During an update, the server may be one that makes no commits.
            Err(status) if status.code() == tonic::Code::Unimplemented => Ok(true.into()),
            answer => answer.map(|answer| answer.map(|answer| answer.settled)),
        }
    });
    Ok(answer.await.unwrap_or(false))
}

async fn is_out_of_patience(seats: &Seats, holder: &Holder) -> Result<bool> {
    let now = seats.clock.now();
    let key = format!("settling:{}:{}", holder.server_id, holder.admission);
    let first_try = |batch: &mut Batch| batch.swap(key, None, &store::encode(&now), SEAT_LIFETIME);
    let since = seats.store.ask(Purpose::Ticket, first_try).await?;
    Ok(store::decode::<Stamp>(&since).is_some_and(|since| now.since(since) >= PATIENCE))
}
