//! Timing the way to each region.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::dial;
use super::records::Region;
use super::stream::host_and_port;

const REGIONS_MAX: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn measure(regions: Vec<Region>) -> BTreeMap<String, Duration> {
    let pings = regions
        .into_iter()
        .take(REGIONS_MAX)
        .map(|region| async move {
            Some((
                region.name,
                timeout(TIMEOUT, round_trip(&region.url)).await.ok()??,
            ))
        });
    join_all(pings).await.into_iter().flatten().collect()
}

/// Opening a TCP connection takes one round trip. The first finds an address that works, and the
/// better of the next two counts.
async fn round_trip(url: &str) -> Option<Duration> {
    let (host, port) = host_and_port(url).ok()?;
    let address = dial::connect(&host, port).await.ok()?.peer_addr().ok()?;
    let mut best = Duration::MAX;
    for _ in 0..2 {
        let start = Instant::now();
        TcpStream::connect(address).await.ok()?;
        best = best.min(start.elapsed());
    }
    Some(best)
}
