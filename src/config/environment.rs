//! Which setting each `TICKWIRE_*` variable stands for.

use anyhow::{Context, Result};
use tickwire_room::explain::nearest;
use toml::Value;

use super::sources::Override;

const PREFIX: &str = "TICKWIRE_";
/// `TICKWIRE_GATEWAY_LIMITS__EXEMPT` is `exempt` in `[gateway.limits]`.
const TABLES: [&str; 4] = ["log", "gateway", "game_server", "modes"];
/// Short names, mostly for secrets. All but `LOG` can also end in `_FILE`, and then names a file
/// that holds the value.
const SHORT_NAMES: [(&str, &[&str]); 8] = [
    ("JWT_SECRET", &["gateway.jwt_secret"]),
    (
        "CLUSTER_SECRET",
        &["gateway.cluster_secret", "game_server.cluster_secret"],
    ),
    ("ADMIN_TOKEN", &["gateway.admin_token"]),
    ("ADMIN_READ_TOKEN", &["gateway.admin_read_token"]),
    ("BACKEND_TOKEN", &["gateway.backend_token"]),
    ("REDIS_URL", &["gateway.redis"]),
    ("DATABASE_URL", &["gateway.database"]),
    ("LOG", &["log.filter"]),
];

/// Returns the overrides, and a warning for each variable that means nothing.
///
/// That is no error, since orchestrators make up variables from the names of services. A blank one
/// counts as unset.
pub(super) fn read(
    variables: impl IntoIterator<Item = (String, String)>,
) -> Result<(Vec<Override>, Vec<String>)> {
    let variables = variables
        .into_iter()
        .map(|(name, text)| (name, text.trim().to_owned()));
    let mut variables: Vec<_> = variables
        .filter(|(name, text)| !text.is_empty() && !is_service_link(name, text))
        .collect();
    variables.sort();
    let mut overrides = Vec::new();
    let mut warnings = Vec::new();
    for (variable, text) in variables {
        let Some(name) = variable.strip_prefix(PREFIX) else {
            continue;
        };
        let short_name = name
            .strip_suffix("_FILE")
            .filter(|name| *name != "LOG")
            .unwrap_or(name);
        if let Some((_, keys)) = SHORT_NAMES.iter().find(|(known, _)| *known == short_name) {
            let text = if short_name == name {
                text
            } else {
                read_value(&variable, &text)?
            };
            let set = |key: &&str| {
                Override::variable(&variable, key.split('.'), vec![text.as_str().into()])
            };
            overrides.extend(keys.iter().map(set));
        } else if let Some((table, rest)) = split_table(&name.to_lowercase()) {
            overrides.push(Override::variable(
                &variable,
                [table].into_iter().chain(rest.split("__")),
                readings(&text),
            ));
        } else if name != "CONFIG" && !name.starts_with("TEST_") {
            let suggestion = nearest(name, SHORT_NAMES.iter().map(|(known, _)| *known));
            let suggestion = suggestion.map(|known| format!("; did you mean {PREFIX}{known}?"));
            warnings.push(format!(
                "{variable} is not a setting{}",
                suggestion.unwrap_or_default()
            ));
        }
    }
    Ok((overrides, warnings))
}

/// Whether it is one of the variables that Kubernetes makes for each service, whose name may well
/// start as ours do.
///
/// For `a-b` they are `A_B_PORT=udp://…`, `A_B_SERVICE_HOST`, `A_B_SERVICE_PORT` with or without a
/// port's name, and `A_B_PORT_7000_UDP` with or without `_ADDR`, `_PORT` or `_PROTO`.
fn is_service_link(variable: &str, text: &str) -> bool {
    let is_protocol = |word: &str| {
        ["tcp", "udp", "sctp"]
            .iter()
            .any(|known| word.eq_ignore_ascii_case(known))
    };
    if variable.ends_with("_PORT")
        && text
            .split_once("://")
            .is_some_and(|(scheme, _)| is_protocol(scheme))
    {
        return true;
    }
    // A game may call its own settings anything.
    if variable.contains("__SETTINGS__") {
        return false;
    }
    let words: Vec<_> = variable.split('_').collect();
    (0..words.len()).any(|start| match words[start..] {
        ["SERVICE", "HOST"] | ["SERVICE", "PORT", ..] => true,
        ["PORT", number, protocol, ..] => number.parse::<u16>().is_ok() && is_protocol(protocol),
        _ => false,
    })
}

fn split_table(name: &str) -> Option<(&str, &str)> {
    TABLES.into_iter().find_map(|table| {
        Some((
            table,
            name.strip_prefix(table)?
                .strip_prefix('_')?
                .trim_matches('_'),
        ))
    })
}

fn read_value(variable: &str, path: &str) -> Result<String> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("{variable}: cannot read {path}"))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// A variable has no type, so it is tried as a TOML value, as text, and as a list with commas.
fn readings(text: &str) -> Vec<Value> {
    let list = text
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect::<Vec<_>>();
    let typed = text
        .parse()
        .ok()
        .filter(|value: &Value| !value.is_datetime());
    typed
        .into_iter()
        .chain([text.into(), list.into()])
        .collect()
}
