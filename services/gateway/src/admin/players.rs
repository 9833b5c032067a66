//! Looking players up, and dealing with them.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tickwire_proto::CloseReason;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Admin, Moderator, Reason, Routes, TEXT_MAX};
use crate::{
    accounts::{self, Accounts, Ban, IdentitySummary, NameUse, Player},
    audit,
    clock::Clock,
    database::Database,
    disconnects::{self, Disconnect},
    erasure::Eraser,
    export::{self, Export},
    http::{Body, PageQuery, Path, Query},
    moment::Moment,
    outbox::Outbox,
    parties::Parties,
    player_id::PlayerId,
    problem::{Code, Result, check_text},
    results::{self, MatchPage, OwnScore, Rating},
    saved_data::{self, SavedData},
    seats::{Admission, Seats, read_admission},
    staff::Observer,
    store::Store,
};

/// How many of each list a player's detail has. An export has them all.
const LATEST: i64 = 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_players))
        .routes(routes!(get_player, delete_player))
        .routes(routes!(export_player))
        .routes(routes!(list_player_matches))
        .routes(routes!(kick_player))
        .routes(routes!(ban_player, lift_ban))
        .routes(routes!(reset_password))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    /// An id, or the start of any name that a player has registered or played under, in any letter
    /// case. Without it, everyone, newest first.
    #[serde(default)]
    query: String,
}

#[derive(Serialize, ToSchema)]
struct PlayerPage {
    players: Vec<Player>,
    next_cursor: Option<String>,
}

/// Finds players, up to 1,000 a page.
#[utoipa::path(
    get, path = "/admin/v1/players", security(("admin" = [])), params(SearchQuery, PageQuery),
    responses((status = OK, body = PlayerPage)),
)]
async fn search_players(
    State(database): State<Arc<Database>>,
    State(accounts): State<Arc<Accounts>>,
    _: Observer,
    Query(search): Query<SearchQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<PlayerPage>> {
    accounts.played_names.save(&database).await?;
    let page = accounts::search(&database, &search.query, &page.paging(50, 1_000)?).await?;
    Ok(Json(PlayerPage {
        players: page.items,
        next_cursor: page.next_cursor,
    }))
}

/// An account, in detail.
#[derive(Serialize, ToSchema)]
struct PlayerDetail {
    #[serde(flatten)]
    player: Player,
    identities: Vec<IdentitySummary>,
    /// The latest twenty that they have played under.
    names: Vec<NameUse>,
    ratings: Vec<Rating>,
    /// The latest twenty.
    scores: Vec<OwnScore>,
    data: SavedData,
    /// `null` when the player has no place and no seat.
    admission: Option<Whereabouts>,
    /// The latest twenty of the last week, newest first.
    disconnects: Vec<Disconnect>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Whereabouts {
    Waiting {
        mode: Option<String>,
        since: Moment,
    },
    Admitted {
        mode: String,
        room_id: String,
        server: String,
    },
}

impl Whereabouts {
    fn of(admission: Admission, clock: &Clock) -> Option<Self> {
        match admission {
            Admission::Waiting(place) => Some(Self::Waiting {
                mode: place.request.goal.map(|goal| goal.mode().into()),
                since: clock.date_of(place.arrived_at),
            }),
            Admission::Seated(seat) => Some(Self::Admitted {
                mode: seat.room.mode,
                room_id: seat.room.id,
                server: seat.room.server_id,
            }),
            Admission::Refused(_) | Admission::TurnedAway(_) => None,
        }
    }
}

/// One player.
#[utoipa::path(
    get, path = "/admin/v1/players/{id}", security(("admin" = [])), params(("id" = String, Path)),
    responses((status = OK, body = PlayerDetail)),
)]
async fn get_player(
    State(database): State<Arc<Database>>,
    State(store): State<Arc<Store>>,
    State(clock): State<Arc<Clock>>,
    _: Observer,
    Path(id): Path<PlayerId>,
) -> Result<Json<PlayerDetail>> {
    Ok(Json(PlayerDetail {
        player: accounts::find(&database, id).await?,
        identities: accounts::identities(&database, id).await?,
        names: accounts::played_names(&database, id, LATEST).await?,
        scores: results::own_scores(&database, id, LATEST).await?,
        ratings: results::ratings(&database, id).await?,
        data: saved_data::read(&database, id).await?,
        admission: read_admission(&store, id)
            .await?
            .and_then(|(_, admission)| Whereabouts::of(admission, &clock)),
        disconnects: disconnects::latest(&database, id, LATEST).await?,
    }))
}

