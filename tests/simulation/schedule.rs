//! What happens to the players, drawn from a seed.

use std::time::Duration;

use tickwire::client::{Bot, BotRng};
use tickwire::lab::{Lab, LabError, LinkConditions, PlayerSetup};
use tickwire::rand::{RngExt, SeedableRng};
use tickwire::room::{Game, SeatId};

use crate::invariants::Invariants;

/// On average, something happens to somebody this many frames apart.
const FRAMES_BETWEEN_FAULTS: u32 = 20;

pub struct Schedule {
    rng: BotRng,
    announced: u32,
}

impl Schedule {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: BotRng::seed_from_u64(seed),
            announced: 0,
        }
    }

    pub fn step<G: Game, B: Bot<Schema = G>>(
        &mut self,
        lab: &mut Lab<G>,
        invariants: &mut Invariants,
    ) {
        let seats: Vec<SeatId> = lab.room().players().map(|player| player.seat()).collect();
        if seats.len() < 2 {
            return self.join::<G, B>(lab);
        }
        if !self.rng.random_ratio(1, FRAMES_BETWEEN_FAULTS) {
            return;
        }
        self.announced += 1;
        lab.host_mut().announce(&format!(
            "{} {}",
            self.announced,
            "x".repeat(self.rng.random_range(0..3_000))
        ));
        invariants.announced = self.announced;

        let seat = seats[self.rng.random_range(0..seats.len())];
        let a_while = Duration::from_millis(self.rng.random_range(0..3_000));
        match self.rng.random_range(0..32) {
            0..4 => self.join::<G, B>(lab),
            4 => lab.leave(seat),
            5..7 => lab.disconnect(seat),
            7..16 => lab.resume(seat),
            16 => {
                lab.restart(seat).unwrap();
                let mut bot = B::new(&mut self.rng);
                lab.drive(seat, move |replica, dt, rng| bot.frame(replica, dt, rng));
                invariants.forget(seat);
            }
            17..20 => lab.blackout(seat, a_while),
            20..22 => lab.freeze(seat, a_while),
            // To the engine a rebind is a short silence, and then a path with other delays.
            22..25 => {
                lab.blackout(seat, a_while / 3);
                lab.set_link(seat, self.link());
            }
            _ => lab.set_links(seat, self.link(), self.link()),
        }
    }

    pub fn heal<G: Game>(&mut self, lab: &mut Lab<G>) {
        for seat in lab
            .room()
            .players()
            .map(|player| player.seat())
            .collect::<Vec<_>>()
        {
            lab.resume(seat);
            lab.set_link(seat, LinkConditions::new(20, 0, 0.0));
        }
    }

    fn join<G: Game, B: Bot<Schema = G>>(&mut self, lab: &mut Lab<G>) {
        let setup = PlayerSetup::on(self.link()).drifting(self.rng.random_range(-300.0..300.0));
        let joined = lab.join_bot::<B>(setup);
        assert!(
            matches!(joined, Ok(_) | Err(LabError::Refused(_))),
            "{joined:?}"
        );
    }

    /// Jitter above the time between packets reorders them.
    fn link(&mut self) -> LinkConditions {
        let [delay, jitter, loss, duplicates] = [(); 4].map(|()| self.rng.random::<f64>().powi(2));
        let link =
            LinkConditions::new((delay * 250.0) as u64, (jitter * 200.0) as u64, loss * 40.0);
        link.duplicates_percent(duplicates * 20.0)
    }
}
