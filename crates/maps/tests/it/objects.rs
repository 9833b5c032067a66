use std::fs;

use glam::{Vec2, vec2};
use tickwire_maps::{ErrorKind, Map, Object, Rect, Shape, Value};

use crate::{KEEP_TMX, assert_refused, small_tmx};

fn objects(tileset: &str, objects: &str) -> Vec<Object> {
    let map = small_tmx(&format!("{tileset}<objectgroup>{objects}</objectgroup>"));
    Map::parse("a.tmx", map)
        .unwrap()
        .objects()
        .cloned()
        .collect()
}

fn cell(x: f32, y: f32) -> Rect {
    Rect {
        min: vec2(x, y),
        max: vec2(x + 1.0, y + 1.0),
    }
}

#[test]
fn a_tile_object_and_a_rectangle_on_one_cell_turn_about_their_own_corners() {
    // Both cover cell (2, 3). The rectangle hangs from its top left corner, and the tile from its
    // bottom left.
    let turned = |degrees: i32| {
        objects(
            r#"<tileset firstgid="1" tilewidth="16" tileheight="16"/>"#,
            &format!(
                r#"<object x="32" y="48" width="16" height="16" rotation="{degrees}"/>
                   <object x="32" y="64" width="16" height="16" rotation="{degrees}" gid="2147483649"/>"#
            ),
        )
    };
    let bounds = |degrees| {
        turned(degrees)
            .iter()
            .map(Object::bounds)
            .collect::<Vec<_>>()
    };
    assert_eq!(bounds(0), [cell(2.0, 3.0), cell(2.0, 3.0)]);
    assert_eq!(bounds(90), [cell(1.0, 3.0), cell(2.0, 4.0)]);
    assert_eq!(bounds(180), [cell(1.0, 2.0), cell(1.0, 4.0)]);
    assert_eq!(bounds(-90), [cell(2.0, 2.0), cell(1.0, 3.0)]);

    let half_diagonal = 0.5f32.sqrt();
    let [rectangle, tile] = &turned(45)[..] else {
        panic!("two objects")
    };
    assert!(
        rectangle
            .centre()
            .abs_diff_eq(vec2(2.0, 3.0 + half_diagonal), 1e-5)
    );
    assert!(
        tile.centre()
            .abs_diff_eq(vec2(2.0 + half_diagonal, 4.0), 1e-5)
    );
}

#[test]
fn a_tileset_sets_its_objects_alignment_offset_and_default_size() {
    let placed = objects(
        r#"<tileset firstgid="1" tilewidth="16" tileheight="16"/>
           <tileset firstgid="5" tilewidth="32" tileheight="32" objectalignment="center"><tileoffset x="16" y="0"/></tileset>"#,
        r#"<object x="64" y="64" gid="4"/><object x="64" y="64" gid="5"/><object x="64" y="64" gid="5" width="16" height="16"/>"#,
    );
    let bounds: Vec<_> = placed.iter().map(Object::bounds).collect();
    assert_eq!(
        bounds,
        [
            cell(4.0, 3.0),
            Rect {
                min: vec2(4.0, 3.0),
                max: vec2(6.0, 5.0)
            },
            cell(4.0, 3.5)
        ]
    );
}

#[test]
fn a_tile_object_takes_its_class_and_properties_from_its_tile() {
    let map = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    let found = map.objects().find(|object| object.is("crate")).unwrap();
    assert_eq!(
        (found.id, found.properties.get("weight")),
        (2, Some(&Value::Number(7.0)))
    );
}

#[test]
fn curved_shapes_fill_their_boxes() {
    let shapes = r#"<object width="64" height="16"><ellipse/></object><object width="64" height="16"><capsule/></object>"#;
    for object in objects("", shapes) {
        let Rect { min, max } = object.bounds();
        assert!(
            min.abs_diff_eq(Vec2::ZERO, 1e-5) && max.abs_diff_eq(vec2(4.0, 1.0), 1e-5),
            "{object:?}"
        );
        assert!(
            object.outline.iter().all(|point| point.length() > 0.2),
            "{object:?} has a square corner"
        );
    }
}

const LINKED: [(&str, &str); 3] = [
    (
        "parts/chest.tx",
        r#"<template><tileset firstgid="1" source="../sets/props.tsj"/>
           <object name="chest" gid="1" width="16" height="16">
             <properties><property name="gold" type="int" value="5"/><property name="locked" type="bool" value="true"/></properties>
           </object></template>"#,
    ),
    (
        "parts/pond.tj",
        r#"{"type": "template", "object": {"type": "water", "ellipse": true, "width": 32, "height": 32}}"#,
    ),
    (
        "sets/props.tsj",
        r#"{"type": "tileset", "tilewidth": 16, "tileheight": 16, "objectalignment": "topleft"}"#,
    ),
];

fn map_with_templates(chest: &str) -> String {
    small_tmx(&format!(
        r#"<tileset firstgid="1" tilewidth="16" tileheight="16"/><objectgroup>
           <object id="1" template="{chest}" x="16" y="16"><properties><property name="gold" type="int" value="9"/></properties></object>
           <object id="2" template="{chest}" x="16" y="16" gid="1" name="box"/>
           <object id="3" template="../parts/pond.tj" width="64"/></objectgroup>"#
    ))
}

#[test]
fn an_object_takes_from_its_template_what_it_does_not_set() {
    let map = Map::parse_with(
        "levels/a.tmx",
        map_with_templates("../parts/chest.tx"),
        &LINKED,
    )
    .unwrap();
    let [chest, changed, pond] = map.layers()[0].objects() else {
        panic!("three objects")
    };
    assert_eq!(
        (chest.name.as_str(), chest.bounds()),
        ("chest", cell(1.0, 1.0))
    );
    assert_eq!(
        chest.properties.get("gold").and_then(Value::as_number),
        Some(9.0)
    );
    assert_eq!(
        chest.properties.get("locked").and_then(Value::as_bool),
        Some(true)
    );
    // Its own tile comes from the map's tileset, which hangs objects from the bottom left.
    assert_eq!(
        (changed.name.as_str(), changed.bounds()),
        ("box", cell(1.0, 0.0))
    );
    assert_eq!(
        (
            pond.class.as_str(),
            &pond.shape,
            pond.bounds().size().round()
        ),
        ("water", &Shape::Ellipse, vec2(4.0, 2.0))
    );
}

#[test]
fn links_on_disk_may_be_spelled_as_on_windows() {
    let folder = tempfile::tempdir().unwrap();
    let map = map_with_templates(r"..\parts\CHEST.TX");
    for (name, text) in LINKED.into_iter().chain([("levels/a.tmx", map.as_str())]) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let embedded = Map::parse_with(
        "levels/a.tmx",
        map_with_templates("../parts/chest.tx"),
        &LINKED,
    )
    .unwrap();
    assert_eq!(
        Map::load(folder.path().join("levels/a.tmx"))
            .unwrap()
            .layers(),
        embedded.layers()
    );
}

#[test]
fn a_missing_file_is_the_fault_of_the_link_and_a_broken_one_its_own() {
    let map = small_tmx(r#"<tileset firstgid="1" source="stone.tsx"/>"#);
    assert_refused(
        Map::parse("a.tmx", &map),
        ErrorKind::Unreadable,
        "a.tmx, line 2: tileset stone.tsx",
    );
    let broken = [("stone.tsx", "\n\n<tileset tilewidth=\"8\"/>")];
    assert_refused(
        Map::parse_with("a.tmx", &map, &broken),
        ErrorKind::Malformed,
        "stone.tsx, line 3: <tileset> lacks tileheight",
    );
}
