//! The matches that a player has been in.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    accounts::{self, PlayedName},
    database::{Database, Flag},
    json_object::JsonObject,
    metrics::Purpose,
    moment::Moment,
    page::{Page, Paging},
    player_id::PlayerId,
    problem::{Code, Result},
};

/// A match that has ended.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Match {
    id: String,
    mode: String,
    map: String,
    room_id: String,
    started_at: Moment,
    ended_at: Moment,
    /// `finished`, `interrupted` or `abandoned`.
    ending: String,
    /// A client decided the result, so it counts for no rating and no leaderboard.
    #[sqlx(try_from = "Flag")]
    unverified: bool,
    summary: JsonObject,
    /// Best first. Deleted accounts are left out.
    #[sqlx(skip)]
    players: Vec<MatchPlayer>,
}

/// One player's part in a match.
#[derive(Serialize, ToSchema, FromRow)]
struct MatchPlayer {
    #[serde(skip)]
    match_id: String,
    player_id: PlayerId,
    name: String,
    /// Whether that is the name which the account has registered.
    #[sqlx(skip)]
    name_is_registered: bool,
    #[serde(skip)]
    account_name: Option<String>,
    /// 1 is first. `null` for an unranked player.
    rank: Option<i64>,
    score: Option<f64>,
    stats: JsonObject,
}

impl MatchPlayer {
    fn played_name(&self) -> PlayedName<'_> {
        PlayedName {
            player: self.player_id,
            played: &self.name,
            registered: self.account_name.as_deref(),
        }
    }
}

/// Newest first.
pub async fn history(
    database: &Database,
    player: PlayerId,
    paging: &Paging,
) -> Result<Page<Match>> {
    let (ended_at, match_id) = match &paging.cursor {
        Some(cursor) => parse_cursor(cursor)
            .ok_or_else(|| Code::InvalidRequest.because("cursor is not valid"))?,
        None => (i64::MAX, ""),
    };
    let select = sqlx::query(
        "SELECT id, mode, map, room_id, started_at, matches.ended_at, ending, unverified, summary
         FROM match_players AS mine JOIN matches ON id = match_id
         WHERE player_id = $1 AND (mine.ended_at, match_id) < ($2, $3)
         ORDER BY mine.ended_at DESC, match_id DESC LIMIT $4",
    );
    let select = select
        .bind(player)
        .bind(ended_at)
        .bind(match_id)
        .bind(paging.rows_to_read());
    let matches = database.rows(Purpose::Profile, select).await?;
    let mut page = paging.cut(matches, |last: &Match| {
        format!("{}.{}", last.ended_at.micros(), last.id)
    });
    let (Some(newest), Some(oldest)) = (page.items.first(), page.items.last()) else {
        return Ok(page);
    };

    let select = sqlx::query(
        "SELECT theirs.match_id, theirs.player_id, theirs.name, theirs.rank, theirs.score, theirs.stats,
             players.name AS account_name
         FROM match_players AS mine JOIN match_players AS theirs ON theirs.match_id = mine.match_id
         JOIN players ON players.id = theirs.player_id
         WHERE mine.player_id = $1 AND mine.ended_at BETWEEN $2 AND $3
         ORDER BY theirs.rank NULLS LAST, theirs.player_id",
    );
    let select = select
        .bind(player)
        .bind(oldest.ended_at)
        .bind(newest.ended_at);
    let mut players_by_match: HashMap<String, Vec<MatchPlayer>> = HashMap::new();
    let rows: Vec<MatchPlayer> = database.rows(Purpose::Profile, select).await?;
    let names: Vec<_> = rows.iter().map(MatchPlayer::played_name).collect();
    let names = accounts::shown_names(database, &names).await?;
    for (mut row, shown) in rows.into_iter().zip(names) {
        row.name = shown.name;
        row.name_is_registered = shown.is_registered;
        players_by_match
            .entry(row.match_id.clone())
            .or_default()
            .push(row);
    }
    for played in &mut page.items {
        played.players = players_by_match.remove(&played.id).unwrap_or_default();
    }
    Ok(page)
}

fn parse_cursor(cursor: &str) -> Option<(i64, &str)> {
    let (ended_at, match_id) = cursor.split_once('.')?;
    Some((ended_at.parse().ok()?, match_id))
}
