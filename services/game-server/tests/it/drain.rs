//! Stopping without cutting anything short that need not be.

use std::fs;
use std::time::Duration;

use tickwire_proto::{CloseReason, DrainRequest, MatchEnding, SeatRefusal, ServerState};

use crate::support::client::resume;
use crate::support::gateway::Mood;
use crate::support::*;

#[tokio::test]
async fn a_draining_server_honours_what_it_promised_and_stops_after_the_match() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    stage.reserve("lobby", &["ben", "cy"]).await.unwrap();
    stage.admin().drain(DrainRequest {}).await.unwrap();
    assert_eq!(
        stage.reserve("room", &["dee"]).await,
        Err(SeatRefusal::ServerUnavailable)
    );
    stage.reports(ServerState::Draining).await;

    let mut ben = stage.enter("lobby", "ben", 1).await.unwrap();
    assert_eq!(ben.ask("start").await, "no match may start");
    let mut cy = stage.enter("lobby", "cy", 1).await.unwrap();
    let (for_ben, for_cy) = tokio::join!(ben.play_until_closed(), cy.play_until_closed());
    assert_eq!(
        [for_ben.reason(), for_cy.reason()],
        [CloseReason::ShuttingDown; 2]
    );

    let mut ana = stage
        .connect()
        .await
        .log_in(resume(&ana.welcome, true))
        .await
        .unwrap();
    let token = ana.session.request_token().await.unwrap();
    ana.bind_with(token, ana.new_peer().await).await;
    ana.say("resumed and bound").await;
    ana.order("finish");
    assert_eq!(ana.result().await.ending(), MatchEnding::Finished);
    assert_eq!(
        ana.play_until_closed().await.reason(),
        CloseReason::ShuttingDown
    );

    drop((ana, ben, cy));
    soon(stage.server.stopped()).await;
    assert_eq!(stage.gateway.books().results.len(), 1);
    assert_eq!(
        stage.gateway.books().heartbeats.last().unwrap().state(),
        ServerState::Stopped
    );
    assert!(
        stage
            .gateway
            .departures()
            .contains(&"ana shutting_down".into())
    );
}

#[tokio::test]
async fn at_the_deadline_a_match_ends_as_interrupted() {
    let stage = Stage::with(|config| config.drain_timeout = Duration::from_millis(200)).await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    stage.server.drain();
    assert_eq!(ana.result().await.ending(), MatchEnding::Interrupted);
    assert_eq!(
        ana.play_until_closed().await.reason(),
        CloseReason::ShuttingDown
    );
    drop(ana);
    soon(stage.server.stopped()).await;
    assert_eq!(
        stage.gateway.books().results[0].ending(),
        MatchEnding::Interrupted
    );
}

#[tokio::test]
async fn a_server_that_stops_with_no_gateway_leaves_its_results_on_disk() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    stage.gateway.books().mood = Mood::Frozen;
    stage.server.stop();
    assert_eq!(
        ana.play_until_closed().await.reason(),
        CloseReason::ShuttingDown
    );
    soon(stage.server.stopped()).await;
    assert_eq!(stage.spooled("result").len(), 1);
    let error = stage.server.outcome().unwrap_err();
    assert_eq!((error.on_disk, error.lost), (1, 0));
}

#[tokio::test]
async fn a_drain_keeps_trying_to_deliver_until_a_gateway_is_back() {
    let stage = Stage::with(|config| config.name = "patient".into()).await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("start").await;
    stage.gateway.books().mood = Mood::Down;
    stage.server.interrupt();
    assert_eq!(
        ana.play_until_closed().await.reason(),
        CloseReason::ShuttingDown
    );
    drop(ana);
    eventually(async || {
        log::lines_of("patient")
            .iter()
            .any(|line| line.contains("the server stays"))
    })
    .await;

    stage.gateway.books().mood = Mood::Up;
    soon(stage.server.stopped()).await;
    assert_eq!(stage.gateway.books().results.len(), 1);
    assert_eq!(stage.server.outcome(), Ok(()));
}

#[tokio::test]
async fn a_result_that_neither_the_disk_nor_a_gateway_took_is_reported_as_lost() {
    let stage = Stage::with(|config| config.drain_timeout = Duration::from_millis(200)).await;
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
    stage.server.drain();
    soon(stage.server.stopped()).await;
    let error = stage.server.outcome().unwrap_err();
    assert_eq!((error.on_disk, error.lost), (0, 1));
}
