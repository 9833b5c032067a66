//! Redis and PostgreSQL fail, forget and fail over.

use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};
use tickwire_gateway::Gateway;

use crate::support::{Certificate, Client, MockServer, RedisProcess, Site, mode, until};

fn horde() -> Value {
    json!({ "mode": "horde" })
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn after_a_flush_seats_codes_and_places_come_back() {
    let redis = RedisProcess::start().await;
    let site = Site::on_own_redis(&redis);
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 1, [mode("horde", 1, 4)]).await;
    let [host, early, late] = Client::guests(&gateway).await;
    let room = host
        .admit(json!({ "mode": "horde", "private": true }))
        .await;
    let seat = server.connect(&room).await;
    let notes = [
        early.ask(horde()).await.waiting_at(1),
        late.ask(horde()).await.waiting_at(2),
    ];

    let (parked, _) = tokio::join!(early.get("/v1/admission?wait=25"), async {
        redis.run::<()>("FLUSHALL").await.unwrap();
    });
    parked.fails(404, "no_admission");
    late.ask(json!({ "mode": "horde", "arrival": notes[1]["arrival"] }))
        .await
        .waiting_at(1);
    early
        .ask(json!({ "mode": "horde", "arrival": notes[0]["arrival"] }))
        .await
        .waiting_at(1);
    late.get("/v1/admission").await.waiting_at(2);

    until("the seat is known again", async || {
        host.get("/v1/admission").await.status == 200
    })
    .await;
    assert_eq!(
        server.connect(&host.play("horde").await).await.admission,
        seat.admission
    );
    assert_eq!(
        server.redeem(room.text("ticket"), 9).await,
        Err(tonic::Code::NotFound)
    );
    assert!(
        server.state().removals.is_empty(),
        "a missing record evicts nobody"
    );

    server.state().heartbeat.max_players = 10;
    let friend = Client::guest(&gateway).await;
    assert_eq!(
        friend
            .admit(json!({ "room_code": room["room_code"] }))
            .await["room_id"],
        room["room_id"]
    );
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_ticket_that_redis_revives_is_not_handed_out_again() {
    let redis = RedisProcess::start().await;
    let site = Site::on_own_redis(&redis);
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 1, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    let first = player.play("horde").await;
    server.connect(&first).await;

    let [key]: [String; 1] = redis.run("KEYS tickwire:ticket:*").await.unwrap();
    redis
        .run::<()>(&format!("SET {key} unspent"))
        .await
        .unwrap();
    assert_ne!(player.play("horde").await["ticket"], first["ticket"]);
    assert_eq!(
        server.redeem(first.text("ticket"), 9).await,
        Err(tonic::Code::NotFound)
    );
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_read_only_redis_gives_a_retryable_error_and_then_recovers() {
    let (redis, upstream) = (RedisProcess::start().await, RedisProcess::start().await);
    let site = Site::on_own_redis(&redis);
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;

    redis
        .run::<()>(&format!("REPLICAOF 127.0.0.1 {}", upstream.port))
        .await
        .unwrap();
    let well_before_a_request_times_out = std::time::Duration::from_secs(15);
    let answer = tokio::time::timeout(well_before_a_request_times_out, player.ask(horde())).await;
    answer.unwrap().fails(503, "unavailable");
    player.get("/readyz").await.fails(503, "unavailable");
    player.get("/healthz").await.ok();
    player.get("/v1/me/data").await.ok();

    redis.run::<()>("REPLICAOF NO ONE").await.unwrap();
    player.play("horde").await;
    player.get("/readyz").await.ok();
    assert!(Client::admin(&gateway).metric("store_errors_total").await >= 2.0);
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn redis_is_reached_with_a_password_over_tls() {
    let mut site = Site::embedded();
    let Certificate { file, key_file } = Certificate::new(&site.folder);
    let tls = format!("tls-cert-file {file:?}\ntls-key-file {key_file:?}\ntls-auth-clients no");
    let redis = RedisProcess::launch(&[], |port| {
        format!("port 0\ntls-port {port}\n{tls}\nrequirepass sesame")
    })
    .await;
    site.config.redis_ca_file = Some(file);

    site.config.redis = Some(format!("rediss://:barley@127.0.0.1:{}", redis.port).into());
    let refused = Gateway::start(site.config.clone()).await.unwrap_err();
    assert!(
        refused.setting() == "redis" && !refused.to_string().contains("barley"),
        "{refused}"
    );

    site.config.redis = Some(format!("rediss://:sesame@127.0.0.1:{}", redis.port).into());
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    server
        .connect(&Client::guest(&gateway).await.play("horde").await)
        .await;
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn play_goes_on_after_a_sentinel_failover() {
    let secured = "requirepass sesame\nmasterauth sesame\nrepl-diskless-sync-delay 0";
    let master = RedisProcess::launch(&[], |port| format!("port {port}\n{secured}")).await;
    let follow = format!("replicaof 127.0.0.1 {}", master.port);
    let replica =
        RedisProcess::launch(&[], |port| format!("port {port}\n{secured}\n{follow}")).await;
    let watch = [
        &format!("monitor main 127.0.0.1 {} 1", master.port),
        "auth-pass main sesame",
        "down-after-milliseconds main 3000",
        "failover-timeout main 5000",
    ];
    let watch = watch.map(|line| format!("sentinel {line}\n")).concat();
    let sentinel =
        RedisProcess::launch(&["--sentinel"], |port| format!("port {port}\n{watch}")).await;
    // This one knows no master, so the gateway must get past it.
    let ignorant = RedisProcess::launch(&["--sentinel"], |port| format!("port {port}")).await;

    let mut site = Site::embedded();
    site.config.redis = Some("redis://:sesame@main".into());
    site.config.redis_sentinels = vec![ignorant.url().into(), sentinel.url().into()];
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let [before, after] = Client::guests(&gateway).await;
    let seat = server.connect(&before.play("horde").await).await;

    let is_in_step = async || {
        let replicas: Vec<Vec<String>> = sentinel.run("SENTINEL REPLICAS main").await.unwrap();
        replicas
            .concat()
            .windows(2)
            .any(|pair| pair == ["master-link-status", "ok"])
    };
    until("the sentinel has a replica to promote", is_in_step).await;
    drop(master);

    server.connect(&after.play("horde").await).await;
    let (_, port): (String, u16) = sentinel
        .run("SENTINEL GET-MASTER-ADDR-BY-NAME main")
        .await
        .unwrap();
    assert_eq!(port, replica.port);
    until("the earlier seat is known", async || {
        before.get("/v1/admission").await.status == 200
    })
    .await;
    assert_eq!(
        server.connect(&before.play("horde").await).await.admission,
        seat.admission
    );
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_database_that_hangs_gives_a_retryable_error_and_spends_no_ticket() {
    let site = Site::on_servers().await;
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    let admitted = player.play("horde").await;

    let mut blocker = PgConnection::connect(site.config.database.expose())
        .await
        .unwrap();
    sqlx::raw_sql("BEGIN; LOCK TABLE players")
        .execute(&mut blocker)
        .await
        .unwrap();
    let (read, redeemed) = tokio::join!(
        player.get("/v1/me/data"),
        server.redeem(admitted.text("ticket"), 1)
    );
    read.fails(503, "unavailable");
    assert_eq!(redeemed, Err(tonic::Code::Unavailable));
    let waiting = "SELECT FROM pg_locks WHERE relation = 'players'::regclass AND NOT granted";
    until("PostgreSQL gives up too", async || {
        sqlx::query(waiting)
            .fetch_all(&mut blocker)
            .await
            .unwrap()
            .is_empty()
    })
    .await;

    blocker.close().await.unwrap();
    server.connect(&admitted).await;
    player.get("/v1/me/data").await.ok();
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_seat_that_a_quick_failover_forgot_comes_back() {
    let redis = RedisProcess::start().await;
    let site = Site::on_own_redis(&redis);
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    server.connect(&player.play("horde").await).await;
    let synced = format!("GET tickwire:synced:{}", server.id);
    until("the seats are reported", async || {
        redis
            .run::<String>(&synced)
            .await
            .is_ok_and(|mark| mark == "yes")
    })
    .await;

    redis
        .run::<()>(&format!("DEL tickwire:admission:{}", player.id()))
        .await
        .unwrap();
    redis.run::<()>("CLIENT KILL TYPE normal").await.unwrap();
    until("the seat is known again", async || {
        player.get("/v1/admission").await.status == 200
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_place_that_a_failover_revives_does_not_cost_its_player_their_seat() {
    let redis = RedisProcess::start().await;
    let site = Site::on_own_redis(&redis);
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 0, [mode("horde", 1, 4)]).await;
    let (player, admin) = (Client::guest(&gateway).await, Client::admin(&gateway));
    let record = format!("tickwire:admission:{}", player.id());
    player.ask(horde()).await.waiting_at(1);
    redis
        .run::<()>(&format!("COPY {record} earlier"))
        .await
        .unwrap();
    server.state().heartbeat.max_players = 10;
    let seat = server.connect(&player.play("horde").await).await;

    redis.run::<()>("CLIENT KILL TYPE normal").await.unwrap();
    until("the gateway has noticed", async || {
        admin.metric("store_errors_total").await > 0.0
    })
    .await;
    redis
        .run::<()>(&format!("COPY earlier {record} REPLACE"))
        .await
        .unwrap();
    redis
        .run::<()>(&format!("DEL tickwire:synced:{}", server.id))
        .await
        .unwrap();
    until("the player has a seat", async || {
        player.get("/v1/admission").await.status == 200
    })
    .await;
    assert_eq!(
        server.connect(&player.play("horde").await).await.admission,
        seat.admission
    );
}
