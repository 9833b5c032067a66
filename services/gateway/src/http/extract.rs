//! Reads bodies, queries and paths, and refuses bad ones as problems.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Bytes, HttpBody},
    extract::{self, FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use super::BODY_BYTES_MAX;
use crate::{
    context::Context,
    page::Paging,
    problem::{Code, Problem, Result},
};

const BODY_TIMEOUT_MAX: Duration = Duration::from_secs(15);

/// A JSON body. No body counts as `{}`. Its content type is not checked, since no route trusts a cookie.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Context>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, cx: &Arc<Context>) -> Result<Self> {
        let too_large = || Code::TooLarge.because(format!("a body is at most {BODY_BYTES_MAX} bytes"));
        // A declared length is enough to refuse it, before any of it is sent.
        if request.body().size_hint().lower() > BODY_BYTES_MAX as u64 {
            return Err(too_large());
        }
        let patience = cx.config.limits.client_timeout.min(BODY_TIMEOUT_MAX);
        let bytes = match tokio::time::timeout(patience, Bytes::from_request(request, cx)).await {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => return Err(too_large()),
            Ok(Err(_)) => return Err(Code::InvalidRequest.because("the body did not arrive whole")),
            Err(_) => return Err(Code::TooSlow.because(format!("the body did not arrive within {patience:?}"))),
        };
        let parsed = axum::Json::from_bytes(if bytes.is_empty() { b"{}" } else { &bytes });
        parsed.map(|json| Self(json.0)).map_err(|rejection| Code::InvalidRequest.because(rejection.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let parsed = extract::Query::try_from_uri(&parts.uri);
        parsed.map(|query| Self(query.0)).map_err(|rejection| Code::InvalidRequest.because(rejection.body_text()))
    }
}

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let parsed = extract::Path::from_request_parts(parts, state).await;
        parsed.map(|path| Self(path.0)).map_err(|_| Code::NotFound.because("nothing has that id"))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// Items in a page. A number above the route's maximum gets that maximum.
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

impl PageQuery {
    pub fn paging(self, default: usize, max: usize) -> Result<Paging> {
        Ok(Paging { limit: limit(self.limit, default, max)?, cursor: self.cursor.filter(|cursor| !cursor.is_empty()) })
    }
}

pub fn limit(asked: Option<usize>, default: usize, max: usize) -> Result<usize> {
    match asked {
        Some(0) => Err(Code::InvalidRequest.because("limit must be at least 1")),
        _ => Ok(asked.unwrap_or(default).min(max)),
    }
}
