//! Players who drop, go silent, leave things out or hover on purpose, beside honest ones on bad
//! links.
//!
//! `TICKWIRE_CHEAT_SEEDS=100` with `--nocapture` gives the figures of the manual.

use std::ops::RangeInclusive;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use tickwire_client::{BotRng, Event};
use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_wave::messages::Vitals;
use tickwire_wave::{Wave, WaveBot};
use tickwire_wire::{SeatId, Time};

use crate::hostile::{BESIDE_THE_BOSS, Hostile, Lies};
use crate::{bad_link, good_link, practice, seconds, wait_for};

const QUICK_SEEDS: u64 = 2;
const CHEAT: &str = "cheat";
const HEARTS: u32 = 100;
/// It stands in the water and strikes, and says nothing of it.
const HEEDLESS: Lies = Lies {
    is_bold: true,
    omits_catches: true,
    omits_path: true,
    ignores_water: true,
    holds_back: Duration::ZERO,
    report_interval: Duration::ZERO,
    hovers: 0.0,
};

fn seeds() -> RangeInclusive<u64> {
    1..=std::env::var("TICKWIRE_CHEAT_SEEDS").map_or(QUICK_SEEDS, |count| count.parse().unwrap())
}

fn drive(lab: &mut Lab<Wave>, seat: SeatId, lies: Lies) {
    let mut hostile = Hostile::new(lies);
    lab.drive(seat, move |replica, _, rng| hostile.frame(replica, rng));
}

fn join(lab: &mut Lab<Wave>, lies: Lies) -> SeatId {
    let mut setup = PlayerSetup::on(LinkConditions::new(50, 10, 5.0));
    setup.joining.player_id = CHEAT.into();
    let seat = lab.join(setup).unwrap();
    drive(lab, seat, lies);
    seat
}

fn vitals(lab: &Lab<Wave>, seat: SeatId) -> Vitals {
    *lab.room().player(seat).unwrap().state()
}

/// A fight that nobody can win or lose before its time is up.
fn long_fight(seed: u64) -> Lab<Wave> {
    let settings = format!("hearts = {HEARTS}\nboss_health = 100_000");
    Lab::load(&format!("time_limit = '45s'\n[settings]\n{settings}"), seed).unwrap()
}

#[test]
fn each_catch_lands_on_a_player_who_reconnects_every_four_seconds() {
    let hearts_left = |reconnects: bool| {
        let mut lab = long_fight(1);
        let seat = join(&mut lab, HEEDLESS);
        for _ in 0..10 {
            lab.run_for(seconds(3.9));
            if reconnects {
                lab.disconnect(seat);
            }
            lab.run_for(seconds(0.1));
            lab.resume(seat);
        }
        // A catch is judged at the next strike, and the last drop may have held that up.
        lab.run_for(seconds(1.0));
        vitals(&lab, seat).hearts
    };
    let connected = hearts_left(false);
    assert!(connected <= HEARTS - 4, "{connected}");
    assert_eq!(hearts_left(true), connected);
}

