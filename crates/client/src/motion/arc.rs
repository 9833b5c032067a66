//! Dead reckoning along an arc.

use glam::{Quat, Vec3};
use tickwire_wire::Transform;

/// Below this speed, in metres a second, the direction of travel is mostly rounding.
const MIN_COURSE_SPEED: f32 = 0.5;
/// Nothing is extrapolated further round a bend than this many radians.
const MAX_BEND: f32 = 1.5;
/// What steers has a driver, who will not stay on one pedal. This is how fast that doubt grows,
/// each second.
const PEDAL_DOUBT: f32 = 3.0;

/// How a velocity is changing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trend {
    /// Along the direction of travel.
    acceleration: f32,
    /// After `t` seconds, only `1 / (1 + doubt * t)` of the change in speed is believed.
    doubt: f32,
    /// The axis about which that direction turns, scaled by radians a second.
    course_rate: Vec3,
}

impl Trend {
    /// The trend at `newest`, given the state `seconds` before it and its kind's `steering`.
    pub fn between(earlier: &Transform, newest: &Transform, seconds: f32, steering: f32) -> Self {
        let from_speed = earlier.velocity.length();
        let speed = newest.velocity.length();
        let acceleration = (speed - from_speed) / seconds;
        let doubt = steering * PEDAL_DOUBT;
        if from_speed.min(speed) < MIN_COURSE_SPEED {
            return Self {
                acceleration,
                doubt,
                course_rate: Vec3::ZERO,
            };
        }
        let axis = earlier.velocity.cross(newest.velocity);
        let bend = axis.length().atan2(earlier.velocity.dot(newest.velocity));
        if bend > MAX_BEND {
            // That was a bounce, and says nothing of what comes next.
            return Self::default();
        }
        // The velocities give the mean rate over the interval, even in a skid. A skid does not
        // last, so the course of what steers will come round to its body's rate of turn. That rate
        // is also fresher, and shows a change of steering within the interval.
        let course = axis.normalize_or_zero() * bend / seconds;
        let is_steady = earlier.angular_velocity == newest.angular_velocity;
        // A steady rate is far finer than the difference of two rounded rotations. Zero may mean
        // that none was given.
        let body = match is_steady && newest.angular_velocity != Vec3::ZERO {
            true => newest.angular_velocity,
            false => turn_rate(earlier.rotation, newest.rotation, seconds),
        };
        let steered = if is_steady {
            Vec3::ZERO
        } else {
            newest.angular_velocity - body
        };
        Self {
            acceleration,
            doubt,
            course_rate: course.lerp(body, steering) + steered,
        }
    }

    /// Where a state will be after `seconds`. Braking stops it, and never reverses it.
    pub fn extrapolate(self, from: &Transform, seconds: f32) -> Transform {
        let (direction, speed) = from.velocity.normalize_and_length();
        let direction = if speed > 0.0 { direction } else { Vec3::ZERO };
        let stopping = -self.acceleration - self.doubt * speed;
        let moving = if stopping > 0.0 {
            seconds.min(speed / stopping)
        } else {
            seconds
        };
        let velocity_at = |time: f32| {
            let bend = (self.course_rate * time).clamp_length_max(MAX_BEND);
            Quat::from_scaled_axis(bend)
                * direction
                * (speed + self.acceleration * time / (1.0 + self.doubt * time.abs()))
        };
        let velocity = velocity_at(moving);
        // Simpson's rule, which is within a centimetre over any arc that is worth predicting.
        let travelled = (from.velocity + 4.0 * velocity_at(moving / 2.0) + velocity) * moving / 6.0;
        Transform {
            position: from.position + travelled,
            rotation: Quat::from_scaled_axis(from.angular_velocity * seconds) * from.rotation,
            velocity,
            angular_velocity: from.angular_velocity,
        }
    }
}

/// The turn from one rotation to another, the short way round, as an axis scaled by its angle.
pub(super) fn turn(from: Quat, to: Quat) -> Vec3 {
    let difference = to * from.inverse();
    if difference.w < 0.0 {
        -difference
    } else {
        difference
    }
    .to_scaled_axis()
}

pub(super) fn turn_rate(from: Quat, to: Quat, seconds: f32) -> Vec3 {
    turn(from, to) / seconds
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;

    #[test]
    fn follows_a_circle_across_the_point_where_angles_wrap() {
        let on_circle = |time: f32| {
            let angle = 1.5 + 0.375 * time;
            let along = Vec2::from_angle(angle).perp();
            Transform::at(Vec2::from_angle(angle) * 100.0)
                .moving(along * 37.5)
                .facing(along.to_angle())
                .turning(0.375)
        };
        let ahead = Trend::between(&on_circle(-0.05), &on_circle(0.0), 0.05, 0.0)
            .extrapolate(&on_circle(0.0), 0.5);
        assert!(ahead.position.distance(on_circle(0.5).position) < 0.01);
        assert!(turn(ahead.rotation, on_circle(0.5).rotation).length() < 0.001);
    }

    #[test]
    fn a_turning_body_bends_the_course_only_of_what_steers() {
        let sliding = |time: f32| {
            Transform::at(Vec2::X * 20.0 * time)
                .moving(Vec2::X * 20.0)
                .facing(time)
                .turning(1.0)
        };
        let swerve = |steering| {
            Trend::between(&sliding(-0.05), &sliding(0.0), 0.05, steering)
                .extrapolate(&sliding(0.0), 0.2)
        };
        assert_eq!(swerve(0.0).position.y, 0.0);
        assert!((swerve(1.0).position.y - 0.4).abs() < 0.01);
    }

    #[test]
    fn braking_ends_in_a_stop() {
        let rolling = |speed: f32| Transform::default().moving(Vec2::X * speed);
        let ahead =
            Trend::between(&rolling(3.0), &rolling(2.0), 0.1, 0.0).extrapolate(&rolling(2.0), 0.7);
        assert!(ahead.position.abs_diff_eq(Vec3::X * 0.2, 1e-4) && ahead.velocity.length() < 1e-4);
    }
}
