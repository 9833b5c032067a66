//! Keeps a game's panic inside its room.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tickwire_codec::WorkingSet;
use tickwire_proto::{CloseReason, RoomState};
use tickwire_room::{HostedRoom, Output};

use crate::shards::Tenancy;

/// The only way to a room's game. After a panic the game's state cannot be trusted, so it runs no
/// more.
pub(super) struct Sandbox {
    game: Option<HostedRoom>,
    tenancy: Tenancy,
    panic: Option<String>,
}

impl Sandbox {
    pub(super) fn open(tenancy: Tenancy, open: impl FnOnce() -> HostedRoom) -> Self {
        let (game, panic) = match guarded(&tenancy, open) {
            Ok(game) => (Some(game), None),
            Err(message) => (None, Some(message)),
        };
        Self {
            game,
            tenancy,
            panic,
        }
    }

    /// Returns `None` if the game panics, or did before.
    pub(super) fn run<T>(&mut self, action: impl FnOnce(&mut HostedRoom) -> T) -> Option<T> {
        let game = self.game.as_mut().filter(|_| self.panic.is_none())?;
        guarded(&self.tenancy, || action(game))
            .map_err(|message| self.panic = Some(message))
            .ok()
    }

    /// A game that has panicked counts as closing.
    pub(super) fn is_closing(&mut self) -> bool {
        self.run(|game| game.status().state == RoomState::Closing)
            .unwrap_or(true)
    }

    /// Whether the room has the player, if only until its next tick.
    pub(super) fn has_player(&self, player_id: &str) -> bool {
        self.game
            .as_ref()
            .is_some_and(|game| game.has_player(player_id))
    }

    pub(super) fn note_working_set(&self, set: &mut WorkingSet) {
        if let Some(game) = &self.game {
            game.note_working_set(set);
        }
    }

    /// What the game said when it panicked.
    pub(super) fn panic(&self) -> Option<&str> {
        self.panic.as_deref()
    }

    /// After a panic, gets what the engine still has to say without running the game's rules: above
    /// all, the results and commits.
    pub(super) fn salvage(&mut self) -> Vec<Output> {
        let Some(game) = &mut self.game else {
            return Vec::new();
        };
        let last_words = guarded(&self.tenancy, || {
            game.close(CloseReason::RoomFailed, "");
            std::iter::from_fn(|| game.poll_output()).collect()
        });
        last_words.unwrap_or_default()
    }
}

impl Drop for Sandbox {
    /// A game's destructor is its code too.
    fn drop(&mut self) {
        let game = self.game.take();
        let _ = guarded(&self.tenancy, || drop(game));
    }
}

fn guarded<T>(tenancy: &Tenancy, action: impl FnOnce() -> T) -> Result<T, String> {
    tenancy.set_in_game(true);
    let outcome = catch_unwind(AssertUnwindSafe(action));
    tenancy.set_in_game(false);
    outcome.map_err(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        message.unwrap_or("no message").to_owned()
    })
}
