//! Rooms' commits, and the order of a player's seats.

use futures_util::future::join_all;
use serde_json::json;
use tickwire_proto::{
    CommitPart, MatchResult, PlayerResult, RefusalReason::*, RoomCommit, data_change::Operation::*,
};

use crate::support::{
    Client, MockServer, Site, commits::*, eventually, mode, on_each_store, until,
};

on_each_store!(
    a_batch_that_arrives_many_times_at_once_counts_once_and_keeps_its_verdicts,
    a_commit_changes_every_player_or_none,
    what_rests_on_a_commit_that_was_refused_or_lost_is_refused,
    batches_that_share_players_do_not_wait_for_each_other_for_ever,
    changes_follow_the_order_of_seats_whatever_any_clock_said,
    a_next_seat_loads_only_once_the_last_has_settled_or_its_server_is_dead,
    a_gift_reaches_the_room_that_holds_its_player,
);

async fn a_batch_that_arrives_many_times_at_once_counts_once_and_keeps_its_verdicts(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let ana = Client::guest(&gateway).await;
    let batch = [
        commit("room", 1, [part(&ana, &[("gold", Spend(5))])]),
        commit("room", 2, [part(&ana, &[("gold", Add(7))])]),
    ];
    for verdicts in join_all((0..5).map(|_| refusals(&server, &batch))).await {
        assert_eq!(verdicts, [Some(Insufficient), None]);
    }
    let repeat = submit(&server, &batch[..1]).await;
    assert!(repeat.verdicts[0].refusal.is_some());
    let data = &repeat.data[0];
    assert_eq!(
        (&*data.json, data.version, data.last_commit),
        (r#"{"gold":7}"#, 1, 2)
    );
}

async fn a_commit_changes_every_player_or_none(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let [ana, ben, cat] = Client::guests(&gateway).await;
    cat.delete("/v1/me").await.ok();
    let sword = || ("items/sw\0rd", SetJson("1".into()));
    let hand_over = |number, to| {
        let giving = [
            ("items/sw\0rd", ExpectJson("1".into())),
            ("items/sw\0rd", SetJson("null".into())),
        ];
        commit("room", number, [part(to, &[sword()]), part(&ana, &giving)])
    };
    let batch = [
        commit("room", 1, [part(&ana, &[sword()])]),
        hand_over(2, &cat),
        hand_over(3, &ben),
        hand_over(4, &ben),
    ];
    assert_eq!(
        refusals(&server, &batch).await,
        [None, Some(NoAccount), None, Some(Unexpected)]
    );
    assert_eq!(server_data(&ana).await, json!({ "items": {} }));
    assert_eq!(server_data(&ben).await, json!({ "items": { "sw\0rd": 1 } }));
}

async fn what_rests_on_a_commit_that_was_refused_or_lost_is_refused(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let ana = Client::guest(&gateway).await;
    let earn = |number, after: &[u64]| RoomCommit {
        after: after.into(),
        ..commit("room", number, [part(&ana, &[("xp", Add(1))])])
    };
    let first = [
        commit("room", 1, [part(&ana, &[("gold", Spend(1))])]),
        earn(2, &[]),
    ];
    assert_eq!(refusals(&server, &first).await, [Some(Insufficient), None]);
    let later = [
        earn(3, &[1]),
        earn(4, &[2]),
        earn(5, &[3, 4]),
        earn(7, &[6]),
        earn(8, &[4]),
    ];
    let refused = Some(EarlierRefused);
    assert_eq!(
        refusals(&server, &later).await,
        [refused, None, refused, refused, None]
    );
    assert_eq!(refusals(&server, &[earn(6, &[])]).await, [Some(Stale)]);
    assert_eq!(server_data(&ana).await["xp"], 3);
}

async fn batches_that_share_players_do_not_wait_for_each_other_for_ever(mut site: Site) {
    site.config.database_connections = 16;
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let players: [_; 4] = Client::guests(&gateway).await;
    let batch = |room: usize| {
        let turns = (0..4).map(|turn| &players[(room + turn) % 4]).zip(1..);
        let earn =
            |(player, number)| commit(&room.to_string(), number, [part(player, &[("xp", Add(1))])]);
        Vec::from_iter(turns.map(earn))
    };
    let batches = Vec::from_iter((0..16).map(batch));
    join_all(batches.iter().map(|batch| submit(&server, batch))).await;
    for player in &players {
        assert_eq!(server_data(player).await["xp"], 16);
    }
}

async fn changes_follow_the_order_of_seats_whatever_any_clock_said(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("horde", 1, 4)]).await;
    let player = Client::guest(&gateway).await;
    let next_seat = async || {
        player.delete("/v1/admission").await.ok();
        server.connect(&player.play("horde").await).await.data_order
    };
    let setting = |value: &str| part(&player, &[("value", SetJson(value.into()))]);
    let set = async |value, data_order| {
        let part = CommitPart {
            data_order,
            ..setting(value)
        };
        refusals(&server, &[commit(value, 1, [part])]).await
    };

    let (first, second) = (next_seat().await, next_seat().await);
    assert_eq!(set("2", second).await, [None]);
    assert_eq!(set("1", first).await, [Some(Stale)]);

    let from_an_old_spool = MatchResult {
        match_id: "old".into(),
        mode: "horde".into(),
        ended_at_unix_ms: jiff::Timestamp::now().as_millisecond() + 1_000_000_000,
        players: vec![PlayerResult {
            player_id: player.id().into(),
            changes: setting("3").changes,
            ..Default::default()
        }],
        ..Default::default()
    };
    server.submit(from_an_old_spool).await;
    assert_eq!(server_data(&player).await["value"], 3);
    assert_eq!(set("4", next_seat().await).await, [None]);
}

