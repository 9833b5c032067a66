//! The admin API. A handler that changes anything takes an [`Admin`] and does its work through [`Admin::change`].

mod fleet;
mod players;
mod rooms;

use axum::{Json, extract::State, response::NoContent};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Cx, Routes,
    callers::{Admin, Observer},
    extract::{PageQuery, Query},
};
use crate::{
    context::Context,
    operations::{self, AuditEntry, Change},
    problem::{Result, check_text},
};

/// The longest text that an admin can have shown to players.
const TEXT_MAX: usize = 500;

pub fn routes() -> Routes {
    let own = Routes::new().routes(routes!(get_access)).routes(routes!(list_audit_entries));
    own.merge(fleet::routes()).merge(rooms::routes()).merge(players::routes())
}

impl Admin {
    async fn change(
        self,
        cx: &Context,
        action: &'static str,
        target: impl ToString,
        detail: impl ToString,
        work: impl Future<Output = Result<()>>,
    ) -> Result<NoContent> {
        let detail = detail.to_string();
        let change = Change { action, target: target.to_string(), detail, address: self.origin.address };
        operations::audited(cx, change, work).await?;
        Ok(NoContent)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reason {
    /// Shown to the players. Up to 500 characters.
    #[serde(default)]
    reason: String,
}

impl Reason {
    fn checked(self) -> Result<String> {
        check_text("reason", &self.reason, 0, TEXT_MAX)?;
        Ok(self.reason)
    }
}

#[derive(Serialize, ToSchema)]
struct Access {
    read_only: bool,
}

/// What this token may do.
#[utoipa::path(get, path = "/admin/v1/access", security(("admin" = [])), responses((status = OK, body = Access)))]
async fn get_access(observer: Observer) -> Json<Access> {
    Json(Access { read_only: observer.is_read_only })
}

#[derive(Serialize, ToSchema)]
struct AuditPage {
    entries: Vec<AuditEntry>,
    next_cursor: Option<String>,
}

/// What admins have changed, newest first, up to 1,000 a page.
#[utoipa::path(
    get, path = "/admin/v1/audit", security(("admin" = [])), params(PageQuery),
    responses((status = OK, body = AuditPage)),
)]
async fn list_audit_entries(State(cx): Cx, _: Observer, Query(page): Query<PageQuery>) -> Result<Json<AuditPage>> {
    let page = operations::audit_trail(&cx, &page.paging(100, 1_000)?).await?;
    Ok(Json(AuditPage { entries: page.items, next_cursor: page.next_cursor }))
}
