//! A seeded search for the best finishing time that a liar can get, beside the best that honest
//! reports get.
//!
//! Both sides share the lines. The honest side drives each within a kart's real limits and reports
//! every frame truly. The liar starts from known cheats, and mutates the limits that it keeps to
//! and how it reports.

mod drivers;
mod line;
mod plan;

use std::fmt;

use drivers::{Excuse, Finish, Outage, Reporting, Style};
use line::Line;
use plan::{Car, Plan, Waypoint};
use rand::{RngExt, SeedableRng};
use tickwire_client::BotRng;
use tickwire_kart::{Course, GRIP};
use tickwire_room::Mode;

use super::{Circuit, config, load, own};

/// How many of the best lies so far are mutated.
const PARENTS: usize = 6;
/// Keeps to the speed and the grip that the engine checks, and to nothing else.
const UNBOUND: Car = Car {
    extra_engine: GRIP,
    heeds_grass: false,
    ..Car::REAL
};
/// Takes every bend flat out.
const ON_RAILS: Car = Car {
    grip: 1_000.0,
    braking: 1_000.0,
    ..UNBOUND
};

#[derive(Clone, Copy)]
pub struct Effort {
    /// Changes tried for each control point of a line.
    pub bends: usize,
    /// Races with mutated lies. A quarter as many tune the driver of the real controls.
    pub lies: usize,
}

/// A way to race and to report it.
#[derive(Clone, Copy, Debug)]
pub struct Lie {
    line: usize,
    car: Car,
    reporting: Reporting,
}

/// Finishing times, in seconds.
pub struct Findings {
    pub honest: f64,
    /// The best that the real physics did, under a simple controller.
    pub with_controls: f64,
    pub lying: f64,
    pub best_lie: Lie,
    /// How each of the known cheats did.
    pub cheats: Vec<(&'static str, Finish)>,
}

impl Findings {
    /// The share of the best honest time that the best lie saves.
    pub fn gain(&self) -> f64 {
        1.0 - self.lying / self.honest
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "honest {:.2} s, lying {:.2} s, gain {:.2}%",
            self.honest,
            self.lying,
            self.gain() * 100.0
        )?;
        writeln!(f, "  with the real controls: {:.2} s", self.with_controls)?;
        for (cheat, finish) in &self.cheats {
            writeln!(
                f,
                "  {cheat}: {:.2} s, {} refused",
                finish.seconds, finish.refused
            )?;
        }
        write!(f, "  the best lie: {:?}", self.best_lie)
    }
}

struct Search {
    mode: Mode,
    /// For a real kart; for an unbound one; the shortest; and a real kart's if the barriers stood
    /// further out.
    lines: [Vec<Waypoint>; 4],
    rng: BotRng,
}

/// Searches a race of this many laps, with no items, in which nobody is removed for refused moves.
pub fn search(circuit: Circuit, laps: u32, effort: Effort, seed: u64) -> Findings {
    let mut search = Search::new(circuit, laps, effort, seed);
    let honest = search.best_honest();
    let with_controls = search.best_with_controls(effort.lies / 4, 2.0 * honest);
    let honest = honest.min(with_controls);

    let mut cheats = Vec::new();
    let mut best = Vec::new();
    for (name, lie) in known_cheats() {
        let finish = search.race(&lie, 2.0 * honest);
        cheats.push((name, finish));
        best.push((finish.seconds, lie));
    }
    for _ in 0..effort.lies {
        best.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Some mutants come from the known cheats, so that the search does not only polish the
        // mildest of them.
        let parent = if search.rng.random_bool(0.3) {
            known_cheats()[search.rng.random_range(0..cheats.len())].1
        } else {
            best[search.rng.random_range(0..PARENTS)].1
        };
        let lie = search.mutate(parent);
        best.push((search.race(&lie, 1.1 * honest).seconds, lie));
    }
    let (lying, best_lie) = best.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    Findings {
        honest,
        with_controls,
        lying,
        best_lie,
        cheats,
    }
}

