//! The commands by which owners make, change, give away and remove entities.

use tickwire_room::{Entity, EntityId, Kind, Origin, Room, RoomError, SeatId, Transform};
use tickwire_wire::Opaque;

use crate::Relay;
use crate::messages::{HandOver, Placement, SetState, Spawn, Teleport};
use crate::refusal::Refusal;

impl Relay {
    pub(crate) fn spawn(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        origin: Origin,
        Spawn { kind, at, state }: Spawn,
    ) -> Result<(), Refusal> {
        let at = fit(at, self.kind(&kind)?)?;
        let quotas = self.settings.quotas;
        let (holdings, quota, limit) = if !self.settings.is_room_kind(&kind) {
            (&mut self.member(seat)?.entities, "entities_per_player", quotas.entities_per_player)
        } else if self.leader == Some(seat) {
            (&mut self.room_entities, "room_entities", quotas.room_entities)
        } else {
            return Err(Refusal::NotLeader);
        };
        Refusal::unless_within(quota, holdings.len() + 1, limit)?;
        let entity = room.spawn_owned(seat, &kind, at, Opaque(state))?;
        holdings.insert(entity);
        Ok(room.answer(origin, entity)?)
    }

    pub(crate) fn despawn(&mut self, room: &mut Room<Self>, seat: SeatId, entity: EntityId) -> Result<(), Refusal> {
        owned(room, seat, entity)?;
        self.member(seat)?.entities.remove(&entity);
        self.room_entities.remove(&entity);
        room.despawn(entity);
        Ok(())
    }

    pub(crate) fn set_state(room: &mut Room<Self>, seat: SeatId, change: SetState) -> Result<(), Refusal> {
        let entity = owned(room, seat, EntityId(change.entity))?.id();
        Ok(room.set_state(entity, Opaque(change.state))?)
    }

    pub(crate) fn teleport(&mut self, room: &mut Room<Self>, seat: SeatId, teleport: Teleport) -> Result<(), Refusal> {
        let entity = EntityId(teleport.entity);
        let kind = self.kind(owned(room, seat, entity)?.kind())?;
        let to = fit(teleport.to, kind)?;
        // Free teleports would make a speed limit meaningless.
        if kind.max_speed.is_some() && !self.room_entities.contains(&entity) {
            self.member(seat)?.pay_for_teleport(room.now())?;
        }
        Ok(room.teleport(entity, to)?)
    }

    pub(crate) fn hand_over(&mut self, room: &mut Room<Self>, seat: SeatId, gift: HandOver) -> Result<(), Refusal> {
        let (entity, heir) = (owned(room, seat, EntityId(gift.entity))?.id(), SeatId(gift.seat));
        let held = self.member(heir)?.entities.len();
        let counts = heir != seat && !self.room_entities.contains(&entity);
        if counts {
            Refusal::unless_within("entities_per_player", held + 1, self.settings.quotas.entities_per_player)?;
        }
        room.set_owner(entity, Some(heir))?;
        if counts {
            self.member(seat)?.entities.remove(&entity);
            self.member(heir)?.entities.insert(entity);
        }
        Ok(())
    }

    pub(crate) fn look_from(&mut self, seat: SeatId, entity: EntityId) -> Result<(), Refusal> {
        let member = self.member(seat)?;
        member.chosen_eye = Some(*member.entities.get(&entity).ok_or(Refusal::NotOwner(entity))?);
        Ok(())
    }

    fn kind(&self, name: &str) -> Result<&Kind, RoomError> {
        // A refusal quotes the name, and must not send a client's whole command back to it.
        let unknown = || RoomError::NoKind(name.chars().take(64).collect());
        self.settings.all_kinds().find(|kind| kind.name == name).ok_or_else(unknown)
    }
}

/// Another's entity and one that does not exist get the same answer, so that nobody can probe for what they cannot see.
pub(crate) fn owned(room: &Room<Relay>, seat: SeatId, entity: EntityId) -> Result<Entity<'_, Relay>, Refusal> {
    room.entity(entity).filter(|found| found.owner() == Some(seat)).ok_or(Refusal::NotOwner(entity))
}

/// Holds a velocity to what the kind can have. The room would keep any other, and judge the first move by it.
fn fit(placement: Option<Placement>, kind: &Kind) -> Result<Transform, Refusal> {
    let transform = placement.unwrap_or_default().to_transform();
    let mut transform = transform.ok_or(Refusal::Invalid("the transform is malformed or not finite"))?;
    if !kind.velocities {
        transform = transform.stopped();
    }
    if let Some(limit) = kind.max_speed {
        transform.velocity = transform.velocity.clamp_length_max(limit);
    }
    Ok(transform)
}
