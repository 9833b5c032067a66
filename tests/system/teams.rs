//! Parties, teams and spectators, from the queue to the ratings.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};
use tickwire::client::net::{EndReason, ErrorCode, Join, Status};
use tickwire::room::TeamId;

use crate::harness::*;

const CONFIG: &str = r#"
[modes.horde]
teams = [2, 2]
min_players = 4
max_spectators = 1

[modes.arena]
min_players = 6
time_limit = "4s"

[modes.relay]
"#;

fn start() -> Cluster {
    Cluster::start(Setup {
        config: CONFIG,
        ..Setup::default()
    })
}

fn ask(player: &Api, request: Value) -> Option<Value> {
    player.call(Method::POST, "/v1/admission", request)
}

#[test]
fn a_party_gets_one_team_and_a_latecomer_the_one_that_is_short() {
    let _machine = share_the_machine();
    let cluster = start();
    let [ana, ben, cai, dee, eve] = [(); 5].map(|()| cluster.admin().as_new_guest().unwrap());
    let party = ben.call(Method::POST, "/v1/party", json!({})).unwrap();
    let invitation = json!({ "code": party["code"] });
    cai.call(Method::POST, "/v1/party/join", invitation)
        .unwrap();
    let horde = json!({ "mode": "horde" });
    ask(&ana, horde.clone()).unwrap();
    ask(&ben, json!({ "mode": "horde", "party": true })).unwrap();
    ask(&cai, json!({ "party": true })).unwrap();
    ask(&dee, horde.clone()).unwrap();

    let team_of = |player: &Api| {
        wait_for("a seat", || {
            player.get("/v1/admission?wait=5")?["team"].as_u64()
        })
    };
    let teams = [&ana, &ben, &cai, &dee].map(team_of);
    assert!(teams == [0, 1, 1, 0] || teams == [1, 0, 0, 1], "{teams:?}");

    cai.call(Method::DELETE, "/v1/admission", Value::Null)
        .unwrap();
    let code = &ana.get("/v1/admission").unwrap()["room_code"];
    let choosing = json!({ "room_code": code, "team": teams[0] });
    assert_eq!(ask(&eve, choosing), None, "nobody chooses in a public room");
    ask(&eve, horde).unwrap();
    assert_eq!(team_of(&eve), teams[2]);
}

#[test]
fn one_who_cannot_go_back_to_their_team_keeps_nobody_else_out() {
    let _machine = share_the_machine();
    let cluster = start();
    let mut players = [(); 4].map(|()| Player::guest(&cluster, Join::mode("horde")));
    players.iter_mut().for_each(Player::fight);
    play_until(players.each_mut(), "the match has begun", |players| {
        players.iter().all(|player| player.match_id().is_some())
    });
    players.sort_by_key(|player| player.world().team());
    let [red, _, blue, _] = &mut players;
    let newcomer = || {
        let newcomer = cluster.admin().as_new_guest().unwrap();
        ask(&newcomer, json!({ "mode": "horde" })).unwrap();
        wait_for("a seat", || {
            newcomer.get("/v1/admission?wait=5")?["team"].as_u64()
        })
    };
    red.session.leave();
    red.until_ended();
    assert_eq!(newcomer(), 0);
    red.join(Join::mode("horde"));
    red.until("they wait", |red| {
        matches!(red.session.status(), Status::Queued { .. })
    });
    blue.session.leave();
    blue.until_ended();
    assert_eq!(newcomer(), 1);
}

#[test]
fn a_spectator_watches_a_full_room_until_its_players_leave() {
    let _machine = share_the_machine();
    let cluster = start();
    let mut ana = Player::seated(&cluster, Join::private("horde").team(TeamId(1)));
    let code = ana.room_code();
    let others = [(); 3].map(|()| cluster.admin().as_new_guest().unwrap());
    for other in &others {
        ask(other, json!({ "room_code": code })).unwrap();
    }
    let mut watcher = Player::seated(&cluster, Join::spectate(&code));
    play_until(
        [&mut ana, &mut watcher],
        "each sees the other",
        |[ana, watcher]| {
            ana.world().spectators().count() == 1 && watcher.world().entities().count() > 0
        },
    );
    let teams = watcher.world().players().map(|player| player.team);
    assert_eq!(Vec::from_iter(teams), [Some(TeamId(1))]);
    let room = cluster.admin().rooms().unwrap().remove(0);
    let counts = ["players", "reserved", "spectators"].map(|count| &room[count]);
    assert_eq!(counts, [1, 3, 1]);

    let no_seat = |join| match Player::guest(&cluster, join).until_ended() {
        EndReason::NotAdmitted(error) => error.code() == Some(ErrorCode::RoomFull),
        _ => false,
    };
    assert!(no_seat(Join::spectate(&code)));
    let host = cluster.admin().as_new_guest().unwrap();
    let unwatched = ask(&host, json!({ "mode": "relay" })).unwrap();
    assert!(no_seat(Join::spectate(
        unwatched["room_code"].as_str().unwrap()
    )));

    for other in &others {
        other
            .call(Method::DELETE, "/v1/admission", Value::Null)
            .unwrap();
    }
    ana.session.leave();
    ana.until_ended();
    assert_eq!(watcher.until_ended().label(), "room_closed");
}

#[test]
fn bots_come_as_parties_and_their_match_is_stored_by_team() {
    let _machine = share_the_machine();
    let cluster = start();
    let mut bots = cluster.bots("--mode arena --players 6 --party-size 3 --one-match --seconds 60");
    assert_eq!(
        json_of(bots.args(["--options", r#"{"kit":"away"}"#]))["admitted"],
        6
    );

    let played = wait_for("the match", || {
        let page = cluster.admin().get("/admin/v1/matches")?;
        let matches = page["matches"].as_array()?;
        matches
            .iter()
            .find(|it| it["ending"] == "finished")
            .cloned()
    });
    let bots_on = |team: u64| {
        let players = played["players"].as_array().unwrap().iter();
        let team = players.filter(|player| player["team"] == team);
        Vec::from_iter(BTreeSet::from_iter(
            team.map(|player| player["name"].as_str().unwrap()),
        ))
        .join(", ")
    };
    assert_eq!(
        BTreeSet::from([bots_on(0), bots_on(1)]),
        ["Bot 1, Bot 2, Bot 3", "Bot 4, Bot 5, Bot 6"]
            .map(String::from)
            .into()
    );
}
