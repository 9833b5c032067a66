//! Each player's best score on each board. A result names its board and says which way is better.

use serde::Serialize;
use sqlx::FromRow;
use tickwire_proto::{MatchResult, PlayerResult};
use utoipa::ToSchema;

use crate::{
    accounts::{self, PlayedName},
    database::{Database, Flag, Session},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
};

/// Boards in one reply. A mode with more is read a board at a time.
const BOARDS_MAX: i64 = 32;
/// A longer name is cut, since it is part of an index.
const NAME_CHARACTERS_MAX: usize = 256;

/// One leaderboard, such as a track's.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Board {
    name: String,
    #[sqlx(try_from = "Flag")]
    lower_is_better: bool,
    /// Best first.
    #[sqlx(skip)]
    entries: Vec<BoardEntry>,
}

/// A player's best score.
#[derive(Serialize, ToSchema, FromRow)]
struct BoardEntry {
    /// 1 is first. Equal scores share a rank.
    #[sqlx(skip)]
    rank: usize,
    player_id: PlayerId,
    /// The name that the player last played under or registered.
    name: String,
    /// Whether that is the name which the account has registered.
    #[sqlx(skip)]
    name_is_registered: bool,
    #[serde(skip)]
    account_name: Option<String>,
    score: f64,
    match_id: String,
    achieved_at: Moment,
}

impl BoardEntry {
    fn played_name(&self) -> PlayedName<'_> {
        PlayedName {
            player: self.player_id,
            played: &self.name,
            registered: self.account_name.as_deref(),
        }
    }
}

pub(super) async fn submit(
    transaction: &mut Session<'_>,
    result: &MatchResult,
    players: &[(PlayerId, &PlayerResult)],
) -> Result<()> {
    if result.board.is_empty()
        || players
            .iter()
            .all(|(_, player)| super::score(player).is_none())
    {
        return Ok(());
    }
    let board: String = super::storable(&result.board)
        .chars()
        .take(NAME_CHARACTERS_MAX)
        .collect();
    // A board keeps the direction of its first result, or its old scores would sort against its new
    // ones.
    let insert = sqlx::query(
        "INSERT INTO boards (mode, name, lower_is_better) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    );
    transaction
        .execute(
            insert
                .bind(&result.mode)
                .bind(&board)
                .bind(i64::from(result.lower_is_better)),
        )
        .await?;

    for (id, player) in players {
        let Some(score) = super::score(player) else {
            continue;
        };
        let upsert = sqlx::query(
            "INSERT INTO scores (mode, board, player_id, name, score, sort_key, match_id, achieved_at)
             SELECT mode, name, $3, $4, $5, $5 * (2 * lower_is_better - 1), $6, $7 FROM boards
             WHERE mode = $1 AND name = $2
             ON CONFLICT (player_id, mode, board) DO UPDATE SET name = excluded.name, score = excluded.score,
                 sort_key = excluded.sort_key, match_id = excluded.match_id, achieved_at = excluded.achieved_at
             WHERE excluded.sort_key < scores.sort_key",
        );
        let upsert = upsert
            .bind(&result.mode)
            .bind(&board)
            .bind(*id)
            .bind(super::storable(&player.name));
        transaction
            .execute(
                upsert
                    .bind(score)
                    .bind(&result.match_id)
                    .bind(super::ended_at(result)),
            )
            .await?;
    }
    Ok(())
}

/// The top `limit` of one board, or of each of the mode's. Players are left out while they are
/// banned.
pub async fn boards(
    database: &Database,
    mode: &str,
    only: Option<&str>,
    limit: usize,
) -> Result<Vec<Board>> {
    let select = sqlx::query(
        "SELECT name, lower_is_better FROM boards WHERE mode = $1 AND ($2 = '' OR name = $2) ORDER BY name LIMIT $3",
    );
    let select = select
        .bind(mode)
        .bind(only.unwrap_or_default())
        .bind(BOARDS_MAX);
    let mut boards: Vec<Board> = database.rows(Purpose::Profile, select).await?;
    for board in &mut boards {
        let select = sqlx::query(
            "SELECT player_id, scores.name, players.name AS account_name, score, match_id, achieved_at
             FROM scores JOIN players ON players.id = player_id
             WHERE mode = $1 AND board = $2 AND (ban_reason IS NULL OR ban_until <= $4)
             ORDER BY sort_key, achieved_at LIMIT $3",
        );
        let select = select
            .bind(mode)
            .bind(&board.name)
            .bind(limit as i64)
            .bind(Moment::now());
        for entry in database
            .rows::<BoardEntry>(Purpose::Profile, select)
            .await?
        {
            let tied = board
                .entries
                .last()
                .filter(|above| above.score == entry.score);
            board.entries.push(BoardEntry {
                rank: tied.map_or(board.entries.len() + 1, |above| above.rank),
                ..entry
            });
        }
    }
    let names: Vec<_> = boards
        .iter()
        .flat_map(|board| &board.entries)
        .map(BoardEntry::played_name)
        .collect();
    let names = accounts::shown_names(database, &names).await?;
    for (entry, shown) in boards
        .iter_mut()
        .flat_map(|board| &mut board.entries)
        .zip(names)
    {
        entry.name = shown.name;
        entry.name_is_registered = shown.is_registered;
    }
    Ok(boards)
}
