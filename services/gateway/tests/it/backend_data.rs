//! Purchases and gifts from a studio's backend.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use tickwire_proto::data_change::Operation::*;

use crate::support::{
    BACKEND_TOKEN, Client, MockServer, Reply, Site, commits::*, mode, on_each_store, until,
};

on_each_store!(
    a_repeat_of_a_key_gives_the_first_reply_even_if_that_was_a_refusal,
    twenty_spends_of_the_last_gold_let_exactly_one_through,
    the_room_that_holds_the_player_is_told,
);

async fn a_repeat_of_a_key_gives_the_first_reply_even_if_that_was_a_refusal(site: Site) {
    let gateway = site.start().await;
    let [ana, ben] = Client::guests(&gateway).await;
    let gold = || json!([{ "key": "gold", "add": 100 }]);
    let sword =
        || json!([{ "key": ["items", "sword"], "set": true }, { "key": "gold", "spend": 60.0 }]);
    from_backend(&gateway, &ana, "early", sword())
        .await
        .fails(409, "insufficient");
    for reply in join_all((0..8).map(|_| from_backend(&gateway, &ana, "gift", gold()))).await {
        assert_eq!(
            reply.ok().body,
            json!({ "version": 1, "server": { "gold": 100 } })
        );
    }
    from_backend(&gateway, &ana, "early", sword())
        .await
        .fails(409, "insufficient");
    let bought = from_backend(&gateway, &ana, "sword", sword()).await.ok();
    assert!(!bought.headers.contains_key("idempotent-replayed"));

    let repeat = from_backend(&gateway, &ana, "gift", sword()).await.ok();
    assert_eq!(repeat["server"], json!({ "gold": 100 }));
    assert_eq!(repeat.headers["idempotent-replayed"], "true");
    from_backend(&gateway, &ben, "gift", gold()).await.ok();
    assert_eq!(server_data(&ben).await["gold"], 100);

    let backend = Client::new(&gateway).bearing(BACKEND_TOKEN);
    let read = backend
        .get(&format!("/backend/v1/players/{}/data", ana.id()))
        .await
        .ok();
    assert_eq!(
        read["server"],
        json!({ "gold": 40, "items": { "sword": true } })
    );
    assert_eq!(read["version"], 2);
}

async fn twenty_spends_of_the_last_gold_let_exactly_one_through(mut site: Site) {
    site.config.database_connections = 16;
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, []).await;
    for round in 0..5 {
        let ana = Client::guest(&gateway).await;
        from_backend(
            &gateway,
            &ana,
            "start",
            json!([{ "key": "gold", "add": 100 }]),
        )
        .await
        .ok();
        let spend = async |turn: u64| {
            if (round + turn).is_multiple_of(2) {
                let changes =
                    json!([{ "key": "gold", "spend": 100 }, { "key": "swords", "add": 1 }]);
                let reply = from_backend(&gateway, &ana, &turn.to_string(), changes).await;
                assert!(
                    reply.status == 200 || reply["code"] == "insufficient",
                    "{reply:?}"
                );
                return reply.status == 200;
            }
            let purchase = part(&ana, &[("gold", Spend(100)), ("swords", Add(1))]);
            refusals(
                &server,
                &[commit(&format!("{round}-{turn}"), 1, [purchase])],
            )
            .await
                == [None]
        };
        let outcomes = join_all((0..20).map(spend)).await;
        assert_eq!(outcomes.iter().filter(|passed| **passed).count(), 1);
        assert_eq!(server_data(&ana).await, json!({ "gold": 0, "swords": 1 }));
    }
}

async fn the_room_that_holds_the_player_is_told(site: Site) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("town", 1, 4)]).await;
    let ana = Client::guest(&gateway).await;
    ana.play("town").await;
    from_backend(
        &gateway,
        &ana,
        "gift",
        json!([{ "key": "gold", "at_least": 3 }]),
    )
    .await
    .ok();
    until("the room is told", async || {
        !server.state().data_updates.is_empty()
    })
    .await;
    assert_eq!(server.state().data_updates[0].json, r#"{"gold":3}"#);
}

#[tokio::test]
async fn a_bad_request_changes_nothing_and_says_why() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let [ana, gone] = Client::guests(&gateway).await;
    gone.delete("/v1/me").await.ok();
    let good = json!({ "key": "title", "set": "Sir" });
    let cases = [
        (json!({ "key": "gold" }), 400, "exactly one of"),
        (
            json!({ "key": "gold", "add": 1, "spend": 1 }),
            400,
            "exactly one of",
        ),
        (json!({ "key": "gold", "spend": -1 }), 400, "negative"),
        (json!({ "key": "gold", "add": 1.5 }), 400, "whole number"),
        (json!({ "key": "gold", "add": u64::MAX }), 400, "64 bits"),
        (json!({ "key": "gold", "ad": 1 }), 400, "unknown field"),
        (json!({ "key": [], "add": 1 }), 400, "empty list"),
        (json!({ "key": 7, "add": 1 }), 400, "a string or a list"),
        (
            json!({ "key": "k".repeat(65), "add": 1 }),
            413,
            "limit of 64",
        ),
        (
            json!({ "key": "$serde_json::private::RawValue", "set": "1" }),
            400,
            "no key that starts",
        ),
        (
            json!({ "key": "title", "add": 1 }),
            409,
            "not a 64-bit integer",
        ),
        (
            json!({ "key": "title", "expect": null }),
            409,
            "another value",
        ),
    ];
    for (turn, (bad, status, words)) in cases.into_iter().enumerate() {
        let reply = from_backend(&gateway, &ana, &turn.to_string(), json!([good, bad])).await;
        assert!(
            reply.status == status && reply.text("detail").contains(words),
            "{bad}: {reply:?}"
        );
    }
    from_backend(&gateway, &ana, "none", json!([]))
        .await
        .fails(400, "invalid_request");
    from_backend(&gateway, &ana, "", json!([good]))
        .await
        .fails(400, "invalid_request");
    from_backend(&gateway, &gone, "key", json!([good]))
        .await
        .fails(404, "not_found");

    let backend = Client::new(&gateway).bearing(BACKEND_TOKEN);
    let path = format!("/backend/v1/players/{}/data", ana.id());
    backend
        .post(&path, json!({ "changes": [good] }))
        .await
        .fails(400, "invalid_request");
    let request = backend
        .with("idempotency-key", "huge")
        .request(Method::POST, &path);
    let reply = Reply::to(request.body(r#"{"changes":[{"key":"x","set":1e999}]}"#)).await;
    reply.fails(400, "invalid_request");

    assert_eq!(ana.get("/v1/me/data").await["version"], 0);
    let ledger = Client::admin(&gateway)
        .get(&format!("/admin/v1/players/{}/ledger", ana.id()))
        .await;
    assert_eq!(ledger.ok()["entries"][0]["changes"][0]["operand"], "1e999");
}
