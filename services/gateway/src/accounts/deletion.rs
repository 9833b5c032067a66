//! Deleting an account's own rows.

use sqlx::FromRow;

use super::{bans::BanColumns, identities_to_ban};
use crate::{crypto, database::Session, moment::Moment, player_id::PlayerId, problem::Result};

/// What stands for an account once it is gone.
pub fn account_hash(player: PlayerId) -> String {
    crypto::hash(&["account", &player.to_string()])
}

/// An account that a transaction has locked, in order to delete it.
#[derive(FromRow)]
pub struct LockedAccount {
    id: PlayerId,
    name: Option<String>,
    #[sqlx(flatten)]
    ban: BanColumns,
}

impl LockedAccount {
    pub async fn lock(transaction: &mut Session<'_>, player: PlayerId) -> Result<Option<Self>> {
        let select = transaction
            .locking("SELECT id, name, ban_reason, ban_until FROM players WHERE id = $1");
        transaction.row(select.bind(player)).await
    }

    /// The registered name, and each that it has played under.
    pub async fn names(&self, transaction: &mut Session<'_>) -> Result<Vec<String>> {
        let select = sqlx::query("SELECT name FROM played_names WHERE player_id = $1");
        let played: Vec<(String,)> = transaction.rows(select.bind(self.id)).await?;
        let played = played.into_iter().map(|(name,)| name);
        Ok(played.chain(self.name.clone()).collect())
    }

    /// Deletes it, and by cascade every row that refers to it. A ban passes to its identities.
    pub async fn delete(self, transaction: &mut Session<'_>, now: Moment) -> Result<()> {
        if let Some(ban) = self.ban.in_force(now) {
            for identity in identities_to_ban(transaction, self.id, ban.until).await? {
                transaction.execute(identity.insert()).await?;
            }
        }
        let record = sqlx::query(
            "INSERT INTO erasures (account, erased_at) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        );
        transaction
            .execute(record.bind(account_hash(self.id)).bind(now))
            .await?;
        let delete = sqlx::query("DELETE FROM players WHERE id = $1").bind(self.id);
        transaction.execute(delete).await.map(drop)
    }
}
