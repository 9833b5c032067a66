//! A player's own account.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Routes,
    login::{DeviceLogin, PasswordLogin, ProviderLogin},
};
use crate::{
    accounts::{self, Account, Accounts, Identity, IdentitySummary, RecentLogin, Tokens},
    database::Database,
    erasure::Eraser,
    export::{self, Export},
    http::{Body, Path},
    limits::{AddressLimit, Origin, RateLimits},
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
    results::{self, Rating},
    seats::Seats,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_profile, delete_account))
        .routes(routes!(export_account))
        .routes(routes!(add_identity))
        .routes(routes!(remove_identity))
        .routes(routes!(change_password))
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
async fn get_profile(
    State(database): State<Arc<Database>>,
    account: Account,
) -> Result<Json<Profile>> {
    Ok(Json(Profile {
        player_id: account.id,
        name: account.name,
        created_at: accounts::find(&database, account.id).await?.created_at,
        identities: accounts::identities(&database, account.id).await?,
        ratings: results::ratings(&database, account.id).await?,
    }))
}

/// Deletes the account for good. It needs a recent login.
#[utoipa::path(delete, path = "/v1/me", security(("player" = [])), responses((status = NO_CONTENT)))]
async fn delete_account(
    State(eraser): State<Arc<Eraser>>,
    RecentLogin(account): RecentLogin,
) -> Result<NoContent> {
    eraser.erase(account.id).await?;
    Ok(NoContent)
}

/// All that is stored about the account. A player may ask three times a minute.
#[utoipa::path(get, path = "/v1/me/export", security(("player" = [])), responses((status = OK, body = Export)))]
async fn export_account(
    State(accounts): State<Arc<Accounts>>,
    State(database): State<Arc<Database>>,
    State(rates): State<Arc<RateLimits>>,
    account: Account,
    origin: Origin,
) -> Result<Json<Export>> {
    rates.charge_export(account.id, origin).await?;
    export::export(&database, &accounts, account.id)
        .await
        .map(Json)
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
    State(accounts): State<Arc<Accounts>>,
    State(database): State<Arc<Database>>,
    State(rates): State<Arc<RateLimits>>,
    RecentLogin(account): RecentLogin,
    origin: Origin,
    Body(new): Body<NewIdentity>,
) -> Result<NoContent> {
    let identity = match new {
        NewIdentity::Password(new) => {
            let work =
                accounts::add_password(&accounts, &account, &new.name, &new.password, origin);
            rates.within(origin, AddressLimit::Logins, work).await?;
            return Ok(NoContent);
        }
        NewIdentity::Device(new) => Identity::device(&new.device_id)?,
        NewIdentity::Provider(new) => accounts.providers.verify(&new.token).await?,
    };
    accounts::link(&database, account.id, &identity, Some(&account.login)).await?;
    Ok(NoContent)
}

/// Removes a way into the account, such as a lost phone, and ends the logins that it made. It needs
/// a recent login.
#[utoipa::path(
    delete, path = "/v1/me/identities/{id}", security(("player" = [])), params(("id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_identity(
    State(database): State<Arc<Database>>,
    State(seats): State<Arc<Seats>>,
    RecentLogin(account): RecentLogin,
    Path(id): Path<String>,
) -> Result<NoContent> {
    let ended = accounts::unlink(&database, account.id, &id).await?;
    seats.end_sessions(ended).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
struct PasswordChange {
    current_password: String,
    new_password: String,
    /// The caller's device, which stays linked. Without it, that is the device that made the
    /// caller's login, if any.
    device_id: Option<String>,
}

/// Changes the password. Every login and live session ends, other devices are shut out, and the
/// reply starts a new login.
#[utoipa::path(
    put, path = "/v1/me/password", security(("player" = [])), request_body = PasswordChange,
    responses((status = OK, body = Tokens)),
)]
async fn change_password(
    State(accounts): State<Arc<Accounts>>,
    State(rates): State<Arc<RateLimits>>,
    State(seats): State<Arc<Seats>>,
    account: Account,
    origin: Origin,
    Body(change): Body<PasswordChange>,
) -> Result<Json<Tokens>> {
    let PasswordChange {
        current_password,
        new_password,
        device_id,
    } = change;
    let device = device_id.as_deref().map(Identity::device).transpose()?;
    let work = accounts::change_password(
        &accounts,
        &account,
        &current_password,
        &new_password,
        origin,
        device.as_ref(),
    );
    let (ended, tokens) = rates.within(origin, AddressLimit::Logins, work).await?;
    seats.end_sessions(ended).await?;
    Ok(Json(tokens))
}
