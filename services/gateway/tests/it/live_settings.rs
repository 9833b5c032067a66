//! Maintenance, and live settings for whole modes.

use serde_json::{Value, json};
use tickwire_proto::HeartbeatRequest;

use crate::support::{Client, MockServer, Site, cluster_call, mode, on_each_store, until};

on_each_store!(
    maintenance_keeps_out_all_but_the_listed_and_those_who_are_playing,
    a_modes_settings_are_checked_pushed_and_repeated,
);

const SETTINGS: &str = "/admin/v1/settings";
const MESSAGE: &str = "Back at <b>noon</b>";

async fn maintenance_keeps_out_all_but_the_listed_and_those_who_are_playing(site: Site) {
    let gateway = site.start().await;
    let second = site.start().await;
    let modes = [mode("horde", 1, 4), mode("duel", 2, 2)];
    let server = MockServer::start(&gateway, 10, modes).await;
    let admin = Client::admin(&gateway);
    let [playing, unclaimed, waiting, tester, newcomer] = Client::guests(&gateway).await;
    server.connect(&playing.play("horde").await).await;
    unclaimed.play("horde").await;
    waiting.ask(json!({ "mode": "duel" })).await.waiting_at(1);

    admin
        .put(SETTINGS, json!({ "player_cap": 50.0 }))
        .await
        .ok();
    let maintenance = json!({ "message": MESSAGE, "allowed_players": [tester.id()] });
    admin
        .put(SETTINGS, json!({ "maintenance": maintenance }))
        .await
        .ok();
    let both = json!({ "player_cap": 50, "maintenance": maintenance });
    assert_eq!(admin.get(SETTINGS).await.body, both);

    let horde = json!({ "mode": "horde" });
    for refused in [
        newcomer.ask(horde.clone()).await,
        unclaimed.ask(horde.clone()).await,
        playing.ask(json!({ "mode": "duel" })).await,
        waiting.await_seat().await,
    ] {
        assert_eq!(refused.fails(503, "maintenance")["detail"], MESSAGE);
    }
    playing.ask(horde.clone()).await.ok();
    tester.play("horde").await;
    let elsewhere = Client::guest(&second).await;
    until("the other gateway follows", async || {
        elsewhere.ask(json!({ "mode": "none" })).await["code"] == "maintenance"
    })
    .await;

    let unknown = json!({ "message": "Soon", "allowed_players": [uuid::Uuid::now_v7()] });
    admin
        .put(SETTINGS, json!({ "maintenance": unknown }))
        .await
        .fails(400, "invalid_request");
    admin
        .put(SETTINGS, json!({ "player_cap": null }))
        .await
        .ok();
    assert_eq!(admin.get(SETTINGS).await["maintenance"], maintenance);
    admin
        .put(SETTINGS, json!({ "maintenance": null }))
        .await
        .ok();
    drop(second);
    newcomer.play("horde").await;
}

async fn a_modes_settings_are_checked_pushed_and_repeated(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("wave", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let path = "/admin/v1/modes/wave/settings";
    let listed = async || {
        admin
            .get("/admin/v1/modes")
            .await
            .column("modes", "settings")
    };
    let refused = admin.put(path, json!({ "colour": 2 })).await;
    assert_eq!(
        refused.fails(400, "invalid_request")["detail"],
        "only the speed can change"
    );
    assert_eq!(listed().await, [Value::Null]);

    admin.put(path, json!({ "speed": 2 })).await.ok();
    assert_eq!(
        server.state().calls.last().unwrap().1,
        r#"adjust mode {"speed":2}"#
    );
    assert_eq!(listed().await, [json!({ "speed": 2 })]);

    let told_to_a_new_server = async || {
        let heartbeat = HeartbeatRequest {
            server_id: "new".into(),
            ..server.state().heartbeat.clone()
        };
        let answer = server.gateway().heartbeat(cluster_call(heartbeat)).await;
        answer.unwrap().into_inner().mode_settings.remove(0)
    };
    let set = told_to_a_new_server().await;
    assert_eq!(set.settings_json, r#"{"speed":2}"#);
    admin.delete(path).await.ok();
    assert_eq!(listed().await, [Value::Null]);
    let cleared = told_to_a_new_server().await;
    assert!(cleared.settings_json.is_empty() && cleared.revision > set.revision);
}
