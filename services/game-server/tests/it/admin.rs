//! What operators see and do.

use tickwire_proto::*;
use tonic::{Code, Request};

use crate::support::client::Up;
use crate::support::*;

#[tokio::test]
async fn rooms_are_listed_in_pages_across_shards_and_can_be_filtered() {
    let stage = Stage::new().await;
    for (mode, room) in [("duo", "d"), ("squad", "b"), ("duo", "e"), ("duo", "a")] {
        stage
            .request(reservation(mode, room, &[room]))
            .await
            .unwrap();
    }
    let mut ana = stage.join("c", "ana").await;
    ana.say("start").await;
    stage.reserve("e", &["ben"]).await.unwrap();

    let list = async |request: ListRoomsRequest| -> String {
        stage
            .admin()
            .list_rooms(request)
            .await
            .unwrap()
            .into_inner()
            .rooms
            .into_iter()
            .map(|room| room.id)
            .collect()
    };
    let all = ListRoomsRequest::default;
    assert_eq!(list(ListRoomsRequest { limit: 3, ..all() }).await, "abc");
    assert_eq!(
        list(ListRoomsRequest {
            limit: 3,
            after_room_id: "c".into(),
            ..all()
        })
        .await,
        "de"
    );
    assert_eq!(
        list(ListRoomsRequest {
            mode: "squad".into(),
            ..all()
        })
        .await,
        "b"
    );
    assert_eq!(
        list(ListRoomsRequest {
            state: RoomState::Playing.into(),
            ..all()
        })
        .await,
        "c"
    );
    assert_eq!(
        list(ListRoomsRequest {
            open_only: true,
            ..all()
        })
        .await,
        "abcd"
    );
}

