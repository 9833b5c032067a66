//! Where entities really were: the room's at each tick, and a player's own at each of their frames.

use std::collections::{BTreeMap, VecDeque};

use glam::Vec3;
use tickwire_wire::{EntityId, Time};

struct Fix {
    at: Time,
    position: Vec3,
    /// It did not travel here from the fix before.
    jumped: bool,
}

#[derive(Default)]
struct Path {
    fixes: VecDeque<Fix>,
    teleports: u8,
}

#[derive(Default)]
pub(super) struct Truth {
    paths: BTreeMap<EntityId, Path>,
}

impl Truth {
    pub fn add(&mut self, entity: EntityId, at: Time, position: Vec3, jumped: bool) {
        let fixes = &mut self.paths.entry(entity).or_default().fixes;
        if fixes.back().is_none_or(|last| last.at < at) {
            fixes.push_back(Fix {
                at,
                position,
                jumped,
            });
        }
    }

    /// Whether the room has teleported an entity since this was last asked.
    pub fn teleported(&mut self, entity: EntityId, teleports: u8) -> bool {
        std::mem::replace(
            &mut self.paths.entry(entity).or_default().teleports,
            teleports,
        ) != teleports
    }

    /// The position and velocity at a time between two fixes.
    pub fn at(&self, entity: EntityId, time: Time) -> Option<(Vec3, Vec3)> {
        let fixes = &self.paths.get(&entity)?.fixes;
        let next = fixes.partition_point(|fix| fix.at <= time);
        let from = fixes.get(next.checked_sub(1)?)?;
        let to = fixes.get(next)?;
        let velocity = if to.jumped {
            Vec3::ZERO
        } else {
            (to.position - from.position) / to.at.seconds_since(from.at) as f32
        };
        Some((
            from.position + velocity * time.seconds_since(from.at) as f32,
            velocity,
        ))
    }

    pub fn forget_before(&mut self, time: Time) {
        self.paths.retain(|_, path| {
            path.fixes
                .drain(..path.fixes.partition_point(|fix| fix.at < time));
            !path.fixes.is_empty()
        });
    }
}
