//! What a client does when the room's state is not what it predicted.

use super::*;

#[test]
fn a_shove_by_the_rules_stays_and_is_blended_in() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(100));
    ana.steer(Vec2::X);
    let (_, room) = lab.game_mut();
    room.set_transform(ana.body, Transform::at(Vec2::Y * 2.0))
        .unwrap();
    let mut longest_stride: f32 = 0.0;
    for _ in 0..90 {
        let before = ana.sees(&lab, ana.body);
        lab.frame();
        longest_stride = longest_stride.max(ana.sees(&lab, ana.body).y - before.y);
    }
    assert_eq!(ana.truth(&lab).y, 2.0);
    assert_eq!(ana.sees(&lab, ana.body).y, 2.0);
    assert!(longest_stride < 0.7, "{longest_stride}");
    assert_eq!(ana.stats(&lab).rollbacks, 1);
}

#[test]
fn a_teleport_is_not_blended() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(100));
    lab.game_mut()
        .1
        .teleport(ana.body, Transform::at(Vec2::Y))
        .unwrap();
    assert!(lab.run_until(SECOND, |lab| ana.sees(lab, ana.body) != Vec2::ZERO));
    assert_eq!(ana.sees(&lab, ana.body), Vec2::Y);
}

#[test]
fn others_are_predicted_from_what_they_hold_or_interpolated_as_their_kinds_say() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(100));
    let skater = Skater::enter(&mut lab, delay(100));
    let runner = Skater::enter_as(&mut lab, "runner", PlayerSetup::on(delay(100)));
    skater.steer(Vec2::X);
    runner.steer(Vec2::X);
    lab.run_for(2 * SECOND);
    let rollbacks = ana.stats(&lab).rollbacks;
    lab.start_recording();
    lab.run_for(2 * SECOND);
    assert!(ana.sees(&lab, skater.body).x > skater.truth(&lab).x + 0.4);
    assert!(ana.sees(&lab, runner.body).x < runner.truth(&lab).x - 0.4);
    assert!(runner.sees(&lab, runner.body).x > runner.truth(&lab).x + 0.4);
    assert_eq!(ana.stats(&lab).rollbacks, rollbacks);
    assert!(lab.report().unwrap().error_m.max < 0.01);
}

#[test]
fn a_body_that_changes_hands_follows_its_new_owner() {
    let mut lab = open();
    let ana = Skater::enter_as(&mut lab, "runner", PlayerSetup::on(delay(50)));
    let ben = Skater::enter(&mut lab, delay(50));
    lab.game_mut()
        .1
        .set_owner(ana.body, Some(ben.seat))
        .unwrap();
    ana.steer(Vec2::X);
    lab.run_for(SECOND);
    ben.steer(Vec2::Y);
    lab.run_for(SECOND);
    ben.steer(Vec2::ZERO);
    lab.run_for(2 * SECOND);
    let truth = ana.truth(&lab);
    assert!(truth.x == 0.0 && truth.y > 5.0, "{truth}");
    assert_eq!(
        [ana.sees(&lab, ana.body), ben.sees(&lab, ana.body)],
        [truth; 2]
    );
    assert!(lab.replica(ana.seat).own_entity().is_none());
    assert!(lab.replica(ben.seat).entity(ana.body).unwrap().is_own());
}

#[test]
fn after_a_stall_or_a_blackout_a_client_catches_up_with_a_bounded_replay() {
    for stall in [Lab::freeze, Lab::blackout] {
        let mut lab = open();
        let ana = Skater::enter(&mut lab, delay(100));
        ana.steer(Vec2::X);
        stall(&mut lab, ana.seat, 10 * SECOND);
        for _ in 0..16 * 60 {
            let replayed = ana.stats(&lab).replayed_ticks;
            lab.frame();
            assert!(ana.stats(&lab).replayed_ticks - replayed <= 60);
        }
        lab.start_recording();
        ana.weave(&mut lab, 120);
        let prediction = lab.report().unwrap().prediction.unwrap();
        assert_eq!(prediction.own_error_m.max, 0.0);
        assert_eq!(lab.malformed_packets(), 0);
    }
}

#[test]
fn a_state_from_beyond_the_newest_prediction_is_jumped_to() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(0));
    let ben = Skater::enter(&mut lab, delay(0));
    ben.steer(Vec2::X);
    lab.run_for(SECOND);
    let before = ana.stats(&lab);
    lab.freeze(ana.seat, millis(200));
    lab.run_for(millis(250));
    assert_eq!(ana.stats(&lab).replayed_ticks, before.replayed_ticks);
    assert!(ana.sees(&lab, ben.body).distance(ben.truth(&lab)) < 0.25);
}

#[test]
fn a_set_of_many_packets_arrives_whole_past_the_budget_and_a_busy_stream() {
    let mut lab = Lab::load("byte_budget = 2000", 1).unwrap();
    let ana = Skater::enter(&mut lab, LinkConditions::new(50, 10, 5.0));
    let (_, room) = lab.game_mut();
    let cones = (0..255).map(|_| room.spawn_owned(ana.seat, "cone", Transform::default(), 0));
    let cones: Vec<_> = cones.collect::<Result<_, _>>().unwrap();
    assert!(
        lab.run_until(20 * SECOND, |lab| lab.replica(ana.seat).entities().count()
            == 256)
    );
    lab.game_mut().1.set_shared(vec![7; 60_000]).unwrap();
    ana.weave(&mut lab, 120);
    ana.steer(Vec2::ZERO);
    lab.run_for(2 * SECOND);
    assert!(
        cones
            .iter()
            .all(|cone| ana.sees(&lab, *cone) == ana.truth(&lab))
    );
    assert_eq!(lab.replica(ana.seat).shared().len(), 60_000);
    assert_eq!(lab.malformed_packets(), 0);

    lab.game_mut()
        .1
        .spawn("cone", Transform::default(), 0)
        .unwrap();
    lab.run_for(SECOND);
    assert!(lab.failure().unwrap().contains("limit of 256"));
}

#[test]
fn a_set_holds_only_what_its_player_sees() {
    let bytes_down = [0, 50].map(|cones| {
        let mut lab = open();
        let ana = Skater::enter(&mut lab, delay(50));
        for _ in 0..cones {
            lab.game_mut()
                .1
                .spawn("cone", Transform::at(Vec2::X * 100.0), 0)
                .unwrap();
        }
        lab.run_for(SECOND);
        lab.bytes_down(ana.seat)
    });
    assert_eq!(bytes_down[0], bytes_down[1]);
}

#[test]
fn a_client_that_runs_no_step_still_sees_the_bodies_move() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(50));
    let idler = lab.join(PlayerSetup::on(delay(50))).unwrap();
    ana.steer(Vec2::X);
    ana.fire();
    lab.run_for(3 * SECOND);
    let seen = lab.replica(idler).entity(ana.body).unwrap();
    assert!(seen.transform().xy().distance(ana.truth(&lab)) < 0.25);
    assert_eq!(*seen.state(), 1);
}

#[test]
fn a_body_stops_at_the_edge_of_its_range_at_both_ends() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(50));
    lab.game_mut()
        .1
        .teleport(ana.body, Transform::at(Vec2::X * 999.0))
        .unwrap();
    ana.steer(Vec2::X);
    lab.run_for(2 * SECOND);
    assert_eq!(lab.failure(), None);
    assert_eq!(
        [ana.truth(&lab), ana.sees(&lab, ana.body)],
        [Vec2::X * 1_000.0; 2]
    );
}
