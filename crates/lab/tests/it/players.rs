//! What players do: move, shoot, predict and chat.

use std::time::Duration;

use glam::Vec2;
use tickwire_client::{Event, SendError};
use tickwire_lab::{CloseReason, Lab, LinkConditions};
use tickwire_room::{Delivery, MoveLimits, MoveRefusal, Transform};
use tickwire_wire::Opaque;

use crate::sandbox::*;

#[test]
fn a_walker_at_the_limit_is_never_refused_on_a_bad_link_or_after_a_blackout() {
    let mut lab = open(1);
    let ana = lab.enter(bad_link());
    lab.walk(ana, Vec2::X * WALKING_SPEED);
    lab.run_for(20 * SECOND);
    lab.blackout(ana, 2 * SECOND);
    lab.run_for(10 * SECOND);
    assert_eq!(lab.game().refusals, []);
    assert!(lab.true_xy(lab.game().walkers[&ana]).x > 29.0 * WALKING_SPEED);
}

#[test]
fn a_route_change_that_leaves_the_clock_ahead_starts_no_correction_war() {
    let mut lab = open(16);
    let ana = lab.enter(slow_link());
    lab.set_links(
        ana,
        LinkConditions::new(200, 0, 0.0),
        LinkConditions::new(10, 0, 0.0),
    );
    lab.walk(ana, Vec2::X * WALKING_SPEED / 2.0);
    lab.run_for(40 * SECOND);
    lab.set_link(ana, LinkConditions::new(10, 0, 0.0));
    lab.run_for(5 * SECOND);
    assert!(lab.game().refusals.len() <= 3, "{:?}", lab.game().refusals);
}

#[test]
fn a_room_that_slips_to_a_later_slot_refuses_nobody_and_leaves_their_clock_near() {
    let step = Duration::from_micros(250);
    for (seed, delay_ms) in [(1, 1), (2, 30), (3, 150)] {
        let mut lab = open(seed);
        let ana = lab.enter(LinkConditions::new(delay_ms, 0, 0.0));
        lab.run_for(20 * SECOND);
        lab.walk(ana, Vec2::X * WALKING_SPEED);
        let mut slipped = Duration::ZERO;
        for tick in 0..800 {
            if tick < 40 {
                lab.host_mut().set_clock_back(step);
                slipped += step;
            }
            lab.run_for(SECOND / 20);
            let truth = lab.last_frame_at(ana) - slipped;
            let error = lab.replica(ana).now().unwrap().seconds_since(truth);
            assert!(error.abs() < 0.007, "{error} s out at {delay_ms} ms");
        }
        assert_eq!(lab.game().refusals, []);
    }
}

#[test]
fn a_move_into_a_wall_is_corrected_once_though_more_are_on_their_way() {
    let mut lab = open(2);
    let ana = lab.enter(slow_link());
    let walker = lab.game().walkers[&ana];
    lab.walk(ana, Vec2::NEG_Y * 5.0);
    let placed = Event::Placed {
        entity: walker,
        refusal: Some(MoveRefusal::Blocked),
    };
    lab.expect_within(3 * SECOND, |lab| !lab.game().refusals.is_empty());
    lab.run_for(SECOND / 20);
    lab.walk(ana, Vec2::ZERO);
    lab.run_for(2 * SECOND);
    assert_eq!(lab.game().refusals, [MoveRefusal::Blocked]);
    assert_eq!(lab.events(ana).filter(|event| **event == placed).count(), 1);
    assert!(same(lab.drawn_xy(ana, walker), lab.true_xy(walker)) && lab.true_xy(walker).y >= -10.0);
}

#[test]
fn running_is_refused_unless_the_game_has_granted_it() {
    for granted in [false, true] {
        let mut lab = open(3);
        let ana = lab.enter(slow_link());
        let (walker, now) = (lab.game().walkers[&ana], lab.now());
        if granted {
            let limits = MoveLimits::default().speed(2.0 * WALKING_SPEED);
            lab.room_mut()
                .set_move_limits(walker, limits, now..now + 3 * SECOND)
                .unwrap();
        }
        lab.walk(ana, Vec2::X * 2.0 * WALKING_SPEED);
        lab.run_for(3 * SECOND);
        assert_eq!(lab.game().refusals.is_empty(), granted);
        lab.expect_within(SECOND, |lab| {
            lab.game().refusals.contains(&MoveRefusal::Speed)
        });
        assert_eq!(
            lab.room().player(ana).unwrap().refused_moves() as usize,
            lab.game().refusals.len()
        );
    }
}

