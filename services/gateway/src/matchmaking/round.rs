//! One round of matchmaking: two round trips to the store when everyone in the queue has just
//! arrived here.
//!
//! The lease only keeps rounds from wasting each other's work. A round that outlives it does no
//! harm: servers refuse what does not fit, and a seat whose record cannot be written is given back.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures_util::future::join_all;

use super::{
    Arrival, Matchmaker,
    capacity::{self, Capacity},
    plan::{self, Budget, Plan, Quota},
    queue::{Candidate, Line, Records, Scan},
    seat_request,
    writes::{Writes, answer_settled},
};
use crate::{
    clock::Stamp,
    crypto,
    fleet::{self, Server},
    metrics::Purpose,
    problem::Result,
    seats::{
        Entry, LEASE_LIFETIME, Refusal, admission_key,
        unclaimed::{self, Unclaimed},
    },
    settings::Settings,
    store::{self, Batch},
};

/// Time for every server to report its seats, and again for any that were too new to judge.
const SETTLING_TIME: Duration = LEASE_LIFETIME.saturating_add(Duration::from_secs(2));
const LEASE: &str = "lease";
/// Outlives the lease, so that the next round can tell that one was cut short.
const UNFINISHED: &str = "unfinished-round";
const UNFINISHED_LIFETIME: Duration = Duration::from_secs(60);

/// What to do after a round.
pub enum Next {
    /// Everything that can be done now has been.
    Rest,
    /// The same, and a queue is so long that rounds are dear.
    Pause,
    /// Another round would get further.
    Continue,
    AwaitLease,
}

/// What one gateway remembers between its rounds.
pub struct Rounds {
    holder: String,
    scans: BTreeMap<String, Scan>,
}

/// What a round read as it took the lease.
struct Opening {
    capacity: Option<String>,
    follows_unfinished: bool,
    records: Records,
    /// Of the arrivals' addresses.
    unclaimed: Unclaimed,
    /// Entries at the head of a queue.
    heads: BTreeSet<Entry>,
    /// Entries further back.
    others: BTreeSet<Entry>,
}

impl Rounds {
    pub fn new() -> Self {
        Self {
            holder: crypto::random_hex(),
            scans: BTreeMap::new(),
        }
    }

    /// Answers and removes the arrivals that it settles.
    pub(super) async fn run(
        &mut self,
        matchmaker: &Matchmaker,
        arrivals: &mut Vec<Arrival>,
    ) -> Result<Next> {
        let Some(opening) = self.open(matchmaker, arrivals).await? else {
            return Ok(Next::AwaitLease);
        };
        let Opening {
            capacity: stored_capacity,
            follows_unfinished,
            records,
            mut unclaimed,
            heads,
            others,
        } = opening;
        let mut line = records
            .into_line(&matchmaker.store, &heads | &others)
            .await?;
        let may_pass = |entry: &Entry| {
            heads.contains(entry)
                || self
                    .scans
                    .get(&entry.mode)
                    .is_some_and(|scan| scan.is_stuck)
        };
        line.candidates
            .retain(|candidate| may_pass(&candidate.entry));
        refuse_during_maintenance(&matchmaker.settings.get(), &mut line);
        read_unclaimed(matchmaker, &line, &mut unclaimed).await?;

        let now = matchmaker.clock.now();
        if may_hold_revived_places(matchmaker, &line, now) {
            line.candidates.clear();
        }
        let servers = matchmaker.fleet.live();
        let mut capacity = Capacity::load(&stored_capacity, matchmaker.rules.admit_rate, now);
        let plan = make_plan(matchmaker, &line, &servers, &capacity, &unclaimed, now);
        let planning = matchmaker.clock.now().since(now).as_secs_f64();
        matchmaker.metrics.plan_seconds.observe(planning);
        let reservations =
            seat_request::prepare(&matchmaker.store, &plan, &line.candidates, &servers, now)
                .await?;
        let outcomes = join_all(
            reservations
                .iter()
                .map(|reservation| reservation.send(&matchmaker.clock)),
        )
        .await;

        let mut writes = Writes::new(matchmaker);
        unclaimed.remove_lapsed(&mut writes.batch, now);
        line.stale.iter().for_each(|entry| writes.dequeue(entry));
        line.refused
            .iter()
            .for_each(|(candidate, refusal)| writes.refuse(candidate, *refusal));
        plan.refusals
            .iter()
            .for_each(|(index, refusal)| writes.refuse(&line.candidates[*index], *refusal));
        let mut is_worth_retrying = false;
        for (reservation, (outcome, at)) in reservations.iter().zip(outcomes) {
            is_worth_retrying |= !writes.record(reservation, outcome, at, &mut capacity);
        }
        let has_backlog = self.note_progress(&heads, &writes.dequeued, plan.is_saturated);

        writes.batch.swap(
            capacity::KEY,
            stored_capacity.as_deref(),
            &store::encode(&capacity),
            capacity::LIFETIME,
        );
        if follows_unfinished {
            // That round may have reserved seats which no record names. The servers' reports will
            // settle them.
            servers
                .iter()
                .for_each(|server| writes.batch.delete(fleet::synced_key(server.id())));
        }
        writes.batch.delete(UNFINISHED);
        writes.batch.delete_if(LEASE, &self.holder);
        writes.finish(arrivals).await?;

        Ok(if is_worth_retrying || has_backlog {
            Next::Continue
        } else if self.scans.values().any(Scan::is_long) {
            Next::Pause
        } else {
            Next::Rest
        })
    }

