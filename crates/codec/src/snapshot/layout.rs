//! Quantising: a kind's transform as a short list of integers.

use std::f64::consts::TAU;
use std::ops::Range;

use glam::{DQuat, DVec3, EulerRot, Quat, Vec3};
use serde::{Deserialize, Serialize};
use tickwire_wire::{Kind, OutOfRange, PacketError, Rotation, Transform};

use crate::packet::{BitReader, BitWriter};

const MAX_AXES: usize = 12;
/// The most steps in a velocity, which is some 80 km/s at the default precision.
const MAX_RATE_STEPS: i32 = (1 << 23) - 1;
const DIFFERENCE_ORDER: u32 = 9;
/// Both usual up axes, y and z, are outer ones in this order, so neither kind of heading comes near
/// a pole.
const ANGLE_ORDER: EulerRot = EulerRot::YXZ;

/// A quantised transform. Both ends hold exactly the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pose(pub(super) [i32; MAX_AXES]);

/// The axes of one part of a transform.
#[derive(Clone, Debug)]
pub(super) struct Part {
    name: &'static str,
    pub axes: Range<usize>,
    step: f64,
    /// Values run from `-limit` to `limit`. For an angle that is half a turn, and `limit` is
    /// written as `-limit`.
    pub limit: i32,
    wraps: bool,
}

impl Part {
    /// The same angle within half a turn either way. Other values are left alone.
    #[inline]
    pub fn wrap(&self, value: i64) -> i64 {
        let limit = i64::from(self.limit);
        if !self.wraps || (-limit..limit).contains(&value) {
            return value;
        }
        (value + limit).rem_euclid(2 * limit) - limit
    }

    /// A value that a peer sent, if it is within range.
    #[inline]
    pub fn check(&self, value: i64) -> Result<i32, PacketError> {
        let value = self.wrap(value);
        if value.abs() > self.limit.into() {
            Err(PacketError::Malformed)
        } else {
            Ok(value as i32)
        }
    }

    /// The bits of an absolute value.
    pub fn width(&self) -> u32 {
        (2 * self.limit).ilog2() + 1
    }

    fn quantise(&self, values: &[f64], pose: &mut Pose) -> Result<(), OutOfRange> {
        for (axis, &value) in self.axes.clone().zip(values) {
            let steps = self.wrap(((value / self.step).round() as i32).into());
            if !value.is_finite() || steps.abs() > self.limit.into() {
                return Err(OutOfRange::new(self.name, value));
            }
            pose.0[axis] = steps as i32;
        }
        Ok(())
    }

    fn restore(&self, pose: &Pose) -> DVec3 {
        let mut values = [0.0; 3];
        for (value, &steps) in values.iter_mut().zip(&pose.0[self.axes.clone()]) {
            *value = f64::from(steps) * self.step;
        }
        values.into()
    }
}

/// How one kind's transforms become poses.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Position, rotation, velocity and angular velocity. Those that do not travel have no axes.
    pub(super) parts: [Part; 4],
    rotation: Rotation,
}

impl Layout {
    /// The layout of a kind that has passed [`Kind::check`].
    pub fn new(kind: &Kind) -> Self {
        let lengths = kind.dimensions as usize;
        let angles = match kind.rotation {
            Rotation::None => 0,
            Rotation::Heading => 1,
            Rotation::Full => 3,
        };
        let rates = usize::from(kind.velocities);
        // A whole number of steps in a quarter turn keeps right angles exact.
        let half_turn = 2 * (90.0 / f64::from(kind.rotation_precision_degrees)).round() as i32;
        let length_step = as_written(kind.precision);
        let angle_step = TAU / f64::from(2 * half_turn);
        let reach = ((as_written(kind.range) / length_step).round() as i32).max(1);

        let mut next_axis = 0;
        let mut part = |name, count, step, limit, wraps| {
            next_axis += count;
            Part {
                name,
                axes: next_axis - count..next_axis,
                step,
                limit,
                wraps,
            }
        };
        let parts = [
            part("position", lengths, length_step, reach, false),
            part("rotation", angles, angle_step, half_turn, true),
            part(
                "velocity",
                lengths * rates,
                length_step,
                MAX_RATE_STEPS,
                false,
            ),
            part(
                "rate of turn",
                angles * rates,
                angle_step,
                MAX_RATE_STEPS,
                false,
            ),
        ];
        Self {
            parts,
            rotation: kind.rotation,
        }
    }

