//! How a match came out.

use serde_json::Value;
use tickwire_wire::{SeatId, TeamId};

/// How a match came out. Players who took part and have no [`Standing`] are stored unranked, unless
/// their team has a rank.
///
/// A player who has left by then has walked out, and their rating counts the match as lost. See
/// [`Standing::played_out`].
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub(crate) standings: Vec<Standing>,
    pub(crate) team_ranks: Vec<(TeamId, u32)>,
    pub(crate) board: String,
    pub(crate) order: Order,
    pub(crate) unverified: bool,
    pub(crate) rated: Option<bool>,
    pub(crate) summary: Value,
}

/// Which scores are better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// As with points.
    #[default]
    HighestFirst,
    /// As with times.
    LowestFirst,
}

/// How one player did. The player may have left.
#[derive(Clone, Debug)]
pub struct Standing {
    pub(crate) seat: SeatId,
    pub(crate) rank: u32,
    pub(crate) score: Option<f64>,
    pub(crate) stats: Value,
    pub(crate) shares_teams_rank: bool,
    pub(crate) has_played_out: bool,
}

impl Outcome {
    /// An outcome with these standings.
    pub fn new(standings: impl IntoIterator<Item = Standing>) -> Self {
        Self {
            standings: standings.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Ranks players by their scores. Equal scores tie.
    pub fn by_score(order: Order, scores: impl IntoIterator<Item = (SeatId, f64)>) -> Self {
        let scores: Vec<_> = scores.into_iter().collect();
        let beats = |a: f64, b: f64| {
            if order == Order::HighestFirst {
                a > b
            } else {
                a < b
            }
        };
        let rank = |score| {
            1 + scores
                .iter()
                .filter(|(_, other)| beats(*other, score))
                .count() as u32
        };
        Self {
            order,
            ..Self::new(
                scores
                    .iter()
                    .map(|&(seat, score)| Standing::new(seat).rank(rank(score)).score(score)),
            )
        }
    }

    /// Gives every player their team's rank in place of their own. 1 is first, and equal ranks are a
    /// draw. Standings can still give scores and stats.
    pub fn rank_teams(self, ranks: impl IntoIterator<Item = (TeamId, u32)>) -> Self {
        Self {
            team_ranks: ranks.into_iter().collect(),
            ..self
        }
    }

    /// Puts the scores on one of the mode's leaderboards.
    pub fn board(self, name: impl Into<String>, order: Order) -> Self {
        Self {
            board: name.into(),
            order,
            ..self
        }
    }

    /// Adds a JSON object of the game's own, of at most 16 KiB.
    pub fn summary(self, summary: Value) -> Self {
        Self { summary, ..self }
    }

    /// Says whether it counts for ratings. By default it does unless the room is private, where a
    /// player could beat their own second account.
    pub fn rated(self, rated: bool) -> Self {
        Self {
            rated: Some(rated),
            ..self
        }
    }

    /// Marks it as decided by a client, so that it counts for no rating and no leaderboard.
    pub fn unverified(self) -> Self {
        Self {
            unverified: true,
            ..self
        }
    }
}

impl Standing {
    /// Unranked, with no score.
    pub fn new(seat: SeatId) -> Self {
        Self {
            seat,
            rank: 0,
            score: None,
            stats: Value::Null,
            shares_teams_rank: true,
            has_played_out: false,
        }
    }

    /// 1 is first, and equal ranks are a tie. Ratings follow ranks.
    pub fn rank(self, rank: u32) -> Self {
        Self { rank, ..self }
    }

    /// With no rank, even if their team has one: for a player who came too late to count, say. One who
    /// began the match, left and came back keeps their team's, or that would be a way out of a loss.
    pub fn unranked(self) -> Self {
        Self {
            rank: 0,
            shares_teams_rank: false,
            ..self
        }
    }

    /// Their part was over, as when they were knocked out, so leaving early was not walking out. A
    /// score on a board of [`Order::LowestFirst`], which is a finishing time, says the same.
    pub fn played_out(self) -> Self {
        Self {
            has_played_out: true,
            ..self
        }
    }

    /// What goes on the leaderboard. One that is not finite counts as none.
    pub fn score(self, score: f64) -> Self {
        Self {
            score: Some(score).filter(|score| score.is_finite()),
            ..self
        }
    }

    /// Adds a JSON object of the game's own, of at most 4 KiB.
    pub fn stats(self, stats: Value) -> Self {
        Self { stats, ..self }
    }
}
