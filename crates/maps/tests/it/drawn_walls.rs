//! Walls as people draw them: which are taken, and where they end up.

use glam::{Vec2, vec2};
use proptest::prelude::*;
use serde_json::json;
use tickwire_maps::{ErrorKind, Map, Rect, Summary, WallGrid, Walls};

use crate::{assert_refused, seeded, tmx};

const OBJECT_WALLS: &str = include_str!("files/object-walls.tmx");
const COLLIDING_TILES: &str = include_str!("files/colliding-tiles.tmx");
const ANY_SIZE: usize = usize::MAX;

/// Tile 1 is plain. Tile 2 has a shape at its top left, half its width and a quarter of its height.
const TILESET: &str = r#"<tileset firstgid="1" tilewidth="16" tileheight="16">
    <tile id="1"><objectgroup><object width="8" height="4"/></objectgroup></tile></tileset>"#;

fn rect(left: f32, top: f32, right: f32, bottom: f32) -> Rect {
    Rect {
        min: vec2(left, top),
        max: vec2(right, bottom),
    }
}

fn map(body: &str) -> Map {
    Map::parse("a.tmx", tmx(r#"width="8" height="8""#, body)).unwrap()
}

/// A layer with one tile, in cell (2, 3).
fn layer(attributes: &str, gid: u32) -> String {
    let cells: Vec<_> = (0..64)
        .map(|index| if index == 26 { gid } else { 0 }.to_string())
        .collect();
    format!(
        r#"<layer {attributes} width="8" height="8"><data encoding="csv">{}</data></layer>"#,
        cells.join(",")
    )
}

fn grid(map: &Map) -> WallGrid {
    Walls::find(map, None).unwrap().grid(1.0, ANY_SIZE).unwrap()
}

fn taken(map: &Map, layer: Option<&str>) -> Vec<String> {
    Walls::find(map, layer)
        .unwrap()
        .sources()
        .map(ToString::to_string)
        .collect()
}

fn is_solid(grid: &WallGrid, x: f32, y: f32) -> bool {
    grid.is_wall(grid.cell_at(vec2(x, y)))
}

#[test]
fn shapes_in_an_object_layer_are_walls() {
    let map = Map::parse("a.tmx", OBJECT_WALLS).unwrap();
    let walls = grid(&map);
    assert_eq!(walls.rectangles()[0], rect(5.0, 2.0, 6.0, 9.0));
    // The triangle's corners are (12, 8), (16, 8) and (16, 11).
    assert!(is_solid(&walls, 14.0, 9.3) && is_solid(&walls, 15.9, 10.7));
    assert!(
        !is_solid(&walls, 14.0, 9.7)
            && !is_solid(&walls, 14.0, 7.9)
            && !is_solid(&walls, 16.1, 9.0)
    );
    assert_eq!(WallGrid::new(&map, "walls", 1.0).unwrap(), walls);
}

#[test]
fn tiles_with_a_property_or_collision_shapes_are_walls_even_when_their_ground_layer_is_named() {
    let map = Map::parse("a.tmx", COLLIDING_TILES).unwrap();
    for walls in [grid(&map), WallGrid::new(&map, "World", 1.0).unwrap()] {
        assert_eq!(
            walls.rectangles(),
            [rect(5.0, 2.0, 6.0, 9.0), rect(12.0, 9.0, 16.0, 10.0)]
        );
        assert_eq!(walls.cell_size(), 1.0);
    }
}

#[test]
fn a_tiles_shapes_are_flipped_with_it() {
    let (horizontal, vertical, diagonal) = (1 << 31, 1 << 30, 1 << 29);
    for (flags, expected) in [
        (0, rect(2.0, 3.0, 2.5, 3.25)),
        (horizontal, rect(2.5, 3.0, 3.0, 3.25)),
        (vertical, rect(2.0, 3.75, 2.5, 4.0)),
        (diagonal, rect(2.0, 3.0, 2.25, 3.5)),
        // A quarter turn clockwise, and one the other way.
        (diagonal | horizontal, rect(2.75, 3.0, 3.0, 3.5)),
        (diagonal | vertical, rect(2.0, 3.5, 2.25, 4.0)),
    ] {
        let map = map(&format!("{TILESET}{}", layer("", 2 | flags)));
        assert_eq!(grid(&map).rectangles(), [expected], "{flags:x}");
    }
}

#[test]
fn a_large_tile_stands_on_its_cell_unless_it_is_drawn_at_the_grids_size() {
    let walls = |attributes: &str, offset: &str| {
        let tile = r#"<tile id="0"><objectgroup><object y="16" width="16" height="16"/></objectgroup></tile>"#;
        let tileset = format!(
            r#"<tileset firstgid="1" tilewidth="32" tileheight="64" {attributes}>{offset}{tile}</tileset>"#
        );
        grid(&map(&format!("{tileset}{}", layer("", 1)))).rectangles()
    };
    assert_eq!(walls("", ""), [rect(2.0, 1.0, 3.0, 2.0)]);
    assert_eq!(
        walls("", r#"<tileoffset x="-8" y="4"/>"#),
        [rect(1.5, 1.25, 2.5, 2.25)]
    );
    assert_eq!(
        walls(r#"tilerendersize="grid""#, ""),
        [rect(2.0, 3.25, 2.5, 3.5)]
    );
    assert_eq!(
        walls(
            r#"tilerendersize="grid" fillmode="preserve-aspect-fit""#,
            ""
        ),
        [rect(2.25, 3.25, 2.5, 3.5)]
    );
}

#[test]
fn a_tile_objects_shapes_are_scaled_flipped_and_turned_with_it() {
    let walls = |attributes: &str| {
        let object = format!(
            r#"<objectgroup><object x="64" y="64" width="32" height="32" {attributes}/></objectgroup>"#
        );
        grid(&map(&format!("{TILESET}{object}"))).rectangles()
    };
    assert_eq!(walls(r#"gid="2""#), [rect(4.0, 2.0, 5.0, 2.5)]);
    assert_eq!(walls(r#"gid="2147483650""#), [rect(5.0, 2.0, 6.0, 2.5)]);
    assert_eq!(
        walls(r#"gid="2" rotation="90""#),
        [rect(5.5, 4.0, 6.0, 5.0)]
    );
    assert_eq!(
        walls(r#"gid="1" type="Obstacle""#),
        [rect(4.0, 2.0, 6.0, 4.0)]
    );
}

#[test]
fn linked_json_tilesets_and_the_templates_of_their_shapes_count_too() {
    let map = json!({"width": 3, "height": 1, "tilewidth": 16, "tileheight": 16,
        "tilesets": [{"firstgid": 5, "source": "sets/stone.tsj"}],
        "layers": [{"type": "tilelayer", "name": "Ground", "width": 3, "height": 1, "data": [5, 6, 7]}]});
    let tileset = json!({"type": "tileset", "tilewidth": 16, "tileheight": 16, "tiles": [
        {"id": 0, "properties": [{"name": "collides", "type": "bool", "value": true}]},
        {"id": 2, "objectgroup": {"objects": [{"template": "half.tx", "x": 8, "y": 0}]}},
    ]});
    let template = r#"<template><tileset firstgid="1" source="stone.tsj"/><object width="8" height="16"/></template>"#;
    let files = [
        ("sets/stone.tsj", &*tileset.to_string()),
        ("sets/half.tx", template),
    ];
    let map = Map::parse_with("a.tmj", map.to_string(), &files).unwrap();
    assert_eq!(
        grid(&map).rectangles(),
        [rect(0.0, 0.0, 1.0, 1.0), rect(2.5, 0.0, 3.0, 1.0)]
    );
}

#[test]
fn turned_and_curved_shapes_in_a_shifted_group_are_where_they_are_drawn() {
    let walls = grid(&map(
        r#"<group name="Collision" offsetx="16"><objectgroup name="Layer 1" offsety="16">
        <object x="16" y="0" width="32" height="8" rotation="90"/>
        <object x="48" y="32" width="64" height="32"><ellipse/></object>
        <object x="0" y="64"><polyline points="0,0 32,0 32,32"/></object>
        <object x="8" y="48"><point/></object><object x="24" y="48"/></objectgroup></group>"#,
    ));
    assert_eq!(walls.rectangles()[0], rect(1.5, 1.0, 2.0, 3.0));
    assert!(
        is_solid(&walls, 4.2, 4.0) && is_solid(&walls, 6.0, 3.1) && !is_solid(&walls, 4.2, 3.2)
    );
    assert_eq!(walls.cast_ray(vec2(1.5, 3.5), Vec2::Y, 9.0), Some(1.5));
    assert!(!is_solid(&walls, 2.5, 5.5), "a line is not filled");
}

#[test]
fn shapes_widen_an_infinite_map() {
    let body = r#"<objectgroup name="Walls"><object x="-40" y="-16" width="80" height="8"/><object y="32" width="8" height="8"/></objectgroup>"#;
    let walls = grid(&Map::parse("a.tmx", tmx(r#"infinite="1""#, body)).unwrap());
    assert_eq!(walls.bounds(), rect(-3.0, -1.0, 3.0, 3.0));
    assert_eq!(walls.rectangles()[0], rect(-2.5, -1.0, 2.5, -0.5));
}

#[test]
fn a_layer_is_taken_if_its_name_or_class_says_so_and_is_otherwise_a_candidate() {
    for name in [
        "Collisions",
        "collision_layer",
        "Walls 2",
        "SolidTiles",
        "Stone walls",
        "OBSTACLES",
        "Platforms",
    ] {
        assert_eq!(
            taken(&map(&layer(&format!("name='{name}'"), 1)), None),
            [format!("{name:?} (1 tile)")]
        );
    }
    assert_eq!(
        taken(&map(&layer("name='Trees' class='Collider'", 1)), None).len(),
        1
    );
    for name in [
        "Fringe",
        "Wall shadows",
        "No collision",
        "Background walls",
        "Floor and walls",
        "Wallpaper",
    ] {
        let words = format!(
            "a.tmx: nothing is marked as a wall, so set `walls` to the layer that holds them: {name:?} (1 tile)"
        );
        assert_refused(
            Walls::find(&map(&layer(&format!("name='{name}'"), 1)), None),
            ErrorKind::Ambiguous,
            &words,
        );
    }
}

#[test]
fn properties_mark_tiles_objects_and_layers_either_way() {
    for (property, is_wall) in [
        (r#"name="collides" type="bool" value="true""#, true),
        (r#"name="IsSolid" value="True""#, true),
        (r#"name="collision" type="int" value="1""#, true),
        (r#"name="blocked" value="""#, true),
        (r#"name="walkable" type="bool" value="false""#, true),
        (r#"name="type" value="wall""#, true),
        (r#"name="collides" type="bool" value="false""#, false),
        (r#"name="no_collision" type="bool" value="true""#, false),
        (r#"name="collision_group" type="int" value="2""#, false),
    ] {
        let properties = format!("<properties><property {property}/></properties>");
        let square = r#"x="32" y="48" width="16" height="16""#;
        for body in [
            format!(
                r#"<tileset firstgid="1" tilewidth="16" tileheight="16"><tile id="0">{properties}</tile></tileset>{}"#,
                layer("", 1)
            ),
            format!("<objectgroup><object {square}>{properties}</object></objectgroup>"),
            format!("<objectgroup>{properties}<object {square}/></objectgroup>"),
        ] {
            let walls = grid(&map(&format!(r#"<objectgroup name="Walls"/>{body}"#)));
            assert_eq!(
                walls.rectangles(),
                Vec::from_iter(is_wall.then(|| rect(2.0, 3.0, 3.0, 4.0))),
                "{body}"
            );
        }
    }
}

#[test]
fn a_setting_takes_only_the_layers_that_it_names() {
    let map = map(&format!(
        r#"{}<group name="Forest">{}<objectgroup name="Rocks"><object width="4" height="4"/></objectgroup></group>"#,
        layer("name='Walls'", 1),
        layer("name='Trees'", 1)
    ));
    let (trees, rocks) = (r#""Forest/Trees" (1 tile)"#, r#""Forest/Rocks" (1 shape)"#);
    assert_eq!(taken(&map, Some("rocks")), [rocks]);
    assert_eq!(taken(&map, Some("forest")), [trees, rocks]);
    assert_eq!(taken(&map, Some("Rocks, Trees")), [trees, rocks]);
    let advice = r#"no layer named "Roks" (did you mean "Rocks"?); the layers are "Walls", "Forest/Trees", "Forest/Rocks""#;
    assert_refused(
        Walls::find(&map, Some("Trees,Roks")),
        ErrorKind::NoSuchLayer,
        advice,
    );
}

#[test]
fn the_summary_says_what_was_taken_and_how_much_is_solid_or_lists_the_candidates() {
    let summary = |text: &str| Summary::from(&Map::parse("a.tmx", text).unwrap());
    let clear = summary(COLLIDING_TILES);
    assert!(
        clear
            .to_string()
            .ends_with(r#"walls: "World" (11 colliding tiles); 3.9% of the map is solid"#),
        "{clear}"
    );
    let unclear = serde_json::to_value(summary(&OBJECT_WALLS.replace("Walls", "Things"))).unwrap();
    assert_eq!(
        unclear["walls"]["candidates"],
        json!([{"layer": "Things", "what": "shapes", "count": 2}])
    );
    assert_eq!(
        (&unclear["walls"]["taken"], &unclear["walls"]["solid_share"]),
        (&json!([]), &json!(null))
    );
    let near_miss = Summary::from(&map(
        &(layer("name='Walls'", 1) + &layer("name='Wall tops'", 1))
    ));
    assert!(
        near_miss
            .to_string()
            .ends_with(r#"not taken as walls: "Wall tops" (1 tile)"#),
        "{near_miss}"
    );
}

#[test]
fn a_grid_and_boxes_are_made_coarser_to_fit() {
    let map = Map::parse("a.tmx", OBJECT_WALLS).unwrap();
    let walls = Walls::find(&map, None).unwrap();
    assert_eq!(
        [ANY_SIZE, 280 * 16, 280].map(|cells| walls.grid(1.0, cells).unwrap().cell_size()),
        [0.125, 0.25, 1.0]
    );
    assert_eq!(
        [100, 10].map(|most| walls.boxes(1.0, most).unwrap().len()),
        [25, 7]
    );
}

#[test]
fn walls_piled_on_each_other_without_end_are_refused() {
    let zigzag = "0,0 1,65536 ".repeat(2_000);
    let body = format!(
        r#"<objectgroup name="Walls"><object><polyline points="{zigzag}"/></object></objectgroup>"#
    );
    let map = Map::parse("a.tmx", tmx(r#"width="8" height="4096""#, &body)).unwrap();
    assert_refused(
        WallGrid::new(&map, "Walls", 1.0),
        ErrorKind::TooLarge,
        "walls that overlap",
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_line_or_a_sliver_at_any_angle_has_no_holes_and_is_within_a_cell_of_its_place(
        degrees in 0.0..360.0f32, x in 60.0..68.0f32, thickness in 0.0..3.0f32, along in 0.5..2.5f32, is_line: bool,
    ) {
        let shape = if is_line { r#"<polyline points="0,0 48,0"/>"# } else { "" };
        let object = format!(r#"<object x="{x}" y="64" width="48" height="{thickness}" rotation="{degrees}">{shape}</object>"#);
        let walls = grid(&map(&format!(r#"<objectgroup name="Walls">{object}</objectgroup>"#)));
        let direction = Vec2::from_angle(degrees.to_radians());
        let start = vec2(x / 16.0, 4.0) + direction * along - direction.perp();
        let distance = walls.cast_ray(start, direction.perp(), 2.0);
        prop_assert!(distance.is_some_and(|distance| (distance - 1.0).abs() < 0.18), "{distance:?}");
    }
}
