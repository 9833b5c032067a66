//! Logging in, staying logged in, and keeping an account.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tickwire_proto::CloseReason;

use crate::support::{BACKEND_TOKEN, Client, MockServer, Reply, Site, mode, on_each_store, until};

on_each_store!(
    a_login_under_way_does_not_outlive_a_change_of_password,
    a_device_finds_its_account_again_after_a_restart,
    racing_first_logins_make_one_account,
    a_name_logs_in_whatever_its_case,
    a_lost_refresh_can_be_repeated_but_a_stolen_one_ends_the_login,
    logging_out_ends_only_that_login,
    a_guest_adds_a_password_and_a_second_is_refused,
    a_lost_phone_is_unlinked_and_the_account_lives_on,
    changing_the_password_ends_other_logins,
    a_studios_backend_logs_in_and_links_external_ids,
    a_deleted_account_loses_its_seat_and_frees_its_name,
    of_two_writes_from_one_version_one_is_refused,
    guessing_a_password_is_limited_without_locking_its_owner_out,
    behind_a_proxy_each_player_has_their_own_limit,
);

const DEVICE: &str = "a-device-id-that-is-long-enough";

fn ana() -> Value {
    json!({ "name": "Ána", "password": "correct horse" })
}

async fn refresh(client: &Client, token: &Value) -> Reply {
    client
        .post("/v1/auth/refresh", json!({ "refresh_token": token }))
        .await
}

async fn a_device_finds_its_account_again_after_a_restart(site: Site) {
    let gateway = site.start().await;
    let first = Client::new(&gateway)
        .log_in("/v1/auth/guest", json!({ "device_id": DEVICE }))
        .await;
    assert_eq!(first.tokens["expires_in"], 900);
    gateway.shutdown().await;

    let gateway = site.start().await;
    let second = Client::new(&gateway)
        .log_in("/v1/auth/guest", json!({ "device_id": DEVICE }))
        .await;
    assert_eq!(first.id(), second.id());
    assert_eq!(
        first.through(&gateway).get("/v1/me").await.ok()["player_id"],
        first.id()
    );
    assert_ne!(Client::guest(&gateway).await.id(), first.id());
}

async fn racing_first_logins_make_one_account(site: Site) {
    let gateway = site.start().await;
    let client = Client::new(&gateway);
    let logins =
        join_all((0..8).map(|_| client.log_in("/v1/auth/guest", json!({ "device_id": DEVICE }))))
            .await;
    assert!(logins.iter().all(|login| login.id() == logins[0].id()));
    assert_eq!(
        Client::admin(&gateway)
            .get("/admin/v1/players")
            .await
            .column("players", "id"),
        [logins[0].id()]
    );
}

async fn a_name_logs_in_whatever_its_case(site: Site) {
    let gateway = site.start().await;
    let client = Client::new(&gateway);
    let registered = client.log_in("/v1/auth/register", ana()).await;
    let again = client
        .log_in(
            "/v1/auth/login",
            json!({ "name": "áNA", "password": "correct horse" }),
        )
        .await;
    assert_eq!(again.id(), registered.id());
    assert_eq!(again.get("/v1/me").await["name"], "Ána");

    let taken = json!({ "name": "ána", "password": "another horse" });
    client
        .post("/v1/auth/register", taken.clone())
        .await
        .fails(409, "name_taken");
    client
        .post("/v1/auth/login", taken)
        .await
        .fails(401, "invalid_credentials");
    client
        .post("/v1/auth/login", json!({ "name": "Ben", "password": "x" }))
        .await
        .fails(401, "invalid_credentials");
}

async fn a_lost_refresh_can_be_repeated_but_a_stolen_one_ends_the_login(site: Site) {
    let gateway = site.start().await;
    let player = Client::guest(&gateway).await;
    let first = &player.tokens["refresh_token"];
    let second = refresh(&player, first).await.ok();
    assert_ne!(&second["refresh_token"], first);
    assert_eq!(
        refresh(&player, first).await.ok()["refresh_token"],
        second["refresh_token"]
    );

    let mistyped = second.text("refresh_token").replacen('.', ".x", 1);
    refresh(&player, &mistyped.into())
        .await
        .fails(401, "invalid_refresh_token");
    let third = refresh(&player, &second["refresh_token"]).await.ok();

    refresh(&player, first)
        .await
        .fails(401, "invalid_refresh_token");
    refresh(&player, &third["refresh_token"])
        .await
        .fails(401, "invalid_refresh_token");
    player
        .bearing(third.text("access_token"))
        .get("/v1/me")
        .await
        .fails(401, "invalid_token");
}

