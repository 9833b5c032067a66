//! Each client judges its own character against the waves. This is the server's check on one client's word.

use std::collections::VecDeque;

use glam::{IVec2, Vec2};
use tickwire_room::{SimulatedId, Step, Time};

use super::history::History;
use super::moves::TOP_SPEED;
use crate::messages::{Catch, Pose};
use crate::rule::{Timing, metres, millimetres};

/// How many seconds a client has to report a catch. It covers a freeze of 3 s on a bad link.
const GRACE_SECONDS: u64 = 5;
/// For how many seconds after a change a client may not have heard of it.
const DOUBT_SECONDS: u64 = 2;
/// How far from a character's last reports its segment may be: a body, a step, and the water's own reach.
const LEEWAY_METRES: f32 = 2.0;
/// Only water this far inside a character, in millimetres, counts as a catch that it must have seen.
const CERTAIN_MARGIN: i32 = -100;

/// How long the server must remember things.
pub(super) fn memory_ticks(tick_rate: u32) -> u64 {
    (GRACE_SECONDS + DOUBT_SECONDS + 1) * u64::from(tick_rate)
}

#[derive(Clone, Copy)]
struct Sweep {
    caught: u64,
    /// Until the client reports an escape, when the wave lets go by itself.
    freed: u64,
}

/// What the server knows when it judges.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub history: &'a History,
    pub tick: u64,
    /// The fastest that waves have lately flowed, in metres a second.
    pub wave_speed: f32,
}

#[derive(Clone)]
pub(super) struct Watch {
    tick_rate: u32,
    timing: Timing,
    /// The character's accepted positions, oldest first and at most one a tick. Never empty.
    trail: VecDeque<(u64, Vec2)>,
    sweeps: VecDeque<Sweep>,
    /// The last tick that has been searched for a catch that went unreported, or that needs no searching.
    searched: u64,
    /// For how many ticks in a row the character has been in the water, with no report.
    soaked: u64,
}

impl Watch {
    pub fn new(feet: Vec2, tick: u64, tick_rate: u32) -> Self {
        let (trail, sweeps) = (VecDeque::from([(tick, feet)]), VecDeque::new());
        // The client has yet to hear that it has a body.
        let searched = tick + DOUBT_SECONDS * u64::from(tick_rate);
        Self { tick_rate, timing: Timing::at(tick_rate), trail, sweeps, searched, soaked: 0 }
    }

    pub fn handle_move(&mut self, feet: Vec2, at: Time) {
        let tick = at.tick(self.tick_rate);
        while self.trail.pop_back_if(|(earlier, _)| *earlier >= tick).is_some() {}
        self.trail.push_back((tick, feet));
    }

    /// Expects no report about any tick up to this one.
    pub fn excuse(&mut self, tick: u64) {
        (self.searched, self.soaked) = (self.searched.max(tick), 0);
    }

