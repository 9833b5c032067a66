//! Two hundred bots come and go while every part of a deployment is broken in turn.

mod crowd;
mod watch;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::{Duration, Instant};

use tickwire::client::net::{Join, Status};

use self::crowd::{Crowd, Ledger, Mood};
use crate::harness::*;

const BOTS: usize = 200;
const RECOVERY: Duration = Duration::from_secs(10);
/// Short matches and holds, so that a minute has many of each; and a light game, so that a busy
/// machine keeps up.
const CONFIG: &str = r#"
[gateway]
placement = "spread"

[game_server.limits]
reservation_timeout = "20s"

[modes.horde]
tick_rate = 10
time_limit = "12s"
seat_hold = "8s"
settings = { map = "yard.tmx", difficulty = 0.3, intermission = "2s" }
"#;

#[test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
fn nothing_is_lost_or_doubled_while_every_part_fails() {
    let _machine = take_the_machine();
    let seed = seed();
    let (redis, postgres) = (Redis::start(), Postgres::start());
    let (stores, files) = (Stores::own(&redis, &postgres), [("yard.tmx", &*yard(16))]);
    let cluster = Cluster::start(Setup {
        gateways: 2,
        servers: 3,
        stores,
        config: CONFIG,
        files: &files,
    });
    let (admin, urls) = (cluster.admin(), cluster.urls());
    let mut deployment = Deployment {
        cluster,
        redis,
        postgres,
    };
    let (crowd, stop) = (Crowd::default(), AtomicBool::new(false));

    let (ledger, outages) = thread::scope(|scope| {
        let stop_on_drop = StopOnDrop(&stop);
        let bots = scope.spawn(|| crowd.run(&urls, BOTS, seed, &stop));
        let sizes = scope.spawn(|| watch::room_sizes(&admin, &urls, &stop));
        let replays = scope.spawn(|| watch::replays(&admin, &urls, &stop));
        wait_until("most bots are playing", || crowd.playing() > BOTS * 3 / 4);

        let first = kill_a_server_that_holds_results(&mut deployment.cluster, seed as usize % 3);
        let mut outages = deployment.suffer(seed);
        outages.push(first);
        crowd.set(Mood::Stay);
        assert_recovers(&deployment.cluster);
        wait_until("every bot is playing again", || crowd.playing() == BOTS);

        crowd.set(Mood::Leave);
        let ledger = bots.join().unwrap();
        drop(stop_on_drop);
        let (rooms_seen, (tickets, tokens)) = (sizes.join().unwrap(), replays.join().unwrap());
        println!(
            "{rooms_seen} room sizes checked; {tickets} tickets and {tokens} UDP tokens replayed"
        );
        assert!(rooms_seen > 0 && tickets > 0 && tokens > 0);
        (ledger, outages)
    });

    assert_only_broken_servers_dropped_anyone(&ledger, &outages);
    wait_until("no seat or room is left", || {
        let servers = admin.servers();
        let is_empty = |server: &serde_json::Value| {
            ["rooms", "players", "reserved"]
                .iter()
                .all(|count| server[count] == 0)
        };
        servers.len() == 3
            && servers.iter().all(is_empty)
            && admin.rooms().is_some_and(|rooms| rooms.is_empty())
    });
    assert_each_result_counted_once(&deployment.cluster, &ledger);
}

/// Chance would seldom catch a server between finishing a match and hearing that it is stored.
fn kill_a_server_that_holds_results(cluster: &mut Cluster, index: usize) -> Outage {
    cluster.kill_gateways();
    wait_until("a server holds results", || {
        cluster.spooled(index).len() >= 3
    });
    let (from, server) = (Instant::now(), &mut cluster.servers[index]);
    server.process.kill();
    server.process.revive();
    let outage = Outage {
        server: server.url.clone(),
        from,
        to: Instant::now(),
    };
    cluster.revive_gateways();
    let admin = cluster.admin();
    wait_until("every server is listed", || admin.servers().len() >= 3);
    outage
}

fn assert_recovers(cluster: &Cluster) {
    let (start, admin) = (Instant::now(), cluster.admin());
    let mut newcomer = Player::guest(cluster, Join::mode("horde"));
    newcomer.until("a newcomer plays", |player| {
        matches!(player.session.status(), Status::Playing(_))
    });
    println!(
        "a newcomer played {:.1?} after the last fault",
        start.elapsed()
    );
    assert!(start.elapsed() < RECOVERY);

    loop {
        let is_late = start.elapsed() >= RECOVERY;
        match watch::players_with_two_seats(&admin) {
            Some(doubled) if doubled.is_empty() => break,
            doubled => assert!(
                !is_late,
                "players with two seats, or None for servers that are not back: {doubled:?}"
            ),
        }
    }
    newcomer.session.leave();
    newcomer.until_ended();
}

fn assert_only_broken_servers_dropped_anyone(ledger: &Ledger, outages: &[Outage]) {
    let (excused, unexcused): (Vec<_>, Vec<_>) = ledger.losses.iter().partition(|loss| {
        outages.iter().any(|outage| {
            outage.server == loss.server && outage.from <= loss.at && loss.joined_at <= outage.to
        })
    });
    println!(
        "{} sessions; {} connections or seats were lost on broken servers",
        ledger.sessions,
        excused.len()
    );
    assert!(unexcused.is_empty(), "{unexcused:#?}");
    assert!(!excused.is_empty());
}

fn assert_each_result_counted_once(cluster: &Cluster, ledger: &Ledger) {
    wait_until("every spool is empty", || {
        (0..3).all(|server| cluster.spooled(server).is_empty())
    });
    let stored = BTreeSet::from_iter(cluster.stores.query("SELECT id FROM matches"));
    println!(
        "{} matches were seen to end, and {} are stored",
        ledger.finished.len(),
        stored.len()
    );
    assert!(ledger.finished.len() > 50);
    assert_eq!(
        ledger.finished.difference(&stored).collect::<Vec<_>>(),
        [""; 0]
    );

    // Experience is the sum of the scores, and of what was earned in matches that had no standings.
    let short = cluster.stores.query(
        "SELECT id FROM players JOIN match_players ON id = player_id GROUP BY id
         HAVING coalesce((server_data::json->>'experience')::int, 0) < sum(score)",
    );
    assert_eq!(short, [""; 0]);
    let exact = cluster.stores.query(
        "SELECT id FROM players JOIN match_players ON id = player_id GROUP BY id
         HAVING (server_data::json->>'experience')::int = sum(score)",
    );
    println!(
        "{} players have exactly the experience that their matches show",
        exact.len()
    );
    assert!(exact.len() > BOTS / 20);
}
