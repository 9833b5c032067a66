//! Who changed what in players' saved data, when and from where. Refused commits are here too.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use sqlx::FromRow;
use tickwire_proto::{CommitRefusal, DataChange, RefusalReason, data_change::Operation};
use tickwire_saves::{Outcome, keys_of};
use utoipa::ToSchema;

use crate::{
    database::{self, Database, Session},
    metrics::{Metrics, Purpose},
    moment::Moment,
    page::{Page, Paging},
    player_id::PlayerId,
    problem::{Problem, Result},
};

const ROWS_PER_STATEMENT: usize = 500;

/// One commit, as it concerns one player.
#[derive(Serialize, ToSchema)]
pub struct LedgerEntry {
    commit_id: String,
    at: Moment,
    /// `room`, `backend` or `admin`.
    source: String,
    /// The room's id, the idempotency key, or the admin's name.
    writer: String,
    label: String,
    /// How many players the commit names.
    players: i64,
    /// `null` for a commit that was stored.
    refusal: Option<LedgerRefusal>,
    /// The id of the commit that reversed it.
    undone_by: Option<String>,
    changes: Vec<LedgerChange>,
}

#[derive(Serialize, ToSchema)]
struct LedgerRefusal {
    /// Such as `insufficient`, `unexpected`, `stale` or `earlier_refused`.
    reason: String,
    detail: String,
}

/// One change in a commit.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct LedgerChange {
    /// From the top level inwards.
    pub key: Vec<String>,
    /// `add`, `spend`, `at_least`, `set` or `expect`.
    pub operation: String,
    /// The amount or the value.
    #[schema(value_type = Value)]
    pub operand: Box<RawValue>,
    /// `null` if the commit was refused or the change was skipped.
    pub effect: Option<LedgerEffect>,
    /// Why the change was skipped.
    skipped: Option<String>,
}

/// What a change did to its value, where `null` is none.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct LedgerEffect {
    #[schema(value_type = Value)]
    pub before: Box<RawValue>,
    #[schema(value_type = Value)]
    pub after: Box<RawValue>,
}

impl LedgerChange {
    /// A refused commit's changes have no outcomes.
    pub(super) fn list(changes: &[DataChange], outcomes: Option<&[Outcome]>) -> Vec<Self> {
        let outcome = |index| outcomes.and_then(|outcomes| outcomes.get(index));
        let numbered = changes.iter().enumerate();
        numbered
            .map(|(index, change)| Self::new(change, outcome(index)))
            .collect()
    }

    fn new(change: &DataChange, outcome: Option<&Outcome>) -> Self {
        let (operation, operand) = match &change.operation {
            Some(Operation::Add(amount)) => ("add", amount.to_string()),
            Some(Operation::Spend(amount)) => ("spend", amount.to_string()),
            Some(Operation::AtLeast(floor)) => ("at_least", floor.to_string()),
            Some(Operation::SetJson(json)) => ("set", json.clone()),
            Some(Operation::ExpectJson(json)) => ("expect", json.clone()),
            None => ("", String::new()),
        };
        let effect = outcome.and_then(|outcome| outcome.as_ref().ok());
        let skipped = outcome.and_then(|outcome| outcome.as_ref().err());
        Self {
            key: keys_of(change).into_iter().map(Into::into).collect(),
            operation: operation.into(),
            // It may be the very value that saved data could not hold.
            operand: readable(&operand),
            effect: effect.map(|effect| LedgerEffect {
                before: readable(&effect.before),
                after: readable(&effect.after),
            }),
            skipped: skipped.map(ToString::to_string),
        }
    }
}

/// Keeps as a string what would spoil a later read.
fn readable(json: &str) -> Box<RawValue> {
    let parsed: Option<Box<RawValue>> = serde_json::from_str(json).ok();
    parsed
        .filter(|value| crate::json_object::can_be_read_back(value))
        .unwrap_or_else(|| to_raw_value(json).expect("a string is JSON"))
}

/// A commit that has its verdict, and is yet to be written.
pub(super) struct NewCommit {
    pub id: String,
    pub source: &'static str,
    pub writer: String,
    pub number: i64,
    pub label: String,
    pub refusal: Option<CommitRefusal>,
    /// By player.
    pub entries: BTreeMap<String, Vec<LedgerChange>>,
}

