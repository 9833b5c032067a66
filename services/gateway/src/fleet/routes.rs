//! What a game's menus show: modes and open rooms.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    extract::{FromRef, State},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Fleet, RoomFilter, room_state_name};
use crate::{
    accounts::{Account, Accounts},
    http::{PageQuery, Query},
    problem::Result,
};

/// What the routes use.
#[derive(Clone, FromRef)]
pub struct RouteState {
    pub accounts: Arc<Accounts>,
    pub fleet: Arc<Fleet>,
}

type Routes = OpenApiRouter<RouteState>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_modes))
        .routes(routes!(list_open_rooms))
}

#[derive(Serialize, ToSchema)]
struct Catalog {
    modes: Vec<Mode>,
    regions: Vec<Region>,
}

#[derive(Serialize, ToSchema)]
struct Mode {
    name: String,
    min_players: u32,
    max_players: u32,
}

#[derive(Serialize, ToSchema)]
struct Region {
    name: String,
    /// One of its servers. The time to open a TCP connection to it is the region's ping.
    url: String,
}

/// The modes and regions that live servers offer.
#[utoipa::path(get, path = "/v1/modes", responses((status = OK, body = Catalog)))]
async fn list_modes(State(fleet): State<Arc<Fleet>>) -> Json<Catalog> {
    let mut modes = BTreeMap::new();
    let mut regions = BTreeMap::new();
    for server in fleet.live() {
        let server = &server.heartbeat;
        regions.insert(
            server.region.clone(),
            Region {
                name: server.region.clone(),
                url: server.public_url.clone(),
            },
        );
        for offer in &server.modes {
            let mode = Mode {
                name: offer.name.clone(),
                min_players: offer.min_players,
                max_players: offer.max_players,
            };
            modes.insert(offer.name.clone(), mode);
        }
    }
    Json(Catalog {
        modes: modes.into_values().collect(),
        regions: regions.into_values().collect(),
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ModeQuery {
    /// Only rooms of this mode.
    mode: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OpenRoomPage {
    rooms: Vec<OpenRoom>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OpenRoom {
    id: String,
    /// Send it as `room_code` to join.
    code: String,
    mode: String,
    /// Set by the game.
    label: String,
    map: String,
    region: String,
    /// `lobby` or `playing`.
    state: &'static str,
    /// Seats that are taken or promised.
    players: u32,
    max_players: u32,
}

/// Public rooms that take players now, up to 100 a page.
#[utoipa::path(
    get, path = "/v1/rooms", security(("player" = [])), params(ModeQuery, PageQuery),
    responses((status = OK, body = OpenRoomPage)),
)]
async fn list_open_rooms(
    State(fleet): State<Arc<Fleet>>,
    _: Account,
    Query(query): Query<ModeQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<OpenRoomPage>> {
    let filter = RoomFilter {
        mode: query.mode,
        open_only: true,
        ..RoomFilter::default()
    };
    let page = fleet.list_rooms(&filter, &page.paging(50, 100)?).await;
    let rooms = page.items.into_iter().map(|(server, room)| OpenRoom {
        state: room_state_name(room.state()),
        id: room.id,
        code: room.code,
        mode: room.mode,
        label: room.label,
        map: room.map,
        region: server.heartbeat.region.clone(),
        players: room.players.saturating_add(room.reserved),
        max_players: room.max_players,
    });
    Ok(Json(OpenRoomPage {
        rooms: rooms.collect(),
        next_cursor: page.next_cursor,
    }))
}
