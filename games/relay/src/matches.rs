//! Starting matches, and ending them with the leader's result.

use std::time::Duration;

use serde_json::Value;
use tickwire_room::{Outcome, Room, RoomError, SeatId, Standing, Time};

use crate::Relay;
use crate::messages::Finish;
use crate::refusal::Refusal;

/// How long past the time limit the leader has to submit a result. Then the match ends with nobody ranked.
const RESULT_GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The first match starts as soon as somebody leads.
    Opening,
    /// The next match starts when the leader says so.
    Lobby,
    Playing {
        ends_at: Option<Time>,
    },
}

impl Relay {
    pub(crate) fn start_match(&mut self, room: &mut Room<Self>) -> Result<(), Refusal> {
        if !room.in_match() && self.match_starts.level(room.now()) < 1.0 {
            return Err(Refusal::Quota("matches_per_minute"));
        }
        if !room.start_match() {
            return Err(Refusal::Invalid("a match is running, or the server is about to stop"));
        }
        self.match_starts.take(1.0, room.now());
        self.phase = Phase::Playing { ends_at: room.time_left().map(|left| room.now() + left) };
        Ok(())
    }

    pub(crate) fn finish(&mut self, room: &mut Room<Self>, finish: Finish) -> Result<(), Refusal> {
        let standings = finish.standings.iter().map(|sent| {
            let standing = Standing::new(SeatId(sent.seat)).rank(sent.rank).stats(object(&sent.stats_json)?);
            Ok(sent.score.into_iter().fold(standing, Standing::score))
        });
        let outcome = Outcome::new(standings.collect::<Result<Vec<_>, Refusal>>()?);
        room.finish(outcome.summary(object(&finish.summary_json)?).unverified())?;
        self.phase = Phase::Lobby;
        Ok(())
    }

    /// Starts the first match, ends one that is overdue, and tells everyone when time is up.
    pub(crate) fn keep_time(&mut self, room: &mut Room<Self>) -> Result<(), RoomError> {
        match self.phase {
            Phase::Opening if self.leader.is_some() => _ = self.start_match(room),
            // The engine ends a match that everyone has left. Whoever comes next starts afresh.
            Phase::Playing { .. } if !room.in_match() => {
                self.phase = if self.settings.lobby { Phase::Lobby } else { Phase::Opening };
            }
            Phase::Playing { ends_at: Some(end) } if room.now() >= end + RESULT_GRACE => {
                room.finish(Outcome::default().unverified())?;
                self.phase = Phase::Lobby;
            }
            _ => {}
        }
        let ends_at = if let Phase::Playing { ends_at } = self.phase { ends_at } else { None };
        if room.shared().ends_at() != ends_at {
            room.update_shared(|shared| shared.ends_at_micros = ends_at.map(Time::as_micros))?;
        }
        Ok(())
    }
}

fn object(json: &str) -> Result<Value, Refusal> {
    if json.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(json)
        .map(Value::Object)
        .map_err(|_| Refusal::Invalid("a summary or stats is not a JSON object"))
}
