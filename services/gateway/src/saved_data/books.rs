//! The one way to change the server's part: lock the players, enter commits, and write them all.

use std::collections::{BTreeMap, BTreeSet};

use sqlx::FromRow;
use tickwire_proto::{CommitRefusal, RoomCommit};
use tickwire_saves::{Document, LABEL_BYTES_MAX, Record, Stamps, judge};

use super::ledger::{self, LedgerChange, NewCommit};
use crate::{
    database::{self, Session},
    metrics::Metrics,
    player_id::PlayerId,
    problem::Result,
};

const PLAYERS_PER_STATEMENT: usize = 256;

/// Who makes a commit.
#[derive(Clone, Copy)]
pub enum Writer<'a> {
    /// The one that the commit names.
    Room,
    Backend {
        idempotency_key: &'a str,
    },
    Admin {
        name: &'a str,
    },
}

/// Some players' records, within the transaction that has locked them.
pub struct Books {
    records: BTreeMap<String, Record>,
    changed: BTreeSet<String>,
    entered: Vec<NewCommit>,
}

#[derive(FromRow)]
pub(super) struct RecordRow {
    id: String,
    server_data: String,
    server_stamps: String,
    data_version: i64,
}

impl RecordRow {
    /// A row that has been damaged by hand must not hold up the other players of its batch.
    pub(super) fn parse(self) -> Option<(String, Record)> {
        let Ok(data) = Document::parse(&self.server_data) else {
            tracing::error!(
                player = self.id,
                "saved data is not a JSON object, so commits to it are refused"
            );
            return None;
        };
        let record = Record {
            data,
            stamps: Stamps::parse(&self.server_stamps).unwrap_or_default(),
            version: self.data_version as u64,
        };
        Some((self.id, record))
    }
}

impl Books {
    /// Locks the players until the transaction ends. Those who do not exist are left out.
    pub async fn open(
        transaction: &mut Session<'_>,
        players: impl IntoIterator<Item = PlayerId>,
    ) -> Result<Self> {
        // In order of id, so that two transactions which share players lock them in the same order.
        let players: Vec<_> = BTreeSet::from_iter(players).into_iter().collect();
        let mut records = BTreeMap::new();
        for players in players.chunks(PLAYERS_PER_STATEMENT) {
            let select = transaction.locking(&format!(
                "SELECT id, server_data, server_stamps, data_version FROM players WHERE id IN ({}) ORDER BY id",
                database::list_placeholders(players.len())
            ));
            let select = players
                .iter()
                .fold(select.persistent(false), |select, id| select.bind(*id));
            let rows: Vec<RecordRow> = transaction.rows(select).await?;
            records.extend(rows.into_iter().filter_map(RecordRow::parse));
        }
        Ok(Self {
            records,
            changed: BTreeSet::new(),
            entered: Vec::new(),
        })
    }

    /// With the commits that have been entered so far.
    pub fn record(&self, player_id: &str) -> Option<&Record> {
        self.records.get(player_id)
    }

    /// Gives a commit its verdict and its place in the ledger, and returns its id there.
    ///
    /// `was_stored` says that of its room's earlier commits.
    pub fn enter(
        &mut self,
        commit: &RoomCommit,
        writer: Writer<'_>,
        was_stored: impl Fn(u64) -> bool,
    ) -> Result<String, CommitRefusal> {
        let verdict = judge(commit, &mut self.records, was_stored);
        let mut entries: BTreeMap<String, Vec<LedgerChange>> = BTreeMap::new();
        for (index, part) in commit.parts.iter().enumerate() {
            if self.records.contains_key(&part.player_id) {
                let outcomes = verdict.as_ref().ok().map(|outcomes| &outcomes[index][..]);
                let entry = entries.entry(part.player_id.clone()).or_default();
                entry.extend(LedgerChange::list(&part.changes, outcomes));
            }
        }
        if verdict.is_ok() {
            self.changed.extend(entries.keys().cloned());
        }

        let (source, writer) = match writer {
            Writer::Room => ("room", commit.room_id.as_str()),
            Writer::Backend { idempotency_key } => ("backend", idempotency_key),
            Writer::Admin { name } => ("admin", name),
        };
        let id = uuid::Uuid::now_v7().to_string();
        let label = &commit.label[..commit.label.floor_char_boundary(LABEL_BYTES_MAX)];
        self.entered.push(NewCommit {
            id: id.clone(),
            source,
            writer: database::storable(writer),
            number: commit.number as i64,
            label: database::storable(label),
            refusal: verdict.as_ref().err().cloned(),
            entries,
        });
        verdict.map(|_| id)
    }

    /// Writes the records that have changed, and the ledger.
    pub async fn write(&self, transaction: &mut Session<'_>, metrics: &Metrics) -> Result<()> {
        let changed: Vec<_> = self.changed.iter().collect();
        for players in changed.chunks(PLAYERS_PER_STATEMENT) {
            let mut update = database::uncached(format!(
                "UPDATE players SET server_data = column2, server_stamps = column3, data_version = column4
                 FROM (VALUES {}) AS changed WHERE id = column1",
                database::row_placeholders(players.len(), 4)
            ));
            for &id in players {
                let record = &self.records[id];
                update = update
                    .bind(id)
                    .bind(record.data.to_text())
                    .bind(record.stamps.to_text())
                    .bind(record.version as i64);
            }
            transaction.execute(update).await?;
        }
        ledger::insert(transaction, &self.entered).await?;
        self.entered.iter().for_each(|commit| commit.count(metrics));
        Ok(())
    }
}
