//! The lab's check that a step gives one answer for one state.

use tickwire_lab::Report;

use super::*;

const FROM_TICK: u64 = 600;

fn run(flaw: Flaw, kind: &str) -> (Report, EntityId) {
    let mut lab = open();
    lab.game_mut().0.flaw = flaw;
    let [ana, ben] = [(); 2].map(|()| Skater::enter_as(&mut lab, kind, PlayerSetup::on(delay(50))));
    lab.start_recording();
    ana.weave(&mut lab, 300);
    ben.weave(&mut lab, 300);
    (lab.report().unwrap(), ben.body)
}

#[test]
fn a_sound_step_passes() {
    let (report, _) = run(Flaw::None, "skater");
    assert!(report.steps_compared > 1_000);
    assert_eq!(report.steps_differing, 0);
    assert_eq!(report.prediction.unwrap().first_divergence, None);
    assert!(report.plot_svg().contains("corrections"));
}

#[test]
fn a_clock_or_a_hash_order_is_traced_to_its_first_tick_and_entity() {
    for flaw in [
        Flaw::Clock(FROM_TICK, Arc::default()),
        Flaw::HashOrder(FROM_TICK),
    ] {
        for kind in ["skater", "runner"] {
            let (report, second_body) = run(flaw.clone(), kind);
            let found = report.prediction.unwrap().first_divergence.unwrap();
            assert_eq!((found.tick, found.entity), (FROM_TICK, second_body.0));
            assert!(report.to_string().contains("at tick 600"));
        }
    }
}
