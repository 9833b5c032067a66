//! The addresses and devices that a password's owner has used, from which strangers' guesses cannot
//! lock them out.

use super::{Accounts, Identity};
use crate::{
    database::Database, limits::Origin, metrics::Purpose, moment::Moment, player_id::PlayerId,
    problem::Result,
};

/// Past this, the one that was used longest ago is forgotten.
const KNOWN_MAX: i64 = 16;

/// Signed, since there are few enough addresses to try every one against a plain hash.
pub(super) fn address_key(accounts: &Accounts, origin: Origin) -> String {
    accounts
        .signer
        .sign(&["known address", &origin.subscriber().to_string()])
}

pub(super) async fn remember(
    accounts: &Accounts,
    player: PlayerId,
    origin: Origin,
    device: Option<&Identity>,
) -> Result<()> {
    let address = address_key(accounts, origin);
    for key in [address.as_str()]
        .into_iter()
        .chain(device.map(Identity::id))
    {
        remember_key(&accounts.database, player, key).await?;
    }
    Ok(())
}

async fn remember_key(database: &Database, player: PlayerId, key: &str) -> Result<()> {
    let touch =
        sqlx::query("UPDATE known_origins SET used_at = $3 WHERE player_id = $1 AND origin = $2");
    if database
        .execute(
            Purpose::Login,
            touch.bind(player).bind(key).bind(Moment::now()),
        )
        .await?
        > 0
    {
        return Ok(());
    }
    let make_room = sqlx::query(
        "DELETE FROM known_origins WHERE player_id = $1
         AND origin NOT IN (SELECT origin FROM known_origins WHERE player_id = $1 ORDER BY used_at DESC LIMIT $2)",
    );
    database
        .execute(Purpose::Login, make_room.bind(player).bind(KNOWN_MAX - 1))
        .await?;
    let insert = sqlx::query(
        "INSERT INTO known_origins (player_id, origin, used_at) SELECT id, $2, $3 FROM players WHERE id = $1
         ON CONFLICT DO NOTHING",
    );
    database
        .execute(
            Purpose::Login,
            insert.bind(player).bind(key).bind(Moment::now()),
        )
        .await
        .map(drop)
}