async fn a_next_seat_loads_only_once_the_last_has_settled_or_its_server_is_dead(site: Site) {
    let gateway = site.start().await;
    let town = MockServer::start(&gateway, 10, [mode("town", 1, 4)]).await;
    let cave = MockServer::start(&gateway, 10, [mode("cave", 1, 4)]).await;
    let ana = Client::guest(&gateway).await;
    town.connect(&ana.play("town").await).await;
    town.state().has_unstored_commits = true;
    let admitted = ana.play("cave").await;
    assert_eq!(
        cave.redeem(admitted.text("ticket"), 1).await,
        Err(tonic::Code::Aborted)
    );

    submit(
        &town,
        &[commit("room", 1, [part(&ana, &[("gold", Add(1))])])],
    )
    .await;
    town.state().has_unstored_commits = false;
    let seat = cave.connect(&ana.play("cave").await).await;
    assert_eq!(
        (&*seat.server_data_json, seat.data_version),
        (r#"{"gold":1}"#, 1)
    );

    cave.state().has_unstored_commits = true;
    drop(cave);
    let enter = async || {
        town.redeem(ana.play("town").await.text("ticket"), 2)
            .await
            .ok()
    };
    eventually("the dead server is given up", enter).await;
}

async fn a_gift_reaches_the_room_that_holds_its_player(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("town", 1, 4)]).await;
    let ben = Client::guest(&gateway).await;
    let room_id = server.connect(&ben.play("town").await).await.room_id;
    submit(
        &server,
        &[commit(&room_id, 1, [part(&ben, &[("gold", Add(1))])])],
    )
    .await;
    let gift = CommitPart {
        data_order: 0,
        ..part(&ben, &[("gold", Add(5))])
    };
    submit(&server, &[commit("elsewhere", 1, [gift])]).await;

    until("the room is told", async || {
        !server.state().data_updates.is_empty()
    })
    .await;
    let told = server.state().data_updates[0].clone();
    assert_eq!(
        (told.room_id, &*told.json, told.last_commit),
        (room_id, r#"{"gold":6}"#, 1)
    );
}
