//! What the leader may do, and what happens when they go.

use tickwire_client::MatchEnding;
use tickwire_lab::PlayerSetup;
use tickwire_relay::Command;
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::{Finish, Standing, StartMatch};

use crate::story::{SECOND, Story, at};

#[test]
fn the_leaders_enemies_and_shared_state_live_on_when_the_leader_leaves() {
    let (mut story, [ana, ben, cem]) = Story::of("");
    let [near, far] = [3.0, 800.0].map(|x| story.spawn(ana, "drone", x));
    let anas_tank = story.spawn(ana, "tank", 0.0);
    story.spawn(cem, "tank", 0.0);
    story.ask(ana, Command::set_state(near, b"angry")).unwrap();
    story.ask(ana, Action::SetShared(b"wave 3".into())).unwrap();

    story.lab.leave(ana);
    story.lab.run_for(SECOND);
    assert!(story.owns(ben, near) && story.owns(ben, far));
    assert_eq!(story.x(cem, anas_tank), None);
    let shared = story.lab.replica(cem).shared();
    assert_eq!(
        (shared.leader_seat(), &shared.data[..]),
        (Some(ben), &b"wave 3"[..])
    );

    story.drive(ben, near, 2.0);
    story.assert_draws(cem, near, 5.0);
    assert_eq!(
        story.lab.replica(cem).entity(near).unwrap().state().0,
        b"angry"
    );
    story.ask(ben, Action::SetShared(b"wave 4".into())).unwrap();
}

#[test]
fn enemies_wait_for_a_successor_who_is_still_loading() {
    let (mut story, [ana, ben]) = Story::of("");
    let drone = story.spawn(ana, "drone", 0.0);
    let mut slow = PlayerSetup::default();
    slow.options.manual_loading = true;
    let cem = story.lab.join(slow).unwrap();
    story.lab.leave(ana);
    story.lab.leave(ben);
    story.lab.run_for(2 * SECOND);
    assert_eq!(story.lab.replica(cem).shared().leader_seat(), None);
    story.lab.replica_mut(cem).finish_loading();
    story.until(|lab| {
        lab.replica(cem)
            .entity(drone)
            .is_some_and(|drone| drone.is_own())
    });
}

#[test]
fn a_room_entity_that_was_lent_returns_to_the_leader() {
    let (mut story, [ana, ben]) = Story::of("");
    let drone = story.spawn(ana, "drone", 0.0);
    story.ask(ana, Command::hand_over(drone, ben)).unwrap();
    assert!(story.owns(ben, drone));
    story.lab.leave(ben);
    story.lab.run_for(SECOND);
    assert!(story.owns(ana, drone));
}

#[test]
fn a_leader_survives_a_short_drop_but_not_a_long_one() {
    let (mut story, [ana, ben, cem]) = Story::of("");
    let (drone, anas_tank) = (
        story.spawn(ana, "drone", 400.0),
        story.spawn(ana, "tank", 0.0),
    );
    let distant = story.spawn(cem, "tank", 900.0);
    for (seconds, leader, follower) in [(1, ana, ben), (5, ben, ana)] {
        story.lab.disconnect(ana);
        story.lab.run_for(seconds * SECOND);
        story.lab.resume(ana);
        story.lab.run_for(5 * SECOND);
        assert_eq!(story.lab.replica(ana).shared().leader_seat(), Some(leader));
        assert!(story.owns(leader, drone) && story.owns(ana, anas_tank));
        story.assert_draws(leader, distant, 900.0);
        assert_eq!(story.x(follower, distant), None);
    }
}

#[test]
fn only_the_leader_runs_the_room() {
    let (mut story, [ana, ben]) = Story::of("settings.lobby = true");
    assert_eq!(story.lab.replica(ben).match_id(), None);
    for command in [
        Command::spawn("drone", at(0.0), &[]),
        Action::SetShared(vec![1]).into(),
        Action::SetLocked(true).into(),
        Action::SetLabel("hard".into()).into(),
        Action::StartMatch(StartMatch {}).into(),
        Action::Finish(Finish::default()).into(),
    ] {
        story.assert_refused(ben, command.clone(), "not_leader");
        story.ask(ana, command).unwrap();
    }
    let status = story.lab.host().status();
    assert_eq!(
        (status.locked, status.label, story.lab.results().len()),
        (true, "hard", 1)
    );
}

#[test]
fn the_leaders_result_is_stored_as_unverified_and_a_rematch_can_follow() {
    let (mut story, [ana, ben]) = Story::of("");
    let winner = Standing {
        seat: ben.0,
        rank: 1,
        score: Some(12.0),
        stats_json: r#"{"hits":3}"#.into(),
    };
    let finish = |summary: &str| {
        Action::Finish(Finish {
            standings: vec![winner.clone()],
            summary_json: summary.into(),
            ..Finish::default()
        })
    };
    story.assert_refused(ana, finish("[1"), "invalid");
    story.assert_refused(ana, Action::StartMatch(StartMatch {}), "invalid");
    story.ask(ana, finish(r#"{"waves":4}"#)).unwrap();
    story.assert_refused(ana, finish(""), "invalid");

    let [result] = story.lab.results() else {
        panic!("not one result")
    };
    assert_eq!(
        (result.unverified, &*result.summary_json),
        (true, r#"{"waves":4}"#)
    );
    let rows: Vec<_> = result
        .players
        .iter()
        .map(|row| (row.rank, row.score, &*row.stats_json))
        .collect();
    assert_eq!(rows, [(0, None, ""), (1, Some(12.0), r#"{"hits":3}"#)]);
    assert_eq!(story.lab.replica(ben).last_result(), Some(result));

    story.ask(ana, Action::StartMatch(StartMatch {})).unwrap();
    assert!(story.lab.replica(ben).match_id().is_some());
}

#[test]
fn a_match_whose_leader_submits_nothing_ends_soon_after_its_time_limit() {
    let (mut story, [ana]) = Story::of(r#"time_limit = "3s""#);
    story.lab.run_for(SECOND);
    let end = story.lab.replica(ana).shared().ends_at().unwrap();
    story.until(|lab| !lab.results().is_empty());
    assert_eq!(story.lab.now().since(end).as_secs(), 5);
    let result = &story.lab.results()[0];
    assert_eq!(
        (result.ending(), result.unverified, result.players[0].rank),
        (MatchEnding::Finished, true, 0)
    );
}
