//! Rewinding an entity, so that a shot is judged against what its shooter saw.

use std::time::Duration;

use glam::Vec3;
use tickwire_wire::EntityId;

use crate::Origin;
use crate::move_validation::MAX_REPORT_AGE;
use crate::replication::Replicator;
use crate::state::RoomState;

/// What jitter and a player's choice of smoothing may add to their interpolation delay.
const INTERPOLATION_MARGIN: Duration = Duration::from_millis(250);

pub(crate) fn rewind(
    state: &RoomState,
    replicator: &Replicator,
    origin: Origin,
    id: EntityId,
) -> Option<Vec3> {
    let peer = replicator.peer(origin.seat)?;
    let body = state.entities.get(id)?;
    let far = peer
        .view()
        .is_far(id, state.tick.saturating_sub(state.tick_rate().into()))?;
    // A client draws what it predicts at the tick of its input, which is the present.
    let is_predicted = body.prediction.includes(origin.seat, body.control.owner);
    let Some(trail) = body.trail.as_ref().filter(|_| !is_predicted) else {
        return Some(body.transform.position);
    };

    let tick_length = state.blueprint.tick_length();
    let interest = &state.blueprint.kinds[usize::from(body.kind)].interest;
    let interval = tick_length * interest.interval_ticks(far, state.tick_rate()) as u32;
    let claimed = match origin.view_time.target {
        Some((target, at)) if target == id => at,
        _ => origin.view_time.near - (interval - tick_length),
    };
    // The command also waited for this tick.
    let transit = peer.round_trip().min(state.blueprint.rules.max_rewind) + tick_length;
    // Others draw what an owner moves further back by the age of its reports.
    let is_reported = body.reporter().is_some() && !body.motion.resting;
    let age = if is_reported {
        state.now().since(body.motion.at).min(MAX_REPORT_AGE)
    } else {
        Duration::ZERO
    };
    trail
        .position_at(claimed.max(state.now() - transit - age - 2 * interval - INTERPOLATION_MARGIN))
}
