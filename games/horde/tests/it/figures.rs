//! How well four players among 200 zombies are drawn, and for how many bytes. `--nocapture` shows
//! the figures.

use tickwire_client::Smoothing;
use tickwire_horde::{BOLT, Horde, HordeBot, SURVIVOR, ZOMBIE};
use tickwire_lab::{Experiment, LinkConditions, PlayerSetup, Report, measure, with_scene};
use tickwire_room::{Mode, ModeConfig};

use crate::support::{Lab, seconds};

/// Every zombie and player at 5 bytes in each of 20 ticks, with no headers.
const PLAIN_BYTES_A_SECOND: f64 = 204.0 * 5.0 * 20.0;

fn scene() -> Mode {
    Mode::load::<Horde>(
        "horde",
        &with_scene::<HordeBot>(&ModeConfig::default()).unwrap(),
        ".".as_ref(),
    )
    .unwrap()
}

fn much_worse_link() -> LinkConditions {
    LinkConditions::new(50, 80, 15.0)
}

fn run(seed: u64, change: impl FnOnce(&mut Experiment)) -> Report {
    let mut experiment = Experiment::default();
    experiment.seed = seed;
    change(&mut experiment);
    measure::<Horde, HordeBot>(&scene(), &experiment).unwrap()
}

#[test]
fn a_crowd_is_drawn_closely_and_smoothly_for_a_few_bytes_each() {
    let reports: Vec<_> = (1..=5).map(|seed| run(seed, |_| {})).collect();
    reports.iter().for_each(|report| println!("{report}\n"));
    // How many are in view in one minute depends on where the bots happen to walk.
    let mean =
        |figure: fn(&Report) -> f64| reports.iter().map(figure).sum::<f64>() / reports.len() as f64;
    assert!(
        mean(|report| report.entities_in_view) <= 40.0
            && mean(|report| report.entities_near) <= 15.0
    );
    assert!(reports.iter().any(|report| report.kinds[BOLT].samples > 0));

    for report in &reports {
        assert_eq!(report.players, 4);
        assert!(report.entities >= 200.0, "{report}");
        assert!(
            report.entities_in_view >= 30.0 && report.entities_near >= 10.0,
            "{report}"
        );

        assert!(report.bytes_per_update <= 2.5, "{report}");
        assert!(report.position_bytes_per_report <= 4.0, "{report}");
        assert!(
            report.bytes_down_per_player_s * 10.0 <= PLAIN_BYTES_A_SECOND,
            "{report}"
        );

        // At p95 any client that interpolates is down to the rounding of positions. They differ
        // when packets are lost.
        for kind in [ZOMBIE, SURVIVOR].map(|name| report.kinds[name]) {
            assert!(
                kind.error_m.p95 <= 0.05 && kind.error_m.p99 < kind.baseline_error_m.p99 / 2.0,
                "{report}"
            );
        }
        assert!(report.behind_arrival_ms.p95 <= 150.0, "{report}");
        assert!(report.stalled_share < 1.0 / 200.0, "{report}");
        assert!(report.clock_error_ms.p99 <= 3.0, "{report}");
        assert_eq!(report.rejected_moves, 0, "{report}");
    }
}

#[test]
fn on_a_much_worse_link_smooth_has_under_half_the_jerk_of_responsive() {
    for seed in 1..=2 {
        let [responsive, smooth] = [Smoothing::RESPONSIVE, Smoothing::SMOOTH].map(|smoothing| {
            let report = run(seed, |it| {
                (it.link, it.smoothing, it.seconds) = (much_worse_link(), smoothing, 30.0)
            });
            assert_eq!(report.rejected_moves, 0);
            report.jerk_m_s3
        });
        println!("seed {seed}: jerk {responsive:.0} m/s³ when responsive, {smooth:.0} when smooth");
        assert!(smooth < responsive / 2.0);
    }
}

#[test]
fn switching_the_smoothing_in_mid_run_shows_within_a_second() {
    const SWITCHES: u32 = 8;
    for seed in 1..=2 {
        let mut lab = Lab::new(&scene(), seed).unwrap();
        let seats = [(); 4].map(|()| {
            lab.join_bot::<HordeBot>(PlayerSetup::on(much_worse_link()))
                .unwrap()
        });
        lab.run_for(seconds(5.0));

        // The jerk in the second half of the second that follows a switch.
        let mut switch_to = |smoothing| {
            seats
                .into_iter()
                .for_each(|seat| lab.replica_mut(seat).set_smoothing(smoothing));
            lab.run_for(seconds(0.5));
            lab.start_recording();
            lab.run_for(seconds(0.5));
            let jerk = lab.report().unwrap().jerk_m_s3;
            lab.run_for(seconds(1.0));
            jerk / f64::from(SWITCHES)
        };
        let (mut smooth, mut responsive) = (0.0, 0.0);
        for _ in 0..SWITCHES {
            smooth += switch_to(Smoothing::SMOOTH);
            responsive += switch_to(Smoothing::RESPONSIVE);
        }
        println!(
            "seed {seed}: jerk {responsive:.0} m/s³ after switching to responsive, {smooth:.0} after smooth"
        );
        assert!(smooth < responsive * 2.0 / 3.0);
    }
}

#[test]
fn a_seed_gives_the_same_run_every_time() {
    let [first, again, other] = [7, 7, 8].map(|seed| run(seed, |it| it.seconds = 3.0));
    assert!(first == again && first != other);
}
