//! Waiting for a seat.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tickwire_proto::{HeartbeatRequest, ModeOffer, VersionRange};

use crate::support::{Client, MockServer, Site, mode, on_each_store, until};

on_each_store!(
    a_full_fleet_serves_in_order_of_arrival_across_modes,
    the_player_cap_holds_players_back_but_not_one_who_returns,
    a_player_who_vanishes_is_never_matched_and_the_rest_move_up,
    an_arrival_note_restores_one_players_place_once,
);

fn horde() -> Value {
    json!({ "mode": "horde" })
}

async fn a_full_fleet_serves_in_order_of_arrival_across_modes(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 1, [mode("horde", 1, 4), mode("wave", 1, 4)]).await;
    let [playing, first, second, third] = Client::guests(&gateway).await;
    playing.play("horde").await;
    first.ask(horde()).await.waiting_at(1);
    second.ask(json!({ "mode": "wave" })).await.waiting_at(1);
    third.ask(horde()).await.waiting_at(2);
    first.ask(horde()).await.waiting_at(1);
    assert_eq!(
        Client::admin(&gateway)
            .get("/admin/v1/queues")
            .await
            .column("queues", "waiting"),
        [2, 1]
    );
    assert!(third.get("/v1/admission").await["estimated_wait"].is_u64());

    server.leave(&playing);
    first.await_seat().await.ok();
    third.get("/v1/admission").await.waiting_at(1);
    server.leave(&first);
    second.await_seat().await.ok();
    third.get("/v1/admission").await.waiting_at(1);
}

async fn the_player_cap_holds_players_back_but_not_one_who_returns(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 100, [mode("horde", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let [seated, players @ ..] = Client::guests::<6>(&gateway).await;
    server.connect(&seated.play("horde").await).await;
    admin
        .put("/admin/v1/settings", json!({ "player_cap": 3 }))
        .await
        .ok();

    join_all(players.iter().map(|player| player.ask(horde()))).await;
    until("three wait", async || {
        admin
            .get("/admin/v1/queues")
            .await
            .column("queues", "waiting")
            == [3]
    })
    .await;
    assert_eq!(server.seats(), 3);
    server.connect(&seated.ask(horde()).await.ok()).await;

    admin
        .put("/admin/v1/settings", json!({ "player_cap": null }))
        .await
        .ok();
    for player in &players {
        player.await_seat().await.ok();
    }
}

async fn a_player_who_vanishes_is_never_matched_and_the_rest_move_up(mut site: Site) {
    site.config.queue_timeout = Duration::from_secs(4);
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 0, [mode("horde", 1, 4)]).await;
    let [vanished, patient] = Client::guests(&gateway).await;
    vanished.ask(horde()).await.waiting_at(1);
    patient.ask(horde()).await.waiting_at(2);
    until("the other moves up", async || {
        patient.get("/v1/admission?wait=0.2").await["position"] == 1
    })
    .await;

    server.state().heartbeat.max_players = 10;
    patient.await_seat().await.ok();
    assert_eq!(server.seats(), 1);
    vanished
        .get("/v1/admission")
        .await
        .fails(404, "no_admission");
}

async fn an_arrival_note_restores_one_players_place_once(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 0, [mode("horde", 1, 4)]).await;
    let [early, late, cheat] = Client::guests(&gateway).await;
    let note =
        json!({ "mode": "horde", "arrival": early.ask(horde()).await.waiting_at(1)["arrival"] });
    late.ask(horde()).await.waiting_at(2);
    early.delete("/v1/admission").await.ok();
    cheat.ask(note.clone()).await.waiting_at(2);
    early.ask(note.clone()).await.waiting_at(1);

    server.state().heartbeat.max_players = 1;
    early.await_seat().await.ok();
    server.state().heartbeat.max_players = 0;
    early.delete("/v1/admission").await.ok();
    early.ask(note).await.waiting_at(3);
}

#[tokio::test]
async fn a_parked_poll_asks_the_store_nothing_and_is_answered_when_the_gateway_stops() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 0, [mode("horde", 1, 4)]).await;
    let (admin, player) = (Client::admin(&gateway), Client::guest(&gateway).await);
    player.ask(horde()).await.waiting_at(1);
    let trips = async |purpose| {
        admin
            .metric(&format!("store_round_trips_total{{purpose=\"{purpose}\""))
            .await
    };

    let before = trips("admission").await;
    let poll = tokio::spawn(async move { player.get("/v1/admission?wait=25").await });
    until("the poll has parked", async || {
        trips("admission").await >= before + 2.0
    })
    .await;
    let (parked, ticks) = (trips("admission").await, trips("upkeep").await);
    until("ten ticks pass", async || {
        trips("upkeep").await >= ticks + 10.0
    })
    .await;
    assert_eq!(trips("admission").await, parked);

    assert!(!poll.is_finished());
    gateway.shutdown().await;
    poll.await.unwrap().waiting_at(1);
}

#[tokio::test]
async fn players_are_let_in_no_faster_than_the_admit_rate() {
    let mut site = Site::embedded();
    site.config.admit_rate = 2;
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 100, [mode("solo", 1, 1)]).await;
    let players = Client::guests::<6>(&gateway).await;
    let started_at = std::time::Instant::now();
    join_all(players.iter().map(|player| player.play("solo"))).await;
    assert!(
        started_at.elapsed() >= Duration::from_millis(1_900),
        "two go at once, and then two a second"
    );
}

#[tokio::test]
async fn a_room_waits_for_its_least_players_and_then_a_while_for_more() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let server = MockServer::start(
        &gateway,
        10,
        [ModeOffer {
            fill_wait_ms: 1_000,
            ..mode("kart", 2, 8)
        }],
    )
    .await;
    let [first, second] = Client::guests(&gateway).await;
    first.ask(json!({ "mode": "kart" })).await.waiting_at(1);
    first.get("/v1/admission?wait=1.5").await.waiting_at(1);
    let room = second.play("kart").await;
    assert_eq!(first.await_seat().await["room_id"], room["room_id"]);
    assert_eq!(server.state().calls.len(), 1);
}

#[tokio::test]
async fn a_long_queue_for_a_full_server_does_not_hide_a_player_who_can_go_elsewhere() {
    let mut site = Site::embedded();
    site.config.queue_timeout = Duration::from_secs(600);
    let gateway = site.start().await;
    let start = async |version| {
        let protocol_versions = Some(VersionRange {
            min: version,
            max: version,
        });
        let modes = vec![mode("horde", 1, 4)];
        MockServer::announce(
            &gateway,
            HeartbeatRequest {
                protocol_versions,
                modes,
                ..Default::default()
            },
        )
        .await
    };
    let (old, new) = (start(1).await, start(2).await);
    let queue_up = async |version: u32| {
        let player = Client::guest(&gateway).await;
        assert_eq!(
            player
                .ask(json!({ "mode": "horde", "protocol_version": version }))
                .await
                .status,
            202
        );
        player
    };
    for _ in 0..30 {
        join_all((0..10).map(|_| queue_up(1))).await;
    }
    let last = queue_up(2).await;
    last.get("/v1/admission").await.waiting_at(301);

    new.state().heartbeat.max_players = 10;
    assert!(new.hosts(&last.await_seat().await));
    old.state().heartbeat.max_players = 1_000;
    until("the whole queue is seated", async || old.seats() == 300).await;
    assert_eq!(old.state().rooms.len(), 75);
}
