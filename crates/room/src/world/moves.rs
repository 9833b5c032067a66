//! Judging the moves that owners report.
//!
//! Allowances accrue with the owner's timestamps, which may not pass the server's clock. So sending more often gains
//! nothing, and a burst after a stall is not punished.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use tickwire_wire::snapshot::{Identity, Motion};
use tickwire_wire::{Kind, MoveRefusal, SeatId, Time};

use super::World;
use crate::{Move, Passage};

/// How far ahead of its arrival a timestamp may be, for the error of a synced clock.
const CLOCK_TOLERANCE: Duration = Duration::from_millis(25);
/// A report older than its owner's round trip and this is ignored, so that nobody can play in the past.
const LATENESS_TOLERANCE: Duration = Duration::from_millis(250);
const MAX_ROUND_TRIP: Duration = Duration::from_secs(1);
/// The longest silence that earns allowance.
const MAX_GAP: Duration = Duration::from_secs(5);
/// How many seconds' worth of a limit can be saved up. It covers a synced clock that is being steered.
const SLACK_SECONDS: f32 = 0.075;
const TOLERANCE: f32 = 1.01;
/// When full, the oldest grant goes.
const MAX_GRANTS: usize = 8;

/// Limits on how an owner moves an entity. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MoveLimits {
    /// In metres a second.
    pub speed: Option<f32>,
    /// In metres a second, each second. It applies to kinds whose velocities travel.
    pub acceleration: Option<f32>,
}

/// A move as it arrived.
pub(crate) struct Report {
    pub seat: SeatId,
    pub identity: Identity,
    pub motion: Motion,
    pub arrived_at: Time,
}

/// What is remembered about one entity's moves.
#[derive(Default)]
pub(crate) struct Referee {
    /// When the server last put the entity somewhere, until a move is accepted.
    placed_at: Option<Time>,
    /// How far past its limits the entity has lately gone, in metres and in metres a second.
    excess_distance: f32,
    excess_velocity: f32,
    /// The highest speed that it has claimed since it last had no excess distance.
    speed_in_excess: f32,
    grants: VecDeque<(MoveLimits, Range<Time>)>,
}

impl Referee {
    pub fn restart(&mut self, now: Time) {
        (self.placed_at, self.excess_distance, self.excess_velocity) = (Some(now), 0.0, 0.0);
    }

    pub fn grant(&mut self, limits: MoveLimits, during: Range<Time>) {
        self.grants.truncate(MAX_GRANTS - 1);
        self.grants.push_front((limits, during));
    }

    fn judge(&mut self, kind: &Kind, attempt: &Move, passage: Passage) -> Result<(), MoveRefusal> {
        let straight = attempt.from.position.distance(attempt.to.position);
        let distance = match passage {
            Passage::Straight => straight,
            Passage::Path(length) | Passage::Bump(length) => length.max(straight),
            Passage::Blocked => return Err(MoveRefusal::Blocked),
        };
        let span = attempt.from_at.max(attempt.at - MAX_GAP)..attempt.at;
        let seconds = span.end.seconds_since(span.start) as f32;
        let rounding = 2.0 * kind.precision;
        let (from_speed, speed) = (attempt.from.velocity.length(), attempt.to.velocity.length());
        let max_speed = self.over(&span, |limits| limits.speed, kind);
        let max_acceleration = self.over(&span, |limits| limits.acceleration.filter(|_| kind.velocities), kind);

        // Positions must also agree with the velocities claimed for them.
        let fastest = from_speed.max(speed);
        let claimed = if matches!(passage, Passage::Bump(_)) { fastest } else { from_speed.midpoint(speed) };
        let reach = max_speed.total.min((claimed + max_acceleration.total / 4.0) * seconds) * TOLERANCE;
        self.speed_in_excess = if self.excess_distance > 0.0 { self.speed_in_excess.max(fastest) } else { fastest };
        self.excess_distance = (self.excess_distance + distance - reach).max(0.0);
        // An error of timing is worth less distance to what is known to be slow. Half stays, for being pushed about.
        let slack_speed = match (max_speed.peak.is_finite(), max_acceleration.peak.is_finite()) {
            (true, true) => self.speed_in_excess.max(max_speed.peak / 2.0).min(max_speed.peak),
            (true, false) => max_speed.peak,
            (false, _) => self.speed_in_excess,
        };
        let too_far = self.excess_distance > slack_speed * SLACK_SECONDS + rounding;
        if too_far || speed > max_speed.peak * TOLERANCE + rounding {
            return Err(MoveRefusal::Speed);
        }
        let change = match passage {
            Passage::Bump(_) => (speed - from_speed).max(0.0),
            _ => attempt.from.velocity.distance(attempt.to.velocity),
        };
        self.excess_velocity = (self.excess_velocity + change - max_acceleration.total * TOLERANCE).max(0.0);
        if self.excess_velocity > max_acceleration.peak * SLACK_SECONDS + rounding {
            return Err(MoveRefusal::Acceleration);
        }
        self.placed_at = None;
        Ok(())
    }

