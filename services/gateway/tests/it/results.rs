//! Match results and what follows from them.

use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::Connection;
use tickwire_proto::{
    DataChange, MatchEnding, MatchResult, PlayerResult, SubmitResultRequest, data_change::Operation,
};

use crate::support::{Client, MockServer, Site, cluster_call, mode, on_each_store, until};

on_each_store!(
    a_result_delivered_three_times_counts_once,
    a_late_result_never_wipes_out_newer_progress,
    history_comes_in_pages_newest_first,
    a_leaderboard_keeps_each_players_best,
    ratings_follow_finished_verified_matches_and_reach_the_room,
    a_team_is_rated_as_one_and_walking_out_loses,
    one_odd_player_does_not_cost_the_others_their_result,
);

fn result(id: &str, ended_at_s: i64, players: impl Into<Vec<PlayerResult>>) -> MatchResult {
    MatchResult {
        match_id: id.into(),
        mode: "kart".into(),
        ended_at_unix_ms: ended_at_s * 1_000,
        ending: MatchEnding::Finished.into(),
        players: players.into(),
        ..Default::default()
    }
}

fn part(player: &Client, rank: u32, score: f64) -> PlayerResult {
    PlayerResult {
        player_id: player.id().into(),
        name: "Racer".into(),
        rank,
        score: Some(score),
        ..Default::default()
    }
}

fn earning(
    player: &Client,
    changes: impl IntoIterator<Item = (&'static str, Operation)>,
) -> PlayerResult {
    let changes = changes.into_iter().map(|(key, operation)| DataChange {
        key: key.into(),
        operation: Some(operation),
        ..Default::default()
    });
    PlayerResult {
        changes: changes.collect(),
        ..part(player, 0, 0.0)
    }
}

async fn try_submit(server: &MockServer, result: MatchResult) -> Result<(), tonic::Code> {
    let request = cluster_call(SubmitResultRequest {
        result: Some(result),
    });
    server
        .gateway()
        .submit_result(request)
        .await
        .map(drop)
        .map_err(|status| status.code())
}

async fn a_result_delivered_three_times_counts_once(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 4)]).await;
    let [ana, ben] = Client::guests(&gateway).await;
    let xp = |player| earning(player, [("xp", Operation::Add(50))]);
    let deliveries = [
        result("one", 10, [xp(&ana), xp(&ben)]),
        result("two", 20, [xp(&ben), xp(&ana)]),
    ];
    join_all(
        deliveries
            .iter()
            .cycle()
            .take(6)
            .map(|result| server.submit(result.clone())),
    )
    .await;

    assert_eq!(
        ana.get("/v1/me/data").await.body,
        json!({ "version": 2, "client": {}, "server": { "xp": 100 } })
    );
    assert_eq!(
        ben.get("/v1/me/matches").await.column("matches", "id"),
        ["two", "one"]
    );
    assert_eq!(
        server
            .connect(&ana.play("kart").await)
            .await
            .server_data_json,
        r#"{"xp":100}"#
    );
}

async fn a_late_result_never_wipes_out_newer_progress(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let ana = Client::guest(&gateway).await;
    let progress = |level, weapon: &str| {
        let weapon = Operation::SetJson(json!(weapon).to_string());
        [earning(
            &ana,
            [
                ("xp", Operation::Add(5)),
                ("level", Operation::AtLeast(level)),
                ("weapon", weapon),
            ],
        )]
    };
    server
        .submit(result("newer", 20, progress(7, "rifle")))
        .await;
    server
        .submit(result("older", 10, progress(3, "stick")))
        .await;
    assert_eq!(
        ana.get("/v1/me/data").await["server"],
        json!({ "xp": 10, "level": 7, "weapon": "rifle" })
    );
}

