//! Routes for a studio's own backend, which vouches for ids that it has checked itself.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    accounts::{self, Accounts, Identity, Tokens},
    database::Database,
    http::{Body, Path},
    player_id::PlayerId,
    problem::Result,
    staff::Backend,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(log_in_external))
        .routes(routes!(link_external))
}

#[derive(Deserialize, ToSchema)]
struct ExternalId {
    /// A name of the studio's choosing, such as `steam`. Up to 64 characters.
    provider: String,
    /// Up to 255 characters.
    external_id: String,
}

/// Logs a player in by an external id. The first use makes the account.
#[utoipa::path(
    post, path = "/backend/v1/login", security(("backend" = [])), request_body = ExternalId,
    responses((status = OK, body = Tokens)),
)]
async fn log_in_external(
    State(accounts): State<Arc<Accounts>>,
    _: Backend,
    Body(id): Body<ExternalId>,
) -> Result<Json<Tokens>> {
    accounts::sign_in(
        &accounts,
        &Identity::external(&id.provider, &id.external_id)?,
        None,
    )
    .await
    .map(Json)
}

/// Links an external id to an account.
#[utoipa::path(
    post, path = "/backend/v1/players/{id}/identities", security(("backend" = [])), params(("id" = String, Path)),
    request_body = ExternalId, responses((status = NO_CONTENT)),
)]
async fn link_external(
    State(database): State<Arc<Database>>,
    _: Backend,
    Path(player): Path<PlayerId>,
    Body(id): Body<ExternalId>,
) -> Result<NoContent> {
    accounts::link(
        &database,
        player,
        &Identity::external(&id.provider, &id.external_id)?,
        None,
    )
    .await?;
    Ok(NoContent)
}
