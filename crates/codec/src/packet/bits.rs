//! Reading and writing bits, least significant first.

use tickwire_wire::{MAX_PACKET_BYTES, PacketError};

use crate::WorkingSet;

/// Room past the end of a packet for the record that turns out not to fit.
const SPILL_BYTES: usize = 1_024;

/// Builds one packet. Write first, then ask whether it [`fits`](Self::fits), and
/// [`rewind`](Self::rewind) if not.
pub struct BitWriter {
    bytes: [u8; MAX_PACKET_BYTES + SPILL_BYTES],
    len_bits: usize,
    max_bytes: usize,
}

impl Default for BitWriter {
    fn default() -> Self {
        Self {
            bytes: [0; _],
            len_bits: 0,
            max_bytes: MAX_PACKET_BYTES,
        }
    }
}

impl BitWriter {
    /// Starts a packet of at most `max_bytes`.
    pub(super) fn begin(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
        self.rewind(0);
    }

    /// Adds as much of itself as the last packet used.
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(self.as_bytes());
        set.add(&self.len_bits);
    }

    /// The size that this packet may reach.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// How much has been written.
    #[inline]
    pub fn len_bits(&self) -> usize {
        self.len_bits
    }

    /// Whether what has been written is within the size of a packet.
    #[inline]
    pub fn fits(&self) -> bool {
        self.len_bits <= self.max_bytes * 8
    }

    /// Whether that many more bits would fit too.
    pub fn has_room_for(&self, bits: u32) -> bool {
        self.len_bits + bits as usize <= self.max_bytes * 8
    }

    /// Forgets all but the first `len_bits`.
    pub fn rewind(&mut self, len_bits: usize) {
        self.len_bits = len_bits;
        self.bytes[len_bits / 8] &= (1 << (len_bits % 8)) - 1;
    }

    /// The packet, padded with zeros to a whole byte.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len_bits.div_ceil(8)]
    }

    /// Writes the low `count` bits of `value`, at most 56.
    #[inline]
    pub fn bits(&mut self, value: u64, count: u32) {
        let at = self.len_bits / 8;
        let word = u64::from(self.bytes[at]) | (value & low_bits(count)) << (self.len_bits % 8);
        self.bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
        self.len_bits += count as usize;
    }

    /// Writes one bit, and returns it so that the caller can branch as the reader will.
    #[inline]
    pub fn flag(&mut self, flag: bool) -> bool {
        self.bits(flag.into(), 1);
        flag
    }

    /// Writes a number below 2^48 in an exponential-Golomb code: those below 2^`order` take `order` + 1 bits.
    #[inline(always)]
    pub fn number(&mut self, value: u64, order: u32) {
        let shifted = value + (1 << order);
        let width = shifted.ilog2();
        let zeros = width - order;
        if zeros + 1 + width <= 56 {
            self.bits((shifted << 1 | 1) << zeros, zeros + 1 + width);
        } else {
            self.bits(1 << zeros, zeros + 1);
            self.bits(shifted, width);
        }
    }

    /// Writes a number of either sign.
    #[inline]
    pub fn signed(&mut self, value: i64, order: u32) {
        self.number(zigzag(value), order);
    }

    /// Writes a length, pads to a whole byte and copies the bytes, so that the reader can borrow
    /// them.
    pub fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64, BLOB_LENGTH_ORDER);
        let at = self.len_bits.div_ceil(8);
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        self.rewind((at + bytes.len()) * 8);
    }
}

const BLOB_LENGTH_ORDER: u32 = 3;

/// Reads one packet. Every read fails cleanly at its end.
#[derive(Clone)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    at_bits: usize,
}

impl<'a> BitReader<'a> {
    /// Starts at the first bit.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at_bits: 0 }
    }

    /// Whether only padding is left.
    pub fn is_done(&self) -> bool {
        self.bytes.len() * 8 - self.at_bits < 8 && self.peek() == 0
    }

    /// Reads `count` bits, at most 56.
    #[inline]
    pub fn bits(&mut self, count: u32) -> Result<u64, PacketError> {
        let end = self.at_bits + count as usize;
        if end > self.bytes.len() * 8 {
            return Err(PacketError::Malformed);
        }
        let value = self.peek() & low_bits(count);
        self.at_bits = end;
        Ok(value)
    }

    /// Reads one bit.
    #[inline]
    pub fn flag(&mut self) -> Result<bool, PacketError> {
        Ok(self.bits(1)? == 1)
    }

    /// Reads what [`BitWriter::number`] wrote.
    #[inline]
    pub fn number(&mut self, order: u32) -> Result<u64, PacketError> {
        let zeros = self.peek().trailing_zeros();
        let width = zeros + order;
        if width > 48 {
            return Err(PacketError::Malformed);
        }
        self.bits(zeros + 1)?;
        Ok((1 << width | self.bits(width)?) - (1 << order))
    }

    /// Reads a number that must fit a narrower type.
    pub fn narrow<T: TryFrom<u64>>(&mut self, order: u32) -> Result<T, PacketError> {
        self.number(order)?
            .try_into()
            .map_err(|_| PacketError::Malformed)
    }

    /// Reads what [`BitWriter::signed`] wrote.
    #[inline]
    pub fn signed(&mut self, order: u32) -> Result<i64, PacketError> {
        let value = self.number(order)?;
        Ok((value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// Reads what [`BitWriter::blob`] wrote, and says where in the packet it is.
    pub fn blob(&mut self) -> Result<std::ops::Range<usize>, PacketError> {
        let len = usize::from(self.narrow::<u16>(BLOB_LENGTH_ORDER)?);
        let start = self.at_bits.div_ceil(8);
        if start + len > self.bytes.len() {
            return Err(PacketError::Malformed);
        }
        self.at_bits = (start + len) * 8;
        Ok(start..start + len)
    }

    /// The whole packet.
    pub fn packet(&self) -> &'a [u8] {
        self.bytes
    }

    /// The next 56 bits or more, with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.at_bits / 8..];
        let word = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        u64::from_le_bytes(word) >> (self.at_bits % 8)
    }
}

#[inline]
fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

/// Orders numbers by size whatever their sign: 0, -1, 1, -2 and so on.
#[inline]
pub(crate) fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

/// The number nearest to `near` whose low `count` bits are `low`.
pub(crate) fn expand(low: u64, count: u32, near: i64) -> i64 {
    let unused = 64 - count;
    near.saturating_add((low as i64).wrapping_sub(near) << unused >> unused)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let mut writer = BitWriter::default();
        let numbers = [0, 1, -1, 127, -128, i64::from(i32::MAX), -(1 << 40)];
        for (order, number) in (0..).zip(numbers) {
            writer.signed(number, order);
            let kept = writer.len_bits();
            writer.bits(u64::MAX, 56);
            writer.rewind(kept);
            writer.blob(b"abc");
        }
        writer.flag(true);
        let mut reader = BitReader::new(writer.as_bytes());
        for (order, number) in (0..).zip(numbers) {
            assert_eq!(reader.signed(order), Ok(number));
            assert_eq!(&writer.as_bytes()[reader.blob().unwrap()], b"abc");
        }
        assert!(!reader.is_done());
        assert_eq!(reader.flag(), Ok(true));
        assert!(reader.is_done());
        assert_eq!(reader.number(0), Err(PacketError::Malformed));
    }

    #[test]
    fn a_truncated_counter_expands_across_its_wrap() {
        assert_eq!(expand(2, 16, 65_530), 65_538);
        assert_eq!(expand(65_530, 16, 65_538), 65_530);
        assert_eq!(expand(65_535, 16, 0), -1);
    }
}