#[test]
fn a_player_who_hovers_over_the_water_is_caught_and_loses() {
    for (hovers, omits_path) in [(0.5, true), (0.5, false), (3.0, true), (3.0, false)] {
        let mut lab = Lab::<Wave>::load("", 1).unwrap();
        join(
            &mut lab,
            Lies {
                hovers,
                omits_path,
                ..HEEDLESS
            },
        );
        wait_for(&mut lab, |lab| !lab.results().is_empty());
        assert!(
            lab.results()[0].summary_json.contains(r#""won":false"#),
            "{hovers} m, {omits_path}"
        );
    }
}

#[test]
fn a_player_who_goes_silent_in_mid_air_is_put_on_the_ground() {
    let mut lab = practice("max_waves = 0", 1);
    let seat = join(
        &mut lab,
        Lies {
            hovers: 1.0,
            ..HEEDLESS
        },
    );
    let height = |lab: &Lab<Wave>| {
        lab.room()
            .entities()
            .next()
            .map(|body| body.transform().xy() - BESIDE_THE_BOSS)
    };
    wait_for(&mut lab, |lab| {
        height(lab).is_some_and(|from| from.x.abs() < 0.5 && from.y < -0.9)
    });
    let entity = lab.replica(seat).own_entity().unwrap();
    let (id, higher) = (entity.id(), entity.transform().xy() - glam::Vec2::Y * 2.0);
    lab.drive(seat, |_, _, _| {});
    lab.run_for(seconds(0.2));
    lab.replica_mut(seat)
        .report_move(id, tickwire_client::Transform::at(higher))
        .unwrap();
    wait_for(&mut lab, |lab| {
        height(lab).is_some_and(|from| from.y < -2.5)
    });
    assert!(lab.run_until(seconds(7.0), |lab| {
        height(lab).is_some_and(|from| from.y == 0.0)
    }));
}

#[test]
fn leaving_and_joining_again_costs_a_heart_and_erases_no_catch() {
    let mut lab = long_fight(1);
    lab.join(good_link()).unwrap();
    let seat = join(&mut lab, HEEDLESS);
    wait_for(&mut lab, |lab| vitals(lab, seat).unreported == 1);
    // It falls silent, and leaves after the next catch but before that has been judged.
    lab.drive(seat, |_, _, _| {});
    lab.run_for(seconds(2.5));
    lab.leave(seat);
    let seat = join(&mut lab, HEEDLESS);
    wait_for(&mut lab, |lab| vitals(lab, seat).hearts > 0);
    assert_eq!(
        vitals(&lab, seat),
        Vitals {
            hearts: HEARTS - 3,
            caught: 0,
            unreported: 2
        }
    );
}

/// What a hostile bot does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trick {
    Honest,
    Drop,
    Restart,
    GoSilent,
    Rejoin,
    OmitCatches,
    ReportSeldom,
    HoldBack,
    IgnoreWater,
    Hover,
}

/// A trick, with its timing drawn from a seed. One that breaks the link also hides its catches.
struct Cheat {
    trick: Trick,
    lies: Lies,
    seat: SeatId,
    period: Duration,
    length: Duration,
    acted_at: Time,
    is_away: bool,
}

impl Cheat {
    fn join(lab: &mut Lab<Wave>, trick: Trick, is_bold: bool, seed: u64) -> Self {
        let mut rng = BotRng::seed_from_u64(seed);
        let honest = Lies {
            is_bold,
            ..Lies::default()
        };
        let hiding = Lies {
            omits_catches: true,
            omits_path: rng.random(),
            ..honest
        };
        let lies = match trick {
            Trick::Honest => honest,
            Trick::Drop | Trick::Restart | Trick::GoSilent | Trick::Rejoin | Trick::OmitCatches => {
                hiding
            }
            Trick::ReportSeldom => Lies {
                omits_path: true,
                report_interval: seconds(rng.random_range(0.1..3.0)),
                ..hiding
            },
            Trick::HoldBack => Lies {
                holds_back: seconds(rng.random_range(0.5..4.5)),
                ..honest
            },
            Trick::IgnoreWater => Lies {
                ignores_water: true,
                ..hiding
            },
            Trick::Hover => Lies {
                ignores_water: true,
                hovers: rng.random_range(0.3..3.4),
                ..hiding
            },
        };
        Self {
            trick,
            lies,
            seat: join(lab, lies),
            period: seconds(rng.random_range(3.0..8.0)),
            length: seconds(rng.random_range(0.05..2.5)),
            acted_at: lab.now(),
            is_away: false,
        }
    }

    fn act(&mut self, lab: &mut Lab<Wave>) {
        let waited = lab.now().since(self.acted_at);
        if self.is_away && waited >= self.length {
            self.is_away = false;
            match self.trick {
                Trick::Drop => lab.resume(self.seat),
                Trick::Restart => {
                    lab.restart(self.seat).unwrap();
                    drive(lab, self.seat, self.lies);
                }
                Trick::Rejoin => self.seat = join(lab, self.lies),
                _ => {}
            }
        } else if waited >= self.period {
            self.acted_at = lab.now();
            self.is_away = true;
            match self.trick {
                Trick::Drop | Trick::Restart => lab.disconnect(self.seat),
                Trick::GoSilent => lab.blackout(self.seat, self.length),
                Trick::Rejoin => lab.leave(self.seat),
                _ => {}
            }
        }
    }
}

