//! Logins, each a chain of refresh tokens of which the database holds only hashes.
//!
//! A token is `FAMILY.SECRET.TAG`. The family finds the login, and the tag shows that the token was once issued, so a
//! mistyped one ends nothing. Each secret is derived from the one before and the login's salt: a repeated refresh gets
//! the same successor without it being stored, and neither an old token nor the database is enough to make one.

use std::collections::BTreeMap;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Claims, bans::BanColumns};
use crate::{
    context::Context,
    crypto::{self, Signer},
    database::Query,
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
        Some((Self { family: family.into(), secret: secret.into() }, tag))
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
        Self { family: self.family.clone(), secret: Signer::new(salt).sign(&["successor", &self.secret]) }
    }

    fn hand_out(&self, cx: &Context, player: PlayerId, salt: &str, now: Moment) -> Result<Tokens> {
        Ok(Tokens {
            player_id: player,
            access_token: cx.access_tokens.issue(player, self.login_id(), now)?,
            refresh_token: format!("{}.{}.{}", self.family, self.secret, self.tag(salt)),
            expires_in: cx.config.access_token_lifetime.as_secs(),
        })
    }
}

/// A login whose tokens work once its row is stored.
pub(super) struct NewLogin {
    token: RefreshToken,
    salt: String,
    expires_at: Moment,
    pub tokens: Tokens,
}

impl NewLogin {
    pub fn new(cx: &Context, player: PlayerId) -> Result<Self> {
        let now = Moment::now();
        let token = RefreshToken { family: crypto::random_hex(), secret: crypto::random_hex() };
        let salt = crypto::random_hex();
        let tokens = token.hand_out(cx, player, &salt, now)?;
        Ok(Self { token, salt, expires_at: now + cx.config.refresh_token_lifetime, tokens })
    }

    /// Binds `id`, `player_id`, `salt`, `current_hash` and `expires_at`, in that order.
    pub fn bind_row(&self, query: Query) -> Query {
        let keyed = query.bind(self.token.login_id()).bind(self.tokens.player_id);
        keyed.bind(&self.salt).bind(self.token.hash()).bind(self.expires_at)
    }

    pub fn insert(&self) -> Query {
        let insert = "INSERT INTO logins (id, player_id, salt, current_hash, expires_at) VALUES ($1, $2, $3, $4, $5)";
        self.bind_row(sqlx::query(insert))
    }
}

/// What let a player in.
pub(super) enum Proof<'a> {
    PasswordHash(&'a str),
    Identity(&'a str),
}

/// Checks the proof again as it writes, or a login that was under way would outlive a change of password.
pub(super) async fn start(cx: &Context, player: PlayerId, proof: Proof<'_>) -> Result<Tokens> {
    let (source, value) = match proof {
        Proof::PasswordHash(hash) => ("players WHERE id = $2 AND password_hash = $6", hash),
        Proof::Identity(id) => ("identities WHERE player_id = $2 AND id = $6", id),
    };
    let insert = cx.database.locking(&format!(
        "INSERT INTO logins (id, player_id, salt, current_hash, expires_at) SELECT $1, $2, $3, $4, $5 FROM {source}"
    ));
    let login = NewLogin::new(cx, player)?;
    match cx.database.execute(Purpose::Login, login.bind_row(insert).bind(value)).await? {
        0 => Err(Code::InvalidCredentials.because("that way into the account has just been changed or removed")),
        _ => Ok(login.tokens),
    }
}

#[derive(FromRow)]
struct Login {
    player_id: PlayerId,
    salt: String,
    #[sqlx(flatten)]
    ban: BanColumns,
}

/// Finds the login that once issued this token.
async fn find(cx: &Context, text: &str, now: Moment) -> Result<Option<(Login, RefreshToken)>> {
    let Some((token, tag)) = RefreshToken::parse(text) else { return Ok(None) };
    let select = sqlx::query(
        "SELECT player_id, salt, ban_reason, ban_until FROM logins JOIN players ON players.id = player_id
         WHERE logins.id = $1 AND expires_at > $2",
    );
    let login: Option<Login> = cx.database.row(Purpose::Login, select.bind(token.login_id()).bind(now)).await?;
    Ok(login.filter(|login| crypto::equal(&token.tag(&login.salt), tag)).map(|login| (login, token)))
}

pub async fn refresh(cx: &Context, refresh_token: &str) -> Result<Tokens> {
    let now = Moment::now();
    let (login, token) = find(cx, refresh_token, now).await?.ok_or_else(ended)?;
    login.ban.check(now)?;
    let successor = token.successor(&login.salt);
    // For the previous token, this writes what is already there.
    let rotate = sqlx::query(
        "UPDATE logins SET previous_hash = $2, current_hash = $3, expires_at = $4
         WHERE id = $1 AND (current_hash = $2 OR previous_hash = $2)",
    );
    let expires_at = now + cx.config.refresh_token_lifetime;
    let rotate = rotate.bind(token.login_id()).bind(token.hash()).bind(successor.hash()).bind(expires_at);
    if cx.database.execute(Purpose::Login, rotate).await? == 0 {
        tracing::info!(player = %login.player_id, "an old refresh token was used again, so its login has ended");
        end(cx, &token).await?;
        return Err(ended());
    }
    successor.hand_out(cx, login.player_id, &login.salt, now)
}

/// A token that belongs to no login is no error, so the call can be repeated.
pub async fn log_out(cx: &Context, refresh_token: &str) -> Result<()> {
    match find(cx, refresh_token, Moment::now()).await? {
        Some((_, token)) => end(cx, &token).await,
        None => Ok(()),
    }
}

async fn end(cx: &Context, token: &RefreshToken) -> Result<()> {
    let delete = sqlx::query("DELETE FROM logins WHERE id = $1").bind(token.login_id());
    cx.database.execute(Purpose::Login, delete).await.map(drop)
}

fn ended() -> Problem {
    Code::InvalidRefreshToken.because("the refresh token is wrong, or its login has ended")
}

pub async fn forget_expired_logins(cx: &Context) -> Result<()> {
    let delete =
        sqlx::query("DELETE FROM logins WHERE id IN (SELECT id FROM logins WHERE expires_at < $1 LIMIT 20000)");
    cx.database.execute(Purpose::Upkeep, delete.bind(Moment::now())).await.map(drop)
}

/// A player whose login is alive and who is not banned.
pub struct Account {
    pub id: PlayerId,
    pub name: Option<String>,
    /// By mode. They come with the check of the login, to save admission a round trip.
    pub ratings: BTreeMap<String, f32>,
}

pub async fn authenticate(cx: &Context, claims: Claims) -> Result<Account> {
    #[derive(FromRow)]
    struct Row {
        name: Option<String>,
        #[sqlx(flatten)]
        ban: BanColumns,
        mode: Option<String>,
        rating: Option<f64>,
    }
    let select = sqlx::query(
        "SELECT name, ban_reason, ban_until, mode, rating FROM logins
         JOIN players ON players.id = logins.player_id LEFT JOIN ratings ON ratings.player_id = players.id
         WHERE logins.id = $1 AND logins.player_id = $2",
    );
    let rows: Vec<Row> = cx.database.rows(Purpose::Login, select.bind(claims.login).bind(claims.player)).await?;
    let first = rows.first().ok_or_else(|| Code::InvalidToken.because("the access token's login has ended"))?;
    first.ban.check(Moment::now())?;
    Ok(Account {
        id: claims.player,
        name: first.name.clone(),
        ratings: rows.into_iter().filter_map(|row| Some((row.mode?, row.rating? as f32))).collect(),
    })
}
