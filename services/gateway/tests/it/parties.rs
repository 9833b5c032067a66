//! Parties whose members go missing, are removed, or move on; and players whom a room's game
//! refuses.

use std::time::Duration;

use serde_json::{Value, json};
use tickwire_gateway::Gateway;
use tickwire_proto::RoomState;

use crate::support::{Client, MockServer, Site, eventually, mode, on_each_store, until};

on_each_store!(
    the_rest_are_told_who_is_missing_and_go_without_them,
    the_lead_passes_from_a_leader_who_is_absent_or_banned,
    a_removed_member_stays_out,
    members_go_where_the_leader_goes_after_a_match,
    a_player_whom_a_game_refuses_is_tried_elsewhere,
);

/// The first leads.
async fn party<const N: usize>(gateway: &Gateway) -> [Client; N] {
    let members: [Client; N] = Client::guests(gateway).await;
    let code = json!({ "code": members[0].post("/v1/party", json!({})).await.ok()["code"] });
    for member in &members[1..] {
        member.post("/v1/party/join", code.clone()).await.ok();
    }
    members
}

fn follow() -> Value {
    json!({ "party": true })
}

fn lead(mode: &str) -> Value {
    json!({ "party": true, "mode": mode })
}

async fn the_rest_are_told_who_is_missing_and_go_without_them(mut site: Site) {
    site.config.queue_timeout = Duration::from_secs(5);
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4), mode("solo", 1, 1)]).await;
    let [leader, offline, playing] = party(&gateway).await;
    server.connect(&playing.play("solo").await).await;
    assert_eq!(
        leader.ask(lead("horde")).await["waiting_for"],
        json!([offline.id(), playing.id()])
    );

    let waits_for_one =
        async || leader.get("/v1/admission?wait=1").await["waiting_for"] == json!([playing.id()]);
    until("the offline member is dropped", waits_for_one).await;
    assert_eq!(
        playing.admit(follow()).await["room_id"],
        leader.await_seat().await.ok()["room_id"]
    );
    offline.get("/v1/party").await.fails(404, "party_not_found");
}

async fn the_lead_passes_from_a_leader_who_is_absent_or_banned(mut site: Site) {
    site.config.queue_timeout = Duration::from_secs(5);
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [banned, absent, member] = party(&gateway).await;
    let ban = format!("/admin/v1/players/{}/ban", banned.id());
    Client::admin(&gateway)
        .put(&ban, json!({ "reason": "Speed hack" }))
        .await
        .ok();
    assert_eq!(
        member.ask(follow()).await["waiting_for"],
        json!([absent.id()])
    );

    member.await_seat().await.fails(400, "invalid_request");
    assert_eq!(member.get("/v1/party").await["leader"], member.id());
    member.admit(lead("horde")).await;
}

async fn a_removed_member_stays_out(site: Site) {
    let gateway = site.start().await;
    let [leader, removed, leaver] = party(&gateway).await;
    let code = json!({ "code": leader.get("/v1/party").await["code"] });
    leader
        .delete(&format!("/v1/party/members/{}", removed.id()))
        .await
        .ok();
    leaver.delete("/v1/party").await.ok();
    removed
        .post("/v1/party/join", code.clone())
        .await
        .fails(403, "forbidden");
    leaver.post("/v1/party/join", code).await.ok();
}

async fn members_go_where_the_leader_goes_after_a_match(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4), mode("kart", 1, 4)]).await;
    let [leader, member] = party(&gateway).await;
    for mode in ["horde", "kart"] {
        leader.ask(lead(mode)).await.waiting_at(1);
        let seat = member.admit(follow()).await;
        assert_eq!(seat["mode"], mode);
        server.connect(&seat).await;
        server.connect(&leader.await_seat().await.ok()).await;
        assert_eq!(member.ask(follow()).await.ok()["room_id"], seat["room_id"]);
    }

    let set_state = |state| {
        server
            .state()
            .rooms
            .values_mut()
            .for_each(|room| room.summary.set_state(state))
    };
    set_state(RoomState::Playing);
    leader.delete("/v1/admission").await.ok();
    assert_eq!(
        member.ask(follow()).await.ok()["mode"],
        "kart",
        "a member can return to a match that the leader left"
    );
    set_state(RoomState::Lobby);
    member.ask(follow()).await.waiting_at(0);
}

async fn a_player_whom_a_game_refuses_is_tried_elsewhere(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let [resident, hasty, slow] = Client::guests(&gateway).await;
    let choosy = resident.play("horde").await;
    server.connect(&choosy).await;

    server.refuse(&server.connect(&hasty.play("horde").await).await);
    assert_ne!(hasty.play("horde").await["room_id"], choosy["room_id"]);
    hasty.delete("/v1/admission").await.ok();

    let first = slow.play("horde").await;
    assert_eq!(first["room_id"], choosy["room_id"]);
    server.refuse(&server.connect(&first).await);
    let detail = format!("/admin/v1/players/{}", slow.id());
    eventually("the gateway hears of it", async || {
        admin.get(&detail).await["admission"].as_null()
    })
    .await;
    assert_ne!(slow.play("horde").await["room_id"], choosy["room_id"]);
}
