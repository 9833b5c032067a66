//! The routes by which players log in and keep their account, and by which a studio's backend
//! vouches for them.
//!
//! They are apart from `accounts` because ending a login or an account also reaches seats and
//! parties.

mod backend;
mod login;
mod me;

use std::sync::Arc;

use axum::extract::FromRef;
use utoipa_axum::router::OpenApiRouter;

use crate::{
    accounts::Accounts, database::Database, erasure::Eraser, limits::RateLimits, seats::Seats,
    staff::StaffTokens,
};

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub accounts: Arc<Accounts>,
    pub database: Arc<Database>,
    pub rates: Arc<RateLimits>,
    pub staff: Arc<StaffTokens>,
    pub seats: Arc<Seats>,
    pub eraser: Arc<Eraser>,
}

type Routes = OpenApiRouter<RouteState>;

pub fn routes() -> Routes {
    login::routes().merge(me::routes()).merge(backend::routes())
}
