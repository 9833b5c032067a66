//! What a room sends its players: messages at the end of each tick, and then packets.

use std::time::Duration;

use tickwire_proto::{CloseReason, CommandRefusal, GameEvent, MapOffer, Pings, room_message};
use tickwire_wire::packet::RoomTime;
use tickwire_wire::snapshot::Cursor;
use tickwire_wire::{MAX_PACKET_BYTES, MapData, SeatId, Time};

use super::World;
use super::seats::{BUSY_BACKLOG_BYTES, Link, Seat};
use super::view::Scene;
use crate::Origin;

const MAX_PACKETS_PER_TICK: usize = 16;
/// Entities keep the other packets, however much the reliable stream has to send.
const MAX_MESSAGE_PACKETS_PER_TICK: usize = 8;
/// What is picked for one tick, a little under what its packets hold so that all of it fits.
const MAX_RECORD_BYTES_PER_TICK: f64 = (14 * MAX_PACKET_BYTES) as f64;
/// A player who has waited this long gets a packet anyway, for its clock and its acks.
const MAX_SILENCE: Duration = Duration::from_millis(45);
const MAP_CHUNK_BYTES: usize = 8 << 10;

impl World {
    pub fn refuse(&mut self, origin: Origin, reason: &str) {
        if let Some(seat) = self.seats.present_mut(origin.seat) {
            let reason = reason[..reason.floor_char_boundary(1_024)].into();
            seat.link.send(room_message::Kind::Refusal(CommandRefusal { key: origin.key.0, reason }));
        }
    }

    /// Queues the tick's messages for each player.
    pub fn publish(&mut self) {
        self.sightings.renew(&self.entities);
        self.grid.rebuild(&self.sightings, &self.blueprint.kinds);
        self.seats.publish_roster();
        let pings = self.due_pings();
        let Self { blueprint, entities, sightings, grid, intervals, tick, known, .. } = self;
        let scene = Scene { blueprint, entities, sightings, grid, intervals, tick: *tick };
        let has_events_for_watchers = self.events.iter().any(|(delivery, _)| delivery.entity.is_some());
        for seat in self.seats.iter_mut() {
            let link = &mut seat.link;
            link.queued_moves = 0;
            if has_events_for_watchers || !seat.connected {
                link.view.refresh(scene, link.ready.then_some(seat.viewpoint), known);
            }
            link.offer_map(&scene.blueprint.maps[self.map_index].data, self.map_serial);
            if seat.connected && !link.is_busy() {
                if link.shared_version.replace(self.shared.version()) != Some(self.shared.version()) {
                    link.send(room_message::Kind::Shared(self.shared.bytes().to_vec()));
                }
                if let Some(pings) = &pings {
                    link.send(room_message::Kind::Pings(pings.clone()));
                }
            }
            for (delivery, body) in &self.events {
                let watching = delivery.entity.is_none_or(|entity| link.view.watches(entity, scene.tick));
                if watching && delivery.seat.is_none_or(|only| only == seat.id) {
                    link.send(room_message::Kind::Event(GameEvent {
                        tick: scene.tick,
                        body: body.clone(),
                        immediate: delivery.immediate,
                        entity: delivery.entity.map_or(0, |entity| entity.0),
                        key: delivery.answers.filter(|origin| origin.seat == seat.id).map_or(0, |origin| origin.key.0),
                    }));
                }
            }
        }
        self.events.clear();
        while let Some(slow) = { self.seats.iter().find(|seat| seat.link.overflowed).map(|seat| seat.id) } {
            self.remove(slow, CloseReason::TooSlow, "");
        }
    }

    pub fn send_packets(&mut self, id: SeatId, now: Time, send: &mut dyn FnMut(&[u8])) {
        let Some(Seat { link, viewpoint, .. }) = self.seats.present_mut(id) else { return };
        let Self { blueprint, entities, sightings, grid, intervals, tick, known, writer, due, .. } = self;
        let scene = Scene { blueprint, entities, sightings, grid, intervals, tick: *tick };
        let tick_rate = blueprint.rules.tick_rate;
        let tick_time = Time::of_tick(scene.tick, tick_rate);

        link.view.refresh(scene, link.ready.then_some(*viewpoint), known);
        due.clear();
        if link.channel.is_open() {
            let budget = link.budget.as_mut().map_or(f64::MAX, |budget| budget.level(tick_time));
            link.view.pick(scene, 8.0 * budget.min(link.record_share * MAX_RECORD_BYTES_PER_TICK), due);
        }
        let mut due = due.iter().peekable();
        for packet in 0..MAX_PACKETS_PER_TICK {
            let open = link.channel.is_open();
            let with_messages = packet < MAX_MESSAGE_PACKETS_PER_TICK && link.channel.has_messages_to_send();
            let silent = link.last_sent_at.is_none_or(|at| tick_time.since(at) >= MAX_SILENCE);
            if !(silent || with_messages || open && due.peek().is_some()) {
                break;
            }
            let mut cursor = Cursor::new(link.channel.begin_packet(writer, now, with_messages), tick_time);
            RoomTime { tick: scene.tick, sent_at: now }.write(writer, tick_rate);
            let start = writer.len_bits();
            while open && due.next_if(|due| link.view.write(&scene, writer, &mut cursor, due)).is_some() {}
            if let Some(budget) = &mut link.budget {
                budget.spend((writer.len_bits() - start) as f64 / 8.0);
            }
            link.last_sent_at = Some(tick_time);
            send(writer.as_bytes());
        }
        // Records go in the order of their slots, so those that do not fit would always be the same ones.
        let all_fitted = due.peek().is_none();
        link.record_share = (link.record_share * if all_fitted { 1.01 } else { 0.8 }).clamp(0.05, 1.0);
    }

    /// Everyone's pings, once a second in a small room and less often in a large one.
    fn due_pings(&mut self) -> Option<Pings> {
        if self.now() < self.next_pings_at {
            return None;
        }
        let connected = self.seats.iter().filter(|seat| seat.connected);
        let (seats, milliseconds): (Vec<_>, _) =
            connected.map(|seat| (seat.id.0, seat.link.channel.round_trip().as_millis() as u32)).unzip();
        self.next_pings_at = self.now() + Duration::from_secs(1 + seats.len() as u64 / 16);
        Some(Pings { seats, milliseconds })
    }
}

impl Link {
    /// Names the present map, and sends as much of it as the client has asked for and can take.
    fn offer_map(&mut self, map: &MapData, serial: u32) {
        if self.offered_map.replace(serial) != Some(serial) {
            self.map_sent = None;
            let (name, sha256, size) = (map.name().into(), map.sha256().into(), map.bytes().len() as u32);
            self.send(room_message::Kind::MapOffer(MapOffer { serial, name, sha256, size }));
        }
        while let Some(sent) = self.map_sent.filter(|_| self.channel.backlog_bytes() < BUSY_BACKLOG_BYTES / 2)
            && let Some(chunk) = map.bytes()[sent..].chunks(MAP_CHUNK_BYTES).next()
        {
            self.map_sent = Some(sent + chunk.len());
            self.send(room_message::Kind::MapChunk(chunk.to_vec()));
        }
    }
}
