//! What a room does with its players' packets.

use std::time::Duration;

use tickwire_proto::{ChatLine, CloseReason, GameCommand, PlayerMessage, player_message, room_message};
use tickwire_wire::packet::{BitReader, read_client_time};
use tickwire_wire::snapshot::{MAX_REPORTED, Path};
use tickwire_wire::{CommandKey, EntityId, MAX_CHAT_CHARS, MAX_MESSAGE_BYTES, PacketError, SeatId, Time};

use super::moves::{Report, Way};
use super::{Arrival, World};
use crate::game::Sight;
use crate::{Command, Origin};

/// With this many of a player's moves waiting for a tick, its packets are dropped, and so sent again.
const MAX_QUEUED_MOVES: usize = 4 * MAX_REPORTED as usize;
/// A command may claim to be this much older than its sender's round trip, which allows for one resend.
const COMMAND_LATENESS: Duration = Duration::from_millis(100);

impl World {
    pub fn handle_packet(&mut self, id: SeatId, packet: &[u8], at: Time) -> Result<(), PacketError> {
        let link = self.seats.present_mut(id).map(|seat| &mut seat.link);
        let link = link.filter(|link| link.queued_moves < MAX_QUEUED_MOVES).ok_or(PacketError::Stale)?;
        let mut reader = BitReader::new(packet);
        let incoming = link.channel.read(&mut reader)?;
        if reader.flag()? {
            let time = read_client_time(&mut reader, at)?;
            let mut paths = Vec::new();
            while let Some(path) = Path::read(&mut reader)? {
                paths.push(path);
            }
            for update in link.moves.read(&mut reader, incoming.sequence, time, &self.blueprint.layouts)? {
                if let Some(motion) = update.motion.filter(|_| !update.overtaken) {
                    let identity = update.identity;
                    let layout = &self.blueprint.layouts[usize::from(identity.kind)];
                    let path = paths.iter().find(|path| path.entity == identity.id);
                    let points = path.map(|path| path.points(layout, &motion)).unwrap_or_default();
                    link.queued_moves += 1 + points.len();
                    let report = Report { seat: id, identity, motion, arrived_at: at, way: Way::Path(points) };
                    self.arrivals.push_back(Arrival::Report(report));
                }
            }
        }
        link.channel.accept(&incoming, at);
        link.view.handle_acks(incoming.acks);
        if let Err(reason) = self.handle_messages(id, at) {
            self.remove(id, reason, "");
        }
        Ok(())
    }

    fn handle_messages(&mut self, id: SeatId, at: Time) -> Result<(), CloseReason> {
        while let Some(seat) = self.seats.present_mut(id) {
            let message = seat.link.channel.poll_message::<PlayerMessage>().map_err(|_| CloseReason::Malformed)?;
            let Some(message) = message else { break };
            let bytes = prost::Message::encoded_len(&message) as f64;
            if !(seat.messages.take(1.0, at) && seat.message_bytes.take(bytes, at)) {
                return Err(CloseReason::Flooding);
            }
            match message.kind {
                Some(player_message::Kind::Command(command)) => {
                    let round_trip = seat.link.channel.round_trip().min(self.blueprint.rules.max_rewind);
                    let command = read_command(id, command, at - round_trip - COMMAND_LATENESS, at)?;
                    self.arrivals.push_back(Arrival::Command(command));
                }
                Some(player_message::Kind::Chat(text)) => {
                    let readable = text.chars().count() <= MAX_CHAT_CHARS && !text.contains(char::is_control);
                    if readable && !text.trim().is_empty() && seat.chat.take(1.0, at) {
                        self.seats.broadcast(room_message::Kind::Chat(ChatLine { seat: id.0, text }));
                    } else {
                        seat.link.send(room_message::Kind::ChatRefused(true));
                    }
                }
                Some(player_message::Kind::WantMap(serial)) if serial == self.map_serial => {
                    seat.link.map_sent.get_or_insert(0);
                }
                Some(player_message::Kind::Loaded(serial)) if serial == self.map_serial => {
                    seat.link.ready = true;
                    if !std::mem::replace(&mut seat.loaded, true) {
                        seat.roster_stale = true;
                        self.arrivals.push_back(Arrival::Loaded(id));
                    }
                }
                // It is about an earlier map, or from a newer client.
                _ => {}
            }
        }
        Ok(())
    }
}

fn read_command(
    seat: SeatId,
    command: GameCommand,
    earliest: Time,
    arrived_at: Time,
) -> Result<Command<Vec<u8>>, CloseReason> {
    if command.body.len() > MAX_MESSAGE_BYTES || command.key == 0 {
        return Err(CloseReason::Malformed);
    }
    let claimed = Time::from_stamp(command.sent_at).min(arrived_at);
    let drawn_at = |delay: u32| claimed - Time::from_stamp(delay.into()).since(Time::ZERO);
    let target = (command.target != 0).then(|| (EntityId(command.target), drawn_at(command.target_delay)));
    let origin =
        Origin { seat, key: CommandKey(command.key), sight: Sight { near: drawn_at(command.view_delay), target } };
    Ok(Command { seat, body: command.body, sent_at: claimed.max(earliest), origin })
}
