//! Logging in and out.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    accounts::{self, Accounts, Identity, Refreshed, Tokens},
    http::Body,
    limits::{AddressLimit, Origin, RateLimits},
    player_id::PlayerId,
    problem::{Code, Result},
    seats::Seats,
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
    /// When logging in, the account that the device led to before. With it, no new account is made.
    player_id: Option<PlayerId>,
}

#[derive(Deserialize, ToSchema)]
pub struct PasswordLogin {
    /// 1 to 32 characters, unlike any other in any letter case.
    pub name: String,
    /// 8 to 256 characters.
    pub password: String,
    /// When logging in, this device's secret. Strangers' guesses cannot lock out a device that has
    /// been used before.
    device_id: Option<String>,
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

/// Logs in by device id. The first use makes the account. A device that was shut out gets
/// `sign_in_required`.
#[utoipa::path(post, path = "/v1/auth/guest", request_body = DeviceLogin, responses((status = OK, body = Tokens)))]
async fn log_in_as_guest(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    origin: Origin,
    Body(login): Body<DeviceLogin>,
) -> Result<Json<Tokens>> {
    let device = Identity::device(&login.device_id)?;
    let work = async {
        match login.player_id {
            Some(player) => accounts::sign_in_as(&accounts, player, &device, origin).await,
            None => accounts::sign_in(&accounts, &device, Some(origin)).await,
        }
    };
    rates
        .within(origin, AddressLimit::Logins, work)
        .await
        .map(Json)
}

/// Makes an account with a name and password.
#[utoipa::path(post, path = "/v1/auth/register", request_body = PasswordLogin, responses((status = OK, body = Tokens)))]
async fn register(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    origin: Origin,
    Body(login): Body<PasswordLogin>,
) -> Result<Json<Tokens>> {
    let work = accounts::register(&accounts, &login.name, &login.password, origin);
    rates
        .within(origin, AddressLimit::Logins, work)
        .await
        .map(Json)
}

/// Logs in by name and password.
#[utoipa::path(post, path = "/v1/auth/login", request_body = PasswordLogin, responses((status = OK, body = Tokens)))]
async fn log_in(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    origin: Origin,
    Body(login): Body<PasswordLogin>,
) -> Result<Json<Tokens>> {
    let device = login
        .device_id
        .as_deref()
        .map(Identity::device)
        .transpose()?;
    let work = accounts::log_in(
        &accounts,
        &login.name,
        &login.password,
        origin,
        device.as_ref(),
    );
    rates
        .within(origin, AddressLimit::Logins, work)
        .await
        .map(Json)
}

/// Logs in with an identity provider's JWT. The first use makes the account.
#[utoipa::path(post, path = "/v1/auth/provider", request_body = ProviderLogin, responses((status = OK, body = Tokens)))]
async fn log_in_with_provider(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    origin: Origin,
    Body(login): Body<ProviderLogin>,
) -> Result<Json<Tokens>> {
    let work = async {
        let identity = accounts.providers.verify(&login.token).await?;
        accounts::sign_in(&accounts, &identity, Some(origin)).await
    };
    rates
        .within(origin, AddressLimit::Logins, work)
        .await
        .map(Json)
}

/// Trades a refresh token for new tokens. A repeat gets the same successor; an older token ends the
/// login.
#[utoipa::path(post, path = "/v1/auth/refresh", request_body = RefreshRequest, responses((status = OK, body = Tokens)))]
async fn refresh(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    State(seats): State<Arc<Seats>>,
    origin: Origin,
    Body(request): Body<RefreshRequest>,
) -> Result<Json<Tokens>> {
    let work = accounts::refresh(&accounts, &request.refresh_token, origin);
    match rates.within(origin, AddressLimit::Refreshes, work).await? {
        Refreshed::Rotated(tokens) => return Ok(Json(tokens)),
        Refreshed::Refused(Some(ended)) => seats.end_sessions(ended).await?,
        Refreshed::Refused(None) => {}
    }
    Err(Code::InvalidRefreshToken.because("the refresh token is wrong, or its login has ended"))
}

/// Ends a login, and its live session.
#[utoipa::path(post, path = "/v1/auth/logout", request_body = RefreshRequest, responses((status = NO_CONTENT)))]
async fn log_out(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    State(seats): State<Arc<Seats>>,
    origin: Origin,
    Body(request): Body<RefreshRequest>,
) -> Result<NoContent> {
    let work = accounts::log_out(&accounts, &request.refresh_token);
    if let Some(ended) = rates.within(origin, AddressLimit::Refreshes, work).await? {
        seats.end_sessions(ended).await?;
    }
    Ok(NoContent)
}
