//! The ledger, and what admins do with it.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tickwire_proto::{RefusalReason, RoomCommit, SubmitCommitsRequest, data_change::Operation::*};

use crate::support::{
    Client, MockServer, Reply, Site, cluster_call, commits::*, on_each_store, until,
};

on_each_store!(
    the_ledger_says_who_changed_what_and_what_was_refused_or_skipped,
    an_undo_reverses_all_of_a_commit_once_or_is_refused,
    nothing_applies_twice_after_the_ledger_has_forgotten_it,
    a_commit_as_old_as_a_forgotten_room_is_set_aside_and_the_room_can_go_on,
);

async fn ledger(admin: &Client, player: &Client, query: &str) -> Reply {
    let path = format!("/admin/v1/players/{}/ledger{query}", player.id());
    admin.get(&path).await.ok()
}

async fn edit(admin: &Client, player: &Client, changes: Value) -> Reply {
    let path = format!("/admin/v1/players/{}/data", player.id());
    admin
        .post(&path, json!({ "changes": changes, "label": "support" }))
        .await
}

async fn the_ledger_says_who_changed_what_and_what_was_refused_or_skipped(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let (admin, ana) = (Client::admin(&gateway), Client::guest(&gateway).await);
    from_backend(
        &gateway,
        &ana,
        "order 7",
        json!([{ "key": "gold", "add": 5 }]),
    )
    .await
    .ok();
    let saved = RoomCommit {
        gathered: true,
        ..commit(
            "room",
            2,
            [part(&ana, &[("gold/coins", Add(1)), ("gold", Spend(2))])],
        )
    };
    submit(
        &server,
        &[
            commit("room", 1, [part(&ana, &[("gold", Spend(6))])]),
            saved,
        ],
    )
    .await;
    edit(&admin, &ana, json!([{ "key": "gold", "set": null }]))
        .await
        .ok();
    edit(&admin, &ana, json!([{ "key": "gold", "spend": 1 }]))
        .await
        .fails(409, "insufficient");

    let newer = ledger(&admin, &ana, "?limit=2").await;
    let older = ledger(
        &admin,
        &ana,
        &format!("?cursor={}", newer.text("next_cursor")),
    )
    .await;
    assert_eq!(newer.column("entries", "source"), ["admin", "room"]);
    assert_eq!(older.column("entries", "writer"), ["room", "order 7"]);
    assert_eq!(older["entries"][0]["refusal"]["reason"], "insufficient");
    let changes = &newer["entries"][1]["changes"];
    assert_eq!(
        changes[0]["skipped"],
        r#""gold"."coins" is not inside an object"#
    );
    assert_eq!(
        changes[1],
        json!({ "key": ["gold"], "operation": "spend", "operand": 2, "effect": { "before": 5, "after": 3 }, "skipped": null })
    );
    assert_eq!(
        newer["entries"][0]["changes"][0]["effect"],
        json!({ "before": 3, "after": null })
    );
}

async fn an_undo_reverses_all_of_a_commit_once_or_is_refused(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    let (admin, [ana, ben]) = (Client::admin(&gateway), Client::guests(&gateway).await);
    edit(&admin, &ana, json!([{ "key": "gold", "add": 100 }]))
        .await
        .ok();
    let trade = async |number| {
        let buyer = part(
            &ana,
            &[("gold", Spend(60)), ("ring", SetJson("\"ruby\"".into()))],
        );
        submit(
            &server,
            &[commit(
                "room",
                number,
                [buyer, part(&ben, &[("gold", Add(60))])],
            )],
        )
        .await;
        let id = ledger(&admin, &ana, "").await["entries"][0]["commit_id"].clone();
        format!("/admin/v1/commits/{}/undo", id.as_str().unwrap())
    };
    let undo = trade(1).await;
    edit(&admin, &ben, json!([{ "key": "gold", "spend": 1 }]))
        .await
        .ok();
    admin
        .post(&undo, json!({}))
        .await
        .fails(409, "commit_refused");
    assert_eq!(
        server_data(&ana).await,
        json!({ "gold": 40, "ring": "ruby" })
    );

    edit(&admin, &ben, json!([{ "key": "gold", "add": 100 }]))
        .await
        .ok();
    admin.post(&undo, json!({})).await.ok();
    admin
        .post(&undo, json!({}))
        .await
        .fails(409, "commit_refused");
    assert_eq!(server_data(&ana).await, json!({ "gold": 100 }));
    assert_eq!(server_data(&ben).await, json!({ "gold": 99 }));

    let undo = trade(2).await;
    ben.delete("/v1/me").await.ok();
    let refused = admin
        .post(&undo, json!({}))
        .await
        .fails(409, "commit_refused");
    assert!(refused.text("detail").contains("deleted"));
}

