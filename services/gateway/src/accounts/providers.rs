//! Logging in with a JWT from an identity provider.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation, jwk::Jwk};
use serde::Deserialize;
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};

use super::Identity;
use crate::{
    config::{IdentityProvider, StartError},
    outage::Outage,
    problem::{Code, Problem, Result, check_text},
};

/// Keys are fetched again after this long, so that one which was withdrawn stops working.
const KEYS_LIFETIME: Duration = Duration::from_secs(600);
/// However many tokens name unknown keys, a provider is asked no more often than this.
const FETCH_PAUSE: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const KEYS_BYTES_MAX: usize = 256 * 1024;
/// Some providers' firewalls refuse a request that has none.
const USER_AGENT: &str = concat!("tickwire/", env!("CARGO_PKG_VERSION"));
/// Google's tokens carry either.
const GOOGLE_ISSUERS: [&str; 2] = ["https://accounts.google.com", "accounts.google.com"];

pub struct Providers(Vec<Provider>);

struct Provider {
    config: IdentityProvider,
    http: reqwest::Client,
    keys: std::sync::Mutex<Keys>,
    /// Held for the length of a fetch, which tokens with known keys do not wait for.
    fetching: Mutex<()>,
    outage: Outage,
}

#[derive(Default)]
struct Keys {
    keys: Vec<Jwk>,
    asked_at: Option<Instant>,
    is_unreachable: bool,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    sub: String,
}

impl Providers {
    pub fn new(configs: &[IdentityProvider]) -> Result<Self, StartError> {
        let provider = |config: &IdentityProvider| {
            let http = reqwest::Client::builder()
                .timeout(FETCH_TIMEOUT)
                .user_agent(USER_AGENT)
                .build();
            Ok(Provider {
                config: config.clone(),
                http: http.map_err(|error| StartError::unusable("identity_providers", error))?,
                keys: Default::default(),
                fetching: Mutex::default(),
                outage: Outage::default(),
            })
        };
        configs
            .iter()
            .map(provider)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub async fn verify(&self, token: &str) -> Result<Identity> {
        let header = jsonwebtoken::decode_header(token).map_err(refused)?;
        // A provider's keys are public, so anyone could use one as a shared secret.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(refused("it is not signed with a private key"));
        }
        // The issuer is read unchecked only to choose whose keys to check it with.
        let unchecked: Claims =
            jsonwebtoken::dangerous::insecure_decode_claims(token).map_err(refused)?;
        let mut outcome = Err(refused("its issuer is not configured"));
        for provider in self
            .0
            .iter()
            .filter(|provider| provider.issuers().contains(&unchecked.iss.as_str()))
        {
            outcome = provider.verify(token, &header).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Fetches keys again on a timer, so that a login with a known key never waits for its
    /// provider.
    pub async fn refresh_old_keys(&self) -> Result<()> {
        let is_due = |provider: &&Provider| {
            let known = crate::lock(&provider.keys);
            known.is_unreachable
                || known
                    .asked_at
                    .is_some_and(|at| at.elapsed() >= KEYS_LIFETIME)
        };
        let refreshes: Vec<_> = self
            .0
            .iter()
            .filter(is_due)
            .map(|provider| provider.refresh(Instant::now()))
            .collect();
        futures_util::future::join_all(refreshes).await;
        Ok(())
    }
}

impl Provider {
    fn issuers(&self) -> Vec<&str> {
        let issuer = self.config.issuer.as_str();
        if GOOGLE_ISSUERS.contains(&issuer) {
            GOOGLE_ISSUERS.into()
        } else {
            vec![issuer]
        }
    }

    async fn verify(&self, token: &str, header: &Header) -> Result<Identity> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&self.issuers());
        validation.set_audience(&[&self.config.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        validation.leeway = 5;
        let key = DecodingKey::from_jwk(&self.key(&header.kid).await?).map_err(refused)?;
        let claims: Claims = jsonwebtoken::decode(token, &key, &validation)
            .map_err(refused)?
            .claims;
        check_text("sub", &claims.sub, 1, 255).map_err(refused)?;
        Ok(Identity::named("provider", &self.config.name, &claims.sub))
    }

    async fn key(&self, id: &Option<String>) -> Result<Jwk> {
        if let Some(key) = crate::lock(&self.keys).find(id) {
            return Ok(key);
        }
        self.refresh(Instant::now()).await;
        let known = crate::lock(&self.keys);
        known.find(id).ok_or_else(|| match known.is_unreachable {
            true => Code::Unavailable.because("the identity provider's keys cannot be fetched"),
            false => refused("the provider does not publish its key"),
        })
    }

    /// Returns once the provider has been asked at or after `wanted_at`. If it does not answer, the
    /// old keys stay.
    async fn refresh(&self, wanted_at: Instant) {
        let _fetching = self.fetching.lock().await;
        let last_asked_at = crate::lock(&self.keys).asked_at;
        match last_asked_at {
            Some(at) if at >= wanted_at => return,
            Some(at) => sleep_until(at + FETCH_PAUSE).await,
            None => {}
        }
        let asked_at = Instant::now();
        let fetched = self.fetch().await;
        let mut known = crate::lock(&self.keys);
        known.asked_at = Some(asked_at);
        known.is_unreachable = fetched.is_err();
        match fetched {
            Ok(keys) => known.keys = keys,
            Err(error) => self.outage.report(
                &format!("the keys of {} cannot be fetched", self.config.name),
                error,
            ),
        }
    }

    async fn fetch(&self) -> Result<Vec<Jwk>, Box<dyn std::error::Error + Send + Sync>> {
        let mut response = self
            .http
            .get(&self.config.jwks_url)
            .send()
            .await?
            .error_for_status()?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > KEYS_BYTES_MAX {
                return Err(format!("the document is over {KEYS_BYTES_MAX} bytes").into());
            }
            body.extend_from_slice(&chunk);
        }
        let document: Document = serde_json::from_slice(&body)?;
        Ok(document.keys.into_iter().filter_map(read_key).collect())
    }
}

#[derive(Deserialize)]
struct Document {
    keys: Vec<Value>,
}

/// `None` for a key of a kind that cannot be used, which must not spoil the others.
fn read_key(mut key: Value) -> Option<Jwk> {
    // Java writes an RSA modulus with a leading zero, and some write padding. RFC 7518 allows
    // neither.
    for part in ["n", "e"] {
        if let Some(Value::String(text)) = key.get_mut(part) {
            let bytes = URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()?;
            let start = bytes.iter().position(|byte| *byte != 0)?;
            *text = URL_SAFE_NO_PAD.encode(&bytes[start..]);
        }
    }
    serde_json::from_value(key).ok()
}

impl Keys {
    /// A token need not name its key if the provider has only one.
    fn find(&self, id: &Option<String>) -> Option<Jwk> {
        self.keys
            .iter()
            .find(|key| key.common.key_id == *id || (id.is_none() && self.keys.len() == 1))
            .cloned()
    }
}

fn refused(reason: impl std::fmt::Display) -> Problem {
    Code::InvalidCredentials.because(format!("the provider's token was refused: {reason}"))
}
