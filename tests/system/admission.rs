//! Getting a seat, with real clients and real game servers.

use reqwest::Method;
use serde_json::json;
use tickwire::client::net::{Client, EndReason, Join, Login, Status};

use crate::harness::*;

fn position(player: &Player) -> Option<u64> {
    if let Status::Queued { position, .. } = player.session.status() {
        Some(*position)
    } else {
        None
    }
}

#[test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
fn a_full_fleet_queues_players_in_order_even_through_a_flush() {
    let _machine = share_the_machine();
    let redis = Redis::start();
    let stores = Stores {
        redis: redis.url(),
        ..Stores::shared()
    };
    let cluster = Cluster::start(Setup {
        stores,
        config: "[game_server]\nmax_players = 1",
        ..Setup::default()
    });
    let mut ana = Player::seated(&cluster, Join::mode("horde"));
    let [mut ben, mut cai, mut dee] = [1, 2, 3].map(|place| {
        let mut player = Player::guest(&cluster, Join::mode("horde"));
        player.until("the player is queued", |player| {
            position(player) == Some(place)
        });
        player
    });

    redis.run("FLUSHALL");
    let queued = || {
        let reply = cluster.admin().get("/admin/v1/queues")?;
        let mut queues = reply["queues"].as_array()?.iter();
        let horde = queues.find(|queue| queue["mode"] == "horde")?;
        Some(horde["waiting"].clone())
    };
    ana.until("all three have their places back", |_| {
        queued() == Some(json!(3))
    });
    cai.session.leave();
    assert_eq!(cai.until_ended(), EndReason::Left);

    ana.session.leave();
    play_until(
        [&mut ben, &mut dee],
        "Ben is in and Dee is next",
        |[ben, dee]| ben.is_on_udp() && position(dee) == Some(1),
    );
}

#[test]
fn lost_replies_to_an_admission_cost_one_seat() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        servers: 2,
        ..Setup::default()
    });
    let front = Front::start(cluster.url(), "203.0.113.1");
    let client = Client::new(&front.url, Login::guest()).unwrap();
    client.log_in().wait().unwrap();

    front.set(FrontMode::LoseReplies);
    let mut ana = Player::new(client, Join::private("horde"));
    ana.until("she has asked three times", |_| {
        front.count("/v1/admission") >= 3
    });
    front.set(FrontMode::Pass);
    ana.until("she is on UDP", Player::is_on_udp);

    let rooms = cluster.admin().rooms().unwrap();
    assert_eq!(
        rooms
            .iter()
            .map(|room| json!([room["players"], room["reserved"]]))
            .collect::<Vec<_>>(),
        [json!([1, 0])]
    );
}

#[test]
fn a_room_for_two_takes_a_second_player_while_the_first_is_half_way_in() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[modes.horde]\nmax_players = 2",
        ..Setup::default()
    });
    let admission = cluster.admin().as_new_guest().unwrap().call(
        Method::POST,
        "/v1/admission",
        json!({ "mode": "horde" }),
    );
    let admission = admission.unwrap();

    let ben = Player::seated(&cluster, Join::mode("horde"));
    assert_eq!(ben.room_id(), admission["room_id"]);
    assert!(
        RUNTIME
            .block_on(RawSession::open(&admission))
            .unwrap()
            .is_some()
    );
}

#[test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
fn parties_that_race_through_two_gateways_are_each_seated_whole() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        gateways: 2,
        servers: 2,
        stores: Stores::shared(),
        ..Setup::default()
    });
    let _in_the_way = Player::seated(&cluster, Join::mode("horde"));
    let clients: [Client; 9] = std::array::from_fn(|index| {
        Client::new(&cluster.urls()[index % 2], Login::guest()).unwrap()
    });
    for party in clients.chunks(3) {
        let code = party[0].create_party().wait().unwrap().code;
        party[1..]
            .iter()
            .for_each(|friend| _ = friend.join_party(&code.to_lowercase()).wait().unwrap());
        assert_eq!(party[0].party().wait().unwrap().members.len(), 3);
    }

    let mut joins = [
        Join::mode("horde").with_party(),
        Join::follow_party(),
        Join::follow_party(),
    ]
    .into_iter()
    .cycle();
    let mut players = clients.map(|client| Player::new(client, joins.next().unwrap()));
    play_until(players.each_mut(), "all are seated", |players| {
        players.iter().all(|player| player.is_on_udp())
    });
    for party in players.chunks(3) {
        assert!(
            party
                .iter()
                .all(|player| player.room_id() == party[0].room_id())
        );
    }
}

#[test]
fn the_list_shows_open_rooms_but_no_private_one_and_its_codes_lead_to_them() {
    let _machine = share_the_machine();
    let cluster = Cluster::start(Setup {
        config: "[game_server]\nregion = 'north'",
        ..Setup::default()
    });
    let (public, _private) = (
        Player::seated(&cluster, Join::mode("horde")),
        Player::seated(&cluster, Join::private("horde")),
    );

    let client = cluster.client(Login::guest());
    let rooms = client.open_rooms(Some("horde"), None).wait().unwrap().items;
    assert_eq!(
        rooms
            .iter()
            .map(|room| (&room.id, room.players))
            .collect::<Vec<_>>(),
        [(&public.room_id(), 1)]
    );
    let pings = client.measure_pings().wait().unwrap();
    assert_eq!(pings.keys().collect::<Vec<_>>(), ["north"]);

    let mut newcomer = Player::new(client, Join::code(&rooms[0].code).pings(&pings));
    newcomer.until("the newcomer is on UDP", Player::is_on_udp);
    assert_eq!(newcomer.room_id(), public.room_id());
}

#[test]
fn a_player_whose_server_freezes_is_seated_elsewhere_and_the_thawed_one_holds_nothing() {
    let _machine = share_the_machine();
    let config = "[game_server.limits]\nreservation_timeout = '5s'";
    let mut cluster = Cluster::start(Setup {
        config,
        ..Setup::default()
    });
    cluster.servers[0].process.freeze();
    let mut ana = Player::guest(&cluster, Join::mode("horde"));
    ana.until("she has asked", |ana| ana.client.player_id().is_some());
    cluster.add_server(free_port(), &[]);
    ana.until("she is on UDP", Player::is_on_udp);
    assert_eq!(ana.session.server().unwrap(), cluster.servers[1].url);

    cluster.servers[0].process.revive();
    let admin = cluster.admin();
    ana.until("both servers are back, with one room between them", |_| {
        let ready = admin
            .servers()
            .iter()
            .filter(|server| server["state"] == "ready")
            .count();
        ready == 2 && admin.rooms().is_some_and(|rooms| rooms.len() == 1)
    });
    assert_eq!(
        (ana.ending(), ana.session.stats().connections_lost),
        (None, 0)
    );
}
