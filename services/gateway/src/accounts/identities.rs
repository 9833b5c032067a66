//! The ways into an account that need no password: a device, a provider's subject, or an id that a studio vouches for.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{
    Tokens,
    bans::BanColumns,
    logins::{self, NewLogin, Proof},
    players,
};
use crate::{
    context::Context,
    crypto,
    database::{Query, Session},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result, check_text},
};

const IDENTITIES_MAX: usize = 32;

/// An identity that the caller has proved.
pub struct Identity {
    id: String,
    kind: &'static str,
    label: String,
}

impl Identity {
    pub fn device(device_id: &str) -> Result<Self> {
        check_text("device_id", device_id, 16, 128)?;
        Ok(Self { id: crypto::hash(&["device", device_id]), kind: "device", label: String::new() })
    }

    pub fn external(provider: &str, external_id: &str) -> Result<Self> {
        check_text("provider", provider, 1, 64)?;
        check_text("external_id", external_id, 1, 255)?;
        Ok(Self::named("external", provider, external_id))
    }

    pub(super) fn named(kind: &'static str, provider: &str, subject: &str) -> Self {
        Self { id: crypto::hash(&[kind, provider, subject]), kind, label: format!("{provider}:{subject}") }
    }

    /// Changes no row if any account has this identity.
    fn insert(&self, player: PlayerId) -> Query {
        let insert = sqlx::query(
            "INSERT INTO identities (id, player_id, kind, label, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
        );
        insert.bind(&self.id).bind(player).bind(self.kind).bind(&self.label).bind(Moment::now())
    }
}

/// Logs in to the account that has this identity, making one if none has.
pub async fn sign_in(cx: &Context, identity: &Identity) -> Result<Tokens> {
    if let Some(tokens) = log_in(cx, identity).await? {
        return Ok(tokens);
    }
    let player = PlayerId::generate();
    let login = NewLogin::new(cx, player)?;
    if create_account(cx, player, identity, &login).await? {
        return Ok(login.tokens);
    }
    log_in(cx, identity).await?.ok_or_else(Problem::contended)
}

/// Writes the player, the identity and the login, or nothing if another request with this identity got there first.
async fn create_account(cx: &Context, player: PlayerId, identity: &Identity, login: &NewLogin) -> Result<bool> {
    // Every new player comes this way, and PostgreSQL can do in one round trip what takes a transaction five.
    if cx.database.is_postgres() {
        let insert = login.bind_row(sqlx::query(
            "WITH identity AS (
                 INSERT INTO identities (id, player_id, kind, label, created_at) VALUES ($6, $2, $7, $8, $9)
                 ON CONFLICT DO NOTHING RETURNING player_id
             ), player AS (INSERT INTO players (id, created_at) SELECT player_id, $9 FROM identity)
             INSERT INTO logins (id, player_id, salt, current_hash, expires_at)
             SELECT $1, player_id, $3, $4, $5 FROM identity",
        ));
        let insert = insert.bind(&identity.id).bind(identity.kind).bind(&identity.label).bind(Moment::now());
        return Ok(cx.database.execute(Purpose::Login, insert).await? > 0);
    }
    let insert_player = sqlx::query("INSERT INTO players (id, created_at) VALUES ($1, $2)");
    let mut transaction = cx.database.begin(Purpose::Login).await?;
    transaction.execute(insert_player.bind(player).bind(Moment::now())).await?;
    if transaction.execute(identity.insert(player)).await? == 0 {
        return transaction.roll_back().await.map(|()| false);
    }
    transaction.execute(login.insert()).await?;
    transaction.commit().await.map(|()| true)
}

async fn log_in(cx: &Context, identity: &Identity) -> Result<Option<Tokens>> {
    #[derive(FromRow)]
    struct Owner {
        player_id: PlayerId,
        #[sqlx(flatten)]
        ban: BanColumns,
    }
    let select = sqlx::query(
        "SELECT player_id, ban_reason, ban_until FROM identities JOIN players ON players.id = player_id
         WHERE identities.id = $1",
    );
    let Some(owner) = cx.database.row::<Owner>(Purpose::Login, select.bind(&identity.id)).await? else {
        return Ok(None);
    };
    owner.ban.check(Moment::now())?;
    logins::start(cx, owner.player_id, Proof::Identity(&identity.id)).await.map(Some)
}

/// Adds an identity to an account. One that belongs to another account stays there, so no login is ever lost.
pub async fn link(cx: &Context, player: PlayerId, identity: &Identity) -> Result<()> {
    let (mut transaction, existing) = lock_identities(cx, player).await?;
    let refusal = if existing.iter().any(|other| other.id == identity.id) {
        None
    } else if existing.len() >= IDENTITIES_MAX {
        Some(Code::TooManyIdentities.because(format!("an account has at most {IDENTITIES_MAX} identities")))
    } else {
        let is_taken = transaction.execute(identity.insert(player)).await? == 0;
        is_taken.then(|| Code::IdentityTaken.because("another account has that identity"))
    };
    transaction.commit().await?;
    refusal.map_or(Ok(()), Err)
}

/// Removes an identity, such as a lost phone, unless it is the last way in.
pub async fn unlink(cx: &Context, player: PlayerId, identity_id: &str) -> Result<()> {
    let (mut transaction, existing) = lock_identities(cx, player).await?;
    let refusal = match existing.iter().find(|identity| identity.id == identity_id) {
        None => None,
        Some(identity) if identity.kind == "password" => {
            Some(Code::InvalidRequest.because("a password can be changed, but not removed"))
        }
        Some(_) if existing.len() == 1 => Some(Code::LastIdentity.because("it is the only way into this account")),
        Some(_) => {
            transaction.execute(sqlx::query("DELETE FROM identities WHERE id = $1").bind(identity_id)).await?;
            None
        }
    };
    transaction.commit().await?;
    refusal.map_or(Ok(()), Err)
}

async fn lock_identities(cx: &Context, player: PlayerId) -> Result<(Session<'_>, Vec<IdentitySummary>)> {
    let mut transaction = cx.database.begin(Purpose::Profile).await?;
    let lock = transaction.locking("SELECT id FROM players WHERE id = $1").bind(player);
    transaction.row::<(PlayerId,)>(lock).await?.ok_or_else(players::not_found)?;
    let existing = transaction.rows(select_identities(player)).await?;
    Ok((transaction, existing))
}

/// One way into an account.
#[derive(Serialize, ToSchema, FromRow)]
pub struct IdentitySummary {
    id: String,
    /// `device`, `password`, `provider` or `external`.
    kind: String,
    /// The name, `PROVIDER:SUBJECT`, or empty for a device.
    label: String,
    /// For a password, when the account was made.
    created_at: Moment,
}

pub async fn identities(cx: &Context, player: PlayerId) -> Result<Vec<IdentitySummary>> {
    cx.database.rows(Purpose::Profile, select_identities(player)).await
}

fn select_identities(player: PlayerId) -> Query {
    let select = sqlx::query(
        "SELECT id, kind, label, created_at FROM identities WHERE player_id = $1
         UNION ALL SELECT 'password', 'password', name, created_at FROM players WHERE id = $1 AND name IS NOT NULL
         ORDER BY created_at, kind",
    );
    select.bind(player)
}
