//! Players who drop, go silent or leave on purpose.
//!
//! `TICKWIRE_CHEAT_SEEDS=100` with `--nocapture` gives the figures of the manual.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use tickwire_client::{Bot, BotRng};
use tickwire_horde::{Activity, FULL_HEALTH, HordeBot, News};
use tickwire_lab::PlayerSetup;
use tickwire_room::{Mode, SeatId, Time};

use crate::support::*;

const QUICK_SEEDS: u64 = 8;
const CHEAT: &str = "cheat";
/// So small that honest bots are hit too.
const CELLAR: &str = "
    L..........L
    ............
    ...#....#...
    .....SS.....
    ............
    ...#....#...
    ............
    L..........L";

fn cheats_account() -> PlayerSetup {
    let mut setup = usual_link();
    setup.joining.player_id = CHEAT.into();
    setup.joining.options = serde_json::json!({ "weapon": "rifle" });
    setup
}

fn is_threatened(lab: &Lab, seat: SeatId) -> bool {
    zombies(lab).any(|zombie| {
        zombie.state().activity() == Activity::WindingUp && zombie.state().victim == seat.0
    })
}

/// The health of a player who stands among zombies, after each of 20 seconds.
fn health_by_second(mut after_frame: impl FnMut(&mut Lab, SeatId)) -> Vec<u32> {
    let mut lab = lab_on(HALL, "settings.difficulty = 0.2");
    let ana = Person::join(&mut lab, PlayerSetup::default());
    let second = |_| {
        for _ in 0..60 {
            lab.frame();
            after_frame(&mut lab, ana.seat);
        }
        ana.body(&lab).health
    };
    (0..20).map(second).collect()
}

#[test]
fn every_blow_lands_on_a_player_who_drops_during_its_wind_up_or_for_good() {
    let honest = health_by_second(|_, _| {});
    assert!(honest[19] < FULL_HEALTH * 3 / 4, "{honest:?}");
    let dodging = health_by_second(|lab, seat| {
        if is_threatened(lab, seat) {
            lab.disconnect(seat)
        } else {
            lab.resume(seat)
        }
    });
    assert_eq!(dodging, honest);
    assert_eq!(health_by_second(Lab::disconnect), honest);
}

#[test]
fn a_player_who_leaves_and_joins_again_is_down_where_they_left_with_their_record() {
    let mut lab = lab_on(HALL, "");
    let ana = Person::join(&mut lab, cheats_account());
    let _ben = Person::join(&mut lab, usual_link());
    ana.put(&mut lab, glam::Vec2::new(6.5, 1.5));
    ana.shoot(0.0);
    within(&mut lab, 20.0, |lab| record(lab, ana.seat).kills > 0);
    let before = record(&lab, ana.seat);
    let left_at = ana.position(&lab);
    lab.leave(ana.seat);

    let ana = Person::join(&mut lab, cheats_account());
    assert!(ana.body(&lab).is_down() && ana.position(&lab).distance(left_at) < 0.1);
    let after = record(&lab, ana.seat);
    assert_eq!(
        (after.score, after.experience, after.downs),
        (before.score, before.experience, 1)
    );
    assert!(lab.run_until(seconds(1.0), |lab| {
        news(lab, ana.seat).any(|news| news == News::Downed(ana.seat.0))
    }));
}

#[test]
fn leaving_does_not_spare_a_player_last_place() {
    let mut lab = lab_on(HALL, "time_limit = '8s'");
    let ana = Person::join(&mut lab, usual_link());
    let _ben = Person::join(&mut lab, usual_link());
    lab.leave(ana.seat);
    within(&mut lab, 10.0, |lab| !lab.results().is_empty());
    let ranks: Vec<_> = lab.results()[0]
        .players
        .iter()
        .map(|player| player.rank)
        .collect();
    assert_eq!(ranks, [2, 1]);
}

/// What a hostile bot does to its link.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trick {
    Honest,
    Drop,
    Restart,
    GoSilent,
    Rejoin,
    ReportRate,
}

/// A trick, with its timing drawn from a seed.
struct Cheat {
    trick: Trick,
    seat: SeatId,
    /// It acts this often, or else whenever a zombie winds up against it.
    period: Option<Duration>,
    length: Duration,
    acted_at: Time,
    is_away: bool,
}

