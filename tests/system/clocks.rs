//! Wall clocks that step, or are simply wrong, by way of libfaketime.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use tickwire::client::net::{Client, Join, Login};

use crate::harness::*;

/// Tokens are renewed several times in a match.
const CONFIG: &str = "[gateway]\naccess_token_lifetime = '3s'\n[modes.horde]\ntime_limit = '8s'";
const JOIN_TIME_MAX: Duration = Duration::from_secs(5);

/// The wall clock of one process. Its monotonic clock is left alone, as it is by a real step.
struct WallClock(PathBuf);

impl WallClock {
    /// Restarts the process under it.
    fn install(process: &mut Process, file: PathBuf, offset: &str) -> Self {
        let clock = Self(file);
        clock.set(offset);
        let library = Command::new("faketime")
            .args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"])
            .output()
            .unwrap();
        process.restart_with(&[
            (
                "LD_PRELOAD",
                String::from_utf8(library.stdout).unwrap().trim().into(),
            ),
            ("FAKETIME_TIMESTAMP_FILE", clock.0.display().to_string()),
            ("FAKETIME_NO_CACHE", "1".into()),
            ("DONT_FAKE_MONOTONIC", "1".into()),
        ]);
        clock
    }

    fn set(&self, offset: &str) {
        let staged = self.0.with_extension("new");
        std::fs::write(&staged, offset).unwrap();
        std::fs::rename(staged, &self.0).unwrap();
    }
}

/// A player who has only a refresh token, and so could not quietly log in again.
fn veteran(cluster: &Cluster) -> Client {
    let first_run = cluster.client(Login::register("Ana", "correct horse"));
    first_run.log_in().wait().unwrap();
    cluster.client(Login::restore(&first_run.export_credentials()).unwrap())
}

fn play_through_steps(stores: Stores) {
    let _machine = take_the_machine();
    let mut cluster = Cluster::start(Setup {
        stores,
        config: CONFIG,
        ..Setup::default()
    });
    let [gateway_file, server_file] =
        ["gateway.clock", "server.clock"].map(|name| cluster.folder().join(name));
    let gateway_clock = WallClock::install(&mut cluster.gateways[0].process, gateway_file, "+0");
    let server_clock = WallClock::install(&mut cluster.servers[0].process, server_file, "+0");
    Player::seated(&cluster, Join::private("horde"));

    let mut ana = Player::new(veteran(&cluster), Join::private("horde"));
    for (name, clock) in [("gateway", gateway_clock), ("game server", server_clock)] {
        ana.join(Join::private("horde"));
        ana.fight();
        ana.until("the match has begun", |ana| ana.match_id().is_some());
        let id = ana.match_id().unwrap().to_owned();

        for offset in ["-60", "+0", "+60", "+0", "-60"] {
            clock.set(offset);
            let stepped_at = Instant::now();
            let mut newcomer = Player::guest(&cluster, Join::mode("horde"));
            play_until(
                [&mut ana, &mut newcomer],
                "a newcomer plays",
                |[_, newcomer]| newcomer.is_on_udp(),
            );
            let took = stepped_at.elapsed();
            println!("the {name}'s clock at {offset} s: a join took {took:?}");
            assert!(
                took < JOIN_TIME_MAX,
                "with the {name}'s clock at {offset} s, a join took {took:?}"
            );
            ana.client.profile().wait().unwrap();
        }

        ana.until("the match is over", |ana| ana.finished_match() == Some(&id));
        wait_until("it is stored", || {
            ana.client
                .matches(None)
                .wait()
                .unwrap()
                .items
                .iter()
                .any(|it| it.id == id)
        });
        assert_eq!(ana.session.stats().connections_lost, 0);
        clock.set("+0");
    }
}

#[test]
#[ignore = "needs faketime: run scripts/test"]
fn under_faketime_steps_of_a_minute_stop_no_join_and_lose_no_login_or_result() {
    play_through_steps(Stores::default());
}

#[test]
#[ignore = "needs faketime, Redis and PostgreSQL: run scripts/test"]
fn under_faketime_steps_of_a_minute_are_as_harmless_with_redis_and_postgresql() {
    play_through_steps(Stores::shared());
}

#[test]
#[ignore = "needs faketime: run scripts/test"]
fn under_faketime_a_gateway_that_starts_91_days_ahead_deletes_no_login() {
    let _machine = share_the_machine();
    let mut cluster = Cluster::start(Setup::default());
    let ana = veteran(&cluster);
    let file = cluster.folder().join("gateway.clock");
    let clock = WallClock::install(&mut cluster.gateways[0].process, file, "+91d");
    Player::seated(&cluster, Join::mode("horde"));

    clock.set("+0");
    cluster.gateways[0].process.restart_with(&[]);
    wait_until("the gateway is back", || {
        cluster.admin().get("/readyz").is_some()
    });
    assert_eq!(ana.profile().wait().unwrap().name.unwrap(), "Ana");
}
