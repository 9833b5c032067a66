//! The samples of one entity that a receiver keeps, since any of them may be named as a baseline.

use super::KEPT_SAMPLES;
use super::sample::{Axis, Head, Sample};
use crate::WorkingSet;

/// Samples kept from before the newest baseline, for packets that it has overtaken.
const KEPT_BEFORE_BASELINE: usize = 6;

/// By packet, oldest first. It is short, so it moves down rather than round a ring, and stays in
/// the same few cache lines.
#[derive(Default)]
pub(super) struct History {
    heads: Vec<(u64, Head)>,
    /// A row for each head.
    axes: Vec<Axis>,
    row_width: usize,
}

impl History {
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add(&self.heads[..]);
        set.add(&self.axes[..]);
    }

    /// The index of the newest sample whose packet passes a test.
    #[inline]
    pub fn find(&self, test: impl Fn(u64) -> bool) -> Option<usize> {
        self.heads.iter().rposition(|(packet, _)| test(*packet))
    }

    #[inline]
    pub fn get(&self, index: usize) -> Sample<'_> {
        Sample {
            head: &self.heads[index].1,
            axes: &self.axes[index * self.row_width..][..self.row_width],
        }
    }

    /// Adds a sample that was coded against the one at `baseline_index`. Until the history is
    /// cleared, all must be of one kind.
    pub fn insert(&mut self, packet: u64, sample: Sample<'_>, baseline_index: usize) {
        self.row_width = sample.axes.len();
        self.drop_oldest(baseline_index.saturating_sub(KEPT_BEFORE_BASELINE));
        let index = self
            .find(|kept| kept < packet)
            .map_or(0, |earlier| earlier + 1);
        let overtakers = self.heads.len() - index;
        self.heads.insert(index, (packet, *sample.head));
        self.axes.extend_from_slice(sample.axes);
        if overtakers > 0 {
            self.axes[index * self.row_width..].rotate_right(self.row_width);
        }
        if self.heads.len() >= KEPT_SAMPLES {
            self.drop_oldest(1);
        }
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.axes.clear();
    }

    fn drop_oldest(&mut self, count: usize) {
        self.heads.drain(..count);
        self.axes.drain(..count * self.row_width);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of its axes holds its packet's number.
    fn insert(history: &mut History, packet: u64, baseline_index: usize) {
        let sample = Sample {
            head: &Head::default(),
            axes: &[Axis::first(packet as i32); 3],
        };
        history.insert(packet, sample, baseline_index);
    }

    fn packets(history: &History) -> Vec<u64> {
        let packets = history.heads.iter().map(|(packet, _)| *packet);
        for (index, packet) in packets.clone().enumerate() {
            assert_eq!(history.get(index).motion().pose.0[..3], [packet as i32; 3]);
        }
        packets.collect()
    }

    #[test]
    fn a_sample_that_was_overtaken_takes_its_place_with_its_own_axes() {
        let mut history = History::default();
        for packet in [2, 5, 4, 1, 6, 3] {
            insert(&mut history, packet, 0);
        }
        assert_eq!(packets(&history), [1, 2, 3, 4, 5, 6]);
    }

    #[test]
    fn it_forgets_what_is_long_before_a_baseline_and_stays_bounded_without_one() {
        let mut history = History::default();
        (1..=100).for_each(|packet| insert(&mut history, packet, 0));
        assert_eq!(packets(&history), Vec::from_iter(70..=100));
        let baseline = history.find(|packet| packet == 99).unwrap();
        insert(&mut history, 101, baseline);
        assert_eq!(packets(&history), Vec::from_iter(93..=101));
    }
}