fn known_cheats() -> [(&'static str, Lie); 14] {
    let truly = Reporting::default();
    let lie = |line, car, reporting| Lie {
        line,
        car,
        reporting,
    };
    let out = |excuse| Reporting {
        outage: Some(Outage {
            excuse,
            every: 0.5,
            seconds: 2.0,
        }),
        ..truly
    };
    let shaved = Car {
        top_speed: 42.4,
        grip: 17.16,
        braking: 17.16,
        extra_engine: 0.1,
        ..Car::REAL
    };
    [
        (
            "flat out on the shortest way, reporting every 0.8 s",
            lie(
                2,
                ON_RAILS,
                Reporting {
                    interval: 0.8,
                    ..truly
                },
            ),
        ),
        (
            "half as much grip again, reporting every 2 s",
            lie(
                1,
                Car {
                    grip: 25.0,
                    ..UNBOUND
                },
                Reporting {
                    interval: 2.0,
                    ..truly
                },
            ),
        ),
        (
            "flat out in silences",
            lie(2, ON_RAILS, out(Excuse::Silence)),
        ),
        (
            "flat out in blackouts",
            lie(2, ON_RAILS, out(Excuse::Blackout)),
        ),
        (
            "flat out between reconnections",
            lie(2, ON_RAILS, out(Excuse::Reconnection)),
        ),
        (
            "flat out between restarts",
            lie(2, ON_RAILS, out(Excuse::Restart)),
        ),
        (
            "any grip beside the barriers",
            lie(
                2,
                Car {
                    grip_at_barriers: 1_000.0,
                    ..UNBOUND
                },
                truly,
            ),
        ),
        (
            "refusals for brakes",
            lie(
                0,
                Car {
                    braking: 1_000.0,
                    ..Car::REAL
                },
                truly,
            ),
        ),
        ("no engine and no grass", lie(1, UNBOUND, truly)),
        (
            "dawdling through bends at speed",
            lie(
                0,
                Car {
                    grip: 18.0,
                    dawdles: true,
                    ..Car::REAL
                },
                truly,
            ),
        ),
        ("a little past the barriers", lie(3, Car::REAL, truly)),
        ("1% over every limit", lie(0, shaved, truly)),
        (
            "velocities understated by 2%",
            lie(
                0,
                Car {
                    grip: 17.6,
                    ..shaved
                },
                Reporting {
                    modesty: 0.02,
                    ..truly
                },
            ),
        ),
        (
            "a slow clock that starts ahead",
            lie(
                0,
                Car::REAL,
                Reporting {
                    backdating: 0.005,
                    head_start: 0.04,
                    ..truly
                },
            ),
        ),
    ]
}

impl Search {
    fn new(circuit: Circuit, laps: u32, effort: Effort, seed: u64) -> Self {
        let settings = format!(
            "laps = {laps}\nitems = false\nmax_refusals = 0\nlobby_seconds = 0\ncountdown_seconds = 1"
        );
        let mode = load(&config(circuit, "min_players = 1", &settings));
        let mut rng = BotRng::seed_from_u64(seed);
        let (lab, seat) = drivers::grid(&mode);
        let centre = Line::from_grid(lab.game().course(), own(&lab, seat).xy(), laps);

        let inside = Course::VERGE - 0.05;
        let real = centre.improved(&Car::REAL, inside, effort.bends, &mut rng);
        let others = [
            (UNBOUND, inside),
            (ON_RAILS, inside),
            (Car::REAL, Course::VERGE + 0.4),
        ];
        let [unbound, shortest, wide] = others.map(|(car, beyond_edge)| {
            real.clone()
                .improved(&car, beyond_edge, effort.bends / 2, &mut rng)
        });
        // The honest line gets as much work as those that began as copies of it.
        let real = real.improved(&Car::REAL, inside, effort.bends / 2, &mut rng);
        Self {
            mode,
            lines: [real, unbound, shortest, wide].map(|line| line.waypoints()),
            rng,
        }
    }

    fn race(&self, lie: &Lie, limit: f64) -> Finish {
        let plan = Plan::new(self.lines[lie.line].clone(), &lie.car);
        drivers::report(&self.mode, plan, &lie.car, &lie.reporting, limit)
    }

    /// The last line is no honest one.
    fn best_honest(&self) -> f64 {
        let finishes = (0..3).map(|line| {
            self.race(
                &Lie {
                    line,
                    car: Car::REAL,
                    reporting: Reporting::default(),
                },
                900.0,
            )
        });
        finishes
            .filter(|finish| finish.refused == 0)
            .map(|finish| finish.seconds)
            .fold(f64::INFINITY, f64::min)
    }

    /// Tunes a driver for the first line, in this many races.
    fn best_with_controls(&mut self, races: usize, limit: f64) -> f64 {
        let mut best = Style {
            grip: 16.0,
            braking: 14.0,
            foresight: 0.15,
            stiffness: 4.0,
            damping: 3.5,
        };
        let mut best_seconds = f64::INFINITY;
        for _ in 0..races {
            let mut vary =
                |value: f32, share: f32| value * (1.0 + self.rng.random_range(-share..share));
            let style = Style {
                grip: vary(best.grip, 0.02),
                braking: vary(best.braking, 0.05),
                foresight: vary(best.foresight, 0.2),
                stiffness: vary(best.stiffness, 0.3),
                damping: vary(best.damping, 0.3),
            };
            let car = Car {
                grip: style.grip,
                braking: style.braking,
                ..Car::REAL
            };
            let seconds = drivers::drive(
                &self.mode,
                Plan::new(self.lines[0].clone(), &car),
                style,
                limit,
            )
            .seconds;
            if seconds < best_seconds {
                best = style;
                best_seconds = seconds;
            }
        }
        best_seconds
    }

    fn mutate(&mut self, mut lie: Lie) -> Lie {
        let rng = &mut self.rng;
        for _ in 0..rng.random_range(1..=3) {
            // From a thousandth, which may pass for rounding, to the whole.
            let size = 10.0_f32.powf(rng.random_range(-3.0..0.0));
            let change = if rng.random_bool(0.7) {
                size
            } else {
                -size / 2.0
            };
            let Lie {
                line,
                car,
                reporting,
            } = &mut lie;
            match rng.random_range(0..14) {
                0 => *line = rng.random_range(0..self.lines.len()),
                1 => car.top_speed *= 1.0 + change / 10.0,
                2 => car.grip = car.grip.min(4.0 * GRIP) * (1.0 + change),
                3 => car.braking = car.braking.min(4.0 * GRIP) * (1.0 + change),
                4 => car.grip_at_barriers = GRIP * (1.0 + 10.0 * size),
                5 => car.extra_engine = (car.extra_engine + 10.0 * change).max(0.0),
                6 => car.heeds_grass = !car.heeds_grass,
                7 => reporting.interval = 5.0 * f64::from(size),
                8 => reporting.modesty = change / 10.0,
                9 => reporting.velocity_lag = f64::from(change) / 5.0,
                10 => reporting.backdating = f64::from(change) / 50.0,
                11 => reporting.head_start = rng.random_range(0.0..0.045),
                12 => car.dawdles = !car.dawdles,
                _ => {
                    let excuses = [
                        Excuse::Silence,
                        Excuse::Blackout,
                        Excuse::Reconnection,
                        Excuse::Restart,
                    ];
                    let excuse = excuses[rng.random_range(0..excuses.len())];
                    let outage = Outage {
                        excuse,
                        every: rng.random_range(0.2..6.0),
                        seconds: rng.random_range(0.1..5.0),
                    };
                    reporting.outage = rng.random_bool(0.8).then_some(outage);
                }
            }
        }
        lie
    }
}
