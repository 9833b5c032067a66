//! Laying variables and flags over the file, and remembering where each setting came from.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use tickwire_room::explain;
use toml::{Table, Value};

use super::environment;
use super::file::{ConfigFile, plain};

const DEFAULT_FILE: &str = "tickwire.toml";

/// One setting from a variable or a flag.
#[derive(Debug)]
pub(super) struct Override {
    origin: String,
    is_variable: bool,
    path: Vec<String>,
    /// The ways in which it can be read, of which the first that has the setting's type is used. Never empty.
    readings: Vec<Value>,
}

impl Override {
    pub(super) fn variable<'a>(name: &str, path: impl Iterator<Item = &'a str>, readings: Vec<Value>) -> Self {
        Self { origin: name.into(), is_variable: true, path: path.map(String::from).collect(), readings }
    }

    /// A variable's name has neither hyphens nor letter case, and a mode's may have both.
    fn spell_mode_as_in(&mut self, modes: &Table) {
        if let [table, mode, ..] = &mut self.path[..]
            && table == "modes"
            && !modes.contains_key(mode)
            && let Some(declared) = modes.keys().find(|declared| plain(declared) == *mode)
        {
            mode.clone_from(declared);
        }
    }

    fn apply(&self, mut table: &mut Table) {
        let Some((key, parents)) = self.path.split_last() else { return };
        for parent in parents {
            // Where the file has something other than a table, its own mistake is reported.
            let Value::Table(inner) = table.entry(parent).or_insert_with(|| Table::new().into()) else { return };
            table = inner;
        }
        table.insert(key.clone(), self.readings[0].clone());
    }

    /// Whether either path starts with the other.
    fn agrees_with(&self, path: &[&str]) -> bool {
        self.path.iter().zip(path).all(|(ours, theirs)| ours == theirs)
    }
}

/// Everything that the settings come from. Later overrides win.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    file: Option<ConfigFile>,
    overrides: Vec<Override>,
    warnings: Vec<String>,
}

impl Sources {
    /// This file, or `tickwire.toml` if there is one, under the process's variables.
    pub(crate) fn gather(file: Option<&Path>) -> Result<Self> {
        let file = file.or(Some(Path::new(DEFAULT_FILE)).filter(|default| default.exists()));
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        Self::new(file.map(ConfigFile::read).transpose()?, variables)
    }

    /// This file alone, so that checking it gives the same answer in any shell.
    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        Self::new(Some(ConfigFile::read(path)?), [])
    }

    pub(super) fn new(file: Option<ConfigFile>, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let (mut overrides, warnings) = environment::read(variables)?;
        if let Some(modes) = file.as_ref().and_then(|file| file.table.get("modes")?.as_table()) {
            overrides.iter_mut().for_each(|variable| variable.spell_mode_as_in(modes));
        }
        Ok(Self { file, overrides, warnings })
    }

    /// Sets a key from a flag, if the flag was given.
    pub(crate) fn flag(&mut self, flag: &str, path: &[&str], value: Option<impl Into<Value>>) {
        self.overrides.extend(value.map(|value| Override {
            origin: flag.into(),
            is_variable: false,
            path: path.iter().copied().map(String::from).collect(),
            readings: vec![value.into()],
        }));
    }

    /// Where a mode's relative paths start.
    pub(crate) fn folder(&self) -> &Path {
        self.file.as_ref().map_or(Path::new(""), ConfigFile::folder)
    }

    pub(crate) fn file_sets(&self, path: &[&str]) -> bool {
        self.file.as_ref().is_some_and(|file| has(&file.table, path))
    }

    pub(crate) fn sets(&self, path: &[&str]) -> bool {
        has(&self.merged(), path)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.merged().is_empty()
    }

    /// What was ignored, to be logged once there is a log.
    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(super) fn deserialize<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            let error = match serde_path_to_error::deserialize(self.merged()) {
                Ok(config) => return Ok(config),
                Err(error) => error,
            };
            let path: Vec<_> = error.path().iter().filter_map(segment_name).collect();
            let path: Vec<_> = path.iter().map(String::as_str).collect();
            let message = error.inner().message();

            let blamed = self.blame(&path, message);
            let Some(index) = self.culprit(&path, message) else { return Err(blamed) };
            let culprit = &mut self.overrides[index];
            if message.starts_with("invalid type") && culprit.readings.len() > 1 {
                culprit.readings.remove(0);
                // The last reading is a list of our making, which would only confuse the complaint about anything else.
                if culprit.readings.len() == 1 && !message.ends_with("a sequence") {
                    return Err(blamed);
                }
            } else if is_unknown_key(message) && culprit.is_variable {
                self.overrides.remove(index);
                self.warnings.push(blamed.to_string());
            } else {
                return Err(blamed);
            }
        }
    }

    /// Says where the setting at `path` came from. A problem that starts with a key under it narrows that down.
    pub(crate) fn blame(&self, path: &[&str], problem: impl Display) -> anyhow::Error {
        let problem = problem.to_string();
        let (first_word, rest) = problem.split_once(' ').unwrap_or_default();
        let keys = first_word.trim_matches(['`', ':']).split('.').map(|key| key.trim_matches(['[', ']']));
        let named: Vec<_> = path.iter().copied().chain(keys).collect();
        let (exact, subject, problem) = match (has(&self.merged(), &named), first_word.ends_with(':')) {
            (true, true) => (&named[..], &named[..], rest),
            (true, false) => (&named[..], path, problem.as_str()),
            (false, _) => (path, path, problem.as_str()),
        };

        let place = match self.culprit(exact, problem) {
            Some(index) => Some(self.overrides[index].origin.clone()),
            None => self.file.as_ref().and_then(|file| file.locate(exact)),
        };
        // The problem names an unknown key itself, which leaves the table that holds it.
        let subject = subject[..subject.len().saturating_sub(is_unknown_key(problem).into())].join(".");
        let parts = [place.unwrap_or_default(), subject, explain::rephrase(problem)];
        anyhow!(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "))
    }

    /// The override that set this path, or that named a table which does not exist.
    fn culprit(&self, path: &[&str], problem: &str) -> Option<usize> {
        let is_made_up = is_unknown_key(problem) && !self.file_sets(path);
        self.overrides.iter().rposition(|set| set.agrees_with(path) && (is_made_up || set.path.len() <= path.len()))
    }

    fn merged(&self) -> Table {
        let mut table = self.file.as_ref().map(|file| file.table.clone()).unwrap_or_default();
        self.overrides.iter().for_each(|set| set.apply(&mut table));
        table
    }
}

fn is_unknown_key(problem: &str) -> bool {
    // A game's settings have been put in plain words already.
    problem.starts_with("unknown field") || problem.starts_with("unknown key")
}

fn has(table: &Table, path: &[&str]) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    table.get(*first).and_then(|value| rest.iter().copied().try_fold(value, child)).is_some()
}

/// A table's entry by its key, or a list's by its number.
fn child<'a>(value: &'a Value, part: &str) -> Option<&'a Value> {
    value.get(part).or_else(|| value.get(part.parse::<usize>().ok()?))
}

fn segment_name(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        Segment::Enum { .. } | Segment::Unknown => None,
    }
}
