//! Pages of boards, seasons, and the removal of scores.

use std::time::Duration;

use serde_json::{Value, json};
use tickwire_proto::MatchResult;

use crate::support::{Client, MockServer, Site, mode, on_each_store, race, until};

on_each_store!(
    ranks_hold_across_pages_and_around_a_player,
    ranks_on_a_large_board_are_exact_before_and_after_its_marks_move,
    a_season_starts_empty_and_keeps_the_past_and_its_late_results,
    a_scheduled_season_starts_by_itself_and_plans_the_next,
);

async fn board(client: &Client, query: &str) -> Value {
    let path = format!("/v1/leaderboards/kart?{query}");
    client.get(&path).await.ok()["boards"][0].clone()
}

/// Each entry's rank and name.
fn rows(board: &Value) -> Vec<String> {
    let entries = board["entries"].as_array().unwrap().iter();
    entries
        .map(|entry| format!("{} {}", entry["rank"], entry["name"].as_str().unwrap()))
        .collect()
}

async fn ranks_hold_across_pages_and_around_a_player(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 8)]).await;
    let admin = Client::admin(&gateway);
    let [cheat, a, b, c, d, e, f, stranger] = Client::guests(&gateway).await;
    let ban = format!("/admin/v1/players/{}/ban", cheat.id());
    admin.put(&ban, json!({ "reason": "Shortcut" })).await.ok();
    let times = [
        (&cheat, "cheat", 1.0),
        (&a, "a", 50.0),
        (&b, "b", 60.1),
        (&c, "c", 60.1),
        (&d, "d", 60.1),
        (&e, "e", 70.0),
        (&f, "f", 80.0),
    ];
    server.submit(race("race", &times)).await;

    let mut pages = Vec::new();
    let mut cursor = Some(String::new());
    while let Some(after) = cursor {
        let page = board(&a, &format!("limit=3&cursor={after}")).await;
        pages.push(rows(&page));
        cursor = page["next_cursor"].as_str().map(Into::into);
    }
    assert_eq!(pages, [["1 a", "2 b", "2 c"], ["2 d", "5 e", "6 f"]]);

    let around =
        async |player: &Client| rows(&board(&a, &format!("limit=3&around={}", player.id())).await);
    assert_eq!(around(&a).await, ["1 a", "2 b", "2 c"]);
    assert_eq!(around(&d).await, ["2 c", "2 d", "5 e"]);
    assert_eq!(around(&f).await, ["2 d", "5 e", "6 f"]);
    assert!(around(&cheat).await.is_empty() && around(&stranger).await.is_empty());

    admin.delete(&ban).await.ok();
    assert_eq!(around(&f).await, ["3 d", "6 e", "7 f"]);
    let scores = format!("/admin/v1/players/{}/scores", cheat.id());
    admin
        .delete(&format!("{scores}?bord=oval"))
        .await
        .fails(400, "invalid_request");
    admin.delete(&format!("{scores}?mode=")).await.ok();
    admin.delete(&format!("{scores}?board=oval")).await.ok();
    assert_eq!(around(&a).await, ["1 cheat", "2 a", "3 b"]);
    admin.delete(&scores).await.ok();
    // A repeat of the result does not bring the score back.
    server.submit(race("race", &times)).await;
    assert_eq!(around(&a).await, ["1 a", "2 b", "2 c"]);

    for query in ["cursor=x", "around=me", "season=1.5"] {
        let path = format!("/v1/leaderboards/kart?{query}");
        a.get(&path).await.fails(400, "invalid_request");
    }
}

const CROWD: i64 = 20_000;

fn crowd_id(number: i64) -> String {
    format!("00000000-0000-7000-8000-{}", 100_000_000_000 + number)
}

/// Compares ranks across the board with a plain count.
async fn assert_ranks_are_exact(site: &Site, client: &Client) {
    for number in (1..CROWD).step_by(2_310) {
        let page = board(client, &format!("limit=3&around={}", crowd_id(number))).await;
        let entries = page["entries"].as_array().unwrap();
        assert_eq!(entries.len(), 3);
        for entry in entries {
            let better = format!(
                "SELECT COUNT(*) FROM scores JOIN players ON id = player_id WHERE ban_reason IS NULL AND score < {}",
                entry["score"]
            );
            assert_eq!(entry["rank"], site.count(&better).await + 1);
        }
    }
}

