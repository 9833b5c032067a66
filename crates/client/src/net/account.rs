//! Keeping one player logged in.

use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tickwire_wire::Time;

use super::http::{Call, Gateways};
use super::login::{Credentials, Proof, SavedSeat, new_device_id};
use super::records::Profile;
use super::{Error, ErrorCode, Login, clock, lock};

/// An access token is renewed after this share of its life.
const RENEW_AFTER: f32 = 0.8;
/// Past this, the oldest earlier login is forgotten, and left to expire.
const EARLIER_LOGINS_MAX: usize = 8;

#[derive(Deserialize)]
struct Tokens {
    player_id: String,
    access_token: String,
    refresh_token: String,
    expires_in: u32,
}

/// Timed on the monotonic clock from when it was asked for. The dates inside it are the gateway's
/// business.
#[derive(Clone)]
struct AccessToken {
    token: String,
    renew_at: Time,
    expires_at: Time,
}

struct State {
    login: Login,
    access: Option<AccessToken>,
    /// The last password or provider's token that worked in this run, for when the gateway wants a
    /// recent login.
    last_proof: Option<Proof>,
}

impl State {
    fn new(login: Login) -> Self {
        Self {
            login,
            access: None,
            last_proof: None,
        }
    }

    /// Returns the access token.
    fn keep(&mut self, tokens: Tokens, asked_at: Time) -> String {
        let life = Duration::from_secs(tokens.expires_in.into());
        if let Some(proof) = self.login.proof.take() {
            self.last_proof = Some(proof.for_next_time());
        }
        self.login.credentials.player_id = Some(tokens.player_id);
        self.login.credentials.refresh_token = Some(tokens.refresh_token);
        self.access = Some(AccessToken {
            token: tokens.access_token.clone(),
            renew_at: asked_at + life.mul_f32(RENEW_AFTER),
            expires_at: asked_at + life,
        });
        tokens.access_token
    }

    /// Makes way for a new login, without ending the present one.
    fn set_login_aside(&mut self) {
        let Credentials {
            refresh_token,
            earlier_logins,
            ..
        } = &mut self.login.credentials;
        earlier_logins.extend(refresh_token.take());
        if earlier_logins.len() > EARLIER_LOGINS_MAX {
            earlier_logins.remove(0);
        }
    }
}

pub(super) struct Account {
    pub(super) gateways: Gateways,
    state: Mutex<State>,
    /// Held by whichever call is changing the tokens. Two refreshes at once could look like theft,
    /// and end the login.
    renewal: tokio::sync::Mutex<()>,
}

