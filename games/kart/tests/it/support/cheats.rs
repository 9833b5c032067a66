//! Bots that cheat, and how they fare.

use glam::Vec2;
use tickwire_client::{Bot, BotRng, Replica, Time, Transform};
use tickwire_kart::{Course, Kart, KartBot, TOP_SPEED};
use tickwire_lab::LinkConditions;

use super::{Circuit, SECOND, config, let_bot_drive, load, on_the_grid, own, refused, starts_at};

const GAIN: f32 = 1.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cheat {
    /// It goes 10% faster than the bot would, and says so.
    Fast,
    /// The same, but it reports the bot's velocities.
    FastInSecret,
    /// Its clock runs 10% fast, so that its moves look right by their own timestamps.
    FastClock,
    /// It makes straight for the far side of the lap, gently.
    Shortcut,
}

pub const CHEATS: [Cheat; 4] = [
    Cheat::Fast,
    Cheat::FastInSecret,
    Cheat::FastClock,
    Cheat::Shortcut,
];

#[derive(Debug)]
pub struct Fate {
    /// From when it first did what no kart may, to the room's first refusal.
    pub caught_after: f64,
    pub rank: u32,
}

/// A cheat on pole against two honest bots for 40 s. It is never removed, so only being put back
/// can stop it winning.
pub fn race(circuit: Circuit, cheat: Cheat, link: LinkConditions) -> Fate {
    let mode = load(&config(
        circuit,
        "time_limit = '40s'",
        "max_refusals = 0\nitems = false",
    ));
    let (mut lab, [cheater, honest @ ..]) = on_the_grid(&mode, 1, [link; 3]);
    honest
        .into_iter()
        .for_each(|seat| let_bot_drive(&mut lab, seat));
    let (course, start) = (lab.game().course().clone(), starts_at(&lab));
    let mut driver = Cheater {
        cheat,
        course: course.clone(),
        start,
        bot: None,
    };
    lab.drive(cheater, move |replica, dt, rng| {
        driver.frame(replica, dt, rng)
    });

    let (mut began_at, mut caught_at) = (None, None);
    assert!(lab.run_until(60 * SECOND, |lab| {
        let kart = own(lab, cheater);
        let is_cheating = match cheat {
            Cheat::Fast => kart.velocity.length() > TOP_SPEED,
            Cheat::FastInSecret | Cheat::FastClock => lab.now() >= start,
            Cheat::Shortcut => {
                began_at.is_none() && course.track().locate(kart.xy()).beyond_edge() > Course::VERGE
            }
        };
        began_at = began_at.or(is_cheating.then_some(lab.now()));
        caught_at = caught_at.or((refused(lab, cheater) > 0).then_some(lab.now()));
        !lab.results().is_empty()
    }));
    assert_eq!(honest.map(|seat| refused(&lab, seat)), [0, 0]);
    let caught_at = caught_at.unwrap_or_else(|| panic!("{cheat:?} was never caught"));
    // One that corners too hard is caught before it ever gets to be too fast.
    let caught_after = caught_at.since(began_at.unwrap_or(caught_at)).as_secs_f64();
    Fate {
        caught_after,
        rank: lab.results()[0].players[0].rank,
    }
}

struct Cheater {
    cheat: Cheat,
    course: Course,
    start: Time,
    bot: Option<KartBot>,
}

impl Cheater {
    fn frame(&mut self, replica: &mut Replica<Kart>, dt: f32, rng: &mut BotRng) {
        let Some((now, kart)) = replica
            .now()
            .filter(|now| *now >= self.start)
            .zip(replica.own_entity())
        else {
            return;
        };
        let (id, before) = (kart.id(), kart.transform());
        if self.cheat == Cheat::Shortcut {
            let goal = self.course.beside(self.course.track().length() / 2.0, 0.0);
            let wanted: Vec2 = (goal - before.xy()).normalize_or_zero() * 30.0;
            let velocity = before.velocity.truncate().move_towards(wanted, 10.0 * dt);
            return replica
                .report_move(
                    id,
                    Transform::at(before.xy() + velocity * dt).moving(velocity),
                )
                .unwrap();
        }
        let claimed = if self.cheat == Cheat::Fast { GAIN } else { 1.0 };
        replica
            .report_move(
                id,
                Transform {
                    velocity: before.velocity / claimed,
                    ..before
                },
            )
            .unwrap();
        self.bot
            .get_or_insert_with(|| KartBot::new(rng))
            .frame(replica, dt, rng);

        let after = replica.entity(id).unwrap().transform();
        let position = before.position.lerp(after.position, GAIN);
        let clock_rate = if self.cheat == Cheat::FastClock {
            GAIN
        } else {
            1.0
        };
        let at = self
            .start
            .plus_seconds(now.seconds_since(self.start) * f64::from(clock_rate));
        replica
            .report_move_at(
                id,
                Transform {
                    position,
                    velocity: after.velocity * claimed,
                    ..after
                },
                at,
            )
            .unwrap();
    }
}
