//! Games that panic, fail, run late or never return.

use std::time::Duration;

use tickwire_proto::{CloseReason, Hello, MatchEnding, PROTOCOL_VERSION, SeatRefusal, ServerState};

use crate::support::client::Up;
use crate::support::game::HANG_IS_OVER;
use crate::support::*;

#[tokio::test]
async fn a_game_that_panics_or_fails_closes_its_own_room_and_its_match_is_recorded() {
    let stage =
        Stage::with(|config| (config.name, config.shards) = ("panics".into(), 1.try_into().ok()))
            .await;
    let mut neighbour = stage.join("calm", "ben").await;
    for order in ["panic", "fail"] {
        let mut ana = stage.join(order, "ana").await;
        ana.say("start").await;
        ana.order(order);
        assert_eq!(
            ana.play_until_closed().await.reason(),
            CloseReason::RoomFailed
        );
        assert!(stage.inspect(order).await.is_none());
        neighbour.say("on the same thread").await;
    }
    eventually(async || stage.gateway.books().results.len() == 2).await;
    assert!(
        stage
            .gateway
            .books()
            .results
            .iter()
            .all(|result| result.ending() == MatchEnding::Interrupted)
    );
    assert_eq!(stage.metric(r#"faults_total{kind="game_failure"}"#), 2.0);
    let reported =
        |line: &String| line.contains(r#"room="panic""#) && line.contains("was told to panic");
    assert!(log::lines_of("panics").iter().any(reported));
}

#[tokio::test]
async fn a_panic_outside_a_tick_is_contained_too() {
    let stage =
        Stage::with(|config| (config.shards, config.max_players) = (1.try_into().ok(), 2)).await;
    let mut ana = stage.join("room", "ana").await;
    stage.reserve("room", &["ben"]).await.unwrap();
    let (ticket, options_json) = (
        stage.gateway.ticket("room", claim("ben", 1), 1),
        r#"{"weapon": "bomb"}"#.into(),
    );
    let hello = Hello {
        protocol_version: PROTOCOL_VERSION,
        ticket,
        options_json,
        ..Hello::default()
    };
    assert_eq!(
        stage
            .connect()
            .await
            .log_in(Up::Hello(hello))
            .await
            .unwrap_err()
            .reason(),
        CloseReason::RoomFailed
    );
    assert_eq!(ana.session.closed().await.reason(), CloseReason::RoomFailed);
    stage
        .reserve("another", &["ana", "ben"])
        .await
        .expect("both seats should be free again");
}

#[tokio::test]
async fn a_game_that_does_not_return_is_reported_and_other_shards_and_servers_play_on() {
    let stage = Stage::with(|config| {
        (config.name, config.limits.stall_timeout) = ("hangs".into(), Duration::from_secs(2))
    });
    let stage = stage.await;
    let (mut ana, mut ben) = (
        stage.join("stuck", "ana").await,
        stage.join("calm", "ben").await,
    );
    let other_server = Stage::new().await;
    let mut dee = other_server.join("elsewhere", "dee").await;
    ana.order("hang");
    assert_eq!(
        ana.play_until_closed().await.reason(),
        CloseReason::RoomFailed
    );
    let reported =
        |line: &String| line.contains("has not returned") && line.contains(r#"room="stuck""#);
    assert!(log::lines_of("hangs").iter().any(reported));
    eventually(async || stage.metric("stalled_shards") == 1.0).await;

    ben.say("unaffected").await;
    dee.say("unaffected").await;
    stage.reports(ServerState::Ready).await;
    assert!(!stage.renew("stuck", claim("ana", 1)).await.seated);
    stage.join("fresh", "ana").await.say("playing again").await;
    let listed = stage
        .admin()
        .list_rooms(tickwire_proto::ListRoomsRequest::default())
        .await
        .unwrap()
        .into_inner();
    assert_eq!(
        listed
            .rooms
            .iter()
            .map(|room| &*room.id)
            .collect::<Vec<_>>(),
        ["calm", "fresh"]
    );

    *HANG_IS_OVER.lock().unwrap() = true;
    eventually(async || {
        stage.metric("stalled_shards") == 0.0 && stage.inspect("stuck").await.is_none()
    })
    .await;
    let later = stage.join("later", "cy").await;
    assert_eq!(
        later.welcome.udp_port, ana.welcome.udp_port,
        "the shard should be in use again"
    );
}

#[tokio::test]
async fn a_server_that_misses_its_ticks_fills_its_rooms_but_opens_none() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("dawdle").await;
    stage.reports(ServerState::Degraded).await;
    assert!(stage.gateway.books().heartbeats.last().unwrap().tick_load > 0.5);
    assert_eq!(
        stage.reserve("second", &["cy"]).await,
        Err(SeatRefusal::ServerUnavailable)
    );
    stage.reserve("room", &["ben"]).await.unwrap();

    ana.say("dawdle").await;
    stage.reports(ServerState::Ready).await;
    stage.reserve("second", &["cy"]).await.unwrap();
}
