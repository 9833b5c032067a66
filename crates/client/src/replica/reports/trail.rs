//! Where a continuous entity has been since the last report that the room is known to have.

use std::collections::VecDeque;

use tickwire_codec::Push;
use tickwire_codec::packet::Acks;
use tickwire_codec::snapshot::{Layout, MAX_PATH_POINTS, MAX_STEP, Motion};
use tickwire_wire::Time;

/// When full, the oldest is forgotten. No more packets than this are ever unacknowledged.
const MAX_IN_FLIGHT: usize = 128;

#[derive(Default)]
pub(super) struct Trail {
    /// Oldest first, and as few as keep each step short. When full, the oldest goes.
    points: Vec<Motion>,
    last: Option<Motion>,
    /// The newest report that is known to have arrived.
    arrived_at: Time,
    /// Packets on their way, and the date of the report in each.
    in_flight: VecDeque<(u64, Time)>,
}

impl Trail {
    /// Notes where the entity is, even if it has not moved: the room must learn when it set off
    /// again.
    pub fn handle_report(&mut self, next: Motion) {
        let Some(last) = self.last.replace(next) else {
            return;
        };
        let newest_at = self.points.last().map_or(self.arrived_at, |point| point.at);
        if last.epoch != next.epoch || next.at < last.at {
            self.points.clear();
        } else if next.at.since(newest_at) > MAX_STEP
            && last.at > newest_at
            && !self.is_waiting(&last, &next)
        {
            if self.points.len() == MAX_PATH_POINTS {
                self.points.remove(0);
            }
            self.points.push(last);
        }
    }

    /// Whether it stays where the newest point has it, so that no other is needed until it leaves.
    fn is_waiting(&self, last: &Motion, next: &Motion) -> bool {
        next.pose == last.pose
            && self
                .points
                .last()
                .is_some_and(|point| point.pose == last.pose)
    }

    /// Moves the points along with the entity, which is now at this correction number.
    pub fn handle_push(&mut self, push: &Push, layout: &Layout, correction: u8) {
        for point in self.points.iter_mut().chain(&mut self.last) {
            point.pose = layout
                .quantise(&push.apply(layout.restore(&point.pose)))
                .unwrap_or(point.pose);
            point.epoch = correction;
        }
    }

    pub fn handle_sent(&mut self, packet: u64, dated: Time) {
        if self.in_flight.len() == MAX_IN_FLIGHT {
            self.in_flight.pop_front();
        }
        self.in_flight.push_back((packet, dated));
    }

    pub fn handle_acks(&mut self, acks: &Acks) {
        while let Some((packet, dated)) = self
            .in_flight
            .pop_front_if(|(packet, _)| acks.fate(*packet).is_some())
        {
            if acks.fate(packet) == Some(true) {
                self.arrived_at = dated;
            }
        }
        self.points.retain(|point| point.at > self.arrived_at);
    }

    /// The points before an instant.
    pub fn points_before(&self, end: Time) -> &[Motion] {
        &self.points[..self.points.partition_point(|point| point.at < end)]
    }
}
