//! How well rivals are drawn, and that the bots give the extrapolation real work.

use std::path::{Path, PathBuf};

use tickwire_lab::LinkConditions;

use crate::support::driving::observe;
use crate::support::{Circuit, lab_report};

pub fn shared_circuits() -> [PathBuf; 6] {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/tracks");
    ["IMS", "Monza", "Norisring", "Silverstone", "Spa", "Suzuka"]
        .map(|name| folder.join(name).with_extension("csv"))
}

fn assert_drawn_well(circuit: Circuit) {
    let report = lab_report(circuit, LinkConditions::new(100, 10, 5.0), 60.0);
    assert!(
        report.samples > 150_000 && report.rejected_moves == 0,
        "{circuit:?}\n{report}"
    );
    assert!(report.error_m.p95 < 0.35, "{circuit:?}\n{report}");
    assert!(
        report.error_m.p95 < report.baseline_error_m.p95 / 2.0,
        "{circuit:?}\n{report}"
    );
}

#[test]
fn rivals_are_drawn_within_35_cm_and_twice_as_well_as_by_a_straight_line() {
    assert_drawn_well(None);
}

#[test]
#[ignore = "needs ../shared/data"]
fn shared_data_rivals_are_drawn_within_35_cm_on_every_circuit() {
    shared_circuits()
        .iter()
        .for_each(|circuit| assert_drawn_well(Some(circuit)));
}

#[test]
fn bots_are_fast_corner_hard_brake_late_drift_and_steer_in_steps() {
    let driving = observe(None, 60);
    assert!(driving.share_at_40_m_s > 0.01, "{driving:?}");
    assert!(driving.share_cornering_at_15_m_s2 > 0.2, "{driving:?}");
    assert!(driving.share_braking_at_10_m_s2 > 0.02, "{driving:?}");
    assert!(driving.share_sliding_by_10_degrees > 0.05, "{driving:?}");
    assert!(driving.steering_steps_a_second > 2.0, "{driving:?}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn shared_data_bots_reach_40_m_s_and_corner_at_15_m_s2_on_every_circuit() {
    for circuit in shared_circuits() {
        let driving = observe(Some(&circuit), 60);
        assert!(driving.share_at_40_m_s > 0.1, "{circuit:?}: {driving:?}");
        assert!(
            driving.share_cornering_at_15_m_s2 > 0.1,
            "{circuit:?}: {driving:?}"
        );
        assert!(
            driving.steering_steps_a_second > 2.0,
            "{circuit:?}: {driving:?}"
        );
    }
}
