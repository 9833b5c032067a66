//! JSON as games and their engines write it.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use serde_json::json;
use tickwire_proto::{DataChange, MatchResult, PlayerResult, data_change::Operation};

use crate::support::{Client, MockServer, Reply, Site, mode, on_each_store};

on_each_store!(
    every_json_value_comes_back_as_it_was_written,
    a_write_whose_reply_was_lost_can_be_repeated,
    no_input_spoils_a_later_read,
    large_messages_pass_in_both_directions,
);

fn setting(player: &Client, match_id: &str, value: &str) -> MatchResult {
    let changes = vec![DataChange {
        key: "value".into(),
        operation: Some(Operation::SetJson(value.into())),
        ..Default::default()
    }];
    let players = vec![PlayerResult {
        player_id: player.id().into(),
        changes,
        ..Default::default()
    }];
    MatchResult {
        match_id: match_id.into(),
        mode: "horde".into(),
        players,
        ..Default::default()
    }
}

async fn text_at(player: &Client, path: &str) -> String {
    player
        .request(Method::GET, path)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap()
}

async fn every_json_value_comes_back_as_it_was_written(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    let mut rng = StdRng::seed_from_u64(1);
    let doubles: Vec<f64> = (0..2_000).map(|_| rng.random_range(-1e6..1e6)).collect();
    let written = format!(
        r#"{{"z":{},"a":[1.0,-0,1E2,123456789012345678901234567890,"\u00e9"]}}"#,
        json!(doubles)
    );

    let write = player
        .with("if-match", "\"0\"")
        .request(Method::PUT, "/v1/me/data");
    Reply::to(write.body(format!(r#"{{"client":{written}}}"#)))
        .await
        .ok();
    server
        .submit(MatchResult {
            summary_json: written.clone(),
            ..setting(&player, "one", &written)
        })
        .await;
    assert_eq!(
        text_at(&player, "/v1/me/data")
            .await
            .matches(&written)
            .count(),
        2
    );
    assert!(text_at(&player, "/v1/me/matches").await.contains(&written));
}

async fn a_write_whose_reply_was_lost_can_be_repeated(site: Site) {
    let gateway = site.start().await;
    let player = Client::guest(&gateway).await;
    let write = async |version: &str, hat: &str| {
        player
            .with("if-match", version)
            .put("/v1/me/data", json!({ "client": { "hat": hat } }))
            .await
    };
    for _ in 0..2 {
        assert_eq!(write("\"0\"", "red").await.ok()["version"], 1);
    }
    write("\"0\"", "blue").await.fails(412, "version_conflict");
    write("\"7\"", "red").await.fails(412, "version_conflict");
    for (version, hat) in [
        ("*", "blue"),
        ("\"2.0\"", "green"),
        ("\"1\", W/\"3\"", "grey"),
    ] {
        assert_eq!(write(version, hat).await.ok()["client"]["hat"], hat);
    }
}

async fn no_input_spoils_a_later_read(site: Site) {
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let (admin, player) = (Client::admin(&gateway), Client::guest(&gateway).await);
    let route = format!(
        "/admin/v1/rooms/{}/settings",
        player.play("horde").await.text("room_id")
    );
    let deep = format!(r#"{{"speed":{}{}}}"#, "[".repeat(126), "]".repeat(126));
    let awkward = [
        r#"{"$serde_json::private::RawValue":"speed"}"#,
        r#"{"speed":1e999}"#,
        r#"{"speed":"\ud800"}"#,
        &deep,
    ];
    for text in awkward {
        Reply::to(admin.request(Method::PATCH, &route).body(text.to_owned()))
            .await
            .ok();
        assert_eq!(
            admin.get("/admin/v1/audit").await.ok()["entries"][0]["detail"],
            json!({ "text": text })
        );
        let write = player
            .with("if-match", "*")
            .request(Method::PUT, "/v1/me/data");
        Reply::to(write.body(format!(r#"{{"client":{text}}}"#)))
            .await
            .fails(400, "invalid_request");
    }
    // An older gateway stored it as it came.
    site.execute(format!("UPDATE audit SET detail = '{}'", awkward[0]))
        .await;
    assert_eq!(
        admin.get("/admin/v1/audit").await.ok()["entries"][0]["detail"]["text"],
        awkward[0]
    );
}

async fn large_messages_pass_in_both_directions(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    let mut result = setting(&player, "large", "1");
    result.players.push(PlayerResult {
        stats_json: " ".repeat(17 << 20),
        ..Default::default()
    });
    server.submit(result).await;
    assert_eq!(
        player.get("/v1/me/matches").await.column("matches", "id"),
        ["large"]
    );

    let route = format!(
        "/admin/v1/rooms/{}?outline=true",
        player.play("horde").await.text("room_id")
    );
    let admin = Client::admin(&gateway);
    // On a busy machine, a debug build can take longer than a call is given.
    crate::support::until("the outline arrives", async || {
        text_at(&admin, &route).await.len() > 4_000_000
    })
    .await;
}

#[tokio::test]
async fn a_request_may_be_written_as_a_game_engine_writes_it() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let (admin, player) = (Client::admin(&gateway), Client::guest(&gateway).await);
    let unused = json!({
        "mode": "horde", "room_code": "", "private": null, "party": null, "pings": [], "arrival": "",
        "game_version": 3.0, "protocol_version": "",
    });
    player.ask(unused).await.ok();
    player
        .ask(json!({ "mode": "horde", "game_version": 3.5 }))
        .await
        .fails(400, "invalid_request");
    player
        .post("/v1/auth/refresh", json!({ "refresh_token": "" }))
        .await
        .fails(401, "invalid_refresh_token");
    assert_eq!(
        player
            .get("/v1/rooms?mode=&cursor=&limit=5.0")
            .await
            .ok()
            .column("rooms", "mode"),
        ["horde"]
    );

    admin
        .put("/admin/v1/settings", json!({ "player_cap": 500.0 }))
        .await
        .ok();
    assert_eq!(admin.get("/admin/v1/settings").await["player_cap"], 500);
    admin
        .put(
            &format!("/admin/v1/players/{}/ban", player.id()),
            json!({ "reason": "Rude", "until": "" }),
        )
        .await
        .ok();
}

#[tokio::test]
async fn replies_have_the_headers_that_http_and_browsers_require() {
    let mut site = Site::embedded();
    site.config.cors_origins = vec![
        "HTTPS://Game.Example.com:443/".into(),
        "capacitor://localhost".into(),
    ];
    let gateway = site.start().await;
    let game_versions = Some(tickwire_proto::VersionRange { min: 2, max: 2 });
    let offer = tickwire_proto::ModeOffer {
        game_versions,
        ..mode("horde", 1, 4)
    };
    let _server = MockServer::start(&gateway, 10, [offer]).await;
    let player = Client::guest(&gateway).await;

    let outdated = player
        .ask(json!({ "mode": "horde", "game_version": 1 }))
        .await
        .fails(426, "update_required");
    assert!(outdated.headers.contains_key("upgrade"));
    let wrong = player
        .post(
            "/v1/auth/login",
            json!({ "name": "Ana", "password": "a guess" }),
        )
        .await;
    assert!(
        wrong
            .fails(401, "invalid_credentials")
            .headers
            .contains_key("www-authenticate")
    );
    assert!(
        player
            .delete("/v1/modes")
            .await
            .fails(405, "method_not_allowed")
            .headers
            .contains_key("allow")
    );
    for origin in ["https://game.example.com", "capacitor://localhost"] {
        assert_eq!(
            player.with("origin", origin).get("/v1/modes").await.headers["access-control-allow-origin"],
            origin
        );
    }
}
