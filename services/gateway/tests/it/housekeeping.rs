//! Retentions.

use std::time::Duration;

use serde_json::json;
use tickwire_proto::{MatchResult, SubmitResultRequest};

use crate::support::{
    BACKEND_TOKEN, Client, MockServer, Site, cluster_call, mode, on_each_store, race, until,
};

on_each_store!(
    old_matches_and_audit_entries_go_and_a_pruned_result_is_never_stored_again,
    only_guests_who_have_stayed_away_are_deleted,
);

const DAY: Duration = Duration::from_hours(24);

async fn old_matches_and_audit_entries_go_and_a_pruned_result_is_never_stored_again(
    mut site: Site,
) {
    let gateway = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 4)]).await;
    let ana = Client::guest(&gateway).await;
    let old = MatchResult {
        ended_at_unix_ms: (jiff::Timestamp::now() - DAY * 40).as_millisecond(),
        ..race("old", &[(&ana, "Ana", 50.0)])
    };
    server.submit(old.clone()).await;
    server.submit(race("new", &[(&ana, "Ana", 60.0)])).await;
    let admin = Client::admin(&gateway);
    for cap in [1, 2] {
        admin
            .put("/admin/v1/settings", json!({ "player_cap": cap }))
            .await
            .ok();
    }
    site.execute(
        "UPDATE audit SET at = 1 WHERE detail LIKE '%1%';
         INSERT INTO matches
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 250)
         SELECT 'ancient ' || n, '', 'kart', '', '', n, n, 'finished', 0, '{}' FROM numbers",
    )
    .await;

    site.config.retention.matches = Some(DAY * 30);
    site.config.retention.audit = Some(DAY * 30);
    let pruner = site.start().await;
    until("all that is old has gone", async || {
        Client::admin(&pruner).metric("pruned").await == 252.0
    })
    .await;
    assert_eq!(
        ana.get("/v1/me/matches").await.column("matches", "id"),
        ["new"]
    );
    let audit = admin.get("/admin/v1/audit").await;
    assert_eq!(
        audit.column("entries", "detail"),
        [json!({ "player_cap": 2 })]
    );
    let boards = ana.get("/v1/leaderboards/kart").await;
    assert_eq!(boards["boards"][0]["entries"][0]["score"], 50.0);

    // This gateway has no retention, as if the operator had since removed it.
    let request = cluster_call(SubmitResultRequest { result: Some(old) });
    let refusal = server.gateway().submit_result(request).await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::InvalidArgument);
    assert_eq!(site.count("SELECT COUNT(*) FROM matches").await, 1);
}

async fn only_guests_who_have_stayed_away_are_deleted(mut site: Site) {
    let gateway = site.start().await;
    let nobody = Client::new(&gateway);
    let admin = Client::admin(&gateway);
    let [refreshed, banned] = Client::guests(&gateway).await;
    let device = json!({ "device_id": "a-device-that-comes-back" });
    let returned = nobody.log_in("/v1/auth/guest", device.clone()).await;
    let password = json!({ "name": "Ana", "password": "a long password" });
    let member = nobody.log_in("/v1/auth/register", password).await;
    let external = json!({ "provider": "steam", "external_id": "7" });
    let linked = nobody
        .bearing(BACKEND_TOKEN)
        .log_in("/backend/v1/login", external)
        .await;
    let ban = format!("/admin/v1/players/{}/ban", banned.id());
    admin.put(&ban, json!({ "reason": "Spam" })).await.ok();
    // The search comes to this one last.
    let absent = Client::guest(&gateway).await;

    site.execute("UPDATE players SET created_at = 1; UPDATE settings SET visits_known_since = 1")
        .await;
    nobody.log_in("/v1/auth/guest", device).await;
    let token = json!({ "refresh_token": refreshed.tokens["refresh_token"] });
    nobody.post("/v1/auth/refresh", token).await.ok();
    site.execute("DELETE FROM logins").await;

    site.config.retention.guests = Some(DAY * 90);
    let _pruner = site.start().await;
    let status = async |player: &Client| {
        admin
            .get(&format!("/admin/v1/players/{}", player.id()))
            .await
            .status
    };
    until("the absent guest has gone", async || {
        status(&absent).await == 404
    })
    .await;
    for kept in [&refreshed, &banned, &returned, &member, &linked] {
        assert_eq!(status(kept).await, 200);
    }
}

#[tokio::test]
async fn guests_from_before_visits_were_recorded_get_a_whole_retention() {
    let mut site = Site::embedded();
    let gateway = site.start().await;
    Client::guest(&gateway).await;
    let admin = Client::admin(&gateway);
    admin.put("/admin/v1/settings", json!({})).await.ok();
    site.execute("UPDATE players SET created_at = 1; DELETE FROM logins")
        .await;

    site.config.retention.guests = Some(DAY * 90);
    site.config.retention.audit = Some(Duration::from_secs(1));
    let pruner = site.start().await;
    let pruned = async |kind: &str| {
        let series = format!("pruned_total{{kind=\"{kind}\"}}");
        Client::admin(&pruner).metric(&series).await
    };
    // By its second pruning of the audit log, it has looked for guests at least once.
    site.execute("UPDATE audit SET at = 1").await;
    until("it has taken a turn", async || pruned("audit").await == 1.0).await;
    admin.put("/admin/v1/settings", json!({})).await.ok();
    until("it has taken another", async || {
        pruned("audit").await == 2.0
    })
    .await;
    assert_eq!(site.count("SELECT COUNT(*) FROM players").await, 1);
}
