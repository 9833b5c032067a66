//! Every client's wave is the server's, whatever the link does.

use serde_json::json;
use tickwire_lab::{Experiment, Lab, Report, measure, with_scene};
use tickwire_room::{Mode, ModeConfig};
use tickwire_wave::rule::{Flow, Judgement, Place, TOLERANCE};
use tickwire_wave::{Controls, Level, Wave, WaveBot};
use tickwire_wire::SimulatedId;

use crate::{Puppet, bad_link, good_link, practice, seconds, wait_for};

const FIRST: SimulatedId = SimulatedId(1);

#[track_caller]
fn assert_agreed(lab: &mut Lab<Wave>, least_steps: u64) -> Report {
    let report = lab.report().unwrap();
    assert!(report.steps_compared >= least_steps, "{report}");
    assert_eq!(
        (
            report.steps_differing,
            report.landmark_corrections,
            lab.failure()
        ),
        (0, 0, None),
        "{report}"
    );
    report
}

fn is_in_gate(flow: Option<&Flow>) -> bool {
    flow.is_some_and(|flow| {
        flow.segments()
            .iter()
            .all(|segment| segment.place == Place::Passage)
    })
}

#[test]
fn bots_agree_bit_for_bit_at_200_ms_with_20_percent_loss_while_crystals_and_speed_change() {
    for seed in 1..=2 {
        let mut lab = practice("", seed);
        let seats = [(); 3].map(|()| lab.join_bot::<WaveBot>(bad_link()).unwrap());
        for speed in [3.0, 9.5, 12.0, 0.2, 6.0] {
            lab.run_for(seconds(8.0));
            lab.host_mut()
                .adjust(&json!({"wave_speed": speed}))
                .unwrap();
        }
        lab.run_for(seconds(8.0));
        assert!(
            lab.room().shared().waves_sealed > 0,
            "the bots steered a wave past a landmark"
        );
        assert_eq!(assert_agreed(&mut lab, 3_000).rejected_moves, 0);
        assert!(
            seats
                .iter()
                .all(|&seat| lab.room().player(seat).unwrap().state().unreported == 0)
        );
    }
}

#[test]
fn the_labs_own_scene_compares_steps() {
    let config = with_scene::<WaveBot>(&ModeConfig::default()).unwrap();
    let mode = Mode::load::<Wave>("wave", &config, ".".as_ref()).unwrap();
    let mut experiment = Experiment::default();
    experiment.seconds = 6.0;
    let report = measure::<Wave, WaveBot>(&mode, &experiment).unwrap();
    assert!(
        report.steps_compared > 300 && report.steps_differing == 0,
        "{report}"
    );
}

#[test]
fn a_late_joiner_and_a_restarted_client_agree_from_then_on() {
    let mut lab = practice("", 3);
    let first = lab.join_bot::<WaveBot>(bad_link()).unwrap();
    lab.run_for(seconds(19.0));
    let late = Puppet::join(&mut lab, bad_link());
    lab.restart(first).unwrap();
    let restarted = Puppet::take_over(&mut lab, first);
    let flowing = lab.game().waves().ids().last().unwrap();
    wait_for(&mut lab, |_| {
        [&late, &restarted]
            .iter()
            .all(|puppet| puppet.state.borrow().client.waves().get(flowing).is_some())
    });

    lab.start_recording();
    lab.run_for(seconds(15.0));
    assert_agreed(&mut lab, 2 * 14 * 20);
}

#[test]
fn a_client_that_freezes_across_a_spawn_runs_every_step_and_makes_the_same_judgements() {
    let judgements = |freezes: bool| {
        let mut lab = practice("wave_speed = 12.0", 4);
        let puppet = Puppet::join(&mut lab, bad_link());
        wait_for(&mut lab, |lab| lab.room().in_match());
        // It jumps up a ledge, to where the first wave will reach it before it wakes.
        puppet.hold(Controls {
            jump: true,
            ..Controls::default()
        });
        wait_for(&mut lab, |_| {
            puppet.feet().is_some_and(|feet| feet.y < 11.0)
        });
        puppet.hold(Controls::default());
        lab.run_for(seconds(0.5));

        assert_eq!(
            lab.game().waves().ids().len(),
            0,
            "the spawn is still to come"
        );
        let frozen = lab.room().tick()..lab.room().tick() + 60;
        if freezes {
            lab.freeze(puppet.seat, seconds(3.0));
        }
        lab.run_for(seconds(12.0));
        assert_agreed(&mut lab, 180);
        assert_eq!(puppet.vitals(&lab).unreported, 0);
        let judgements = puppet.state.borrow().judgements.clone();
        assert!(
            matches!(judgements[0], Judgement::Caught { step, .. } if frozen.contains(&step.tick)),
            "{judgements:?}"
        );
        judgements
    };
    assert_eq!(judgements(true), judgements(false));
}

