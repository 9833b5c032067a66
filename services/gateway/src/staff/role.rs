//! What each kind of admin may do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What an admin may do. Every role may look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Changes nothing.
    Viewer,
    /// Deals with players, their data and their scores.
    Moderator,
    /// Deals with servers, rooms, settings, seasons and webhooks.
    Operator,
    /// Does all of that, and manages admins.
    Owner,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Moderator => "moderator",
            Self::Operator => "operator",
            Self::Owner => "owner",
        }
    }

    pub fn covers(self, needed: Self) -> bool {
        self == needed || self == Self::Owner || needed == Self::Viewer
    }
}

/// A role from a later version of the gateway gets the least rights.
impl From<String> for Role {
    fn from(name: String) -> Self {
        [Self::Moderator, Self::Operator, Self::Owner]
            .into_iter()
            .find(|role| role.name() == name)
            .unwrap_or(Self::Viewer)
    }
}
