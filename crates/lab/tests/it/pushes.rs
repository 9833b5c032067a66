//! A game pushes an entity that its owner is moving too.

use glam::Vec2;
use tickwire_lab::LinkConditions;
use tickwire_room::Transform;

use crate::sandbox::*;

#[test]
fn a_walker_on_a_conveyor_goes_as_far_as_both_take_them() {
    for (seed, link) in [
        LinkConditions::default(),
        slow_link(),
        bad_link(),
        bad_link(),
    ]
    .into_iter()
    .enumerate()
    {
        let mut lab = open(seed as u64);
        let (ana, ben) = (lab.enter(link), lab.enter(slow_link()));
        let walker = lab.game().walkers[&ana];
        // The belt is faster than anyone may walk.
        lab.push(walker, Vec2::Y * 8.0);
        lab.walk(ana, Vec2::X * 5.0);
        lab.run_for(5 * SECOND);
        let seen = lab.drawn_xy(ben, walker).unwrap();
        assert!(
            seen.distance(Vec2::new(25.0, 40.0)) < 7.0,
            "seed {seed}: {seen}"
        );
        lab.stop(walker);
        lab.walk(ana, Vec2::ZERO);
        lab.run_for(3 * SECOND);

        let end = lab.true_xy(walker);
        assert!(
            end.distance(Vec2::new(25.0, 40.0)) < 0.2,
            "seed {seed}: {end}"
        );
        assert!(
            [ana, ben]
                .iter()
                .all(|seat| lab.drawn_xy(*seat, walker).unwrap().distance(end) < 0.02)
        );
        assert_eq!(lab.game().refusals, []);
    }
}

#[test]
fn one_who_stands_on_a_conveyor_is_carried_and_can_walk_off_after_a_blackout_or_a_restart() {
    let mut lab = open(5);
    let ana = lab.enter(bad_link());
    let walker = lab.game().walkers[&ana];
    lab.push(walker, Vec2::Y);
    lab.run_for(20 * SECOND);
    assert!((lab.drawn_xy(ana, walker).unwrap().y - 20.0).abs() < 0.7);
    lab.blackout(ana, 8 * SECOND);
    lab.run_for(10 * SECOND);
    lab.restart(ana).unwrap();
    lab.run_for(5 * SECOND);
    lab.walk(ana, Vec2::X * 5.0);
    lab.run_for(5 * SECOND);
    assert!(
        lab.true_xy(walker).distance(Vec2::new(24.5, 40.0)) < 1.0,
        "{}",
        lab.true_xy(walker)
    );
    assert_eq!(lab.game().refusals, []);
}

#[test]
fn a_conveyor_hides_no_running() {
    let mut lab = open(6);
    let ana = lab.enter(slow_link());
    lab.push(lab.game().walkers[&ana], Vec2::Y);
    lab.walk(ana, Vec2::X * WALKING_SPEED * 1.2);
    lab.expect_within(2 * SECOND, |lab| !lab.game().refusals.is_empty());
}

#[test]
fn a_long_way_is_no_push_and_ends_exactly_there() {
    let mut lab = open(7);
    let ana = lab.enter(slow_link());
    let walker = lab.game().walkers[&ana];
    lab.walk(ana, Vec2::X * WALKING_SPEED);
    lab.run_for(SECOND);
    lab.walk(ana, Vec2::ZERO);
    lab.room_mut()
        .set_transform(walker, Transform::at(Vec2::Y * 50.0))
        .unwrap();
    lab.run_for(SECOND);
    assert!(
        same(lab.drawn_xy(ana, walker), Vec2::Y * 50.0) && lab.true_xy(walker) == Vec2::Y * 50.0
    );
}

#[test]
fn a_push_turns_an_entity_and_changes_its_velocity() {
    let mut lab = open(8);
    let ana = lab.enter(slow_link());
    let [barrel, bullet] = ["crate", "bullet"].map(|kind| {
        lab.room_mut()
            .spawn_owned(ana, kind, Transform::default(), bytes(""))
            .unwrap()
    });
    // The first pushes are sent with the spawns.
    lab.game_mut().0.spins.insert(barrel, 1.0);
    lab.run_for(SECOND);
    lab.game_mut().0.spins.clear();
    lab.room_mut()
        .set_transform(bullet, Transform::default().moving(Vec2::X))
        .unwrap();
    lab.run_for(SECOND);
    let own = |id| lab.replica(ana).entity(id).unwrap().transform();
    assert!(
        (own(barrel).heading() - 1.0).abs() < 0.1,
        "{}",
        own(barrel).heading()
    );
    assert_eq!(own(bullet).velocity.truncate(), Vec2::X);
}
