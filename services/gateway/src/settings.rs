//! Settings that an admin changes while the fleet runs.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{database::Database, metrics::Purpose, problem::Result};

/// Settings that every gateway follows within a second.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The most seats over the whole fleet. Nobody is removed to meet it. `null` for no cap.
    pub player_cap: Option<u32>,
}

/// This gateway's copy, which stays in force while the database is down.
pub struct LiveSettings {
    database: Arc<Database>,
    current: Mutex<Settings>,
    /// Keeps a slow read from overwriting a newer write.
    updating: tokio::sync::Mutex<()>,
}

impl LiveSettings {
    pub fn new(database: Arc<Database>) -> Self {
        Self {
            database,
            current: Mutex::default(),
            updating: Default::default(),
        }
    }

    pub fn get(&self) -> Settings {
        *crate::lock(&self.current)
    }

    pub async fn refresh(&self) -> Result<()> {
        let _updating = self.updating.lock().await;
        let row: Option<(Option<i64>,)> = self
            .database
            .row(
                Purpose::Upkeep,
                sqlx::query("SELECT player_cap FROM settings"),
            )
            .await?;
        *crate::lock(&self.current) = Settings {
            player_cap: row.and_then(|(cap,)| cap?.try_into().ok()),
        };
        Ok(())
    }

    pub async fn save(&self, settings: Settings) -> Result<()> {
        let _updating = self.updating.lock().await;
        let update = sqlx::query("UPDATE settings SET player_cap = $1")
            .bind(settings.player_cap.map(i64::from));
        self.database.execute(Purpose::Admin, update).await?;
        *crate::lock(&self.current) = settings;
        Ok(())
    }
}
