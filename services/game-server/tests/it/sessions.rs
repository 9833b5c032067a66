//! TCP sessions: playing, leaving, dropping and coming back.

use std::time::Duration;

use futures_util::StreamExt;
use tickwire_proto::{CloseReason, Hello, Leave, PROTOCOL_VERSION, Welcome};

use crate::support::client::{Player, Up, resume};
use crate::support::gateway::Mood;
use crate::support::*;

#[tokio::test]
async fn a_player_plays_over_tcp_and_the_room_closes_when_they_leave() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    assert_eq!(ana.welcome.hold_ms, 600_000);
    assert_eq!(ana.welcome.room.as_ref().unwrap().code, "ROOM");
    ana.say(&"a long command ".repeat(4000)).await;

    ana.session.send(Up::Leave(Leave {})).await;
    assert_eq!(ana.session.closed().await.reason(), CloseReason::Left);
    assert!(!stage.renew("room", claim("ana", 1)).await.seated);
    eventually(async || stage.inspect("room").await.is_none()).await;
    eventually(async || stage.gateway.departures() == ["ana left"]).await;
}

#[tokio::test]
async fn a_dropped_player_resumes_without_a_gateway_and_misses_nothing() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("first").await;
    ana.order("second");
    let Player {
        session,
        welcome,
        link,
        ..
    } = ana;
    drop(session);
    eventually(async || stage.gateway.departures() == ["ana connection_lost held"]).await;
    assert_eq!(stage.seats("room").await, ["held"]);

    stage.gateway.books().mood = Mood::Down;
    let mut ana = Player {
        link,
        ..stage
            .connect()
            .await
            .log_in(resume(&welcome, false))
            .await
            .unwrap()
    };
    assert_eq!(
        (ana.welcome.session_id, &ana.welcome.resume_key),
        (welcome.session_id, &welcome.resume_key)
    );
    assert_eq!(ana.next_event().await, "second");
    ana.say("third").await;
}

#[tokio::test]
async fn a_restarted_client_replaces_its_half_open_connection() {
    let stage = Stage::new().await;
    let mut old = stage.join("room", "ana").await;
    old.say("first").await;

    let mut new = stage
        .connect()
        .await
        .log_in(resume(&old.welcome, true))
        .await
        .unwrap();
    assert_eq!(new.seat(), old.seat());
    assert_eq!(old.session.closed().await.reason(), CloseReason::Replaced);
    drop(old);
    new.say("the old connection's end is not mine").await;
}

#[tokio::test]
async fn a_wrong_resume_key_changes_nothing() {
    let stage = Stage::new().await;
    let Player {
        welcome, session, ..
    } = stage.join("room", "ana").await;
    drop(session);
    eventually(async || stage.seats("room").await == ["held"]).await;

    let wrong_keys = [vec![], vec![0; 32]].map(|resume_key| Welcome {
        resume_key,
        ..welcome.clone()
    });
    let wrong_ids = [1 << 20, 0xff].map(|bits| Welcome {
        session_id: welcome.session_id ^ bits,
        ..welcome.clone()
    });
    for wrong in wrong_keys.iter().chain(&wrong_ids) {
        let refusal = stage
            .connect()
            .await
            .log_in(resume(wrong, true))
            .await
            .unwrap_err();
        assert_eq!(refusal.reason(), CloseReason::BadResume);
    }
    assert_eq!(stage.seats("room").await, ["held"]);
    stage
        .connect()
        .await
        .log_in(resume(&welcome, true))
        .await
        .unwrap()
        .say("still mine")
        .await;
}

#[tokio::test]
async fn a_held_seat_lapses_however_often_a_wrong_key_is_tried() {
    let stage = Stage::new().await;
    stage
        .request(reservation("brief", "room", &["ana"]))
        .await
        .unwrap();
    let welcome = stage.enter("room", "ana", 1).await.unwrap().welcome;
    let wrong = Welcome {
        resume_key: vec![0; 32],
        ..welcome.clone()
    };
    eventually(async || {
        stage
            .connect()
            .await
            .log_in(resume(&wrong, false))
            .await
            .unwrap_err();
        stage.gateway.departures() == ["ana connection_lost held", "ana hold_expired"]
    })
    .await;
    let refusal = stage
        .connect()
        .await
        .log_in(resume(&welcome, true))
        .await
        .unwrap_err();
    assert_eq!(refusal.reason(), CloseReason::BadResume);
}

#[tokio::test]
async fn a_silent_session_is_dropped_and_one_that_answers_pings_is_not() {
    let stage = Stage::with(|config| config.limits.silence_timeout = Duration::from_secs(3)).await;
    let mut ana = stage.join("room", "ana").await;
    // Reading is enough to answer pings. She joined first, so she would be the first to time out.
    tokio::spawn(async move { while ana.session.socket.next().await.is_some() {} });
    let _silent = stage.join("room", "ben").await;
    eventually(async || stage.seats("room").await == ["loading", "held"]).await;
}

#[tokio::test]
async fn datagrams_keep_a_session_whose_tcp_is_silent_until_they_stop_too() {
    let stage = Stage::with(|config| config.limits.silence_timeout = Duration::from_secs(4)).await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    // He falls silent on TCP after she does, so she would be the first to time out.
    let _silent = stage.join("room", "ben").await;
    eventually(async || {
        ana.send_packet(&[]).await;
        stage.seats("room").await[1] == "held"
    })
    .await;
    assert_ne!(stage.seats("room").await[0], "held");
    eventually(async || stage.seats("room").await == ["held", "held"]).await;
}

#[tokio::test]
async fn the_game_judges_join_options_with_the_players_saved_data() {
    let stage = Stage::new().await;
    stage.reserve("room", &["novice", "veteran"]).await.unwrap();
    let enter_with_laser = async |player| {
        let ticket = stage.gateway.ticket("room", claim(player, 1), 1);
        let (name, options_json) = ("Zoë".into(), r#"{"weapon": "laser"}"#.into());
        let hello = Hello {
            protocol_version: PROTOCOL_VERSION,
            ticket,
            name,
            options_json,
            ..Hello::default()
        };
        stage.connect().await.log_in(Up::Hello(hello)).await
    };

    let refusal = enter_with_laser("novice").await.unwrap_err();
    assert_eq!(
        (refusal.reason(), &*refusal.detail),
        (CloseReason::Refused, "the laser is locked")
    );
    let _veteran = enter_with_laser("veteran").await.unwrap();
    let names: Vec<_> = stage
        .inspect("room")
        .await
        .unwrap()
        .seats
        .into_iter()
        .map(|seat| seat.name)
        .collect();
    assert_eq!(names, ["Zoë"]);
}

#[tokio::test]
async fn a_player_whom_the_game_removes_is_told_why_and_cannot_resume() {
    let stage = Stage::new().await;
    let (mut ana, _ben) = (
        stage.join("room", "ana").await,
        stage.join("room", "ben").await,
    );
    ana.order("kick me");
    let why = ana.play_until_closed().await;
    assert_eq!(
        (why.reason(), &*why.detail),
        (CloseReason::Kicked, "as you wish")
    );
    let refusal = stage
        .connect()
        .await
        .log_in(resume(&ana.welcome, true))
        .await
        .unwrap_err();
    assert_eq!(refusal.reason(), CloseReason::BadResume);
}
