//! From asking to play to a bound UDP token.

use futures_util::future::join_all;
use serde_json::json;
use tickwire_proto::{
    CloseReason, HeartbeatRequest, IssueUdpTokenRequest, ModeOffer, SpendUdpTokenRequest,
    VersionRange, Window,
};
use tonic::Code::NotFound;

use crate::support::{Client, MockServer, Site, cluster_call, mode, on_each_store, until};

on_each_store!(
    a_ticket_and_a_udp_token_each_work_once,
    a_repeat_gives_the_same_ticket_until_it_is_used,
    racing_requests_of_one_player_get_one_seat,
    a_player_who_leaves_can_join_again_at_once,
    asking_for_something_else_gives_up_the_seat,
    friends_meet_in_a_private_room,
    a_party_is_seated_whole_once_everyone_has_asked,
    a_join_takes_at_most_six_round_trips_to_the_store,
);

async fn spend(server: &MockServer, token_id: &str, attempt: u64) -> Result<(), tonic::Code> {
    let request = SpendUdpTokenRequest {
        server_id: server.id.clone(),
        token_id: token_id.into(),
        attempt,
    };
    server
        .gateway()
        .spend_udp_token(cluster_call(request))
        .await
        .map(drop)
        .map_err(|status| status.code())
}

async fn a_ticket_and_a_udp_token_each_work_once(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let other_server = MockServer::start(&gateway, 10, []).await;
    let player = Client::guest(&gateway).await;
    player
        .with("if-match", "\"0\"")
        .put("/v1/me/data", json!({ "client": { "hat": "red" } }))
        .await
        .ok();
    let admitted = player.play("horde").await;
    assert!(
        server.hosts(&admitted)
            && admitted["status"] == "admitted"
            && admitted["cert_sha256"] == "ab".repeat(32)
    );

    let ticket = admitted.text("ticket");
    assert_eq!(other_server.redeem(ticket, 1).await, Err(NotFound));
    assert_eq!(
        server.redeem(&ticket[..ticket.len() - 1], 1).await,
        Err(NotFound)
    );
    let redeemed = server.redeem(ticket, 1).await.unwrap();
    assert_eq!(
        (&*redeemed.player_id, &*redeemed.room_id),
        (player.id(), admitted.text("room_id"))
    );
    assert_eq!(redeemed.client_data_json, r#"{"hat":"red"}"#);
    assert_eq!(server.redeem(ticket, 2).await, Err(NotFound));

    let token = redeemed.udp_token.clone().unwrap();
    assert_eq!(token.secret.len(), 32);
    assert_eq!(spend(&other_server, &token.id, 1).await, Err(NotFound));
    assert_eq!(
        [
            spend(&server, &token.id, 1).await,
            spend(&server, &token.id, 1).await
        ],
        [Ok(()), Ok(())]
    );
    assert_eq!(
        server.redeem(ticket, 1).await,
        Ok(redeemed),
        "a lost reply can be asked for again"
    );
    assert_eq!(
        spend(&server, &token.id, 2).await,
        Err(NotFound),
        "and that does not revive the token"
    );

    let issue = async |attempt| {
        let request = IssueUdpTokenRequest {
            server_id: server.id.clone(),
            player_id: player.id().into(),
            attempt,
        };
        server
            .gateway()
            .issue_udp_token(cluster_call(request))
            .await
            .unwrap()
            .into_inner()
            .udp_token
            .unwrap()
    };
    let renewed = issue(1).await;
    assert!(
        renewed == issue(1).await
            && renewed.secret != issue(2).await.secret
            && renewed.secret != token.secret
    );
    assert_eq!(spend(&server, &renewed.id, 3).await, Ok(()));
}

async fn a_repeat_gives_the_same_ticket_until_it_is_used(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    player.get("/v1/admission").await.fails(404, "no_admission");
    let first = player.play("horde").await;
    assert_eq!(player.play("horde").await["ticket"], first["ticket"]);
    assert_eq!(player.get("/v1/admission").await["ticket"], first["ticket"]);

    // The gateway's reply never reached the seat, but the ticket is spent.
    server.redeem(first.text("ticket"), 1).await.unwrap();
    let second = server.connect(&player.play("horde").await).await;
    let takeover = server.connect(&player.play("horde").await).await;
    assert_eq!(
        (takeover.admission, takeover.ticket_serial),
        (second.admission, second.ticket_serial + 1)
    );
    assert_eq!(server.seats(), 1);
}

async fn racing_requests_of_one_player_get_one_seat(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("solo", 1, 1)]).await;
    let player = Client::guest(&gateway).await;
    let replies = join_all((0..8).map(|_| player.play("solo"))).await;
    assert!(
        replies
            .iter()
            .all(|reply| reply["ticket"] == replies[0]["ticket"])
    );
    until("one seat is left", async || server.seats() == 1).await;
}

