//! Who sees what, how often, and at what cost.

use glam::{Quat, Vec2, Vec3};
use rand::RngExt;
use tickwire_client::Event;
use tickwire_lab::{Lab, LinkConditions};
use tickwire_room::{Delivery, EntityId, SeatId, Transform, Viewpoint};

use crate::sandbox::*;

/// How many different updates of each entity a player gets in some seconds.
fn updates(
    lab: &mut Lab<Sandbox>,
    seat: SeatId,
    entities: &[EntityId],
    seconds: u32,
) -> Vec<usize> {
    let mut times = vec![Vec::new(); entities.len()];
    for _ in 0..60 * seconds {
        lab.frame();
        for (entity, times) in entities.iter().zip(&mut times) {
            times.extend(
                lab.replica(seat)
                    .entity(*entity)
                    .map(|drawn| drawn.received().1),
            );
            times.dedup();
        }
    }
    times
        .iter()
        .map(|times| times.len().saturating_sub(1))
        .collect()
}

#[test]
fn an_entity_enters_view_at_18_metres_and_leaves_at_22() {
    let mut lab = open(1);
    let ana = lab.enter(bad_link());
    let entity = lab.put("crate", 30.0, 0.0);
    for (x, seen) in [
        (18.1, false),
        (17.9, true),
        (21.9, true),
        (22.1, false),
        (20.0, false),
        (0.0, true),
    ] {
        lab.room_mut()
            .set_transform(entity, Transform::at(Vec2::X * x))
            .unwrap();
        lab.run_for(4 * SECOND);
        assert_eq!(lab.replica(ana).entity(entity).is_some(), seen, "at {x}");
    }
    let left = Event::Disappeared {
        entity,
        destroyed: false,
    };
    assert_eq!(lab.events(ana).filter(|event| **event == left).count(), 1);
}

#[test]
fn near_entities_update_20_times_a_second_and_far_ones_twice_at_any_tick_rate() {
    for tick_rate in [20, 60] {
        let mut lab = Lab::load(&format!("tick_rate = {tick_rate}"), 2).unwrap();
        let ana = lab.enter(LinkConditions::default());
        let entities = [lab.put("crate", 5.0, -3.0), lab.put("crate", 16.0, -3.0)];
        entities
            .iter()
            .for_each(|entity| lab.push(*entity, Vec2::Y));
        lab.run_for(SECOND);
        let counts = updates(&mut lab, ana, &entities, 5);
        assert!(
            counts[0].abs_diff(100) <= 1 && counts[1].abs_diff(10) <= 1,
            "{counts:?}"
        );
    }
}

#[test]
fn what_is_unseen_or_at_rest_costs_no_byte() {
    let bytes_with = |crowd: bool| {
        let mut lab = open(3);
        let (ana, ben) = (
            lab.enter(LinkConditions::default()),
            lab.enter(LinkConditions::default()),
        );
        let mut hidden = Vec::new();
        for index in (0..100_u8).filter(|_| crowd) {
            lab.put("crate", f32::from(index) / 10.0, 0.0);
            hidden.push(lab.put("crate", 40.0, index.into()));
            lab.push(hidden[usize::from(index)], Vec2::X);
        }
        lab.run_for(SECOND);
        let before = lab.bytes_down(ana);
        if crowd {
            let diary = lab
                .room_mut()
                .spawn_owned(ben, "diary", Transform::default(), bytes("secret"))
                .unwrap();
            lab.room_mut()
                .emit(Delivery::watchers_of(diary), &bytes("scribble"))
                .unwrap();
            lab.room_mut()
                .emit(Delivery::watchers_of(hidden[0]), &bytes("roar"))
                .unwrap();
            lab.room_mut().set_state(hidden[1], bytes("angry")).unwrap();
        }
        lab.run_for(5 * SECOND);
        assert_eq!(lab.game_events(ben).count(), usize::from(crowd));
        assert_eq!(
            lab.replica(ben)
                .entities()
                .any(|entity| entity.kind() == "diary"),
            crowd
        );
        lab.bytes_down(ana) - before
    };
    assert_eq!(bytes_with(true), bytes_with(false));
}

#[test]
fn over_the_budget_the_nearest_go_first_and_none_starves() {
    let mut lab = Lab::load("byte_budget = 1000", 4).unwrap();
    let ana = lab.enter(LinkConditions::default());
    let crowd: Vec<_> = (0..200_u8)
        .map(|index| lab.put("crate", f32::from(index) / 18.0, 0.0))
        .collect();
    lab.game_mut()
        .0
        .spins
        .extend(crowd.iter().map(|entity| (*entity, 3.0)));
    lab.run_for(8 * SECOND);
    let before = lab.bytes_down(ana);
    let counts = updates(&mut lab, ana, &crowd, 10);
    let headers = 20 * 30;
    assert!((1_000..1_100 + headers).contains(&((lab.bytes_down(ana) - before) / 10)));
    assert!(counts.iter().all(|count| *count >= 5), "{counts:?}");
    assert!(counts[0] > 2 * counts[199], "{counts:?}");
}

#[test]
fn none_starves_when_a_tick_has_no_more_packets() {
    let mut lab = Lab::load("byte_budget = 0", 6).unwrap();
    let ana = lab.enter(LinkConditions::default());
    let drones: Vec<_> = (0..1_300).map(|_| lab.put("drone", 0.0, 0.0)).collect();
    for _ in 0..80 {
        let room = lab.room_mut();
        for drone in &drones {
            let anywhere = Transform::at_3d(Vec3::from_array(room.rng().random()) * 900.0);
            let turned = Quat::from_scaled_axis(Vec3::from_array(room.rng().random()) * 6.0);
            room.set_transform(
                *drone,
                Transform {
                    rotation: turned,
                    ..anywhere
                },
            )
            .unwrap();
        }
        lab.run_for(SECOND / 20);
    }
    let age = |drone| {
        lab.now()
            .since(lab.replica(ana).entity(drone).unwrap().received().1)
    };
    assert!(drones.into_iter().all(|drone| age(drone) < SECOND / 2));
}

#[test]
fn a_crowd_that_fills_many_packets_arrives_whole_in_packets_that_fit_a_datagram() {
    let mut lab = open(5);
    let ana = lab.enter(bad_link());
    lab.room_mut()
        .set_viewpoint(ana, Viewpoint::Everywhere)
        .unwrap();
    for index in 0..2_000_u16 {
        let state = bytes(&"x".repeat(usize::from(index) % 513));
        lab.room_mut()
            .spawn(
                "crate",
                Transform::at(Vec2::X * f32::from(index) / 3.0),
                state,
            )
            .unwrap();
    }
    lab.expect_within(30 * SECOND, |lab| {
        lab.replica(ana).entities().count() == 2_001
    });
}
