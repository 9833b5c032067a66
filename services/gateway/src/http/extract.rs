//! Reads queries, paths and tokens, and refuses bad ones as problems.

use axum::{
    extract::{self, FromRequestParts},
    http::{Uri, header, request::Parts},
};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use crate::{
    page::Paging,
    problem::{Code, Problem, Result},
};

pub fn bearer(parts: &Parts) -> Result<&str> {
    let value = parts
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| std::str::from_utf8(value.as_bytes()).ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Code::InvalidToken.because("send the header Authorization: Bearer TOKEN")),
    }
}

/// A parameter with no value counts as absent.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let is_set = |parameter: &&str| {
            parameter
                .split_once('=')
                .is_some_and(|(_, value)| !value.is_empty())
        };
        let parameters: Vec<_> = parts
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(is_set)
            .collect();
        let uri: Uri = format!("/?{}", parameters.join("&"))
            .parse()
            .map_err(Problem::internal)?;
        parse_query(&uri).map(Self)
    }
}

/// An empty value is taken as it is, for a filter whose absence would delete more.
pub struct LiteralQuery<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for LiteralQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parse_query(&parts.uri).map(Self)
    }
}

fn parse_query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    extract::Query::try_from_uri(uri)
        .map(|query| query.0)
        .map_err(|rejection| Code::InvalidRequest.because(rejection.body_text()))
}

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let parsed = extract::Path::from_request_parts(parts, state).await;
        parsed
            .map(|path| Self(path.0))
            .map_err(|_| Code::NotFound.because("nothing has that id"))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// Items in a page. A number above the route's maximum gets that maximum.
    #[param(value_type = Option<usize>)]
    limit: Option<f64>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

impl PageQuery {
    pub fn paging(self, default: usize, max: usize) -> Result<Paging> {
        Ok(Paging {
            limit: limit(self.limit, default, max)?,
            cursor: self.cursor,
        })
    }
}

/// It is read as a double, since some game engines write every number as one.
pub fn limit(asked: Option<f64>, default: usize, max: usize) -> Result<usize> {
    match asked {
        None => Ok(default),
        Some(asked) if asked >= 1.0 && asked.fract() == 0.0 => Ok((asked as usize).min(max)),
        Some(_) => Err(Code::InvalidRequest.because("limit must be a whole number, at least 1")),
    }
}
