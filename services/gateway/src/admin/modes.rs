//! Each mode's season and live settings.

use std::{collections::BTreeSet, sync::Arc};

use axum::{Json, extract::State, response::NoContent};
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;
use tickwire_proto::{AdjustModeRequest, ModeSettings};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Admin, Operator, Routes};
use crate::{
    database::Database,
    fleet::{Fleet, Server, Versions, call},
    http::{Path, Text},
    json_object::JsonObject,
    moment::Moment,
    problem::{Code, Result},
    results::leaderboards::{
        self, Schedule,
        seasons::{self, Season},
    },
    settings::LiveSettings,
    staff::Observer,
};

/// They ride on every answer to a heartbeat.
const SETTINGS_BYTES_MAX: usize = 8 * 1024;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_mode_statuses))
        .routes(routes!(adjust_mode, clear_mode_settings))
}

/// The modes that a server runs or that have boards.
pub(super) async fn known_modes(database: &Database, fleet: &Fleet) -> Result<BTreeSet<String>> {
    let with_boards = leaderboards::modes_with_boards(database).await?;
    Ok(with_boards.into_iter().chain(fleet.modes()).collect())
}

#[derive(Serialize, ToSchema)]
struct ModeStatusList {
    modes: Vec<ModeStatus>,
}

#[derive(Serialize, ToSchema)]
struct ModeStatus {
    name: String,
    /// What its rooms are given as they open. `null` for nothing.
    settings: Option<JsonObject>,
    /// The current season.
    #[serde(flatten)]
    season: Season,
    schedule: Option<Schedule>,
}

/// Each mode that a server runs, or that has boards or live settings.
#[utoipa::path(get, path = "/admin/v1/modes", security(("admin" = [])), responses((status = OK, body = ModeStatusList)))]
async fn list_mode_statuses(
    State(database): State<Arc<Database>>,
    State(fleet): State<Arc<Fleet>>,
    State(live_settings): State<Arc<LiveSettings>>,
    _: Observer,
) -> Result<Json<ModeStatusList>> {
    live_settings.refresh().await?;
    let mut names = known_modes(&database, &fleet).await?;
    names.extend(live_settings.modes.modes());
    let mut modes = Vec::new();
    for name in names {
        let settings = live_settings.modes.of(&name).unwrap_or_default();
        let settings = Some(settings.settings_json).filter(|json| !json.is_empty());
        modes.push(ModeStatus {
            settings: settings.as_deref().map(JsonObject::parse_or_quote),
            season: seasons::find(&database, &name, None, Moment::now()).await?,
            schedule: seasons::schedule_of(&database, &name).await?,
            name,
        });
    }
    Ok(Json(ModeStatusList { modes }))
}

/// Gives live settings to every room of the mode, and to each that opens later. They replace the
/// mode's earlier ones. The game reads them first, and may refuse them with a reason.
#[utoipa::path(
    put, path = "/admin/v1/modes/{mode}/settings", security(("admin" = ["operator"])), params(("mode" = String, Path)),
    request_body = JsonObject, responses((status = NO_CONTENT)),
)]
async fn adjust_mode(
    State(fleet): State<Arc<Fleet>>,
    State(live_settings): State<Arc<LiveSettings>>,
    admin: Admin<Operator>,
    Path(mode): Path<String>,
    Text(settings): Text,
) -> Result<NoContent> {
    if settings.len() > SETTINGS_BYTES_MAX {
        return Err(Code::TooLarge.because(format!(
            "a mode's live settings are at most {SETTINGS_BYTES_MAX} bytes"
        )));
    }
    fleet.check_mode(&mode, Versions::default()).await?;
    let work = async {
        check(&fleet, &mode, &settings).await?;
        save(&fleet, &live_settings, &mode, &settings).await
    };
    admin.change("adjust_mode", &mode, &settings, work).await
}

/// Lets the mode's new rooms open as they are configured. Open rooms stay as they are.
#[utoipa::path(
    delete, path = "/admin/v1/modes/{mode}/settings", security(("admin" = ["operator"])),
    params(("mode" = String, Path)), responses((status = NO_CONTENT)),
)]
async fn clear_mode_settings(
    State(fleet): State<Arc<Fleet>>,
    State(live_settings): State<Arc<LiveSettings>>,
    admin: Admin<Operator>,
    Path(mode): Path<String>,
) -> Result<NoContent> {
    let work = async {
        live_settings.refresh().await?;
        match live_settings.modes.of(&mode) {
            Some(_) => save(&fleet, &live_settings, &mode, "").await,
            None => Ok(()),
        }
    };
    admin
        .change("clear_mode_settings", &mode, json!({}), work)
        .await
}

/// Passes if some server's game takes the settings, and none refuses them.
async fn check(fleet: &Fleet, mode: &str, settings_json: &str) -> Result<()> {
    let settings = ModeSettings {
        mode: mode.into(),
        settings_json: settings_json.into(),
        ..Default::default()
    };
    let mut outcome = Err(Code::Unavailable.because("no game server of that mode answered"));
    for verdict in send_to_all(fleet, settings, true).await {
        match verdict {
            Ok(()) => outcome = Ok(()),
            Err(problem) if problem.code == Code::InvalidRequest => return Err(problem),
            Err(_) => {}
        }
    }
    outcome
}

async fn save(fleet: &Fleet, live_settings: &LiveSettings, mode: &str, json: &str) -> Result<()> {
    let settings = live_settings.modes.save(mode, json).await?;
    // A server that misses this gets the settings with its next heartbeat.
    send_to_all(fleet, settings, false).await;
    Ok(())
}

async fn send_to_all(fleet: &Fleet, settings: ModeSettings, check_only: bool) -> Vec<Result<()>> {
    let mut servers = fleet.live();
    servers.retain(|server| Versions::default().suit(&server.heartbeat, &settings.mode));
    let request = AdjustModeRequest {
        settings: Some(settings),
        check_only,
    };
    join_all(servers.iter().map(|server| send(server, request.clone()))).await
}

async fn send(server: &Server, request: AdjustModeRequest) -> Result<()> {
    call!(server.adjust_mode(request)).await.map(drop)
}
