//! Goals, kick-offs and results.

use std::time::Duration;

use glam::Vec2;
use tickwire_arena::{Arena, ArenaBot, BALL, Controls, NoticeKind, Phase, Pitch};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_room::{EntityId, SeatId, TeamId, Transform};

const SECOND: Duration = Duration::from_secs(1);

fn enter(lab: &mut Lab<Arena>) -> SeatId {
    let seat = lab
        .join(PlayerSetup::on(LinkConditions::new(100, 10, 5.0)))
        .unwrap();
    hold(lab, seat, Controls::default());
    assert!(lab.run_until(5 * SECOND, |lab| lab.replica(seat).own_entity().is_some()));
    seat
}

fn hold(lab: &mut Lab<Arena>, seat: SeatId, controls: Controls) {
    let pitch = Pitch::default();
    lab.drive(seat, move |replica, _, _| {
        _ = replica.step(&pitch, controls.into())
    });
}

fn ball(lab: &Lab<Arena>) -> EntityId {
    lab.room()
        .entities()
        .find(|it| it.kind() == BALL)
        .unwrap()
        .id()
}

/// A match of 20 s in which blue has just scored.
fn one_nil() -> (Lab<Arena>, [SeatId; 2]) {
    let mut lab = Lab::<Arena>::load(r#"time_limit = "20s""#, 1).unwrap();
    let [blue, orange] = [enter(&mut lab), enter(&mut lab)];
    lab.run_for(2 * SECOND);
    let striker = lab.replica(blue).own_entity().unwrap().id();
    let ball = ball(&lab);
    let (_, room) = lab.game_mut();
    room.teleport(striker, Transform::at(Vec2::X * 11.0))
        .unwrap();
    room.teleport(ball, Transform::at(Vec2::X * 12.2)).unwrap();
    let kick = Controls {
        kick: true,
        ..Controls::default()
    };
    hold(&mut lab, blue, kick);
    assert!(lab.run_until(3 * SECOND, |lab| lab.room().shared().phase() == Phase::Goal));
    (lab, [blue, orange])
}

fn ranks(lab: &mut Lab<Arena>) -> Vec<u32> {
    assert!(lab.run_until(30 * SECOND, |lab| !lab.results().is_empty()));
    lab.results()[0]
        .players
        .iter()
        .map(|player| player.rank)
        .collect()
}

#[test]
fn a_goal_counts_once_and_every_client_foresees_the_kick_off() {
    let (mut lab, [blue, orange]) = one_nil();
    lab.run_for(SECOND);
    lab.start_recording();
    lab.run_for(2 * SECOND);
    let prediction = lab.report().unwrap().prediction.unwrap();
    assert_eq!(prediction.own_error_m.max, 0.0);
    let replica = lab.replica(orange);
    assert_eq!(
        replica.entity(ball(&lab)).unwrap().transform().xy(),
        Vec2::ZERO
    );
    assert_eq!((replica.shared().blue, replica.shared().orange), (1, 0));
    let goals = lab
        .game_events(orange)
        .filter(|it| it.kind() == NoticeKind::Goal);
    assert_eq!(goals.map(|goal| goal.seat).collect::<Vec<_>>(), [blue.0]);
}

#[test]
fn the_side_with_more_goals_wins_and_a_latecomer_is_not_ranked() {
    let (mut lab, _) = one_nil();
    lab.run_for(10 * SECOND);
    enter(&mut lab);
    assert_eq!(ranks(&mut lab), [1, 2, 0]);
    let result = &lab.results()[0];
    assert_eq!(result.summary_json, r#"{"blue":1,"orange":0}"#);
    assert_eq!(result.players[0].score, Some(1.0));
    assert!(lab.run_until(10 * SECOND, |lab| lab.room().in_match()));
    assert_eq!(lab.room().shared().blue, 0);
}

#[test]
fn a_side_that_walks_off_loses_its_lead() {
    let (mut lab, [blue, _]) = one_nil();
    lab.leave(blue);
    assert_eq!(ranks(&mut lab), [2, 1]);
    assert!(lab.results()[0].players[0].walked_out);
}

#[test]
fn coming_back_late_dodges_no_loss_and_never_loading_wins_nothing() {
    let (mut lab, [_, orange]) = one_nil();
    enter(&mut lab);
    enter(&mut lab);
    lab.run_for(10 * SECOND);
    let mut dodger = PlayerSetup::default();
    dodger.joining.player_id = lab.room().player(orange).unwrap().player_id().into();
    lab.leave(orange);
    lab.join(dodger).unwrap();
    let mut passenger = PlayerSetup::default().on_team(TeamId(0));
    passenger.options.manual_loading = true;
    lab.join(passenger).unwrap();
    assert_eq!(ranks(&mut lab), [1, 2, 1, 2, 0]);
}

#[test]
fn sides_are_evened_out_before_a_match_but_no_party_is_split() {
    let sides_of = |parties: [Option<&str>; 3]| {
        let mut lab = Lab::<Arena>::load("", 1).unwrap();
        lab.host_mut().set_reserved(3);
        for party in parties {
            let mut setup = PlayerSetup::default().on_team(TeamId(0));
            setup.joining.party = party.map(Into::into);
            lab.join(setup).unwrap();
        }
        lab.run_for(2 * SECOND);
        lab.host_mut().set_reserved(0);
        lab.run_for(SECOND);
        let sides = lab.room().players().map(|player| player.state().side);
        (Vec::from_iter(sides), lab.room().in_match())
    };
    let party = Some("ana");
    assert_eq!(sides_of([None, party, party]), (vec![1, 0, 0], true));
    assert_eq!(sides_of([party; 3]), (vec![0, 0, 0], false));
}

#[test]
fn max_players_resizes_the_sides() {
    for (seats, teams) in [(2, [1, 1]), (5, [3, 2]), (10, [5, 5])] {
        let lab = Lab::<Arena>::load(&format!("max_players = {seats}"), 1).unwrap();
        assert_eq!(lab.room().rules().teams, teams);
    }
}

#[test]
fn a_spectator_sees_the_ball_move() {
    let mut lab = Lab::<Arena>::load("max_spectators = 1", 1).unwrap();
    for _ in 0..2 {
        lab.join_bot::<ArenaBot>(PlayerSetup::default()).unwrap();
    }
    let spectator = lab.join(PlayerSetup::default().spectating()).unwrap();
    hold(&mut lab, spectator, Controls::default());
    lab.run_for(SECOND);
    assert!(lab.run_until(20 * SECOND, |lab| {
        let truth = lab.room().entity(ball(lab)).unwrap().transform().xy();
        let drawn = lab.replica(spectator).entity(ball(lab)).unwrap();
        truth.length() > 3.0 && drawn.transform().xy().distance(truth) < 1.0
    }));
}
