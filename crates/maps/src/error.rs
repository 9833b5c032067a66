//! What is wrong with a file, and where.

use std::fmt;

/// Why a map or a track could not be used. It prints as `file, line N: cause`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    file: Option<String>,
    line: Option<usize>,
    cause: String,
}

/// The broad reason for an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be opened or read.
    Unreadable,
    /// The content breaks the rules of its format.
    Malformed,
    /// The content could mean more than one thing.
    Ambiguous,
    /// The content is valid, but not something that Tickwire plays on: an isometric map, say.
    Unsupported,
    /// The content is past one of the [`limits`](crate::limits).
    TooLarge,
    /// The map has no layer of the name that was asked for.
    NoSuchLayer,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The broad reason.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file at fault, which may be a tileset or a template that the map refers to.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub(crate) fn cause(&self) -> &str {
        &self.cause
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            file: None,
            line: None,
            cause: cause.into(),
        }
    }

    pub(crate) fn malformed(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    pub(crate) fn too_large(what: &str, limit: usize) -> Self {
        Self::new(
            ErrorKind::TooLarge,
            format!("too many {what}: the limit is {limit}"),
        )
    }

    /// Names the file, unless a reader nearer to the fault already has.
    pub(crate) fn in_file(mut self, file: &str) -> Self {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Gives the line, unless the fault already has one or lies in another file.
    pub(crate) fn on_line(mut self, line: usize) -> Self {
        if self.file.is_none() && self.line.is_none() {
            self.line = Some(line);
        }
        self
    }

    /// Names the part of the file that was being read, unless the fault lies in another file.
    pub(crate) fn within(mut self, part: impl fmt::Display) -> Self {
        if self.file.is_none() {
            self.cause = format!("{part}: {}", self.cause);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}, line {line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// Quotes text from a file for a message: short, and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    const MOST_CHARS: usize = 60;
    match text.char_indices().nth(MOST_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
