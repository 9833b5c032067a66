//! A room's life, from joining to closing.

use glam::Vec2;
use serde_json::json;
use tickwire_client::{Event, MatchEnding};
use tickwire_lab::{CloseReason, Lab, LabError, LinkConditions, PlayerSetup};
use tickwire_room::{Order, Outcome, Progress, RoomError};
use tickwire_wire::MapData;

use crate::sandbox::*;

#[test]
fn a_player_who_is_still_loading_has_no_body_and_sees_no_entity_but_follows_the_lobby() {
    let mut lab = open(1);
    let ana = lab.enter(slow_link());
    let mut setup = PlayerSetup::on(slow_link());
    setup.options.manual_loading = true;
    let ben = lab.join(setup).unwrap();
    lab.room_mut()
        .set_player_state(ana, bytes("ready"))
        .unwrap();
    lab.run_for(5 * SECOND);
    assert_eq!(lab.replica(ben).map().unwrap().bytes(), b"grass");
    assert_eq!(lab.replica(ben).player(ana).unwrap().state, bytes("ready"));
    assert!(!lab.replica(ana).player(ben).unwrap().loaded);
    assert_eq!(
        (
            lab.room().entities().count(),
            lab.replica(ben).entities().count()
        ),
        (1, 0)
    );
    lab.replica_mut(ben).finish_loading();
    lab.expect_within(SECOND, |lab| lab.replica(ben).entities().count() == 2);
}

#[test]
fn the_game_refuses_join_options_and_removes_players_with_a_reason() {
    let mut lab = open(2);
    let mut crowned = PlayerSetup::default();
    crowned.joining.options = json!({ "hat": "crown" });
    assert!(matches!(lab.join(crowned), Err(LabError::Refused(reason)) if reason == "no crowns"));
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(slow_link()));
    lab.room_mut().kick(ana, "rude");
    lab.expect_within(SECOND, |lab| {
        lab.events(ben)
            .any(|event| *event == Event::PlayerLeft(ana))
    });
    assert_eq!(lab.removal(ana), Some((CloseReason::Kicked, "rude")));
}

#[test]
fn a_new_map_is_sent_only_to_those_who_lack_it() {
    let mut lab = open(3);
    let ana = lab.enter(bad_link());
    let mut setup = PlayerSetup::on(bad_link());
    setup
        .options
        .known_maps
        .push(MapData::new("cached", &large_map()));
    let ben = lab.join(setup).unwrap();
    lab.put("crate", 1.0, 1.0);
    lab.run_for(3 * SECOND);
    lab.room_mut().set_map("city").unwrap();
    assert_eq!(
        lab.room_mut().set_map("moon"),
        Err(RoomError::NoMap("moon".into()))
    );
    lab.expect_within(30 * SECOND, |lab| {
        lab.room().players().all(|player| player.is_loaded())
    });
    lab.run_for(3 * SECOND);
    for seat in [ana, ben] {
        assert_eq!(
            lab.replica(seat).map(),
            Some(&MapData::new("city", &large_map()))
        );
        assert!(
            lab.replica(seat)
                .entities()
                .map(|entity| entity.kind())
                .eq(["walker"; 2])
        );
    }
    assert!(lab.bytes_down(ana) > 300_000 && lab.bytes_down(ben) < 30_000);
}

#[test]
fn a_restarted_client_gets_its_own_body_and_the_whole_room_back() {
    let mut lab = open(4);
    let ana = lab.enter(bad_link());
    let walker = lab.game().walkers[&ana];
    lab.put("crate", 1.0, 1.0);
    lab.room_mut().set_shared(bytes("doors open")).unwrap();
    assert!(lab.room_mut().start_match());
    lab.walk(ana, Vec2::X);
    lab.run_for(3 * SECOND);
    lab.restart(ana).unwrap();
    lab.run_for(6 * SECOND);
    let replica = lab.replica(ana);
    assert_eq!(
        (
            replica.own_entity().unwrap().id(),
            replica.entities().count()
        ),
        (walker, 2)
    );
    assert_eq!(
        (replica.shared(), replica.match_id()),
        (&bytes("doors open"), Some("lab-1"))
    );
    assert!(lab.true_xy(walker).x > 5.0 && lab.game().refusals.is_empty());
    assert_eq!(lab.game().presence, ["joined", "dropped", "resumed"]);
}