async fn logging_out_ends_only_that_login(site: Site) {
    let gateway = site.start().await;
    let phone = Client::new(&gateway)
        .log_in("/v1/auth/guest", json!({ "device_id": DEVICE }))
        .await;
    let tablet = phone
        .log_in("/v1/auth/guest", json!({ "device_id": DEVICE }))
        .await;
    for _ in 0..2 {
        phone
            .post(
                "/v1/auth/logout",
                json!({ "refresh_token": phone.tokens["refresh_token"] }),
            )
            .await
            .ok();
    }
    refresh(&phone, &phone.tokens["refresh_token"])
        .await
        .fails(401, "invalid_refresh_token");
    phone.get("/v1/me").await.fails(401, "invalid_token");
    tablet.get("/v1/me").await.ok();
}

async fn add_password(player: &Client, name: &str, password: &str) -> Reply {
    player
        .post(
            "/v1/me/identities",
            json!({ "kind": "password", "name": name, "password": password }),
        )
        .await
}

async fn a_guest_adds_a_password_and_a_second_is_refused(site: Site) {
    let gateway = site.start().await;
    let [guest, other] = Client::guests(&gateway).await;
    for _ in 0..2 {
        add_password(&guest, "Ána", "correct horse").await.ok();
    }
    add_password(&guest, "Ben", "second horse")
        .await
        .fails(409, "password_exists");
    add_password(&guest, "Ána", "second horse")
        .await
        .fails(409, "password_exists");
    add_password(&other, "ána", "second horse")
        .await
        .fails(409, "name_taken");

    assert_eq!(guest.log_in("/v1/auth/login", ana()).await.id(), guest.id());
    let mut kinds = guest.get("/v1/me").await.column("identities", "kind");
    kinds.sort_by_key(Value::to_string);
    assert_eq!(kinds, ["device", "password"]);
}

async fn a_lost_phone_is_unlinked_and_the_account_lives_on(site: Site) {
    let gateway = site.start().await;
    let player = Client::new(&gateway)
        .log_in("/v1/auth/guest", json!({ "device_id": DEVICE }))
        .await;
    let phone = format!(
        "/v1/me/identities/{}",
        player.get("/v1/me").await["identities"][0]["id"]
            .as_str()
            .unwrap()
    );
    player.delete(&phone).await.fails(409, "last_identity");

    let stranger = Client::guest(&gateway).await;
    let claim = json!({ "kind": "device", "device_id": DEVICE });
    stranger
        .post("/v1/me/identities", claim)
        .await
        .fails(409, "identity_taken");
    let tablet = json!({ "kind": "device", "device_id": "the-tablet-that-is-still-at-home" });
    player.post("/v1/me/identities", tablet.clone()).await.ok();
    stranger.delete(&phone).await.ok();
    assert_eq!(
        player
            .get("/v1/me")
            .await
            .column("identities", "kind")
            .len(),
        2
    );

    player.delete(&phone).await.ok();
    assert_eq!(
        player.log_in("/v1/auth/guest", tablet).await.id(),
        player.id()
    );
    player
        .post("/v1/auth/guest", json!({ "device_id": DEVICE }))
        .await
        .fails(401, "sign_in_required");
}

async fn changing_the_password_ends_other_logins(site: Site) {
    let gateway = site.start().await;
    let here = Client::new(&gateway)
        .log_in("/v1/auth/register", ana())
        .await;
    let there = here.log_in("/v1/auth/login", ana()).await;
    let change = |current| json!({ "current_password": current, "new_password": "battery staple" });
    here.put("/v1/me/password", change("a wrong guess"))
        .await
        .fails(401, "invalid_credentials");
    there.get("/v1/me").await.ok();

    let tokens = here
        .put("/v1/me/password", change("correct horse"))
        .await
        .ok();
    here.bearing(tokens.text("access_token"))
        .get("/v1/me")
        .await
        .ok();
    there.get("/v1/me").await.fails(401, "invalid_token");
    refresh(&there, &there.tokens["refresh_token"])
        .await
        .fails(401, "invalid_refresh_token");
    here.post("/v1/auth/login", ana())
        .await
        .fails(401, "invalid_credentials");
    here.post(
        "/v1/auth/login",
        json!({ "name": "Ána", "password": "battery staple" }),
    )
    .await
    .ok();
}

