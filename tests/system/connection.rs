//! What the client mends by itself, and what it says when it cannot.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tickwire::client::Event;
use tickwire::client::net::{
    Client, EndReason, ErrorCode, Join, LinkConditions, Login, Status, Transport,
};

use crate::harness::*;

fn two_friends(cluster: &Cluster) -> (Player, Player) {
    let ana = Player::seated(cluster, Join::private("horde"));
    let ben = Player::seated(cluster, Join::code(&ana.room_code()));
    (ana, ben)
}

#[test]
fn a_cut_connection_is_resumed_and_what_was_said_meanwhile_arrives_once() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let (mut ana, mut ben) = two_friends(&cluster);

    // The delay keeps the first line on its way when the cut comes.
    ana.session.simulate_link(LinkConditions::new(200, 0, 0.0));
    ana.world_mut().chat("before").unwrap();
    ana.frame();
    ana.session.cut_connection();
    ana.world_mut().chat("during").unwrap();
    play_until([&mut ana, &mut ben], "Ana is back", |[ana, _]| {
        ana.session.stats().resumes == 1 && ana.is_on_udp()
    });
    ana.world_mut().chat("after").unwrap();

    play_until([&mut ana, &mut ben], "both hear it", |both| {
        both.iter().all(|player| player.heard().contains(&"after"))
    });
    assert_eq!(
        [ana.heard(), ben.heard()],
        [["before", "during", "after"]; 2]
    );
    assert_eq!(
        (
            ana.session.stats().connections_lost,
            ana.session.stats().packets_malformed
        ),
        (1, 0)
    );
    assert!(
        !ben.events
            .iter()
            .any(|event| matches!(event, Event::PlayerLeft(_)))
    );
}

#[test]
fn play_moves_to_tcp_while_udp_is_blocked_and_back_when_it_is_not() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let mut ana = Player::seated(&cluster, Join::mode("horde"));

    ana.session.simulate_link(LinkConditions::new(0, 0, 100.0));
    ana.world_mut().chat("into the void").unwrap();
    ana.until("the line comes back", |ana| {
        ana.heard() == ["into the void"]
    });
    assert_eq!(*ana.session.status(), Status::Playing(Transport::Tcp));

    ana.session.simulate_link(LinkConditions::default());
    ana.until("UDP is back", Player::is_on_udp);
    assert_eq!(ana.session.stats().connections_lost, 0);
}

#[test]
fn a_change_of_address_in_mid_game_keeps_the_player() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let mut ana = Player::seated(&cluster, Join::mode("horde"));
    ana.until("she has a body", |ana| ana.world().own_entity().is_some());
    let (body, before) = (ana.world().own_entity().unwrap().id(), ana.session.stats());

    ana.session.rebind();
    ana.until("the new socket is bound", |ana| {
        ana.session.stats().udp_bindings > before.udp_bindings
    });
    let snapshots = ana.world().stats().snapshots;
    ana.until("snapshots come through it", |ana| {
        ana.is_on_udp() && ana.world().stats().snapshots > snapshots + 10
    });
    assert_eq!(
        (
            ana.world().own_entity().unwrap().id(),
            ana.session.stats().connections_lost
        ),
        (body, 0)
    );
}

#[test]
fn a_simulated_delay_shows_in_the_ping_and_can_be_lifted() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let mut ana = Player::seated(&cluster, Join::mode("horde"));
    ana.session.simulate_link(LinkConditions::new(250, 0, 0.0));
    ana.until("the ping is twice the delay", |ana| {
        (480..600).contains(&ana.world().stats().ping.as_millis())
    });
    ana.session.simulate_link(LinkConditions::default());
    ana.until("the ping has fallen", |ana| {
        ana.world().stats().ping.as_millis() < 200
    });
}

#[test]
fn a_suspended_app_gets_its_seat_back_only_while_it_is_held() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[modes.horde]\nseat_hold = '8s'",
        ..Setup::default()
    });
    let (mut ana, mut ben) = two_friends(&cluster);
    let seat = ana.world().seat();
    let ben_sees = |ben: &Player| ben.world().player(seat).map(|ana| ana.connected);

    ana.session.suspend();
    ben.until("Ana's seat is held", |ben| ben_sees(ben) == Some(false));
    ana.session.resume();
    play_until([&mut ana, &mut ben], "Ana is back", |[ana, ben]| {
        ana.is_on_udp() && ben_sees(ben) == Some(true)
    });

    ana.session.suspend();
    ana.until("Ana is suspended", |ana| {
        *ana.session.status() == Status::Suspended
    });
    ben.until("the hold has lapsed", |ben| ben_sees(ben).is_none());
    ana.session.resume();
    assert_eq!(ana.until_ended(), EndReason::SeatLost);
}

