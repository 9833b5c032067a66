//! The engine's side of a room. It knows none of a game's types, so it is compiled once for all games.

mod allowance;
mod entities;
mod grid;
mod matches;
mod moves;
mod pushes;
mod receive;
mod rewind;
mod seats;
mod send;
mod sightings;
mod steps;
mod synced;
mod validator;
mod view;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub use allowance::Allowance;
pub(crate) use entities::Body;
pub use entities::MAX_OWNED;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
pub(crate) use seats::Seat;
pub(crate) use synced::Synced;
use tickwire_proto::{CloseReason, MatchEnding, MatchResult};
use tickwire_wire::packet::BitWriter;
use tickwire_wire::{SeatId, StepRecord, Time};
pub use validator::MoveLimits;

use crate::setup::{Blueprint, Map};
use crate::{Command, Delivery, Output, RoomOptions};

/// How long a closing room waits for its last result to be safe and for its players to hear of it.
const CLOSING_GRACE: Duration = Duration::from_secs(3);

/// Something for the next inbox. Each player's share of the queue is bounded where it arrives.
pub(crate) enum Arrival {
    Joined(SeatId),
    Loaded(SeatId),
    Dropped(SeatId),
    Resumed(SeatId),
    Left(SeatId),
    Command(Command<Vec<u8>>),
    Report(moves::Report),
}

enum Life {
    Open,
    Closing { reason: CloseReason, detail: String, deadline: Time },
    Closed,
}

pub(crate) struct World {
    pub blueprint: Arc<Blueprint>,
    pub options: RoomOptions,
    pub tick: u64,
    pub rng: ChaCha8Rng,
    pub entities: entities::Entities,
    pub seats: seats::Seats,
    pub matches: matches::Matches,
    pub shared: Synced,
    pub reserved: u32,
    pub locked: bool,
    pub label: String,
    pub draining: bool,
    pub arrivals: VecDeque<Arrival>,
    /// Those whose leaving is in this tick's inbox.
    pub departed: Vec<SeatId>,
    /// This tick's events. They wait for its end, when it is known who sees what.
    pub events: Vec<(Delivery, Vec<u8>)>,
    pub outputs: VecDeque<Output>,
    /// Kept only once the lab has asked for them.
    pub step_records: Option<Vec<StepRecord>>,
    pub last_simulated_id: u32,
    life: Life,
    map_index: usize,
    pub map_serial: u32,
    next_pings_at: Time,
    sightings: sightings::Sightings,
    grid: grid::Grid,
    known: grid::Marks,
    intervals: Vec<[u64; 2]>,
    writer: BitWriter,
    due: Vec<view::Due>,
}

impl World {
    pub fn new(blueprint: Arc<Blueprint>, options: RoomOptions, shared: Synced) -> Self {
        let intervals = blueprint
            .kinds
            .iter()
            .map(|kind| [false, true].map(|far| kind.interest.interval_ticks(far, blueprint.rules.tick_rate)));
        Self {
            intervals: intervals.collect(),
            rng: ChaCha8Rng::seed_from_u64(options.seed),
            blueprint,
            options,
            tick: 0,
            entities: entities::Entities::default(),
            seats: seats::Seats::default(),
            matches: matches::Matches::default(),
            shared,
            reserved: 0,
            locked: false,
            label: String::new(),
            draining: false,
            arrivals: VecDeque::new(),
            departed: Vec::new(),
            events: Vec::new(),
            outputs: VecDeque::new(),
            step_records: None,
            last_simulated_id: 0,
            life: Life::Open,
            map_index: 0,
            map_serial: 0,
            next_pings_at: Time::ZERO,
            sightings: sightings::Sightings::default(),
            grid: grid::Grid::default(),
            known: grid::Marks::default(),
            writer: BitWriter::default(),
            due: Vec::new(),
        }
    }

    pub fn tick_rate(&self) -> u32 {
        self.blueprint.rules.tick_rate
    }

    pub fn tick_length(&self) -> Duration {
        Duration::from_secs(1) / self.tick_rate()
    }

    pub fn now(&self) -> Time {
        Time::of_tick(self.tick, self.tick_rate())
    }

    pub fn map(&self) -> &Map {
        &self.blueprint.maps[self.map_index]
    }

    pub fn set_map(&mut self, index: usize) {
        (self.map_index, self.map_serial) = (index, self.map_serial.wrapping_add(1));
        self.despawn_where(|_| true);
        for seat in self.seats.iter_mut() {
            (seat.loaded, seat.link.ready, seat.roster_stale) = (false, false, true);
        }
    }

    pub fn is_closing(&self) -> bool {
        !matches!(self.life, Life::Open)
    }

    pub fn close(&mut self, reason: CloseReason, detail: &str) {
        if !self.is_closing() {
            self.end_match(MatchEnding::Interrupted, MatchResult::default());
            self.life = Life::Closing { reason, detail: detail.into(), deadline: self.now() + CLOSING_GRACE };
        }
    }

    /// Everything that follows the game's part of a tick.
    pub fn end_tick(&mut self) {
        self.clear_departed();
        if self.reserved == 0 {
            if self.seats.is_empty() {
                self.end_match(MatchEnding::Abandoned, MatchResult::default());
            }
            if self.draining && self.matches.running_id().is_none() {
                self.close(CloseReason::ShuttingDown, "");
            }
        }
        self.entities.settle(self.now());
        self.publish();
        self.go_on_closing();
    }

    fn go_on_closing(&mut self) {
        let Life::Closing { reason, detail, deadline } = &self.life else { return };
        self.arrivals.clear();
        let all_told = self.seats.iter().all(|seat| !seat.connected || seat.link.channel.backlog_bytes() == 0);
        if self.matches.all_saved() && all_told || self.now() >= *deadline {
            let (reason, detail) = (*reason, detail.clone());
            for seat in self.seats.iter().map(|seat| seat.id).collect::<Vec<_>>() {
                self.remove(seat, reason, &detail);
            }
            self.outputs.push_back(Output::Closed);
            self.life = Life::Closed;
        }
    }
}
