//! Accounts: the ways in, the logins that follow, names and bans.

mod access_tokens;
mod banned_identities;
mod bans;
mod callers;
mod deletion;
mod evictions;
mod guests;
mod hasher;
mod identities;
mod known_origins;
mod logins;
mod names;
mod passwords;
mod played_names;
mod players;
mod providers;
mod records;
mod sign_ups;

use std::{sync::Arc, time::Duration};

use self::{access_tokens::AccessTokens, hasher::Hasher, providers::Providers, sign_ups::SignUps};
pub use self::{
    access_tokens::Claims,
    banned_identities::{
        BannedIdentity, forget_ended_bans, identities_to_ban, of_name as identity_of_name,
    },
    bans::{Ban, BanColumns, ban, lift_ban},
    callers::RecentLogin,
    deletion::{LockedAccount, account_hash},
    evictions::{record_eviction, void_seats},
    guests::{LastVisit, is_absent_guest, last_seen_before, start_recording_visits},
    identities::{Identity, IdentitySummary, identities, link, sign_in, sign_in_as, unlink},
    logins::{
        Account, EndedLogins, Refreshed, Tokens, authenticate, forget_expired_logins, log_out,
        refresh,
    },
    names::{PlayedName, ShownName, index_names, rename_scores, shown_names},
    passwords::{add_password, change_password, log_in, register, reset_password},
    played_names::{NameUse, PlayedNames, fold_played_names, played_names},
    players::{Player, find, not_found, search},
    records::{LoginRecords, login_records},
};
use crate::{
    config::{Config, StartError},
    crypto::Signer,
    database::Database,
    expiry::Expiry,
    limits::RateLimits,
    problem::Result,
};

/// What starting and renewing a login takes. The rest of this feature needs only the database.
pub struct Accounts {
    database: Arc<Database>,
    expiry: Arc<Expiry>,
    signer: Arc<Signer>,
    rates: Arc<RateLimits>,
    access_tokens: AccessTokens,
    hasher: Hasher,
    sign_ups: Arc<SignUps>,
    pub providers: Providers,
    pub played_names: PlayedNames,
    access_token_lifetime: Duration,
    refresh_token_lifetime: Duration,
    recent_login: Duration,
}

impl Accounts {
    pub fn new(
        config: &Config,
        database: Arc<Database>,
        expiry: Arc<Expiry>,
        signer: Arc<Signer>,
        rates: Arc<RateLimits>,
    ) -> Result<Self, StartError> {
        Ok(Self {
            sign_ups: SignUps::new(database.clone()),
            database,
            expiry,
            signer,
            rates,
            access_tokens: AccessTokens::new(config)?,
            hasher: Hasher::new(),
            providers: Providers::new(&config.identity_providers)?,
            played_names: PlayedNames::default(),
            access_token_lifetime: config.access_token_lifetime,
            refresh_token_lifetime: config.refresh_token_lifetime,
            recent_login: config.recent_login,
        })
    }
}
