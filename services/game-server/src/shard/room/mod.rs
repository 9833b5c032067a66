//! One room on its shard: what it is told, its ticks and its end.

mod describe;
mod handover;
mod moving;
mod publisher;
mod receiving;
mod saving;
mod tick_times;

use std::ops::ControlFlow;
use std::time::Duration;

use tickwire_codec::WorkingSet;
use tickwire_proto as proto;
use tickwire_proto::{CloseReason, NewRoom, RoomState, SeatRefusal};
use tickwire_room::{HostedRoom, Mode, Output, RoomOptions};
use tickwire_wire::Time;

use self::handover::EarlyData;
use self::publisher::Publisher;
use self::tick_times::TickTimes;
use super::datagram_queue::DatagramQueue;
use super::sandbox::Sandbox;
use super::seating::Seating;
use super::slots::Phase;
use super::{
    Booked, Claim, ConnectionCommand, ConnectionKey, Context, Entered, Hold, Reserved, RoomCommand,
    closed,
};
use crate::clock::unix_ms;
use crate::metrics::Fault;
use crate::shards::Tenancy;

/// How often a paused room looks whether it can go on.
const PAUSED_INTERVAL: Duration = Duration::from_millis(10);

/// How often a room lists its memory afresh. Little of it moves, and listing it is not free.
const WORKING_SET_TICKS: u64 = 16;

/// Counts the rooms that a shard has opened, and so is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct RoomKey(pub(super) u64);

pub(super) struct Room {
    options: RoomOptions,
    mode: Mode,
    opened_at_unix_ms: i64,
    game: Sandbox,
    seating: Seating,
    datagrams: DatagramQueue,
    early_data: EarlyData,
    /// Kept until the game has seen these players leave.
    leavers: Vec<(String, Hold)>,
    phase: Phase,
    tick_times: TickTimes,
    /// Counts ticks from its key, so that rooms that shed updates take turns to send.
    turns: u64,
    standing: Standing,
    /// Absent if its game makes no checkpoints.
    publisher: Option<Publisher>,
    /// It stays open until then, even if it is empty.
    kept_until: Time,
    /// It was empty at its last tick, and so is closing.
    is_deserted: bool,
    has_failed: bool,
    /// A checkpoint could not be taken, and that has been logged.
    was_unsaved: bool,
}

