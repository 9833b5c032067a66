//! How a character runs and jumps. Its own client runs this; the server holds the outcome to the
//! same limits.

use glam::Vec2;
use tickwire_maps::Rect;

use crate::Level;
use crate::rule::{HALF_WIDTH_MM, HEIGHT_MM, MM_PER_METRE, millimetres};

pub(crate) const RUN_SPEED: f32 = 7.0;
pub(crate) const JUMP_HEIGHT: f32 = JUMP_SPEED * JUMP_SPEED / (2.0 * GRAVITY);
/// How far a jump can carry before it comes back down to where it started.
pub(crate) const JUMP_LENGTH: f32 = RUN_SPEED * 2.0 * JUMP_SPEED / GRAVITY;
/// How far from the boss or a crystal a character can touch it.
pub(crate) const REACH: f32 = 1.0;

const GRAVITY: f32 = 36.0;
const JUMP_SPEED: f32 = 16.0;
pub(crate) const FALL_SPEED: f32 = 20.0;
/// Feet this far under a platform's top are still on it, since positions from the server are
/// rounded.
pub(crate) const FOOTING: f32 = 0.02;
const LONGEST_STEP: f32 = 1.0 / 60.0;

/// What a player is holding down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// From -1, left, to 1, right.
    pub run: f32,
    /// Jumps from the ground. In a wave, each fresh press is a struggle.
    pub jump: bool,
    /// Drops through the platform underfoot.
    pub drop: bool,
    /// Pushes a crystal in reach the way that the character faces, or else strikes the boss.
    pub act: bool,
}

/// A character's motion, in metres with +y down. It passes through platforms from below and from
/// the side.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Character {
    /// Where it stands.
    pub feet: Vec2,
    /// How fast it is moving.
    pub velocity: Vec2,
    /// Whether it has something underfoot.
    pub is_grounded: bool,
    /// The way that it last ran.
    pub faces_right: bool,
    /// Where it last had something underfoot, until that is taken.
    pub(crate) last_stood: Option<Vec2>,
}

impl Character {
    /// Its width and its height.
    pub const SIZE: Vec2 = Vec2::new(
        (2 * HALF_WIDTH_MM) as f32 / MM_PER_METRE as f32,
        HEIGHT_MM as f32 / MM_PER_METRE as f32,
    );

    /// At rest.
    pub fn at(feet: Vec2) -> Self {
        Self {
            feet,
            velocity: Vec2::ZERO,
            is_grounded: false,
            faces_right: true,
            last_stood: None,
        }
    }

    /// Moves it on by any length of time.
    pub fn advance(&mut self, level: &Level, controls: Controls, seconds: f32) {
        let steps = (seconds / LONGEST_STEP).ceil();
        for _ in 0..steps as u32 {
            self.step(level, controls, seconds / steps);
        }
    }

    /// Whether a character that stands at `feet` can touch `target`.
    pub fn can_reach(feet: Vec2, target: Rect) -> bool {
        gap_to(feet, target) <= REACH
    }

    fn step(&mut self, level: &Level, controls: Controls, dt: f32) {
        let run = if controls.run.is_finite() {
            controls.run.clamp(-1.0, 1.0)
        } else {
            0.0
        };
        if run != 0.0 {
            self.faces_right = run > 0.0;
        }
        let rising_from = if controls.jump && self.is_grounded {
            -JUMP_SPEED
        } else {
            self.velocity.y
        };
        self.velocity = Vec2::new(
            run * RUN_SPEED,
            (rising_from + GRAVITY * dt).min(FALL_SPEED),
        );
        let motion = Vec2::new(self.velocity.x, rising_from.midpoint(self.velocity.y)) * dt;

        let mut next = level.bounds().nearest(self.feet + motion);
        let drops_through = |foothold| controls.drop && can_drop_through(level, foothold, next.x);
        let top = landing(level, self.feet.y, next, drops_through).filter(|_| motion.y >= 0.0);
        self.is_grounded = top.is_some();
        if let Some(top) = top {
            next.y = top;
            self.velocity.y = 0.0;
            self.last_stood = Some(next);
        }
        self.feet = next;
    }
}

/// The top of the first foothold that feet meet as they come down from `from_y` to `to`, apart from
/// those that they pass.
pub(crate) fn landing(
    level: &Level,
    from_y: f32,
    to: Vec2,
    passes: impl Fn(Rect) -> bool,
) -> Option<f32> {
    level
        .footholds()
        .filter(|&foothold| {
            is_over(foothold, to.x) && (from_y - FOOTING..=to.y).contains(&foothold.min.y)
        })
        .filter(|&foothold| !passes(foothold))
        .map(|foothold| foothold.min.y)
        .reduce(f32::min)
}

pub(crate) fn is_over(foothold: Rect, x: f32) -> bool {
    (foothold.min.x..=foothold.max.x).contains(&x)
}

pub(crate) fn can_drop_through(level: &Level, foothold: Rect, x: f32) -> bool {
    level
        .terrain
        .is_open(millimetres(Vec2::new(x, foothold.max.y)))
}

/// How far above its start a jump can be, at any time from `earliest` to `latest` seconds into it.
pub(crate) fn highest_jump(earliest: f32, latest: f32) -> f32 {
    let seconds = (JUMP_SPEED / GRAVITY).clamp(earliest, latest);
    let speeding_up = seconds.min((JUMP_SPEED + FALL_SPEED) / GRAVITY);
    let height = JUMP_SPEED * speeding_up - GRAVITY * speeding_up * speeding_up / 2.0;
    height - FALL_SPEED * (seconds - speeding_up)
}

/// How far the middle of a character is from `target`.
pub(crate) fn gap_to(feet: Vec2, target: Rect) -> f32 {
    let middle = feet - Vec2::Y * Character::SIZE.y / 2.0;
    target.nearest(middle).distance(middle)
}
