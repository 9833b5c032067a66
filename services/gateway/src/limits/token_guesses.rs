//! Limits guesses at the admin tokens and the backend token.
//!
//! Each gateway counts its own, so that admins and monitors get in while Redis is down.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{
    Origin,
    rates::{WINDOW, too_many},
};
use crate::{
    problem::{Code, Result},
    store::{Batch, Memory},
};

const WRONG_PER_MINUTE: u64 = 60;
/// How long an address is known for having shown a token.
const FAMILIAR_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Default)]
pub struct TokenGuesses(Mutex<Memory>);

impl TokenGuesses {
    /// `matched` names the token that was shown, or is `None` for a wrong one.
    ///
    /// Past the limit a right token is refused too, or the guesser would still learn when they had
    /// it. An address that is exempt, or has shown that token before, is let in, so a guesser who
    /// shares it does not lock its admin out.
    pub fn judge(&self, origin: Origin, matched: Option<&str>, now: Instant) -> Result<()> {
        let mut memory = crate::lock(&self.0);
        let subscriber = origin.subscriber();
        let familiar_key = format!("familiar:{subscriber}:{}", matched.unwrap_or_default());

        let mut batch = Batch::default();
        let wrong = batch.add(
            format!("wrong:{subscriber}"),
            matched.is_none().into(),
            WINDOW,
        );
        let familiar = batch.get(&familiar_key);
        let mut replies = memory.run(batch, now);
        let wrong = replies.take(wrong);
        let is_trusted =
            matched.is_some() && (origin.is_exempt || replies.take(familiar).is_some());
        if wrong.count > WRONG_PER_MINUTE && !is_trusted {
            return Err(too_many(&wrong));
        }
        if matched.is_none() {
            return Err(Code::InvalidToken.because("the token is wrong"));
        }
        let mut batch = Batch::default();
        batch.put(familiar_key, "yes", FAMILIAR_FOR);
        memory.run(batch, now);
        Ok(())
    }
}
