//! Levels from Tiled maps.

use glam::{ivec2, vec2};
use tickwire_lab::Lab;
use tickwire_maps::{Map, Rect};
use tickwire_wave::rule::{Direction, Outlet};
use tickwire_wave::{Level, LevelError, Wave, WaveBot};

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
        terrain.platforms.iter().map(|area| area.rect()).collect::<Vec<_>>(),
        [Rect { min: vec2(2.0, 5.0), max: vec2(8.0, 6.0) }]
    );
    assert_eq!(terrain.sources, [Outlet { position: ivec2(5_000, 9_999), direction: Direction::Rising }]);
    assert_eq!(terrain.gates[0].exit, Some(Outlet { position: ivec2(3_000, 4_999), direction: Direction::Right }));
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
    let cases = [
        (r#"value="Up""#, r#"value="sideways""#, "object 2: `direction` must be left, right, down or up"),
        (r#"x="50" y="100""#, r#"x="50" y="55""#, "object 2: it is inside a platform or off the map"),
        (r#"value="4""#, r#"value="7""#, "object 3: its exit is object 7, which is not there"),
        (r#"height="10""#, r#"height="10" rotation="30""#, "object 1: it is turned by other than a quarter turn"),
        (
            r#"width="60""#,
            r#"width="0""#,
            "object 1: a box must be at least 1 cm each way, and within 1000 m of the origin",
        ),
    ];
    for (from, to, cause) in cases {
        assert_eq!(level(&GEYSER.replace(from, to)).unwrap_err().to_string(), format!("well.tmx: {cause}"));
    }
}

#[test]
fn a_mode_with_bad_settings_says_what_is_wrong() {
    for (setting, words) in [
        ("segments = 0", "`segments` must be"),
        ("wave_speed = nan", "`wave_speed` must be"),
        ("map = 'no.tmx'", "no.tmx: cannot be read"),
    ] {
        let error = Lab::<Wave>::load(&format!("[settings]\n{setting}"), 1).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}

fn assert_bots_play(settings: &str) {
    let mut lab = Lab::<Wave>::load(&format!("[settings]\npractice = true\n{settings}"), 1).unwrap();
    lab.start_recording();
    for _ in 0..2 {
        lab.join_bot::<WaveBot>(good_link()).unwrap();
    }
    lab.run_for(seconds(25.0));
    let report = lab.report().unwrap();
    assert!(
        report.steps_compared > 800 && lab.room().shared().boss_health < lab.room().shared().boss_full_health,
        "{report}"
    );
    assert_eq!((report.steps_differing, report.rejected_moves, lab.failure()), (0, 0, None));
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
    let map = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/tiled/examples/orthogonal-outside.tmx");
    assert_bots_play(&format!("map = '{map}'\nwalls = 'fringe'"));
}
