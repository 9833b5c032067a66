//! The admin API.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};
use tickwire_gateway::Placement;
use tickwire_proto::{CloseReason, ConnectionStats, Departure};

use crate::support::{Client, MockServer, READ_TOKEN, Reply, Site, mode, on_each_store, until};

on_each_store!(
    rooms_are_listed_in_pages_over_all_servers,
    an_admin_steers_a_room_and_each_change_is_audited,
    a_ban_removes_a_player_and_keeps_them_out_until_it_ends,
    an_admin_finds_a_player_and_resets_their_password,
    a_guest_is_found_by_any_name_with_their_room_and_sessions,
);

async fn rooms_are_listed_in_pages_over_all_servers(mut site: Site) {
    site.config.placement = Placement::Spread;
    let gateway = site.start().await;
    let modes = [mode("solo", 1, 1), mode("horde", 1, 4)];
    let servers = [
        MockServer::start(&gateway, 10, modes.clone()).await,
        MockServer::start(&gateway, 10, modes).await,
    ];
    let mut opened = BTreeSet::new();
    for (player, mode) in Client::guests::<5>(&gateway)
        .await
        .iter()
        .zip(["solo", "solo", "solo", "solo", "horde"])
    {
        opened.insert(player.play(mode).await.text("room_id").to_owned());
    }

    let admin = Client::admin(&gateway);
    let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = admin
            .get(&format!("/admin/v1/rooms?limit=2&cursor={after}"))
            .await
            .ok();
        listed.extend(page.column("rooms", "id"));
        cursor = page["next_cursor"].as_str().map(Into::into);
    }
    assert_eq!(listed, Vec::from_iter(opened));

    let horde = admin
        .get("/admin/v1/rooms?mode=horde&state=lobby&limit=5000")
        .await;
    assert_eq!(
        [
            horde.column("rooms", "reserved"),
            horde.column("rooms", "max_players")
        ],
        [[1], [4]]
    );
    assert_eq!(
        admin.get("/admin/v1/rooms?state=playing").await["rooms"],
        json!([])
    );
    let hosts = admin
        .get(&format!("/admin/v1/rooms?server={}", servers[0].id))
        .await
        .column("rooms", "server");
    assert_eq!(hosts, vec![&*servers[0].id; servers[0].state().rooms.len()]);
    admin
        .get("/admin/v1/rooms/nonsense")
        .await
        .fails(404, "room_not_found");
}

async fn an_admin_steers_a_room_and_each_change_is_audited(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("wave", 1, 4)]).await;
    let admin = Client::admin(&gateway).with("x-request-id", "from-the-console");
    let [rude, polite] = Client::guests(&gateway).await;
    rude.play("wave").await;
    let room = format!(
        "/admin/v1/rooms/{}",
        polite.play("wave").await.text("room_id")
    );

    let detail = admin.get(&format!("{room}?entities=true")).await.ok();
    assert_eq!(
        (
            detail.column("seats", "ping_ms"),
            detail.column("entities", "x")
        ),
        (vec![json!(31.0); 2], vec![json!(1.5)])
    );
    let adjust = |settings: Value| {
        Reply::to(
            admin
                .request(Method::PATCH, &format!("{room}/settings"))
                .json(&settings),
        )
    };
    adjust(json!({ "speed": 2 })).await.ok();
    assert_eq!(
        adjust(json!({ "colour": 2 }))
            .await
            .fails(400, "invalid_request")["detail"],
        "only the speed can change"
    );
    admin
        .post("/admin/v1/announcements", json!({ "text": "Back soon" }))
        .await
        .ok();
    admin
        .post(
            &format!("/admin/v1/players/{}/kick", rude.id()),
            json!({ "reason": "Language" }),
        )
        .await
        .ok();
    Reply::to(admin.request(Method::POST, &format!("{room}/close")))
        .await
        .ok();
    admin
        .post(&format!("/admin/v1/servers/{}/drain", server.id), json!({}))
        .await
        .ok();
    server.await_known(&gateway, "draining").await;

    let from_console = |call: &str| ("from-the-console".to_owned(), call.to_owned());
    assert!(server.state().calls.ends_with(&[
        from_console(r#"adjust {"speed":2}"#),
        from_console("announce Back soon")
    ]));
    let told: Vec<_> = server
        .state()
        .removals
        .iter()
        .map(|(_, closed)| (closed.reason(), closed.detail.clone()))
        .collect();
    assert_eq!(
        told,
        [
            (CloseReason::Kicked, "Language".into()),
            (CloseReason::RoomClosed, String::new())
        ]
    );

    let newest = admin.get("/admin/v1/audit?limit=4").await.ok();
    let oldest = admin
        .get(&format!(
            "/admin/v1/audit?cursor={}",
            newest.text("next_cursor")
        ))
        .await
        .ok();
    assert_eq!(
        newest.column("entries", "action"),
        ["drain", "close_room", "kick", "announce"]
    );
    assert_eq!(
        oldest.column("entries", "outcome"),
        ["invalid_request", "ok"]
    );
    let kick = &newest["entries"][2];
    let recorded = json!([
        kick["target"],
        kick["detail"],
        kick["address"],
        kick["request_id"]
    ]);
    assert_eq!(
        recorded,
        json!([rude.id(), { "reason": "Language" }, "127.0.0.1", "from-the-console"])
    );

    let reasons = async || {
        admin
            .get(&format!("/admin/v1/players/{}", rude.id()))
            .await
            .column("disconnects", "reason")
    };
    until(
        "the kick shows among the player's disconnects",
        async || reasons().await == ["kicked"],
    )
    .await;
}