async fn history_comes_in_pages_newest_first(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let [ana, ben] = Client::guests(&gateway).await;
    for (id, ended_at_s) in [("a", 1), ("b", 2), ("c", 2), ("d", 3)] {
        let players = [
            part(&ana, 0, 1.0),
            PlayerResult {
                stats_json: r#"{"laps":3}"#.into(),
                ..part(&ben, 1, 2.5)
            },
        ];
        server.submit(result(id, ended_at_s, players)).await;
    }
    let first = ana.get("/v1/me/matches?limit=2").await.ok();
    let second = ana
        .get(&format!(
            "/v1/me/matches?limit=2&cursor={}",
            first.text("next_cursor")
        ))
        .await
        .ok();
    assert_eq!(
        [
            first.column("matches", "id"),
            second.column("matches", "id")
        ],
        [["d", "c"], ["b", "a"]]
    );
    assert_eq!(second["next_cursor"], Value::Null);

    let oldest = &second["matches"][1];
    assert_eq!(
        (&oldest["ended_at"], &oldest["ending"]),
        (&json!("1970-01-01T00:00:01Z"), &json!("finished"))
    );
    let winner = json!({ "player_id": ben.id(), "name": "Racer", "name_is_registered": false, "rank": 1, "score": 2.5, "stats": { "laps": 3 }, "team": null, "walked_out": false });
    assert_eq!(
        (&oldest["players"][0], &oldest["players"][1]["rank"]),
        (&winner, &Value::Null)
    );
}

async fn a_leaderboard_keeps_each_players_best(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let [ana, ben, cat] = Client::guests(&gateway).await;
    let times = |result| MatchResult {
        board: "ring".into(),
        lower_is_better: true,
        ..result
    };
    let points = |result| MatchResult {
        board: "stunts".into(),
        ..result
    };
    server
        .submit(times(result(
            "1",
            1,
            [
                part(&ana, 1, 61.5),
                part(&ben, 2, 62.0),
                part(&cat, 3, 70.0),
            ],
        )))
        .await;
    server
        .submit(times(result(
            "2",
            2,
            [
                part(&ben, 1, 60.001),
                part(&cat, 2, 61.5),
                part(&ana, 3, 65.0),
            ],
        )))
        .await;
    server
        .submit(times(MatchResult {
            unverified: true,
            ..result("3", 3, [part(&cat, 1, 1.0)])
        }))
        .await;
    server
        .submit(points(result(
            "4",
            4,
            [part(&ana, 2, 10.0), part(&ben, 1, 20.0)],
        )))
        .await;

    let standings = async |query: &str| {
        let reply = Client::new(&gateway)
            .get(&format!("/v1/leaderboards/kart{query}"))
            .await
            .ok();
        let entries = reply
            .column("boards", "entries")
            .into_iter()
            .flat_map(|list| list.as_array().unwrap().clone());
        entries
            .map(|entry| json!([entry["rank"], entry["player_id"], entry["score"]]))
            .collect::<Value>()
    };
    let ring = json!([
        [1, ben.id(), 60.001],
        [2, ana.id(), 61.5],
        [2, cat.id(), 61.5]
    ]);
    assert_eq!(standings("?board=ring").await, ring);
    assert_eq!(
        standings("?limit=1").await,
        json!([[1, ben.id(), 60.001], [1, ben.id(), 20.0]])
    );

    ben.delete("/v1/me").await.ok();
    assert_eq!(
        standings("?board=stunts").await,
        json!([[1, ana.id(), 10.0]])
    );
}

async fn ratings_follow_finished_verified_matches_and_reach_the_room(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 4)]).await;
    let [ana, ben] = Client::guests(&gateway).await;
    let duel = |id| result(id, 1, [part(&ana, 1, 0.0), part(&ben, 2, 0.0)]);
    server
        .submit(MatchResult {
            unverified: true,
            ..duel("claimed")
        })
        .await;
    server
        .submit(MatchResult {
            ending: MatchEnding::Interrupted.into(),
            ..duel("cut short")
        })
        .await;
    server
        .submit(result("co-op", 1, [part(&ana, 1, 0.0), part(&ben, 1, 0.0)]))
        .await;
    assert_eq!(ana.get("/v1/me").await["ratings"], json!([]));

    let rating = async |player: &Client| {
        player.get("/v1/me").await["ratings"][0]["rating"]
            .as_f64()
            .unwrap()
    };
    server.submit(duel("first")).await;
    let after_one = rating(&ana).await;
    server.submit(duel("second")).await;
    let (winner, loser) = (rating(&ana).await, rating(&ben).await);
    assert!(loser < 1_500.0 && 1_500.0 < after_one && after_one < winner);

    let room = ana.play("kart").await;
    assert_eq!(
        server.state().rooms[room.text("room_id")].seats[ana.id()].rating,
        winner as f32
    );
}

