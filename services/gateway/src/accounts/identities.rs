//! The ways into an account that need no password: a device, a provider's subject, or an id that a
//! studio vouches for.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{
    Accounts, EndedLogins, Tokens, banned_identities,
    bans::BanColumns,
    guests, known_origins,
    logins::{self, LoginRow, NewLogin, Proof},
    players,
    sign_ups::SignUp,
};
use crate::{
    crypto,
    database::{self, Database, Flag, Query, Session},
    limits::Origin,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result, check_text},
};

const IDENTITIES_MAX: usize = 32;
/// Past this, the device that was shut out of an account longest ago is forgotten.
const REVOKED_MAX: i64 = 256;
/// The id and the kind under which an account's password is listed.
pub(super) const PASSWORD: &str = "password";
const DEVICE: &str = "device";

/// An identity that the caller has proved.
pub struct Identity {
    id: String,
    kind: &'static str,
    label: String,
}

impl Identity {
    pub fn device(device_id: &str) -> Result<Self> {
        check_text("device_id", device_id, 16, 128)?;
        Ok(Self {
            id: crypto::hash(&["device", device_id]),
            kind: DEVICE,
            label: String::new(),
        })
    }

    pub fn external(provider: &str, external_id: &str) -> Result<Self> {
        check_text("provider", provider, 1, 64)?;
        check_text("external_id", external_id, 1, 255)?;
        Ok(Self::named("external", provider, external_id))
    }

