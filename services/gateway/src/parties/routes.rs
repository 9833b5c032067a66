//! Parties.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRef, State},
    response::NoContent,
};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Parties, Party};
use crate::{
    accounts::{Account, Accounts},
    http::{Body, Path},
    limits::{Origin, RateLimits},
    player_id::PlayerId,
    problem::Result,
};

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub accounts: Arc<Accounts>,
    pub rates: Arc<RateLimits>,
    pub parties: Arc<Parties>,
}

type Routes = OpenApiRouter<RouteState>;

pub fn routes() -> Routes {
    let own = routes!(create_party, get_party, leave_party);
    Routes::new()
        .routes(own)
        .routes(routes!(join_party))
        .routes(routes!(remove_party_member))
}

/// Makes a party, or returns the one that the player is in.
#[utoipa::path(post, path = "/v1/party", security(("player" = [])), responses((status = OK, body = Party)))]
async fn create_party(
    State(parties): State<Arc<Parties>>,
    account: Account,
) -> Result<Json<Party>> {
    parties.create(&account).await.map(Json)
}

/// The player's party.
#[utoipa::path(get, path = "/v1/party", security(("player" = [])), responses((status = OK, body = Party)))]
async fn get_party(State(parties): State<Arc<Parties>>, account: Account) -> Result<Json<Party>> {
    parties.current(account.id).await.map(Json)
}

/// Leaves the party. If the leader leaves, the longest-standing member leads.
#[utoipa::path(delete, path = "/v1/party", security(("player" = [])), responses((status = NO_CONTENT)))]
async fn leave_party(State(parties): State<Arc<Parties>>, account: Account) -> Result<NoContent> {
    parties.leave(account.id).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
struct Invitation {
    /// In any letter case.
    code: String,
}

/// Joins a party, and leaves any other.
#[utoipa::path(
    post, path = "/v1/party/join", security(("player" = [])), request_body = Invitation,
    responses((status = OK, body = Party)),
)]
async fn join_party(
    State(rates): State<Arc<RateLimits>>,
    State(parties): State<Arc<Parties>>,
    account: Account,
    origin: Origin,
    Body(invite): Body<Invitation>,
) -> Result<Json<Party>> {
    rates
        .try_code(origin, parties.join(&account, &invite.code))
        .await
        .map(Json)
}

/// Lets the leader remove a member, who cannot join again.
#[utoipa::path(
    delete, path = "/v1/party/members/{player_id}", security(("player" = [])), params(("player_id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_party_member(
    State(parties): State<Arc<Parties>>,
    account: Account,
    Path(member): Path<PlayerId>,
) -> Result<NoContent> {
    parties.expel(account.id, member).await?;
    Ok(NoContent)
}
