//! `tickwire probe`, which spares an image from carrying an HTTP client for its health check.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::{Client, Url};

use super::output::announce;
use super::runtime;

const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A gateway's or a game server's /healthz or /readyz
    url: Url,
}

impl Args {
    pub(super) fn run(self) -> Result<()> {
        let Self { url } = self;
        ensure!(url.scheme() == "http", "the URL must start with http://");
        // Loading the system's authorities would be most of the work, every few seconds.
        let client = Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .timeout(TIMEOUT)
            .build()?;
        let answer = runtime()?.block_on(async {
            let response = client.get(url.clone()).send().await?;
            reqwest::Result::Ok((response.status(), response.text().await?))
        });
        let (status, text) = answer.map_err(|error| {
            let hint = match error.is_connect() || error.is_timeout() {
                true => "",
                false => " in HTTP, so the port may be one for gRPC or for players",
            };
            anyhow::Error::new(error).context(format!("{url} does not answer{hint}"))
        })?;
        ensure!(
            status.is_success(),
            "{url} answers {status}: {}",
            text.trim()
        );
        announce(status);
        Ok(())
    }
}
