//! What is drawn over every game. A panel draws itself and reads the pointer in the same call.

mod notices;
mod options;
mod overlay;
mod results;

use tickwire::glam::{Vec2, vec2};
use tickwire::maps::Rect;

pub use self::notices::{announcement, describe, status};
pub use self::options::{Choice, options};
pub use self::overlay::Overlay;
pub use self::results::results;
use crate::canvas::{Align, Canvas, centred, hud_size, rect};
use crate::theme;

/// The gap between a panel and the window's edge.
pub const MARGIN: f32 = 16.0;
/// The height of the strip along the bottom.
pub const FOOTER: f32 = 30.0;
const HUD: Canvas = Canvas::HUD;

pub fn panel(area: Rect) {
    HUD.rounded(
        centred(area.centre(), area.size() + 2.0),
        11.0,
        theme::PANEL_EDGE,
    );
    HUD.rounded(area, 10.0, theme::PANEL);
}

/// A heading and a line under it, above the middle of the window.
pub fn banner(heading: &str, line: &str) {
    let centre = hud_size() * vec2(0.5, 0.26);
    let width =
        (heading.chars().count() as f32 * 18.0).max(line.chars().count() as f32 * 8.5) + 64.0;
    panel(centred(centre, vec2(width, 100.0)));
    HUD.text(
        heading,
        centre - Vec2::Y * 16.0,
        34.0,
        Align::Centre,
        theme::TEXT,
    );
    HUD.text(
        line,
        centre + Vec2::Y * 24.0,
        17.0,
        Align::Centre,
        theme::MUTED,
    );
}

pub fn footer(keys: &str, code: &str, gateway: &str) {
    let size = hud_size();
    let middle = hud_size().y - FOOTER / 2.0;
    HUD.rect(rect(vec2(0.0, size.y - FOOTER), size), theme::PANEL);
    let keys = format!("{keys}  ·  Tab network  ·  Esc options");
    HUD.text(&keys, vec2(MARGIN, middle), 14.0, Align::Left, theme::MUTED);
    let address = format!("Room {code} at {}", gateway.trim_start_matches("http://"));
    HUD.text(
        &address,
        vec2(size.x - MARGIN, middle),
        14.0,
        Align::Right,
        theme::MUTED,
    );
}
