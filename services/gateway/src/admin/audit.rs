//! The record of what admins changed.

use std::net::IpAddr;

use serde::Serialize;
use serde_json::Value;
use sqlx::FromRow;
use utoipa::ToSchema;

use crate::{
    database::Database,
    json_object::JsonObject,
    metrics::Purpose,
    moment::Moment,
    page::{Page, Paging},
    problem::Result,
    request_id,
};

/// A change that an admin asks for.
pub struct Change {
    pub action: &'static str,
    pub target: String,
    /// A JSON object, with no secret in it.
    pub detail: String,
    pub address: IpAddr,
}

/// A change that an admin asked for.
#[derive(Serialize, ToSchema, FromRow)]
pub struct AuditEntry {
    id: String,
    at: Moment,
    action: String,
    /// The id of a player, room or server, or empty.
    target: String,
    detail: JsonObject,
    /// `ok`, an error's code, or `unknown` if the gateway was cut off before it could say.
    outcome: String,
    address: String,
    request_id: String,
}

/// Writes the entry before the work starts, so that no change can happen unrecorded.
pub async fn audited(
    database: &Database,
    change: Change,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let Change {
        action,
        target,
        detail,
        address,
    } = change;
    let id = uuid::Uuid::now_v7().to_string();
    let insert = sqlx::query(
        "INSERT INTO audit (id, at, action, target, detail, outcome, address, request_id)
         VALUES ($1, $2, $3, $4, $5, 'unknown', $6, $7)",
    );
    let detail = JsonObject::parse_or_quote(&detail);
    let insert = insert
        .bind(&id)
        .bind(Moment::now())
        .bind(action)
        .bind(&target)
        .bind(detail.as_text());
    database
        .execute(
            Purpose::Admin,
            insert.bind(address.to_string()).bind(request_id::current()),
        )
        .await?;

    let done = work.await;
    let code = done
        .as_ref()
        .err()
        .map(|problem| serde_json::json!(problem.code));
    let outcome = code.as_ref().and_then(Value::as_str).unwrap_or("ok");
    tracing::info!(action, target, outcome, %address, "an admin asked for a change");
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
        "SELECT id, at, action, target, detail, outcome, address, request_id FROM audit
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
