//! What commands print. A result goes to standard output, and all else to standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdout};

use anyhow::Result;
use serde::Serialize;
use tickwire_client::net::bots::Report;

#[derive(Clone, Copy, Debug, clap::Args)]
pub(super) struct Output {
    /// Print the result as one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl Output {
    pub(super) fn print(self, result: &(impl Serialize + Display)) -> Result<()> {
        let text = if self.json {
            serde_json::to_string(result)?
        } else {
            result.to_string()
        };
        Ok(writeln!(stdout(), "{}", text.trim_end())?)
    }
}

/// Says where a service can be reached. The service goes on even if nobody is reading.
pub(super) fn announce(text: impl Display) {
    _ = writeln!(stdout(), "{text}");
}

pub(super) fn remark(text: impl Display) {
    _ = writeln!(stderr(), "{text}");
}

/// One line about the bots, which a terminal redraws in place and a log gets now and then.
#[derive(Default)]
pub(super) struct Progress {
    updates: u32,
}

impl Progress {
    pub(super) fn show(&mut self, report: &Report) {
        let Report {
            seconds,
            players,
            playing,
            queued,
            udp_bound,
            snapshots,
            disconnects,
            ..
        } = report;
        let mut line = format!(
            "{seconds:4.0} s  {playing}/{players} playing  {queued} queued  {udp_bound} bound UDP  \
             {snapshots} snapshots  {disconnects} disconnects"
        );
        if let Some(setback) = &report.example_setback {
            line += &format!("  ({setback})");
        }
        if stderr().is_terminal() {
            _ = write!(stderr(), "\r{line}\x1b[K");
        } else if self
            .updates
            .is_multiple_of(if self.updates < 30 { 2 } else { 10 })
        {
            remark(line);
        }
        self.updates += 1;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.updates > 0 && stderr().is_terminal() {
            remark("");
        }
    }
}
