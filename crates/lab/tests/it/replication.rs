//! Faults of replication that players of other games have met.

use std::f32::consts::{FRAC_PI_2, PI};
use std::time::Duration;

use glam::{Quat, Vec2, Vec3};
use tickwire_client::{Event, Smoothing};
use tickwire_lab::{Lab, LinkConditions};
use tickwire_room::{Delivery, RoomError, Transform};

use crate::sandbox::*;

#[test]
fn a_change_applies_at_once_after_every_counter_has_gone_half_way_round() {
    let mut lab = open(1);
    let ana = lab.enter(LinkConditions::default());
    let sleeper = lab.put("crate", 1.0, 1.0);
    // More than half the range of packet numbers and of a client's timestamps, and then of ticks in
    // two leaps.
    lab.run_for(1_700 * SECOND);
    for _ in 0..2 {
        lab.skip(250_000 * SECOND);
        lab.run_for(SECOND);
    }
    lab.room_mut()
        .set_transform(sleeper, Transform::at(Vec2::new(2.0, 1.0)))
        .unwrap();
    lab.room_mut().set_state(sleeper, bytes("awake")).unwrap();
    lab.expect_within(SECOND / 2, |lab| {
        same(lab.drawn_xy(ana, sleeper), Vec2::new(2.0, 1.0))
            && lab.replica(ana).entity(sleeper).unwrap().state() == &bytes("awake")
    });
    let walker = lab.game().walkers[&ana];
    lab.walk(ana, Vec2::X);
    lab.expect_within(SECOND / 2, |lab| lab.true_xy(walker).x > 0.1);
}

#[test]
fn the_final_position_arrives_in_both_directions_when_the_last_packets_are_lost() {
    let mut lab = open(2);
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(slow_link()));
    let (rolling, walker) = (lab.put("crate", 0.0, 2.0), lab.game().walkers[&ana]);
    lab.push(rolling, Vec2::X * 3.0);
    lab.walk(ana, Vec2::Y * 3.0);
    lab.run_for(SECOND);
    lab.blackout(ana, 2 * SECOND);
    lab.blackout(ben, 3 * SECOND);
    lab.run_for(SECOND / 4);
    lab.stop(rolling);
    lab.walk(ana, Vec2::ZERO);
    let stood = lab.drawn_xy(ana, walker).unwrap();
    lab.expect_within(5 * SECOND, |lab| {
        same(lab.drawn_xy(ben, rolling), lab.true_xy(rolling))
            && same(lab.drawn_xy(ben, walker), stood)
    });
    assert!(same(lab.drawn_xy(ana, walker), stood));
    assert_eq!(lab.game().refusals, []);
}

#[test]
fn a_move_that_arrives_after_the_teleport_that_followed_it_changes_nothing() {
    let mut lab = open(3);
    let ana = lab.enter(LinkConditions::default());
    let rolling = lab.put("crate", 0.0, 2.0);
    lab.push(rolling, Vec2::X);
    lab.run_for(SECOND);
    lab.set_links(
        ana,
        LinkConditions::default(),
        LinkConditions::new(600, 0, 0.0),
    );
    lab.run_for(SECOND / 5);
    lab.set_link(ana, LinkConditions::default());
    lab.stop(rolling);
    let destination = Vec2::new(-5.0, -5.0);
    lab.room_mut()
        .teleport(rolling, Transform::at(destination))
        .unwrap();
    lab.expect_within(SECOND / 3, |lab| {
        same(lab.drawn_xy(ana, rolling), destination)
    });
    assert!(!lab.run_until(2 * SECOND, |lab| !same(
        lab.drawn_xy(ana, rolling),
        destination
    )));
}

#[test]
fn packets_for_a_removed_entity_never_touch_the_one_that_takes_its_slot() {
    let mut lab = open(4);
    let ana = lab.enter(LinkConditions::new(10, 400, 10.0));
    let mut lanes = Vec::new();
    for generation in 0..60_u8 {
        let lane = f32::from(generation % 10);
        let entity = lab.put("crate", 0.0, lane);
        lab.room_mut()
            .set_state(entity, bytes(&generation.to_string()))
            .unwrap();
        lab.push(entity, Vec2::X);
        lanes.push((entity, lane, bytes(&generation.to_string())));
        for _ in 0..40 {
            lab.frame();
            for (entity, lane, state) in &lanes {
                let drawn = lab.replica(ana).entity(*entity);
                assert!(drawn.is_none_or(
                    |drawn| drawn.transform().position.y == *lane && drawn.state() == state
                ));
            }
        }
        lab.room_mut().despawn(entity);
    }
    assert!(
        lab.events(ana)
            .filter(|event| matches!(event, Event::Appeared(_)))
            .count()
            > 50
    );
    lab.expect_within(5 * SECOND, |lab| lab.replica(ana).entities().count() == 1);
}

