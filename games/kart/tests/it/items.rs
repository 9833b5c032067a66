//! Boxes, missiles, shields and boosts.

use glam::Vec2;
use tickwire_client::{Event, SeatId, Time};
use tickwire_kart::{
    Action, Chassis, Cockpit, Controls, Effect, Incident, Item, Kart, KartEvent, Missile, TOP_SPEED,
};
use tickwire_lab::{Lab, LinkConditions};

use crate::penalties::penalty_ms;
use crate::support::ring::{self, circling, report};
use crate::support::{SECOND, config, let_bot_drive, load, on_the_grid, own, refused, starts_at};

/// Full throttle, steering for a circle of this radius.
fn flat_out(chassis: &Chassis, radius: f32) -> Controls {
    let to_aim = Vec2::from_angle(chassis.position.to_angle() + 0.2) * radius - chassis.position;
    let bearing = Vec2::from_angle(chassis.heading).angle_to(to_aim);
    let turn = 2.0 * chassis.velocity.length() * bearing.sin() / to_aim.length();
    Controls {
        throttle: 1.0,
        steer: turn / chassis.full_lock(false),
        drift: false,
    }
}

/// Two karts 100 ms from the room, flat out, just after the boxes gave them these items. The first
/// is ahead.
fn holding(items: [Item; 2]) -> (Lab<Kart>, [SeatId; 2]) {
    let mode = ring::mode("", "");
    let races = (0..200).map(|seed| {
        let (mut lab, seats) = on_the_grid(&mode, seed, [LinkConditions::new(100, 0, 0.0); 2]);
        for seat in seats {
            let (mut cockpit, radius) = (Cockpit::default(), own(&lab, seat).xy().length());
            lab.drive(seat, move |replica, _, _| {
                let controls = cockpit.chassis().map(|chassis| flat_out(chassis, radius));
                cockpit.drive(replica, controls.unwrap_or_default());
            });
        }
        assert!(lab.run_until(15 * SECOND, |lab| {
            seats.iter().all(|seat| item(lab, *seat) != Item::Nothing)
        }));
        (lab, seats)
    });
    races
        .into_iter()
        .find(|(lab, seats)| seats.map(|seat| item(lab, seat)) == items)
        .unwrap()
}

fn item(lab: &Lab<Kart>, seat: SeatId) -> Item {
    lab.room().player(seat).unwrap().state().item()
}

fn send(lab: &mut Lab<Kart>, seat: SeatId, action: Action) {
    lab.replica_mut(seat).send(&action.into()).unwrap();
}

fn reason_for_refusing(lab: &mut Lab<Kart>, seat: SeatId, action: Action) -> String {
    let sent = lab.replica_mut(seat).send(&action.into()).unwrap();
    lab.run_for(SECOND / 3);
    let reason = lab.events(seat).find_map(|event| match event {
        Event::Refused { key, reason } if *key == sent => Some(reason.clone()),
        _ => None,
    });
    reason.unwrap_or_default()
}

/// Fires, and waits until the shooter hears of it.
fn fire(lab: &mut Lab<Kart>, shooter: SeatId, target: SeatId) -> Missile {
    send(lab, shooter, Action::Fire(target.0));
    lab.run_for(SECOND / 3);
    match lab.game_events(shooter).last() {
        Some(&KartEvent {
            seat,
            incident: Some(Incident::Fired(missile)),
        }) if seat == shooter.0 => missile,
        other => panic!("the last event was {other:?}"),
    }
}

fn heard(lab: &Lab<Kart>, listener: SeatId, about: SeatId, incident: Incident) -> bool {
    lab.game_events(listener)
        .any(|event| *event == KartEvent::new(about, incident))
}

/// The least and the greatest speed over some seconds.
fn speeds(lab: &mut Lab<Kart>, seat: SeatId, seconds: u32) -> (f32, f32) {
    (0..60 * seconds).fold((f32::MAX, 0.0), |(least, greatest), _| {
        lab.frame();
        let speed = own(lab, seat).velocity.length();
        (least.min(speed), greatest.max(speed))
    })
}

