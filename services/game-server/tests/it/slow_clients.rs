//! Clients that have logged in, and then read or write too slowly.

use std::time::Duration;

use futures_util::SinkExt;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use crate::support::client::{Player, resume};
use crate::support::*;

const SENT: &str = r#"packets_total{transport="tcp",direction="out"}"#;

async fn stage(silence_timeout: Duration) -> Stage {
    Stage::with(|config| {
        config.limits.silence_timeout = silence_timeout;
        config.limits.packets_per_second = 1_000_000;
    })
    .await
}

/// The pongs fill the server's buffers far sooner than a quiet room's packets would.
async fn ping_without_reading(player: &mut Player) {
    let pings = async {
        for _ in 0..500 {
            let _ = player
                .session
                .socket
                .send(Message::Ping(vec![0; 125].into()))
                .await;
        }
    };
    // A server that cannot write stops reading, too.
    let _ = timeout(Duration::from_millis(100), pings).await;
}

async fn tick(stage: &Stage) -> u64 {
    stage.inspect("room").await.unwrap().room.unwrap().tick
}

#[tokio::test]
async fn no_packets_pile_up_behind_a_backed_up_socket_and_play_goes_on_when_it_clears() {
    let stage = stage(PATIENCE).await;
    let mut ana = stage.join("room", "ana").await;
    let (mut sent, mut blocked_at) = (0.0, 0);
    eventually(async || {
        let now = tick(&stage).await;
        if stage.metric(SENT) > sent {
            sent = stage.metric(SENT);
            blocked_at = now;
            ping_without_reading(&mut ana).await;
        }
        now >= blocked_at + 80
    })
    .await;

    let cleared_at = tick(&stage).await;
    ana.say("caught up").await;
    let (packets, ticks) = (stage.metric(SENT) - sent, tick(&stage).await - cleared_at);
    assert!(
        packets as u64 <= 10 + ticks,
        "{packets} packets came in the {ticks} ticks after it cleared"
    );
    assert_eq!(stage.metric(r#"faults_total{kind="queue_full"}"#), 0.0);
}

#[tokio::test]
async fn a_client_that_talks_but_never_reads_is_dropped_and_its_seat_held() {
    let stage = stage(Duration::from_secs(3)).await;
    let mut ana = stage.join("room", "ana").await;
    let mut ben = stage.join("room", "ben").await;
    eventually(async || {
        ping_without_reading(&mut ana).await;
        ben.say("undisturbed").await;
        stage.seats("room").await == ["held", "loading"]
    })
    .await;
    stage
        .connect()
        .await
        .log_in(resume(&ana.welcome, true))
        .await
        .unwrap()
        .say("back")
        .await;
}

#[tokio::test]
async fn a_frame_that_comes_a_byte_at_a_time_counts_as_silence() {
    let stage = stage(Duration::from_secs(1)).await;
    let mut ana = stage.join("room", "ana").await;
    // The start of a masked binary frame of 16,000 bytes, which would take longer than the test
    // waits.
    let stream = ana.session.socket.get_mut();
    stream
        .write_all(&[0x82, 0xfe, 0x3e, 0x80, 0, 0, 0, 0])
        .await
        .unwrap();
    eventually(async || {
        let _ = stream.write_all(&[1]).await.and(stream.flush().await);
        stage.seats("room").await == ["held"]
    })
    .await;
}