impl NewCommit {
    pub(super) fn count(&self, metrics: &Metrics) {
        let refusal = self.refusal.as_ref();
        let outcome = refusal.map_or("stored".into(), |refusal| refusal.reason().label());
        metrics.commits.get_or_create(&[("outcome", outcome)]).inc();
        let changes = self.entries.values().flatten();
        let skipped = changes.filter(|change| change.skipped.is_some()).count();
        metrics.skipped_data_changes.inc_by(skipped as u64);
    }
}

/// How a verdict is kept in a row.
#[derive(FromRow, Default)]
pub struct VerdictColumns {
    pub refusal: i64,
    pub detail: String,
}

impl VerdictColumns {
    pub fn of(refusal: Option<&CommitRefusal>) -> Self {
        refusal.map_or_else(Self::default, |refusal| Self {
            refusal: refusal.reason.into(),
            detail: database::storable(&refusal.detail),
        })
    }

    pub fn into_refusal(self) -> Option<CommitRefusal> {
        let reason = RefusalReason::try_from(self.refusal as i32).unwrap_or_default();
        (self.refusal != 0).then(|| reason.because(self.detail))
    }
}

pub(super) async fn insert(transaction: &mut Session<'_>, commits: &[NewCommit]) -> Result<()> {
    let now = Moment::now();
    for commits in commits.chunks(ROWS_PER_STATEMENT) {
        let mut insert = database::uncached(format!(
            "INSERT INTO commits (id, at, source, writer, number, label, refusal, detail, players) VALUES {}",
            database::row_placeholders(commits.len(), 9)
        ));
        for commit in commits {
            let verdict = VerdictColumns::of(commit.refusal.as_ref());
            insert = insert
                .bind(&commit.id)
                .bind(now)
                .bind(commit.source)
                .bind(&commit.writer)
                .bind(commit.number)
                .bind(&commit.label)
                .bind(verdict.refusal)
                .bind(verdict.detail)
                .bind(commit.entries.len() as i64);
        }
        transaction.execute(insert).await?;
    }

    let mut entries = Vec::new();
    for commit in commits {
        for (player_id, changes) in &commit.entries {
            let changes = serde_json::to_string(changes).map_err(Problem::internal)?;
            entries.push((player_id, &commit.id, changes));
        }
    }
    for entries in entries.chunks(ROWS_PER_STATEMENT) {
        let mut insert = database::uncached(format!(
            "INSERT INTO ledger (player_id, commit_id, changes) VALUES {}",
            database::row_placeholders(entries.len(), 3)
        ));
        for (player_id, commit_id, changes) in entries {
            insert = insert.bind(*player_id).bind(*commit_id).bind(changes);
        }
        transaction.execute(insert).await?;
    }
    Ok(())
}

#[derive(FromRow)]
struct EntryRow {
    commit_id: String,
    at: Moment,
    source: String,
    writer: String,
    label: String,
    players: i64,
    #[sqlx(flatten)]
    verdict: VerdictColumns,
    undone_by: Option<String>,
    changes: String,
}

/// Newest first.
pub async fn entries(
    database: &Database,
    player: PlayerId,
    paging: &Paging,
) -> Result<Page<LedgerEntry>> {
    let select = sqlx::query(
        "SELECT commit_id, at, source, writer, label, players, refusal, detail, undone_by, changes
         FROM ledger JOIN commits ON id = commit_id
         WHERE player_id = $1 AND commit_id < $2 ORDER BY commit_id DESC LIMIT $3",
    );
    let select = select
        .bind(player)
        .bind(paging.before())
        .bind(paging.rows_to_read());
    let rows: Vec<EntryRow> = database.rows(Purpose::Admin, select).await?;
    let entry = |row: EntryRow| {
        Ok(LedgerEntry {
            commit_id: row.commit_id,
            at: row.at,
            source: row.source,
            writer: row.writer,
            label: row.label,
            players: row.players,
            refusal: row.verdict.into_refusal().map(|refusal| LedgerRefusal {
                reason: refusal.reason().label(),
                detail: refusal.detail,
            }),
            undone_by: row.undone_by,
            changes: parse_changes(&row.changes)?,
        })
    };
    let entries = rows.into_iter().map(entry).collect::<Result<_>>()?;
    Ok(paging.cut(entries, |entry: &LedgerEntry| entry.commit_id.clone()))
}

