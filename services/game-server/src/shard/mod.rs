//! A thread that owns one UDP socket and some rooms, and shares no lock with the others.
//!
//! Each turn takes the waiting commands, empties the socket, ticks the rooms that are due and sends
//! what they made. Where the kernel stamps arrivals, a datagram wakes nobody: rooms use their input
//! only when they tick, and a wake-up costs more than a packet.

mod booking;
mod command;
mod connection;
mod connection_stats;
mod context;
mod datagram_queue;
mod dispatch;
mod handle;
mod last_datagram;
mod path;
mod read_pace;
mod reservation;
mod room;
mod sandbox;
mod schedule;
mod seating;
mod session;
mod shedding;
mod slots;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Waker};
use rustc_hash::FxHashMap;
use tickwire_proto::{CloseReason, Closed};
use tickwire_room::HostedRoom;
use tickwire_wire::Time;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::{mpsc, watch};

pub(crate) use self::command::*;
pub(crate) use self::connection::ConnectionKey;
use self::context::Context;
pub(crate) use self::context::ServerHandles;
use self::handle::COMMANDS_MAX;
pub(crate) use self::handle::ShardHandle;
pub(crate) use self::path::Offer;
use self::read_pace::ReadPace;
use self::room::{Room, RoomKey};
use self::schedule::Schedule;
pub(crate) use self::session::SessionId;
use self::shedding::{Effort, Shedding};
use crate::udp::{self, Native, Platform};

/// Batches read in one turn, so that a flood cannot keep rooms from ticking.
const BATCHES_PER_TURN: usize = 64;
/// After this long without a read, most peers have a datagram waiting.
const ROUTES_COLD_AFTER: Duration = Duration::from_millis(30);

pub(crate) fn closed(reason: CloseReason, detail: impl Into<String>) -> Closed {
    Closed {
        reason: reason.into(),
        detail: detail.into(),
        ..Default::default()
    }
}

/// Starts a shard's thread, which is never joined, since a game may keep it for ever.
pub(crate) fn spawn(
    index: u8,
    mut socket: UdpSocket,
    public_port: Option<u16>,
    server: ServerHandles,
) -> io::Result<ShardHandle> {
    let poll = Poll::new()?;
    let waker = Waker::new(poll.registry(), mio::Token(0))?;
    if !Native::STAMPS_ARRIVALS {
        poll.registry()
            .register(&mut socket, mio::Token(1), Interest::READABLE)?;
    }
    let udp_addr = socket.local_addr()?;
    let (commands, inbox) = mpsc::channel(COMMANDS_MAX);
    let stalled = watch::Sender::new(false);
    let stall = Stall {
        flag: stalled.clone(),
        changes: stalled.subscribe(),
    };

    let span = tracing::Span::current();
    std::thread::Builder::new()
        .name(format!("shard-{index}"))
        .spawn(move || {
            let metrics = server.metrics.shard(index.into());
            let read_pace = ReadPace::new(udp::has_large_buffer(&socket));
            let (receiver, sender) = udp::split(socket, &metrics);
            let context = Context::new(index, server, metrics, sender, read_pace);
            let shard = Shard::new(inbox, stall, context);
            span.in_scope(|| shard.run(poll, receiver));
        })?;
    Ok(ShardHandle {
        udp_addr,
        public_udp_port: public_port.unwrap_or(udp_addr.port()),
        commands,
        waker,
        stalled,
    })
}

struct Shard {
    stall: Stall,
    context: Context,
    rooms: FxHashMap<RoomKey, Room>,
    /// In the order of their ids, for paging.
    room_keys: BTreeMap<String, RoomKey>,
    rooms_opened: u64,
    schedule: Schedule,
    /// Since its last report.
    effort: Effort,
    shedding: Shedding,
    life: Life,
    /// Dropped last, so that whoever sees it close knows that the socket has closed too.
    commands: mpsc::Receiver<Command>,
}

struct Stall {
    flag: watch::Sender<bool>,
    changes: watch::Receiver<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Life {
    Serving,
    Draining,
    Over,
}

impl Shard {
    fn new(commands: mpsc::Receiver<Command>, stall: Stall, context: Context) -> Self {
        Self {
            commands,
            stall,
            effort: Effort::starting(context.now()),
            shedding: Shedding::new(context.now()),
            context,
            rooms: FxHashMap::default(),
            room_keys: BTreeMap::new(),
            rooms_opened: 0,
            schedule: Schedule::default(),
            life: Life::Serving,
        }
    }

