//! Which entities go into each player's prediction set.

use tickwire_codec::prediction::SetBody;
use tickwire_wire::{MAX_PREDICTED, PlayerInput, SeatId};

use super::scene::Scene;
use super::view::View;
use crate::state::RoomState;

/// Every predicted entity, in the order of their ids, if this tick has a set.
pub(super) fn due_bodies(state: &RoomState) -> Option<Vec<SetBody>> {
    let interval = state.blueprint.set_interval?;
    if !state.tick.is_multiple_of(interval) {
        return None;
    }
    let bodies = state.entities.predicted().into_iter().map(|body| {
        let owner = body.control.owner;
        let player = owner.and_then(|owner| state.players.get(owner));
        SetBody {
            id: body.id,
            kind: body.kind,
            owner,
            epoch: body.motion.epoch,
            pose: body.motion.pose,
            state: body.state.bytes().into(),
            input: player
                .map(|player| player.inputs.held())
                .unwrap_or_default(),
            changes: player
                .map(|player| player.inputs.changes_after(state.tick))
                .unwrap_or_default(),
        }
    });
    Some(bodies.collect())
}

impl Scene<'_> {
    /// The entities that a player both sees and predicts, if this tick has a set.
    pub(super) fn set_for(&self, seat: SeatId, view: &View) -> Option<Vec<SetBody>> {
        let is_predicted = |body: &&SetBody| {
            let (kind, _) = self.blueprint.kind(body.kind);
            kind.prediction.includes(seat, body.owner) && view.sees(body.id)
        };
        let bodies = self.predicted?.iter().filter(is_predicted);
        // The next step fails if there are more, and until then clients must be able to read this.
        let mut set: Vec<_> = bodies.take(MAX_PREDICTED).cloned().collect();
        // A client knows its own inputs better, and a change in them must not look like a mismatch.
        for own in set.iter_mut().filter(|body| body.owner == Some(seat)) {
            own.input = PlayerInput::default();
            own.changes.clear();
        }
        Some(set)
    }
}
