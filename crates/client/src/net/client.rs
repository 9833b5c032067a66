//! One player's handle on a Tickwire deployment.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tickwire_wire::Schema;

use super::account::Account;
use super::http::{Call, Gateways};
use super::login::{Credentials, Proof};
use super::network::Network;
use super::records::{
    Catalog, Leaderboards, MatchRecord, OpenRoom, Page, Party, Profile, SavedData,
};
use super::shared::{Intent, Shared};
use super::task::SessionTask;
use super::{BoardQuery, Error, Join, Login, Pending, Session, clock, lock, ping};

/// One player. It logs in when it first needs to, and renews the login by itself.
///
/// No method blocks. Every client in a process shares one network thread, which ends when the last
/// client, session and pending call is dropped.
pub struct Client {
    account: Arc<Account>,
    latest_session: Mutex<Weak<Shared>>,
    /// Held by a session's task, so that one session has finished leaving before the next asks for
    /// a seat.
    turn: Arc<tokio::sync::Mutex<()>>,
    exported: Mutex<Credentials>,
    network: Arc<Network>,
}

impl Client {
    /// A client of the gateway at this `http://` or `https://` address, which may have a path
    /// prefix.
    pub fn new(gateway: &str, login: Login) -> Result<Self, Error> {
        Self::with_gateways(&[gateway], login)
    }

    /// A client of several gateways of one deployment. It moves to the next whenever one fails.
    pub fn with_gateways(gateways: &[impl AsRef<str>], login: Login) -> Result<Self, Error> {
        if gateways.is_empty() {
            return Err(Error::BadArgument(
                "a client needs a gateway's address".into(),
            ));
        }
        let network = Network::shared()
            .map_err(|error| Error::Local(format!("cannot start a thread: {error}")))?;
        let gateways = Gateways::new(gateways.iter().map(AsRef::as_ref), network.pools.clone())?;
        Ok(Self {
            account: Arc::new(Account::new(gateways, login)),
            latest_session: Mutex::default(),
            turn: Arc::default(),
            exported: Mutex::default(),
            network,
        })
    }

    /// Starts joining a room. A player has one seat, so this leaves the client's previous session.
    pub fn join<S: Schema>(&self, join: Join) -> Session<S> {
        let shared = Arc::new(Shared::new(clock::now()));
        let previous = std::mem::replace(&mut *lock(&self.latest_session), Arc::downgrade(&shared));
        if let Some(previous) = previous.upgrade() {
            previous.set_intent(Intent::Leave);
        }
        let link = Arc::new(Mutex::new(join.link));
        let session = Session::new(
            shared.clone(),
            link.clone(),
            join.replica.clone(),
            self.network.clone(),
        );
        let task = SessionTask::new(self.account.clone(), shared, link, join);
        let turn = self.turn.clone();
        self.network.spawn(async move {
            let _turn = turn.lock().await;
            task.run().await;
        });
        session
    }

    fn call<T: DeserializeOwned + Send + 'static>(&self, call: Call) -> Pending<T> {
        self.spawn(|account| async move { account.send(&call).await })
    }

    fn spawn<T: Send + 'static, F>(&self, task: impl FnOnce(Arc<Account>) -> F) -> Pending<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        Pending::spawn(&self.network, task(self.account.clone()))
    }
}

/// The account.
impl Client {
    /// Logs in now rather than at the first call that needs it, and answers with the player's id.
    pub fn log_in(&self) -> Pending<String> {
        self.spawn(|account| async move { account.log_in().await })
    }

    /// Shows a credential, such as [`Login::password`], and answers with the player's id. The
    /// session goes on.
    ///
    /// Use it after [`Error::LoggedOut`] or
    /// [`RecentLoginRequired`](super::ErrorCode::RecentLoginRequired), and then repeat the call
    /// that failed. Another player's credential gives [`Error::OtherAccount`], and changes nothing.
    pub fn sign_in(&self, login: Login) -> Pending<String> {
        self.spawn(|account| async move { account.sign_in(login).await })
    }

    /// The player's id, once the client has logged in.
    pub fn player_id(&self) -> Option<String> {
        self.account
            .read(|credentials| credentials.player_id.clone())
    }

    /// What [`Login::restore`] needs to be this player again and reclaim their seat. Keep it as
    /// secret as a password.
    pub fn export_credentials(&self) -> String {
        self.account
            .read(|credentials| json!(credentials).to_string())
    }

    /// The same, but only if it has changed since this was last called. Call it each frame, and
    /// save what it gives.
    pub fn poll_credentials(&self) -> Option<String> {
        let mut exported = lock(&self.exported);
        *exported = self
            .account
            .read(|credentials| (*credentials != *exported).then(|| credentials.clone()))?;
        Some(json!(*exported).to_string())
    }

    /// The account's name, identities and ratings.
    pub fn profile(&self) -> Pending<Profile> {
        self.call(Call::get("v1/me"))
    }

    /// Gives a guest a name and password, so that the account survives the loss of this device.
    pub fn add_password(&self, name: &str, password: &str) -> Pending<()> {
        let call = Call::post(
            "v1/me/identities",
            json!({ "kind": "password", "name": name, "password": password }),
        );
        let proof = Proof::Password {
            name: name.into(),
            password: password.into(),
        };
        self.spawn(|account| async move { account.add_identity(&call, proof).await })
    }

