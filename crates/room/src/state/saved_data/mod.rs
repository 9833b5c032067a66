//! The server's part of the players' saved data, as a room holds it: what the database had, and
//! what the game has done to it since.

mod copy;
mod gathered;
mod pending;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tickwire_proto::{
    CommitPart, CommitRefusal, CommitVerdict, DataChange, RefusalReason, RoomCommit, StoredData,
};
use tickwire_saves::{check_key, check_size};
use tickwire_wire::{SeatId, Time};

pub(super) use self::copy::DataCopy;
pub(crate) use self::gathered::Gathered;
use self::pending::{BACKLOG_BYTES_MAX, Backlog};
use crate::checkpoint::as_optional_payload;
use crate::commit::Holder;
use crate::{Commit, CommitId, RoomError, TokenBucket};

const COMMITS_PER_SECOND: f64 = 200.0;
const COMMITS_AT_ONCE: f64 = 1_000.0;
/// How long saved changes gather while no match is running, and so what a crash can cost a town.
const AUTOSAVE_AFTER: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedData {
    copies: BTreeMap<SeatId, DataCopy>,
    backlog: Backlog,
    quota: TokenBucket,
    last_id: u64,
    /// No copy has gathered a change, so a tick need not look at them.
    #[serde(skip)]
    is_quiet: bool,
}

/// What the game must be told.
#[derive(Serialize, Deserialize)]
pub(crate) enum DataNews {
    Verdict(
        CommitId,
        #[serde(with = "as_optional_payload")] Option<CommitRefusal>,
    ),
    Changed(SeatId),
}

/// A commit's changes to one account.
struct Share {
    seat: Option<SeatId>,
    part: CommitPart,
}

impl Default for SavedData {
    fn default() -> Self {
        Self {
            copies: BTreeMap::new(),
            backlog: Backlog::default(),
            quota: TokenBucket::new(COMMITS_PER_SECOND, COMMITS_AT_ONCE),
            last_id: 0,
            is_quiet: false,
        }
    }
}

impl SavedData {
    pub fn value(&self, seat: SeatId) -> &Value {
        self.copies.get(&seat).map_or(&Value::Null, DataCopy::value)
    }

    pub(super) fn add_seat(&mut self, seat: SeatId, copy: DataCopy) {
        self.copies.insert(seat, copy);
    }

    pub(super) fn remove_seat(&mut self, seat: SeatId) {
        self.commit_gathered(seat);
        self.copies.remove(&seat);
    }

    pub(super) fn save(
        &mut self,
        seat: SeatId,
        change: DataChange,
        now: Time,
    ) -> Result<(), RoomError> {
        check_key(&change).map_err(|(what, limit)| RoomError::OverLimit { what, limit })?;
        let copy = self.copies.get(&seat).ok_or(RoomError::NoPlayer(seat))?;
        if !copy.gathered.has_space_for(&change) {
            if self.backlog.is_full() {
                return Err(RoomError::OverLimit {
                    what: "the number of saved changes, while the database is away,",
                    limit: gathered::CHANGES_MAX,
                });
            }
            self.commit_gathered(seat);
        }
        self.copies
            .entry(seat)
            .and_modify(|copy| copy.save(change, now));
        self.is_quiet = false;
        Ok(())
    }

    pub fn next_id(&mut self) -> CommitId {
        self.last_id += 1;
        CommitId(self.last_id)
    }

    /// Applies a commit to the room's copies and queues it, unless the room can already tell that
    /// it must be refused.
    pub fn commit(&mut self, id: CommitId, commit: Commit, now: Time) -> Result<(), CommitRefusal> {
        let (seats, mut parts): (Vec<_>, Vec<_>) = self
            .share_out(commit.changes)?
            .into_iter()
            .map(|share| (share.seat, share.part))
            .unzip();
        check_size(&parts)?;
        let mut outcomes = Vec::new();
        for (seat, part) in seats.iter().zip(&mut parts) {
            if let Some(copy) = seat.and_then(|seat| self.copies.get(&seat)) {
                outcomes.push(copy.try_out(&mut part.changes)?);
            }
        }
        let seats: Vec<_> = seats.into_iter().flatten().collect();
        self.charge(&seats, now)?;

        for (&seat, data) in seats.iter().zip(outcomes) {
            self.commit_gathered(seat);
            self.copies.entry(seat).and_modify(|copy| copy.adopt(data));
        }
        let commit = RoomCommit {
            label: commit.label,
            parts,
            ..RoomCommit::default()
        };
        self.backlog.push(commit, Some(id), seats);
        Ok(())
    }

    fn share_out(&self, changes: Vec<(Holder, DataChange)>) -> Result<Vec<Share>, CommitRefusal> {
        let mut shares: Vec<Share> = Vec::new();
        for (holder, change) in changes {
            let mut share = self.empty_share(holder)?;
            match shares
                .iter_mut()
                .find(|known| known.part.player_id == share.part.player_id)
            {
                Some(known) => known.part.changes.push(change),
                None => {
                    share.part.changes.push(change);
                    shares.push(share);
                }
            }
        }
        Ok(shares)
    }

