//! The connections, requests and bytes of bodies that the gateway holds, for each address and in
//! all.

use std::{net::IpAddr, sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    config::Config,
    limits::{AddressSemaphores, Origin},
    problem::{Code, Problem, Result},
};

const BODY_BYTES_PER_ADDRESS: usize = 8 << 20;
const BODY_BYTES_IN_ALL: usize = 128 << 20;

pub struct HttpLimits {
    /// The most that may be open.
    pub(super) connections: usize,
    pub(super) client_timeout: Duration,
    address_connections: AddressSemaphores,
    address_requests: AddressSemaphores,
    address_body_bytes: AddressSemaphores,
    body_bytes: Arc<Semaphore>,
}

impl HttpLimits {
    /// Leaves a quarter of the process's open files, and the database's share, for the stores and
    /// the game servers.
    pub fn new(config: &Config) -> Self {
        let wanted = u64::from(config.limits.connections);
        let for_database = u64::from(config.database_connections);
        let open_files =
            rlimit::increase_nofile_limit((wanted + for_database) * 2).unwrap_or(u64::MAX);
        let connections = (open_files / 4 * 3)
            .saturating_sub(for_database)
            .clamp(1, wanted) as usize;
        let per_address = connections
            .div_ceil(2)
            .min(config.limits.connections_per_address as usize);
        Self {
            connections,
            client_timeout: config.limits.client_timeout,
            address_connections: AddressSemaphores::new(per_address),
            address_requests: AddressSemaphores::new(per_address),
            address_body_bytes: AddressSemaphores::new(BODY_BYTES_PER_ADDRESS),
            body_bytes: Arc::new(Semaphore::new(BODY_BYTES_IN_ALL)),
        }
    }

    pub(super) fn take_connection(&self, peer: IpAddr) -> Option<OwnedSemaphorePermit> {
        self.address_connections
            .of(peer.into())
            .try_acquire_owned()
            .ok()
    }

    /// A proxy's connections are not counted, so this is what bounds an address behind one.
    pub(super) fn take_request(&self, origin: Origin) -> Result<Option<OwnedSemaphorePermit>> {
        take(&self.address_requests, origin, 1)
    }

    pub(super) fn take_body_bytes(
        &self,
        origin: Origin,
        bytes: u32,
    ) -> Result<Vec<OwnedSemaphorePermit>> {
        let own = take(&self.address_body_bytes, origin, bytes)?;
        let shared = self.body_bytes.clone().try_acquire_many_owned(bytes);
        let shared = shared
            .map_err(|_| Code::Unavailable.because("too many large requests are arriving"))?;
        Ok(own.into_iter().chain([shared]).collect())
    }
}

fn take(
    semaphores: &AddressSemaphores,
    origin: Origin,
    permits: u32,
) -> Result<Option<OwnedSemaphorePermit>> {
    if origin.is_exempt {
        return Ok(None);
    }
    semaphores
        .of(origin.subscriber())
        .try_acquire_many_owned(permits)
        .map(Some)
        .map_err(|_| too_many_open())
}

fn too_many_open() -> Problem {
    Code::RateLimited
        .because("too many requests from this address are unfinished")
        .retry_after(Default::default())
}
