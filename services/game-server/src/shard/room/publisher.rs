//! When a room takes a checkpoint, and what waits for one.
//!
//! A restored room must never precede a stored commit or result. So each is held until the
//! checkpoint that shows its effect has been stored. A match gives up waiting soon, since the
//! database refuses to restore a checkpoint that is behind it. A named room has no other copy to lose,
//! so its commits travel with its checkpoint.

use std::collections::VecDeque;
use std::time::Duration;

use tickwire_proto::{CommitVerdict, MatchResult, RoomCommit};
use tickwire_wire::Time;

use super::handover::Stake;
use crate::shard::Hold;

const MATCH_INTERVAL: Duration = Duration::from_millis(2500);
/// Matches fall due together, this often, so that their checkpoints soon have a call to share.
const BATCHES_PER_SECOND: u32 = 2;
const NAMED_INTERVAL: Duration = Duration::from_secs(10);
/// The least time from one checkpoint to the next.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// The same, when the last attempt failed.
const RETRY_INTERVAL: Duration = Duration::from_millis(750);
/// How long a match's commits and results wait for their checkpoint.
const PATIENCE: Duration = Duration::from_millis(500);
/// Counted from before a named room is sent, so it ends sooner here than in the database.
const LEASE: Duration = Duration::from_secs(30);
/// The lease of a restored room began in the database, up to this long before.
const RESTORING_TIME: Duration = Duration::from_secs(10);
/// No gateway restores a checkpoint that is older than this.
const RESTORABLE_FOR: Duration = Duration::from_secs(35);

pub(super) struct Publisher {
    is_named: bool,
    epoch: u64,
    began_at: Time,
    /// Of the last checkpoint that was taken.
    serial: u64,
    taken_at: Option<Time>,
    due_at: Time,
    /// The last result that the unanswered checkpoint shows, if there is such a one.
    in_flight: Option<u64>,
    is_failing: bool,
    stored: Option<Stored>,
    held: VecDeque<Held>,
    /// A named room's commits that have no verdict.
    unconfirmed: Vec<RoomCommit>,
    /// Results that the players have not heard.
    untold: Vec<Untold>,
}

/// The last checkpoint that was stored.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub(super) taken_at: Time,
    pub(super) bytes: u32,
    serial: u64,
    last_result: u64,
}

struct Held {
    /// Absent for a place in the line that only keeps `_hold`.
    stake: Option<Stake>,
    _hold: Option<Hold>,
    /// The first checkpoint that shows it.
    serial: u64,
    since: Time,
}

struct Untold {
    match_id: String,
    number: u64,
    is_saved: bool,
}

