//! Admission while game servers and gateways fail or race.

use futures_util::future::join_all;
use serde_json::json;
use tickwire_gateway::{Gateway, Placement};
use tickwire_proto::{
    CloseReason, HeartbeatRequest, RoomSeats, SeatClaim, ServerState, SyncSeatsRequest,
};

use crate::support::{Client, MockServer, Site, cluster_call, mode, on_each_store, until};

on_each_store!(
    a_reservation_that_a_frozen_server_reads_late_holds_nothing,
    a_frozen_server_that_returns_evicts_the_older_seat,
    a_ban_or_a_deletion_reaches_a_player_whose_server_was_cut_off,
    a_reservation_whose_reply_is_lost_leaves_one_seat,
    a_killed_servers_rooms_vanish_and_its_players_join_again,
    a_second_player_joins_while_the_first_is_half_way_in,
    a_draining_or_degraded_server_gets_no_new_rooms,
    a_delayed_heartbeat_changes_nothing,
);

/// The first has a player, so packing prefers it.
async fn busy_and_spare(gateway: &Gateway) -> (MockServer, MockServer, Client) {
    let busy = MockServer::start(gateway, 10, [mode("horde", 1, 2)]).await;
    let resident = Client::guest(gateway).await;
    busy.connect(&resident.play("horde").await).await;
    (
        busy,
        MockServer::start(gateway, 10, [mode("horde", 1, 2)]).await,
        resident,
    )
}

async fn a_reservation_that_a_frozen_server_reads_late_holds_nothing(site: Site) {
    let gateway = site.start().await;
    let (frozen, spare, _) = busy_and_spare(&gateway).await;
    let player = Client::guest(&gateway).await;
    frozen.freeze(true);
    assert!(spare.hosts(&player.play("horde").await));

    frozen.freeze(false);
    until("the overdue request is read", async || {
        frozen.state().calls.len() >= 2
    })
    .await;
    assert_eq!((frozen.seats(), spare.seats()), (1, 1));
}

async fn a_frozen_server_that_returns_evicts_the_older_seat(site: Site) {
    let gateway = site.start().await;
    let (frozen, spare, resident) = busy_and_spare(&gateway).await;
    let bystander = Client::guest(&gateway).await;
    frozen.connect(&bystander.play("horde").await).await;
    frozen.freeze(true);
    until("the resident is seated elsewhere", async || {
        spare.hosts(&resident.ask(json!({ "mode": "horde" })).await)
    })
    .await;

    frozen.freeze(false);
    until("the older seat is evicted", async || frozen.seats() == 1).await;
    let (evicted, told) = frozen.state().removals[0].clone();
    assert_eq!(
        (&*evicted, told.reason()),
        (resident.id(), CloseReason::Replaced)
    );
    assert!(
        frozen.hosts(&bystander.play("horde").await) && spare.hosts(&resident.play("horde").await)
    );
}

async fn a_ban_or_a_deletion_reaches_a_player_whose_server_was_cut_off(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let (admin, cheat) = (Client::admin(&gateway), Client::guest(&gateway).await);
    let quitter = Client::guest(&gateway).await;
    server.connect(&cheat.play("horde").await).await;
    server.connect(&quitter.play("horde").await).await;
    server.freeze(true);
    until("the server is taken for dead", async || {
        admin.get("/admin/v1/servers").await["servers"] == json!([])
    })
    .await;
    admin
        .put(
            &format!("/admin/v1/players/{}/ban", cheat.id()),
            json!({ "reason": "Speed hack" }),
        )
        .await
        .ok();
    quitter.delete("/v1/me").await.ok();

    server.freeze(false);
    until("both are removed", async || server.seats() == 0).await;
    assert!(
        server
            .state()
            .removals
            .iter()
            .any(|(id, told)| id == cheat.id() && told.reason() == CloseReason::Banned)
    );
}

async fn a_reservation_whose_reply_is_lost_leaves_one_seat(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    server.state().replies_to_lose = 2;
    let admitted = Client::guest(&gateway).await.play("horde").await;
    until("the lost seats are given back", async || {
        server.seats() == 1
    })
    .await;
    assert_eq!(server.state().replies_to_lose, 0);
    server.connect(&admitted).await;
}

