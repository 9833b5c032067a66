//! This build's rate of joins over another build's.
//!
//! A shared machine's speed drifts by more than two builds differ. So they run in short pairs, each
//! going first in turn, and the ratio is taken within each pair.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use serde_json::Value;

use super::Measured;
use crate::rounds::{Figure, in_process};

const RATE: &str = "joins_per_s";

#[derive(Args)]
pub struct Arguments {
    /// The other build of this program.
    other: PathBuf,
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=100))]
    pairs: u32,
    /// How many joins each round measures.
    #[arg(long, default_value_t = 2_000)]
    joins: u32,
}

#[derive(Serialize)]
pub struct Report {
    this: BTreeMap<String, Figure>,
    other: BTreeMap<String, Figure>,
    rate_ratio: Figure,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let this_program = std::env::current_exe()?;
    let mut this = Vec::new();
    let mut other = Vec::new();
    for pair in 0..arguments.pairs {
        let mut turns = [(&this_program, &mut this), (&arguments.other, &mut other)];
        turns.rotate_left(pair as usize % 2);
        for (program, runs) in turns {
            runs.push(measure(program, arguments.joins)?);
        }
    }
    let pairs = this.iter().zip(&other);
    let ratios = pairs.filter_map(|(this, other)| Some(this.get(RATE)? / other.get(RATE)?));
    Ok(Report {
        rate_ratio: Figure::of(ratios).context("a build did not report its rate")?,
        this: Figure::by_name(&this),
        other: Figure::by_name(&other),
    })
}

/// The medians that one run of `admission` prints.
fn measure(program: &Path, joins: u32) -> Result<Measured> {
    let arguments = ["admission", "--json", "--joins", &joins.to_string()];
    let report: BTreeMap<String, Value> = in_process(program, &arguments)?;
    let number = |(name, value): (String, Value)| Some((name, value.as_f64()?));
    Ok(report.into_iter().filter_map(number).collect())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:32} {:32} the other", "", "this build")?;
        for (name, this) in &self.this {
            let other = self.other.get(name).map(Figure::to_string);
            let this = this.to_string();
            writeln!(f, "{name:32} {this:32} {}", other.unwrap_or_default())?;
        }
        let ratio = self.rate_ratio;
        write!(f, "this rate over the other, within a pair: {ratio:.2}")
    }
}
