//! Everyone's matches.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    database::Database,
    http::{PageQuery, Path, Query},
    problem::Result,
    results::{self, Match, MatchPage},
    staff::Observer,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_all_matches))
        .routes(routes!(get_match))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MatchQuery {
    mode: Option<String>,
}

/// Matches, newest first, up to 100 a page.
#[utoipa::path(
    get, path = "/admin/v1/matches", security(("admin" = [])), params(MatchQuery, PageQuery),
    responses((status = OK, body = MatchPage)),
)]
async fn list_all_matches(
    State(database): State<Arc<Database>>,
    _: Observer,
    Query(query): Query<MatchQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<MatchPage>> {
    let paging = page.paging(20, 100)?;
    let page = results::all_matches(&database, query.mode.as_deref(), &paging).await?;
    Ok(Json(page.into()))
}

/// One match.
#[utoipa::path(
    get, path = "/admin/v1/matches/{id}", security(("admin" = [])), params(("id" = String, Path)),
    responses((status = OK, body = Match)),
)]
async fn get_match(
    State(database): State<Arc<Database>>,
    _: Observer,
    Path(id): Path<String>,
) -> Result<Json<Match>> {
    results::find_match(&database, &id).await.map(Json)
}
