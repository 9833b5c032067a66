//! Each player's best score on each board, season by season. A result names its board and says
//! which way is better.

mod marks;
mod pages;
mod schedule;
mod scores;
pub mod seasons;

pub(super) use self::scores::submit;
pub use self::{
    marks::tend_marks,
    pages::{Board, BoardFilter, boards},
    schedule::Schedule,
    scores::{OwnScore, ScoreFilter, modes_with_boards, own_scores, remove_scores},
};

/// One board in one season, as the tables name it.
#[derive(sqlx::FromRow)]
struct BoardKey {
    #[sqlx(rename = "mode")]
    season_key: String,
    board: String,
}

impl BoardKey {
    /// A statement whose `$1` and `$2` are bound to this board.
    fn query(&self, sql: &'static str) -> crate::database::Query {
        sqlx::query(sql).bind(&self.season_key).bind(&self.board)
    }
}
