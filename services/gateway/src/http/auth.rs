//! Logging in and out.

use axum::{Json, extract::State, response::NoContent};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Cx, Routes, callers::Visitor, extract::Body};
use crate::{
    accounts::{self, Identity, Tokens},
    problem::Result,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(log_in_as_guest))
        .routes(routes!(register))
        .routes(routes!(log_in))
        .routes(routes!(log_in_with_provider))
        .routes(routes!(refresh))
        .routes(routes!(log_out))
}

#[derive(Deserialize, ToSchema)]
pub struct DeviceLogin {
    /// A secret of 16 to 128 characters. Make it at random: hardware ids collide.
    pub device_id: String,
}

#[derive(Deserialize, ToSchema)]
pub struct PasswordLogin {
    /// 1 to 32 characters, unique in any letter case.
    pub name: String,
    /// 8 to 256 characters.
    pub password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct ProviderLogin {
    /// A JWT from a configured identity provider.
    pub token: String,
}

#[derive(Deserialize, ToSchema)]
struct RefreshRequest {
    refresh_token: String,
}

/// Logs in by device id. The first use makes the account.
#[utoipa::path(post, path = "/v1/auth/guest", request_body = DeviceLogin, responses((status = OK, body = Tokens)))]
async fn log_in_as_guest(State(cx): Cx, _: Visitor, Body(login): Body<DeviceLogin>) -> Result<Json<Tokens>> {
    accounts::sign_in(&cx, &Identity::device(&login.device_id)?).await.map(Json)
}

/// Makes an account with a name and password.
#[utoipa::path(post, path = "/v1/auth/register", request_body = PasswordLogin, responses((status = OK, body = Tokens)))]
async fn register(State(cx): Cx, _: Visitor, Body(login): Body<PasswordLogin>) -> Result<Json<Tokens>> {
    accounts::register(&cx, &login.name, &login.password).await.map(Json)
}

/// Logs in by name and password.
#[utoipa::path(post, path = "/v1/auth/login", request_body = PasswordLogin, responses((status = OK, body = Tokens)))]
async fn log_in(State(cx): Cx, Visitor(origin): Visitor, Body(login): Body<PasswordLogin>) -> Result<Json<Tokens>> {
    accounts::log_in(&cx, &login.name, &login.password, origin).await.map(Json)
}

/// Logs in with an identity provider's JWT. The first use makes the account.
#[utoipa::path(post, path = "/v1/auth/provider", request_body = ProviderLogin, responses((status = OK, body = Tokens)))]
async fn log_in_with_provider(State(cx): Cx, _: Visitor, Body(login): Body<ProviderLogin>) -> Result<Json<Tokens>> {
    accounts::sign_in(&cx, &cx.providers.verify(&login.token).await?).await.map(Json)
}

/// Trades a refresh token for new tokens. A repeat gets the same successor; an older token ends the login.
#[utoipa::path(post, path = "/v1/auth/refresh", request_body = RefreshRequest, responses((status = OK, body = Tokens)))]
async fn refresh(State(cx): Cx, _: Visitor, Body(request): Body<RefreshRequest>) -> Result<Json<Tokens>> {
    accounts::refresh(&cx, &request.refresh_token).await.map(Json)
}

/// Ends a login.
#[utoipa::path(post, path = "/v1/auth/logout", request_body = RefreshRequest, responses((status = NO_CONTENT)))]
async fn log_out(State(cx): Cx, _: Visitor, Body(request): Body<RefreshRequest>) -> Result<NoContent> {
    accounts::log_out(&cx, &request.refresh_token).await?;
    Ok(NoContent)
}