#[test]
fn a_height_does_not_stop_a_flat_entity_from_moving() {
    let mut lab = open(12);
    let ana = lab.enter(slow_link());
    let walker = lab.game().walkers[&ana];
    lab.room_mut()
        .teleport(walker, Transform::at_3d(Vec2::ZERO.extend(50.0)))
        .unwrap();
    lab.walk(ana, Vec2::X * WALKING_SPEED);
    lab.expect_within(3 * SECOND, |lab| lab.true_xy(walker).x > 5.0);
    assert_eq!(lab.game().refusals, []);
}

#[test]
fn a_player_who_drops_in_mid_stride_or_is_pushed_while_away_is_drawn_where_the_room_has_them() {
    let mut lab = open(13);
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(slow_link()));
    let walker = lab.game().walkers[&ana];
    lab.walk(ana, Vec2::X * WALKING_SPEED);
    lab.run_for(2 * SECOND);
    lab.disconnect(ana);
    lab.run_for(7 * SECOND);
    assert!(same(lab.drawn_xy(ben, walker), lab.true_xy(walker)));

    let pushed = lab.true_xy(walker) + Vec2::Y;
    lab.room_mut()
        .set_transform(walker, Transform::at(pushed))
        .unwrap();
    lab.run_for(2 * SECOND);
    assert!(same(lab.drawn_xy(ben, walker), pushed));
}

#[test]
fn physics_that_runs_behind_the_frame_is_not_taken_for_rest() {
    let mut lab = open(14);
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(slow_link()));
    let bullet = lab
        .room_mut()
        .spawn_owned(ana, "bullet", Transform::default(), bytes(""))
        .unwrap();
    let started = lab.now();
    lab.drive(ana, move |replica, _, _| {
        let at = replica.now().unwrap() - SECOND / 16;
        _ = replica.report_move_at(
            bullet,
            Transform::at(Vec2::X * at.seconds_since(started) as f32).moving(Vec2::X),
            at,
        );
    });
    lab.run_for(4 * SECOND);
    assert!((lab.drawn_xy(ben, bullet).unwrap().x - 4.0).abs() < 0.05);
}

#[test]
fn only_its_owner_moves_an_entity_and_ownership_can_pass() {
    let mut lab = open(4);
    let (ana, ben) = (lab.enter(bad_link()), lab.enter(bad_link()));
    let ball = lab.put("crate", 0.0, 0.0);
    for (owner, other, x) in [(ana, ben, 1.0), (ben, ana, 2.0), (ana, ben, 3.0)] {
        lab.room_mut().set_owner(ball, Some(owner)).unwrap();
        lab.run_for(3 * SECOND);
        let moved = Transform::at(Vec2::X * x);
        assert_eq!(
            lab.replica_mut(other).report_move(ball, moved),
            Err(SendError::NotOwned(ball))
        );
        lab.replica_mut(owner).report_move(ball, moved).unwrap();
        lab.expect_within(3 * SECOND, |lab| {
            same(lab.drawn_xy(other, ball), moved.xy())
        });
    }
    lab.leave(ana);
    lab.expect_within(3 * SECOND, |lab| lab.replica(ben).entities().count() == 1);
}

/// How far from what a player drew the room judges their shot at a target moving at 3 m/s.
fn rewind_error(link: LinkConditions, distance: f32) -> f32 {
    let mut lab = open(5);
    let ana = lab.enter(link);
    let target = lab.put("crate", distance, -8.0);
    lab.game_mut().0.target = Some(target);
    lab.run_for(4 * SECOND);
    lab.push(target, Vec2::Y * 3.0);
    lab.run_for(4 * SECOND);
    let drawn = lab.drawn_xy(ana, target).unwrap();
    lab.replica_mut(ana)
        .send_aimed(&bytes("bang"), Some(target))
        .unwrap();
    lab.expect_within(2 * SECOND, |lab| !lab.game().rewinds.is_empty());
    lab.game().rewinds[0].unwrap().truncate().distance(drawn)
}