async fn a_team_is_rated_as_one_and_walking_out_loses(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let players: [Client; 4] = Client::guests(&gateway).await;
    let parts = |teams: [Option<u32>; 4], ranks: [u32; 4]| {
        [0, 1, 2, 3].map(|index| PlayerResult {
            team: teams[index],
            walked_out: index == 1,
            ..part(&players[index], ranks[index], 0.0)
        })
    };
    let cooperative = parts([None; 4], [1; 4]);
    server.submit(result("co-op", 1, cooperative)).await;
    let among_friends = MatchResult {
        unrated: true,
        ..result("private", 1, parts([None; 4], [1, 2, 3, 4]))
    };
    server.submit(among_friends).await;
    assert_eq!(players[1].get("/v1/me").await["ratings"], json!([]));

    let pairs = parts([0, 0, 1, 1].map(Some), [1, 1, 2, 2]);
    server.submit(result("pairs", 2, pairs)).await;
    for (player, has_won) in players.iter().zip([true, false, false, false]) {
        let rating = player.get("/v1/me").await["ratings"][0]["rating"].as_f64();
        assert_eq!(rating.unwrap() > 1_500.0, has_won);
    }
    let history = players[1].get("/v1/me/matches").await;
    let mut rows = history["matches"][0]["players"].as_array().unwrap().iter();
    let own = rows
        .find(|row| row["player_id"] == players[1].id())
        .unwrap();
    assert_eq!(
        (&own["team"], &own["walked_out"]),
        (&json!(0), &json!(true))
    );
}

async fn one_odd_player_does_not_cost_the_others_their_result(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let [ana, odd, deleted] = Client::guests(&gateway).await;
    deleted.delete("/v1/me").await.ok();
    let broken = earning(
        &odd,
        [
            ("bad", Operation::SetJson("{".into())),
            ("xp", Operation::Add(1)),
        ],
    );
    let players = [
        part(&ana, 1, 5.0),
        part(&deleted, 2, 4.0),
        PlayerResult {
            player_id: "a bot".into(),
            ..Default::default()
        },
        PlayerResult {
            name: "nul\0".into(),
            score: Some(f64::NAN),
            stats_json: "[".into(),
            ..broken
        },
    ];
    let summary_json = format!(r#"{{"a":{}{}}}"#, "[".repeat(125), "]".repeat(125));
    server
        .submit(MatchResult {
            board: "ring\0\n".into(),
            summary_json,
            ..result("odd", i64::MAX / 1_000, players)
        })
        .await;
    server
        .submit(result("plain", 1, [part(&odd, 1, 5.0)]))
        .await;

    assert_eq!(odd.get("/v1/me/data").await["server"], json!({ "xp": 1 }));
    assert_eq!(
        ana.get("/v1/me/matches").await["matches"][0]["players"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        try_submit(&server, result("", 1, [])).await,
        Err(tonic::Code::InvalidArgument)
    );
}

#[tokio::test]
async fn a_result_that_takes_longer_than_its_deadline_is_still_stored() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let ana = Client::guest(&gateway).await;
    let stranger = |_| PlayerResult {
        player_id: uuid::Uuid::new_v4().to_string(),
        ..Default::default()
    };
    let large = result(
        "large",
        1,
        (0..2_000)
            .map(stranger)
            .chain([part(&ana, 1, 1.0)])
            .collect::<Vec<_>>(),
    );
    let is_stored = async || {
        let mut request = cluster_call(SubmitResultRequest {
            result: Some(large.clone()),
        });
        request.set_timeout(std::time::Duration::from_millis(50));
        let _late = server.gateway().submit_result(request).await;
        ana.get("/v1/me/matches").await["matches"][0]["id"] == "large"
    };
    until("the result is stored", is_stored).await;
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_backlog_of_results_leaves_connections_for_logins() {
    let site = Site::on_servers().await;
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let mut blocker = sqlx::PgConnection::connect(site.config.database.expose())
        .await
        .unwrap();
    sqlx::raw_sql("BEGIN; LOCK TABLE matches")
        .execute(&mut blocker)
        .await
        .unwrap();

    let mut most_waiting = 0;
    until("a result is waiting for the lock", async || {
        for number in 0..8 {
            let mut request = cluster_call(SubmitResultRequest { result: Some(result(&number.to_string(), 1, [])) });
            request.set_timeout(std::time::Duration::from_millis(50));
            server.gateway().submit_result(request).await.unwrap_err();
        }
        let waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'matches'::regclass AND NOT granted
                       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        most_waiting = sqlx::query_scalar(waiting).fetch_one(&mut blocker).await.unwrap();
        most_waiting > 0_i64
    })
    .await;
    assert!(
        most_waiting < site.config.database_connections.into(),
        "{most_waiting} connections are taken"
    );
    Client::guest(&gateway).await;
}
