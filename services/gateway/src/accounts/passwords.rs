//! Logging in by name and password, and changing the password.

use sqlx::FromRow;

use super::{
    Account, Accounts, EndedLogins, Identity, Tokens,
    bans::BanColumns,
    identities::{self, PASSWORD},
    known_origins,
    logins::{self, Proof},
    names::{self, NewName},
    players,
};
use crate::{
    limits::{Familiarity, Origin, PasswordAttempt},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
    text,
};

const TYPED_BYTES_MAX: usize = 4 * 1024;

pub async fn register(
    accounts: &Accounts,
    name: &str,
    password: &str,
    origin: Origin,
) -> Result<Tokens> {
    let name = NewName::new(name)?;
    let hash = accounts.hasher.hash(password, origin.subscriber()).await?;
    let player = PlayerId::generate();
    let mut transaction = accounts.database.begin(Purpose::Login).await?;
    transaction.execute(players::insert(player)).await?;
    let claimed = name.claim(&mut transaction, player, &hash).await;
    transaction.finish(claimed).await?;
    known_origins::remember(accounts, player, origin, None).await?;
    logins::start(accounts, player, PASSWORD, Proof::PasswordHash(&hash)).await
}

pub async fn log_in(
    accounts: &Accounts,
    name: &str,
    password: &str,
    origin: Origin,
    device: Option<&Identity>,
) -> Result<Tokens> {
    let owner = verify(accounts, name, password, origin, device).await?;
    logins::start(
        accounts,
        owner.id,
        PASSWORD,
        Proof::PasswordHash(&owner.password_hash),
    )
    .await
}

#[derive(FromRow)]
struct Owner {
    id: PlayerId,
    password_hash: String,
    #[sqlx(flatten)]
    ban: BanColumns,
    address_matches: i64,
    device_matches: i64,
}

/// Where names that are older than folding now fold alike, the one that is typed as it was
/// registered is meant.
async fn find_owner(
    accounts: &Accounts,
    name: &str,
    origin: Origin,
    device: Option<&Identity>,
) -> Result<Option<Owner>> {
    let select = sqlx::query(
        "SELECT id, password_hash, ban_reason, ban_until,
             (SELECT COUNT(*) FROM known_origins WHERE player_id = players.id AND origin = $3) AS address_matches,
             (SELECT COUNT(*) FROM known_origins WHERE player_id = players.id AND origin = $4)
                 + (SELECT COUNT(*) FROM identities WHERE player_id = players.id AND identities.id = $4) AS device_matches
         FROM players WHERE name_key = $1 OR (folded_name = $2 AND name IS NOT NULL)
         ORDER BY name_key = $1 DESC, created_at LIMIT 1",
    );
    let select = select.bind(names::name_key(name)).bind(text::fold(name));
    let select = select
        .bind(known_origins::address_key(accounts, origin))
        .bind(device.map_or("", Identity::id));
    accounts.database.row(Purpose::Login, select).await
}

async fn verify(
    accounts: &Accounts,
    name: &str,
    password: &str,
    origin: Origin,
    device: Option<&Identity>,
) -> Result<Owner> {
    let wrong = || Code::InvalidCredentials.because("the name or password is wrong");
    // Nothing this long was ever registered, and normalising it would not be cheap.
    if name.len().max(password.len()) > TYPED_BYTES_MAX {
        return Err(wrong());
    }
    let owner = find_owner(accounts, name, origin, device).await?;
    let familiarity = match (&owner, device) {
        (Some(owner), Some(device)) if owner.device_matches > 0 => {
            Familiarity::Device(device.id().into())
        }
        (Some(owner), _) if owner.address_matches > 0 => Familiarity::Address,
        _ => Familiarity::Nothing,
    };
    let target = owner
        .as_ref()
        .map_or_else(|| text::fold(name), |owner| owner.id.to_string());
    let attempt = PasswordAttempt::begin(&accounts.rates, &target, origin, familiarity).await?;

    let hash = owner.as_ref().map(|owner| owner.password_hash.as_str());
    let is_right = accounts
        .hasher
        .verifies(password, hash, origin.subscriber())
        .await?;
    let owner = owner.filter(|_| is_right).ok_or_else(wrong)?;
    attempt.succeeded(&accounts.rates).await?;
    owner.ban.check(Moment::now())?;
    known_origins::remember(accounts, owner.id, origin, device).await?;
    Ok(owner)
}

