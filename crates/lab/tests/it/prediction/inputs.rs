//! Inputs on their way to the room.

use tickwire_lab::Transport;

use super::*;

#[test]
fn an_input_moves_the_own_body_in_the_next_frame_and_an_untouched_one_is_predicted_exactly() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(100));
    lab.start_recording();
    ana.steer(Vec2::X);
    lab.frame();
    assert!(ana.sees(&lab, ana.body).x > 0.0);
    assert_eq!(ana.truth(&lab), Vec2::ZERO);

    ana.weave(&mut lab, 600);
    let prediction = lab.report().unwrap().prediction.unwrap();
    assert_eq!(prediction.late_inputs_share, 0.0);
    assert_eq!(prediction.own_error_m.max, 0.0);
    assert_eq!(prediction.rollbacks_per_player_s, 0.0);
}

#[test]
fn a_body_is_drawn_moving_evenly_between_slow_ticks() {
    let mut lab = Lab::load("tick_rate = 13", 1).unwrap();
    let ana = Skater::enter(&mut lab, delay(50));
    ana.steer(Vec2::X);
    lab.run_for(SECOND);
    for _ in 0..60 {
        let before = ana.sees(&lab, ana.body);
        lab.frame();
        let moved = ana.sees(&lab, ana.body).x - before.x;
        assert!((moved - SPEED / 60.0).abs() < 0.002, "{moved}");
    }
}

#[test]
fn a_press_acts_once_when_it_or_the_inputs_after_it_are_lost() {
    let lost = LinkConditions::new(100, 0, 100.0);
    for frames_before_loss in 0..3 {
        let mut lab = open();
        let ana = Skater::enter(&mut lab, delay(100));
        ana.fire();
        lab.run_for(millis(17) * frames_before_loss);
        lab.set_links(ana.seat, lost, delay(100));
        lab.run_for(millis(200));
        lab.set_link(ana.seat, delay(100));
        lab.run_for(2 * SECOND);
        assert!(ana.inputs(&lab).late > 5);
        assert_eq!(*lab.room().entity(ana.body).unwrap().state(), 1);
        assert_eq!(*ana.shots.borrow(), 1);
    }
}

#[test]
fn a_silent_player_soon_stops() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(20));
    ana.steer(Vec2::X);
    lab.run_for(SECOND);
    lab.disconnect(ana.seat);
    let dropped_at = ana.truth(&lab);
    lab.run_for(5 * SECOND);
    let coasted = ana.truth(&lab).distance(dropped_at);
    assert!((0.2 * SPEED..0.35 * SPEED).contains(&coasted), "{coasted}");
}

#[test]
fn the_buffer_grows_in_a_spell_of_jitter_and_loss_and_shrinks_within_seconds() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(50));
    let mut buffer_after = |link, seconds| {
        lab.set_link(ana.seat, link);
        lab.run_for(SECOND * seconds);
        lab.start_recording();
        lab.run_for(2 * SECOND);
        lab.report().unwrap().prediction.unwrap().input_buffer_ticks
    };
    let rough = buffer_after(LinkConditions::new(50, 80, 10.0), 10);
    let calm = buffer_after(delay(50), 7);
    assert!(rough > 5.0 && calm < 1.5, "{rough} {calm}");
}

#[test]
fn five_times_the_delay_takes_hardly_more_bytes() {
    let [near, far] = [50, 250].map(|milliseconds| {
        let mut lab = open();
        Skater::enter(&mut lab, delay(milliseconds));
        let ana = Skater::enter(&mut lab, delay(milliseconds));
        lab.start_recording();
        ana.weave(&mut lab, 300);
        lab.report().unwrap()
    });
    assert!(far.bytes_up_per_player_s < 1.1 * near.bytes_up_per_player_s);
    assert!(far.bytes_down_per_player_s < 1.1 * near.bytes_down_per_player_s);
}

#[test]
fn it_plays_over_tcp() {
    let mut lab = open();
    let no_udp = PlayerSetup::on(LinkConditions::new(60, 20, 100.0)).with_session();
    let ana = Skater::enter_as(&mut lab, "skater", no_udp);
    lab.start_recording();
    ana.weave(&mut lab, 600);
    let prediction = lab.report().unwrap().prediction.unwrap();
    assert_eq!(lab.transport(ana.seat), Some(Transport::Tcp));
    assert!(prediction.late_inputs_share < 0.01, "{prediction:?}");
    assert_eq!(prediction.own_error_m.p95, 0.0);
}

#[test]
fn a_restarted_client_plays_on() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(50));
    ana.weave(&mut lab, 30);
    lab.restart(ana.seat).unwrap();
    lab.run_for(3 * SECOND);
    lab.start_recording();
    ana.weave(&mut lab, 120);
    let prediction = lab.report().unwrap().prediction.unwrap();
    assert_eq!(prediction.late_inputs_share, 0.0);
    assert_eq!(prediction.own_error_m.max, 0.0);
}
