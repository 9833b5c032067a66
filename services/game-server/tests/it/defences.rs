//! Bad input and floods, from sockets that these tests open to their own server.

use std::time::{Duration, Instant};

use futures_util::SinkExt;
use tickwire_codec::datagram::{BIND_BYTES, BOUND_BYTES};
use tickwire_proto::{CloseReason, Hello, PROTOCOL_VERSION, TokenRequest};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;

use crate::support::client::{Player, Up, hello};
use crate::support::*;

/// Empty, short, unknown, sent the wrong way, and oversized.
fn malformed_datagrams() -> [Vec<u8>; 6] {
    [
        vec![],
        vec![3; 18],
        vec![1; BIND_BYTES - 1],
        vec![9; 100],
        vec![2; BOUND_BYTES],
        vec![3; 1201],
    ]
}

async fn is_hung_up_on(stream: &mut TcpStream) {
    let _ = soon(stream.read_to_end(&mut Vec::new())).await;
}

#[tokio::test]
async fn at_the_cap_on_connections_the_oldest_goes_and_a_player_still_gets_in() {
    let stage = Stage::with(|config| {
        config.limits.pending_connections = 8;
        config.limits.login_timeout = PATIENCE * 2;
    })
    .await;
    let mut ana = stage.join("room", "ana").await;
    let mut silent = Vec::new();
    for _ in 0..50 {
        silent.push(
            TcpStream::connect(stage.server.session_addr())
                .await
                .unwrap(),
        );
    }
    for stream in &mut silent[..42] {
        is_hung_up_on(stream).await;
    }
    assert_eq!(stage.metric("pending_connections"), 8.0);
    stage.join("room", "ben").await.say("in").await;
    ana.say("never at risk").await;
    assert_eq!(stage.dropped("pending_connections_full"), 43);
}

#[tokio::test]
async fn a_connection_that_does_not_log_in_is_dropped_whatever_it_sends() {
    let stage = Stage::with(|config| config.limits.login_timeout = Duration::from_secs(1)).await;
    let mut stranger = TcpStream::connect(stage.server.session_addr())
        .await
        .unwrap();
    stranger.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    is_hung_up_on(&mut stranger).await;
    stage.drops("handshake", 1).await;

    // The start of a TLS record of 16,000 bytes, which then come one by one.
    let mut dawdler = TcpStream::connect(stage.server.session_addr())
        .await
        .unwrap();
    dawdler.write_all(&[22, 3, 1, 0x3e, 0x80]).await.unwrap();
    eventually(async || dawdler.write_all(&[1]).await.is_err()).await;
    assert_eq!(stage.dropped("login_timeout"), 1);
}

#[tokio::test]
async fn a_bad_hello_is_refused_before_its_ticket_is_spent() {
    let stage = Stage::new().await;
    stage.reserve("room", &["ana"]).await.unwrap();
    let ticket = stage.gateway.ticket("room", claim("ana", 1), 1);
    let good = Hello {
        protocol_version: PROTOCOL_VERSION,
        ticket,
        ..Hello::default()
    };
    let too_many_options = format!(r#"{{"a": "{}"}}"#, "a".repeat(5000));
    let cases = [
        (
            Up::Hello(Hello {
                protocol_version: 99,
                ..good.clone()
            }),
            CloseReason::UpdateRequired,
        ),
        (
            Up::Hello(Hello {
                name: "a".repeat(65),
                ..good.clone()
            }),
            CloseReason::Malformed,
        ),
        (
            Up::Hello(Hello {
                name: "a\nb".into(),
                ..good.clone()
            }),
            CloseReason::Malformed,
        ),
        (
            Up::Hello(Hello {
                options_json: "[1]".into(),
                ..good.clone()
            }),
            CloseReason::Malformed,
        ),
        (
            Up::Hello(Hello {
                options_json: r#"{"a":"#.repeat(800),
                ..good.clone()
            }),
            CloseReason::Malformed,
        ),
        (
            Up::Hello(Hello {
                options_json: too_many_options,
                ..good.clone()
            }),
            CloseReason::Malformed,
        ),
        (Up::Packet(vec![1]), CloseReason::Malformed),
    ];
    for (first, reason) in cases {
        assert_eq!(
            stage
                .connect()
                .await
                .log_in(first)
                .await
                .unwrap_err()
                .reason(),
            reason
        );
    }
    assert_eq!(stage.gateway.books().tickets_redeemed, 0);
}

#[tokio::test]
async fn a_malformed_frame_ends_only_its_own_session() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    let messages = [Message::text("hello"), Message::binary(vec![0xff; 9])];
    for message in messages {
        let mut ben = stage.join("room", "ben").await;
        ben.session.socket.send(message).await.unwrap();
        assert_eq!(ben.session.closed().await.reason(), CloseReason::Malformed);
    }
    for frame in [hello("again"), Up::Packet(vec![0; 1182])] {
        let mut ben = stage.join("room", "ben").await;
        ben.session.send(frame).await;
        assert_eq!(ben.session.closed().await.reason(), CloseReason::Malformed);
    }
    let from_a_later_version = Message::binary(vec![15 << 3, 1]);
    ana.session.socket.send(from_a_later_version).await.unwrap();
    ana.say("undisturbed").await;
}

