//! Purchases and gifts from a studio's own backend, each applied once however often it is sent.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRef, State},
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use sqlx::FromRow;
use tickwire_proto::RoomCommit;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Changes, Commits};
use crate::{
    accounts,
    database::Session,
    http::{Body, Path},
    json_object::JsonObject,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Result, check_text},
    saved_data::{self, Books, SavedData, Writer, ledger::VerdictColumns},
    staff::{Backend, StaffTokens},
};

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub staff: Arc<StaffTokens>,
    pub commits: Arc<Commits>,
}

pub fn routes() -> OpenApiRouter<RouteState> {
    OpenApiRouter::new().routes(routes!(get_player_data, commit_to_player))
}

/// A player's saved data.
#[utoipa::path(
    get, path = "/backend/v1/players/{id}/data", security(("backend" = [])), params(("id" = String, Path)),
    responses((status = OK, body = SavedData)),
)]
async fn get_player_data(
    State(commits): State<Arc<Commits>>,
    _: Backend,
    Path(player): Path<PlayerId>,
) -> Result<Json<SavedData>> {
    saved_data::read(&commits.database, player).await.map(Json)
}

/// The server's part, just after a commit.
#[derive(Serialize, ToSchema)]
struct Committed {
    version: i64,
    server: JsonObject,
}

/// Changes the server's part of a player's data. A repeat of the key changes nothing and gives the
/// first reply, with the header `Idempotent-Replayed: true`.
#[utoipa::path(
    post, path = "/backend/v1/players/{id}/data", security(("backend" = [])), request_body = Changes,
    params(
        ("id" = String, Path),
        ("Idempotency-Key" = String, Header, description = "Names this purchase or gift for this player. Up to 255 characters"),
    ),
    responses((status = OK, body = Committed)),
)]
async fn commit_to_player(
    State(commits): State<Arc<Commits>>,
    _: Backend,
    Path(player): Path<PlayerId>,
    headers: HeaderMap,
    Body(changes): Body<Changes>,
) -> Result<Response> {
    let key = idempotency_key(&headers)?;
    let commit = changes.into_commit(player)?;
    let mut transaction = commits.database.begin(Purpose::Commit).await?;
    let answer = enter_once(&commits, &mut transaction, player, key, &commit).await;
    let (reply, is_repeat) = transaction.finish(answer).await?;
    // After a repeat too, since the first may have been cut off before it told the room.
    if reply.is_ok() {
        commits.updates.announce([player]);
    }
    let replayed = is_repeat.then_some([("idempotent-replayed", "true")]);
    Ok((replayed, reply.map(Json)).into_response())
}

fn idempotency_key(headers: &HeaderMap) -> Result<&str> {
    let key = headers.get("idempotency-key").map(|key| key.as_bytes());
    let key = key.and_then(|key| std::str::from_utf8(key).ok());
    let missing = || Code::InvalidRequest.because("send the header Idempotency-Key, in UTF-8");
    let key = key.ok_or_else(missing)?;
    check_text("Idempotency-Key", key, 1, 255).map(|()| key)
}

#[derive(FromRow)]
struct FirstReply {
    #[sqlx(flatten)]
    verdict: VerdictColumns,
    version: i64,
    reply: Option<JsonObject>,
}

/// Gives the reply, and whether the key had been used.
async fn enter_once(
    commits: &Commits,
    transaction: &mut Session<'_>,
    player: PlayerId,
    key: &str,
    commit: &RoomCommit,
) -> Result<(Result<Committed>, bool)> {
    // The lock on the player makes a repeat wait for the first.
    let mut books = Books::open(transaction, [player]).await?;
    let select = sqlx::query(
        "SELECT refusal, detail, version, reply FROM idempotency_keys WHERE player_id = $1 AND key = $2",
    );
    let first: Option<FirstReply> = transaction.row(select.bind(player).bind(key)).await?;
    if let Some(first) = first {
        let version = first.version;
        let reply = match (first.verdict.into_refusal(), first.reply) {
            (Some(refusal), _) => Err(refusal.into()),
            (None, Some(server)) => Ok(Committed { version, server }),
            // The ledger has forgotten the commit since.
            (None, None) => Ok(present_data(&books, player)?),
        };
        return Ok((reply, true));
    }

    let writer = Writer::Backend {
        idempotency_key: key,
    };
    let refusal = books.enter(commit, writer, |_| true).err();
    let data = present_data(&books, player)?;
    books.write(transaction, &commits.metrics).await?;
    let verdict = VerdictColumns::of(refusal.as_ref());
    let insert = sqlx::query(
        "INSERT INTO idempotency_keys (player_id, key, at, refusal, detail, version, reply)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    );
    let insert = insert
        .bind(player)
        .bind(key)
        .bind(Moment::now())
        .bind(verdict.refusal)
        .bind(verdict.detail)
        .bind(data.version)
        .bind(refusal.is_none().then(|| data.server.as_text().to_owned()));
    transaction.execute(insert).await?;
    Ok((
        refusal.map_or(Ok(data), |refusal| Err(refusal.into())),
        false,
    ))
}

fn present_data(books: &Books, player: PlayerId) -> Result<Committed> {
    let record = books.record(&player.to_string());
    let record = record.ok_or_else(accounts::not_found)?;
    Ok(Committed {
        version: record.version as i64,
        server: JsonObject::parse_or_quote(&record.data.to_text()),
    })
}
