//! The times in a packet, between its header and its records.

use tickwire_wire::{PacketError, Time};

use super::bits::{BitReader, BitWriter, expand};

const TICK_BITS: u32 = 24;
const LAG_ORDER: u32 = 3;
const STAMP_BITS: u32 = 24;

/// When a room sent a packet, on its own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoomTime {
    /// The tick that the packet describes.
    pub tick: u64,
    /// When the packet left, which is after that tick began.
    pub sent_at: Time,
}

impl RoomTime {
    /// Writes the tick, and how far into it the packet left.
    pub fn write(self, writer: &mut BitWriter, tick_rate: u32) {
        let lag = self.sent_at.stamp() - Time::of_tick(self.tick, tick_rate).stamp();
        writer.bits(self.tick, TICK_BITS);
        writer.number(lag.clamp(0, u32::MAX.into()) as u64, LAG_ORDER);
    }

    /// Reads the time, given a tick within a few hours of it.
    pub fn read(
        reader: &mut BitReader<'_>,
        near_tick: u64,
        tick_rate: u32,
    ) -> Result<Self, PacketError> {
        let tick = expand(reader.bits(TICK_BITS)?, TICK_BITS, near_tick as i64);
        let tick = u64::try_from(tick).map_err(|_| PacketError::Malformed)?;
        let lag = i64::from(reader.narrow::<u32>(LAG_ORDER)?);
        Ok(Self {
            tick,
            sent_at: Time::from_stamp(Time::of_tick(tick, tick_rate).stamp() + lag),
        })
    }
}

/// Writes the time on a client's synced clock from which its moves are dated.
pub fn write_client_time(writer: &mut BitWriter, time: Time) {
    writer.bits(time.stamp() as u64, STAMP_BITS);
}

/// Reads it, as the nearest such time to `now` on the room's clock.
pub fn read_client_time(reader: &mut BitReader<'_>, now: Time) -> Result<Time, PacketError> {
    Ok(Time::from_stamp(expand(
        reader.bits(STAMP_BITS)?,
        STAMP_BITS,
        now.stamp(),
    )))
}