impl Account {
    pub(super) fn new(gateways: Gateways, login: Login) -> Self {
        Self {
            gateways,
            state: Mutex::new(State::new(login)),
            renewal: tokio::sync::Mutex::new(()),
        }
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Credentials) -> T) -> T {
        read(&lock(&self.state).login.credentials)
    }

    pub(super) fn set_seat(&self, seat: Option<SavedSeat>) {
        lock(&self.state).login.credentials.seat = seat;
    }

    /// Makes a call as the player, logging in or renewing the login first if that is due.
    pub(super) async fn send<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Error> {
        match self.send_with_token(call).await {
            Err(error) if error.code() == Some(ErrorCode::RecentLoginRequired) => {
                if self.log_in_again().await? {
                    self.send_with_token(call).await
                } else {
                    Err(error)
                }
            }
            outcome => outcome,
        }
    }

    async fn send_with_token<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Error> {
        let token = self.access_token(None).await?;
        match self.gateways.send(call, Some(&token)).await {
            // The monotonic clock stops while some devices sleep, so a token can be older than it
            // seems.
            Err(error) if error.code() == Some(ErrorCode::InvalidToken) => {
                self.gateways
                    .send(call, Some(&self.access_token(Some(&token)).await?))
                    .await
            }
            outcome => outcome,
        }
    }

    pub(super) async fn log_in(&self) -> Result<String, Error> {
        self.access_token(None).await?;
        self.read(|credentials| credentials.player_id.clone())
            .ok_or(Error::LoggedOut)
    }

    /// Starts a new login for the same player with a credential that the game has just been given.
    pub(super) async fn sign_in(&self, login: Login) -> Result<String, Error> {
        if matches!(login.proof, Some(Proof::Register { .. })) {
            return Err(Error::BadArgument(
                "signing in needs an account that exists".into(),
            ));
        }
        let _renewal = self.renewal.lock().await;
        let asked_at = clock::now();
        let ours = self.read(Credentials::clone);
        let Login {
            credentials: given,
            proof,
        } = login;
        let tokens = match (&proof, &given.device_id, &given.refresh_token) {
            (Some(proof), ..) => {
                self.gateways
                    .send(&proof.call(ours.device_id.as_deref()), None)
                    .await?
            }
            (None, Some(device_id), _) => {
                self.show_device(device_id, ours.player_id.as_deref())
                    .await?
            }
            (None, None, Some(token)) => self.refresh(token).await?,
            (None, None, None) => return Err(Error::LoggedOut),
        };
        if ours
            .player_id
            .is_some_and(|known| known != tokens.player_id)
        {
            // A login that the game was handed is not ours to end.
            if given.refresh_token.is_none() {
                _ = self.end_login(&tokens.refresh_token).await;
            }
            return Err(Error::OtherAccount);
        }

        let player_id = tokens.player_id.clone();
        let mut state = lock(&self.state);
        state.login.proof = proof;
        state.login.credentials.device_id = given.device_id.or(ours.device_id);
        state.set_login_aside();
        state.keep(tokens, asked_at);
        Ok(player_id)
    }

    /// Adds a way in, and remembers it as a credential that the client holds.
    pub(super) async fn add_identity(&self, call: &Call, proof: Proof) -> Result<(), Error> {
        self.send::<()>(call).await?;
        lock(&self.state).last_proof = Some(proof);
        Ok(())
    }

    pub(super) async fn add_device(&self) -> Result<(), Error> {
        self.log_in().await?;
        // It is kept before it is sent, so that a lost reply leaves no device that nobody holds.
        let device_id = lock(&self.state)
            .login
            .credentials
            .device_id
            .get_or_insert_with(new_device_id)
            .clone();
        self.send(&Call::post(
            "v1/me/identities",
            json!({ "kind": "device", "device_id": device_id }),
        ))
        .await
    }

    /// The gateway ends every login, and answers with a new one.
    pub(super) async fn change_password(&self, current: String, new: String) -> Result<(), Error> {
        let Profile { name, .. } = self.send(&Call::get("v1/me")).await?;
        let asked_at = clock::now();
        // The change unlinks every device but the one that is named.
        let device_id = self.read(|credentials| credentials.device_id.clone());
        let body =
            json!({ "current_password": current, "new_password": new, "device_id": device_id });
        let call = Call::put("v1/me/password", body);
        let tokens = self.send(&call).await?;
        let _renewal = self.renewal.lock().await;
        let mut state = lock(&self.state);
        state.keep(tokens, asked_at);
        state.login.credentials.earlier_logins.clear();
        state.last_proof = name.map(|name| Proof::Password {
            name,
            password: new,
        });
        Ok(())
    }

    pub(super) async fn log_out(&self) -> Result<(), Error> {
        let _renewal = self.renewal.lock().await;
        let Credentials {
            earlier_logins,
            refresh_token,
            ..
        } = self.read(Credentials::clone);
        for token in earlier_logins.iter().chain(&refresh_token) {
            self.end_login(token).await?;
        }
        self.forget();
        Ok(())
    }

    pub(super) fn forget(&self) {
        *lock(&self.state) = State::new(Login {
            credentials: Credentials::default(),
            proof: None,
        });
    }

    /// Says whether a credential that the client holds has started a new login for the same player.
    async fn log_in_again(&self) -> Result<bool, Error> {
        let by_device = self
            .read(|credentials| credentials.device_id.clone())
            .map(Login::device);
        let by_proof = lock(&self.state).last_proof.clone().map(Login::by);
        // The device goes first, since a change of password spares only the device that made its
        // login.
        for login in by_device.into_iter().chain(by_proof) {
            match self.sign_in(login).await {
                Ok(_) => return Ok(true),
                Err(error) if error.is_temporary() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(false)
    }

    async fn access_token(&self, refused: Option<&str>) -> Result<String, Error> {
        let _renewal = self.renewal.lock().await;
        let asked_at = clock::now();
        let held = lock(&self.state)
            .access
            .clone()
            .filter(|access| Some(access.token.as_str()) != refused);
        if let Some(access) = held.as_ref().filter(|access| asked_at < access.renew_at) {
            return Ok(access.token.clone());
        }
        match (self.new_tokens().await, held) {
            (Ok(tokens), _) => Ok(lock(&self.state).keep(tokens, asked_at)),
            (Err(error), Some(access))
                if error.is_temporary() && clock::now() < access.expires_at =>
            {
                Ok(access.token)
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Only the gateway's word that a refresh token is dead discards it. Any other failure leaves
    /// all as it was.
    async fn new_tokens(&self) -> Result<Tokens, Error> {
        let Login { credentials, proof } = lock(&self.state).login.clone();
        if let Some(token) = credentials.refresh_token {
            match self.refresh(&token).await {
                Err(error) if error.code() == Some(ErrorCode::InvalidRefreshToken) => {
                    let mut state = lock(&self.state);
                    state.login.credentials.refresh_token = None;
                    state.access = None;
                }
                outcome => return outcome,
            }
        }
        match (proof, credentials.device_id) {
            (Some(proof), _) => self.prove(proof).await,
            (None, Some(device_id)) => {
                self.show_device(&device_id, credentials.player_id.as_deref())
                    .await
            }
            (None, None) => Err(Error::LoggedOut),
        }
    }

    async fn refresh(&self, token: &str) -> Result<Tokens, Error> {
        self.gateways
            .send(
                &Call::post("v1/auth/refresh", json!({ "refresh_token": token })),
                None,
            )
            .await
    }

    async fn end_login(&self, refresh_token: &str) -> Result<(), Error> {
        self.gateways
            .send(
                &Call::post("v1/auth/logout", json!({ "refresh_token": refresh_token })),
                None,
            )
            .await
    }

    /// Naming the player keeps a device that was shut out, or whose account is gone, from becoming
    /// a new guest.
    async fn show_device(&self, device_id: &str, player_id: Option<&str>) -> Result<Tokens, Error> {
        let call = Call::post(
            "v1/auth/guest",
            json!({ "device_id": device_id, "player_id": player_id }),
        );
        match self.gateways.send::<Tokens>(&call, None).await {
            Ok(tokens) if player_id.is_some_and(|known| known != tokens.player_id) => {
                Err(Error::LoggedOut)
            }
            Err(error) if error.code() == Some(ErrorCode::SignInRequired) => Err(Error::LoggedOut),
            outcome => outcome,
        }
    }

    async fn prove(&self, proof: Proof) -> Result<Tokens, Error> {
        if let Some(Proof::Register { sent, .. }) = &mut lock(&self.state).login.proof {
            *sent = true;
        }
        match (self.gateways.send(&proof.call(None), None).await, proof) {
            // The name may have been taken by our own earlier attempt, whose reply was lost.
            (
                Err(taken),
                Proof::Register {
                    name,
                    password,
                    sent: true,
                },
            ) if taken.code() == Some(ErrorCode::NameTaken) => {
                let outcome = self
                    .gateways
                    .send(&Proof::Password { name, password }.call(None), None)
                    .await;
                outcome.map_err(|error| if error.is_temporary() { error } else { taken })
            }
            (outcome, _) => outcome,
        }
    }
}
