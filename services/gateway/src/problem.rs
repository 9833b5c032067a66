//! Why a request failed, in the form that HTTP and gRPC callers are told.

use std::{borrow::Cow, time::Duration};

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::moment::Moment;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// The stable name of a failure. More may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    InvalidToken,
    InvalidCredentials,
    InvalidRefreshToken,
    SignInRequired,
    RecentLoginRequired,
    Banned,
    Forbidden,
    NotFound,
    UnknownMode,
    RoomNotFound,
    PartyNotFound,
    NoAdmission,
    MethodNotAllowed,
    TooSlow,
    NameTaken,
    IdentityTaken,
    PasswordExists,
    NoPassword,
    TooManyIdentities,
    LastIdentity,
    RoomFull,
    RoomLocked,
    RoomUnavailable,
    TooManyRooms,
    CannotMove,
    PartyFull,
    PartyTooLarge,
    Insufficient,
    CommitRefused,
    VersionConflict,
    TooLarge,
    UpdateRequired,
    VersionRequired,
    RateLimited,
    Internal,
    Unavailable,
    Maintenance,
    OriginNotAllowed,
}

impl Code {
    fn status(self) -> StatusCode {
        use Code::*;
        match self {
            InvalidRequest => StatusCode::BAD_REQUEST,
            InvalidToken | InvalidCredentials | InvalidRefreshToken | SignInRequired => {
                StatusCode::UNAUTHORIZED
            }
            RecentLoginRequired | Banned | Forbidden | OriginNotAllowed => StatusCode::FORBIDDEN,
            NotFound | UnknownMode | RoomNotFound | PartyNotFound | NoAdmission => {
                StatusCode::NOT_FOUND
            }
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            TooSlow => StatusCode::REQUEST_TIMEOUT,
            NameTaken | IdentityTaken | PasswordExists | NoPassword | TooManyIdentities
            | LastIdentity | RoomFull | RoomLocked | PartyFull | PartyTooLarge => {
                StatusCode::CONFLICT
            }
            RoomUnavailable | TooManyRooms | CannotMove => StatusCode::CONFLICT,
            Insufficient | CommitRefused => StatusCode::CONFLICT,
            VersionConflict => StatusCode::PRECONDITION_FAILED,
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            UpdateRequired => StatusCode::UPGRADE_REQUIRED,
            VersionRequired => StatusCode::PRECONDITION_REQUIRED,
            RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Unavailable | Maintenance => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn because(self, detail: impl Into<Cow<'static, str>>) -> Problem {
        Problem {
            title: self.status().canonical_reason().unwrap_or_default(),
            status: self.status().as_u16(),
            code: self,
            detail: detail.into(),
            until: None,
            retry_after_s: (self == Self::Unavailable).then_some(1),
        }
    }
}

/// A failure, as RFC 9457 describes.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    title: &'static str,
    status: u16,
    pub code: Code,
    /// For people. It may change.
    #[schema(value_type = String)]
    detail: Cow<'static, str>,
    /// When a ban ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Moment>,
    #[serde(skip)]
    retry_after_s: Option<u32>,
}

impl Problem {
    pub fn until(self, until: Option<Moment>) -> Self {
        Self { until, ..self }
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self {
            retry_after_s: Some(wait.as_secs_f32().ceil().max(1.0) as u32),
            ..self
        }
    }

    /// Logs the cause, and tells the caller nothing of it.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed unexpectedly");
        Code::Internal.because("the gateway failed; its log has the cause, under this request's id")
    }

    /// For a compare-and-set that lost every one of its attempts.
    pub fn contended() -> Self {
        Code::Unavailable.because("other requests are changing the same thing")
    }
}

/// Refuses text that is not `min` to `max` characters long, or that has a control character.
pub fn check_text(field: &str, text: &str, min: usize, max: usize) -> Result<()> {
    if (min..=max).contains(&text.chars().count()) && !text.chars().any(char::is_control) {
        return Ok(());
    }
    Err(Code::InvalidRequest.because(format!(
        "{field} must have {min} to {max} characters, none of them a control"
    )))
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), axum::Json(&self)).into_response();
        let headers = response.headers_mut();
        headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/problem+json"),
        );
        if let Some(seconds) = self.retry_after_s {
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        // RFC 9110 requires these, and some HTTP libraries throw without them.
        if self.code.status() == StatusCode::UNAUTHORIZED {
            headers.insert(
                header::WWW_AUTHENTICATE,
                HeaderValue::from_static("Bearer realm=\"tickwire\""),
            );
        }
        if self.code.status() == StatusCode::UPGRADE_REQUIRED {
            headers.insert(header::UPGRADE, HeaderValue::from_static("tickwire"));
            headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        }
        response
    }
}

impl From<Problem> for tonic::Status {
    fn from(problem: Problem) -> Self {
        let code = match problem.code {
            Code::InvalidRequest => tonic::Code::InvalidArgument,
            Code::NotFound => tonic::Code::NotFound,
            Code::Unavailable => tonic::Code::Unavailable,
            _ => tonic::Code::Internal,
        };
        Self::new(code, problem.detail)
    }
}
