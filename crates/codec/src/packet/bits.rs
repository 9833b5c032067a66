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
    #[inline]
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
        self.append(value & low_bits(count), count);
    }

    /// Writes one bit, and returns it so that the caller can branch as the reader will.
    #[inline]
    pub fn flag(&mut self, flag: bool) -> bool {
        self.bits(flag.into(), 1);
        flag
    }

    /// Writes several bits at the cost of one.
    #[inline]
    pub fn flags<const COUNT: usize>(&mut self, flags: [bool; COUNT]) {
        let word = flags
            .iter()
            .rfold(0, |word, flag| word << 1 | u64::from(*flag));
        self.append(word, COUNT as u32);
    }

    /// Writes a number below 2^48 in an exponential-Golomb code: those below 2^`order` take `order` + 1 bits.
    #[inline(always)]
    pub fn number(&mut self, value: u64, order: u32) {
        let shifted = value + (1 << order);
        let width = shifted.ilog2();
        let zeros = width - order;
        if zeros + 1 + width <= 56 {
            let rest = shifted ^ 1 << width;
            self.append((rest << 1 | 1) << zeros, zeros + 1 + width);
        } else {
            self.long_number(shifted, zeros, width);
        }
    }

    /// Writes a number of either sign.
    #[inline]
    pub fn signed(&mut self, value: i64, order: u32) {
        self.number(zigzag(value), order);
    }

    /// Writes a length, pads to a whole byte and copies the bytes, so that the reader can borrow
    /// them.
    #[inline]
    pub fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64, BLOB_LENGTH_ORDER);
        let at = self.len_bits.div_ceil(8);
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        self.rewind((at + bytes.len()) * 8);
    }

    #[cold]
    fn long_number(&mut self, shifted: u64, zeros: u32, width: u32) {
        self.bits(1 << zeros, zeros + 1);
        self.bits(shifted, width);
    }

    /// The value must have no bits past `count`.
    #[inline(always)]
    fn append(&mut self, value: u64, count: u32) {
        let len_bits = self.len_bits;
        let at = len_bits / 8;
        let bytes = &mut self.bytes[at..at + 8];
        let word = u64::from(bytes[0]) | value << (len_bits % 8);
        bytes.copy_from_slice(&word.to_le_bytes());
        self.len_bits = len_bits + count as usize;
    }
}

const BLOB_LENGTH_ORDER: u32 = 3;

/// Reads one packet. Every read fails cleanly at its end.
#[derive(Clone)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    at_bits: usize,
    /// The last eight bytes, with zeros before the start of a shorter packet.
    tail: u64,
}

impl<'a> BitReader<'a> {
    /// Starts at the first bit.
    pub fn new(bytes: &'a [u8]) -> Self {
        let tail = match bytes.last_chunk() {
            Some(last) => u64::from_le_bytes(*last),
            None => bytes
                .iter()
                .fold(0, |tail, byte| tail >> 8 | u64::from(*byte) << 56),
        };
        Self {
            bytes,
            at_bits: 0,
            tail,
        }
    }

    /// Whether only padding is left.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.bits_left() < 8 && self.peek() == 0
    }

    /// Reads `count` bits, at most 56.
    #[inline]
    pub fn bits(&mut self, count: u32) -> Result<u64, PacketError> {
        let value = self.peek() & low_bits(count);
        self.skip(count)?;
        Ok(value)
    }

    /// Reads one bit.
    #[inline]
    pub fn flag(&mut self) -> Result<bool, PacketError> {
        let byte = self
            .bytes
            .get(self.at_bits / 8)
            .ok_or(PacketError::Malformed)?;
        let flag = byte >> (self.at_bits % 8) & 1 == 1;
        self.at_bits += 1;
        Ok(flag)
    }

    /// Reads what [`BitWriter::number`] wrote.
    #[inline]
    pub fn number(&mut self, order: u32) -> Result<u64, PacketError> {
        let word = self.peek();
        let zeros = word.trailing_zeros();
        let width = zeros + order;
        if width > 48 {
            return Err(PacketError::Malformed);
        }
        let rest = if zeros + 1 + width <= 56 {
            self.skip(zeros + 1 + width)?;
            word >> (zeros + 1) & low_bits(width)
        } else {
            self.skip(zeros + 1)?;
            self.bits(width)?
        };
        Ok((1 << width | rest) - (1 << order))
    }

    /// Reads a number that must fit a narrower type.
    #[inline]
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
        let at = self.at_bits / 8;
        match self.bytes.get(at..at + 8).and_then(<[u8]>::as_array) {
            Some(word) => u64::from_le_bytes(*word) >> (self.at_bits % 8),
            None => self.tail.unbounded_shr(u64::BITS - self.bits_left() as u32),
        }
    }

    #[inline]
    fn skip(&mut self, count: u32) -> Result<(), PacketError> {
        if count as usize > self.bits_left() {
            return Err(PacketError::Malformed);
        }
        self.at_bits += count as usize;
        Ok(())
    }

    #[inline]
    fn bits_left(&self) -> usize {
        self.bytes.len() * 8 - self.at_bits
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
    fn a_packet_of_any_length_is_read_from_any_bit_to_its_end_and_no_further() {
        let bytes = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c834_u128.to_le_bytes();
        for len in 0..bytes.len() {
            for start in 0..=8 * len {
                let count = (8 * len - start).min(56);
                let mut reader = BitReader::new(&bytes[..len]);
                (0..start).for_each(|_| _ = reader.flag().unwrap());
                let expected =
                    (u128::from_le_bytes(bytes) >> start) as u64 & low_bits(count as u32);
                assert_eq!(reader.bits(count as u32), Ok(expected));
                assert_eq!(reader.bits(1).is_err(), start + count == 8 * len);
            }
        }
    }

    #[test]
    fn a_truncated_counter_expands_across_its_wrap() {
        assert_eq!(expand(2, 16, 65_530), 65_538);
        assert_eq!(expand(65_530, 16, 65_538), 65_530);
        assert_eq!(expand(65_535, 16, 0), -1);
    }
}
