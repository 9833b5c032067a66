//! Keeps the store's records and the servers' seats in agreement.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tickwire_proto::{CloseReason, Closed, Departure, ReleaseSeatRequest, SeatClaim, SyncSeatsRequest};

use super::{Admission, SEAT_LIFETIME, Seat, admission_key, announce_changes};
use crate::{
    accounts,
    context::Context,
    fleet::{self, RoomAddress, call},
    matchmaking::LEASE_LIFETIME,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Result},
    store::{self, Batch},
};

const DATABASE_RETRY: Duration = Duration::from_secs(2);

/// Frees a seat at its server. If that does not answer, it is made to report its seats when it next can.
pub async fn release(cx: &Context, player: PlayerId, seat: &Seat, reason: CloseReason, detail: &str) -> Result<()> {
    let Some(server) = fleet::find(cx, &seat.room.server_id).await? else { return Ok(()) };
    let request = ReleaseSeatRequest {
        room_id: seat.room.id.clone(),
        claim: Some(seat.claim(player)),
        closed: Some(Closed { reason: reason.into(), detail: detail.into() }),
    };
    match call!(server.release_seat(request)).await {
        Err(problem) if problem.code == Code::Unavailable => {
            let mut batch = Batch::default();
            batch.delete(fleet::synced_key(server.id()));
            cx.store.run(Purpose::Admission, batch).await?;
            Err(problem)
        }
        _ => Ok(()),
    }
}

/// Forgets the seats that a server has freed.
pub async fn handle_departures(cx: &Context, departures: Vec<Departure>) -> Result<()> {
    let freed: Vec<(PlayerId, u64)> = departures
        .iter()
        .filter(|departure| departure.seat_freed)
        .filter_map(|departure| Some((departure.player_id.parse().ok()?, departure.admission)))
        .collect();
    let keys = freed.iter().map(|(player, _)| admission_key(*player)).collect();
    let records = cx.store.get_all(Purpose::Heartbeat, keys).await?;

    let mut batch = Batch::default();
    for ((player, admission), record) in freed.into_iter().zip(records) {
        if let (Some(Admission::Seated(seat)), Some(text)) = (store::decode(&record), &record)
            && seat.admission == admission
        {
            batch.delete_if(admission_key(player), text);
        }
    }
    cx.store.run(Purpose::Heartbeat, batch).await?;
    cx.disconnects.note(departures);
    Ok(())
}

/// What to do about a seat that a server reports.
enum Verdict {
    /// The record already names it.
    Renew,
    /// It becomes the player's admission, in place of this older seat if there is one.
    Adopt(Option<Seat>),
    Evict,
    /// A round of matchmaking may be about to record it.
    AskLater,
}

fn judge(reported: &Seat, record: Option<Admission>, now: Moment) -> Verdict {
    let age = now.since(Moment::from_micros(reported.admission as i64));
    match record {
        None | Some(Admission::Refused(_)) => Verdict::Adopt(None),
        Some(Admission::Seated(seat)) if seat.room.id == reported.room.id => {
            if seat.admission < reported.admission {
                Verdict::Adopt(None)
            } else {
                Verdict::Renew
            }
        }
        Some(Admission::Seated(seat)) if seat.admission < reported.admission => Verdict::Adopt(Some(seat)),
        Some(Admission::Seated(_)) => Verdict::Evict,
        Some(Admission::Waiting(place)) if reported.admission <= place.supersedes => Verdict::Evict,
        Some(Admission::Waiting(_)) if age < LEASE_LIFETIME => Verdict::AskLater,
        Some(Admission::Waiting(place)) if place.wish.is_met_by(reported) => Verdict::Adopt(None),
        Some(Admission::Waiting(_)) => Verdict::Evict,
    }
}

/// Renews or rebuilds the records of a page of a server's rooms. Returns the seats that the server must evict.
pub async fn sync_seats(cx: &Arc<Context>, request: SyncSeatsRequest) -> Result<Vec<SeatClaim>> {
    let mut batch = Batch::default();
    fleet::note_synced(&mut batch, &request.server_id);
    let mut reported: Vec<(PlayerId, Seat)> = Vec::new();
    for room in request.rooms {
        let server_id = request.server_id.clone();
        let address = RoomAddress { server_id, id: room.room_id, code: room.code, mode: room.mode };
        batch.put(fleet::code_key(&address.code), store::encode(&address), SEAT_LIFETIME);
        let seat = |claim: &SeatClaim| Seat::new(address.clone(), claim.admission, None);
        reported.extend(room.seats.iter().filter_map(|claim| Some((claim.player_id.parse().ok()?, seat(claim)))));
    }
    let keys = reported.iter().map(|(player, _)| admission_key(*player)).collect();
    let records = cx.store.get_all(Purpose::Heartbeat, keys).await?;

    let now = Moment::now();
    let (mut evicted, mut adopted) = (Vec::new(), Vec::new());
    let mut is_settled = true;
    for ((player, seat), record) in reported.into_iter().zip(records) {
        let key = admission_key(player);
        match judge(&seat, store::decode(&record), now) {
            Verdict::Renew => {
                batch.swap(key, record.as_deref(), record.as_deref().unwrap_or_default(), SEAT_LIFETIME);
            }
            Verdict::Adopt(older) => {
                let found = batch.swap(key, record.as_deref(), &seat.to_record(), SEAT_LIFETIME);
                adopted.push((player, older, found, record));
            }
            Verdict::Evict => evicted.push(seat.claim(player)),
            Verdict::AskLater => is_settled = false,
        }
    }
    let players: Vec<_> = adopted.iter().map(|(player, ..)| *player).collect();
    announce_changes(&mut batch, &players);
    let mut replies = cx.store.run(Purpose::Heartbeat, batch).await?;

    let mut superseded = Vec::new();
    for (player, older, found, record) in adopted {
        let is_written = replies.take(found) == record;
        is_settled &= is_written;
        superseded.extend(older.filter(|_| is_written).map(|seat| (player, seat)));
    }
    if !is_settled {
        let mut batch = Batch::default();
        batch.delete(fleet::synced_key(&request.server_id));
        cx.store.run(Purpose::Heartbeat, batch).await?;
    }
    // The server's call must not wait for other servers or for the database. Each step has its own deadline.
    tokio::spawn(follow_adoptions(cx.clone(), players, superseded));
    Ok(evicted)
}

/// Frees the older seats of these players, and removes any who were banned or deleted while their seat was out of sight.
async fn follow_adoptions(cx: Arc<Context>, players: Vec<PlayerId>, superseded: Vec<(PlayerId, Seat)>) {
    join_all(superseded.iter().map(|(player, seat)| release(&cx, *player, seat, CloseReason::Replaced, ""))).await;
    // Later reports only renew these seats, so this is the one check that they get.
    let give_up_at = Moment::now() + SEAT_LIFETIME;
    let unwelcome = loop {
        match accounts::unwelcome_among(&cx, &players).await {
            Ok(unwelcome) => break unwelcome,
            Err(_) if cx.stopping.is_cancelled() || Moment::now() > give_up_at => return,
            Err(_) => tokio::time::sleep(DATABASE_RETRY).await,
        }
    };
    let removals = unwelcome.iter().map(|(player, ban)| match ban {
        Some(ban) => super::remove(&cx, *player, CloseReason::Banned, &ban.reason),
        None => super::remove(&cx, *player, CloseReason::Left, ""),
    });
    join_all(removals).await;
}
