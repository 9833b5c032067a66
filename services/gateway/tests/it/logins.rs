//! What a login may do to its account, and what ends with it.

use std::time::Duration;

use serde_json::{Value, json};
use sqlx::Executor;
use tickwire_gateway::Gateway;
use tickwire_proto::CloseReason;

use crate::support::{BACKEND_TOKEN, Client, MockServer, Site, mode, on_each_store, until};

on_each_store!(
    an_access_token_alone_cannot_take_or_delete_an_account,
    a_change_of_password_shuts_other_devices_out_and_ends_their_match,
    unlinking_a_phone_ends_its_logins_and_no_others,
    whatever_ends_a_login_ends_its_session,
    a_session_that_changed_hands_outlives_its_first_login,
    a_ticket_dies_with_its_login,
    a_place_passes_to_the_login_that_asked_last,
    the_device_that_changes_the_password_stays_linked_however_it_logged_in,
    a_kick_or_a_logout_reaches_a_server_that_was_cut_off,
    a_clock_that_is_months_ahead_ends_no_login,
);

fn device(name: &str) -> Value {
    json!({ "kind": "device", "device_id": format!("the-secret-of-the-{name}") })
}

fn password() -> Value {
    json!({ "kind": "password", "name": "Ana", "password": "correct horse" })
}

fn refresh_token(player: &Client) -> Value {
    json!({ "refresh_token": player.tokens["refresh_token"] })
}

/// One account with a password, logged in on its phone and on its tablet.
async fn phone_and_tablet(gateway: &Gateway) -> [Client; 2] {
    let phone = Client::new(gateway)
        .log_in("/v1/auth/guest", device("phone"))
        .await;
    phone.post("/v1/me/identities", password()).await.ok();
    phone.post("/v1/me/identities", device("tablet")).await.ok();
    let tablet = phone.log_in("/v1/auth/guest", device("tablet")).await;
    [phone, tablet]
}

async fn first_device_route(player: &Client) -> String {
    let profile = player.get("/v1/me").await.ok();
    let first = profile["identities"]
        .as_array()
        .unwrap()
        .iter()
        .find(|identity| identity["kind"] == "device");
    format!(
        "/v1/me/identities/{}",
        first.unwrap()["id"].as_str().unwrap()
    )
}

