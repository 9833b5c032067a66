//! What a player does in one tick of a predicted game.

use glam::Vec2;

const STEPS_PER_UNIT: f32 = i16::MAX as f32;

/// One player's controls for one tick: axes, held buttons and presses. The game decides what each
/// means.
///
/// It holds exactly what travels, so a client predicts from the same values that the room gets. No
/// client can send an axis that is out of range or not finite.
///
/// ```
/// use tickwire_wire::PlayerInput;
/// use tickwire_wire::glam::Vec2;
///
/// const JUMP: u32 = 1 << 0;
/// const SPRINT: u32 = 1 << 1;
///
/// let input = PlayerInput::default().with_stick(0, Vec2::new(5.0, f32::NAN)).pressing(JUMP);
/// assert_eq!(input.stick(0), Vec2::X);
/// assert!(input.is_pressed(JUMP) && !input.is_held(SPRINT));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "user command")]
pub struct PlayerInput {
    /// Each axis in steps of 1/32,767. Read them with [`axis`](Self::axis).
    #[doc(hidden)]
    pub steps: [i16; Self::AXES],
    /// One bit for each button that is down. If an input is late, the room keeps these and the axes
    /// from the one before.
    pub held: u32,
    /// One bit for each button that was pressed for this tick. A press acts once, even if it is late.
    pub pressed: u32,
}

impl PlayerInput {
    /// How many axes there are.
    pub const AXES: usize = 8;

    /// An axis, from -1 to 1. One that does not exist is 0.
    pub fn axis(&self, index: usize) -> f32 {
        let steps = self.steps.get(index).copied().unwrap_or(0);
        (f32::from(steps) / STEPS_PER_UNIT).max(-1.0)
    }

    /// Axes `first` and `first + 1`, no longer than 1, so that a diagonal is no faster.
    pub fn stick(&self, first: usize) -> Vec2 {
        Vec2::new(self.axis(first), self.axis(first + 1)).clamp_length_max(1.0)
    }

    /// Whether any of these buttons is down.
    pub fn is_held(&self, buttons: u32) -> bool {
        self.held & buttons != 0
    }

    /// Whether any of these buttons was pressed for this tick.
    pub fn is_pressed(&self, buttons: u32) -> bool {
        self.pressed & buttons != 0
    }

    /// Sets an axis, clamped to -1 to 1. NaN is 0.
    ///
    /// # Panics
    ///
    /// If `index` is not below [`AXES`](Self::AXES).
    pub fn with_axis(mut self, index: usize, value: f32) -> Self {
        self.steps[index] = (value.clamp(-1.0, 1.0) * STEPS_PER_UNIT).round() as i16;
        self
    }

    /// Sets axes `first` and `first + 1`, as [`with_axis`](Self::with_axis) does.
    pub fn with_stick(self, first: usize, stick: Vec2) -> Self {
        self.with_axis(first, stick.x).with_axis(first + 1, stick.y)
    }

    /// Holds these buttons too.
    pub fn holding(mut self, buttons: u32) -> Self {
        self.held |= buttons;
        self
    }

    /// Presses these buttons too.
    pub fn pressing(mut self, buttons: u32) -> Self {
        self.pressed |= buttons;
        self
    }

    /// The part that lasts: the axes and the held buttons.
    pub fn without_presses(self) -> Self {
        Self { pressed: 0, ..self }
    }
}
