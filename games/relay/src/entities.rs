//! The commands by which owners make, change, give away and remove entities.

use glam::Vec3;
use tickwire_room::{Entity, EntityId, Kind, Origin, Room, RoomError, SeatId, Time, Transform};
use tickwire_wire::Opaque;

use crate::Relay;
use crate::messages::{HandOver, Placement, SetState, Spawn, Teleport};
use crate::refusal::Refusal;
use crate::travel::Place;

/// A shot starts within this many metres of its shooter, and within this many seconds of the
/// shooter's travel.
const MUZZLE_METRES: f32 = 3.0;
const MUZZLE_SECONDS: f32 = 0.5;

impl Relay {
    pub(crate) fn spawn(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        origin: Origin,
        Spawn { kind, at, state }: Spawn,
    ) -> Result<(), Refusal> {
        let at = fit(at, self.kind(&kind)?)?;
        let entity = if self.settings.is_room_kind(&kind) {
            self.spawn_for_room(room, seat, &kind, at, Opaque(state))?
        } else {
            self.spawn_for_player(room, seat, &kind, at, Opaque(state))?
        };
        Ok(room.answer(origin, entity)?)
    }

    pub(crate) fn despawn(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        entity: EntityId,
    ) -> Result<(), Refusal> {
        owned(room, seat, entity)?;
        self.give_up(room, seat, entity);
        self.leadership.room_entities.remove(&entity);
        room.despawn(entity);
        Ok(())
    }

    pub(crate) fn set_state(
        room: &mut Room<Self>,
        seat: SeatId,
        change: SetState,
    ) -> Result<(), Refusal> {
        let entity = owned(room, seat, EntityId(change.entity))?.id();
        Ok(room.set_state(entity, Opaque(change.state))?)
    }

    pub(crate) fn teleport(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        teleport: Teleport,
    ) -> Result<(), Refusal> {
        let entity = EntityId(teleport.entity);
        let kind = self.kind(owned(room, seat, entity)?.kind())?;
        let to = fit(teleport.to, kind)?;
        // Free teleports would make a speed limit meaningless.
        if kind.max_speed.is_none() || self.leadership.room_entities.contains(&entity) {
            return Ok(room.teleport(entity, to)?);
        }
        let member = self.member(seat)?;
        member.pay_for_teleport(room.now())?;
        room.teleport(entity, to)?;
        member.entities.insert(entity, room.now());
        Ok(())
    }

    pub(crate) fn hand_over(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        gift: HandOver,
    ) -> Result<(), Refusal> {
        let found = owned(room, seat, EntityId(gift.entity))?;
        let entity = found.id();
        let position = found.transform().position;
        let speed = self.settings.speed_limit(found.kind());
        let visibility = self.kind(found.kind())?.interest.visibility;
        let heir = SeatId(gift.seat);
        let held = self.member(heir)?.entities.len();
        if heir == seat || self.leadership.room_entities.contains(&entity) {
            return Ok(room.set_owner(entity, Some(heir))?);
        }
        Refusal::unless_within(
            "entities_per_player",
            held + 1,
            self.settings.quotas.entities_per_player,
        )?;
        room.set_owner(entity, Some(heir))?;
        // Otherwise the giver could go on watching what the heir takes for a secret.
        room.set_audience(entity, visibility)?;
        room.clear_private_state(entity);
        self.give_up(room, seat, entity);
        let heir = self.member(heir)?;
        heir.entities
            .insert(entity, heir.view_arrival(position, speed));
        Ok(())
    }

    /// Takes an entity off a player's list. One with a speed limit leaves a trace.
    pub(crate) fn give_up(&mut self, room: &Room<Self>, seat: SeatId, entity: EntityId) {
        let Some(member) = self.members.get_mut(&seat) else {
            return;
        };
        let Some(found) = member.entities.remove(&entity).and(room.entity(entity)) else {
            return;
        };
        if self.settings.speed_limit(found.kind()).is_some() {
            member.traces.leave(
                found.kind(),
                Place {
                    position: found.transform().position,
                    at: room.now(),
                },
            );
        }
    }

