//! A caller who needs no token, as a handler takes one.

use std::sync::Arc;

use axum::{
    extract::{FromRef, FromRequestParts},
    http::request::Parts,
};

use super::{AddressLimit, Origin, RateLimits};
use crate::problem::{Problem, Result};

impl<S: Send + Sync> FromRequestParts<S> for Origin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.get().copied().ok_or_else(|| Problem::internal("a request has no origin"))
    }
}

/// Anyone, within their address's limit on logins.
pub struct Visitor(pub Origin);

impl<S: Send + Sync> FromRequestParts<S> for Visitor
where
    Arc<RateLimits>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let origin = Origin::from_request_parts(parts, state).await?;
        Arc::<RateLimits>::from_ref(state).charge_address(origin, AddressLimit::Logins).await?;
        Ok(Self(origin))
    }
}
