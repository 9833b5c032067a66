//! The async runtime of the services. The benchmarks compile this file too, so that they run what
//! ships.

use std::num::NonZero;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

/// It takes half the cores, since shards and password hashing have threads of their own, and
/// workers that have little to do spend much of their time waking one another.
pub(crate) fn runtime() -> Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(
            std::thread::available_parallelism()
                .map_or(1, NonZero::get)
                .div_ceil(2),
        );
    }
    builder
        .enable_all()
        .build()
        .context("cannot start the async runtime")
}
