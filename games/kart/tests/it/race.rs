//! A room's life, from the lobby to the next race.

use std::path::Path;

use tickwire_client::Time;
use tickwire_kart::{Incident, Kart, KartBot, Phase};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_room::Mode;

use crate::support::ring::{self, Rail, circling, report};
use crate::support::{SECOND, config, let_bot_drive, load, on_the_grid, own, refused, starts_at};

fn links() -> [LinkConditions; 3] {
    [20, 100, 200].map(|delay| LinkConditions::new(delay, 10, 5.0))
}

#[test]
fn a_race_needs_two_and_takes_nobody_once_it_has_begun() {
    let mut lab = Lab::<Kart>::load("", 1).unwrap();
    lab.join_bot::<KartBot>(PlayerSetup::default()).unwrap();
    assert!(!lab.run_until(30 * SECOND, |lab| lab.room().in_match()));
    lab.join_bot::<KartBot>(PlayerSetup::default()).unwrap();
    assert!(lab.run_until(5 * SECOND, |lab| lab.room().in_match()));
    assert!(lab.join(PlayerSetup::default()).is_err());
}

#[test]
fn a_player_who_never_loads_does_not_hold_up_the_others() {
    let mut lab = Lab::<Kart>::load("time_limit = '2s'", 1).unwrap();
    let mut slow = PlayerSetup::default();
    slow.options.manual_loading = true;
    lab.join(slow).unwrap();
    (0..2).for_each(|_| _ = lab.join_bot::<KartBot>(PlayerSetup::default()).unwrap());
    assert!(lab.run_until(25 * SECOND, |lab| !lab.results().is_empty()));
    assert!(
        lab.results()[0]
            .players
            .iter()
            .map(|player| player.rank > 0)
            .eq([false, true, true])
    );
}

#[test]
fn everyone_sets_off_at_the_same_instant_whatever_their_delay() {
    let (mut lab, seats) = on_the_grid(&load(&config(None, "", "")), 1, links());
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    lab.run_for(starts_at(&lab).plus_seconds(-0.01).since(lab.now()));
    assert!(
        seats
            .iter()
            .all(|seat| own(&lab, *seat).velocity.length() == 0.0)
    );
    lab.run_for(SECOND / 25);
    assert!(
        seats
            .iter()
            .all(|seat| own(&lab, *seat).velocity.length() > 0.0)
    );
}

#[test]
fn a_race_ends_with_times_on_the_board_of_its_track_and_another_follows() {
    let (mut lab, seats) = on_the_grid(&load(&config(None, "", "")), 1, links());
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    assert!(lab.run_until(120 * SECOND, |lab| {
        lab.replica(seats[2]).last_result().is_some()
    }));

    let result = lab.results()[0].clone();
    assert!(result.board == "thimble" && result.lower_is_better);
    for (seat, player) in seats.iter().zip(&result.players) {
        let events = lab
            .game_events(seats[2])
            .filter(|event| event.seat == seat.0);
        let laps = events.filter_map(|event| {
            if let Some(Incident::Lapped(lap)) = event.incident {
                Some(lap)
            } else {
                None
            }
        });
        let laps: Vec<_> = laps.collect();
        assert!(laps.len() == 2 && (laps[0] + laps[1] - player.score.unwrap()).abs() < 1e-6);
        assert_eq!(
            player.rank as usize,
            result
                .players
                .iter()
                .filter(|other| other.score <= player.score)
                .count()
        );
    }
    assert_eq!(lab.room().shared().phase(), Phase::Results);
    assert!(lab.run_until(120 * SECOND, |lab| lab.results().len() == 2));
    assert!(
        lab.results()[1]
            .players
            .iter()
            .all(|player| player.score.is_some())
    );
    assert_eq!(seats.map(|seat| refused(&lab, seat)), [0; 3]);
}

