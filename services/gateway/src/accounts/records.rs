//! What is stored about an account's logins, for an export. Hashes of secrets are left out.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    database::Database, metrics::Purpose, moment::Moment, player_id::PlayerId, problem::Result,
};

/// What an account's logins have left behind.
#[derive(Serialize, ToSchema)]
pub struct LoginRecords {
    logins: Vec<LoginRecord>,
    /// Hashes of the devices that were shut out, and when.
    revoked_devices: Vec<HashRecord>,
    /// Hashes of the addresses and devices that the password's owner has used, and when.
    known_origins: Vec<HashRecord>,
    #[serde(flatten)]
    last: LastRecords,
}

#[derive(Serialize, ToSchema, FromRow)]
struct LoginRecord {
    /// The identity that made it.
    identity_id: Option<String>,
    proved_at: Option<Moment>,
    expires_at: Moment,
}

#[derive(Serialize, ToSchema, FromRow)]
struct HashRecord {
    hash: String,
    at: Moment,
}

#[derive(Default, Serialize, ToSchema, FromRow)]
struct LastRecords {
    /// For an account without a password, its last visit after the first, to the hour.
    seen_at: Option<Moment>,
    /// The reason for the last ban, even one that has run out.
    last_ban_reason: Option<String>,
    /// What the player was told when they were last removed from a room.
    last_removal_reason: String,
}

pub async fn login_records(database: &Database, player: PlayerId) -> Result<LoginRecords> {
    let select = |sql: &'static str| sqlx::query(sql).bind(player);
    let logins =
        select("SELECT identity_id, proved_at, expires_at FROM logins WHERE player_id = $1");
    let devices =
        select("SELECT id AS hash, revoked_at AS at FROM revoked_devices WHERE player_id = $1");
    let origins =
        select("SELECT origin AS hash, used_at AS at FROM known_origins WHERE player_id = $1");
    let last = select(
        "SELECT seen_at, ban_reason AS last_ban_reason, eviction_detail AS last_removal_reason FROM players
         WHERE id = $1",
    );
    Ok(LoginRecords {
        logins: database.rows(Purpose::Profile, logins).await?,
        revoked_devices: database.rows(Purpose::Profile, devices).await?,
        known_origins: database.rows(Purpose::Profile, origins).await?,
        last: database
            .row(Purpose::Profile, last)
            .await?
            .unwrap_or_default(),
    })
}
