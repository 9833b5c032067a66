//! A player's matches, and the leaderboards.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRef, State},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    history::{self, Match},
    leaderboards::{self, Board},
};
use crate::{
    accounts::{Account, Accounts},
    database::Database,
    http::{self, PageQuery, Path, Query},
    limits::{AddressLimit, Origin, RateLimits},
    player_id::PlayerId,
    problem::Result,
};

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub accounts: Arc<Accounts>,
    pub database: Arc<Database>,
    pub rates: Arc<RateLimits>,
}

type Routes = OpenApiRouter<RouteState>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_matches))
        .routes(routes!(get_leaderboards))
}

#[derive(Serialize, ToSchema)]
pub struct MatchPage {
    matches: Vec<Match>,
    next_cursor: Option<String>,
}

impl MatchPage {
    pub async fn of(database: &Database, player: PlayerId, page: PageQuery) -> Result<Json<Self>> {
        let page = history::history(database, player, &page.paging(20, 100)?).await?;
        Ok(Json(Self {
            matches: page.items,
            next_cursor: page.next_cursor,
        }))
    }
}

/// The player's matches, newest first, up to 100 a page.
#[utoipa::path(
    get, path = "/v1/me/matches", security(("player" = [])), params(PageQuery),
    responses((status = OK, body = MatchPage)),
)]
async fn list_matches(
    State(database): State<Arc<Database>>,
    account: Account,
    Query(page): Query<PageQuery>,
) -> Result<Json<MatchPage>> {
    MatchPage::of(&database, account.id, page).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BoardQuery {
    /// Only this board. Without it, the first 32 by name.
    board: Option<String>,
    /// Entries on each board: 10 by default, and at most 100.
    #[param(value_type = Option<usize>)]
    limit: Option<f64>,
}

#[derive(Serialize, ToSchema)]
struct Leaderboards {
    mode: String,
    boards: Vec<Board>,
}

/// Each player's best score on the mode's boards.
#[utoipa::path(
    get, path = "/v1/leaderboards/{mode}", params(("mode" = String, Path), BoardQuery),
    responses((status = OK, body = Leaderboards)),
)]
async fn get_leaderboards(
    State(database): State<Arc<Database>>,
    State(rates): State<Arc<RateLimits>>,
    origin: Origin,
    Path(mode): Path<String>,
    Query(query): Query<BoardQuery>,
) -> Result<Json<Leaderboards>> {
    let work = leaderboards::boards(
        &database,
        &mode,
        query.board.as_deref(),
        http::limit(query.limit, 10, 100)?,
    );
    let boards = rates.within(origin, AddressLimit::Reads, work).await?;
    Ok(Json(Leaderboards { mode, boards }))
}
