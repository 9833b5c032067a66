//! Boards, their seasons, and the removal of scores.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Admin, Moderator, Operator, Routes, modes::known_modes};
use crate::{
    accounts,
    database::Database,
    expiry::Expiry,
    fleet::Fleet,
    http::{Body, LiteralQuery, Path, Query},
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Result},
    results::{
        BoardQuery, Leaderboards,
        leaderboards::{
            self, Schedule, ScoreFilter,
            seasons::{self, Season},
        },
    },
    staff::Observer,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(read_leaderboards))
        .routes(routes!(start_season))
        .routes(routes!(set_schedule, clear_schedule))
        .routes(routes!(remove_scores))
}

/// What players see of the mode's boards.
#[utoipa::path(
    get, path = "/admin/v1/leaderboards/{mode}", security(("admin" = [])), params(("mode" = String, Path), BoardQuery),
    responses((status = OK, body = Leaderboards)),
)]
async fn read_leaderboards(
    State(database): State<Arc<Database>>,
    _: Observer,
    Path(mode): Path<String>,
    Query(query): Query<BoardQuery>,
) -> Result<Json<Leaderboards>> {
    Leaderboards::read(&database, mode, query).await
}

async fn check_mode(database: &Database, fleet: &Fleet, mode: &str) -> Result<()> {
    if known_modes(database, fleet).await?.contains(mode) {
        return Ok(());
    }
    Err(Code::UnknownMode.because("no game server runs that mode, and it has no board"))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NextSeason {
    /// The number that it is to have. With it, a repeat of the call starts no further season.
    season: Option<u32>,
}

/// Starts the mode's next season now, with empty boards. The past ones are kept.
#[utoipa::path(
    post, path = "/admin/v1/leaderboards/{mode}/seasons", security(("admin" = ["operator"])),
    params(("mode" = String, Path)), request_body = NextSeason, responses((status = OK, body = Season)),
)]
async fn start_season(
    State(database): State<Arc<Database>>,
    State(expiry): State<Arc<Expiry>>,
    State(fleet): State<Arc<Fleet>>,
    admin: Admin<Operator>,
    Path(mode): Path<String>,
    Body(next): Body<NextSeason>,
) -> Result<Json<Season>> {
    check_mode(&database, &fleet, &mode).await?;
    let work = seasons::start_next(&database, &expiry, &mode, next.season);
    admin
        .audited("start_season", &mode, json!(next), work)
        .await?;
    seasons::find(&database, &mode, None, Moment::now())
        .await
        .map(Json)
}

/// Has the mode's seasons start by themselves.
#[utoipa::path(
    put, path = "/admin/v1/leaderboards/{mode}/schedule", security(("admin" = ["operator"])),
    params(("mode" = String, Path)), request_body = Schedule, responses((status = NO_CONTENT)),
)]
async fn set_schedule(
    State(database): State<Arc<Database>>,
    State(expiry): State<Arc<Expiry>>,
    State(fleet): State<Arc<Fleet>>,
    admin: Admin<Operator>,
    Path(mode): Path<String>,
    Body(schedule): Body<Schedule>,
) -> Result<NoContent> {
    check_mode(&database, &fleet, &mode).await?;
    schedule.check(Moment::now())?;
    let work = seasons::set_schedule(&database, &expiry, &mode, Some(&schedule));
    admin
        .change("set_schedule", &mode, json!(schedule), work)
        .await
}

/// Lets the current season run on, until one is started by hand.
#[utoipa::path(
    delete, path = "/admin/v1/leaderboards/{mode}/schedule", security(("admin" = ["operator"])),
    params(("mode" = String, Path)), responses((status = NO_CONTENT)),
)]
async fn clear_schedule(
    State(database): State<Arc<Database>>,
    State(expiry): State<Arc<Expiry>>,
    admin: Admin<Operator>,
    Path(mode): Path<String>,
) -> Result<NoContent> {
    let work = seasons::set_schedule(&database, &expiry, &mode, None);
    admin.change("clear_schedule", &mode, json!({}), work).await
}

/// Takes the player's scores off the boards: all of them, or those that the query picks.
#[utoipa::path(
    delete, path = "/admin/v1/players/{id}/scores", security(("admin" = ["moderator"])),
    params(("id" = String, Path), ScoreFilter), responses((status = NO_CONTENT)),
)]
async fn remove_scores(
    State(database): State<Arc<Database>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
    LiteralQuery(filter): LiteralQuery<ScoreFilter>,
) -> Result<NoContent> {
    accounts::find(&database, id).await?;
    let work = leaderboards::remove_scores(&database, id, &filter);
    admin.change("remove_scores", id, json!(filter), work).await
}
