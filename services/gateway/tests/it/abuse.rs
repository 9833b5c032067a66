//! One address cannot spoil things for others, and a crowd behind one address still gets in.

use std::net::Ipv4Addr;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tickwire_gateway::Gateway;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use crate::support::{
    ADMIN_TOKEN, BACKEND_TOKEN, Client, MockServer, READ_TOKEN, Site, log, mode, on_each_store,
    until,
};

on_each_store!(
    seats_that_are_never_claimed_are_capped_for_each_address,
    a_crowd_behind_one_address_gets_in_as_fast_as_it_connects,
    strangers_cannot_lock_an_owner_out_of_an_address_or_device_that_they_have_used,
    each_kind_of_call_from_an_address_has_its_own_limit,
);

const ABUSER: &str = "203.0.113.66";
const OTHER: &str = "203.0.113.7";

fn ana(password: &str) -> Value {
    json!({ "kind": "password", "name": "Ana", "password": password })
}

async fn seats_that_are_never_claimed_are_capped_for_each_address(site: Site) {
    let site = site.behind_proxy();
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let private = json!({ "mode": "horde", "private": true });
    let mut ghosts = Vec::new();
    for _ in 0..12 {
        let ghost = Client::new(&gateway).at(ABUSER).new_guest().await;
        ghost.ask(private.clone()).await;
        ghosts.push(ghost);
    }
    assert_eq!(server.seats(), 5);
    Client::new(&gateway)
        .at(OTHER)
        .new_guest()
        .await
        .ask(private)
        .await
        .ok();

    ghosts[0].delete("/v1/admission").await.ok();
    server.leave(&ghosts[1]);
    for next in &ghosts[5..7] {
        next.await_seat().await.ok();
    }
    assert_eq!(server.seats(), 6);
}

async fn a_crowd_behind_one_address_gets_in_as_fast_as_it_connects(site: Site) {
    let mut site = site.behind_proxy();
    site.config.limits.unclaimed_seats = 3;
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 100, [mode("match", 8, 8)]).await;
    let pupil = async |player: Client| {
        player.ask(json!({ "mode": "match" })).await;
        server.connect(&player.await_seat().await.ok()).await;
    };
    join_all(
        Client::guests::<24>(&gateway)
            .await
            .map(|guest| pupil(guest.at(OTHER))),
    )
    .await;
    assert_eq!(server.state().rooms.len(), 3);
}

async fn strangers_cannot_lock_an_owner_out_of_an_address_or_device_that_they_have_used(
    site: Site,
) {
    let mut site = site.behind_proxy();
    site.config.limits.password_attempts_per_minute = 1;
    let gateway = site.start().await;
    let client = Client::new(&gateway);
    let owner = client
        .at(OTHER)
        .log_in("/v1/auth/register", ana("correct horse"))
        .await;
    let mut from_laptop = ana("correct horse");
    from_laptop["device_id"] = "the-secret-of-the-laptop".into();
    owner.post("/v1/auth/login", from_laptop.clone()).await.ok();
    owner
        .post(
            "/v1/auth/logout",
            json!({ "refresh_token": owner.tokens["refresh_token"] }),
        )
        .await
        .ok();

    for host in 1..=10 {
        client
            .at(&format!("198.51.100.{host}"))
            .post("/v1/auth/login", ana("a guess"))
            .await
            .fails(401, "invalid_credentials");
    }
    client
        .at(ABUSER)
        .post("/v1/auth/login", ana("correct horse"))
        .await
        .fails(429, "rate_limited");
    client
        .at(OTHER)
        .post("/v1/auth/login", ana("correct horse"))
        .await
        .ok();
    client
        .at("198.51.100.1")
        .post("/v1/auth/login", from_laptop)
        .await
        .ok();
}