/// Drives on with the real physics, but with an effect of its own choosing.
fn drive_with(lab: &mut Lab<Kart>, seat: SeatId, effect: Effect, radius: f32) {
    let course = lab.game().course().clone();
    lab.drive(seat, move |replica, dt, _| {
        let kart = replica.own_entity().unwrap();
        let mut chassis = Chassis::new(
            &kart.transform(),
            course.track().locate(kart.transform().xy()).distance,
        );
        for _ in 0..2 {
            chassis.step(&course, flat_out(&chassis, radius), effect, dt / 2.0);
        }
        replica.report_move(kart.id(), chassis.transform()).unwrap();
    });
}

#[test]
fn a_missile_is_told_to_everyone_and_slows_its_target_for_a_while() {
    let (mut lab, [target, shooter]) = holding([Item::Boost, Item::Missile]);
    let missile = fire(&mut lab, shooter, target);
    assert_eq!(
        (missile.target, item(&lab, shooter)),
        (target.0, Item::Nothing)
    );
    assert!(heard(&lab, target, shooter, Incident::Fired(missile)));

    let hit = Incident::Hit(missile.number);
    assert!(lab.run_until(2 * SECOND, |lab| {
        [target, shooter]
            .iter()
            .all(|seat| heard(lab, *seat, target, hit))
    }));
    assert_eq!(
        reason_for_refusing(&mut lab, target, Action::Boost(())),
        "a kart that has been hit cannot boost"
    );
    assert!(speeds(&mut lab, target, 2).0 < 22.1);
    assert!(speeds(&mut lab, target, 5).1 > 35.0);
    assert_eq!((refused(&lab, target), penalty_ms(&lab, target)), (0, 0));
}

/// The official time of the first lap of a kart that is fired at, and then does as `react` says.
fn lap_under_fire(react: impl FnOnce(&mut Lab<Kart>, SeatId)) -> f64 {
    let (mut lab, [target, shooter]) = holding([Item::Missile; 2]);
    fire(&mut lab, shooter, target);
    react(&mut lab, target);
    let lap = |lab: &Lab<Kart>| {
        let mut incidents = lab
            .game_events(shooter)
            .filter(|event| event.seat == target.0);
        incidents.find_map(|event| {
            if let Some(Incident::Lapped(lap)) = event.incident {
                Some(lap)
            } else {
                None
            }
        })
    };
    assert!(lab.run_until(30 * SECOND, |lab| lap(lab).is_some()));
    assert_eq!(refused(&lab, target), 0);
    lap(&lab).unwrap()
}

#[test]
fn a_hit_costs_as_much_if_it_is_ignored_or_not_heard_of() {
    let slowed = lap_under_fire(|_, _| {});
    let ignored = lap_under_fire(|lab, seat| drive_with(lab, seat, Effect::None, 107.0));
    let heard_late = lap_under_fire(|lab, seat| lab.blackout(seat, 2 * SECOND));
    let never_heard = lap_under_fire(|lab, seat| lab.blackout(seat, SECOND * 9 / 2));
    let cut_off = lap_under_fire(|lab, seat| {
        lab.disconnect(seat);
        lab.run_for(4 * SECOND);
        lab.resume(seat);
    });
    for other in [ignored, heard_late, never_heard, cut_off] {
        assert!(
            (-0.1..0.3).contains(&(other - slowed)),
            "{:?}",
            [slowed, ignored, heard_late, never_heard, cut_off]
        );
    }
}

#[test]
fn a_leader_who_goes_silent_can_still_be_fired_at() {
    let (mut lab, [target, shooter]) = holding([Item::Missile; 2]);
    lab.blackout(target, 4 * SECOND);
    lab.run_for(3 * SECOND);
    assert_eq!(fire(&mut lab, shooter, target).target, target.0);
}