async fn ranks_on_a_large_board_are_exact_before_and_after_its_marks_move(site: Site) {
    site.start().await.shutdown().await;
    // A quarter of the scores are equal, and the rest come in pairs.
    site.execute(format!(
        "INSERT INTO boards VALUES ('kart', 'ring', 1);
         INSERT INTO players (id, created_at)
         WITH RECURSIVE crowd (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM crowd WHERE n < {CROWD})
         SELECT '00000000-0000-7000-8000-' || (100000000000 + n), n FROM crowd;
         INSERT INTO scores (player_id, mode, board, name, score, sort_key, match_id, achieved_at)
         SELECT id, 'kart', 'ring', '', time, time, '', 0 FROM (
             SELECT id, CASE WHEN created_at % 4 = 0 THEN 2000 ELSE created_at / 2 END AS time FROM players
         ) AS times"
    ))
    .await;
    let settle = async || {
        let gateway = site.start().await;
        let is_folded = async || site.count("SELECT COUNT(*) FROM score_changes").await == 0;
        until("the log is folded", is_folded).await;
        gateway
    };
    let gateway = settle().await;
    assert_eq!(site.count("SELECT COUNT(*) FROM score_marks").await, 2);
    assert_ranks_are_exact(&site, &Client::new(&gateway)).await;

    site.execute(
        "UPDATE scores SET score = score / 3, sort_key = sort_key / 3 WHERE player_id LIKE '%7';
         DELETE FROM scores WHERE player_id LIKE '%02';
         DELETE FROM players WHERE id LIKE '%004';
         UPDATE players SET ban_reason = 'Cheat' WHERE id LIKE '%55'",
    )
    .await;
    assert_ranks_are_exact(&site, &Client::new(&gateway)).await;
    gateway.shutdown().await;
    assert_ranks_are_exact(&site, &Client::new(&settle().await)).await;
}

async fn a_season_starts_empty_and_keeps_the_past_and_its_late_results(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 8)]).await;
    let admin = Client::admin(&gateway);
    let [ana, ben] = Client::guests(&gateway).await;
    let earlier = |result: MatchResult| MatchResult {
        ended_at_unix_ms: result.ended_at_unix_ms - 1_000,
        ..result
    };
    server
        .submit(earlier(race("first", &[(&ana, "Ana", 60.0)])))
        .await;
    let late = earlier(race("late", &[(&ben, "Ben", 50.0)]));

    let seasons = "/admin/v1/leaderboards/kart/seasons";
    assert_eq!(admin.post(seasons, json!({})).await.ok()["season"], 2);
    assert_eq!(
        admin.post(seasons, json!({ "season": 2 })).await.ok()["season"],
        2
    );
    admin
        .post(seasons, json!({ "season": 7 }))
        .await
        .fails(400, "invalid_request");
    admin
        .post("/admin/v1/leaderboards/cart/seasons", json!({}))
        .await
        .fails(404, "unknown_mode");
    let fresh = board(&ana, "").await;
    assert_eq!(
        (&fresh["season"], &fresh["entries"]),
        (&json!(2), &json!([]))
    );

    server.submit(late).await;
    server.submit(race("second", &[(&ana, "Ana", 90.0)])).await;
    assert_eq!(rows(&board(&ana, "").await), ["1 Ana"]);
    let past = board(&ana, "season=1&limit=1").await;
    assert_eq!(rows(&past), ["1 Ben"]);
    let rest = format!("cursor={}", past["next_cursor"].as_str().unwrap());
    assert_eq!(rows(&board(&ana, &rest).await), ["2 Ana"]);
    ana.get("/v1/leaderboards/kart?season=3")
        .await
        .fails(404, "not_found");

    let player = format!("/admin/v1/players/{}", ana.id());
    assert_eq!(admin.get(&player).await.column("scores", "season"), [2, 1]);
    admin
        .delete(&format!("{player}/scores?mode=kart&season=2"))
        .await
        .ok();
    assert_eq!(admin.get(&player).await.column("scores", "season"), [1]);
    let matches = admin.get("/admin/v1/matches?mode=kart&limit=1").await.ok();
    assert_eq!(matches.column("matches", "id"), ["second"]);
    assert_eq!(
        admin
            .get("/admin/v1/matches/late")
            .await
            .column("players", "name"),
        ["Ben"]
    );
}

async fn a_scheduled_season_starts_by_itself_and_plans_the_next(site: Site) {
    let gateway = site.start().await;
    let _server = MockServer::start(&gateway, 10, [mode("kart", 1, 8)]).await;
    let admin = Client::admin(&gateway);
    let soon = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 3).unwrap();
    let schedule = "/admin/v1/leaderboards/kart/schedule";
    admin
        .put(schedule, json!({ "starts_at": soon, "every": "1 week" }))
        .await
        .ok();
    let season = async |client: &Client| client.get("/v1/leaderboards/kart").await.ok();
    until("the season starts", async || {
        season(&admin).await["season"] == 2
    })
    .await;
    assert!(jiff::Timestamp::now() >= soon);

    // A gateway plans as it starts, and each minute after.
    let second = site.start().await;
    let next = json!(soon + Duration::from_hours(7 * 24));
    until("the next is planned", async || {
        season(&admin).await["ends_at"] == next
    })
    .await;
    drop(second);
    admin
        .post("/admin/v1/leaderboards/kart/seasons", json!({}))
        .await
        .ok();
    let by_hand = season(&admin).await;
    assert_eq!(
        (&by_hand["season"], &by_hand["ends_at"]),
        (&json!(3), &next)
    );
    admin.delete(schedule).await.ok();
    assert_eq!(season(&admin).await["ends_at"], Value::Null);
}
