//! A player's own reads and writes of their saved data.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRef, State},
    http::{HeaderMap, header},
    response::IntoResponse,
};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::SavedData;
use crate::{
    accounts::{Account, Accounts},
    database::Database,
    http::{self, Body},
    json_object::JsonObject,
    problem::{Code, Result},
};

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub accounts: Arc<Accounts>,
    pub database: Arc<Database>,
}

type Routes = OpenApiRouter<RouteState>;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_data, put_data))
}

/// The player's saved data. Its version is also the `ETag`.
#[utoipa::path(get, path = "/v1/me/data", security(("player" = [])), responses((status = OK, body = SavedData)))]
async fn get_data(
    State(database): State<Arc<Database>>,
    account: Account,
) -> Result<impl IntoResponse> {
    super::read(&database, account.id).await.map(with_etag)
}

/// Unknown fields are refused, so that a client which sends `server` learns that it cannot write
/// it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClientData {
    /// At most 64 KiB.
    client: JsonObject,
}

/// Replaces the client's part of the saved data, if nothing has changed since the version in
/// `If-Match`.
#[utoipa::path(
    put, path = "/v1/me/data", security(("player" = [])), request_body = ClientData,
    params(("If-Match" = String, Header, description = "The version that was read, in double quotes, or * for any")),
    responses((status = OK, body = SavedData)),
)]
async fn put_data(
    State(database): State<Arc<Database>>,
    account: Account,
    headers: HeaderMap,
    Body(data): Body<ClientData>,
) -> Result<impl IntoResponse> {
    super::write_client_data(
        &database,
        account.id,
        required_version(&headers)?,
        data.client,
    )
    .await
    .map(with_etag)
}

/// `None` for `*`. Of a list, only the latest can still be the version.
fn required_version(headers: &HeaderMap) -> Result<Option<i64>> {
    let missing = || Code::VersionRequired.because("send If-Match with the version that you read");
    let tags = headers
        .get(header::IF_MATCH)
        .ok_or_else(missing)?
        .to_str()
        .unwrap_or_default();
    if tags == "*" {
        return Ok(None);
    }
    // A proxy that compresses replies marks their tags as weak.
    let version =
        |tag: &str| http::whole_number(tag.trim().trim_start_matches("W/").trim_matches('"'));
    let latest = tags.split(',').filter_map(version).max();
    latest
        .map(Some)
        .ok_or_else(|| Code::InvalidRequest.because("If-Match must be a version, such as \"3\""))
}

fn with_etag(data: SavedData) -> impl IntoResponse {
    (
        [(header::ETAG, format!("\"{}\"", data.version))],
        Json(data),
    )
}