/// Whether this copy of a room is the one that runs.
#[derive(PartialEq)]
enum Standing {
    Running,
    /// It has been restored, and waits for its players.
    Gathering {
        until: Time,
    },
    /// It has stopped, and waits to hear who owns it.
    Moving,
    /// Another server has it. Its clients are told this.
    Gone(Option<Box<proto::Closed>>),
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
        context: &mut Context,
    ) -> Self {
        tracing::debug!(room = id, mode = mode.name(), "a room has opened");
        let mut options = RoomOptions::default();
        options.id = id;
        options.code = wanted.code;
        options.private = wanted.private;
        options.seed = rand::random();
        let now = context.now();
        let rules = mode.rules();
        let phase = context.slots.place(rules.max_players, rules.tick_rate, now);
        let start = phase.last_start(now);
        let game = Sandbox::open(tenancy, || mode.open(options.clone(), start));
        Self::new(key, options, mode, game, phase, now)
    }

    fn new(
        key: RoomKey,
        options: RoomOptions,
        mode: Mode,
        game: Sandbox,
        phase: Phase,
        now: Time,
    ) -> Self {
        let publisher = Publisher::new(options.key.is_some(), options.epoch, now);
        Self {
            game,
            seating: Seating::new(key, options.id.clone(), &mode),
            publisher: mode.is_restorable().then_some(publisher),
            options,
            mode,
            opened_at_unix_ms: unix_ms(),
            datagrams: DatagramQueue::default(),
            early_data: EarlyData::default(),
            leavers: Vec::new(),
            phase,
            tick_times: TickTimes::default(),
            turns: key.0,
            standing: Standing::Running,
            kept_until: now,
            is_deserted: false,
            has_failed: false,
            was_unsaved: false,
        }
    }

    pub(super) fn id(&self) -> &str {
        &self.options.id
    }

    pub(super) fn mode(&self) -> &str {
        self.mode.name()
    }

    pub(super) fn is_restorable(&self) -> bool {
        self.mode.is_restorable()
    }

    pub(super) fn phase(&self) -> &Phase {
        &self.phase
    }

    pub(super) fn mean_tick_time(&self) -> Duration {
        self.tick_times.mean()
    }

    pub(super) fn take_mode_settings(&mut self, context: &Context) {
        let Some(settings) = context.mode_settings.get(self.mode()) else {
            return;
        };
        if let Some(Err(reason)) = self.game.run(|game| game.adjust(settings)) {
            tracing::warn!(
                room = self.id(),
                reason,
                "a room refused its mode's live settings"
            );
        }
    }

    /// Does nothing if the game has panicked.
    pub(super) fn run_game(&mut self, action: impl FnOnce(&mut HostedRoom)) {
        self.game.run(action);
    }

    pub(super) fn reserve(
        &mut self,
        wanted: Vec<proto::Reservation>,
        context: &Context,
    ) -> Reserved {
        if self.standing == Standing::Moving {
            return Err(SeatRefusal::ServerUnavailable);
        }
        let summary = self
            .summary(context.now())
            .filter(|room| room.state() != RoomState::Closing)
            .ok_or(SeatRefusal::NoRoom)?;
        let claims = wanted.iter().filter_map(|seat| seat.claim.as_ref());
        let players: Vec<_> = claims.map(|claim| claim.player_id.clone()).collect();
        self.seating
            .reserve(wanted, &summary, &mut self.game, context)?;
        let teams = players.into_iter().filter_map(|player_id| {
            let team = self.seating.team_of(&player_id, &mut self.game)?;
            Some((player_id, team.0))
        });
        Ok(Booked {
            teams: teams.collect(),
            room: self.summary(context.now()).ok_or(SeatRefusal::NoRoom)?,
        })
    }

    fn claim(&mut self, ticket: Claim, context: &mut Context) -> Entered {
        if self.mode.uses_prediction() && !ticket.supports_prediction {
            let detail = "this mode uses prediction, which the client does not support";
            let why = closed(CloseReason::UpdateRequired, detail);
            self.seating
                .release(&ticket.claim, why.clone(), &mut self.game, context);
            return Err(why);
        }
        let entry = self.seating.claim(ticket, &mut self.game, context)?;
        if let Some(publisher) = &mut self.publisher {
            publisher.note_new_key(context.now());
        }
        Ok(entry)
    }

    pub(super) fn handle_command(&mut self, command: RoomCommand, context: &mut Context) {
        let now = context.now();
        let is_moving = self.standing == Standing::Moving;
        match command {
            RoomCommand::Claim(_, reply) | RoomCommand::Resume(_, reply) if is_moving => {
                let _ = reply.send(Err(closed(CloseReason::Unavailable, "")));
            }
            // The checkpoint has left, so the change would be lost.
            RoomCommand::Close { .. } | RoomCommand::Adjust(..) | RoomCommand::Announce(..)
                if is_moving => {}
            RoomCommand::Resume(resume, reply) => {
                let _ = reply.send(self.seating.resume(*resume, &mut self.game, context));
            }
            RoomCommand::Claim(ticket, reply) => {
                let early = self.early_data.take(&ticket.claim.player_id);
                let _ = reply.send(self.claim(*ticket, context));
                self.game
                    .run(|game| game.handle_stored(Vec::new(), early.as_slice()));
            }
            RoomCommand::Renew(claim, reply) => {
                let _ = reply.send(self.seating.renew(&claim, &mut self.game, context));
            }
            RoomCommand::Release(claim, why, reply) => {
                let _ = reply.send(self.seating.release(&claim, why, &mut self.game, context));
            }
            RoomCommand::Inspect(request, reply) => {
                if let Some(detail) = self.inspect(&request, now) {
                    let _ = reply.send(detail);
                }
            }
            RoomCommand::Close { detail, done } => {
                self.game
                    .run(|game| game.close(CloseReason::RoomClosed, &detail));
                let _ = done.send(());
            }
            RoomCommand::Adjust(settings, reply) => {
                if let Some(verdict) = self.game.run(|game| game.adjust(&settings)) {
                    let _ = reply.send(verdict);
                }
            }
            RoomCommand::Announce(text, done) => {
                self.game.run(|game| game.announce(&text));
                let _ = done.send(());
            }
            RoomCommand::ResultSaved { match_id } => self.handle_result_saved(&match_id),
            RoomCommand::ResultDelivered { match_id, epoch } => {
                self.handle_result_delivered(&match_id, epoch)
            }
            RoomCommand::Stored { verdicts, data } => self.handle_stored(verdicts, data),
            RoomCommand::Answer(task, answer) => {
                self.game.run(|game| game.answer(task, *answer));
            }
            RoomCommand::Receipt(receipt) => self.handle_receipt(*receipt),
            RoomCommand::Superseded(epoch) => self.supersede(epoch),
            RoomCommand::Keep(reply) => {
                if !self.game.is_closing() {
                    self.keep(now);
                    let _ = reply.send(self.epoch());
                }
            }
            RoomCommand::Drain => self.run_game(HostedRoom::drain),
            RoomCommand::PlanMove(reply) => drop(reply.send(self.leave(false, now))),
            RoomCommand::BeginMove(reply) => drop(reply.send(self.leave(true, now))),
            RoomCommand::EndMove(owner) => self.end_move(owner, now),
        }
    }

    fn handle_stored(&mut self, verdicts: Vec<proto::CommitVerdict>, data: Vec<proto::StoredData>) {
        self.game.run(|game| game.handle_stored(verdicts, &data));
        self.early_data.keep(data, self.seating.awaited());
    }

    /// Whether the room has the player, or a commit of theirs that has not left.
    pub(super) fn knows(&self, player_id: &str) -> bool {
        let publisher = self.publisher.as_ref();
        self.game.has_player(player_id) || publisher.is_some_and(|it| it.holds_commit_of(player_id))
    }

    /// A paused room is given no packets, and sends none.
    fn is_paused(&self, now: Time) -> bool {
        let has_lease = self.publisher.as_ref().is_none_or(|it| it.has_lease(now));
        self.standing != Standing::Running || !has_lease
    }

    pub(super) fn settle_seat(
        &mut self,
        claim: &proto::SeatClaim,
        hold: Hold,
        context: &mut Context,
    ) {
        let why = closed(CloseReason::Replaced, "");
        self.seating.release(claim, why, &mut self.game, context);
        self.leavers.push((claim.player_id.clone(), hold));
    }

    pub(super) fn handle_connection_command(
        &mut self,
        key: ConnectionKey,
        command: ConnectionCommand,
        context: &mut Context,
    ) {
        let seat = key.seat.id;
        let is_paused = self.is_paused(context.read_until);
        let Some(connection) = self
            .seating
            .connection(seat)
            .filter(|connection| connection.key == key)
        else {
            return;
        };
        match command {
            ConnectionCommand::Packet { .. } if is_paused => {}
            ConnectionCommand::Packet { bytes, at } => {
                connection.handle_probe(at);
                self.handle_packet(seat, &bytes, at, context);
            }
            ConnectionCommand::DatagramLimit(limit) => {
                connection.is_webtransport = limit.is_some();
                let limit = limit.unwrap_or(usize::MAX);
                self.game.run(|game| game.limit_packets(seat, limit));
            }
            ConnectionCommand::ReplaceToken(offer) => {
                connection.path.reset(offer.map(|offer| *offer), context)
            }
            ConnectionCommand::TokenSpent { id, confirmed } => {
                connection.handle_verdict(&id, confirmed, context)
            }
            ConnectionCommand::End(why) => self.seating.dismiss(seat, why, &mut self.game, context),
        }
    }

    /// A game that has panicked is due at once, to be cleared away.
    pub(super) fn next_tick_at(&mut self, now: Time) -> Time {
        if self.is_waiting(now) {
            return now + PAUSED_INTERVAL;
        }
        self.game
            .run(|game| game.next_tick_at())
            .unwrap_or_default()
    }

    pub(super) fn renew_working_set(&self, set: &mut WorkingSet) {
        if !self.turns.is_multiple_of(WORKING_SET_TICKS) {
            return;
        }
        set.clear();
        set.add(self);
        self.datagrams.note_working_set(set);
        self.seating.note_working_set(set);
        self.game.note_working_set(set);
    }

    /// A paused room still ticks to close.
    fn is_waiting(&mut self, now: Time) -> bool {
        self.is_paused(now) && !self.game.is_closing()
    }

    /// It sends in one tick of `stride`. Its time counts from `now`, which is before its datagrams
    /// were opened.
    pub(super) fn tick(
        &mut self,
        due: Time,
        now: Time,
        stride: u64,
        context: &mut Context,
    ) -> Ticked {
        if self.is_waiting(now) || matches!(self.standing, Standing::Gathering { .. }) {
            self.gather(now);
            for (_, connection) in self.seating.connections() {
                connection.keep_alive(now, context);
                connection.share_last_datagram();
            }
            return Ticked {
                missed: false,
                next_at: self.next_tick_at(now),
            };
        }
        self.turns += 1;
        let sends = self.turns.is_multiple_of(stride);
        self.play_tick(due, now, sends, context)
    }

    fn play_tick(
        &mut self,
        due: Time,
        started: Time,
        sends: bool,
        context: &mut Context,
    ) -> Ticked {
        self.seating.tend(started, &mut self.game, context);
        self.is_deserted = !self.seating.has_players() && started >= self.kept_until;
        // A late wake-up is the system's doing, and no other slot would be spared it.
        let waited = started.since(due.max(context.woke_at));
        let slip = context.slots.handle_tick(&mut self.phase, waited, started);
        self.game.run(|game| {
            game.set_clock_back(slip);
            context.prefetcher.step();
            game.tick(started);
            context.metrics.inputs.count_all(game.take_input_stats());
            // Only after the tick, in which the game has seen its last player leave and the match
            // has been abandoned.
            if self.is_deserted {
                game.close(CloseReason::RoomClosed, "");
            }
            if !sends {
                return;
            }
            let now = context.now();
            for (seat, connection) in self.seating.connections() {
                context.prefetcher.step();
                connection.send_packets(game, seat, now, context);
            }
        });

        let took = context.now().since(started);
        let delay = started.since(due).as_secs_f64() * f64::from(self.mode.rules().tick_rate);
        self.tick_times.record(took, started);
        context.metrics.tick_seconds.observe(took.as_secs_f64());
        context.metrics.tick_delay.observe(delay);
        Ticked {
            missed: delay >= 1.0,
            next_at: self.next_tick_at(started),
        }
    }

    /// Does what the game has asked for. Breaks when the room is over, and has no seats left.
    pub(super) fn settle(&mut self, context: &mut Context) -> ControlFlow<()> {
        if let Standing::Gone(why) = &self.standing {
            self.seating.abandon(why.as_deref(), context);
            return ControlFlow::Break(());
        }
        if self.take_outputs(unix_ms(), context).is_break() {
            return self.end(CloseReason::RoomClosed, context);
        }
        self.let_leavers_go(context.now());
        self.publish(context);
        let Some(panic) = self.game.panic().map(str::to_owned) else {
            return ControlFlow::Continue(());
        };
        self.report_failure(&panic, context);
        for output in self.game.salvage() {
            self.take_stake(output, unix_ms(), context);
        }
        self.end(CloseReason::RoomFailed, context)
    }

    /// Breaks when the game has closed.
    fn take_outputs(&mut self, at_unix_ms: i64, context: &mut Context) -> ControlFlow<()> {
        while let Some(output) = self.game.run(|game| game.poll_output()).flatten() {
            match output {
                Output::Remove {
                    seat,
                    reason,
                    detail,
                } => {
                    self.seating
                        .dismiss(seat, closed(reason, detail), &mut self.game, context);
                }
                Output::SendOn { seat, door } => {
                    let why = proto::Closed {
                        door: Some(door),
                        ..closed(CloseReason::SentOn, "")
                    };
                    self.seating.dismiss(seat, why, &mut self.game, context);
                }
                Output::Failed(error) => self.report_failure(&error, context),
                Output::Closed => return ControlFlow::Break(()),
                Output::Task(task) => {
                    // Dropping a task that was refused runs the game's code.
                    self.game.run(|game| {
                        let id = task.id;
                        if let Err(error) = context.server.room_tasks.start(&self.options.id, task)
                        {
                            game.answer(id, Err(error));
                        }
                    });
                }
                output => self.take_stake(output, at_unix_ms, context),
            }
        }
        ControlFlow::Continue(())
    }

    fn let_leavers_go(&mut self, now: Time) {
        let has_left = |(player_id, _): &mut (String, Hold)| {
            self.game.run(|game| game.is_leaving(player_id)) == Some(false)
        };
        for (_, hold) in self.leavers.extract_if(.., has_left) {
            if let Some(publisher) = &mut self.publisher {
                publisher.keep_until_released(hold, now);
            }
        }
    }

    fn report_failure(&mut self, cause: &str, context: &Context) {
        self.has_failed = true;
        context.metrics.faults.count(Fault::GameFailure);
        tracing::error!(
            room = self.id(),
            mode = self.mode.name(),
            cause,
            "a game has failed, so its room closes"
        );
    }

    fn end(&mut self, reason: CloseReason, context: &mut Context) -> ControlFlow<()> {
        self.seating
            .dismiss_all(&closed(reason, ""), &mut self.game, context);
        self.publish_the_end(context);
        tracing::debug!(room = self.id(), "a room has closed");
        ControlFlow::Break(())
    }
}
