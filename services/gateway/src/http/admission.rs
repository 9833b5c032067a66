//! Asking to play.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, NoContent, Response},
};
use serde::Deserialize;
use tickwire_proto::CloseReason;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Cx, Routes, body::Body, extract::Query};
use crate::{
    accounts::{self, Account, Claims},
    admission::{self, Goal, Standing, Wish, unclaimed},
    context::Context,
    fleet::{self, Versions},
    limits::{self, Origin},
    parties,
    problem::{Code, Result, check_text},
};

const REGIONS_MAX: usize = 64;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(request_admission, get_admission, cancel_admission))
}

/// Give `mode` or `room_code`. A party member who is not the leader gives neither.
#[derive(Deserialize, ToSchema)]
struct AdmissionRequest {
    mode: Option<String>,
    /// Opens a new room of `mode` that only its code leads to.
    #[serde(default)]
    private: bool,
    /// In any letter case.
    room_code: Option<String>,
    /// Go with the party, which is seated once every member has asked.
    #[serde(default)]
    party: bool,
    /// Absent for any.
    protocol_version: Option<u32>,
    /// Absent for any.
    game_version: Option<u32>,
    /// Milliseconds to each of up to 64 regions.
    #[serde(default)]
    pings: BTreeMap<String, f32>,
    /// From an earlier reply, to get that place back.
    arrival: Option<String>,
}

/// Asks for a seat. A repeat returns the player's one admission.
#[utoipa::path(
    post, path = "/v1/admission", security(("player" = [])), request_body = AdmissionRequest,
    responses(
        (status = OK, description = "Admitted", body = Standing),
        (status = ACCEPTED, description = "Waiting", body = Standing),
    ),
)]
async fn request_admission(
    State(cx): Cx,
    claims: Claims,
    origin: Origin,
    Body(request): Body<AdmissionRequest>,
) -> Result<Standing> {
    let account = accounts::authenticate(&cx, &claims).await?;
    let wish = match resolve(&cx, &account, origin, &request).await {
        Ok(wish) => wish,
        Err(problem) => return limits::charge_player(&cx, account.id, origin).await.and(Err(problem)),
    };
    admission::ask(&cx, &account, origin, wish, request.arrival.as_deref()).await
}

/// Refuses what can never be granted, before any seat that the player has is given up for it.
async fn resolve(cx: &Context, account: &Account, origin: Origin, request: &AdmissionRequest) -> Result<Wish> {
    check_pings(&request.pings)?;
    let versions = Versions { protocol: request.protocol_version, game: request.game_version };
    let goal = match (request.mode.clone(), &request.room_code, request.private) {
        (Some(mode), None, false) => Some(Goal::Public { mode }),
        (Some(mode), None, true) => Some(Goal::Private { mode }),
        (None, Some(code), false) => Some(Goal::Room(limits::try_code(cx, origin, fleet::find_room(cx, code)).await?)),
        (None, None, false) if request.party => None,
        _ => return Err(Code::InvalidRequest.because("give either mode or room_code, and private only with mode")),
    };
    if let Some(goal) = &goal {
        fleet::check_mode(cx, goal.mode(), versions).await?;
    }

    let party = if request.party { Some(parties::current(cx, account.id).await?) } else { None };
    match (&party, &goal) {
        (Some(party), Some(_)) => parties::check_leader(party, account.id)?,
        (Some(party), None) if party.leader == account.id => {
            return Err(Code::InvalidRequest.because("the party's leader must give mode or room_code"));
        }
        _ => {}
    }
    let party = party.map(|party| party.code);
    Ok(Wish {
        goal,
        party,
        versions,
        pings: request.pings.clone(),
        ratings: account.ratings.clone(),
        login: account.login.clone(),
        address: unclaimed::address_of(cx, origin),
    })
}

fn check_pings(pings: &BTreeMap<String, f32>) -> Result<()> {
    if pings.len() > REGIONS_MAX || pings.values().any(|ping| !(0.0..=60_000.0).contains(ping)) {
        return Err(Code::InvalidRequest.because(format!("pings has up to {REGIONS_MAX} regions, each 0 to 60000")));
    }
    pings.keys().try_for_each(|region| check_text("a region in pings", region, 0, 64))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PollQuery {
    /// Seconds to wait for a seat. More than 25 gets 25.
    wait: Option<f64>,
}

/// Where the admission stands. Asking keeps the player's place.
#[utoipa::path(
    get, path = "/v1/admission", security(("player" = [])), params(PollQuery),
    responses(
        (status = OK, description = "Admitted", body = Standing),
        (status = ACCEPTED, description = "Waiting", body = Standing),
    ),
)]
async fn get_admission(
    State(cx): Cx,
    claims: Claims,
    origin: Origin,
    Query(query): Query<PollQuery>,
) -> Result<Standing> {
    let wait = Duration::try_from_secs_f64(query.wait.unwrap_or(0.0));
    let wait = wait.map_err(|_| Code::InvalidRequest.because("wait must be a number of seconds"))?;
    limits::charge_player(&cx, claims.player, origin).await?;
    admission::poll(&cx, &claims, wait).await
}

/// Gives up the player's place or seat.
#[utoipa::path(delete, path = "/v1/admission", security(("player" = [])), responses((status = NO_CONTENT)))]
async fn cancel_admission(State(cx): Cx, account: Account) -> Result<NoContent> {
    admission::remove(&cx, account.id, CloseReason::Left, "").await?;
    Ok(NoContent)
}

impl IntoResponse for Standing {
    fn into_response(self) -> Response {
        let status = if matches!(self, Self::Admitted(_)) { StatusCode::OK } else { StatusCode::ACCEPTED };
        (status, Json(self)).into_response()
    }
}
