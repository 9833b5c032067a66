//! Rounds: contenders take turns, each in a process of its own, and the median counts.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const ROUNDS: usize = 3;
/// A round in which a smaller share of messages arrives has failed, however fast it was.
pub const MIN_DELIVERED: f64 = 0.99;

/// One figure over several rounds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figure {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Figure {
    /// `None` if there are no values, as when every round failed.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let min = *values.first()?;
        let max = *values.last()?;
        Some(Self {
            median: values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]),
            min,
            max,
        })
    }

    /// Each figure of these rounds, which all measured the same things.
    pub fn by_name<N: Ord + Clone>(rounds: &[BTreeMap<N, f64>]) -> BTreeMap<N, Self> {
        let figure = |name: &N| {
            let values = rounds.iter().map(|round| round[name]);
            Some((name.clone(), Self::of(values)?))
        };
        rounds[0].keys().filter_map(figure).collect()
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { median, min, max }, places) = (self, f.precision().unwrap_or(1));
        write!(f, "{median:.places$} ({min:.places$} to {max:.places$})")
    }
}

/// One round's figures, by name.
pub type Measured = BTreeMap<&'static str, f64>;

/// The same over all rounds.
#[derive(Serialize)]
pub struct Figures(BTreeMap<&'static str, Figure>);

impl Figures {
    pub fn of_rounds(round: impl FnMut() -> Result<Measured>) -> Result<Self> {
        let rounds = std::iter::repeat_with(round).take(ROUNDS);
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        Ok(Self(Figure::by_name(&rounds)))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, figure) in &self.0 {
            writeln!(f, "{name:32} {figure:.1}")?;
        }
        write!(f, "medians of {ROUNDS} rounds, with their range")
    }
}

/// Runs this program again with other arguments, and reads what it gives to [`reply`].
pub fn in_own_process<T: DeserializeOwned>(arguments: &[&str]) -> Result<T> {
    in_process(&std::env::current_exe()?, arguments)
}

/// The same for any build of it.
pub fn in_process<T: DeserializeOwned>(program: &Path, arguments: &[&str]) -> Result<T> {
    let output = Command::new(program)
        .args(arguments)
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(
        output.status.success(),
        "`{}` ended with {}",
        arguments.join(" "),
        output.status
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn reply(value: &impl Serialize) -> Result<()> {
    println!("{}", serde_json::to_string(value)?);
    Ok(())
}

/// The version of a dependency that this program was built with.
pub fn version_of(package: &str) -> String {
    let lock = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"))
        .unwrap_or_default();
    let mut entries = lock.split("[[package]]\nname = \"");
    let version = entries.find_map(|entry| {
        entry
            .strip_prefix(package)?
            .strip_prefix("\"\nversion = \"")
    });
    version
        .and_then(|rest| rest.split('"').next())
        .unwrap_or("unknown")
        .into()
}
