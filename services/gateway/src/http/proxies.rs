//! Finds a request's origin through the proxies that the operator trusts, and warns of those that
//! hide it.

use std::net::{IpAddr, SocketAddr};

use axum::http::{HeaderMap, header, uri::Authority};

use crate::{
    config::{Config, Network},
    limits::Origin,
    outage::Outage,
};

const FORWARDED_FOR: &str = "x-forwarded-for";

pub(super) struct Proxies {
    trusted: Vec<Network>,
    exempt: Vec<Network>,
    warnings: Outage,
}

impl Proxies {
    pub fn new(config: &Config) -> Self {
        Self {
            trusted: config.trusted_proxies.clone(),
            exempt: config.limits.exempt.clone(),
            warnings: Outage::default(),
        }
    }

    pub fn is_trusted(&self, address: IpAddr) -> bool {
        self.trusted.iter().any(|network| network.contains(address))
    }

    pub fn is_exempt(&self, address: IpAddr) -> bool {
        self.exempt.iter().any(|network| network.contains(address))
    }

    /// Walks back from the peer through trusted proxies. Whatever is further left in the header,
    /// the client wrote.
    pub fn origin(&self, peer: IpAddr, headers: &HeaderMap) -> Origin {
        let values = headers.get_all(FORWARDED_FOR).iter().rev();
        // As bytes, since a client that sent what is not ASCII would otherwise hide what the proxy
        // added.
        let mut hops = values
            .flat_map(|value| value.as_bytes().rsplit(|byte| *byte == b','))
            .map_while(parse_hop);
        let mut address = peer;
        let mut is_proxy = is_forwarded(headers);
        while self.is_trusted(address) {
            let Some(hop) = hops.next() else { break };
            address = hop;
            is_proxy = self.is_trusted(hop);
        }
        Origin {
            address,
            is_exempt: !is_proxy && self.is_exempt(address),
        }
    }

    pub fn warn_of_hidden_clients(&self, peer: IpAddr, path: &str, headers: &HeaderMap) {
        if is_forwarded(headers) && !self.is_trusted(peer) {
            let advice = "a proxy that is not in trusted_proxies forwarded a request, so its clients share one limit";
            return self.warnings.report(advice, peer);
        }
        // Monitors call from the proxy's host too, but they do not log in.
        let is_anonymous_login =
            path.starts_with("/v1/auth/") && !headers.contains_key(FORWARDED_FOR);
        let is_tunnelled = || peer.is_loopback() && !asks_for_loopback(headers);
        if is_anonymous_login && (self.is_trusted(peer) || is_tunnelled()) {
            let advice = "a login was forwarded without X-Forwarded-For, so all such players count as one address";
            self.warnings.report(advice, peer);
        }
    }
}

fn asks_for_loopback(headers: &HeaderMap) -> bool {
    let authority = headers
        .get(header::HOST)
        .and_then(|value| Authority::try_from(value.as_bytes()).ok());
    authority.is_none_or(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host == "localhost"
            || host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
    })
}

fn is_forwarded(headers: &HeaderMap) -> bool {
    [FORWARDED_FOR, "forwarded", "x-real-ip"]
        .into_iter()
        .any(|name| headers.contains_key(name))
}

fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop
        .parse()
        .or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip()));
    address.ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(trusted: &[&str], peer: &str, forwarded: &[&str]) -> (String, bool) {
        let config = Config {
            trusted_proxies: trusted.iter().map(|text| text.parse().unwrap()).collect(),
            ..Config::default()
        };
        let header = |value: &&str| {
            (
                FORWARDED_FOR.parse().unwrap(),
                value.as_bytes().try_into().unwrap(),
            )
        };
        let origin = Proxies::new(&config).origin(
            peer.parse().unwrap(),
            &forwarded.iter().map(header).collect(),
        );
        (origin.address.to_string(), origin.is_exempt)
    }

    #[test]
    fn only_what_trusted_proxies_wrote_is_believed() {
        let trusted = ["127.0.0.1", "10.0.0.0/8"];
        let client = ("203.0.113.9".to_owned(), false);
        assert_eq!(
            resolve(&trusted, "127.0.0.1", &["127.0.0.2, 203.0.113.9, 10.1.1.1"]),
            client
        );
        assert_eq!(
            resolve(&trusted, "127.0.0.1", &["127.0.0.2", "203.0.113.9:5000"]),
            client
        );
        assert_eq!(resolve(&trusted, "203.0.113.9", &["127.0.0.2"]), client);
        assert_eq!(
            resolve(&trusted, "127.0.0.1", &["Zoë, 203.0.113.9"]),
            client
        );
    }

    #[test]
    fn a_proxy_lends_nobody_its_exemption() {
        assert!(resolve(&[], "127.0.0.1", &[]).1);
        assert!(!resolve(&[], "127.0.0.1", &["203.0.113.9"]).1);
        assert!(!resolve(&["127.0.0.1"], "127.0.0.1", &["nonsense"]).1);
        assert!(!resolve(&["127.0.0.1"], "127.0.0.1", &["127.0.0.1"]).1);
    }
}