async fn nothing_applies_twice_after_the_ledger_has_forgotten_it(mut site: Site) {
    let gateway = site.start().await;
    let ana = Client::guest(&gateway).await;
    let gift = || json!([{ "key": "gold", "add": 1 }]);
    let earning = [commit("room", 1, [part(&ana, &[("gold", Add(10))])])];
    from_backend(&gateway, &ana, "old", gift()).await.ok();
    submit(&MockServer::start(&gateway, 10, []).await, &earning).await;
    site.execute(
        "UPDATE commits SET at = at - 7200000000; UPDATE idempotency_keys SET at = at - 7200000000",
    )
    .await;
    from_backend(&gateway, &ana, "new", gift()).await.ok();
    gateway.shutdown().await;

    site.config.retention.ledger = Duration::from_hours(1);
    let gateway = site.start().await;
    let (admin, ana) = (Client::admin(&gateway), ana.through(&gateway));
    let writers = async || ledger(&admin, &ana, "").await.column("entries", "writer");
    until("the old entries are gone", async || {
        writers().await == ["new"]
    })
    .await;
    let repeat = async || from_backend(&gateway, &ana, "old", gift()).await.ok();
    until("the old reply is gone", async || {
        repeat().await["server"]["gold"] == 12
    })
    .await;
    let server = MockServer::start(&gateway, 10, []).await;
    assert_eq!(
        refusals(&server, &earning).await,
        [Some(RefusalReason::Stale)]
    );
    assert_eq!(server_data(&ana).await["gold"], 12);
}

async fn a_commit_as_old_as_a_forgotten_room_is_set_aside_and_the_room_can_go_on(site: Site) {
    let gateway = site.start().await;
    let ana = Client::guest(&gateway).await;
    let earning = |room_id, number, days_ago: u64| {
        let made_at =
            SystemTime::UNIX_EPOCH.elapsed().unwrap() - Duration::from_hours(24 * days_ago);
        RoomCommit {
            made_at_unix_ms: made_at.as_millis() as i64,
            ..commit(room_id, number, [part(&ana, &[("gold", Add(10))])])
        }
    };
    let old = earning("idle", 1, 100);
    let recent = earning("recent", 1, 0);
    let server = MockServer::start(&gateway, 10, []).await;
    submit(&server, &[old.clone(), recent.clone()]).await;
    site.execute(
        "UPDATE commit_streams SET used_until = used_until - 8640000000000 WHERE room_id = 'idle';
         DELETE FROM commits WHERE writer = 'idle'",
    )
    .await;

    let second = site.start().await;
    until("the idle room is forgotten", async || {
        site.count("SELECT COUNT(*) FROM commit_streams").await == 1
    })
    .await;
    let repeat = cluster_call(SubmitCommitsRequest {
        commits: vec![old.clone()],
    });
    let refusal = server.gateway().submit_commits(repeat).await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::InvalidArgument);
    let later = [recent, earning("idle", 2, 0), earning("delayed", 1, 80)];
    assert_eq!(refusals(&server, &later).await, [None, None, None]);
    assert_eq!(
        refusals(&server, &[old]).await,
        [Some(RefusalReason::Stale)]
    );
    assert_eq!(server_data(&ana.through(&second)).await["gold"], 40);
}
