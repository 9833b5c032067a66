//! `bandwidth`: what one client is sent about 500 moving objects.

mod motions;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use motions::{Motion, OBJECTS, Objects};
use serde::Serialize;
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_room::{Time, Transform};

use crate::rounds::{Figure, MIN_DELIVERED, ROUNDS};

const TICK: Duration = Duration::from_millis(50);
const TICKS: u32 = 1_200;
/// Ethernet, IPv4 and UDP.
const HEADER_BYTES: u64 = 42;
/// The best figures of StinkySteak's unity-netcode-benchmark (December 2023), in kB/s. They were
/// not measured here.
const BEST_PUBLISHED: [(Motion, f64); 3] = [
    (Motion::Bob, 26.0),
    (Motion::Swing, 81.0),
    (Motion::Wander, 96.0),
];

#[derive(Default, Serialize)]
pub struct Report {
    kb_per_s: BTreeMap<Motion, f64>,
    /// At 50 ms each way with 5% loss.
    lossy_kb_per_s: BTreeMap<Motion, f64>,
    details: BTreeMap<Motion, [Figure; 2]>,
}

pub fn run() -> Result<Report> {
    let mut report = Report::default();
    for (motion, _) in BEST_PUBLISHED {
        let figure = |link| {
            let rounds = (0..ROUNDS as u64)
                .map(|seed| kb_per_s(motion, link, seed))
                .collect::<Result<Vec<_>>>()?;
            Figure::of(rounds).context("there were no rounds")
        };
        let clean = figure(LinkConditions::default())?;
        let lossy = figure(LinkConditions::new(50, 0, 5.0))?;
        report.kb_per_s.insert(motion, clean.median);
        report.lossy_kb_per_s.insert(motion, lossy.median);
        report.details.insert(motion, [clean, lossy]);
    }
    Ok(report)
}

/// Fails if the client ever holds a value that the server did not have at that time.
fn kb_per_s(motion: Motion, link: LinkConditions, seed: u64) -> Result<f64> {
    let mut lab = Lab::<Objects>::load(
        &format!("settings.motion = {}", serde_json::to_string(&motion)?),
        seed,
    )?;
    let seat = lab.join(PlayerSetup::on(link))?;
    ensure!(
        lab.run_until(200 * TICK, |lab| lab.replica(seat).entities().count()
            == OBJECTS),
        "not all objects spawned"
    );
    let sent = |lab: &Lab<Objects>| lab.bytes_down(seat) + HEADER_BYTES * lab.datagrams_down(seat);
    let before = sent(&lab);
    let mut current = 0;
    let mut history: BTreeMap<Time, Vec<Transform>> = BTreeMap::new();
    for _ in 0..TICKS {
        lab.run_for(TICK);
        let now = lab.room().now();
        history.insert(
            now,
            lab.room()
                .entities()
                .map(|entity| entity.transform())
                .collect(),
        );
        for (index, (held, at)) in lab
            .replica(seat)
            .entities()
            .map(|entity| entity.received())
            .enumerate()
        {
            ensure!(
                history
                    .get(&at)
                    .is_none_or(|then| agrees(&held, &then[index])),
                "object {index} is wrong"
            );
            current += u32::from(agrees(&held, &history[&now][index]));
        }
    }
    let delivered = f64::from(current) / f64::from(TICKS) / OBJECTS as f64;
    ensure!(
        link != LinkConditions::default() || delivered >= MIN_DELIVERED,
        "only {delivered} of the values arrived"
    );
    Ok((sent(&lab) - before) as f64 / 1e3 / (TICK * TICKS).as_secs_f64())
}

fn agrees(held: &Transform, truth: &Transform) -> bool {
    let turn = (held.rotation.as_dquat() * truth.rotation.as_dquat().inverse())
        .xyz()
        .length()
        .asin()
        * 2.0;
    held.position.abs_diff_eq(truth.position, 0.000_52) && turn.to_degrees() <= 0.1
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (motion, published) in BEST_PUBLISHED {
            let [clean, lossy] = self.details[&motion];
            writeln!(
                f,
                "{motion:?}: {clean} kB/s; {lossy} at 50 ms with 5% loss; the best published is {published}"
            )?;
        }
        write!(f, "medians of {ROUNDS} seeds, with their range")
    }
}
