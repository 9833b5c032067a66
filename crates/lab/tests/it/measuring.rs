//! What the lab's report covers.

use glam::Vec2;
use serde_json::Value;
use tickwire_lab::{LinkConditions, Report};

use crate::sandbox::*;

/// One player watches an entity that the server moves to and fro.
fn watch(kind: &str, distance: f32, link: LinkConditions) -> Report {
    let mut lab = open(1);
    lab.enter(link);
    let entity = lab.put(kind, 0.0, distance);
    lab.run_for(2 * SECOND);
    lab.start_recording();
    for direction in [1.0, -1.0].repeat(10) {
        lab.push(entity, Vec2::X * 3.0 * direction);
        lab.run_for(SECOND);
    }
    lab.report().unwrap()
}

#[test]
fn an_extrapolated_entity_that_the_server_moves_is_judged_under_its_kinds_name() {
    let report = watch("bullet", 5.0, slow_link());
    let bullet = report.kinds["bullet"];
    assert!(
        bullet.samples > 1_100 && report.samples == bullet.samples,
        "{report}"
    );
    // It is drawn going on for the 100 ms that news of each turn takes, while it goes back as fast.
    assert!(
        (0.5..1.5).contains(&bullet.error_m.max) && bullet.baseline_error_m.max > 0.5,
        "{report}"
    );
    assert_eq!(report.error_m, bullet.error_m);
}

#[test]
fn what_had_no_samples_is_not_shown_as_no_error() {
    let report = watch("diary", 5.0, slow_link());
    let json = serde_json::to_value(&report).unwrap();
    for part in [&json, &json["kinds"]["diary"], &json["kinds"]["walker"]] {
        assert_eq!(part["samples"], 0);
        for figure in ["mean", "p95", "p99", "max"] {
            assert_eq!(part["error_m"].get(figure), Some(&Value::Null));
            assert_eq!(part["baseline_error_m"].get(figure), Some(&Value::Null));
        }
    }
    assert!(report.error_m.p95.is_nan() && report.stalled_share.is_nan());
    let text = report.to_string();
    assert!(
        text.lines()
            .any(|line| line.starts_with("diary") && line.ends_with("no samples")),
        "{text}"
    );
    assert!(!text.contains("NaN"), "{text}");
    assert_eq!(report, report.clone());
}

#[test]
fn entities_at_the_far_rate_are_judged_apart_and_those_that_everyone_sees_are_never_far() {
    let crates = watch("crate", 16.0, slow_link()).kinds["crate"];
    assert!(
        crates.samples == 0 && crates.far.samples > 1_100 && crates.far.error_m.max > 0.05,
        "{crates:?}"
    );
    let drones = watch("drone", 16.0, slow_link()).kinds["drone"];
    assert!(
        drones.samples > 1_100 && drones.far.samples == 0,
        "{drones:?}"
    );
}

#[test]
fn the_baseline_interpolates_exactly_until_its_fixed_buffer_runs_dry() {
    let steady = watch("crate", 5.0, slow_link());
    assert!(
        steady.samples > 1_100 && steady.baseline_error_m.p99 < 0.01,
        "{steady}"
    );
    let lossy = watch("crate", 5.0, LinkConditions::new(100, 0, 25.0));
    assert!(
        lossy.baseline_error_m.p99 > 0.1 && lossy.error_m.mean < lossy.baseline_error_m.mean,
        "{lossy}"
    );
}
