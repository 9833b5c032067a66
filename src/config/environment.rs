//! Which setting each `TICKWIRE_*` variable stands for.

use anyhow::{Context, Result};
use tickwire_room::explain::nearest;
use toml::Value;

use super::sources::Override;

const PREFIX: &str = "TICKWIRE_";
/// `TICKWIRE_GATEWAY_LIMITS__EXEMPT` is `exempt` in `[gateway.limits]`.
const TABLES: [&str; 4] = ["log", "gateway", "game_server", "modes"];
/// Short names, mostly for secrets. All but `LOG` can also end in `_FILE`, and then names a file that holds the value.
const SHORT_NAMES: [(&str, &[&str]); 8] = [
    ("JWT_SECRET", &["gateway.jwt_secret"]),
    ("CLUSTER_SECRET", &["gateway.cluster_secret", "game_server.cluster_secret"]),
    ("ADMIN_TOKEN", &["gateway.admin_token"]),
    ("ADMIN_READ_TOKEN", &["gateway.admin_read_token"]),
    ("BACKEND_TOKEN", &["gateway.backend_token"]),
    ("REDIS_URL", &["gateway.redis"]),
    ("DATABASE_URL", &["gateway.database"]),
    ("LOG", &["log.filter"]),
];

/// Returns the overrides, and a warning for each variable that means nothing.
///
/// That is no error, since orchestrators make up variables from the names of services. An empty one counts as unset.
pub(super) fn read(variables: impl IntoIterator<Item = (String, String)>) -> Result<(Vec<Override>, Vec<String>)> {
    let mut variables: Vec<_> = variables.into_iter().filter(|(_, text)| !text.is_empty()).collect();
    variables.sort();
    let (mut overrides, mut warnings) = (Vec::new(), Vec::new());
    for (variable, text) in variables {
        let Some(name) = variable.strip_prefix(PREFIX) else { continue };
        let short_name = name.strip_suffix("_FILE").filter(|name| *name != "LOG").unwrap_or(name);
        if let Some((_, keys)) = SHORT_NAMES.iter().find(|(known, _)| *known == short_name) {
            let text = if short_name == name { text } else { read_value(&variable, &text)? };
            let set = |key: &&str| Override::variable(&variable, key.split('.'), vec![text.as_str().into()]);
            overrides.extend(keys.iter().map(set));
        } else if let Some((table, rest)) = split_table(&name.to_lowercase()) {
            overrides.push(Override::variable(&variable, [table].into_iter().chain(rest.split("__")), readings(&text)));
        } else if name != "CONFIG" && !name.starts_with("TEST_") {
            let suggestion = nearest(name, SHORT_NAMES.iter().map(|(known, _)| *known));
            let suggestion = suggestion.map(|known| format!("; did you mean {PREFIX}{known}?"));
            warnings.push(format!("{variable} is not a setting{}", suggestion.unwrap_or_default()));
        }
    }
    Ok((overrides, warnings))
}

fn split_table(name: &str) -> Option<(&str, &str)> {
    TABLES.into_iter().find_map(|table| Some((table, name.strip_prefix(table)?.strip_prefix('_')?.trim_matches('_'))))
}

fn read_value(variable: &str, path: &str) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("{variable}: cannot read {path}"))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// A variable has no type, so it is tried as a TOML value, as text, and as a list with commas.
fn readings(text: &str) -> Vec<Value> {
    let list = text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>();
    let typed = text.parse().ok().filter(|value: &Value| !value.is_datetime());
    typed.into_iter().chain([text.into(), list.into()]).collect()
}