#[test]
fn a_late_joiner_sees_everything_after_a_quiet_spell() {
    let mut lab = open(5);
    lab.enter(LinkConditions::default());
    let (blank, marked) = (lab.put("crate", 3.0, 0.0), lab.put("crate", 0.0, 15.0));
    lab.room_mut().set_state(marked, bytes("fragile")).unwrap();
    lab.room_mut().set_shared(bytes("round two")).unwrap();
    lab.run_for(120 * SECOND);
    let ben = lab.enter(bad_link());
    lab.expect_within(3 * SECOND, |lab| lab.replica(ben).entities().count() == 4);
    assert_eq!(lab.replica(ben).entity(blank).unwrap().state(), &bytes(""));
    assert_eq!(
        lab.replica(ben).entity(marked).unwrap().state(),
        &bytes("fragile")
    );
    assert_eq!(lab.drawn_xy(ben, marked), Some(Vec2::new(0.0, 15.0)));
    assert_eq!(lab.replica(ben).shared(), &bytes("round two"));
}

#[test]
fn a_respawn_is_never_drawn_on_the_way_however_short_it_is() {
    for distance in [0.5, 60.0] {
        let mut lab = open(6);
        let (ana, ben) = (lab.enter(bad_link()), lab.enter(bad_link()));
        lab.replica_mut(ben).set_smoothing(Smoothing::SMOOTH);
        lab.run_for(5 * SECOND);
        let (walker, destination) = (lab.game().walkers[&ana], Vec2::X * distance);
        lab.room_mut()
            .teleport(walker, Transform::at(destination))
            .unwrap();
        lab.expect_within(3 * SECOND, |lab| {
            let drawn = [ana, ben].map(|seat| lab.drawn_xy(seat, walker).unwrap());
            assert!(
                drawn
                    .iter()
                    .all(|drawn| [Vec2::ZERO, destination].contains(drawn)),
                "{drawn:?}"
            );
            drawn == [destination; 2]
        });
    }
}

#[test]
fn zero_quarter_turns_and_the_edges_of_a_range_arrive_exactly() {
    let mut lab = open(7);
    let ana = lab.enter(LinkConditions::default());
    let drone = lab.put("drone", 0.0, 0.0);
    let turns = Vec3::AXES
        .into_iter()
        .flat_map(|axis| [0.0, FRAC_PI_2, PI, -FRAC_PI_2].map(|a| Quat::from_axis_angle(axis, a)));
    let positions = [
        Vec3::ZERO,
        Vec3::splat(1_000.0),
        Vec3::new(-1_000.0, 1_000.0, 0.0),
    ];
    for (rotation, position) in turns.zip(positions.into_iter().cycle()) {
        lab.room_mut()
            .teleport(
                drone,
                Transform {
                    rotation,
                    ..Transform::at_3d(position)
                },
            )
            .unwrap();
        lab.run_for(SECOND);
        let drawn = lab.replica(ana).entity(drone).unwrap().transform();
        assert_eq!(drawn.position, position);
        assert!(
            Vec3::AXES
                .iter()
                .all(|axis| (drawn.rotation * *axis).abs_diff_eq(rotation * *axis, 1e-6))
        );
        assert!(rotation != Quat::IDENTITY || drawn.rotation == Quat::IDENTITY);
    }
}

#[test]
fn a_value_out_of_range_is_an_error_and_changes_nothing() {
    let mut lab = open(8);
    let ana = lab.enter(LinkConditions::default());
    let (entity, walker) = (lab.put("crate", 1.0, 1.0), lab.game().walkers[&ana]);
    for x in [1_000.01, -1e30, f32::NAN, f32::INFINITY] {
        let wild = Transform::at(Vec2::new(x, 0.0));
        assert!(matches!(
            lab.room_mut().set_transform(entity, wild),
            Err(RoomError::OutOfRange(_))
        ));
        assert!(lab.replica_mut(ana).report_move(walker, wild).is_err());
    }
    assert!(
        lab.room_mut()
            .set_transform(entity, Transform::default().facing(f32::NAN))
            .is_err()
    );
    assert_eq!(lab.true_xy(entity), Vec2::ONE);
    assert_eq!(lab.drawn_xy(ana, walker), Some(Vec2::ZERO));
}

#[test]
fn a_turn_across_the_wrap_goes_the_short_way() {
    let mut lab = open(9);
    let ana = lab.enter(bad_link());
    let entity = lab
        .room_mut()
        .spawn("crate", Transform::default().facing(PI - 0.2), bytes(""))
        .unwrap();
    lab.game_mut().0.spins.insert(entity, 0.2);
    lab.expect_within(4 * SECOND, |lab| {
        let heading = lab
            .replica(ana)
            .entity(entity)
            .map_or(PI, |drawn| drawn.transform().heading());
        assert!(heading.abs() > PI - 0.4, "{heading}");
        (-PI + 0.2..0.0).contains(&heading)
    });
}

