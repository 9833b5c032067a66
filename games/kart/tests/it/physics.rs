//! Whatever a person does with the controls, the room accepts it.

use rand::RngExt;
use tickwire_client::BotRng;
use tickwire_kart::{Cockpit, Controls, Course};
use tickwire_lab::LinkConditions;

use crate::drawing::shared_circuits;
use crate::penalties::penalty_ms;
use crate::support::{Circuit, SECOND, config, let_bot_drive, load, on_the_grid, own, refused};

/// What a driver does who now and then moves every control at random.
pub fn flail(controls: &mut Controls, rng: &mut BotRng) {
    if rng.random_bool(0.03) {
        let [throttle, steer] = [rng.random_range(-1.0..4.0), rng.random_range(-2.0..2.0)];
        *controls = Controls {
            throttle,
            steer,
            drift: rng.random(),
        };
    }
}

/// Bots bring the karts up to speed, and in turn hand them to drivers who flail.
fn assert_crashes_are_not_refused(circuit: Circuit, rounds: u32) {
    let links = [
        LinkConditions::new(20, 0, 0.0),
        LinkConditions::new(200, 50, 20.0),
    ];
    let (mut lab, seats) = on_the_grid(
        &load(&config(circuit, "", "laps = 100\nitems = false")),
        1,
        links,
    );
    let (track, mut crashes) = (lab.game().course().track().clone(), 0);
    for _ in 0..rounds {
        seats
            .into_iter()
            .for_each(|seat| let_bot_drive(&mut lab, seat));
        lab.run_for(7 * SECOND);
        for seat in seats {
            let mut cockpit = Cockpit::default();
            let mut controls = Controls::default();
            lab.drive(seat, move |replica, _, rng| {
                flail(&mut controls, rng);
                cockpit.drive(replica, controls);
            });
        }
        for _ in 0..40 {
            lab.run_for(SECOND / 10);
            crashes += u32::from(
                track.locate(own(&lab, seats[0]).xy()).beyond_edge() > Course::VERGE - 0.1,
            );
        }
        assert_eq!(
            seats.map(|seat| refused(&lab, seat)),
            [0, 0],
            "{circuit:?} at {:?}",
            lab.now()
        );
    }
    assert!(crashes > rounds, "{circuit:?}: {crashes}");
    let penalties = seats.map(|seat| penalty_ms(&lab, seat));
    assert!(
        penalties.iter().all(|penalty| *penalty < rounds),
        "{circuit:?}: {penalties:?}"
    );
}

#[test]
fn a_driver_who_hits_the_barriers_is_not_taken_for_a_cheat() {
    assert_crashes_are_not_refused(None, 50);
}

#[test]
#[ignore = "needs ../shared/data"]
fn shared_data_barriers_make_no_cheats_on_any_circuit() {
    shared_circuits()
        .iter()
        .for_each(|circuit| assert_crashes_are_not_refused(Some(circuit), 50));
}

#[test]
fn a_client_that_freezes_catches_up_and_is_not_refused() {
    let (mut lab, seats) = on_the_grid(
        &load(&config(None, "", "laps = 100")),
        1,
        [LinkConditions::new(50, 10, 5.0); 2],
    );
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    for tenths in 1..=20 {
        lab.run_for(6 * SECOND);
        lab.freeze(seats[0], SECOND * tenths / 10);
    }
    assert_eq!(refused(&lab, seats[0]), 0);
    assert!(
        penalty_ms(&lab, seats[0]) < 20,
        "{} ms",
        penalty_ms(&lab, seats[0])
    );
    assert!(lab.room().player(seats[0]).unwrap().state().laps >= 2);
}
