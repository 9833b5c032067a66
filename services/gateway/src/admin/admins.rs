//! Giving staff tokens of their own, and taking them back.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Admin, Owner, Routes};
use crate::{
    database::Database,
    http::{Body, PageQuery, Path, Query},
    problem::{Code, Result},
    staff::{
        Role,
        admins::{self, NamedAdmin, NewAdmin},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_admins, create_admin))
        .routes(routes!(revoke_admin))
}

#[derive(Serialize, ToSchema)]
struct AdminPage {
    admins: Vec<NamedAdmin>,
    next_cursor: Option<String>,
}

/// The named admins, revoked ones too, newest first, up to 1,000 a page.
#[utoipa::path(
    get, path = "/admin/v1/admins", security(("admin" = ["owner"])), params(PageQuery),
    responses((status = OK, body = AdminPage)),
)]
async fn list_admins(
    State(database): State<Arc<Database>>,
    _: Admin<Owner>,
    Query(page): Query<PageQuery>,
) -> Result<Json<AdminPage>> {
    let page = admins::list(&database, &page.paging(100, 1_000)?).await?;
    Ok(Json(AdminPage {
        admins: page.items,
        next_cursor: page.next_cursor,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Appointment {
    /// What the audit log calls them. Up to 64 characters, and no other admin's.
    name: String,
    role: Role,
}

/// Makes an admin. Their token is in this reply, and is never shown again.
#[utoipa::path(
    post, path = "/admin/v1/admins", security(("admin" = ["owner"])), request_body = Appointment,
    responses((status = OK, body = NewAdmin)),
)]
async fn create_admin(
    State(database): State<Arc<Database>>,
    admin: Admin<Owner>,
    Body(appointment): Body<Appointment>,
) -> Result<Json<NewAdmin>> {
    let new = NewAdmin::new(&appointment.name, appointment.role)?;
    let detail = json!({ "name": new.name, "role": appointment.role });
    admin
        .audited("create_admin", &new.id, detail, new.insert(&database))
        .await?;
    Ok(Json(new))
}

/// Revokes an admin's token, at once and for good.
#[utoipa::path(
    delete, path = "/admin/v1/admins/{id}", security(("admin" = ["owner"])), params(("id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn revoke_admin(
    State(database): State<Arc<Database>>,
    admin: Admin<Owner>,
    Path(id): Path<String>,
) -> Result<NoContent> {
    let revoked = admins::find(&database, &id).await?;
    let revoked = revoked.ok_or_else(|| Code::NotFound.because("no admin has that id"))?;
    let detail = json!({ "name": revoked.name });
    admin
        .change("revoke_admin", &id, detail, admins::revoke(&database, &id))
        .await
}