/// Pushes a client's first wave ahead by `distance`, and gives its corrections just before the wave
/// has wholly entered a gate and soon after, with the report for the time after that.
fn push_off(distance: i32) -> ([u64; 2], Report) {
    let mut lab = practice("max_waves = 1", 5);
    let puppet = Puppet::join(&mut lab, bad_link());
    wait_for(&mut lab, |_| {
        puppet.state.borrow().client.waves().get(FIRST).is_some()
    });
    let terrain = Level::bundled().terrain;
    puppet
        .state
        .borrow_mut()
        .client
        .waves_mut()
        .disturb(FIRST, |flow| flow.run_on(&terrain, distance));

    wait_for(&mut lab, |lab| is_in_gate(lab.game().waves().get(FIRST)));
    let before = lab.replica(puppet.seat).stats().landmark_corrections;
    let report = lab.report().unwrap();
    assert!(
        report.steps_differing > 150,
        "the lab sees that the client is off: {report}"
    );
    lab.run_for(seconds(3.0));
    let after = lab.replica(puppet.seat).stats().landmark_corrections;
    lab.start_recording();
    lab.run_for(seconds(5.0));
    ([before, after], lab.report().unwrap())
}

#[test]
fn a_client_that_is_pushed_off_is_corrected_at_the_next_gate_entry_and_not_before() {
    let (corrections, afterwards) = push_off(1_000);
    assert_eq!(corrections, [0, 1]);
    assert!(
        afterwards.steps_compared > 50 && afterwards.steps_differing == 0,
        "{afterwards}"
    );
}

#[test]
fn a_client_within_tolerance_is_left_alone() {
    let (corrections, afterwards) = push_off(TOLERANCE);
    assert_eq!(corrections, [0, 0]);
    assert!(
        afterwards.steps_compared > 50 && afterwards.steps_differing == afterwards.steps_compared,
        "{afterwards}"
    );
}

#[test]
fn a_wave_of_200_segments_with_one_gate_entry_adds_under_200_bytes_a_second() {
    for (name, link) in [
        ("a clean link", good_link()),
        ("200 ms and 20% loss", bad_link()),
    ] {
        let minute = |max_waves: u32| {
            let mut lab = practice(
                &format!("segments = 200\nwave_speed = 1.5\nmax_waves = {max_waves}"),
                6,
            );
            let puppet = Puppet::join(&mut lab, link.clone());
            let (mut entries, mut was_in_gate) = (0, false);
            while lab.now().as_seconds() < 60.0 {
                lab.frame();
                let in_gate = is_in_gate(lab.game().waves().get(FIRST));
                entries += u32::from(in_gate && !was_in_gate);
                was_in_gate = in_gate;
            }
            assert_eq!(entries, max_waves);
            lab.bytes_down(puppet.seat) as f64 / 60.0
        };
        let (without, with) = (minute(0), minute(1));
        println!(
            "on {name}: {without:.0} B/s without a wave, and {:.0} more with one",
            with - without
        );
        assert!((1.0..200.0).contains(&(with - without)));
    }
}

#[test]
fn drawn_segments_move_evenly_between_steps() {
    let mut lab = practice("", 7);
    let puppet = Puppet::join(&mut lab, good_link());
    let head = |lab: &Lab<Wave>| {
        Some(
            puppet
                .state
                .borrow()
                .client
                .drawn_waves(lab.replica(puppet.seat))
                .first()?
                .first()?
                .position,
        )
    };
    wait_for(&mut lab, |lab| head(lab).is_some());
    // Three seconds take it over two ledges.
    for _ in 0..180 {
        let before = head(&lab).unwrap();
        lab.frame();
        let moved = head(&lab).unwrap().manhattan_distance(before);
        assert!(moved.abs_diff(5_000 / 60) <= 4, "{moved} mm in a frame");
    }
}
