//! Names and codes as people type and paste them, and who may be shown under a name.

use argon2::{Argon2, PasswordHasher};
use serde_json::{Value, json};
use tickwire_proto::{MatchEnding, MatchResult, PlayerResult};

use crate::support::{Client, MockServer, Site, mode, on_each_store};

on_each_store!(
    a_name_and_a_password_are_the_same_however_they_are_composed,
    a_name_that_looks_like_a_registered_one_is_taken,
    accounts_from_before_names_were_folded_still_log_in,
    a_pasted_code_finds_its_room_or_party,
    nobody_else_is_shown_under_a_registered_name,
    a_board_shows_present_names_and_no_banned_player,
);

fn credentials(name: &str, password: &str) -> Value {
    json!({ "kind": "password", "name": name, "password": password })
}

async fn a_name_and_a_password_are_the_same_however_they_are_composed(site: Site) {
    let gateway = site.start().await;
    let client = Client::new(&gateway);
    let zoe = client
        .log_in("/v1/auth/register", credentials("Zoë", "crème brûlée"))
        .await;
    let decomposed = credentials("Zoe\u{308}", "cre\u{300}me bru\u{302}le\u{301}e");
    assert_eq!(
        client
            .log_in("/v1/auth/login", decomposed.clone())
            .await
            .id(),
        zoe.id()
    );
    client
        .post("/v1/auth/register", decomposed)
        .await
        .fails(409, "name_taken");
    client
        .post("/v1/auth/login", credentials("Zoë", "creme brulee"))
        .await
        .fails(401, "invalid_credentials");
    let found = Client::admin(&gateway)
        .get("/admin/v1/players?query=ZOE%CC%88")
        .await;
    assert_eq!(found.column("players", "id"), [zoe.id()]);

    for name in ["علی\u{200C}رضا", "👩\u{200D}🚀", "李明"] {
        let player = client
            .log_in("/v1/auth/register", credentials(name, "correct horse"))
            .await;
        assert_eq!(player.get("/v1/me").await["name"], name);
    }
}

async fn a_name_that_looks_like_a_registered_one_is_taken(site: Site) {
    let gateway = site.start().await;
    let guest = Client::guest(&gateway).await;
    guest
        .log_in("/v1/auth/register", credentials("Alice", "correct horse"))
        .await;
    for twin in [
        "Ali\u{200B}ce",
        "\u{202A}Alice",
        "\u{410}lice",
        "Ａlice",
        "AIice",
    ] {
        guest
            .post("/v1/auth/register", credentials(twin, "correct horse"))
            .await
            .fails(409, "name_taken");
        guest
            .post("/v1/me/identities", credentials(twin, "correct horse"))
            .await
            .fails(409, "name_taken");
    }
    for unusable in ["\u{200B}", "\u{3164}", "Bob (Guest)"] {
        guest
            .post("/v1/auth/register", credentials(unusable, "correct horse"))
            .await
            .fails(400, "invalid_request");
    }
}

async fn accounts_from_before_names_were_folded_still_log_in(site: Site) {
    let typed = [
        ("Zoë", "crème brûlée"),
        ("Zoe\u{308}", "cre\u{300}me fraîche"),
        ("Z\u{200B}oë", "ｗｉｄｅ\u{200B} one"),
    ];
    let ids = typed.map(|_| uuid::Uuid::now_v7().to_string());
    site.start().await.shutdown().await;
    for ((name, password), id) in typed.iter().zip(&ids) {
        let (key, hash) = (
            name.to_lowercase(),
            Argon2::default()
                .hash_password(password.as_bytes())
                .unwrap(),
        );
        let columns = "id, created_at, name, name_key, password_hash";
        site.execute(format!(
            "INSERT INTO players ({columns}) VALUES ('{id}', 0, '{name}', '{key}', '{hash}')"
        ))
        .await;
    }

    let gateway = site.start().await;
    let client = Client::new(&gateway);
    for ((name, password), id) in typed.iter().zip(&ids) {
        let player = client
            .log_in("/v1/auth/login", credentials(name, password))
            .await;
        assert_eq!(player.id(), id);
        assert_eq!(player.get("/v1/me").await["name"], *name);
    }
    let admin = Client::admin(&gateway);
    let first = admin.get("/admin/v1/players?query=zo&limit=2").await;
    let search = admin.request(reqwest::Method::GET, "/admin/v1/players?query=zo");
    let rest =
        crate::support::Reply::to(search.query(&[("cursor", first.text("next_cursor"))])).await;
    assert_eq!(
        [first.column("players", "id"), rest.column("players", "id")].concat(),
        ids
    );

    client
        .log_in("/v1/auth/login", credentials("Zoë", "crème brûlée"))
        .await
        .delete("/v1/me")
        .await
        .ok();
    client
        .post("/v1/auth/register", credentials("ZOË", "correct horse"))
        .await
        .fails(409, "name_taken");
}

