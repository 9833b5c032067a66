//! One entity's motion, coded against a prediction from an earlier sample that both ends hold.

use serde::{Deserialize, Serialize};
use tickwire_wire::{PacketError, Time};

use super::layout::{Layout, Part, Pose};
use crate::fifo::Fifo;
use crate::packet::{BitReader, BitWriter, zigzag};

const AGE_ORDER: u32 = 8;
const RATIO_BITS: u32 = 16;
/// A slope is trusted for at most this many times the span that it was measured over.
const MAX_RATIO: i64 = 16 << RATIO_BITS;
/// What an axis is expected to miss by until it has a history: four bits.
const FIRST_LEVEL: u8 = 16;

/// Where an entity was at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Motion {
    /// The quantised transform.
    pub pose: Pose,
    /// When it was there, on the room's clock.
    pub at: Time,
    /// It stays there until further notice.
    pub resting: bool,
    /// From a room, this counts teleports. From a client, it is the last correction that it
    /// applied.
    pub epoch: u8,
}

/// What the usual record leaves out, because it is the same as in the baseline.
///
/// It is one word, since every record builds, compares and copies it. The epoch is the high byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Flags(u16);

impl Flags {
    const RESTING: u16 = 1;
    const FAR: u16 = 2;
    /// Its time is not the packet's.
    const DATED: u16 = 4;
    /// Those three go on the wire in that order.
    const COUNT: u32 = 3;

    #[inline]
    pub fn of(motion: &Motion, far: bool, age: i64) -> Self {
        let resting = Self::RESTING * u16::from(motion.resting);
        let far = Self::FAR * u16::from(far);
        let dated = Self::DATED * u16::from(age != 0);
        Self::new(resting | far | dated, motion.epoch)
    }

    pub fn is_far(self) -> bool {
        self.has(Self::FAR)
    }

    #[inline]
    pub fn write(self, writer: &mut BitWriter, baseline: Self) {
        writer.bits(self.0.into(), Self::COUNT);
        if writer.flag(self.epoch() != baseline.epoch()) {
            writer.bits(self.epoch().into(), 8);
        }
    }

    pub fn read(reader: &mut BitReader<'_>, baseline: Self) -> Result<Self, PacketError> {
        let bits = reader.bits(Self::COUNT)? as u16;
        let epoch = if reader.flag()? {
            reader.bits(8)? as u8
        } else {
            baseline.epoch()
        };
        Ok(Self::new(bits, epoch))
    }

    #[inline]
    fn new(bits: u16, epoch: u8) -> Self {
        Self(u16::from(epoch) << 8 | bits)
    }

    #[inline]
    fn has(self, flag: u16) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    fn epoch(self) -> u8 {
        (self.0 >> 8) as u8
    }
}

/// What a sample has whatever its axes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Head {
    pub flags: Flags,
    stamp: i64,
    /// How long after its own baseline it came. No span means no slope.
    span: u32,
}

/// One axis of a sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Axis {
    value: i32,
    /// How far it had moved in the sample's span.
    slope: i32,
    /// The recent size of its misses, in quarters of a bit. It picks the code for the next.
    level: u8,
}

/// A motion that has been sent, with all that predicting from it takes. Both ends work it out
/// alike.
///
/// The axes are kept apart, since a room has two samples for each entity in each view and most
/// kinds use few axes.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub head: &'a Head,
    pub axes: &'a [Axis],
}

impl Sample<'_> {
    /// Writes a pose, adds its axes to `sent`, and gives the bits that its position took.
    #[inline]
    pub fn write_axes(
        writer: &mut BitWriter,
        layout: &Layout,
        baseline: Option<Self>,
        ratio: i64,
        pose: &Pose,
        sent: &mut Fifo<Axis>,
    ) -> usize {
        let start = writer.len_bits();
        let [position, others @ ..] = &layout.parts;
        write_part(writer, position, baseline, ratio, pose, sent);
        let position_bits = writer.len_bits() - start;
        for part in others
            .iter()
            .take_while(|part| part.axes.start < layout.axis_count())
        {
            write_part(writer, part, baseline, ratio, pose, sent);
        }
        position_bits
    }

    /// Adds a motion's axes to `axes`, and gives its head.
    pub fn read(
        reader: &mut BitReader<'_>,
        layout: &Layout,
        baseline: Option<Self>,
        flags: Flags,
        packet_stamp: i64,
        axes: &mut Vec<Axis>,
    ) -> Result<Head, PacketError> {
        let age = if flags.has(Flags::DATED) {
            reader.signed(AGE_ORDER)?
        } else {
            0
        };
        let age = i32::try_from(age).map_err(|_| PacketError::Malformed)?;
        let (head, ratio) = Head::after(baseline, flags, packet_stamp - i64::from(age));
        for part in layout.parts.iter().filter(|part| !part.axes.is_empty()) {
            match baseline {
                Some(baseline) => {
                    read_misses(reader, part, &baseline.axes[part.axes.clone()], ratio, axes)?
                }
                None => read_values(reader, part, axes)?,
            }
        }
        Ok(head)
    }

    pub fn motion(self) -> Motion {
        let mut pose = Pose::default();
        pose.0
            .iter_mut()
            .zip(self.axes)
            .for_each(|(value, axis)| *value = axis.value);
        Motion {
            pose,
            at: Time::from_stamp(self.head.stamp),
            resting: self.head.flags.has(Flags::RESTING),
            epoch: self.head.flags.epoch(),
        }
    }
}

