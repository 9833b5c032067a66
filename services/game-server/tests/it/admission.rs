//! Reservations and tickets.

use std::time::Duration;

use futures_util::future::join_all;
use tickwire_proto::{
    CloseReason, Closed, Hello, Leave, PROTOCOL_VERSION, ReleaseSeatRequest, ReserveSeatsRequest,
    SeatRefusal, room_message,
};

use crate::support::client::{Up, hello, resume};
use crate::support::gateway::Mood;
use crate::support::*;

#[tokio::test]
async fn a_player_counts_once_whether_reserved_twice_or_half_way_in() {
    let stage = Stage::new().await;
    let repeats = join_all((0..8).map(|_| stage.reserve("room", &["ana", "ana"]))).await;
    assert!(repeats.into_iter().all(|room| room.unwrap().reserved == 1));

    let (ana, room) = tokio::join!(
        stage.enter("room", "ana", 1),
        stage.reserve("room", &["ben"])
    );
    let (room, _ana) = (room.unwrap(), ana.unwrap());
    assert_eq!(room.players + room.reserved, 2);
    let room = stage.reserve("room", &["ana"]).await.unwrap();
    assert_eq!((room.players, room.reserved), (1, 1));
    stage.enter("room", "ben", 1).await.unwrap().say("in").await;
}

#[tokio::test]
async fn a_room_is_never_over_its_size_while_players_come_and_go() {
    let stage = Stage::new().await;
    let _host = stage.join("room", "host").await;
    let visit = async |name: String| {
        eventually(async || match stage.reserve("room", &[&name]).await {
            Ok(room) => {
                assert_eq!(room.players + room.reserved, 2);
                true
            }
            Err(refusal) => {
                assert_eq!(refusal, SeatRefusal::RoomFull);
                false
            }
        })
        .await;
        let mut guest = stage.enter("room", &name, 1).await.unwrap();
        guest.say("passing through").await;
        assert_eq!(stage.seats("room").await.len(), 2);
        guest.session.send(Up::Leave(Leave {})).await;
        guest.session.closed().await;
    };
    join_all((0..8).map(|guest| visit(format!("guest {guest}")))).await;
}

#[tokio::test]
async fn parties_that_race_for_a_room_are_seated_whole_or_not_at_all() {
    let stage = Stage::new().await;
    let parties = [["a1", "a2", "a3"], ["b1", "b2", "b3"], ["c1", "c2", "c3"]];
    let outcomes = join_all(
        parties
            .iter()
            .map(|party| stage.request(reservation("squad", "room", party))),
    )
    .await;
    assert_eq!(
        outcomes
            .iter()
            .filter(|outcome| **outcome == Err(SeatRefusal::RoomFull))
            .count(),
        2
    );

    let winners = parties[outcomes.iter().position(Result::is_ok).unwrap()];
    let seats = stage.inspect("room").await.unwrap().seats;
    assert_eq!(
        seats
            .into_iter()
            .map(|seat| seat.claim.unwrap().player_id)
            .collect::<Vec<_>>(),
        winners
    );
}

#[tokio::test]
async fn an_unclaimed_seat_is_freed_in_time_and_its_room_never_comes_back() {
    let stage =
        Stage::with(|config| config.limits.reservation_timeout = Duration::from_millis(200)).await;
    stage.reserve("room", &["ana"]).await.unwrap();
    // Asking after the seat keeps it for longer, but not for ever.
    eventually(async || !stage.renew("room", claim("ana", 1)).await.seated).await;
    eventually(async || stage.gateway.departures() == ["ana reservation_expired"]).await;
    eventually(async || stage.inspect("room").await.is_none()).await;

    assert_eq!(
        stage.enter("room", "ana", 1).await.unwrap_err().reason(),
        CloseReason::BadTicket
    );
    assert_eq!(
        stage.reserve("room", &["ana"]).await,
        Err(SeatRefusal::NoRoom)
    );
}

