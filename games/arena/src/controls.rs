//! What the axes and buttons of an input mean.

use glam::Vec2;
use tickwire_client::PlayerInput;

const KICK: u32 = 1 << 0;
const DASH: u32 = 1 << 1;

/// What a player does in a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// Where to run, and how fast, up to a length of 1.
    pub run: Vec2,
    /// Held: kick the ball as soon as it is in reach. Other clients know what is held, so they
    /// predict the kick too.
    pub kick: bool,
    /// Pressed in this frame: a burst of speed towards `run`.
    pub dash: bool,
}

impl From<Controls> for PlayerInput {
    fn from(controls: Controls) -> Self {
        Self::default()
            .with_stick(0, controls.run)
            .holding(if controls.kick { KICK } else { 0 })
            .pressing(if controls.dash { DASH } else { 0 })
    }
}

impl From<PlayerInput> for Controls {
    fn from(input: PlayerInput) -> Self {
        Self {
            run: input.stick(0),
            kick: input.is_held(KICK),
            dash: input.is_pressed(DASH),
        }
    }
}
