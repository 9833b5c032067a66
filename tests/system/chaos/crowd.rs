//! Bots that join, play and leave, and remember what happened to them.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tickwire::client::BotRng;
use tickwire::client::net::{Client, EndReason, Join, Login, Status};
use tickwire::rand::{RngExt, SeedableRng};

use crate::harness::Player;

const FRAME: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    ComeAndGo,
    Stay,
    Leave,
}

#[derive(Default)]
pub struct Ledger {
    pub sessions: usize,
    /// Every match whose result a bot was told.
    pub finished: BTreeSet<String>,
    pub losses: Vec<Loss>,
}

/// A connection that dropped, or a session that ended against the bot's will.
#[derive(Debug)]
pub struct Loss {
    pub server: String,
    /// When the bot asked for the seat.
    pub joined_at: Instant,
    pub at: Instant,
    #[expect(dead_code, reason = "it is printed when the test fails")]
    status: Status,
}

#[derive(Default)]
pub struct Crowd {
    mood: Mutex<Mood>,
    playing: AtomicUsize,
}

struct Visitor {
    player: Player,
    joined_at: Instant,
    frames_left: u32,
    connections_lost: u32,
}

impl Crowd {
    pub fn set(&self, mood: Mood) {
        *self.mood.lock().unwrap() = mood;
    }

    pub fn playing(&self) -> usize {
        self.playing.load(Ordering::Relaxed)
    }

    /// Returns once every bot has left.
    pub fn run(&self, gateways: &[String], size: usize, seed: u64, stop: &AtomicBool) -> Ledger {
        let (mut ledger, mut rng, mut gateways) = (
            Ledger::default(),
            BotRng::seed_from_u64(seed),
            gateways.to_vec(),
        );
        let arrive = |_| {
            gateways.reverse();
            let mut player = Player::new(
                Client::with_gateways(&gateways, Login::guest()).unwrap(),
                Join::mode("horde"),
            );
            player.fight();
            Visitor {
                player,
                joined_at: Instant::now(),
                frames_left: stay(&mut rng),
                connections_lost: 0,
            }
        };
        let mut visitors: Vec<_> = (0..size).map(arrive).collect();
        while !visitors.is_empty() && !stop.load(Ordering::Relaxed) {
            let (start, mood) = (Instant::now(), *self.mood.lock().unwrap());
            visitors.retain_mut(|visitor| visitor.frame(mood, &mut ledger, &mut rng));
            let playing = visitors
                .iter()
                .filter(|visitor| matches!(visitor.player.session.status(), Status::Playing(_)));
            self.playing.store(playing.count(), Ordering::Relaxed);
            sleep(FRAME.saturating_sub(start.elapsed()));
        }
        ledger
    }
}

impl Visitor {
    /// Says whether the bot is still about.
    fn frame(&mut self, mood: Mood, ledger: &mut Ledger, rng: &mut BotRng) -> bool {
        self.player.frame();
        ledger
            .finished
            .extend(self.player.finished_match().map(String::from));
        let session = &self.player.session;
        assert!(
            session
                .replica()
                .is_none_or(|world| world.players().count() <= 4),
            "a room is over its size"
        );

        let lost = session.stats().connections_lost;
        let was_dropped = std::mem::replace(&mut self.connections_lost, lost) < lost;
        let was_sent_away = self
            .player
            .ending()
            .is_some_and(|reason| *reason != EndReason::Left);
        if let (Some(server), true) = (session.server(), was_dropped || was_sent_away) {
            ledger.losses.push(Loss {
                server,
                joined_at: self.joined_at,
                at: Instant::now(),
                status: session.status().clone(),
            });
        }

        if self.player.ending().is_none() {
            self.frames_left = self
                .frames_left
                .saturating_sub(session.replica().is_some().into());
            if mood == Mood::Leave || (mood == Mood::ComeAndGo && self.frames_left == 0) {
                session.leave();
            }
            return true;
        }
        ledger.sessions += 1;
        if mood != Mood::Leave {
            self.player.join(Join::mode("horde"));
            self.player.fight();
            self.joined_at = Instant::now();
            self.frames_left = stay(rng);
            self.connections_lost = 0;
        }
        mood != Mood::Leave
    }
}

/// In frames.
fn stay(rng: &mut BotRng) -> u32 {
    rng.random_range(50..600)
}
