//! Ranks on a large board, without counting from its top.
//!
//! A mark knows how many scores are better than it, so a rank is counted from the nearest mark
//! above. Results never wait for one another to move the marks: triggers log each score that comes
//! or goes, a rank adds in the log, and [`tend_marks`] folds the log into the marks. A rank is exact
//! however far behind that is.

use std::collections::BTreeSet;

use sqlx::FromRow;

use super::BoardKey;
use crate::{
    database::{self, Database, Session},
    metrics::Purpose,
    moment::Moment,
    problem::Result,
};

/// The scores between two marks. A gap is split once it holds twice as many.
const SPACING: i64 = 4_096;
const CHANGES_PER_STEP: i64 = 5_000;
const MARKS_PER_STATEMENT: usize = 500;

#[derive(Clone, Copy, FromRow)]
struct Mark {
    sort_key: f64,
    ahead: i64,
}

/// Stands for the top of every board.
const TOP: Mark = Mark {
    sort_key: f64::NEG_INFINITY,
    ahead: 0,
};

/// One more than the number of better scores, leaving out those of banned players.
pub(super) async fn rank(
    database: &Database,
    board: &BoardKey,
    sort_key: f64,
    now: Moment,
) -> Result<usize> {
    // It is one statement, so that the marks, the log and the scores are read at one instant.
    let select = board.query(
        "WITH mark AS (
             SELECT sort_key, ahead FROM score_marks WHERE mode = $1 AND board = $2 AND sort_key <= $3
             ORDER BY sort_key DESC LIMIT 1
         )
         SELECT CAST(
             COALESCE((SELECT ahead FROM mark), 0)
             + (SELECT COALESCE(SUM(delta), 0) FROM score_changes
                WHERE mode = $1 AND board = $2 AND sort_key < (SELECT sort_key FROM mark))
             + (SELECT COUNT(*) FROM scores
                WHERE mode = $1 AND board = $2 AND sort_key >= COALESCE((SELECT sort_key FROM mark), $5) AND sort_key < $3)
             - (SELECT COUNT(*) FROM scores
                WHERE mode = $1 AND board = $2 AND sort_key < $3 AND hidden_until > 0 AND hidden_until > $4)
         AS BIGINT)",
    );
    let select = select.bind(sort_key).bind(now).bind(TOP.sort_key);
    let (ahead,): (i64,) = database
        .row(Purpose::Profile, select)
        .await?
        .unwrap_or_default();
    Ok(ahead.max(0) as usize + 1)
}

/// Folds the log into the marks, and adds marks where a board has grown.
pub async fn tend_marks(database: &Database) -> Result<()> {
    let select = sqlx::query(
        "SELECT DISTINCT mode, board FROM (SELECT mode, board FROM score_changes ORDER BY id LIMIT $1) AS oldest",
    );
    let boards: Vec<BoardKey> = database
        .rows(Purpose::Upkeep, select.bind(CHANGES_PER_STEP))
        .await?;
    for board in &boards {
        let mut has_more = true;
        while has_more {
            let mut transaction = database.begin(Purpose::Upkeep).await?;
            let outcome = step(&mut transaction, board).await;
            has_more = transaction.finish(outcome).await?;
        }
    }
    Ok(())
}

/// Returns whether the board has more to do.
async fn step(transaction: &mut Session<'_>, board: &BoardKey) -> Result<bool> {
    let lock = transaction.locking("SELECT name FROM boards WHERE mode = $1 AND name = $2");
    transaction
        .execute(lock.bind(&board.season_key).bind(&board.board))
        .await?;
    let take = board.query(
        "DELETE FROM score_changes WHERE id IN (SELECT id FROM score_changes WHERE mode = $1 AND board = $2 LIMIT $3)
         RETURNING sort_key, delta",
    );
    let changes: Vec<(f64, i64)> = transaction.rows(take.bind(CHANGES_PER_STEP)).await?;
    let select = board.query(
        "SELECT sort_key, ahead FROM score_marks WHERE mode = $1 AND board = $2 ORDER BY sort_key",
    );
    let mut marks = vec![TOP];
    marks.extend(transaction.rows::<Mark>(select).await?);

    // Each gap is known by the mark that it starts at.
    let gap_of = |sort_key| marks[1..].partition_point(|mark| mark.sort_key <= sort_key);
    let mut growth = vec![0; marks.len()];
    let mut grown_gaps = BTreeSet::new();
    for (sort_key, delta) in &changes {
        growth[gap_of(*sort_key)] += delta;
        grown_gaps.extend((*delta >= 0).then(|| gap_of(*sort_key)));
    }
    let mut moved = Vec::new();
    let mut shift = 0;
    for (mark, growth) in marks[1..].iter_mut().zip(growth) {
        shift += growth;
        mark.ahead += shift;
        moved.extend((shift != 0).then_some(*mark));
    }
    save(transaction, board, &moved).await?;

    let mut has_more = changes.len() as i64 == CHANGES_PER_STEP;
    for gap in grown_gaps {
        has_more |= split(transaction, board, marks[gap], marks.get(gap + 1)).await?;
    }
    remove_crowded(transaction, board, &marks).await?;
    Ok(has_more)
}

