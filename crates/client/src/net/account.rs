//! Keeping one player logged in.

use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tickwire_wire::Time;

use super::http::{Call, Gateways};
use super::login::{Credentials, Proof, Seat};
use super::{Error, ErrorCode, Login, clock, lock};

/// An access token is renewed after this share of its life.
const RENEW_AFTER: f32 = 0.8;

#[derive(Deserialize)]
struct Tokens {
    player_id: String,
    access_token: String,
    refresh_token: String,
    expires_in: u32,
}

/// Timed on the monotonic clock from when it was asked for. The dates inside it are the gateway's business.
#[derive(Clone)]
struct AccessToken {
    token: String,
    renew_at: Time,
    expires_at: Time,
}

struct State {
    login: Login,
    access: Option<AccessToken>,
}

pub(super) struct Account {
    pub(super) gateways: Gateways,
    state: Mutex<State>,
    /// Held by whichever call is changing the tokens. Two refreshes at once could look like theft, and end the login.
    renewal: tokio::sync::Mutex<()>,
}

impl Account {
    pub(super) fn new(gateways: Gateways, login: Login) -> Self {
        Self { gateways, state: Mutex::new(State { login, access: None }), renewal: tokio::sync::Mutex::new(()) }
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Credentials) -> T) -> T {
        read(&lock(&self.state).login.credentials)
    }

    pub(super) fn set_seat(&self, seat: Option<Seat>) {
        lock(&self.state).login.credentials.seat = seat;
    }

    /// Makes a call as the player, logging in or renewing the login first if that is due.
    pub(super) async fn send<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Error> {
        let token = self.access_token(None).await?;
        match self.gateways.send(call, Some(&token)).await {
            // The monotonic clock stops while some devices sleep, so a token can be older than it seems.
            Err(error) if error.code() == Some(ErrorCode::InvalidToken) => {
                self.gateways.send(call, Some(&self.access_token(Some(&token)).await?)).await
            }
            outcome => outcome,
        }
    }

    pub(super) async fn log_in(&self) -> Result<String, Error> {
        self.access_token(None).await?;
        self.read(|credentials| credentials.player_id.clone()).ok_or(Error::LoggedOut)
    }

    /// Makes a call that ends this login and answers with a new one.
    pub(super) async fn replace_login(&self, call: &Call) -> Result<(), Error> {
        let asked_at = clock::now();
        let tokens = self.send(call).await?;
        let _renewal = self.renewal.lock().await;
        self.keep(tokens, asked_at);
        Ok(())
    }

    pub(super) async fn log_out(&self) -> Result<(), Error> {
        let _renewal = self.renewal.lock().await;
        if let Some(token) = self.read(|credentials| credentials.refresh_token.clone()) {
            self.gateways.send::<()>(&Call::post("v1/auth/logout", json!({ "refresh_token": token })), None).await?;
        }
        self.forget();
        Ok(())
    }

    pub(super) fn forget(&self) {
        *lock(&self.state) = State { login: Login { credentials: Credentials::default(), proof: None }, access: None };
    }

    async fn access_token(&self, refused: Option<&str>) -> Result<String, Error> {
        let _renewal = self.renewal.lock().await;
        let asked_at = clock::now();
        let held = lock(&self.state).access.clone().filter(|access| Some(access.token.as_str()) != refused);
        if let Some(access) = held.as_ref().filter(|access| asked_at < access.renew_at) {
            return Ok(access.token.clone());
        }
        match (self.new_tokens().await, held) {
            (Ok(tokens), _) => Ok(self.keep(tokens, asked_at)),
            (Err(error), Some(access)) if error.is_temporary() && clock::now() < access.expires_at => Ok(access.token),
            (Err(error), _) => Err(error),
        }
    }

    /// Only the gateway's word that a refresh token is dead discards it. Any other failure leaves all as it was.
    async fn new_tokens(&self) -> Result<Tokens, Error> {
        let Login { credentials, proof } = lock(&self.state).login.clone();
        if let Some(token) = credentials.refresh_token {
            match self.gateways.send(&Call::post("v1/auth/refresh", json!({ "refresh_token": token })), None).await {
                Err(error) if error.code() == Some(ErrorCode::InvalidRefreshToken) => {
                    let mut state = lock(&self.state);
                    (state.login.credentials.refresh_token, state.access) = (None, None);
                }
                outcome => return outcome,
            }
        }
        match (proof, credentials.device_id) {
            (Some(proof), _) => self.prove(proof).await,
            (None, Some(id)) => {
                let call = Call::post("v1/auth/guest", json!({ "device_id": id }));
                let tokens: Tokens = self.gateways.send(&call, None).await?;
                // A device that was unlinked, or whose account was deleted, is given a new and empty one.
                if credentials.player_id.is_some_and(|known| known != tokens.player_id) {
                    self.forget();
                    return Err(Error::LoggedOut);
                }
                Ok(tokens)
            }
            (None, None) => Err(Error::LoggedOut),
        }
    }

    async fn prove(&self, proof: Proof) -> Result<Tokens, Error> {
        if let Some(Proof::Register { sent, .. }) = &mut lock(&self.state).login.proof {
            *sent = true;
        }
        match (self.gateways.send(&proof.call(), None).await, proof) {
            // The name may have been taken by our own earlier attempt, whose reply was lost.
            (Err(taken), Proof::Register { name, password, sent: true })
                if taken.code() == Some(ErrorCode::NameTaken) =>
            {
                let outcome = self.gateways.send(&Proof::Password { name, password }.call(), None).await;
                outcome.map_err(|error| if error.is_temporary() { error } else { taken })
            }
            (outcome, _) => outcome,
        }
    }

    fn keep(&self, tokens: Tokens, asked_at: Time) -> String {
        let life = Duration::from_secs(tokens.expires_in.into());
        let mut state = lock(&self.state);
        state.login.proof = None;
        state.login.credentials.player_id = Some(tokens.player_id);
        state.login.credentials.refresh_token = Some(tokens.refresh_token);
        state.access = Some(AccessToken {
            token: tokens.access_token.clone(),
            renew_at: asked_at + life.mul_f32(RENEW_AFTER),
            expires_at: asked_at + life,
        });
        tokens.access_token
    }
}
