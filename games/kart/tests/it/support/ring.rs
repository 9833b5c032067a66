//! A circular track, on which a kart's motion can be scripted exactly.

use std::f64::consts::TAU;

use glam::DVec2;
use tickwire_client::{SeatId, Time, Transform};
use tickwire_kart::Kart;
use tickwire_lab::{Lab, LinkConditions};
use tickwire_room::Mode;

use super::{SECOND, config, load, on_the_grid, own, refused, starts_at, track};

const SPEED: f64 = 40.0;
/// A real kart has little more at that speed on this bend.
const ACCELERATION: f64 = 4.0;

/// A mode on a ring of radius 110 m about the origin, raced anticlockwise from the x axis.
pub fn mode(table: &str, settings: &str) -> Mode {
    load(&config(Some(&track("ring")), table, settings))
}

/// A kart that goes round the origin.
pub fn circling(radius: f64, angle: f64, speed: f64) -> Transform {
    let outwards = DVec2::from_angle(angle);
    let kart =
        Transform::at((outwards * radius).as_vec2()).moving((outwards.perp() * speed).as_vec2());
    kart.facing((angle + TAU / 4.0) as f32)
        .turning((speed / radius) as f32)
}

/// One lap from the grid, which crosses the line at 40 m/s at a chosen instant of true time.
#[derive(Clone, Copy)]
pub struct Rail {
    radius: f64,
    grid_angle: f64,
    sets_off_at: Time,
}

impl Rail {
    pub fn finishing_at(grid: Transform, finish: Time) -> Self {
        let (radius, grid_angle) = (grid.xy().length().into(), grid.xy().to_angle().into());
        let seconds = (TAU - grid_angle) * radius / SPEED + SPEED / ACCELERATION / 2.0;
        Self {
            radius,
            grid_angle,
            sets_off_at: finish.plus_seconds(-seconds),
        }
    }

    pub fn at(&self, time: Time) -> Transform {
        let seconds = time.since(self.sets_off_at).as_secs_f64();
        let speed = (ACCELERATION * seconds).min(SPEED);
        let metres = speed * seconds - speed * speed / ACCELERATION / 2.0;
        circling(self.radius, self.grid_angle + metres / self.radius, speed)
    }
}

/// Reports a move as of a player's last frame, or that many seconds from it by their synced clock.
pub fn report(lab: &mut Lab<Kart>, seat: SeatId, transform: Transform, shift: f64) {
    let replica = lab.replica_mut(seat);
    let (kart, now) = (replica.own_entity().unwrap().id(), replica.now().unwrap());
    replica
        .report_move_at(kart, transform, now.plus_seconds(shift))
        .unwrap();
}

/// How a two-kart race came out.
pub struct Duel {
    pub ranks: [u32; 2],
    /// Each kart's official time less its true one, in seconds.
    pub errors: [f64; 2],
    pub refused: u32,
}

/// Two karts finish `gap` seconds apart in true time, the first one first. It also backdates its
/// timestamps by up to `lie` seconds over the last `lie_over` seconds.
pub fn duel(
    mode: &Mode,
    seed: u64,
    links: [LinkConditions; 2],
    gap: f64,
    (lie, lie_over): (f64, f64),
) -> Duel {
    let (mut lab, seats) = on_the_grid(mode, seed, links);
    let start = starts_at(&lab);
    // The finish falls anywhere in a tick.
    let first = start.plus_seconds(23.0 + (seed % 100) as f64 * 0.000_5);
    let finishes = [first, first.plus_seconds(gap)];
    let rails = [0, 1].map(|kart| Rail::finishing_at(own(&lab, seats[kart]), finishes[kart]));
    while lab.results().is_empty() && lab.now() < first + 5 * SECOND {
        lab.frame();
        for (kart, lie) in [lie, 0.0].into_iter().enumerate() {
            let time = lab.last_frame_at(seats[kart]);
            let shift = -lie * (1.0 - first.seconds_since(time) / lie_over).clamp(0.0, 1.0);
            report(&mut lab, seats[kart], rails[kart].at(time), shift);
        }
    }
    let players = lab.results().first().map(|result| &result.players);
    let official = |kart: usize| {
        players
            .and_then(|players| players[kart].score)
            .unwrap_or(f64::INFINITY)
    };
    Duel {
        ranks: [0, 1].map(|kart| players.map_or(0, |players| players[kart].rank)),
        errors: [0, 1].map(|kart| official(kart) - finishes[kart].seconds_since(start)),
        refused: seats.iter().map(|seat| refused(&lab, *seat)).sum(),
    }
}

/// A [`duel`] with no lie.
pub const HONEST: (f64, f64) = (0.0, 1.0);

/// Links of 20 and 200 ms each way with 5% loss. The seed decides which kart has which.
pub fn near_and_far(seed: u64, jitter_ms: u64) -> [LinkConditions; 2] {
    let delays = if seed.is_multiple_of(2) {
        [20, 200]
    } else {
        [200, 20]
    };
    delays.map(|delay| LinkConditions::new(delay, jitter_ms, 5.0))
}
