//! Whom a limit counts a request against.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
};

use axum::{extract::FromRequestParts, http::request::Parts};

use crate::problem::{Problem, Result};

tokio::task_local! {
    static CALLER: Subscriber;
}

/// Where a request came from, once trusted proxies are looked through.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub address: IpAddr,
    pub is_exempt: bool,
}

impl Origin {
    pub fn subscriber(self) -> Subscriber {
        self.address.into()
    }

    /// No player on the internet has such an address, but a forwarder in front of the gateway does.
    pub fn is_private(self) -> bool {
        match self.address {
            IpAddr::V4(address) => {
                address.is_private() || address.is_loopback() || address.is_link_local()
            }
            IpAddr::V6(address) => address.is_unique_local() || address.is_loopback(),
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Origin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts
            .extensions
            .get()
            .copied()
            .ok_or_else(|| Problem::internal("a request has no origin"))
    }
}

/// An IPv4 address, or the IPv6 /64 that one subscriber has whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subscriber(IpAddr);

impl Subscriber {
    /// Runs `work` on this subscriber's behalf.
    pub fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CALLER.scope(self, work)
    }

    /// `None` for work that a game server or a timer asked for.
    pub fn current() -> Option<Self> {
        CALLER.try_with(|caller| *caller).ok()
    }
}

impl From<IpAddr> for Subscriber {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(_) => Self(address),
            IpAddr::V6(address) => Self(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
        }
    }
}

impl fmt::Display for Subscriber {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
