//! What can go wrong in loading a mode and in running a room.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use tickwire_wire::{EntityId, OutOfRange, SeatId, SimulatedId, TeamId};

/// Why a mode cannot be loaded, in words for its operator. `?` turns any error into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError(String);

impl LoadError {
    /// An error with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// This is why `LoadError` cannot be a `std::error::Error` itself.
impl<E: Error> From<E> for LoadError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

/// A mode that cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("mode `{mode}`: {cause}")]
pub struct ModeError {
    pub(crate) mode: String,
    pub(crate) cause: LoadError,
}

/// Why a room did not do what its game asked. The room is as it was before the call.
///
/// A game that returns one from its tick closes its room as failed. For an id that may be stale,
/// see [`UnlessGone`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RoomError {
    /// The entity never existed, or has been despawned.
    #[error("there is no {0}; if it may have gone, put `.unless_gone()` before the `?`")]
    NoEntity(EntityId),
    /// The simulated object never existed, or has been removed.
    #[error("there is no {0}; if it may have gone, put `.unless_gone()` before the `?`")]
    NoSimulatedObject(SimulatedId),
    /// A rule would make no object from these parameters.
    #[error("the rule refused a spawn's parameters")]
    InvalidSpawn,
    /// The player has left.
    #[error("nobody is in {0}; if they may have left, put `.unless_gone()` before the `?`")]
    NoPlayer(SeatId),
    /// The mode has fewer teams, or none.
    #[error("there is no {0} among the mode's `teams`")]
    NoTeam(TeamId),
    /// The mode has no kind of that name.
    #[error("there is no entity kind `{0}`")]
    NoKind(String),
    /// The mode has no map of that name.
    #[error("there is no map `{0}`")]
    NoMap(String),
    /// No match is running.
    #[error("no match is running")]
    NoMatch,
    /// A transform does not fit its kind.
    #[error(transparent)]
    OutOfRange(#[from] OutOfRange),
    /// Something is larger or more numerous than the engine allows.
    #[error("{what} is over the limit of {limit}")]
    OverLimit {
        /// What is counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// The game's own. [`RoomError::game`] makes one.
    #[error(transparent)]
    Game(GameError),
}

/// An error of a game's own. Two are equal if their messages are.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct GameError(Arc<dyn Error + Send + Sync>);

impl GameError {
    /// The error that was given, if it is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }
}

impl PartialEq for GameError {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl RoomError {
    /// Carries any error or text of a game's own, as in `.map_err(RoomError::game)?`.
    pub fn game(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Game(GameError(error.into().into()))
    }

    pub(crate) fn within(what: &'static str, amount: usize, limit: usize) -> Result<(), Self> {
        if amount <= limit {
            Ok(())
        } else {
            Err(Self::OverLimit { what, limit })
        }
    }
}

/// Lets a call on an entity, a player or a simulated object that has gone do nothing, and not close
/// the room.
///
/// Any id that a player sent, or that the game kept from an earlier tick, may be stale.
///
/// ```
/// use tickwire_room::{EntityId, Room, RoomError, Schema, Transform, UnlessGone};
///
/// fn send_home<S: Schema>(room: &mut Room<S>, target: EntityId) -> Result<(), RoomError> {
///     room.teleport(target, Transform::default()).unless_gone()?;
///     Ok(())
/// }
/// ```
pub trait UnlessGone<T> {
    /// Gives `None` if what the call named has gone. Every other error stays one.
    fn unless_gone(self) -> Result<Option<T>, RoomError>;
}

impl<T> UnlessGone<T> for Result<T, RoomError> {
    fn unless_gone(self) -> Result<Option<T>, RoomError> {
        match self {
            Err(
                RoomError::NoEntity(_) | RoomError::NoPlayer(_) | RoomError::NoSimulatedObject(_),
            ) => Ok(None),
            result => result.map(Some),
        }
    }
}