    /// One limit over a span of time in which grants may start and end.
    fn over(&self, span: &Range<Time>, pick: impl Fn(MoveLimits) -> Option<f32>, kind: &Kind) -> Accrued {
        let usual = MoveLimits { speed: kind.max_speed, acceleration: kind.max_acceleration };
        let mut accrued = Accrued { total: 0.0, peak: 0.0 };
        let mut from = span.start;
        while from < span.end {
            let edges = self.grants.iter().flat_map(|(_, during)| [during.start, during.end]);
            let to = edges.filter(|edge| *edge > from).fold(span.end, Time::min);
            let granted = self.grants.iter().find(|(_, during)| during.contains(&from));
            let limit = pick(granted.map_or(usual, |(limits, _)| *limits)).unwrap_or(f32::INFINITY);
            accrued.total += limit * to.seconds_since(from) as f32;
            accrued.peak = accrued.peak.max(limit);
            from = to;
        }
        accrued
    }
}

struct Accrued {
    /// The limit summed over the span.
    total: f32,
    peak: f32,
}

impl World {
    /// The move that a report stands for, or `None` if it is to be ignored.
    pub fn attempted_move(&mut self, report: &Report) -> Option<Move> {
        let Report { seat, identity, motion, arrived_at } = *report;
        let round_trip = self.seats.present(seat)?.link.channel.round_trip().min(MAX_ROUND_TRIP);
        let body = self.entities.require(identity.id).ok()?;
        if (body.control.owner, body.kind, body.control.correction) != (Some(seat), identity.kind, motion.epoch) {
            return None;
        }
        let placed_at = body.referee.as_ref()?.placed_at;
        let from_at = placed_at.map_or(body.motion.at, |placed_at| placed_at.max(body.motion.at));
        if motion.at == from_at || placed_at.is_some() && motion.at < from_at {
            if motion.resting && motion.pose == body.motion.pose {
                body.come_to_rest();
            }
            return None;
        }
        // A late report of rest is still true later, and must count: no other will follow it.
        let earliest = arrived_at - round_trip - LATENESS_TOLERANCE;
        let at = match motion.at < earliest {
            true if motion.resting => earliest.max(from_at.plus_seconds(1e-4)),
            true if motion.at > from_at || body.motion.resting => return None,
            _ => motion.at,
        };
        let to = self.blueprint.layouts[usize::from(body.kind)].restore(&motion.pose);
        Some(Move { seat, entity: body.id, from: body.transform, from_at, to, at })
    }

    /// Applies a move, or puts the entity back.
    pub fn judge_move(&mut self, report: &Report, attempt: &Move, passage: Passage) -> Result<(), MoveRefusal> {
        let now = self.now();
        let Ok(body) = self.entities.require(attempt.entity) else { return Ok(()) };
        let kind = usize::from(body.kind);
        let verdict = if attempt.at < attempt.from_at || attempt.at > report.arrived_at + CLOCK_TOLERANCE {
            Err(MoveRefusal::Timestamp)
        } else {
            body.referee.get_or_insert_default().judge(&self.blueprint.kinds[kind], attempt, passage)
        };
        let Err(refusal) = verdict else {
            body.set_motion(
                attempt.to,
                Motion { at: attempt.at, far: false, epoch: body.motion.epoch, ..report.motion },
            );
            return Ok(());
        };
        // Put back at rest, since going on at the same velocity would often be refused again.
        let stopped = body.transform.stopped();
        if let Ok(pose) = self.blueprint.layouts[kind].quantise(&stopped) {
            body.set_motion(stopped, Motion { pose, at: now.max(body.motion.at), resting: true, ..body.motion });
        }
        body.correct(Some(refusal), now);
        if let Some(seat) = self.seats.get_mut(attempt.seat) {
            seat.refused_moves = seat.refused_moves.saturating_add(1);
        }
        Err(refusal)
    }
}
