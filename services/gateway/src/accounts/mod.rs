//! Accounts: the ways in, the logins that follow, and what each player has saved.

mod access_tokens;
mod bans;
mod identities;
mod logins;
mod passwords;
mod players;
mod providers;
mod saved_data;

pub use self::{
    access_tokens::{AccessTokens, Claims},
    bans::{Ban, set_ban, unwelcome_among},
    identities::{Identity, IdentitySummary, identities, link, sign_in, unlink},
    logins::{Account, Tokens, authenticate, forget_expired_logins, log_out, refresh},
    passwords::{Hasher, add_password, change_password, log_in, register, reset_password},
    players::{Player, delete, find, search},
    providers::Providers,
    saved_data::{SavedData, ServerData, load_for_room, saved_data, write_client_data},
};
