//! Logins, each a chain of refresh tokens of which the database holds only hashes.
//!
//! A token is `FAMILY.SECRET.TAG`. The family finds the login, and the tag shows that the token was
//! once issued, so a mistyped one ends nothing. Each secret is derived from the one before and the
//! login's salt: a repeated refresh gets the same successor without it being stored, and neither an
//! old token nor the database is enough to make one.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Accounts, Claims, bans::BanColumns, guests, known_origins};
use crate::{
    crypto::{self, Signer},
    database::{Database, Query, Session},
    limits::Origin,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
};

/// What a client keeps to stay logged in.
#[derive(Serialize, ToSchema)]
pub struct Tokens {
    player_id: PlayerId,
    access_token: String,
    refresh_token: String,
    /// Seconds until the access token expires.
    expires_in: u64,
}

struct RefreshToken {
    family: String,
    secret: String,
}

impl RefreshToken {
    /// Also returns the tag, which the login's salt must then confirm.
    fn parse(text: &str) -> Option<(Self, &str)> {
        let (family, rest) = text.split_once('.')?;
        let (secret, tag) = rest.split_once('.')?;
        Some((
            Self {
                family: family.into(),
                secret: secret.into(),
            },
            tag,
        ))
    }

    fn login_id(&self) -> String {
        crypto::hash(&["login", &self.family])
    }

    fn hash(&self) -> String {
        crypto::hash(&["refresh", &self.secret])
    }

    fn tag(&self, salt: &str) -> String {
        Signer::new(salt).sign(&["tag", &self.family, &self.secret])
    }

    fn successor(&self, salt: &str) -> Self {
        Self {
            family: self.family.clone(),
            secret: Signer::new(salt).sign(&["successor", &self.secret]),
        }
    }

    fn hand_out(
        &self,
        accounts: &Accounts,
        player: PlayerId,
        salt: &str,
        now: Moment,
    ) -> Result<Tokens> {
        Ok(Tokens {
            player_id: player,
            access_token: accounts.access_tokens.issue(player, self.login_id(), now)?,
            refresh_token: format!("{}.{}.{}", self.family, self.secret, self.tag(salt)),
            expires_in: accounts.access_token_lifetime.as_secs(),
        })
    }
}

/// A login whose tokens work once its row is stored.
pub(super) struct NewLogin {
    pub row: LoginRow,
    pub tokens: Tokens,
}

#[derive(Serialize)]
pub(super) struct LoginRow {
    login_id: String,
    pub player_id: PlayerId,
    salt: String,
    current_hash: String,
    /// Both moments are in microseconds, as they are stored.
    expires_at: i64,
    identity_id: String,
    proved_at: i64,
}

impl NewLogin {
    pub fn new(accounts: &Accounts, player: PlayerId, identity_id: &str) -> Result<Self> {
        let proved_at = Moment::now();
        let token = RefreshToken {
            family: crypto::random_hex(),
            secret: crypto::random_hex(),
        };
        let salt = crypto::random_hex();
        let tokens = token.hand_out(accounts, player, &salt, proved_at)?;
        let expires_at = accounts.expiry.after(accounts.refresh_token_lifetime);
        let row = LoginRow {
            login_id: token.login_id(),
            player_id: player,
            salt,
            current_hash: token.hash(),
            expires_at: expires_at.micros(),
            identity_id: identity_id.into(),
            proved_at: proved_at.micros(),
        };
        Ok(Self { row, tokens })
    }
}

impl LoginRow {
    /// Binds its fields, in order.
    fn bind_to(&self, query: Query) -> Query {
        query
            .bind(&self.login_id)
            .bind(self.player_id)
            .bind(&self.salt)
            .bind(&self.current_hash)
            .bind(self.expires_at)
            .bind(&self.identity_id)
            .bind(self.proved_at)
    }

    pub fn insert(&self) -> Query {
        self.bind_to(sqlx::query(INSERT))
    }
}

const INSERT: &str =
    "INSERT INTO logins (id, player_id, salt, current_hash, expires_at, identity_id, proved_at)
    SELECT $1, $2, $3, $4, $5, $6, $7";

/// What let a player in.
pub(super) enum Proof<'a> {
    PasswordHash(&'a str),
    Identity,
}