async fn a_studios_backend_logs_in_and_links_external_ids(site: Site) {
    let gateway = site.start().await;
    let backend = Client::new(&gateway).bearing(BACKEND_TOKEN);
    let guest = Client::guest(&gateway).await;
    let steam = |id| json!({ "provider": "steam", "external_id": id });
    let link = format!("/backend/v1/players/{}/identities", guest.id());

    backend.post(&link, steam("1")).await.ok();
    assert_eq!(
        backend.log_in("/backend/v1/login", steam("1")).await.id(),
        guest.id()
    );
    assert_ne!(
        backend.log_in("/backend/v1/login", steam("2")).await.id(),
        guest.id()
    );
    backend
        .post(&link, steam("2"))
        .await
        .fails(409, "identity_taken");
    guest
        .post("/backend/v1/login", steam("2"))
        .await
        .fails(401, "invalid_token");
}

async fn a_deleted_account_loses_its_seat_and_frees_its_name(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::new(&gateway)
        .log_in("/v1/auth/register", ana())
        .await;
    server.connect(&player.play("horde").await).await;

    player.delete("/v1/me").await.ok();
    assert_eq!(server.state().removals[0].1.reason(), CloseReason::Left);
    player
        .ask(json!({ "mode": "horde" }))
        .await
        .fails(401, "invalid_token");
    player
        .post("/v1/auth/login", ana())
        .await
        .fails(401, "invalid_credentials");
    assert_ne!(
        player.log_in("/v1/auth/register", ana()).await.id(),
        player.id()
    );
}

async fn of_two_writes_from_one_version_one_is_refused(site: Site) {
    let gateway = site.start().await;
    let player = Client::guest(&gateway).await;
    let fresh = player.get("/v1/me/data").await.ok();
    assert_eq!(
        fresh.body,
        json!({ "version": 0, "client": {}, "server": {} })
    );

    let writer = player.with("if-match", fresh.headers["etag"].to_str().unwrap());
    let write = |hat| writer.put("/v1/me/data", json!({ "client": { "hat": hat } }));
    let mut replies = join_all([write("red\0"), write("blue")]).await;
    replies.sort_by_key(|reply| reply.status);
    replies.pop().unwrap().fails(412, "version_conflict");
    assert_eq!(replies[0]["version"], 1);

    let writer = player.with("if-match", "\"1\"");
    writer
        .put(
            "/v1/me/data",
            json!({ "client": {}, "server": { "xp": 9 } }),
        )
        .await
        .fails(400, "invalid_request");
    writer
        .put("/v1/me/data", json!({ "client": [] }))
        .await
        .fails(400, "invalid_request");
    writer
        .put(
            "/v1/me/data",
            json!({ "client": { "a": "x".repeat(70_000) } }),
        )
        .await
        .fails(413, "too_large");
    let deep = (0..64).fold(json!(1), |inner, _| json!([inner]));
    for unreadable in [deep, json!({ "!": 1, "$serde_json::private::RawValue": 5 })] {
        writer
            .put("/v1/me/data", json!({ "client": { "a": unreadable } }))
            .await
            .fails(400, "invalid_request");
    }
    player
        .put("/v1/me/data", json!({ "client": {} }))
        .await
        .fails(428, "version_required");
    assert_eq!(player.get("/v1/me/data").await.body, replies[0].body);
}

async fn guessing_a_password_is_limited_without_locking_its_owner_out(mut site: Site) {
    site.config.trusted_proxies = vec!["127.0.0.1".parse().unwrap()];
    site.config.limits.password_attempts_per_minute = 2;
    let gateway = site.start().await;
    let owner = Client::new(&gateway).with("x-forwarded-for", "203.0.113.1");
    let stranger = owner.with("x-forwarded-for", "203.0.113.2");
    owner.log_in("/v1/auth/register", ana()).await;

    for _ in 0..2 {
        let guess = json!({ "name": "Ána", "password": "a wrong guess" });
        stranger
            .post("/v1/auth/login", guess)
            .await
            .fails(401, "invalid_credentials");
    }
    stranger
        .post("/v1/auth/login", ana())
        .await
        .fails(429, "rate_limited");
    for _ in 0..3 {
        owner.post("/v1/auth/login", ana()).await.ok();
    }
}

async fn behind_a_proxy_each_player_has_their_own_limit(mut site: Site) {
    site.config.trusted_proxies = vec!["127.0.0.1".parse().unwrap()];
    site.config.limits.logins_per_minute = 2;
    site.config.limits.requests_per_minute = 1;
    let gateway = site.start().await;
    let device = json!({ "device_id": DEVICE });
    for address in ["203.0.113.1", "2001:db8::1"] {
        let client = Client::new(&gateway).with("x-forwarded-for", address);
        for _ in 0..2 {
            let player = client
                .log_in(
                    "/v1/auth/guest",
                    json!({ "device_id": uuid::Uuid::new_v4() }),
                )
                .await;
            player.get("/v1/me").await.ok();
            player.get("/v1/me").await.fails(429, "rate_limited");
        }
        client
            .post("/v1/auth/guest", device.clone())
            .await
            .fails(429, "rate_limited");
    }
    let same_subscriber = Client::new(&gateway).with("x-forwarded-for", "2001:db8::2");
    same_subscriber
        .post("/v1/auth/guest", device)
        .await
        .fails(429, "rate_limited");
    Client::guests::<3>(&gateway).await;
}

