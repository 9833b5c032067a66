//! One end of a seat's connection: packet numbers, acks, round trips and the reliable stream.

use std::time::Duration;

use prost::Message;

use tickwire_wire::{MAX_PACKET_BYTES, MIN_PACKET_LIMIT, PacketError, Time};

use super::bits::{BitReader, BitWriter, expand};
use super::stream::{Pieces, StreamReceiver, StreamSender};
use super::{Acks, StreamError, Streams};
use crate::WorkingSet;
use crate::fifo::Fifo;

const NUMBER_BITS: u32 = 16;
const HOLD_BITS: u32 = 11;
/// In place of a hold time that is too long for its field, and before any packet has arrived.
const NO_HOLD: u64 = (1 << HOLD_BITS) - 1;
const IN_FLIGHT_ORDER: u32 = 2;
/// With this many packets unacknowledged, further ones are empty. That bounds what is remembered
/// about them.
const WINDOW_PACKETS: u64 = 128;
/// With this many unacknowledged, a truncated number no longer tells which packet is meant. It
/// takes a peer that has not answered for many minutes, such as a game that is paused while its
/// connection is kept up.
const FAR_BEHIND_PACKETS: u64 = 1 << (NUMBER_BITS - 1);
/// An ack from a peer that is so far behind is believed only if it is for one of this many latest
/// packets.
const FRESH_ACK_PACKETS: u64 = 2 * WINDOW_PACKETS;

/// Where a packet stands in its sender's sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    /// The packet's number, from 1.
    pub number: u64,
    /// The newest packet that the sender knew to have arrived, or 0.
    pub acked: u64,
}

/// A round trip, timed by an ack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    /// When this end sent the acknowledged packet.
    pub sent_at: Time,
    /// How long the peer held it before it answered.
    pub held: Duration,
    /// Its size, if this end [counted](Channel::count_sent) it.
    pub bytes: u32,
    /// The same, with the packets since the one that was acknowledged before.
    pub sent_bytes: u32,
    /// How many of those did not arrive.
    pub lost_bytes: u32,
}

struct SentPacket {
    at: Time,
    bytes: u32,
}

/// A packet that has been checked and not yet accepted.
pub struct Incoming<'a> {
    /// Its place in the peer's sequence.
    pub sequence: Sequence,
    /// What the peer had received.
    pub acks: Acks,
    held: Option<Duration>,
    pieces: Pieces<'a>,
}

/// One end of a connection, whatever carries its packets.
///
/// To send: [`begin_packet`](Self::begin_packet), then write the body. To receive:
/// [`read`](Self::read), then read the body, and only if that works [`accept`](Self::accept). So an
/// ack always means that all of a packet was applied.
pub struct Channel {
    last_sent: u64,
    acked: u64,
    /// The packets up to `last_sent`, as far back as they are unacknowledged and within the window.
    in_flight: Fifo<SentPacket>,
    received: Acks,
    newest_received_at: Option<Time>,
    unanswered: u32,
    round_trip: Option<Duration>,
    loss: f32,
    max_packet_bytes: usize,
    outgoing: StreamSender,
    incoming: StreamReceiver,
}

impl Default for Channel {
    fn default() -> Self {
        Self {
            last_sent: 0,
            acked: 0,
            in_flight: Fifo::default(),
            received: Acks::NONE,
            newest_received_at: None,
            unanswered: 0,
            round_trip: None,
            loss: 0.0,
            max_packet_bytes: MAX_PACKET_BYTES,
            outgoing: StreamSender::default(),
            incoming: StreamReceiver::default(),
        }
    }
}

impl Channel {
    /// Keeps this end's packets within a size, from [`MIN_PACKET_LIMIT`] to [`MAX_PACKET_BYTES`].
    pub fn limit_packets(&mut self, max_bytes: usize) {
        self.max_packet_bytes = max_bytes.clamp(MIN_PACKET_LIMIT, MAX_PACKET_BYTES);
    }

