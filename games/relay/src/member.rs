//! What a relay room remembers about a player who has loaded.

use std::collections::BTreeSet;

use tickwire_room::{Allowance, EntityId, Time};

use crate::Quotas;
use crate::refusal::Refusal;

#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// Their entities, oldest first. The room's own are not among them.
    pub entities: BTreeSet<EntityId>,
    /// The entity that they chose to look from, which they may have lost since.
    pub chosen_eye: Option<EntityId>,
    pub dropped_at: Option<Time>,
    commands: Allowance,
    bytes: Allowance,
    teleports: Allowance,
}

impl Member {
    pub fn new(quotas: &Quotas) -> Self {
        let per_second = |rate: u32| Allowance::new(rate.into(), (rate * Quotas::BURST_SECONDS).into());
        let teleports = f64::from(quotas.teleports_per_minute);
        Self {
            entities: BTreeSet::new(),
            chosen_eye: None,
            dropped_at: None,
            commands: per_second(quotas.commands_per_second),
            bytes: per_second(quotas.bytes_per_second),
            teleports: Allowance::new(teleports / 60.0, teleports),
        }
    }

    /// The entity that they look from: the one that they chose, or else their oldest.
    pub fn eye(&self) -> Option<EntityId> {
        self.chosen_eye.filter(|eye| self.entities.contains(eye)).or(self.entities.first().copied())
    }

    pub fn pay_for_command(&mut self, bytes: usize, now: Time) -> Result<(), Refusal> {
        self.commands.take(1.0, now).then_some(()).ok_or(Refusal::Quota("commands_per_second"))?;
        self.bytes.take(bytes as f64, now).then_some(()).ok_or(Refusal::Quota("bytes_per_second"))
    }

    pub fn pay_for_teleport(&mut self, now: Time) -> Result<(), Refusal> {
        self.teleports.take(1.0, now).then_some(()).ok_or(Refusal::Quota("teleports_per_minute"))
    }
}