#[test]
fn a_kart_that_reports_seldom_gets_no_box_that_it_drove_round() {
    // Both reports are in line with the middle box. Their velocities take the kart through it, or
    // between two.
    for (outwards, gets_item) in [(0.0, true), (2.8, false)] {
        let (mut lab, [seat, _]) =
            on_the_grid(&ring::mode("", ""), 1, [LinkConditions::default(); 2]);
        let start = starts_at(&lab);
        let grid = own(&lab, seat).xy();
        let state = |seconds: f64| {
            let metres = if seconds < 5.0 {
                2.0 * seconds * seconds
            } else {
                20.0 * seconds - 50.0
            };
            let easing = (seconds / 8.0).min(1.0);
            let radius = f64::from(grid.length()) * (1.0 - easing) + 110.0 * easing;
            circling(
                radius,
                f64::from(grid.to_angle()) + metres / 110.0,
                (4.0 * seconds).min(20.0),
            )
        };
        while lab.now() < start + 13 * SECOND {
            lab.frame();
            let seconds = lab.last_frame_at(seat).since(start).as_secs_f64();
            let mut kart = state(seconds);
            let to_boxes = 11.34 - seconds as f32;
            let swerve = ((1.2 - to_boxes.abs()) / 0.2).max(0.0).copysign(to_boxes);
            kart.velocity += kart.position.normalize() * outwards * swerve;
            if to_boxes.abs() >= 1.0 {
                report(&mut lab, seat, kart, 0.0);
            }
        }
        assert_eq!(
            (item(&lab, seat) != Item::Nothing, refused(&lab, seat)),
            (gets_item, 0)
        );
    }
}

#[test]
fn firing_takes_a_missile_and_a_rival_ahead_in_range() {
    let (mut lab, [ahead, behind]) = holding([Item::Missile, Item::Shield]);
    assert_eq!(
        reason_for_refusing(&mut lab, behind, Action::Fire(ahead.0)),
        "you do not hold that item"
    );
    assert_eq!(
        reason_for_refusing(&mut lab, ahead, Action::Shield(())),
        "you do not hold that item"
    );
    assert_eq!(
        reason_for_refusing(&mut lab, ahead, Action::Boost(())),
        "you do not hold that item"
    );
    for nobody in [ahead.0, 99] {
        assert_eq!(
            reason_for_refusing(&mut lab, ahead, Action::Fire(nobody)),
            "the target is not a rival in this race"
        );
    }
    let mut cockpit = Cockpit::default();
    lab.drive(behind, move |replica, _, _| {
        cockpit.drive(
            replica,
            Controls {
                throttle: -1.0,
                ..Controls::default()
            },
        )
    });
    // The kart that stopped is first behind, and then more than half a lap behind: ahead, but too
    // far.
    for wait in [3, 8] {
        lab.run_for(wait * SECOND);
        assert_eq!(
            reason_for_refusing(&mut lab, ahead, Action::Fire(behind.0)),
            "the target is not ahead and in range"
        );
    }
    assert_eq!(item(&lab, ahead), Item::Missile);
    assert!(
        !lab.game_events(behind)
            .any(|event| matches!(event.incident, Some(Incident::Fired(_))))
    );
}

/// What everyone is told when a shield is raised that many seconds after a missile lands, and sent
/// over `up`.
fn outcome_of_shield(after_landing: f64, up: LinkConditions) -> Incident {
    let (mut lab, [target, shooter]) = holding([Item::Shield, Item::Missile]);
    let missile = fire(&mut lab, shooter, target);
    lab.run_for(
        Time::from_micros(missile.lands_at)
            .plus_seconds(after_landing)
            .since(lab.now()),
    );
    lab.set_links(target, up, LinkConditions::new(100, 0, 0.0));
    send(&mut lab, target, Action::Shield(()));
    lab.run_for(2 * SECOND);
    let outcomes = [
        Incident::Hit(missile.number),
        Incident::Blocked(missile.number),
    ];
    let told =
        [target, shooter].map(|seat| outcomes.map(|outcome| heard(&lab, seat, target, outcome)));
    assert!(told[0] == told[1] && told[0][0] != told[0][1], "{told:?}");
    outcomes[usize::from(told[0][1])]
}

