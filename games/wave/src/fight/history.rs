//! Where the water has lately been, for judging what clients say about it.

use std::collections::VecDeque;

use glam::IVec2;
use tickwire_room::{SimulatedId, Step};

use crate::rule::{Flow, Place, touches};

/// A segment that was in the open.
#[derive(Clone, Copy)]
struct Water {
    wave: SimulatedId,
    segment: u32,
    position: IVec2,
}

#[derive(Clone, Default)]
pub(super) struct History {
    /// The ticks at which any wave took a step, oldest first.
    frames: VecDeque<(u64, Vec<Water>)>,
    /// The ticks at which a crystal or the speed changed, or will.
    changes: VecDeque<u64>,
}

impl History {
    pub fn record(&mut self, step: Step, flow: &Flow) {
        let open = flow.segments().iter().zip(0..).filter(|(segment, _)| segment.place == Place::Open);
        let water =
            open.map(|(segment, index)| Water { wave: step.object, segment: index, position: segment.position });
        match self.frames.back_mut() {
            Some((tick, frame)) if *tick == step.tick => frame.extend(water),
            _ => self.frames.push_back((step.tick, water.collect())),
        }
    }

    pub fn record_change(&mut self, tick: u64) {
        if self.changes.back() != Some(&tick) {
            self.changes.push_back(tick);
        }
    }

    pub fn forget_before(&mut self, oldest: u64) {
        while self.frames.pop_front_if(|(tick, _)| *tick < oldest).is_some() {}
        while self.changes.pop_front_if(|tick| *tick < oldest).is_some() {}
    }

    /// Where a segment was, if it was in the open.
    pub fn position(&self, step: Step, segment: u32) -> Option<IVec2> {
        let found = self.at(step.tick).iter().find(|water| (water.wave, water.segment) == (step.object, segment));
        found.map(|water| water.position)
    }

    /// Whether any water, widened by `margin`, touched a character who stood at `feet`.
    pub fn touched(&self, tick: u64, feet: IVec2, margin: i32) -> bool {
        self.at(tick).iter().any(|water| touches(water.position, feet, margin))
    }

    /// The ticks since the earliest change among the `window` ticks up to `tick`. A client may have been that long
    /// without hearing of it.
    pub fn ticks_in_doubt(&self, tick: u64, window: u64) -> Option<u64> {
        self.changes.iter().filter_map(|&changed| tick.checked_sub(changed)).find(|&since| since <= window)
    }

    fn at(&self, tick: u64) -> &[Water] {
        self.frames.binary_search_by_key(&tick, |(tick, _)| *tick).map_or(&[], |index| &self.frames[index].1)
    }
}
