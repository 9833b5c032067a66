//! Finding and deleting accounts.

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
    pub created_at: Moment,
    /// The ban in force, if any.
    pub ban: Option<Ban>,
}

#[derive(FromRow)]
struct PlayerRow {
    id: PlayerId,
    name: Option<String>,
    created_at: Moment,
    #[sqlx(flatten)]
    ban: BanColumns,
}

impl From<PlayerRow> for Player {
    fn from(row: PlayerRow) -> Self {
        Self {
            id: row.id,
            name: row.name,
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

pub async fn find(database: &Database, player: PlayerId) -> Result<Player> {
    let select = sqlx::query(
        "SELECT id, name, created_at, ban_reason, ban_until FROM players WHERE id = $1",
    );
    let row: Option<PlayerRow> = database.row(Purpose::Profile, select.bind(player)).await?;
    row.map(Player::from).ok_or_else(not_found)
}

/// Finds players by their id or the start of their name. Empty text lists everyone, newest first.
pub async fn search(database: &Database, typed: &str, paging: &Paging) -> Result<Page<Player>> {
    let text = text::fold(typed);
    let select = if let Ok(id) = text.parse::<PlayerId>() {
        sqlx::query("SELECT id, name, created_at, ban_reason, ban_until FROM players WHERE id = $1")
            .bind(id)
    } else if text.is_empty() {
        let select = sqlx::query(
            "SELECT id, name, created_at, ban_reason, ban_until FROM players WHERE id < $1 ORDER BY id DESC LIMIT $2",
        );
        select.bind(paging.before()).bind(paging.rows_to_read())
    } else {
        let select = sqlx::query(
            "SELECT id, name, created_at, ban_reason, ban_until FROM players
             WHERE name IS NOT NULL AND folded_name >= $1 AND folded_name < $2 AND (folded_name, id) > ($3, $4)
             ORDER BY folded_name, id LIMIT $5",
        );
        // Names from before they were folded can be equal, so a cursor has the id too.
        let (after_name, after_id) = paging
            .after()
            .split_once('\t')
            .unwrap_or((paging.after(), "~"));
        let select = select.bind(&text).bind(format!("{text}{}", char::MAX));
        select
            .bind(after_name)
            .bind(after_id)
            .bind(paging.rows_to_read())
    };
    let rows: Vec<PlayerRow> = database.rows(Purpose::Admin, select).await?;
    Ok(paging.cut(
        rows.into_iter().map(Player::from).collect(),
        |player| match &player.name {
            Some(name) if !text.is_empty() => format!("{}\t{}", text::fold(name), player.id),
            _ => player.id.to_string(),
        },
    ))
}

/// Removes an account and everything that names it, apart from the audit table.
pub async fn delete(database: &Database, player: PlayerId) -> Result<()> {
    let mut transaction = database.begin(Purpose::Profile).await?;
    transaction
        .execute(sqlx::query("DELETE FROM players WHERE id = $1").bind(player))
        .await?;
    transaction
        .execute(sqlx::query("DELETE FROM disconnects WHERE player_id = $1").bind(player))
        .await?;
    transaction.commit().await
}