    fn run(mut self, mut poll: Poll, mut receiver: udp::Receiver) {
        let mut events = Events::with_capacity(2);
        loop {
            let started = self.context.now();
            self.recover_from_stall();
            // What a player sent before they left may still be in the socket.
            let mut endings = Vec::new();
            let more_commands = self.take_commands(&mut endings);
            let more_datagrams = self.take_datagrams(&mut receiver);
            for ending in endings {
                self.handle_command(ending);
            }
            let mut turn = self.tick_due_rooms();
            self.context.sender.flush();
            if self.life == Life::Over || (self.life == Life::Draining && self.rooms.is_empty()) {
                return;
            }

            let now = self.context.now();
            turn.busy = now.since(started);
            self.effort.add(&turn);
            self.shedding.handle_turn(&turn, now);
            let pause = self.next_turn_at(now).since(now);
            if !more_commands && !more_datagrams && !pause.is_zero() {
                // An interrupted wait only makes for an early turn.
                let _ = poll.poll(&mut events, Some(pause));
                self.context.woke_at = self.context.now();
            }
        }
    }

    fn next_turn_at(&self, now: Time) -> Time {
        let has_sessions = !self.context.sessions.is_empty();
        let interval = self.context.read_pace.interval(has_sessions, now);
        let read_at = self.context.read_until + interval;
        self.schedule
            .next_due()
            .map_or(read_at, |due| due.min(read_at))
    }

    /// The players were told that these rooms had failed, and may have seats elsewhere by now.
    fn recover_from_stall(&mut self) {
        if self.stall.changes.has_changed().unwrap_or(false)
            && *self.stall.changes.borrow_and_update()
        {
            tracing::warn!(
                shard = self.context.shard,
                "a stalled shard has come back, and closes its rooms"
            );
            self.for_each_game(|game| game.close(CloseReason::RoomFailed, ""));
            self.stall.flag.send_replace(false);
        }
    }

    /// Sets aside those that end a connection, and says whether more may be waiting.
    fn take_commands(&mut self, endings: &mut Vec<Command>) -> bool {
        for _ in 0..COMMANDS_MAX {
            match self.commands.try_recv() {
                Ok(end @ Command::Connection(_, ConnectionCommand::End(_))) => endings.push(end),
                Ok(command) => self.handle_command(command),
                Err(TryRecvError::Empty) => return false,
                Err(TryRecvError::Disconnected) => self.life = Life::Over,
            }
        }
        true
    }

    /// Says whether more may be waiting.
    fn take_datagrams(&mut self, receiver: &mut udp::Receiver) -> bool {
        if self.context.now().since(self.context.read_until) >= ROUTES_COLD_AFTER {
            self.prefetch_routes();
        }
        for _ in 0..BATCHES_PER_TURN {
            let before = self.context.now();
            let more = receiver.read();
            let now = self.context.now();
            for (datagram, arrival) in receiver.batch() {
                // The bound holds even when the wall clock, which measured the age, has jumped.
                let at = (now - arrival.age).max(self.context.read_until);
                if let Err(reason) = self.handle_datagram(datagram, &arrival.route, at) {
                    self.context.drop_datagram(reason, at);
                }
                self.context.read_until = at;
            }
            if !more {
                self.context.read_until = self.context.read_until.max(before);
                return false;
            }
        }
        true
    }

    /// Ticks each room at most once, so that one which is behind cannot starve the socket.
    fn tick_due_rooms(&mut self) -> Effort {
        let now = self.context.now();
        let stride = self.shedding.stride();
        let mut turn = Effort::starting(now);
        self.schedule.start_turn(now, &mut self.context.prefetcher);
        while let Some(mut tick) = self.schedule.pop(&mut self.context.prefetcher) {
            let started = self.context.now();
            let play = |room: &mut Room, context: &mut Context| {
                let timing = room.tick(tick.due, started, stride, context);
                room.renew_working_set(&mut tick.working_set);
                timing
            };
            let Some(timing) = self.with_room(tick.room, play) else {
                continue;
            };
            turn.ticks += 1;
            turn.missed_ticks += u32::from(timing.missed);
            tick.due = timing.next_at;
            self.schedule.push(tick);
        }
        turn
    }

    /// Runs `action` on a room, if it exists, then acts on whatever came of it.
    fn with_room<T>(
        &mut self,
        key: RoomKey,
        action: impl FnOnce(&mut Room, &mut Context) -> T,
    ) -> Option<T> {
        let room = self.rooms.get_mut(&key)?;
        room.open_datagrams(&mut self.context);
        let output = action(room, &mut self.context);
        if room.settle(&mut self.context).is_break() {
            self.context.slots.release(room.phase());
            self.room_keys.remove(room.id());
            self.rooms.remove(&key);
        }
        Some(output)
    }

    fn for_each_game(&mut self, action: impl Fn(&mut HostedRoom)) {
        for key in self.rooms.keys().copied().collect::<Vec<_>>() {
            self.with_room(key, |room, _| room.run_game(&action));
        }
    }
}