    /// Numbers packets afresh, and goes on with these streams.
    pub fn continuing(streams: Streams) -> Self {
        let (outgoing, incoming) = streams.into_halves();
        Self {
            outgoing,
            incoming,
            ..Self::default()
        }
    }

    /// What [`continuing`](Self::continuing) needs.
    pub fn streams(&self) -> Streams {
        Streams::of(&self.outgoing, &self.incoming)
    }

    /// Adds what it points to.
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        self.in_flight.note_working_set(set);
    }

    /// Queues a message to arrive once and in order.
    pub fn send(&mut self, message: &impl Message) -> Result<(), StreamError> {
        self.outgoing.push(message)
    }

    /// The next whole message. Call it until it gives `None` after each packet.
    pub fn poll_message<M: Message + Default>(&mut self) -> Result<Option<M>, StreamError> {
        self.incoming.poll()
    }

    /// The bytes of messages that the peer has not acknowledged.
    pub fn backlog_bytes(&self) -> usize {
        self.outgoing.backlog_bytes()
    }

    /// Whether the next packet may carry anything.
    pub fn is_open(&self) -> bool {
        self.last_sent - self.acked < WINDOW_PACKETS
    }

    /// Whether the next packet would carry part of a message.
    pub fn has_messages_to_send(&self) -> bool {
        self.is_open() && self.outgoing.has_pieces()
    }

    /// How many bytes of messages the next packets would carry.
    pub fn message_bytes_to_send(&self) -> usize {
        self.outgoing.bytes_to_send()
    }

    /// How many packets have arrived since this end last sent one.
    pub fn unanswered(&self) -> u32 {
        self.unanswered
    }

    /// The smoothed round trip, without the time that the peer held its answers. Zero until one is
    /// timed.
    pub fn round_trip(&self) -> Duration {
        self.round_trip.unwrap_or_default()
    }

    /// The smoothed share of the peer's packets that do not arrive, from 0 to 1.
    pub fn loss(&self) -> f32 {
        self.loss
    }

    /// Starts a packet with its header and, if asked, as much of the reliable stream as fits.
    pub fn begin_packet(
        &mut self,
        writer: &mut BitWriter,
        now: Time,
        with_messages: bool,
    ) -> Sequence {
        let stream_bytes = if with_messages { usize::MAX } else { 0 };
        self.begin_packet_within(writer, now, stream_bytes)
    }

    /// The same, with at most this many bytes of the stream.
    pub fn begin_packet_within(
        &mut self,
        writer: &mut BitWriter,
        now: Time,
        stream_bytes: usize,
    ) -> Sequence {
        let with_messages = stream_bytes > 0 && self.is_open();
        self.last_sent += 1;
        self.unanswered = 0;
        if self.in_flight.items().len() as u64 == WINDOW_PACKETS {
            self.in_flight.drop_oldest(1);
        }
        self.in_flight.push(SentPacket { at: now, bytes: 0 });

        // The distance from 0 is the whole number. These packets are empty, so nothing else depends
        // on `acked`.
        let acked = if self.is_peer_far_behind() {
            0
        } else {
            self.acked
        };
        writer.begin(self.max_packet_bytes);
        writer.bits(self.last_sent, NUMBER_BITS);
        writer.number(self.last_sent - acked - 1, IN_FLIGHT_ORDER);
        writer.bits(self.received.newest, NUMBER_BITS);
        if writer.flag(self.received.before != u32::MAX) {
            writer.bits(self.received.before.into(), 32);
        }
        let held = self
            .newest_received_at
            .map(|at| (Time::ZERO + now.since(at)).stamp() as u64);
        writer.bits(held.map_or(NO_HOLD, |held| held.min(NO_HOLD)), HOLD_BITS);
        if with_messages {
            self.outgoing.write(writer, self.last_sent, stream_bytes);
        }
        writer.flag(false);
        Sequence {
            number: self.last_sent,
            acked,
        }
    }

    /// Notes what the last packet cost on the link, for the [`Probe`] that covers it.
    pub fn count_sent(&mut self, bytes: usize) {
        if let Some(packet) = self.in_flight.newest_mut() {
            packet.bytes = bytes as u32;
        }
    }

    /// Checks a packet's header and its pieces of the stream. It changes nothing.
    pub fn read<'a>(&self, reader: &mut BitReader<'a>) -> Result<Incoming<'a>, PacketError> {
        if reader.packet().len() > MAX_PACKET_BYTES {
            return Err(PacketError::Malformed);
        }
        let truncated = reader.bits(NUMBER_BITS)?;
        let unacked = reader.number(IN_FLIGHT_ORDER)? + 1;
        let is_whole = unacked >= FAR_BEHIND_PACKETS && unacked % (1 << NUMBER_BITS) == truncated;
        let near = if is_whole {
            unacked
        } else {
            self.received.newest
        };
        let number = u64::try_from(expand(truncated, NUMBER_BITS, near as i64)).ok();
        let number = number
            .filter(|number| self.received.is_fresh(*number))
            .ok_or(PacketError::Stale)?;
        let acked = number.checked_sub(unacked).ok_or(PacketError::Malformed)?;
        let newest = self.expand_ack(reader.bits(NUMBER_BITS)?)?;
        let before = if reader.flag()? {
            reader.bits(32)? as u32
        } else {
            u32::MAX
        };
        let held = Some(reader.bits(HOLD_BITS)?).filter(|held| *held != NO_HOLD);
        Ok(Incoming {
            sequence: Sequence { number, acked },
            acks: newest.map_or(Acks::NONE, |newest| Acks { newest, before }),
            held: held.map(|held| Time::from_stamp(held as i64).since(Time::ZERO)),
            pieces: self.incoming.read(reader)?,
        })
    }

    /// Applies a packet that arrived `at`, and gives the round trip that it completes, if any.
    pub fn accept(&mut self, packet: &Incoming<'_>, at: Time) -> Option<Probe> {
        if packet.sequence.number > self.received.newest {
            self.newest_received_at = Some(at);
        }
        self.received.insert(packet.sequence.number);
        self.unanswered = self.unanswered.saturating_add(1);
        self.loss += (self.received.missing_share() - self.loss) / 64.0;
        self.incoming.accept(&packet.pieces);
        self.outgoing.handle_acks(&packet.acks);

        self.acked = self.acked.max(packet.acks.newest);
        let later_packets = (self.last_sent - packet.acks.newest) as usize;
        let in_flight = self.in_flight.items();
        let index = in_flight.len().checked_sub(later_packets + 1)?;
        let SentPacket { at: sent_at, bytes } = in_flight[index];
        let mut sent_bytes = 0;
        let mut lost_bytes = 0;
        let numbers = packet.acks.newest - index as u64..;
        for (sent, number) in in_flight[..=index].iter().zip(numbers) {
            sent_bytes += sent.bytes;
            if packet.acks.fate(number) == Some(false) {
                lost_bytes += sent.bytes;
            }
        }
        self.in_flight.drop_oldest(index + 1);
        let held = packet.held?;
        let sample = at.since(sent_at).saturating_sub(held);
        self.round_trip = Some(
            self.round_trip
                .map_or(sample, |smoothed| (smoothed * 7 + sample) / 8),
        );
        Some(Probe {
            sent_at,
            held,
            bytes,
            sent_bytes,
            lost_bytes,
        })
    }

    fn is_peer_far_behind(&self) -> bool {
        self.last_sent - self.acked >= FAR_BEHIND_PACKETS
    }

    /// The packet that an ack names, or `None` if that cannot be told.
    fn expand_ack(&self, truncated: u64) -> Result<Option<u64>, PacketError> {
        let newest = expand(truncated, NUMBER_BITS, self.last_sent as i64);
        let newest = u64::try_from(newest)
            .ok()
            .filter(|newest| *newest <= self.last_sent);
        if !self.is_peer_far_behind() {
            return newest.map(Some).ok_or(PacketError::Malformed);
        }
        let as_old = expand(truncated, NUMBER_BITS, self.acked as i64);
        let may_be_old = as_old.abs_diff(self.acked as i64) < FRESH_ACK_PACKETS;
        Ok(newest.filter(|newest| !may_be_old && self.last_sent - newest < FRESH_ACK_PACKETS))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    fn packet(from: &mut Channel) -> Vec<u8> {
        let mut writer = BitWriter::default();
        from.begin_packet(&mut writer, Time::ZERO, true);
        writer.as_bytes().to_vec()
    }

    fn deliver(packet: &[u8], to: &mut Channel) -> Result<u64, PacketError> {
        let incoming = to.read(&mut BitReader::new(packet))?;
        to.accept(&incoming, Time::ZERO);
        Ok(incoming.sequence.number)
    }

    #[test]
    fn fresh_packets_arrive_across_each_wrap_and_old_ones_do_not() {
        let mut near = Channel::default();
        let mut far = Channel::default();
        let mut recent = VecDeque::new();
        for number in 1..=200_000_u64 {
            near.send(&format!("message {number}")).unwrap();
            recent.push_front(packet(&mut near));
            recent.truncate(100);
            assert_eq!(deliver(&recent[0], &mut far), Ok(number));
            assert_eq!(far.poll_message(), Ok(Some(format!("message {number}"))));
            assert_eq!(far.poll_message::<String>(), Ok(None));
            assert_eq!(
                deliver(&recent[number as usize % recent.len()], &mut far),
                Err(PacketError::Stale)
            );
            deliver(&packet(&mut far), &mut near).unwrap();
        }
        assert_eq!(near.backlog_bytes(), 0);
    }

    #[test]
    fn both_ends_recover_however_long_one_of_them_has_heard_nothing() {
        for missed in [32_700, 32_768, 40_000, 65_530, 65_536, 65_600, 200_000] {
            for keeps_sending in [false, true] {
                let mut room = Channel::default();
                let mut client = Channel::default();
                for _ in 0..50 {
                    deliver(&packet(&mut client), &mut room).unwrap();
                    deliver(&packet(&mut room), &mut client).unwrap();
                }
                room.send(&"meanwhile".to_owned()).unwrap();
                for _ in 0..missed {
                    packet(&mut room);
                    if keeps_sending {
                        deliver(&packet(&mut client), &mut room).unwrap();
                    }
                }
                for _ in 0..2 * FRESH_ACK_PACKETS + 3 {
                    deliver(&packet(&mut client), &mut room).unwrap();
                    assert_eq!(
                        deliver(&packet(&mut room), &mut client),
                        Ok(room.last_sent),
                        "{missed}"
                    );
                }
                assert_eq!(
                    client.poll_message(),
                    Ok(Some("meanwhile".to_owned())),
                    "{missed}"
                );
                assert_eq!(room.backlog_bytes(), 0);
            }
        }
    }

    #[test]
    fn a_long_message_arrives_in_packets_of_the_size_that_was_set() {
        let mut near = Channel::default();
        let mut far = Channel::default();
        let message = vec![7_u8; 20_000];
        near.limit_packets(1_024);
        near.send(&message).unwrap();
        while near.has_messages_to_send() {
            let packet = packet(&mut near);
            assert!(packet.len() <= 1_024);
            deliver(&packet, &mut far).unwrap();
        }
        assert_eq!(far.poll_message(), Ok(Some(message)));
    }

    #[test]
    fn a_length_over_the_limit_is_an_error_before_its_bytes_are_held() {
        let mut near = Channel::default();
        let mut far = Channel::default();
        assert_eq!(near.send(&vec![1_u8; 70_000]), Err(StreamError::TooLarge));
        let mut incoming = far
            .read(&mut BitReader::new(packet(&mut near).leak()))
            .unwrap();
        incoming.pieces.push((0, &[0xff, 0xff, 0x7f]));
        far.accept(&incoming, Time::ZERO);
        assert_eq!(far.poll_message::<String>(), Err(StreamError::Malformed));
    }
}
