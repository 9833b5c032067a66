//! Binding UDP, losing it and getting it back.

use std::time::Duration;

use tickwire_codec::datagram::{BIND_BYTES, Token};
use tickwire_proto::Leave;

use crate::support::client::{Peer, Session, Up, hello};
use crate::support::gateway::Mood;
use crate::support::*;

#[tokio::test]
async fn play_moves_to_udp_and_large_messages_cross_in_small_datagrams() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.say("over TCP").await;
    assert!(!ana.link.heard_over_udp);
    ana.bind().await;
    ana.say(&"over UDP ".repeat(7000)).await;
    assert!(ana.link.heard_over_udp);
    assert_eq!(
        stage.inspect("room").await.unwrap().seats[0].transport,
        "udp"
    );
}

#[tokio::test]
async fn a_command_that_is_sent_just_before_leaving_reaches_the_game() {
    let stage = Stage::new().await;
    let _ben = stage.join("room", "ben").await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    ana.say("over UDP").await;
    ana.order("lock");
    let packet = ana.link.packet();
    ana.send_packet(&packet).await;
    ana.session.send(Up::Leave(Leave {})).await;
    let room = async || stage.inspect("room").await.unwrap().room.unwrap();
    eventually(async || room().await.locked).await;
}

#[tokio::test]
async fn a_player_whose_address_changes_plays_on_over_tcp_and_binds_again() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    ana.say("from home").await;

    ana.udp.as_mut().unwrap().0 = ana.new_peer().await;
    ana.say("from the street").await;
    assert!(!ana.link.heard_over_udp && stage.dropped("unknown_peer") > 0);

    let token = ana.session.request_token().await.unwrap();
    ana.bind_with(token, ana.new_peer().await).await;
    ana.say("from the bus").await;
    assert!(ana.link.heard_over_udp);
    assert_eq!(stage.gateway.departures(), [""; 0]);
}

#[tokio::test]
async fn after_two_seconds_in_which_everything_is_lost_each_message_arrives_once_and_in_order() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    let orders = ["one", "two", "three"].map(|word| word.repeat(5000));
    orders.iter().for_each(|order| ana.order(order));
    assert_eq!(ana.next_event().await, orders[0]);

    let blackout = async {
        loop {
            ana.link.packet();
            ana.session.receive().await;
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(2), blackout).await;
    ana.udp = None;
    assert_eq!(
        [ana.next_event().await, ana.next_event().await],
        orders[1..]
    );
    ana.say("and nothing twice").await;
}

#[tokio::test]
async fn without_a_gateway_a_player_stays_on_tcp_and_binds_when_one_is_back() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    stage.gateway.books().mood = Mood::Down;
    ana.say("a binding needs no gateway").await;
    assert!(ana.link.heard_over_udp);

    assert!(ana.session.request_token().await.is_none());
    ana.udp = None;
    ana.say("nor does TCP").await;

    stage.gateway.books().mood = Mood::Up;
    let token = ana.session.request_token().await.unwrap();
    ana.bind_with(token, ana.new_peer().await).await;
    ana.say("back").await;
    assert!(ana.link.heard_over_udp);
}

#[tokio::test]
async fn a_repeated_bind_gets_the_same_small_answer_and_only_at_its_first_address() {
    let stage = Stage::with(|config| config.limits.pending_peer_timeout = PATIENCE).await;
    let mut ana = stage.join("room", "ana").await;
    let (own, other) = (ana.new_peer().await, ana.new_peer().await);
    let bound = own.call(&ana.first_bind()).await;
    assert!(bound.len() <= BIND_BYTES);

    other.send(&ana.first_bind()).await;
    stage.drops("stale_token", 1).await;
    ana.say("a pending peer is sent no game traffic").await;
    assert_eq!(own.call(&ana.first_bind()).await, bound);
    assert!(!other.has_mail().await);
    assert_eq!(stage.gateway.books().tokens_spent, 1);
}

#[tokio::test]
async fn a_token_binds_once_even_if_the_gateway_forgets() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    ana.say("bound").await;
    let replayer = ana.new_peer().await;
    replayer.send(&ana.first_bind()).await;
    stage.drops("stale_token", 1).await;

    ana.session.udp_lost().await;
    let before = stage.dropped("stale_token");
    replayer.send(&ana.first_bind()).await;
    stage.drops("stale_token", before + 1).await;
    assert!(!replayer.has_mail().await);
    assert_eq!(stage.gateway.books().tokens_spent, 1);
}

#[tokio::test]
async fn forged_replaced_and_expired_tokens_are_refused_without_asking_the_gateway() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    let peer = ana.new_peer().await;
    peer.send(
        &Token::from_bytes(&[0; 32])
            .unwrap()
            .bind(ana.welcome.session_id),
    )
    .await;
    stage.drops("forged", 1).await;

    stage.gateway.books().token_lifetime_ms = Some(0);
    let expired = ana.session.request_token().await.unwrap();
    ana.say("by now the shard has the new token").await;
    peer.send(&ana.first_bind()).await;
    stage.drops("forged", 2).await;
    peer.send(&expired.bind(ana.welcome.session_id)).await;
    stage.drops("stale_token", 1).await;
    assert!(!peer.has_mail().await);
    assert_eq!(stage.gateway.books().tokens_spent, 0);
}

