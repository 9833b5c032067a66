//! A client's end of its prediction sets: it puts each together from its parts, in any order.

use std::collections::BTreeMap;

use tickwire_wire::{EntityId, MAX_PREDICTED, PacketError};

use super::{BASELINE_AGE_ORDER, MAX_BASELINE_AGE, PART_ORDER, SetBody};
use crate::packet::BitReader;
use crate::snapshot::Layout;

/// A part that has been checked and not yet accepted.
pub struct SetPart {
    tick: u64,
    index: u8,
    is_last: bool,
    bodies: Vec<SetBody>,
}

/// The parts of one set that have come so far.
#[derive(Default)]
struct Partial {
    parts: BTreeMap<u8, Vec<SetBody>>,
    last_index: Option<u8>,
}

/// Follows one [`SetSender`](super::SetSender). It keeps only sets that can still be baselines.
#[derive(Default)]
pub struct SetReceiver {
    whole: BTreeMap<u64, Vec<SetBody>>,
    partial: BTreeMap<u64, Partial>,
    newest_tick: u64,
}

impl SetReceiver {
    /// Reads the part in a packet for a tick, if it has one. It changes nothing.
    pub fn read(
        &self,
        reader: &mut BitReader<'_>,
        tick: u64,
        layouts: &[Layout],
    ) -> Result<Option<SetPart>, PacketError> {
        if !reader.flag()? {
            return Ok(None);
        }
        let index = reader.narrow(PART_ORDER)?;
        let baseline = match reader.number(BASELINE_AGE_ORDER)? {
            0 => &[][..],
            age => {
                let baseline_tick = tick.checked_sub(age).ok_or(PacketError::Malformed)?;
                self.whole.get(&baseline_tick).ok_or(PacketError::Stale)?
            }
        };
        let earlier_parts = self.partial.get(&tick).map(|set| set.parts.values());
        let earlier_bodies: usize = earlier_parts.into_iter().flatten().map(Vec::len).sum();
        let mut bodies: Vec<SetBody> = Vec::new();
        while reader.flag()? {
            if earlier_bodies + bodies.len() >= MAX_PREDICTED {
                return Err(PacketError::Malformed);
            }
            let previous = bodies.last().map_or(EntityId(0), |body| body.id);
            bodies.push(SetBody::read(reader, previous, baseline, layouts)?);
        }
        Ok(Some(SetPart {
            tick,
            index,
            is_last: reader.flag()?,
            bodies,
        }))
    }

    /// Applies a part. If that makes its set whole, it gives the bodies, in the order of their ids.
    pub fn accept(&mut self, part: SetPart) -> Option<&[SetBody]> {
        self.newest_tick = self.newest_tick.max(part.tick);
        let oldest = self.newest_tick.saturating_sub(MAX_BASELINE_AGE);
        forget_before(&mut self.whole, oldest);
        forget_before(&mut self.partial, oldest);

        let set = self.partial.entry(part.tick).or_default();
        set.parts.insert(part.index, part.bodies);
        if part.is_last {
            set.last_index = Some(part.index);
        }
        if !set.parts.keys().copied().eq(0..=set.last_index?) {
            return None;
        }
        let parts = self.partial.remove(&part.tick)?.parts;
        let bodies: Vec<_> = parts.into_values().flatten().collect();
        if !bodies.is_sorted_by(|earlier, later| earlier.id < later.id) {
            return None;
        }
        Some(self.whole.entry(part.tick).or_insert(bodies))
    }
}

fn forget_before<T>(sets: &mut BTreeMap<u64, T>, tick: u64) {
    while let Some(oldest) = sets.first_entry().filter(|oldest| *oldest.key() < tick) {
        oldest.remove();
    }
}
