//! Callers who hold one of the operator's tokens: admins, monitors, and a studio's own backend.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{FromRef, FromRequestParts},
    http::request::Parts,
};

use crate::{
    Secret,
    config::Config,
    crypto,
    http::bearer,
    limits::{Origin, TokenGuesses},
    problem::{Problem, Result},
};

pub struct StaffTokens {
    admin: Secret,
    reader: Secret,
    backend: Secret,
    guesses: TokenGuesses,
}

impl StaffTokens {
    pub fn new(config: &Config) -> Self {
        Self {
            admin: config.admin_token.clone(),
            reader: config.admin_read_token.clone().unwrap_or_default(),
            backend: config.backend_token.clone().unwrap_or_default(),
            guesses: TokenGuesses::default(),
        }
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

/// The holder of either admin token.
pub struct Observer {
    pub is_read_only: bool,
}

impl<S: Send + Sync> FromRequestParts<S> for Observer
where
    Arc<StaffTokens>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let tokens = Arc::<StaffTokens>::from_ref(state);
        let origin = Origin::from_request_parts(parts, state).await?;
        let token = bearer(parts)?;
        let is_admin = crypto::is_secret(&tokens.admin, token);
        let is_reader = crypto::is_secret(&tokens.reader, token);
        let matched = if is_admin {
            Some("admin")
        } else {
            is_reader.then_some("reader")
        };
        tokens.guesses.judge(origin, matched, Instant::now())?;
        Ok(Self {
            is_read_only: !is_admin,
        })
    }
}