/// Checks the proof again as it writes, or a login that was under way would outlive a change of
/// password.
pub(super) async fn start(
    accounts: &Accounts,
    player: PlayerId,
    identity_id: &str,
    proof: Proof<'_>,
) -> Result<Tokens> {
    let login = NewLogin::new(accounts, player, identity_id)?;
    let insert_from = |source| {
        login.row.bind_to(
            accounts
                .database
                .locking(&format!("{INSERT} FROM {source}")),
        )
    };
    let insert = match proof {
        Proof::PasswordHash(hash) => {
            insert_from("players WHERE id = $2 AND password_hash = $8").bind(hash)
        }
        Proof::Identity => insert_from("identities WHERE player_id = $2 AND id = $6"),
    };
    match accounts.database.execute(Purpose::Login, insert).await? {
        0 => Err(Code::InvalidCredentials
            .because("that way into the account has just been changed or removed")),
        _ => Ok(login.tokens),
    }
}

#[derive(FromRow)]
struct Login {
    player_id: PlayerId,
    name: Option<String>,
    seen_at: Moment,
    salt: String,
    #[sqlx(flatten)]
    ban: BanColumns,
}

/// Finds the login that once issued this token.
async fn find(accounts: &Accounts, text: &str) -> Result<Option<(Login, RefreshToken)>> {
    let Some((token, tag)) = RefreshToken::parse(text) else {
        return Ok(None);
    };
    let select = sqlx::query(
        "SELECT player_id, name, COALESCE(seen_at, created_at) AS seen_at, salt, ban_reason, ban_until
         FROM logins JOIN players ON players.id = player_id
         WHERE logins.id = $1 AND expires_at > $2",
    );
    let select = select.bind(token.login_id()).bind(accounts.expiry.passed());
    let login: Option<Login> = accounts.database.row(Purpose::Login, select).await?;
    Ok(login
        .filter(|login| crypto::equal(&token.tag(&login.salt), tag))
        .map(|login| (login, token)))
}

pub enum Refreshed {
    Rotated(Tokens),
    /// The token is of no live login, or is so old that using it has ended its login.
    Refused(Option<EndedLogins>),
}

pub async fn refresh(
    accounts: &Accounts,
    refresh_token: &str,
    origin: Origin,
) -> Result<Refreshed> {
    let now = Moment::now();
    let Some((login, token)) = find(accounts, refresh_token).await? else {
        return Ok(Refreshed::Refused(None));
    };
    login.ban.check(now)?;
    let successor = token.successor(&login.salt);
    // For the previous token, this writes what is already there.
    let rotate = sqlx::query(
        "UPDATE logins SET previous_hash = $2, current_hash = $3, expires_at = $4
         WHERE id = $1 AND (current_hash = $2 OR previous_hash = $2)",
    );
    let expires_at = accounts.expiry.after(accounts.refresh_token_lifetime);
    let rotate = rotate
        .bind(token.login_id())
        .bind(token.hash())
        .bind(successor.hash())
        .bind(expires_at);
    if accounts.database.execute(Purpose::Login, rotate).await? == 0 {
        tracing::info!(player = %login.player_id, "an old refresh token was used again, so its login has ended");
        return Ok(Refreshed::Refused(Some(
            end(accounts, login.player_id, &token).await?,
        )));
    }
    if login.name.is_some() {
        known_origins::remember(accounts, login.player_id, origin, None).await?;
    } else {
        guests::note_visit(accounts, login.player_id, login.seen_at).await?;
    }
    successor
        .hand_out(accounts, login.player_id, &login.salt, now)
        .map(Refreshed::Rotated)
}

/// Logins that have just ended, one of which may have a live session.
#[must_use = "pass it to Seats::end_sessions"]
pub struct EndedLogins {
    pub player: PlayerId,
    pub ids: Vec<String>,
}

impl EndedLogins {
    pub(super) fn none(player: PlayerId) -> Self {
        Self {
            player,
            ids: Vec::new(),
        }
    }

    fn from_rows(player: PlayerId, rows: Vec<(String,)>) -> Self {
        Self {
            player,
            ids: rows.into_iter().map(|(id,)| id).collect(),
        }
    }
}

/// A token that belongs to no login is no error, so the call can be repeated.
pub async fn log_out(accounts: &Accounts, refresh_token: &str) -> Result<Option<EndedLogins>> {
    let Some((login, token)) = find(accounts, refresh_token).await? else {
        return Ok(None);
    };
    end(accounts, login.player_id, &token).await.map(Some)
}

