//! The reliable stream: messages cut into pieces that ride on packets, and put together again in
//! order.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use prost::Message;
use serde::{Deserialize, Serialize};

use tickwire_wire::{MAX_MESSAGE_BYTES, PacketError};

use super::Acks;
use super::bits::{BitReader, BitWriter, expand};

/// How far past the oldest unacknowledged byte a sender may go, which bounds what the receiver
/// holds.
const WINDOW_BYTES: u64 = 64 << 10;
/// The most unacknowledged bytes. Reliable messages are never dropped, so past this the peer must
/// go.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// A game's largest message and the engine's fields around it.
const MAX_FRAME_BYTES: usize = MAX_MESSAGE_BYTES + 1_024;
/// The most pieces waiting behind a gap. A packet that would add more is refused, and so sent
/// again.
const MAX_EARLY_PIECES: usize = 512;
const MAX_PIECES_PER_PACKET: usize = 8;
const OFFSET_BITS: u32 = 20;
/// A piece's own fields, and the fields of the packet that follow the last piece.
const RESERVED_BYTES: usize = 24;
/// A buffer that a burst has grown past this is given back once it is empty.
const KEPT_CAPACITY: usize = 4_096;

/// Why the reliable stream cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The message is over [`MAX_MESSAGE_BYTES`].
    #[error("the message is over 64 KiB")]
    TooLarge,
    /// The peer has left a mebibyte unacknowledged.
    #[error("the peer is not acknowledging messages")]
    Backlogged,
    /// The peer sent bytes that are not a message.
    #[error("the peer sent a malformed message")]
    Malformed,
}

/// How far the two streams of a connection have come, without what is known of any packet.
///
/// Both ends can go on from here with new packet numbers. Each sends again all that was not
/// acknowledged, and the offsets tell the other what it has had.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Streams {
    #[serde(with = "serde_bytes")]
    unacknowledged: Vec<u8>,
    acknowledged_to: u64,
    #[serde(with = "serde_bytes")]
    unread: Vec<u8>,
    received_to: u64,
}

impl Streams {
    pub(super) fn of(sender: &StreamSender, receiver: &StreamReceiver) -> Self {
        Self {
            unacknowledged: sender.backlog.clone(),
            acknowledged_to: sender.start,
            unread: receiver.ready[receiver.taken..].to_vec(),
            received_to: receiver.end,
        }
    }

    pub(super) fn into_halves(self) -> (StreamSender, StreamReceiver) {
        let sender = StreamSender {
            backlog: self.unacknowledged,
            start: self.acknowledged_to,
            first_unsent: self.acknowledged_to,
            ..StreamSender::default()
        };
        let receiver = StreamReceiver {
            ready: self.unread,
            end: self.received_to,
            ..StreamReceiver::default()
        };
        (sender, receiver)
    }
}

#[derive(Default)]
pub(super) struct StreamSender {
    /// Everything from the oldest unacknowledged byte on, which is at offset `start`.
    backlog: Vec<u8>,
    start: u64,
    first_unsent: u64,
    in_flight: VecDeque<(u64, Range<u64>)>,
    lost: VecDeque<Range<u64>>,
}

impl StreamSender {
    pub fn push(&mut self, message: &impl Message) -> Result<(), StreamError> {
        let len = message.encoded_len();
        if len > MAX_FRAME_BYTES {
            return Err(StreamError::TooLarge);
        }
        if self.backlog.len() + len > MAX_BACKLOG_BYTES {
            return Err(StreamError::Backlogged);
        }
        message
            .encode_length_delimited(&mut self.backlog)
            .map_err(|_| StreamError::TooLarge)
    }

    pub fn backlog_bytes(&self) -> usize {
        self.backlog.len()
    }

    pub fn has_pieces(&self) -> bool {
        !self.lost.is_empty() || !self.unsent().is_empty()
    }

    pub fn bytes_to_send(&self) -> usize {
        let pieces = self.lost.iter().cloned().chain([self.unsent()]);
        pieces
            .map(|piece| piece.end.saturating_sub(piece.start) as usize)
            .sum()
    }

    /// Fills a packet with lost pieces first, then new ones, up to `bytes_left` in all.
    pub fn write(&mut self, writer: &mut BitWriter, packet: u64, mut bytes_left: usize) {
        for _ in 0..MAX_PIECES_PER_PACKET {
            let taken = writer.as_bytes().len() + RESERVED_BYTES;
            let space = writer.max_bytes().saturating_sub(taken).min(bytes_left) as u64;
            let wanted = self.lost.front().cloned().unwrap_or_else(|| self.unsent());
            let piece = wanted.start..wanted.end.min(wanted.start + space);
            if piece.is_empty() {
                return;
            }
            match self.lost.front_mut() {
                Some(lost) if piece.end < lost.end => lost.start = piece.end,
                Some(_) => drop(self.lost.pop_front()),
                None => self.first_unsent = piece.end,
            }
            writer.flag(true);
            writer.bits(piece.start, OFFSET_BITS);
            writer.blob(
                &self.backlog
                    [(piece.start - self.start) as usize..(piece.end - self.start) as usize],
            );
            bytes_left -= (piece.end - piece.start) as usize;
            self.in_flight.push_back((packet, piece));
        }
    }

