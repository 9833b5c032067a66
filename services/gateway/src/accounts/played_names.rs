//! Every name that a player has played under, by which an admin can find them.

use std::{collections::BTreeMap, sync::Mutex};

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    database::{self, Database},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
    text,
};

/// When this many are waiting to be saved, more are dropped. A player's next join notes theirs again.
const UNSAVED_MAX: usize = 50_000;
const ROWS_PER_STATEMENT: usize = 500;

/// Holds names until they are saved, so that a join never waits for the write.
#[derive(Default)]
pub struct PlayedNames {
    unsaved: Mutex<BTreeMap<(PlayerId, String), Moment>>,
    /// Lets a caller know that all that was noted before its call has been written.
    saving: tokio::sync::Mutex<()>,
}

impl PlayedNames {
    pub fn note(&self, player: PlayerId, name: &str, at: Moment) {
        let mut unsaved = crate::lock(&self.unsaved);
        if !name.is_empty() && unsaved.len() < UNSAVED_MAX {
            unsaved.insert((player, name.into()), at);
        }
    }

    pub async fn save(&self, database: &Database) -> Result<()> {
        let _saving = self.saving.lock().await;
        let unsaved = Vec::from_iter(crate::lock(&self.unsaved).clone());
        for names in unsaved.chunks(ROWS_PER_STATEMENT) {
            let rows = database::row_placeholders(names.len(), 4);
            let mut upsert = database::uncached(format!(
                "INSERT INTO played_names (player_id, name, folded_name, played_at) SELECT * FROM (VALUES {rows}) AS noted
                 WHERE EXISTS (SELECT 1 FROM players WHERE id = column1)
                 ON CONFLICT (player_id, name) DO UPDATE SET played_at = excluded.played_at"
            ));
            for ((player, name), at) in names {
                upsert = upsert
                    .bind(*player)
                    .bind(name)
                    .bind(text::fold(name))
                    .bind(*at);
            }
            database.execute(Purpose::Upkeep, upsert).await?;
            let mut unsaved = crate::lock(&self.unsaved);
            for (key, _) in names {
                unsaved.remove(key);
            }
        }
        Ok(())
    }
}

/// Folds the names that the migration took from earlier matches.
pub async fn fold_played_names(database: &Database) -> Result<()> {
    loop {
        let select = sqlx::query(
            "SELECT player_id, name FROM played_names WHERE folded_name IS NULL LIMIT $1",
        );
        let select = select.bind(ROWS_PER_STATEMENT as i64);
        let names: Vec<(PlayerId, String)> = database.rows(Purpose::Upkeep, select).await?;
        if names.is_empty() {
            return Ok(());
        }
        let rows = database::row_placeholders(names.len(), 3);
        let update = database::uncached(format!(
            "UPDATE played_names SET folded_name = folds.column3 FROM (VALUES {rows}) AS folds
             WHERE player_id = folds.column1 AND name = folds.column2"
        ));
        let update = names.iter().fold(update, |update, (player, name)| {
            update.bind(*player).bind(name).bind(text::fold(name))
        });
        if database.execute(Purpose::Upkeep, update).await? == 0 {
            return Ok(());
        }
    }
}

/// A name that a player has played under.
#[derive(Serialize, ToSchema, FromRow)]
pub struct NameUse {
    name: String,
    /// When they last joined a room under it.
    played_at: Moment,
}

/// The latest first.
pub async fn played_names(
    database: &Database,
    player: PlayerId,
    limit: i64,
) -> Result<Vec<NameUse>> {
    let select = sqlx::query(
        "SELECT name, played_at FROM played_names WHERE player_id = $1 ORDER BY played_at DESC, name LIMIT $2",
    );
    database
        .rows(Purpose::Profile, select.bind(player).bind(limit))
        .await
}
