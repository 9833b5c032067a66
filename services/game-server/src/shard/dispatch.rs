//! Taking each command and datagram to its room. A reply that nobody waits for any more is simply
//! dropped.

use std::cmp::Reverse;
use std::net::SocketAddr;
use std::ops::Bound;

use tickwire_codec::datagram::{Bind, Kind};
use tickwire_codec::{WorkingSet, prefetch};
use tickwire_proto as proto;
use tickwire_proto::{CloseReason, RoomState, SeatRefusal};
use tickwire_wire::Time;

use super::room::{Room, RoomKey};
use super::schedule::Tick;
use super::{
    Command, Effort, Life, Report, Reserve, Reserved, Restore, RoomCommand, SessionId, Shard,
};
use crate::metrics::Dropped;
use crate::shards::Tenancy;
use crate::udp::Route;

impl Shard {
    pub(super) fn handle_command(&mut self, command: Command) {
        match command {
            Command::Reserve(reserve, reply) => drop(reply.send(self.reserve(*reserve))),
            Command::Restore(restore, tenancy, reply) => {
                drop(reply.send(self.restore(*restore, tenancy)))
            }
            Command::Room(room_id, command) => {
                if let Some(&key) = self.room_keys.get(&room_id) {
                    self.with_room(key, |room, context| room.handle_command(command, context));
                }
            }
            Command::Resume(resume, reply) => {
                if let Some(&seat) = self.context.sessions.get(&SessionId(resume.session_id)) {
                    self.with_room(seat.room, |room, context| {
                        room.handle_command(RoomCommand::Resume(resume, reply), context)
                    });
                }
            }
            Command::Connection(key, command) => {
                self.with_room(key.seat.room, |room, context| {
                    room.handle_connection_command(key, command, context)
                });
            }
            Command::List(request, reply) => drop(reply.send(self.list(&request))),
            Command::ListSeats(reply) => {
                drop(reply.send(self.rooms.values().map(Room::claims).collect()))
            }
            Command::Report(reply) => drop(reply.send(self.report())),
            Command::Announce(text) => self.for_each_game(|game| game.announce(&text)),
            Command::Settle(claim, hold) => {
                let hosts = self
                    .rooms
                    .iter()
                    .filter(|(_, room)| room.knows(&claim.player_id));
                for key in Vec::from_iter(hosts.map(|(key, _)| *key)) {
                    self.with_room(key, |room, context| {
                        room.settle_seat(&claim, hold.clone(), context)
                    });
                }
            }
            Command::AdjustMode(mode, settings) => self.adjust_mode(mode, settings),
            Command::Drain => {
                self.life = self.life.max(Life::Draining);
                for key in Vec::from_iter(self.rooms.keys().copied()) {
                    self.with_room(key, |room, _| room.drain_unless_restorable());
                }
            }
            Command::Interrupt => {
                self.for_each_game(|game| game.close(CloseReason::ShuttingDown, ""))
            }
            Command::Exit => self.life = Life::Over,
        }
    }

    /// The cheapest checks come first, and nothing is allocated for a datagram that fails.
    pub(super) fn handle_datagram(
        &mut self,
        datagram: &mut [u8],
        route: &Route,
        at: Time,
    ) -> Result<(), Dropped> {
        match Kind::of(datagram)? {
            Kind::Sealed => self.route_sealed(datagram, &route.peer, at),
            Kind::Bind => {
                self.context.read_pace.alert(at);
                let bind = Bind::parse(datagram)?;
                let seat = *self
                    .context
                    .sessions
                    .get(&SessionId(bind.session_id()))
                    .ok_or(Dropped::NoSession)?;
                let room = self.rooms.get_mut(&seat.room).ok_or(Dropped::NoSession)?;
                room.handle_bind(seat.id, &bind, *route, at, &mut self.context)
            }
            Kind::Bound => Err(Dropped::Malformed),
        }
    }

    /// Starts fetching all that [`route_sealed`](Self::route_sealed) would wait for, peer by peer.
    pub(super) fn prefetch_routes(&self) {
        for (peer, seat) in &self.context.bound_peers {
            prefetch(peer);
            prefetch(seat);
        }
        for (key, room) in &self.rooms {
            prefetch(key);
            room.prefetch_queue();
        }
    }

    /// Play waits for its room's turn, but the proof of an address is answered at once.
    fn route_sealed(
        &mut self,
        datagram: &mut [u8],
        peer: &SocketAddr,
        at: Time,
    ) -> Result<(), Dropped> {
        let bound = self.context.bound_peers.get(peer).copied();
        let pending = || self.context.pending_peers.get(peer).copied();
        let seat = bound.or_else(pending).ok_or(Dropped::UnknownPeer)?;
        let room = self.rooms.get_mut(&seat.room).ok_or(Dropped::UnknownPeer)?;
        if bound.is_none() {
            return room.handle_sealed(seat.id, datagram, at, &mut self.context);
        }
        room.queue_datagram(seat.id, datagram, at, &mut self.context);
        Ok(())
    }

