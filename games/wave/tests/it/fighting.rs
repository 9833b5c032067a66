//! The fight from start to finish.

use serde_json::{Value, json};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_wave::messages::{Deed, Pose};
use tickwire_wave::rule::{Condition, Direction, Flow, FlowSpawn, Judgement, STRUGGLES_TO_ESCAPE};
use tickwire_wave::{Controls, Level, Wave, WaveBot};
use tickwire_wire::{Rule, SimulatedId};

use crate::{Puppet, good_link, practice, seconds, wait_for};

#[test]
fn bots_seal_waves_beat_the_boss_and_get_a_rematch() {
    for (players, tick_rate) in [(1, 60), (6, 20)] {
        let mut lab = Lab::<Wave>::load(&format!("tick_rate = {tick_rate}"), 1).unwrap();
        lab.start_recording();
        for _ in 0..players {
            lab.join_bot::<WaveBot>(PlayerSetup::on(LinkConditions::new(50, 10, 5.0)))
                .unwrap();
        }
        wait_for(&mut lab, |lab| !lab.results().is_empty());
        let summary: Value = serde_json::from_str(&lab.results()[0].summary_json).unwrap();
        println!(
            "{players} bots: {summary} after {:.0} s",
            lab.now().as_seconds()
        );
        assert!(
            summary["won"] == true && summary["waves_sealed"].as_u64() > Some(0),
            "{summary}"
        );
        assert_eq!(lab.results()[0].players.len(), players);

        wait_for(&mut lab, |lab| lab.room().in_match());
        lab.run_for(seconds(0.1));
        assert!(
            lab.room()
                .players()
                .all(|player| player.state().hearts == 5)
        );
        wait_for(&mut lab, |lab| {
            lab.room().shared().boss_health < lab.room().shared().boss_full_health
        });
        let report = lab.report().unwrap();
        assert_eq!(
            (
                report.steps_differing,
                report.rejected_moves,
                lab.room().entities().count()
            ),
            (0, 0, players)
        );
    }
}

#[test]
fn the_fight_ends_at_its_time_limit() {
    let mut lab = Lab::<Wave>::load(r#"time_limit = "5s""#, 1).unwrap();
    let puppet = Puppet::join(&mut lab, good_link());
    lab.run_for(seconds(7.0));
    assert_eq!(lab.results().len(), 1);
    assert_eq!(
        puppet.state.borrow().client.waves().objects().count(),
        0,
        "the waves end with it"
    );
}

#[test]
fn others_see_a_player_swept_and_struggling_frees_them_sooner() {
    let mut lab = practice("wave_speed = 1.0", 2);
    let [swimmer, watcher] = [(); 2].map(|()| Puppet::join(&mut lab, good_link()));
    swimmer.walk_to(&mut lab, 36.0);
    let seen = |lab: &Lab<Wave>| {
        let entity = lab
            .replica(watcher.seat)
            .entities()
            .find(|entity| entity.owner() == Some(swimmer.seat));
        entity.map(|entity| entity.state().pose())
    };
    wait_for(&mut lab, |lab| seen(lab) == Some(Pose::Swept));
    for jump in [true, false].repeat(STRUGGLES_TO_ESCAPE as usize) {
        assert!(
            !jump
                || matches!(
                    swimmer.state.borrow().client.condition(),
                    Condition::Swept { .. }
                )
        );
        swimmer.hold(Controls {
            jump,
            ..Controls::default()
        });
        lab.run_for(seconds(0.1));
    }
    wait_for(&mut lab, |lab| seen(lab) == Some(Pose::Invincible));
    let [Judgement::Caught { step, .. }, Judgement::Escaped { tick }] =
        swimmer.state.borrow().judgements[..]
    else {
        panic!("it was caught once and got free once")
    };
    assert!(tick - step.tick < 30 && swimmer.feet().unwrap().x > 36.2);
}

#[test]
fn striking_faster_gains_nothing() {
    let mut lab = practice("max_waves = 0", 3);
    let puppet = Puppet::join(&mut lab, good_link());
    puppet.walk_to(&mut lab, 41.5);
    for _ in 0..300 {
        lab.replica_mut(puppet.seat)
            .send(&Deed::Strike(true).into())
            .unwrap();
        lab.frame();
    }
    assert_eq!(
        lab.room().shared().boss_full_health - lab.room().shared().boss_health,
        10
    );
}

#[test]
fn an_admin_changes_the_speed_of_a_flowing_wave_on_every_screen() {
    let mut lab = practice("", 4);
    let puppet = Puppet::join(&mut lab, good_link());
    let speed = |_: &Lab<Wave>| {
        puppet
            .state
            .borrow()
            .client
            .waves()
            .get(SimulatedId(1))
            .map(Flow::speed)
    };
    wait_for(&mut lab, |lab| speed(lab) == Some(250));
    lab.host_mut().adjust(&json!({"wave_speed": 8})).unwrap();
    assert!(lab.run_until(seconds(0.5), |lab| speed(lab) == Some(400)));

    for (settings, words) in [
        (json!({"wave_speed": 0}), "must be 0.2 to 12"),
        (json!({"speed": 3}), "expected `wave_speed`"),
    ] {
        assert!(
            lab.host_mut()
                .adjust(&settings)
                .unwrap_err()
                .contains(words)
        );
    }
}

#[test]
fn in_the_bundled_level_either_crystal_steers_a_wave_to_the_seal_and_none_makes_it_rise() {
    let level = Level::bundled();
    for (upper, lower) in (0..4).flat_map(|upper| [(upper, 0), (upper, 1)]) {
        let crystals = level.crystals_at([upper, lower]).map(Into::into).collect();
        let mut flow = Flow::spawn(
            &level.terrain,
            &FlowSpawn {
                source: 0,
                segments: 1,
                spacing: 1,
                speed: 1,
                crystals,
            },
        )
        .unwrap();
        for _ in 0..2_000 {
            flow.run_on(&level.terrain, 100);
            assert_ne!(flow.segments()[0].direction, Direction::Rising);
        }
        assert_eq!(
            flow.is_sealed(),
            upper >= 2 || lower == 1,
            "notches {upper} and {lower}"
        );
    }
}