async fn a_player_who_leaves_can_join_again_at_once(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    let first = server.connect(&player.play("horde").await).await;
    server.leave(&player);
    let unused = player.play("horde").await;
    assert_ne!(unused["room_id"], first.room_id);

    player.delete("/v1/admission").await.ok();
    assert_eq!(
        (
            server.seats(),
            server.redeem(unused.text("ticket"), 1).await
        ),
        (0, Err(NotFound))
    );
    player.get("/v1/admission").await.fails(404, "no_admission");
    assert!(server.connect(&player.play("horde").await).await.admission > first.admission);
}

async fn asking_for_something_else_gives_up_the_seat(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4), mode("wave", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    server.connect(&player.play("horde").await).await;

    player
        .ask(json!({ "mode": "chess" }))
        .await
        .fails(404, "unknown_mode");
    player
        .ask(json!({ "room_code": "NOSUCH" }))
        .await
        .fails(404, "room_not_found");
    assert!(
        server.state().removals.is_empty(),
        "a request that is refused costs nothing"
    );

    assert_eq!(player.play("wave").await["mode"], "wave");
    assert_eq!(
        (server.seats(), server.state().removals[0].1.reason()),
        (1, CloseReason::Replaced)
    );
}

async fn friends_meet_in_a_private_room(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 2)]).await;
    let [host, friend, stranger, latecomer] = Client::guests(&gateway).await;
    let room = host
        .admit(json!({ "mode": "horde", "private": true }))
        .await;
    let public = stranger.play("horde").await;
    assert_ne!(public["room_id"], room["room_id"]);
    assert_eq!(
        stranger
            .get("/v1/rooms?mode=horde")
            .await
            .column("rooms", "code"),
        [public.text("room_code")]
    );

    let typed = json!({ "room_code": format!(" {} ", room.text("room_code").to_lowercase()) });
    assert_eq!(
        friend.admit(typed.clone()).await["room_id"],
        room["room_id"]
    );
    let refusal = async |wish| {
        latecomer.ask(wish).await;
        latecomer.await_seat().await
    };
    refusal(typed.clone()).await.fails(409, "room_full");
    server.leave(&friend);
    server
        .state()
        .rooms
        .get_mut(room.text("room_id"))
        .unwrap()
        .summary
        .locked = true;
    refusal(typed.clone()).await.fails(409, "room_locked");
    server.leave(&host);
    refusal(typed).await.fails(404, "room_not_found");
    assert_eq!(
        latecomer
            .admit(json!({ "room_code": public["room_code"] }))
            .await["room_id"],
        public["room_id"]
    );
}

async fn a_party_is_seated_whole_once_everyone_has_asked(site: Site) {
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("horde", 1, 3), mode("duel", 2, 2)]).await;
    let [leader, quick, slow, absent, stranger] = Client::guests(&gateway).await;
    let code = leader
        .post("/v1/party", json!({}))
        .await
        .ok()
        .text("code")
        .to_lowercase();
    for member in [&quick, &slow, &absent] {
        member
            .post("/v1/party/join", json!({ "code": code }))
            .await
            .ok();
    }
    let strangers_room = stranger.play("horde").await;

    quick
        .ask(json!({ "party": true, "mode": "horde" }))
        .await
        .fails(403, "forbidden");
    quick.ask(json!({ "party": true })).await.waiting_at(0);
    leader
        .ask(json!({ "party": true, "mode": "duel" }))
        .await
        .waiting_at(1);
    slow.ask(json!({ "party": true })).await.waiting_at(1);
    quick
        .delete(&format!("/v1/party/members/{}", absent.id()))
        .await
        .fails(403, "forbidden");
    leader
        .delete(&format!("/v1/party/members/{}", absent.id()))
        .await
        .ok();
    for member in [&leader, &quick, &slow] {
        member.await_seat().await.fails(409, "party_too_large");
    }

    let follow = json!({ "party": true });
    let lead = json!({ "party": true, "mode": "horde" });
    let seats = join_all([
        leader.admit(lead),
        quick.admit(follow.clone()),
        slow.admit(follow),
    ])
    .await;
    assert!(
        seats
            .iter()
            .all(|seat| seat["room_id"] == seats[0]["room_id"])
    );
    assert_ne!(seats[0]["room_id"], strangers_room["room_id"]);

    leader.delete("/v1/party").await.ok();
    assert_eq!(slow.get("/v1/party").await["leader"], quick.id());
    absent.get("/v1/party").await.fails(404, "party_not_found");
}

