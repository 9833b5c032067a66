//! A room's matches: who took part, what they saved, and results on their way to safety.

use std::time::Duration;

use serde_json::Value;
use tickwire_proto::{DataChange, MatchResult, PlayerResult};
use tickwire_wire::{SeatId, Time};

use super::saved_data::Gathered;
use super::{PlayerState, Players};
use crate::{Order, Outcome, RoomError};

/// A match that this many have taken part in locks its room.
const MAX_PARTICIPANTS: usize = 4_096;
/// With this many results not yet safe, no match starts.
const MAX_UNSAVED: usize = 16;
/// When a player has left and joined one match this often, their oldest seat is forgotten.
const MAX_SEATS_PER_ACCOUNT: usize = 16;
const MAX_BOARD_BYTES: usize = 64;
const MAX_STATS_BYTES: usize = 4 << 10;
const MAX_SUMMARY_BYTES: usize = 16 << 10;

struct Match {
    id: String,
    started_at: Time,
    /// One for each account.
    participants: Vec<Participant>,
}

struct Participant {
    /// Those that the account has had, newest first.
    seats: Vec<SeatId>,
    saved: Gathered,
    result: PlayerResult,
}

#[derive(Default)]
pub(crate) struct Matches {
    started: u64,
    running: Option<Match>,
    unsaved: Vec<MatchResult>,
}

impl Matches {
    pub fn running_id(&self) -> Option<&str> {
        Some(&self.running.as_ref()?.id)
    }

    pub fn started_at(&self) -> Option<Time> {
        Some(self.running.as_ref()?.started_at)
    }

    pub fn is_full(&self) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.participants.len() >= MAX_PARTICIPANTS)
    }

    pub fn all_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    pub(super) fn enrol(&mut self, seated: &PlayerState) {
        let Some(Match { participants, .. }) = &mut self.running else {
            return;
        };
        let joining = &seated.joining;
        match participants
            .iter_mut()
            .find(|known| known.result.player_id == joining.player_id)
        {
            Some(known) => {
                known.seats.truncate(MAX_SEATS_PER_ACCOUNT - 1);
                known.seats.insert(0, seated.seat);
            }
            None => participants.push(Participant {
                seats: vec![seated.seat],
                saved: Gathered::default(),
                result: PlayerResult {
                    player_id: joining.player_id.clone(),
                    name: joining.name.clone(),
                    name_is_registered: joining.name_is_registered,
                    ..PlayerResult::default()
                },
            }),
        }
    }

    /// Keeps a change for the player's own copy of the result, if that has space.
    pub(super) fn note_saved(&mut self, seat: SeatId, change: DataChange) {
        let mut participants = self
            .running
            .iter_mut()
            .flat_map(|running| &mut running.participants);
        if let Some(participant) = participants.find(|known| known.seats.contains(&seat))
            && participant.saved.has_space_for(&change)
        {
            participant.saved.push(change, false);
        }
    }

    pub(super) fn can_start(&self) -> bool {
        self.running.is_none() && self.unsaved.len() < MAX_UNSAVED
    }

    /// Gives the new match's id.
    pub(super) fn start(&mut self, room_id: &str, players: &Players, now: Time) -> String {
        self.started += 1;
        let id = format!("{room_id}-{}", self.started);
        self.running = Some(Match {
            id: id.clone(),
            started_at: now,
            participants: Vec::new(),
        });
        players.iter().for_each(|player| self.enrol(player));
        id
    }

    /// Gives the running match's players their standings, and returns the rest of the outcome as
    /// part of a result.
    pub fn record_outcome(&mut self, outcome: Outcome) -> Result<MatchResult, RoomError> {
        RoomError::within(
            "the bytes of a board's name",
            outcome.board.len(),
            MAX_BOARD_BYTES,
        )?;
        let summary_json = object(
            "the bytes of a summary",
            &outcome.summary,
            MAX_SUMMARY_BYTES,
        )?;
        let stats = outcome
            .standings
            .iter()
            .map(|one| object("the bytes of stats", &one.stats, MAX_STATS_BYTES));
        let stats = stats.collect::<Result<Vec<_>, _>>()?;

        let participants = &mut self
            .running
            .as_mut()
            .ok_or(RoomError::NoMatch)?
            .participants;
        for (standing, stats_json) in outcome.standings.iter().zip(stats) {
            if let Some(Participant { result: player, .. }) = participants
                .iter_mut()
                .find(|known| known.seats.contains(&standing.seat))
            {
                player.rank = standing.rank;
                player.score = standing.score;
                player.stats_json = stats_json;
            }
        }
        Ok(MatchResult {
            board: outcome.board,
            lower_is_better: outcome.order == Order::LowestFirst,
            unverified: outcome.unverified,
            summary_json,
            ..MatchResult::default()
        })
    }

    /// Ends the running match, if there is one. Gives its result, made from `details`, and how long
    /// it lasted.
    pub(super) fn end(
        &mut self,
        details: MatchResult,
        now: Time,
    ) -> Option<(MatchResult, Duration)> {
        let ended = self.running.take()?;
        let players = ended
            .participants
            .into_iter()
            .map(|participant| PlayerResult {
                changes: participant.saved.changes().collect(),
                ..participant.result
            })
            .collect();
        let result = MatchResult {
            match_id: ended.id,
            players,
            ..details
        };
        self.unsaved.push(result.clone());
        Some((result, now.since(ended.started_at)))
    }

    /// Lets go of a result that is now safe.
    pub fn take_saved(&mut self, match_id: &str) -> Option<MatchResult> {
        self.unsaved
            .extract_if(.., |result| result.match_id == match_id)
            .next()
    }
}

fn json(what: &'static str, value: &Value, limit: usize) -> Result<String, RoomError> {
    let text = value.to_string();
    RoomError::within(what, text.len(), limit).map(|()| text)
}

/// Results hold JSON objects, so any other value is put in one.
fn object(what: &'static str, value: &Value, limit: usize) -> Result<String, RoomError> {
    match value {
        Value::Null => Ok(String::new()),
        Value::Object(_) => json(what, value, limit),
        other => json(what, &serde_json::json!({ "value": other }), limit),
    }
}