#[test]
fn a_month_on_the_clock_is_as_smooth_as_the_first_minute() {
    let [fresh, old] = [0, 30 * 86_400].map(|seconds| {
        let mut lab = open(10);
        lab.skip(Duration::from_secs(seconds));
        lab.frame();
        lab.enter(LinkConditions::new(50, 10, 0.0));
        let entity = lab.put("crate", -10.0, 0.0);
        lab.push(entity, Vec2::X * 2.0);
        lab.run_for(SECOND);
        lab.start_recording();
        lab.run_for(8 * SECOND);
        lab.report().unwrap()
    });
    assert!(old.samples > 400 && old.stalled_share == 0.0, "{old}");
    assert!(
        old.error_m.max < fresh.error_m.max + 0.002,
        "{old}\n{fresh}"
    );
    assert!(old.clock_error_ms.max < 3.0, "{old}");
}

#[test]
fn a_buffer_that_runs_dry_extrapolates_briefly_and_then_holds() {
    let mut lab = open(11);
    let ana = lab.enter(LinkConditions::default());
    let entity = lab.put("crate", -5.0, 0.0);
    lab.push(entity, Vec2::X * 2.0);
    lab.run_for(SECOND);
    lab.blackout(ana, 5 * SECOND);
    lab.run_for(2 * SECOND);
    let drawn = lab.replica(ana).entity(entity).unwrap();
    assert!(same(
        Some(drawn.transform().xy()),
        drawn.received().0.xy() + Vec2::X * 2.0 * 0.25
    ));
}

#[test]
fn a_fixed_back_time_is_kept_whatever_the_link() {
    let mut lab = open(12);
    let ana = lab.enter(bad_link());
    lab.replica_mut(ana).drawing_mut("crate").unwrap().back_time = Some(0.5);
    let entity = lab.put("crate", -5.0, 0.0);
    lab.push(entity, Vec2::X);
    lab.run_for(5 * SECOND);
    let replica = lab.replica(ana);
    assert!(
        (replica
            .now()
            .unwrap()
            .seconds_since(replica.entity(entity).unwrap().drawn_at())
            - 0.5)
            .abs()
            < 0.001
    );
}

#[test]
fn an_event_waits_for_the_drawn_timeline_unless_it_is_immediate() {
    let mut lab = open(13);
    let ana = lab.enter(slow_link());
    lab.replica_mut(ana).set_smoothing(Smoothing::SMOOTH);
    let far = lab.put("crate", 15.0, -5.0);
    lab.push(far, Vec2::Y);
    lab.run_for(3 * SECOND);
    lab.room_mut()
        .emit(Delivery::watchers_of(far), &bytes("far"))
        .unwrap();
    lab.room_mut()
        .emit(Delivery::everyone(), &bytes("near"))
        .unwrap();
    lab.room_mut()
        .emit(Delivery::everyone().immediately(), &bytes("now"))
        .unwrap();
    let at = lab.host().next_tick_at();
    let heard = |count| move |lab: &Lab<Sandbox>| lab.game_events(ana).count() == count;
    lab.expect_within(SECOND, heard(1));
    assert!(lab.now().seconds_since(at) < 0.14);
    lab.expect_within(SECOND, heard(2));
    lab.expect_within(SECOND, heard(3));
    assert!(
        (0.0..0.03).contains(
            &lab.replica(ana)
                .entity(far)
                .unwrap()
                .drawn_at()
                .seconds_since(at)
        )
    );
    assert!(lab.game_events(ana).eq(&["now", "near", "far"].map(bytes)));
}

#[test]
fn switching_smoothing_deepens_the_buffer_without_a_jump_and_spares_ones_own_character() {
    let mut lab = open(14);
    let ana = lab.enter(slow_link());
    let (entity, walker) = (lab.put("crate", -5.0, 0.0), lab.game().walkers[&ana]);
    lab.push(entity, Vec2::X * 2.0);
    lab.run_for(2 * SECOND);
    let before = lab
        .replica(ana)
        .entity(entity)
        .unwrap()
        .drawn_at()
        .seconds_since(lab.now());
    lab.replica_mut(ana).set_smoothing(Smoothing::SMOOTH);
    for _ in 0..120 {
        let from = lab.drawn_xy(ana, entity).unwrap();
        lab.frame();
        assert!((0.01..0.04).contains(&(lab.drawn_xy(ana, entity).unwrap().x - from.x)));
    }
    let after = lab
        .replica(ana)
        .entity(entity)
        .unwrap()
        .drawn_at()
        .seconds_since(lab.now());
    assert!((before - after - 0.15).abs() < 0.01, "{before} {after}");
    lab.replica_mut(ana)
        .report_move(walker, Transform::at(Vec2::Y * 0.1))
        .unwrap();
    assert_eq!(lab.drawn_xy(ana, walker), Some(Vec2::Y * 0.1));
}
