//! Rewound bullets and predicted bolts.

use std::collections::BTreeMap;

use glam::Vec2;
use tickwire_client::Event;
use tickwire_horde::{BOLT, Body, Command, Controls, Intent, News, Weapon, ZOMBIE};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_room::{SeatId, Transform};
use tickwire_wire::CommandKey;

use crate::support::*;

fn far_away(loss_percent: f64) -> PlayerSetup {
    PlayerSetup::on(LinkConditions::new(150, 10, loss_percent))
}

/// A player whom the test plays frame by frame, among a crowd.
fn join_crowd(seed: u64, mut setup: PlayerSetup, weapon: Weapon) -> (Lab, SeatId, Controls) {
    let mut lab = Lab::new(&mode("settings.crowd = 200"), seed).unwrap();
    setup.joining.options = serde_json::json!({ "weapon": weapon.stats().name });
    let seat = lab.join(setup).unwrap();
    within(&mut lab, 20.0, |lab| {
        lab.replica(seat).own_entity().is_some()
    });
    lab.run_for(seconds(2.0));
    let mut controls = Controls::default();
    controls.load(lab.replica(seat)).unwrap();
    (lab, seat, controls)
}

fn target(transform: Transform, body: &Body) -> ((), Vec2, f32) {
    ((), transform.xy(), body.breed().stats().radius)
}

/// Fires at and beside zombies. It gives the shares of shots in which the room agrees with the
/// shooter's screen, and in which it would have if it had judged them against the world that they
/// arrived in.
fn agreement(seed: u64, setup: PlayerSetup) -> (f64, f64) {
    const SHOTS: u32 = 100;
    let trip = setup.link.delay;
    let (mut lab, seat, mut controls) = join_crowd(seed, setup, Weapon::Rifle);
    let (mut on_screen, mut unrewound) = (BTreeMap::new(), 0);
    for shot in 0..SHOTS {
        let drawn = lab
            .replica(seat)
            .entities()
            .filter(|entity| entity.kind() == ZOMBIE);
        let drawn: Vec<_> = drawn
            .map(|zombie| target(zombie.transform(), zombie.state()))
            .collect();
        let here = lab.replica(seat).own_entity().unwrap().transform().xy();
        let nearest = drawn
            .iter()
            .map(|it| it.1 - here)
            .min_by(|a, b| a.length().total_cmp(&b.length()))
            .unwrap();
        let aim = nearest + nearest.perp().normalize() * [0.0, 0.25, -0.25, 0.9][shot as usize % 4];
        let intent = Intent {
            heading: aim.to_angle(),
            fire: true,
            ..Intent::default()
        };
        let fired = controls
            .apply(lab.replica_mut(seat), intent)
            .unwrap()
            .unwrap();
        let hits = fired.path.first_hit(drawn).is_some();
        on_screen.insert(fired.key, hits);

        lab.run_for(trip);
        let on_arrival = zombies(&lab).map(|zombie| target(zombie.transform(), zombie.state()));
        unrewound += u32::from(fired.path.first_hit(on_arrival).is_some() == hits);
        lab.run_for(seconds(0.4));
    }
    lab.run_for(seconds(3.0));
    let judged = verdicts(&lab, seat);
    assert_eq!(judged.len(), on_screen.len(), "{:?}", refusals(&lab, seat));
    let agreed = on_screen
        .iter()
        .filter(|(key, hits)| judged[key] == **hits)
        .count();
    (
        agreed as f64 / f64::from(SHOTS),
        f64::from(unrewound) / f64::from(SHOTS),
    )
}

/// Whether each of a player's shots hit, by the room's word.
fn verdicts(lab: &Lab, seat: SeatId) -> BTreeMap<CommandKey, bool> {
    let verdicts = lab.events(seat).filter_map(|event| match event {
        Event::Game {
            body,
            key: Some(key),
            ..
        } => match body.news? {
            News::Shot(shot) => Some((*key, shot.hits > 0)),
            _ => None,
        },
        _ => None,
    });
    verdicts.collect()
}

#[test]
fn a_bullet_hits_what_its_shooter_saw() {
    // A shot that has to be sent again can be older than the room will rewind.
    for (loss_percent, least_share) in [(0.0, 0.98), (5.0, 0.93)] {
        for seed in 1..=3 {
            let (rewound, unrewound) = agreement(seed, far_away(loss_percent));
            println!(
                "{loss_percent}% loss: {rewound} of shots agree with the screen; {unrewound} with no rewind"
            );
            assert!(rewound >= least_share && unrewound < 0.75);
        }
    }
}

#[test]
fn the_rewind_does_not_make_up_for_a_round_trip_far_over_its_cap() {
    let (rewound, _) = agreement(1, PlayerSetup::on(LinkConditions::new(500, 0, 0.0)));
    assert!(rewound < 0.8, "{rewound}");
}