impl Publisher {
    pub(super) fn new(is_named: bool, epoch: u64, now: Time) -> Self {
        let is_new_match = !is_named && epoch == 0;
        Self {
            is_named,
            epoch,
            began_at: now,
            serial: 0,
            taken_at: None,
            due_at: if is_new_match { next_batch(now) } else { now },
            in_flight: None,
            is_failing: false,
            stored: None,
            held: VecDeque::new(),
            unconfirmed: Vec::new(),
            untold: Vec::new(),
        }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    pub(super) fn last_stored(&self) -> Option<Stored> {
        self.stored
    }

    /// Without one, another copy of a named room may be running.
    pub(super) fn has_lease(&self, now: Time) -> bool {
        let renewed = self.stored.map(|stored| stored.taken_at + LEASE);
        !self.is_named || now < renewed.unwrap_or(self.began_at + (LEASE - RESTORING_TIME))
    }

    pub(super) fn hold(&mut self, stake: Stake, now: Time) {
        self.hurry();
        if let Stake::Result(result) = &stake {
            self.untold.push(Untold {
                match_id: result.match_id.clone(),
                number: result.number,
                is_saved: false,
            });
        }
        match stake {
            Stake::Commit(commit) if self.is_named => self.unconfirmed.push(*commit),
            stake => self.line_up(Some(stake), None, now),
        }
    }

    /// Drops `hold` once the commits so far are in the queue to the database, or stored.
    pub(super) fn keep_until_released(&mut self, hold: Hold, now: Time) {
        if !self.held.is_empty() || !self.unconfirmed.is_empty() {
            self.hurry();
            self.line_up(None, Some(hold), now);
        }
    }

    pub(super) fn holds_commit_of(&self, player_id: &str) -> bool {
        let held = self.held.iter().filter_map(|held| match &held.stake {
            Some(Stake::Commit(commit)) => Some(&**commit),
            _ => None,
        });
        let mut parts = held
            .chain(&self.unconfirmed)
            .flat_map(|commit| &commit.parts);
        parts.any(|part| part.player_id == player_id)
    }

    /// A player who has just come could not resume after a crash.
    pub(super) fn note_new_key(&mut self, now: Time) {
        if !self.is_named {
            self.due_at = self.due_at.min(next_batch(now));
        }
    }

    pub(super) fn is_due(&self, now: Time) -> bool {
        self.in_flight.is_none() && now >= self.due_at
    }

    /// Whether a match's unanswered checkpoint holds up a commit or a result, or is the one that
    /// shows a gateway that the room has been restored.
    pub(super) fn is_urgent(&self) -> bool {
        let proves_restore = self.epoch > 0 && self.stored.is_none();
        let is_awaited = proves_restore || !self.held.is_empty();
        !self.is_named && self.in_flight.is_some() && is_awaited
    }

    /// Notes that a checkpoint is on its way, and returns its serial.
    pub(super) fn send(&mut self, last_result: u64, now: Time) -> u64 {
        self.serial += 1;
        self.taken_at = Some(now);
        self.due_at = if self.is_named {
            now + NAMED_INTERVAL
        } else {
            let batch = (now + MATCH_INTERVAL).tick(BATCHES_PER_SECOND);
            Time::of_tick(batch, BATCHES_PER_SECOND)
        };
        self.in_flight = Some(last_result);
        self.serial
    }

    pub(super) fn unconfirmed(&self) -> &[RoomCommit] {
        &self.unconfirmed
    }

    pub(super) fn awaits(&self, epoch: u64, serial: u64) -> bool {
        (epoch, serial) == (self.epoch, self.serial) && self.in_flight.is_some()
    }

    pub(super) fn note_stored(&mut self, bytes: u32, verdicts: &[CommitVerdict]) {
        self.is_failing = false;
        self.stored = Some(Stored {
            taken_at: self.taken_at.unwrap_or(self.began_at),
            bytes,
            serial: self.serial,
            last_result: self.in_flight.take().unwrap_or(0),
        });
        let last_number = verdicts.iter().map(|verdict| verdict.number).max();
        self.unconfirmed
            .retain(|commit| Some(commit.number) > last_number);
    }

    pub(super) fn note_failure(&mut self) {
        self.in_flight = None;
        self.is_failing = true;
        if self.is_named {
            self.hurry();
        }
    }

    /// The next commit or result that need wait no longer.
    pub(super) fn release(&mut self, now: Time) -> Option<Stake> {
        let stored_serial = self.stored.map_or(0, |stored| stored.serial);
        let is_free = |held: &mut Held| {
            let has_waited = self.is_failing || now.since(held.since) >= PATIENCE;
            held.serial <= stored_serial || (has_waited && !self.is_named)
        };
        std::iter::from_fn(|| self.held.pop_front_if(is_free)).find_map(|held| held.stake)
    }

    /// For a room that has closed.
    pub(super) fn release_all(&mut self) -> impl Iterator<Item = Stake> {
        self.held.drain(..).filter_map(|held| held.stake)
    }

    /// The same for a named one, which holds nothing else.
    pub(super) fn release_results(&mut self) -> Vec<MatchResult> {
        let results = self.release_all().filter_map(|stake| match stake {
            Stake::Result(result) => Some(*result),
            Stake::Commit(_) => None,
        });
        results.collect()
    }

    pub(super) fn note_result_saved(&mut self, match_id: &str) {
        for result in self.untold.iter_mut().filter(|it| it.match_id == match_id) {
            result.is_saved = true;
        }
    }

    pub(super) fn note_result_stored(&mut self, match_id: &str) {
        self.untold.retain(|result| result.match_id != match_id);
    }

    /// The next match whose result no recovery can undo.
    pub(super) fn next_final_result(&mut self, now: Time) -> Option<String> {
        let stored_at = self.stored.map_or(self.began_at, |stored| stored.taken_at);
        let is_beyond_recovery = now.since(stored_at) >= RESTORABLE_FOR;
        let last_shown = self.stored.map_or(0, |stored| stored.last_result);
        let is_final =
            |it: &mut Untold| it.is_saved && (is_beyond_recovery || it.number <= last_shown);
        let result = self.untold.extract_if(.., is_final).next()?;
        Some(result.match_id)
    }

    fn hurry(&mut self) {
        let interval = if self.is_failing {
            RETRY_INTERVAL
        } else {
            SHORTEST_INTERVAL
        };
        let soonest = self.taken_at.map_or(self.began_at, |at| at + interval);
        self.due_at = self.due_at.min(soonest);
    }

    fn line_up(&mut self, stake: Option<Stake>, hold: Option<Hold>, now: Time) {
        self.held.push_back(Held {
            stake,
            _hold: hold,
            serial: self.serial + 1,
            since: now,
        });
    }
}

fn next_batch(now: Time) -> Time {
    Time::of_tick(now.tick(BATCHES_PER_SECOND) + 1, BATCHES_PER_SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: u64) -> Time {
        Time::from_micros(millis * 1000)
    }

    fn commit(number: u64) -> Stake {
        Stake::Commit(Box::new(RoomCommit {
            number,
            ..Default::default()
        }))
    }

    fn result() -> Stake {
        let match_id = "final".into();
        Stake::Result(Box::new(MatchResult {
            match_id,
            number: 1,
            ..Default::default()
        }))
    }

    #[test]
    fn a_commit_brings_a_checkpoint_forward_and_leaves_only_after_one_that_shows_it() {
        let mut publisher = Publisher::new(false, 0, at(0));
        publisher.send(0, at(0));
        publisher.hold(commit(1), at(10));
        publisher.note_stored(1, &[]);
        assert_eq!(publisher.release(at(20)), None);
        assert!(!publisher.is_due(at(99)) && publisher.is_due(at(100)));

        publisher.send(0, at(100));
        publisher.note_stored(1, &[]);
        assert_eq!(publisher.release(at(110)), Some(commit(1)));
        assert!(!publisher.is_due(at(2499)) && publisher.is_due(at(2500)));
    }

    #[test]
    fn matches_that_tick_at_different_times_fall_due_together() {
        for taken_at in [1000, 1049, 1499] {
            let mut publisher = Publisher::new(false, 0, at(0));
            publisher.send(0, at(taken_at));
            publisher.note_stored(1, &[]);
            assert!(!publisher.is_due(at(3499)) && publisher.is_due(at(3500)));
        }
    }

    #[test]
    fn a_new_match_and_a_new_key_wait_for_the_next_batch() {
        let mut publisher = Publisher::new(false, 0, at(120));
        assert!(!publisher.is_due(at(499)) && publisher.is_due(at(500)));

        publisher.send(0, at(500));
        publisher.note_stored(1, &[]);
        publisher.note_new_key(at(1010));
        assert!(!publisher.is_due(at(1499)) && publisher.is_due(at(1500)));
    }

    #[test]
    fn a_named_or_restored_room_is_due_at_once() {
        for (is_named, epoch) in [(true, 0), (false, 1)] {
            assert!(Publisher::new(is_named, epoch, at(120)).is_due(at(120)));
        }
    }

    #[test]
    fn only_a_checkpoint_that_something_waits_for_is_urgent() {
        let mut fresh = Publisher::new(false, 0, at(0));
        fresh.send(0, at(0));
        assert!(!fresh.is_urgent());

        let mut publisher = Publisher::new(false, 1, at(0));
        publisher.send(0, at(0));
        assert!(publisher.is_urgent());
        publisher.note_stored(1, &[]);
        publisher.send(0, at(2000));
        assert!(!publisher.is_urgent());
        publisher.hold(commit(1), at(2050));
        assert!(publisher.is_urgent());
    }

    #[test]
    fn a_match_stops_waiting_for_a_store_that_is_away_and_a_named_room_does_not() {
        for (is_named, released) in [(false, Some(result())), (true, None)] {
            let mut publisher = Publisher::new(is_named, 0, at(0));
            publisher.hold(result(), at(0));
            publisher.send(1, at(0));
            assert_eq!(publisher.release(at(499)), None);
            assert_eq!(publisher.release(at(500)), released);
        }
    }

    #[test]
    fn players_hear_a_result_that_no_checkpoint_holds_only_when_none_could_be_restored() {
        let mut publisher = Publisher::new(false, 0, at(0));
        publisher.send(0, at(1000));
        publisher.note_stored(1, &[]);
        publisher.hold(result(), at(1500));
        publisher.note_result_saved("final");
        assert_eq!(publisher.next_final_result(at(35_999)), None);
        assert_eq!(publisher.next_final_result(at(36_000)).unwrap(), "final");
    }

    #[test]
    fn a_lease_runs_from_when_the_room_was_sent() {
        let mut publisher = Publisher::new(true, 1, at(0));
        publisher.send(0, at(5000));
        assert!(!publisher.has_lease(at(20_000)));
        publisher.note_stored(1, &[]);
        assert!(publisher.has_lease(at(34_999)) && !publisher.has_lease(at(35_000)));
    }
}
