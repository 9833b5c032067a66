use glam::{IVec2, ivec2, uvec2, vec2};
use serde_json::json;
use tickwire_maps::{ErrorKind, Map, Summary, Track, Value};

use crate::{
    KEEP_TMJ, KEEP_TMX, PADDOCK_CSV, assert_refused, packed, small_tmx, tmx, ways_to_save,
};

fn tiles(map: &Map, layer: &str) -> Vec<(IVec2, u32)> {
    map.tile_layer(layer)
        .unwrap()
        .tiles()
        .map(|(cell, tile)| (cell, tile.id))
        .collect()
}

#[test]
fn tmx_and_tmj_give_the_same_map_however_they_are_saved() {
    let clean = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    for (way, bytes) in [KEEP_TMX, KEEP_TMJ].into_iter().flat_map(ways_to_save) {
        let map = Map::parse("keep", bytes).unwrap_or_else(|error| panic!("{way}: {error}"));
        assert_eq!(
            (map.layers(), map.properties()),
            (clean.layers(), clean.properties()),
            "{way}"
        );
    }
}

#[test]
fn a_windows_code_page_spoils_only_its_own_letters_and_is_refused_in_a_layers_name() {
    let latin_1 = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let clean = Map::parse("keep", KEEP_TMX).unwrap();
    assert_eq!(
        Map::parse("keep", latin_1(KEEP_TMX)).unwrap().layers(),
        clean.layers()
    );
    let misspelt = latin_1(&KEEP_TMX.replace("Ground", "Décor"));
    assert_refused(
        Map::parse("keep", misspelt),
        ErrorKind::Malformed,
        "save it as UTF-8",
    );
    let unmarked: Vec<_> = KEEP_TMX.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(
        Map::parse("keep", unmarked),
        ErrorKind::Malformed,
        "save it as UTF-8",
    );

    let titled = latin_1(&format!("Circuit de l'été\n{PADDOCK_CSV}"));
    assert_eq!(
        Track::parse("paddock", titled),
        Track::parse("paddock", PADDOCK_CSV)
    );
}

#[test]
fn the_summary_counts_painted_cells_and_objects_within_groups() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("KEEP.TMJ");
    std::fs::write(&path, KEEP_TMJ).unwrap();
    assert!(Summary::recognises(&path));
    assert_eq!(
        serde_json::to_value(Summary::of_file(&path).unwrap()).unwrap(),
        json!({
            "kind": "map", "width": 4, "height": 3, "infinite": false, "objects": 4,
            "layers": [{"name": "Ground", "tiles": 11}, {"name": "Walls", "tiles": 5}],
            "walls": {"taken": [{"layer": "Keep/Walls", "what": "tiles", "count": 5}], "solid_share": 0.4167, "candidates": []},
        })
    );
}

#[test]
fn every_encoding_gives_the_same_cells_in_both_formats() {
    let expected = [(ivec2(0, 0), 5), (ivec2(1, 1), 300)];
    let bytes: Vec<u8> = [5u32, 0, 0, 300]
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect();
    let mut xml = vec![
        r#"<data><tile gid="5"/><tile/><tile gid="0"/><tile gid="300"/></data>"#.to_owned(),
        "<data encoding=\"csv\">5,0,<!-- second row -->\n0,300</data>".to_owned(),
    ];
    for compression in ["", "zlib", "gzip", "zstd"] {
        let data = packed(&bytes, compression);
        xml.push(format!(
            "<data encoding=\"base64\" compression=\"{compression}\">\n {data}\n</data>"
        ));
        let map = json!({"width": 2, "height": 2, "tilewidth": 8, "tileheight": 8, "layers": [{
            "type": "tilelayer", "name": "a", "width": 2, "height": 2,
            "encoding": "base64", "compression": compression, "data": data,
        }]});
        assert_eq!(
            tiles(&Map::parse("a.tmj", map.to_string()).unwrap(), "a"),
            expected,
            "{compression}"
        );
    }
    for data in xml {
        let map = Map::parse(
            "a.tmx",
            small_tmx(&format!(
                r#"<layer name="a" width="2" height="2">{data}</layer>"#
            )),
        );
        assert_eq!(tiles(&map.unwrap(), "a"), expected, "{data}");
    }
}

#[test]
fn flipped_tiles_keep_their_number() {
    let map = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    let flips: Vec<_> = (map.tile_layer("Walls").unwrap().tiles().take(4))
        .map(|(_, tile)| {
            (
                tile.id,
                tile.flipped_horizontally,
                tile.flipped_vertically,
                tile.flipped_diagonally,
            )
        })
        .collect();
    assert_eq!(
        flips,
        [
            (2, false, false, false),
            (2, true, false, false),
            (2, false, true, false),
            (2, false, false, true)
        ]
    );
}

#[test]
fn groups_pass_on_their_offset_and_visibility() {
    let map = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    let layers: Vec<_> = map
        .layers()
        .iter()
        .map(|layer| (layer.path.as_str(), layer.visible, layer.offset))
        .collect();
    assert_eq!(
        layers,
        [
            ("Ground", true, vec2(0.0, 0.0)),
            ("Keep/Walls", false, vec2(1.0, 0.0)),
            ("Keep/Things", false, vec2(1.0, 0.5))
        ]
    );
    assert_eq!(map.objects().next().unwrap().centre(), vec2(1.5, 1.5));
}

