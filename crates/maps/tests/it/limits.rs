use std::fs::File;

use tickwire_maps::ErrorKind::{Malformed, TooLarge, Unsupported};
use tickwire_maps::{Map, Track, WallGrid, limits};

use crate::{assert_refused, packed, small_tmx, tmx};

#[test]
fn an_enormous_file_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge");
    File::create(&path)
        .unwrap()
        .set_len(limits::FILE_BYTES as u64 + 1)
        .unwrap();
    assert_refused(Map::load(&path), TooLarge, "too many bytes");
    assert_refused(Track::load(&path), TooLarge, "too many bytes");
}

#[test]
fn a_layer_that_claims_billions_of_cells_is_refused_before_it_is_decoded() {
    let layer = r#"<layer width="4000000000" height="4000000000"><data encoding="base64">not even base64</data></layer>"#;
    assert_refused(
        Map::parse("a", small_tmx(layer)),
        TooLarge,
        "too many cells",
    );
}

#[test]
fn a_compressed_bomb_is_unpacked_no_further_than_its_layer() {
    for compression in ["zlib", "gzip", "zstd"] {
        let mut bomb = packed(&vec![0; 4 << 20], compression);
        // A reader that went on to the end would complain that it is missing.
        bomb.truncate(bomb.len() - 8);
        let layer = format!(
            r#"<layer width="2" height="2"><data encoding="base64" compression="{compression}">{bomb}</data></layer>"#
        );
        let map = small_tmx(&layer);
        let used = allocation_counter::measure(|| {
            assert_refused(
                Map::parse("a", &map),
                Malformed,
                "needs 4 cells, but there are more",
            );
        });
        assert!(used.bytes_max < 1 << 20, "{compression}: {used:?}");
    }
}

