//! A wall grid as bytes, for a server to send to its clients.

use std::io::Read;

use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use glam::{UVec2, Vec2};

use super::WallGrid;
use crate::error::{Error, Result};

const MAGIC: [u8; 4] = *b"TWG1";

impl WallGrid {
    /// The grid in the form that [`from_bytes`](Self::from_bytes) reads: a short header and a compressed bit per cell.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header =
            [self.corner.x.to_bits(), self.corner.y.to_bits(), self.cell_size.to_bits(), self.size.x, self.size.y];
        let mut bytes = MAGIC.to_vec();
        bytes.extend(header.iter().flat_map(|word| word.to_le_bytes()));
        ZlibEncoder::new(self.bits.as_slice(), Compression::default())
            .read_to_end(&mut bytes)
            .expect("compressing from memory to memory cannot fail");
        bytes
    }

    /// The grid that [`to_bytes`](Self::to_bytes) wrote. Any other bytes give an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::malformed("these bytes are not a wall grid");
        let (header, packed) =
            bytes.strip_prefix(&MAGIC).and_then(<[u8]>::split_first_chunk::<20>).ok_or_else(damaged)?;
        let [x, y, cell_size, width, height] =
            std::array::from_fn(|word| u32::from_le_bytes(header.as_chunks().0[word]));
        let corner = Vec2::new(f32::from_bits(x), f32::from_bits(y));
        let mut grid = Self::open(corner, f32::from_bits(cell_size), UVec2::new(width, height))?;

        let mut decoder = ZlibDecoder::new(packed);
        decoder.read_exact(&mut grid.bits).map_err(|_| damaged())?;
        // Reading past the end is what makes the decoder test its checksum.
        match decoder.read(&mut [0]) {
            Ok(0) => Ok(grid),
            _ => Err(damaged()),
        }
    }
}
