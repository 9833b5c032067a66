//! The level, the water and the characters.

use tickwire::client::{Entity, Replica};
use tickwire::glam::{Vec2, vec2};
use tickwire::maps::Rect;
use tickwire_wave::messages::Pose;
use tickwire_wave::rule::{Condition, Gate, Segment, metres};
use tickwire_wave::{Character, Level, Wave};

use super::{WaveView, is_stunned};
use crate::canvas::{Canvas, centred, hud_size, rect};
use crate::games::{HUD, View, name_tags, seconds};
use crate::theme::{self, Color, faded};

const DEEP: Color = Color::from_hex(0x1d2a44);
const STONE: Color = Color::from_hex(0x39455c);
const LEDGE: Color = Color::from_hex(0x7686a3);
const WATER: Color = Color::from_hex(0x2f8fe8);
const FOAM: Color = Color::from_hex(0xa8e0ff);
const CRYSTAL: Color = Color::from_hex(0x7ff0dd);
const PASSAGE: Color = Color::from_hex(0xb69cff);
const BOSS: Color = Color::from_hex(0xb8405e);

pub fn draw(view: &WaveView, world: &Replica<Wave>) {
    let (camera, Some(level)) = (view.camera(), view.client.level()) else {
        return;
    };
    let time = (seconds(world) % 3_600.0) as f32;
    HUD.gradient(rect(Vec2::ZERO, hud_size()), theme::NIGHT, DEEP);
    draw_pillars(camera, level.bounds());
    level
        .terrain
        .gates
        .iter()
        .for_each(|gate| draw_gate(camera, gate));
    for source in &level.terrain.sources {
        camera.glow(metres(source.position), 1.5, faded(WATER, 0.8));
    }
    draw_boss(
        camera,
        level.boss.rect(),
        is_stunned(world),
        view.flinch,
        time,
    );
    view.client
        .drawn_waves(world)
        .iter()
        .for_each(|segments| draw_water(camera, segments, time));
    draw_platforms(camera, level);
    view.client
        .drawn_crystals(world)
        .into_iter()
        .for_each(|crystal| draw_crystal(camera, crystal));

    for other in world.entities().filter(|entity| !entity.is_own()) {
        draw_character(
            camera,
            other,
            other.state().pose(),
            other.transform().velocity.x.clamp(-1.0, 1.0),
            time,
        );
    }
    name_tags(view, world, view.zoom * (Character::SIZE.y + 0.5));
    if let Some((own, character)) = world.own_entity().zip(view.client.character()) {
        // The room hears of a catch a round trip after this client has judged it.
        let pose = match view.client.condition() {
            _ if own.state().pose() == Pose::Down => Pose::Down,
            Condition::Free => Pose::Free,
            Condition::Swept { .. } => Pose::Swept,
            Condition::Invincible { .. } => Pose::Invincible,
        };
        draw_character(
            camera,
            own,
            pose,
            if character.faces_right { 1.0 } else { -1.0 },
            time,
        );
        let tip = character.feet - Vec2::Y * (Character::SIZE.y + 0.25);
        camera.polygon(
            [tip, tip + vec2(-0.25, -0.35), tip + vec2(0.25, -0.35)],
            theme::TEXT,
        );
    }
}

pub fn body_at(feet: Vec2) -> Rect {
    centred(feet - Vec2::Y * Character::SIZE.y / 2.0, Character::SIZE)
}

fn draw_pillars(camera: Canvas, bounds: Rect) {
    for bay in 0..(bounds.size().x / 8.0) as u32 {
        let arch = Rect {
            min: bounds.min + vec2(8.0 * bay as f32 + 1.0, 0.0),
            max: bounds.max + 3.0,
        };
        camera.rounded(
            rect(arch.min, arch.size().with_x(6.0)),
            3.0,
            faded(theme::NIGHT, 0.3),
        );
    }
}

fn draw_platforms(camera: Canvas, level: &Level) {
    for platform in level
        .terrain
        .platforms
        .iter()
        .map(|platform| platform.rect())
    {
        camera.gradient(platform, STONE, faded(STONE, 0.75));
        camera.rect(rect(platform.min, platform.size().with_y(0.12)), LEDGE);
    }
    for notch in level
        .crystals
        .iter()
        .flat_map(|crystal| &crystal.notches)
        .map(|notch| notch.rect())
    {
        camera.rect(
            rect(notch.min.with_y(notch.max.y), notch.size().with_y(0.12)),
            CRYSTAL,
        );
    }
}

