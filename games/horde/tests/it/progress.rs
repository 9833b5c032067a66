//! Loadouts, experience and results.

use serde_json::{Value, json};
use tickwire_horde::{Command, News, Weapon};
use tickwire_lab::PlayerSetup;

use crate::support::*;

fn player(options: Value, experience: u64) -> PlayerSetup {
    let mut setup = PlayerSetup::default();
    (setup.joining.options, setup.joining.server_data) =
        (options, json!({ "experience": experience }));
    setup
}

#[test]
fn a_loadout_is_taken_or_refused_with_a_reason() {
    let mut lab = lab_on(HALL, "");
    let mut boaster = player(json!({ "weapon": "shotgun" }), 199);
    boaster.joining.client_data = json!({ "experience": 9_999 });
    for (setup, reason) in [
        (
            boaster,
            "the shotgun takes 200 experience, and you have 199",
        ),
        (
            player(json!({ "weapon": "spoon" }), 0),
            "must be `rifle`, `crossbow` or `shotgun`",
        ),
        (
            player(json!({ "wepon": "rifle" }), 0),
            "unknown field `wepon`",
        ),
        (player(json!(7), 0), "bad join options"),
    ] {
        let refusal = lab.join(setup).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
    let veteran = Person::join(&mut lab, player(json!({ "weapon": "shotgun" }), 200));
    assert_eq!(record(&lab, veteran.seat).weapon(), Weapon::Shotgun);
}

#[test]
fn experience_unlocks_the_shotgun_in_mid_match() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, player(Value::Null, 199));
    lab.replica_mut(ana.seat)
        .send(&Command::equip(Weapon::Shotgun))
        .unwrap();
    ana.shoot(0.0);
    within(&mut lab, 30.0, |lab| {
        news(lab, ana.seat).any(|news| news == News::Unlocked(Weapon::Shotgun.into()))
    });
    assert_eq!(
        (
            refusals(&lab, ana.seat).len(),
            record(&lab, ana.seat).weapon()
        ),
        (1, Weapon::Rifle)
    );

    lab.replica_mut(ana.seat)
        .send(&Command::equip(Weapon::Shotgun))
        .unwrap();
    within(&mut lab, 30.0, |lab| {
        news(lab, ana.seat).any(|news| matches!(news, News::Shot(shot) if shot.hits > 1))
    });
}

#[test]
fn the_result_ranks_the_scoreboard_and_saves_each_score_as_experience() {
    let mut lab = lab_on(HALL, "time_limit = '10s'");
    let (ana, ben) = (
        Person::join(&mut lab, player(Value::Null, 50)),
        Person::join(&mut lab, player(Value::Null, 0)),
    );
    ana.shoot(0.0);
    within(&mut lab, 15.0, |lab| {
        lab.replica(ben.seat).last_result().is_some()
    });

    let ana_record = lab.replica(ben.seat).player(ana.seat).unwrap().state;
    assert!(ana_record.kills > 0);
    let result = &lab.results()[0];
    let standings: Vec<_> = result
        .players
        .iter()
        .map(|player| (player.rank, player.score))
        .collect();
    assert_eq!(
        standings,
        [(1, Some(ana_record.score.into())), (2, Some(10.0))]
    );
    assert_eq!(
        serde_json::from_str::<Value>(&result.summary_json).unwrap(),
        json!({ "ending": "survived", "wave": 1 })
    );
    let saved = lab.room().player(ana.seat).unwrap().server_data();
    assert_eq!(
        *saved,
        json!({ "experience": 50 + ana_record.score, "coins": ana_record.score, "best_wave": 1 })
    );
}

#[test]
fn a_player_who_leaves_early_keeps_what_they_earned() {
    let mut lab = lab_on(HALL, "time_limit = '15s'");
    let (ana, _ben) = (
        Person::join(&mut lab, PlayerSetup::default()),
        Person::join(&mut lab, PlayerSetup::default()),
    );
    ana.shoot(0.0);
    within(&mut lab, 12.0, |lab| record(lab, ana.seat).kills > 0);
    lab.leave(ana.seat);
    within(&mut lab, 15.0, |lab| !lab.results().is_empty());
    assert!(
        lab.results()[0].players[0]
            .changes
            .iter()
            .any(|change| change.key == "experience")
    );
}
