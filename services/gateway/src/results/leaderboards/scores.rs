//! Putting scores on boards, and taking them off.

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use tickwire_proto::{MatchResult, PlayerResult};
use utoipa::{IntoParams, ToSchema};

use super::{BoardKey, seasons};
use crate::{
    database::{Database, Session, storable},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
    results::{ended_at, score},
};

/// A longer name is cut, since it is part of an index.
const NAME_CHARACTERS_MAX: usize = 256;

/// The scores count in the season in which their match ended, however late the result comes.
pub async fn submit(
    transaction: &mut Session<'_>,
    result: &MatchResult,
    players: &[(PlayerId, &PlayerResult)],
) -> Result<()> {
    if result.board.is_empty() || players.iter().all(|(_, player)| score(player).is_none()) {
        return Ok(());
    }
    let select = seasons::select_number(&result.mode, ended_at(result).min(Moment::now()));
    let (season,) = transaction.row(select).await?.unwrap_or((seasons::FIRST,));
    let board = BoardKey {
        season_key: seasons::key(&result.mode, season),
        board: storable(&result.board)
            .chars()
            .take(NAME_CHARACTERS_MAX)
            .collect(),
    };
    // A board keeps the direction of its first result, or its old scores would sort against its new
    // ones.
    let insert = board.query(
        "INSERT INTO boards (mode, name, lower_is_better) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    );
    transaction
        .execute(insert.bind(i64::from(result.lower_is_better)))
        .await?;

    for (id, player) in players {
        let Some(score) = score(player) else {
            continue;
        };
        let upsert = board.query(
            "INSERT INTO scores (mode, board, player_id, name, score, sort_key, match_id, achieved_at)
             SELECT mode, name, $3, $4, $5, $5 * (2 * lower_is_better - 1), $6, $7 FROM boards
             WHERE mode = $1 AND name = $2
             ON CONFLICT (player_id, mode, board) DO UPDATE SET name = excluded.name, score = excluded.score,
                 sort_key = excluded.sort_key, match_id = excluded.match_id, achieved_at = excluded.achieved_at
             WHERE excluded.sort_key < scores.sort_key",
        );
        let upsert = upsert
            .bind(*id)
            .bind(storable(&player.name))
            .bind(score)
            .bind(&result.match_id)
            .bind(ended_at(result));
        transaction.execute(upsert).await?;
    }
    Ok(())
}

/// A player's best on one board in one season.
#[derive(Serialize, ToSchema, FromRow)]
pub struct OwnScore {
    mode: String,
    season: i64,
    board: String,
    score: f64,
    match_id: String,
    achieved_at: Moment,
}

/// The latest first.
pub async fn own_scores(
    database: &Database,
    player: PlayerId,
    limit: i64,
) -> Result<Vec<OwnScore>> {
    let select = sqlx::query(
        "SELECT COALESCE(seasons.mode, scores.mode) AS mode, COALESCE(number, 1) AS season, board, score, match_id,
             achieved_at
         FROM scores LEFT JOIN seasons ON season_key = scores.mode
         WHERE player_id = $1 ORDER BY achieved_at DESC LIMIT $2",
    );
    database
        .rows(Purpose::Profile, select.bind(player).bind(limit))
        .await
}

/// Some of a player's scores. With nothing set, it is all of them.
#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ScoreFilter {
    /// Only in this mode.
    mode: Option<String>,
    /// Only on boards of this name.
    board: Option<String>,
    /// Only in this season.
    season: Option<u32>,
}

pub async fn remove_scores(
    database: &Database,
    player: PlayerId,
    filter: &ScoreFilter,
) -> Result<()> {
    let delete = sqlx::query(
        "DELETE FROM scores WHERE player_id = $1 AND ($3 IS NULL OR board = $3)
             AND ($2 IS NULL OR $2 = COALESCE((SELECT mode FROM seasons WHERE season_key = scores.mode), mode))
             AND ($4 < 0 OR $4 = COALESCE((SELECT number FROM seasons WHERE season_key = scores.mode), 1))",
    );
    let delete = delete
        .bind(player)
        .bind(&filter.mode)
        .bind(&filter.board)
        .bind(filter.season.map_or(-1, i64::from));
    database.execute(Purpose::Admin, delete).await.map(drop)
}

/// The modes that have ever had a board or a second season.
pub async fn modes_with_boards(database: &Database) -> Result<Vec<String>> {
    let select = sqlx::query(
        "SELECT mode FROM boards WHERE mode NOT IN (SELECT season_key FROM seasons) UNION SELECT mode FROM seasons",
    );
    let modes: Vec<(String,)> = database.rows(Purpose::Admin, select).await?;
    Ok(modes.into_iter().map(|(mode,)| mode).collect())
}