async fn an_access_token_alone_cannot_take_or_delete_an_account(site: Site) {
    let gateway = site.start().await;
    let owner = Client::new(&gateway)
        .log_in("/v1/auth/guest", device("phone"))
        .await;
    site.execute(format!(
        "UPDATE logins SET proved_at = proved_at - {}",
        Duration::from_mins(6).as_micros()
    ))
    .await;

    let thief = owner
        .log_in("/v1/auth/refresh", refresh_token(&owner))
        .await;
    thief
        .post("/v1/me/identities", password())
        .await
        .fails(403, "recent_login_required");
    thief
        .delete(&first_device_route(&thief).await)
        .await
        .fails(403, "recent_login_required");
    thief
        .delete("/v1/me")
        .await
        .fails(403, "recent_login_required");

    let owner = owner.log_in("/v1/auth/guest", device("phone")).await;
    owner.post("/v1/me/identities", password()).await.ok();
    thief
        .delete("/v1/me")
        .await
        .fails(403, "recent_login_required");
    let steam = json!({ "provider": "steam", "external_id": "1" });
    owner
        .bearing(BACKEND_TOKEN)
        .log_in("/backend/v1/login", steam)
        .await
        .delete("/v1/me")
        .await
        .ok();
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_device_that_is_being_shut_out_gets_no_new_account_and_holds_no_newcomer_up() {
    let site = Site::on_servers().await;
    let gateway = site.start().await;
    let client = Client::new(&gateway);
    client.log_in("/v1/auth/guest", device("tablet")).await;

    let mut shutting_out = site.connect().await;
    let begin = "BEGIN;
        INSERT INTO revoked_devices (id, player_id, revoked_at) SELECT id, player_id, 0 FROM identities;
        DELETE FROM identities";
    shutting_out.execute(begin).await.unwrap();
    let backend = sqlx::query_scalar("SELECT pg_backend_pid()");
    let backend: i32 = backend.fetch_one(&mut shutting_out).await.unwrap();
    let waiters =
        format!("SELECT COUNT(*) FROM pg_locks WHERE {backend} = ANY (pg_blocking_pids(pid))");
    let finish = async {
        until("the login waits", async || site.count(&waiters).await > 0).await;
        client.log_in("/v1/auth/guest", device("newcomer")).await;
        shutting_out.execute("COMMIT").await.unwrap();
    };
    let (reply, ()) = tokio::join!(client.post("/v1/auth/guest", device("tablet")), finish);

    reply.fails(401, "invalid_credentials");
    assert_eq!(site.count("SELECT COUNT(*) FROM players").await, 2);
}

async fn a_change_of_password_shuts_other_devices_out_and_ends_their_match(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [phone, tablet] = phone_and_tablet(&gateway).await;
    server.connect(&tablet.play("horde").await).await;

    let change = json!({ "current_password": "correct horse", "new_password": "battery staple" });
    phone.put("/v1/me/password", change).await.ok();
    assert_eq!(server.removals_of(&tablet), [CloseReason::LoggedOut]);
    tablet
        .post("/v1/auth/refresh", refresh_token(&tablet))
        .await
        .fails(401, "invalid_refresh_token");
    tablet
        .post("/v1/auth/guest", device("tablet"))
        .await
        .fails(401, "sign_in_required");
    assert_eq!(
        phone.log_in("/v1/auth/guest", device("phone")).await.id(),
        phone.id()
    );

    let tablet = tablet
        .log_in(
            "/v1/auth/login",
            json!({ "name": "Ana", "password": "battery staple" }),
        )
        .await;
    tablet
        .post("/v1/me/identities", device("tablet"))
        .await
        .ok();
    server
        .connect(
            &tablet
                .log_in("/v1/auth/guest", device("tablet"))
                .await
                .play("horde")
                .await,
        )
        .await;
    assert_eq!(
        Client::admin(&gateway)
            .get("/admin/v1/players")
            .await
            .column("players", "id"),
        [phone.id()]
    );
}

async fn unlinking_a_phone_ends_its_logins_and_no_others(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [phone, tablet] = phone_and_tablet(&gateway).await;
    server.connect(&phone.play("horde").await).await;

    tablet.delete(&first_device_route(&tablet).await).await.ok();
    phone
        .post("/v1/auth/refresh", refresh_token(&phone))
        .await
        .fails(401, "invalid_refresh_token");
    assert_eq!(server.removals_of(&phone), [CloseReason::LoggedOut]);
    tablet
        .post("/v1/auth/refresh", refresh_token(&tablet))
        .await
        .ok();

    tablet.delete("/v1/me").await.ok();
    let expecting = json!({ "device_id": device("tablet")["device_id"], "player_id": tablet.id() });
    tablet
        .post("/v1/auth/guest", expecting)
        .await
        .fails(401, "sign_in_required");
}

async fn whatever_ends_a_login_ends_its_session(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [phone, tablet] = phone_and_tablet(&gateway).await;
    server.connect(&phone.play("horde").await).await;
    tablet
        .post("/v1/auth/logout", refresh_token(&tablet))
        .await
        .ok();
    assert_eq!(server.seats(), 1);
    phone
        .post("/v1/auth/logout", refresh_token(&phone))
        .await
        .ok();
    assert_eq!(server.seats(), 0);

    let stolen = phone.log_in("/v1/auth/guest", device("phone")).await;
    server.connect(&stolen.play("horde").await).await;
    let rotated = stolen
        .log_in("/v1/auth/refresh", refresh_token(&stolen))
        .await;
    rotated
        .log_in("/v1/auth/refresh", refresh_token(&rotated))
        .await;
    stolen
        .post("/v1/auth/refresh", refresh_token(&stolen))
        .await
        .fails(401, "invalid_refresh_token");
    assert_eq!(server.seats(), 0);

    server
        .connect(
            &phone
                .log_in("/v1/auth/login", password())
                .await
                .play("horde")
                .await,
        )
        .await;
    let reset = format!("/admin/v1/players/{}/password", phone.id());
    Client::admin(&gateway)
        .put(&reset, json!({ "password": "battery staple" }))
        .await
        .ok();
    assert_eq!(server.removals_of(&phone), [CloseReason::LoggedOut; 3]);
}

async fn a_session_that_changed_hands_outlives_its_first_login(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [phone, tablet] = phone_and_tablet(&gateway).await;
    server.connect(&phone.play("horde").await).await;
    server.connect(&tablet.play("horde").await).await;
    phone
        .post("/v1/auth/logout", refresh_token(&phone))
        .await
        .ok();
    assert_eq!(server.seats(), 1);

    // Asking for a ticket is not yet taking over.
    phone
        .log_in("/v1/auth/guest", device("phone"))
        .await
        .play("horde")
        .await;
    tablet
        .post("/v1/auth/logout", refresh_token(&tablet))
        .await
        .ok();
    assert_eq!(server.seats(), 0);
}

async fn a_place_passes_to_the_login_that_asked_last(site: Site) {
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 0, [mode("horde", 1, 4)]).await;
    let [phone, tablet] = phone_and_tablet(&gateway).await;
    phone.ask(json!({ "mode": "horde" })).await.waiting_at(1);
    Client::guest(&gateway)
        .await
        .ask(json!({ "mode": "horde" }))
        .await
        .waiting_at(2);
    tablet.ask(json!({ "mode": "horde" })).await.waiting_at(1);
    phone
        .post("/v1/auth/logout", refresh_token(&phone))
        .await
        .ok();
    tablet.get("/v1/admission").await.waiting_at(1);
}