async fn a_ban_removes_a_player_and_keeps_them_out_until_it_ends(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let device = json!({ "device_id": "the-device-of-a-cheat" });
    let cheat = Client::new(&gateway)
        .log_in("/v1/auth/guest", device.clone())
        .await;
    server.connect(&cheat.play("horde").await).await;

    let ban = format!("/admin/v1/players/{}/ban", cheat.id());
    admin
        .put(
            &ban,
            json!({ "reason": "Speed hack", "until": "2000-01-01T00:00:00Z" }),
        )
        .await
        .fails(400, "invalid_request");
    admin
        .put(
            &ban,
            json!({ "reason": "Speed hack", "until": "2999-01-01T00:00:00Z" }),
        )
        .await
        .ok();
    let told = server.state().removals[0].1.clone();
    assert_eq!(
        (told.reason(), &*told.detail),
        (CloseReason::Banned, "Speed hack")
    );
    for refused in [
        cheat.ask(json!({ "mode": "horde" })).await,
        cheat.post("/v1/auth/guest", device).await,
        cheat
            .post(
                "/v1/auth/refresh",
                json!({ "refresh_token": cheat.tokens["refresh_token"] }),
            )
            .await,
        cheat.delete("/v1/me").await,
    ] {
        let refused = refused.fails(403, "banned");
        assert_eq!(
            [refused.text("detail"), refused.text("until")],
            ["Speed hack", "2999-01-01T00:00:00Z"]
        );
    }

    admin.put(&ban, json!({ "reason": "For good" })).await.ok();
    assert_eq!(
        cheat.get("/v1/me").await.fails(403, "banned")["until"],
        Value::Null
    );
    admin.delete(&ban).await.ok();
    cheat.play("horde").await;

    let soon = jiff::Timestamp::now() + std::time::Duration::from_secs(3);
    admin
        .put(&ban, json!({ "reason": "Cool off", "until": soon }))
        .await
        .ok();
    until("the ban runs out", async || {
        cheat.get("/v1/me").await.status == 200
    })
    .await;
    assert!(jiff::Timestamp::now() >= soon);
}

async fn an_admin_finds_a_player_and_resets_their_password(site: Site) {
    let gateway = site.start().await;
    let admin = Client::admin(&gateway);
    let login = |name, password| json!({ "name": name, "password": password });
    let mut players = Vec::new();
    for name in ["Anna", "an%", "Ben"] {
        players.push(
            Client::new(&gateway)
                .log_in("/v1/auth/register", login(name, "forgotten long ago"))
                .await,
        );
    }
    let names = async |query: &str| {
        admin
            .get(&format!("/admin/v1/players?{query}"))
            .await
            .ok()
            .column("players", "name")
    };
    assert_eq!(names("query=AN").await, ["an%", "Anna"]);
    assert_eq!(names("query=an%25").await, ["an%"]);
    assert_eq!(names("query=an&cursor=an%25").await, ["Anna"]);
    assert_eq!(names(&format!("query={}", players[2].id())).await, ["Ben"]);
    assert_eq!(names("limit=2").await, ["Ben", "an%"]);

    let ben = format!("/admin/v1/players/{}", players[2].id());
    let planted = json!({ "kind": "device", "device_id": "the-device-of-a-thief" });
    players[2].post("/v1/me/identities", planted).await.ok();
    admin
        .put(
            &format!("{ben}/password"),
            json!({ "password": "a fresh start" }),
        )
        .await
        .ok();
    players[2].get("/v1/me").await.fails(401, "invalid_token");
    players[2]
        .post("/v1/auth/login", login("Ben", "a fresh start"))
        .await
        .ok();
    let detail = admin.get(&ben).await.ok();
    assert_eq!(
        (
            detail.column("identities", "label"),
            &detail["data"]["version"]
        ),
        (vec![json!("Ben")], &json!(0))
    );
    assert_eq!(
        admin.get(&format!("{ben}/matches")).await["matches"],
        json!([])
    );
}

