//! What clients and commands say when they cannot get through.

use tickwire::client::net::{Client, Login};

use crate::harness::*;

#[test]
fn a_wrong_port_a_wrong_scheme_and_an_untrusted_certificate_are_told_apart() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    // A game server signs its own certificate.
    let game_server = cluster.servers[0].url.split_once("://").unwrap().1;
    let grpc_port = cluster.gateways[0].grpc.port;
    for (url, cause) in [
        (
            format!("http://127.0.0.1:{}", free_port()),
            "nothing listens on that port",
        ),
        (
            format!("http://127.0.0.1:{grpc_port}"),
            "may be one for gRPC",
        ),
        (format!("http://{game_server}"), "need https://"),
        (
            format!("https://{game_server}"),
            "certificate is not trusted",
        ),
        (
            cluster.url().replace("http:", "https:"),
            "does not speak TLS",
        ),
        (format!("{}/elsewhere", cluster.url()), "no such route"),
    ] {
        let client = Client::new(&url, Login::guest()).unwrap();
        let complaint = client.catalog().wait().unwrap_err().to_string();
        assert!(complaint.contains(cause), "{url}: {complaint}");
    }
}

#[test]
fn the_services_say_so_when_they_are_given_the_wrong_port() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let run = |arguments: &str| {
        let mut command = tickwire(cluster.folder(), arguments);
        for secret in ["JWT_SECRET", "CLUSTER_SECRET", "ADMIN_TOKEN"] {
            command.env(
                format!("TICKWIRE_{secret}"),
                format!("the {secret} of this test"),
            );
        }
        Process::start(arguments, command)
    };
    let http = cluster.url().trim_start_matches("http://");
    let grpc_port = cluster.gateways[0].grpc.port;
    let gateway = "gateway --listen 127.0.0.1:0 --grpc-listen 127.0.0.1:0";
    let cases = [
        (
            format!("game-server --gateway http://{http}"),
            "gRPC port, not its HTTP one",
        ),
        (
            format!("game-server --gateway http://127.0.0.1:{}", free_port()),
            "nothing listens",
        ),
        (
            format!("{gateway} --redis redis://{http} --database other.db"),
            "is not Redis",
        ),
        (
            format!("{gateway} --database postgres://ana@{http}/game"),
            "PostgreSQL which listens",
        ),
        (
            format!("probe http://127.0.0.1:{grpc_port}/readyz"),
            "may be one for gRPC",
        ),
    ];
    for (process, cause) in cases.map(|(arguments, cause)| (run(&arguments), cause)) {
        wait_until(cause, || process.log().contains(cause));
    }
}

#[test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
fn bots_name_the_store_that_is_down() {
    let _machine = share_the_machine();
    let redis = Redis::start();
    let mut postgres = Postgres::start();
    let cluster = Cluster::start(Setup {
        stores: Stores::own(&redis, &postgres),
        ..Setup::default()
    });
    let names = |store: &str| {
        let output = cluster.bots("--players 1 --seconds 8").output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        let last_line = complaint.lines().last().unwrap_or_default();
        !output.status.success() && last_line.contains(&format!("{store} is not available"))
    };
    postgres.process.kill();
    wait_until("bots name the database", || names("the database"));
    postgres.revive();
    drop(redis);
    wait_until("bots name Redis", || names("Redis"));
}
