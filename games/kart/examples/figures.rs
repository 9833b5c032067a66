//! Measures the figures in `docs/kart.md`, on a simulated clock.
//!
//! Run it as `cargo run -p tickwire-kart --example figures -- WHAT`. With no track given, it uses
//! the built-in one.

#[path = "../tests/it/support/mod.rs"]
mod support;

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;
use support::cheats::{self, CHEATS};
use support::ring::{self, HONEST, duel, near_and_far};
use support::search::{Effort, search};
use support::{Circuit, config, driving, lab_report, load, on_the_grid};
use tickwire_lab::{LinkConditions, Report};

const USAGE: &str = "usage: figures circuit [TRACK.csv] | plot PLOT.svg [TRACK.csv] | finishes | backdating | lies [TRACK.csv]";
/// More than a lap of a circuit of 7 km.
const SECONDS: u32 = 240;
/// More than a lap of one of 2.5 km.
const PLOT_SECONDS: f64 = 90.0;
const JITTERY_DUELS: u64 = 1_000;
const THOROUGH: Effort = Effort {
    bends: 200,
    lies: 400,
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let path = |index: usize| arguments.get(index).map(Path::new);
    match arguments.first().ok_or(USAGE)?.as_str() {
        "circuit" => print_circuit(path(1)),
        "plot" => plot_against_delay(path(2), path(1).ok_or(USAGE)?)?,
        "finishes" => print_close_finishes(),
        "backdating" => print_gain_from_backdating(),
        "lies" => print_search(path(1)),
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

fn name(circuit: Circuit) -> String {
    circuit
        .and_then(Path::file_stem)
        .map_or("thimble".into(), |stem| stem.to_string_lossy().into())
}

fn print_circuit(circuit: Circuit) {
    let report = lab_report(circuit, LinkConditions::new(100, 10, 5.0), SECONDS.into());
    let Report {
        error_m,
        baseline_error_m,
        snaps,
        bytes_down_per_player_s: bytes,
        ..
    } = report;
    let arc = error_m.p95;
    let line = baseline_error_m.p95;
    println!(
        "{}: p95 {arc:.3} m, straight line {line:.3} m, {snaps} snaps, {bytes:.0} B/s",
        name(circuit)
    );
    println!("  {:.3?}", driving::observe(circuit, SECONDS));
    for cheat in CHEATS {
        let fates = [20, 200]
            .map(|delay| cheats::race(circuit, cheat, LinkConditions::new(delay, 10, 5.0)));
        println!(
            "  {cheat:?} at 20 and 200 ms: (seconds, rank) {:.2?}",
            fates.map(|it| (it.caught_after, it.rank))
        );
    }
}

fn plot_against_delay(circuit: Circuit, path: &Path) -> Result<(), Box<dyn Error>> {
    let measure = |delay| {
        (
            delay,
            lab_report(circuit, LinkConditions::new(delay, 10, 5.0), PLOT_SECONDS),
        )
    };
    let reports: Vec<_> = (20..=200).step_by(20).map(measure).collect();
    let top = reports
        .iter()
        .map(|(_, report)| report.baseline_error_m.p95)
        .fold(0.0, f64::max)
        * 1.05;

    let area = SVGBackend::new(path, (720, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(
            format!("Error of a drawn rival on {}", name(circuit)),
            ("sans-serif", 22),
        )
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(20..200_u64, 0.0..top)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(RGBColor(225, 228, 233))
        .label_style(("sans-serif", 16))
        .x_desc("delay each way (ms), with 10 ms of jitter and 5% loss")
        .y_desc("95th percentile (m)")
        .draw()?;
    type Error = fn(&Report) -> f64;
    let estimators: [(_, _, Error); 2] = [
        ("straight line", RGBColor(226, 120, 30), |report| {
            report.baseline_error_m.p95
        }),
        ("arc with acceleration", RGBColor(24, 110, 220), |report| {
            report.error_m.p95
        }),
    ];
    for (label, colour, error) in estimators {
        let points: Vec<_> = reports
            .iter()
            .map(|(delay, report)| (*delay, error(report)))
            .collect();
        println!("{label}: {points:.3?}");
        let style = colour.filled().stroke_width(2);
        let series = chart.draw_series(LineSeries::new(points, style).point_size(3))?;
        series
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .position(SeriesLabelPosition::UpperLeft)
        .draw()?;
    Ok(area.present()?)
}

/// A kart is ranked wrongly when its time's error, less its rival's, is more than its lead. So the
/// 99th percentile of that difference is the smallest gap that is ranked rightly 99 times in 100.
fn print_close_finishes() {
    let mode = ring::mode("", "laps = 1");
    for (jitter_ms, seeds) in [(0, 100), (20, JITTERY_DUELS)] {
        let race = |seed| duel(&mode, seed, near_and_far(seed, jitter_ms), 0.001, HONEST);
        let duels: Vec<_> = (0..seeds).map(race).collect();
        let right = duels.iter().filter(|duel| duel.ranks == [1, 2]).count();
        let mut lost_ms: Vec<_> = duels
            .iter()
            .map(|duel| (duel.errors[0] - duel.errors[1]) * 1e3)
            .collect();
        lost_ms.sort_by(f64::total_cmp);
        let [gap, worst] = [99, 100].map(|percent| lost_ms[duels.len() * percent / 100 - 1]);
        println!("{jitter_ms} ms of jitter: a lead of 1 ms wins in {right} of {seeds} seeds");
        println!("  {gap:.2} ms is enough in 99% of them, and {worst:.2} ms in all");
    }
}

fn print_gain_from_backdating() {
    let mode = ring::mode("", "laps = 1\nmax_refusals = 0");
    for over in [1.0, 20.0] {
        let lie = |ms: u32| {
            duel(
                &mode,
                1,
                [LinkConditions::new(100, 0, 0.0); 2],
                0.0,
                (f64::from(ms) / 1e3, over),
            )
        };
        let unnoticed = (0..1_000)
            .step_by(5)
            .map(lie)
            .take_while(|duel| duel.refused == 0);
        let gain = unnoticed.map(|duel| -duel.errors[0]).fold(0.0, f64::max);
        println!(
            "backdating over the last {over} s gains {:.0} ms unrefused",
            gain * 1e3
        );
    }
}

fn print_search(circuit: Circuit) {
    let (lab, _) = on_the_grid(
        &load(&config(circuit, "", "")),
        1,
        [LinkConditions::default(); 2],
    );
    println!(
        "{}: {}",
        name(circuit),
        search(circuit, lab.room().shared().laps, THOROUGH, 1)
    );
}
