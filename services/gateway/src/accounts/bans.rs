//! Keeping a player out.

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    database::Database,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Result},
};

/// Why a player is kept out, and for how long.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ban {
    /// Shown to the player.
    pub reason: String,
    /// Absent or `null` for a ban with no end.
    pub until: Option<Moment>,
}

/// The two columns of `players` that hold a ban, which may have run out.
#[derive(FromRow)]
pub struct BanColumns {
    ban_reason: Option<String>,
    ban_until: Option<Moment>,
}

impl BanColumns {
    pub fn in_force(&self, now: Moment) -> Option<Ban> {
        let reason = self
            .ban_reason
            .clone()
            .filter(|_| self.ban_until.is_none_or(|until| now < until))?;
        Some(Ban {
            reason,
            until: self.ban_until,
        })
    }

    pub fn check(&self, now: Moment) -> Result<()> {
        self.in_force(now).map_or(Ok(()), |ban| {
            Err(Code::Banned.because(ban.reason).until(ban.until))
        })
    }
}

/// Bans a player, or with `None` lifts their ban. Removing them from a match is the caller's job.
pub async fn set_ban(database: &Database, player: PlayerId, ban: Option<&Ban>) -> Result<()> {
    let update = sqlx::query("UPDATE players SET ban_reason = $2, ban_until = $3 WHERE id = $1")
        .bind(player)
        .bind(ban.map(|ban| ban.reason.clone()))
        .bind(ban.and_then(|ban| ban.until));
    match database.execute(Purpose::Admin, update).await? {
        0 => Err(super::players::not_found()),
        _ => Ok(()),
    }
}
