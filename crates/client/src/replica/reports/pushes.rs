//! The room's pushes on this client's entities, applied once each and in order.

use std::collections::VecDeque;

use tickwire_codec::Push;
use tickwire_proto::EntityPush;
use tickwire_wire::EntityId;

/// When full, the oldest goes, and the room corrects its entity.
const MAX_WAITING: usize = 4_096;

/// Pushes come on the reliable stream, and may overtake the record of the correction or the spawn
/// that they follow.
#[derive(Default)]
pub(crate) struct Pushes {
    waiting: VecDeque<(EntityId, u8, Push)>,
}

impl Pushes {
    pub fn handle(&mut self, message: &EntityPush) {
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back((
            EntityId(message.entity),
            message.correction as u8,
            message.into(),
        ));
    }

    /// The push that follows an entity's `correction`. Those that the correction includes are
    /// dropped.
    pub fn poll(&mut self, entity: EntityId, correction: u8) -> Option<Push> {
        let ahead = |number: u8| number.wrapping_sub(correction).cast_signed();
        self.waiting
            .retain(|(id, number, _)| *id != entity || ahead(*number) > 0);
        let index = self
            .waiting
            .iter()
            .position(|(id, number, _)| *id == entity && ahead(*number) == 1)?;
        self.waiting.remove(index).map(|(_, _, push)| push)
    }
}