    fn spawn_for_room(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        kind: &str,
        at: Transform,
        state: Opaque,
    ) -> Result<EntityId, Refusal> {
        if self.leadership.leader != Some(seat) {
            return Err(Refusal::NotLeader);
        }
        Refusal::unless_within(
            "room_entities",
            self.leadership.room_entities.len() + 1,
            self.settings.quotas.room_entities,
        )?;
        let entity = room.spawn_owned(seat, kind, at, state)?;
        self.leadership.room_entities.insert(entity);
        Ok(entity)
    }

    fn spawn_for_player(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        kind: &str,
        at: Transform,
        state: Opaque,
    ) -> Result<EntityId, Refusal> {
        let speed = self.settings.speed_limit(kind);
        let is_teleport =
            speed.is_some_and(|speed| self.is_teleport(room, seat, kind, at.position, speed));
        let limit = self.settings.quotas.entities_per_player;
        let member = self.member(seat)?;
        Refusal::unless_within("entities_per_player", member.entities.len() + 1, limit)?;
        if is_teleport {
            member.pay_for_teleport(room.now())?;
        }
        let entity = room.spawn_owned(seat, kind, at, state)?;
        let in_reach_at = if is_teleport {
            Time::ZERO
        } else {
            member.view_arrival(at.position, speed)
        };
        member.entities.insert(entity, in_reach_at);
        member.traces.forget_last(kind);
        Ok(entity)
    }

    /// Whether a spawn replaces an entity that cannot have got there, and is not a shot from a
    /// slower one.
    fn is_teleport(
        &self,
        room: &Room<Self>,
        seat: SeatId,
        kind: &str,
        position: Vec3,
        speed: f32,
    ) -> bool {
        let Some(member) = self.members.get(&seat) else {
            return false;
        };
        let Some(trace) = member.traces.last(kind) else {
            return false;
        };
        let could_shoot_it = |shooter: Entity<'_, Self>| {
            let slower = self
                .settings
                .speed_limit(shooter.kind())
                .filter(|limit| *limit < speed);
            let distance = shooter.transform().position.distance(position);
            slower.is_some_and(|limit| distance <= MUZZLE_METRES + limit * MUZZLE_SECONDS)
        };
        let mut held = member
            .entities
            .keys()
            .filter_map(|&entity| room.entity(entity));
        trace.arrival(position, speed) > room.now() && !held.any(could_shoot_it)
    }

    fn kind(&self, name: &str) -> Result<&Kind, RoomError> {
        // A refusal quotes the name, and must not send a client's whole command back to it.
        let unknown = || RoomError::NoKind(name.chars().take(64).collect());
        self.settings
            .all_kinds()
            .find(|kind| kind.name == name)
            .ok_or_else(unknown)
    }
}

/// Another's entity and one that does not exist get the same answer, so that nobody can probe for
/// what they cannot see.
pub(crate) fn owned(
    room: &Room<Relay>,
    seat: SeatId,
    entity: EntityId,
) -> Result<Entity<'_, Relay>, Refusal> {
    room.entity(entity)
        .filter(|found| found.owner() == Some(seat))
        .ok_or(Refusal::NotOwner(entity))
}

/// Holds a velocity to what the kind can have. The room would keep any other, and judge the first
/// move by it.
fn fit(placement: Option<Placement>, kind: &Kind) -> Result<Transform, Refusal> {
    let transform = placement.unwrap_or_default().to_transform();
    let mut transform =
        transform.ok_or(Refusal::Invalid("the transform is malformed or not finite"))?;
    if kind.dimensions == 2 {
        transform.position.z = 0.0;
    }
    if !kind.velocities {
        transform = transform.stopped();
    }
    if let Some(limit) = kind.max_speed {
        transform.velocity = transform.velocity.clamp_length_max(limit);
    }
    Ok(transform)
}
