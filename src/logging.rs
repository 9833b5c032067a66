//! Logs, as text or JSON, on standard error. Standard output is kept for a command's result.

use std::io::{IsTerminal, stderr};

use serde::Deserialize;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::ParseError;

/// What a service logs unless told otherwise.
pub(crate) const SERVICE_FILTER: &str = "info,sqlx=warn";
/// The same for a command that has a report to show.
pub(crate) const TOOL_FILTER: &str = "error";

/// The `[log]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LogConfig {
    format: LogFormat,
    filter: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum LogFormat {
    #[default]
    Text,
    Json,
}

impl LogConfig {
    pub(crate) fn validate(&self) -> anyhow::Result<()> {
        // A bare word is a valid filter for a module of that name, so a mistyped level would
        // silence every log.
        const LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];
        let Some(filter) = &self.filter else {
            return Ok(());
        };
        let is_level = LEVELS
            .iter()
            .any(|level| filter.eq_ignore_ascii_case(level));
        anyhow::ensure!(
            is_level || filter.contains(['=', ',']),
            "`{filter}` is not a level; {}",
            tickwire_room::explain::one_of(filter, LEVELS.into_iter())
        );
        Ok(EnvFilter::try_new(filter).map(drop)?)
    }

    /// Leaves things as they are if the game's own binary has already set up `tracing`.
    pub(crate) fn install(&self, default_filter: &str) -> Result<(), ParseError> {
        let filter = EnvFilter::try_new(self.filter.as_deref().unwrap_or(default_filter))?;
        // Complaining on standard error that it cannot be written would panic, as during a drain
        // whose terminal has closed.
        let logs = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(stderr)
            .log_internal_errors(false);
        let colour = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        _ = match self.format {
            LogFormat::Text => logs.with_ansi(colour).try_init(),
            LogFormat::Json => logs
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .try_init(),
        };
        Ok(())
    }
}
