//! The options panel. The game goes on behind it, so that a choice can be seen at once.

use tickwire::glam::vec2;
use tickwire::maps::Rect;

use super::{HUD, MARGIN, panel};
use crate::canvas::{Align, hud_size, rect};
use crate::input::{self, KeyCode};
use crate::preferences::{Feel, Preferences};
use crate::theme;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Smoothing(Feel),
    Resume,
    Quit,
}

pub fn options(preferences: Preferences, is_host: bool) -> Option<Choice> {
    // Between the longest roster and the dashboard.
    let corner = vec2(MARGIN, hud_size().y / 2.0 - 61.0);
    let at = |x, y| corner + vec2(x, y);
    panel(rect(corner, vec2(380.0, 276.0)));
    HUD.text("Options", at(20.0, 32.0), 24.0, Align::Left, theme::TEXT);
    HUD.text(
        "How other players move",
        at(20.0, 74.0),
        16.0,
        Align::Left,
        theme::TEXT,
    );
    HUD.text(
        "M switches",
        at(360.0, 74.0),
        14.0,
        Align::Right,
        theme::MUTED,
    );
    let (effect, other) = match preferences.smoothing {
        Feel::Responsive => ("Nearest to the truth. Best on a good link.", Feel::Smooth),
        Feel::Smooth => (
            "Steadier on a bad link, and a little later.",
            Feel::Responsive,
        ),
    };
    HUD.text(effect, at(20.0, 156.0), 15.0, Align::Left, theme::MUTED);
    HUD.text(
        "Your own movement is never smoothed.",
        at(20.0, 178.0),
        15.0,
        Align::Left,
        theme::MUTED,
    );

    let label = |name, feel: Feel| format!("{name}  {} s", feel.preset(is_host).seconds());
    let buttons = [
        (
            at(20.0, 94.0),
            label("Responsive", Feel::Responsive),
            Choice::Smoothing(Feel::Responsive),
        ),
        (
            at(195.0, 94.0),
            label("Smooth", Feel::Smooth),
            Choice::Smoothing(Feel::Smooth),
        ),
        (at(20.0, 216.0), "Resume".into(), Choice::Resume),
        (at(195.0, 216.0), "Quit".into(), Choice::Quit),
    ];
    let mut chosen = input::tapped(KeyCode::M).then_some(Choice::Smoothing(other));
    for (corner, label, choice) in buttons {
        if button(
            rect(corner, vec2(165.0, 40.0)),
            &label,
            choice == Choice::Smoothing(preferences.smoothing),
        ) {
            chosen = Some(choice);
        }
    }
    chosen
}

/// Says whether it was clicked.
fn button(area: Rect, label: &str, is_chosen: bool) -> bool {
    let is_hovered = area.contains(input::pointer());
    HUD.rounded(area, 8.0, theme::TROUGH);
    HUD.rounded(
        area,
        8.0,
        theme::faded(
            theme::ACCENT,
            0.45 * f32::from(is_chosen) + 0.15 * f32::from(is_hovered),
        ),
    );
    HUD.text(label, area.centre(), 16.0, Align::Centre, theme::TEXT);
    is_hovered && input::clicked()
}
