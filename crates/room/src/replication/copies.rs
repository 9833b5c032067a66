//! What views need of each entity, copied out once at the end of a tick.
//!
//! Every view reads each entity that it sees, in no order. These copies fit in a cache that whole
//! entities would not.

use glam::Vec3;
use tickwire_codec::snapshot::{Control, Motion, Versions};
use tickwire_codec::{WorkingSet, prefetch};
use tickwire_wire::{EntityId, SeatId};

use crate::Audience;
use crate::state::{Body, Entities};

/// This many stay in the nearest cache from one view to the next.
const FEW: usize = 32;

/// One cache line decides what is sent, and the other is what is sent.
#[repr(C, align(64))]
pub(crate) struct ReplicatedCopy {
    pub id: EntityId,
    pub kind: u8,
    pub audience: Audience,
    pub position: Vec3,
    pub control: Control,
    /// For other players, and for its owner.
    versions: [Versions; 2],
    pub motion: Motion,
}

impl ReplicatedCopy {
    fn of(body: &Body) -> Self {
        let Body {
            id,
            kind,
            audience,
            control,
            motion,
            ..
        } = *body;
        Self {
            id,
            kind,
            audience,
            position: body.transform.position,
            control,
            versions: body.versions(),
            motion,
        }
    }

    #[inline]
    pub fn versions_for(&self, seat: SeatId) -> Versions {
        self.versions[usize::from(self.control.owner == Some(seat))]
    }
}

/// At the same indices as their entities.
#[derive(Default)]
pub(crate) struct ReplicatedCopies(Vec<Option<ReplicatedCopy>>);

impl ReplicatedCopies {
    pub fn renew(&mut self, entities: &Entities) {
        self.0.clear();
        self.0
            .extend(entities.by_index().map(|body| body.map(ReplicatedCopy::of)));
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.0[..]);
    }

    /// Every index is below this.
    pub fn indices_in_use(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &ReplicatedCopy)> {
        (0..)
            .zip(&self.0)
            .filter_map(|(index, copy)| Some((index, copy.as_ref()?)))
    }

    /// Starts fetching these, which a view's own loops would wait for one by one.
    pub fn prefetch(&self, indices: impl Iterator<Item = u32>) {
        if self.0.len() <= FEW {
            return;
        }
        let copies = indices.filter_map(|index| self.0.get(index as usize));
        copies.for_each(prefetch);
    }

    /// The entity at an index, if it is still that one.
    #[inline]
    pub fn at(&self, index: u32, id: EntityId) -> Option<&ReplicatedCopy> {
        self.0
            .get(index as usize)?
            .as_ref()
            .filter(|copy| copy.id == id)
    }
}