async fn each_kind_of_call_from_an_address_has_its_own_limit(site: Site) {
    let mut site = site.behind_proxy();
    site.config.limits.logins_per_minute = 3;
    site.config.limits.reads_per_minute = 3;
    let gateway = site.start().await;
    let player = Client::new(&gateway).at(OTHER).new_guest().await;
    let statuses = async |method: reqwest::Method, path: &str, body: Value| {
        let mut statuses = Vec::new();
        for _ in 0..4 {
            statuses.push(
                player
                    .request(method.clone(), path)
                    .json(&body)
                    .send()
                    .await
                    .unwrap()
                    .status()
                    .as_u16(),
            );
        }
        statuses
    };
    let (get, post) = (reqwest::Method::GET, reqwest::Method::POST);
    assert_eq!(
        statuses(get, "/v1/leaderboards/kart", json!({})).await,
        [200, 200, 200, 429]
    );
    assert_eq!(
        statuses(post.clone(), "/v1/me/identities", ana("correct horse")).await,
        [204, 204, 429, 429]
    );
    let change = json!({ "current_password": "correct horse", "new_password": "battery staple" });
    player
        .put("/v1/me/password", change)
        .await
        .fails(429, "rate_limited");
    player
        .post(
            "/v1/auth/refresh",
            json!({ "refresh_token": player.tokens["refresh_token"] }),
        )
        .await
        .ok();

    let party = player.post("/v1/party", json!({})).await.ok();
    assert_eq!(
        statuses(
            post.clone(),
            "/v1/party/join",
            json!({ "code": party["code"] })
        )
        .await,
        [200; 4]
    );
    assert_eq!(
        statuses(post, "/v1/party/join", json!({ "code": "WRONG" })).await,
        [404, 404, 404, 429]
    );
}

#[tokio::test]
async fn guessing_a_token_is_limited_without_locking_its_holder_out() {
    let site = Site::embedded().behind_proxy();
    let gateway = site.start().await;
    let shared = Client::new(&gateway).at(ABUSER);
    shared.bearing(READ_TOKEN).get("/metrics").await.ok();
    for guess in 0..30 {
        let guesser = shared.bearing(&format!("guess-{guess}"));
        guesser
            .get("/admin/v1/servers")
            .await
            .fails(401, "invalid_token");
        guesser
            .post("/backend/v1/login", json!({}))
            .await
            .fails(401, "invalid_token");
    }
    for lucky_or_not in ["guess", ADMIN_TOKEN] {
        shared
            .bearing(lucky_or_not)
            .get("/admin/v1/servers")
            .await
            .fails(429, "rate_limited");
    }
    shared
        .bearing(BACKEND_TOKEN)
        .post("/backend/v1/login", json!({}))
        .await
        .fails(429, "rate_limited");
    shared.bearing(READ_TOKEN).get("/metrics").await.ok();
    Client::admin(&gateway)
        .at(OTHER)
        .get("/admin/v1/servers")
        .await
        .ok();
}

#[tokio::test]
async fn a_login_that_the_gateway_was_too_busy_for_costs_nothing() {
    let mut site = Site::embedded().behind_proxy();
    site.config.limits.logins_per_minute = 1;
    let gateway = site.start().await;
    let pupil = Client::new(&gateway).at(OTHER);
    let mut writer = site.connect().await;
    sqlx::query("BEGIN IMMEDIATE")
        .execute(&mut writer)
        .await
        .unwrap();
    let device = json!({ "device_id": "the-secret-of-a-pupil" });
    pupil
        .post("/v1/auth/guest", device.clone())
        .await
        .fails(503, "unavailable");
    drop(writer);
    until("the database is back", async || {
        pupil.get("/readyz").await.status == 200
    })
    .await;
    pupil.post("/v1/auth/guest", device).await.ok();
}

#[tokio::test]
async fn a_short_secret_is_refused_with_the_way_to_make_one() {
    let shorten: [fn(&mut tickwire_gateway::Config); 6] = [
        |config| config.jwt_secret = "x".into(),
        |config| config.previous_jwt_secrets = vec!["x".into()],
        |config| config.cluster_secret = "x".into(),
        |config| config.admin_token = "x".into(),
        |config| config.admin_read_token = Some("x".into()),
        |config| config.backend_token = Some("fifteen letters".into()),
    ];
    for shorten in shorten {
        let mut site = Site::embedded();
        shorten(&mut site.config);
        assert!(site.refusal().await.contains("openssl rand"));
    }
}

