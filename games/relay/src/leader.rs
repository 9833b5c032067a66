//! Who leads, and what passes from one leader to the next.

use tickwire_room::{Room, RoomError, SeatId};

use crate::Relay;

impl Relay {
    /// Keeps the leader for as long as they can lead. Otherwise the connected member who joined first takes over.
    pub(crate) fn choose_leader(&mut self, room: &mut Room<Self>) -> Result<(), RoomError> {
        let sitting = self.leader.filter(|seat| self.members.contains_key(seat));
        let dropped_at = sitting.and_then(|seat| self.members[&seat].dropped_at);
        if sitting.is_some() && dropped_at.is_none_or(|at| room.now().since(at) < self.settings.leader_grace) {
            return Ok(());
        }
        let connected = self.members.iter().find(|(_, member)| member.dropped_at.is_none()).map(|(seat, _)| *seat);
        let next = connected.or(sitting).or(self.members.keys().next().copied());
        let previous = std::mem::replace(&mut self.leader, next);
        if previous != next {
            room.update_shared(|shared| shared.leader = next.map_or(0, |seat| seat.0))?;
            self.pass_to_leader(room, previous)?;
        }
        Ok(())
    }

    /// Gives the leader the room's entities that `owner` has. While nobody leads they stand still, owned by nobody.
    pub(crate) fn pass_to_leader(&self, room: &mut Room<Self>, owner: Option<SeatId>) -> Result<(), RoomError> {
        for &entity in &self.room_entities {
            if room.entity(entity).is_some_and(|entity| entity.owner() == owner) {
                room.set_owner(entity, self.leader)?;
            }
        }
        Ok(())
    }
}
