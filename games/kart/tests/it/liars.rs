//! No way of reporting beats an honest race.

use crate::drawing::shared_circuits;
use crate::support::search::{Effort, search};
use crate::support::{Circuit, track};

const QUICK: Effort = Effort {
    bends: 60,
    lies: 40,
};

fn assert_no_lie_pays(circuit: Circuit, laps: u32) {
    let findings = search(circuit, laps, QUICK, 1);
    assert!(
        findings.honest.is_finite() && findings.gain() < 0.02,
        "{circuit:?}: {findings}"
    );
    // A search whose lies never came near an honest time would prove nothing.
    assert!(findings.gain() > -0.01, "{circuit:?}: {findings}");
}

#[test]
fn no_lie_saves_two_percent_on_thimble() {
    assert_no_lie_pays(None, 1);
}

#[test]
fn no_lie_saves_two_percent_on_a_tight_ring() {
    assert_no_lie_pays(Some(&track("tight-ring")), 3);
}

#[test]
#[ignore = "needs ../shared/data"]
fn shared_data_no_lie_saves_two_percent_on_any_circuit() {
    shared_circuits()
        .iter()
        .for_each(|circuit| assert_no_lie_pays(Some(circuit), 1));
}