#[inline(always)]
fn write_part(
    writer: &mut BitWriter,
    part: &Part,
    baseline: Option<Sample<'_>>,
    ratio: i64,
    pose: &Pose,
    sent: &mut Fifo<Axis>,
) {
    let values = &pose.0[part.axes.clone()];
    let Some(baseline) = baseline.map(|baseline| &baseline.axes[part.axes.clone()]) else {
        return write_values(writer, part, values, sent);
    };
    let pairs = baseline.iter().zip(values);
    let misses = |(axis, value): (&Axis, &i32)| axis.miss(part, ratio, *value) != 0;
    let missed = !is_quiet(baseline) || writer.flag(pairs.clone().any(misses));
    for (axis, &value) in pairs {
        let miss = axis.miss(part, ratio, value);
        if missed {
            writer.signed(miss, axis.order());
        }
        sent.push(axis.next(part, value, miss));
    }
}

#[inline]
fn read_misses(
    reader: &mut BitReader<'_>,
    part: &Part,
    baseline: &[Axis],
    ratio: i64,
    axes: &mut Vec<Axis>,
) -> Result<(), PacketError> {
    let missed = !is_quiet(baseline) || reader.flag()?;
    for axis in baseline {
        let miss = if missed {
            reader.signed(axis.order())?
        } else {
            0
        };
        let value = part.check(axis.predict(ratio) + miss)?;
        axes.push(axis.next(part, value, miss));
    }
    Ok(())
}

#[cold]
fn write_values(writer: &mut BitWriter, part: &Part, values: &[i32], sent: &mut Fifo<Axis>) {
    for &value in values {
        writer.bits((value + part.limit) as u64, part.width());
        sent.push(Axis::first(value));
    }
}

#[cold]
fn read_values(
    reader: &mut BitReader<'_>,
    part: &Part,
    axes: &mut Vec<Axis>,
) -> Result<(), PacketError> {
    for _ in part.axes.clone() {
        let value = reader.bits(part.width())? as i64 - i64::from(part.limit);
        axes.push(Axis::first(part.check(value)?));
    }
    Ok(())
}

impl Head {
    /// Writes how much older than its packet a motion is, if at all, and gives what
    /// [`after`](Self::after) does.
    #[inline]
    pub fn write(
        writer: &mut BitWriter,
        baseline: Option<Sample<'_>>,
        flags: Flags,
        packet_stamp: i64,
        age: i64,
    ) -> (Self, i64) {
        let age = age.clamp(i32::MIN.into(), i32::MAX.into());
        if flags.has(Flags::DATED) {
            writer.signed(age, AGE_ORDER);
        }
        Self::after(baseline, flags, packet_stamp - age)
    }

    /// Also gives how many of the baseline's spans later `stamp` is, in fixed point.
    #[inline]
    fn after(baseline: Option<Sample<'_>>, flags: Flags, stamp: i64) -> (Self, i64) {
        let Some(Sample { head: earlier, .. }) = baseline else {
            return (
                Self {
                    flags,
                    stamp,
                    span: 0,
                },
                0,
            );
        };
        let continues = earlier.flags.epoch() == flags.epoch() && !flags.has(Flags::RESTING);
        let span = if continues {
            u32::try_from(stamp - earlier.stamp).unwrap_or(0)
        } else {
            0
        };
        (Self { flags, stamp, span }, earlier.ratio_at(stamp))
    }

    #[inline]
    fn ratio_at(&self, stamp: i64) -> i64 {
        let elapsed = (stamp - self.stamp).clamp(0, u32::MAX.into());
        // Updates mostly come at one rate, and a division is slow.
        if elapsed == i64::from(self.span) && elapsed > 0 {
            return 1 << RATIO_BITS;
        }
        (elapsed << RATIO_BITS)
            .checked_div(self.span.into())
            .map_or(0, |ratio| ratio.min(MAX_RATIO))
    }
}

impl Axis {
    #[inline]
    pub fn first(value: i32) -> Self {
        Self {
            value,
            slope: 0,
            level: FIRST_LEVEL,
        }
    }

    #[inline]
    fn next(self, part: &Part, value: i32, miss: i64) -> Self {
        let miss_bits = (zigzag(miss) << 1 | 1).ilog2().min(32) as u8;
        Self {
            value,
            slope: part.wrap((value - self.value).into()) as i32,
            level: (self.level + 4 * miss_bits) / 2,
        }
    }

    #[inline]
    fn predict(self, ratio: i64) -> i64 {
        let half = 1 << (RATIO_BITS - 1);
        i64::from(self.value) + ((i64::from(self.slope) * ratio + half) >> RATIO_BITS)
    }

    #[inline]
    fn miss(self, part: &Part, ratio: i64, value: i32) -> i64 {
        part.wrap(i64::from(value) - self.predict(ratio))
    }

    #[inline]
    fn order(self) -> u32 {
        u32::from(self.level.saturating_sub(1) / 4)
    }
}

/// A part of two or three axes that has not missed lately costs one bit while it still does not.
#[inline]
fn is_quiet(axes: &[Axis]) -> bool {
    axes.len() > 1 && axes[0].level | axes[1].level | axes[axes.len() - 1].level == 0
}
