//! From a file's bytes to text, however it was saved.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::limits;

/// Reads a text file. The error leaves naming the file to the caller.
pub(crate) fn read(path: &Path) -> Result<String> {
    let unreadable =
        |error: io::Error| Error::new(ErrorKind::Unreadable, format!("cannot be read: {error}"));
    // Opening a pipe would wait for a writer.
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorKind::Unreadable, "is not a regular file"));
    }
    check_size(usize::try_from(metadata.len()).unwrap_or(usize::MAX))?;
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(unreadable)?;
    file.take(limits::FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    decode(&bytes)
}

/// Decodes UTF-8, or UTF-16 after a byte-order mark. The text has no such mark, and its lines end
/// in `\n`.
///
/// A letter from a Windows code page becomes U+FFFD. Numbers and markup are ASCII in all of them.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    check_size(bytes.len())?;
    if let [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] = bytes {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "is a workbook or an archive; save a track as CSV",
        ));
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    // DOS programs end a file with Ctrl-Z.
    let text = text
        .trim_start_matches('\u{FEFF}')
        .trim_end_matches('\u{1A}');
    if text.contains('\0') {
        return Err(Error::malformed("is not UTF-8 text; save it as UTF-8"));
    }
    if text.trim().is_empty() {
        return Err(Error::malformed("is empty"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > limits::FILE_BYTES {
        Err(Error::too_large("bytes", limits::FILE_BYTES))
    } else {
        Ok(())
    }
}

/// The line on which a byte of `text` lies. It scans the text, so it is for errors only.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// Whether two names are the same but for letter case and surrounding spaces.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.trim()
        .chars()
        .flat_map(char::to_lowercase)
        .eq(b.trim().chars().flat_map(char::to_lowercase))
}
