//! Any bytes, as a Tiled map in either format and as a grid of walls.
#![no_main]

use tickwire_maps::{Map, WallGrid};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = WallGrid::from_bytes(data);
    let name = if data.trim_ascii_start().starts_with(b"{") {
        "fuzz.tmj"
    } else {
        "fuzz.tmx"
    };
    let Ok(map) = Map::parse(name, data) else {
        return;
    };
    map.objects()
        .for_each(|object| _ = (object.centre(), object.bounds()));
    // A large empty map is valid, and only slow.
    if let Ok(walls) = WallGrid::new(&map, "walls", 1.0)
        && walls.size().element_product() < 10_000
    {
        let again = WallGrid::from_bytes(&walls.to_bytes()).expect("a grid reads its own bytes");
        assert_eq!(again.largest_open_area(), walls.largest_open_area());
    }
});