#[tokio::test]
async fn a_room_can_be_inspected_and_adjusted() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    stage.reserve("room", &["ben"]).await.unwrap();
    ana.say("spawn").await;
    let adjust = async |json: &str| {
        stage
            .admin()
            .adjust_room(AdjustRoomRequest {
                room_id: "room".into(),
                settings_json: json.into(),
            })
            .await
    };
    adjust(r#"{"label": "beginners"}"#).await.unwrap();
    let refusal = adjust(r#"{"speed": 2}"#).await.unwrap_err();
    assert_eq!(
        (refusal.code(), refusal.message()),
        (Code::InvalidArgument, "only the label can change")
    );
    assert_eq!(adjust("{").await.unwrap_err().code(), Code::InvalidArgument);

    let detail = stage.inspect("room").await.unwrap();
    let room = detail.room.unwrap();
    assert_eq!(
        (
            &*room.label,
            &*room.map,
            room.players,
            room.reserved,
            room.rating
        ),
        ("beginners", "yard", 1, 1, 1500.0)
    );
    let seats: Vec<_> = detail
        .seats
        .iter()
        .map(|seat| (&*seat.name, &*seat.state, &*seat.transport))
        .collect();
    assert_eq!(seats, [("ANA", "loading", "tcp"), ("", "reserved", "")]);
    let entities: Vec<_> = detail
        .entities
        .iter()
        .map(|entity| (entity.x, entity.y, &*entity.owner_player_id))
        .collect();
    assert_eq!(entities, [(3.0, 4.0, "ana")]);
    assert_eq!((&*detail.kinds[0].name, detail.outline.len()), ("doll", 1));
    assert_eq!(detail.shared_state, "()");
    assert!(0.0 < detail.tick_ms_mean && detail.tick_ms_mean <= detail.tick_ms_max);
}

#[tokio::test]
async fn a_modes_settings_reach_its_open_rooms_and_its_new_ones() {
    let stage = Stage::new().await;
    let open = async |mode, room| {
        stage
            .request(reservation(mode, room, &[room]))
            .await
            .unwrap()
            .label
    };
    let label_of = async |room| stage.inspect(room).await.unwrap().room.unwrap().label;
    let settings = |revision, json: &str| ModeSettings {
        mode: "duo".into(),
        settings_json: json.into(),
        revision,
    };
    let adjust = async |settings, check_only| {
        let request = AdjustModeRequest {
            settings: Some(settings),
            check_only,
        };
        stage.admin().adjust_mode(request).await
    };
    let refusal = adjust(settings(0, r#"{"speed": 2}"#), true)
        .await
        .unwrap_err();
    assert_eq!(refusal.message(), "only the label can change");
    adjust(settings(9, r#"{"label": "checked"}"#), true)
        .await
        .unwrap();
    assert_eq!(open("duo", "early").await, "");
    open("squad", "other").await;

    adjust(settings(2, r#"{"label": "weekend"}"#), false)
        .await
        .unwrap();
    adjust(settings(1, r#"{"label": "stale"}"#), false)
        .await
        .unwrap();
    assert_eq!(open("duo", "late").await, "weekend");
    assert_eq!(
        [label_of("early").await, label_of("other").await],
        ["weekend", ""]
    );

    stage.gateway.books().mode_settings = vec![settings(3, r#"{"label": "missed"}"#)];
    eventually(async || label_of("early").await == "missed").await;
    adjust(settings(4, ""), false).await.unwrap();
    assert_eq!(open("duo", "last").await, "");
}

#[tokio::test]
async fn a_departure_says_how_the_connection_went() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    eventually(async || {
        ana.say("hello").await;
        stage.inspect("room").await.unwrap().seats[0].ping_ms > 0.0
    })
    .await;
    stage.reserve("room", &["ben"]).await.unwrap();
    ana.session.send(Up::Leave(Leave {})).await;
    ana.session.closed().await;
    let close = CloseRoomRequest {
        room_id: "room".into(),
        ..Default::default()
    };
    stage.admin().close_room(close).await.unwrap();
    eventually(async || stage.gateway.departures().len() == 2).await;

    let heartbeats = stage.gateway.books().heartbeats.clone();
    let departures: Vec<_> = heartbeats
        .iter()
        .flat_map(|beat| &beat.departures)
        .collect();
    let link = departures[0].connection.unwrap();
    assert!(
        link.udp_share > Some(0.0) && link.ping_ms > Some(0.0) && link.duration_ms > 0,
        "{link:?}"
    );
    assert_eq!(departures[0].game_version, Some(7));
    assert_eq!(departures[1].connection, None);
    assert_eq!(heartbeats[0].version, env!("CARGO_PKG_VERSION"));
}

#[tokio::test]
async fn announcements_reach_one_room_or_all() {
    let stage = Stage::new().await;
    let (mut ana, mut ben) = (
        stage.join("first", "ana").await,
        stage.join("second", "ben").await,
    );
    for (room, text) in [("first", "only you"), ("", "everyone")] {
        stage
            .admin()
            .announce(AnnounceRequest {
                room_id: room.into(),
                text: text.into(),
            })
            .await
            .unwrap();
    }
    let announcement = |message| {
        if let room_message::Kind::Announcement(text) = message {
            Some(text)
        } else {
            None
        }
    };
    assert_eq!(ana.play_until(announcement).await.unwrap(), "only you");
    assert_eq!(ana.play_until(announcement).await.unwrap(), "everyone");
    assert_eq!(ben.play_until(announcement).await.unwrap(), "everyone");
}

#[tokio::test]
async fn a_closed_room_interrupts_its_match_takes_nobody_and_logs_the_request_id() {
    let stage = Stage::with(|config| config.name = "closes".into()).await;
    stage
        .request(reservation("squad", "room", &["ana", "ben"]))
        .await
        .unwrap();
    let mut ana = stage.enter("room", "ana", 1).await.unwrap();
    ana.say("start").await;
    let mut request = Request::new(CloseRoomRequest {
        room_id: "room".into(),
        detail: "maintenance".into(),
    });
    request
        .metadata_mut()
        .insert("x-request-id", "from-the-console".parse().unwrap());
    stage.admin().close_room(request).await.unwrap();

    assert_eq!(
        stage.reserve("room", &["cy"]).await,
        Err(SeatRefusal::NoRoom)
    );
    assert_eq!(
        stage.enter("room", "ben", 1).await.unwrap_err().reason(),
        CloseReason::BadTicket
    );
    let why = ana.play_until_closed().await;
    assert_eq!(
        (why.reason(), &*why.detail),
        (CloseReason::RoomClosed, "maintenance")
    );
    eventually(async || {
        stage
            .gateway
            .books()
            .results
            .iter()
            .any(|end| end.ending() == MatchEnding::Interrupted)
    })
    .await;
    assert!(
        log::lines_of("closes")
            .iter()
            .any(|line| line.contains(r#"request_id="from-the-console""#))
    );
}

#[tokio::test]
async fn health_and_metrics_are_served_and_the_log_holds_no_secret() {
    let stage = Stage::with(|config| {
        (config.name, config.metrics_listen) = ("watched".into(), Some(config.listen))
    })
    .await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    eventually(async || {
        ana.say("keeping the binding alive").await;
        stage.metric("players_on_udp") == 1.0
    })
    .await;
    for series in [
        "rooms",
        "players",
        r#"tick_seconds_count{shard="0"}"#,
        r#"bytes_total{transport="udp",direction="out"}"#,
    ] {
        assert!(stage.metric(series) > 0.0, "{series}");
    }

    let address = stage.server.metrics_addr().unwrap();
    assert!(
        http_get(address, "/healthz")
            .await
            .starts_with("HTTP/1.1 200")
    );
    assert!(
        http_get(address, "/metrics")
            .await
            .contains("tickwire_game_server_players 1\n")
    );
    let log = log::lines_of("watched").concat();
    assert!(
        log.contains("a player has connected") && !log.contains("ticket-") && !log.contains(SECRET)
    );
}
