//! Showing a credential again, and what ends with a login.

use serde_json::{Value, json};
use tickwire::client::net::{Client, EndReason, Error, ErrorCode, Join, Login};

use crate::harness::*;

const PASSWORD: &str = "correct horse";
const BRIEFLY_RECENT: &str = "[gateway]\nrecent_login = '2s'";

fn restarted(cluster: &Cluster, client: &Client) -> Client {
    cluster.client(Login::restore(&client.export_credentials()).unwrap())
}

fn playing(client: Client) -> Player {
    let mut player = Player::new(client, Join::private("horde"));
    player.until("the player is on UDP", Player::is_on_udp);
    player
}

/// Returns a client of a new account, with no credential, once its login and every earlier one is
/// no longer recent.
fn stale_client(cluster: &Cluster, name: &str) -> Client {
    let first_run = cluster.client(Login::register(name, PASSWORD));
    first_run.log_in().wait().unwrap();
    let client = restarted(cluster, &first_run);
    let is_stale = |error: Error| error.code() == Some(ErrorCode::RecentLoginRequired);
    wait_until("the login is stale", || {
        client.remove_identity("none").wait().is_err_and(is_stale)
    });
    client
}

#[test]
fn a_client_that_holds_a_credential_shows_it_again_by_itself_and_plays_on() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: BRIEFLY_RECENT,
        ..Setup::default()
    });
    let mut guest = playing(cluster.client(Login::guest()));
    let id = guest.client.player_id();
    let registered = cluster.client(Login::register("Ben", PASSWORD));
    registered
        .change_password(PASSWORD, "battery staple")
        .wait()
        .unwrap();
    stale_client(&cluster, "Cy");

    registered.delete_account().wait().unwrap();
    guest.client.add_password("Ana", PASSWORD).wait().unwrap();
    assert_eq!(guest.client.player_id(), id);
    guest.world_mut().chat("still here").unwrap();
    guest.until("the room answers", |guest| guest.heard() == ["still here"]);

    // The seat was taken by the first login, which has to end too, even after a restart.
    restarted(&cluster, &guest.client).log_out().wait().unwrap();
    assert_eq!(guest.until_ended(), EndReason::LoggedOut);
}

#[test]
fn a_client_that_holds_none_is_given_one_by_the_game() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        config: BRIEFLY_RECENT,
        ..Setup::default()
    });
    cluster
        .client(Login::register("Ben", PASSWORD))
        .log_in()
        .wait()
        .unwrap();
    let ana = stale_client(&cluster, "Ana");
    assert_eq!(
        ana.delete_account().wait().unwrap_err().code(),
        Some(ErrorCode::RecentLoginRequired)
    );

    let before = ana.export_credentials();
    assert_eq!(
        ana.sign_in(Login::password("Ben", PASSWORD)).wait(),
        Err(Error::OtherAccount)
    );
    let wrong = ana.sign_in(Login::password("Ana", "a wrong guess")).wait();
    assert_eq!(
        wrong.unwrap_err().code(),
        Some(ErrorCode::InvalidCredentials)
    );
    assert_eq!(ana.export_credentials(), before);

    ana.sign_in(Login::password("Ana", PASSWORD))
        .wait()
        .unwrap();
    assert!(!ana.export_credentials().contains(PASSWORD));
    ana.delete_account().wait().unwrap();
}

#[test]
fn a_change_of_password_ends_the_other_devices_match_and_it_is_told_to_sign_in() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let laptop = cluster.client(Login::guest());
    laptop.add_password("Ana", PASSWORD).wait().unwrap();
    let phone = cluster.client(Login::password("Ana", PASSWORD));
    phone.add_device().wait().unwrap();
    let mut phone = playing(phone);
    phone.fight();
    phone.until("the match has begun", |phone| phone.match_id().is_some());

    laptop
        .change_password(PASSWORD, "battery staple")
        .wait()
        .unwrap();
    assert_eq!(phone.until_ended(), EndReason::LoggedOut);
    phone.join(Join::mode("horde"));
    assert_eq!(
        phone.until_ended(),
        EndReason::NotAdmitted(Error::LoggedOut)
    );

    let phone = restarted(&cluster, &phone.client);
    let saved: Value = serde_json::from_str(&phone.export_credentials()).unwrap();
    let by_device_alone = || {
        cluster
            .client(Login::device(saved["device_id"].as_str().unwrap()))
            .log_in()
            .wait()
    };
    assert_eq!(phone.log_in().wait(), Err(Error::LoggedOut));
    assert_eq!(by_device_alone(), Err(Error::LoggedOut));
    assert_eq!(phone.player_id(), laptop.player_id());

    phone
        .sign_in(Login::password("Ana", "battery staple"))
        .wait()
        .unwrap();
    phone.add_device().wait().unwrap();
    assert_eq!(by_device_alone().ok(), laptop.player_id());
}

#[test]
fn unlinking_a_phone_ends_its_session() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let mut phone = playing(cluster.client(Login::guest()));
    phone.client.add_password("Ana", PASSWORD).wait().unwrap();

    let laptop = cluster.client(Login::password("Ana", PASSWORD));
    let identities = laptop.profile().wait().unwrap().identities;
    let device = identities
        .iter()
        .find(|identity| identity.kind == "device")
        .unwrap();
    laptop.remove_identity(&device.id).wait().unwrap();
    assert_eq!(phone.until_ended(), EndReason::LoggedOut);
    assert_eq!(phone.client.saved_data().wait(), Err(Error::LoggedOut));
}

#[test]
fn a_guest_cannot_pass_for_a_registered_player_in_a_roster() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let mut ana = playing(cluster.client(Login::register("Ana", PASSWORD)));
    let mut guest = Player::guest(&cluster, Join::code(&ana.room_code()).name("Ana"));
    play_until([&mut ana, &mut guest], "both are listed", |[ana, _]| {
        ana.world().players().count() == 2
    });

    let [real, impostor] = ana.world().players().collect::<Vec<_>>()[..] else {
        unreachable!()
    };
    assert_eq!((&*real.name, real.name_is_registered), ("Ana", true));
    assert!(
        impostor.name != "Ana" && !impostor.name_is_registered,
        "{}",
        impostor.name
    );
}

#[test]
fn credentials_in_the_format_of_the_first_release_restore() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 0,
        ..Setup::default()
    });
    let device_id = "a device of the first release";
    let id = cluster
        .client(Login::device(device_id))
        .log_in()
        .wait()
        .unwrap();
    let seat = json!({
        "endpoint": { "url": "wss://127.0.0.1:1", "cert_sha256": "" },
        "session_id": 7,
        "resume_key": [1, 2],
        "hold_ms": 30_000,
    });
    let saved = json!({ "player_id": id, "device_id": device_id, "refresh_token": "expired", "seat": seat });
    assert_eq!(
        cluster
            .client(Login::restore(&saved.to_string()).unwrap())
            .log_in()
            .wait(),
        Ok(id)
    );
}