#[tokio::test]
async fn each_refusal_has_its_reason_and_holds_nothing() {
    let stage = Stage::with(|config| config.max_players = 2).await;
    let mut ana = stage.join("room", "ana").await;
    let overdue = ReserveSeatsRequest {
        not_after_uptime_ms: 1,
        ..reservation("duo", "late", &["ben"])
    };
    let unopened = ReserveSeatsRequest {
        open: None,
        ..reservation("duo", "nowhere", &["ben"])
    };
    let misdirected = ReserveSeatsRequest {
        server_id: "the last server at this address".into(),
        ..reservation("duo", "room", &["ben"])
    };
    assert_eq!(
        stage.request(misdirected).await,
        Err(SeatRefusal::ServerUnavailable)
    );
    assert_eq!(stage.request(overdue).await, Err(SeatRefusal::Overdue));
    assert_eq!(stage.request(unopened).await, Err(SeatRefusal::NoRoom));
    assert_eq!(
        stage.request(reservation("chess", "board", &["ben"])).await,
        Err(SeatRefusal::UnknownMode)
    );
    assert_eq!(
        stage.reserve("second", &["ben", "cy"]).await,
        Err(SeatRefusal::ServerFull)
    );
    ana.say("lock").await;
    assert_eq!(
        stage.reserve("room", &["ben"]).await,
        Err(SeatRefusal::RoomLocked)
    );
    assert!(
        stage.reserve("room", &["ana"]).await.is_ok(),
        "a lock keeps out only newcomers"
    );

    assert!(stage.inspect("late").await.is_none());
    stage.reserve("third", &["ben"]).await.unwrap();
    assert_eq!(
        stage.reserve("third", &["cy"]).await,
        Err(SeatRefusal::ServerFull)
    );
    ana.session.send(Up::Leave(Leave {})).await;
    ana.session.closed().await;
    stage.reserve("third", &["cy"]).await.unwrap();
}

#[tokio::test]
async fn a_ticket_works_once_even_if_the_gateway_forgets() {
    let stage = Stage::new().await;
    stage.reserve("room", &["ana"]).await.unwrap();
    let ticket = stage.gateway.ticket("room", claim("ana", 1), 1);
    let mut ana = stage.connect().await.log_in(hello(&ticket)).await.unwrap();

    let unreserved = stage.gateway.ticket("room", claim("ben", 1), 1);
    for bad in [&ticket, &unreserved, "made up", ""] {
        assert_eq!(
            stage
                .connect()
                .await
                .log_in(hello(bad))
                .await
                .unwrap_err()
                .reason(),
            CloseReason::BadTicket
        );
    }
    ana.say("undisturbed").await;
}

#[tokio::test]
async fn a_newer_ticket_takes_over_the_seat_and_the_first_session_is_told() {
    let stage = Stage::new().await;
    let mut first = stage.join("room", "ana").await;
    first.say("first").await;
    assert_eq!(stage.renew("room", claim("ana", 1)).await.ticket_serial, 1);

    let mut second = stage.enter("room", "ana", 2).await.unwrap();
    assert_eq!(first.session.closed().await.reason(), CloseReason::Replaced);
    let refusal = stage
        .connect()
        .await
        .log_in(resume(&first.welcome, true))
        .await
        .unwrap_err();
    assert_eq!(refusal.reason(), CloseReason::BadResume);
    assert_eq!(second.seat(), first.seat());
    second.say("second").await;
}

#[tokio::test]
async fn a_later_admission_is_safe_from_the_tickets_and_releases_of_an_earlier_one() {
    let stage = Stage::new().await;
    let _earlier = stage.join("room", "ana").await;
    let mut later = reservation("duo", "room", &["ana"]);
    later.seats[0].claim = Some(claim("ana", 2));
    stage.request(later).await.unwrap();
    stage.reserve("room", &["ana"]).await.unwrap();

    assert_eq!(
        stage.enter("room", "ana", 9).await.unwrap_err().reason(),
        CloseReason::BadTicket
    );
    let ticket = stage.gateway.ticket("room", claim("ana", 2), 1);
    let mut ana = stage.connect().await.log_in(hello(&ticket)).await.unwrap();

    let ban = Closed {
        reason: CloseReason::Banned.into(),
        detail: "cheating".into(),
        ..Default::default()
    };
    let release = async |admission| {
        let (claim, closed) = (Some(claim("ana", admission)), Some(ban.clone()));
        let request = ReleaseSeatRequest {
            room_id: "room".into(),
            claim,
            closed,
        };
        stage
            .admin()
            .release_seat(request)
            .await
            .unwrap()
            .into_inner()
            .was_seated
    };
    assert!(!release(1).await);
    assert!(release(2).await);
    assert_eq!(ana.session.closed().await, ban);
}

