//! From a finished match to a gateway, whatever fails on the way.

use std::fs;

use tickwire_game_server::GameServer;
use tickwire_proto::data_change::Operation;
use tickwire_proto::{Leave, MatchEnding, MatchResult, SeatRefusal, ServerState};

use crate::support::client::{Player, Up};
use crate::support::gateway::Mood;
use crate::support::*;

async fn play_a_match(player: &mut Player) -> MatchResult {
    player.say("start").await;
    player.order("finish");
    player.result().await
}

#[tokio::test]
async fn each_match_of_a_room_reaches_the_gateway_and_leaves_the_disk() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    let first = play_a_match(&mut ana).await;
    eventually(async || stage.gateway.books().results.len() == 1).await;
    ana.say("start").await;
    ana.session.send(Up::Leave(Leave {})).await;
    eventually(async || {
        stage.gateway.books().results.len() == 2 && stage.spooled("result").is_empty()
    })
    .await;

    let [finished, abandoned] = stage.gateway.books().results.clone().try_into().unwrap();
    assert_eq!(
        (finished.ending(), abandoned.ending()),
        (MatchEnding::Finished, MatchEnding::Abandoned)
    );
    assert_eq!(
        (&finished.match_id, &*finished.server_id),
        (&first.match_id, stage.server.id())
    );
    assert!(
        0 < finished.started_at_unix_ms && finished.started_at_unix_ms < finished.ended_at_unix_ms
    );
    assert_eq!(
        (&*finished.players[0].name, finished.players[0].rank),
        ("ANA", 1)
    );
}

#[tokio::test]
async fn a_result_that_players_were_told_of_survives_a_crash_before_any_gateway_heard() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    stage.gateway.books().mood = Mood::Down;
    let told = play_a_match(&mut ana).await;
    assert_eq!(stage.spooled("result").len(), 1);
    let Stage {
        server,
        gateway,
        folder,
    } = stage;
    drop(server);
    soon(async { while ana.session.receive().await.is_some() {} }).await;

    let server = GameServer::start(config(&gateway, &folder), game::modes())
        .await
        .unwrap();
    let stage = Stage {
        server,
        gateway,
        folder,
    };
    eventually(async || stage.metric("results_spooled") == 1.0).await;
    stage.gateway.books().mood = Mood::Up;
    eventually(async || stage.spooled("result").is_empty()).await;
    assert_eq!(
        stage
            .gateway
            .books()
            .results
            .iter()
            .map(|result| &result.match_id)
            .collect::<Vec<_>>(),
        [&told.match_id]
    );
}