async fn a_pasted_code_finds_its_room_or_party(site: Site) {
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [host, friend] = Client::guests(&gateway).await;
    let pasted = |code: &str| {
        format!(
            "\u{200E}{}\u{2011}{}\u{200B}\n",
            &code[..3],
            code[3..].to_lowercase()
        )
    };
    let room = host
        .admit(json!({ "mode": "horde", "private": true }))
        .await;
    assert_eq!(
        friend
            .ask(json!({ "room_code": pasted(room.text("room_code")) }))
            .await
            .ok()["room_id"],
        room["room_id"]
    );
    let party = host.post("/v1/party", json!({})).await.ok();
    friend
        .post(
            "/v1/party/join",
            json!({ "code": pasted(party.text("code")) }),
        )
        .await
        .ok();
}

async fn nobody_else_is_shown_under_a_registered_name(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let guest = Client::guest(&gateway).await;
    let alice = guest
        .log_in("/v1/auth/register", credentials("Alice", "correct horse"))
        .await;
    let bob = guest
        .log_in("/v1/auth/register", credentials("Bob", "correct horse"))
        .await;
    for (player, played, shown, is_registered) in [
        (&guest, "Alice", "Alice (guest)", false),
        (&guest, " \u{410}li\u{200B}ce", "\u{410}lice (guest)", false),
        (&guest, "\u{202E}ecilA", "ecilA", false),
        (&bob, "Alice", "Bob", true),
        (&alice, "", "Alice", true),
        (&alice, "alice", "Alice", true),
        (&alice, "Ace", "Ace", false),
    ] {
        let joined = server.connect_as(&player.play("horde").await, played).await;
        assert_eq!(
            (&*joined.name, joined.name_is_registered),
            (shown, is_registered)
        );
    }
}

async fn a_board_shows_present_names_and_no_banned_player(site: Site) {
    let gateway = site.start().await;
    let admin = Client::admin(&gateway);
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 4)]).await;
    let [cheat, renamed, upgraded, namesake] = Client::guests(&gateway).await;
    let part = |(player, name, rank): (&Client, &str, u32)| PlayerResult {
        player_id: player.id().into(),
        name: name.into(),
        rank,
        score: Some(-f64::from(rank)),
        ..Default::default()
    };
    let players = [
        (&cheat, "Cheat", 1),
        (&renamed, "Old", 2),
        (&upgraded, "Nobody", 3),
        (&namesake, "Alice", 4),
    ];
    let race = MatchResult {
        match_id: "race".into(),
        mode: "kart".into(),
        board: "ring".into(),
        ..Default::default()
    };
    server
        .submit(MatchResult {
            players: players.map(part).into(),
            ending: MatchEnding::Finished.into(),
            ..race
        })
        .await;

    let ban = format!("/admin/v1/players/{}/ban", cheat.id());
    admin
        .put(&ban, json!({ "reason": "Speed hack" }))
        .await
        .ok();
    server.connect_as(&renamed.play("kart").await, "New").await;
    upgraded
        .post("/v1/me/identities", credentials("Alice", "correct horse"))
        .await
        .ok();
    let rows = |list: &Value| -> Value {
        let row =
            |entry: &Value| json!([entry["rank"], entry["name"], entry["name_is_registered"]]);
        list.as_array().unwrap().iter().map(row).collect()
    };
    let board = async || rows(&admin.get("/v1/leaderboards/kart").await["boards"][0]["entries"]);
    assert_eq!(
        board().await,
        json!([
            [1, "New", false],
            [2, "Alice", true],
            [3, "Alice (guest)", false]
        ])
    );
    let history = rows(&renamed.get("/v1/me/matches").await["matches"][0]["players"]);
    assert_eq!(
        [&history[1], &history[3]],
        [
            &json!([2, "Old", false]),
            &json!([4, "Alice (guest)", false])
        ]
    );

    admin.delete(&ban).await.ok();
    assert_eq!(board().await[0], json!([1, "Cheat", false]));
}