#[test]
fn two_far_apart_tiles_load_but_make_no_wall_grid() {
    let chunk = |at: i32| format!(r#"<chunk x="{at}" y="{at}" width="1" height="1">1</chunk>"#);
    let layer = |far| {
        format!(
            r#"<layer name="a"><data encoding="csv">{}{}</data></layer>"#,
            chunk(0),
            chunk(far)
        )
    };
    let map = Map::parse("a", tmx(r#"infinite="1""#, &layer(900_000))).unwrap();
    assert_refused(
        WallGrid::new(&map, "a", 1.0),
        TooLarge,
        "too many cells in the wall grid",
    );
    assert_refused(
        Map::parse("a", tmx(r#"infinite="1""#, &layer(i32::MAX))),
        TooLarge,
        "tiles from the origin",
    );
}

#[test]
fn files_that_include_themselves_are_refused() {
    let map = small_tmx(r#"<objectgroup><object template="loop.tx"/></objectgroup>"#);
    let load = |template| Map::parse_with("a.tmx", &map, &[("loop.tx", template)]);
    assert_refused(
        load(r#"<template><object template="loop.tx"/></template>"#),
        Unsupported,
        "cannot include itself",
    );
    let as_its_tileset =
        r#"<template><tileset firstgid="1" source="loop.tx"/><object/></template>"#;
    assert_refused(
        load(as_its_tileset),
        Malformed,
        "is a Tiled template, not a tileset",
    );
    assert_refused(load(&map), Malformed, "is a Tiled map, not a template");
}

#[test]
fn a_large_template_cannot_be_multiplied_without_end() {
    let template = format!(
        r#"<template><object name="{}"/></template>"#,
        "n".repeat(1 << 20)
    );
    let map = small_tmx(&format!(
        "<objectgroup>{}</objectgroup>",
        r#"<object template="big.tx"/>"#.repeat(10_000)
    ));
    assert_refused(
        Map::parse_with("a", map, &[("big.tx", &template)]),
        TooLarge,
        "bytes of objects and properties",
    );
}

#[test]
fn one_file_under_endless_names_counts_as_many() {
    let objects: String = (0..=limits::LINKED_FILES)
        .map(|n| format!(r#"<object template="{n}/../t.tx"/>"#))
        .collect();
    let map = small_tmx(&format!("<objectgroup>{objects}</objectgroup>"));
    assert_refused(
        Map::parse_with("a", map, &[("t.tx", "<template><object/></template>")]),
        TooLarge,
        "linked files",
    );

    let files = [("t.tsx", r#"<tileset tilewidth="16" tileheight="16"/>"#)];
    let load = |names: usize| {
        let link = |n| format!(r#"<tileset firstgid="1" source="{}/../t.tsx"/>"#, n % names);
        Map::parse_with(
            "a",
            small_tmx(&(0..2 * names).map(link).collect::<String>()),
            &files,
        )
    };
    load(limits::LINKED_FILES).unwrap();
    assert_refused(load(limits::LINKED_FILES + 1), TooLarge, "linked files");
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    let nest = |open: &str, close: &str, depth| open.repeat(depth) + &close.repeat(depth);
    let tmj = |rest: String| {
        format!(r#"{{"width": 1, "height": 1, "tilewidth": 1, "tileheight": 1, {rest}}}"#)
    };
    let groups = |depth| {
        tmj(format!(
            r#""layers": [{}]"#,
            nest(r#"{"type": "group", "layers": ["#, "]}", depth)
        ))
    };
    let lists = |depth| {
        tmj(format!(
            r#""layers": [], "properties": [{{"name": "a", "value": {}}}]"#,
            nest("[", "]", depth)
        ))
    };
    let classes = nest(
        r#"<properties><property name="a" type="class">"#,
        "</property></properties>",
        20_000,
    );

    assert!(Map::parse("a", small_tmx(&nest("<group>", "</group>", limits::DEPTH))).is_ok());
    assert!(Map::parse("a", groups(limits::DEPTH)).is_ok());
    assert_refused(
        Map::parse("a", small_tmx(&nest("<group>", "</group>", 20_000))),
        TooLarge,
        "groups within groups",
    );
    assert_refused(
        Map::parse("a", groups(2_000)),
        TooLarge,
        "groups within groups",
    );
    assert_refused(
        Map::parse("a", small_tmx(&classes)),
        TooLarge,
        "properties within properties",
    );
    assert_refused(
        Map::parse("a", lists(100)),
        TooLarge,
        "properties within properties",
    );
    assert_refused(Map::parse("a", lists(20_000)), Malformed, "recursion limit");
}

#[test]
fn xml_that_is_costly_to_parse_is_refused_but_an_old_doctype_is_not() {
    let entities = format!(
        r#"<!DOCTYPE map [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>{}"#,
        small_tmx("&b;")
    );
    assert_refused(Map::parse("a", entities), Unsupported, "entities");
    let attributes: String = (0..10_000).map(|n| format!(" a{n}='>'")).collect();
    assert_refused(
        Map::parse("a", small_tmx(&format!("<group{attributes}/>"))),
        TooLarge,
        "attributes on one element",
    );
    assert!(
        Map::parse(
            "a",
            format!(r#"<!DOCTYPE map SYSTEM "map.dtd">{}"#, small_tmx(""))
        )
        .is_ok()
    );
}

#[test]
fn a_track_has_limits_on_its_points_rows_and_reach() {
    let point = [0f32, 0.0, 1.0, 1.0].map(f32::to_le_bytes).concat();
    let bytes = [b"TWT1".to_vec(), point.repeat(limits::TRACK_POINTS + 1)].concat();
    assert_refused(Track::from_bytes(&bytes), TooLarge, "too many points");
    assert_refused(
        Track::parse("a", ",".repeat(1 << 20)),
        TooLarge,
        "line 1: too many bytes in one row",
    );
    assert_refused(
        Track::parse("a", "0,0,1,1\n5400000,0,1,1\n0,9,1,1"),
        TooLarge,
        "line 2: too many metres from the origin",
    );
}
