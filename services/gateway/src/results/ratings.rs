//! Each player's rating in each mode.

use serde::Serialize;
use sqlx::FromRow;
use tickwire_proto::PlayerResult;
use utoipa::ToSchema;

use super::skill::{self, Entrant, Placing, Skill};
use crate::{
    database::{Database, Session},
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Problem, Result},
};

/// A player's skill in one mode.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Rating {
    mode: String,
    /// Starts at 1,500.
    rating: f64,
    /// One standard deviation. Starts at 500.
    uncertainty: f64,
    /// Rated matches played.
    matches: i64,
}

pub async fn ratings(database: &Database, player: PlayerId) -> Result<Vec<Rating>> {
    let select = sqlx::query(
        "SELECT mode, rating, uncertainty, matches FROM ratings WHERE player_id = $1 ORDER BY mode",
    );
    database.rows(Purpose::Profile, select.bind(player)).await
}

/// The caller has locked these players.
pub(super) async fn update(
    transaction: &mut Session<'_>,
    mode: &str,
    players: &[(PlayerId, &PlayerResult)],
) -> Result<()> {
    let placed: Vec<_> = players
        .iter()
        .filter_map(|(id, player)| Some((*id, player.team, placing(player)?)))
        .collect();
    if is_cooperative(players) || placed.windows(2).all(|pair| pair[0].2 == pair[1].2) {
        return Ok(());
    }
    let mut entrants = Vec::new();
    for &(id, team, placing) in &placed {
        let select = sqlx::query(
            "SELECT rating, uncertainty FROM ratings WHERE player_id = $1 AND mode = $2",
        );
        let known = transaction.row(select.bind(id).bind(mode)).await?;
        let skill = known.map_or_else(Skill::default, |(rating, uncertainty)| Skill {
            rating,
            uncertainty,
        });
        entrants.push(Entrant {
            skill,
            team,
            placing,
        });
    }
    // Thousands of players would hold up other requests.
    let after = tokio::task::spawn_blocking(move || skill::rate(&entrants))
        .await
        .map_err(Problem::internal)?;

    for ((id, ..), new) in placed.iter().zip(after) {
        let Some(new) = new else { continue };
        let upsert = sqlx::query(
            "INSERT INTO ratings (player_id, mode, rating, uncertainty, matches) VALUES ($1, $2, $3, $4, 1)
             ON CONFLICT (player_id, mode) DO UPDATE
             SET rating = excluded.rating, uncertainty = excluded.uncertainty, matches = ratings.matches + 1",
        );
        let upsert = upsert
            .bind(*id)
            .bind(mode)
            .bind(new.rating)
            .bind(new.uncertainty);
        transaction.execute(upsert).await?;
    }
    Ok(())
}

/// Those who all win or lose together have learnt nothing about who is better, even if one left.
fn is_cooperative(players: &[(PlayerId, &PlayerResult)]) -> bool {
    let shares_a_rank = |pair: &[(_, &PlayerResult)]| pair[0].1.rank == pair[1].1.rank;
    players.iter().all(|(_, player)| player.team.is_none()) && players.windows(2).all(shares_a_rank)
}

fn placing(player: &PlayerResult) -> Option<Placing> {
    if player.walked_out {
        Some(Placing::WalkedOut)
    } else {
        (player.rank > 0).then_some(Placing::Rank(player.rank))
    }
}
