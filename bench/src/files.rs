//! `files`: the time and memory that reading a map or a track takes, at one size and at ten times
//! that.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use tickwire_maps::{Map, Track, WallGrid};

use crate::machine::{peak_memory_kib, timed};
use crate::rounds::{Figure, ROUNDS, in_own_process};

/// The larger file of each shape is not far under a limit.
const SHAPES: [(&str, usize); 6] = [
    ("tmx-cells", 1_000_000),
    ("tmx-layers", 15_000),
    ("tmx-objects", 15_000),
    ("tmj-cells", 1_000_000),
    ("tmj-objects", 15_000),
    ("track", 15_000),
];
const COLUMNS: usize = 4_000;

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    TmxCells,
    TmxLayers,
    TmxObjects,
    TmjCells,
    TmjObjects,
    Track,
}

#[derive(Args)]
pub struct Round {
    shape: Shape,
    count: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Measured {
    ms: f64,
    mib: f64,
}

impl Round {
    pub fn run(&self) -> Result<Measured> {
        let text = self.text();
        let mut cpu = Duration::ZERO;
        let before = peak_memory_kib()?;
        timed(&mut cpu, || match self.shape {
            Shape::Track => Track::parse("file", &text).map(drop),
            Shape::TmxCells | Shape::TmjCells => {
                WallGrid::new(&Map::parse("file", &text)?, "walls", 1.0).map(drop)
            }
            _ => Map::parse("file", &text).map(drop),
        })??;
        Ok(Measured {
            ms: cpu.as_secs_f64() * 1e3,
            mib: (peak_memory_kib()? - before) / 1_024.0,
        })
    }

    /// Built in one buffer that never moves, so that making it leaves no peak of memory behind.
    fn text(&self) -> String {
        let Self { shape, count } = *self;
        let rows = count.div_ceil(COLUMNS);
        let tmx =
            format!(r#"<map width="{COLUMNS}" height="{rows}" tilewidth="16" tileheight="16">"#);
        let tmx_layer = format!(
            r#"<layer name="walls" width="{COLUMNS}" height="{rows}"><data encoding="csv">"#
        );
        let size = format!(r#""width":{COLUMNS},"height":{rows}"#);
        let tmj = format!(
            r#"{{"type":"map",{size},"tilewidth":16,"tileheight":16,"tilesets":[],"layers":[{{"#
        );
        let (start, separator, end) = match shape {
            Shape::TmxCells => (tmx + &tmx_layer, ",", "</data></layer></map>"),
            Shape::TmxLayers => (tmx, "\n", "</map>"),
            Shape::TmxObjects => (tmx + "<objectgroup>", "\n", "</objectgroup></map>"),
            Shape::TmjCells => (
                format!(r#"{tmj}"type":"tilelayer","name":"walls",{size},"data":["#),
                ",",
                "]}]}",
            ),
            Shape::TmjObjects => (
                tmj + r#""type":"objectgroup","name":"things","objects":["#,
                ",\n",
                "]}]}",
            ),
            Shape::Track => ("x,y,right,left\n".into(), "\n", "\n"),
        };
        let item = |index: usize| match shape {
            Shape::TmxCells | Shape::TmjCells => (index % 3 % 2).to_string(),
            Shape::TmxLayers => format!(r#"<objectgroup name="layer {index}"/>"#),
            Shape::TmxObjects => {
                format!(r#"<object id="{index}" x="{index}" y="8" width="16" height="16"/>"#)
            }
            Shape::TmjObjects => {
                format!(r#"{{"id":{index},"x":{index},"y":8,"width":16,"height":16}}"#)
            }
            Shape::Track => {
                let (radius, (sin, cos)) = (
                    count as f64 / 6.0,
                    (index as f64 / count as f64 * TAU).sin_cos(),
                );
                format!("{:.2},{:.2},5,5", radius * cos, radius * sin)
            }
        };
        let mut text = String::with_capacity(tickwire_maps::limits::FILE_BYTES) + &start;
        (0..count)
            .for_each(|index| text.extend([if index == 0 { "" } else { separator }, &item(index)]));
        text + end
    }
}

#[derive(Serialize)]
struct Growth {
    count: usize,
    ms: [Option<Figure>; 2],
    mib: [Option<Figure>; 2],
}

#[derive(Serialize)]
pub struct Report(BTreeMap<&'static str, Growth>);

pub fn run() -> Result<Report> {
    let mut report = BTreeMap::new();
    for (shape, count) in SHAPES {
        let mut sizes = [count, 10 * count].map(|count| (count, Vec::<Measured>::new()));
        for _ in 0..ROUNDS {
            for (count, rounds) in &mut sizes {
                rounds.push(in_own_process(&["files-round", shape, &count.to_string()])?);
            }
        }
        let both = |pick: fn(&Measured) -> f64| {
            sizes
                .each_ref()
                .map(|(_, rounds)| Figure::of(rounds.iter().map(pick)))
        };
        report.insert(
            shape,
            Growth {
                count,
                ms: both(|round| round.ms),
                mib: both(|round| round.mib),
            },
        );
    }
    Ok(Report(report))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (shape, Growth { count, ms, mib }) in &self.0 {
            writeln!(f, "{shape}, from {count} to ten times that")?;
            for (unit, [small, large]) in [("ms", ms), ("MiB", mib)] {
                let Some((small, large)) = small.zip(*large) else {
                    continue;
                };
                writeln!(
                    f,
                    "  {small} to {large} {unit}: {:.1} times",
                    large.median / small.median
                )?;
            }
        }
        write!(f, "medians of {ROUNDS} rounds, with their range")
    }
}
