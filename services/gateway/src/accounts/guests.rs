//! Which guests have stayed away: accounts with no way in but their devices.

use std::time::Duration;

use sqlx::FromRow;

use super::Accounts;
use crate::{
    database::{Database, Session},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
};

/// A visit is written only when the last is this old, so that most logins cost no write for it.
const VISIT_PRECISION: Duration = Duration::from_hours(1);

pub(super) async fn note_visit(
    accounts: &Accounts,
    player: PlayerId,
    seen_at: Moment,
) -> Result<()> {
    let now = accounts.expiry.after(Duration::ZERO);
    if now.since(seen_at) < VISIT_PRECISION {
        return Ok(());
    }
    let update = sqlx::query("UPDATE players SET seen_at = $2 WHERE id = $1");
    accounts
        .database
        .execute(Purpose::Login, update.bind(player).bind(now))
        .await
        .map(drop)
}

/// Notes when this database began to record visits, unless that is known.
pub async fn start_recording_visits(accounts: &Accounts) -> Result<()> {
    let update =
        sqlx::query("UPDATE settings SET visits_known_since = $1 WHERE visits_known_since IS NULL");
    let now = accounts.expiry.after(Duration::ZERO);
    accounts
        .database
        .execute(Purpose::Upkeep, update.bind(now))
        .await
        .map(drop)
}

/// An account with no password, and when it was last seen.
#[derive(Clone, Copy, FromRow)]
pub struct LastVisit {
    pub id: PlayerId,
    seen_at: Moment,
}

/// The next accounts without a password that were last seen before `cutoff`, longest ago first.
pub async fn last_seen_before(
    database: &Database,
    cutoff: Moment,
    after: Option<LastVisit>,
    limit: i64,
) -> Result<Vec<LastVisit>> {
    let select = sqlx::query(
        "SELECT id, COALESCE(seen_at, created_at) AS seen_at FROM players
         WHERE name IS NULL AND COALESCE(seen_at, created_at) < $1 AND COALESCE(seen_at, created_at) >= $2
             AND (COALESCE(seen_at, created_at), id) > ($2, $3) AND (SELECT visits_known_since FROM settings) < $1
         ORDER BY COALESCE(seen_at, created_at), id LIMIT $4",
    );
    let select = select
        .bind(cutoff - VISIT_PRECISION)
        .bind(after.map_or(Moment::default(), |visit| visit.seen_at))
        .bind(after.map(|visit| visit.id.to_string()).unwrap_or_default())
        .bind(limit);
    database.rows(Purpose::Upkeep, select).await
}

/// Whether a locked account is a guest's who has not been seen since `cutoff`. One who is banned
/// cannot have come back, and does not count.
pub async fn is_absent_guest(
    accounts: &Accounts,
    transaction: &mut Session<'_>,
    player: PlayerId,
    cutoff: Moment,
) -> Result<bool> {
    // A login's expiry also shows a visit that an older gateway served.
    let select = sqlx::query(
        "SELECT id FROM players WHERE id = $1 AND name IS NULL AND COALESCE(seen_at, created_at) < $2
             AND (ban_reason IS NULL OR ban_until < $2)
             AND NOT EXISTS (SELECT 1 FROM identities WHERE player_id = $1 AND kind <> 'device')
             AND NOT EXISTS (SELECT 1 FROM logins WHERE player_id = $1 AND expires_at >= $3)",
    );
    let select = select
        .bind(player)
        .bind(cutoff - VISIT_PRECISION)
        .bind(cutoff + accounts.refresh_token_lifetime);
    Ok(transaction.row::<(PlayerId,)>(select).await?.is_some())
}
