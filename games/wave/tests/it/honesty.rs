//! The server's checks on what a client says about its own character.

use glam::{Vec2, vec2};
use tickwire_client::{Event, Transform};
use tickwire_lab::Lab;
use tickwire_wave::messages::{Catch, Command, Deed, Path, Push};
use tickwire_wave::rule::{Condition, Place};
use tickwire_wave::{Controls, Wave, WaveBot};
use tickwire_wire::{SeatId, SimulatedId};

use crate::{Puppet, bad_link, good_link, practice, seconds, wait_for};

/// On the floor, where every wave that is not steered comes by.
const IN_THE_WAY: f32 = 38.0;

/// Sends a command, and gives the reason if it is refused.
fn refusal(lab: &mut Lab<Wave>, seat: SeatId, deed: Deed) -> Option<String> {
    let sent = lab.replica_mut(seat).send(&deed.into()).unwrap();
    lab.run_for(seconds(0.15));
    lab.events(seat).find_map(|event| match event {
        Event::Refused { key, reason } if *key == sent => Some(reason.clone()),
        _ => None,
    })
}

#[test]
fn a_client_that_never_reports_loses_its_hearts_all_the_same() {
    let mut lab = Lab::<Wave>::load("[settings]\nhearts = 2", 1).unwrap();
    let cheat = Puppet::join(&mut lab, good_link());
    cheat.walk_to(&mut lab, IN_THE_WAY);
    lab.drive(cheat.seat, |_, _, _| {});

    wait_for(&mut lab, |lab| cheat.vitals(lab).unreported == 1);
    assert_eq!(
        (cheat.vitals(&lab).hearts, cheat.vitals(&lab).caught),
        (1, 0)
    );
    wait_for(&mut lab, |lab| !lab.results().is_empty());
    assert!(
        lab.results()[0].summary_json.contains(r#""won":false"#) && lab.now().as_seconds() < 30.0
    );
}

#[test]
fn an_honest_client_is_believed_through_blackouts_and_freezes() {
    let mut lab = practice("wave_interval = 6.0", 2);
    let idle = Puppet::join(&mut lab, bad_link());
    let bot = lab.join_bot::<WaveBot>(bad_link()).unwrap();
    idle.walk_to(&mut lab, IN_THE_WAY);
    for round in 0..8 {
        for seat in [idle.seat, bot] {
            if round % 2 == 0 {
                lab.freeze(seat, seconds(3.0))
            } else {
                lab.blackout(seat, seconds(2.0))
            }
        }
        lab.run_for(seconds(7.0));
    }
    assert!(idle.vitals(&lab).caught >= 3, "{:?}", idle.vitals(&lab));
    assert_eq!(
        idle.vitals(&lab).unreported + lab.room().player(bot).unwrap().state().unreported,
        0
    );
    assert_eq!(
        lab.events(idle.seat)
            .find(|event| matches!(event, Event::Refused { .. })),
        None
    );
    assert_eq!(lab.report().unwrap().rejected_moves, 0);
}

#[test]
fn a_catch_that_is_reported_long_afterwards_or_after_the_fight_is_not_refused_or_counted_twice() {
    for (table, hearts_left) in [
        ("settings.hearts = 5", 4),
        ("settings.hearts = 1", 0),
        ("time_limit = '15s'", 4),
    ] {
        let mut lab = Lab::<Wave>::load(
            &format!("{table}\nsettings.segments = 20\nsettings.max_waves = 1"),
            7,
        )
        .unwrap();
        let puppet = Puppet::join(&mut lab, good_link());
        puppet.walk_to(&mut lab, 44.0);
        wait_for(&mut lab, |_| !puppet.state.borrow().judgements.is_empty());
        lab.disconnect(puppet.seat);
        lab.run_for(seconds(7.0));
        lab.resume(puppet.seat);
        lab.run_for(seconds(1.0));
        assert_eq!(
            lab.events(puppet.seat)
                .find(|event| matches!(event, Event::Refused { .. })),
            None,
            "{table}"
        );
        let vitals = puppet.vitals(&lab);
        assert_eq!(
            (vitals.hearts, vitals.caught, vitals.unreported),
            (hearts_left, 1, 0),
            "{table}"
        );
    }
}

#[test]
fn a_player_who_keeps_hopping_is_caught_on_landing_by_both_ends_alike() {
    for tick_rate in [10, 20, 128] {
        let mut lab = Lab::<Wave>::load(
            &format!("tick_rate = {tick_rate}\nsettings.practice = true"),
            5,
        )
        .unwrap();
        let puppet = Puppet::join(&mut lab, bad_link());
        puppet.walk_to(&mut lab, 41.5);
        for run in [0.3, -0.3].repeat(15) {
            puppet.hold(Controls {
                run,
                jump: true,
                ..Controls::default()
            });
            lab.run_for(seconds(1.0));
        }
        let vitals = puppet.vitals(&lab);
        assert!(
            vitals.caught > 0 && vitals.unreported == 0,
            "{vitals:?} at {tick_rate} Hz"
        );
        assert_eq!(
            lab.events(puppet.seat)
                .filter(|event| matches!(event, Event::Placed { .. }))
                .count(),
            1
        );
    }
}

#[test]
fn a_path_of_nonsense_moves_nobody_far_and_closes_no_room() {
    let mut lab = practice("", 6);
    let puppet = Puppet::join(&mut lab, good_link());
    puppet.walk_to(&mut lab, 20.0);
    for steps in [
        vec![i32::MAX; 9],
        vec![i32::MIN; 4_000],
        vec![42_000, 17_000],
    ] {
        for last_tick in [0, lab.room().tick(), u64::MAX] {
            let path = Some(Path {
                last_tick,
                steps: steps.clone(),
            });
            lab.replica_mut(puppet.seat)
                .send(&Command {
                    deed: Some(Deed::Strike(true)),
                    path,
                })
                .unwrap();
        }
        lab.run_for(seconds(0.6));
    }
    assert_eq!(lab.failure(), None);
    assert_eq!(
        lab.room().shared().boss_health,
        lab.room().shared().boss_full_health
    );
}

#[test]
fn reports_that_cannot_be_true_are_refused() {
    let mut lab = practice("", 3);
    let puppet = Puppet::join(&mut lab, good_link());
    puppet.walk_to(&mut lab, IN_THE_WAY);
    let is_out = |lab: &Lab<Wave>| {
        lab.game()
            .waves()
            .get(SimulatedId(1))
            .is_some_and(|flow| flow.segments()[60].place == Place::Open)
    };
    wait_for(&mut lab, is_out);
    lab.run_for(seconds(2.0));

    let now = lab.room().tick();
    let catch = |wave, segment, tick| {
        Deed::Caught(Catch {
            wave,
            segment,
            tick,
        })
    };
    let lies = [
        (catch(1, 60, now), "that wave was not there"),
        (catch(9, 0, now), "that wave was not there"),
        (catch(1, u32::MAX, now), "that wave was not there"),
        (catch(1, 0, u64::MAX), "that tick has not come"),
        (catch(1, 0, 0), "that was too long ago"),
        (Deed::Escaped(now), "you were not in a wave then"),
        (Deed::Strike(true), "it is out of reach"),
        (
            Deed::Push(Push {
                crystal: 0,
                right: true,
            }),
            "it is out of reach",
        ),
        (
            Deed::Push(Push {
                crystal: 0,
                right: false,
            }),
            "the crystal is at the end of its rail",
        ),
        (
            Deed::Push(Push {
                crystal: u32::MAX,
                right: true,
            }),
            "there is no such crystal",
        ),
    ];
    for (lie, reason) in lies {
        assert_eq!(refusal(&mut lab, puppet.seat, lie).as_deref(), Some(reason));
    }
    assert_eq!(puppet.vitals(&lab).caught, 0);

    wait_for(&mut lab, |lab| puppet.vitals(lab).caught == 1);
    let Condition::Swept { since, .. } = puppet.state.borrow().client.condition() else {
        panic!("it is not swept")
    };
    let lies = [
        (Deed::Escaped(since + 1), "nobody gets free so soon"),
        (catch(1, 0, since + 1), "you could not be caught then"),
        (Deed::Strike(true), "a wave has you"),
    ];
    for (lie, reason) in lies {
        assert_eq!(refusal(&mut lab, puppet.seat, lie).as_deref(), Some(reason));
    }
}

/// Whether the server refuses a move of a character who goes from its start at a steady velocity.
fn is_refused(velocity: Vec2) -> bool {
    let mut lab = practice("max_waves = 0", 4);
    let seat = lab.join(good_link()).unwrap();
    wait_for(&mut lab, |lab| lab.replica(seat).own_entity().is_some());
    lab.drive(seat, move |replica, dt, _| {
        let own = replica.own_entity().unwrap();
        replica
            .report_move(
                own.id(),
                Transform::at(own.transform().xy() + velocity * dt),
            )
            .unwrap();
    });
    lab.run_for(seconds(2.5));
    lab.room().player(seat).unwrap().refused_moves() > 0
}

#[test]
fn running_too_fast_flying_and_leaving_the_map_are_refused() {
    assert!(!is_refused(vec2(7.0, 0.0)));
    assert!(is_refused(vec2(8.0, 0.0)));
    assert!(is_refused(vec2(0.0, -5.0)));
    assert!(is_refused(vec2(0.0, 5.0)));
}