async fn a_killed_servers_rooms_vanish_and_its_players_join_again(site: Site) {
    let gateway = site.start().await;
    let (doomed, spare, resident) = busy_and_spare(&gateway).await;
    let admin = Client::admin(&gateway);
    let room = resident.play("horde").await;
    admin
        .post(&format!("/admin/v1/servers/{}/drain", doomed.id), json!({}))
        .await
        .ok();
    drop(doomed);

    until("the rooms vanish", async || {
        admin.get("/admin/v1/rooms").await.ok()["rooms"] == json!([])
    })
    .await;
    assert!(spare.hosts(&resident.play("horde").await));
    assert_eq!(
        admin.get("/admin/v1/servers").await.column("servers", "id"),
        [&*spare.id]
    );
    Client::guest(&gateway)
        .await
        .ask(json!({ "room_code": room["room_code"] }))
        .await
        .fails(404, "room_not_found");
}

async fn a_second_player_joins_while_the_first_is_half_way_in(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 2, [mode("horde", 1, 2)]).await;
    let [first, second] = Client::guests(&gateway).await;
    let room = first.play("horde").await;
    server.redeem(room.text("ticket"), 1).await.unwrap();
    assert_eq!(second.play("horde").await["room_id"], room["room_id"]);
}

async fn a_draining_or_degraded_server_gets_no_new_rooms(site: Site) {
    let gateway = site.start().await;
    let (ailing, spare, resident) = busy_and_spare(&gateway).await;
    let [filler, opener, latecomer] = Client::guests(&gateway).await;
    ailing.state().heartbeat.set_state(ServerState::Degraded);
    ailing.await_known(&gateway, "degraded").await;
    assert!(ailing.hosts(&filler.play("horde").await));
    assert!(spare.hosts(&opener.play("horde").await));

    ailing.leave(&filler);
    spare.leave(&opener);
    ailing.state().heartbeat.set_state(ServerState::Draining);
    assert!(spare.hosts(&latecomer.play("horde").await));
    ailing.connect(&resident.play("horde").await).await;
}

async fn a_delayed_heartbeat_changes_nothing(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 2)]).await;
    let delayed = HeartbeatRequest {
        sequence: 0,
        max_players: 99,
        ..server.state().heartbeat.clone()
    };
    server
        .gateway()
        .heartbeat(cluster_call(delayed))
        .await
        .unwrap();
    assert_eq!(
        Client::admin(&gateway)
            .get("/admin/v1/servers")
            .await
            .column("servers", "max_players"),
        [10]
    );
}

/// Each server's heartbeats go to the first gateway alone.
async fn two_gateways_and_servers(
    site: &Site,
    max_players: u32,
) -> ([Gateway; 2], [MockServer; 2]) {
    let gateways = [site.start().await, site.start().await];
    let start = async || {
        let server = MockServer::start(&gateways[0], max_players, [mode("horde", 1, 4)]).await;
        server.await_known(&gateways[1], "ready").await;
        server
    };
    let servers = [start().await, start().await];
    (gateways, servers)
}

