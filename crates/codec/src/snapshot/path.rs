//! The way by which a continuous entity came to where a record has it.
//!
//! A client repeats it until a later report is acknowledged, so that lost packets leave no gap in
//! what a room judges.

use std::time::Duration;

use tickwire_wire::{EntityId, PacketError, Time};

use super::{Layout, MAX_REPORTED, Motion};
use crate::packet::{BitReader, BitWriter};

/// The longest move of a continuous entity that a room judges in one piece.
pub const MAX_STEP: Duration = Duration::from_millis(60);
/// The longest silence that a room makes up for, and so the longest path that is worth sending.
pub const MAX_GAP: Duration = Duration::from_secs(5);
/// The most points in a path. Two in a row span a step, so these span the longest gap.
pub const MAX_PATH_POINTS: usize = 200;

/// A path starts like a record for the first slot that a client cannot have.
const MARKER: u64 = MAX_REPORTED as u64;
/// A longer path loses its oldest points, so that it fits in a packet with its record.
const MAX_BITS: usize = 900 * 8;
const ID_ORDER: u32 = 8;
const STAMPS_ORDER: u32 = 9;
const VELOCITY_ORDER: u32 = 7;
const POSITION_ORDER: u32 = 1;
const STAMPS_A_SECOND: i64 = 10_000;

/// How a point differs from the one after it, in the steps of its kind.
#[derive(Clone, Copy, Debug, Default)]
struct Difference {
    stamps: u32,
    velocity: [i32; 3],
    /// From where the two velocities put it.
    position: [i32; 3],
}

/// A path as it was read. It leads back from a motion that comes later in the packet.
#[derive(Clone, Debug)]
pub struct Path {
    /// Whose it is.
    pub entity: EntityId,
    differences: Vec<Difference>,
}

impl Path {
    /// Writes the `points` that led to `end`, which are in order and earlier than it.
    pub fn write(
        writer: &mut BitWriter,
        entity: EntityId,
        layout: &Layout,
        points: &[Motion],
        end: &Motion,
    ) {
        let start = writer.len_bits();
        writer.number(MARKER, 0);
        writer.number(entity.0.into(), ID_ORDER);
        writer.flag(axes(layout).count() == 3);
        let mut later = end;
        for point in points.iter().rev().take(MAX_PATH_POINTS) {
            let stamps = later.at.stamp() - point.at.stamp();
            if !(0..=u32::MAX.into()).contains(&stamps) || writer.len_bits() - start > MAX_BITS {
                break;
            }
            writer.flag(true);
            writer.number(stamps as u64, STAMPS_ORDER);
            for (position, velocity) in axes(layout) {
                let speed = i64::from(point.pose.0[velocity]);
                let predicted = predict(later, position, velocity, speed, stamps);
                writer.signed(speed - i64::from(later.pose.0[velocity]), VELOCITY_ORDER);
                writer.signed(
                    (i64::from(point.pose.0[position]) - predicted) as i32 as i64,
                    POSITION_ORDER,
                );
            }
            later = point;
        }
        writer.flag(false);
    }

    /// Reads a path, if one comes next.
    pub fn read(reader: &mut BitReader<'_>) -> Result<Option<Self>, PacketError> {
        if reader.clone().number(0) != Ok(MARKER) {
            return Ok(None);
        }
        reader.number(0)?;
        let entity = EntityId(reader.narrow(ID_ORDER)?);
        let dimensions = 2 + usize::from(reader.flag()?);
        let signed = |reader: &mut BitReader<'_>, order| {
            i32::try_from(reader.signed(order)?).map_err(|_| PacketError::Malformed)
        };
        let mut differences = Vec::new();
        while reader.flag()? {
            if differences.len() == MAX_PATH_POINTS {
                return Err(PacketError::Malformed);
            }
            let mut difference = Difference {
                stamps: reader.narrow(STAMPS_ORDER)?,
                ..Difference::default()
            };
            for axis in 0..dimensions {
                difference.velocity[axis] = signed(reader, VELOCITY_ORDER)?;
                difference.position[axis] = signed(reader, POSITION_ORDER)?;
            }
            differences.push(difference);
        }
        Ok(Some(Self {
            entity,
            differences,
        }))
    }

    /// The points that led to `end`, oldest first, with its rotation. They go back only while they
    /// are within range.
    pub fn points(&self, layout: &Layout, end: &Motion) -> Vec<Motion> {
        let mut later = *end;
        let earlier = self.differences.iter().map_while(|difference| {
            later = difference.before(layout, &later).ok()?;
            Some(later)
        });
        let mut points: Vec<_> = earlier.collect();
        points.reverse();
        points
    }
}

impl Difference {
    fn before(&self, layout: &Layout, later: &Motion) -> Result<Motion, PacketError> {
        let [position_part, _, velocity_part, _] = &layout.parts;
        let stamps = i64::from(self.stamps);
        let mut point = Motion {
            at: Time::from_stamp(later.at.stamp() - stamps),
            resting: false,
            ..*later
        };
        for (axis, (position, velocity)) in axes(layout).enumerate() {
            let speed = velocity_part
                .check(i64::from(later.pose.0[velocity]) + i64::from(self.velocity[axis]))?;
            let predicted = predict(later, position, velocity, speed.into(), stamps);
            point.pose.0[velocity] = speed;
            point.pose.0[position] =
                position_part.check(predicted + i64::from(self.position[axis]))?;
        }
        Ok(point)
    }
}

/// Where in a pose the position and the velocity along each axis are.
fn axes(layout: &Layout) -> impl Iterator<Item = (usize, usize)> + use<> {
    let [position, _, velocity, _] = &layout.parts;
    position.axes.clone().zip(velocity.axes.clone())
}

/// Where on one axis an entity was `stamps` before `later`, if it then had this speed.
fn predict(later: &Motion, position: usize, velocity: usize, speed: i64, stamps: i64) -> i64 {
    let twice_mean_speed = speed + i64::from(later.pose.0[velocity]);
    i64::from(later.pose.0[position]) - (twice_mean_speed * stamps).div_euclid(2 * STAMPS_A_SECOND)
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use tickwire_wire::{Kind, Transform};

    #[test]
    fn five_seconds_of_hard_cornering_fit_in_a_packet_and_are_read_back_exactly() {
        for kind in [Kind::new("car"), Kind::new("plane").three_d()] {
            let layout = Layout::new(&kind.extrapolated().precision(0.005));
            let circling = |step: i64| {
                let (sin, cos) = (step as f32 / 50.0).sin_cos();
                let transform = Transform::at_3d(Vec3::new(cos, sin, sin) * 100.0);
                let transform = Transform {
                    velocity: Vec3::new(-sin, cos, cos) * 40.0,
                    ..transform
                };
                let pose = layout.quantise(&transform).unwrap();
                Motion {
                    pose,
                    at: Time::from_stamp(500 * step),
                    ..Motion::default()
                }
            };
            let points: Vec<_> = (0..100).map(circling).collect();
            let mut writer = BitWriter::default();
            Path::write(&mut writer, EntityId(7), &layout, &points, &circling(100));
            assert!(writer.fits());

            let mut reader = BitReader::new(writer.as_bytes());
            let path = Path::read(&mut reader).unwrap().unwrap();
            assert_eq!(path.entity, EntityId(7));
            assert_eq!(path.points(&layout, &circling(100)), points);
            assert!(Path::read(&mut reader).unwrap().is_none() && reader.is_done());
        }
    }
}
