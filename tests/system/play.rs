//! Bots play whole matches.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::*;

const SHORT_MATCHES: &str = "[gateway]\nplacement = 'spread'\n[modes.horde]\ntime_limit = '8s'";

#[track_caller]
fn assert_all_finished(report: &Value, players: u64) {
    let counts = ["players", "admitted", "results", "disconnects"]
        .map(|field| report[field].as_u64().unwrap());
    assert_eq!(counts, [players, players, players, 0], "{report}");
    assert!(
        report["snapshots"].as_u64().unwrap() > 50 * players,
        "{report}"
    );
}

#[test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
fn sixteen_bots_play_on_two_servers_and_each_match_is_stored_once() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 2,
        stores: Stores::shared(),
        config: SHORT_MATCHES,
        ..Setup::default()
    });
    let report = json_of(
        &mut cluster.bots("--mode horde --players 16 --seconds 90 --one-match --frame-rate 30"),
    );
    assert_all_finished(&report, 16);
    assert_eq!(report["udp_bound"], 16);

    let finishers = "SELECT player_id FROM match_players JOIN matches ON id = match_id WHERE ending = 'finished'";
    let finishers = wait_for("the results are stored", || {
        Some(cluster.stores.query(finishers)).filter(|rows| rows.len() >= 16)
    });
    assert_eq!(
        (finishers.len(), BTreeSet::from_iter(&finishers).len()),
        (16, 16)
    );
    assert_eq!(
        cluster
            .stores
            .query("SELECT DISTINCT server_id FROM matches")
            .len(),
        2
    );
}

#[test]
fn bots_play_a_whole_match_without_udp() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: SHORT_MATCHES,
        ..Setup::default()
    });
    let report =
        json_of(&mut cluster.bots("--mode horde --players 4 --seconds 90 --one-match --no-udp"));
    assert_all_finished(&report, 4);
    assert_eq!(
        (
            report["udp_bound"].as_u64(),
            report["bytes_down_per_player_s"].as_f64()
        ),
        (Some(0), Some(0.0))
    );
}

#[test]
fn bots_play_a_whole_match_on_a_bad_link() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: SHORT_MATCHES,
        ..Setup::default()
    });
    let report = json_of(&mut cluster.bots(
        "--mode horde --players 4 --seconds 90 --one-match --delay 100 --jitter 20 --loss 10",
    ));
    assert_all_finished(&report, 4);
    assert_eq!(report["udp_bound"], 4);
    // Binding UDP takes two round trips.
    assert!(report["join_ms_p50"].as_f64().unwrap() >= 400.0, "{report}");
}

#[test]
fn the_bots_report_counts_a_server_that_dies_under_them() {
    let _machine = share_the_machine();
    let mut cluster = Cluster::start(Setup::default());
    let mut bots = Process::start("the bots", cluster.bots("--players 3 --seconds 600 --json"));
    wait_until("they are playing", || bots.log().contains("3/3 playing"));
    cluster.servers[0].process.kill();
    wait_until("they have noticed", || bots.log().contains("3 disconnects"));

    bots.signal(nix::sys::signal::Signal::SIGINT);
    assert!(bots.wait_for_exit().success());
    let report: Value = serde_json::from_str(bots.log().lines().last().unwrap()).unwrap();
    assert_eq!(
        (report["disconnects"].as_u64(), report["playing"].as_u64()),
        (Some(3), Some(0))
    );
}
