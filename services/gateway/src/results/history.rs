//! The matches that have ended.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    accounts::{self, PlayedName},
    database::{self, Database, Flag},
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
    /// Counted from 0. `null` in a mode without teams.
    team: Option<i64>,
    /// They left early, so their rating counted the match as lost.
    #[sqlx(try_from = "Flag")]
    walked_out: bool,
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

/// One player's matches, newest first.
pub async fn history(
    database: &Database,
    player: PlayerId,
    paging: &Paging,
) -> Result<Page<Match>> {
    let select = sqlx::query(
        "SELECT id, mode, map, room_id, started_at, matches.ended_at, ending, unverified, summary
         FROM match_players AS mine JOIN matches ON id = match_id
         WHERE player_id = $1 AND (mine.ended_at, match_id) < ($2, $3)
         ORDER BY mine.ended_at DESC, match_id DESC LIMIT $4",
    );
    read_page(database, select.bind(player), paging).await
}

/// Everyone's matches, of one mode or of all, newest first.
pub async fn all_matches(
    database: &Database,
    mode: Option<&str>,
    paging: &Paging,
) -> Result<Page<Match>> {
    // Each has its own index.
    let filter = if mode.is_some() {
        "mode = $1"
    } else {
        "$1 = ''"
    };
    let select = sqlx::query(sqlx::AssertSqlSafe(format!(
        "SELECT id, mode, map, room_id, started_at, ended_at, ending, unverified, summary FROM matches
         WHERE {filter} AND (ended_at, id) < ($2, $3) ORDER BY ended_at DESC, id DESC LIMIT $4"
    )));
    read_page(database, select.bind(mode.unwrap_or_default()), paging).await
}

pub async fn find_match(database: &Database, id: &str) -> Result<Match> {
    let select = sqlx::query(
        "SELECT id, mode, map, room_id, started_at, ended_at, ending, unverified, summary FROM matches WHERE id = $1",
    );
    let mut matches = database.rows(Purpose::Profile, select.bind(id)).await?;
    add_players(database, &mut matches).await?;
    matches
        .pop()
        .ok_or_else(|| Code::NotFound.because("no match has that id"))
}

/// Binds the cursor and the limit, as `$2` to `$4`.
async fn read_page(
    database: &Database,
    select: database::Query,
    paging: &Paging,
) -> Result<Page<Match>> {
    let (ended_at, match_id) = match &paging.cursor {
        Some(cursor) => parse_cursor(cursor)
            .ok_or_else(|| Code::InvalidRequest.because("cursor is not valid"))?,
        None => (i64::MAX, ""),
    };
    let select = select
        .bind(ended_at)
        .bind(match_id)
        .bind(paging.rows_to_read());
    let matches = database.rows(Purpose::Profile, select).await?;
    let mut page = paging.cut(matches, |last: &Match| {
        format!("{}.{}", last.ended_at.micros(), last.id)
    });
    add_players(database, &mut page.items).await?;
    Ok(page)
}

async fn add_players(database: &Database, matches: &mut [Match]) -> Result<()> {
    if matches.is_empty() {
        return Ok(());
    }
    let select = database::uncached(format!(
        "SELECT match_id, player_id, match_players.name, rank, score, stats, team, walked_out,
             players.name AS account_name
         FROM match_players JOIN players ON players.id = player_id
         WHERE match_id IN ({}) ORDER BY rank NULLS LAST, player_id",
        database::list_placeholders(matches.len())
    ));
    let select = matches
        .iter()
        .fold(select, |select, played| select.bind(&played.id));
    let rows: Vec<MatchPlayer> = database.rows(Purpose::Profile, select).await?;
    let names: Vec<_> = rows.iter().map(MatchPlayer::played_name).collect();
    let names = accounts::shown_names(database, &names).await?;
    let mut players_by_match: HashMap<String, Vec<MatchPlayer>> = HashMap::new();
    for (mut row, shown) in rows.into_iter().zip(names) {
        row.name = shown.name;
        row.name_is_registered = shown.is_registered;
        players_by_match
            .entry(row.match_id.clone())
            .or_default()
            .push(row);
    }
    for played in matches {
        played.players = players_by_match.remove(&played.id).unwrap_or_default();
    }
    Ok(())
}

fn parse_cursor(cursor: &str) -> Option<(i64, &str)> {
    let (ended_at, match_id) = cursor.split_once('.')?;
    Some((ended_at.parse().ok()?, match_id))
}

/// One player's own part in a match.
#[derive(Serialize, ToSchema, FromRow)]
pub struct OwnMatch {
    id: String,
    mode: String,
    map: String,
    started_at: Moment,
    ended_at: Moment,
    ending: String,
    summary: JsonObject,
    name: String,
    rank: Option<i64>,
    score: Option<f64>,
    stats: JsonObject,
    /// Counted from 0. `null` in a mode without teams.
    team: Option<i64>,
    /// They left early, so their rating counted the match as lost.
    #[sqlx(try_from = "Flag")]
    walked_out: bool,
}

/// All of them, oldest first, read in statements that each end well within their time.
pub async fn own_matches(database: &Database, player: PlayerId) -> Result<Vec<OwnMatch>> {
    let mut matches: Vec<OwnMatch> = Vec::new();
    loop {
        let select = sqlx::query(
            "SELECT id, mode, map, started_at, mine.ended_at, ending, summary, name, rank, score, stats, team,
                 walked_out
             FROM match_players AS mine JOIN matches ON id = match_id
             WHERE player_id = $1 AND (mine.ended_at, match_id) > ($2, $3)
             ORDER BY mine.ended_at, match_id LIMIT 1000",
        );
        let last = matches.last();
        let select = select
            .bind(player)
            .bind(last.map_or(i64::MIN, |last| last.ended_at.micros()))
            .bind(last.map_or("", |last| &last.id));
        let page = database.rows(Purpose::Profile, select).await?;
        if page.is_empty() {
            return Ok(matches);
        }
        matches.extend(page);
    }
}