#[test]
fn a_shield_counts_by_when_it_was_raised_not_by_when_the_room_hears() {
    let link = LinkConditions::new(100, 0, 0.0);
    assert_eq!(outcome_of_shield(-0.4, link), Incident::Blocked(1));
    assert_eq!(outcome_of_shield(-0.01, link), Incident::Blocked(1));
    assert_eq!(outcome_of_shield(0.03, link), Incident::Hit(1));
}

#[test]
fn a_shield_that_arrives_past_the_allowance_is_too_late_whatever_its_timestamp() {
    assert_eq!(
        outcome_of_shield(-0.01, LinkConditions::new(500, 0, 0.0)),
        Incident::Hit(1)
    );
}

#[test]
fn a_shield_wears_off() {
    let (mut lab, [target, shooter]) = holding([Item::Shield, Item::Missile]);
    send(&mut lab, target, Action::Shield(()));
    lab.run_for(SECOND * 5 / 2);
    let missile = fire(&mut lab, shooter, target);
    lab.run_for(2 * SECOND);
    assert!(heard(&lab, shooter, target, Incident::Shielded(())));
    assert!(heard(&lab, shooter, target, Incident::Hit(missile.number)));
}

#[test]
fn a_boost_raises_the_limits_only_for_the_kart_that_was_granted_it_and_only_for_a_while() {
    let (mut lab, [honest, pretender]) = holding([Item::Boost; 2]);
    send(&mut lab, honest, Action::Boost(()));
    drive_with(&mut lab, pretender, Effect::Boosted, 110.0);
    assert!(speeds(&mut lab, honest, 3).1 > TOP_SPEED + 3.0);
    assert!(speeds(&mut lab, honest, 1).1 < TOP_SPEED + 0.01);
    assert_eq!((refused(&lab, honest), penalty_ms(&lab, honest)), (0, 0));
    assert!(refused(&lab, pretender) > 0);

    drive_with(&mut lab, honest, Effect::Boosted, 110.0);
    assert!(lab.run_until(3 * SECOND, |lab| refused(lab, honest) > 0));
}

#[test]
fn everyone_sees_the_same_events_in_the_same_order() {
    // Few missiles meet a shield, so it takes more than one race to be sure of one.
    assert!((1..=8).any(|seed| blocks_in_a_race_that_everyone_sees_alike(seed) > 0));
}

fn blocks_in_a_race_that_everyone_sees_alike(seed: u64) -> usize {
    let links = [0, 20, 50, 100, 150, 200].map(|delay| {
        let link = LinkConditions::new(delay, 50, 20.0);
        link.duplicates_percent(5.0)
    });
    let (mut lab, seats) = on_the_grid(&load(&config(None, "", "laps = 6")), seed, links);
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    assert!(lab.run_until(400 * SECOND, |lab| {
        seats
            .iter()
            .all(|seat| lab.replica(*seat).last_result().is_some())
    }));
    // What came in the last packet is handed out with the next frame.
    lab.frame();

    let seen = seats.map(|seat| lab.game_events(seat).copied().collect::<Vec<_>>());
    assert!(seen.iter().all(|events| *events == seen[0]));
    let count = |is: fn(Incident) -> bool| {
        seen[0]
            .iter()
            .filter(|event| event.incident.is_some_and(is))
            .count()
    };
    let (hits, blocks) = (
        count(|it| matches!(it, Incident::Hit(_))),
        count(|it| matches!(it, Incident::Blocked(_))),
    );
    println!("seed {seed}: {hits} hits, {blocks} blocks");
    assert!(hits > 0);
    assert_eq!(count(|it| matches!(it, Incident::Fired(_))), hits + blocks);
    blocks
}
