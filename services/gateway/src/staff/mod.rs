//! Callers who hold a token from the operator: admins, monitors, and a studio's own backend.

pub mod admins;
mod role;

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{FromRef, FromRequestParts},
    http::request::Parts,
};

pub use self::role::Role;
use crate::{
    Secret,
    config::Config,
    crypto,
    database::Database,
    http::bearer,
    limits::{Origin, TokenGuesses},
    problem::{Problem, Result},
};

/// What the audit log calls the holders of the two configured tokens.
const ADMIN_TOKEN: &str = "admin_token";
const ADMIN_READ_TOKEN: &str = "admin_read_token";

pub struct StaffTokens {
    admin: Secret,
    reader: Secret,
    backend: Secret,
    guesses: TokenGuesses,
    database: Arc<Database>,
}

impl StaffTokens {
    pub fn new(config: &Config, database: Arc<Database>) -> Self {
        Self {
            admin: config.admin_token.clone(),
            reader: config.admin_read_token.clone().unwrap_or_default(),
            backend: config.backend_token.clone().unwrap_or_default(),
            guesses: TokenGuesses::default(),
            database,
        }
    }

    /// The configured tokens need no database, so that they work while it is down.
    async fn holder_of(&self, token: &str) -> Result<Option<Observer>> {
        let holder = |name: &str, role| Observer {
            name: name.into(),
            role,
        };
        if crypto::is_secret(&self.admin, token) {
            return Ok(Some(holder(ADMIN_TOKEN, Role::Owner)));
        }
        if crypto::is_secret(&self.reader, token) {
            return Ok(Some(holder(ADMIN_READ_TOKEN, Role::Viewer)));
        }
        let admin = admins::find_by_token(&self.database, token).await?;
        Ok(admin.map(|admin| holder(&admin.name, admin.role)))
    }
}

/// A studio's own backend.
pub struct Backend;

impl<S: Send + Sync> FromRequestParts<S> for Backend
where
    Arc<StaffTokens>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let tokens = Arc::<StaffTokens>::from_ref(state);
        let origin = Origin::from_request_parts(parts, state).await?;
        let matched = crypto::is_secret(&tokens.backend, bearer(parts)?).then_some("backend");
        tokens.guesses.judge(origin, matched, Instant::now())?;
        Ok(Self)
    }
}

/// An admin of any role.
pub struct Observer {
    pub name: String,
    pub role: Role,
}

impl<S: Send + Sync> FromRequestParts<S> for Observer
where
    Arc<StaffTokens>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let tokens = Arc::<StaffTokens>::from_ref(state);
        let origin = Origin::from_request_parts(parts, state).await?;
        let holder = tokens.holder_of(bearer(parts)?).await?;
        let matched = holder.as_ref().map(|admin| format!("admin {}", admin.name));
        tokens
            .guesses
            .judge(origin, matched.as_deref(), Instant::now())?;
        holder.ok_or_else(|| Problem::internal("a token that has no holder was accepted"))
    }
}
