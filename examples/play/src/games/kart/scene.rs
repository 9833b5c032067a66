//! The track, the karts and their missiles.

use tickwire::client::{Entity, Replica, SeatId};
use tickwire::glam::{Vec2, vec2};
use tickwire_kart::{Course, Effect, Item, Kart, Missile};

use super::{KartView, is_before, position_of, seconds_until};
use crate::canvas::{Canvas, centred, hud_size, rect};
use crate::games::{HUD, View, name_tags, own_state, seconds};
use crate::theme::{self, Color, faded};

/// A kart from above, with its nose towards +x.
pub const HULL: [Vec2; 6] = [
    vec2(1.6, 0.35),
    vec2(0.2, 0.7),
    vec2(-1.3, 0.7),
    vec2(-1.3, -0.7),
    vec2(0.2, -0.7),
    vec2(1.6, -0.35),
];

const FIELD: Color = Color::from_hex(0x16302a);
const TREE: Color = Color::from_hex(0x1c3f34);
const VERGE: Color = Color::from_hex(0x27553f);
const ROAD: Color = Color::from_hex(0x363d4a);
const BARRIER: Color = Color::from_hex(0x8896a8);
const KERBS: [Color; 2] = [Color::from_hex(0xd9dee6), Color::from_hex(0xd9505c)];
/// The road is drawn in slices of about this many metres.
const SLICE: f32 = 3.0;
const TREE_SPACING: f32 = 16.0;

pub fn draw(view: &KartView, world: &Replica<Kart>) {
    let (camera, Some(course)) = (view.camera(), view.cockpit.course()) else {
        return;
    };
    HUD.rect(rect(Vec2::ZERO, hud_size()), FIELD);
    draw_trees(camera, view.focus);
    draw_road(camera, course, view.focus);
    draw_finish_line(camera, course);
    for position in course
        .boxes()
        .filter(|position| camera.sees(*position, 3.0))
    {
        let canvas = camera.of_body(position, (seconds(world) % 100.0) as f32 * 1.5);
        canvas.glow(Vec2::ZERO, 2.4, faded(theme::GOLD, 0.4));
        canvas.rounded(
            centred(Vec2::ZERO, Vec2::splat(1.3 * Course::BOX_RADIUS)),
            0.3,
            theme::GOLD,
        );
    }

    let rivals = world.entities().filter(|kart| !kart.is_own());
    rivals
        .chain(world.own_entity())
        .for_each(|kart| draw_kart(camera, world, kart));
    name_tags(view, world, 34.0);
    if own_state(world).item() == Item::Missile
        && let Some(target) = view.target(world).and_then(|seat| position_of(world, seat))
    {
        camera.ring(target, 3.0, 0.2, theme::DANGER);
    }
    view.missiles
        .iter()
        .for_each(|(shooter, missile)| draw_missile(camera, world, *shooter, missile));
}

/// They give a sense of speed. The road is drawn over any that stand on it.
fn draw_trees(camera: Canvas, focus: Vec2) {
    let middle = (focus / TREE_SPACING).round();
    for cell in (-7..=7).flat_map(|x| (-7..=7).map(move |y| middle + vec2(x as f32, y as f32))) {
        let scatter = Vec2::from_angle(cell.dot(vec2(12.9, 78.2)).sin() * 437.0);
        let at = (cell + scatter * 0.35) * TREE_SPACING;
        if camera.sees(at, 4.0) {
            camera.disc(at, 2.4 + scatter.x, TREE);
        }
    }
}

fn draw_road(camera: Canvas, course: &Course, focus: Vec2) {
    let track = course.track();
    let count = (track.length() / SLICE / 2.0).ceil() as usize * 2;
    let distance = |slice: usize| track.length() * slice as f32 / count as f32;
    let is_seen = |slice: &usize| {
        let point = track.point_at(distance(*slice));
        let reach = point.width_left + point.width_right + SLICE + Course::VERGE;
        point.position.distance(focus) < 200.0 && camera.sees(point.position, reach)
    };
    let ends =
        |slice| [distance(slice), distance(slice + 1)].map(|distance| edges(course, distance));
    let slices: Vec<_> = (0..count)
        .filter(is_seen)
        .map(|slice| (slice, ends(slice)))
        .collect();
    // The point that is some metres outside the first of two edges.
    let outside =
        |[edge, other]: [Vec2; 2], metres: f32| edge + (edge - other).normalize_or_zero() * metres;
    let strips = |ends: [[Vec2; 2]; 2], from: f32, to: f32, colour| {
        for [near, far] in [ends, ends.map(|[left, right]| [right, left])] {
            camera.polygon(
                [
                    outside(near, from),
                    outside(near, to),
                    outside(far, to),
                    outside(far, from),
                ],
                colour,
            );
        }
    };

    // Verges go first, so that where the track crosses itself both roads stay whole.
    for &(_, ends) in &slices {
        strips(ends, 0.0, Course::VERGE + 0.7, VERGE);
        strips(ends, Course::VERGE + 0.7, Course::VERGE + 1.1, BARRIER);
    }
    slices
        .iter()
        .for_each(|&(slice, ends)| strips(ends, 0.0, 0.55, KERBS[slice % 2]));
    for &(slice, [[near_left, near_right], [far_left, far_right]]) in &slices {
        camera.polygon([near_left, far_left, far_right, near_right], ROAD);
        if slice % 2 == 0 {
            camera.line(
                near_left.midpoint(near_right),
                far_left.midpoint(far_right),
                0.16,
                faded(theme::TEXT, 0.2),
            );
        }
    }
}