#[test]
fn leaving_while_suspended_frees_ones_own_seat_but_not_one_that_another_device_has_taken_over() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[modes.horde]\nseat_hold = '10m'",
        ..Setup::default()
    });
    let [mut phone, mut tablet] = [(); 2].map(|()| {
        let mut player = Player::new(
            cluster.client(Login::device("what both devices share")),
            Join::mode("horde"),
        );
        player.until("the player is on UDP", Player::is_on_udp);
        player.session.suspend();
        player.until("the player is suspended", |player| {
            *player.session.status() == Status::Suspended
        });
        player
    });

    phone.session.leave();
    assert_eq!(phone.until_ended(), EndReason::Left);
    let (admin, room) = (cluster.admin(), tablet.room_id());
    assert_eq!(admin.seats(&room).unwrap().len(), 1);

    tablet.session.leave();
    assert_eq!(tablet.until_ended(), EndReason::Left);
    wait_until("the room has closed", || {
        admin.rooms().is_some_and(|rooms| rooms.is_empty())
    });
}

#[test]
fn a_leave_that_is_not_answered_is_no_lost_connection() {
    let _machine = share_the_machine();
    let mut cluster = Cluster::start(Setup::default());
    let mut ana = Player::seated(&cluster, Join::mode("horde"));
    cluster.servers[0].process.freeze();
    ana.session.leave();
    assert_eq!(
        (ana.until_ended(), ana.session.stats().connections_lost),
        (EndReason::Left, 0)
    );
}

#[test]
fn credentials_that_name_a_dead_server_lead_to_the_players_newer_seat() {
    let _machine = share_the_machine();
    let mut cluster = Cluster::start(Setup {
        config: "[modes.horde]\nseat_hold = '10m'",
        ..Setup::default()
    });
    let mut ana = Player::seated(&cluster, Join::mode("horde"));
    let stale = ana.client.export_credentials();
    cluster.servers[0].process.kill();
    cluster.add_server(free_port(), &[]);
    assert_eq!(ana.until_ended(), EndReason::SeatLost);
    ana.join(Join::mode("horde"));
    ana.until("she plays again", Player::is_on_udp);

    let mut restarted = Player::new(
        cluster.client(Login::restore(&stale).unwrap()),
        Join::held_seat(),
    );
    restarted.until("she is back", Player::is_on_udp);
    assert_eq!(restarted.room_id(), ana.room_id());
}

#[test]
fn a_server_with_another_certificate_is_never_given_the_resume_key() {
    let _machine = share_the_machine();
    let mut cluster = Cluster::start(Setup::default());
    let mut ana = Player::seated(&cluster, Join::mode("horde"));
    // It would tell the client the right certificate.
    cluster.gateways[0].process.kill();

    let mut credentials: Value = serde_json::from_str(&ana.client.export_credentials()).unwrap();
    credentials["seat"]["endpoint"]["cert_sha256"] = "00".repeat(32).into();
    credentials["seat"]["hold_ms"] = 0.into();
    let mut wary = Player::new(
        cluster.client(Login::restore(&credentials.to_string()).unwrap()),
        Join::held_seat(),
    );
    let reason = wary.until_ended();
    assert!(
        matches!(&reason, EndReason::Unreachable(cause) if cause.contains("certificate")),
        "{reason}"
    );

    play_for([&mut ana], Duration::from_millis(500));
    assert_eq!(ana.ending(), None);
}

#[test]
fn each_way_of_being_sent_away_has_its_reason() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[modes.horde]\ngame_versions.max = 0",
        ..Setup::default()
    });
    let (admin, device) = (cluster.admin(), "a device that two clients share");
    let seated = || {
        let mut player = Player::new(cluster.client(Login::device(device)), Join::mode("horde"));
        player.until("the player is on UDP", Player::is_on_udp);
        player
    };

    let (mut first, mut second) = (seated(), seated());
    assert_eq!(first.until_ended(), EndReason::Replaced);

    let player = format!("/admin/v1/players/{}", second.client.player_id().unwrap());
    admin
        .call(
            Method::POST,
            &format!("{player}/kick"),
            json!({ "reason": "idle" }),
        )
        .unwrap();
    assert_eq!(second.until_ended(), EndReason::Kicked("idle".into()));

    second.join(Join::mode("horde").game_version(1));
    assert_eq!(second.until_ended(), EndReason::UpdateRequired);

    second.join(Join::code("NOSUCH"));
    let reason = second.until_ended();
    assert!(
        matches!(&reason, EndReason::NotAdmitted(error) if error.code() == Some(ErrorCode::RoomNotFound)),
        "{reason}"
    );

    second.join(Join::held_seat());
    assert_eq!(second.until_ended(), EndReason::SeatLost);

    let mut third = seated();
    admin
        .call(
            Method::PUT,
            &format!("{player}/ban"),
            json!({ "reason": "cheating" }),
        )
        .unwrap();
    assert!(
        matches!(third.until_ended(), EndReason::Banned { detail, until: None, .. } if detail == "cheating")
    );
    third.join(Join::mode("horde"));
    assert!(
        matches!(third.until_ended(), EndReason::Banned { detail, until: None, .. } if detail == "cheating")
    );
}

