//! Whom a limit counts a request against.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
};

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
            IpAddr::V4(address) => address.is_private() || address.is_loopback() || address.is_link_local(),
            IpAddr::V6(address) => address.is_unique_local() || address.is_loopback(),
        }
    }
}

/// An IPv4 address, or the IPv6 /64 that one subscriber has whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subscriber(IpAddr);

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
