//! What an admin can do to saved data: edit it, and undo a commit.

use sqlx::FromRow;
use tickwire_proto::{DataChange, data_change::Operation};
use tickwire_saves::to_change;

use super::{Changes, Commits};
use crate::{
    database::Session,
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
    saved_data::{
        Books, Writer,
        ledger::{self, LedgerChange},
    },
};

#[derive(FromRow)]
struct Undoable {
    refusal: i64,
    players: i64,
    undone_by: Option<String>,
}

impl Commits {
    pub async fn edit(&self, player: PlayerId, changes: Changes, admin: &str) -> Result<()> {
        let commit = changes.into_commit(player)?;
        let mut transaction = self.database.begin(Purpose::Admin).await?;
        let work = async {
            let mut books = Books::open(&mut transaction, [player]).await?;
            books.enter(&commit, Writer::Admin { name: admin }, |_| true)?;
            books.write(&mut transaction, &self.metrics).await
        };
        let outcome = work.await;
        transaction.finish(outcome).await?;
        self.updates.announce([player]);
        Ok(())
    }

    /// Reverses all of a commit, for every player in it, or nothing.
    pub async fn undo(&self, commit_id: &str, admin: &str) -> Result<()> {
        let mut transaction = self.database.begin(Purpose::Admin).await?;
        let players = self.reverse(&mut transaction, commit_id, admin).await;
        self.updates.announce(transaction.finish(players).await?);
        Ok(())
    }

    /// Returns whom it changed.
    async fn reverse(
        &self,
        transaction: &mut Session<'_>,
        commit_id: &str,
        admin: &str,
    ) -> Result<Vec<PlayerId>> {
        let select =
            transaction.locking("SELECT refusal, players, undone_by FROM commits WHERE id = $1");
        let commit: Option<Undoable> = transaction.row(select.bind(commit_id)).await?;
        let commit =
            commit.ok_or_else(|| Code::NotFound.because("the ledger has no such commit"))?;
        let select = sqlx::query("SELECT player_id, changes FROM ledger WHERE commit_id = $1");
        let entries: Vec<(PlayerId, String)> = transaction.rows(select.bind(commit_id)).await?;
        if commit.refusal != 0 {
            return Err(cannot_undo("it was refused, and changed nothing"));
        } else if commit.undone_by.is_some() {
            return Err(cannot_undo("it has been undone already"));
        } else if (entries.len() as i64) < commit.players {
            return Err(cannot_undo("one of its accounts has been deleted"));
        }

        let mut parts = Vec::new();
        for (player, changes) in entries {
            let changes = ledger::parse_changes(&changes)?;
            parts.push((player, changes.iter().rev().flat_map(inverse).collect()));
        }
        let players: Vec<_> = parts.iter().map(|(player, _)| *player).collect();
        let mut books = Books::open(transaction, players.iter().copied()).await?;
        let reversal = super::unseated("undo", parts);
        let reversal_id = books
            .enter(&reversal, Writer::Admin { name: admin }, |_| true)
            .map_err(|refusal| cannot_undo(&refusal.detail))?;
        books.write(transaction, &self.metrics).await?;
        let update = sqlx::query("UPDATE commits SET undone_by = $2 WHERE id = $1");
        transaction
            .execute(update.bind(commit_id).bind(reversal_id))
            .await?;
        Ok(players)
    }
}

/// An amount is taken back only if it is still there, and a value only if nothing has changed it.
fn inverse(change: &LedgerChange) -> Vec<DataChange> {
    let Some(effect) = &change.effect else {
        return Vec::new();
    };
    let before = effect.before.get();
    let after = effect.after.get();
    let amount = change.operand.get().parse::<i64>();
    let operations = match (change.operation.as_str(), amount) {
        _ if before == after => vec![],
        ("add", Ok(amount)) if amount >= 0 && !before.starts_with('-') => {
            vec![Operation::Spend(amount.unsigned_abs())]
        }
        ("add", Ok(amount)) if amount > i64::MIN => vec![Operation::Add(-amount)],
        ("spend", Ok(amount)) => vec![Operation::Add(amount)],
        _ => vec![
            Operation::ExpectJson(after.into()),
            Operation::SetJson(before.into()),
        ],
    };
    let at_the_key = |operation| to_change(change.key.clone(), operation);
    operations.into_iter().map(at_the_key).collect()
}

fn cannot_undo(reason: &str) -> Problem {
    Code::CommitRefused.because(format!("the commit cannot be undone: {reason}"))
}
