//! Reads a request's JSON body.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use axum::{
    body::HttpBody,
    extract::{FromRequest, FromRequestParts, Request},
};
use futures_util::StreamExt;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::{RawValue, to_raw_value};

use super::HttpLimits;
use crate::{
    limits::Origin,
    problem::{Code, Problem, Result},
};

const BYTES_MAX: usize = 128 * 1024;
/// A body this small is not counted, so that logins go on however many large ones are arriving.
const FREE_BYTES: usize = 4 * 1024;
const TIMEOUT_MAX: Duration = Duration::from_secs(15);

/// A body with the API's own fields, read as game engines write them: a whole number may be `3.0`,
/// and a field that is not used may be `null`, `""` or `[]`.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        parse_tidied(&read(request).await?).map(Self)
    }
}

/// Such a body, for a route where a field that is `null` differs from one that is absent.
pub struct Patch<T> {
    pub body: T,
    pub fields: BTreeSet<String>,
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Patch<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = read(request).await?;
        let fields: BTreeMap<String, IgnoredAny> = parse(&bytes)?;
        Ok(Self {
            body: parse_tidied(&bytes)?,
            fields: fields.into_keys().collect(),
        })
    }
}

/// A body that is the game's to read.
pub struct Text(pub String);

impl<S: Send + Sync> FromRequest<S> for Text {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let text = String::from_utf8(read(request).await?);
        text.map(Self)
            .map_err(|_| Code::InvalidRequest.because("the body is not UTF-8"))
    }
}

fn parse_tidied<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // A field that is required keeps its empty value, and the route says what is wrong with that.
    let parsed = tidied(bytes).and_then(|tidied| parse(&tidied).ok());
    parsed.map_or_else(|| parse(bytes), Ok)
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let parsed = axum::Json::from_bytes(bytes);
    parsed
        .map(|json| json.0)
        .map_err(|rejection| Code::InvalidRequest.because(rejection.body_text()))
}

/// Only the top level is touched, since what is deeper may be a game's.
fn tidied(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_slice(bytes).ok()?;
    fields.retain(|_, value| !matches!(value.get(), "null" | "\"\"" | "[]"));
    for value in fields.values_mut() {
        if let Some(number) = whole_number(value.get()) {
            *value = to_raw_value(&number).ok()?;
        }
    }
    serde_json::to_vec(&fields).ok()
}

/// Reads `3` and `3.0` alike, up to where a double holds every whole number.
pub fn whole_number(text: &str) -> Option<i64> {
    let number: f64 = text.parse().ok()?;
    (number.fract() == 0.0 && number.abs() < 2f64.powi(53)).then_some(number as i64)
}

/// No body counts as `{}`. Its content type is not checked, since no route trusts a cookie.
async fn read(request: Request) -> Result<Vec<u8>> {
    let too_large = || Code::TooLarge.because(format!("a body is at most {BYTES_MAX} bytes"));
    let (mut parts, body) = request.into_parts();
    // A declared length is enough to refuse it, before any of it is sent.
    if body.size_hint().lower() > BYTES_MAX as u64 {
        return Err(too_large());
    }
    let origin = Origin::from_request_parts(&mut parts, &()).await?;
    let limits: &Arc<HttpLimits> = parts
        .extensions
        .get()
        .ok_or_else(|| Problem::internal("a request has no limits"))?;
    let mut chunks = body.into_data_stream();
    let collect = async {
        let mut bytes = Vec::new();
        let mut permits = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| Code::InvalidRequest.because("the body did not arrive whole"))?;
            if bytes.len() + chunk.len() > BYTES_MAX {
                return Err(too_large());
            }
            let counted = bytes.capacity().max(FREE_BYTES);
            bytes.extend_from_slice(&chunk);
            if bytes.capacity() > counted {
                permits
                    .extend(limits.take_body_bytes(origin, (bytes.capacity() - counted) as u32)?);
            }
        }
        Ok(if bytes.is_empty() {
            b"{}".into()
        } else {
            bytes
        })
    };
    let patience = limits.client_timeout.min(TIMEOUT_MAX);
    let too_slow =
        |_| Code::TooSlow.because(format!("the body did not arrive within {patience:?}"));
    tokio::time::timeout(patience, collect)
        .await
        .map_err(too_slow)?
}
