//! What the database holds for a player, and the verdict that it gives a commit.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_proto::data_change::Operation;
use tickwire_proto::{
    CommitPart, CommitRefusal, DataChange, RefusalReason, RoomCommit, StoredData,
};

use crate::document::stale;
use crate::{Document, Effect};

/// How long a removed key is remembered, so that a late commit does not bring it back.
const REMOVAL_MEMORY: Duration = Duration::from_hours(30 * 24);

/// The server's part of a player's data, as it is stored.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The data.
    pub data: Document,
    /// Which seats wrote it.
    pub stamps: Stamps,
    /// Rises with each commit that is stored.
    pub version: u64,
}

/// For each key at the top level, the `data_order` of the latest seat that changed it.
#[derive(Clone, Debug, Default)]
pub struct Stamps(BTreeMap<String, i64>);

/// What one change of a stored commit did, or why it was skipped.
pub type Outcome = Result<Effect, CommitRefusal>;

/// Applies a commit to every player whom it names, or to none. Gives the outcomes of each part's
/// changes.
///
/// `records` has the accounts that exist. `was_stored` says that of the room's earlier commits.
pub fn judge(
    commit: &RoomCommit,
    records: &mut BTreeMap<String, Record>,
    was_stored: impl Fn(u64) -> bool,
) -> Result<Vec<Vec<Outcome>>, CommitRefusal> {
    if !commit.after.iter().copied().all(was_stored) {
        let detail = "it rests on an earlier commit that was refused";
        return Err(RefusalReason::EarlierRefused.because(detail));
    }
    let mut changed = BTreeMap::new();
    let mut outcomes = Vec::new();
    for part in &commit.parts {
        let id = &part.player_id;
        let mut record = changed
            .remove(id)
            .or_else(|| records.get(id).cloned())
            .ok_or_else(|| RefusalReason::NoAccount.because("an account does not exist"))?;
        outcomes.push(record.apply(part, commit.gathered)?);
        changed.insert(id.clone(), record);
    }
    records.extend(changed);
    Ok(outcomes)
}

impl Record {
    /// As a room is told it, when its commits up to `last_commit` have their verdicts.
    pub fn for_room(&self, room_id: &str, player_id: &str, last_commit: u64) -> StoredData {
        StoredData {
            room_id: room_id.into(),
            player_id: player_id.into(),
            version: self.version,
            json: self.data.to_text(),
            last_commit,
            data_order: self.stamps.latest(),
        }
    }

    /// After a refusal it is half changed, and must be thrown away.
    fn apply(&mut self, part: &CommitPart, gathered: bool) -> Result<Vec<Outcome>, CommitRefusal> {
        let seat = (part.data_order > 0).then(|| part.data_order.try_into().unwrap_or(i64::MAX));
        let mut outcomes = Vec::new();
        for change in &part.changes {
            let outcome = match seat {
                Some(order) => self.apply_from_seat(change, order, gathered),
                None => self.data.apply(change),
            };
            match outcome {
                Err(refusal) if !gathered || refusal.reason() == RefusalReason::Insufficient => {
                    return Err(refusal);
                }
                outcome => outcomes.push(outcome),
            }
        }
        if let Some(order) = seat {
            // An order counts the microseconds of the fleet's clock.
            let forget_before = order.saturating_sub(REMOVAL_MEMORY.as_micros() as i64);
            let is_kept = |key: &str, stamp| self.data.has(key) || stamp >= forget_before;
            self.stamps.0.retain(|key, stamp| is_kept(key, *stamp));
        }
        self.version += 1;
        Ok(outcomes)
    }

    fn apply_from_seat(&mut self, change: &DataChange, order: i64, gathered: bool) -> Outcome {
        let stamp = self.stamps.0.get(&change.key).copied().unwrap_or(order);
        let is_late = stamp > order;
        let effect = match change.operation {
            // Even if the later seat has left the value as this one saw it.
            Some(Operation::SetJson(_)) if is_late && change.inner_keys.is_empty() => {
                return Err(stale(change));
            }
            Some(Operation::Add(amount)) if is_late && gathered && amount < 0 => {
                self.data.apply(&DataChange {
                    operation: Some(Operation::Spend(amount.unsigned_abs())),
                    ..change.clone()
                })?
            }
            Some(Operation::ExpectJson(_)) => return self.data.apply(change),
            _ => self.data.apply(change)?,
        };
        self.stamps.0.insert(change.key.clone(), stamp.max(order));
        Ok(effect)
    }
}

