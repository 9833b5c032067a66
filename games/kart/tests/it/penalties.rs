//! What a kart gains on a real one is added to its time.

use tickwire_client::{SeatId, Transform};
use tickwire_kart::Kart;
use tickwire_lab::{Lab, LinkConditions};

use crate::support::ring::{self, circling, report};
use crate::support::{SECOND, on_the_grid, own, refused, starts_at};

pub fn penalty_ms(lab: &Lab<Kart>, seat: SeatId) -> u32 {
    lab.room().player(seat).unwrap().state().penalty_ms
}

/// The official time of a lap of the ring, from rest to 40 m/s at a steady acceleration.
fn lap_time(acceleration: f64) -> f64 {
    let mode = ring::mode("min_players = 1", "laps = 1\nitems = false");
    let (mut lab, [seat]) = on_the_grid(&mode, 1, [LinkConditions::new(50, 0, 0.0)]);
    let (start, grid) = (starts_at(&lab), own(&lab, seat).xy());
    let state = |seconds: f64| -> Transform {
        let speed = (acceleration * seconds).min(40.0);
        let metres = speed * seconds - speed * speed / acceleration / 2.0;
        let radius = f64::from(grid.length());
        circling(radius, f64::from(grid.to_angle()) + metres / radius, speed)
    };
    while lab.results().is_empty() && lab.now() < start + 30 * SECOND {
        lab.frame();
        let seconds = lab.replica(seat).now().unwrap().since(start).as_secs_f64();
        report(&mut lab, seat, state(seconds), 0.0);
    }
    assert_eq!(refused(&lab, seat), 0);
    lab.results()[0].players[0].score.unwrap()
}

#[test]
fn an_engine_that_is_stronger_than_a_karts_saves_no_time() {
    // The real one gives 10 m/s² from rest, and less from then on.
    let [strong, stronger] = [10.0, 11.0].map(lap_time);
    assert!((strong - stronger).abs() < 0.02, "{strong} and {stronger}");
}
