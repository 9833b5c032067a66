//! Writes down what a round decided, and tells the players.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use tickwire_proto::CloseReason;

use super::{
    Arrival,
    ledger::Ledger,
    queue::{Candidate, Entry, Waiter},
    reservation::{Outcome, Reservation},
};
use crate::{
    admission::{self, Admission, Refusal, SEAT_LIFETIME, Seat, admission_key, unclaimed},
    clock::Stamp,
    context::Context,
    fleet,
    metrics::Purpose,
    player_id::PlayerId,
    problem::Result,
    store::{self, Batch, Slot},
};

/// Answers each arrival whose record is known, unless that says it is still waiting.
pub(super) fn answer_settled(arrivals: &mut Vec<Arrival>, record_of: impl Fn(PlayerId) -> Option<Option<Admission>>) {
    for arrival in std::mem::take(arrivals) {
        match record_of(arrival.player) {
            None | Some(Some(Admission::Waiting(_))) => arrivals.push(arrival),
            // A seat that was rebuilt from a server's report has no ticket yet.
            Some(Some(Admission::Seated(seat))) if seat.ticket_serial > 0 => _ = arrival.answer.send(seat),
            Some(_) => {}
        }
    }
}

/// Everything that a round writes, gathered into one batch.
pub struct Commit<'a> {
    cx: &'a Arc<Context>,
    pub batch: Batch,
    pub dequeued: BTreeSet<Entry>,
    writes: Vec<Write<'a>>,
}

/// A swap of one player's place for what the round decided.
struct Write<'a> {
    waiter: &'a Waiter,
    decided: Result<Seat, Refusal>,
    found: Slot<Option<String>>,
}

impl<'a> Commit<'a> {
    pub fn new(cx: &'a Arc<Context>) -> Self {
        Self { cx, batch: Batch::default(), dequeued: BTreeSet::new(), writes: Vec::new() }
    }

    pub fn dequeue(&mut self, entry: &Entry) {
        entry.remove(&mut self.batch);
        self.dequeued.insert(entry.clone());
    }

    pub fn refuse(&mut self, candidate: &'a Candidate, refusal: Refusal) {
        self.dequeue(&candidate.entry);
        let record = store::encode(&Admission::Refused(refusal));
        for waiter in &candidate.members {
            let lifetime = self.cx.config.queue_timeout;
            let found = self.batch.swap(admission_key(waiter.player), Some(&waiter.text), &record, lifetime);
            self.writes.push(Write { waiter, decided: Err(refusal), found });
        }
    }

    /// Returns whether the reservation's players are settled.
    pub fn record(&mut self, reservation: &Reservation<'a>, outcome: Outcome, at: Stamp, ledger: &mut Ledger) -> bool {
        let server = &reservation.server.heartbeat;
        self.cx.metrics.reservations.get_or_create(&[("outcome", outcome.label())]).inc();
        match outcome {
            Outcome::Reserved(room) => {
                ledger.note_reserved(server, &room, reservation.seats().count() as u32, at);
                reservation.candidates.iter().for_each(|candidate| ledger.note_seated(&candidate.entry.mode));
                self.seat(reservation, at);
                return true;
            }
            Outcome::RoomRefused(refusal) if reservation.is_named => {
                reservation.candidates.iter().for_each(|candidate| self.refuse(candidate, refusal));
                return true;
            }
            Outcome::RoomRefused(_) if !reservation.is_new => {
                ledger.note_room_refused(server, &reservation.room.id, at)
            }
            Outcome::RoomRefused(_) | Outcome::ServerRefused => ledger.note_server_refused(server, at),
            Outcome::Unknown => {
                ledger.note_server_failed(server, at);
                // The release may overtake the reservation, so the server is also asked what it holds.
                self.batch.delete(fleet::synced_key(&server.server_id));
                give_back(self.cx, reservation.seats().map(|(waiter, seat)| (waiter.player, seat)).collect());
            }
        }
        false
    }

    fn seat(&mut self, reservation: &Reservation<'a>, now: Stamp) {
        let room = &reservation.room;
        self.batch.put(fleet::code_key(&room.code), store::encode(room), SEAT_LIFETIME);
        reservation.candidates.iter().for_each(|candidate| self.dequeue(&candidate.entry));
        for (waiter, mut seat) in reservation.seats() {
            admission::offer_ticket(&mut self.batch, waiter.player, &mut seat, now);
            unclaimed::note(&mut self.batch, waiter.player, &seat);
            admission::spend_arrival(&mut self.batch, waiter.player, now);
            let key = admission_key(waiter.player);
            let found = self.batch.swap(key, Some(&waiter.text), &seat.to_record(), SEAT_LIFETIME);
            self.writes.push(Write { waiter, decided: Ok(seat), found });
        }
    }

    pub(super) async fn finish(mut self, arrivals: &mut Vec<Arrival>) -> Result<()> {
        let cx = self.cx;
        let players: Vec<_> = self.writes.iter().map(|write| write.waiter.player).collect();
        admission::announce_changes(&mut self.batch, &players);
        let mut replies = cx.store.run(Purpose::Matchmaking, self.batch).await?;

        let mut seated = HashMap::new();
        let mut unwanted = Vec::new();
        for Write { waiter, decided, found } in self.writes {
            let found = replies.take(found);
            let is_written = found.as_ref() == Some(&waiter.text);
            match (decided, is_written) {
                (Ok(seat), true) => {
                    let waited = cx.clock.now().since(waiter.place.arrived_at);
                    cx.metrics.queue_wait_seconds.observe(waited.as_secs_f64());
                    cx.metrics.admissions.get_or_create(&[("mode", seat.room.mode.clone())]).inc();
                    seated.insert(waiter.player, seat);
                }
                // The player cancelled or asked for something else meanwhile, or another round seated them.
                (Ok(seat), false) => match store::decode(&found) {
                    Some(Admission::Seated(other)) if other.room.id == seat.room.id => {}
                    _ => unwanted.push((waiter.player, seat)),
                },
                (Err(_), _) => {}
            }
        }
        give_back(cx, unwanted);
        let record_of = |player| players.contains(&player).then(|| seated.get(&player).cloned().map(Admission::Seated));
        answer_settled(arrivals, record_of);
        cx.wakes.wake(players);
        Ok(())
    }
}

/// Frees seats that no record names, without holding up the round. Each call has a deadline, which bounds the tasks.
fn give_back(cx: &Arc<Context>, seats: Vec<(PlayerId, Seat)>) {
    for (player, seat) in seats {
        let cx = cx.clone();
        tokio::spawn(async move { admission::release(&cx, player, &seat, CloseReason::Left, "").await });
    }
}
