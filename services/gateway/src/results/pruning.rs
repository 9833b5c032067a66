//! Deleting old matches, without letting one of them be stored again.

use crate::{
    database::{Database, Session},
    metrics::Purpose,
    moment::Moment,
    problem::{Code, Result},
};

/// Deletes up to `limit` of the matches that ended before `cutoff`, and returns how many. One that a
/// webhook has yet to deliver stays.
pub async fn prune(database: &Database, cutoff: Moment, limit: i64) -> Result<u64> {
    // The horizon is stored first and never lowered, whatever later becomes of the retention.
    let raise = sqlx::query(
        "UPDATE settings SET matches_pruned_before = $1 WHERE matches_pruned_before IS NULL OR matches_pruned_before < $1",
    );
    database
        .execute(Purpose::Upkeep, raise.bind(cutoff))
        .await?;
    let delete = sqlx::query(
        "DELETE FROM matches WHERE id IN (
             SELECT id FROM matches WHERE ended_at < $1 AND NOT EXISTS (SELECT 1 FROM outbox WHERE subject = matches.id)
             ORDER BY ended_at LIMIT $2
         )",
    );
    database
        .execute(Purpose::Upkeep, delete.bind(cutoff).bind(limit))
        .await
}

/// Refuses a match that may have been stored and pruned before. Call it after inserting the match,
/// so that it sees the horizon of any pruning that made room for that.
pub(super) async fn check_not_pruned(
    transaction: &mut Session<'_>,
    ended_at: Moment,
) -> Result<()> {
    let select = sqlx::query("SELECT id FROM settings WHERE matches_pruned_before > $1");
    match transaction.row::<(i64,)>(select.bind(ended_at)).await? {
        Some(_) => Err(Code::InvalidRequest.because(
            "the match ended before retention.matches reaches back, so it may have been stored already",
        )),
        None => Ok(()),
    }
}