#[test]
fn each_match_has_its_own_result_with_progress_that_only_its_owner_is_shown() {
    let mut lab = open(5);
    let (ana, ben) = (lab.enter(slow_link()), lab.enter(slow_link()));
    for _ in 0..2 {
        assert!(lab.room_mut().start_match() && !lab.room_mut().start_match());
        (0..100).for_each(|_| lab.room_mut().save(ana, "xp", Progress::Add(3)).unwrap());
        lab.room_mut()
            .finish(Outcome::by_score(
                Order::LowestFirst,
                [(ana, 9.0), (ben, 4.0)],
            ))
            .unwrap();
        lab.run_for(SECOND);
    }
    assert!(
        lab.results()
            .iter()
            .map(|result| &result.match_id)
            .eq(["lab-1", "lab-2"])
    );
    assert!(
        lab.results()[1]
            .players
            .iter()
            .map(|player| (player.rank, player.changes.len()))
            .eq([(2, 1), (1, 0)])
    );
    assert_eq!(
        lab.room().player(ana).unwrap().server_data(),
        &json!({ "xp": 600 })
    );
    assert_eq!(lab.replica(ana).last_result(), Some(&lab.results()[1]));
    assert_eq!(
        lab.replica(ben).last_result().unwrap().players[0].changes,
        []
    );
}

#[test]
fn a_match_that_everyone_leaves_is_abandoned_with_its_progress() {
    let mut lab = open(6);
    let ana = lab.enter(slow_link());
    assert!(lab.room_mut().start_match());
    lab.room_mut().save(ana, "xp", Progress::Add(3)).unwrap();
    lab.leave(ana);
    lab.run_for(SECOND / 10);
    assert_eq!(
        (
            lab.results()[0].ending(),
            lab.results()[0].players[0].changes.len()
        ),
        (MatchEnding::Abandoned, 1)
    );
}

#[test]
fn a_draining_room_finishes_its_match_tells_its_players_and_closes() {
    let mut lab = open(7);
    let ana = lab.enter(bad_link());
    assert!(lab.room_mut().start_match());
    lab.host_mut().drain();
    lab.run_for(5 * SECOND);
    lab.room_mut().finish(Outcome::default()).unwrap();
    assert!(!lab.room_mut().start_match());
    lab.expect_within(4 * SECOND, Lab::is_closed);
    assert_eq!(
        lab.replica(ana).last_result().unwrap().ending(),
        MatchEnding::Finished
    );
    assert_eq!(lab.removal(ana), Some((CloseReason::ShuttingDown, "")));
}

#[test]
fn an_error_from_the_games_tick_closes_the_room_with_an_interrupted_result() {
    let mut lab = open(8);
    let ana = lab.enter(LinkConditions::default());
    assert!(lab.room_mut().start_match());
    let runaway = lab.put("crate", 999.0, 0.0);
    lab.push(runaway, Vec2::X * 10.0);
    lab.expect_within(SECOND, Lab::is_closed);
    assert!(lab.failure().unwrap().contains("within the range"));
    assert_eq!(lab.results()[0].ending(), MatchEnding::Interrupted);
    assert_eq!(lab.removal(ana), Some((CloseReason::RoomFailed, "")));
}

#[test]
fn a_mode_that_cannot_work_says_why() {
    for (table, cause) in [
        ("tick_rate = 500", "10 to 128"),
        ("min_players = 9", "`min_players`"),
        ("settings.x = 1", "`x`"),
    ] {
        let error = Lab::<Sandbox>::load(table, 1).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_same_seed_gives_the_same_run_and_another_does_not() {
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let mut lab = open(seed);
        let (ana, _) = (lab.enter(bad_link()), lab.enter(bad_link()));
        lab.walk(ana, Vec2::X);
        lab.start_recording();
        lab.run_for(5 * SECOND);
        lab.report().unwrap()
    });
    assert!(first == again && first != other);
    assert!(first.plot_svg().contains("<polyline"));
}
