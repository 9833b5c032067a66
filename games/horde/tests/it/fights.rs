//! Zombies, waves, going down and getting up.

use std::collections::BTreeSet;

use glam::Vec2;
use tickwire_horde::{
    Activity, Breed, CRAWL_SPEED, Ending, FULL_HEALTH, HordeBot, Level, News, Phase, ZOMBIE,
};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_room::Transform;

use crate::support::*;

/// One zombie in the first wave, whose blows are a tenth of the usual.
const ONE_ZOMBIE: &str = "settings.difficulty = 0.1";

fn is_winding_up(lab: &Lab) -> bool {
    zombies(lab).any(|zombie| zombie.state().activity() == Activity::WindingUp)
}

#[test]
fn a_zombie_idles_chases_round_walls_winds_up_strikes_and_dies() {
    let maze = "
        S.#......
        ..#.###..
        ..#.#L#..
        ..#.#.#..
        ....#....";
    let mut lab = lab_on(maze, ONE_ZOMBIE);
    let ana = Person::join(&mut lab, usual_link());
    let level = Level::from_bytes(lab.replica(ana.seat).map().unwrap().bytes()).unwrap();
    let mut seen = Vec::new();
    within(&mut lab, 60.0, |lab| {
        assert!(
            zombies(lab).all(|zombie| !level.walls().blocks_circle(zombie.transform().xy(), 0.39))
        );
        let Some(zombie) = lab
            .replica(ana.seat)
            .entities()
            .find(|it| it.kind() == ZOMBIE)
        else {
            return !seen.is_empty();
        };
        seen.push(zombie.state().activity());
        if seen.contains(&Activity::Striking) {
            ana.shoot((zombie.transform().xy() - ana.position(lab)).to_angle());
        }
        false
    });
    seen.dedup();
    assert_eq!(
        seen[..4],
        [
            Activity::Idle,
            Activity::Chasing,
            Activity::WindingUp,
            Activity::Striking
        ]
    );
    assert_eq!(seen.last(), Some(&Activity::Down));
    assert!(news(&lab, ana.seat).any(|news| news == News::Blow(2)));
    assert_eq!(record(&lab, ana.seat).kills, 1);
}

#[test]
fn a_blow_can_be_dodged_during_its_wind_up() {
    let mut lab = lab_on("........S........L", ONE_ZOMBIE);
    let ana = Person::join(&mut lab, PlayerSetup::default());
    within(&mut lab, 20.0, is_winding_up);
    ana.walk(Vec2::NEG_X);
    lab.run_for(seconds(1.2));
    assert!(news(&lab, ana.seat).any(|news| news == News::Blow(0)));
    assert_eq!(ana.body(&lab).health, FULL_HEALTH);
}

#[test]
fn a_downed_player_crawls_cannot_shoot_and_is_helped_up() {
    let mut lab = lab_on(
        "L...S......................................S",
        "settings.difficulty = 0.25",
    );
    let (ana, ben) = (
        Person::join(&mut lab, usual_link()),
        Person::join(&mut lab, usual_link()),
    );
    within(&mut lab, 60.0, |lab| {
        news(lab, ben.seat).any(|news| news == News::Downed(ana.seat.0))
    });

    let fell_at = ana.position(&lab);
    ana.walk(Vec2::NEG_X);
    lab.run_for(seconds(2.0));
    assert!((1.0..=2.0 * CRAWL_SPEED).contains(&fell_at.distance(ana.position(&lab))));
    assert_eq!(ana.refused_moves(&lab), 0);
    lab.replica_mut(ana.seat)
        .send(&tickwire_horde::Command::fire(fell_at, 0.0))
        .unwrap();
    ana.rest();
    lab.run_for(seconds(3.0));
    assert_eq!(refusals(&lab, ana.seat), ["you are not on your feet"]);

    let beside_her = ana.position(&lab) - Vec2::X;
    ben.put(&mut lab, beside_her);
    lab.run_for(seconds(1.0));
    assert!(ana.body(&lab).is_down() && (40..=60).contains(&ana.body(&lab).revival_percent));
    within(&mut lab, 1.5, |lab| !ana.body(lab).is_down());
    assert_eq!(ana.body(&lab).health, FULL_HEALTH / 2);
    assert_eq!(
        (record(&lab, ana.seat).downs, record(&lab, ben.seat).revives),
        (1, 1)
    );

    ana.walk(Vec2::X);
    lab.run_for(seconds(2.0));
    assert!(ana.position(&lab).x > fell_at.x + 4.0 && ana.refused_moves(&lab) == 0);
}

