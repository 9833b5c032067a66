//! What keeps one address, or one player, from spoiling things for the rest.

mod callers;
mod origin;
mod rates;
mod semaphores;
mod token_guesses;

pub use self::{
    callers::Visitor,
    origin::{Origin, Subscriber},
    rates::{AddressLimit, Familiarity, PasswordAttempt, RateLimits},
    semaphores::AddressSemaphores,
    token_guesses::TokenGuesses,
};
