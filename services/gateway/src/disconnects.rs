//! How sessions went and why they ended, kept for a week to answer a player's complaint.

use std::{sync::Mutex, time::Duration};

use serde::Serialize;
use sqlx::FromRow;
use tickwire_proto::Departure;
use utoipa::ToSchema;

use crate::{
    database::{self, Database, Query},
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
    /// How long the connection lasted. This and the figures of its link are `null` where a seat
    /// ended with no connection.
    duration_ms: Option<i64>,
    /// The mean round trip.
    ping_ms: Option<f64>,
    ping_ms_max: Option<f64>,
    /// From 0 to 1.
    loss: Option<f64>,
    /// The share of its time that it spent on UDP, from 0 to 1. The rest was on TCP.
    udp_share: Option<f64>,
    /// The version of the game that the client stated.
    game_version: Option<i64>,
    server_name: Option<String>,
    server_version: Option<String>,
}

struct Unsaved {
    departure: Departure,
    server_name: String,
    server_version: String,
}

impl Unsaved {
    const COLUMNS: usize = 12;

    fn bind_row(&self, insert: Query) -> Query {
        let departure = &self.departure;
        let link = departure.connection;
        // A missing number is sent as -1, since a list of values cannot say what type a null has.
        let figure = |figure: Option<f32>| {
            let figure = figure.filter(|figure| figure.is_finite());
            figure.map_or(-1.0, |figure| (f64::from(figure) * 1e4).round() / 1e4)
        };
        insert
            .bind(&departure.player_id)
            .bind(Moment::from_millis(departure.at_unix_ms))
            .bind(&departure.reason)
            .bind(&departure.room_id)
            .bind(link.map_or(-1, |link| link.duration_ms as i64))
            .bind(figure(link.and_then(|link| link.ping_ms)))
            .bind(figure(link.and_then(|link| link.ping_ms_max)))
            .bind(figure(link.and_then(|link| link.loss)))
            .bind(figure(link.and_then(|link| link.udp_share)))
            .bind(departure.game_version.map_or(-1, i64::from))
            .bind(&self.server_name)
            .bind(&self.server_version)
    }
}

/// Holds departures until they are saved, so that a heartbeat never waits for the database.
#[derive(Default)]
pub struct Disconnects(Mutex<Vec<Unsaved>>);

impl Disconnects {
    pub fn note(&self, departures: Vec<Departure>, server_name: &str, server_version: &str) {
        let mut unsaved = crate::lock(&self.0);
        let space = UNSAVED_MAX - unsaved.len();
        unsaved.extend(departures.into_iter().take(space).map(|departure| Unsaved {
            departure,
            server_name: server_name.into(),
            server_version: server_version.into(),
        }));
    }

    pub async fn save(&self, database: &Database) -> Result<()> {
        let unsaved = std::mem::take(&mut *crate::lock(&self.0));
        for departures in unsaved.chunks(ROWS_PER_INSERT) {
            let rows = database::row_placeholders(departures.len(), Unsaved::COLUMNS);
            // The lock keeps a row from slipping in while its account is being deleted.
            let lock = if database.is_postgres() {
                "FOR KEY SHARE"
            } else {
                ""
            };
            let insert = database::uncached(format!(
                "INSERT INTO disconnects (player_id, at, reason, room_id, duration_ms, ping_ms, ping_ms_max, loss,
                     udp_share, game_version, server_name, server_version)
                 SELECT column1, column2, column3, column4, NULLIF(column5, -1), NULLIF(column6, -1),
                     NULLIF(column7, -1), NULLIF(column8, -1), NULLIF(column9, -1), NULLIF(column10, -1), column11,
                     column12
                 FROM (VALUES {rows}) AS departures
                 WHERE EXISTS (SELECT 1 FROM players WHERE id = column1 {lock}) ON CONFLICT DO NOTHING"
            ));
            let insert = departures
                .iter()
                .fold(insert, |insert, unsaved| unsaved.bind_row(insert));
            database.execute(Purpose::Upkeep, insert).await?;
        }
        Ok(())
    }
}

/// Run it after the account's row is deleted, in the same transaction.
pub fn forget(player: PlayerId) -> Query {
    sqlx::query("DELETE FROM disconnects WHERE player_id = $1").bind(player)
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

/// Newest first.
pub async fn latest(database: &Database, player: PlayerId, limit: i64) -> Result<Vec<Disconnect>> {
    let select = sqlx::query(
        "SELECT at, reason, room_id, duration_ms, ping_ms, ping_ms_max, loss, udp_share, game_version, server_name,
             server_version
         FROM disconnects WHERE player_id = $1 ORDER BY at DESC LIMIT $2",
    );
    database
        .rows(Purpose::Admin, select.bind(player).bind(limit))
        .await
}
