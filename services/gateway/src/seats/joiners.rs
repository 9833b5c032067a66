//! What a room is told about a player who joins, read in one statement.

use sqlx::FromRow;
use tickwire_saves::Stamps;

use crate::{
    accounts::{self, BanColumns, PlayedName, ShownName},
    database::Database,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::Result,
    text,
};

/// The data stays as text, since only the game reads it.
pub struct Joiner {
    pub name: ShownName,
    pub client_data: String,
    pub server_data: String,
    /// Above that of every change that has been stored, whatever became of the fleet's clock since.
    pub data_order: u64,
    pub data_version: u64,
}

#[derive(FromRow)]
struct Row {
    name: Option<String>,
    client_data: String,
    server_data: String,
    server_stamps: String,
    data_version: i64,
    #[sqlx(flatten)]
    ban: BanColumns,
    evicted_up_to: i64,
    /// Another player who has claimed the name.
    rival: Option<String>,
    /// A name that the player's scores still show.
    outdated_name: Option<String>,
}

/// `None` if the seat is void: its login has ended, or the player has been evicted, banned or
/// deleted.
pub async fn load_for_room(
    database: &Database,
    player: PlayerId,
    login: &str,
    admission: u64,
    played: &str,
) -> Result<Option<Joiner>> {
    let played = text::clean(played);
    let [folded, cased] = text::skeletons(&played);
    let select = sqlx::query(
        "SELECT name, client_data, server_data, server_stamps, data_version, ban_reason, ban_until, evicted_up_to,
             (SELECT player_id FROM name_claims WHERE skeleton IN ($3, $4) AND player_id <> $1 LIMIT 1) AS rival,
             (SELECT scores.name FROM scores WHERE player_id = $1
                 AND scores.name <> COALESCE(NULLIF($5, ''), players.name) LIMIT 1) AS outdated_name
         FROM players WHERE id = $1 AND EXISTS (SELECT 1 FROM logins WHERE logins.id = $2)",
    );
    let select = select
        .bind(player)
        .bind(login)
        .bind(folded)
        .bind(cased)
        .bind(&played);
    let Some(row) = database.row::<Row>(Purpose::Ticket, select).await? else {
        return Ok(None);
    };
    if row.ban.in_force(Moment::now()).is_some() || admission <= row.evicted_up_to as u64 {
        return Ok(None);
    }

    let name = PlayedName {
        player,
        played: &played,
        registered: row.name.as_deref(),
    }
    .shown(row.rival.is_some());
    if row.outdated_name.is_some() {
        database
            .execute(Purpose::Ticket, accounts::rename_scores(player, &name.name))
            .await?;
    }
    let stamps = Stamps::parse(&row.server_stamps).unwrap_or_default();
    Ok(Some(Joiner {
        name,
        client_data: row.client_data,
        server_data: row.server_data,
        data_order: admission.max(stamps.latest() + 1),
        data_version: row.data_version as u64,
    }))
}