/// Gives a name and password to an account that has none. Repeating it with the same two is no
/// error.
pub async fn add_password(
    accounts: &Accounts,
    account: &Account,
    name: &str,
    password: &str,
    origin: Origin,
) -> Result<()> {
    let name = NewName::new(name)?;
    let exists = || Code::PasswordExists.because("this account already has a name and password");
    if let Some(existing) = &account.name {
        if text::clean(existing) != name.as_str() {
            return Err(exists());
        }
        let refusal = |problem: Problem| {
            if problem.code == Code::InvalidCredentials {
                exists()
            } else {
                problem
            }
        };
        return verify(accounts, existing, password, origin, None)
            .await
            .map(drop)
            .map_err(refusal);
    }

    let hash = accounts.hasher.hash(password, origin.subscriber()).await?;
    let (mut transaction, existing) = identities::lock(&accounts.database, account.id).await?;
    let added = async {
        logins::check_alive(&mut transaction, &account.login).await?;
        if existing.iter().any(|identity| identity.id == PASSWORD) {
            return Err(exists());
        }
        name.claim(&mut transaction, account.id, &hash).await?;
        transaction
            .execute(names::rename_scores(account.id, name.as_str()))
            .await
    };
    let added = added.await;
    transaction.finish(added).await?;
    known_origins::remember(accounts, account.id, origin, None).await
}

/// Ends every login, the caller's too in case its token was stolen, and shuts out every device but
/// the caller's. Also returns the caller's new login.
pub async fn change_password(
    accounts: &Accounts,
    account: &Account,
    old: &str,
    new: &str,
    origin: Origin,
    device: Option<&Identity>,
) -> Result<(EndedLogins, Tokens)> {
    let owner = verify(
        accounts,
        account.name.as_ref().ok_or_else(no_password)?,
        old,
        origin,
        device,
    )
    .await?;
    let hash = accounts.hasher.hash(new, origin.subscriber()).await?;
    let identity = device
        .map(Identity::id)
        .or(account.identity.as_deref())
        .unwrap_or(PASSWORD);
    let login = logins::NewLogin::new(accounts, account.id, identity)?;

    let update =
        sqlx::query("UPDATE players SET password_hash = $2 WHERE id = $1 AND password_hash = $3");
    let mut transaction = accounts.database.begin(Purpose::Profile).await?;
    if transaction
        .execute(update.bind(account.id).bind(hash).bind(owner.password_hash))
        .await?
        == 0
    {
        transaction.roll_back().await?;
        return Err(Code::InvalidCredentials.because("the password has just been changed"));
    }
    identities::revoke_devices(&mut transaction, account.id, identity).await?;
    let ended = logins::end_all(&mut transaction, account.id).await?;
    transaction.execute(login.row.insert()).await?;
    transaction.commit().await?;
    Ok((ended, login.tokens))
}

/// Sets a password without the old one, ends every login, and shuts out every device, since a thief
/// may have added one.
pub async fn reset_password(
    accounts: &Accounts,
    player: PlayerId,
    password: &str,
    origin: Origin,
) -> Result<EndedLogins> {
    players::find(&accounts.database, player)
        .await?
        .name
        .ok_or_else(no_password)?;
    let hash = accounts.hasher.hash(password, origin.subscriber()).await?;
    let update = sqlx::query("UPDATE players SET password_hash = $2 WHERE id = $1");
    let mut transaction = accounts.database.begin(Purpose::Profile).await?;
    transaction.execute(update.bind(player).bind(hash)).await?;
    identities::revoke_devices(&mut transaction, player, PASSWORD).await?;
    let ended = logins::end_all(&mut transaction, player).await?;
    transaction.commit().await?;
    Ok(ended)
}

fn no_password() -> Problem {
    Code::NoPassword.because("this account has no name and password")
}
