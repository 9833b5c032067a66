//! What must hold on each link of `docs/arena.md`, on one seed.

use std::path::Path;
use std::time::Duration;

use tickwire_arena::{Arena, ArenaBot, NoticeKind};
use tickwire_lab::{
    Experiment, Lab, LinkConditions, PlayerSetup, PredictionReport, Report, measure, with_scene,
};
use tickwire_room::{Mode, ModeConfig, PlayerInput};

fn run(link: LinkConditions, seconds: f64) -> (Report, PredictionReport) {
    let mut config = ModeConfig::default();
    config.time_limit = Some(Duration::from_secs_f64(seconds - 5.0));
    let config = with_scene::<ArenaBot>(&config).unwrap();
    let mode = Mode::load::<Arena>("arena", &config, Path::new(".")).unwrap();
    let mut experiment = Experiment::default();
    experiment.link = link;
    experiment.seconds = seconds;
    let report = measure::<Arena, ArenaBot>(&mode, &experiment).unwrap();
    let prediction = report.prediction.unwrap();
    assert_eq!(report.players, 6);
    assert!(
        report.steps_compared > 1_000 && prediction.first_divergence.is_none(),
        "{report}"
    );
    (report, prediction)
}

#[test]
fn on_a_clean_link_no_input_is_late_and_the_buffer_is_short() {
    let (report, prediction) = run(LinkConditions::new(20, 0, 0.0), 20.0);
    assert_eq!(prediction.late_inputs_share, 0.0, "{report}");
    assert!(prediction.input_buffer_ticks <= 1.5, "{report}");
}

#[test]
fn on_a_poor_link_few_inputs_are_late_and_the_ball_beats_a_straight_line() {
    let (report, prediction) = run(LinkConditions::new(100, 10, 5.0), 60.0);
    let ball = report.kinds["ball"];
    assert!(prediction.late_inputs_share <= 0.01, "{report}");
    assert!(prediction.input_buffer_ticks <= 4.0, "{report}");
    assert!(
        ball.error_m.p95 <= ball.baseline_error_m.p95 / 3.0,
        "{report}"
    );
    assert!(prediction.own_error_m.p95 <= 0.25, "{report}");
    assert!(report.bytes_down_per_player_s <= 8_000.0, "{report}");
}

#[test]
fn on_a_dreadful_link_the_match_ends_and_all_agree_on_the_score() {
    let (report, _) = run(LinkConditions::new(200, 50, 20.0), 25.0);
    assert_eq!(report.matches.len(), 1, "{report}");
    assert_eq!(report.matches[0].players_agreeing, 6, "{report}");
}

#[test]
fn the_bots_keep_busy_and_both_sides_score() {
    const SECONDS: usize = 170;
    let mut lab = Lab::<Arena>::load("", 1).unwrap();
    let seats = [(); 6].map(|()| lab.join_bot::<ArenaBot>(PlayerSetup::default()).unwrap());
    let mut inputs = [PlayerInput::default(); 6];
    let mut changes = [0; 6];
    for _ in 0..SECONDS * 60 {
        lab.frame();
        for (index, player) in lab.room().players().enumerate() {
            let input = player.input().without_presses();
            changes[index] += usize::from(std::mem::replace(&mut inputs[index], input) != input);
        }
    }
    let notices = |kind| {
        lab.game_events(seats[0])
            .filter(move |notice| notice.kind() == kind)
    };
    assert!(
        changes.iter().all(|count| *count >= 4 * SECONDS),
        "{changes:?}"
    );
    for seat in seats {
        let dashes = notices(NoticeKind::Dash).filter(|dash| dash.seat == seat.0);
        assert!(dashes.count() >= SECONDS / 5);
    }
    assert!(notices(NoticeKind::Kick).count() >= SECONDS / 2);
    let board = lab.room().shared();
    assert!(board.blue > 0 && board.orange > 0, "{board:?}");
}
