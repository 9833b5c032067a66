//! Reading a board: its top, the page after a cursor, or the entries around a player.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{
    BoardKey, marks,
    seasons::{self, Season},
};
use crate::{
    accounts::{self, PlayedName},
    database::{Database, Flag, Query},
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Result, check_text},
};

/// Boards in one reply. A mode with more is read a board at a time.
const BOARDS_MAX: i64 = 32;

/// Which part of which boards to read.
pub struct BoardFilter {
    pub board: Option<String>,
    pub season: Option<u32>,
    pub cursor: Option<String>,
    pub around: Option<PlayerId>,
    pub limit: usize,
}

/// One leaderboard, such as a track's.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Board {
    name: String,
    #[sqlx(try_from = "Flag")]
    lower_is_better: bool,
    /// Counted from 1.
    #[sqlx(skip)]
    season: i64,
    /// Best first.
    #[sqlx(skip)]
    entries: Vec<BoardEntry>,
    /// Leads to the entries below these, on this board and in this season.
    #[sqlx(skip)]
    next_cursor: Option<String>,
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
    #[serde(skip)]
    sort_key: f64,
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

    fn position(&self) -> Position {
        Position {
            sort_key_bits: self.sort_key.to_bits(),
            achieved_at: self.achieved_at.micros(),
            player_id: self.player_id,
        }
    }
}

/// Where an entry stands in its board's order.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Position {
    sort_key_bits: u64,
    achieved_at: i64,
    player_id: PlayerId,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    board: String,
    season: u32,
    after: Position,
}

impl Cursor {
    fn parse(text: &str) -> Result<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        let cursor = serde_json::from_slice(&bytes).ok();
        cursor
            .filter(|cursor: &Self| f64::from_bits(cursor.after.sort_key_bits).is_finite())
            .ok_or_else(|| Code::InvalidRequest.because("cursor is not valid"))
    }

    fn to_text(&self) -> String {
        URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string())
    }
}

/// Part of one board, or of each of the mode's. Players are left out while they are banned.
pub async fn boards(
    database: &Database,
    mode: &str,
    filter: BoardFilter,
) -> Result<(Season, Vec<Board>)> {
    check_text("mode", mode, 1, 128)?;
    let now = Moment::now();
    let cursor = filter.cursor.as_deref().map(Cursor::parse).transpose()?;
    let (name, number) = match &cursor {
        Some(cursor) => (Some(&cursor.board), Some(cursor.season)),
        None => (filter.board.as_ref(), filter.season),
    };
    let season = seasons::find(database, mode, number, now).await?;
    let season_key = seasons::key(mode, season.number);
    let select = sqlx::query(
        "SELECT name, lower_is_better FROM boards WHERE mode = $1 AND ($2 = '' OR name = $2) ORDER BY name LIMIT $3",
    );
    let select = select
        .bind(&season_key)
        .bind(name.cloned().unwrap_or_default())
        .bind(BOARDS_MAX);
    let mut boards: Vec<Board> = database.rows(Purpose::Profile, select).await?;
    if boards.is_empty() {
        boards = awaiting_scores(database, mode, season.number, name).await?;
    }

    for board in &mut boards {
        let reader = Reader {
            database,
            board: BoardKey {
                season_key: season_key.clone(),
                board: board.name.clone(),
            },
            now,
            limit: filter.limit,
        };
        let (entries, has_more) = match (&cursor, filter.around) {
            (Some(cursor), _) => reader.after(cursor.after).await?,
            (None, Some(player)) => reader.around(player).await?,
            (None, None) => reader.top().await?,
        };
        let cursor_after = |last: &BoardEntry| Cursor {
            board: board.name.clone(),
            season: season.number as u32,
            after: last.position(),
        };
        let last = entries.last().filter(|_| has_more);
        board.next_cursor = last.map(|last| cursor_after(last).to_text());
        board.season = season.number;
        board.entries = entries;
    }
    show_names(database, &mut boards).await?;
    Ok((season, boards))
}

/// A season with no score yet shows the boards of the last one that had any, empty.
async fn awaiting_scores(
    database: &Database,
    mode: &str,
    season: i64,
    name: Option<&String>,
) -> Result<Vec<Board>> {
    if season == seasons::FIRST {
        return Ok(Vec::new());
    }
    let select = sqlx::query(
        "SELECT name, lower_is_better FROM boards WHERE ($2 = '' OR name = $2) AND mode = COALESCE((
             SELECT season_key FROM seasons WHERE mode = $1 AND number < $4
                 AND EXISTS (SELECT 1 FROM boards WHERE mode = season_key AND ($2 = '' OR name = $2))
             ORDER BY number DESC LIMIT 1
         ), $1) ORDER BY name LIMIT $3",
    );
    let select = select
        .bind(mode)
        .bind(name.cloned().unwrap_or_default())
        .bind(BOARDS_MAX)
        .bind(season);
    database.rows(Purpose::Profile, select).await
}

