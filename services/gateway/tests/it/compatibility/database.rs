//! A database that a release wrote is opened whole.
//!
//! `NAME.sql` is a dump with rows in every table. `NAME.json` has what its players kept, and what
//! that release's API said of it.

use std::{path::Path, process::Command};

use serde_json::{Map, Value, json};
use tickwire_proto::{
    DataChange, Departure, MatchEnding, MatchResult, PlayerResult, SubmitResultRequest,
    data_change::Operation,
};

use super::{missing_fixture, read_json, releases};
use crate::support::{BACKEND_TOKEN, Client, MockServer, Site, cluster_call, until};

/// The start of the year 2200, for what would otherwise expire.
const FAR_FUTURE_MS: i64 = 7_258_118_400_000;

#[derive(Clone, Copy)]
enum Kind {
    Sqlite,
    Postgres,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Postgres => "postgres",
        }
    }

    async fn empty_site(self) -> Site {
        match self {
            Self::Postgres => Site::on_servers().await,
            Self::Sqlite => {
                let mut site = Site::embedded();
                site.config.database =
                    format!("sqlite:{}/old.db?mode=rwc", site.folder.path().display()).into();
                site
            }
        }
    }

    /// Plain statements that name no schema.
    fn dump(self, site: &Site) -> String {
        let run = |command: &mut Command| {
            let output = command.output().unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        let Self::Postgres = self else {
            return run(Command::new("sqlite3")
                .arg(site.folder.path().join("old.db"))
                .arg(".dump"));
        };
        let url = site.config.database.expose();
        let schema = url.rsplit("%3D").next().unwrap();
        let dump =
            run(Command::new("pg_dump").args(["--inserts", "--no-owner", "--schema", schema, url]));
        let preamble = ["--", "\\", "SET ", "SELECT ", "CREATE SCHEMA"];
        let is_kept =
            |line: &&str| !line.is_empty() && !preamble.iter().any(|start| line.starts_with(start));
        dump.lines()
            .filter(is_kept)
            .map(|line| line.replace(&format!("{schema}."), "") + "\n")
            .collect()
    }
}