#[tokio::test]
async fn a_server_whose_disk_fails_opens_no_rooms_and_tells_players_only_what_a_gateway_has() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    let spool = stage.folder.path().join("results");
    eventually(async || {
        fs::remove_dir(&spool)
            .and_then(|()| fs::write(&spool, "a file in its place"))
            .is_ok()
    })
    .await;

    stage.gateway.books().mood = Mood::Down;
    ana.order("finish");
    let outage = async {
        eventually(async || stage.metric(r#"faults_total{kind="result_write"}"#) >= 2.0).await;
        stage.gateway.books().mood = Mood::Up;
    };
    let told = async {
        ana.result().await;
        assert_eq!(stage.gateway.books().results.len(), 1);
    };
    tokio::join!(outage, told);
    stage.reports(ServerState::Degraded).await;
    assert_eq!(
        stage.reserve("second", &["ben"]).await,
        Err(SeatRefusal::ServerUnavailable)
    );

    fs::remove_file(&spool).unwrap();
    stage.reports(ServerState::Ready).await;
    stage.reserve("second", &["ben"]).await.unwrap();
}

#[tokio::test]
async fn results_that_can_never_be_stored_are_set_aside_and_hold_up_no_others() {
    let stage = Stage::new().await;
    fs::write(
        stage.folder.path().join("results/damaged.result"),
        [0xff; 20],
    )
    .unwrap();
    let mut ana = stage.join("room", "ana").await;
    for (code, set_aside) in [
        (tonic::Code::InvalidArgument, 2),
        (tonic::Code::OutOfRange, 3),
    ] {
        stage.gateway.books().rejects_results = Some(code);
        play_a_match(&mut ana).await;
        eventually(async || stage.spooled("rejected").len() == set_aside).await;
    }

    stage.gateway.books().rejects_results = None;
    play_a_match(&mut ana).await;
    eventually(async || stage.gateway.books().results.len() == 1).await;
}

#[tokio::test]
async fn a_result_in_the_spool_format_of_the_first_release_is_delivered() {
    let stage = Stage::new().await;
    let staged = stage.folder.path().join("old");
    fs::write(&staged, include_bytes!("../fixtures/0.1.0.result")).unwrap();
    fs::rename(staged, stage.folder.path().join("results/old.result")).unwrap();
    eventually(async || !stage.gateway.books().results.is_empty()).await;

    let result = stage.gateway.books().results[0].clone();
    assert_eq!(
        (&*result.match_id, &*result.mode, result.ending()),
        ("room-1", "duo", MatchEnding::Finished)
    );
    assert_eq!(
        (
            result.ended_at_unix_ms - result.started_at_unix_ms,
            &*result.board
        ),
        (90_000, "yard")
    );
    let player = &result.players[0];
    assert_eq!(
        (&*player.player_id, player.rank, player.score),
        ("ana", 1, Some(2.5))
    );
    assert_eq!(
        (&*player.changes[0].key, &player.changes[0].operation),
        ("xp", &Some(Operation::Add(10)))
    );
}

#[tokio::test]
async fn a_spooled_result_that_was_cut_or_changed_is_set_aside_and_reported() {
    let stage = Stage::with(|config| config.name = "damaged spool".into()).await;
    let mut ana = stage.join("room", "ana").await;
    stage.gateway.books().mood = Mood::Down;
    play_a_match(&mut ana).await;
    let whole = fs::read(&stage.spooled("result")[0]).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.windows(3).position(|bytes| bytes == b"ANA").unwrap()] ^= 2;
    let without_players = &whole[..whole
        .windows(5)
        .position(|bytes| bytes == b"\x0a\x03ana")
        .unwrap()
        - 2];
    for (name, bytes) in [
        ("flipped", &*flipped),
        ("cut", without_players),
        ("empty", &[]),
    ] {
        let staged = stage.folder.path().join(name);
        fs::write(&staged, bytes).unwrap();
        fs::rename(
            staged,
            stage.folder.path().join(format!("results/{name}.result")),
        )
        .unwrap();
    }

    stage.gateway.books().mood = Mood::Up;
    eventually(async || stage.spooled("result").is_empty()).await;
    assert_eq!(
        (
            stage.spooled("rejected").len(),
            stage.gateway.books().results.len()
        ),
        (3, 1)
    );
    assert_eq!(stage.metric(r#"faults_total{kind="result_rejected"}"#), 3.0);
    assert!(
        log::lines_of("damaged spool")
            .iter()
            .any(|line| line.contains("cut.result") && line.contains("checksum"))
    );
}

#[tokio::test]
async fn saved_values_pass_through_a_room_unchanged() {
    let stage = Stage::new().await;
    let doubles: Vec<_> = (1..100u64)
        .map(|n| f64::from_bits(n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 2))
        .collect();
    let saved = serde_json::json!({
        "doubles": doubles,
        "integers": [u64::MAX, i64::MIN, (1u64 << 53) + 1],
    });
    stage.gateway.books().server_data_json = Some(saved.to_string());
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    ana.say("save again").await;
    ana.order("finish");
    let result = ana.result().await;
    assert_eq!(
        result.players[0].changes[0].operation,
        Some(Operation::SetJson(saved.to_string()))
    );
    eventually(async || stage.gateway.books().commits.len() == 1).await;
    eventually(async || stage.gateway.books().results.len() == 1).await;
    let books = stage.gateway.books();
    assert_eq!(books.records["ana"].data.value()["copy"], saved);
    assert_eq!(books.results[0].players[0].changes, []);
}

#[tokio::test]
async fn a_key_that_serde_json_reserves_is_a_key_like_any_other() {
    let stage = Stage::new().await;
    let saved = r#"{"odd":{"$serde_json::private::RawValue":"[1]"}}"#;
    stage.gateway.books().server_data_json = Some(saved.into());
    let mut ana = stage.join("room", "ana").await;
    assert_eq!(ana.ask("show data").await, saved);
}
