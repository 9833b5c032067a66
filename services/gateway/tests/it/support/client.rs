//! Calls a gateway over HTTP.

use std::{ops::Index, sync::LazyLock};

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use tickwire_gateway::Gateway;

use super::{ADMIN_TOKEN, eventually};

/// It keeps no connections, since each test has its own runtime.
static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .pool_max_idle_per_host(0)
        .build()
        .unwrap()
});

#[derive(Clone)]
pub struct Client {
    url: String,
    headers: Vec<(&'static str, String)>,
    /// The reply to its login.
    pub tokens: Value,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string, if the body was not JSON.
    pub body: Value,
}

impl Client {
    pub fn new(gateway: &Gateway) -> Self {
        Self {
            url: gateway.http_url(),
            headers: Vec::new(),
            tokens: Value::Null,
        }
    }

    pub fn admin(gateway: &Gateway) -> Self {
        Self::new(gateway).bearing(ADMIN_TOKEN)
    }

    pub async fn guest(gateway: &Gateway) -> Self {
        Self::new(gateway).new_guest().await
    }

    pub async fn guests<const N: usize>(gateway: &Gateway) -> [Self; N] {
        let mut guests = Vec::new();
        for _ in 0..N {
            guests.push(Self::guest(gateway).await);
        }
        guests.try_into().ok().unwrap()
    }

    pub async fn log_in(&self, path: &str, body: Value) -> Self {
        let tokens = self.post(path, body).await.ok().body;
        Self {
            tokens: tokens.clone(),
            ..self.bearing(tokens["access_token"].as_str().unwrap())
        }
    }

    pub fn id(&self) -> &str {
        self.tokens["player_id"].as_str().unwrap()
    }

    pub fn through(&self, gateway: &Gateway) -> Self {
        Self {
            url: gateway.http_url(),
            ..self.clone()
        }
    }

    /// As seen through a proxy.
    pub fn at(&self, address: &str) -> Self {
        self.with("x-forwarded-for", address)
    }

    pub async fn new_guest(&self) -> Self {
        self.log_in(
            "/v1/auth/guest",
            json!({ "device_id": uuid::Uuid::new_v4() }),
        )
        .await
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn with(&self, header: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(name, _)| *name != header);
        client.headers.push((header, value.into()));
        client
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = HTTP.request(method, format!("{}{path}", self.url));
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        })
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn ask(&self, wish: Value) -> Reply {
        self.post("/v1/admission", wish).await
    }

    /// Asks until it is admitted, as a real client would.
    pub async fn admit(&self, wish: Value) -> Reply {
        let attempt = async || {
            let reply = self.ask(wish.clone()).await;
            assert!(
                [200, 202, 503].contains(&reply.status) || reply["code"] == "no_admission",
                "{reply:?}"
            );
            (reply.status == 200).then_some(reply)
        };
        eventually("the player is admitted", attempt).await
    }

    pub async fn play(&self, mode: &str) -> Reply {
        self.admit(json!({ "mode": mode })).await
    }

    /// Polls until the reply is no longer 202.
    pub async fn await_seat(&self) -> Reply {
        let attempt = async || {
            Some(self.get("/v1/admission?wait=25").await).filter(|reply| reply.status != 202)
        };
        eventually("the wait ends", attempt).await
    }

    /// The sum of every series whose name and labels start like this.
    pub async fn metric(&self, prefix: &str) -> f64 {
        let page = self.get("/metrics").await.ok().body;
        let series = page
            .as_str()
            .unwrap()
            .lines()
            .filter_map(|line| line.strip_prefix("tickwire_gateway_"));
        let matching = series.filter(|line| line.starts_with(prefix));
        matching
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self {
            status,
            headers,
            body: serde_json::from_str(&text).unwrap_or(text.into()),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!([200, 204].contains(&self.status), "{self:?}");
        self
    }

    #[track_caller]
    pub fn waiting_at(self, position: u64) -> Self {
        assert_eq!(
            (self.status, &self["position"]),
            (202, &json!(position)),
            "{self:?}"
        );
        self
    }

    #[track_caller]
    pub fn fails(self, status: u16, code: &str) -> Self {
        assert_eq!(
            (self.status, &self["code"]),
            (status, &json!(code)),
            "{self:?}"
        );
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(
            self.headers.contains_key("retry-after"),
            [429, 503].contains(&status)
        );
        self
    }

    pub fn text(&self, field: &str) -> &str {
        self[field]
            .as_str()
            .unwrap_or_else(|| panic!("no text at {field} in {self:?}"))
    }

    /// One field of each item of a list.
    pub fn column(&self, list: &str, field: &str) -> Vec<Value> {
        self[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item[field].clone())
            .collect()
    }
}

impl Index<&str> for Reply {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.body[field]
    }
}