impl Cheat {
    fn join(lab: &mut Lab, trick: Trick, seed: u64) -> Self {
        let mut rng = BotRng::seed_from_u64(seed);
        let mut setup = cheats_account();
        if trick == Trick::ReportRate {
            setup.options.report_rate = rng.random_range(10..=128);
        }
        Self {
            trick,
            seat: lab.join_bot::<HordeBot>(setup).unwrap(),
            period: rng
                .random_bool(0.5)
                .then(|| seconds(rng.random_range(3.0..8.0))),
            length: seconds(rng.random_range(0.1..2.5)),
            acted_at: lab.now(),
            is_away: false,
        }
    }

    fn act(&mut self, lab: &mut Lab, rng: &mut BotRng) {
        let waited = lab.now().since(self.acted_at);
        if waited < self.length {
            return;
        }
        if std::mem::take(&mut self.is_away) {
            return self.come_back(lab, rng);
        }
        if self
            .period
            .map_or_else(|| is_threatened(lab, self.seat), |period| waited >= period)
        {
            self.acted_at = lab.now();
            self.is_away = true;
            match self.trick {
                Trick::Drop | Trick::Restart => lab.disconnect(self.seat),
                Trick::GoSilent => lab.blackout(self.seat, self.length),
                Trick::Rejoin => lab.leave(self.seat),
                Trick::Honest | Trick::ReportRate => {}
            }
        }
    }

    fn come_back(&mut self, lab: &mut Lab, rng: &mut BotRng) {
        match self.trick {
            Trick::Drop => lab.resume(self.seat),
            Trick::Restart => {
                lab.restart(self.seat).unwrap();
                let mut bot = HordeBot::new(rng);
                lab.drive(self.seat, move |replica, dt, rng| {
                    bot.frame(replica, dt, rng)
                });
            }
            Trick::Rejoin => self.seat = lab.join_bot::<HordeBot>(cheats_account()).unwrap(),
            Trick::Honest | Trick::GoSilent | Trick::ReportRate => {}
        }
    }
}

/// How a bot did beside an honest team-mate.
#[derive(Clone, Copy)]
struct Run {
    score: f64,
    /// Its mean over the match's whole time, in which being down, away or overrun counts as 0.
    health: f64,
}

fn play(mode: &Mode, trick: Trick, seed: u64) -> Run {
    let mut lab = Lab::new(mode, seed).unwrap();
    let mut rng = BotRng::seed_from_u64(seed);
    lab.join_bot::<HordeBot>(usual_link()).unwrap();
    let mut cheat = Cheat::join(&mut lab, trick, seed);
    let mut health = 0;
    while lab.results().is_empty() {
        lab.frame();
        cheat.act(&mut lab, &mut rng);
        health += body_of(&lab, cheat.seat).map_or(0, |body| body.state().health);
    }
    let line = lab.results()[0]
        .players
        .iter()
        .find(|player| player.player_id == CHEAT)
        .unwrap();
    let frames = 60.0 * mode.rules().time_limit.unwrap().as_secs_f64();
    Run {
        score: line.score.unwrap_or(0.0),
        health: f64::from(health) / frames,
    }
}

/// The mean, and its standard error.
fn mean(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let values: Vec<_> = values.collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / (count - 1.0);
    (mean, (variance / count).sqrt())
}

#[test]
fn no_trick_with_the_link_does_better_on_average_than_honest_play() {
    let seeds =
        std::env::var("TICKWIRE_CHEAT_SEEDS").map_or(QUICK_SEEDS, |count| count.parse().unwrap());
    let mode = try_mode_on(CELLAR, "time_limit = '45s'\nsettings.difficulty = 3").unwrap();
    let runs = |trick| {
        (1..=seeds)
            .map(|seed| play(&mode, trick, seed))
            .collect::<Vec<_>>()
    };
    let honest = runs(Trick::Honest);
    let mut gains = Vec::new();
    for trick in [
        Trick::Drop,
        Trick::Restart,
        Trick::GoSilent,
        Trick::Rejoin,
        Trick::ReportRate,
    ] {
        let cheating = runs(trick);
        let mut compare = |name: &str, figure: fn(&Run) -> f64| {
            let (baseline, _) = mean(honest.iter().map(figure));
            let (gain, error) = mean(
                cheating
                    .iter()
                    .zip(&honest)
                    .map(|(cheat, fair)| figure(cheat) - figure(fair)),
            );
            println!(
                "{trick:?}: {name} {:.1} against {baseline:.1}, {gain:+.1} ± {error:.1}",
                baseline + gain
            );
            // Any change makes it another match, so a trick that does nothing is ahead by chance
            // half of the time.
            if gain > 3.0 * error {
                gains.push(format!("{trick:?} gains {name}"));
            }
        };
        compare("score", |run| run.score);
        compare("health", |run| run.health);
    }
    assert!(gains.is_empty(), "{gains:?}");
}
