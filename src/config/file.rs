//! Reading a config file as people and their editors save it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// Hundreds of times the size of any real config.
const BYTES_MAX: u64 = 1 << 20;
/// The parser limits brackets and dotted keys apart, so that together they can go thousands deep.
const DEPTH_MAX: usize = 32;

#[derive(Debug)]
pub(super) struct ConfigFile {
    pub(super) path: PathBuf,
    pub(super) table: Table,
    text: String,
}

impl ConfigFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(BYTES_MAX + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            bytes.len() as u64 <= BYTES_MAX,
            "{}: a config can be at most 1 MiB",
            path.display()
        );
        Self::parse(path, &bytes)
    }

    pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        // A byte-order mark selects UTF-16, which PowerShell's `>` writes.
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        let text = text
            .trim_start_matches('\u{feff}')
            .trim_end_matches('\u{1a}');
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if let Some(at) = text
            .find(|letter| letter == '\0' || (is_damaged && letter == char::REPLACEMENT_CHARACTER))
        {
            bail!(
                "{}, line {}: this is not UTF-8 text; save it as UTF-8",
                path.display(),
                line_at(&text, at)
            );
        }
        if let Some(at) = too_deep_at(&text) {
            bail!(
                "{}, line {}: tables and lists can be at most {DEPTH_MAX} deep",
                path.display(),
                line_at(&text, at)
            );
        }
        let table = text.parse().map_err(|error: toml::de::Error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            let hint = syntax_hint(text.lines().nth(line - 1).unwrap_or_default());
            anyhow!("{}, line {line}: {}{hint}", path.display(), error.message())
        })?;
        let mut file = Self {
            path: path.into(),
            table: Table::new(),
            text,
        };
        file.table = file.with_plain_headers(table, &[])?;
        file.anchor_paths();
        Ok(file)
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// "FILE, line N" for a key, or for as much of its path as the file has.
    pub(super) fn locate(&self, path: &[&str]) -> Option<String> {
        let document = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let steps = path.iter().scan(&document, |value, part| {
            let (span, inner) = match value {
                DeValue::Table(table) => {
                    let exact = table.iter().find(|(key, _)| key.get_ref() == part);
                    let (key, inner) = exact
                        .or_else(|| table.iter().find(|(key, _)| plain(key.get_ref()) == *part))?;
                    (key.span(), inner)
                }
                DeValue::Array(items) => items
                    .get(part.parse::<usize>().ok()?)
                    .map(|item| (item.span(), item))?,
                _ => return None,
            };
            *value = inner.get_ref();
            Some(span.start)
        });
        Some(format!(
            "{}, line {}",
            self.path.display(),
            line_at(&self.text, steps.last()?)
        ))
    }

    /// Reads `[Game-Server]` as `[game_server]`. Names that the operator or a game chose are left
    /// as they are.
    fn with_plain_headers(&self, table: Table, parents: &[&str]) -> Result<Table> {
        let mut plain_table = Table::new();
        for (typed, value) in table {
            let is_header = value.is_table() || value.get(0).is_some_and(Value::is_table);
            let key = if is_header && parents != ["modes"] {
                plain(&typed)
            } else {
                typed.clone()
            };
            let path = [parents, &[key.as_str()]].concat();
            let value = match value {
                Value::Table(inner) if !matches!(path[..], ["modes", _, "settings"]) => {
                    self.with_plain_headers(inner, &path)?.into()
                }
                value => value,
            };
            if plain_table.contains_key(&key) {
                let place = self
                    .locate(&[parents, &[typed.as_str()]].concat())
                    .unwrap_or_default();
                bail!(
                    "{place}: `{}` appears twice, spelled in different ways",
                    path.join(".")
                );
            }
            plain_table.insert(key, value);
        }
        Ok(plain_table)
    }

    /// Makes the services' relative paths start at the file's folder, as a mode's do.
    fn anchor_paths(&mut self) {
        let folder = self.folder().to_owned();
        let services = self
            .table
            .iter_mut()
            .filter(|(name, _)| matches!(name.as_str(), "gateway" | "game_server"));
        for (key, value) in services
            .filter_map(|(_, service)| service.as_table_mut())
            .flatten()
        {
            let Value::String(text) = value else { continue };
            if key.ends_with("_file")
                || key.ends_with("_dir")
                || (key == "database" && is_path(text))
            {
                *text = folder.join(&*text).to_string_lossy().into_owned();
            }
        }
    }
}

/// A URL is not, nor is another way to name a server, such as `host=db`, which the gateway refuses
/// by its first part.
fn is_path(database: &str) -> bool {
    let first_part = database.split('/').next().unwrap_or_default();
    !database.contains(':') && !first_part.contains(['=', '@'])
}

/// It goes by tokens, since merely building so deep a tree would overflow the stack.
fn too_deep_at(text: &str) -> Option<usize> {
    let mut brackets = Vec::new();
    let mut depth = 0;
    let found = Source::new(text).lex().find(|token| {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                depth += 1;
                brackets.push(depth);
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => drop(brackets.pop()),
            TokenKind::Comma | TokenKind::Newline => depth = brackets.last().copied().unwrap_or(0),
            _ => {}
        }
        depth > DEPTH_MAX
    });
    found.map(|token| token.span().start())
}

pub(super) fn plain(header: &str) -> String {
    header.to_lowercase().replace('-', "_")
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

/// Names the usual causes of a syntax error, which are hard to see on the line itself.
fn syntax_hint(line: &str) -> &'static str {
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    if line.contains(['“', '”', '‘', '’']) {
        " (use straight quotes, not curly ones)"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) {
        " (the line has a no-break space or an invisible character)"
    } else if value.starts_with('"') && value.contains('\\') {
        " (write a Windows path with / or in 'single quotes')"
    } else if value.starts_with(|first: char| first.is_ascii_digit()) && value.contains(',') {
        " (write numbers with a decimal point and no commas)"
    } else if !line.contains(['=', '[', ']']) {
        " (start a title or a comment with #)"
    } else {
        ""
    }
}