    /// Accepts a report of a catch, or says why it cannot be true.
    pub fn handle_catch(&mut self, catch: Catch, evidence: Evidence) -> Result<(), &'static str> {
        // A synced clock can be a hair ahead of the server's.
        if catch.tick > evidence.tick + 1 {
            return Err("that tick has not come");
        }
        if catch.tick + self.ticks(GRACE_SECONDS) < evidence.tick {
            return Err("that was too long ago");
        }
        if self.sweeps.back().is_some_and(|sweep| catch.tick < sweep.freed + self.timing.invincibility) {
            return Err("you could not be caught then");
        }
        // A client that had not heard of a change saw its wave go on another way, or not yet go out of sight.
        let doubt = evidence.history.ticks_in_doubt(catch.tick, self.ticks(DOUBT_SECONDS)).map_or(0, |ticks| ticks + 1);
        let mut ticks = (0..=doubt + 1).filter_map(|back| catch.tick.checked_sub(back));
        let segment =
            ticks.find_map(|tick| evidence.history.position(Step::new(SimulatedId(catch.wave), tick), catch.segment));
        let leeway = LEEWAY_METRES + 2.0 * evidence.wave_speed * self.seconds(doubt);
        if !segment.is_some_and(|segment| self.could_be_at(segment, catch.tick, leeway)) {
            return Err("that wave was not there");
        }
        self.sweeps.push_back(Sweep { caught: catch.tick, freed: catch.tick + self.timing.longest_sweep });
        Ok(())
    }

    /// Accepts a report of an escape, or says why it cannot be true.
    pub fn handle_escape(&mut self, tick: u64, now: u64) -> Result<(), &'static str> {
        let sweep = self.sweeps.back_mut().filter(|sweep| tick <= sweep.freed).ok_or("you were not in a wave then")?;
        if tick > now + 1 || tick < sweep.caught + self.timing.shortest_sweep {
            return Err("nobody gets free so soon");
        }
        sweep.freed = tick;
        Ok(())
    }

    /// How the character stands at a tick, going by its reports.
    pub fn pose(&self, tick: u64) -> Pose {
        match self.sweeps.back() {
            Some(sweep) if tick < sweep.freed => Pose::Swept,
            Some(sweep) if tick < sweep.freed + self.timing.invincibility => Pose::Invincible,
            _ => Pose::Free,
        }
    }

    /// Searches the ticks whose grace has run out, and says whether the client kept quiet about a catch.
    pub fn finds_unreported_catch(&mut self, Evidence { history, tick: now, .. }: Evidence) -> bool {
        let oldest = now.saturating_sub(memory_ticks(self.tick_rate));
        while self.trail.get(1).is_some_and(|(tick, _)| *tick < oldest) {
            self.trail.pop_front();
        }
        while self.sweeps.pop_front_if(|sweep| sweep.freed < oldest).is_some() {}

        self.searched = self.searched.max(oldest);
        while self.searched + self.ticks(GRACE_SECONDS) + 1 < now {
            self.searched += 1;
            let tick = self.searched;
            // Reports can be lost, so it must be in the water by those on both sides.
            let (before, after) = self.reports_around(tick);
            let mut places = [before].into_iter().chain(after).map(|(_, feet)| millimetres(feet));
            let is_soaked = !self.is_covered(tick) && places.all(|feet| history.touched(tick, feet, CERTAIN_MARGIN));
            self.soaked = if is_soaked { self.soaked + 1 } else { 0 };

            let is_in_doubt = history.ticks_in_doubt(tick, self.ticks(DOUBT_SECONDS)).is_some();
            if self.seconds(self.soaked) >= if is_in_doubt { 1.5 } else { 0.5 } {
                self.excuse(tick + self.timing.shortest_sweep + self.timing.invincibility);
                return true;
            }
        }
        false
    }

    /// Whether a report accounts for a tick. A client that heard late of a wave reports a little late.
    fn is_covered(&self, tick: u64) -> bool {
        let early = self.ticks(DOUBT_SECONDS);
        self.sweeps.iter().any(|sweep| tick + early >= sweep.caught && tick <= sweep.freed + self.timing.invincibility)
    }

    fn could_be_at(&self, point: IVec2, tick: u64, leeway: f32) -> bool {
        let point = metres(point);
        let within_reach =
            |(at, feet): (u64, Vec2)| feet.distance(point) <= leeway + TOP_SPEED * self.seconds(at.abs_diff(tick));
        match self.reports_around(tick) {
            (before, Some(after)) => within_reach(before) && within_reach(after),
            // A client that is moving sends its position with each report, so this one stopped soon after its last.
            ((at, feet), None) => within_reach((at.max(tick.saturating_sub(self.ticks(1) / 5)), feet)),
        }
    }

    /// The last position at or before a tick, and the first one after it.
    fn reports_around(&self, tick: u64) -> ((u64, Vec2), Option<(u64, Vec2)>) {
        let after = self.trail.partition_point(|(at, _)| *at <= tick).max(1);
        (self.trail[after - 1], self.trail.get(after).copied())
    }

    fn ticks(&self, seconds: u64) -> u64 {
        seconds * u64::from(self.tick_rate)
    }

    fn seconds(&self, ticks: u64) -> f32 {
        ticks as f32 / self.tick_rate as f32
    }
}
