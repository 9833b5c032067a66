//! Logging in with a JWT from a mock identity provider.

use std::sync::{Arc, Mutex};

use aws_lc_rs::{
    rsa,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256},
};
use axum::{Json, Router, http::HeaderMap, routing::get};
use base64::{
    Engine,
    engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use tickwire_gateway::{Gateway, IdentityProvider};

use crate::support::{Client, Reply, Site};

const ISSUER: &str = "https://id.test";

struct Key {
    id: &'static str,
    private: EncodingKey,
}

impl Key {
    fn new(id: &'static str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        Self {
            id,
            private: EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()),
        }
    }

    fn public(&self) -> Jwk {
        let mut jwk = Jwk::from_encoding_key(&self.private, Algorithm::ES256).unwrap();
        jwk.common.key_id = Some(self.id.into());
        jwk
    }

    fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(Algorithm::ES256);
        header.kid = Some(self.id.into());
        jsonwebtoken::encode(&header, claims, &self.private).unwrap()
    }
}

fn claims() -> Value {
    json!({ "iss": ISSUER, "aud": "our-game", "sub": "ana", "exp": jiff::Timestamp::now().as_second() + 600 })
}

/// Returns the gateway, and the document that the provider serves.
async fn start(site: &mut Site, key: &Key) -> (Gateway, Arc<Mutex<Value>>) {
    start_as(ISSUER, site, key).await
}

async fn start_as(issuer: &str, site: &mut Site, key: &Key) -> (Gateway, Arc<Mutex<Value>>) {
    let document = Arc::new(Mutex::new(json!({ "keys": [key.public()] })));
    let served = document.clone();
    // As some providers' firewalls do, it gives nothing to a client that does not name itself.
    let serve = async move |headers: HeaderMap| {
        Json(
            headers
                .get("user-agent")
                .map(|_| served.lock().unwrap().clone()),
        )
    };
    let router = Router::new().route("/jwks", get(serve));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/jwks", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    site.config.identity_providers = vec![IdentityProvider::new("mock", issuer, "our-game", &url)];
    (site.start().await, document)
}

async fn log_in(gateway: &Gateway, token: &str) -> Reply {
    Client::new(gateway)
        .post("/v1/auth/provider", json!({ "token": token }))
        .await
}

#[tokio::test]
async fn only_a_token_that_the_provider_made_for_this_game_logs_in() {
    let (mut site, key) = (Site::embedded(), Key::new("one"));
    let (gateway, _) = start(&mut site, &key).await;
    let guest = Client::guest(&gateway).await;
    guest
        .post(
            "/v1/me/identities",
            json!({ "kind": "provider", "token": key.sign(&claims()) }),
        )
        .await
        .ok();
    assert_eq!(
        log_in(&gateway, &key.sign(&claims())).await.ok()["player_id"],
        guest.id()
    );

    let now = jiff::Timestamp::now().as_second();
    let altered = |field: &str, value: Value| {
        let mut claims = claims();
        claims[field] = value;
        claims
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        key.sign(&claims)
    };
    let encode = |part: Value| URL_SAFE_NO_PAD.encode(part.to_string());
    let shared_secret = EncodingKey::from_secret(b"anything that an impostor likes").unwrap();
    for token in [
        altered("exp", json!(now - 60)),
        altered("exp", Value::Null),
        altered("nbf", json!(now + 600)),
        altered("iss", json!("https://other.test")),
        altered("aud", json!("another-game")),
        altered("aud", Value::Null),
        altered("sub", json!("")),
        format!(
            "{}.{}.",
            encode(json!({ "alg": "none", "kid": "one" })),
            encode(claims())
        ),
        jsonwebtoken::encode(&Header::default(), &claims(), &shared_secret).unwrap(),
        Key::new("one").sign(&claims()),
        "not a token".into(),
    ] {
        log_in(&gateway, &token)
            .await
            .fails(401, "invalid_credentials");
    }
}

#[tokio::test]
async fn a_rotated_key_is_picked_up_and_a_broken_provider_is_an_outage() {
    let (mut site, old, new) = (Site::embedded(), Key::new("old"), Key::new("new"));
    let (gateway, document) = start(&mut site, &old).await;
    let before = log_in(&gateway, &old.sign(&claims())).await.ok();

    *document.lock().unwrap() = json!("down for maintenance");
    log_in(&gateway, &new.sign(&claims()))
        .await
        .fails(503, "unavailable");
    log_in(&gateway, &old.sign(&claims())).await.ok();

    *document.lock().unwrap() = json!({ "keys": [new.public()] });
    assert_eq!(
        log_in(&gateway, &new.sign(&claims())).await.ok()["player_id"],
        before["player_id"]
    );
    log_in(&gateway, &old.sign(&claims()))
        .await
        .fails(401, "invalid_credentials");
}

#[tokio::test]
async fn googles_two_spellings_of_its_issuer_lead_to_one_account() {
    let (mut site, key) = (Site::embedded(), Key::new("one"));
    let (gateway, _) = start_as("https://accounts.google.com", &mut site, &key).await;
    let log_in_from = async |issuer: &str| {
        let mut claims = claims();
        claims["iss"] = issuer.into();
        log_in(&gateway, &key.sign(&claims)).await.ok()["player_id"].clone()
    };
    assert_eq!(
        log_in_from("accounts.google.com").await,
        log_in_from("https://accounts.google.com").await
    );
}

#[tokio::test]
async fn a_modulus_with_a_leading_zero_works_beside_a_key_of_an_unknown_kind() {
    let mut site = Site::embedded();
    let (gateway, document) = start(&mut site, &Key::new("unused")).await;
    let pair = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
    let public = rsa::PublicKeyComponents::<Vec<u8>>::from(pair.public_key());
    let (n, e) = (
        URL_SAFE.encode([&[0], &*public.n].concat()),
        URL_SAFE.encode(public.e),
    );
    *document.lock().unwrap() =
        json!({ "keys": [{ "kty": 7 }, { "kty": "RSA", "kid": "java", "n": n, "e": e }] });

    let parts = [json!({ "alg": "RS256", "kid": "java" }), claims()];
    let message = parts
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let mut signature = vec![0; pair.public_modulus_len()];
    pair.sign(
        &RSA_PKCS1_SHA256,
        &aws_lc_rs::rand::SystemRandom::new(),
        message.as_bytes(),
        &mut signature,
    )
    .unwrap();
    log_in(
        &gateway,
        &format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)),
    )
    .await
    .ok();
}
