//! A room's matches: who took part, what they saved, and results on their way to safety.

use std::time::Duration;

use serde_json::Value;
use tickwire_proto::data_change::Operation;
use tickwire_proto::{DataChange, MatchResult, PlayerResult};
use tickwire_wire::{SeatId, Time};

use super::{PlayerState, Players};
use crate::{Order, Outcome, Progress, RoomError};

/// A match that this many have taken part in locks its room.
const MAX_PARTICIPANTS: usize = 4_096;
/// With this many results not yet safe, no match starts.
const MAX_UNSAVED: usize = 16;
/// When a player has left and joined one match this often, their oldest seat is forgotten.
const MAX_SEATS_PER_ACCOUNT: usize = 16;
const MAX_CHANGES: usize = 64;
const MAX_KEY_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 4 << 10;
const MAX_SUMMARY_BYTES: usize = 16 << 10;

struct Match {
    id: String,
    started_at: Time,
    /// One for each account, with the seats that it has had, newest first.
    participants: Vec<(Vec<SeatId>, PlayerResult)>,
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
            .find(|(_, known)| known.player_id == joining.player_id)
        {
            Some((seats, known)) => {
                seats.truncate(MAX_SEATS_PER_ACCOUNT - 1);
                seats.insert(0, seated.seat);
                known.data_order = joining.data_order;
            }
            None => {
                let player = PlayerResult {
                    player_id: joining.player_id.clone(),
                    name: joining.name.clone(),
                    name_is_registered: joining.name_is_registered,
                    data_order: joining.data_order,
                    ..PlayerResult::default()
                };
                participants.push((vec![seated.seat], player));
            }
        }
    }

    pub fn save(
        &mut self,
        seated: &mut PlayerState,
        key: &str,
        progress: Progress,
    ) -> Result<(), RoomError> {
        let participants = &mut self
            .running
            .as_mut()
            .ok_or(RoomError::NoMatch)?
            .participants;
        let player = participants
            .iter_mut()
            .find(|(_, known)| known.player_id == seated.joining.player_id);
        let changes = &mut player.ok_or(RoomError::NoPlayer(seated.seat))?.1.changes;
        RoomError::within("the bytes of a saved key", key.len(), MAX_KEY_BYTES)?;
        let operation = match &progress {
            Progress::Add(amount) => Operation::Add(*amount),
            Progress::AtLeast(floor) => Operation::AtLeast(*floor),
            Progress::Set(value) => {
                Operation::SetJson(json("the bytes of a saved value", value, MAX_VALUE_BYTES)?)
            }
        };
        let last = changes
            .iter_mut()
            .rfind(|change| change.key == key)
            .and_then(|change| change.operation.as_mut());
        match (last, operation) {
            (Some(Operation::Add(sum)), Operation::Add(amount)) => {
                *sum = sum.saturating_add(amount)
            }
            (Some(Operation::AtLeast(highest)), Operation::AtLeast(floor)) => {
                *highest = floor.max(*highest)
            }
            (Some(last), operation @ Operation::SetJson(_)) => *last = operation,
            (_, operation) => {
                RoomError::within(
                    "the number of saved changes",
                    changes.len() + 1,
                    MAX_CHANGES,
                )?;
                changes.push(DataChange {
                    key: key.into(),
                    operation: Some(operation),
                });
            }
        }
        apply(&mut seated.joining.server_data, key, progress);
        Ok(())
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
            MAX_KEY_BYTES,
        )?;
        let summary_json = object(
            "the bytes of a summary",
            &outcome.summary,
            MAX_SUMMARY_BYTES,
        )?;
        let stats = outcome
            .standings
            .iter()
            .map(|one| object("the bytes of stats", &one.stats, MAX_VALUE_BYTES));
        let stats = stats.collect::<Result<Vec<_>, _>>()?;

        let participants = &mut self
            .running
            .as_mut()
            .ok_or(RoomError::NoMatch)?
            .participants;
        for (standing, stats_json) in outcome.standings.iter().zip(stats) {
            if let Some((_, player)) = participants
                .iter_mut()
                .find(|(seats, _)| seats.contains(&standing.seat))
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
            .map(|(_, player)| player)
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

/// Keeps the room's own copy in step, so that a rematch sees what the last match unlocked.
fn apply(data: &mut Value, key: &str, progress: Progress) {
    if !data.is_object() {
        *data = Value::Object(serde_json::Map::new());
    }
    if let (Progress::Set(Value::Null), Some(object)) = (&progress, data.as_object_mut()) {
        object.remove(key);
        return;
    }
    let number = data[key].as_i64();
    data[key] = match progress {
        Progress::Add(amount) => number.unwrap_or(0).saturating_add(amount).into(),
        Progress::AtLeast(floor) => number.map_or(floor, |number| number.max(floor)).into(),
        Progress::Set(value) => value,
    };
}
