//! Waiting for the stores, which may have been started together with the gateway.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const START_PATIENCE: Duration = Duration::from_secs(10);

/// Repeats a step of starting for as long as it fails in a way that may pass, within reason.
pub async fn patiently<T, E, F: Future<Output = Result<T, E>>>(
    attempt: impl Fn() -> F,
    is_passing: impl Fn(&E) -> bool,
) -> Result<T, E> {
    let deadline = Instant::now() + START_PATIENCE;
    loop {
        match attempt().await {
            Err(error) if is_passing(&error) && Instant::now() < deadline => {
                sleep(Duration::from_millis(200)).await
            }
            outcome => return outcome,
        }
    }
}
