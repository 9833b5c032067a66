//! Takes a deleted player's id and names out of the JSON that games wrote about their matches.

use serde_json::Value;
use sqlx::FromRow;
use tickwire_proto::PlayerResult;

use crate::{
    database::Session,
    player_id::PlayerId,
    problem::{Problem, Result},
};

const ROWS_PER_STATEMENT: i64 = 1_000;

struct Mentions {
    id: String,
    name: String,
}

impl Mentions {
    /// The object without them, unless it has none.
    fn removed_from(&self, json: &str) -> Option<String> {
        let before: Value = serde_json::from_str(json).ok()?;
        let mut after = before.clone();
        // The outermost keys are the game's own words, which a player's choice of name must not
        // take from everyone's records.
        let fields = after.as_object_mut()?;
        fields.retain(|key, _| !key.contains(&self.id));
        fields.values_mut().for_each(|value| self.remove(value));
        (after != before).then(|| after.to_string())
    }

    fn remove(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.is_in(text) => text.clear(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.remove(item)),
            Value::Object(fields) => {
                fields.retain(|key, _| !self.is_in(key));
                fields.values_mut().for_each(|value| self.remove(value));
            }
            _ => {}
        }
    }

    fn is_in(&self, text: &str) -> bool {
        text.contains(&self.id) || text == self.name
    }
}

/// A match's summary, or one player's stats in it.
#[derive(FromRow)]
struct Text {
    match_id: String,
    /// Empty for the summary.
    player_id: String,
    json: String,
}

impl Text {
    async fn rewrite(&self, transaction: &mut Session<'_>, mentions: &Mentions) -> Result<()> {
        let Some(json) = mentions.removed_from(&self.json) else {
            return Ok(());
        };
        let update = match &*self.player_id {
            "" => sqlx::query(
                "UPDATE matches SET summary = $1 WHERE summary = $2 AND id = $3 AND $4 = ''",
            ),
            _ => sqlx::query(
                "UPDATE match_players SET stats = $1 WHERE stats = $2 AND match_id = $3 AND player_id = $4",
            ),
        };
        let update = update
            .bind(json)
            .bind(&self.json)
            .bind(&self.match_id)
            .bind(&self.player_id);
        // Another deletion has just rewritten it, and this one must not put that player back.
        match transaction.execute(update).await? {
            0 => Err(Problem::contended()),
            _ => Ok(()),
        }
    }
}

/// For each match of a player whose account the transaction has locked.
pub async fn remove_mentions(transaction: &mut Session<'_>, player: PlayerId) -> Result<()> {
    #[derive(FromRow)]
    struct Row {
        ended_at: i64,
        listed_id: String,
        own_name: String,
        #[sqlx(flatten)]
        text: Text,
    }
    let mut last: Option<Row> = None;
    loop {
        // The player's own stats are about to go, so their row carries the summary.
        let select = sqlx::query(
            "SELECT mine.ended_at, mine.match_id, mine.name AS own_name, listed.player_id AS listed_id,
                 CASE WHEN listed.player_id = $1 THEN '' ELSE listed.player_id END AS player_id,
                 CASE WHEN listed.player_id = $1 THEN (SELECT summary FROM matches WHERE id = mine.match_id)
                     ELSE listed.stats END AS json
             FROM match_players AS mine JOIN match_players AS listed ON listed.match_id = mine.match_id
             WHERE mine.player_id = $1 AND mine.ended_at >= $2
                 AND (mine.ended_at, mine.match_id, listed.player_id) > ($2, $3, $4)
             ORDER BY mine.ended_at, mine.match_id, listed.player_id LIMIT $5",
        );
        let after = last.as_ref();
        let select = select
            .bind(player)
            .bind(after.map_or(i64::MIN, |row| row.ended_at))
            .bind(after.map_or("", |row| &row.text.match_id))
            .bind(after.map_or("", |row| &row.listed_id))
            .bind(ROWS_PER_STATEMENT);
        let mut rows: Vec<Row> = transaction.rows(select).await?;
        for row in &rows {
            // A name from another match may be another player's in this one.
            let mentions = Mentions {
                id: player.to_string(),
                name: row.own_name.clone(),
            };
            row.text.rewrite(transaction, &mentions).await?;
        }
        if rows.len() < ROWS_PER_STATEMENT as usize {
            return Ok(());
        }
        last = rows.pop();
    }
}

/// For a match that is being stored after one of its players was deleted.
pub(super) async fn remove_from_match(
    transaction: &mut Session<'_>,
    match_id: &str,
    player: &PlayerResult,
) -> Result<()> {
    let mentions = Mentions {
        id: player.player_id.clone(),
        name: player.name.clone(),
    };
    let select = sqlx::query(
        "SELECT match_id, player_id, stats AS json FROM match_players WHERE match_id = $1
         UNION ALL SELECT id, '', summary FROM matches WHERE id = $1",
    );
    for text in transaction.rows::<Text>(select.bind(match_id)).await? {
        text.rewrite(transaction, &mentions).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_goes_as_a_value_or_an_inner_key_but_takes_no_field_of_the_game() {
        let mentions = Mentions {
            id: "1234".into(),
            name: "laps".into(),
        };
        let json = json!({ "laps": 3, "best": ["laps", "Ben"], "hits": { "laps": 1, "Ben": 2 }, "by": "p1234" });
        let left = json!({ "laps": 3, "best": ["", "Ben"], "hits": { "Ben": 2 }, "by": "" });
        assert_eq!(
            mentions.removed_from(&json.to_string()),
            Some(left.to_string())
        );
        assert_eq!(mentions.removed_from(r#"{"laps": 1.50}"#), None);
    }
}
