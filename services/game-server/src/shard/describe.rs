//! A room as gateways and admins see it. There is nothing to see of one whose game has panicked.

use std::time::Duration;

use tickwire_proto as proto;
use tickwire_room::HostedRoom;

use super::Room;
use super::seats::Seat;

const ENTITIES_MAX: usize = 5000;

impl Room {
    pub(super) fn summary(&mut self) -> Option<proto::RoomSummary> {
        let (seats, reserved) = (self.seats.len(), self.seats.reserved());
        self.game.run(|game| {
            let status = game.status();
            proto::RoomSummary {
                id: self.id.clone(),
                mode: self.mode.name().into(),
                code: self.code.clone(),
                private: self.private,
                state: status.state.into(),
                locked: status.locked,
                label: status.label.into(),
                players: (seats - reserved) as u32,
                reserved: reserved as u32,
                max_players: self.mode.rules().max_players,
                tick: status.tick,
                rating: self.seats.iter().map(|seat| seat.rating).sum::<f32>() / seats.max(1) as f32,
                map: status.map.into(),
                opened_at_unix_ms: self.opened_at_unix_ms,
            }
        })
    }

    pub(super) fn claims(&self) -> proto::RoomSeats {
        proto::RoomSeats {
            room_id: self.id.clone(),
            mode: self.mode.name().into(),
            code: self.code.clone(),
            seats: self.seats.iter().map(|seat| seat.claim.clone()).collect(),
        }
    }

    pub(super) fn inspect(&mut self, request: &proto::InspectRoomRequest) -> Option<proto::InspectRoomResponse> {
        let room = self.summary();
        self.game.run(|game| proto::InspectRoomResponse {
            room,
            seats: self.seats.iter().map(|seat| seat_detail(seat, game)).collect(),
            entity_count: game.status().entity_count as u32,
            tick_ms_mean: millis(self.tick_times.mean()),
            tick_ms_max: millis(self.tick_times.max()),
            match_id: game.status().match_id.unwrap_or_default().into(),
            entities: game.entity_positions().take(if request.with_entities { ENTITIES_MAX } else { 0 }).collect(),
            kinds: game.kind_details(),
            outline: if request.with_outline { game.outline() } else { Vec::new() },
        })
    }
}

fn seat_detail(seat: &Seat, game: &HostedRoom) -> proto::SeatDetail {
    let claim = Some(seat.claim.clone());
    let Some(status) = seat.player.as_ref().and_then(|player| game.seat_status(player.id)) else {
        return proto::SeatDetail { claim, state: "reserved".into(), ..Default::default() };
    };
    let (state, transport) = match seat.connection() {
        None => ("held", ""),
        Some(connection) => {
            (if status.loaded { "playing" } else { "loading" }, if connection.is_on_udp() { "udp" } else { "tcp" })
        }
    };
    proto::SeatDetail {
        claim,
        name: status.name.into(),
        state: state.into(),
        transport: transport.into(),
        ping_ms: millis(status.ping),
        loss: status.loss,
        refused_moves: status.refused_moves,
        viewpoint: status.viewpoint.map(|entity| entity.0),
    }
}

fn millis(duration: Duration) -> f32 {
    duration.as_secs_f32() * 1000.0
}
