//! Short-lived JWTs that say which login a request belongs to.

use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::{
    Secret,
    config::{Config, StartError},
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
};

#[derive(Serialize, Deserialize)]
pub struct Claims {
    #[serde(rename = "sub")]
    pub player: PlayerId,
    #[serde(rename = "sid")]
    pub login: String,
    iat: i64,
    exp: i64,
}

pub struct AccessTokens {
    signing: EncodingKey,
    /// The current secret first, then those kept for a rotation.
    accepted: Vec<DecodingKey>,
    validation: Validation,
    lifetime: Duration,
}

impl AccessTokens {
    pub fn new(config: &Config) -> Result<Self, StartError> {
        let unusable = |error| StartError::unusable("jwt_secret", error);
        let secrets = std::iter::once(&config.jwt_secret).chain(&config.previous_jwt_secrets);
        let key = |secret: &Secret| {
            DecodingKey::from_secret(secret.expose().as_bytes()).map_err(unusable)
        };
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = 0;
        Ok(Self {
            signing: EncodingKey::from_secret(config.jwt_secret.expose().as_bytes())
                .map_err(unusable)?,
            accepted: secrets
                .filter(|secret| !secret.is_empty())
                .map(key)
                .collect::<Result<_, _>>()?,
            validation,
            lifetime: config.access_token_lifetime,
        })
    }

    pub fn issue(&self, player: PlayerId, login: String, now: Moment) -> Result<String> {
        let claims = Claims {
            player,
            login,
            iat: now.millis() / 1_000,
            exp: (now + self.lifetime).millis() / 1_000,
        };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing)
            .map_err(Problem::internal)
    }

    /// Checks the signature and the expiry, but not that the login is still alive.
    pub fn verify(&self, token: &str) -> Result<Claims> {
        let verified = self
            .accepted
            .iter()
            .find_map(|key| jsonwebtoken::decode(token, key, &self.validation).ok());
        verified
            .map(|data| data.claims)
            .ok_or_else(|| Code::InvalidToken.because("the access token is wrong or expired"))
    }
}
