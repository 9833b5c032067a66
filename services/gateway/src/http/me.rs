//! A player's own account.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, NoContent},
};
use serde::{Deserialize, Serialize};
use tickwire_proto::CloseReason;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Cx, Routes,
    auth::{DeviceLogin, PasswordLogin, ProviderLogin},
    body::{self, Body},
    callers::{RecentLogin, Visitor},
    extract::{PageQuery, Path, Query},
};
use crate::{
    accounts::{self, Account, Identity, IdentitySummary, SavedData, Tokens},
    admission,
    context::Context,
    json_object::JsonObject,
    limits::{self, AddressLimit, Origin},
    moment::Moment,
    parties,
    player_id::PlayerId,
    problem::{Code, Result},
    results::{self, Match, Rating},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_profile, delete_account))
        .routes(routes!(add_identity))
        .routes(routes!(remove_identity))
        .routes(routes!(change_password))
        .routes(routes!(list_matches))
        .routes(routes!(get_data, put_data))
}

#[derive(Serialize, ToSchema)]
struct Profile {
    player_id: PlayerId,
    /// `null` for an account without a password.
    name: Option<String>,
    created_at: Moment,
    identities: Vec<IdentitySummary>,
    ratings: Vec<Rating>,
}

/// The account, its identities and its ratings.
#[utoipa::path(get, path = "/v1/me", security(("player" = [])), responses((status = OK, body = Profile)))]
async fn get_profile(State(cx): Cx, account: Account) -> Result<Json<Profile>> {
    Ok(Json(Profile {
        player_id: account.id,
        name: account.name,
        created_at: accounts::find(&cx, account.id).await?.created_at,
        identities: accounts::identities(&cx, account.id).await?,
        ratings: results::ratings(&cx, account.id).await?,
    }))
}

/// Deletes the account for good. It needs a recent login.
#[utoipa::path(delete, path = "/v1/me", security(("player" = [])), responses((status = NO_CONTENT)))]
async fn delete_account(State(cx): Cx, RecentLogin(account): RecentLogin) -> Result<NoContent> {
    // The account goes last, since the call cannot be repeated after that.
    admission::evict(&cx, account.id, CloseReason::Left, "").await?;
    parties::leave(&cx, account.id).await?;
    accounts::delete(&cx, account.id).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum NewIdentity {
    Password(PasswordLogin),
    Device(DeviceLogin),
    Provider(ProviderLogin),
}

/// Adds another way into the account. It needs a recent login.
#[utoipa::path(
    post, path = "/v1/me/identities", security(("player" = [])), request_body = NewIdentity,
    responses((status = NO_CONTENT)),
)]
async fn add_identity(
    State(cx): Cx,
    RecentLogin(account): RecentLogin,
    origin: Origin,
    Body(new): Body<NewIdentity>,
) -> Result<NoContent> {
    let identity = match new {
        NewIdentity::Password(new) => {
            limits::charge_address(&cx, origin, AddressLimit::Logins).await?;
            accounts::add_password(&cx, &account, &new.name, &new.password, origin).await?;
            return Ok(NoContent);
        }
        NewIdentity::Device(new) => Identity::device(&new.device_id)?,
        NewIdentity::Provider(new) => cx.providers.verify(&new.token).await?,
    };
    accounts::link(&cx, account.id, &identity, Some(&account.login)).await?;
    Ok(NoContent)
}

/// Removes a way into the account, such as a lost phone, and ends the logins that it made. It needs a recent login.
#[utoipa::path(
    delete, path = "/v1/me/identities/{id}", security(("player" = [])), params(("id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_identity(
    State(cx): Cx,
    RecentLogin(account): RecentLogin,
    Path(id): Path<String>,
) -> Result<NoContent> {
    let ended = accounts::unlink(&cx, account.id, &id).await?;
    admission::end_sessions(&cx, ended).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
struct PasswordChange {
    current_password: String,
    new_password: String,
}

/// Changes the password. Every login and live session ends, other devices are shut out, and the reply starts a new
/// login.
#[utoipa::path(
    put, path = "/v1/me/password", security(("player" = [])), request_body = PasswordChange,
    responses((status = OK, body = Tokens)),
)]
async fn change_password(
    State(cx): Cx,
    account: Account,
    Visitor(origin): Visitor,
    Body(change): Body<PasswordChange>,
) -> Result<Json<Tokens>> {
    let (ended, tokens) =
        accounts::change_password(&cx, &account, &change.current_password, &change.new_password, origin).await?;
    admission::end_sessions(&cx, ended).await?;
    Ok(Json(tokens))
}

#[derive(Serialize, ToSchema)]
pub struct MatchPage {
    matches: Vec<Match>,
    next_cursor: Option<String>,
}

impl MatchPage {
    pub async fn of(cx: &Context, player: PlayerId, page: PageQuery) -> Result<Json<Self>> {
        let page = results::history(cx, player, &page.paging(20, 100)?).await?;
        Ok(Json(Self { matches: page.items, next_cursor: page.next_cursor }))
    }
}

/// The player's matches, newest first, up to 100 a page.
#[utoipa::path(
    get, path = "/v1/me/matches", security(("player" = [])), params(PageQuery),
    responses((status = OK, body = MatchPage)),
)]
async fn list_matches(State(cx): Cx, account: Account, Query(page): Query<PageQuery>) -> Result<Json<MatchPage>> {
    MatchPage::of(&cx, account.id, page).await
}

/// The player's saved data. Its version is also the `ETag`.
#[utoipa::path(get, path = "/v1/me/data", security(("player" = [])), responses((status = OK, body = SavedData)))]
async fn get_data(State(cx): Cx, account: Account) -> Result<impl IntoResponse> {
    accounts::saved_data(&cx, account.id).await.map(with_etag)
}

/// Unknown fields are refused, so that a client which sends `server` learns that it cannot write it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClientData {
    /// At most 64 KiB.
    client: JsonObject,
}

/// Replaces the client's part of the saved data, if nothing has changed since the version in `If-Match`.
#[utoipa::path(
    put, path = "/v1/me/data", security(("player" = [])), request_body = ClientData,
    params(("If-Match" = String, Header, description = "The version that was read, in double quotes, or * for any")),
    responses((status = OK, body = SavedData)),
)]
async fn put_data(
    State(cx): Cx,
    account: Account,
    headers: HeaderMap,
    Body(data): Body<ClientData>,
) -> Result<impl IntoResponse> {
    accounts::write_client_data(&cx, account.id, required_version(&headers)?, data.client).await.map(with_etag)
}

/// `None` for `*`. Of a list, only the latest can still be the version.
fn required_version(headers: &HeaderMap) -> Result<Option<i64>> {
    let missing = || Code::VersionRequired.because("send If-Match with the version that you read");
    let tags = headers.get(header::IF_MATCH).ok_or_else(missing)?.to_str().unwrap_or_default();
    if tags == "*" {
        return Ok(None);
    }
    // A proxy that compresses replies marks their tags as weak.
    let version = |tag: &str| body::whole_number(tag.trim().trim_start_matches("W/").trim_matches('"'));
    let latest = tags.split(',').filter_map(version).max();
    latest.map(Some).ok_or_else(|| Code::InvalidRequest.because("If-Match must be a version, such as \"3\""))
}

fn with_etag(data: SavedData) -> impl IntoResponse {
    ([(header::ETAG, format!("\"{}\"", data.version))], Json(data))
}
