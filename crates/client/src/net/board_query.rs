//! Which part of which leaderboards to read.

use super::http::Call;

/// For [`Client::query_leaderboards`](super::Client::query_leaderboards). By default it asks for
/// the top ten of each of the mode's boards, in the current season.
///
/// ```
/// # use tickwire_client::net::BoardQuery;
/// # let player_id = "";
/// let neighbours = BoardQuery::mode("kart").board("thimble").around(player_id).limit(5);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct BoardQuery {
    mode: String,
    board: Option<String>,
    season: Option<u32>,
    around: Option<String>,
    cursor: Option<String>,
    limit: Option<u32>,
}

impl BoardQuery {
    /// The boards of this mode.
    pub fn mode(mode: impl Into<String>) -> Self {
        Self {
            mode: mode.into(),
            ..Self::default()
        }
    }

    /// Only the board of this name.
    pub fn board(mut self, board: impl Into<String>) -> Self {
        self.board = Some(board.into());
        self
    }

    /// A season that has begun, counted from 1.
    pub fn season(mut self, season: u32) -> Self {
        self.season = Some(season);
        self
    }

    /// The entries with this player's in the middle. A board that they are not on has none.
    pub fn around(mut self, player_id: impl Into<String>) -> Self {
        self.around = Some(player_id.into());
        self
    }

    /// The entries after a board's `next_cursor`, which stands in for the board, the season and the
    /// player.
    pub fn cursor(mut self, cursor: impl Into<String>) -> Self {
        self.cursor = Some(cursor.into());
        self
    }

    /// How many entries of each board, up to 100.
    pub fn limit(mut self, limit: u32) -> Self {
        self.limit = Some(limit);
        self
    }

    pub(super) fn into_call(self) -> Call {
        Call::get("v1/leaderboards")
            .segment(&self.mode)
            .query("board", self.board)
            .query("season", self.season)
            .query("around", self.around)
            .query("cursor", self.cursor)
            .query("limit", self.limit)
    }
}