    #[inline]
    pub(super) fn axis_count(&self) -> usize {
        self.parts[3].axes.end
    }

    /// The nearest pose. A value out of range is an error, never a wrap.
    pub fn quantise(&self, transform: &Transform) -> Result<Pose, OutOfRange> {
        let [position, rotation, velocity, turn] = &self.parts;
        let (angles, turn_rates) = match self.rotation {
            Rotation::None => ([0.0; 3], [0.0; 3]),
            Rotation::Heading => (
                [transform.heading().into(); 3],
                [transform.angular_velocity.z.into(); 3],
            ),
            Rotation::Full => (
                transform
                    .rotation
                    .as_dquat()
                    .normalize()
                    .to_euler(ANGLE_ORDER)
                    .into(),
                transform.angular_velocity.as_dvec3().to_array(),
            ),
        };
        let mut pose = Pose::default();
        position.quantise(&transform.position.as_dvec3().to_array(), &mut pose)?;
        rotation.quantise(&angles, &mut pose)?;
        velocity.quantise(&transform.velocity.as_dvec3().to_array(), &mut pose)?;
        turn.quantise(&turn_rates, &mut pose)?;
        Ok(pose)
    }

    /// The pose after a predicted step. If the step left the range, that is `before`, at rest.
    pub fn round_step(&self, before: &Pose, after: &Transform) -> Pose {
        self.quantise(after).unwrap_or_else(|_| {
            let [_, _, velocity, _] = &self.parts;
            let mut stopped = *before;
            stopped.0[velocity.axes.start..].fill(0);
            stopped
        })
    }

    /// Writes the parts of a pose that differ from a baseline.
    pub(crate) fn write_difference(&self, writer: &mut BitWriter, baseline: &Pose, pose: &Pose) {
        for part in self.parts.iter().filter(|part| !part.axes.is_empty()) {
            if writer.flag(pose.0[part.axes.clone()] != baseline.0[part.axes.clone()]) {
                for axis in part.axes.clone() {
                    let difference = i64::from(pose.0[axis]) - i64::from(baseline.0[axis]);
                    writer.signed(part.wrap(difference), DIFFERENCE_ORDER);
                }
            }
        }
    }

    /// Reads what [`write_difference`](Self::write_difference) wrote.
    pub(crate) fn read_difference(
        &self,
        reader: &mut BitReader<'_>,
        baseline: &Pose,
    ) -> Result<Pose, PacketError> {
        let mut pose = *baseline;
        for part in self.parts.iter().filter(|part| !part.axes.is_empty()) {
            if reader.flag()? {
                for axis in part.axes.clone() {
                    let difference = reader.signed(DIFFERENCE_ORDER)?;
                    pose.0[axis] = part.check(i64::from(pose.0[axis]) + difference)?;
                }
            }
        }
        Ok(pose)
    }

    /// The transform that a pose stands for.
    pub fn restore(&self, pose: &Pose) -> Transform {
        let [position, angles, velocity, turn] =
            self.parts.each_ref().map(|part| part.restore(pose));
        let (rotation, angular_velocity) = match self.rotation {
            Rotation::None => (Quat::IDENTITY, Vec3::ZERO),
            Rotation::Heading => (
                Quat::from_rotation_z(angles.x as f32),
                Vec3::Z * turn.x as f32,
            ),
            Rotation::Full => (
                DQuat::from_euler(ANGLE_ORDER, angles.x, angles.y, angles.z).as_quat(),
                turn.as_vec3(),
            ),
        };
        Transform {
            position: position.as_vec3(),
            rotation,
            velocity: velocity.as_vec3(),
            angular_velocity,
        }
    }
}

/// The shortest decimal that is this number, so that a million steps of 0.001 make exactly 1,000.
fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}
