//! Maps, spawn points and walls.

use glam::Vec2;
use tickwire_horde::{Ending, HordeBot, Level};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_room::Transform;

use crate::support::*;

/// The way round the wall is long.
const DIVIDED: &str = "
    ..S#...
    ...#...
    ...#...
    ...#...
    .......";

#[test]
fn players_take_the_spawn_points_in_turn() {
    let mut lab = lab_on(HALL, "");
    let places = [(); 3].map(|()| Person::join(&mut lab, PlayerSetup::default()).position(&lab));
    assert_eq!(
        places,
        [
            Vec2::new(1.5, 1.5),
            Vec2::new(1.5, 2.5),
            Vec2::new(1.5, 1.5)
        ]
    );
}

#[test]
fn with_no_spawn_points_players_start_in_the_middle_of_the_largest_open_area() {
    let mut lab = lab_on("..#.....#...", "");
    assert_eq!(
        Person::join(&mut lab, PlayerSetup::default()).position(&lab),
        Vec2::new(5.5, 0.5)
    );
}

#[test]
fn an_honest_player_slides_along_a_wall_and_is_never_refused() {
    let mut lab = lab_on(DIVIDED, "settings.crowd = 0");
    let ana = Person::join(&mut lab, usual_link());
    ana.walk(Vec2::ONE);
    lab.run_for(seconds(4.0));
    assert!(ana.position(&lab).distance(Vec2::new(6.6, 4.6)) < 0.05);
    assert_eq!(ana.refused_moves(&lab), 0);
}

#[test]
fn a_player_who_rounds_a_wall_during_a_blackout_is_not_put_back() {
    let mut lab = lab_on(DIVIDED, "settings.crowd = 0");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    lab.blackout(ana.seat, seconds(3.0));
    for direction in [Vec2::Y, Vec2::X, Vec2::NEG_Y] {
        ana.walk(direction);
        lab.run_for(seconds(1.2));
    }
    assert!(ana.position(&lab).distance(Vec2::new(6.6, 0.4)) < 0.1);
    assert_eq!(ana.refused_moves(&lab), 0);
}

#[test]
fn a_player_who_walks_through_a_wall_is_put_back() {
    let mut lab = lab_on(DIVIDED, "settings.crowd = 0");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    lab.drive(ana.seat, |replica, dt, _| {
        let (id, here) = replica
            .own_entity()
            .map(|own| (own.id(), own.transform().xy()))
            .unwrap();
        replica
            .report_move(id, Transform::at(here + Vec2::X * dt))
            .unwrap();
    });
    lab.run_for(seconds(5.0));
    assert!(ana.position(&lab).x < 2.65 && ana.refused_moves(&lab) > 0);
}

#[test]
fn a_hop_over_a_wall_is_refused_though_its_speed_is_allowed() {
    let mut lab = lab_on(DIVIDED, "settings.crowd = 0");
    let seat = lab.join(PlayerSetup::default()).unwrap();
    within(&mut lab, 5.0, |lab| {
        lab.replica(seat).own_entity().is_some()
    });
    let id = lab.replica(seat).own_entity().unwrap().id();
    for x in [2.55, 4.45] {
        lab.replica_mut(seat)
            .report_move(id, Transform::at(Vec2::new(x, 0.5)))
            .unwrap();
        lab.run_for(seconds(0.5));
    }
    assert!((lab.replica(seat).own_entity().unwrap().transform().xy().x - 2.55).abs() < 0.01);
}