#[test]
fn a_players_own_bolt_is_drawn_on_the_frame_that_it_is_fired_and_never_twice() {
    for (seed, loss_percent) in [(1, 0.0), (2, 5.0), (3, 20.0)] {
        let (mut lab, seat, mut controls) =
            join_crowd(seed, far_away(loss_percent), Weapon::Crossbow);
        // For each bolt: the last frame that it was drawn in, and where.
        let mut last_drawn: BTreeMap<CommandKey, (u32, Vec2)> = BTreeMap::new();
        let mut longest_step = 0.0_f32;
        for frame in 0..60 * 40 {
            lab.frame();
            let heading = frame as f32 * 0.013;
            let intent = Intent {
                walk: Vec2::from_angle(3.0 * heading) * 0.5,
                heading,
                fire: true,
            };
            let fired = controls.apply(lab.replica_mut(seat), intent).unwrap();
            for bolt in lab
                .replica(seat)
                .entities()
                .filter(|entity| entity.kind() == BOLT)
            {
                let (key, position) = (bolt.key().unwrap(), bolt.transform().xy());
                match last_drawn.insert(key, (frame, position)) {
                    None => assert_eq!(
                        fired.map(|it| (it.key, it.path.from)),
                        Some((key, position))
                    ),
                    Some((last_frame, last_position)) => {
                        assert_eq!(
                            last_frame + 1,
                            frame,
                            "drawn twice in a frame, or again after it had gone"
                        );
                        longest_step = longest_step.max(position.distance(last_position));
                    }
                }
            }
            assert!(fired.is_none_or(|fired| last_drawn.contains_key(&fired.key)));
        }
        let confirmed = lab
            .events(seat)
            .filter(|event| matches!(event, Event::Confirmed { .. }))
            .count();
        println!(
            "{loss_percent}% loss: {} bolts, {confirmed} handed over, steps up to {longest_step} m",
            last_drawn.len()
        );
        assert!(last_drawn.len() >= 40 && confirmed >= 15);
        // It flies a third of a metre in a frame.
        assert!(
            loss_percent > 0.0 || longest_step < 0.36,
            "the hand-over shows"
        );
    }
}

#[test]
fn a_bolt_goes_through_a_line_of_zombies_and_a_bullet_stops_in_the_first() {
    let hurt_by_one_shot = |weapon: Weapon| {
        let mut lab = lab_on(".S............................L", "");
        let mut setup = PlayerSetup::default();
        setup.joining.options = serde_json::json!({ "weapon": weapon.stats().name });
        let ana = Person::join(&mut lab, setup);
        within(&mut lab, 30.0, |lab| {
            zombies(lab)
                .filter(|zombie| zombie.transform().xy().x < 14.0)
                .count()
                >= 3
        });
        let from = ana.position(&lab);
        lab.replica_mut(ana.seat)
            .send(&Command::fire(from, 0.0))
            .unwrap();
        lab.run_for(seconds(1.0));
        zombies(&lab)
            .filter(|zombie| zombie.state().health < zombie.state().breed().stats().health)
            .count()
    };
    assert_eq!(hurt_by_one_shot(Weapon::Rifle), 1);
    assert!(hurt_by_one_shot(Weapon::Crossbow) >= 3);
}

#[test]
fn no_shot_passes_a_wall_whatever_its_sender_claims() {
    let mut lab = lab_on(".#..", "settings.crowd = 10");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    ana.put(&mut lab, Vec2::splat(0.5));
    lab.run_for(seconds(1.0));
    for from in [ana.position(&lab), Vec2::new(2.5, 0.5), Vec2::NAN] {
        lab.replica_mut(ana.seat)
            .send(&Command::fire(from, 0.0))
            .unwrap();
        lab.run_for(seconds(1.0));
    }
    ana.put(&mut lab, Vec2::new(2.5, 0.5));
    lab.replica_mut(ana.seat)
        .send(&Command::fire(Vec2::new(2.5, 0.5), 0.0))
        .unwrap();
    lab.run_for(seconds(1.0));
    assert_eq!(
        verdicts(&lab, ana.seat).into_values().collect::<Vec<_>>(),
        [false, false, false, true]
    );
}

#[test]
fn firing_in_every_frame_gains_nothing() {
    let mut lab = lab_on(HALL, "settings.crowd = 0");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    for _ in 0..600 {
        lab.replica_mut(ana.seat)
            .send(&Command::fire(Vec2::ONE, 0.0))
            .unwrap();
        lab.frame();
    }
    let allowed = (10.0 / Weapon::Rifle.stats().reload.as_secs_f32()) as usize;
    // A few shots can be saved up, once.
    assert!((allowed..=allowed + 5).contains(&verdicts(&lab, ana.seat).len()));
    assert!(refusals(&lab, ana.seat).contains(&"you are reloading"));
}

#[test]
fn commands_that_make_no_sense_are_refused_with_a_reason() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    let unknown_weapon = Command {
        order: Some(tickwire_horde::Order::Equip(99)),
    };
    for command in [
        Command::default(),
        unknown_weapon,
        Command::fire(Vec2::ONE, f32::NAN),
    ] {
        lab.replica_mut(ana.seat).send(&command).unwrap();
    }
    lab.run_for(seconds(1.0));
    assert_eq!(
        refusals(&lab, ana.seat),
        [
            "there is no such command",
            "there is no such weapon",
            "that is no direction"
        ]
    );
}
