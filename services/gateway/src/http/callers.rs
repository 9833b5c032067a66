//! Who is calling. A handler states whom it serves by taking one of these.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::FromRequestParts,
    http::{header, request::Parts},
};

use super::proxies;
use crate::{
    Secret,
    accounts::{self, Account, Claims},
    context::Context,
    crypto,
    limits::{self, AddressLimit, Origin},
    moment::Moment,
    problem::{Code, Problem, Result},
};

impl FromRequestParts<Arc<Context>> for Origin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<Context>) -> Result<Self> {
        parts.extensions.get().copied().ok_or_else(|| Problem::internal("a request has no origin"))
    }
}

fn bearer(parts: &Parts) -> Result<&str> {
    let value = parts.headers.get(header::AUTHORIZATION).and_then(|value| std::str::from_utf8(value.as_bytes()).ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Code::InvalidToken.because("send the header Authorization: Bearer TOKEN")),
    }
}

/// Anyone, within their address's limit on logins.
pub struct Visitor(pub Origin);

impl FromRequestParts<Arc<Context>> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let origin = Origin::from_request_parts(parts, cx).await?;
        proxies::warn_of_silent_forwarder(cx, origin, &parts.headers);
        limits::charge_address(cx, origin, AddressLimit::Logins).await?;
        Ok(Self(origin))
    }
}

/// A good access token, with neither its login checked nor a limit charged.
impl FromRequestParts<Arc<Context>> for Claims {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        cx.access_tokens.verify(bearer(parts)?)
    }
}

/// A player who is logged in, not banned, and within their limit.
impl FromRequestParts<Arc<Context>> for Account {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let claims = Claims::from_request_parts(parts, cx).await?;
        limits::charge_player(cx, claims.player, Origin::from_request_parts(parts, cx).await?).await?;
        accounts::authenticate(cx, &claims).await
    }
}

/// Such a player, who showed a credential for this login a short while ago.
pub struct RecentLogin(pub Account);

impl FromRequestParts<Arc<Context>> for RecentLogin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let account = Account::from_request_parts(parts, cx).await?;
        account.check_recent_login(cx.config.recent_login, Moment::now())?;
        Ok(Self(account))
    }
}

/// A studio's own backend.
pub struct Backend;

impl FromRequestParts<Arc<Context>> for Backend {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let matched = is(&cx.config.backend_token, bearer(parts)?).then_some("backend");
        cx.token_guesses.judge(Origin::from_request_parts(parts, cx).await?, matched, Instant::now())?;
        Ok(Self)
    }
}

/// The holder of either admin token.
pub struct Observer {
    pub is_read_only: bool,
}

impl FromRequestParts<Arc<Context>> for Observer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let token = bearer(parts)?;
        let is_admin = crypto::is_secret(&cx.config.admin_token, token);
        let matched = if is_admin { Some("admin") } else { is(&cx.config.admin_read_token, token).then_some("reader") };
        cx.token_guesses.judge(Origin::from_request_parts(parts, cx).await?, matched, Instant::now())?;
        Ok(Self { is_read_only: !is_admin })
    }
}

/// The holder of the admin token that may change things.
pub struct Admin {
    pub origin: Origin,
}

impl FromRequestParts<Arc<Context>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        if Observer::from_request_parts(parts, cx).await?.is_read_only {
            return Err(Code::Forbidden.because("this token is read-only"));
        }
        Ok(Self { origin: Origin::from_request_parts(parts, cx).await? })
    }
}

fn is(secret: &Option<Secret>, token: &str) -> bool {
    secret.as_ref().is_some_and(|secret| crypto::is_secret(secret, token))
}