    fn reserve(&mut self, Reserve { request, opening }: Reserve) -> Reserved {
        if self.is_past(request.not_after_uptime_ms) {
            return Err(SeatRefusal::Overdue);
        } else if self.life != Life::Serving {
            return Err(SeatRefusal::ServerUnavailable);
        }
        if let (Some((mode, tenancy)), Some(new_room)) = (opening, request.open) {
            if request.seats.len() > self.context.server.capacity.available_permits() {
                return Err(SeatRefusal::ServerFull);
            }
            let key = self.next_room_key();
            let mut room = Room::open(
                key,
                request.room_id.clone(),
                new_room,
                mode,
                tenancy,
                &mut self.context,
            );
            room.take_mode_settings(&self.context);
            self.add_room(key, room);
        }
        let key = *self
            .room_keys
            .get(&request.room_id)
            .ok_or(SeatRefusal::NoRoom)?;
        self.with_room(key, |room, context| room.reserve(request.seats, context))
            .unwrap_or(Err(SeatRefusal::NoRoom))
    }

    /// A repeat changes nothing, and a copy from an earlier epoch makes way.
    fn restore(&mut self, restore: Restore, tenancy: Tenancy) -> Result<(), String> {
        if self.is_past(restore.request.not_after_uptime_ms) {
            return Err("the request came too late".into());
        } else if self.life != Life::Serving {
            return Err("the server is draining".into());
        }
        if let Some(&known) = self.room_keys.get(&restore.options.id) {
            let epoch = restore.options.epoch;
            self.with_room(known, |room, _| room.make_way_for(epoch));
            if self.rooms.contains_key(&known) {
                return Ok(());
            }
        }
        let key = self.next_room_key();
        let room = Room::restore(key, restore, tenancy, &mut self.context);
        self.add_room(key, room);
        Ok(())
    }

    fn is_past(&self, uptime_ms: u64) -> bool {
        uptime_ms != 0 && self.context.server.clock.uptime_ms() > uptime_ms
    }

    fn next_room_key(&mut self) -> RoomKey {
        self.rooms_opened += 1;
        RoomKey(self.rooms_opened - 1)
    }

    fn add_room(&mut self, key: RoomKey, mut room: Room) {
        self.schedule.push(Tick {
            due: room.next_tick_at(self.context.now()),
            room: key,
            working_set: WorkingSet::default(),
        });
        self.room_keys.insert(room.id().into(), key);
        self.rooms.insert(key, room);
    }

    fn adjust_mode(&mut self, mode: String, settings: Option<Box<serde_json::Value>>) {
        let Some(settings) = settings else {
            self.context.mode_settings.remove(&mode);
            return;
        };
        let rooms = self.rooms.iter().filter(|(_, room)| room.mode() == mode);
        let keys: Vec<_> = rooms.map(|(key, _)| *key).collect();
        self.context.mode_settings.insert(mode, *settings);
        for key in keys {
            self.with_room(key, |room, context| room.take_mode_settings(context));
        }
    }

    fn list(&mut self, request: &proto::ListRoomsRequest) -> Vec<proto::RoomSummary> {
        let now = self.context.now();
        let later = self
            .room_keys
            .range::<str, _>((Bound::Excluded(&*request.after_room_id), Bound::Unbounded));
        later
            .filter_map(|(_, key)| self.rooms.get_mut(key)?.summary(now))
            .filter(|room| request.mode.is_empty() || room.mode == request.mode)
            .filter(|room| request.state() == RoomState::Unspecified || room.state == request.state)
            .filter(|room| {
                !request.open_only || (self.life == Life::Serving && takes_strangers(room))
            })
            .take(request.limit as usize)
            .collect()
    }

    /// A tenth of the rooms. The dearest is never among them, since it may be the cause, and would
    /// then overload one server after another.
    fn rooms_to_spare(&self) -> Vec<String> {
        let mut rooms: Vec<_> = self.rooms.values().collect();
        rooms.sort_unstable_by_key(|room| Reverse(room.mean_tick_time()));
        let movable = rooms.iter().skip(1).filter(|room| room.is_restorable());
        let spared = movable.take(rooms.len().div_ceil(10));
        spared.map(|room| room.id().to_owned()).collect()
    }

    fn report(&mut self) -> Report {
        let now = self.context.now();
        let effort = std::mem::replace(&mut self.effort, Effort::starting(now));
        let is_shedding = self.shedding.stride() > 1;
        let mut report = Report {
            rooms: self.rooms.len() as u32,
            load: effort.load(now) as f32,
            is_overloaded: is_shedding || effort.is_behind(),
            stride: self.shedding.stride(),
            rooms_to_spare: if is_shedding {
                self.rooms_to_spare()
            } else {
                Vec::new()
            },
            ..Report::default()
        };
        for room in self.rooms.values_mut() {
            let Some(summary) = room.summary(now) else {
                continue;
            };
            report.players += summary.players + summary.spectators;
            report.reserved += summary.reserved;
            report.checkpoint_age_ms = report.checkpoint_age_ms.max(summary.checkpoint_age_ms());
            report
                .open_rooms
                .extend(Some(summary).filter(takes_strangers));
        }
        report.players_on_udp = self.context.bound_peers.len() as u32;
        report
    }
}

fn takes_strangers(room: &proto::RoomSummary) -> bool {
    let has_space = room.players + room.reserved < room.max_players;
    has_space && !room.private && !room.locked && room.state() != RoomState::Closing
}
