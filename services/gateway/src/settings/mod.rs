//! Settings that an admin changes while the fleet runs.

mod maintenance;
mod modes;

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    maintenance::{Maintenance, closed_for_maintenance},
    modes::ModeSettings,
};
use crate::{database::Database, metrics::Purpose, player_id::PlayerId, problem::Result};

/// Settings that every gateway follows within a second.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The most seats over the whole fleet. Nobody is removed to meet it. `null` for no cap.
    pub player_cap: Option<u32>,
    /// `null` while the game is open.
    pub maintenance: Option<Maintenance>,
}

impl Settings {
    /// Refuses a player whom maintenance keeps out.
    pub fn check_open_to(&self, player: PlayerId) -> Result<()> {
        match &self.maintenance {
            Some(maintenance) if !maintenance.allowed_players.contains(&player) => {
                Err(closed_for_maintenance(&maintenance.message))
            }
            _ => Ok(()),
        }
    }
}

/// New values for some of the settings. `None` leaves one as it is.
pub struct SettingsChange {
    pub player_cap: Option<Option<u32>>,
    pub maintenance: Option<Option<Maintenance>>,
}

/// This gateway's copy, which stays in force while the database is down.
pub struct LiveSettings {
    database: Arc<Database>,
    current: Mutex<Arc<Settings>>,
    /// Keeps a slow read from overwriting a newer write.
    updating: tokio::sync::Mutex<()>,
    pub modes: ModeSettings,
}

impl LiveSettings {
    pub fn new(database: Arc<Database>) -> Self {
        Self {
            modes: ModeSettings::new(database.clone()),
            database,
            current: Mutex::default(),
            updating: Default::default(),
        }
    }

    pub fn get(&self) -> Arc<Settings> {
        crate::lock(&self.current).clone()
    }

    pub async fn refresh(&self) -> Result<()> {
        let _updating = self.updating.lock().await;
        let select = sqlx::query("SELECT player_cap, maintenance_message FROM settings");
        let row: Option<(Option<i64>, Option<String>)> =
            self.database.row(Purpose::Upkeep, select).await?;
        let (cap, message) = row.unwrap_or_default();
        let maintenance = match message {
            Some(message) => Some(Maintenance::load(&self.database, message).await?),
            None => None,
        };
        *crate::lock(&self.current) = Arc::new(Settings {
            player_cap: cap.and_then(|cap| cap.try_into().ok()),
            maintenance,
        });
        self.modes.refresh().await
    }

    pub async fn save(&self, change: SettingsChange) -> Result<()> {
        let mut transaction = self.database.begin(Purpose::Admin).await?;
        let written = async {
            if let Some(cap) = change.player_cap {
                let update = sqlx::query("UPDATE settings SET player_cap = $1");
                transaction.execute(update.bind(cap.map(i64::from))).await?;
            }
            if let Some(maintenance) = &change.maintenance {
                maintenance::save(&mut transaction, maintenance.as_ref()).await?;
            }
            Ok(())
        };
        let written = written.await;
        transaction.finish(written).await?;
        self.refresh().await
    }
}