async fn the_device_that_changes_the_password_stays_linked_however_it_logged_in(site: Site) {
    let gateway = site.start().await;
    let [phone, _] = phone_and_tablet(&gateway).await;
    let mut change =
        json!({ "current_password": "correct horse", "new_password": "battery staple" });
    change["device_id"] = device("phone")["device_id"].clone();
    phone
        .log_in("/v1/auth/login", password())
        .await
        .put("/v1/me/password", change)
        .await
        .ok();
    phone.post("/v1/auth/guest", device("phone")).await.ok();
    phone
        .post("/v1/auth/guest", device("tablet"))
        .await
        .fails(401, "sign_in_required");
}

async fn a_ticket_dies_with_its_login(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let admitted = Client::guest(&gateway).await.play("horde").await;
    // As if the login had ended while the request was under way.
    site.execute("DELETE FROM logins").await;
    assert_eq!(
        server.redeem(admitted.text("ticket"), 1).await,
        Err(tonic::Code::NotFound)
    );
}

async fn a_kick_or_a_logout_reaches_a_server_that_was_cut_off(site: Site) {
    let gateway = site.start().await;
    let admin = Client::admin(&gateway);
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [early, late, quitter, bystander] = Client::guests(&gateway).await;
    for player in [&early, &late, &quitter, &bystander] {
        server.connect(&player.play("horde").await).await;
    }
    let kick = async |player: &Client| {
        admin
            .post(
                &format!("/admin/v1/players/{}/kick", player.id()),
                json!({}),
            )
            .await
            .ok()
    };
    server.freeze(true);
    kick(&early).await;
    until("the server is taken for dead", async || {
        admin.get("/admin/v1/servers").await["servers"] == json!([])
    })
    .await;
    kick(&late).await;
    quitter
        .post("/v1/auth/logout", refresh_token(&quitter))
        .await
        .ok();

    server.freeze(false);
    until("all three are removed", async || server.seats() == 1).await;
    assert_eq!(server.removals_of(&late), [CloseReason::Kicked]);
    assert_eq!(server.removals_of(&quitter), [CloseReason::LoggedOut]);
    server.connect(&late.play("horde").await).await;
}

async fn a_clock_that_is_months_ahead_ends_no_login(site: Site) {
    let player = Client::guest(&site.start().await).await;
    // To a gateway, that looks the same as every date in the database being early.
    let early = Duration::from_hours(91 * 24).as_micros();
    site.execute(format!(
        "UPDATE logins SET expires_at = expires_at - {early}"
    ))
    .await;
    for slewed_date in [format!("slewed_date - {early}"), "NULL".into()] {
        site.execute(format!("UPDATE settings SET slewed_date = {slewed_date}"))
            .await;
        site.start().await.shutdown().await;
    }
    let gateway = site.start().await;
    player
        .through(&gateway)
        .post("/v1/auth/refresh", refresh_token(&player))
        .await
        .ok();
}
