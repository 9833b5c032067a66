//! From the moves that owners report to entities that have moved, or have been put back.
//!
//! A report goes through [`with_pushes`] and [`attempted_move`], then the game's own
//! [`check_move`](crate::Game::check_move), and then [`judge_move`], which holds it to its limits.

mod limits;
mod steps;

use std::collections::VecDeque;
use std::time::Duration;

pub use limits::MoveLimits;
pub(crate) use limits::MoveValidator;
use tickwire_codec::snapshot::{MAX_STEP, Motion};
use tickwire_wire::MoveRefusal;

use crate::arrival::{Arrival, Report, Way};
use crate::state::RoomState;
use crate::{Move, Passage};

/// How far ahead of its arrival a timestamp may be, for the error of a synced clock.
const CLOCK_TOLERANCE: Duration = Duration::from_millis(25);
/// A report older than its owner's round trip and this is ignored, so that nobody can play in the
/// past.
const LATENESS_TOLERANCE: Duration = Duration::from_millis(250);
const MAX_ROUND_TRIP: Duration = Duration::from_secs(1);
/// The oldest that an accepted report can be.
pub(crate) const MAX_REPORT_AGE: Duration = MAX_ROUND_TRIP.saturating_add(LATENESS_TOLERANCE);

/// A report with the pushes added that its owner had yet to apply, or `None` if it is to be
/// ignored.
pub(crate) fn with_pushes(state: &mut RoomState, mut report: Report) -> Option<Report> {
    let now = state.now();
    let body = state.entities.require(report.identity.id).ok()?;
    let is_owners = body.reporter() == Some(report.seat) && body.kind == report.identity.kind;
    let (Some(pushes), Way::Path(points)) =
        (body.pushes.as_mut().filter(|_| is_owners), &mut report.way)
    else {
        return Some(report);
    };
    let behind = body.control.correction.wrapping_sub(report.motion.epoch);
    if !pushes.explain(behind) {
        // By now it is no report from before the last correction: its owner has lost count.
        if now > pushes.began_at() + MAX_REPORT_AGE {
            body.correct(None, now);
        }
        return None;
    }
    pushes.acknowledge(behind);
    let layout = &state.blueprint.layouts[usize::from(body.kind)];
    points
        .iter_mut()
        .chain([&mut report.motion])
        .try_for_each(|motion| pushes.add_to(motion, layout))?;
    Some(report)
}

/// The move that a report stands for, or `None` if it is to be ignored or has gone back into
/// `arrivals` as steps.
pub(crate) fn attempted_move(
    state: &mut RoomState,
    report: &Report,
    round_trip: Duration,
    arrivals: &mut VecDeque<Arrival>,
) -> Option<Move> {
    let Report {
        seat,
        identity,
        motion,
        arrived_at,
        ..
    } = *report;
    state.players.present(seat)?;
    let round_trip = round_trip.min(MAX_ROUND_TRIP);
    let body = state.entities.require(identity.id).ok()?;
    let is_owners = body.reporter() == Some(seat) && body.kind == identity.kind;
    if !is_owners || !body.is_current(motion.epoch) {
        return None;
    }
    let placed_at = body.validator.as_ref()?.placed_at;
    let from_at = placed_at.unwrap_or_default().max(body.reported_at());
    let precedes_placing = placed_at.is_some() && motion.at < from_at;
    if motion.at == from_at || precedes_placing {
        // Rounding can leave a pushed pose a step from the one that its owner has.
        if motion.resting && (motion.pose == body.motion.pose || body.pushes.is_some()) {
            body.come_to_rest();
        }
        return None;
    }
    let kind = &state.blueprint.kinds[usize::from(body.kind)];
    // Its client does not repeat a path that has arrived, so to ignore one would leave a gap.
    let max_age = if kind.continuous {
        MAX_REPORT_AGE
    } else {
        round_trip + LATENESS_TOLERANCE
    };
    let earliest = arrived_at - max_age;
    let is_step = matches!(report.way, Way::Step { .. });
    let at = match motion.at < earliest {
        true if is_step => motion.at,
        // A late report of rest is still true later, and must count: no other will follow it.
        true if motion.resting => earliest.max(from_at.plus_seconds(1e-4)),
        true if motion.at > from_at || body.motion.resting => return None,
        _ => motion.at,
    };
    let layout = &state.blueprint.layouts[usize::from(body.kind)];
    let is_long = at > from_at + MAX_STEP && at <= arrived_at + CLOCK_TOLERANCE;
    let from_at = match &report.way {
        Way::Path(points) if kind.continuous && (is_long || at != motion.at) => {
            let end = Motion { at, ..motion };
            for step in steps::between(kind, layout, body.transform, from_at, points, end)
                .into_iter()
                .rev()
            {
                let way = Way::Step {
                    not_before: step.not_before,
                };
                arrivals.push_front(Arrival::Report(Report {
                    motion: step.motion,
                    way,
                    ..*report
                }));
            }
            return None;
        }
        Way::Path(_) => from_at,
        Way::Step { not_before } => from_at.max(*not_before),
    };
    let to = layout.restore(&motion.pose);
    Some(Move {
        seat,
        entity: body.id,
        from: body.transform,
        from_at,
        to,
        at,
    })
}

/// Applies a move, or puts the entity back.
pub(crate) fn judge_move(
    state: &mut RoomState,
    report: &Report,
    attempt: &Move,
    passage: Passage,
) -> Result<(), MoveRefusal> {
    let now = state.now();
    let Ok(body) = state.entities.require(attempt.entity) else {
        return Ok(());
    };
    let kind = usize::from(body.kind);
    let verdict =
        if attempt.at < attempt.from_at || attempt.at > report.arrived_at + CLOCK_TOLERANCE {
            Err(MoveRefusal::Timestamp)
        } else {
            let unapplied = body
                .pushes
                .as_ref()
                .map(|pushes| pushes.pending_velocity())
                .unwrap_or_default();
            let mut as_made = *attempt;
            as_made.from.velocity -= unapplied;
            as_made.to.velocity -= unapplied;
            let validator = body.validator.get_or_insert_default();
            validator.judge(
                &state.blueprint.kinds[kind],
                &as_made,
                report.motion.at,
                passage,
            )
        };
    let Err(refusal) = verdict else {
        let at = body.pushes.as_mut().map_or(attempt.at, |pushes| {
            pushes.handle_move(attempt.at, &body.motion)
        });
        body.set_motion(
            attempt.to,
            Motion {
                at,
                epoch: body.motion.epoch,
                ..report.motion
            },
        );
        return Ok(());
    };
    // Put back at rest, since going on at the same velocity would often be refused again.
    let stopped = body.transform.stopped();
    if let Ok(pose) = state.blueprint.layouts[kind].quantise(&stopped) {
        body.set_motion(
            stopped,
            Motion {
                pose,
                at: now.max(body.motion.at),
                resting: true,
                ..body.motion
            },
        );
    }
    body.correct(Some(refusal), now);
    if let Some(player) = state.players.get_mut(attempt.seat) {
        player.refused_moves = player.refused_moves.saturating_add(1);
    }
    Err(refusal)
}
