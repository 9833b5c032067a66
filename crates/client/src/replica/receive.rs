//! What a replica does with the room's packets.

use std::time::Duration;

use tickwire_proto::{GameEvent, RoomMessage, RosterEntry, room_message};
use tickwire_wire::packet::{BitReader, RoomTime};
use tickwire_wire::{CommandKey, EntityId, PacketError, Payload, Schema, SeatId, Time};

use super::{Player, Replica, Timed};
use crate::Event;

/// With this many events waiting to be polled, packets are dropped. The room sends again what matters, up to its limit.
const MAX_WAITING_EVENTS: usize = 65_536;

impl<S: Schema> Replica<S> {
    /// Takes a packet that arrived `at` on the local clock. Stamp it at the socket: the synced clock depends on that.
    ///
    /// An error only says why it was dropped.
    pub fn handle_packet(&mut self, packet: &[u8], at: Time) -> Result<(), PacketError> {
        if self.events.len() + self.timed_events.len() >= MAX_WAITING_EVENTS {
            return Err(PacketError::Stale);
        }
        let mut reader = BitReader::new(packet);
        let incoming = self.channel.read(&mut reader)?;
        // After a pause of days, the newest tick is too old to tell which one a truncated tick means.
        let expected_tick = self.clock.estimate(at).map_or(0, |now| now.tick(self.info.tick_rate));
        let time = RoomTime::read(&mut reader, self.newest_tick.max(expected_tick), self.info.tick_rate)?;
        let tick_time = Time::of_tick(time.tick, self.info.tick_rate);
        for update in self.receiver.read(&mut reader, incoming.sequence, tick_time, &self.scene.layouts)? {
            self.scene.apply(update, packet, tick_time, &mut self.events);
        }
        self.newest_tick = self.newest_tick.max(time.tick);
        self.packets += 1;
        self.scene.reports.handle_acks(&incoming.acks);
        if let Some(probe) = self.channel.accept(&incoming, at) {
            self.clock.handle_probe(probe, time.sent_at, at);
        }
        if let Some(arrival) = self.clock.estimate(at) {
            self.pacing.handle_packet(arrival.seconds_since(tick_time), self.channel.loss());
        }
        while let Some(RoomMessage { kind }) = self.channel.poll_message().map_err(|_| PacketError::Malformed)? {
            kind.map_or(Ok(()), |message| self.handle_message(message))?;
        }
        Ok(())
    }

    fn handle_message(&mut self, message: room_message::Kind) -> Result<(), PacketError> {
        use room_message::Kind;
        let event = match message {
            Kind::Event(event) => self.handle_game_event(event),
            Kind::Refusal(refusal) => {
                self.scene.cancel_prediction(CommandKey(refusal.key));
                Some(Event::Refused { key: CommandKey(refusal.key), reason: refusal.reason })
            }
            Kind::Shared(bytes) => {
                Some(S::Shared::from_bytes(&bytes).map_or(Event::Unreadable("shared state"), |shared| {
                    self.shared = shared;
                    Event::SharedChanged
                }))
            }
            Kind::Player(entry) => self.handle_roster_entry(entry),
            Kind::PlayerLeft(seat) => self.players.remove(&SeatId(seat)).map(|player| Event::PlayerLeft(player.seat)),
            Kind::Pings(pings) => {
                for (seat, milliseconds) in pings.seats.into_iter().zip(pings.milliseconds) {
                    let ping = Duration::from_millis(milliseconds.into());
                    self.players.entry(SeatId(seat)).and_modify(|player| player.ping = ping);
                }
                None
            }
            Kind::Chat(line) => Some(Event::Chat { seat: SeatId(line.seat), text: line.text }),
            Kind::ChatRefused(_) => Some(Event::ChatRefused),
            Kind::Announcement(text) => Some(Event::Announcement(text)),
            Kind::MapOffer(offer) => {
                self.schedule.clear();
                self.loading.handle_offer(offer).map(|()| self.map().map(|_| Event::MapReady))?
            }
            Kind::MapChunk(chunk) => self.loading.handle_chunk(&chunk).map(|()| self.map().map(|_| Event::MapReady))?,
            Kind::Simulated(event) => {
                self.schedule.handle_event(event);
                None
            }
            Kind::Push(push) => {
                self.scene.handle_push(&push, &mut self.events);
                None
            }
            Kind::ConfirmedTick(tick) => {
                self.schedule.handle_confirmation(tick);
                None
            }
            Kind::MatchStarted(id) => Some(Event::MatchStarted(self.match_id.insert(id).clone())),
            Kind::MatchEnded(result) => {
                // Nothing of a match may come after its end.
                self.events.extend(self.timed_events.drain(..).map(|timed| timed.event));
                self.match_id.take_if(|running| *running == result.match_id);
                Some(Event::MatchEnded(Box::new(self.last_result.insert(result).clone())))
            }
        };
        self.events.extend(event);
        Ok(())
    }

    fn handle_game_event(&mut self, sent: GameEvent) -> Option<Event<S::Event>> {
        let Some(body) = S::Event::from_bytes(&sent.body) else { return Some(Event::Unreadable("an event")) };
        let entity = (sent.entity != 0).then_some(EntityId(sent.entity));
        let event = Event::Game { body, tick: sent.tick, entity, key: (sent.key != 0).then_some(CommandKey(sent.key)) };
        if sent.immediate {
            return Some(event);
        }
        let at = Time::of_tick(sent.tick.min(self.newest_tick), self.info.tick_rate);
        self.timed_events.push(Timed { at, entity, event });
        None
    }

    fn handle_roster_entry(&mut self, entry: RosterEntry) -> Option<Event<S::Event>> {
        let seat = SeatId(entry.seat);
        let state = S::Player::from_bytes(&entry.state);
        self.events.extend(state.is_none().then_some(Event::Unreadable("a player's state")));
        let player = Player {
            seat,
            player_id: entry.player_id,
            name: entry.name,
            name_is_registered: entry.name_is_registered,
            connected: entry.connected,
            loaded: entry.loaded,
            ping: self.player(seat).map(|known| known.ping).unwrap_or_default(),
            state: state.unwrap_or_default(),
        };
        match self.players.insert(seat, player) {
            None => Some(Event::PlayerJoined(seat)),
            Some(earlier) => (self.player(seat) != Some(&earlier)).then_some(Event::PlayerChanged(seat)),
        }
    }
}
