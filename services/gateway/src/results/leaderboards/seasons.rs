//! A mode's seasons. The next one of a schedule is written ahead of its start, so that it begins on
//! the dot with no gateway doing anything.

use std::time::Duration;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::Schedule;
use crate::{
    database::{Database, Query, Session},
    expiry::Expiry,
    metrics::Purpose,
    moment::Moment,
    problem::{Code, Result},
};

pub(super) const FIRST: i64 = 1;

/// What stands for a season in the `mode` column of boards and scores. No mode's name has a tab.
pub(super) fn key(mode: &str, number: i64) -> String {
    match number {
        FIRST => mode.into(),
        _ => format!("{mode}\t{number}"),
    }
}

/// Gives no row during the first season.
pub(super) fn select_number(mode: &str, at: Moment) -> Query {
    let select = sqlx::query(
        "SELECT number FROM seasons WHERE mode = $1 AND started_at <= $2 ORDER BY number DESC LIMIT 1",
    );
    select.bind(mode).bind(at)
}

/// A season's place in time.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Season {
    /// Counted from 1.
    #[serde(rename = "season")]
    pub number: i64,
    /// `null` for the first.
    started_at: Option<Moment>,
    /// When the next began or will begin. `null` while that is not known.
    ends_at: Option<Moment>,
}

/// The season with this number, or else the current one. One that has not begun is not found.
pub async fn find(
    database: &Database,
    mode: &str,
    number: Option<u32>,
    now: Moment,
) -> Result<Season> {
    let select = sqlx::query(
        "SELECT wanted AS number,
             (SELECT started_at FROM seasons WHERE mode = $1 AND number = wanted) AS started_at,
             (SELECT started_at FROM seasons WHERE mode = $1 AND number = wanted + 1) AS ends_at
         FROM (
             SELECT CASE WHEN $3 < 0 THEN latest ELSE $3 END AS wanted, latest FROM (
                 SELECT COALESCE(MAX(number), 1) AS latest FROM seasons WHERE mode = $1 AND started_at <= $2
             ) AS begun
         ) AS chosen WHERE wanted BETWEEN 1 AND latest",
    );
    let select = select
        .bind(mode)
        .bind(now)
        .bind(number.map_or(-1, i64::from));
    let season = database.row(Purpose::Profile, select).await?;
    season.ok_or_else(|| Code::NotFound.because("the mode has had no such season"))
}

pub async fn schedule_of(database: &Database, mode: &str) -> Result<Option<Schedule>> {
    database.row(Purpose::Admin, select_schedule(mode)).await
}

fn select_schedule(mode: &str) -> Query {
    sqlx::query("SELECT starts_at, period FROM season_schedules WHERE mode = $1").bind(mode)
}

/// Starts the next season now. With `number`, it must be that one, and a repeat changes nothing.
pub async fn start_next(
    database: &Database,
    expiry: &Expiry,
    mode: &str,
    number: Option<u32>,
) -> Result<()> {
    let mut transaction = lock(database).await?;
    let started = async {
        cancel_planned(&mut transaction, expiry, mode, None).await?;
        let next = next_number(&mut transaction, mode).await?;
        match number.map_or(next, i64::from) {
            wanted if wanted == next => insert(&mut transaction, mode, next, Moment::now()).await?,
            wanted if wanted == next - 1 => {}
            _ => return Err(Code::InvalidRequest.because(format!("the next season is {next}"))),
        }
        plan(&mut transaction, expiry, mode).await
    };
    let started = started.await;
    transaction.finish(started).await
}

pub async fn set_schedule(
    database: &Database,
    expiry: &Expiry,
    mode: &str,
    schedule: Option<&Schedule>,
) -> Result<()> {
    let mut transaction = lock(database).await?;
    let set = async {
        let delete = sqlx::query("DELETE FROM season_schedules WHERE mode = $1").bind(mode);
        transaction.execute(delete).await?;
        if let Some(schedule) = schedule {
            let insert = sqlx::query(
                "INSERT INTO season_schedules (mode, starts_at, period) VALUES ($1, $2, $3)",
            );
            let insert = insert
                .bind(mode)
                .bind(schedule.starts_at)
                .bind(schedule.every.clone());
            transaction.execute(insert).await?;
        }
        plan(&mut transaction, expiry, mode).await
    };
    let set = set.await;
    transaction.finish(set).await
}

/// Writes the next season of each schedule whose last one has begun.
pub async fn plan_ahead(database: &Database, expiry: &Expiry) -> Result<()> {
    let select = sqlx::query("SELECT mode FROM season_schedules");
    for (mode,) in database.rows::<(String,)>(Purpose::Upkeep, select).await? {
        let mut transaction = lock(database).await?;
        let planned = plan(&mut transaction, expiry, &mode).await;
        transaction.finish(planned).await?;
    }
    Ok(())
}

/// Starts a transaction in which nobody else changes a season.
async fn lock(database: &Database) -> Result<Session<'_>> {
    let mut transaction = database.begin(Purpose::Admin).await?;
    let lock = transaction.locking("SELECT id FROM settings");
    transaction.execute(lock).await?;
    Ok(transaction)
}

/// Leaves the schedule's next start as the mode's one future season. That also mends what a gateway
/// with a wrong clock has planned.
async fn plan(transaction: &mut Session<'_>, expiry: &Expiry, mode: &str) -> Result<()> {
    let schedule: Option<Schedule> = transaction.row(select_schedule(mode)).await?;
    let now = expiry.after(Duration::ZERO);
    let next_at = schedule.and_then(|schedule| schedule.next_after(now));
    cancel_planned(transaction, expiry, mode, next_at).await?;
    let Some(next_at) = next_at else {
        return Ok(());
    };
    let select = sqlx::query("SELECT number FROM seasons WHERE mode = $1 AND started_at >= $2");
    let planned: Option<(i64,)> = transaction.row(select.bind(mode).bind(next_at)).await?;
    if planned.is_none() {
        let number = next_number(transaction, mode).await?;
        insert(transaction, mode, number, next_at).await?;
    }
    Ok(())
}

/// Deletes the future seasons, apart from one that starts at `kept`. A season that has a board has
/// begun, whatever this gateway's clock says.
async fn cancel_planned(
    transaction: &mut Session<'_>,
    expiry: &Expiry,
    mode: &str,
    kept: Option<Moment>,
) -> Result<()> {
    let delete = sqlx::query(
        "DELETE FROM seasons WHERE mode = $1 AND started_at > $2 AND started_at <> $3
             AND NOT EXISTS (SELECT 1 FROM boards WHERE boards.mode = season_key)",
    );
    let delete = delete
        .bind(mode)
        .bind(expiry.after(Duration::ZERO))
        .bind(kept.unwrap_or_default());
    transaction.execute(delete).await.map(drop)
}

async fn next_number(transaction: &mut Session<'_>, mode: &str) -> Result<i64> {
    let select =
        sqlx::query("SELECT number FROM seasons WHERE mode = $1 ORDER BY number DESC LIMIT 1");
    let (latest,) = transaction
        .row(select.bind(mode))
        .await?
        .unwrap_or((FIRST,));
    Ok(latest + 1)
}

async fn insert(transaction: &mut Session<'_>, mode: &str, number: i64, at: Moment) -> Result<()> {
    let insert = sqlx::query(
        "INSERT INTO seasons (mode, number, season_key, started_at) VALUES ($1, $2, $3, $4)",
    );
    let insert = insert
        .bind(mode)
        .bind(number)
        .bind(key(mode, number))
        .bind(at);
    transaction.execute(insert).await.map(drop)
}