#[test]
fn a_shot_is_judged_against_what_its_shooter_saw_up_to_the_cap() {
    assert!(rewind_error(LinkConditions::new(140, 10, 0.0), 5.0) < 0.02);
    assert!(rewind_error(LinkConditions::new(140, 10, 0.0), 15.0) < 0.02);
    assert!(rewind_error(LinkConditions::new(500, 10, 0.0), 5.0) > 1.0);
}

#[test]
fn a_target_on_a_slow_link_is_hit_where_it_was_drawn() {
    let mut lab = open(15);
    let (ana, ben) = (
        lab.enter(LinkConditions::new(10, 0, 0.0)),
        lab.enter(LinkConditions::new(450, 0, 0.0)),
    );
    let target = lab
        .room_mut()
        .spawn_owned(ben, "crate", Transform::default(), bytes(""))
        .unwrap();
    lab.game_mut().0.target = Some(target);
    lab.drive(ben, move |replica, dt, _| {
        let Some(at) = replica.entity(target).map(|target| target.transform().xy()) else {
            return;
        };
        replica
            .report_move(target, Transform::at(at + Vec2::X * dt))
            .unwrap();
    });
    lab.run_for(8 * SECOND);
    let drawn = lab.drawn_xy(ana, target).unwrap();
    lab.replica_mut(ana)
        .send_aimed(&bytes("bang"), Some(target))
        .unwrap();
    lab.expect_within(SECOND, |lab| !lab.game().rewinds.is_empty());
    assert!(lab.game().rewinds[0].unwrap().truncate().distance(drawn) < 0.02);
}

#[test]
fn an_entity_that_the_shooter_cannot_see_has_no_rewind() {
    let mut lab = open(6);
    let ana = lab.enter(slow_link());
    lab.game_mut().0.target = Some(lab.put("crate", 50.0, 0.0));
    lab.replica_mut(ana).send(&bytes("bang")).unwrap();
    lab.expect_within(SECOND, |lab| lab.game().rewinds == [None]);
}

#[test]
fn a_prediction_is_drawn_at_once_and_then_confirmed_refused_or_outlived_but_never_doubled() {
    for (fate, lifetime_ms, drawn_at_the_end) in [
        ("confirmed", 5_000, 1),
        ("refused", 5_000, 0),
        ("late", 100, 0),
    ] {
        let mut lab = open(7);
        let ana = lab.enter(LinkConditions::new(150, 0, 0.0));
        let bullets = |lab: &Lab<Sandbox>| {
            lab.replica(ana)
                .entities()
                .filter(|one| one.kind() == "bullet")
                .count()
        };
        let flight = Transform::default().moving(Vec2::X * 4.0);
        let key = lab.replica_mut(ana).send(&bytes("fire")).unwrap();
        lab.replica_mut(ana)
            .predict(
                key,
                "bullet",
                flight,
                bytes(""),
                Duration::from_millis(lifetime_ms),
            )
            .unwrap();
        assert_eq!(bullets(&lab), 1);

        lab.expect_within(SECOND, |lab| !lab.game().commands.is_empty());
        let origin = lab.game().commands[0].origin;
        if fate == "refused" {
            lab.room_mut().refuse(origin, "no bullets");
        } else {
            let bullet = lab.room_mut().spawn("bullet", flight, bytes("")).unwrap();
            lab.room_mut().answer(origin, bullet).unwrap();
            lab.room_mut()
                .emit(Delivery::everyone().answering(origin), &bytes("fired"))
                .unwrap();
            lab.push(bullet, Vec2::X * 4.0);
        }
        let mut last = bullets(&lab);
        for _ in 0..60 {
            lab.frame();
            assert!(
                bullets(&lab) <= std::mem::replace(&mut last, bullets(&lab)),
                "{fate}"
            );
        }
        assert_eq!(last, drawn_at_the_end, "{fate}");
        assert!(
            lab.replica(ana)
                .entities()
                .all(|entity| !entity.is_predicted())
        );
        let echoed = |event: &Event<_>| match event {
            Event::Refused { key: echoed, .. }
            | Event::Game {
                key: Some(echoed), ..
            } => *echoed == key,
            _ => false,
        };
        assert_eq!(lab.events(ana).filter(|event| echoed(event)).count(), 1);
    }
}

