//! A result in the spool: one `MatchResult` to a file.
//!
//! In version 2 it starts with the spool's checksum, which a server that has been rolled back skips.
//! Version 1 has no checksum, and starts with field 1.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tickwire_proto::MatchResult;
use uuid::Uuid;

use crate::spool::{self, Spool};

pub(super) const EXTENSION: &str = "result";
/// The tag of the match's id. That of the checksum is three bits away from it.
const VERSION_1_START: u8 = 0x0a;

pub(super) fn write(spool: &Spool, result: &MatchResult) -> io::Result<PathBuf> {
    let name = format!("{}.{EXTENSION}", Uuid::new_v4());
    spool.write(&name, &spool::encode(result))
}

/// Fails with `InvalidData` if the file is damaged.
pub(super) fn read(path: &Path) -> io::Result<MatchResult> {
    decode(&fs::read(path)?)
}

fn decode(file: &[u8]) -> io::Result<MatchResult> {
    if file.first() == Some(&VERSION_1_START) {
        spool::decode_unchecked(file)
    } else {
        spool::decode(file)
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    const VERSION_1: &[u8] = include_bytes!("../../tests/fixtures/0.1.0.result");
    const VERSION_2: &[u8] = include_bytes!("../../tests/fixtures/checksummed.result");

    #[test]
    fn both_versions_hold_the_same_result_and_the_first_release_can_read_the_second() {
        let result = decode(VERSION_1).unwrap();
        assert_eq!(spool::encode(&result), VERSION_2);
        assert_eq!(decode(VERSION_2).unwrap(), result);
        assert_eq!(MatchResult::decode(VERSION_2).unwrap(), result);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        for length in 0..VERSION_2.len() {
            assert!(
                decode(&VERSION_2[..length]).is_err(),
                "cut to {length} bytes"
            );
        }
        for bit in 0..VERSION_2.len() * 8 {
            let mut flipped = VERSION_2.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(decode(&flipped).is_err(), "bit {bit} flipped");
        }
    }
}
