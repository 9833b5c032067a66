//! Names and passwords.

use std::{sync::Arc, time::Duration};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use sqlx::FromRow;
use tokio::{sync::Semaphore, time::timeout};

use super::{
    Account, Tokens,
    bans::BanColumns,
    logins::{self, Proof},
    players,
};
use crate::{
    context::Context,
    database::Query,
    limits::{Origin, PasswordAttempt},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result, check_text},
};

/// A hash that cannot start within this time is refused with 503.
const HASH_PATIENCE: Duration = Duration::from_secs(10);

/// Runs Argon2id off the async threads, on at most half the cores, since each hash takes 19 MiB and a core.
pub struct Hasher(Arc<Semaphore>);

impl Hasher {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Semaphore::new(cores.div_ceil(2))))
    }

    async fn hash(&self, password: &str) -> Result<String> {
        check_text("password", password, 8, 256)?;
        let password = password.to_owned();
        let hash = self.run(move || Argon2::default().hash_password(password.as_bytes())).await?;
        Ok(hash.map_err(Problem::internal)?.to_string())
    }

    /// Takes as long without a hash as with one.
    async fn verifies(&self, password: &str, hash: Option<&str>) -> Result<bool> {
        let password = password.to_owned();
        let hash = hash.map(PasswordHash::new).transpose().map_err(Problem::internal)?;
        self.run(move || match hash {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
                false
            }
        })
        .await
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let Ok(Ok(permit)) = timeout(HASH_PATIENCE, self.0.clone().acquire_owned()).await else {
            return Err(Code::Unavailable.because("too many passwords are being checked"));
        };
        // The thread keeps the permit, since it runs on if the request is dropped.
        let worker = tokio::task::spawn_blocking(move || (work(), permit).0);
        worker.await.map_err(Problem::internal)
    }
}

/// Checks a new name, and returns the form in which names are compared.
fn key_for_new(name: &str) -> Result<String> {
    check_text("name", name, 1, 32)?;
    if name.trim() != name {
        return Err(Code::InvalidRequest.because("name must not start or end with a space"));
    }
    Ok(name.to_lowercase())
}

pub async fn register(cx: &Context, name: &str, password: &str) -> Result<Tokens> {
    let name_key = key_for_new(name)?;
    let hash = cx.hasher.hash(password).await?;
    let player = PlayerId::generate();
    let insert =
        sqlx::query("INSERT INTO players (id, created_at, name, name_key, password_hash) VALUES ($1, $2, $3, $4, $5)");
    let insert = insert.bind(player).bind(Moment::now()).bind(name).bind(name_key).bind(&hash);
    cx.database.execute(Purpose::Login, insert).await?;
    logins::start(cx, player, Proof::PasswordHash(&hash)).await
}

pub async fn log_in(cx: &Context, name: &str, password: &str, origin: Origin) -> Result<Tokens> {
    let (player, hash) = verify(cx, name, password, origin).await?;
    logins::start(cx, player, Proof::PasswordHash(&hash)).await
}

/// Returns the name's owner, and the hash that the password matched.
async fn verify(cx: &Context, name: &str, password: &str, origin: Origin) -> Result<(PlayerId, String)> {
    #[derive(FromRow)]
    struct Owner {
        id: PlayerId,
        password_hash: String,
        #[sqlx(flatten)]
        ban: BanColumns,
    }
    let name_key = name.trim().to_lowercase();
    let attempt = PasswordAttempt::begin(cx, &name_key, origin).await?;
    let select = sqlx::query("SELECT id, password_hash, ban_reason, ban_until FROM players WHERE name_key = $1");
    let owner: Option<Owner> = cx.database.row(Purpose::Login, select.bind(name_key)).await?;
    let is_right = cx.hasher.verifies(password, owner.as_ref().map(|owner| owner.password_hash.as_str())).await?;
    let wrong = || Code::InvalidCredentials.because("the name or password is wrong");
    let owner = owner.filter(|_| is_right).ok_or_else(wrong)?;
    attempt.succeeded(cx).await?;
    owner.ban.check(Moment::now())?;
    Ok((owner.id, owner.password_hash))
}

/// Gives a name and password to an account that has none. Repeating it with the same two is no error.
pub async fn add_password(cx: &Context, account: &Account, name: &str, password: &str, origin: Origin) -> Result<()> {
    let name_key = key_for_new(name)?;
    let exists = || Code::PasswordExists.because("this account already has a name and password");
    match account.name.as_deref() {
        Some(existing) if existing != name => return Err(exists()),
        Some(_) => {
            let refusal = |problem: Problem| if problem.code == Code::InvalidCredentials { exists() } else { problem };
            return verify(cx, name, password, origin).await.map(drop).map_err(refusal);
        }
        None => {}
    }
    let hash = cx.hasher.hash(password).await?;
    let update =
        sqlx::query("UPDATE players SET name = $2, name_key = $3, password_hash = $4 WHERE id = $1 AND name IS NULL");
    match cx.database.execute(Purpose::Profile, update.bind(account.id).bind(name).bind(name_key).bind(hash)).await? {
        0 => Err(exists()),
        _ => Ok(()),
    }
}

/// Ends every login, the caller's too in case its token was stolen, and starts a new one.
pub async fn change_password(cx: &Context, account: &Account, old: &str, new: &str, origin: Origin) -> Result<Tokens> {
    let (player, old_hash) = verify(cx, account.name.as_ref().ok_or_else(no_password)?, old, origin).await?;
    let hash = cx.hasher.hash(new).await?;
    let update = sqlx::query("UPDATE players SET password_hash = $2 WHERE id = $1 AND password_hash = $3");
    let mut transaction = cx.database.begin(Purpose::Profile).await?;
    if transaction.execute(update.bind(player).bind(&hash).bind(old_hash)).await? > 0 {
        transaction.execute(end_logins(player)).await?;
    }
    transaction.commit().await?;
    // This refuses the caller if another change came first.
    logins::start(cx, player, Proof::PasswordHash(&hash)).await
}

/// Sets a password without the old one, ends every login, and unlinks every device, since a thief may have added one.
pub async fn reset_password(cx: &Context, player: PlayerId, password: &str) -> Result<()> {
    players::find(cx, player).await?.name.ok_or_else(no_password)?;
    let hash = cx.hasher.hash(password).await?;
    let update = sqlx::query("UPDATE players SET password_hash = $2 WHERE id = $1");
    let unlink = sqlx::query("DELETE FROM identities WHERE player_id = $1 AND kind = 'device'");
    let mut transaction = cx.database.begin(Purpose::Profile).await?;
    transaction.execute(update.bind(player).bind(hash)).await?;
    transaction.execute(unlink.bind(player)).await?;
    transaction.execute(end_logins(player)).await?;
    transaction.commit().await
}

fn end_logins(player: PlayerId) -> Query {
    sqlx::query("DELETE FROM logins WHERE player_id = $1").bind(player)
}

fn no_password() -> Problem {
    Code::NoPassword.because("this account has no name and password")
}
