//! What a player can do with their admission: ask for it, ask after it, and give it up.

use std::time::Duration;

use serde::Serialize;
use tickwire_proto::{CloseReason, RenewSeatRequest};
use tokio::time::{Instant, sleep_until};
use utoipa::ToSchema;

use super::{
    Admission, Goal, Place, SEAT_LIFETIME, Seat, Wish, admission_key, announce_changes, arrival, read_admission,
    release,
    tickets::{self, Ticket},
};
use crate::{
    context::Context,
    fleet::{self, call},
    limits::{self, Origin},
    matchmaking::Entry,
    metrics::Purpose,
    moment::Moment,
    parties,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
    request_id,
    store::{self, Batch, SWAP_ATTEMPTS},
};

const LONG_POLL_MAX: Duration = Duration::from_secs(25);
/// A ticket with less time left than this is replaced rather than repeated.
const TICKET_TIME_MIN: Duration = Duration::from_secs(5);

/// Where a player's admission stands.
#[derive(Serialize, ToSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Standing {
    Admitted(Ticket),
    Waiting(Position),
}

/// A place in a queue.
#[derive(Serialize, ToSchema)]
pub struct Position {
    /// From 1 within the mode, a party counting once. 0 for a party member whose leader has not asked yet.
    position: u64,
    /// In seconds. `null` while the queue is not moving.
    estimated_wait: Option<u64>,
    /// Send it with a new request to get this place back.
    arrival: String,
}

/// What came of looking into an admission that was read a moment ago.
enum Finding {
    Stands(Standing),
    /// Someone else wrote the record meanwhile.
    Changed,
    SeatGone,
}

/// Returns the player's admission if it meets the wish. Otherwise gives that up and starts a new one.
pub async fn ask(cx: &Context, player: PlayerId, origin: Origin, wish: Wish, note: Option<&str>) -> Result<Standing> {
    let restored = match (note, &wish.goal) {
        (Some(note), Some(goal)) => arrival::restore(cx, player, goal.mode(), note).await?,
        _ => None,
    };
    let arrived_at = restored.unwrap_or_else(Moment::now);
    let mut place = Place { wish, arrived_at, supersedes: 0, request_id: request_id::current() };
    let mut replaceable: Option<String> = None;

    for attempt in 0..SWAP_ATTEMPTS {
        let record = store::encode(&Admission::Waiting(place.clone()));
        let write = |batch: &mut Batch| {
            batch.swap(admission_key(player), replaceable.as_deref(), &record, cx.config.queue_timeout)
        };
        let found = cx.store.ask(Purpose::Admission, write).await?;
        if found == replaceable {
            return join_queue(cx, player, &place).await;
        }
        if attempt == 0 {
            // A first request goes uncharged, which saves each join a round trip. Nobody can make a second for free.
            limits::charge_player(cx, player, origin).await?;
        }
        let text = found.as_deref().unwrap_or_default();
        let finding = match store::decode(&found) {
            Some(Admission::Waiting(earlier)) if place.wish.repeats(&earlier.wish) => {
                Some(keep_place(cx, player, text, &earlier).await?)
            }
            Some(Admission::Seated(seat)) => {
                place.supersedes = seat.admission;
                reclaim_or_release(cx, player, text, seat, &place.wish).await?
            }
            _ => None,
        };
        replaceable = match finding {
            Some(Finding::Stands(standing)) => return Ok(standing),
            Some(Finding::Changed) => None,
            Some(Finding::SeatGone) | None => found,
        };
    }
    Err(Problem::contended())
}

async fn join_queue(cx: &Context, player: PlayerId, place: &Place) -> Result<Standing> {
    if let Some(seat) = cx.matchmaker.consider(player, Entry::of(player, place)).await
        && let Some(server) = fleet::find(cx, &seat.room.server_id).await?
    {
        return Ok(Standing::Admitted(Ticket::new(cx, player, &seat, &server)));
    }
    standing(cx, player).await
}

async fn reclaim_or_release(
    cx: &Context,
    player: PlayerId,
    text: &str,
    seat: Seat,
    wish: &Wish,
) -> Result<Option<Finding>> {
    let server = fleet::find(cx, &seat.room.server_id).await?;
    if wish.is_met_by(&seat) && server.is_some_and(|server| wish.versions.suit(&server.heartbeat, &seat.room.mode)) {
        return ticket_for(cx, player, text, seat).await.map(Some);
    }
    // If the server does not answer, it is asked to report its seats, and the old one is evicted then.
    let _ = release(cx, player, &seat, CloseReason::Replaced, "").await;
    Ok(None)
}

/// Where the admission stands, once it is a seat or `wait` has passed.
pub async fn poll(cx: &Context, player: PlayerId, wait: Duration) -> Result<Standing> {
    // A parked poll does not renew the place, so it must end before the place would.
    let deadline = Instant::now() + wait.min(LONG_POLL_MAX).min(cx.config.queue_timeout * 5 / 6);
    let mut listener = cx.wakes.listen(player);
    loop {
        let standing = standing(cx, player).await?;
        if matches!(standing, Standing::Admitted(_)) || Instant::now() >= deadline {
            return Ok(standing);
        }
        tokio::select! {
            () = listener.woken() => {}
            () = sleep_until(deadline) => {}
            () = cx.stopping.cancelled() => return Ok(standing),
        }
    }
}

