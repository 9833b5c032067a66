//! `chart`: the picture in `docs/performance.md`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde_json::Value;

/// Each panel's key in a report, its title, and what its figures are divided by.
const PANELS: [(&str, &str, f64); 3] = [
    (
        "us_per_client_tick",
        "Server CPU with 500 clients: µs for each client and tick",
        1.0,
    ),
    (
        "us_per_tick",
        "Replicating 2,000 entities to 200 clients: ms a tick",
        1e3,
    ),
    ("bytes_per_client_s", "The same: kB/s for each client", 1e3),
];
const WIDTH: i32 = 720;
const ROW: i32 = 28;
const BARS_START: i32 = 100;
const LONGEST_BAR: f64 = 550.0;

#[derive(Args)]
pub struct Arguments {
    /// The SVG file to write.
    output: PathBuf,
    /// What `cpu --json` and `replication --json` printed.
    reports: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let read = |path| anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(path)?)?);
    let reports = arguments
        .reports
        .iter()
        .map(read)
        .collect::<Result<Vec<_>>>()?;
    let mut panels = Vec::new();
    for (key, title, unit) in PANELS {
        let figures = reports.iter().find_map(|report| report[key].as_object());
        let figures = figures.with_context(|| format!("no report has `{key}`"))?;
        let mut bars: Vec<_> = figures
            .iter()
            .filter_map(|(name, it)| Some((name, it.as_f64()? / unit)))
            .collect();
        bars.sort_by(|a, b| a.1.total_cmp(&b.1));
        panels.push((title, bars));
    }

    let rows: usize = panels.iter().map(|(_, bars)| bars.len() + 2).sum();
    let area = SVGBackend::new(&arguments.output, (WIDTH as u32, rows as u32 * ROW as u32))
        .into_drawing_area();
    area.fill(&WHITE)?;
    let font = |size: i32| {
        TextStyle::from(("sans-serif", size).into_font()).pos(Pos::new(HPos::Left, VPos::Center))
    };
    let mut y = ROW;
    for (title, bars) in panels {
        area.draw_text(title, &font(20), (16, y))?;
        let largest = bars.last().map_or(1.0, |(_, value)| *value);
        for (name, value) in bars {
            y += ROW;
            let end = BARS_START + (value / largest * LONGEST_BAR) as i32;
            let colour = if name == "tickwire" {
                RGBColor(24, 110, 220)
            } else {
                RGBColor(170, 176, 186)
            };
            area.draw_text(name, &font(17), (16, y))?;
            area.draw(&Rectangle::new(
                [(BARS_START, y - 10), (end, y + 10)],
                colour.filled(),
            ))?;
            area.draw_text(&format!("{value:.1}"), &font(17), (end + 8, y))?;
        }
        y += 2 * ROW;
    }
    Ok(area.present()?)
}