/// The left and right edges of the road. Its direction is taken over a stretch, which rounds off
/// the track's corners.
fn edges(course: &Course, distance: f32) -> [Vec2; 2] {
    let [behind, point, ahead] =
        [-SLICE, 0.0, SLICE].map(|offset| course.track().point_at(distance + offset));
    let left = (ahead.position - behind.position)
        .normalize_or_zero()
        .perp();
    [
        point.position + left * point.width_left,
        point.position - left * point.width_right,
    ]
}

fn draw_finish_line(camera: Canvas, course: &Course) {
    let [left, right] = edges(course, 0.0);
    let canvas = camera.of_body(left, (right - left).to_angle());
    let squares = left.distance(right).round().clamp(1.0, 64.0);
    let side = left.distance(right) / squares;
    for (column, row) in (0..squares as u8).flat_map(|column| [(column, 0), (column, 1)]) {
        let square = rect(vec2(column.into(), row.into()) * side, Vec2::splat(side));
        canvas.rect(
            square,
            if (column + row) % 2 == 0 {
                theme::TEXT
            } else {
                theme::NIGHT
            },
        );
    }
}

fn draw_kart(camera: Canvas, world: &Replica<Kart>, kart: &Entity<Kart>) {
    let at = kart.transform().xy();
    let colour = theme::player(kart.owner());
    let racer = kart
        .owner()
        .and_then(|seat| world.player(seat))
        .map(|player| player.state)
        .unwrap_or_default();
    let canvas = camera.of_body(at, kart.transform().heading());
    match racer.effect_at(world.now().unwrap_or_default()) {
        Effect::Boosted => canvas.polygon(
            [vec2(-1.3, 0.5), vec2(-4.5, 0.0), vec2(-1.3, -0.5)],
            theme::GOLD,
        ),
        Effect::Slowed => canvas.glow(Vec2::ZERO, 3.5, theme::DANGER),
        Effect::None => {}
    }
    for wheel in [
        vec2(0.9, 0.8),
        vec2(0.9, -0.8),
        vec2(-0.85, 0.85),
        vec2(-0.85, -0.85),
    ] {
        canvas.rounded(centred(wheel, vec2(0.8, 0.45)), 0.15, theme::NIGHT);
    }
    canvas.polygon(HULL, colour);
    canvas.line(vec2(-1.35, 0.9), vec2(-1.35, -0.9), 0.3, colour);
    canvas.disc(
        vec2(-0.25, 0.0),
        0.42,
        if kart.is_own() {
            theme::TEXT
        } else {
            theme::NIGHT
        },
    );
    if is_before(world, racer.shielded_until) {
        canvas.band(
            Vec2::ZERO,
            [
                (1.4, faded(theme::ACCENT, 0.0)),
                (2.5, faded(theme::ACCENT, 0.8)),
            ],
            1.0,
        );
    }
}

/// A missile cannot miss, so it is drawn between the two karts, wherever they now are.
fn draw_missile(camera: Canvas, world: &Replica<Kart>, shooter: SeatId, missile: &Missile) {
    let Some((from, to)) =
        position_of(world, shooter).zip(position_of(world, SeatId(missile.target)))
    else {
        return;
    };
    let [fired, lands] =
        [missile.fired_at, missile.lands_at].map(|instant| seconds_until(world, instant) as f32);
    let canvas = camera.of_body(
        from.lerp(to, (fired / (fired - lands)).clamp(0.0, 1.0)),
        (to - from).to_angle(),
    );
    canvas.polygon(
        [vec2(-0.6, 0.3), vec2(-4.0, 0.0), vec2(-0.6, -0.3)],
        faded(theme::GOLD, 0.7),
    );
    canvas.polygon(
        [vec2(1.0, 0.0), vec2(-0.7, 0.5), vec2(-0.7, -0.5)],
        theme::DANGER,
    );
}
