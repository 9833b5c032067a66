//! Commits to the server's part of saved data: from rooms, from a studio's backend and from admins.

mod admin;
mod backend;
mod changes;
mod rooms;
mod streams;

use std::sync::Arc;

use tickwire_proto::{CommitPart, CommitRefusal, DataChange, RefusalReason, RoomCommit};

pub use self::{
    backend::{RouteState, routes},
    changes::Changes,
    streams::prune as prune_streams,
};
use crate::{
    accounts,
    database::Database,
    metrics::Metrics,
    player_id::PlayerId,
    problem::{Code, Problem},
    seats::DataUpdates,
};

pub struct Commits {
    pub database: Arc<Database>,
    pub metrics: Arc<Metrics>,
    pub updates: Arc<DataUpdates>,
}

/// A commit from outside any room.
fn unseated(
    label: &str,
    parts: impl IntoIterator<Item = (PlayerId, Vec<DataChange>)>,
) -> RoomCommit {
    let part = |(player, changes): (PlayerId, _)| CommitPart {
        player_id: player.to_string(),
        data_order: 0,
        changes,
    };
    RoomCommit {
        label: label.into(),
        parts: parts.into_iter().map(part).collect(),
        ..RoomCommit::default()
    }
}

impl From<CommitRefusal> for Problem {
    fn from(refusal: CommitRefusal) -> Self {
        let code = match refusal.reason() {
            RefusalReason::NoAccount => return accounts::not_found(),
            RefusalReason::Insufficient => Code::Insufficient,
            RefusalReason::TooLarge => Code::TooLarge,
            RefusalReason::Invalid => Code::InvalidRequest,
            _ => Code::CommitRefused,
        };
        code.because(refusal.detail)
    }
}
