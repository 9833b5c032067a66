//! The pitch, the players and the ball.

use tickwire::client::{Entity, Replica};
use tickwire::glam::{Vec2, vec2};
use tickwire_arena::{Arena, BALL, BALL_RADIUS, DASH_COOLDOWN, PLAYER_RADIUS, Pitch, Side};

use super::colour_of;
use crate::canvas::{Canvas, centred};
use crate::theme::{self, Color, faded};

const GRASS: Color = Color::from_hex(0x17402c);
const LINE: Color = Color::new(1.0, 1.0, 1.0, 0.22);
const WALL: Color = Color::from_hex(0x4a586c);
const LINE_WIDTH: f32 = 0.1;

pub fn draw(camera: Canvas, pitch: &Pitch, world: &Replica<Arena>) {
    draw_pitch(camera, pitch);
    for body in world.entities() {
        camera.disc(body.transform().xy() + 0.12, radius_of(body), theme::SHADOW);
    }
    for body in world.entities() {
        let at = body.transform().xy();
        if body.kind() == BALL {
            camera.disc(at, BALL_RADIUS, theme::TEXT);
            continue;
        }
        camera.disc(at, PLAYER_RADIUS, colour_of(body.state().side()));
        if body.is_own() {
            camera.disc(at, 0.2, theme::NIGHT);
            camera.arc(
                at,
                PLAYER_RADIUS + 0.2,
                0.1,
                dash_charge(body, world),
                theme::GOLD,
            );
        }
    }
}

pub fn radius_of(body: &Entity<Arena>) -> f32 {
    if body.kind() == BALL {
        BALL_RADIUS
    } else {
        PLAYER_RADIUS
    }
}

fn draw_pitch(camera: Canvas, pitch: &Pitch) {
    // The outline is not convex, but all of it can be seen from the middle.
    for (from, to) in pitch.walls() {
        camera.polygon([Vec2::ZERO, from, to], GRASS);
    }
    let touch_line = Vec2::Y * Pitch::HALF_SIZE.y;
    camera.line(-touch_line, touch_line, LINE_WIDTH, LINE);
    camera.ring(Vec2::ZERO, 3.0, LINE_WIDTH, LINE);
    for side in Side::ALL {
        let mouth = Pitch::target_of(side.opponent());
        let net = centred(
            mouth - Vec2::X * side.forward() * Pitch::GOAL_DEPTH / 2.0,
            vec2(Pitch::GOAL_DEPTH, 2.0 * Pitch::GOAL_HALF_WIDTH),
        );
        camera.rect(net, faded(colour_of(side), 0.35));
    }
    for (from, to) in pitch.walls() {
        camera.line(from, to, 2.0 * Pitch::WALL_RADIUS, WALL);
        camera.disc(from, Pitch::WALL_RADIUS, WALL);
    }
}

/// From 0 just after a dash, to 1 when the next is ready.
fn dash_charge(own: &Entity<Arena>, world: &Replica<Arena>) -> f32 {
    let tick_rate = world.info().tick_rate;
    let ticks_left = own
        .state()
        .dashes_from
        .saturating_sub(own.drawn_at().tick(tick_rate));
    1.0 - ticks_left as f32 / tick_rate as f32 / DASH_COOLDOWN
}
