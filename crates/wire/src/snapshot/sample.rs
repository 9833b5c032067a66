//! One entity's motion, coded against a prediction from an earlier sample that both ends hold.

use super::layout::{Layout, MAX_AXES, Part, Pose};
use crate::Time;
use crate::packet::{BitReader, BitWriter, PacketError, zigzag};

const AGE_ORDER: u32 = 8;
const RATIO_BITS: u32 = 16;
/// A slope is trusted for at most this many times the span that it was measured over.
const MAX_RATIO: i64 = 16 << RATIO_BITS;
/// What an axis is expected to miss by until it has a history: four bits.
const FIRST_LEVEL: u8 = 16;

/// Where an entity was at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    /// The quantised transform.
    pub pose: Pose,
    /// When it was there, on the room's clock.
    pub at: Time,
    /// It stays there until further notice.
    pub resting: bool,
    /// Its updates come at the far rate. A sender takes this from [`Subject::far`](super::Subject::far).
    pub far: bool,
    /// From a room, this counts teleports. From a client, it is the last correction that it applied.
    pub epoch: u8,
}

/// What the usual record leaves out, because it is the same as in the baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Flags {
    resting: bool,
    far: bool,
    /// Its time is not the packet's.
    dated: bool,
    epoch: u8,
}

impl Flags {
    #[inline]
    pub fn of(motion: &Motion, far: bool, packet_stamp: i64) -> Self {
        Self { resting: motion.resting, far, dated: motion.at.stamp() != packet_stamp, epoch: motion.epoch }
    }

    pub fn write(self, writer: &mut BitWriter, baseline: Self) {
        writer.flag(self.resting);
        writer.flag(self.far);
        writer.flag(self.dated);
        if writer.flag(self.epoch != baseline.epoch) {
            writer.bits(self.epoch.into(), 8);
        }
    }

    pub fn read(reader: &mut BitReader<'_>, baseline: Self) -> Result<Self, PacketError> {
        let (resting, far, dated) = (reader.flag()?, reader.flag()?, reader.flag()?);
        Ok(Self { resting, far, dated, epoch: if reader.flag()? { reader.bits(8)? as u8 } else { baseline.epoch } })
    }
}

/// A motion that has been sent, with all that predicting from it takes. Both ends work it out alike.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub flags: Flags,
    pose: Pose,
    stamp: i64,
    /// How far each axis had moved from its own baseline, `span` earlier. No span means no slope.
    slope: [i32; MAX_AXES],
    span: u32,
    /// The recent size of each axis's misses, in quarters of a bit. It picks the code for the next.
    level: [u8; MAX_AXES],
}

impl Sample {
    /// Writes a motion, and adds the bits that its position took to `position_bits`.
    #[inline]
    pub fn write(
        writer: &mut BitWriter,
        layout: &Layout,
        baseline: Option<&Self>,
        (motion, flags): (&Motion, Flags),
        packet_stamp: i64,
        position_bits: &mut u64,
    ) -> Self {
        let age = (packet_stamp - motion.at.stamp()).clamp(i32::MIN.into(), i32::MAX.into());
        if flags.dated {
            writer.signed(age, AGE_ORDER);
        }
        let mut sample = Self { pose: motion.pose, ..Self::after(baseline, flags, packet_stamp - age) };
        let ratio = baseline.map_or(0, |baseline| baseline.ratio_at(sample.stamp));
        for part in layout.parts.iter().filter(|part| !part.axes.is_empty()) {
            let start = writer.len_bits();
            match baseline {
                Some(baseline) => sample.write_misses(writer, part, baseline, ratio, &motion.pose),
                None => {
                    for value in &motion.pose.0[part.axes.clone()] {
                        writer.bits((value + part.limit) as u64, part.width());
                    }
                }
            }
            if part.axes.start == 0 {
                *position_bits += (writer.len_bits() - start) as u64;
            }
        }
        sample
    }

