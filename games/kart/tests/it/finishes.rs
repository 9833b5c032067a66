//! Close finishes.

use tickwire_lab::LinkConditions;

use crate::support::ring::{self, HONEST, duel, near_and_far};

#[test]
fn karts_a_millisecond_apart_are_ranked_rightly_in_100_of_100_seeds() {
    let mode = ring::mode("", "laps = 1");
    for seed in 0..100 {
        let duel = duel(&mode, seed, near_and_far(seed, 0), 0.001, HONEST);
        assert_eq!(
            (duel.ranks, duel.refused),
            ([1, 2], 0),
            "seed {seed}: {:?}",
            duel.errors
        );
        assert!(
            duel.errors.iter().all(|error| error.abs() < 0.000_5),
            "seed {seed}: {:?}",
            duel.errors
        );
    }
}

#[test]
fn backdating_a_finish_by_a_tenth_of_a_second_is_refused() {
    let duel = duel(
        &ring::mode("", "laps = 1"),
        1,
        [LinkConditions::new(50, 0, 0.0); 2],
        0.0,
        (0.1, 1.0),
    );
    assert!(duel.refused > 0 && duel.ranks[0] != 1);
}
