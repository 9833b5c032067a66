//! Whether a room is open, draining, closing or closed.

use std::time::Duration;

use tickwire_proto::CloseReason;
use tickwire_wire::Time;

/// How long a closing room waits for its last result to be safe and for its players to hear of it.
const CLOSING_GRACE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Lifecycle {
    phase: Phase,
    draining: bool,
    /// The room has begun to close, and its game is yet to be told.
    owes_farewell: bool,
}

#[derive(Default)]
enum Phase {
    #[default]
    Open,
    Closing(Closing),
    Closed,
}

/// Why a room is closing, and when it stops waiting.
pub(crate) struct Closing {
    pub reason: CloseReason,
    pub detail: String,
    pub deadline: Time,
}

impl Lifecycle {
    /// False once it has begun to close.
    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    pub fn is_draining(&self) -> bool {
        self.draining
    }

    pub fn closing(&self) -> Option<&Closing> {
        match &self.phase {
            Phase::Closing(closing) => Some(closing),
            Phase::Open | Phase::Closed => None,
        }
    }

    pub fn drain(&mut self) {
        self.draining = true;
    }

    pub fn begin_closing(&mut self, reason: CloseReason, detail: &str, now: Time) {
        self.owes_farewell = reason != CloseReason::RoomFailed;
        self.phase = Phase::Closing(Closing {
            reason,
            detail: detail.into(),
            deadline: now + CLOSING_GRACE,
        });
    }

    /// True once, when the game's `close` is due.
    pub fn take_farewell(&mut self) -> bool {
        std::mem::take(&mut self.owes_farewell)
    }

    pub fn finish_closing(&mut self) {
        self.phase = Phase::Closed;
    }
}
