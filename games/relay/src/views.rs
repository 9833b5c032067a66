//! Where each player's area of interest is. It travels no faster than an entity may, unless a
//! teleport pays for it.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::Vec3;
use tickwire_room::{EntityId, Room, RoomError, SeatId, Time, Viewpoint};

use crate::member::Member;
use crate::refusal::Refusal;
use crate::travel::Place;
use crate::{Relay, Settings};

/// The longest that a view waits where it was for its entity to come within reach.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// The leader sees everything, and the others see around one of their entities, or where that last
/// was.
pub(crate) fn aim_viewpoints(
    room: &mut Room<Relay>,
    members: &mut BTreeMap<SeatId, Member>,
    leader: Option<SeatId>,
    settings: &Settings,
) -> Result<(), RoomError> {
    for (&seat, member) in members {
        let leads = leader == Some(seat);
        let viewpoint = member.move_view(room, settings, leads);
        room.set_viewpoint(
            seat,
            if leads {
                Viewpoint::Everywhere
            } else {
                viewpoint
            },
        )?;
    }
    Ok(())
}

/// An entity to look from.
#[derive(Clone, Copy)]
struct Eye {
    entity: EntityId,
    position: Vec3,
    /// When the view can have got there.
    reached_at: Time,
}

impl Eye {
    fn is_far(self, now: Time) -> bool {
        self.reached_at > now + MAX_WAIT
    }
}

impl Member {
    pub fn look_from(
        &mut self,
        entity: EntityId,
        room: &Room<Relay>,
        settings: &Settings,
        leads: bool,
    ) -> Result<(), Refusal> {
        let eye = self
            .eye_at(entity, room, settings)
            .ok_or(Refusal::NotOwner(entity))?;
        if eye.is_far(room.now()) && !leads {
            return Err(Refusal::Invalid(
                "that entity is further away than the sender can have travelled",
            ));
        }
        self.chosen_eye = Some(entity);
        Ok(())
    }

    /// When their view can have got to a place, at up to `speed`. The first that they look from can
    /// be anywhere.
    pub fn view_arrival(&self, position: Vec3, speed: Option<f32>) -> Time {
        self.view
            .zip(speed)
            .map_or(Time::ZERO, |(view, speed)| view.arrival(position, speed))
    }

    fn eye_at(&self, entity: EntityId, room: &Room<Relay>, settings: &Settings) -> Option<Eye> {
        let began_in_reach_at = *self.entities.get(&entity)?;
        let found = room.entity(entity)?;
        let position = found.transform().position;
        // The engine holds a speed-limited entity to its limit. Any other may be anywhere from one
        // tick to the next.
        let reached_at = match settings.speed_limit(found.kind()) {
            Some(_) => began_in_reach_at,
            None => self.view_arrival(position, settings.top_speed()),
        };
        Some(Eye {
            entity,
            position,
            reached_at,
        })
    }

    /// Follows the entity that they chose, while it stays within reach, or else their oldest.
    fn move_view(&mut self, room: &Room<Relay>, settings: &Settings, leads: bool) -> Viewpoint {
        let now = room.now();
        let chosen = self
            .chosen_eye
            .and_then(|entity| self.eye_at(entity, room, settings));
        let chosen = chosen.filter(|eye| leads || !eye.is_far(now));
        self.chosen_eye = chosen.map(|eye| eye.entity);
        let oldest = || self.eye_at(*self.entities.keys().next()?, room, settings);

        if let Some(eye) = chosen.or_else(oldest)
            && (leads || self.reaches(eye, now))
        {
            self.entities.insert(eye.entity, now);
            self.view = Some(Place {
                position: eye.position,
                at: now,
            });
            return Viewpoint::Entity(eye.entity);
        }
        self.view
            .map_or(Viewpoint::Nowhere, |view| Viewpoint::Point(view.position))
    }

    /// Spends a teleport on an eye that is too far to wait for.
    fn reaches(&mut self, eye: Eye, now: Time) -> bool {
        if eye.is_far(now) {
            self.pay_for_teleport(now).is_ok()
        } else {
            eye.reached_at <= now
        }
    }
}
