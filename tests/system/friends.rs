//! From lobby to rematch, with progress that is saved.

use std::path::Path;

use nix::sys::signal::Signal;
use tickwire::client::ReplicaOptions;
use tickwire::client::net::{Client, EndReason, ErrorCode, Join, Login, Status};
use tickwire_horde::{Command, SURVIVOR};

use crate::harness::*;

/// One weak wave on small maps: a match lasts until the friends have cleared it.
const CONFIG: &str = r#"
[modes.horde.settings]
map = "yard.tmx"
more_maps = ["field.tmx"]
waves = 1
difficulty = 0.2
intermission = "1s"
"#;

fn health(player: &Player) -> u32 {
    player
        .world()
        .own_entity()
        .map_or(0, |body| body.state().health)
}

fn survivors_seen(player: &Player) -> usize {
    player
        .world()
        .entities()
        .filter(|entity| entity.kind() == SURVIVOR)
        .count()
}

fn score(player: &Player) -> f64 {
    let (result, id) = (
        player.world().last_result().unwrap(),
        player.client.player_id().unwrap(),
    );
    result
        .players
        .iter()
        .find(|row| row.player_id == id)
        .unwrap()
        .score
        .unwrap()
}

#[test]
fn three_friends_meet_chat_play_rematch_and_find_their_experience_the_next_day() {
    let _machine = share_the_machine();
    let files = [("yard.tmx", &*yard(20)), ("field.tmx", &*yard(24))];
    let mut cluster = Cluster::start(Setup {
        config: CONFIG,
        files: &files,
        ..Setup::default()
    });

    // Ana opens a private room and reads its code out. Cai's phone is slow to load.
    let mut ana = Player::seated(&cluster, Join::private("horde").name("Ana"));
    let code = ana.room_code();
    let mut ben = Player::seated(&cluster, Join::code(&code.to_lowercase()).name("Ben"));
    let mut slowly = ReplicaOptions::default();
    slowly.manual_loading = true;
    let mut cai = Player::seated(&cluster, Join::code(&code).name("Cai").replica(slowly));
    play_until(
        [&mut ana, &mut ben, &mut cai],
        "all see the whole roster",
        |friends| {
            friends.iter().all(|friend| {
                friend
                    .world()
                    .players()
                    .map(|player| &player.name)
                    .eq(["Ana", "Ben", "Cai"])
            })
        },
    );

    // They chat, and start without waiting for him.
    ana.world_mut().chat("Ready?").unwrap();
    play_until([&mut ana, &mut cai], "Cai reads it", |[_, cai]| {
        cai.heard() == ["Ready?"]
    });
    cai.world_mut().chat("Still loading, go ahead").unwrap();
    for friend in [&mut ana, &mut ben, &mut cai] {
        friend.world_mut().send(&Command::ready(true)).unwrap();
    }
    play_until(
        [&mut ana, &mut ben, &mut cai],
        "Ana has a body",
        |[ana, _, _]| health(ana) > 0,
    );
    let unhurt = health(&ana);
    play_until(
        [&mut ana, &mut ben, &mut cai],
        "a zombie strikes",
        |[ana, ben, _]| {
            [ana, ben]
                .iter()
                .any(|friend| (1..unhurt).contains(&health(friend)))
        },
    );
    assert_eq!(ben.heard(), ["Ready?", "Still loading, go ahead"]);

    // Cai has had no body to strike, and has seen nothing. He arrives unhurt.
    assert_eq!(
        (survivors_seen(&ana), cai.world().entities().count()),
        (2, 0)
    );
    cai.world_mut().finish_loading();
    play_until(
        [&mut ana, &mut ben, &mut cai],
        "Cai is there",
        |[_, _, cai]| health(cai) > 0,
    );
    assert_eq!(health(&cai), unhurt);

    // They clear the wave, and then do it again on the other map.
    let mut friends = [ana, ben, cai];
    friends.iter_mut().for_each(Player::fight);
    let (mut played, mut earned) = (Vec::<String>::new(), [0.0; 3]);
    for map in ["yard", "field"] {
        play_until(friends.each_mut(), "the map is here", |[_, _, cai]| {
            cai.world().map().is_some_and(|it| it.name() == map)
        });
        friends[2].world_mut().finish_loading();
        play_until(friends.each_mut(), "the match is over", |friends| {
            friends.iter().all(|friend| {
                friend
                    .finished_match()
                    .is_some_and(|id| !played.iter().any(|old| old == id))
            })
        });
        let result = friends[0].world().last_result().unwrap();
        assert_eq!(
            (
                result.map.as_str(),
                result.players.len(),
                friends[0].room_code()
            ),
            (map, 3, code.clone())
        );
        played.insert(0, result.match_id.clone());
        earned = std::array::from_fn(|friend| earned[friend] + score(&friends[friend]));
    }

    // They go to bed, and the servers are restarted overnight.
    let saved = friends.map(|mut friend| {
        friend.rest();
        friend.session.leave();
        assert_eq!(friend.until_ended(), EndReason::Left);
        friend.client.export_credentials()
    });
    for node in cluster.servers.iter_mut().chain(&mut cluster.gateways) {
        node.process.signal(Signal::SIGTERM);
        assert!(node.process.wait_for_exit().success());
    }
    cluster
        .servers
        .iter_mut()
        .chain(&mut cluster.gateways)
        .for_each(|node| node.process.revive());

    for (credentials, earned) in saved.iter().zip(earned) {
        let mut friend = Player::new(
            cluster.client(Login::restore(credentials).unwrap()),
            Join::private("horde"),
        );
        friend.until("the friend is in a room", |friend| {
            friend.is_on_udp() && friend.world().players().count() == 1
        });
        assert!(earned > 0.0);
        assert_eq!(
            friend.world().players().next().unwrap().state.experience as f64,
            earned
        );
        assert_eq!(
            friend.client.saved_data().wait().unwrap().server["experience"].as_f64(),
            Some(earned)
        );

        let history = friend.client.matches(None).wait().unwrap().items;
        assert!(
            history
                .iter()
                .filter(|record| record.ending == "finished")
                .map(|record| &record.id)
                .eq(&played)
        );
        assert_eq!(
            friend
                .client
                .leaderboards("horde", None)
                .wait()
                .unwrap()
                .boards[0]
                .entries
                .len(),
            3
        );
    }
}

