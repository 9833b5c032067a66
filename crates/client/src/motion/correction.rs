//! The one stage between an estimate and the screen.

use glam::{Quat, Vec3};
use tickwire_wire::{Drawing, Transform};

use super::arc::turn;
use super::straight;
use crate::Smoothing;

/// A critically damped spring whose frequency is this over a time closes 95% of an error in that
/// time.
const SPRING_SETTLING: f32 = 4.74;
/// The same for a plain exponential fade.
const FADE_SETTLING: f32 = 3.0;
/// Less than this, in metres or radians, counts as no error, so that what comes to rest is drawn
/// exactly.
const SETTLED: f32 = 1e-5;

/// What a [`Correction`] needs to know about one frame.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// Seconds since the last frame.
    pub dt: f32,
    /// The player's choice.
    pub smoothing: Smoothing,
    /// Where the player looks from.
    pub viewer: Option<Vec3>,
}

/// Draws one entity: the estimate moves at once, and the difference from what was drawn fades, or
/// snaps.
///
/// The difference includes velocity, so the drawn path has no corners. A replica uses this for
/// every entity; it is public so that other estimates, such as the lab's baseline, can go through
/// the same stage.
#[derive(Clone, Copy, Debug)]
pub struct Correction {
    drawn: Transform,
    /// The drawn position's true rate of change. `drawn.velocity` is smoothed on its own, for
    /// effects.
    motion: Vec3,
}

impl Correction {
    /// Starts on an estimate, as after a teleport.
    pub fn new(estimate: Transform) -> Self {
        Self {
            drawn: estimate,
            motion: estimate.velocity,
        }
    }

    /// What to draw.
    pub fn drawn(&self) -> Transform {
        self.drawn
    }

    /// Moves on one frame. It returns true if the error was too large to blend, and it jumped.
    pub fn follow(&mut self, estimate: Transform, drawing: &Drawing, frame: Frame) -> bool {
        // Along the new estimate, so that steady motion leaves no error.
        self.follow_from(straight(&estimate, -frame.dt), estimate, drawing, frame)
    }

    /// The same, given where the new estimate has the entity at the last frame. Only the difference
    /// from that fades, so a turn or a bounce since then is drawn at once.
    pub(crate) fn follow_from(
        &mut self,
        earlier: Transform,
        estimate: Transform,
        drawing: &Drawing,
        frame: Frame,
    ) -> bool {
        let Frame {
            dt,
            smoothing,
            viewer,
        } = frame;
        let error = self.drawn.position - earlier.position;
        let distance = viewer.map_or(0.0, |viewer| viewer.distance(estimate.position));
        let threshold = drawing.snap_distance
            + drawing.snap_per_metre * distance
            + drawing.snap_per_speed * estimate.velocity.length();
        if error.length() > threshold {
            *self = Self::new(estimate);
            return true;
        }
        if dt <= 0.0 {
            return false;
        }
        let time = |scale: f32| smoothing.seconds() * scale;
        let (error, error_rate) = spring(
            error,
            self.motion - earlier.velocity,
            time(drawing.position_smoothing),
            dt,
        );
        let step = estimate.position + error - self.drawn.position;
        let (position, motion) = match drawing
            .follow_speed
            .filter(|limit| step.length() > limit * dt)
        {
            Some(limit) => (
                self.drawn.position + step.normalize() * limit * dt,
                step.normalize() * limit,
            ),
            None => (estimate.position + error, estimate.velocity + error_rate),
        };
        let twist = fade(
            turn(earlier.rotation, self.drawn.rotation),
            time(drawing.rotation_smoothing),
            dt,
        );
        let smoothed = |drawn: Vec3, target: Vec3| {
            target + fade(drawn - target, time(drawing.velocity_smoothing), dt)
        };
        self.motion = motion;
        self.drawn = Transform {
            position,
            rotation: Quat::from_scaled_axis(twist) * estimate.rotation,
            velocity: smoothed(self.drawn.velocity, estimate.velocity),
            angular_velocity: smoothed(self.drawn.angular_velocity, estimate.angular_velocity),
        };
        false
    }
}

/// An error and its rate after `dt`, solved exactly so that the frame rate does not matter.
fn spring(error: Vec3, rate: Vec3, time: f32, dt: f32) -> (Vec3, Vec3) {
    if time < 1e-3 || error.length() < SETTLED && rate.length() * time < SETTLED {
        return (Vec3::ZERO, Vec3::ZERO);
    }
    let frequency = SPRING_SETTLING / time;
    let push = (rate + error * frequency) * dt;
    let decay = (-frequency * dt).exp();
    ((error + push) * decay, (rate - push * frequency) * decay)
}

fn fade(error: Vec3, time: f32, dt: f32) -> Vec3 {
    if error.length() < SETTLED {
        Vec3::ZERO
    } else {
        error * (-FADE_SETTLING * dt / time).exp()
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;

    fn frame(dt: f32, viewer: Vec3) -> Frame {
        Frame {
            dt,
            smoothing: Smoothing::SMOOTH,
            viewer: Some(viewer),
        }
    }

    #[test]
    fn an_error_fades_over_the_smoothing_time_at_any_frame_rate() {
        for frames in [12, 24, 96] {
            let mut correction = Correction::new(Transform::at(Vec2::X));
            for _ in 0..frames {
                correction.follow(
                    Transform::default(),
                    &Drawing::default(),
                    frame(0.4 / frames as f32, Vec3::ZERO),
                );
            }
            assert!((correction.drawn().position.x - 0.05).abs() < 0.001);
        }
    }

    #[test]
    fn the_same_error_snaps_near_the_viewer_and_blends_far_from_it() {
        let snaps = |viewer| {
            Correction::new(Transform::at(Vec2::X * 4.0)).follow(
                Transform::default(),
                &Drawing::default(),
                frame(0.01, viewer),
            )
        };
        assert!(snaps(Vec3::Y * 5.0));
        assert!(!snaps(Vec3::Y * 50.0));
    }

    #[test]
    fn the_follow_speed_caps_each_step() {
        let mut drawing = Drawing::default();
        drawing.follow_speed = Some(1.0);
        let mut correction = Correction::new(Transform::at(Vec2::X * 2.0));
        for _ in 0..10 {
            correction.follow(Transform::default(), &drawing, frame(0.1, Vec3::ZERO));
        }
        assert!((correction.drawn().position.x - 1.0).abs() < 0.001);
    }
}