    pub fn read(
        reader: &mut BitReader<'_>,
        layout: &Layout,
        baseline: Option<&Self>,
        flags: Flags,
        packet_stamp: i64,
    ) -> Result<Self, PacketError> {
        let age = if flags.dated { reader.signed(AGE_ORDER)? } else { 0 };
        let age = i32::try_from(age).map_err(|_| PacketError::Malformed)?;
        let mut sample = Self::after(baseline, flags, packet_stamp - i64::from(age));
        let ratio = baseline.map_or(0, |baseline| baseline.ratio_at(sample.stamp));
        for part in &layout.parts {
            let missed = baseline.is_none_or(|baseline| !baseline.is_quiet(part)) || reader.flag()?;
            for axis in part.axes.clone() {
                let (value, miss) = match baseline {
                    Some(baseline) => {
                        let miss = if missed { reader.signed(baseline.order(axis))? } else { 0 };
                        (part.wrap(baseline.predict(axis, ratio) + miss), miss)
                    }
                    None => (part.wrap(reader.bits(part.width())? as i64 - i64::from(part.limit)), 0),
                };
                if value.abs() > part.limit.into() {
                    return Err(PacketError::Malformed);
                }
                sample.pose.0[axis] = value as i32;
                if let Some(baseline) = baseline {
                    sample.learn(axis, part, baseline, value as i32, miss);
                }
            }
        }
        Ok(sample)
    }

    pub fn motion(&self) -> Motion {
        let Flags { resting, far, epoch, .. } = self.flags;
        Motion { pose: self.pose, at: Time::from_stamp(self.stamp), resting, far, epoch }
    }

    /// A sample whose axes are still to be filled in.
    #[inline]
    fn after(baseline: Option<&Self>, flags: Flags, stamp: i64) -> Self {
        let continued = baseline.filter(|baseline| baseline.flags.epoch == flags.epoch && !flags.resting);
        let span = continued.map_or(0, |baseline| u32::try_from(stamp - baseline.stamp).unwrap_or(0));
        Self { flags, pose: Pose::default(), stamp, slope: [0; _], span, level: [FIRST_LEVEL; _] }
    }

    #[inline]
    fn write_misses(&mut self, writer: &mut BitWriter, part: &Part, baseline: &Self, ratio: i64, pose: &Pose) {
        let miss = |axis: usize| part.wrap(i64::from(pose.0[axis]) - baseline.predict(axis, ratio));
        let missed = !baseline.is_quiet(part) || writer.flag(part.axes.clone().any(|axis| miss(axis) != 0));
        for axis in part.axes.clone() {
            let miss = miss(axis);
            if missed {
                writer.signed(miss, baseline.order(axis));
            }
            self.learn(axis, part, baseline, pose.0[axis], miss);
        }
    }

    #[inline]
    fn learn(&mut self, axis: usize, part: &Part, baseline: &Self, value: i32, miss: i64) {
        let miss_bits = (u64::BITS - zigzag(miss).leading_zeros()).min(32) as u8;
        self.level[axis] = (baseline.level[axis] + 4 * miss_bits) / 2;
        self.slope[axis] = part.wrap((value - baseline.pose.0[axis]).into()) as i32;
    }

    /// How many spans later `stamp` is, in fixed point.
    #[inline]
    fn ratio_at(&self, stamp: i64) -> i64 {
        let elapsed = (stamp - self.stamp).clamp(0, u32::MAX.into());
        // Updates mostly come at one rate, and a division is slow.
        if elapsed == i64::from(self.span) && elapsed > 0 {
            return 1 << RATIO_BITS;
        }
        (elapsed << RATIO_BITS).checked_div(self.span.into()).map_or(0, |ratio| ratio.min(MAX_RATIO))
    }

    #[inline]
    fn predict(&self, axis: usize, ratio: i64) -> i64 {
        let half = 1 << (RATIO_BITS - 1);
        i64::from(self.pose.0[axis]) + ((i64::from(self.slope[axis]) * ratio + half) >> RATIO_BITS)
    }

    #[inline]
    fn order(&self, axis: usize) -> u32 {
        u32::from(self.level[axis].saturating_sub(1) / 4)
    }

    /// A part of several axes that has not missed lately costs one bit while it still does not.
    #[inline]
    fn is_quiet(&self, part: &Part) -> bool {
        part.axes.len() > 1 && self.level[part.axes.clone()].iter().all(|level| *level == 0)
    }
}
