//! Closing the game to all but a few players.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    database::{self, Database, Session},
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Code, Problem, Result, check_text},
};

const MESSAGE_MAX: usize = 500;
const ALLOWED_MAX: usize = 1_000;
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// While this is set, nobody new is seated. Players who are in a room play on.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Maintenance {
    /// Shown to players. Up to 500 characters.
    pub message: String,
    /// The ids of up to 1,000 players who may still enter.
    #[serde(default)]
    pub allowed_players: BTreeSet<PlayerId>,
}

impl Maintenance {
    pub fn check(&self) -> Result<()> {
        if self.allowed_players.len() > ALLOWED_MAX {
            return Err(Code::InvalidRequest
                .because(format!("allowed_players has at most {ALLOWED_MAX} ids")));
        }
        check_text("message", &self.message, 1, MESSAGE_MAX)
    }

    pub(super) async fn load(database: &Database, message: String) -> Result<Self> {
        let select = sqlx::query("SELECT player_id FROM maintenance_players");
        let allowed: Vec<(PlayerId,)> = database.rows(Purpose::Upkeep, select).await?;
        Ok(Self {
            message,
            allowed_players: allowed.into_iter().map(|(player,)| player).collect(),
        })
    }
}

pub fn closed_for_maintenance(message: &str) -> Problem {
    Code::Maintenance
        .because(message.to_owned())
        .retry_after(RETRY_AFTER)
}

pub(super) async fn save(
    transaction: &mut Session<'_>,
    maintenance: Option<&Maintenance>,
) -> Result<()> {
    let message = maintenance.map(|maintenance| maintenance.message.clone());
    let update = sqlx::query("UPDATE settings SET maintenance_message = $1").bind(message);
    transaction.execute(update).await?;
    transaction
        .execute(sqlx::query("DELETE FROM maintenance_players"))
        .await?;

    let allowed = maintenance.map(|maintenance| &maintenance.allowed_players);
    let Some(allowed) = allowed.filter(|allowed| !allowed.is_empty()) else {
        return Ok(());
    };
    let insert = database::uncached(format!(
        "INSERT INTO maintenance_players (player_id) SELECT id FROM players WHERE id IN ({})",
        database::list_placeholders(allowed.len())
    ));
    let insert = allowed
        .iter()
        .fold(insert, |insert, player| insert.bind(*player));
    if transaction.execute(insert).await? < allowed.len() as u64 {
        return Err(Code::InvalidRequest.because("allowed_players has an id that no player has"));
    }
    Ok(())
}