async fn show_names(database: &Database, boards: &mut [Board]) -> Result<()> {
    let entries = boards.iter().flat_map(|board| &board.entries);
    let names: Vec<_> = entries.map(BoardEntry::played_name).collect();
    let names = accounts::shown_names(database, &names).await?;
    let entries = boards.iter_mut().flat_map(|board| &mut board.entries);
    for (entry, shown) in entries.zip(names) {
        entry.name = shown.name;
        entry.name_is_registered = shown.is_registered;
    }
    Ok(())
}

/// Some entries with their ranks, and whether more follow.
type Entries = (Vec<BoardEntry>, bool);

struct Reader<'a> {
    database: &'a Database,
    board: BoardKey,
    now: Moment,
    limit: usize,
}

impl Reader<'_> {
    async fn top(&self) -> Result<Entries> {
        let select = self.select("ORDER BY sort_key, achieved_at, player_id");
        let (mut entries, has_more) = self.cut(self.rows(select).await?);
        number_from(&mut entries, 1);
        Ok((entries, has_more))
    }

    async fn after(&self, position: Position) -> Result<Entries> {
        self.ranked(self.below(position).await?).await
    }

    /// The player is in the middle, as far as the board's ends allow. Without them it is empty.
    async fn around(&self, player: PlayerId) -> Result<Entries> {
        let select = self.select("AND player_id = $5").bind(player);
        let Some(own) = self.rows(select).await?.pop() else {
            return Ok((Vec::new(), false));
        };
        let mut entries = self.above(own.position()).await?;
        let below = self.below(own.position()).await?;
        let others = self.limit - 1;
        entries.truncate((others / 2).max(others.saturating_sub(below.len())));
        entries.reverse();
        entries.push(own);
        entries.extend(below);
        self.ranked(entries).await
    }

    /// The nearest first.
    async fn above(&self, position: Position) -> Result<Vec<BoardEntry>> {
        let select = self.select(
            "AND (sort_key, achieved_at, player_id) < ($5, $6, $7)
             ORDER BY sort_key DESC, achieved_at DESC, player_id DESC",
        );
        self.rows(bind_position(select, position)).await
    }

    async fn below(&self, position: Position) -> Result<Vec<BoardEntry>> {
        let select = self.select(
            "AND (sort_key, achieved_at, player_id) > ($5, $6, $7) ORDER BY sort_key, achieved_at, player_id",
        );
        self.rows(bind_position(select, position)).await
    }

    /// The first entries may be the end of a longer run of equal scores, so both their rank and the
    /// next must be looked up.
    async fn ranked(&self, entries: Vec<BoardEntry>) -> Result<Entries> {
        let (mut entries, has_more) = self.cut(entries);
        let tied = entries.partition_point(|entry| entry.sort_key == entries[0].sort_key);
        let (first_run, rest) = entries.split_at_mut(tied);
        for part in [first_run, rest] {
            if let Some(first) = part.first() {
                let rank =
                    marks::rank(self.database, &self.board, first.sort_key, self.now).await?;
                number_from(part, rank);
            }
        }
        Ok((entries, has_more))
    }

    fn cut(&self, mut entries: Vec<BoardEntry>) -> Entries {
        let has_more = entries.len() > self.limit;
        entries.truncate(self.limit);
        (entries, has_more)
    }

    /// Reads one more than a page, which shows whether another follows.
    fn select(&self, rest: &str) -> Query {
        let sql = format!(
            "SELECT player_id, name, (SELECT name FROM players WHERE id = player_id) AS account_name, score, sort_key,
                 match_id, achieved_at
             FROM scores WHERE mode = $1 AND board = $2 AND hidden_until <= $3 {rest} LIMIT $4"
        );
        sqlx::query(sqlx::AssertSqlSafe(sql))
            .bind(&self.board.season_key)
            .bind(&self.board.board)
            .bind(self.now)
            .bind(self.limit as i64 + 1)
    }

    async fn rows(&self, select: Query) -> Result<Vec<BoardEntry>> {
        self.database.rows(Purpose::Profile, select).await
    }
}

fn bind_position(select: Query, position: Position) -> Query {
    select
        .bind(f64::from_bits(position.sort_key_bits))
        .bind(position.achieved_at)
        .bind(position.player_id)
}

/// Ranks entries that follow one another, the first of which has `rank`.
fn number_from(entries: &mut [BoardEntry], mut rank: usize) {
    for run in entries.chunk_by_mut(|one, other| one.sort_key == other.sort_key) {
        run.iter_mut().for_each(|entry| entry.rank = rank);
        rank += run.len();
    }
}
