//! A player that is a program.

use tickwire_wire::Schema;

use crate::Replica;

/// The random numbers that a [`Bot`] is handed, so that the lab can repeat a run.
pub type BotRng = rand_chacha::ChaCha8Rng;

/// Plays a game through a [`Replica`], exactly as a person's client would: in the lab, or over real
/// sockets.
pub trait Bot: Send + 'static {
    /// The game's messages.
    type Schema: Schema;

    /// Keys of a mode's table, as TOML, that `tickwire lab` uses where the mode itself does not set
    /// them.
    const LAB_SCENE: &'static str = "";

    /// A new player.
    fn new(rng: &mut BotRng) -> Self;

    /// Plays one frame of `dt` seconds. Events that it does not poll are dropped after the call.
    fn frame(&mut self, replica: &mut Replica<Self::Schema>, dt: f32, rng: &mut BotRng);
}
