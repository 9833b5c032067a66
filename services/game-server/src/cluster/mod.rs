//! The game server's side of the cluster: what it asks of gateways, what it tells them, and what it
//! answers.

mod failure;
mod gateways;
mod heartbeat;
mod service;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use tonic::metadata::{AsciiMetadataValue, MetadataMap};

pub(crate) use self::gateways::{Gateways, can_never_succeed};
pub(crate) use self::heartbeat::Heartbeat;
pub(crate) use self::service::router;
use crate::config::require;
use crate::{Secret, StartError};

const REQUEST_ID: &str = "x-request-id";
const SECRET_CHARS_MIN: usize = 16;

/// The cluster secret, as calls carry it in both directions.
#[derive(Clone)]
pub(crate) struct Credential(AsciiMetadataValue);

impl Credential {
    const KEY: &str = "authorization";

    pub(crate) fn new(secret: &Secret) -> Result<Self, StartError> {
        require(
            !secret.is_empty(),
            "cluster_secret",
            "is not set: use the same one as the gateways",
        )?;
        let is_long_enough = secret.expose().chars().count() >= SECRET_CHARS_MIN;
        let advice = "must have at least 16 characters: make one with `openssl rand -hex 32`";
        require(is_long_enough, "cluster_secret", advice)?;
        let value = AsciiMetadataValue::try_from(format!("Bearer {}", secret.expose()));
        let mut value =
            value.map_err(|_| StartError::setting("cluster_secret", "must be printable ASCII"))?;
        value.set_sensitive(true);
        Ok(Self(value))
    }

    fn attach(&self, metadata: &mut MetadataMap) {
        metadata.insert(Self::KEY, self.0.clone());
    }

    fn is_in(&self, metadata: &MetadataMap) -> bool {
        metadata.get(Self::KEY).is_some_and(|given| {
            verify_slices_are_equal(given.as_bytes(), self.0.as_bytes()).is_ok()
        })
    }
}