/// A game that saves its credentials whenever they change, and plays until it is killed.
fn play_and_save(gateway: &str, file: &Path) {
    let mut player = Player::new(
        Client::new(gateway, Login::guest()).unwrap(),
        Join::mode("horde"),
    );
    player.until("it is killed", |player| {
        if let Some(credentials) = player.client.poll_credentials() {
            std::fs::write(file, credentials).unwrap();
        }
        if let (Some(id), Some(body)) = (
            player.match_id(),
            player
                .session
                .replica()
                .and_then(|world| world.own_entity()),
        ) {
            println!(
                "{} plays {id} as {}",
                player.client.player_id().unwrap(),
                body.id()
            );
        }
        false
    });
}

#[test]
fn a_killed_client_restarts_as_the_same_player_in_the_same_match() {
    if let Some(given) = given_to_child() {
        let (gateway, file) = given.split_once(' ').unwrap();
        return play_and_save(gateway, file.as_ref());
    }
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[modes.horde.settings]\ndifficulty = 0.1",
        ..Setup::default()
    });
    let file = cluster.folder().join("credentials");
    let mut game = Process::start(
        "the game",
        this_test_again(&format!("{} {}", cluster.url(), file.display())),
    );
    wait_until("the game is in a match", || game.log().contains(" plays "));
    game.kill();

    let credentials = std::fs::read_to_string(file).unwrap();
    let mut player = Player::new(
        cluster.client(Login::restore(&credentials).unwrap()),
        Join::held_seat(),
    );
    player.until("it sees itself", |player| {
        player.is_on_udp() && player.world().own_entity().is_some()
    });
    let (id, body) = (
        player.client.log_in().wait().unwrap(),
        player.world().own_entity().unwrap().id(),
    );
    assert!(game.log().contains(&format!(
        "{id} plays {} as {body}\n",
        player.match_id().unwrap()
    )));
    assert_eq!(player.world().players().count(), 1);

    // Its moves count again, too.
    let start = player.world().own_entity().unwrap().received().0.xy();
    let admin = cluster.admin();
    let room = format!("/admin/v1/rooms/{}?entities=true", player.room_id());
    player.fight();
    player.until("the server has moved it", |_| {
        let entities = admin.get(&room).unwrap()["entities"].take();
        let body = entities
            .as_array()
            .unwrap()
            .iter()
            .find(|entity| entity["owner"] == id)
            .unwrap();
        let [x, y] = ["x", "y"].map(|axis| body[axis].as_f64().unwrap() as f32);
        start.distance([x, y].into()) > 1.0
    });
}

#[test]
fn a_party_is_told_whom_it_waits_for_and_a_removed_member_stays_out() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup::default());
    let [leader, member] = [(); 2].map(|()| cluster.client(Login::guest()));
    let code = leader.create_party().wait().unwrap().code;
    member.join_party(&code).wait().unwrap();
    let absent = [member.player_id().unwrap()];

    let mut leader = Player::new(leader, Join::mode("horde").with_party());
    leader.until(
        "the leader knows who is missing",
        |leader| matches!(leader.session.status(), Status::Queued { waiting_for, .. } if *waiting_for == absent),
    );
    leader.client.remove_from_party(&absent[0]).wait().unwrap();
    assert_eq!(leader.client.party().wait().unwrap().removed, absent);
    assert_eq!(
        member.join_party(&code).wait().unwrap_err().code(),
        Some(ErrorCode::Forbidden)
    );
    leader.until("the leader plays", Player::is_on_udp);
}