    /// Queues the arrivals, and takes the lease if it is free.
    async fn open(
        &mut self,
        matchmaker: &Matchmaker,
        arrivals: &mut Vec<Arrival>,
    ) -> Result<Option<Opening>> {
        let modes = matchmaker.fleet.modes();
        self.scans.retain(|mode, _| modes.contains(mode));
        modes
            .into_iter()
            .for_each(|mode| _ = self.scans.entry(mode).or_default());

        let mut batch = Batch::default();
        let mut others: BTreeSet<_> = arrivals
            .iter()
            .filter_map(|arrival| arrival.entry.clone())
            .collect();
        others
            .iter()
            .for_each(|entry| entry.insert(&mut batch, matchmaker.rules.queue_timeout));
        let records: Vec<_> = arrivals
            .iter()
            .map(|arrival| batch.get(admission_key(arrival.player)))
            .collect();
        let addresses = arrivals
            .iter()
            .filter_map(|arrival| arrival.address.as_deref())
            .collect();
        let unclaimed_reading =
            unclaimed::Reading::start(matchmaker.rules.unclaimed_seats, addresses, &mut batch);
        batch.swap(LEASE, None, &self.holder, LEASE_LIFETIME);
        // The second swap also renews a lease that this gateway failed to give back.
        let lease = batch.swap(LEASE, Some(&self.holder), &self.holder, LEASE_LIFETIME);
        let unfinished = batch.swap(UNFINISHED, None, "yes", UNFINISHED_LIFETIME);
        let capacity = batch.get(capacity::KEY);
        let readings: Vec<_> = self
            .scans
            .iter()
            .map(|(mode, scan)| scan.start(mode, &mut batch))
            .collect();
        let mut replies = matchmaker.store.run(Purpose::Matchmaking, batch).await?;

        let players = arrivals.iter().map(|arrival| arrival.player);
        let records = Records(
            players
                .zip(records.into_iter().map(|slot| replies.take(slot)))
                .collect(),
        );
        answer_settled(arrivals, |player| records.0.get(&player).map(store::decode));
        if replies.take(lease).as_ref() != Some(&self.holder) {
            return Ok(None);
        }

        let mut heads = BTreeSet::new();
        for ((mode, scan), reading) in self.scans.iter_mut().zip(readings) {
            let [head, swept] = scan.finish(mode, reading, &mut replies);
            heads.extend(head);
            others.extend(swept);
        }
        let mut unclaimed = Unclaimed::default();
        unclaimed.finish_reading(unclaimed_reading, &mut replies);
        let follows_unfinished = replies.take(unfinished).is_some();
        Ok(Some(Opening {
            capacity: replies.take(capacity),
            follows_unfinished,
            records,
            unclaimed,
            heads,
            others,
        }))
    }

