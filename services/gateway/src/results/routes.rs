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
    leaderboards::{self, Board, BoardFilter, seasons::Season},
};
use crate::{
    accounts::{Account, Accounts},
    database::Database,
    http::{self, PageQuery, Path, Query},
    limits::{AddressLimit, Origin, RateLimits},
    page::Page,
    player_id::PlayerId,
    problem::{Code, Result},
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
        Ok(Json(page.into()))
    }
}

impl From<Page<Match>> for MatchPage {
    fn from(page: Page<Match>) -> Self {
        Self {
            matches: page.items,
            next_cursor: page.next_cursor,
        }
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
pub struct BoardQuery {
    /// Only this board. Without it, the first 32 by name.
    board: Option<String>,
    /// Entries on each board: 10 by default, and at most 100.
    #[param(value_type = Option<usize>)]
    limit: Option<f64>,
    /// A season that has begun, counted from 1. Without it, the current one.
    #[param(value_type = Option<u32>)]
    season: Option<f64>,
    /// A player's id, to get the entries around theirs. A board that they are not on has none.
    #[param(value_type = Option<String>)]
    around: Option<PlayerId>,
    /// A board's `next_cursor`. It stands in for `board`, `season` and `around`.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Leaderboards {
    mode: String,
    #[serde(flatten)]
    season: Season,
    boards: Vec<Board>,
}

impl Leaderboards {
    pub async fn read(database: &Database, mode: String, query: BoardQuery) -> Result<Json<Self>> {
        if query.season.is_some_and(|season| season.fract() != 0.0) {
            return Err(Code::InvalidRequest.because("season must be a whole number"));
        }
        let filter = BoardFilter {
            board: query.board,
            season: query.season.map(|season| season as u32),
            cursor: query.cursor,
            around: query.around,
            limit: http::limit(query.limit, 10, 100)?,
        };
        let (season, boards) = leaderboards::boards(database, &mode, filter).await?;
        Ok(Json(Self {
            mode,
            season,
            boards,
        }))
    }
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
    let work = Leaderboards::read(&database, mode, query);
    rates.within(origin, AddressLimit::Reads, work).await
}
