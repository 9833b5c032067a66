//! Webhooks, delivered to an endpoint of the test's own.

use std::sync::{Arc, Mutex};

use aws_lc_rs::hmac;
use axum::{
    Router,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tickwire_gateway::{Webhook, WebhookEvent};

use crate::support::{Client, MockServer, Site, eventually, mode, on_each_store, race, until};

on_each_store!(
    each_event_is_signed_and_sent_once_over_two_gateways,
    word_of_a_ban_outlasts_its_account_without_the_reason,
    a_failed_delivery_is_shown_outlasts_its_gateway_and_keeps_its_id,
);

const KEY: &[u8] = b"thirty-two bytes of a secret key";
const NAME: &str = "\"},<b>\\n";

#[derive(Default)]
struct Endpoint {
    is_down: bool,
    /// The id and the body of each attempt whose signature was right.
    attempts: Vec<(String, Value)>,
}

async fn listen(site: &mut Site, name: &str, events: &[WebhookEvent]) -> Arc<Mutex<Endpoint>> {
    let endpoint = Arc::new(Mutex::new(Endpoint::default()));
    let state = endpoint.clone();
    let receive = async move |headers: HeaderMap, body: String| {
        let header = |name: &str| headers[name].to_str().unwrap();
        let signed = format!(
            "{}.{}.{body}",
            header("webhook-id"),
            header("webhook-timestamp")
        );
        let signature = header("webhook-signature").strip_prefix("v1,").unwrap();
        let key = hmac::Key::new(hmac::HMAC_SHA256, KEY);
        hmac::verify(
            &key,
            signed.as_bytes(),
            &STANDARD.decode(signature).unwrap(),
        )
        .unwrap();
        let sent_at: i64 = header("webhook-timestamp").parse().unwrap();
        assert!((jiff::Timestamp::now().as_second() - sent_at).abs() < 300);

        let mut state = state.lock().unwrap();
        let attempt = (
            header("webhook-id").into(),
            serde_json::from_str(&body).unwrap(),
        );
        state.attempts.push(attempt);
        match state.is_down {
            true => StatusCode::BAD_GATEWAY,
            false => StatusCode::NO_CONTENT,
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut webhook = Webhook::default();
    webhook.url = format!("http://{}/hidden-path", listener.local_addr().unwrap()).into();
    webhook.secret = format!("whsec_{}", STANDARD.encode(KEY)).into();
    webhook.events = events.into();
    site.config.webhooks.insert(name.into(), webhook);
    let routes = Router::new().route("/hidden-path", post(receive));
    tokio::spawn(axum::serve(listener, routes).into_future());
    endpoint
}

async fn await_empty_outbox(site: &Site) {
    let is_empty = async || site.count("SELECT COUNT(*) FROM outbox").await == 0;
    until("all is delivered", is_empty).await;
}

fn field_of_each(endpoint: &Mutex<Endpoint>, field: &str) -> Vec<Value> {
    let attempts = &endpoint.lock().unwrap().attempts;
    attempts
        .iter()
        .map(|(_, body)| body[field].clone())
        .collect()
}

async fn each_event_is_signed_and_sent_once_over_two_gateways(mut site: Site) {
    let all = listen(&mut site, "all", &[]).await;
    let deletions = listen(&mut site, "deletions", &[WebhookEvent::PlayerDeleted]).await;
    let gateway = site.start().await;
    let _second = site.start().await;
    let server = MockServer::start(&gateway, 10, [mode("kart", 1, 4)]).await;
    let admin = Client::admin(&gateway);
    let player = Client::guest(&gateway).await;

    for _ in 0..2 {
        server.submit(race("race", &[(&player, NAME, 50.0)])).await;
    }
    await_empty_outbox(&site).await;
    let ban = format!("/admin/v1/players/{}/ban", player.id());
    admin.put(&ban, json!({ "reason": NAME })).await.ok();
    await_empty_outbox(&site).await;
    admin.delete(&ban).await.ok();
    await_empty_outbox(&site).await;
    player.delete("/v1/me").await.ok();
    await_empty_outbox(&site).await;

    let types = [
        "match.ended",
        "player.banned",
        "player.unbanned",
        "player.deleted",
    ];
    assert_eq!(field_of_each(&all, "type"), types);
    let data = field_of_each(&all, "data");
    assert_eq!(data[0]["players"][0]["name"], NAME);
    assert_eq!(
        data[1],
        json!({ "player_id": player.id(), "reason": NAME, "until": null })
    );
    assert_eq!(
        field_of_each(&deletions, "data"),
        [json!({ "player_id": player.id() })]
    );
}

async fn word_of_a_ban_outlasts_its_account_without_the_reason(mut site: Site) {
    let endpoint = listen(&mut site, "bans", &[WebhookEvent::PlayerBanned]).await;
    endpoint.lock().unwrap().is_down = true;
    let gateway = site.start().await;
    let admin = Client::admin(&gateway);
    let player = Client::guest(&gateway).await;
    let account = format!("/admin/v1/players/{}", player.id());
    let ban = json!({ "reason": NAME });
    admin.put(&format!("{account}/ban"), ban).await.ok();
    admin.delete(&account).await.ok();

    let told = json!({ "player_id": player.id(), "reason": "", "until": null });
    until("it is tried again", async || {
        field_of_each(&endpoint, "data").contains(&told)
    })
    .await;
}

async fn a_failed_delivery_is_shown_outlasts_its_gateway_and_keeps_its_id(mut site: Site) {
    let endpoint = listen(&mut site, "shop", &[]).await;
    endpoint.lock().unwrap().is_down = true;
    let gateway = site.start().await;
    let admin = Client::admin(&gateway);
    Client::guest(&gateway).await.delete("/v1/me").await.ok();
    let failure = async |is_wanted: fn(&Value) -> bool| {
        let first = async || {
            let page = admin.get("/admin/v1/webhooks/failures").await;
            page["deliveries"].get(0).cloned().filter(is_wanted)
        };
        eventually("the failure shows", first).await
    };
    let failed = failure(|delivery| delivery["attempts"] == 2).await;
    assert_eq!(failed["last_error"], "HTTP 502 Bad Gateway");

    until("its last attempt has failed", async || {
        let given_up = admin.get("/admin/v1/webhooks").await["webhooks"][0]["given_up"] == 1;
        let skip = "UPDATE outbox SET attempts = 10, next_attempt_at = 0 WHERE next_attempt_at > 0 AND attempts < 10";
        site.execute(skip).await;
        given_up
    })
    .await;
    assert!(
        !admin
            .get("/admin/v1/webhooks")
            .await
            .body
            .to_string()
            .contains("hidden-path")
    );
    gateway.shutdown().await;

    endpoint.lock().unwrap().is_down = false;
    let gateway = site.start().await;
    Client::admin(&gateway)
        .post("/admin/v1/webhooks/shop/retry", json!({}))
        .await
        .ok();
    await_empty_outbox(&site).await;
    let attempts = &endpoint.lock().unwrap().attempts;
    assert!(attempts.len() >= 4);
    assert!(
        attempts
            .iter()
            .all(|(id, body)| failed["id"] == **id && *body == attempts[0].1)
    );
}

#[tokio::test]
async fn a_gateway_refuses_a_secret_that_could_be_guessed() {
    let mut site = Site::embedded();
    listen(&mut site, "shop", &[]).await;
    site.config.webhooks.get_mut("shop").unwrap().secret = "whsec_c2hvcnQ=".into();
    assert!(site.refusal().await.contains("`shop` needs a secret"));
}