async fn connect_from(host: u8, gateway: &Gateway) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket
        .bind((Ipv4Addr::new(127, 0, 0, host), 0).into())
        .unwrap();
    socket.connect(gateway.http_addr()).await.unwrap()
}

/// Empty if the gateway hangs up first.
async fn status_line(stream: &mut TcpStream, request: &str) -> String {
    let _ = stream.write_all(request.as_bytes()).await;
    let mut line = [0; 12];
    stream
        .read_exact(&mut line)
        .await
        .map_or(String::new(), |_| String::from_utf8_lossy(&line).into())
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs several loopback addresses")]
async fn an_address_holds_no_more_than_its_share_of_connections() {
    let mut site = Site::embedded();
    site.config.limits.exempt.clear();
    site.config.limits.connections = 6;
    let gateway = site.start().await;
    let mut held = Vec::new();
    for (host, answer) in [
        (2, "HTTP/1.1 200"),
        (2, "HTTP/1.1 200"),
        (2, "HTTP/1.1 200"),
        (2, ""),
        (3, "HTTP/1.1 200"),
    ] {
        let mut stream = connect_from(host, &gateway).await;
        assert_eq!(
            status_line(
                &mut stream,
                "GET /healthz HTTP/1.1\r\nhost: gateway\r\n\r\n"
            )
            .await,
            answer
        );
        held.push(stream);
    }
}

#[tokio::test]
async fn half_sent_bodies_are_bounded_for_each_address() {
    let site = Site::embedded().behind_proxy();
    let gateway = site.start().await;
    let start = format!(
        "POST /v1/auth/guest HTTP/1.1\r\nx-forwarded-for: {ABUSER}\r\ncontent-length: 131000\r\n\r\n"
    );
    let half_sent = start + &" ".repeat(130_000);
    let hold = async |_| status_line(&mut connect_from(1, &gateway).await, &half_sent).await;
    let holding: Vec<_> = (0..100).map(|attempt| Box::pin(hold(attempt))).collect();
    let (first_answer, _, _still_held) = futures_util::future::select_all(holding).await;
    // The refusal can be lost to the reset that follows it.
    assert!(
        ["HTTP/1.1 429", ""].contains(&&*first_answer),
        "{first_answer}"
    );

    let player = Client::new(&gateway).at(OTHER).new_guest().await;
    player
        .with("if-match", "*")
        .put(
            "/v1/me/data",
            json!({ "client": { "a": "x".repeat(60_000) } }),
        )
        .await
        .ok();
    Client::new(&gateway).at(ABUSER).new_guest().await;
}

#[tokio::test]
async fn a_forwarder_that_names_no_client_is_pointed_out() {
    log();
    let site = Site::embedded();
    let gateway = site.start().await;
    Client::new(&gateway)
        .with("host", "play.example.com")
        .new_guest()
        .await;
    until("the operator is warned", async || {
        log().contains("forwarded without X-Forwarded-For")
    })
    .await;
}

#[tokio::test]
async fn a_trusted_proxys_idle_connection_outlasts_a_clients() {
    let mut site = Site::embedded().behind_proxy();
    site.config.limits.client_timeout = std::time::Duration::from_secs(1);
    let gateway = site.start().await;
    let mut proxy = connect_from(1, &gateway).await;
    for _ in 0..2 {
        assert_eq!(
            status_line(&mut connect_from(2, &gateway).await, "").await,
            ""
        );
    }
    assert_eq!(
        status_line(&mut proxy, "GET /healthz HTTP/1.1\r\nhost: gateway\r\n\r\n").await,
        "HTTP/1.1 200"
    );
}