async fn a_guest_is_found_by_any_name_with_their_room_and_sessions(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let [guest, other] = Client::guests(&gateway).await;
    let login = json!({ "name": "Lagoon", "password": "a long password" });
    let member = Client::new(&gateway)
        .log_in("/v1/auth/register", login)
        .await;
    for (player, name) in [
        (&guest, "Laggy Zoë"),
        (&guest, "LAGGY ZOË"),
        (&guest, "Laggier"),
        (&guest, "100%"),
        (&other, "Lagz"),
        (&member, "Lag Alt"),
    ] {
        server.connect_as(&player.play("horde").await, name).await;
    }
    let search = async |query: &str| admin.get(&format!("/admin/v1/players?{query}")).await.ok();
    assert_eq!(
        search("query=laggy%20zoe%CC%88")
            .await
            .column("players", "id"),
        [guest.id()]
    );
    assert_eq!(
        search("query=100%25").await.column("players", "played_as"),
        ["100%"]
    );
    assert_eq!(search("query=%25").await["players"], json!([]));
    let mut found = Vec::new();
    let mut cursor = Some(String::new());
    while let Some(after) = cursor {
        let request = admin.request(Method::GET, "/admin/v1/players?query=lag&limit=1");
        let page = Reply::to(request.query(&[("cursor", after)])).await.ok();
        found.extend(page.column("players", "id"));
        cursor = page["next_cursor"].as_str().map(Into::into);
    }
    assert_eq!(found, [guest.id(), member.id(), other.id()]);

    let seat = guest.play("horde").await;
    let rooms = async |code: &str| {
        let path = format!("/admin/v1/rooms?code={code}");
        admin.get(&path).await.ok().column("rooms", "id")
    };
    assert_eq!(
        rooms(&seat.text("room_code").to_lowercase()).await,
        [seat.text("room_id")]
    );
    assert!(rooms("NOSUCH").await.is_empty());

    let departure = |at_unix_ms, reason: &str, connection| Departure {
        player_id: guest.id().into(),
        reason: reason.into(),
        at_unix_ms,
        connection,
        game_version: connection.map(|_| 12),
        ..Default::default()
    };
    let link = ConnectionStats {
        duration_ms: 90_000,
        ping_ms: Some(180.5),
        ping_ms_max: Some(410.0),
        loss: Some(0.07),
        udp_share: Some(0.25),
    };
    let now = jiff::Timestamp::now().as_millisecond();
    server.state().heartbeat.departures.extend([
        departure(now, "connection_lost", Some(link)),
        departure(now + 1, "hold_expired", None),
    ]);
    let detail = async || {
        admin
            .get(&format!("/admin/v1/players/{}", guest.id()))
            .await
    };
    until("the sessions are saved", async || {
        detail().await["disconnects"] != json!([])
    })
    .await;
    let detail = detail().await;
    for (field, of_the_session) in [
        ("ping_ms", json!(180.5)),
        ("loss", json!(0.07)),
        ("udp_share", json!(0.25)),
        ("duration_ms", json!(90_000)),
        ("game_version", json!(12)),
    ] {
        assert_eq!(
            detail.column("disconnects", field),
            [Value::Null, of_the_session]
        );
    }
    assert_eq!(detail.column("names", "name").len(), 4);
}

/// Walks the OpenAPI document, so a route that is added later is covered too.
#[tokio::test]
async fn every_route_refuses_a_token_of_the_wrong_kind() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let (nobody, player) = (Client::new(&gateway), Client::guest(&gateway).await);
    let reader = nobody.bearing(READ_TOKEN);
    let document = nobody.get("/openapi.json").await.ok();
    for (pattern, operations) in document["paths"].as_object().unwrap() {
        let path = pattern
            .replace("{id}", player.id())
            .replace("{player_id}", player.id());
        for (method, operation) in operations.as_object().unwrap() {
            let call = |client: &Client| {
                Reply::to(client.request(method.to_uppercase().parse().unwrap(), &path))
            };
            let scheme = operation["security"][0]
                .as_object()
                .and_then(|schemes| schemes.keys().next());
            assert!(
                scheme.is_some()
                    || !["/admin", "/server", "/v1/me"]
                        .iter()
                        .any(|area| path.starts_with(area))
            );
            let Some(scheme) = scheme else { continue };
            call(&nobody).await.fails(401, "invalid_token");
            call(if scheme == "player" { &reader } else { &player })
                .await
                .fails(401, "invalid_token");
        }
    }
    assert_eq!(reader.get("/admin/v1/access").await["read_only"], true);
}
