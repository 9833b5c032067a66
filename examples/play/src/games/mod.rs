//! What the window needs to know of each game.

mod arena;
mod horde;
mod kart;
mod wave;

use anyhow::Result;
use tickwire::client::{Bot, Entity, Player, Replica, Schema, SeatId, Transform};
use tickwire::glam::{Vec2, vec2};

pub use self::arena::ArenaView;
pub use self::horde::HordeView;
pub use self::kart::KartView;
pub use self::wave::WaveView;
use crate::canvas::{Align, Canvas, rect};
use crate::effects::Effects;
use crate::panels::{MARGIN, panel};
use crate::theme;

const HUD: Canvas = Canvas::HUD;
const MAX_NAME_CHARS: usize = 14;

/// Plays one game with the keyboard and the mouse, and draws it.
pub trait View: Default + 'static {
    type Game: Schema;
    type Bot: Bot<Schema = Self::Game>;

    const NAME: &str;
    /// The kind of a player's body. A room without it runs some other game.
    const PLAYER_KIND: &str;
    const KEYS: &str;
    /// The columns of the results: each one's heading and its key in a player's stats, and then the
    /// score's heading.
    const STATS: &[(&str, &str)];
    const SCORE: &str;

    /// Plays one frame. The mouse button is the game's only while `pointer_is_free`.
    fn play(
        &mut self,
        world: &mut Replica<Self::Game>,
        effects: &mut Effects,
        pointer_is_free: bool,
    ) -> Result<()>;

    /// Learns how much of the window's right side the overlay covers. A camera that follows the
    /// player has no need to.
    fn avoid_overlay(&mut self, _width: f32) {}

    /// The coordinates of the world in this frame.
    fn camera(&self) -> Canvas;

    fn draw_world(&self, world: &Replica<Self::Game>);

    /// Outlines an entity at the transform that was last received for it.
    fn draw_ghost(camera: Canvas, entity: &Entity<Self::Game>, received: Transform);

    fn draw_hud(&self, world: &Replica<Self::Game>);

    /// The heading of the last match's results, for as long as they should be shown.
    fn verdict(world: &Replica<Self::Game>) -> Option<String>;
}

pub fn name_of<S: Schema>(world: &Replica<S>, seat: SeatId) -> String {
    world
        .player(seat)
        .map_or_else(|| "Someone".into(), |player| shortened(&player.name))
}

pub fn shortened(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).collect()
}

pub fn lap_time(seconds: f64) -> String {
    let milliseconds = (seconds * 1000.0).round() as u64;
    format!(
        "{}:{:02}.{:03}",
        milliseconds / 60_000,
        milliseconds / 1000 % 60,
        milliseconds % 1000
    )
}

/// This player's state, or the default until the room has sent it.
fn own_state<S: Schema>(world: &Replica<S>) -> S::Player {
    world
        .player(world.seat())
        .map(|player| player.state.clone())
        .unwrap_or_default()
}

/// The room's clock, in seconds.
fn seconds<S: Schema>(world: &Replica<S>) -> f64 {
    world.now().unwrap_or_default().as_seconds()
}

/// The share of a gap that closes in a frame, for something that follows with a lag of so many
/// seconds.
fn easing(dt: f32, lag: f32) -> f32 {
    1.0 - (-dt / lag).exp()
}

/// Draws each other player's name some way above their body, and higher if a name is already there.
fn name_tags<V: View>(view: &V, world: &Replica<V::Game>, height: f32) {
    const TAG: Vec2 = vec2(44.0, 15.0);
    let mut taken: Vec<Vec2> = Vec::new();
    for body in world
        .entities()
        .filter(|entity| entity.kind() == V::PLAYER_KIND && !entity.is_own())
    {
        let Some(seat) = body.owner() else { continue };
        let mut at = view.camera().to_hud(body.transform().xy()) - Vec2::Y * height;
        // From the lowest up, so that one pass clears them all.
        taken.sort_by(|a, b| b.y.total_cmp(&a.y));
        for other in &taken {
            if (at - *other).abs().cmplt(TAG).all() {
                at.y = other.y - TAG.y;
            }
        }
        taken.push(at);
        let name = name_of(world, seat);
        HUD.text(&name, at + 1.0, 14.0, Align::Centre, theme::NIGHT);
        HUD.text(&name, at, 14.0, Align::Centre, theme::player(Some(seat)));
    }
}

/// The panel at the top left: a heading, a line under it, and the players. `detail` draws leftwards
/// from a row's end.
fn roster<P>(
    heading: &str,
    line: &str,
    players: Vec<&Player<P>>,
    detail: impl Fn(&Player<P>, Vec2),
) {
    const WIDTH: f32 = 236.0;
    const MAX_ROWS: usize = 8;
    let at = |x, y| Vec2::splat(MARGIN) + vec2(x, y);
    panel(rect(
        at(0.0, 0.0),
        vec2(WIDTH, 84.0 + 23.0 * players.len().min(MAX_ROWS) as f32),
    ));
    HUD.text(heading, at(16.0, 28.0), 26.0, Align::Left, theme::TEXT);
    HUD.text(line, at(16.0, 55.0), 15.0, Align::Left, theme::MUTED);
    for (row, player) in players.into_iter().take(MAX_ROWS).enumerate() {
        let y = 85.0 + 23.0 * row as f32;
        let colour = theme::faded(theme::TEXT, if player.connected { 1.0 } else { 0.4 });
        HUD.disc(at(21.0, y), 5.0, theme::player(Some(player.seat)));
        HUD.text(
            &shortened(&player.name),
            at(34.0, y),
            15.0,
            Align::Left,
            colour,
        );
        detail(player, at(WIDTH - 16.0, y));
    }
}
