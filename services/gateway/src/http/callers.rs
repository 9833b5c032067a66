//! Who is calling. A handler states whom it serves by taking one of these.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::{HeaderMap, header, request::Parts},
};

use crate::{
    Secret,
    accounts::{self, Account, Claims},
    config::{Config, Network},
    context::Context,
    crypto,
    limits::{self, Origin},
    problem::{Code, Problem, Result},
};

const FORWARDED_FOR: &str = "x-forwarded-for";

impl FromRequestParts<Arc<Context>> for Origin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().ok_or_else(|| Problem::internal("no peer"))?;
        let peer = peer.ip().to_canonical();
        if is_forwarded(&parts.headers) && !is_in(&cx.config.trusted_proxies, peer) {
            let advice = "a proxy that is not in trusted_proxies forwarded a request, so its clients share one limit";
            cx.unlisted_proxy.report(advice, peer);
        }
        Ok(origin(&cx.config, peer, &parts.headers))
    }
}

fn is_forwarded(headers: &HeaderMap) -> bool {
    [FORWARDED_FOR, "forwarded", "x-real-ip"].into_iter().any(|name| headers.contains_key(name))
}

fn is_in(networks: &[Network], address: IpAddr) -> bool {
    networks.iter().any(|network| network.contains(address))
}

/// Walks back from the peer through trusted proxies. Whatever is further left in the header, the client wrote.
fn origin(config: &Config, peer: IpAddr, headers: &HeaderMap) -> Origin {
    let values = headers.get_all(FORWARDED_FOR).iter().rev().map(|value| value.to_str().unwrap_or_default());
    let mut hops = values.flat_map(|value| value.rsplit(',')).map_while(parse_hop);
    let mut address = peer;
    let mut is_proxy = is_forwarded(headers);
    while is_in(&config.trusted_proxies, address) {
        let Some(hop) = hops.next() else { break };
        address = hop;
        is_proxy = is_in(&config.trusted_proxies, hop);
    }
    Origin { address, is_exempt: !is_proxy && is_in(&config.limits.exempt, address) }
}

fn parse_hop(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip()));
    address.ok().map(|address: IpAddr| address.to_canonical())
}

fn bearer(parts: &Parts) -> Result<&str> {
    let value = parts.headers.get(header::AUTHORIZATION).and_then(|value| std::str::from_utf8(value.as_bytes()).ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Code::InvalidToken.because("send the header Authorization: Bearer TOKEN")),
    }
}

/// Anyone, within their address's limit.
pub struct Visitor(pub Origin);

impl FromRequestParts<Arc<Context>> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        let origin = Origin::from_request_parts(parts, cx).await?;
        limits::charge_address(cx, origin).await?;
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
        accounts::authenticate(cx, claims).await
    }
}

/// A studio's own backend.
pub struct Backend;

impl FromRequestParts<Arc<Context>> for Backend {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        if is(&cx.config.backend_token, bearer(parts)?) { Ok(Self) } else { Err(wrong_secret()) }
    }
}

/// The holder of either admin token.
pub struct Observer {
    pub is_read_only: bool,
}

impl FromRequestParts<Arc<Context>> for Observer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        match bearer(parts)? {
            token if crypto::is_secret(&cx.config.admin_token, token) => Ok(Self { is_read_only: false }),
            token if is(&cx.config.admin_read_token, token) => Ok(Self { is_read_only: true }),
            _ => Err(wrong_secret()),
        }
    }
}

/// The holder of the admin token that may change things.
pub struct Admin {
    pub address: IpAddr,
}

impl FromRequestParts<Arc<Context>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, cx: &Arc<Context>) -> Result<Self> {
        if Observer::from_request_parts(parts, cx).await?.is_read_only {
            return Err(Code::Forbidden.because("this token is read-only"));
        }
        Ok(Self { address: Origin::from_request_parts(parts, cx).await?.address })
    }
}

fn is(secret: &Option<Secret>, token: &str) -> bool {
    secret.as_ref().is_some_and(|secret| crypto::is_secret(secret, token))
}

fn wrong_secret() -> Problem {
    Code::InvalidToken.because("the token is wrong")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(trusted: &[&str], peer: &str, forwarded: &[&str]) -> (String, bool) {
        let config =
            Config { trusted_proxies: trusted.iter().map(|text| text.parse().unwrap()).collect(), ..Config::default() };
        let headers = forwarded.iter().map(|value| (FORWARDED_FOR.parse().unwrap(), value.parse().unwrap())).collect();
        let origin = origin(&config, peer.parse().unwrap(), &headers);
        (origin.address.to_string(), origin.is_exempt)
    }

    #[test]
    fn only_what_trusted_proxies_wrote_is_believed() {
        let trusted = ["127.0.0.1", "10.0.0.0/8"];
        let client = ("203.0.113.9".to_owned(), false);
        assert_eq!(resolve(&trusted, "127.0.0.1", &["127.0.0.2, 203.0.113.9, 10.1.1.1"]), client);
        assert_eq!(resolve(&trusted, "127.0.0.1", &["127.0.0.2", "203.0.113.9:5000"]), client);
        assert_eq!(resolve(&trusted, "203.0.113.9", &["127.0.0.2"]), client);
    }

    #[test]
    fn a_proxy_lends_nobody_its_exemption() {
        assert!(resolve(&[], "127.0.0.1", &[]).1);
        assert!(!resolve(&[], "127.0.0.1", &["203.0.113.9"]).1);
        assert!(!resolve(&["127.0.0.1"], "127.0.0.1", &["nonsense"]).1);
        assert!(!resolve(&["127.0.0.1"], "127.0.0.1", &["127.0.0.1"]).1);
    }
}
