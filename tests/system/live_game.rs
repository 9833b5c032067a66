//! What the client gets of a live game: maintenance, seasons and an export.

use reqwest::Method;
use serde_json::{Value, json};
use tickwire::client::net::{BoardQuery, EndReason, Join, Login};

use crate::harness::*;

#[test]
fn maintenance_ends_a_join_with_its_message_and_stops_bots() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let closed = json!({ "maintenance": { "message": "Back at noon" } });
    cluster
        .admin()
        .call(Method::PUT, "/admin/v1/settings", closed)
        .unwrap();

    let endless = Join::mode("horde").patience(std::time::Duration::MAX);
    let ending = Player::guest(&cluster, endless).until_ended();
    assert_eq!(ending, EndReason::Maintenance("Back at noon".into()));
    let output = cluster.bots("--players 1 --seconds 600").output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert!(
        complaint.contains("no bot was admitted: closed for maintenance: Back at noon"),
        "{complaint}"
    );
}

#[test]
fn a_past_season_is_read_in_pages_and_around_a_player() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[modes.horde]\nmin_players = 3\ntime_limit = '2s'",
        ..Setup::default()
    });
    json_of(&mut cluster.bots("--players 3 --seconds 120 --one-match"));
    let client = cluster.client(Login::guest());
    let read = |query: BoardQuery| client.query_leaderboards(query).wait().unwrap();
    let horde = || BoardQuery::mode("horde");
    wait_until("the scores are stored", || !read(horde()).boards.is_empty());
    let seasons = "/admin/v1/leaderboards/horde/seasons";
    cluster
        .admin()
        .call(Method::POST, seasons, json!({}))
        .unwrap();

    let current = read(horde());
    assert_eq!(current.season, 2);
    assert_eq!(current.boards[0].entries, []);
    let top = read(horde().board("score").season(1).limit(2))
        .boards
        .remove(0);
    let rest = read(horde().cursor(top.next_cursor.unwrap()))
        .boards
        .remove(0);
    assert_eq!(
        (rest.season, rest.entries.len(), rest.next_cursor),
        (1, 1, None)
    );
    let last = &rest.entries[0];
    let near = read(horde().season(1).around(&last.player_id).limit(2));
    assert_eq!(
        near.boards[0].entries,
        [top.entries[1].clone(), last.clone()]
    );
}

#[test]
fn a_player_exports_their_own_account() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let client = cluster.client(Login::register("Ana", "a long password"));
    let saved = json!({ "motto": "<b>\"bold\"</b>", "gold": i64::MAX });
    client.save_data(0, saved.clone()).wait().unwrap();

    let export: Value = serde_json::from_str(&client.export_account().wait().unwrap()).unwrap();
    assert_eq!(export["name"], "Ana");
    assert_eq!(export["data"]["client"], saved);
}