#[test]
fn standings_go_by_where_karts_are_now_and_the_time_limit_by_where_they_were_at_it() {
    let mode = ring::mode("time_limit = '22s'", "");
    let (mut lab, seats) = on_the_grid(
        &mode,
        1,
        [20, 200].map(|delay| LinkConditions::new(delay, 0, 0.0)),
    );
    // The kart on the slow link is 2 m ahead, and its newest report 5 m behind.
    let finishes = [23.05, 23.0].map(|seconds| starts_at(&lab).plus_seconds(seconds));
    let rails = [0, 1].map(|kart| Rail::finishing_at(own(&lab, seats[kart]), finishes[kart]));
    let drive_until = |lab: &mut Lab<Kart>, time: Time| {
        while lab.now() < time {
            lab.frame();
            seats
                .into_iter()
                .zip(rails)
                .for_each(|(seat, rail)| report(lab, seat, rail.at(lab.last_frame_at(seat)), 0.0));
        }
    };
    drive_until(&mut lab, finishes[0].plus_seconds(-1.2));
    let states = seats.map(|seat| lab.replica(seats[0]).player(seat).unwrap().state);
    assert_eq!(
        states.map(|state| (state.place, state.laps, state.checkpoints)),
        [(2, 0, 6), (1, 0, 6)]
    );

    drive_until(&mut lab, finishes[0]);
    assert!(
        lab.results()[0]
            .players
            .iter()
            .map(|player| (player.rank, player.score))
            .eq([(2, None), (1, None)])
    );
}

#[test]
fn going_back_and_forth_over_the_line_is_no_lap() {
    let (mut lab, [seat, _]) = on_the_grid(&ring::mode("", ""), 1, [LinkConditions::default(); 2]);
    let (start, grid) = (starts_at(&lab), own(&lab, seat).xy());
    let (radius, angle) = (f64::from(grid.length()), f64::from(grid.to_angle()));
    while lab.now() < start + 20 * SECOND {
        lab.frame();
        let time = lab.last_frame_at(seat).since(start).as_secs_f64();
        report(
            &mut lab,
            seat,
            circling(
                radius,
                angle + 10.0 * (1.0 - time.cos()) / radius,
                10.0 * time.sin(),
            ),
            0.0,
        );
    }
    let state = *lab.room().player(seat).unwrap().state();
    assert_eq!(
        (refused(&lab, seat), state.laps, state.checkpoints),
        (0, 0, 0)
    );
}

#[test]
fn the_others_get_only_so_long_after_the_winner() {
    let (mut lab, [winner, _]) = on_the_grid(
        &ring::mode("", "laps = 1\nfinish_seconds = 4"),
        1,
        [links()[0]; 2],
    );
    let_bot_drive(&mut lab, winner);
    let start = starts_at(&lab);
    assert!(lab.run_until(60 * SECOND, |lab| !lab.results().is_empty()));
    let players = &lab.results()[0].players;
    assert!((4.0..6.0).contains(&(lab.now().seconds_since(start) - players[0].score.unwrap())));
    assert_eq!((players[1].rank, players[1].score), (2, None));
}

#[test]
fn a_player_who_restarts_mid_race_drives_on_and_finishes() {
    let (mut lab, seats) = on_the_grid(&load(&config(None, "", "")), 1, links());
    seats
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    lab.run_for(20 * SECOND);
    lab.restart(seats[1]).unwrap();
    let_bot_drive(&mut lab, seats[1]);
    assert!(lab.run_until(120 * SECOND, |lab| !lab.results().is_empty()));
    assert!(lab.results()[0].players[1].score.is_some());
    assert_eq!(refused(&lab, seats[1]), 0);
}

#[test]
fn bad_settings_are_named() {
    let paddock = Path::new(env!("CARGO_TARGET_TMPDIR")).join("paddock.csv");
    std::fs::write(&paddock, "0,0,2,2\n30,0,2,2\n0,40,2,2\n").unwrap();
    let cases = [
        (None, "laps = 0", "`laps` must be"),
        (
            None,
            "countdown_seconds = nan",
            "`countdown_seconds` must be",
        ),
        (None, "lapz = 2", "lapz"),
        (Some(Path::new("nowhere.csv")), "", "nowhere.csv"),
        (Some(&*paddock), "", "a lap is 120 m"),
    ];
    for (circuit, settings, cause) in cases {
        let error = Mode::load::<Kart>("kart", &config(circuit, "", settings), Path::new("."))
            .err()
            .unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