    pub fn handle_acks(&mut self, acks: &Acks) {
        if self.in_flight.is_empty() {
            return;
        }
        while let Some((packet, piece)) = self
            .in_flight
            .pop_front_if(|(packet, _)| acks.fate(*packet).is_some())
        {
            if acks.fate(packet) == Some(false) {
                match self.lost.back_mut() {
                    Some(last) if last.end == piece.start => last.end = piece.end,
                    _ => self.lost.push_back(piece),
                }
            }
        }
        let waiting = self
            .in_flight
            .iter()
            .map(|(_, piece)| piece)
            .chain(&self.lost);
        let start = waiting
            .map(|piece| piece.start)
            .min()
            .unwrap_or(self.first_unsent);
        self.backlog.drain(..(start - self.start) as usize);
        self.start = start;
        if self.backlog.is_empty() {
            self.backlog.shrink_to(KEPT_CAPACITY);
        }
    }

    fn unsent(&self) -> Range<u64> {
        self.first_unsent..self.start + WINDOW_BYTES.min(self.backlog.len() as u64)
    }
}

/// The pieces in one packet, by offset. Most packets have none.
pub(super) type Pieces<'a> = Vec<(u64, &'a [u8])>;

#[derive(Default)]
pub(super) struct StreamReceiver {
    /// Bytes in order, of which the first `taken` have been handed out. They end at offset `end`.
    ready: Vec<u8>,
    taken: usize,
    end: u64,
    early: BTreeMap<u64, Vec<u8>>,
}

impl StreamReceiver {
    /// Checks a packet's pieces without keeping them.
    pub fn read<'a>(&self, reader: &mut BitReader<'a>) -> Result<Pieces<'a>, PacketError> {
        let mut pieces = Pieces::default();
        let mut end = self.end;
        while reader.flag()? {
            let offset = expand(reader.bits(OFFSET_BITS)?, OFFSET_BITS, self.end as i64);
            let offset = u64::try_from(offset).map_err(|_| PacketError::Malformed)?;
            let bytes = &reader.packet()[reader.blob()?];
            let is_past_window = offset + bytes.len() as u64 > self.end + WINDOW_BYTES;
            if is_past_window || pieces.len() == MAX_PIECES_PER_PACKET {
                return Err(PacketError::Malformed);
            }
            if offset <= end {
                end = end.max(offset + bytes.len() as u64);
            }
            pieces.push((offset, bytes));
        }
        // A packet that fills the gap is always welcome, or a full receiver would never drain.
        let only_adds = end == self.end && pieces.iter().any(|(offset, _)| *offset > end);
        if only_adds && self.early.len() >= MAX_EARLY_PIECES
            || self.early.len() >= 2 * MAX_EARLY_PIECES
        {
            return Err(PacketError::Stale);
        }
        Ok(pieces)
    }

    pub fn accept(&mut self, pieces: &Pieces<'_>) {
        for &(offset, bytes) in pieces.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            if offset > self.end {
                let held = self.early.entry(offset).or_default();
                held.extend_from_slice(bytes.get(held.len()..).unwrap_or_default());
                continue;
            }
            self.append(offset, bytes);
            while let Some(next) = self
                .early
                .first_entry()
                .filter(|next| *next.key() <= self.end)
            {
                let (offset, bytes) = next.remove_entry();
                self.append(offset, &bytes);
            }
        }
    }

    pub fn poll<M: Message + Default>(&mut self) -> Result<Option<M>, StreamError> {
        if self.ready.is_empty() {
            return Ok(None);
        }
        let mut rest = &self.ready[self.taken..];
        let has_length = rest.iter().take(3).any(|byte| byte & 0x80 == 0);
        if has_length || rest.len() >= 3 {
            let len = prost::decode_length_delimiter(&mut rest)
                .ok()
                .filter(|len| *len <= MAX_FRAME_BYTES);
            if let Some((frame, after)) = rest.split_at_checked(len.ok_or(StreamError::Malformed)?)
            {
                self.taken = self.ready.len() - after.len();
                return M::decode(frame)
                    .map(Some)
                    .map_err(|_| StreamError::Malformed);
            }
        }
        self.ready.drain(..std::mem::take(&mut self.taken));
        if self.ready.is_empty() {
            self.ready.shrink_to(KEPT_CAPACITY);
        }
        Ok(None)
    }

    fn append(&mut self, offset: u64, bytes: &[u8]) {
        let new = bytes
            .get((self.end - offset) as usize..)
            .unwrap_or_default();
        self.ready.extend_from_slice(new);
        self.end += new.len() as u64;
    }
}
