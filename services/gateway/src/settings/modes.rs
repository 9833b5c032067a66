//! Live settings for whole modes, which only their games understand.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tickwire_proto as proto;

use crate::{
    database::Database,
    metrics::Purpose,
    moment::Moment,
    problem::{Problem, Result},
};

/// This gateway's copy, for its answers to heartbeats.
pub struct ModeSettings {
    database: Arc<Database>,
    by_mode: Mutex<BTreeMap<String, proto::ModeSettings>>,
}

impl ModeSettings {
    pub(super) fn new(database: Arc<Database>) -> Self {
        Self {
            database,
            by_mode: Mutex::default(),
        }
    }

    pub fn of(&self, mode: &str) -> Option<proto::ModeSettings> {
        crate::lock(&self.by_mode).get(mode).cloned()
    }

    /// The modes that have settings.
    pub fn modes(&self) -> Vec<String> {
        let by_mode = crate::lock(&self.by_mode);
        let set = by_mode.values().filter(|row| !row.settings_json.is_empty());
        set.map(|row| row.mode.clone()).collect()
    }

    pub(super) async fn refresh(&self) -> Result<()> {
        let select = sqlx::query("SELECT mode, settings, revision FROM mode_settings");
        let rows: Vec<(String, String, i64)> = self.database.rows(Purpose::Upkeep, select).await?;
        let entry = |(mode, settings_json, revision): (String, String, i64)| {
            let settings = proto::ModeSettings {
                mode: mode.clone(),
                settings_json,
                revision: revision as u64,
            };
            (mode, settings)
        };
        *crate::lock(&self.by_mode) = rows.into_iter().map(entry).collect();
        Ok(())
    }

    /// Empty text clears them. The row stays, so that a server which missed that still hears of it.
    pub async fn save(&self, mode: &str, settings_json: &str) -> Result<proto::ModeSettings> {
        // A revision follows the date, so that it still rises after a backup has been restored.
        let upsert = sqlx::query(
            "INSERT INTO mode_settings (mode, settings, revision) VALUES ($1, $2, $3)
             ON CONFLICT (mode) DO UPDATE SET settings = $2,
                 revision = CASE WHEN $3 > mode_settings.revision THEN $3 ELSE mode_settings.revision + 1 END
             RETURNING revision",
        );
        let upsert = upsert.bind(mode).bind(settings_json).bind(Moment::now());
        let row: Option<(i64,)> = self.database.row(Purpose::Admin, upsert).await?;
        let (revision,) = row.ok_or_else(|| Problem::internal("an upsert wrote nothing"))?;
        Ok(proto::ModeSettings {
            mode: mode.into(),
            settings_json: settings_json.into(),
            revision: revision as u64,
        })
    }
}
