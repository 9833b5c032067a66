//! Laying variables and flags over the file, and remembering where each setting came from.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, anyhow};
use figment::error::Kind;
use figment::providers::Serialized;
use figment::value::{Dict, Map};
use figment::{Figment, Metadata, Profile, Provider};
use serde::de::DeserializeOwned;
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
    /// The ways in which it can be read, of which the first that has the setting's type is used.
    /// Never empty.
    readings: Vec<Value>,
}

impl Override {
    pub(super) fn variable<'a>(
        name: &str,
        path: impl Iterator<Item = &'a str>,
        readings: Vec<Value>,
    ) -> Self {
        Self {
            origin: name.into(),
            is_variable: true,
            path: path.map(String::from).collect(),
            readings,
        }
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
}

impl Provider for Override {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.origin.clone())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        // By hand, since a mode's name may have a dot in it.
        let nest = |inner, key: &String| Value::Table(Table::from_iter([(key.clone(), inner)]));
        Serialized::defaults(self.path.iter().rev().fold(self.readings[0].clone(), nest)).data()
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
        let variables = std::env::vars_os().map(|(name, value)| {
            (
                name.to_string_lossy().into_owned(),
                value.to_string_lossy().into_owned(),
            )
        });
        Self::new(file.map(ConfigFile::read).transpose()?, variables)
    }

    /// This file alone, so that checking it gives the same answer in any shell.
    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        Self::new(Some(ConfigFile::read(path)?), [])
    }

    pub(super) fn new(
        file: Option<ConfigFile>,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let (mut overrides, warnings) = environment::read(variables)?;
        if let Some(modes) = file
            .as_ref()
            .and_then(|file| file.table.get("modes")?.as_table())
        {
            overrides
                .iter_mut()
                .for_each(|variable| variable.spell_mode_as_in(modes));
        }
        Ok(Self {
            file,
            overrides,
            warnings,
        })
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
        find(&self.file_alone(), path).is_some()
    }

    pub(crate) fn sets(&self, path: &[&str]) -> bool {
        find(&self.layered(), path).is_some()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.overrides.is_empty() && self.file.as_ref().is_none_or(|file| file.table.is_empty())
    }

    /// What was ignored, to be logged once there is a log.
    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A variable is read again in its next way if it has the wrong type, and left out if it names
    /// no setting.
    pub(super) fn deserialize<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut complaints_of_text = HashMap::new();
        loop {
            let error = match self.layered().extract() {
                Ok(config) => return Ok(config),
                Err(error) => error,
            };
            let path: Vec<_> = error.path.iter().map(String::as_str).collect();
            let complaint = self.blame(&path, explain::describe(&error.kind));
            let Some(index) = self.culprit(&path) else {
                return Err(complaint);
            };
            let culprit = &mut self.overrides[index];
            match error.kind {
                Kind::InvalidType(..) if culprit.readings.len() > 1 => {
                    culprit.readings.remove(0);
                    complaints_of_text.insert(culprit.origin.clone(), complaint);
                }
                // The last reading is a list of our making, which would only confuse the complaint.
                Kind::InvalidType(..) => {
                    return Err(complaints_of_text
                        .remove(&culprit.origin)
                        .unwrap_or(complaint));
                }
                Kind::UnknownField(..) if culprit.is_variable => {
                    self.overrides.remove(index);
                    self.warnings.push(complaint.to_string());
                }
                _ => return Err(complaint),
            }
        }
    }

    /// Says where the setting at `path` came from. A problem that starts with a key under it
    /// narrows that down.
    pub(crate) fn blame(&self, path: &[&str], problem: impl Display) -> anyhow::Error {
        let problem = problem.to_string();
        let (first_word, rest) = problem.split_once(' ').unwrap_or_default();
        let keys = first_word
            .trim_matches(['`', ':'])
            .split('.')
            .map(|key| key.trim_matches(['[', ']']));
        let named: Vec<_> = path.iter().copied().chain(keys).collect();
        let (exact, mut subject, problem) = match (self.sets(&named), first_word.ends_with(':')) {
            (true, true) => (&named[..], &named[..], rest),
            (true, false) => (&named[..], path, problem.as_str()),
            (false, _) => (path, path, problem.as_str()),
        };
        // Such a problem names the key itself, which leaves the table that holds it.
        if let [table @ .., key] = subject
            && problem.starts_with(&format!("unknown key `{key}`"))
        {
            subject = table;
        }

        let place = match self.culprit(exact) {
            Some(index) => Some(self.overrides[index].origin.clone()),
            None => self.file.as_ref().and_then(|file| file.locate(exact)),
        };
        let parts = [place.unwrap_or_default(), subject.join("."), problem.into()];
        anyhow!(
            parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(": ")
        )
    }

    /// The override that set this path. A table that the file has is the file's, whatever was added
    /// to it.
    fn culprit(&self, path: &[&str]) -> Option<usize> {
        let layered = self.layered();
        let value = find(&layered, path)
            .filter(|value| value.as_dict().is_none() || !self.file_sets(path))?;
        let origin = &layered.get_metadata(value.tag())?.name;
        // One variable may set a key for each service.
        self.overrides.iter().rposition(|set| {
            set.origin == *origin && set.path.first().map(String::as_str) == path.first().copied()
        })
    }

    fn file_alone(&self) -> Figment {
        self.file
            .as_ref()
            .map(|file| Figment::from(Serialized::defaults(&file.table)))
            .unwrap_or_default()
    }

    fn layered(&self) -> Figment {
        self.overrides
            .iter()
            .fold(self.file_alone(), Figment::merge)
    }
}

fn find(settings: &Figment, path: &[&str]) -> Option<figment::value::Value> {
    let child = |value: figment::value::Value, part: &&str| match value.as_array() {
        Some(items) => items.get(part.parse::<usize>().ok()?).cloned(),
        None => value.into_dict()?.remove(*part),
    };
    path.iter().try_fold(settings.find_value("").ok()?, child)
}
