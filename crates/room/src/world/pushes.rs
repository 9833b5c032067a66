//! Moving an entity that its owner is moving too, as a conveyor does.
//!
//! A correction makes the room ignore the reports that are on their way, so one in every tick would hold an owner
//! still. A push is a numbered offset instead. The room adds it to each report until the owner says that they have.

use std::collections::VecDeque;
use std::time::Duration;

use glam::Vec3;
use tickwire_proto::room_message;
use tickwire_wire::snapshot::{Layout, Motion};
use tickwire_wire::{EntityId, Push, Time, Transform};

use super::World;
use super::moves::{MAX_REPORT_AGE, Report, Way};
use crate::RoomError;

/// When full, the next push is a correction. It is less than half of what a correction's number counts to.
const MAX_PENDING: usize = 100;
/// Others draw an entity by dates that must rise.
const INSTANT: Duration = Duration::from_micros(100);

/// An entity's pushes since its last correction.
pub(crate) struct Pushes {
    /// Those that its owner has yet to apply, oldest first.
    pending: VecDeque<Push>,
    began_at: Time,
    /// The date of its owner's last move. Pushes carry its motion's date on from that.
    pub reported_at: Time,
}

impl Pushes {
    /// Whether a report that is this many numbers behind the entity's only lacks pushes.
    pub fn explain(&self, behind: u8) -> bool {
        usize::from(behind) <= self.pending.len()
    }

    /// The part of the entity's velocity that its owner is not moving it by yet.
    pub fn pending_velocity(&self) -> Vec3 {
        self.pending.iter().map(Push::velocity).sum()
    }

    /// Notes an accepted move, and gives the date by which others draw it.
    pub fn handle_move(&mut self, at: Time, last: &Motion) -> Time {
        self.reported_at = at;
        at.max(last.at + INSTANT)
    }

    fn add_to(&self, motion: &mut Motion, layout: &Layout) -> Option<()> {
        let pushed = self.pending.iter().fold(layout.restore(&motion.pose), |transform, push| push.apply(transform));
        motion.pose = layout.quantise(&pushed).ok()?;
        Some(())
    }
}

impl World {
    /// Pushes an entity to a transform. It returns false if that takes a correction.
    pub(super) fn push(&mut self, id: EntityId, transform: Transform) -> Result<bool, RoomError> {
        let now = self.now();
        let body = self.entities.require(id)?;
        let Some(owner) = body.control.owner.and_then(|owner| self.seats.present_mut(owner)) else { return Ok(false) };
        let kind = &self.blueprint.kinds[usize::from(body.kind)];
        let is_jump = body.transform.position.distance(transform.position) > kind.drawing.snap_distance;
        let is_full = body.pushes.as_ref().is_some_and(|pushes| pushes.pending.len() == MAX_PENDING);
        if is_jump || is_full || !owner.connected {
            return Ok(false);
        }
        let pose = self.blueprint.layouts[usize::from(body.kind)].quantise(&transform)?;
        let push = Push::between(&body.transform, &transform, kind);
        if push == Push::default() {
            body.transform = transform;
            return Ok(true);
        }
        let first = || Box::new(Pushes { pending: VecDeque::new(), began_at: now, reported_at: body.motion.at });
        body.pushes.get_or_insert_with(first).pending.push_back(push);
        body.control.correction = body.control.correction.wrapping_add(1);
        owner.link.send(room_message::Kind::Push(push.to_message(id, body.control.correction)));

        // It is dated as a report that arrived now would be, so that pushes and moves make one timeline.
        let at = (now - owner.link.channel.round_trip() / 2).max(body.motion.at + INSTANT);
        body.set_motion(transform, Motion { pose, at, ..body.motion });
        Ok(true)
    }

    /// A report with the pushes added that its owner had yet to apply, or `None` if it is to be ignored.
    pub fn with_pushes(&mut self, mut report: Report) -> Option<Report> {
        let now = self.now();
        let body = self.entities.require(report.identity.id).ok()?;
        let is_owners = body.control.owner == Some(report.seat) && body.kind == report.identity.kind;
        let (Some(pushes), Way::Path(points)) = (body.pushes.as_mut().filter(|_| is_owners), &mut report.way) else {
            return Some(report);
        };
        let behind = body.control.correction.wrapping_sub(report.motion.epoch);
        if !pushes.explain(behind) {
            // By now it is no report from before the last correction: its owner has lost count.
            if now > pushes.began_at + MAX_REPORT_AGE {
                body.correct(None, now);
            }
            return None;
        }
        pushes.pending.drain(..pushes.pending.len() - usize::from(behind));
        let layout = &self.blueprint.layouts[usize::from(body.kind)];
        points.iter_mut().chain([&mut report.motion]).try_for_each(|motion| pushes.add_to(motion, layout))?;
        Some(report)
    }
}