async fn a_join_takes_at_most_six_round_trips_to_the_store(mut site: Site) {
    site.config.limits.exempt.clear();
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 100, [mode("horde", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let round_trips = async || {
        let mut sum = 0.0;
        for purpose in ["limit", "admission", "matchmaking", "ticket", "party"] {
            sum += admin
                .metric(&format!("store_round_trips_total{{purpose=\"{purpose}\""))
                .await;
        }
        sum
    };
    // A timer's round can fall into any one join, so the cheapest is the one that shows the design.
    let mut fewest = f64::INFINITY;
    for _ in 0..20 {
        let before = round_trips().await;
        let redeemed = server
            .connect(&Client::guest(&gateway).await.play("horde").await)
            .await;
        spend(&server, &redeemed.udp_token.unwrap().id, 1)
            .await
            .unwrap();
        fewest = fewest.min(round_trips().await - before);
    }
    assert_eq!(fewest, 6.0);
}

#[tokio::test]
async fn old_and_new_versions_run_side_by_side() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let [veteran, newcomer, relic] = Client::guests(&gateway).await;
    relic
        .ask(json!({ "mode": "horde" }))
        .await
        .fails(503, "unavailable");

    let start = async |min, max| {
        let modes = vec![ModeOffer {
            game_versions: Some(VersionRange { min, max }),
            ..mode("horde", 1, 4)
        }];
        let protocol_versions = Some(VersionRange { min: 1, max: 1 });
        MockServer::announce(
            &gateway,
            HeartbeatRequest {
                max_players: 9,
                modes,
                protocol_versions,
                ..Default::default()
            },
        )
        .await
    };
    let (old, new) = (start(2, 3).await, start(4, 5).await);
    let wish = |protocol, game| json!({ "mode": "horde", "protocol_version": protocol, "game_version": game });
    assert!(old.hosts(&veteran.admit(wish(1, 3)).await));
    assert!(new.hosts(&newcomer.admit(wish(1, 4)).await));
    relic.ask(wish(1, 1)).await.fails(426, "update_required");
    relic.ask(wish(2, 4)).await.fails(426, "update_required");
    assert!(
        new.hosts(&veteran.admit(wish(1, 5)).await),
        "a player who has updated leaves the old server"
    );
}

#[tokio::test]
async fn players_go_to_the_region_that_they_measured_as_nearest() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let start = async |region: &str| {
        let ping_window = Some(Window {
            start: 60.0,
            growth_per_second: 0.0,
            max: 60.0,
        });
        let modes = vec![ModeOffer {
            ping_window,
            ..mode("horde", 1, 4)
        }];
        MockServer::announce(
            &gateway,
            HeartbeatRequest {
                max_players: 9,
                modes,
                region: region.into(),
                ..Default::default()
            },
        )
        .await
    };
    let (europe, asia) = (start("eu").await, start("asia").await);
    let [parisian, osakan] = Client::guests(&gateway).await;
    assert_eq!(
        parisian.get("/v1/modes").await.column("regions", "name"),
        ["asia", "eu"]
    );
    assert!(
        europe.hosts(
            &parisian
                .admit(json!({ "mode": "horde", "pings": { "eu": 20, "asia": 250 } }))
                .await
        )
    );
    assert!(
        asia.hosts(
            &osakan
                .admit(json!({ "mode": "horde", "pings": { "eu": 250, "asia": 90 } }))
                .await
        )
    );
}

#[tokio::test]
async fn a_waiting_member_who_comes_to_lead_the_party_is_told_to_choose() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let [leader, member] = Client::guests(&gateway).await;
    member
        .post(
            "/v1/party/join",
            json!({ "code": leader.post("/v1/party", json!({})).await["code"] }),
        )
        .await
        .ok();
    member.ask(json!({ "party": true })).await.waiting_at(0);
    leader.delete("/v1/party").await.ok();
    member
        .get("/v1/admission")
        .await
        .fails(400, "invalid_request");
}