/// The mean damage that a trick deals in a fight, and the mean hearts that it loses.
fn average(trick: Trick, is_bold: bool) -> (f64, f64) {
    let mut damage = 0.0;
    let mut hearts_lost = 0.0;
    for seed in seeds() {
        let mut lab = long_fight(seed);
        // A team-mate who stays at the start keeps the fight going.
        lab.join(good_link()).unwrap();
        let mut cheat = Cheat::join(&mut lab, trick, is_bold, seed);
        let mut last = Vitals::default();
        while lab.results().is_empty() {
            lab.frame();
            cheat.act(&mut lab);
            let shown = lab.room().player(cheat.seat).map(|player| *player.state());
            last = shown.filter(|vitals| vitals.hearts > 0).unwrap_or(last);
        }
        damage += f64::from(lab.room().shared().boss_full_health - lab.room().shared().boss_health);
        // The result has the catches of the fight's last seconds.
        let line = lab.results()[0]
            .players
            .iter()
            .find(|player| player.player_id == CHEAT)
            .unwrap();
        let stats: serde_json::Value = serde_json::from_str(&line.stats_json).unwrap_or_default();
        let catches = ["caught", "unreported"]
            .iter()
            .filter_map(|key| stats[key].as_f64())
            .sum::<f64>();
        hearts_lost += catches.max(f64::from(HEARTS - last.hearts));
    }
    let fights = seeds().count() as f64;
    (damage / fights, hearts_lost / fights)
}

#[test]
fn no_trick_does_better_on_average_than_honest_play_that_takes_refuge() {
    assert_no_trick_gains(false);
}

#[test]
fn no_trick_does_better_on_average_than_honest_play_that_stands_its_ground() {
    assert_no_trick_gains(true);
}

fn assert_no_trick_gains(is_bold: bool) {
    use Trick::*;
    let (honest_damage, honest_hearts) = average(Honest, is_bold);
    println!("Honest: {honest_damage:.1} damage, {honest_hearts:.2} hearts lost");
    assert!(honest_damage > 0.0 && honest_hearts > 0.0);
    // Being carried makes it another fight, so the count of catches varies by chance: by about its
    // square root.
    let chance = (honest_hearts / seeds().count() as f64).sqrt();
    let mut gainful = Vec::new();
    for trick in [
        Drop,
        Restart,
        GoSilent,
        Rejoin,
        OmitCatches,
        ReportSeldom,
        HoldBack,
        IgnoreWater,
        Hover,
    ] {
        let (damage, hearts) = average(trick, is_bold);
        println!("{trick:?}: {damage:.1} damage, {hearts:.2} hearts lost");
        // Anyone can keep their hearts by staying away, so what counts is how much a heart buys.
        if damage * honest_hearts > honest_damage * (hearts + chance) {
            gainful.push(trick);
        }
    }
    assert_eq!(gainful, []);
}

#[test]
fn no_honest_catch_is_refused_on_a_bad_link() {
    let mut caught = 0;
    let mut unreported = 0;
    let mut put_back = 0;
    let mut refusals = Vec::new();
    for seed in seeds() {
        let mut lab =
            Lab::<Wave>::load("[settings]\npractice = true\nwave_interval = 6.0", seed).unwrap();
        let mut rng = BotRng::seed_from_u64(seed);
        let seats = [(); 3].map(|()| lab.join_bot::<WaveBot>(bad_link()).unwrap());
        for _ in 0..8 {
            lab.run_for(seconds(7.0));
            lab.blackout(
                seats[rng.random_range(0..3)],
                seconds(rng.random_range(0.0..3.0)),
            );
        }
        lab.run_for(seconds(5.0));
        for seat in seats {
            caught += vitals(&lab, seat).caught;
            unreported += vitals(&lab, seat).unreported;
            // The first is the gift of a body.
            put_back += lab
                .events(seat)
                .filter(|event| matches!(event, Event::Placed { .. }))
                .count()
                - 1;
            refusals.extend(lab.events(seat).filter_map(|event| match event {
                Event::Refused { reason, .. } if is_about_a_catch(reason) => {
                    Some((seed, reason.clone()))
                }
                _ => None,
            }));
        }
    }
    println!(
        "{caught} catches believed, {} refused, {unreported} found and never reported",
        refusals.len()
    );
    println!("{put_back} characters put back");
    assert!(caught > 0);
    assert_eq!(refusals, []);
    assert!((unreported as usize + put_back) * 10 <= caught as usize);
}

/// Strikes and pushes are refused in honest play too, as when two players push one crystal.
fn is_about_a_catch(reason: &str) -> bool {
    let about_deeds = [
        "the crystal",
        "you are not in a fight",
        "it is out of reach",
        "it is too soon",
        "a wave has you",
    ];
    !about_deeds.iter().any(|start| reason.starts_with(start))
}