    fn empty_share(&self, holder: Holder) -> Result<Share, CommitRefusal> {
        let (seated, player_id) = match holder {
            Holder::Seat(seat) => {
                let empty = || RefusalReason::NotSeated.because(format!("nobody is in {seat}"));
                let seated = self.copies.get_key_value(&seat).ok_or_else(empty)?;
                (Some(seated), seated.1.player_id.clone())
            }
            Holder::Account(player_id) => {
                let seated = self
                    .copies
                    .iter()
                    .rfind(|(_, copy)| copy.player_id == player_id);
                (seated, player_id)
            }
        };
        Ok(Share {
            seat: seated.map(|(seat, _)| *seat),
            part: CommitPart {
                player_id,
                data_order: seated.map_or(0, |(_, copy)| copy.data_order),
                changes: Vec::new(),
            },
        })
    }

    /// The first seat pays, so that one player who spams gifts cannot use up another's quota.
    fn charge(&mut self, seats: &[SeatId], now: Time) -> Result<(), CommitRefusal> {
        if self.backlog.is_full() {
            return Err(RefusalReason::Backlog.because(format!(
                "{BACKLOG_BYTES_MAX} bytes of this room's commits are waiting for the database"
            )));
        }
        let payer = seats.first().and_then(|seat| self.copies.get_mut(seat));
        if payer.is_some_and(|copy| !copy.quota.take(1.0, now)) {
            let limit = copy::COMMITS_PER_SECOND;
            return Err(RefusalReason::TooFast
                .because(format!("a seat makes at most {limit} commits a second")));
        }
        if !self.quota.take(1.0, now) {
            return Err(RefusalReason::TooFast.because(format!(
                "a room makes at most {COMMITS_PER_SECOND} commits a second"
            )));
        }
        Ok(())
    }

    /// Commits what has been saved for everyone. With a full backlog it goes on gathering, which
    /// takes no more space.
    pub(super) fn commit_all_gathered(&mut self) {
        self.commit_gathered_where(|_| true);
    }

    /// Call it between ticks, so that goods are not parted from the price that was saved beside them.
    pub fn commit_long_lists(&mut self) {
        self.commit_gathered_where(|copy| copy.gathered.is_half_full());
    }

    pub fn autosave(&mut self, now: Time) {
        self.commit_gathered_where(|copy| now.since(copy.gathering_since) >= AUTOSAVE_AFTER);
    }

    /// The same, whatever the backlog, since the room will not have another chance.
    pub fn commit_the_rest(&mut self) {
        for seat in Vec::from_iter(self.copies.keys().copied()) {
            self.commit_gathered(seat);
        }
    }

    fn commit_gathered_where(&mut self, is_due: impl Fn(&DataCopy) -> bool) {
        if self.is_quiet || self.backlog.is_full() {
            return;
        }
        self.is_quiet = self.copies.values().all(|copy| copy.gathered.is_empty());
        let due = self
            .copies
            .iter()
            .filter(|(_, copy)| !copy.gathered.is_empty() && is_due(copy));
        for seat in Vec::from_iter(due.map(|(seat, _)| *seat)) {
            self.commit_gathered(seat);
        }
    }

    fn commit_gathered(&mut self, seat: SeatId) {
        let copy = self.copies.get_mut(&seat);
        let Some(copy) = copy.filter(|copy| !copy.gathered.is_empty()) else {
            return;
        };
        let part = CommitPart {
            player_id: copy.player_id.clone(),
            data_order: copy.data_order,
            changes: std::mem::take(&mut copy.gathered).into_commit(),
        };
        let commit = RoomCommit {
            label: "save".into(),
            parts: vec![part],
            gathered: true,
            ..RoomCommit::default()
        };
        self.backlog.push(commit, None, vec![seat]);
    }

    pub fn last_number(&self) -> u64 {
        self.backlog.last_number()
    }

    /// Has every commit without a verdict polled again.
    pub fn resend_pending(&mut self) {
        self.backlog.resend();
    }

    /// Works out what the game sees, after the copies have been read from a checkpoint.
    pub fn rebuild_copies(&mut self) {
        for (&seat, copy) in &mut self.copies {
            copy.rebuild(self.backlog.of_seat(seat));
        }
    }

    /// The next commit that the host must store. It names no room.
    pub fn poll_commit(&mut self) -> Option<RoomCommit> {
        self.backlog.poll_unsent()
    }

    /// Takes what the database has said. Repeats, and data that is older than a copy, change
    /// nothing.
    pub fn handle_stored(
        &mut self,
        verdicts: Vec<CommitVerdict>,
        data: &[StoredData],
    ) -> Vec<DataNews> {
        let mut news = Vec::new();
        let mut touched = BTreeSet::new();
        for verdict in verdicts {
            let Some(settled) = self.backlog.settle(verdict.number) else {
                continue;
            };
            if verdict.refusal.is_some() && !settled.is_doomed {
                touched.extend(self.backlog.doom_after(verdict.number));
            }
            touched.extend(settled.seats);
            news.extend(settled.id.map(|id| DataNews::Verdict(id, verdict.refusal)));
        }
        for (&seat, copy) in &mut self.copies {
            let fresh = data.iter().rfind(|data| data.player_id == copy.player_id);
            if let Some(fresh) = fresh {
                copy.learn(fresh);
            }
            if (fresh.is_some() || touched.contains(&seat))
                && copy.rebuild(self.backlog.of_seat(seat))
            {
                news.push(DataNews::Changed(seat));
            }
        }
        news
    }
}
