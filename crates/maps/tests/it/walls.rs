use glam::{IVec2, Vec2, ivec2, uvec2, vec2};
use proptest::prelude::*;
use tickwire_maps::{ErrorKind, Map, Rect, WallGrid};

use crate::{KEEP_TMX, assert_refused, seeded, tmx};

fn grid(rows: &[&str]) -> WallGrid {
    let size = uvec2(rows[0].len() as u32, rows.len() as u32);
    WallGrid::from_fn(size, 1.0, |cell| {
        rows[cell.y as usize].as_bytes()[cell.x as usize] == b'#'
    })
    .unwrap()
}

#[test]
fn walls_above_and_left_of_an_infinite_maps_origin_block_where_they_were_painted() {
    let layers = r#"<layer name="Floor"><data encoding="csv">
                      <chunk x="-4" y="-4" width="1" height="1">1</chunk><chunk x="3" y="3" width="1" height="1">1</chunk>
                    </data></layer>
                    <layer name="Walls"><data encoding="csv"><chunk x="-4" y="-2" width="2" height="2">0,1,0,0</chunk></data></layer>"#;
    let map = Map::parse("a.tmx", tmx(r#"infinite="1""#, layers)).unwrap();
    let sent = WallGrid::new(&map, "walls", 2.0).unwrap().to_bytes();
    let walls = WallGrid::from_bytes(&sent).unwrap();

    assert_eq!(
        walls.bounds(),
        Rect {
            min: vec2(-8.0, -8.0),
            max: vec2(8.0, 8.0)
        }
    );
    assert_eq!(
        walls.rectangles(),
        [Rect {
            min: vec2(-6.0, -4.0),
            max: vec2(-4.0, -2.0)
        }]
    );
    assert!(walls.blocks_circle(vec2(-5.0, -3.0), 0.1));
    assert!(!walls.blocks_circle(vec2(5.0, 3.0), 0.1));
    assert_eq!(
        walls.cast_ray(vec2(1.0, -3.0), Vec2::NEG_X, 20.0),
        Some(5.0)
    );
}

#[test]
fn a_shifted_layer_blocks_where_it_is_drawn() {
    let walls = WallGrid::new(&Map::parse("keep.tmx", KEEP_TMX).unwrap(), "Walls", 1.0).unwrap();
    assert_eq!(
        walls.rectangles()[1],
        Rect {
            min: vec2(4.0, 2.0),
            max: vec2(5.0, 3.0)
        }
    );
}

#[test]
fn a_scale_that_makes_no_sense_is_refused() {
    let map = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    for scale in [0.0, -1.0, f32::NAN] {
        assert_refused(
            WallGrid::new(&map, "Walls", scale),
            ErrorKind::Malformed,
            "metres per tile",
        );
    }
}

#[test]
fn a_circle_slides_along_a_wall_without_snagging_on_its_seams() {
    let end = grid(&["......", "######"]).slide_circle(vec2(0.5, 0.5), vec2(4.0, 4.0), 0.4);
    assert!(end.abs_diff_eq(vec2(4.5, 0.6), 0.01), "{end}");
}

#[test]
fn nothing_slips_between_walls_that_touch_at_a_corner() {
    let walls = grid(&[".#", "#."]);
    assert!(!walls.line_of_sight(vec2(0.5, 0.5), vec2(1.5, 1.5)));
    assert_eq!(
        walls.cell_at(walls.slide_circle(vec2(0.5, 0.5), Vec2::ONE, 0.01)),
        IVec2::ZERO
    );
}

#[test]
fn the_largest_open_area_leaves_out_closed_rooms() {
    let area = grid(&[".#..", "#.#.", "###."]).largest_open_area();
    assert_eq!(area, [ivec2(2, 0), ivec2(3, 0), ivec2(3, 1), ivec2(3, 2)]);
    assert_eq!(grid(&["#"]).largest_open_area(), []);
}

#[test]
fn a_block_of_walls_is_one_rectangle() {
    assert_eq!(
        grid(&[".##", ".##", "..."]).rectangles(),
        [Rect {
            min: vec2(1.0, 0.0),
            max: vec2(3.0, 2.0)
        }]
    );
}

#[test]
fn wild_positions_count_as_outside() {
    let (walls, inside) = (grid(&["..", ".."]), Vec2::ONE);
    for wild in [
        Vec2::NAN,
        Vec2::INFINITY,
        Vec2::MAX,
        Vec2::MIN,
        vec2(1.0, f32::NAN),
    ] {
        assert!(walls.blocks_circle(wild, 0.3));
        assert!(!walls.line_of_sight(inside, wild) && !walls.line_of_sight(wild, inside));
        assert!(!walls.circle_can_pass(inside, wild, 0.3));
        assert!(!walls.blocks_circle(walls.slide_circle(inside, wild, 0.3), 0.3));
    }
}

fn any_grid() -> impl Strategy<Value = WallGrid> {
    prop::collection::vec(prop::bool::weighted(0.12), 100).prop_map(|walls| {
        WallGrid::from_fn(uvec2(10, 10), 1.0, |cell| {
            walls[(cell.y * 10 + cell.x) as usize]
        })
        .unwrap()
    })
}

fn any_point() -> impl Strategy<Value = Vec2> {
    (0.0..10.0f32, 0.0..10.0f32).prop_map(Vec2::from)
}

fn along(from: Vec2, to: Vec2) -> impl Iterator<Item = Vec2> {
    (0..=400).map(move |step| from.lerp(to, step as f32 / 400.0))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn rectangles_cover_each_wall_once_and_nothing_else(walls in any_grid()) {
        let rectangles = walls.rectangles();
        for cell in walls.cells() {
            let covers = rectangles.iter().filter(|rectangle| rectangle.contains(walls.centre_of(cell))).count();
            prop_assert_eq!(covers, usize::from(walls.is_wall(cell)));
        }
    }

    #[test]
    fn a_ray_stops_at_the_first_wall(walls in any_grid(), from in any_point(), angle in 0.0..7.0f32) {
        let direction = Vec2::from_angle(angle);
        let distance = walls.cast_ray(from, direction, 99.0).unwrap();
        prop_assert!(walls.blocks_circle(from + direction * distance, 0.001));
        if distance > 0.001 {
            prop_assert!(along(from, from + direction * (distance - 0.001)).all(|point| !walls.is_wall(walls.cell_at(point))));
            prop_assert_eq!(walls.cast_ray(from, direction, distance - 0.001), None);
        }
    }

    #[test]
    fn a_circle_passes_just_when_every_point_of_its_way_is_clear(
        walls in any_grid(), from in any_point(), to in any_point(), radius in 0.1..0.8f32,
    ) {
        let touches = |radius| along(from, to).any(|point| walls.blocks_circle(point, radius));
        if walls.circle_can_pass(from, to, radius) {
            prop_assert!(!touches(radius - 0.001));
        } else {
            prop_assert!(touches(radius + 0.02));
        }
    }

    #[test]
    fn a_sliding_circle_stays_clear(walls in any_grid(), from in any_point(), to in any_point(), radius in 0.1..0.8f32) {
        let end = walls.slide_circle(from, to - from, radius);
        prop_assert!(walls.blocks_circle(from, radius) || !walls.blocks_circle(end, radius));
        prop_assert!(!walls.circle_can_pass(from, to, radius + 0.001) || end.abs_diff_eq(to, 0.001));
    }

    #[test]
    fn a_circle_that_is_clear_is_never_in_an_inflated_wall(walls in any_grid(), at in any_point(), radius in 0.1..2.5f32) {
        prop_assert!(walls.blocks_circle(at, radius) || !walls.inflated(radius).is_wall(walls.cell_at(at)));
    }

    #[test]
    fn the_compact_form_loses_nothing_and_no_part_of_it_will_do(walls in any_grid()) {
        let bytes = walls.to_bytes();
        prop_assert!((0..bytes.len()).step_by(3).all(|end| WallGrid::from_bytes(&bytes[..end]).is_err()));
        prop_assert_eq!(WallGrid::from_bytes(&bytes).unwrap(), walls);
    }
}
