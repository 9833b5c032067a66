//! Levels from Tiled maps.

use glam::{ivec2, vec2};
use tickwire_lab::Lab;
use tickwire_maps::{Map, Rect};
use tickwire_wave::rule::{Direction, Outlet};
use tickwire_wave::{Character, Controls, Level, LevelError, Wave, WaveBot};

use crate::{good_link, seconds};

/// Twenty tiles by ten, of ten pixels each.
fn tmx(objects: &str) -> String {
    format!(
        r#"<map width="20" height="10" tilewidth="10" tileheight="10"><objectgroup name="Platforms">{objects}</objectgroup></map>"#
    )
}

fn level(objects: &str) -> Result<Level, LevelError> {
    Level::from_map(&Map::parse("well.tmx", tmx(objects)).unwrap(), None, 1.0)
}

const GEYSER: &str = r#"
    <object id="1" x="20" y="50" width="60" height="10"/>
    <object id="2" type="Source" x="50" y="100"><properties><property name="direction" value="Up"/></properties><point/></object>
    <object id="3" name="gate" x="180" y="80" width="20" height="20"><properties><property name="exit" type="object" value="4"/></properties></object>
    <object id="4" x="30" y="50"><point/></object>"#;

#[test]
fn rectangles_are_platforms_and_objects_are_fixtures() {
    let terrain = level(GEYSER).unwrap().terrain;
    assert_eq!(
        terrain
            .platforms
            .iter()
            .map(|area| area.rect())
            .collect::<Vec<_>>(),
        [Rect {
            min: vec2(2.0, 5.0),
            max: vec2(8.0, 6.0)
        }]
    );
    assert_eq!(
        terrain.sources,
        [Outlet {
            position: ivec2(5_000, 9_999),
            direction: Direction::Rising
        }]
    );
    assert_eq!(
        terrain.gates[0].exit,
        Some(Outlet {
            position: ivec2(3_000, 4_999),
            direction: Direction::Right
        })
    );
}

/// The height at which a character who falls from the top of the level comes to rest.
fn landing(level: &Level, x: f32) -> f32 {
    let mut character = Character::at(vec2(x, 0.0));
    character.advance(level, Controls::default(), 3.0);
    character.feet.y
}

#[test]
fn a_polyline_is_a_platform() {
    let path = "tests/it/files/line-platform.tmx";
    let level = Level::from_map(&Map::load(path).unwrap(), None, 1.0).unwrap();
    assert_eq!(
        [2.9, 3.1, 10.9, 11.1].map(|x| landing(&level, x)),
        [14.0, 10.0, 10.0, 14.0]
    );
    assert_bots_play(&format!("map = '{path}'"));
}

#[test]
fn slopes_and_curves_are_stood_on_where_they_are_drawn() {
    let level = level(
        r#"<object name="ramp" x="10" y="80"><polygon points="0,0 40,-40 40,0"/></object>
           <object x="60" y="20"><polyline points="0,0 40,20"/></object>
           <object x="110" y="40" width="40" height="40"><ellipse/></object>
           <object x="160" y="30" width="40" height="5" rotation="45"/>"#,
    )
    .unwrap();
    for (x, top) in [(2.0, 7.0), (4.0, 5.0), (8.0, 3.0), (13.0, 4.0), (17.0, 4.0)] {
        assert!(
            (landing(&level, x) - top).abs() <= 0.15,
            "{x}: {}",
            landing(&level, x)
        );
    }
}

#[test]
fn a_level_that_marks_no_platforms_lists_the_layers_that_could_be() {
    let map = Map::parse("well.tmx", tmx(GEYSER).replace("Platforms", "Ledges")).unwrap();
    let error = Level::from_map(&map, None, 1.0).unwrap_err().to_string();
    assert!(
        error.ends_with(r#"set `walls` to the layer that holds them: "Ledges" (1 shape)"#),
        "{error}"
    );
    assert_eq!(Level::from_map(&map, Some("ledges"), 1.0), level(GEYSER));
}

#[test]
fn clients_get_exactly_the_servers_level() {
    for level in [Level::bundled(), level(GEYSER).unwrap()] {
        assert_eq!(Level::from_bytes(&level.to_bytes()), Some(level));
    }
    assert_eq!(Level::from_bytes(b""), None);
}

#[test]
fn a_fault_names_its_object() {
    let (source, gate) = (
        r#"object 2 "Source" in layer "Platforms""#,
        r#"object 3 "gate" in layer "Platforms""#,
    );
    let cases = [
        (r#"value="Up""#, r#"value="sideways""#, format!("{source}: `direction` must be left, right, down or up")),
        (r#"x="50" y="100""#, r#"x="50" y="55""#, format!("{source}: it is inside a platform or off the map")),
        (r#"value="4""#, r#"value="7""#, format!("{gate}: its exit is object 7, which is not there")),
        (r#"height="20""#, r#"height="20" rotation="30""#, format!("{gate}: it is turned by other than a quarter turn")),
        (
            r#"id="3" name="gate" x="180" y="80" width="20""#,
            r#"name="gate" x="180" y="80""#,
            r#"object "gate" at (180, 80) in layer "Platforms": a box must be at least 1 cm each way, and within 1000 m of the origin"#.into(),
        ),
    ];
    for (from, to, cause) in cases {
        assert_eq!(
            level(&GEYSER.replace(from, to)).unwrap_err().to_string(),
            format!("well.tmx: {cause}")
        );
    }
}

#[test]
fn a_mode_with_bad_settings_says_what_is_wrong() {
    for (setting, words) in [
        ("segments = 0", "`segments` must be"),
        ("wave_speed = nan", "`wave_speed` must be"),
        ("map = 'no.tmx'", "no.tmx: cannot be read"),
    ] {
        let error = Lab::<Wave>::load(&format!("[settings]\n{setting}"), 1)
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(words), "{error}");
    }
}

fn assert_bots_play(settings: &str) {
    let mut lab =
        Lab::<Wave>::load(&format!("[settings]\npractice = true\n{settings}"), 1).unwrap();
    lab.start_recording();
    for _ in 0..2 {
        lab.join_bot::<WaveBot>(good_link()).unwrap();
    }
    lab.run_for(seconds(25.0));
    let report = lab.report().unwrap();
    assert!(
        report.steps_compared > 800
            && lab.room().shared().boss_health < lab.room().shared().boss_full_health,
        "{report}"
    );
    assert_eq!(
        (report.steps_differing, report.rejected_moves, lab.failure()),
        (0, 0, None)
    );
}

#[test]
fn bots_play_a_level_with_a_rising_wave() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("well.tmx");
    std::fs::write(&path, tmx(GEYSER)).unwrap();
    assert_bots_play(&format!("map = '{}'", path.display()));
}

#[test]
#[ignore = "needs ../shared/data"]
fn bots_play_a_map_in_shared_data_that_was_drawn_for_another_game() {
    let map = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/data/tiled/examples/orthogonal-outside.tmx"
    );
    assert_bots_play(&format!("map = '{map}'\nwalls = 'fringe'"));
}
