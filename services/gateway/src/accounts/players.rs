//! Finding accounts.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{Ban, bans::BanColumns};
use crate::{
    database::{Database, Query},
    metrics::Purpose,
    moment::Moment,
    page::{Page, Paging},
    player_id::PlayerId,
    problem::{Code, Problem, Result},
    text,
};

/// An account, in brief.
#[derive(Serialize, ToSchema)]
pub struct Player {
    pub id: PlayerId,
    /// `null` for an account without a password.
    pub name: Option<String>,
    /// The name that they last played under, or in a search the one that matched.
    played_as: Option<String>,
    pub created_at: Moment,
    /// The ban in force, if any.
    pub ban: Option<Ban>,
}

#[derive(FromRow)]
struct PlayerRow {
    id: PlayerId,
    name: Option<String>,
    played_as: Option<String>,
    /// Where the row comes in a search by name.
    #[sqlx(default)]
    sort_name: String,
    created_at: Moment,
    #[sqlx(flatten)]
    ban: BanColumns,
}

impl From<PlayerRow> for Player {
    fn from(row: PlayerRow) -> Self {
        Self {
            id: row.id,
            name: row.name,
            played_as: row.played_as,
            created_at: row.created_at,
            ban: row.ban.in_force(Moment::now()),
        }
    }
}

pub fn not_found() -> Problem {
    Code::NotFound.because("no player has that id")
}

pub(super) fn insert(player: PlayerId) -> Query {
    sqlx::query("INSERT INTO players (id, created_at) VALUES ($1, $2)")
        .bind(player)
        .bind(Moment::now())
}

const SELECT: &str = "SELECT id, name, created_at, ban_reason, ban_until,
    (SELECT name FROM played_names WHERE player_id = id ORDER BY played_at DESC LIMIT 1) AS played_as";

fn select(rest: &str) -> Query {
    sqlx::query(sqlx::AssertSqlSafe(format!("{SELECT}{rest}")))
}

pub async fn find(database: &Database, player: PlayerId) -> Result<Player> {
    let select = select(" FROM players WHERE id = $1").bind(player);
    let row: Option<PlayerRow> = database.row(Purpose::Profile, select).await?;
    row.map(Player::from).ok_or_else(not_found)
}

/// Finds players by their id, or by the start of a name that they have registered or played under.
/// Empty text lists everyone, newest first.
pub async fn search(database: &Database, typed: &str, paging: &Paging) -> Result<Page<Player>> {
    let text = text::fold(typed);
    let rows: Vec<PlayerRow> = if text.is_empty() {
        let select = select(" FROM players WHERE id < $1 ORDER BY id DESC LIMIT $2");
        let select = select.bind(paging.before()).bind(paging.rows_to_read());
        database.rows(Purpose::Admin, select).await?
    } else if let Some(player) = with_id(database, &text).await? {
        vec![player]
    } else {
        with_name(database, &text, paging).await?
    };
    let page = paging.cut(rows, |row| match text.is_empty() {
        true => row.id.to_string(),
        false => format!("{}\t{}", row.sort_name, row.id),
    });
    Ok(Page {
        items: page.items.into_iter().map(Player::from).collect(),
        next_cursor: page.next_cursor,
    })
}

async fn with_id(database: &Database, text: &str) -> Result<Option<PlayerRow>> {
    let Ok(id) = text.parse::<PlayerId>() else {
        return Ok(None);
    };
    let select = select(" FROM players WHERE id = $1").bind(id);
    database.row(Purpose::Admin, select).await
}

/// Each player comes once: under their registered name if that matches, and otherwise under the
/// first of their played names that does.
async fn with_name(database: &Database, prefix: &str, paging: &Paging) -> Result<Vec<PlayerRow>> {
    let registered = select(
        ", folded_name AS sort_name FROM players
         WHERE name IS NOT NULL AND folded_name >= $1 AND folded_name < $2 AND (folded_name, id) > ($3, $4)
         ORDER BY folded_name, id LIMIT $5",
    );
    let played = sqlx::query(
        "SELECT id, players.name, created_at, ban_reason, ban_until, found.name AS played_as,
             found.folded_name AS sort_name
         FROM played_names AS found JOIN players ON id = player_id
         WHERE found.folded_name >= $1 AND found.folded_name < $2 AND (found.folded_name, player_id) > ($3, $4)
             AND (players.folded_name IS NULL OR players.folded_name < $1 OR players.folded_name >= $2)
             AND NOT EXISTS (
                 SELECT 1 FROM played_names AS other WHERE other.player_id = found.player_id
                     AND other.folded_name >= $1 AND (other.folded_name, other.name) < (found.folded_name, found.name)
             )
         ORDER BY found.folded_name, player_id LIMIT $5",
    );
    // Names can be equal, so a cursor has the id too.
    let (after_name, after_id) = paging
        .after()
        .split_once('\t')
        .unwrap_or((paging.after(), "~"));
    let mut rows: Vec<PlayerRow> = Vec::new();
    for select in [registered, played] {
        let select = select
            .bind(prefix)
            .bind(format!("{prefix}{}", char::MAX))
            .bind(after_name)
            .bind(after_id)
            .bind(paging.rows_to_read());
        rows.extend(database.rows(Purpose::Admin, select).await?);
    }
    rows.sort_by(|one, other| (&one.sort_name, one.id).cmp(&(&other.sort_name, other.id)));
    Ok(rows)
}