#[test]
fn properties_keep_their_types() {
    let map = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    assert_eq!(
        map.properties().get("SPEED").and_then(Value::as_number),
        Some(2.5)
    );
    assert_eq!(
        map.properties().get("title").and_then(Value::as_text),
        Some("Café keep")
    );
    let start = &map
        .objects()
        .find(|object| object.is("spawn"))
        .unwrap()
        .properties;
    assert_eq!(start.get("next"), Some(&Value::Object(2)));
    assert_eq!(
        start.get("route"),
        Some(&Value::List(vec![
            Value::Number(4.0),
            Value::Text("north".into())
        ]))
    );
    assert_eq!(
        start.get("loot"),
        Some(&Value::Class(
            [("rare".to_owned(), Value::Bool(true))]
                .into_iter()
                .collect()
        ))
    );
}

#[test]
fn an_infinite_json_map_reaches_as_far_as_it_is_painted() {
    let chunk = |x, y, data| json!({"x": x, "y": y, "width": 2, "height": 1, "data": data});
    let map = json!({"infinite": true, "width": 30, "height": 20, "tilewidth": 8, "tileheight": 8, "layers": [
        {"type": "tilelayer", "name": "a", "chunks": [chunk(-16, -4, [0, 7]), chunk(2, 3, [8, 0])]},
    ]});
    let map = Map::parse("a.tmj", map.to_string()).unwrap();
    assert_eq!(tiles(&map, "a"), [(ivec2(-15, -4), 7), (ivec2(2, 3), 8)]);
    assert_eq!(map.extent(), (ivec2(-15, -4), uvec2(18, 8)));
}

#[test]
fn an_infinite_map_may_have_an_unpainted_layer() {
    let map = tmx(
        r#"infinite="1""#,
        r#"<layer name="a" width="9" height="9"><data encoding="csv"/></layer>"#,
    );
    assert_eq!(tiles(&Map::parse("a.tmx", map).unwrap(), "a"), []);
}

#[test]
fn other_orientations_are_named() {
    for orientation in ["isometric", "staggered", "hexagonal", "oblique"] {
        for text in [KEEP_TMX, KEEP_TMJ] {
            let words = format!("keep, line 2: the map's orientation is \"{orientation}\"");
            assert_refused(
                Map::parse("keep", text.replace("orthogonal", orientation)),
                ErrorKind::Unsupported,
                &words,
            );
        }
    }
}

#[test]
fn a_layer_is_found_in_any_letter_case_or_the_choices_are_listed() {
    let map = Map::parse("keep.tmx", KEEP_TMX).unwrap();
    for name in ["WALLS", " walls", "keep/walls"] {
        assert_eq!(map.tile_layer(name).unwrap().path, "Keep/Walls");
    }
    let advice = r#"(did you mean "Walls"?); the tile layers are "Ground", "Keep/Walls""#;
    assert_refused(map.tile_layer("wals"), ErrorKind::NoSuchLayer, advice);
    assert_refused(
        map.tile_layer("things"),
        ErrorKind::NoSuchLayer,
        "only an object layer",
    );

    let twins = Map::parse("keep.tmx", KEEP_TMX.replace("Ground", "WALLS")).unwrap();
    assert_eq!(twins.tile_layer("WALLS").unwrap().path, "WALLS");
    assert_refused(
        twins.tile_layer("walls"),
        ErrorKind::Ambiguous,
        r#"any of the layers "WALLS", "Keep/Walls""#,
    );
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let cases = [
        (
            KEEP_TMX,
            "0,0,0,2\n",
            "0,0,2\n",
            r#"line 21: layer "Walls": 4 by 3 needs 12 cells, but there are 11"#,
        ),
        (
            KEEP_TMX,
            "0,0,0,2\n",
            "0,0,x,2\n",
            r#"line 21: layer "Walls": cell 11 is "x""#,
        ),
        (
            KEEP_TMX,
            "AEAAAAAAAAA",
            "AEAAAA!AAAA",
            r#"line 15: layer "Ground": the cells are not valid base64"#,
        ),
        (
            KEEP_TMX,
            r#"x="16" y="24""#,
            r#"x="16,5" y="24""#,
            r#"line 43: x is "16,5", not a number"#,
        ),
        (
            KEEP_TMX,
            r#"value="2.5""#,
            r#"value="NaN""#,
            r#"line 5: "NaN" is not a valid float"#,
        ),
        (KEEP_TMX, "</group>", "</grope>", "line 51: invalid XML"),
        (
            KEEP_TMX,
            "</map>",
            "",
            "line 52: the XML stops before its end",
        ),
        (
            KEEP_TMJ,
            "0, 0, 2]",
            "0, 2]",
            r#"line 17: layer "Walls": 4 by 3 needs 12 cells"#,
        ),
        (
            KEEP_TMJ,
            r#""x": 16, "y": 24"#,
            r#""x": "far", "y": 24"#,
            "line 24: invalid type",
        ),
        (KEEP_TMJ, r#""Sky"}"#, r#""Sky"},"#, "line 30: invalid JSON"),
    ];
    for (text, from, to, words) in cases {
        assert_refused(
            Map::parse("keep", text.replace(from, to)),
            ErrorKind::Malformed,
            &format!("keep, {words}"),
        );
    }
}

#[test]
fn what_is_not_a_map_is_called_what_it_is() {
    assert_refused(Map::parse("a", " \n"), ErrorKind::Malformed, "a: is empty");
    assert_refused(
        Map::parse("a", "hello"),
        ErrorKind::Malformed,
        "neither XML nor JSON",
    );
    assert_refused(
        Map::parse("a", r#"<tileset tilewidth="1" tileheight="1"/>"#),
        ErrorKind::Malformed,
        "a Tiled tileset",
    );
    assert_refused(
        Map::load("no/such.tmx"),
        ErrorKind::Unreadable,
        "such.tmx: cannot be read",
    );
    assert_refused(
        Map::load(env!("CARGO_MANIFEST_DIR")),
        ErrorKind::Unreadable,
        "not a regular file",
    );
}
