//! Updates come at least as often as was asked for, whatever the tick rate.

use glam::Vec2;
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_wire::Interest;

use crate::sandbox::*;

const SECONDS: u32 = 10;

fn lab_at(tick_rate: u32) -> Lab<Sandbox> {
    Lab::load(&format!("tick_rate = {tick_rate}"), 1).unwrap()
}

#[test]
fn a_room_sends_near_and_far_entities_at_no_less_than_their_rates() {
    for tick_rate in [20, 25, 30, 35, 50, 64, 75, 128] {
        for (distance, rate) in [(5.0, 20), (16.0, 2)] {
            let mut lab = lab_at(tick_rate);
            let ana = lab.enter(LinkConditions::default());
            let entity = lab.put("crate", -5.0, distance);
            lab.game_mut().0.spins.insert(entity, 3.0);
            lab.run_for(SECOND);
            let updates = |lab: &Lab<Sandbox>| lab.host().seat_status(ana).unwrap().updates.updates;
            let before = updates(&lab);
            lab.run_for(SECONDS * SECOND);
            let sent = updates(&lab) - before;
            assert!(
                sent + 1 >= u64::from(rate * SECONDS),
                "{sent} updates at {tick_rate} Hz, for {rate} a second"
            );
        }
    }
}

#[test]
fn any_rate_gets_the_longest_interval_that_meets_it() {
    for tick_rate in 10..=128 {
        for tenths in 1..=10 * tick_rate {
            let mut interest = Interest::default();
            interest.far_rate = tenths as f32 / 10.0;
            let ticks = interest.interval_ticks(true, tick_rate) as u32;
            assert!(
                ticks * tenths <= 10 * tick_rate && (ticks + 1) * tenths >= 10 * tick_rate,
                "{tick_rate} {tenths}"
            );
        }
    }
}

#[test]
fn a_client_reports_at_no_less_than_its_rate_while_it_has_frames_enough() {
    for tick_rate in [20, 30, 50, 128] {
        for report_rate in [10, 20, 25, 35, 45, 50, 55] {
            let mut lab = lab_at(tick_rate);
            let mut setup = PlayerSetup::on(slow_link());
            setup.options.report_rate = report_rate;
            let ana = lab.join(setup).unwrap();
            lab.walk(ana, Vec2::X * 3.0);
            lab.run_for(5 * SECOND);
            let before = lab.replica(ana).stats().reports.updates;
            lab.run_for(SECONDS * SECOND);
            let sent = lab.replica(ana).stats().reports.updates - before;
            assert!(
                sent + 1 >= u64::from(report_rate * SECONDS),
                "{sent} for {report_rate} a second at {tick_rate} Hz"
            );
        }
    }
}
