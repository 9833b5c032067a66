//! A room's life, from lobby to rematch.

use serde_json::json;
use tickwire_horde::{Activity, Command, Ending, HordeBot, Phase};
use tickwire_lab::PlayerSetup;
use tickwire_room::SeatId;

use crate::support::*;

fn say_ready(lab: &mut Lab, seat: SeatId) {
    lab.replica_mut(seat).send(&Command::ready(true)).unwrap();
    lab.run_for(seconds(2.0));
}

#[test]
fn a_public_room_starts_at_once_for_a_lone_player_and_ends_at_its_time_limit() {
    let mut lab = Lab::new(&mode("time_limit = '5s'"), 1).unwrap();
    let ana = Person::join(&mut lab, usual_link());
    assert!(lab.room().in_match());
    assert_eq!(lab.host().status().label, "depot: wave 1 of 10");
    lab.run_for(seconds(4.0));
    assert!(lab.results().is_empty());
    within(&mut lab, 2.0, |lab| {
        lab.replica(ana.seat).last_result().is_some()
    });
    assert_eq!(lab.room().shared().ending(), Ending::Survived);
}

#[test]
fn friends_start_when_all_are_ready_and_rematch_on_another_map() {
    let mut lab = Lab::private(&mode("time_limit = '5s'"), 1).unwrap();
    let (ana, ben) = (
        Person::join(&mut lab, usual_link()),
        Person::join(&mut lab, usual_link()),
    );
    for map in ["depot", "abbey", "depot"] {
        within(&mut lab, 15.0, |lab| {
            lab.host().status().label == format!("{map}: lobby")
        });
        say_ready(&mut lab, ana.seat);
        assert!(lab.replica(ben.seat).player(ana.seat).unwrap().state.ready);
        assert_eq!(lab.replica(ben.seat).shared().phase(), Phase::Lobby);
        say_ready(&mut lab, ben.seat);
        assert_eq!(lab.replica(ana.seat).shared().phase(), Phase::Fight);
        assert_eq!(lab.replica(ana.seat).map().unwrap().name(), map);
        assert!(lab.replica(ana.seat).own_entity().is_some() && record(&lab, ana.seat).score == 0);
        within(&mut lab, 5.0, |lab| {
            lab.room().shared().phase() == Phase::Results
        });
    }
    let results: Vec<_> = lab
        .results()
        .iter()
        .map(|it| (it.match_id.as_str(), it.map.as_str()))
        .collect();
    assert_eq!(
        results,
        [("lab-1", "depot"), ("lab-2", "abbey"), ("lab-3", "depot")]
    );
}

#[test]
fn friends_wait_for_one_who_is_on_the_way() {
    let mut lab = Lab::private(&mode(""), 1).unwrap();
    lab.host_mut().set_reserved(1);
    lab.join_bot::<HordeBot>(usual_link()).unwrap();
    lab.run_for(seconds(5.0));
    assert!(!lab.room().in_match());
    lab.host_mut().set_reserved(0);
    within(&mut lab, 1.0, |lab| lab.room().in_match());
}

#[test]
fn bots_play_one_match_after_another() {
    let mut lab =
        Lab::private(&mode("time_limit = '3s'\nsettings.intermission = '0s'"), 1).unwrap();
    for _ in 0..3 {
        lab.join_bot::<HordeBot>(usual_link()).unwrap();
    }
    within(&mut lab, 30.0, |lab| lab.results().len() == 4);
    assert!(
        lab.room()
            .players()
            .all(|player| player.refused_moves() == 0)
    );
}

#[test]
fn a_slow_loader_is_not_attacked_meanwhile() {
    let mut lab = lab_on(HALL, "settings.difficulty = 0.1");
    let mut slow = usual_link();
    slow.options.manual_loading = true;
    let cy = lab.join(slow).unwrap();
    let ana = Person::join(&mut lab, usual_link());
    within(&mut lab, 30.0, |lab| {
        zombies(lab).any(|zombie| zombie.state().activity() == Activity::Striking)
    });
    assert!(zombies(&lab).all(|zombie| zombie.state().victim == ana.seat.0));
    assert!(body_of(&lab, cy).is_none() && lab.replica(cy).entities().count() == 0);

    lab.replica_mut(cy).finish_loading();
    within(&mut lab, 2.0, |lab| lab.replica(cy).own_entity().is_some());
    assert_eq!(
        body_of(&lab, cy).unwrap().state().health,
        tickwire_horde::FULL_HEALTH
    );
}

#[test]
fn a_restarted_client_gets_its_own_body_back() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, usual_link());
    let body = body_of(&lab, ana.seat).unwrap().id();
    lab.restart(ana.seat).unwrap();
    lab.run_for(seconds(3.0));
    let owned = lab
        .replica(ana.seat)
        .entities()
        .filter(|entity| entity.is_own());
    assert_eq!(owned.map(|entity| entity.id()).collect::<Vec<_>>(), [body]);
}

#[test]
fn a_room_that_everyone_left_starts_afresh_for_the_next_player() {
    let mut lab = Lab::new(&mode(""), 1).unwrap();
    let ana = Person::join(&mut lab, PlayerSetup::default());
    lab.run_for(seconds(5.0));
    lab.leave(ana.seat);
    lab.run_for(seconds(1.0));
    assert_eq!((lab.results().len(), lab.room().entities().count()), (1, 0));
    Person::join(&mut lab, PlayerSetup::default());
    assert!(lab.room().in_match() && lab.room().shared().wave == 0);
}

#[test]
fn an_admin_changes_the_settings_of_a_running_match() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    for (settings, reason) in [
        (
            json!({ "difficulty": 0, "waves": 5 }),
            "`difficulty` must be",
        ),
        (json!({ "waves": "many" }), "invalid type"),
        (json!({ "map": "abbey" }), "unknown field `map`"),
        (json!([]), "JSON object"),
    ] {
        let refusal = lab.host_mut().adjust(&settings).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    lab.host_mut().adjust(&json!({ "difficulty": 3 })).unwrap();
    lab.run_for(seconds(2.0));
    assert_eq!(
        (
            lab.room().shared().zombies_left,
            lab.room().shared().last_wave
        ),
        (24, 10)
    );
    lab.host_mut().adjust(&json!({ "waves": 1 })).unwrap();
    within(&mut lab, 1.0, |lab| {
        lab.replica(ana.seat).shared().last_wave == 1
    });
}