    /// Lets the holder of this identity provider's JWT log in to the account.
    pub fn add_provider(&self, token: &str) -> Pending<()> {
        let call = Call::post(
            "v1/me/identities",
            json!({ "kind": "provider", "token": token }),
        );
        let proof = Proof::Provider {
            token: token.into(),
        };
        self.spawn(|account| async move { account.add_identity(&call, proof).await })
    }

    /// Lets this device log in to the account by itself, or lets it back in after it was shut out.
    /// A client that has no device id makes one, which its credentials then hold.
    pub fn add_device(&self) -> Pending<()> {
        self.spawn(|account| async move { account.add_device().await })
    }

    /// Removes a way in, such as a lost phone, by its id in the [`profile`](Self::profile). The
    /// logins that it made end.
    pub fn remove_identity(&self, id: &str) -> Pending<()> {
        self.call(Call::delete("v1/me/identities").segment(id))
    }

    /// Changes the password, which ends every login and its session, and shuts out every other
    /// device. This client gets a new login.
    pub fn change_password(&self, current: &str, new: &str) -> Pending<()> {
        let current = current.to_owned();
        let new = new.to_owned();
        self.spawn(|account| async move { account.change_password(current, new).await })
    }

    /// Ends the login and its session, and forgets the credentials. A guest who has added no other
    /// identity cannot come back.
    pub fn log_out(&self) -> Pending<()> {
        self.spawn(|account| async move { account.log_out().await })
    }

    /// All that is stored about the account, as the text of a JSON object for the player to keep.
    pub fn export_account(&self) -> Pending<String> {
        self.spawn(|account| async move {
            let export: Box<RawValue> = account.send(&Call::get("v1/me/export")).await?;
            Ok(export.get().into())
        })
    }

    /// Deletes the account and all that is stored about it.
    pub fn delete_account(&self) -> Pending<()> {
        self.spawn(|account| async move {
            account
                .send(&Call::delete("v1/me"))
                .await
                .map(|()| account.forget())
        })
    }
}

/// Progress.
impl Client {
    /// Both parts of the player's saved data.
    pub fn saved_data(&self) -> Pending<SavedData> {
        self.call(Call::get("v1/me/data"))
    }

    /// Replaces the client's part with a JSON object, if the data is still at `version`. If it is
    /// not, this fails with [`VersionConflict`](super::ErrorCode::VersionConflict): read it again
    /// and merge.
    pub fn save_data(&self, version: u64, client: Value) -> Pending<SavedData> {
        self.call(Call::put("v1/me/data", json!({ "client": client })).if_version(version))
    }

    /// The player's matches, newest first.
    pub fn matches(&self, cursor: Option<&str>) -> Pending<Page<MatchRecord>> {
        self.call(Call::get("v1/me/matches").query("cursor", cursor))
    }

    /// The top of one of a mode's boards, or of each.
    pub fn leaderboards(&self, mode: &str, board: Option<&str>) -> Pending<Leaderboards> {
        let query = BoardQuery::mode(mode);
        self.query_leaderboards(match board {
            Some(board) => query.board(board),
            None => query,
        })
    }

    /// A later page, a past season, or the entries around a player. It needs no login.
    pub fn query_leaderboards(&self, query: BoardQuery) -> Pending<Leaderboards> {
        let call = query.into_call();
        self.spawn(|account| async move { account.gateways.send(&call, None).await })
    }
}

/// Finding a game, and friends.
impl Client {
    /// The modes and regions that the fleet offers now. It needs no login.
    pub fn catalog(&self) -> Pending<Catalog> {
        self.spawn(
            |account| async move { account.gateways.send(&Call::get("v1/modes"), None).await },
        )
    }

    /// Times the round trip to each region, for [`Join::pings`]. A region that does not answer is
    /// left out.
    pub fn measure_pings(&self) -> Pending<BTreeMap<String, Duration>> {
        self.spawn(|account| async move {
            let catalog: Catalog = account.gateways.send(&Call::get("v1/modes"), None).await?;
            Ok(ping::measure(catalog.regions).await)
        })
    }

    /// Public rooms that take players, of one mode or of all.
    pub fn open_rooms(&self, mode: Option<&str>, cursor: Option<&str>) -> Pending<Page<OpenRoom>> {
        self.call(
            Call::get("v1/rooms")
                .query("mode", mode)
                .query("cursor", cursor),
        )
    }

    /// Makes a party that this player leads, or answers with the one that they are in.
    pub fn create_party(&self) -> Pending<Party> {
        self.call(Call::post("v1/party", json!({})))
    }

    /// Joins the party with this code, and leaves any other.
    pub fn join_party(&self, code: &str) -> Pending<Party> {
        self.call(Call::post("v1/party/join", json!({ "code": code.trim() })))
    }

    /// The player's party.
    pub fn party(&self) -> Pending<Party> {
        self.call(Call::get("v1/party"))
    }

    /// Leaves the party.
    pub fn leave_party(&self) -> Pending<()> {
        self.call(Call::delete("v1/party"))
    }

    /// Removes a member from the party that this player leads.
    pub fn remove_from_party(&self, player_id: &str) -> Pending<()> {
        self.call(Call::delete("v1/party/members").segment(player_id))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("player_id", &self.player_id())
            .finish_non_exhaustive()
    }
}