pub fn parse_changes(json: &str) -> Result<Vec<LedgerChange>> {
    serde_json::from_str(json).map_err(Problem::internal)
}

/// All of a player's entries, newest first, without the names of admins, or a refusal's detail that
/// may be another player's balance.
pub async fn export(database: &Database, player: PlayerId) -> Result<Vec<LedgerEntry>> {
    let mut paging = Paging {
        limit: ROWS_PER_STATEMENT,
        cursor: None,
    };
    let mut all = Vec::new();
    loop {
        let page = entries(database, player, &paging).await?;
        all.extend(page.items);
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            break;
        }
    }
    let by_admins = all.iter_mut().filter(|entry| entry.source == "admin");
    by_admins.for_each(|entry| entry.writer.clear());
    let shared = all.iter_mut().filter(|entry| entry.players > 1);
    let refusals = shared.filter_map(|entry| entry.refusal.as_mut());
    refusals.for_each(|refusal| refusal.detail.clear());
    Ok(all)
}

/// A key that the backend has used for a player.
#[derive(Serialize, ToSchema, FromRow)]
pub struct IdempotencyKey {
    key: String,
    at: Moment,
}

pub async fn idempotency_keys(
    database: &Database,
    player: PlayerId,
) -> Result<Vec<IdempotencyKey>> {
    let select =
        sqlx::query("SELECT key, at FROM idempotency_keys WHERE player_id = $1 ORDER BY at");
    database.rows(Purpose::Profile, select.bind(player)).await
}

/// Blanks whatever names a player in their commits, which outlast the player's own entries.
pub async fn remove_mentions(
    transaction: &mut Session<'_>,
    player: PlayerId,
    names: &[String],
) -> Result<()> {
    let id = player.to_string();
    let mut after = String::new();
    loop {
        // A room's id stays, since it is how a repeat of its commit finds the verdict.
        let select = sqlx::query(
            "SELECT id, label || ' ' || detail || CASE WHEN source = 'backend' THEN ' ' || writer ELSE '' END
             FROM ledger JOIN commits ON id = commit_id WHERE player_id = $1 AND commit_id > $2
             ORDER BY commit_id LIMIT $3",
        );
        let select = select
            .bind(player)
            .bind(&after)
            .bind(ROWS_PER_STATEMENT as i64);
        let commits: Vec<(String, String)> = transaction.rows(select).await?;
        if commits.is_empty() {
            return Ok(());
        }
        for (commit_id, text) in commits {
            if text.contains(&id) || names.iter().any(|name| has_word(&text, name)) {
                let update = sqlx::query(
                    "UPDATE commits SET label = '', detail = '',
                         writer = CASE WHEN source = 'backend' THEN '' ELSE writer END
                     WHERE id = $1",
                );
                transaction.execute(update.bind(&commit_id)).await?;
            }
            after = commit_id;
        }
    }
}

/// Only as a whole word, or a player called "e" would blank the record of every trade they made.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    })
}

/// Deletes up to `limit` commits from before `cutoff`, and as many of the backend's stored replies.
/// Returns the larger count. What keeps a commit from applying twice is not deleted.
pub async fn prune(database: &Database, cutoff: Moment, limit: i64) -> Result<u64> {
    let statements = [
        "DELETE FROM commits WHERE id IN (SELECT id FROM commits WHERE at < $1 ORDER BY at LIMIT $2)",
        "UPDATE idempotency_keys SET reply = NULL WHERE (player_id, key) IN
         (SELECT player_id, key FROM idempotency_keys WHERE at < $1 AND reply IS NOT NULL ORDER BY at LIMIT $2)",
    ];
    let mut count = 0;
    for statement in statements {
        let batch = sqlx::query(statement).bind(cutoff).bind(limit);
        count = count.max(database.execute(Purpose::Upkeep, batch).await?);
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::has_word;

    #[test]
    fn a_name_inside_another_word_is_no_mention() {
        assert!(has_word("Trade with Al, 5 gold", "Al"));
        assert!(!has_word("Trade with Alma", "Al"));
        assert!(!has_word("Trade", "e"));
    }
}
