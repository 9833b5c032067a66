//! What all of a room's views read, worked out once at the end of a tick.

use tickwire_codec::WorkingSet;
use tickwire_codec::prediction::SetBody;

use super::copies::ReplicatedCopies;
use super::grid::Grid;
use super::sets;
use crate::setup::Blueprint;
use crate::state::{Entities, RoomState};

/// What a view reads of its room.
pub(crate) struct Scene<'a> {
    pub state: &'a RoomState,
    pub blueprint: &'a Blueprint,
    pub entities: &'a Entities,
    pub copies: &'a ReplicatedCopies,
    pub grid: &'a Grid,
    /// The near and far intervals of each kind, in ticks.
    pub intervals: &'a [[u64; 2]],
    /// Every predicted entity, in the order of their ids, in a tick that has a set.
    pub predicted: Option<&'a [SetBody]>,
    pub tick: u64,
}

/// The parts of a [`Scene`] that are derived from the room's state.
pub(super) struct SceneCache {
    copies: ReplicatedCopies,
    grid: Grid,
    intervals: Vec<[u64; 2]>,
    predicted: Option<Vec<SetBody>>,
}

impl SceneCache {
    pub fn new(blueprint: &Blueprint) -> Self {
        let tick_rate = blueprint.rules.tick_rate;
        let kinds = blueprint.kinds.iter();
        let intervals =
            kinds.map(|kind| [false, true].map(|far| kind.interest.interval_ticks(far, tick_rate)));
        Self {
            copies: ReplicatedCopies::default(),
            grid: Grid::default(),
            intervals: intervals.collect(),
            predicted: None,
        }
    }

    pub fn renew(&mut self, state: &RoomState) {
        self.copies.renew(&state.entities);
        self.grid.rebuild(&self.copies, &state.blueprint.kinds);
        self.predicted = sets::due_bodies(state);
    }

    pub fn note_working_set(&self, set: &mut WorkingSet) {
        self.copies.note_working_set(set);
        self.grid.note_working_set(set);
        set.add(&self.intervals[..]);
    }

    pub fn scene<'a>(&'a self, state: &'a RoomState) -> Scene<'a> {
        Scene {
            state,
            blueprint: &state.blueprint,
            entities: &state.entities,
            copies: &self.copies,
            grid: &self.grid,
            intervals: &self.intervals,
            predicted: self.predicted.as_deref(),
            tick: state.tick,
        }
    }
}