async fn end(accounts: &Accounts, player: PlayerId, token: &RefreshToken) -> Result<EndedLogins> {
    let delete =
        sqlx::query("DELETE FROM logins WHERE id = $1 RETURNING id").bind(token.login_id());
    Ok(EndedLogins::from_rows(
        player,
        accounts.database.rows(Purpose::Login, delete).await?,
    ))
}

pub(super) async fn end_all(
    transaction: &mut Session<'_>,
    player: PlayerId,
) -> Result<EndedLogins> {
    let delete = sqlx::query("DELETE FROM logins WHERE player_id = $1 RETURNING id");
    Ok(EndedLogins::from_rows(
        player,
        transaction.rows(delete.bind(player)).await?,
    ))
}

/// Ends the logins that an identity made, and those from version 1 of the database, which any may
/// have made.
pub(super) async fn end_those_of(
    transaction: &mut Session<'_>,
    player: PlayerId,
    identity_id: &str,
) -> Result<EndedLogins> {
    let delete = sqlx::query(
        "DELETE FROM logins WHERE player_id = $1 AND (identity_id = $2 OR identity_id IS NULL) RETURNING id",
    );
    Ok(EndedLogins::from_rows(
        player,
        transaction
            .rows(delete.bind(player).bind(identity_id))
            .await?,
    ))
}

pub async fn forget_expired_logins(accounts: &Accounts) -> Result<()> {
    let delete = sqlx::query(
        "DELETE FROM logins WHERE id IN (SELECT id FROM logins WHERE expires_at < $1 LIMIT 20000)",
    );
    accounts
        .database
        .execute(Purpose::Upkeep, delete.bind(accounts.expiry.passed()))
        .await
        .map(drop)
}

pub(super) async fn check_alive(transaction: &mut Session<'_>, login: &str) -> Result<()> {
    let select = sqlx::query("SELECT id FROM logins WHERE id = $1").bind(login);
    transaction
        .row::<(String,)>(select)
        .await?
        .map(drop)
        .ok_or_else(login_ended)
}

fn login_ended() -> Problem {
    Code::InvalidToken.because("the access token's login has ended")
}

/// A player whose login is alive and who is not banned.
pub struct Account {
    pub id: PlayerId,
    pub name: Option<String>,
    pub login: String,
    /// The identity that made the login, if that is known.
    pub(super) identity: Option<String>,
    proved_at: Option<Moment>,
    /// Seats from admissions up to this number are void.
    pub evicted_up_to: u64,
    /// By mode. They come with the check of the login, to save admission a round trip.
    pub ratings: BTreeMap<String, f32>,
}

impl Account {
    /// Refuses a login whose credential was not shown within `window`, so that a stolen token
    /// cannot take the account.
    pub fn check_recent_login(&self, window: Duration, now: Moment) -> Result<()> {
        // A date in the future counts too, but only as far, since a clock may have been set back.
        if self
            .proved_at
            .is_some_and(|at| (now - window..=now + window).contains(&at))
        {
            return Ok(());
        }
        Err(Code::RecentLoginRequired
            .because("log in again with a password, a device or a provider, and then repeat this"))
    }
}

pub async fn authenticate(database: &Database, claims: &Claims) -> Result<Account> {
    #[derive(FromRow)]
    struct Row {
        name: Option<String>,
        identity_id: Option<String>,
        proved_at: Option<Moment>,
        evicted_up_to: i64,
        #[sqlx(flatten)]
        ban: BanColumns,
        mode: Option<String>,
        rating: Option<f64>,
    }
    let select = sqlx::query(
        "SELECT name, identity_id, proved_at, evicted_up_to, ban_reason, ban_until, mode, rating FROM logins
         JOIN players ON players.id = logins.player_id LEFT JOIN ratings ON ratings.player_id = players.id
         WHERE logins.id = $1 AND logins.player_id = $2",
    );
    let rows: Vec<Row> = database
        .rows(
            Purpose::Login,
            select.bind(&claims.login).bind(claims.player),
        )
        .await?;
    let first = rows.first().ok_or_else(login_ended)?;
    first.ban.check(Moment::now())?;
    Ok(Account {
        id: claims.player,
        name: first.name.clone(),
        login: claims.login.clone(),
        identity: first.identity_id.clone(),
        proved_at: first.proved_at,
        evicted_up_to: first.evicted_up_to as u64,
        ratings: rows
            .into_iter()
            .filter_map(|row| Some((row.mode?, row.rating? as f32)))
            .collect(),
    })
}