async fn play_through_both(gateways: &[Gateway; 2], players: usize) -> Vec<Client> {
    let play = async |index: usize| {
        let player = Client::guest(&gateways[index % 2]).await;
        player.play("horde").await;
        player
    };
    join_all((0..players).map(play)).await
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn packing_through_two_gateways_leaves_the_spare_empty_until_it_is_needed() {
    let site = Site::on_servers().await;
    let (gateways, servers) = two_gateways_and_servers(&site, 48).await;
    let rooms = || {
        let mut rooms = servers.each_ref().map(|server| server.state().rooms.len());
        rooms.sort();
        rooms
    };
    play_through_both(&gateways, 20).await;
    assert_eq!(rooms(), [0, 5]);
    play_through_both(&gateways, 29).await;
    assert_eq!(servers[0].seats() + servers[1].seats(), 49);
    assert!(rooms()[0] >= 1);
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn spreading_through_two_gateways_uses_both_servers() {
    let mut site = Site::on_servers().await;
    site.config.placement = Placement::Spread;
    let (gateways, servers) = two_gateways_and_servers(&site, 100).await;
    play_through_both(&gateways, 24).await;
    assert!(
        servers.iter().all(|server| server.seats() >= 8),
        "{:?}",
        servers.map(|server| server.seats())
    );
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_room_that_closed_does_not_come_back_through_another_gateway() {
    let site = Site::on_servers().await;
    let (gateways, servers) = two_gateways_and_servers(&site, 10).await;
    let (leaver, joiner) = (
        Client::guest(&gateways[0]).await,
        Client::guest(&gateways[1]).await,
    );
    let closed = leaver.play("horde").await;
    servers
        .iter()
        .find(|server| server.hosts(&closed))
        .unwrap()
        .leave(&leaver);

    assert_ne!(joiner.play("horde").await["room_id"], closed["room_id"]);
    assert!(
        servers
            .iter()
            .all(|server| !server.state().rooms.contains_key(closed.text("room_id")))
    );
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn parties_that_race_for_one_room_are_each_seated_whole() {
    let site = Site::on_servers().await;
    let (gateways, servers) = two_gateways_and_servers(&site, 100).await;
    Client::guest(&gateways[0]).await.play("horde").await;
    let seat_party = async |index: usize| {
        let leader = Client::guest(&gateways[index % 2]).await;
        let members = Client::guests::<2>(&gateways[(index + 1) % 2]).await;
        let code = json!({ "code": leader.post("/v1/party", json!({})).await["code"] });
        join_all(
            members
                .iter()
                .map(|member| member.post("/v1/party/join", code.clone())),
        )
        .await;
        let following = members
            .iter()
            .map(|member| member.admit(json!({ "party": true })));
        let seats =
            join_all(following.chain([leader.admit(json!({ "party": true, "mode": "horde" }))]))
                .await;
        assert!(
            seats
                .iter()
                .all(|seat| seat["room_id"] == seats[0]["room_id"])
        );
    };
    join_all((0..4).map(seat_party)).await;
    assert_eq!(servers[0].seats() + servers[1].seats(), 13);
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_seat_that_a_dying_gateway_reserved_is_not_left_behind() {
    let site = Site::on_servers().await;
    let (survivor, doomed) = (site.start().await, site.start().await);
    let server = MockServer::start(&survivor, 10, [mode("solo", 1, 1)]).await;
    server.await_known(&doomed, "ready").await;
    let [resident, player] = Client::guests(&survivor).await;
    resident.play("solo").await;

    server.freeze(true);
    let request = player
        .through(&doomed)
        .request(reqwest::Method::POST, "/v1/admission")
        .json(&json!({ "mode": "solo" }));
    tokio::spawn(request.send());
    until("the reservation has arrived", async || {
        server.state().waiting_calls > 0
    })
    .await;
    drop(doomed);
    server.freeze(false);

    player.play("solo").await;
    until("each player has one seat", async || server.seats() == 2).await;
    server.connect(&player.play("solo").await).await;
}

#[tokio::test]
async fn an_unsettled_page_of_seats_is_asked_for_again_whatever_page_follows() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 0, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    player.ask(json!({ "mode": "horde" })).await.waiting_at(1);

    // A round of matchmaking might be about to record a seat this new.
    let admission = jiff::Timestamp::now().as_microsecond() as u64 + 60_000_000;
    let room = RoomSeats {
        seats: vec![SeatClaim {
            player_id: player.id().into(),
            admission,
        }],
        ..Default::default()
    };
    for rooms in [vec![room], Vec::new()] {
        let page = SyncSeatsRequest {
            server_id: server.id.clone(),
            rooms,
        };
        server
            .gateway()
            .sync_seats(cluster_call(page))
            .await
            .unwrap();
    }
    let heartbeat = HeartbeatRequest {
        rooms: 1,
        ..server.state().heartbeat.clone()
    };
    assert!(
        server
            .gateway()
            .heartbeat(cluster_call(heartbeat))
            .await
            .unwrap()
            .into_inner()
            .sync_seats
    );
}