impl Stamps {
    /// Reads what [`to_text`](Self::to_text) wrote.
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json).map(Self)
    }

    /// As they are stored.
    pub fn to_text(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    /// That of the latest seat to write anything, or 0.
    pub fn latest(&self) -> u64 {
        self.0.values().copied().fold(0, i64::max).unsigned_abs()
    }
}

#[cfg(test)]
mod tests {
    use tickwire_proto::data_change::Operation::*;

    use super::*;
    use crate::to_change;

    struct Database(BTreeMap<String, Record>);

    impl Database {
        fn new(json: &str) -> Self {
            let record = Record {
                data: Document::parse(json).unwrap(),
                ..Record::default()
            };
            Self([("ana".into(), record.clone()), ("ben".into(), record)].into())
        }

        fn store(&mut self, parts: Vec<CommitPart>, gathered: bool) -> Result<(), RefusalReason> {
            let commit = RoomCommit {
                parts,
                gathered,
                ..RoomCommit::default()
            };
            let verdict = judge(&commit, &mut self.0, |_| true);
            verdict.map(drop).map_err(|refusal| refusal.reason())
        }

        fn text(&self, player: &str) -> String {
            self.0[player].data.to_text()
        }
    }

    fn part(player: &str, data_order: u64, changes: &[(&str, Operation)]) -> CommitPart {
        let change = |(key, operation): &(&str, Operation)| {
            to_change([(*key).to_owned()], operation.clone())
        };
        CommitPart {
            player_id: player.into(),
            data_order,
            changes: changes.iter().map(change).collect(),
        }
    }

    #[test]
    fn a_trade_changes_both_players_or_neither() {
        let mut database = Database::new(r#"{"gold":5}"#);
        let trade = |payer, price| {
            let payment = part(payer, 1, &[("gold", Spend(price))]);
            vec![part("ana", 1, &[("gold", Add(price as i64))]), payment]
        };
        let refusals = [
            (trade("ben", 6), RefusalReason::Insufficient),
            (trade("nobody", 1), RefusalReason::NoAccount),
        ];
        for (parts, reason) in refusals {
            assert_eq!(database.store(parts, false), Err(reason));
        }
        assert_eq!(database.store(trade("ben", 5), false), Ok(()));
        assert_eq!(database.text("ana"), r#"{"gold":10}"#);
        assert_eq!(database.text("ben"), r#"{"gold":0}"#);
        assert_eq!(database.0["ana"].version, 1);
    }

    #[test]
    fn a_late_seat_brings_back_no_removed_key_and_keeps_its_other_changes() {
        let mut database = Database::new("{}");
        let removal = part("ana", 20, &[("quest", SetJson("null".into()))]);
        let late = part("ana", 10, &[("quest", SetJson("1".into())), ("xp", Add(2))]);
        database.store(vec![removal], true).unwrap();
        assert_eq!(
            database.store(vec![late.clone()], false),
            Err(RefusalReason::Stale)
        );
        database.store(vec![late], true).unwrap();
        assert_eq!(database.text("ana"), r#"{"xp":2}"#);
    }

    #[test]
    fn a_late_seat_takes_nothing_that_is_gone() {
        let mut database = Database::new(r#"{"gold":100}"#);
        let buy = |order| {
            vec![part(
                "ana",
                order,
                &[("swords", Add(1)), ("gold", Add(-100))],
            )]
        };
        database.store(buy(20), true).unwrap();
        assert_eq!(
            database.store(buy(10), true),
            Err(RefusalReason::Insufficient)
        );
        assert_eq!(database.text("ana"), r#"{"gold":0,"swords":1}"#);
    }
}
