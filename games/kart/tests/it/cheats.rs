//! Honest bots are never refused, and cheats soon are.

use tickwire_kart::Incident;
use tickwire_lab::LinkConditions;

use crate::drawing::shared_circuits;
use crate::penalties::penalty_ms;
use crate::support::cheats::{CHEATS, race};
use crate::support::{Circuit, SECOND, config, let_bot_drive, load, on_the_grid, refused};

/// A whole lap and more, with items. Every five seconds, one of the players loses everything for
/// two.
fn assert_none_refused(circuit: Circuit, seed: u64, seconds: usize) {
    let worst = LinkConditions::new(200, 50, 20.0);
    let links = [
        worst,
        worst,
        worst,
        worst,
        LinkConditions::new(0, 50, 20.0),
        LinkConditions::new(20, 0, 0.0),
    ];
    let (mut lab, seats) = on_the_grid(&load(&config(circuit, "", "laps = 100")), seed, links);
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    for seat in seats.into_iter().cycle().take(seconds / 5) {
        lab.run_for(5 * SECOND);
        lab.blackout(seat, 2 * SECOND);
    }
    assert_eq!(
        seats.map(|seat| refused(&lab, seat)),
        [0; 6],
        "{circuit:?}, seed {seed}"
    );
    assert!(
        lab.room().players().all(|player| player.state().laps >= 1),
        "{circuit:?}"
    );
    assert!(
        lab.game_events(seats[0])
            .any(|event| matches!(event.incident, Some(Incident::Hit(_))))
    );
    assert!(
        lab.game_events(seats[0])
            .any(|event| matches!(event.incident, Some(Incident::Boosted(()))))
    );
}

fn assert_all_caught(circuit: Circuit) {
    for (cheat, delay) in CHEATS
        .into_iter()
        .flat_map(|cheat| [(cheat, 20), (cheat, 200)])
    {
        let fate = race(circuit, cheat, LinkConditions::new(delay, 10, 5.0));
        assert!(
            fate.caught_after < 3.0 && fate.rank > 1,
            "{circuit:?}, {cheat:?} at {delay} ms: {fate:?}"
        );
    }
}

#[test]
fn honest_bots_get_no_penalty_on_a_terrible_link_or_for_a_blackout() {
    let mode = load(&config(None, "", "laps = 100\nitems = false"));
    let (mut lab, seats) = on_the_grid(&mode, 1, [LinkConditions::new(200, 50, 20.0); 4]);
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    for (seat, seconds) in seats.into_iter().cycle().zip([1, 2, 3, 4].repeat(4)) {
        lab.run_for(7 * SECOND);
        lab.blackout(seat, seconds * SECOND);
    }
    assert_eq!(
        seats.map(|seat| (refused(&lab, seat), penalty_ms(&lab, seat))),
        [(0, 0); 4]
    );
}

#[test]
fn honest_bots_are_never_refused_on_a_terrible_link_or_after_a_blackout() {
    (1..=3).for_each(|seed| assert_none_refused(None, seed, 120));
}

#[test]
#[ignore = "needs ../shared/data"]
fn shared_data_honest_bots_are_never_refused_on_any_circuit() {
    shared_circuits()
        .iter()
        .for_each(|circuit| assert_none_refused(Some(circuit), 1, 270));
}

#[test]
fn every_cheat_is_caught_within_three_seconds_and_none_wins() {
    assert_all_caught(None);
}

#[test]
#[ignore = "needs ../shared/data"]
fn shared_data_every_cheat_is_caught_on_every_circuit() {
    shared_circuits()
        .iter()
        .for_each(|circuit| assert_all_caught(Some(circuit)));
}