    pub(super) fn named(kind: &'static str, provider: &str, subject: &str) -> Self {
        Self {
            id: crypto::hash(&[kind, provider, subject]),
            kind,
            label: format!("{provider}:{subject}"),
        }
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    /// Changes no row if any account has this identity.
    fn insert(&self, player: PlayerId) -> Query {
        let insert = sqlx::query(
            "INSERT INTO identities (id, player_id, kind, label, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
        );
        insert
            .bind(&self.id)
            .bind(player)
            .bind(self.kind)
            .bind(&self.label)
            .bind(Moment::now())
    }
}

/// Logs in to the account that has this identity, making one if none has. `origin` is the player's,
/// if they are calling.
pub async fn sign_in(
    accounts: &Accounts,
    identity: &Identity,
    origin: Option<Origin>,
) -> Result<Tokens> {
    // A device that has been here before has a refresh token, and seldom needs to show itself.
    let is_likely_new = identity.kind == DEVICE;
    let creates_first = is_likely_new && accounts.database.is_postgres();
    if !creates_first && let Some(owner) = find_owner(accounts, identity).await? {
        return log_in(accounts, owner, identity, origin).await;
    }
    let login = NewLogin::new(accounts, PlayerId::generate(), &identity.id)?;
    if create_account(accounts, identity, login.row).await? {
        return Ok(login.tokens);
    }
    let owner = find_owner(accounts, identity)
        .await?
        .ok_or_else(Problem::contended)?;
    log_in(accounts, owner, identity, origin).await
}

/// Logs in only if the identity leads to this account.
pub async fn sign_in_as(
    accounts: &Accounts,
    player: PlayerId,
    identity: &Identity,
    origin: Origin,
) -> Result<Tokens> {
    let owner = find_owner(accounts, identity)
        .await?
        .filter(|owner| owner.player_id.is_none_or(|id| id == player));
    log_in(
        accounts,
        owner.ok_or_else(shut_out)?,
        identity,
        Some(origin),
    )
    .await
}

/// Writes the player, the identity and the login, or nothing if an account has this identity.
///
/// On SQLite, the caller must first have seen that it is neither shut out nor banned.
async fn create_account(accounts: &Accounts, identity: &Identity, login: LoginRow) -> Result<bool> {
    if accounts.database.is_postgres() {
        let sign_up = SignUp {
            kind: identity.kind,
            label: database::storable(&identity.label),
            login,
        };
        return accounts.sign_ups.create(sign_up).await;
    }
    let player = login.player_id;
    let mut transaction = accounts.database.begin(Purpose::Login).await?;
    transaction.execute(players::insert(player)).await?;
    if transaction.execute(identity.insert(player)).await? == 0 {
        return transaction.roll_back().await.map(|()| false);
    }
    transaction.execute(login.insert()).await?;
    transaction.commit().await.map(|()| true)
}

#[derive(FromRow)]
struct Owner {
    /// `None` for an account that was deleted while it was banned.
    player_id: Option<PlayerId>,
    name: Option<String>,
    seen_at: Moment,
    #[sqlx(try_from = "Flag")]
    is_revoked: bool,
    #[sqlx(flatten)]
    ban: BanColumns,
}

/// The account whose ban holds the identity, or else the one that has it, or else the one that shut
/// it out.
async fn find_owner(accounts: &Accounts, identity: &Identity) -> Result<Option<Owner>> {
    let select = sqlx::query(
        "SELECT player_id, name, COALESCE(seen_at, created_at) AS seen_at, is_revoked, ban_reason, ban_until,
             1 + is_revoked AS precedence
         FROM (
             SELECT player_id, CAST(0 AS BIGINT) AS is_revoked FROM identities WHERE id = $1
             UNION ALL SELECT player_id, 1 FROM revoked_devices WHERE id = $1
         ) AS owners JOIN players ON players.id = player_id
         UNION ALL SELECT NULL, NULL, 0, 0, '', ban_until, 0 FROM banned_identities
         WHERE id = $1 AND (ban_until IS NULL OR ban_until > $2)
         ORDER BY precedence LIMIT 1",
    );
    let select = select.bind(&identity.id).bind(Moment::now());
    accounts.database.row(Purpose::Login, select).await
}

async fn log_in(
    accounts: &Accounts,
    owner: Owner,
    identity: &Identity,
    origin: Option<Origin>,
) -> Result<Tokens> {
    let Some(player) = owner.player_id else {
        return Err(banned_identities::refusal(owner.ban.until()));
    };
    if owner.is_revoked {
        return Err(shut_out());
    }
    owner.ban.check(Moment::now())?;
    match (&owner.name, origin) {
        (None, _) => guests::note_visit(accounts, player, owner.seen_at).await?,
        (Some(_), Some(origin)) => known_origins::remember(accounts, player, origin, None).await?,
        (Some(_), None) => {}
    }
    logins::start(accounts, player, &identity.id, Proof::Identity).await
}

fn shut_out() -> Problem {
    Code::SignInRequired
        .because("this device no longer leads to its account, so sign in another way")
}

/// Adds an identity to an account. One that belongs to another account stays there, so no login is
/// ever lost.
///
/// `login` is the one that asks, which must outlast the call, or a thief's could race a change of
/// password.
pub async fn link(
    database: &Database,
    player: PlayerId,
    identity: &Identity,
    login: Option<&str>,
) -> Result<()> {
    let (mut transaction, existing) = lock(database, player).await?;
    let linked = async {
        if let Some(login) = login {
            logins::check_alive(&mut transaction, login).await?;
        }
        if existing.iter().any(|other| other.id == identity.id) {
            return Ok(());
        }
        if existing.len() >= IDENTITIES_MAX {
            return Err(Code::TooManyIdentities.because(format!(
                "an account has at most {IDENTITIES_MAX} identities"
            )));
        }
        banned_identities::check(&mut transaction, &identity.id).await?;
        if transaction.execute(identity.insert(player)).await? == 0 {
            return Err(Code::IdentityTaken.because("another account has that identity"));
        }
        let restore = sqlx::query("DELETE FROM revoked_devices WHERE id = $1");
        transaction
            .execute(restore.bind(&identity.id))
            .await
            .map(drop)
    };
    let linked = linked.await;
    transaction.finish(linked).await
}

/// Removes an identity, such as a lost phone, unless it is the last way in. The logins that it made
/// end.
pub async fn unlink(
    database: &Database,
    player: PlayerId,
    identity_id: &str,
) -> Result<EndedLogins> {
    let (mut transaction, existing) = lock(database, player).await?;
    let unlinked = async {
        let Some(identity) = existing.iter().find(|identity| identity.id == identity_id) else {
            return Ok(EndedLogins::none(player));
        };
        if identity.kind == PASSWORD {
            return Err(Code::InvalidRequest.because("a password can be changed, but not removed"));
        }
        if existing.len() == 1 {
            return Err(Code::LastIdentity.because("it is the only way into this account"));
        }
        remove(&mut transaction, player, identity).await?;
        logins::end_those_of(&mut transaction, player, identity_id).await
    };
    let unlinked = unlinked.await;
    transaction.finish(unlinked).await
}

/// Shuts out each device of a locked account, apart from the identity `kept`.
pub(super) async fn revoke_devices(
    transaction: &mut Session<'_>,
    player: PlayerId,
    kept: &str,
) -> Result<()> {
    let existing: Vec<IdentitySummary> = transaction.rows(select_identities(player)).await?;
    for device in existing
        .iter()
        .filter(|identity| identity.kind == DEVICE && identity.id != kept)
    {
        remove(transaction, player, device).await?;
    }
    Ok(())
}

/// A device is remembered, or its next login would quietly make a new and empty account.
async fn remove(
    transaction: &mut Session<'_>,
    player: PlayerId,
    identity: &IdentitySummary,
) -> Result<()> {
    transaction
        .execute(sqlx::query("DELETE FROM identities WHERE id = $1").bind(&identity.id))
        .await?;
    if identity.kind != DEVICE {
        return Ok(());
    }
    let make_room = sqlx::query(
        "DELETE FROM revoked_devices WHERE player_id = $1
         AND id NOT IN (SELECT id FROM revoked_devices WHERE player_id = $1 ORDER BY revoked_at DESC LIMIT $2)",
    );
    transaction
        .execute(make_room.bind(player).bind(REVOKED_MAX - 1))
        .await?;
    let insert = sqlx::query(
        "INSERT INTO revoked_devices (id, player_id, revoked_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    );
    transaction
        .execute(insert.bind(&identity.id).bind(player).bind(Moment::now()))
        .await
        .map(drop)
}

/// Starts a transaction in which nobody else can change the account's ways in, and lists them.
pub(super) async fn lock(
    database: &Database,
    player: PlayerId,
) -> Result<(Session<'_>, Vec<IdentitySummary>)> {
    let mut transaction = database.begin(Purpose::Profile).await?;
    let lock = transaction
        .locking("SELECT id FROM players WHERE id = $1")
        .bind(player);
    transaction
        .row::<(PlayerId,)>(lock)
        .await?
        .ok_or_else(players::not_found)?;
    let existing = transaction.rows(select_identities(player)).await?;
    Ok((transaction, existing))
}

/// One way into an account.
#[derive(Serialize, ToSchema, FromRow)]
pub struct IdentitySummary {
    pub(super) id: String,
    /// `device`, `password`, `provider` or `external`.
    kind: String,
    /// The name, `PROVIDER:SUBJECT`, or empty for a device.
    label: String,
    /// For a password, when the account was made.
    created_at: Moment,
}

pub async fn identities(database: &Database, player: PlayerId) -> Result<Vec<IdentitySummary>> {
    database
        .rows(Purpose::Profile, select_identities(player))
        .await
}

fn select_identities(player: PlayerId) -> Query {
    let select = sqlx::query(
        "SELECT id, kind, label, created_at FROM identities WHERE player_id = $1
         UNION ALL SELECT 'password', 'password', name, created_at FROM players WHERE id = $1 AND name IS NOT NULL
         ORDER BY created_at, kind",
    );
    select.bind(player)
}
