//! Staying logged in, through a proxy and through outages.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use tickwire::client::net::{Client, Error, ErrorCode, Join, Login};

use crate::harness::*;

const REFRESH: &str = "/v1/auth/refresh";
const SHORT_TOKENS: &str = "[gateway]\naccess_token_lifetime = '3s'";
/// From the ranges kept for documentation. They only ever appear in a header.
const ADDRESSES: [&str; 2] = ["203.0.113.1", "203.0.113.2"];

#[test]
fn a_login_outlives_an_outage_and_a_lost_reply_when_it_is_due_for_renewal() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        config: SHORT_TOKENS,
        ..Setup::default()
    });
    let front = Front::start(cluster.url(), ADDRESSES[0]);
    // Unlike a guest, this player could not quietly log in again.
    let client = Client::new(&front.url, Login::register("Ana", "correct horse")).unwrap();
    let id = client.log_in().wait().unwrap();
    let saved = client.poll_credentials().unwrap();

    front.set(FrontMode::Unavailable);
    let error = wait_for("the token has expired", || client.log_in().wait().err());
    assert!(error.is_temporary(), "{error}");
    front.set(FrontMode::LoseReplies);
    assert!(client.profile().wait().unwrap_err().is_temporary());
    assert_eq!((front.count(REFRESH), client.poll_credentials()), (1, None));

    front.set(FrontMode::Pass);
    assert_eq!(client.profile().wait().unwrap().player_id, id);
    assert_ne!(client.poll_credentials().unwrap(), saved);
}

#[test]
fn calls_at_the_same_moment_share_one_login() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        ..Setup::default()
    });
    let front = Front::start(cluster.url(), ADDRESSES[0]);
    let client = Client::new(&front.url, Login::guest()).unwrap();
    let mut calls: Vec<_> = (0..10).map(|_| client.saved_data()).collect();
    for call in &mut calls {
        assert_eq!(
            wait_for("it is answered", || call.poll_answer())
                .unwrap()
                .version,
            0
        );
        assert_eq!(call.poll_answer(), None);
    }
    assert_eq!(
        (front.count("/v1/auth/guest"), front.count(REFRESH)),
        (1, 0)
    );
}

#[test]
fn registering_again_after_a_lost_reply_finds_the_same_account() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        ..Setup::default()
    });
    let front = Front::start(cluster.url(), ADDRESSES[0]);
    let ana = Client::new(&front.url, Login::register("Ana", "correct horse")).unwrap();
    front.set(FrontMode::LoseReplies);
    ana.log_in().wait().unwrap_err();
    front.set(FrontMode::Pass);
    assert_eq!(ana.profile().wait().unwrap().name.unwrap(), "Ana");

    let impostor = cluster.client(Login::register("ANA", "battery staple"));
    for _ in 0..2 {
        assert_eq!(
            impostor.log_in().wait().unwrap_err().code(),
            Some(ErrorCode::NameTaken)
        );
    }
}

#[test]
fn an_account_survives_a_lost_phone_and_can_be_deleted() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        ..Setup::default()
    });
    let phone = cluster.client(Login::guest());
    phone.save_data(0, json!({ "volume": 7 })).wait().unwrap();
    phone.add_password("Ana", "correct horse").wait().unwrap();

    let [laptop, library] =
        [(); 2].map(|()| cluster.client(Login::password("ana", "correct horse")));
    assert_eq!(laptop.saved_data().wait().unwrap().client["volume"], 7);
    let stale = library.save_data(0, json!({ "volume": 0 })).wait();
    assert_eq!(stale.unwrap_err().code(), Some(ErrorCode::VersionConflict));

    laptop
        .change_password("correct horse", "battery staple")
        .wait()
        .unwrap();
    let library = cluster.client(Login::restore(&library.export_credentials()).unwrap());
    assert_eq!(library.profile().wait(), Err(Error::LoggedOut));

    let saved = laptop.export_credentials();
    laptop.log_out().wait().unwrap();
    assert_eq!(
        cluster
            .client(Login::restore(&saved).unwrap())
            .log_in()
            .wait(),
        Err(Error::LoggedOut)
    );

    cluster
        .client(Login::password("Ana", "battery staple"))
        .delete_account()
        .wait()
        .unwrap();
    let gone = cluster
        .client(Login::password("Ana", "battery staple"))
        .log_in()
        .wait();
    assert_eq!(
        gone.unwrap_err().code(),
        Some(ErrorCode::InvalidCredentials)
    );
    // The phone's device id must not lead to a new account that passes for Ana's.
    assert_eq!(phone.saved_data().wait(), Err(Error::LoggedOut));
}

