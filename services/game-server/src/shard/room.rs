//! One room on its shard: its game, its ticks and its end.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use tickwire_proto::{CloseReason, MatchResult, NewRoom, RoomState, SeatClaim};
use tickwire_room::{Mode, Output, RoomOptions};
use tickwire_wire::Time;

use super::postbox::Postbox;
use super::sandbox::Sandbox;
use super::schedule::staggered_start;
use super::seats::Seats;
use super::{Context, closed};
use crate::clock::unix_ms;
use crate::metrics::Fault;
use crate::shards::Tenancy;

/// Tick times are shown for the last one or two of these.
const TICK_TIMES_WINDOW: Duration = Duration::from_secs(3);

/// Counts the rooms that a shard has opened, and so is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct RoomKey(pub(super) u64);

pub(super) struct Room {
    pub(super) key: RoomKey,
    pub(super) id: String,
    pub(super) code: String,
    pub(super) private: bool,
    pub(super) mode: Mode,
    pub(super) opened_at_unix_ms: i64,
    pub(super) game: Sandbox,
    pub(super) seats: Seats,
    /// The latest claims that the game refused, oldest first.
    pub(super) refused: VecDeque<SeatClaim>,
    pub(super) tick_times: TickTimes,
}

/// How a tick went.
pub(super) struct Ticked {
    /// It started when the next was already due.
    pub(super) missed: bool,
    pub(super) next_at: Time,
}

impl Room {
    pub(super) fn open(
        key: RoomKey,
        id: String,
        wanted: NewRoom,
        mode: Mode,
        tenancy: Tenancy,
        context: &Context,
    ) -> Self {
        let NewRoom { code, private, .. } = wanted;
        tracing::debug!(room = id, mode = mode.name(), "a room has opened");
        let mut options = RoomOptions::default();
        (options.id, options.code, options.private, options.seed) = (id.clone(), code.clone(), private, rand::random());
        let start = staggered_start(key.0, mode.rules().tick_rate, context.now());
        let game = Sandbox::open(tenancy, Postbox::new(context.metrics.dropped.clone()), || mode.open(options, start));
        Self {
            key,
            id,
            code,
            private,
            mode,
            opened_at_unix_ms: unix_ms(),
            game,
            seats: Seats::default(),
            refused: VecDeque::new(),
            tick_times: TickTimes::default(),
        }
    }

    /// A game that has panicked is due at once, to be cleared away.
    pub(super) fn next_tick_at(&mut self) -> Time {
        self.game.run(|game| game.next_tick_at()).unwrap_or_default()
    }

    pub(super) fn tick(&mut self, due: Time, context: &mut Context) -> Ticked {
        let started = context.now();
        self.tend_seats(started, context);
        let is_empty = self.seats.len() == 0;
        self.game.run(|game| {
            game.tick(started);
            // Only after the tick, in which the game has seen its last player leave and the match has been abandoned.
            if is_empty {
                game.close(CloseReason::RoomClosed, "");
            }
            let now = context.now();
            for (seat, connection) in self.seats.connections() {
                connection.send_packets(game, seat, now, context);
            }
        });

        let took = context.now().since(started);
        let delay = started.since(due).as_secs_f64() * f64::from(self.mode.rules().tick_rate);
        self.tick_times.record(took, started);
        context.metrics.tick_seconds.observe(took.as_secs_f64());
        context.metrics.tick_delay.observe(delay);
        Ticked { missed: delay >= 1.0, next_at: self.next_tick_at() }
    }

    /// Does what the game has asked for. Breaks when the room is over, and has no seats left.
    pub(super) fn settle(&mut self, context: &mut Context) -> ControlFlow<()> {
        while let Some(output) = self.game.run(|game| game.poll_output()).flatten() {
            match output {
                Output::Remove { seat, reason, detail } => {
                    let removed =
                        self.seats.find(|taken| taken.player.as_ref().is_some_and(|player| player.id == seat));
                    if let Some((index, _)) = removed {
                        self.dismiss(index, closed(reason, detail), context);
                    }
                }
                Output::Result { result, duration } => hand_over(*result, duration, context),
                Output::Failed(error) => self.report_failure(&error, context),
                Output::Closed => return self.end(CloseReason::RoomClosed, context),
                _ => {}
            }
        }
        let Some(panic) = self.game.panic() else { return ControlFlow::Continue(()) };
        self.report_failure(panic, context);
        for output in self.game.salvage() {
            if let Output::Result { result, duration } = output {
                hand_over(*result, duration, context);
            }
        }
        self.end(CloseReason::RoomFailed, context)
    }

    pub(super) fn is_closing(&mut self) -> bool {
        self.game.run(|game| game.status().state == RoomState::Closing).unwrap_or(true)
    }

    fn report_failure(&self, cause: &str, context: &Context) {
        context.metrics.faults.count(Fault::GameFailure);
        tracing::error!(room = self.id, mode = self.mode.name(), cause, "a game has failed, so its room closes");
    }

    fn end(&mut self, reason: CloseReason, context: &mut Context) -> ControlFlow<()> {
        for index in self.seats.indices() {
            self.dismiss(index, closed(reason, ""), context);
        }
        tracing::debug!(room = self.id, "a room has closed");
        ControlFlow::Break(())
    }
}

fn hand_over(result: MatchResult, duration: Duration, context: &Context) {
    let ended_at_unix_ms = unix_ms();
    let started_at_unix_ms = ended_at_unix_ms - duration.as_millis() as i64;
    let server_id = context.links.server_id.clone();
    let result = MatchResult { server_id, started_at_unix_ms, ended_at_unix_ms, ..result };
    if let Err(refused) = context.links.results.send(result) {
        tracing::error!(id = refused.0.match_id, "a result is lost: it came after the server had stopped");
    }
}

/// How long a room's recent ticks took.
#[derive(Default)]
pub(super) struct TickTimes {
    window_started: Time,
    current: Window,
    previous: Window,
}

#[derive(Default)]
struct Window {
    count: u32,
    total: Duration,
    max: Duration,
}

impl TickTimes {
    fn record(&mut self, took: Duration, now: Time) {
        if now >= self.window_started + TICK_TIMES_WINDOW {
            (self.window_started, self.previous) = (now, std::mem::take(&mut self.current));
        }
        self.current.count += 1;
        self.current.total += took;
        self.current.max = self.current.max.max(took);
    }

    pub(super) fn mean(&self) -> Duration {
        (self.current.total + self.previous.total) / (self.current.count + self.previous.count).max(1)
    }

    pub(super) fn max(&self) -> Duration {
        self.current.max.max(self.previous.max)
    }
}
