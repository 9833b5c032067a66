//! The builder that turns games into a binary.

use std::io::{ErrorKind, Write, stderr};
use std::process::ExitCode;

use clap::Parser;
use tickwire_client::Bot;
use tickwire_room::Game;

use crate::commands::Cli;
use crate::games::Games;
use crate::{Host, HostError, HostOptions};

/// A binary with every `tickwire` command, for the games that it is given. The [front page](crate)
/// has an example.
#[derive(Debug, Default)]
#[must_use = "nothing happens until `run`"]
pub struct App {
    games: Games,
}

impl App {
    /// An app with no games yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a game, and the bot that plays it in `demo`, `bots` and `lab`.
    ///
    /// A mode chooses it with `game = "NAME"`. Where the config declares no modes, each game is a
    /// mode of its own name. `demo` plays the first by default.
    ///
    /// # Panics
    ///
    /// If another game has that name.
    pub fn game<G: Game, B: Bot<Schema = G>>(mut self, name: &str) -> Self {
        self.games.add::<G, B>(name);
        self
    }

    /// Runs a server inside this process, for a player who hosts. It returns once players can join.
    ///
    /// # Panics
    ///
    /// If it is called from async code, since it starts a runtime of its own.
    pub fn host(&self, options: HostOptions) -> Result<Host, HostError> {
        Host::start(&self.games, options)
    }

    /// Runs the command on the command line. Return its exit code from `main`.
    ///
    /// # Panics
    ///
    /// If it is called from async code, since it starts a runtime of its own.
    pub fn run(self) -> ExitCode {
        match Cli::parse().run(&self.games) {
            Ok(()) => ExitCode::SUCCESS,
            // The reader has seen enough, as `head` does.
            Err(error)
                if error
                    .downcast_ref::<std::io::Error>()
                    .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) =>
            {
                ExitCode::SUCCESS
            }
            Err(error) => {
                _ = writeln!(stderr(), "error: {error:#}");
                ExitCode::FAILURE
            }
        }
    }
}