#[test]
fn behind_a_proxy_with_a_path_prefix_play_works_and_limits_apply_to_each_player() {
    let _machine = share_the_machine();
    let config = "[gateway]\ntrusted_proxies = ['127.0.0.1']\nlimits.logins_per_minute = 5";
    let cluster = Cluster::start(Setup {
        config,
        ..Setup::default()
    });
    let [greedy, modest] = ADDRESSES.map(|address| Front::start(cluster.url(), address));

    let refusal = (0..20)
        .find_map(|_| {
            Client::new(&greedy.url, Login::guest())
                .unwrap()
                .log_in()
                .wait()
                .err()
        })
        .unwrap();
    assert_eq!(refusal.code(), Some(ErrorCode::RateLimited));
    assert!(refusal.retry_after().is_some());

    let mut player = Player::new(
        Client::new(&format!("{}/", modest.url), Login::guest()).unwrap(),
        Join::mode("horde"),
    );
    player.until("the player is on UDP", Player::is_on_udp);
    assert_eq!(cluster.admin().at(&modest.url).rooms().unwrap().len(), 1);
}

#[test]
#[ignore = "needs faketime: run scripts/test"]
fn under_faketime_hours_wrong_either_way_tokens_renew_at_the_usual_pace() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: SHORT_TOKENS,
        ..Setup::default()
    });
    for offset in ["+9h", "-9h"] {
        let front = Front::start(cluster.url(), ADDRESSES[0]);
        let mut bot = Command::new("faketime");
        bot.current_dir(cluster.folder()).args([
            "--exclude-monotonic",
            "-f",
            offset,
            env!("CARGO_BIN_EXE_tickwire"),
        ]);
        bot.args([
            "bots",
            "--players",
            "1",
            "--seconds",
            "8",
            "--churn",
            "0.1",
            "--gateway",
            &front.url,
        ]);

        let start = Instant::now();
        assert_eq!(json_of(&mut bot)["admitted"], 1);
        let most = start
            .elapsed()
            .div_duration_f32(Duration::from_millis(2400)) as usize;
        let (renewals, joins) = (front.count(REFRESH), front.count("/v1/admission"));
        assert!(
            (1..=most).contains(&renewals),
            "{renewals} renewals for {joins} joins"
        );
    }
}

#[test]
fn a_proxys_retry_after_is_obeyed_whether_it_is_seconds_or_a_date() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let front = Front::start(cluster.url(), ADDRESSES[0]);
    let client = Client::new(&front.url, Login::guest()).unwrap();
    for header in ["100", "Sun, 06 Nov 1994 08:51:17 GMT"] {
        front.set(FrontMode::Busy(header));
        let error = client.log_in().wait().unwrap_err();
        assert!(error.is_temporary());
        assert_eq!(error.retry_after(), Some(Duration::from_secs(100)));
    }

    let mut player = Player::new(client, Join::mode("horde"));
    player.until("the join is turned away", |_| front.turned_away() >= 3);
    play_for([&mut player], Duration::from_secs(1));
    assert_eq!(front.turned_away(), 3);
}

#[test]
fn saved_values_come_back_exactly_and_a_repeated_save_succeeds() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        ..Setup::default()
    });
    let front = Front::start(cluster.url(), ADDRESSES[0]);
    let client = Client::new(&front.url, Login::guest()).unwrap();
    client.log_in().wait().unwrap();
    let doubles: Vec<_> = (1..=2000u64)
        .map(|n| f64::from_bits(n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 2))
        .collect();
    let data = json!({
        "doubles": doubles,
        "integers": [u64::MAX, i64::MIN, (1u64 << 53) + 1],
    });

    front.set(FrontMode::LoseReplies);
    client.save_data(0, data.clone()).wait().unwrap_err();
    front.set(FrontMode::Pass);
    assert_eq!(client.save_data(0, data.clone()).wait().unwrap().version, 1);
    assert!(client.saved_data().wait().unwrap().client == *data.as_object().unwrap());
}