#[tokio::test]
async fn each_releases_sqlite_file_is_opened_whole() {
    open_each_release(Kind::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn each_releases_postgres_database_is_opened_whole() {
    open_each_release(Kind::Postgres).await;
}

async fn open_each_release(kind: Kind) {
    let name = format!("{}.sql", kind.name());
    if let Some(path) = missing_fixture(&name) {
        write_fixture(kind, &path).await;
    }
    for release in releases() {
        open_fixture(kind, &release.join(&name)).await;
    }
}

async fn open_fixture(kind: Kind, path: &Path) {
    let (dump, record) = (
        std::fs::read_to_string(path).unwrap(),
        read_json(&path.with_extension("json")),
    );
    for rest in dump.split("CREATE TABLE ").skip(1) {
        let table = rest.split(' ').next().unwrap();
        assert!(
            dump.contains(&format!("INSERT INTO {table} ")),
            "{table} has no rows"
        );
    }
    let site = kind.empty_site().await;
    site.execute(dump).await;
    let gateway = site.start().await;

    let admin = Client::admin(&gateway);
    let replies = record["replies"].as_object().unwrap();
    let (boards, others): (Vec<_>, Vec<_>) = replies
        .iter()
        .partition(|(route, _)| route.contains("leaderboards"));
    for (route, then) in others {
        assert_holds(&admin.get(route).await.ok().body, then, route);
    }
    // A banned player's scores are kept, but not shown.
    for player in admin.get("/admin/v1/players").await.column("players", "id") {
        admin
            .delete(&format!(
                "/admin/v1/players/{}/ban",
                player.as_str().unwrap()
            ))
            .await
            .ok();
    }
    for (route, then) in boards {
        let now = admin.get(route).await.ok();
        assert_holds(&now.body, then, route);
        assert_eq!(now.column("boards", "season"), [1]);
    }
    until("a guest is found by the name in an old match", async || {
        let found = admin.get("/admin/v1/players?query=racer%202").await;
        found.column("players", "played_as") == ["Racer 2"]
    })
    .await;
    let backend = Client::new(&gateway).bearing(BACKEND_TOKEN);
    for (route, secret) in record["ways_in"].as_object().unwrap() {
        let player = backend.log_in(route, secret.clone()).await;
        assert_eq!(player.id(), record["player_id"], "{route}");
        let data = player.get("/v1/me/data").await.ok();
        let writer = player.with("if-match", data.headers["etag"].to_str().unwrap());
        assert_eq!(
            writer
                .put("/v1/me/data", json!({ "client": {} }))
                .await
                .ok()["server"]["xp"],
            50
        );
    }
}

/// A later version may add fields.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter()
                .for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place} > {key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter()
                .zip(then)
                .for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// Fills every table through the API.
async fn write_fixture(kind: Kind, path: &Path) {
    let site = kind.empty_site().await;
    let gateway = site.start().await;
    let (admin, backend) = (
        Client::admin(&gateway),
        Client::new(&gateway).bearing(BACKEND_TOKEN),
    );
    let device = json!({ "device_id": "the-device-of-this-fixture" });
    let password =
        json!({ "kind": "password", "name": "Ána", "password": "the password of this fixture" });
    let external = json!({ "provider": "steam", "external_id": "1234" });

    let ana = Client::new(&gateway)
        .log_in("/v1/auth/guest", device.clone())
        .await;
    let ben = Client::guest(&gateway).await;
    ana.post("/v1/me/identities", password.clone()).await.ok();
    backend
        .post(
            &format!("/backend/v1/players/{}/identities", ana.id()),
            external.clone(),
        )
        .await
        .ok();
    let refreshed = ana
        .post(
            "/v1/auth/refresh",
            json!({ "refresh_token": ana.tokens["refresh_token"] }),
        )
        .await
        .ok();
    ana.with("if-match", "\"0\"")
        .put("/v1/me/data", json!({ "client": { "hat": "red" } }))
        .await
        .ok();
    let ban = json!({ "reason": "Speed hack", "until": "2200-01-01T00:00:00Z" });
    admin
        .put(&format!("/admin/v1/players/{}/ban", ben.id()), ban)
        .await
        .ok();
    admin
        .put("/admin/v1/settings", json!({ "player_cap": 500 }))
        .await
        .ok();

    let server = MockServer::start(&gateway, 10, []).await;
    let result = Some(race([&ana, &ben]));
    server
        .gateway()
        .submit_result(cluster_call(SubmitResultRequest { result }))
        .await
        .unwrap();
    server.state().heartbeat.departures.push(Departure {
        player_id: ana.id().into(),
        room_id: "room".into(),
        reason: "connection_lost".into(),
        at_unix_ms: FAR_FUTURE_MS,
        ..Default::default()
    });
    let [anas, bens] = [&ana, &ben].map(|player| format!("/admin/v1/players/{}", player.id()));
    until("the disconnect is saved", async || {
        admin.get(&anas).await["disconnects"] != json!([])
    })
    .await;

    let mut replies = Map::new();
    let lists = [
        "/admin/v1/players",
        "/admin/v1/settings",
        "/admin/v1/audit",
        "/v1/leaderboards/kart",
    ];
    for route in lists
        .map(String::from)
        .into_iter()
        .chain([format!("{anas}/matches"), anas, bens])
    {
        replies.insert(route.clone(), admin.get(&route).await.ok().body);
    }
    drop(server);
    gateway.shutdown().await;
    site.execute(format!("UPDATE logins SET expires_at = {FAR_FUTURE_MS}000"))
        .await;

    let ways_in = json!({
        "/v1/auth/guest": device,
        "/v1/auth/login": password,
        "/v1/auth/refresh": { "refresh_token": refreshed["refresh_token"] },
        "/backend/v1/login": external,
    });
    let record = json!({ "player_id": ana.id(), "ways_in": ways_in, "replies": replies });
    std::fs::write(path.with_extension("json"), format!("{record:#}\n")).unwrap();
    std::fs::write(path, kind.dump(&site)).unwrap();
}

fn race(players: [&Client; 2]) -> MatchResult {
    let part = |(rank, player): (u32, &Client)| PlayerResult {
        player_id: player.id().into(),
        name: format!("Racer {rank}"),
        rank,
        score: Some(60.5 + f64::from(rank)),
        stats_json: r#"{"laps":3}"#.into(),
        changes: vec![DataChange {
            key: "xp".into(),
            operation: Some(Operation::Add(50)),
            ..Default::default()
        }],
        ..Default::default()
    };
    MatchResult {
        match_id: "race".into(),
        room_id: "room".into(),
        mode: "kart".into(),
        map: "ring".into(),
        started_at_unix_ms: 1_700_000_000_000,
        ended_at_unix_ms: 1_700_000_070_000,
        ending: MatchEnding::Finished.into(),
        summary_json: r#"{"weather":"dry"}"#.into(),
        board: "ring".into(),
        lower_is_better: true,
        players: (1..).zip(players).map(part).collect(),
        ..Default::default()
    }
}
