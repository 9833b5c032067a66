//! An admin whose role allows a change, and the audit entry that goes with it.

use std::{marker::PhantomData, sync::Arc};

use axum::{extract::FromRequestParts, http::request::Parts, response::NoContent};

use super::RouteState;
use crate::{
    audit::{self, Change},
    database::Database,
    limits::Origin,
    problem::{Code, Problem, Result},
    staff::{Observer, Role},
};

/// The role that a route needs. Its `security` names the same, and a test holds the two together.
pub trait Needs {
    const ROLE: Role;
}

pub struct Moderator;
pub struct Operator;
pub struct Owner;

impl Needs for Moderator {
    const ROLE: Role = Role::Moderator;
}

impl Needs for Operator {
    const ROLE: Role = Role::Operator;
}

impl Needs for Owner {
    const ROLE: Role = Role::Owner;
}

/// An admin who has the role `R`, or is an owner.
pub struct Admin<R> {
    pub name: String,
    pub origin: Origin,
    database: Arc<Database>,
    role: PhantomData<R>,
}

impl<R: Needs> FromRequestParts<RouteState> for Admin<R> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &RouteState) -> Result<Self> {
        let Observer { name, role } = Observer::from_request_parts(parts, state).await?;
        if !role.covers(R::ROLE) {
            return Err(Code::Forbidden.because(format!(
                "this needs the role {}, and the token has the role {}",
                R::ROLE.name(),
                role.name()
            )));
        }
        Ok(Self {
            name,
            origin: Origin::from_request_parts(parts, state).await?,
            database: state.database.clone(),
            role: PhantomData,
        })
    }
}

impl<R> Admin<R> {
    /// Does the work under an audit entry.
    pub async fn audited<T>(
        self,
        action: &'static str,
        target: impl ToString,
        detail: impl ToString,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let change = Change {
            actor: self.name,
            action,
            target: target.to_string(),
            detail: detail.to_string(),
            address: self.origin.address.to_string(),
        };
        audit::audited(&self.database, change, work).await
    }

    /// The same, for work that has nothing to answer with.
    pub async fn change(
        self,
        action: &'static str,
        target: impl ToString,
        detail: impl ToString,
        work: impl Future<Output = Result<()>>,
    ) -> Result<NoContent> {
        self.audited(action, target, detail, work).await?;
        Ok(NoContent)
    }
}
