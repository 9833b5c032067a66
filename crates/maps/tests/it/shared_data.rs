//! Maps and tracks that other people made.

use std::fs;
use std::path::{Path, PathBuf};

use tickwire_maps::{ErrorKind, Map, Track, WallGrid, Walls};

use crate::assert_refused;
use crate::tracks::assert_follows_a_lap;

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared/data")
        .join(path)
}

fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| {
        if path.is_dir() {
            files_under(&path, extension)
        } else {
            vec![path]
        }
    });
    files
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_orthogonal_map_loads_and_equals_its_twin() {
    let (mut loaded, mut twins) = (0, 0);
    for path in files_under(&shared("tiled"), "tmx") {
        let text = fs::read_to_string(&path).unwrap();
        let orientation = text
            .split("orientation=\"")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        let twin = Some(path.with_extension("tmj")).filter(|twin| twin.exists());
        if orientation != "orthogonal" {
            for path in twin.iter().chain([&path]) {
                assert_refused(Map::load(path), ErrorKind::Unsupported, orientation);
            }
            continue;
        }
        let map = Map::load(&path).unwrap();
        loaded += 1;
        if let Some(twin) = twin.map(|twin| Map::load(twin).unwrap()) {
            assert_eq!(map.layers().len(), twin.layers().len());
            for (layer, other) in map.layers().iter().zip(twin.layers()) {
                assert!(
                    layer.name == other.name && layer.tiles().eq(other.tiles()),
                    "{path:?}"
                );
                assert_eq!(layer.objects().len(), other.objects().len());
            }
            // The editor writes fewer digits in XML than in JSON.
            assert!(
                map.objects()
                    .zip(twin.objects())
                    .all(|(a, b)| a.shape == b.shape && a.centre().abs_diff_eq(b.centre(), 1e-4))
            );
            twins += 1;
        }
    }
    assert!(
        loaded >= 30 && twins >= 4,
        "{loaded} maps and {twins} twins"
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn one_level_in_four_encodings_has_the_same_tiles() {
    let tiles = |name: &str| -> Vec<_> {
        Map::load(shared(&format!("tiled/rs-tiled/tiled_{name}.tmx")))
            .unwrap()
            .layers()[0]
            .tiles()
            .collect()
    };
    let plain = tiles("base64");
    assert!(!plain.is_empty());
    for name in ["base64_zlib", "base64_gzip", "base64_zstandard"] {
        assert_eq!(tiles(name), plain, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_real_level_has_its_start_in_its_largest_open_area() {
    let map = Map::load(shared("tiled/examples/orthogonal-outside.tmx")).unwrap();
    let walls = WallGrid::new(&map, "fringe", 1.0).unwrap();
    let start = map
        .objects()
        .find(|object| object.is("player-start"))
        .unwrap()
        .centre();
    assert!(walls.largest_open_area().contains(&walls.cell_at(start)));
    assert_refused(Walls::find(&map, None), ErrorKind::Ambiguous, "\"Fringe\"");
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_level_whose_tiles_have_shapes_from_templates_has_its_figures_in_the_open() {
    let map = Map::load(shared("tiled/rs-tiled/templates/example.tmx")).unwrap();
    let walls = Walls::find(&map, None)
        .unwrap()
        .grid(1.0, 512 * 512)
        .unwrap();
    assert!(
        map.objects()
            .all(|figure| !walls.blocks_circle(figure.centre(), 0.1))
    );
    // Its tile 3 is solid in its upper half, by a template that is turned.
    let mut edges = map.layers()[0]
        .tiles()
        .filter(|(_, tile)| tile.id == 3)
        .peekable();
    assert!(edges.peek().is_some());
    for (cell, _) in edges {
        let is_solid = |y| walls.is_wall(walls.cell_at(cell.as_vec2() + glam::vec2(0.5, y)));
        assert!(is_solid(0.45) && !is_solid(0.55), "{cell}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_car_is_followed_round_every_circuit() {
    let circuits = files_under(&shared("tracks"), "csv");
    assert!(circuits.len() >= 6);
    for path in circuits {
        let track = Track::load(&path).unwrap();
        assert_eq!(
            track.points().len(),
            fs::read_to_string(&path).unwrap().lines().count() - 1
        );
        assert_follows_a_lap(&track, 2.0);
    }
}
