//! Reads maps and tracks through the public API.

mod damage;
mod drawn_walls;
mod limits;
mod maps;
mod objects;
mod shared_data;
mod track_files;
mod tracks;
mod walls;

use std::fmt::Debug;
use std::io::Read;

use base64::Engine;
use proptest::test_runner::{Config, RngSeed};
use tickwire_maps::{Error, ErrorKind};

const KEEP_TMX: &str = include_str!("files/keep.tmx");
const KEEP_TMJ: &str = include_str!("files/keep.tmj");
const PADDOCK_CSV: &str = include_str!("files/paddock.csv");

/// A map of 16-pixel tiles, with `body` starting on its second line.
fn tmx(attributes: &str, body: &str) -> String {
    format!(
        "<map orientation=\"orthogonal\" tilewidth=\"16\" tileheight=\"16\" {attributes}>\n{body}\n</map>"
    )
}

fn small_tmx(body: &str) -> String {
    tmx(r#"width="2" height="2""#, body)
}

fn packed(bytes: &[u8], compression: &str) -> String {
    let level = flate2::Compression::fast();
    let mut packed = Vec::new();
    match compression {
        "zlib" => {
            _ = flate2::bufread::ZlibEncoder::new(bytes, level)
                .read_to_end(&mut packed)
                .unwrap()
        }
        "gzip" => {
            _ = flate2::bufread::GzEncoder::new(bytes, level)
                .read_to_end(&mut packed)
                .unwrap()
        }
        "zstd" => {
            packed = ruzstd::encoding::compress_to_vec(
                bytes,
                ruzstd::encoding::CompressionLevel::Fastest,
            )
        }
        _ => packed = bytes.to_vec(),
    }
    base64::prelude::BASE64_STANDARD.encode(packed)
}

/// The same text as different programs save it.
fn ways_to_save(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{FEFF}{text}");
    vec![
        ("CRLF", text.replace('\n', "\r\n").into_bytes()),
        ("CR", text.replace('\n', "\r").into_bytes()),
        (
            "blank lines",
            format!("\n\n{}\n\n", text.replace('\n', "\n\n")).into_bytes(),
        ),
        (
            "UTF-16 LE",
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "UTF-16 BE",
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ),
        ("byte-order mark", marked.into_bytes()),
    ]
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = result.expect_err(words);
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    }
}
