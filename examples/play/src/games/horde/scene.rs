//! The map and the bodies on it.

use tickwire::client::{Entity, Replica};
use tickwire::glam::{Vec2, vec2};
use tickwire::maps::Rect;
use tickwire_horde::{
    Activity, BODY_RADIUS, BOLT, Breed, Horde, REVIVE_DISTANCE, SURVIVOR, ZOMBIE,
};

use super::HordeView;
use crate::canvas::{Canvas, centred, rect};
use crate::games::{View, name_tags, seconds};
use crate::theme::{self, Color, faded};

const FLOOR: Color = Color::from_hex(0x232b36);
const GRID: Color = Color::from_hex(0x29323f);
const WALL: Color = Color::from_hex(0x4b586b);
const WALL_SIDE: Color = Color::from_hex(0x151a22);
/// Night falls between these distances, which hides zombies coming into the area of interest.
const DUSK: f32 = 9.0;
const DARK: f32 = 20.0;

pub fn draw(view: &HordeView, world: &Replica<Horde>) {
    let (camera, Some(level)) = (view.camera(), view.controls.level()) else {
        return;
    };
    draw_floor(camera, level.walls().bounds(), level.walls().cell_size());
    let walls = || {
        view.walls
            .iter()
            .filter(|wall| camera.sees(wall.nearest(view.focus), 1.0))
    };
    walls().for_each(|wall| camera.rect(rect(wall.min + vec2(0.12, 0.2), wall.size()), WALL_SIDE));
    walls().for_each(|wall| camera.rect(*wall, WALL));

    let of_kind = |kind| world.entities().filter(move |entity| entity.kind() == kind);
    for zombie in of_kind(ZOMBIE) {
        draw_zombie(
            camera,
            zombie,
            view.zombies
                .get(&zombie.id())
                .map_or(0.0, |look| look.heading),
        );
    }
    for bolt in of_kind(BOLT).filter(|bolt| seconds(world) < bolt.state().lands_at) {
        let canvas = camera.of_body(
            bolt.transform().xy(),
            bolt.transform().velocity.truncate().to_angle(),
        );
        canvas.line(vec2(-0.9, 0.0), Vec2::ZERO, 0.08, theme::GOLD);
        canvas.polygon(
            [vec2(0.25, 0.0), vec2(-0.1, 0.14), vec2(-0.1, -0.14)],
            theme::TEXT,
        );
    }

    let night = faded(theme::NIGHT, 0.92);
    camera.band(view.focus, [(DUSK, faded(night, 0.0)), (DARK, night)], 1.0);
    camera.band(view.focus, [(DARK, night), (5.0 * DARK, night)], 1.0);
    of_kind(SURVIVOR).for_each(|survivor| draw_survivor(camera, survivor));
    name_tags(view, world, 30.0);
}

fn draw_floor(camera: Canvas, bounds: Rect, cell: f32) {
    // Walls that are not whole tiles make cells too small for a line round each.
    let cell = cell * ((0.5 / cell).ceil() as u32).next_power_of_two() as f32;
    camera.rect(bounds, FLOOR);
    for axis in [Vec2::X, Vec2::Y] {
        for line in 1..(bounds.size().dot(axis) / cell).round() as u32 {
            let from = bounds.min + axis * cell * line as f32;
            camera.line(from, from + bounds.size() * (1.0 - axis), 0.04, GRID);
        }
    }
}

fn draw_zombie(camera: Canvas, zombie: &Entity<Horde>, heading: f32) {
    let body = zombie.state();
    let at = zombie.transform().xy();
    let radius = body.breed().stats().radius;
    let full_health = body.breed().stats().health;
    let skin = Color::from_hex(match body.breed() {
        Breed::Walker => 0x7fb069,
        Breed::Runner => 0xc9d65b,
        Breed::Brute => 0x3f8f6f,
    });
    let (reach, arms) = match body.activity() {
        Activity::Down => return camera.disc(at, radius, faded(skin, 0.2)),
        Activity::Idle => (1.1, skin),
        Activity::Chasing => (1.5, skin),
        Activity::WindingUp => (0.9, theme::DANGER),
        Activity::Striking => (2.1, theme::DANGER),
    };
    if body.activity() == Activity::WindingUp {
        camera.glow(at, radius + 1.0, faded(theme::DANGER, 0.7));
    }
    camera.disc(at + vec2(0.06, 0.1), radius, theme::SHADOW);
    let canvas = camera.of_body(at, heading);
    for side in [-1.0, 1.0] {
        canvas.rounded(
            centred(
                vec2(reach / 2.0, 0.72 * side) * radius,
                vec2(reach, 0.4) * radius,
            ),
            radius,
            arms,
        );
    }
    canvas.disc(Vec2::ZERO, radius, skin);
    canvas.disc(Vec2::X * 0.2 * radius, 0.55 * radius, theme::SHADOW);
    if body.health < full_health {
        let bar = centred(at - Vec2::Y * (radius + 0.3), vec2(2.0 * radius, 0.12));
        camera.bar(bar, body.health as f32 / full_health as f32, theme::DANGER);
    }
}

fn draw_survivor(camera: Canvas, survivor: &Entity<Horde>) {
    let at = survivor.transform().xy();
    let colour = theme::player(survivor.owner());
    if survivor.state().is_down() {
        camera.ring(at, REVIVE_DISTANCE, 0.06, faded(theme::DANGER, 0.6));
        camera.arc(
            at,
            REVIVE_DISTANCE,
            0.16,
            survivor.state().revival_percent as f32 / 100.0,
            theme::GOOD,
        );
        return camera.disc(at, BODY_RADIUS, faded(colour, 0.5));
    }
    let canvas = camera.of_body(at, survivor.transform().heading());
    if survivor.is_own() {
        camera.glow(at, 3.0, faded(colour, 0.22));
    }
    camera.disc(at + vec2(0.06, 0.1), BODY_RADIUS, theme::SHADOW);
    canvas.line(Vec2::ZERO, Vec2::X * 0.9, 0.16, theme::TEXT);
    canvas.disc(Vec2::ZERO, BODY_RADIUS + 0.05, theme::TEXT);
    canvas.disc(Vec2::ZERO, BODY_RADIUS - 0.02, colour);
}
