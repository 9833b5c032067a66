//! The admin API. A handler that changes anything takes an [`Admin`] and does its work through
//! [`Admin::change`].

mod audit;
mod data;
mod fleet;
mod players;
mod rooms;

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRef, FromRequestParts, State},
    http::request::Parts,
    response::NoContent,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use self::audit::{AuditEntry, Change};
use crate::{
    accounts::Accounts,
    clock::Clock,
    commits::Commits,
    database::Database,
    fleet::Fleet,
    http::{PageQuery, Query},
    limits::Origin,
    matchmaking::Matchmaker,
    parties::Parties,
    problem::{Code, Problem, Result, check_text},
    seats::Seats,
    settings::LiveSettings,
    staff::{Observer, StaffTokens},
    store::Store,
};

/// The longest text that an admin can have shown to players.
const TEXT_MAX: usize = 500;

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub staff: Arc<StaffTokens>,
    pub database: Arc<Database>,
    pub store: Arc<Store>,
    pub clock: Arc<Clock>,
    pub accounts: Arc<Accounts>,
    pub fleet: Arc<Fleet>,
    pub parties: Arc<Parties>,
    pub seats: Arc<Seats>,
    pub matchmaker: Arc<Matchmaker>,
    pub live_settings: Arc<LiveSettings>,
    pub commits: Arc<Commits>,
}

type Routes = OpenApiRouter<RouteState>;

pub fn routes() -> Routes {
    let own = Routes::new()
        .routes(routes!(get_access))
        .routes(routes!(list_audit_entries));
    own.merge(fleet::routes())
        .merge(rooms::routes())
        .merge(players::routes())
        .merge(data::routes())
}

/// The holder of the admin token that may change things.
struct Admin {
    origin: Origin,
    database: Arc<Database>,
}

impl FromRequestParts<RouteState> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &RouteState) -> Result<Self> {
        if Observer::from_request_parts(parts, state)
            .await?
            .is_read_only
        {
            return Err(Code::Forbidden.because("this token is read-only"));
        }
        Ok(Self {
            origin: Origin::from_request_parts(parts, state).await?,
            database: state.database.clone(),
        })
    }
}

impl Admin {
    async fn change(
        self,
        action: &'static str,
        target: impl ToString,
        detail: impl ToString,
        work: impl Future<Output = Result<()>>,
    ) -> Result<NoContent> {
        let change = Change {
            action,
            target: target.to_string(),
            detail: detail.to_string(),
            address: self.origin.address,
        };
        audit::audited(&self.database, change, work).await?;
        Ok(NoContent)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reason {
    /// Shown to the players. Up to 500 characters.
    #[serde(default)]
    reason: String,
}

impl Reason {
    fn checked(self) -> Result<String> {
        check_text("reason", &self.reason, 0, TEXT_MAX)?;
        Ok(self.reason)
    }
}

#[derive(Serialize, ToSchema)]
struct Access {
    read_only: bool,
}

/// What this token may do.
#[utoipa::path(get, path = "/admin/v1/access", security(("admin" = [])), responses((status = OK, body = Access)))]
async fn get_access(observer: Observer) -> Json<Access> {
    Json(Access {
        read_only: observer.is_read_only,
    })
}

#[derive(Serialize, ToSchema)]
struct AuditPage {
    entries: Vec<AuditEntry>,
    next_cursor: Option<String>,
}

/// What admins have changed, newest first, up to 1,000 a page.
#[utoipa::path(
    get, path = "/admin/v1/audit", security(("admin" = [])), params(PageQuery),
    responses((status = OK, body = AuditPage)),
)]
async fn list_audit_entries(
    State(database): State<Arc<Database>>,
    _: Observer,
    Query(page): Query<PageQuery>,
) -> Result<Json<AuditPage>> {
    let page = audit::audit_trail(&database, &page.paging(100, 1_000)?).await?;
    Ok(Json(AuditPage {
        entries: page.items,
        next_cursor: page.next_cursor,
    }))
}
