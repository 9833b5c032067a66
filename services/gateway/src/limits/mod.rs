//! What keeps one address, or one player, from spoiling things for the rest.

mod origin;
mod rates;
mod semaphores;
mod token_guesses;

pub use self::{
    origin::{Origin, Subscriber},
    rates::{AddressLimit, Familiarity, PasswordAttempt, RateLimits},
    semaphores::AddressSemaphores,
    token_guesses::TokenGuesses,
};
