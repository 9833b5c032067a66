//! Parties.

use axum::{Json, extract::State, response::NoContent};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Cx, Routes, body::Body, extract::Path};
use crate::{
    accounts::Account,
    limits::{self, Origin},
    parties::{self, Party},
    player_id::PlayerId,
    problem::Result,
};

pub fn routes() -> Routes {
    let own = routes!(create_party, get_party, leave_party);
    Routes::new().routes(own).routes(routes!(join_party)).routes(routes!(remove_party_member))
}

/// Makes a party, or returns the one that the player is in.
#[utoipa::path(post, path = "/v1/party", security(("player" = [])), responses((status = OK, body = Party)))]
async fn create_party(State(cx): Cx, account: Account) -> Result<Json<Party>> {
    parties::create(&cx, &account).await.map(Json)
}

/// The player's party.
#[utoipa::path(get, path = "/v1/party", security(("player" = [])), responses((status = OK, body = Party)))]
async fn get_party(State(cx): Cx, account: Account) -> Result<Json<Party>> {
    parties::current(&cx, account.id).await.map(Json)
}

/// Leaves the party. If the leader leaves, the longest-standing member leads.
#[utoipa::path(delete, path = "/v1/party", security(("player" = [])), responses((status = NO_CONTENT)))]
async fn leave_party(State(cx): Cx, account: Account) -> Result<NoContent> {
    parties::leave(&cx, account.id).await?;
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
    State(cx): Cx,
    account: Account,
    origin: Origin,
    Body(invite): Body<Invitation>,
) -> Result<Json<Party>> {
    limits::try_code(&cx, origin, parties::join(&cx, &account, &invite.code)).await.map(Json)
}

/// Lets the leader remove a member, who cannot join again.
#[utoipa::path(
    delete, path = "/v1/party/members/{player_id}", security(("player" = [])), params(("player_id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_party_member(State(cx): Cx, account: Account, Path(member): Path<PlayerId>) -> Result<NoContent> {
    parties::expel(&cx, account.id, member).await?;
    Ok(NoContent)
}
