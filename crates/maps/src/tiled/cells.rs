//! Decoding a layer's cells, without ever holding more than the layer says it has.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use super::layer::Chunk;
use super::source::{EncodedCells, EncodedChunk};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits::{self, Allowance};

const BYTES_PER_CELL: usize = size_of::<u32>();

/// Zstandard decodes a whole window before it yields a byte. Streaming encoders ask for up to this
/// much.
const ZSTD_WINDOW_BYTES: usize = 8 << 20;

pub(super) fn decode(chunk: EncodedChunk<'_>, cells_left: &mut Allowance) -> Result<Chunk> {
    let width = chunk.size.x as usize;
    let height = chunk.size.y as usize;
    let count = width.saturating_mul(height);
    cells_left.spend(count)?;
    let reach = chunk.origin.as_i64vec2().abs() + chunk.size.as_i64vec2();
    if reach.max_element() > limits::COORDINATE_TILES as i64 {
        return Err(Error::too_large(
            "tiles from the origin",
            limits::COORDINATE_TILES,
        ));
    }

    let gids = match chunk.cells {
        EncodedCells::Listed(gids) => gids,
        EncodedCells::Csv(text) => csv(&text, count + 1)?,
        EncodedCells::Base64 { text, compression } => base64(&text, compression, count + 1)?,
    };
    if gids.len() != count {
        let found = if gids.len() > count {
            "more".to_owned()
        } else {
            gids.len().to_string()
        };
        return Err(Error::malformed(format!(
            "{width} by {height} needs {count} cells, but there are {found}"
        )));
    }
    Ok(Chunk {
        origin: chunk.origin,
        width,
        gids,
    })
}

fn csv(text: &str, most: usize) -> Result<Vec<u32>> {
    let text = text.trim().trim_end_matches(',');
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let gid = |(index, cell): (usize, &str)| {
        let cell = cell.trim();
        cell.parse().map_err(|_| {
            Error::malformed(format!(
                "cell {} is {}, not a tile number",
                index + 1,
                quoted(cell)
            ))
        })
    };
    text.split(',').take(most).enumerate().map(gid).collect()
}

fn base64(text: &str, compression: &str, most: usize) -> Result<Vec<u32>> {
    let letters: Vec<u8> = text
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    let packed = STANDARD_PAD_INDIFFERENT
        .decode(letters)
        .map_err(|error| Error::malformed(format!("the cells are not valid base64: {error}")))?;
    let packed = packed.as_slice();

    let damaged = |error: &dyn std::error::Error| {
        Error::malformed(format!("the {compression} data is damaged: {error}"))
    };
    let most_bytes = most * BYTES_PER_CELL;
    let reader: Box<dyn Read> = match compression {
        "" => Box::new(packed),
        "zlib" => Box::new(ZlibDecoder::new(packed)),
        "gzip" => Box::new(GzDecoder::new(packed)),
        "zstd" => {
            let window = most_bytes.next_power_of_two().max(ZSTD_WINDOW_BYTES) as u64;
            Box::new(
                StreamingDecoder::new_with_max_window_size(packed, window)
                    .map_err(|error| damaged(&error))?,
            )
        }
        other => {
            let cause = format!(
                "the compression {} is not one of zlib, gzip and zstd",
                quoted(other)
            );
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
    };
    let mut bytes = Vec::new();
    reader
        .take(most_bytes as u64)
        .read_to_end(&mut bytes)
        .map_err(|error| damaged(&error))?;
    match bytes.as_chunks() {
        (cells, []) => Ok(cells.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Err(Error::malformed("the data ends in the middle of a cell")),
    }
}

/// The error for an `encoding` that Tiled does not have.
pub(super) fn unknown_encoding(encoding: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!(
            "the encoding {} is neither csv nor base64",
            quoted(encoding)
        ),
    )
}
