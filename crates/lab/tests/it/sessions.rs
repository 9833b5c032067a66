//! Players who connect through the client's real session.

use glam::Vec2;
use tickwire_lab::{Lab, LinkConditions, PlayerSetup, Transport};
use tickwire_room::SeatId;

use crate::sandbox::*;

fn enter_by_session(lab: &mut Lab<Sandbox>, link: LinkConditions) -> SeatId {
    let seat = lab.join(PlayerSetup::on(link).with_session()).unwrap();
    lab.expect_within(30 * SECOND, |lab| {
        lab.replica(seat).own_entity().is_some() && lab.transport(seat) == Some(Transport::Udp)
    });
    seat
}

/// A command gets to the room, and a change gets back.
#[track_caller]
fn expect_play(lab: &mut Lab<Sandbox>, seat: SeatId, word: &str) {
    lab.replica_mut(seat).send(&bytes(word)).unwrap();
    lab.room_mut().set_shared(bytes(word)).unwrap();
    lab.expect_within(3 * SECOND, |lab| {
        commands(lab).contains(&word.to_owned()) && lab.replica(seat).shared() == &bytes(word)
    });
}

fn commands(lab: &Lab<Sandbox>) -> Vec<String> {
    lab.game()
        .commands
        .iter()
        .map(|command| String::from_utf8_lossy(&command.body.0).into_owned())
        .collect()
}

#[test]
fn play_starts_over_tcp_and_moves_to_udp_to_stay() {
    let mut lab = open(1);
    let ana = lab
        .join(PlayerSetup::on(slow_link()).with_session())
        .unwrap();
    assert_eq!(lab.transport(ana), None);
    lab.expect_within(SECOND / 2, |lab| lab.transport(ana) == Some(Transport::Tcp));
    lab.expect_within(SECOND / 2, |lab| lab.transport(ana) == Some(Transport::Udp));

    assert!(!lab.run_until(60 * SECOND, |lab| lab.transport(ana)
        != Some(Transport::Udp)));
    expect_play(&mut lab, ana, "hello");
    assert_eq!(lab.game().presence, ["joined"]);
}

#[test]
fn udp_binds_on_a_link_that_loses_repeats_and_reorders() {
    for seed in 0..10 {
        let mut lab = open(seed);
        let ana = enter_by_session(&mut lab, bad_link());
        expect_play(&mut lab, ana, "hello");
    }
}

#[test]
fn play_goes_on_over_tcp_while_udp_is_blocked_and_then_returns() {
    let mut lab = open(2);
    let ana = enter_by_session(&mut lab, slow_link());
    let walker = lab.game().walkers[&ana];
    lab.walk(ana, Vec2::X);

    lab.set_link(ana, LinkConditions::new(100, 0, 100.0));
    lab.expect_within(2 * SECOND, |lab| lab.transport(ana) == Some(Transport::Tcp));
    assert!(!lab.run_until(30 * SECOND, |lab| lab.transport(ana)
        != Some(Transport::Tcp)));
    assert!(lab.true_xy(walker).x > 30.0);
    expect_play(&mut lab, ana, "blocked");

    lab.set_link(ana, slow_link());
    lab.expect_within(20 * SECOND, |lab| {
        lab.transport(ana) == Some(Transport::Udp)
    });
    expect_play(&mut lab, ana, "open");
    assert_eq!(lab.game().presence, ["joined"]);
}

#[test]
fn udp_that_fails_in_one_direction_is_given_up_in_both() {
    let blocked = LinkConditions::new(100, 0, 100.0);
    for (up, down) in [(blocked, slow_link()), (slow_link(), blocked)] {
        let mut lab = open(3);
        let ana = enter_by_session(&mut lab, slow_link());
        lab.set_links(ana, up, down);
        lab.expect_within(2 * SECOND, |lab| lab.transport(ana) == Some(Transport::Tcp));
        expect_play(&mut lab, ana, "one way");
    }
}

#[test]
fn a_cut_connection_resumes_and_what_was_sent_meanwhile_arrives_once() {
    let mut lab = open(4);
    let ana = enter_by_session(&mut lab, slow_link());
    lab.replica_mut(ana).send(&bytes("before")).unwrap();
    lab.frame();
    lab.cut_connection(ana);
    assert_eq!(lab.transport(ana), None);
    lab.replica_mut(ana).send(&bytes("meanwhile")).unwrap();

    lab.expect_within(2 * SECOND, |lab| lab.transport(ana) == Some(Transport::Udp));
    expect_play(&mut lab, ana, "after");
    assert_eq!(commands(&lab), ["before", "meanwhile", "after"]);
    assert_eq!(lab.game().presence, ["joined", "dropped", "resumed"]);
}

#[test]
fn a_session_that_hears_nothing_for_six_seconds_resumes_when_the_network_returns() {
    let mut lab = open(5);
    let ana = enter_by_session(&mut lab, slow_link());
    lab.blackout(ana, 10 * SECOND);
    assert!(!lab.run_until(5 * SECOND, |lab| lab.transport(ana).is_none()));
    lab.expect_within(2 * SECOND, |lab| lab.transport(ana).is_none());

    lab.expect_within(6 * SECOND, |lab| lab.transport(ana) == Some(Transport::Udp));
    expect_play(&mut lab, ana, "back");
    assert_eq!(lab.game().presence, ["joined", "dropped", "resumed"]);
}

#[test]
fn a_client_that_was_frozen_does_not_blame_the_network() {
    let mut lab = open(6);
    let ana = enter_by_session(&mut lab, slow_link());
    lab.freeze(ana, 10 * SECOND);
    lab.run_for(12 * SECOND);
    expect_play(&mut lab, ana, "awake");
    assert_eq!(lab.game().presence, ["joined"]);
}

#[test]
fn a_session_stays_away_until_it_is_resumed_and_reclaims_its_seat_after_a_restart() {
    let mut lab = open(7);
    let ana = enter_by_session(&mut lab, slow_link());
    lab.disconnect(ana);
    assert!(!lab.run_until(5 * SECOND, |lab| lab.transport(ana).is_some()));
    lab.resume(ana);
    expect_play(&mut lab, ana, "resumed");

    lab.restart(ana).unwrap();
    lab.expect_within(5 * SECOND, |lab| lab.replica(ana).own_entity().is_some());
    assert_eq!(lab.replica(ana).shared(), &bytes("resumed"));
    expect_play(&mut lab, ana, "restarted");
}