/// A room on a map of ten tiles by six, of 16 pixels each, whose walls are these objects.
fn lab_with_shapes(objects: &str, table: &str) -> Lab {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shapes.tmx");
    let size = r#"width="10" height="6" tilewidth="16" tileheight="16""#;
    std::fs::write(
        &path,
        format!(r#"<map {size}><objectgroup name="Collisions">{objects}</objectgroup></map>"#),
    )
    .unwrap();
    Lab::new(
        &mode(&format!("settings.map = '{}'\n{table}", path.display())),
        1,
    )
    .unwrap()
}

#[track_caller]
fn assert_bots_clear_a_wave(mut lab: Lab) {
    for _ in 0..2 {
        lab.join_bot::<HordeBot>(usual_link()).unwrap();
    }
    within(&mut lab, 120.0, |lab| !lab.results().is_empty());
    assert_eq!(lab.room().shared().ending(), Ending::Cleared);
    assert!(
        lab.room()
            .players()
            .all(|player| player.refused_moves() == 0)
    );
}

#[test]
fn object_walls_and_colliding_tiles_play_with_no_setting_and_stop_a_player_where_they_are_drawn() {
    for name in ["object-walls", "colliding-tiles"] {
        let table = format!("settings.map = 'tests/it/files/{name}.tmx'\nsettings.waves = 1");
        assert_bots_clear_a_wave(Lab::new(&mode(&table), 1).unwrap());

        let mut lab = Lab::new(&mode(&format!("{table}\nsettings.crowd = 0")), 1).unwrap();
        let ana = Person::join(&mut lab, usual_link());
        ana.walk(Vec2::NEG_X);
        lab.run_for(seconds(4.0));
        assert!(
            (ana.position(&lab).x - (6.0 * 1.5 + 0.4)).abs() < 0.02,
            "{name}: {}",
            ana.position(&lab)
        );
    }
}

#[test]
fn zombies_find_their_way_round_thin_lines_and_along_a_corridor_one_tile_wide() {
    let maze = r#"<object type="spawn" x="0" y="0" width="16" height="16"/><object type="lair" x="150" y="8"/>
        <object x="48" y="0"><polyline points="0,0 0,80"/></object><object x="64" y="16"><polyline points="0,0 0,80"/></object>
        <object x="96" y="0"><polyline points="0,0 32,64"/></object>"#;
    let mut lab = lab_with_shapes(maze, "");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    let health = ana.body(&lab).health;
    within(&mut lab, 40.0, |lab| ana.body(lab).health < health);
    assert_bots_clear_a_wave(lab_with_shapes(maze, "settings.waves = 1"));
}

#[test]
fn zombies_go_round_a_fence_that_they_can_see_through() {
    let posts = (0..8).map(|index| {
        format!(
            r#"<object x="80" y="{}" width="2" height="4"/>"#,
            10 * index
        )
    });
    let markers = r#"<object type="spawn" x="24" y="17"/><object type="lair" x="150" y="17"/>"#;
    let mut lab = lab_with_shapes(
        &(posts.collect::<String>() + markers),
        "settings.difficulty = 0.1",
    );
    let ana = Person::join(&mut lab, PlayerSetup::default());
    let health = ana.body(&lab).health;
    within(&mut lab, 40.0, |lab| ana.body(lab).health < health);
}

#[test]
fn a_hop_over_a_line_or_through_a_slit_in_it_is_refused() {
    let fence = r#"<object type="spawn" x="72" y="50"/>
        <object x="80"><polyline points="0,0 0,48"/></object><object x="80" y="52"><polyline points="0,0 0,44"/></object>"#;
    for y in [4.0, 4.69] {
        let mut lab = lab_with_shapes(fence, "settings.crowd = 0");
        let seat = lab.join(PlayerSetup::default()).unwrap();
        within(&mut lab, 5.0, |lab| {
            lab.replica(seat).own_entity().is_some()
        });
        let id = lab.replica(seat).own_entity().unwrap().id();
        for x in [7.0, 8.2] {
            lab.run_for(seconds(0.5));
            lab.replica_mut(seat)
                .report_move(id, Transform::at(Vec2::new(x, y)))
                .unwrap();
        }
        lab.run_for(seconds(0.5));
        assert!(
            body_of(&lab, seat)
                .unwrap()
                .transform()
                .xy()
                .abs_diff_eq(Vec2::new(7.0, y), 0.01),
            "{y}"
        );
    }
}

#[test]
fn honest_players_among_slopes_and_pillars_are_never_refused_on_a_bad_link() {
    let pillars = (0..8).map(|index| {
        let (x, y) = (12 + 18 * index, 14 + 37 * (index % 2));
        format!(
            r#"<object x="{x}" y="{y}" width="9" height="21" rotation="{}"><ellipse/></object>"#,
            25 * index
        )
    });
    let mut lab = lab_with_shapes(&pillars.collect::<String>(), "settings.crowd = 3");
    for _ in 0..4 {
        lab.join_bot::<HordeBot>(PlayerSetup::on(LinkConditions::new(200, 20, 20.0)))
            .unwrap();
    }
    lab.run_for(seconds(30.0));
    assert!(
        lab.room()
            .players()
            .all(|player| player.is_loaded() && player.refused_moves() == 0)
    );
}

#[test]
fn settings_that_cannot_work_are_refused_with_the_cause() {
    let too_wide = ".".repeat(513);
    for (loaded, cause) in [
        (try_mode("settings.map = 'nowhere.tmx'"), "nowhere.tmx"),
        (try_mode("settings.walls = 'hedges'"), "hedges"),
        (
            try_mode("settings.metres_per_tile = 0.1"),
            "`metres_per_tile` must be 0.5 to 8",
        ),
        (
            try_mode("settings.difficulty = nan"),
            "`difficulty` must be",
        ),
        (try_mode("settings.waves = 0"), "`waves` must be"),
        (try_mode("settings.crowd = 1001"), "`crowd` must be"),
        (try_mode_on("## ##", ""), "no room to stand"),
        (try_mode_on(&too_wide, ""), "at most 512 tiles a side"),
    ] {
        let error = loaded.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Level::from_bytes(b"not a level").is_err());
}

#[test]
#[ignore = "needs ../shared/data"]
fn bots_clear_waves_on_a_level_from_shared_data() {
    let table = "
        [settings]
        map = '../../../shared/data/tiled/examples/orthogonal-outside.tmx'
        walls = 'Fringe'
        waves = 2";
    let mut lab = Lab::new(&mode(table), 1).unwrap();
    for _ in 0..4 {
        lab.join_bot::<HordeBot>(usual_link()).unwrap();
    }
    within(&mut lab, 300.0, |lab| !lab.results().is_empty());
    assert_eq!(lab.results()[0].map, "orthogonal-outside");
    assert_eq!(lab.room().shared().ending(), Ending::Cleared);
    assert!(
        lab.room()
            .players()
            .all(|player| player.refused_moves() == 0)
    );
}