#[test]
fn a_downed_player_who_runs_is_put_back() {
    let mut lab = lab_on(
        "L...S......................................S",
        "settings.difficulty = 0.25",
    );
    let (ana, _ben) = (
        Person::join(&mut lab, PlayerSetup::default()),
        Person::join(&mut lab, PlayerSetup::default()),
    );
    within(&mut lab, 60.0, |lab| ana.body(lab).is_down());
    lab.run_for(seconds(1.0));
    let fell_at = ana.position(&lab);
    lab.drive(ana.seat, |replica, dt, _| {
        let (id, here) = replica
            .own_entity()
            .map(|own| (own.id(), own.transform().xy()))
            .unwrap();
        replica
            .report_move(id, Transform::at(here + Vec2::X * 4.0 * dt))
            .unwrap();
    });
    lab.run_for(seconds(3.0));
    assert!(
        ana.refused_moves(&lab) > 0 && ana.position(&lab).distance(fell_at) < 4.0 * CRAWL_SPEED
    );
}

#[test]
fn the_match_is_lost_when_everyone_is_down() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, usual_link());
    within(&mut lab, 60.0, |lab| {
        lab.replica(ana.seat).last_result().is_some()
    });
    assert_eq!(lab.replica(ana.seat).shared().ending(), Ending::Overrun);
    assert_eq!(zombies(&lab).count(), 0);
}

#[test]
fn bots_on_a_bad_link_beat_growing_waves_of_every_breed() {
    let mut lab = Lab::new(&mode("settings.waves = 3"), 1).unwrap();
    let setup = PlayerSetup::on(LinkConditions::new(100, 20, 10.0));
    let seats = [(); 4].map(|()| lab.join_bot::<HordeBot>(setup.clone()).unwrap());
    let (mut waves, mut breeds) = ([(); 3].map(|()| BTreeSet::new()), BTreeSet::new());
    within(&mut lab, 400.0, |lab| {
        for zombie in zombies(lab) {
            waves[lab.room().shared().wave as usize - 1].insert(zombie.id());
            breeds.insert(zombie.state().breed());
        }
        !lab.results().is_empty()
    });
    assert_eq!(lab.room().shared().ending(), Ending::Cleared);
    let sizes = waves.map(|wave| wave.len() as u32);
    assert!(sizes[0] < sizes[1] && sizes[1] < sizes[2], "{sizes:?}");
    assert_eq!(breeds, [Breed::Walker, Breed::Runner, Breed::Brute].into());
    assert_eq!(
        seats
            .iter()
            .map(|&seat| record(&lab, seat).kills)
            .sum::<u32>(),
        sizes.iter().sum::<u32>()
    );
    assert!(
        lab.room()
            .players()
            .all(|player| player.refused_moves() == 0)
    );
}

#[test]
fn a_late_joiner_sees_the_fight_as_it_stands() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, usual_link());
    ana.shoot(0.0);
    within(&mut lab, 30.0, |lab| record(lab, ana.seat).kills == 2);
    ana.rest();
    let ben = Person::join(&mut lab, usual_link());
    lab.run_for(seconds(1.5));

    let (room, replica) = (lab.room(), lab.replica(ben.seat));
    assert_eq!(
        (replica.shared(), replica.shared().phase()),
        (room.shared(), Phase::Fight)
    );
    assert_eq!(
        replica.player(ana.seat).unwrap().state,
        record(&lab, ana.seat)
    );
    let near: Vec<_> = zombies(&lab)
        .filter(|it| it.transform().xy().distance(ben.position(&lab)) < 15.0)
        .collect();
    assert!(!near.is_empty());
    for zombie in near {
        let drawn = replica.entity(zombie.id()).unwrap();
        assert_eq!(drawn.state().health, zombie.state().health);
        assert!(drawn.transform().xy().distance(zombie.transform().xy()) < 1.5);
    }
}