#[tokio::test]
async fn an_unlisted_proxy_is_limited_and_the_operator_is_warned() {
    crate::support::log();
    let mut site = Site::embedded();
    site.config.limits.logins_per_minute = 1;
    let gateway = site.start().await;
    let through_proxy = |address| Client::new(&gateway).with("x-forwarded-for", address);
    let device = json!({ "device_id": DEVICE });
    through_proxy("203.0.113.1")
        .post("/v1/auth/guest", device.clone())
        .await
        .ok();
    through_proxy("203.0.113.2")
        .post("/v1/auth/guest", device)
        .await
        .fails(429, "rate_limited");
    assert!(crate::support::log().contains("not in trusted_proxies"));
}

#[tokio::test]
async fn rotating_the_jwt_secret_logs_nobody_out() {
    let mut site = Site::embedded();
    let player = Client::guest(&site.start().await).await;
    let old_secret = std::mem::replace(
        &mut site.config.jwt_secret,
        "the secret that comes next".into(),
    );
    site.config.previous_jwt_secrets = vec![old_secret];
    player.through(&site.start().await).get("/v1/me").await.ok();

    site.config.previous_jwt_secrets.clear();
    let gateway = site.start().await;
    let player = player.through(&gateway);
    player.get("/v1/me").await.fails(401, "invalid_token");
    let renewed = refresh(&player, &player.tokens["refresh_token"]).await.ok();
    player
        .bearing(renewed.text("access_token"))
        .get("/v1/me")
        .await
        .ok();
}

#[tokio::test]
async fn tokens_expire() {
    let mut site = Site::embedded();
    site.config.access_token_lifetime = Duration::from_secs(1);
    site.config.refresh_token_lifetime = Duration::from_millis(1_000);
    let gateway = site.start().await;
    let player = Client::guest(&gateway).await;
    until("the access token expires", async || {
        player.get("/v1/me").await.status == 401
    })
    .await;
    refresh(&player, &player.tokens["refresh_token"])
        .await
        .fails(401, "invalid_refresh_token");
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_new_account_takes_one_statement_on_postgres() {
    let site = Site::on_servers().await;
    let gateway = site.start().await;
    Client::guest(&gateway).await;
    let round_trips = Client::admin(&gateway)
        .metric("sql_round_trips_total{purpose=\"login\"}")
        .await;
    assert_eq!(round_trips, 1.0);
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn guests_who_share_a_statement_each_get_the_account_of_their_own_device() {
    let site = Site::on_servers().await;
    let gateway = site.start().await;
    let log_in = async |device: usize| {
        let body = json!({ "device_id": format!("the secret of device {device}") });
        Client::new(&gateway).log_in("/v1/auth/guest", body).await
    };
    let veteran = log_in(0).await;

    // Each of 20 devices asks three times at once.
    let guests = join_all((0..60).map(|nth| log_in(nth % 20))).await;
    assert_eq!(guests[0].id(), veteran.id());
    for (nth, guest) in guests.iter().enumerate() {
        assert_eq!(guest.id(), guests[nth % 20].id());
        guest.get("/v1/me").await.ok();
    }
    assert_eq!(site.count("SELECT COUNT(*) FROM players").await, 20);
    assert_eq!(site.count("SELECT COUNT(*) FROM logins").await, 61);
}

async fn a_login_under_way_does_not_outlive_a_change_of_password(site: Site) {
    let gateway = site.start().await;
    let owner = Client::new(&gateway)
        .log_in("/v1/auth/register", ana())
        .await;
    let log_in_until_refused = async || {
        let mut tokens = Vec::new();
        loop {
            let reply = owner.post("/v1/auth/login", ana()).await;
            if reply.status != 200 {
                return tokens;
            }
            tokens.push(reply["refresh_token"].clone());
        }
    };
    let change = json!({ "current_password": "correct horse", "new_password": "battery staple" });
    let changing = async { owner.put("/v1/me/password", change).await.ok() };
    let (one, other, _) = tokio::join!(log_in_until_refused(), log_in_until_refused(), changing);
    for token in one.iter().chain(&other) {
        refresh(&owner, token)
            .await
            .fails(401, "invalid_refresh_token");
    }
}
