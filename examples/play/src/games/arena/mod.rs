//! Arena: football, seen from above.

mod scene;

use std::cmp::Ordering;

use anyhow::Result;
use tickwire::client::{Entity, Event, Replica, SeatId, Transform};
use tickwire::glam::{Vec2, vec2};
use tickwire_arena::{
    Arena, ArenaBot, Controls, Notice, NoticeKind, PLAYER, Phase, Pitch, Play, Side,
};

use super::{HUD, View, name_of, name_tags, own_state};
use crate::canvas::{Align, Canvas, centred, hud_size};
use crate::effects::{Effects, Mark};
use crate::input::{self, KeyCode};
use crate::panels::{FOOTER, MARGIN, banner, panel};
use crate::theme::{self, Color};

/// The room that the scoreboard takes above the pitch.
const HEADER: f32 = 76.0;
/// The metres that are shown around the pitch, which take in the goals.
const SURROUND: Vec2 = vec2(3.5, 1.0);

#[derive(Default)]
pub struct ArenaView {
    pitch: Pitch,
    last_goal: Notice,
    overlay_width: f32,
}

impl View for ArenaView {
    type Game = Arena;
    type Bot = ArenaBot;

    const NAME: &str = "arena";
    const PLAYER_KIND: &str = PLAYER;
    const KEYS: &str = "W A S D run  ·  hold Space to kick  ·  Shift dash";
    const STATS: &[(&str, &str)] = &[];
    const SCORE: &str = "Goals";

    fn play(&mut self, world: &mut Replica<Arena>, effects: &mut Effects, _: bool) -> Result<()> {
        let controls = Controls {
            run: input::stick(),
            kick: input::held(&[KeyCode::Space]),
            dash: input::tapped(KeyCode::LeftShift) || input::tapped(KeyCode::RightShift),
        };
        // This player's own deeds are shown at once, and others' when the room tells of them.
        for event in world.step(&self.pitch, controls.into()) {
            let Some(own) = world.entity(event.entity).filter(|body| body.is_own()) else {
                continue;
            };
            match event.body {
                Play::Kick => mark(effects, own, NoticeKind::Kick),
                Play::Dash => mark(effects, own, NoticeKind::Dash),
                Play::Touch | Play::Goal(_) => {}
            }
        }
        for event in world.events() {
            let Event::Game { body: notice, .. } = event else {
                continue;
            };
            let is_other =
                |body: &&Entity<Arena>| !body.is_own() && body.owner() == Some(SeatId(notice.seat));
            if notice.kind() == NoticeKind::Goal {
                self.last_goal = *notice;
            } else if let Some(other) = world.entities().find(is_other) {
                mark(effects, other, notice.kind());
            }
        }
        Ok(())
    }

    fn avoid_overlay(&mut self, width: f32) {
        self.overlay_width = width;
    }

    fn camera(&self) -> Canvas {
        let window = hud_size() - vec2(self.overlay_width, HEADER + FOOTER);
        let zoom = (window / 2.0 / (Pitch::HALF_SIZE + SURROUND)).min_element();
        Canvas::camera(
            Vec2::ZERO,
            window / 2.0 + Vec2::Y * HEADER,
            Vec2::splat(zoom),
            0.0,
        )
    }

    fn draw_world(&self, world: &Replica<Arena>) {
        scene::draw(self.camera(), &self.pitch, world);
        name_tags(self, world, 32.0);
    }

    fn draw_ghost(camera: Canvas, entity: &Entity<Arena>, received: Transform) {
        camera.ring(received.xy(), scene::radius_of(entity), 0.06, theme::GHOST);
    }

    fn draw_hud(&self, world: &Replica<Arena>) {
        let board = world.shared();
        let middle = vec2((hud_size().x - self.overlay_width) / 2.0, MARGIN + 26.0);
        panel(centred(middle, vec2(260.0, 52.0)));
        for side in Side::ALL {
            let at = middle - Vec2::X * 88.0 * side.forward();
            HUD.text(
                &board.goals(side).to_string(),
                at,
                34.0,
                Align::Centre,
                colour_of(side),
            );
        }
        let clock = format!("{}:{:02}", board.seconds_left / 60, board.seconds_left % 60);
        HUD.text(&clock, middle, 24.0, Align::Centre, theme::TEXT);

        match board.phase() {
            Phase::Waiting => banner("Warming up", "The match starts when each side has a player"),
            Phase::Goal => {
                let scorer = match self.last_goal.seat {
                    0 => "An own goal".into(),
                    seat => name_of(world, SeatId(seat)) + " scores",
                };
                banner(&format!("Goal for {:?}", self.last_goal.side()), &scorer);
            }
            Phase::Starting | Phase::Playing | Phase::FullTime => {}
        }
    }

    fn verdict(world: &Replica<Arena>) -> Option<String> {
        let board = world.shared();
        let side = own_state(world).side();
        let ours = board.goals(side);
        let theirs = board.goals(side.opponent());
        let outcome = match ours.cmp(&theirs) {
            Ordering::Greater => "You win",
            Ordering::Equal => "A draw",
            Ordering::Less => "You lose",
        };
        (board.phase() == Phase::FullTime).then(|| format!("{outcome}, {ours}–{theirs}"))
    }
}

fn mark(effects: &mut Effects, player: &Entity<Arena>, deed: NoticeKind) {
    let colour = match deed {
        NoticeKind::Kick => theme::TEXT,
        _ => colour_of(player.state().side()),
    };
    effects.mark(player.transform().xy(), Mark::Burst(1.5), colour);
}

fn colour_of(side: Side) -> Color {
    match side {
        Side::Blue => theme::ACCENT,
        Side::Orange => Color::from_hex(0xffa552),
    }
}
