//! What the player must not miss: why they are not playing, and what an admin has announced.

use tickwire::client::net::{EndReason, Status};
use tickwire::glam::{Vec2, vec2};

use super::{HUD, banner, panel};
use crate::canvas::{Align, centred, hud_size};
use crate::play::is_shut_out;
use crate::theme::{self, Color};

/// An admin's text has up to 500 characters, so it is wrapped.
const COLUMNS: usize = 52;
const LINE_HEIGHT: f32 = 26.0;

/// Says why the player is not playing, if they are not.
pub fn status(status: &Status, failure: Option<&str>, setback: Option<EndReason>, gateway: &str) {
    let centre = hud_size() * vec2(0.5, 0.4);
    let ended = |heading: &str, text: &str| {
        let text = format!("{text}\n\nEnter tries again");
        notice(centre, heading, theme::TEXT, text.trim_start());
    };
    match (status, failure, setback) {
        (_, Some(failure), _) => ended("Not in a room", failure),
        (Status::Playing(_), ..) => {}
        _ if is_shut_out(status) => banner(
            "Joining",
            "A match is under way. You will get in when it ends",
        ),
        (Status::Ended(reason), ..) => {
            let (heading, text) = describe(reason);
            ended(heading, &text);
        }
        (Status::Queued { position, .. }, ..) => banner(
            "Finding a match",
            &format!("Place in the queue: {position}"),
        ),
        (Status::Reconnecting, ..) => banner("Reconnecting", "Your seat is held"),
        (.., Some(setback)) => notice(
            centre,
            "Still trying to join",
            theme::TEXT,
            &setback.to_string(),
        ),
        _ => banner("Joining", gateway),
    }
}

/// Below the middle, so that it hides neither the player nor a game's own banner.
pub fn announcement(text: &str) {
    notice(
        hud_size() * vec2(0.5, 0.74),
        "Announcement",
        theme::GOLD,
        text,
    );
}

/// A heading and a text.
pub fn describe(reason: &EndReason) -> (&'static str, String) {
    match reason {
        EndReason::Banned { detail, until, .. } => {
            let end = until
                .as_deref()
                .map(|until| format!("\nThe ban ends on {}", to_the_minute(until)));
            ("You are banned", detail.clone() + &end.unwrap_or_default())
        }
        EndReason::Maintenance(message) => ("Closed for maintenance", message.clone()),
        EndReason::Kicked(text) => ("You were removed from the room", text.clone()),
        EndReason::RoomClosed(text) => ("The room has closed", text.clone()),
        reason => ("Not in a room", reason.to_string()),
    }
}

/// The gateway writes its times in RFC 3339, and in UTC.
fn to_the_minute(time: &str) -> String {
    match (time.get(..10), time.get(11..16)) {
        (Some(date), Some(minute)) => format!("{date} at {minute} UTC"),
        _ => time.into(),
    }
}

fn notice(centre: Vec2, heading: &str, tone: Color, text: &str) {
    let lines = textwrap::wrap(text, COLUMNS);
    let size = vec2(550.0, 84.0 + LINE_HEIGHT * lines.len() as f32);
    let area = centred(centre, size);
    panel(area);
    let mut at = vec2(centre.x, area.min.y + 34.0);
    HUD.text(heading, at, 30.0, Align::Centre, tone);
    at.y += 16.0;
    for line in lines {
        at.y += LINE_HEIGHT;
        HUD.text(&line, at, 19.0, Align::Centre, theme::TEXT);
    }
}