async fn save(transaction: &mut Session<'_>, board: &BoardKey, marks: &[Mark]) -> Result<()> {
    for marks in marks.chunks(MARKS_PER_STATEMENT) {
        let rows = database::row_placeholders(marks.len(), 4);
        let upsert = database::uncached(format!(
            "INSERT INTO score_marks (mode, board, sort_key, ahead) VALUES {rows}
             ON CONFLICT (mode, board, sort_key) DO UPDATE SET ahead = excluded.ahead"
        ));
        let upsert = marks.iter().fold(upsert, |upsert, mark| {
            let upsert = upsert.bind(&board.season_key).bind(&board.board);
            upsert.bind(mark.sort_key).bind(mark.ahead)
        });
        transaction.execute(upsert).await?;
    }
    Ok(())
}

/// Adds a mark to a gap that has grown too long, and says whether it did.
///
/// The mark goes after all of a run of equal scores, since a rank counts only the better ones.
async fn split(
    transaction: &mut Session<'_>,
    board: &BoardKey,
    from: Mark,
    to: Option<&Mark>,
) -> Result<bool> {
    if to.is_some_and(|to| to.ahead - from.ahead <= 2 * SPACING) {
        return Ok(false);
    }
    let select = board.query(
        "SELECT sort_key FROM scores WHERE mode = $1 AND board = $2 AND sort_key < $4
             AND sort_key > (SELECT sort_key FROM scores WHERE mode = $1 AND board = $2 AND sort_key >= $3
                             ORDER BY sort_key LIMIT 1 OFFSET $5)
             AND (SELECT sort_key FROM scores WHERE mode = $1 AND board = $2 AND sort_key >= $3
                  ORDER BY sort_key LIMIT 1 OFFSET 2 * $5) < $4
         ORDER BY sort_key LIMIT 1",
    );
    let select = select
        .bind(from.sort_key)
        .bind(to.map_or(f64::INFINITY, |to| to.sort_key))
        .bind(SPACING);
    let Some((sort_key,)) = transaction.row::<(f64,)>(select).await? else {
        return Ok(false);
    };
    let insert = board.query(
        "INSERT INTO score_marks (mode, board, sort_key, ahead) SELECT $1, $2, $4, $5
             + (SELECT COUNT(*) FROM scores WHERE mode = $1 AND board = $2 AND sort_key >= $3 AND sort_key < $4)
             - (SELECT COALESCE(SUM(delta), 0) FROM score_changes
                WHERE mode = $1 AND board = $2 AND sort_key >= $3 AND sort_key < $4)",
    );
    transaction
        .execute(insert.bind(from.sort_key).bind(sort_key).bind(from.ahead))
        .await?;
    // The rest of the gap may be too long as well.
    let look_again = board
        .query("INSERT INTO score_changes (mode, board, sort_key, delta) VALUES ($1, $2, $3, 0)");
    transaction.execute(look_again.bind(sort_key)).await?;
    Ok(true)
}

/// Removes each mark whose neighbours have come close enough to do without it.
async fn remove_crowded(
    transaction: &mut Session<'_>,
    board: &BoardKey,
    marks: &[Mark],
) -> Result<()> {
    let mut above = TOP;
    for pair in marks[1..].windows(2) {
        if pair[1].ahead - above.ahead > SPACING {
            above = pair[0];
            continue;
        }
        let delete =
            board.query("DELETE FROM score_marks WHERE mode = $1 AND board = $2 AND sort_key = $3");
        transaction.execute(delete.bind(pair[0].sort_key)).await?;
    }
    Ok(())
}
