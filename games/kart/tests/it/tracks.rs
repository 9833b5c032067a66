//! No honest move is refused on any track that loads, however it is drawn.

use std::f32::consts::TAU;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use glam::Vec2;
use rand::{RngExt, SeedableRng};
use tickwire_client::{BotRng, SeatId};
use tickwire_kart::{Cockpit, Controls, Kart, RacerState};
use tickwire_lab::{Lab, LinkConditions};

use crate::physics::flail;
use crate::support::{SECOND, config, let_bot_drive, load, on_the_grid, refused, track};

/// Hands a seat to a driver who never brakes for a bend, and who flails for two seconds in every
/// six.
fn let_crash(lab: &mut Lab<Kart>, seat: SeatId) {
    let mut cockpit = Cockpit::default();
    let mut controls = Controls::default();
    lab.drive(seat, move |replica, _, rng| {
        if replica.now().unwrap_or_default().as_seconds() % 6.0 < 2.0 {
            flail(&mut controls, rng);
        } else if let Some((course, chassis)) = cockpit.course().zip(cockpit.chassis()) {
            let to_aim = course.beside(chassis.distance + 10.0, 0.0) - chassis.position;
            let steer =
                3.0 * Vec2::from_angle(chassis.heading).perp_dot(to_aim.normalize_or_zero());
            controls = Controls {
                throttle: 1.0,
                steer,
                drift: false,
            };
        }
        cockpit.drive(replica, controls);
    });
}

/// Two bots race two drivers who crash, with blackouts and restarts. It gives their states.
fn assert_none_refused(
    circuit: &Path,
    settings: &str,
    seed: u64,
    rounds: usize,
) -> [RacerState; 4] {
    let worst = LinkConditions::new(200, 50, 20.0);
    let links = [
        LinkConditions::new(20, 0, 0.0),
        worst,
        LinkConditions::new(20, 0, 0.0),
        worst,
    ];
    let (mut lab, seats) = on_the_grid(&load(&config(Some(circuit), "", settings)), seed, links);
    seats[..2]
        .iter()
        .for_each(|seat| let_bot_drive(&mut lab, *seat));
    seats[2..]
        .iter()
        .for_each(|seat| let_crash(&mut lab, *seat));
    for round in 0..rounds {
        lab.run_for(6 * SECOND);
        lab.blackout(seats[round % 4], 2 * SECOND);
        lab.restart(seats[2]).unwrap();
        let_crash(&mut lab, seats[2]);
        lab.run_for(4 * SECOND);
        assert_eq!(
            seats.map(|seat| refused(&lab, seat)),
            [0; 4],
            "{circuit:?} at {:?}",
            lab.now()
        );
    }
    seats.map(|seat| *lab.room().player(seat).unwrap().state())
}

#[test]
fn bots_lap_a_narrow_track_with_tight_bends_and_none_is_refused() {
    let laps =
        assert_none_refused(&track("tight-bends"), "laps = 1000", 1, 20).map(|racer| racer.laps);
    assert!(laps[0] >= 1 && laps[1] >= 1, "{laps:?}");
}

/// A loop of few points or many, with spikes, hairpins, crossings, and widths that jump or lie all
/// on one side.
fn scribble(seed: u64) -> PathBuf {
    let mut rng = BotRng::seed_from_u64(seed);
    let count = [3, 5, 12, 40, 150, 600][seed as usize % 6];
    let petals = rng.random_range(2..20) as f32;
    let depth = rng.random_range(0.0..30.0);
    let loops = rng.random_range(0.0..2.0) * f32::from(rng.random_bool(0.5)) * depth;
    let stretch = Vec2::new(rng.random_range(1.0..2.0), rng.random_range(0.05..1.0));
    let widest = rng.random_range(0.2..12.0);
    let is_ragged = rng.random_bool(0.5);
    let mut widths = [widest; 2];
    let mut rows = String::new();
    for index in 0..count {
        let angle = TAU * index as f32 / count as f32;
        let petal = Vec2::from_angle(petals * angle);
        let point = Vec2::from_angle(angle)
            .rotate(Vec2::new(80.0 + depth * petal.y, loops * petal.x))
            * stretch;
        if is_ragged && rng.random_bool(0.3) {
            widths = [rng.random_range(0.0..widest), rng.random_range(0.1..widest)];
        }
        writeln!(rows, "{},{},{},{}", point.x, point.y, widths[0], widths[1]).unwrap();
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("scribble-{seed}.csv"));
    std::fs::write(&path, rows).unwrap();
    path
}

#[test]
fn none_is_refused_or_penalised_on_tracks_that_are_drawn_at_random() {
    for seed in 0..30 {
        let racers = assert_none_refused(&scribble(seed), "laps = 1000\nitems = false", seed, 4);
        let penalties = racers.map(|racer| racer.penalty_ms);
        assert_eq!(penalties, [0; 4], "seed {seed}");
    }
}