#[tokio::test]
async fn a_huge_frame_is_refused_from_its_header() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    let header_of_a_mebibyte = [0x82, 0xff, 0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0];
    let stream = ana.session.socket.get_mut();
    stream.write_all(&header_of_a_mebibyte).await.unwrap();
    stream.flush().await.unwrap();
    let why = ana.session.closed().await;
    assert_eq!(
        (why.reason(), &*why.detail),
        (CloseReason::Malformed, "the message is over 16 KiB")
    );
}

#[tokio::test]
async fn a_flood_of_frames_ends_the_session_and_hardly_reaches_the_gateway() {
    let stage = Stage::with(|config| config.limits.packets_per_second = 100).await;
    let mut ana = stage.join("room", "ana").await;
    let started = Instant::now();
    for _ in 0..5000 {
        ana.session.send(Up::TokenRequest(TokenRequest {})).await;
    }
    assert_eq!(ana.session.closed().await.reason(), CloseReason::Flooding);
    assert!(stage.gateway.books().tokens_issued as u64 <= 4 + 2 * started.elapsed().as_secs());
}

#[tokio::test]
async fn a_flood_of_sealed_datagrams_is_thinned() {
    let stage = Stage::with(|config| config.limits.packets_per_second = 100).await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    eventually(async || {
        for _ in 0..100 {
            ana.send_packet(&[]).await;
        }
        stage.dropped("too_fast") > 0
    })
    .await;
    ana.say("still here").await;
}

#[tokio::test]
async fn a_flood_of_commands_frees_its_senders_seat_and_no_other() {
    let stage = Stage::new().await;
    let (mut ana, mut ben) = (
        stage.join("room", "ana").await,
        stage.join("room", "ben").await,
    );
    ben.bind().await;
    (0..5000).for_each(|_| ben.order("again"));
    assert_eq!(
        ben.play_until_closed().await.reason(),
        CloseReason::Flooding
    );
    ana.say("undisturbed").await;
    assert_eq!(stage.seats("room").await, ["loading"]);
}

#[tokio::test]
async fn a_client_that_lives_but_acknowledges_nothing_is_told_that_it_is_too_slow() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.order("babble");
    let packet = ana.link.packet();
    ana.send_packet(&packet).await;
    assert_eq!(ana.session.closed().await.reason(), CloseReason::TooSlow);
}

#[tokio::test]
async fn junk_is_counted_unanswered_and_logged_in_summaries() {
    let interval = Duration::from_millis(500);
    let stage =
        Stage::with(|config| (config.name, config.limits.log_interval) = ("junk".into(), interval))
            .await;
    let mut ana = stage.join("room", "ana").await;
    let (stranger, started, lines_before) = (
        ana.new_peer().await,
        Instant::now(),
        log::lines_of("junk").len(),
    );
    for round in 1..=20 {
        for datagram in malformed_datagrams()
            .iter()
            .chain(&[vec![3; 100], vec![1; BIND_BYTES]])
            .cycle()
            .take(80)
        {
            stranger.send(datagram).await;
        }
        stage.drops("no_session", round * 10).await;
    }
    ana.say("undisturbed").await;
    assert!(!stranger.has_mail().await);
    assert_eq!(
        ["malformed", "unknown_peer", "no_session"].map(|reason| stage.dropped(reason)),
        [1200, 200, 200]
    );

    eventually(async || {
        log::lines_of("junk")
            .iter()
            .any(|line| line.contains(" malformed, "))
    })
    .await;
    let lines = log::lines_of("junk").len() - lines_before;
    assert!(
        lines as u128 <= 2 + started.elapsed().as_millis() / interval.as_millis(),
        "{lines} lines"
    );
}

#[tokio::test]
async fn a_shard_allocates_nothing_for_a_packet_or_for_junk() {
    let stage = Stage::with(|config| config.limits.packets_per_second = 1_000_000).await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    let count = async |ana: &mut Player| ana.ask("count allocations").await.parse::<u64>().unwrap();
    let (before, started) = (count(&mut ana).await, Instant::now());
    for round in 1..=50 {
        for junk in malformed_datagrams().iter().cycle().take(60) {
            let packet = ana.link.packet();
            ana.send_packet(&packet).await;
            ana.peer().send(junk).await;
        }
        stage.drops("malformed", round * 60).await;
    }
    let allocations = count(&mut ana).await - before;
    assert!(ana.link.heard_over_udp);
    // The question and its answer allocate, and so do the report and the pings of each second.
    assert!(
        allocations <= 40 + 20 * started.elapsed().as_secs(),
        "{allocations} for 6,000 datagrams"
    );
}
