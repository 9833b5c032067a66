//! Keeps a failing dependency from flooding the log.

use std::{fmt::Display, sync::Mutex, time::Duration};

use tokio::time::Instant;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// Sums up a repeated failure in one line per interval.
#[derive(Default)]
pub struct Outage(Mutex<Summary>);

#[derive(Default)]
struct Summary {
    logged_at: Option<Instant>,
    unlogged: u64,
}

impl Outage {
    pub fn report(&self, what: &str, cause: impl Display) {
        let mut summary = crate::lock(&self.0);
        summary.unlogged += 1;
        if summary
            .logged_at
            .is_none_or(|at| at.elapsed() >= LOG_INTERVAL)
        {
            tracing::warn!(%cause, times = summary.unlogged, "{what}");
            *summary = Summary {
                logged_at: Some(Instant::now()),
                unlogged: 0,
            };
        }
    }
}
