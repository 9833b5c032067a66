//! The record of what admins changed.

use serde::Serialize;
use serde_json::Value;
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    database::{Database, Query},
    json_object::JsonObject,
    metrics::Purpose,
    moment::Moment,
    page::{Page, Paging},
    player_id::PlayerId,
    problem::Result,
    request_id,
};

/// The action whose entry is the one record of an account that is gone.
pub const DELETE_PLAYER: &str = "delete_player";

/// A change that an admin asks for.
pub struct Change {
    pub actor: String,
    pub action: &'static str,
    pub target: String,
    /// A JSON object, with no secret in it.
    pub detail: String,
    /// Empty for a command that was run beside the database.
    pub address: String,
}

/// A change that an admin asked for.
#[derive(Serialize, ToSchema, FromRow)]
pub struct AuditEntry {
    id: String,
    at: Moment,
    /// The admin's name, or `admin_token` for whoever holds the configured token.
    actor: String,
    action: String,
    /// The id or name of what was changed. Empty for a player who has since been deleted.
    target: String,
    detail: JsonObject,
    /// `ok`, an error's code, or `unknown` if the gateway was cut off before it could say.
    outcome: String,
    address: String,
    request_id: String,
}

/// Writes the entry before the work starts, so that no change can happen unrecorded.
pub async fn audited<T>(
    database: &Database,
    change: Change,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Change {
        actor,
        action,
        target,
        detail,
        address,
    } = change;
    let id = uuid::Uuid::now_v7().to_string();
    let insert = sqlx::query(
        "INSERT INTO audit (id, at, action, target, detail, outcome, address, request_id, actor)
         VALUES ($1, $2, $3, $4, $5, 'unknown', $6, $7, $8)",
    );
    let detail = JsonObject::parse_or_quote(&detail);
    let insert = insert
        .bind(&id)
        .bind(Moment::now())
        .bind(action)
        .bind(&target)
        .bind(detail.as_text())
        .bind(&address)
        .bind(request_id::current())
        .bind(&actor);
    database.execute(Purpose::Admin, insert).await?;

    let done = work.await;
    let code = done
        .as_ref()
        .err()
        .map(|problem| serde_json::json!(problem.code));
    let outcome = code.as_ref().and_then(Value::as_str).unwrap_or("ok");
    tracing::info!(
        actor,
        action,
        target,
        outcome,
        address,
        "an admin asked for a change"
    );
    let update = sqlx::query("UPDATE audit SET outcome = $2 WHERE id = $1")
        .bind(id)
        .bind(outcome);
    // The admin must hear how the work went, even if this fails.
    let _ = database.execute(Purpose::Admin, update).await;
    done
}

/// Newest first.
pub async fn audit_trail(database: &Database, paging: &Paging) -> Result<Page<AuditEntry>> {
    let select = sqlx::query(
        "SELECT id, at, actor, action, target, detail, outcome, address, request_id FROM audit
         WHERE id < $1 ORDER BY id DESC LIMIT $2",
    );
    let entries = database
        .rows(
            Purpose::Admin,
            select.bind(paging.before()).bind(paging.rows_to_read()),
        )
        .await?;
    Ok(paging.cut(entries, |entry: &AuditEntry| entry.id.clone()))
}

/// What an admin did to an account, without who they were.
#[derive(Serialize, ToSchema, FromRow)]
pub struct AdminAction {
    at: Moment,
    action: String,
    detail: JsonObject,
    outcome: String,
}

/// Oldest first.
pub async fn actions_on(database: &Database, player: PlayerId) -> Result<Vec<AdminAction>> {
    let select =
        sqlx::query("SELECT at, action, detail, outcome FROM audit WHERE target = $1 ORDER BY id");
    database.rows(Purpose::Profile, select.bind(player)).await
}

/// Leaves who did what and when, but not to whom, nor a reason that may name them.
pub fn anonymise(player: PlayerId) -> Query {
    sqlx::query("UPDATE audit SET target = '', detail = '{}' WHERE target = $1 AND action <> $2")
        .bind(player)
        .bind(DELETE_PLAYER)
}

/// Deletes up to `limit` of the entries from before `cutoff`, and returns how many.
pub async fn prune(database: &Database, cutoff: Moment, limit: i64) -> Result<u64> {
    let delete = sqlx::query(
        "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE at < $1 ORDER BY at LIMIT $2)",
    );
    database
        .execute(Purpose::Upkeep, delete.bind(cutoff).bind(limit))
        .await
}
