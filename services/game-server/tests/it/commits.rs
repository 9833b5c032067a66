//! From a room's commits to a gateway and back, whatever fails on the way.

use std::fs;

use tickwire_game_server::GameServer;
use tickwire_proto::{CloseReason, SettleSeatRequest, StoredData, UpdateDataRequest};

use crate::support::client::Player;
use crate::support::gateway::Mood;
use crate::support::*;

fn stored_numbers(stage: &Stage) -> Vec<u64> {
    let books = stage.gateway.books();
    books
        .commits
        .iter()
        .map(|(commit, _)| commit.number)
        .collect()
}

/// Each in a file of its own.
async fn spool_commits(stage: &Stage, player: &mut Player, count: usize) {
    stage.gateway.books().mood = Mood::Down;
    for made in 1..=count {
        player.say("count").await;
        eventually(async || stage.metric("commits_spooled") == made as f64).await;
    }
}

async fn is_settled(stage: &Stage, player: &str, admission: u64) -> bool {
    let claim = Some(claim(player, admission));
    let answer = stage.admin().settle_seat(SettleSeatRequest { claim }).await;
    answer.unwrap().into_inner().settled
}

#[tokio::test]
async fn play_goes_on_while_commits_wait_on_disk_and_the_game_hears_once_they_are_stored() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    spool_commits(&stage, &mut ana, 3).await;
    assert_eq!(ana.ask("show data").await, r#"{"count":3,"laser":false}"#);

    stage.gateway.books().mood = Mood::Up;
    for _ in 0..3 {
        assert_eq!(ana.next_event().await, "committed");
    }
    assert_eq!(stored_numbers(&stage), [1, 2, 3]);
    assert!(stage.spooled("commits").is_empty());
}

#[tokio::test]
async fn the_next_server_delivers_a_crashed_ones_commits_in_order_and_sets_only_bad_files_aside() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    spool_commits(&stage, &mut ana, 12).await;
    let mut files = stage.spooled("commits");
    files.sort();
    let Stage {
        server,
        gateway,
        folder,
    } = stage;
    drop(server);
    soon(async { while ana.session.receive().await.is_some() {} }).await;
    let whole = fs::read(&files[4]).unwrap();
    fs::write(&files[4], &whole[..whole.len() - 1]).unwrap();

    let server = GameServer::start(config(&gateway, &folder), game::modes())
        .await
        .unwrap();
    let stage = Stage {
        server,
        gateway,
        folder,
    };
    stage.gateway.books().rejects_commit = Some(9);
    stage.gateway.books().mood = Mood::Up;
    eventually(async || stage.spooled("commits").is_empty()).await;
    assert_eq!(stored_numbers(&stage), [1, 2, 3, 4, 6, 7, 8, 10, 11, 12]);
    assert_eq!(stage.spooled("rejected").len(), 2);
}

#[tokio::test]
async fn commits_that_can_never_be_stored_are_refused_and_hold_up_no_others() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    for (code, news) in [
        (Some(tonic::Code::InvalidArgument), "refused: invalid"),
        (None, "committed"),
    ] {
        stage.gateway.books().rejects_results = code;
        ana.say("count").await;
        assert_eq!(ana.next_event().await, news);
    }
    assert_eq!(ana.ask("show data").await, r#"{"count":1,"laser":false}"#);
    assert_eq!(stage.spooled("rejected").len(), 1);
}

#[tokio::test]
async fn commits_go_straight_to_a_gateway_while_the_disk_fails() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    let spool = stage.folder.path().join("results");
    let spoil = || fs::remove_dir(&spool).and_then(|()| fs::write(&spool, "a file in its place"));
    eventually(async || spoil().is_ok()).await;
    ana.say("count").await;
    assert_eq!(ana.next_event().await, "committed");
}

#[tokio::test]
async fn a_seat_is_settled_only_once_it_is_free_and_what_was_saved_in_it_is_stored() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    ana.say("earn").await;
    eventually(async || is_settled(&stage, "ana", 0).await).await;
    assert_eq!(stage.seats("room").await.len(), 1);

    stage.gateway.books().mood = Mood::Down;
    assert!(!is_settled(&stage, "ana", 1).await);
    assert_eq!(ana.session.closed().await.reason(), CloseReason::Replaced);
    stage.gateway.books().mood = Mood::Up;
    eventually(async || is_settled(&stage, "ana", 1).await).await;
    assert_eq!(stage.gateway.books().records["ana"].data.value()["gold"], 1);
}

#[tokio::test]
async fn news_of_a_players_data_reaches_the_room_even_before_they_do_and_old_news_is_ignored() {
    let stage = Stage::new().await;
    let tell = async |version| {
        let data = Some(StoredData {
            room_id: "room".into(),
            player_id: "ana".into(),
            version,
            json: format!(r#"{{"gold":{version}}}"#),
            ..StoredData::default()
        });
        stage
            .admin()
            .update_data(UpdateDataRequest { data })
            .await
            .unwrap();
    };
    eventually(async || stage.reserve("room", &["ana"]).await.is_ok()).await;
    tell(2).await;
    let mut ana = stage.enter("room", "ana", 1).await.unwrap();
    assert_eq!(ana.ask("show data").await, r#"{"gold":2}"#);
    tell(5).await;
    tell(4).await;
    assert_eq!(ana.ask("show data").await, r#"{"gold":5}"#);
}

#[tokio::test]
async fn a_server_that_stops_says_how_many_commits_it_leaves_on_disk() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    spool_commits(&stage, &mut ana, 2).await;
    ana.say("earn").await;
    stage.server.stop();
    soon(stage.server.stopped()).await;
    let left = stage.server.outcome().unwrap_err();
    assert_eq!((left.on_disk, left.lost), (3, 0));
}
