//! Maps, spawn points and walls.

use glam::Vec2;
use tickwire_horde::{HordeBot, Level};
use tickwire_lab::PlayerSetup;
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
    assert_eq!(places, [Vec2::new(1.5, 1.5), Vec2::new(1.5, 2.5), Vec2::new(1.5, 1.5)]);
}

#[test]
fn with_no_spawn_points_players_start_in_the_middle_of_the_largest_open_area() {
    let mut lab = lab_on("..#.....#...", "");
    assert_eq!(Person::join(&mut lab, PlayerSetup::default()).position(&lab), Vec2::new(5.5, 0.5));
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
        let (id, here) = replica.own_entity().map(|own| (own.id(), own.transform().xy())).unwrap();
        replica.report_move(id, Transform::at(here + Vec2::X * dt)).unwrap();
    });
    lab.run_for(seconds(5.0));
    assert!(ana.position(&lab).x < 2.65 && ana.refused_moves(&lab) > 0);
}

#[test]
fn a_hop_over_a_wall_is_refused_though_its_speed_is_allowed() {
    let mut lab = lab_on(DIVIDED, "settings.crowd = 0");
    let seat = lab.join(PlayerSetup::default()).unwrap();
    within(&mut lab, 5.0, |lab| lab.replica(seat).own_entity().is_some());
    let id = lab.replica(seat).own_entity().unwrap().id();
    for x in [2.55, 4.45] {
        lab.replica_mut(seat).report_move(id, Transform::at(Vec2::new(x, 0.5))).unwrap();
        lab.run_for(seconds(0.5));
    }
    assert!((lab.replica(seat).own_entity().unwrap().transform().xy().x - 2.55).abs() < 0.01);
}

#[test]
fn settings_that_cannot_work_are_refused_with_the_cause() {
    let too_wide = ".".repeat(513);
    for (loaded, cause) in [
        (try_mode("settings.map = 'nowhere.tmx'"), "nowhere.tmx"),
        (try_mode("settings.walls = 'hedges'"), "hedges"),
        (try_mode("settings.metres_per_tile = 0.1"), "`metres_per_tile` must be 0.5 to 8"),
        (try_mode("settings.difficulty = nan"), "`difficulty` must be"),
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
    assert_eq!(lab.room().shared().ending(), tickwire_horde::Ending::Cleared);
    assert!(lab.room().players().all(|player| player.refused_moves() == 0));
}