    /// Marks the long queues whose heads are stuck. Returns whether a long one moved and can move
    /// again.
    fn note_progress(
        &mut self,
        heads: &BTreeSet<Entry>,
        dequeued: &BTreeSet<Entry>,
        is_saturated: bool,
    ) -> bool {
        let mut has_backlog = false;
        for (mode, scan) in &mut self.scans {
            let has_moved = dequeued
                .iter()
                .any(|entry| entry.mode == *mode && heads.contains(entry));
            let could_move = scan.is_long() && !is_saturated;
            scan.is_stuck = could_move && !has_moved;
            has_backlog |= could_move && has_moved;
        }
        has_backlog
    }
}

/// A party enters only if all its members may.
fn refuse_during_maintenance(settings: &Settings, line: &mut Line) {
    let is_kept_out = |candidate: &mut Candidate| {
        let mut members = candidate.members.iter();
        members.any(|waiter| settings.check_open_to(waiter.player).is_err())
    };
    let kept_out = line.candidates.extract_if(.., is_kept_out);
    line.refused
        .extend(kept_out.map(|candidate| (candidate, Refusal::Maintenance)));
}

/// A failover can bring back the place of a player who has since been seated, and a second seat
/// would evict them from their match. So the whole line waits, in its order, until the servers have
/// said whom they hold.
fn may_hold_revived_places(matchmaker: &Matchmaker, line: &Line, now: Stamp) -> bool {
    let watched_for = matchmaker.store.watched_for();
    let is_older = |candidate: &Candidate| now.since(candidate.entry.arrived_at) > watched_for;
    watched_for < SETTLING_TIME && line.candidates.iter().any(is_older)
}

/// Reads the unclaimed seats of the addresses in line, unless they came with the lease.
async fn read_unclaimed(
    matchmaker: &Matchmaker,
    line: &Line,
    unclaimed: &mut Unclaimed,
) -> Result<()> {
    let addresses = line.candidates.iter().filter_map(Candidate::address);
    let unknown = addresses
        .filter(|address| !unclaimed.knows(address))
        .collect();
    let mut batch = Batch::default();
    let reading = unclaimed::Reading::start(matchmaker.rules.unclaimed_seats, unknown, &mut batch);
    unclaimed.finish_reading(
        reading,
        &mut matchmaker.store.run(Purpose::Matchmaking, batch).await?,
    );
    Ok(())
}

fn make_plan(
    matchmaker: &Matchmaker,
    line: &Line,
    servers: &[Arc<Server>],
    capacity: &Capacity,
    unclaimed: &Unclaimed,
    now: Stamp,
) -> Plan {
    let seats = servers
        .iter()
        .map(|server| capacity.seats_at_most(&server.heartbeat, server.heard_at));
    let player_cap = matchmaker.settings.get().player_cap.unwrap_or(u32::MAX);
    let headroom = seats.fold(player_cap, u32::saturating_sub);
    let budget = Budget {
        player_cap,
        headroom,
        allowance: capacity.allowance(matchmaker.rules.admit_rate),
    };
    let hosts = servers
        .iter()
        .map(|server| capacity.host(&server.heartbeat, server.heard_at))
        .collect();

    let fleet_seats = servers
        .iter()
        .map(|server| server.heartbeat.max_players)
        .fold(0, u32::saturating_add);
    let unclaimed_max = matchmaker
        .rules
        .unclaimed_seats
        .min(fleet_seats.min(player_cap).div_ceil(2));
    let quota = |address| Quota {
        address,
        seats: unclaimed_max.saturating_sub(unclaimed.count(address, now)),
    };
    let groups: Vec<_> = line
        .candidates
        .iter()
        .map(|candidate| candidate.to_group(candidate.address().map(quota), now))
        .collect();
    plan::plan(&groups, hosts, budget, matchmaker.rules.placement)
}
