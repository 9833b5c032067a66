//! Registered names, and the names that players are shown under.
//!
//! An account claims what its name looks like. Nobody else can register a name that looks the same,
//! or be shown by one.

use std::collections::{BTreeSet, HashMap};

use super::banned_identities;
use crate::{
    database::{self, Database, Query, Session},
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Code, Problem, Result, check_text},
    text,
};

/// Follows a guest's name when that looks like a registered one.
const GUEST_MARK: &str = " (guest)";
const ROWS_PER_STATEMENT: usize = 500;

/// A name that may be registered, unless it is taken.
pub(super) struct NewName(String);

impl NewName {
    pub fn new(typed: &str) -> Result<Self> {
        if typed.trim() != typed || typed.chars().any(char::is_control) {
            return Err(Code::InvalidRequest
                .because("name must not have a control, or start or end with a space"));
        }
        let name = text::clean(typed);
        check_text("name", &name, 1, 32)?;
        if text::fold(&name).is_empty()
            || text::skeletons(&name)
                .iter()
                .any(|skeleton| skeleton.ends_with(GUEST_MARK))
        {
            return Err(Code::InvalidRequest.because(format!(
                "name must be visible, and not end with{GUEST_MARK}"
            )));
        }
        Ok(Self(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Gives the name and a password to an account that has none, which the transaction has made or
    /// locked.
    pub async fn claim(
        &self,
        transaction: &mut Session<'_>,
        player: PlayerId,
        password_hash: &str,
    ) -> Result<()> {
        banned_identities::check(transaction, &banned_identities::of_name(&self.0)).await?;
        let taken =
            || Code::NameTaken.because("another account has that name, or one that looks like it");
        let skeletons = text::skeletons(&self.0).len() as u64;
        if transaction
            .execute(insert_claims(&[(player, self.0.clone())]))
            .await?
            < skeletons
        {
            return Err(taken());
        }
        // A name from before there were claims has none if it looked like an older one, which may
        // have gone since.
        let update = sqlx::query(
            "UPDATE players SET name = $2, name_key = $3, folded_name = $4, password_hash = $5 WHERE id = $1
             AND NOT EXISTS (SELECT 1 FROM players WHERE name_key = $3 OR (folded_name = $4 AND name IS NOT NULL))",
        );
        let update = update
            .bind(player)
            .bind(&self.0)
            .bind(name_key(&self.0))
            .bind(text::fold(&self.0));
        if transaction.execute(update.bind(password_hash)).await? == 0 {
            Err(taken())
        } else {
            Ok(())
        }
    }
}

/// What tells apart the accounts of version 1 of the database whose names now fold alike.
pub(super) fn name_key(typed: &str) -> String {
    typed.trim().to_lowercase()
}

fn insert_claims(names: &[(PlayerId, String)]) -> Query {
    let claims = names
        .iter()
        .flat_map(|(player, name)| text::skeletons(name).map(|skeleton| (skeleton, *player)));
    let claims: Vec<_> = claims.collect();
    let rows = database::row_placeholders(claims.len(), 2);
    let insert = database::uncached(format!(
        "INSERT INTO name_claims (skeleton, player_id) VALUES {rows} ON CONFLICT DO NOTHING"
    ));
    claims
        .into_iter()
        .fold(insert, |insert, (skeleton, player)| {
            insert.bind(skeleton).bind(player)
        })
}

/// Folds and claims the names that an older gateway registered, the oldest first.
pub async fn index_names(database: &Database) -> Result<()> {
    loop {
        let mut transaction = database.begin(Purpose::Upkeep).await?;
        let select = database.locking(&format!(
            "SELECT id, name FROM players WHERE folded_name IS NULL AND name IS NOT NULL
             ORDER BY id LIMIT {ROWS_PER_STATEMENT}"
        ));
        let names: Vec<(PlayerId, String)> = transaction.rows(select).await?;
        if names.is_empty() {
            return transaction.roll_back().await;
        }
        transaction.execute(insert_claims(&names)).await?;
        let rows = database::row_placeholders(names.len(), 2);
        let update = database::uncached(format!(
            "UPDATE players SET folded_name = folds.column2 FROM (VALUES {rows}) AS folds WHERE id = folds.column1"
        ));
        let update = names.iter().fold(update, |update, (player, name)| {
            update.bind(*player).bind(text::fold(name))
        });
        if transaction.execute(update).await? == 0 {
            return Err(Problem::internal("no name could be folded"));
        }
        transaction.commit().await?;
    }
}

/// The name that a player chose to play under, which may be empty, beside their account's.
pub struct PlayedName<'a> {
    pub player: PlayerId,
    pub played: &'a str,
    pub registered: Option<&'a str>,
}

pub struct ShownName {
    pub name: String,
    pub is_registered: bool,
}

impl PlayedName<'_> {
    /// `is_claimed` says whether the played name looks like another account's.
    pub fn shown(&self, is_claimed: bool) -> ShownName {
        let played = text::clean(self.played);
        let stands_for =
            |own: &&str| is_claimed || played.is_empty() || text::fold(own) == text::fold(&played);
        match self.registered.filter(stands_for) {
            Some(own) => ShownName {
                name: text::clean(own),
                is_registered: true,
            },
            None if is_claimed && !played.is_empty() => ShownName {
                name: played + GUEST_MARK,
                is_registered: false,
            },
            None => ShownName {
                name: played,
                is_registered: false,
            },
        }
    }
}

/// How each of these is shown today, whoever had registered what when it was played under.
pub async fn shown_names(database: &Database, names: &[PlayedName<'_>]) -> Result<Vec<ShownName>> {
    let distinct: BTreeSet<_> = names.iter().map(|name| name.played).collect();
    let skeletons: HashMap<_, _> = distinct
        .into_iter()
        .map(|played| (played, text::skeletons(played)))
        .collect();
    let wanted: Vec<_> = skeletons.values().flatten().collect();
    let mut claims: HashMap<String, PlayerId> = HashMap::new();
    for page in wanted.chunks(ROWS_PER_STATEMENT) {
        let list = database::list_placeholders(page.len());
        let select = database::uncached(format!(
            "SELECT skeleton, player_id FROM name_claims WHERE skeleton IN ({list})"
        ));
        let select = page
            .iter()
            .fold(select, |select, skeleton| select.bind(*skeleton));
        claims.extend(
            database
                .rows::<(String, PlayerId)>(Purpose::Profile, select)
                .await?,
        );
    }
    let show = |name: &PlayedName| {
        let mut claimants = skeletons[name.played]
            .iter()
            .filter_map(|skeleton| claims.get(skeleton));
        name.shown(claimants.any(|claimant| *claimant != name.player))
    };
    Ok(names.iter().map(show).collect())
}

/// Boards show the name that a player last played under or registered.
pub fn rename_scores(player: PlayerId, name: &str) -> Query {
    sqlx::query("UPDATE scores SET name = $2 WHERE player_id = $1")
        .bind(player)
        .bind(name)
}