/// A gate that seals waves away is gold. One that lets them out again has the colour of its exit.
fn draw_gate(camera: Canvas, gate: &Gate) {
    let (area, colour) = (
        gate.area.rect(),
        if gate.exit.is_some() {
            PASSAGE
        } else {
            theme::GOLD
        },
    );
    camera.glow(area.centre(), area.size().length(), faded(colour, 0.3));
    camera.gradient(area, faded(colour, 0.1), faded(colour, 0.7));
    camera.outline(&area.corners(), 0.12, colour);
    if let Some(exit) = gate.exit {
        camera.glow(metres(exit.position), 1.8, faded(colour, 0.5));
        camera.ring(metres(exit.position), 0.6, 0.12, colour);
    }
}

/// The ripples are only drawn: the rule knows each segment as a point.
fn draw_water(camera: Canvas, segments: &[Segment], time: f32) {
    for (colour, lift) in [(FOAM, 0.07), (WATER, 0.0)] {
        for (index, segment) in segments.iter().enumerate() {
            let taper = (index.min(segments.len() - 1 - index) as f32 / 6.0 + 0.4).min(1.0);
            let radius = taper * (0.33 + 0.06 * (index as f32 * 0.35 - time * 7.0).sin());
            camera.disc(
                metres(segment.position) - Vec2::Y * 0.08,
                radius + lift,
                colour,
            );
        }
    }
}

fn draw_crystal(camera: Canvas, area: Rect) {
    let middle = area.centre();
    let half = area.size() / 2.0;
    let [top, right, bottom, left] =
        [Vec2::NEG_Y, Vec2::X, Vec2::Y, Vec2::NEG_X].map(|way| middle + way * half * 1.1);
    camera.glow(middle, 1.6, faded(CRYSTAL, 0.35));
    camera.polygon([top, right, bottom, left], CRYSTAL);
    camera.polygon([top, right, bottom], theme::SHADOW);
}

fn draw_boss(camera: Canvas, area: Rect, is_stunned: bool, flinch: f32, time: f32) {
    let area = Rect {
        min: area.min + Vec2::Y * 0.08 * (2.0 * time).sin(),
        ..area
    };
    let at = |x, y| area.min + area.size() * vec2(x, y);
    camera.glow(
        area.centre(),
        area.size().length(),
        faded(if is_stunned { theme::GOLD } else { BOSS }, 0.35),
    );
    camera.polygon([at(0.08, 0.2), at(0.02, -0.18), at(0.35, 0.05)], BOSS);
    camera.polygon([at(0.92, 0.2), at(0.98, -0.18), at(0.65, 0.05)], BOSS);
    camera.rounded(area, 0.3 * area.size().x, BOSS);
    camera.rounded(area, 0.3 * area.size().x, faded(theme::TEXT, 0.35 * flinch));
    for (outer, inner) in [(0.16, 0.42), (0.84, 0.58)] {
        match is_stunned {
            true => camera.line(at(outer, 0.32), at(inner, 0.32), 0.1, theme::GOLD),
            false => camera.polygon(
                [
                    at(outer, 0.22),
                    at(inner, 0.34),
                    at(outer.midpoint(inner), 0.38),
                ],
                theme::GOLD,
            ),
        }
    }
    camera.rounded(
        Rect {
            min: at(0.25, 0.52),
            max: at(0.75, 0.62),
        },
        1.0,
        theme::NIGHT,
    );
}

/// `gaze` is from -1, left, to 1, right.
fn draw_character(camera: Canvas, entity: &Entity<Wave>, pose: Pose, gaze: f32, time: f32) {
    let (opacity, tilt) = match pose {
        Pose::Free => (1.0, 0.0),
        Pose::Swept => (1.0, 0.5 * (9.0 * time).sin()),
        Pose::Invincible => (0.65 + 0.25 * (16.0 * time).sin(), 0.0),
        Pose::Down => (0.25, 0.0),
    };
    let canvas = camera.of_body(body_at(entity.transform().xy()).centre(), tilt);
    canvas.rounded(
        centred(Vec2::ZERO, Character::SIZE),
        0.22,
        faded(theme::player(entity.owner()), opacity),
    );
    for eye in [-0.11, 0.11] {
        canvas.disc(vec2(eye + 0.09 * gaze, -0.28), 0.06, theme::NIGHT);
    }
}
