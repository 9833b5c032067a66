//! Each player's skill in each mode, by the Weng-Lin method, which handles any number of players
//! and ties.

use serde::Serialize;
use skillratings::{
    MultiTeamOutcome,
    weng_lin::{WengLinConfig, WengLinRating, weng_lin_multi_team},
};
use sqlx::FromRow;
use tickwire_proto::PlayerResult;
use utoipa::ToSchema;

use crate::{
    database::{Database, Session},
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Problem, Result},
};

/// The method's usual figures, times 60, to give the scale that players know from chess.
pub const STARTING_RATING: f64 = 1_500.0;
const STARTING_UNCERTAINTY: f64 = 500.0;
const LUCK: f64 = 250.0;
/// Without a floor, a veteran's rating would stop following their skill.
const UNCERTAINTY_MIN: f64 = 60.0;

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
    let ranked: Vec<_> = players
        .iter()
        .map(|(id, player)| (*id, player.rank))
        .filter(|(_, rank)| *rank > 0)
        .collect();
    // A team that wins or loses together has learnt nothing about who is better.
    if ranked.windows(2).all(|pair| pair[0].1 == pair[1].1) {
        return Ok(());
    }
    let mut before = Vec::new();
    for (id, rank) in &ranked {
        let select = sqlx::query(
            "SELECT rating, uncertainty FROM ratings WHERE player_id = $1 AND mode = $2",
        );
        let known = transaction.row(select.bind(*id).bind(mode)).await?;
        let (rating, uncertainty) = known.unwrap_or((STARTING_RATING, STARTING_UNCERTAINTY));
        before.push((
            [WengLinRating {
                rating,
                uncertainty,
            }],
            MultiTeamOutcome::new(*rank as usize),
        ));
    }
    // The method compares every pair, which for thousands of players would hold up other requests.
    let rate = move || {
        let teams: Vec<_> = before
            .iter()
            .map(|(team, rank)| (&team[..], *rank))
            .collect();
        weng_lin_multi_team(
            &teams,
            &WengLinConfig {
                beta: LUCK,
                ..WengLinConfig::new()
            },
        )
    };
    let after = tokio::task::spawn_blocking(rate)
        .await
        .map_err(Problem::internal)?;

    for ((id, _), new) in ranked.iter().zip(after.concat()) {
        let upsert = sqlx::query(
            "INSERT INTO ratings (player_id, mode, rating, uncertainty, matches) VALUES ($1, $2, $3, $4, 1)
             ON CONFLICT (player_id, mode) DO UPDATE
             SET rating = excluded.rating, uncertainty = excluded.uncertainty, matches = ratings.matches + 1",
        );
        let upsert = upsert
            .bind(*id)
            .bind(mode)
            .bind(new.rating)
            .bind(new.uncertainty.max(UNCERTAINTY_MIN));
        transaction.execute(upsert).await?;
    }
    Ok(())
}