#[test]
fn a_client_outside_plays_through_advertised_ports_and_a_narrow_path() {
    let _machine = share_the_machine();
    let (config, files) = (
        "[modes.horde.settings]\nmap = 'yard.tmx'\ncrowd = 400",
        [("yard.tmx", &*yard(12))],
    );
    let mut cluster = Cluster::start(Setup {
        servers: 0,
        config,
        files: &files,
        ..Setup::default()
    });
    let port = free_port();
    let (tcp, (udp_port, _udp)) = (Relay::to(port), narrow_udp_path(port));
    let [port_text, tcp_port, udp_port] = [port, tcp.port, udp_port].map(|port| port.to_string());
    cluster.add_server(
        port,
        &[
            ("UDP_PORT", &port_text),
            ("PUBLIC_PORT", &tcp_port),
            ("PUBLIC_UDP_PORT", &udp_port),
        ],
    );

    let mut loading = tickwire::client::ReplicaOptions::default();
    loading.manual_loading = true;
    let mut ana = Player::seated(&cluster, Join::mode("horde").replica(loading));
    assert_eq!(
        ana.session.server().unwrap(),
        format!("wss://127.0.0.1:{tcp_port}")
    );
    ana.until("the map is here", |ana| ana.world().map().is_some());
    ana.world_mut().finish_loading();
    let over_tcp = ana.session.stats().tcp_bytes_down;
    ana.until("she sees herself and the whole crowd", |ana| {
        ana.world().entities().count() == 401
    });
    assert!(
        ana.session.stats().tcp_bytes_down - over_tcp < 400,
        "it did not come by UDP"
    );
}

/// Linux answers on all of 127.0.0.0/8, and would by default reply from 127.0.0.1.
#[cfg(target_os = "linux")]
#[test]
fn a_server_on_the_wildcard_address_binds_clients_that_call_its_second_address() {
    let _machine = share_the_machine();
    let mut cluster = Cluster::start(Setup {
        servers: 0,
        ..Setup::default()
    });
    let port = free_port();
    cluster.add_server(
        port,
        &[
            ("LISTEN", &format!("0.0.0.0:{port}")),
            ("PUBLIC_HOST", "127.0.0.2"),
        ],
    );
    for _ in 0..3 {
        let player = Player::seated(&cluster, Join::mode("horde"));
        assert_eq!(
            player.session.server().unwrap(),
            format!("wss://127.0.0.2:{port}")
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hundred_clients_come_and_go_and_leave_no_thread_or_socket() {
    let Some(gateway) = given_to_child() else {
        let _machine = share_the_machine();
        let cluster = Cluster::start(Setup::default());
        let mut child = Process::start("the game", this_test_again(cluster.url()));
        // Each of its joins has a deadline of its own, and on a busy machine all of them outlast
        // one.
        while child.is_running() {
            std::thread::sleep(Duration::from_millis(50));
        }
        assert!(child.wait_for_exit().success() && child.log().contains("1 passed"));
        return;
    };
    let count = |folder| std::fs::read_dir(folder).unwrap().count();
    let in_use = || (count("/proc/self/task"), count("/proc/self/fd"));
    let visit = || {
        let mut player = Player::new(
            Client::new(&gateway, Login::device("the device of one editor")).unwrap(),
            Join::mode("horde"),
        );
        player.until("the player is on UDP", Player::is_on_udp);
        in_use()
    };
    let (threads, _) = in_use();
    // The first runtime opens a pair of sockets for signals, which every later one shares.
    let busy = visit();
    let (_, files) = in_use();
    assert!(busy.0 > threads && busy.1 > files);

    (0..100).for_each(|_| _ = visit());
    wait_until("all is closed", || in_use() == (threads, files));
}