#[test]
fn chat_reaches_everyone_within_its_limits() {
    let mut lab = open(8);
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(bad_link()));
    assert_eq!(
        lab.replica_mut(ana).chat(&"é".repeat(257)),
        Err(SendError::TooLong)
    );
    for line in [
        "\u{1b}[2J",
        "1",
        "2",
        "3",
        "4",
        &"é".repeat(256),
        "too many",
    ] {
        lab.replica_mut(ana).chat(line).unwrap();
    }
    lab.run_for(4 * SECOND);
    let heard = lab
        .events(ben)
        .filter(|event| matches!(event, Event::Chat { seat, .. } if *seat == ana));
    assert_eq!(heard.count(), 5);
    assert_eq!(
        lab.events(ana)
            .filter(|event| **event == Event::ChatRefused)
            .count(),
        2
    );
}

#[test]
fn every_player_reads_every_ping() {
    let mut lab = open(9);
    let (ana, ben) = (
        lab.enter(LinkConditions::new(10, 0, 0.0)),
        lab.enter(slow_link()),
    );
    lab.run_for(3 * SECOND);
    for (viewer, seat, ping) in [(ana, ben, 200), (ben, ana, 20)] {
        assert!(
            lab.replica(viewer)
                .player(seat)
                .unwrap()
                .ping
                .as_millis()
                .abs_diff(ping)
                <= 1
        );
    }
}

#[test]
fn a_flood_of_commands_removes_its_sender_alone() {
    let mut lab = open(10);
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(slow_link()));
    for _ in 0..10_000 {
        lab.replica_mut(ana).send(&bytes("spam")).unwrap();
    }
    lab.expect_within(3 * SECOND, |lab| {
        lab.removal(ana) == Some((CloseReason::Flooding, ""))
    });
    assert!(lab.game().commands.len() < 2_500 && lab.removal(ben).is_none());
}

#[test]
fn the_backlog_of_a_client_that_acknowledges_nothing_is_capped_and_given_back() {
    let mut lab = open(11);
    let (ana, _ben) = (
        lab.enter(LinkConditions::default()),
        lab.enter(LinkConditions::default()),
    );
    lab.set_links(
        ana,
        LinkConditions::new(0, 0, 100.0),
        LinkConditions::default(),
    );
    let used = allocation_counter::measure(|| {
        while lab.removal(ana).is_none() && lab.room().tick() < 1_000 {
            lab.room_mut()
                .emit(Delivery::to(ana), &Opaque(vec![0; 4_000]))
                .unwrap();
            lab.run_for(SECOND / 20);
        }
        lab.run_for(SECOND);
    });
    assert_eq!(lab.removal(ana), Some((CloseReason::TooSlow, "")));
    assert!(
        (1 << 20..4 << 20).contains(&used.bytes_max) && used.bytes_current < 512 << 10,
        "{used:?}"
    );
}

#[test]
fn a_client_that_acknowledges_nothing_is_removed_as_too_slow() {
    let mut lab = open(11);
    let (ana, ben) = (
        lab.enter(LinkConditions::default()),
        lab.enter(LinkConditions::default()),
    );
    lab.set_links(
        ana,
        LinkConditions::new(0, 0, 100.0),
        LinkConditions::default(),
    );
    for _ in 0..300 {
        lab.room_mut()
            .emit(Delivery::everyone(), &Opaque(vec![0; 4_000]))
            .unwrap();
        lab.run_for(SECOND / 20);
    }
    assert_eq!(lab.removal(ana), Some((CloseReason::TooSlow, "")));
    lab.expect_within(SECOND, |lab| lab.game_events(ben).count() == 300);
}

#[test]
fn a_newcomer_is_sent_a_roster_that_is_larger_than_its_backlog() {
    let mut lab = Lab::<Sandbox>::load("max_players = 32", 1).unwrap();
    let state = Opaque(vec![7; 60_000]);
    for _ in 0..20 {
        let seat = lab.join(Default::default()).unwrap();
        lab.disconnect(seat);
        lab.game_mut()
            .1
            .set_player_state(seat, state.clone())
            .unwrap();
    }
    lab.frame();
    let newcomer = lab.join(Default::default()).unwrap();
    let knows_all = |lab: &Lab<Sandbox>| {
        let players = lab.replica(newcomer).players();
        players.filter(|player| player.state == state).count() == 20
    };
    assert!(
        lab.run_until(Duration::from_secs(20), knows_all),
        "{:?}",
        lab.removal(newcomer)
    );
}
