//! A calling player. A handler states whom it serves by taking one of these.

use std::sync::Arc;

use axum::{
    extract::{FromRef, FromRequestParts},
    http::request::Parts,
};

use super::{Account, Accounts, Claims, authenticate};
use crate::{
    http::bearer,
    limits::Origin,
    moment::Moment,
    problem::{Problem, Result},
};

/// A good access token, with neither its login checked nor a limit charged.
impl<S: Send + Sync> FromRequestParts<S> for Claims
where
    Arc<Accounts>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        Arc::<Accounts>::from_ref(state)
            .access_tokens
            .verify(bearer(parts)?)
    }
}

/// A player who is logged in, not banned, and within their limit.
impl<S: Send + Sync> FromRequestParts<S> for Account
where
    Arc<Accounts>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let accounts = Arc::<Accounts>::from_ref(state);
        let claims = Claims::from_request_parts(parts, state).await?;
        let origin = Origin::from_request_parts(parts, state).await?;
        accounts.rates.charge_player(claims.player, origin).await?;
        authenticate(&accounts.database, &claims).await
    }
}

/// Such a player, who showed a credential for this login a short while ago.
pub struct RecentLogin(pub Account);

impl<S: Send + Sync> FromRequestParts<S> for RecentLogin
where
    Arc<Accounts>: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let account = Account::from_request_parts(parts, state).await?;
        account.check_recent_login(Arc::<Accounts>::from_ref(state).recent_login, Moment::now())?;
        Ok(Self(account))
    }
}
