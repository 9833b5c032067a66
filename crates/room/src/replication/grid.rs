//! The broad phase of interest: which entities might a player see?

use glam::{IVec3, Vec3};
use tickwire_codec::WorkingSet;
use tickwire_wire::{EntityId, Kind, SeatId};

use super::copies::ReplicatedCopies;
use crate::Audience;

const CELL_METRES: f32 = 15.0;
/// For each axis of a cell. Whatever lies beyond, some 15,000 km out, shares the outermost cells.
const CELL_BITS: u32 = 21;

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
    cell: u64,
}

/// Rebuilt at each tick, into the memory that it had.
#[derive(Default)]
pub(crate) struct Grid {
    /// By cell, so that the cells of one row lie side by side.
    placed: Vec<Placed>,
    /// The corners of the cells in use, which keep a search of a flat world flat.
    occupied: (IVec3, IVec3),
    widest_enter: f32,
    /// Those that only their audiences hide.
    unplaced: Vec<Found>,
    /// Apart from those, since most viewers need never look at them.
    for_owners: Vec<Found>,
    /// By owner.
    owned: Vec<(SeatId, Found)>,
}

impl Grid {
    pub fn rebuild(&mut self, entities: &ReplicatedCopies, kinds: &[Kind]) {
        self.placed.clear();
        self.unplaced.clear();
        self.for_owners.clear();
        self.owned.clear();
        self.occupied = (IVec3::MAX, IVec3::MIN);
        self.widest_enter = 0.0;
        for (index, entity) in entities.iter() {
            let found = Found {
                id: entity.id,
                index,
            };
            self.owned
                .extend(entity.control.owner.map(|owner| (owner, found)));
            if entity.audience == Audience::Nearby {
                let enter = kinds[usize::from(entity.kind)].interest.enter;
                self.place(found, entity.position, enter);
            } else if entity.audience == Audience::Owner {
                self.for_owners.push(found);
            } else {
                self.unplaced.push(found);
            }
        }
        self.placed.sort_unstable_by_key(|placed| placed.cell);
        self.owned
            .sort_unstable_by_key(|(owner, found)| (*owner, found.id));
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.placed[..]);
        set.add(&self.unplaced[..]);
        set.add(&self.owned[..]);
    }

    /// What a player may see at any distance.
    pub fn unplaced_for(&self, seat: SeatId) -> impl Iterator<Item = Found> {
        let owned = self.owned[self.owned.partition_point(|(owner, _)| *owner < seat)..].iter();
        let owned = owned
            .take_while(move |(owner, _)| *owner == seat)
            .map(|(_, found)| *found);
        owned.chain(self.unplaced.iter().copied())
    }

    /// Every entity that is for its owner alone.
    pub fn for_owners(&self) -> impl Iterator<Item = Found> {
        self.for_owners.iter().copied()
    }

    /// Every entity that distance can hide.
    pub fn all_placed(&self) -> impl Iterator<Item = Found> {
        self.placed.iter().map(|placed| placed.found)
    }

    /// Visits the entities that are within their own kind's `enter` of a point, and are not
    /// `known`.
    pub fn visit_near(&self, point: Vec3, known: &Marks, mut visit: impl FnMut(Found)) {
        if self.placed.is_empty() {
            return;
        }
        let mut consider = |placed: &Placed| {
            // Either test alone is a toss-up for the processor's branch predictor, and both
            // together seldom pass.
            if (placed.position.distance_squared(point) <= placed.enter_squared)
                & !known.has(placed.found.index)
            {
                visit(placed.found);
            }
        };
        let low = cell_of(point - self.widest_enter).max(self.occupied.0);
        let high = cell_of(point + self.widest_enter).min(self.occupied.1);
        let cells = (high.as_dvec3() - low.as_dvec3() + 1.0)
            .max(glam::DVec3::ZERO)
            .element_product();
        if cells >= self.placed.len() as f64 {
            return self.placed.iter().for_each(consider);
        }
        for z in low.z..=high.z {
            for y in low.y..=high.y {
                let [first, last] = [low.x, high.x].map(|x| key_of(IVec3::new(x, y, z)));
                let row = &self.placed[self.placed.partition_point(|placed| placed.cell < first)..];
                row.iter()
                    .take_while(|placed| placed.cell <= last)
                    .for_each(&mut consider);
            }
        }
    }

    fn place(&mut self, found: Found, position: Vec3, enter: f32) {
        let cell = cell_of(position);
        self.placed.push(Placed {
            found,
            position,
            enter_squared: enter * enter,
            cell: key_of(cell),
        });
        self.occupied = (self.occupied.0.min(cell), self.occupied.1.max(cell));
        self.widest_enter = self.widest_enter.max(enter);
    }
}

/// A set of entities, by index, that seldom takes any time to empty. A room's views use one in
/// turn.
#[derive(Default)]
pub(crate) struct Marks {
    marked_in: Vec<u8>,
    turn: u8,
}

impl Marks {
    pub fn clear(&mut self, entities: &ReplicatedCopies) {
        self.marked_in.resize(entities.indices_in_use(), 0);
        if self.turn == u8::MAX {
            self.marked_in.fill(0);
        }
        self.turn = self.turn % u8::MAX + 1;
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.marked_in[..]);
    }

    #[inline]
    pub fn insert(&mut self, index: u32) {
        self.marked_in[index as usize] = self.turn;
    }

    #[inline]
    pub fn has(&self, index: u32) -> bool {
        self.marked_in[index as usize] == self.turn
    }
}

/// Counted from the corner of the space that cells cover.
fn cell_of(position: Vec3) -> IVec3 {
    let middle = (1 << (CELL_BITS - 1)) as f32;
    ((position / CELL_METRES).floor() + middle)
        .clamp(Vec3::ZERO, Vec3::splat(2.0 * middle - 1.0))
        .as_ivec3()
}

fn key_of(cell: IVec3) -> u64 {
    [cell.z, cell.y, cell.x]
        .into_iter()
        .fold(0, |key, axis| key << CELL_BITS | axis as u64)
}
