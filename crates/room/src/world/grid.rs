//! The broad phase of interest: which entities might a player see?

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;
use tickwire_wire::{EntityId, Kind, SeatId, Visibility};

use super::entities::Entities;

const CELL_METRES: f32 = 15.0;

/// An entity and its index in the store.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub id: EntityId,
    pub index: u32,
}

struct Placed {
    found: Found,
    position: Vec3,
    enter_squared: f32,
    /// The entity before it in the same cell.
    previous: Option<u32>,
}

/// Rebuilt at each tick, into the memory that it had.
#[derive(Default)]
pub(crate) struct Grid {
    placed: Vec<Placed>,
    last_in_cell: FxHashMap<IVec3, u32>,
    /// The corners of the cells in use, which keep a search of a flat world flat.
    occupied: (IVec3, IVec3),
    widest_enter: f32,
    seen_by_all: Vec<Found>,
    /// By owner.
    owned: Vec<(SeatId, Found)>,
}

impl Grid {
    pub fn rebuild(&mut self, entities: &Entities, kinds: &[Kind]) {
        self.placed.clear();
        self.last_in_cell.clear();
        self.seen_by_all.clear();
        self.owned.clear();
        (self.occupied, self.widest_enter) = ((IVec3::MAX, IVec3::MIN), 0.0);
        for (index, body) in entities.iter() {
            let found = Found { id: body.id, index };
            self.owned.extend(body.control.owner.map(|owner| (owner, found)));
            let interest = &kinds[usize::from(body.kind)].interest;
            match interest.visibility {
                Visibility::Everyone => self.seen_by_all.push(found),
                Visibility::Nearby => self.place(found, body.transform.position, interest.enter),
                _ => {}
            }
        }
        self.owned.sort_unstable_by_key(|(owner, found)| (*owner, found.id));
    }

    /// What a player sees at any distance.
    pub fn always_seen_by(&self, seat: SeatId) -> impl Iterator<Item = Found> {
        let owned = self.owned[self.owned.partition_point(|(owner, _)| *owner < seat)..].iter();
        let owned = owned.take_while(move |(owner, _)| *owner == seat).map(|(_, found)| *found);
        owned.chain(self.seen_by_all.iter().copied())
    }

    /// Every entity that distance can hide.
    pub fn all_placed(&self) -> impl Iterator<Item = Found> {
        self.placed.iter().map(|placed| placed.found)
    }

    /// Visits the entities that are within their own kind's `enter` of a point.
    pub fn visit_near(&self, point: Vec3, mut visit: impl FnMut(Found)) {
        let mut consider = |placed: &Placed| {
            if placed.position.distance_squared(point) <= placed.enter_squared {
                visit(placed.found);
            }
        };
        let low = cell_of(point - self.widest_enter).max(self.occupied.0);
        let high = cell_of(point + self.widest_enter).min(self.occupied.1);
        let cells = (high.as_dvec3() - low.as_dvec3() + 1.0).max(glam::DVec3::ZERO).element_product();
        if cells >= self.placed.len() as f64 {
            return self.placed.iter().for_each(consider);
        }
        for z in low.z..=high.z {
            for y in low.y..=high.y {
                for x in low.x..=high.x {
                    let mut next = self.last_in_cell.get(&IVec3::new(x, y, z)).copied();
                    while let Some(placed) = next.map(|index| &self.placed[index as usize]) {
                        consider(placed);
                        next = placed.previous;
                    }
                }
            }
        }
    }

    fn place(&mut self, found: Found, position: Vec3, enter: f32) {
        let cell = cell_of(position);
        let previous = self.last_in_cell.insert(cell, self.placed.len() as u32);
        self.placed.push(Placed { found, position, enter_squared: enter * enter, previous });
        self.occupied = (self.occupied.0.min(cell), self.occupied.1.max(cell));
        self.widest_enter = self.widest_enter.max(enter);
    }
}

fn cell_of(position: Vec3) -> IVec3 {
    (position / CELL_METRES).floor().as_ivec3()
}
