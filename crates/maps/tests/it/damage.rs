//! Whatever is done to a file, reading it ends in a usable result or an error that names the file.

use glam::{Vec2, uvec2};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tickwire_maps::{Map, Summary, Track, WallGrid};

use crate::{KEEP_TMJ, KEEP_TMX, PADDOCK_CSV, seeded};

const SPLINTERS: [&str; 20] = [
    "",
    "0",
    "-",
    "9",
    "4294967295",
    "e300",
    "\"",
    "'",
    "<",
    ">",
    "{",
    "]",
    ",",
    ";",
    ".",
    " ",
    "\n",
    "#",
    "é",
    "\u{FEFF}",
];

fn damaged(bytes: impl AsRef<[u8]>) -> impl Strategy<Value = Vec<u8>> {
    let bytes = bytes.as_ref().to_vec();
    prop::collection::vec((any::<Index>(), 0..3usize, select(&SPLINTERS[..])), 1..4).prop_map(
        move |edits| {
            let mut bytes = bytes.clone();
            for (place, removed, splinter) in edits {
                let start = place.index(bytes.len());
                bytes.splice(start..(start + removed).min(bytes.len()), splinter.bytes());
            }
            bytes
        },
    )
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn maps(bytes in prop_oneof![damaged(KEEP_TMX), damaged(KEEP_TMJ)]) {
        match Map::parse("keep", bytes) {
            Ok(map) => {
                prop_assert!(map.objects().all(|object| object.centre().is_finite()));
                prop_assert!(Summary::of_map(&map, Some("Things")).map_or_else(|error| error.file() == Some("keep"), |it| it.to_string().contains("walls: ")));
            }
            Err(error) => prop_assert_eq!(error.file(), Some("keep")),
        }
    }

    #[test]
    fn tracks(bytes in damaged(PADDOCK_CSV)) {
        match Track::parse("paddock", bytes) {
            Ok(track) => prop_assert!(track.locate(Vec2::ONE).distance < track.length()),
            Err(error) => prop_assert_eq!(error.file(), Some("paddock")),
        }
    }

    #[test]
    fn compact_wall_grids(bytes in damaged(WallGrid::from_fn(uvec2(9, 7), 1.0, |cell| cell.x == cell.y).unwrap().to_bytes())) {
        if let Ok(grid) = WallGrid::from_bytes(&bytes) {
            prop_assert!(grid.cast_ray(grid.bounds().centre(), Vec2::X, f32::INFINITY).is_some());
        }
    }
}
