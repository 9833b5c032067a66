//! Rate limits, counted in the store so that they hold over all gateways.

use std::{net::IpAddr, time::Duration};

use crate::{
    context::Context,
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Code, Result},
    store::Batch,
};

const WINDOW: Duration = Duration::from_secs(60);

/// Where a request came from, once trusted proxies are looked through.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub address: IpAddr,
    pub is_exempt: bool,
}

impl Origin {
    /// One subscriber has a whole IPv6 /64.
    fn subscriber(self) -> String {
        match self.address {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
        }
    }
}

/// For what anyone can try: logging in, and guessing a code.
pub async fn charge_address(cx: &Context, origin: Origin) -> Result<()> {
    if origin.is_exempt {
        return Ok(());
    }
    charge(cx, format!("limit:address:{}", origin.subscriber()), cx.config.limits.logins_per_minute).await
}

pub async fn charge_player(cx: &Context, player: PlayerId, origin: Origin) -> Result<()> {
    if origin.is_exempt {
        return Ok(());
    }
    match charge(cx, format!("limit:player:{player}"), cx.config.limits.requests_per_minute).await {
        // A known player's saved data needs only the database, so it stays open while the store is down.
        Err(problem) if problem.code == Code::Unavailable => Ok(()),
        verdict => verdict,
    }
}

async fn charge(cx: &Context, key: String, limit: u32) -> Result<()> {
    let tally = cx.store.ask(Purpose::Limit, |batch| batch.increment(key, WINDOW)).await?;
    if tally.count <= limit.into() {
        return Ok(());
    }
    cx.metrics.rate_limited.inc();
    Err(Code::RateLimited.because("too many requests").retry_after(tally.expires_in))
}

/// A try at one name's password. The tighter limit is per address, so that one stranger cannot lock the owner out.
pub struct PasswordAttempt {
    keys: [String; 2],
}

impl PasswordAttempt {
    /// Counts before the password is checked, so that tries made in parallel gain nothing.
    pub async fn begin(cx: &Context, name_key: &str, origin: Origin) -> Result<Self> {
        // Signed, because people type passwords into the name's box.
        let from_anywhere = format!("limit:password:{}", cx.signer.sign(&["name", name_key]));
        let from_address = format!("{from_anywhere}:{}", origin.subscriber());
        let limit = cx.config.limits.password_attempts_per_minute;
        // One after the other, so that a try refused for its address does not count against everyone else.
        charge(cx, from_address.clone(), limit).await?;
        charge(cx, from_anywhere.clone(), limit.saturating_mul(10)).await?;
        Ok(Self { keys: [from_address, from_anywhere] })
    }

    pub async fn succeeded(self, cx: &Context) -> Result<()> {
        let mut batch = Batch::default();
        self.keys.into_iter().for_each(|key| batch.delete(key));
        cx.store.run(Purpose::Limit, batch).await.map(drop)
    }
}