async fn standing(cx: &Context, player: PlayerId) -> Result<Standing> {
    let none = || Code::NoAdmission.because("the player has no place and no seat");
    for _ in 0..SWAP_ATTEMPTS {
        let (text, admission) = read_admission(cx, player).await?.ok_or_else(none)?;
        let finding = match admission {
            Admission::Waiting(place) => keep_place(cx, player, &text, &place).await?,
            Admission::Seated(seat) => ticket_for(cx, player, &text, seat).await?,
            // It stays until it expires or is replaced, in case this reply is lost.
            Admission::Refused(refusal) => return Err(refusal.into()),
        };
        match finding {
            Finding::Stands(standing) => return Ok(standing),
            Finding::Changed => {}
            Finding::SeatGone => return Err(none()),
        }
    }
    Err(Problem::contended())
}

/// Renews a place. Writing its entry again mends a queue that has lost it.
async fn keep_place(cx: &Context, player: PlayerId, text: &str, place: &Place) -> Result<Finding> {
    let own_entry = Entry::of(player, place);
    let entry = match (&own_entry, &place.wish.party) {
        (None, Some(party)) => leaders_entry(cx, player, party).await?,
        _ => own_entry.clone(),
    };
    let mut batch = Batch::default();
    let found = batch.swap(admission_key(player), Some(text), text, cx.config.queue_timeout);
    if let Some(entry) = own_entry {
        entry.insert(cx, &mut batch);
    }
    let rank = entry.as_ref().map(|entry| entry.rank(&mut batch));
    let mut replies = cx.store.run(Purpose::Admission, batch).await?;
    if replies.take(found).as_deref() != Some(text) {
        return Ok(Finding::Changed);
    }

    let position = rank.and_then(|rank| replies.take(rank)).map_or(0, |ahead| ahead + 1);
    let mode = place.wish.goal.as_ref().map_or("", Goal::mode);
    Ok(Finding::Stands(Standing::Waiting(Position {
        position,
        estimated_wait: entry.and_then(|entry| cx.matchmaker.estimate(&entry.mode, position)),
        arrival: arrival::sign(cx, player, mode, place.arrived_at, Moment::now()),
    })))
}

/// A party waits at its leader's place.
async fn leaders_entry(cx: &Context, member: PlayerId, code: &str) -> Result<Option<Entry>> {
    let leader = parties::with_member(cx, code, member).await?.leader;
    if leader == member {
        return Err(Code::InvalidRequest.because("you now lead the party, so ask again with mode or room_code"));
    }
    Ok(match read_admission(cx, leader).await? {
        Some((_, Admission::Waiting(place))) if place.wish.party.as_deref() == Some(code) => Entry::of(leader, &place),
        _ => None,
    })
}

/// Asks the seat's server whether it still stands, and gives the ticket that the seat will accept next.
async fn ticket_for(cx: &Context, player: PlayerId, text: &str, mut seat: Seat) -> Result<Finding> {
    let Some(server) = fleet::find(cx, &seat.room.server_id).await? else { return Ok(Finding::SeatGone) };
    let request = RenewSeatRequest { room_id: seat.room.id.clone(), claim: Some(seat.claim(player)) };
    let renewed = call!(server.renew_seat(request)).await?;
    if !renewed.seated {
        return Ok(Finding::SeatGone);
    }

    let now = Moment::now();
    // The seat is believed over the store, which may have forgotten in a failover that the ticket was spent.
    let can_repeat = renewed.ticket_serial < seat.ticket_serial
        && seat.ticket_expires_at.since(now) >= TICKET_TIME_MIN
        && tickets::is_unspent(cx, player, &seat).await?;
    if !can_repeat {
        let mut batch = Batch::default();
        seat.ticket_serial = seat.ticket_serial.max(renewed.ticket_serial);
        tickets::offer_ticket(&mut batch, player, &mut seat, now);
        let found = batch.swap(admission_key(player), Some(text), &seat.to_record(), SEAT_LIFETIME);
        if cx.store.run(Purpose::Admission, batch).await?.take(found).as_deref() != Some(text) {
            return Ok(Finding::Changed);
        }
    }
    Ok(Finding::Stands(Standing::Admitted(Ticket::new(cx, player, &seat, &server))))
}

/// Ends the player's place or seat, if they have one. A live session is told `reason` and `detail`.
pub async fn remove(cx: &Context, player: PlayerId, reason: CloseReason, detail: &str) -> Result<()> {
    for _ in 0..SWAP_ATTEMPTS {
        let Some((text, admission)) = read_admission(cx, player).await? else { return Ok(()) };
        let mut batch = Batch::default();
        match admission {
            // The record goes last, so that the call can be repeated if the server does not answer.
            Admission::Seated(seat) => release(cx, player, &seat, reason, detail).await?,
            Admission::Waiting(place) => Entry::of(player, &place).iter().for_each(|entry| entry.remove(&mut batch)),
            Admission::Refused(_) => {}
        }
        let found = batch.delete_if(admission_key(player), &text);
        announce_changes(&mut batch, &[player]);
        if cx.store.run(Purpose::Admission, batch).await?.take(found).is_none_or(|found| found == text) {
            return Ok(());
        }
    }
    Err(Problem::contended())
}
