//! Accounts: the ways in, the logins that follow, and what each player has saved.

mod access_tokens;
mod bans;
mod evictions;
mod hasher;
mod identities;
mod joiners;
mod known_origins;
mod logins;
mod names;
mod passwords;
mod players;
mod providers;
mod saved_data;

pub use self::{
    access_tokens::{AccessTokens, Claims},
    bans::{Ban, set_ban},
    evictions::{record_eviction, void_seats},
    hasher::Hasher,
    identities::{Identity, IdentitySummary, identities, link, sign_in, sign_in_as, unlink},
    joiners::load_for_room,
    logins::{Account, EndedLogins, Refreshed, Tokens, authenticate, forget_expired_logins, log_out, refresh},
    names::{PlayedName, index_names, shown_names},
    passwords::{add_password, change_password, log_in, register, reset_password},
    players::{Player, delete, find, search},
    providers::Providers,
    saved_data::{SavedData, ServerData, saved_data, write_client_data},
};