/// All that is stored about the account.
#[utoipa::path(
    get, path = "/admin/v1/players/{id}/export", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    responses((status = OK, body = Export)),
)]
async fn export_player(
    State(database): State<Arc<Database>>,
    State(accounts): State<Arc<Accounts>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
) -> Result<Json<Export>> {
    accounts::find(&database, id).await?;
    let work = export::export(&database, &accounts, id);
    let export = admin.audited("export_player", id, json!({}), work).await?;
    Ok(Json(export))
}

/// Deletes the account for good. If it is banned, its identities stay banned.
#[utoipa::path(
    delete, path = "/admin/v1/players/{id}", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn delete_player(
    State(database): State<Arc<Database>>,
    State(eraser): State<Arc<Eraser>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
) -> Result<NoContent> {
    accounts::find(&database, id).await?;
    admin
        .change(audit::DELETE_PLAYER, id, json!({}), eraser.erase(id))
        .await
}

/// One player's matches, newest first, up to 100 a page.
#[utoipa::path(
    get, path = "/admin/v1/players/{id}/matches", security(("admin" = [])), params(("id" = String, Path), PageQuery),
    responses((status = OK, body = MatchPage)),
)]
async fn list_player_matches(
    State(database): State<Arc<Database>>,
    _: Observer,
    Path(id): Path<PlayerId>,
    Query(page): Query<PageQuery>,
) -> Result<Json<MatchPage>> {
    accounts::find(&database, id).await?;
    MatchPage::of(&database, id, page).await
}

/// Frees the player's seat or place, as soon as their server can be told. They may ask again.
#[utoipa::path(
    post, path = "/admin/v1/players/{id}/kick", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    request_body = Reason, responses((status = NO_CONTENT)),
)]
async fn kick_player(
    State(database): State<Arc<Database>>,
    State(seats): State<Arc<Seats>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
    Body(reason): Body<Reason>,
) -> Result<NoContent> {
    let reason = reason.checked()?;
    accounts::find(&database, id).await?;
    let kick = seats.evict(id, CloseReason::Kicked, &reason);
    admin
        .change("kick", id, json!({ "reason": reason }), kick)
        .await
}

/// Bans the player and removes them from any match and party. After a 503 the ban may stand without
/// that, so repeat it.
#[utoipa::path(
    put, path = "/admin/v1/players/{id}/ban", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    request_body = Ban, responses((status = NO_CONTENT)),
)]
async fn ban_player(
    State(database): State<Arc<Database>>,
    State(outbox): State<Arc<Outbox>>,
    State(parties): State<Arc<Parties>>,
    State(seats): State<Arc<Seats>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
    Body(ban): Body<Ban>,
) -> Result<NoContent> {
    check_text("reason", &ban.reason, 1, TEXT_MAX)?;
    if ban.until.is_some_and(|until| until <= Moment::now()) {
        return Err(Code::InvalidRequest.because("until must be in the future"));
    }
    accounts::find(&database, id).await?;
    let work = async {
        accounts::ban(&database, &outbox, id, &ban).await?;
        seats.evict(id, CloseReason::Banned, &ban.reason).await?;
        parties.leave(id).await
    };
    admin.change("ban", id, json!(ban), work).await
}

/// Lifts the player's ban, or the one that a deleted account left on its identities.
#[utoipa::path(
    delete, path = "/admin/v1/players/{id}/ban", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn lift_ban(
    State(database): State<Arc<Database>>,
    State(outbox): State<Arc<Outbox>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
) -> Result<NoContent> {
    let work = accounts::lift_ban(&database, &outbox, id);
    admin.change("lift_ban", id, json!({}), work).await
}

#[derive(Deserialize, ToSchema)]
struct NewPassword {
    /// 8 to 256 characters.
    password: String,
}

/// Sets the player's password, ends all their logins and any live session, and shuts out their
/// devices.
#[utoipa::path(
    put, path = "/admin/v1/players/{id}/password", security(("admin" = ["moderator"])), params(("id" = String, Path)),
    request_body = NewPassword, responses((status = NO_CONTENT)),
)]
async fn reset_password(
    State(accounts): State<Arc<Accounts>>,
    State(seats): State<Arc<Seats>>,
    admin: Admin<Moderator>,
    Path(id): Path<PlayerId>,
    Body(new): Body<NewPassword>,
) -> Result<NoContent> {
    let origin = admin.origin;
    let work = async {
        let ended = accounts::reset_password(&accounts, id, &new.password, origin).await?;
        seats.end_sessions(ended).await
    };
    admin.change("reset_password", id, json!({}), work).await
}
