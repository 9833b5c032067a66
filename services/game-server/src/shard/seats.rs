//! A room's seats. Each player has one entry, from reservation to departure, and so counts once at every moment.

use tickwire_proto::SeatClaim;
use tickwire_wire::{SeatId, Time};
use tokio::sync::OwnedSemaphorePermit;

use super::RoomKey;
use super::connection::Connection;

/// Random but for its last byte, which names the shard, so that a resume needs no table to find it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SessionId(pub(crate) u64);

impl SessionId {
    pub(super) fn random(shard: u8) -> Self {
        Self(rand::random::<u64>() << 8 | u64::from(shard))
    }

    pub(crate) fn shard(self) -> usize {
        usize::from(self.0 as u8)
    }
}

/// Where a seat is on its shard. It may be given to another player once the seat is freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SeatKey {
    pub(super) room: RoomKey,
    pub(super) index: usize,
}

pub(super) struct Seat {
    pub(super) claim: SeatClaim,
    /// That of the last ticket accepted under this admission, or 0.
    pub(super) ticket_serial: u64,
    pub(super) rating: f32,
    /// Absent while the seat is only reserved.
    pub(super) player: Option<Player>,
    /// Counts only while there is no connection.
    pub(super) lapse: Lapse,
    pub(super) _capacity: OwnedSemaphorePermit,
}

pub(super) struct Player {
    pub(super) id: SeatId,
    pub(super) session_id: SessionId,
    pub(super) resume_key: [u8; 32],
    /// Absent while the seat is held.
    pub(super) connection: Option<Connection>,
}

/// When a reserved or held seat is freed.
pub(super) struct Lapse {
    pub(super) at: Time,
    /// Renewals stop here, or a player who asks for tickets and never comes could keep a seat for ever.
    pub(super) at_the_latest: Time,
}

impl Seat {
    pub(super) fn connection(&self) -> Option<&Connection> {
        self.player.as_ref()?.connection.as_ref()
    }

    fn connection_mut(&mut self) -> Option<(SeatId, &mut Connection)> {
        let player = self.player.as_mut()?;
        Some((player.id, player.connection.as_mut()?))
    }
}

/// A seat keeps its index for as long as it lasts.
#[derive(Default)]
pub(super) struct Seats {
    slots: Vec<Option<Seat>>,
    len: usize,
}

impl Seats {
    pub(super) fn insert(&mut self, seat: Seat) {
        self.len += 1;
        match self.slots.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => *slot = Some(seat),
            None => self.slots.push(Some(seat)),
        }
    }

    pub(super) fn remove(&mut self, index: usize) -> Option<Seat> {
        self.slots.get_mut(index)?.take().inspect(|_| self.len -= 1)
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn reserved(&self) -> usize {
        self.iter().filter(|seat| seat.player.is_none()).count()
    }

    /// Every index that may hold a seat.
    pub(super) fn indices(&self) -> std::ops::Range<usize> {
        0..self.slots.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Seat> {
        self.slots.iter().flatten()
    }

    pub(super) fn get(&mut self, index: usize) -> Option<&mut Seat> {
        self.slots.get_mut(index)?.as_mut()
    }

    pub(super) fn find(&mut self, is_wanted: impl Fn(&Seat) -> bool) -> Option<(usize, &mut Seat)> {
        let mut slots = self.slots.iter_mut().enumerate();
        slots.find_map(|(index, slot)| slot.as_mut().filter(|seat| is_wanted(seat)).map(|seat| (index, seat)))
    }

    pub(super) fn of_player(&mut self, player_id: &str) -> Option<(usize, &mut Seat)> {
        self.find(|seat| seat.claim.player_id == player_id)
    }

    pub(super) fn connections(&mut self) -> impl Iterator<Item = (SeatId, &mut Connection)> {
        self.slots.iter_mut().flatten().filter_map(Seat::connection_mut)
    }

    pub(super) fn connection(&mut self, index: usize) -> Option<(SeatId, &mut Connection)> {
        self.get(index)?.connection_mut()
    }
}
