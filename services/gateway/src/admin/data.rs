//! Players' saved data: its ledger, and commits by hand.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::{Admin, Moderator, Routes};
use crate::{
    accounts,
    commits::{Changes, Commits},
    database::Database,
    http::{Body, PageQuery, Path, Query},
    player_id::PlayerId,
    problem::Result,
    saved_data::ledger::{self, LedgerEntry},
    staff::Observer,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_ledger_entries))
        .routes(routes!(edit_player_data))
        .routes(routes!(undo_commit))
}

#[derive(Serialize, ToSchema)]
struct LedgerPage {
    entries: Vec<LedgerEntry>,
    next_cursor: Option<String>,
}

/// The commits that named a player, refused ones too, newest first, up to 100 a page.
#[utoipa::path(
    get, path = "/admin/v1/players/{id}/ledger", security(("admin" = [])), params(("id" = String, Path), PageQuery),
    responses((status = OK, body = LedgerPage)),
)]
async fn list_ledger_entries(
    State(database): State<Arc<Database>>,
    _: Observer,
    Path(id): Path<PlayerId>,
    Query(page): Query<PageQuery>,
) -> Result<Json<LedgerPage>> {
    accounts::find(&database, id).await?;
    let page = ledger::entries(&database, id, &page.paging(20, 100)?).await?;
    Ok(Json(LedgerPage {
        entries: page.items,
        next_cursor: page.next_cursor,
    }))
}

/// Changes the server's part of a player's data. After a 503, look in the ledger before repeating
/// it.
#[utoipa::path(
    post, path = "/admin/v1/players/{id}/data", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    request_body = Changes, responses((status = NO_CONTENT)),
)]
async fn edit_player_data(
    State(commits): State<Arc<Commits>>,
    State(database): State<Arc<Database>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
    Body(changes): Body<Changes>,
) -> Result<NoContent> {
    accounts::find(&database, id).await?;
    let detail = json!({ "label": changes.label });
    let name = admin.name.clone();
    let work = commits.edit(id, changes, &name);
    admin.change("edit_data", id, detail, work).await
}

/// Reverses a commit for every player in it. It is refused if any has since spent what it gave them
/// or changed what it set.
#[utoipa::path(
    post, path = "/admin/v1/commits/{id}/undo", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn undo_commit(
    State(commits): State<Arc<Commits>>,
    admin: Admin<Moderator>,
    Path(id): Path<Uuid>,
) -> Result<NoContent> {
    let id = id.to_string();
    let name = admin.name.clone();
    let work = commits.undo(&id, &name);
    admin.change("undo_commit", &id, json!({}), work).await
}