#[tokio::test]
async fn a_ticket_that_cannot_be_checked_now_can_be_shown_again() {
    let stage = Stage::new().await;
    stage.reserve("room", &["ana"]).await.unwrap();
    let ticket = stage.gateway.ticket("room", claim("ana", 1), 1);
    stage.gateway.books().mood = Mood::Down;
    assert_eq!(
        stage
            .connect()
            .await
            .log_in(hello(&ticket))
            .await
            .unwrap_err()
            .reason(),
        CloseReason::Unavailable
    );
    stage.gateway.books().mood = Mood::Up;
    stage
        .connect()
        .await
        .log_in(hello(&ticket))
        .await
        .unwrap()
        .say("in")
        .await;
}

#[tokio::test]
async fn a_deadline_is_on_the_clock_of_the_heartbeats_and_no_wall_clock_counts() {
    let stage = Stage::new().await;
    let latest = || stage.gateway.books().heartbeats.last().unwrap().uptime_ms;
    let first = latest();
    eventually(async || latest() > first).await;

    let late = ReserveSeatsRequest {
        not_after_uptime_ms: first,
        ..reservation("duo", "late", &["ana"])
    };
    assert_eq!(stage.request(late).await, Err(SeatRefusal::Overdue));
    let in_time = ReserveSeatsRequest {
        not_after_uptime_ms: latest() + PATIENCE.as_millis() as u64,
        not_after_unix_ms: 1,
        ..reservation("duo", "room", &["ana"])
    };
    stage.request(in_time).await.unwrap();
}

fn hello_from(stage: &Stage, player: &str) -> Hello {
    let ticket = stage.gateway.ticket("room", claim(player, 1), 1);
    Hello {
        protocol_version: PROTOCOL_VERSION,
        ticket,
        ..Hello::default()
    }
}

#[tokio::test]
async fn the_gateway_decides_a_name_and_rosters_and_results_say_whether_it_is_registered() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    stage.reserve("room", &["ben"]).await.unwrap();
    let hello = Hello {
        name: "  Benny ".into(),
        ..hello_from(&stage, "ben")
    };
    let _ben = stage
        .connect()
        .await
        .log_in(Up::Hello(hello))
        .await
        .unwrap();

    let expected = [("ANA", true), ("Benny", false)];
    for (name, is_registered) in expected {
        let entry = ana.play_until(|message| match message {
            room_message::Kind::Player(entry) if entry.name == name => Some(entry),
            _ => None,
        });
        assert_eq!(entry.await.unwrap().name_is_registered, is_registered);
    }
    ana.say("start").await;
    ana.order("finish");
    let players = ana.result().await.players;
    assert_eq!(
        players
            .iter()
            .map(|player| (&*player.name, player.name_is_registered))
            .collect::<Vec<_>>(),
        expected
    );
}

#[tokio::test]
async fn a_renewal_says_whom_the_game_refused_and_whether_a_match_runs() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    assert!(!stage.renew("room", claim("ana", 1)).await.in_match);
    ana.say("start").await;
    assert!(stage.renew("room", claim("ana", 1)).await.in_match);

    stage.reserve("room", &["ben"]).await.unwrap();
    let hello = Hello {
        options_json: r#"{"weapon":"laser"}"#.into(),
        ..hello_from(&stage, "ben")
    };
    assert_eq!(
        stage
            .connect()
            .await
            .log_in(Up::Hello(hello))
            .await
            .unwrap_err()
            .reason(),
        CloseReason::Refused
    );
    let renewal = stage.renew("room", claim("ben", 1)).await;
    assert!(renewal.refused && !renewal.seated);
    assert!(!stage.renew("room", claim("ben", 2)).await.refused);
    assert!(!stage.renew("room", claim("cy", 1)).await.refused);
}

#[tokio::test]
async fn only_a_client_that_supports_prediction_enters_a_mode_that_uses_it() {
    let stage = Stage::new().await;
    let seats = reservation("rink", "room", &["ana", "ben"]);
    stage.request(seats).await.unwrap();
    let newer = Hello {
        supports_prediction: true,
        ..hello_from(&stage, "ana")
    };
    let _ana = stage
        .connect()
        .await
        .log_in(Up::Hello(newer))
        .await
        .unwrap();

    let older = Up::Hello(hello_from(&stage, "ben"));
    let closed = stage.connect().await.log_in(older).await.unwrap_err();
    assert_eq!(closed.reason(), CloseReason::UpdateRequired);
    assert_eq!(stage.seats("room").await.len(), 1);
}
