//! Why sessions ended, kept for a week to answer a player's complaint.

use std::{sync::Mutex, time::Duration};

use serde::Serialize;
use sqlx::FromRow;
use tickwire_proto::Departure;
use utoipa::ToSchema;

use crate::{
    database::{self, Database},
    expiry::Expiry,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
};

const KEPT_FOR: Duration = Duration::from_hours(7 * 24);
/// When this many are waiting to be saved, more are dropped: they are only for diagnosis.
const UNSAVED_MAX: usize = 20_000;
const ROWS_PER_INSERT: usize = 500;

/// The end of a session or a seat.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Disconnect {
    at: Moment,
    /// Such as `left`, `kicked`, `connection_lost` or `hold_expired`.
    reason: String,
    room_id: String,
}

/// Holds departures until they are saved, so that a heartbeat never waits for the database.
#[derive(Default)]
pub struct Disconnects(Mutex<Vec<Departure>>);

impl Disconnects {
    pub fn note(&self, departures: Vec<Departure>) {
        let mut unsaved = crate::lock(&self.0);
        let space = UNSAVED_MAX - unsaved.len();
        unsaved.extend(departures.into_iter().take(space));
    }

    pub async fn save(&self, database: &Database) -> Result<()> {
        let unsaved = std::mem::take(&mut *crate::lock(&self.0));
        for departures in unsaved.chunks(ROWS_PER_INSERT) {
            let rows = database::row_placeholders(departures.len(), 4);
            let sql = format!(
                "INSERT INTO disconnects (player_id, at, reason, room_id) SELECT * FROM (VALUES {rows}) AS departures
             WHERE EXISTS (SELECT 1 FROM players WHERE id = column1) ON CONFLICT DO NOTHING"
            );
            let mut insert = database::uncached(sql);
            for departure in departures {
                let at = Moment::from_millis(departure.at_unix_ms);
                insert = insert
                    .bind(&departure.player_id)
                    .bind(at)
                    .bind(&departure.reason)
                    .bind(&departure.room_id);
            }
            database.execute(Purpose::Upkeep, insert).await?;
        }
        Ok(())
    }
}

pub async fn forget_old(database: &Database, expiry: &Expiry) -> Result<()> {
    let delete = sqlx::query(
        "DELETE FROM disconnects WHERE (player_id, at, reason) IN
         (SELECT player_id, at, reason FROM disconnects WHERE at < $1 LIMIT 50000)",
    );
    database
        .execute(Purpose::Upkeep, delete.bind(expiry.passed() - KEPT_FOR))
        .await
        .map(drop)
}

/// The latest twenty, newest first.
pub async fn latest(database: &Database, player: PlayerId) -> Result<Vec<Disconnect>> {
    let select = sqlx::query(
        "SELECT at, reason, room_id FROM disconnects WHERE player_id = $1 ORDER BY at DESC LIMIT 20",
    );
    database.rows(Purpose::Admin, select.bind(player)).await
}
