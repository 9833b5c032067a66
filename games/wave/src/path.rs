//! A client's record of where its character was at each tick, until it is sent.

use std::collections::VecDeque;

use glam::IVec2;

use crate::messages::Path;

#[derive(Default)]
pub(crate) struct UnsentPath {
    /// One for each tick, oldest first.
    points: VecDeque<(u64, IVec2)>,
}

impl UnsentPath {
    /// How many ticks it holds.
    pub fn ticks(&self) -> u64 {
        self.points.len() as u64
    }

    pub fn push(&mut self, tick: u64, feet: IVec2) {
        self.points.push_back((tick, feet));
    }

    pub fn forget_before(&mut self, oldest: u64) {
        while self
            .points
            .pop_front_if(|(tick, _)| *tick < oldest)
            .is_some()
        {}
    }

    /// Takes out the part up to a tick.
    pub fn take_until(&mut self, last_tick: u64) -> Path {
        let count = self.points.partition_point(|(tick, _)| *tick <= last_tick);
        Path::new(last_tick, self.points.drain(..count).map(|(_, feet)| feet))
    }
}