#[tokio::test]
async fn a_token_that_the_gateway_will_not_spend_binds_nothing() {
    let stage = Stage::with(|config| config.limits.pending_peer_timeout = PATIENCE * 2).await;
    let mut ana = stage.join("room", "ana").await;
    stage.gateway.books().refuses_tokens = true;
    let peer = ana.new_peer().await;
    peer.send(&ana.first_bind()).await;
    ana.session.udp_lost().await;
    assert!(!peer.has_mail().await);
}

#[tokio::test]
async fn a_peer_needs_a_live_tcp_session() {
    let stage = Stage::new().await;
    let (mut ana, ben) = (
        stage.join("room", "ana").await,
        stage.join("room", "ben").await,
    );
    ana.bind().await;
    ana.say("bound").await;
    let (keepalive, unused_bind, bens_peer) =
        (ana.seal(&[]), ben.first_bind(), ben.new_peer().await);
    let (anas_peer, _) = ana.udp.take().unwrap();
    drop((ana, ben));
    eventually(async || stage.seats("room").await == ["held", "held"]).await;

    let before = stage.dropped("unknown_peer");
    anas_peer.send(&keepalive).await;
    stage.drops("unknown_peer", before + 1).await;
    bens_peer.send(&unused_bind).await;
    stage.drops("no_session", 1).await;
    assert!(!bens_peer.has_mail().await);
}

#[tokio::test]
async fn pending_peers_are_capped_and_time_out() {
    let stage = Stage::with(|config| {
        config.limits.pending_peers = 1;
        config.limits.pending_peer_timeout = Duration::from_secs(2);
    })
    .await;
    let (mut ana, mut ben) = (
        stage.join("room", "ana").await,
        stage.join("room", "ben").await,
    );
    ana.new_peer().await.send(&ana.first_bind()).await;

    ben.bind().await;
    assert!(stage.dropped("pending_peers_full") > 0);
    assert_eq!(stage.dropped("pending_peer_timeout"), 1);
    ana.session.udp_lost().await;
}

#[tokio::test]
async fn an_address_that_is_bound_cannot_be_taken_by_another_session() {
    let stage = Stage::new().await;
    let (mut ana, ben) = (
        stage.join("room", "ana").await,
        stage.join("room", "ben").await,
    );
    ana.bind().await;
    ana.peer().send(&ben.first_bind()).await;
    ana.say("still me").await;
    assert!(ana.link.heard_over_udp);
    assert_eq!(stage.dropped("address_in_use"), 1);
}

#[tokio::test]
async fn replayed_and_altered_datagrams_are_dropped() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    ana.bind().await;
    let (genuine, mut altered) = (ana.seal(&[]), ana.seal(b"packet"));
    altered[4] ^= 1;
    for datagram in [&genuine, &genuine, &altered] {
        ana.peer().send(datagram).await;
    }
    ana.say("unharmed").await;
    assert_eq!((stage.dropped("replayed"), stage.dropped("forged")), (1, 1));
}

#[tokio::test]
async fn advertised_addresses_and_ports_can_differ_from_those_listened_on() {
    let stage = Stage::with(|config| {
        config.public_host = Some("play.invalid".into());
        config.public_port = Some(443);
        config.public_udp_port = Some(40_000);
        config.grpc_url = Some("http://inside.invalid:9".into());
    })
    .await;
    let beat = stage.gateway.books().heartbeats[0].clone();
    assert_eq!(
        (&*beat.public_url, &*beat.grpc_url),
        ("wss://play.invalid:443", "http://inside.invalid:9")
    );

    // Two rooms, so one on each shard. The test does the forwarding of ports.
    for (shard, room) in ["first", "second"].into_iter().enumerate() {
        let mut player = stage.join(room, room).await;
        assert_eq!(player.welcome.udp_port as usize, 40_000 + shard);
        player
            .bind_with(
                player.first_token(),
                Peer::to(stage.server.udp_addrs()[shard]).await,
            )
            .await;
        player.say("through").await;
        assert!(player.link.heard_over_udp);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_on_the_wildcard_address_answers_from_the_one_that_it_advertises() {
    let stage = Stage::with(|config| {
        config.listen = "0.0.0.0:0".parse().unwrap();
        config.public_host = Some("127.0.0.2".into());
    })
    .await;
    let address = stage
        .server
        .public_url()
        .strip_prefix("wss://")
        .unwrap()
        .parse()
        .unwrap();
    stage.reserve("room", &["ana"]).await.unwrap();
    let session = Session::connect(address, stage.server.cert_sha256().unwrap()).await;
    let mut ana = session
        .log_in(hello(&stage.gateway.ticket("room", claim("ana", 1), 1)))
        .await
        .unwrap();
    ana.bind().await;
    ana.say("heard").await;
    assert!(ana.link.heard_over_udp);
}
