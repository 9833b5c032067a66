//! One body of a prediction set, coded against the same body in an earlier set.

use std::sync::Arc;

use tickwire_wire::{EntityId, MAX_STATE_BYTES, PacketError, PlayerInput, SeatId};

use super::inputs::{read_held, write_held};
use crate::packet::{BitReader, BitWriter};
use crate::snapshot::{Layout, Pose};

const ID_GAP_ORDER: u32 = 0;
const SMALL_ORDER: u32 = 1;

/// The most changes of input that a set tells of for one body.
pub const MAX_INPUT_CHANGES: usize = 4;

/// A change that is waiting in a player's input buffer. Knowing it shortens what others must guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputChange {
    /// How many ticks after the set's it acts, from 1.
    pub in_ticks: u8,
    /// The input from then on. Its presses are for that tick alone.
    pub input: PlayerInput,
}

/// All that a step is given of one entity, exactly as the room has it after a tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetBody {
    /// The entity.
    pub id: EntityId,
    /// An index into the room's kinds.
    pub kind: u8,
    /// The player whose inputs it gets.
    pub owner: Option<SeatId>,
    /// Counts its teleports.
    pub epoch: u8,
    /// Its transform.
    pub pose: Pose,
    /// The game's state.
    pub state: Arc<[u8]>,
    /// What its owner holds. An owner is not told of its own input.
    pub input: PlayerInput,
    /// How that will change, in order, as far as the room knows.
    pub changes: Vec<InputChange>,
}

impl SetBody {
    /// Writes it after the body with the id `previous`, or 0. `baseline` is in the order of ids.
    pub(super) fn write(
        &self,
        writer: &mut BitWriter,
        previous: EntityId,
        baseline: &[Self],
        layouts: &[Layout],
    ) {
        writer.number((self.id.0 - previous.0 - 1).into(), ID_GAP_ORDER);
        let known = Self::known(self.id, baseline);
        if writer
            .flag((self.kind, self.owner, self.epoch) != (known.kind, known.owner, known.epoch))
        {
            writer.number(self.kind.into(), SMALL_ORDER);
            if let (true, Some(owner)) = (writer.flag(self.owner.is_some()), self.owner) {
                writer.number(owner.0.into(), SMALL_ORDER);
            }
            writer.bits(self.epoch.into(), 8);
        }
        layouts[usize::from(self.kind)].write_difference(writer, &known.pose, &self.pose);
        write_held(writer, &known.input, &self.input);
        let mut held = self.input;
        for change in self.changes.iter().take(MAX_INPUT_CHANGES) {
            writer.flag(true);
            writer.number(change.in_ticks.into(), SMALL_ORDER);
            write_held(writer, &held, &change.input);
            writer.number(change.input.pressed.into(), 0);
            held = change.input;
        }
        writer.flag(false);
        if writer.flag(self.state != known.state) {
            writer.blob(&self.state);
        }
    }

    pub(super) fn read(
        reader: &mut BitReader<'_>,
        previous: EntityId,
        baseline: &[Self],
        layouts: &[Layout],
    ) -> Result<Self, PacketError> {
        let id = u64::from(previous.0) + 1 + reader.number(ID_GAP_ORDER)?;
        if id > EntityId::LAST_REAL.0.into() {
            return Err(PacketError::Malformed);
        }
        let mut body = Self::known(EntityId(id as u32), baseline);
        if reader.flag()? {
            body.kind = reader.narrow(SMALL_ORDER)?;
            body.owner = match reader.flag()? {
                true => Some(SeatId(reader.narrow(SMALL_ORDER)?)),
                false => None,
            };
            body.epoch = reader.bits(8)? as u8;
        }
        let layout = layouts
            .get(usize::from(body.kind))
            .ok_or(PacketError::Malformed)?;
        body.pose = layout.read_difference(reader, &body.pose)?;
        body.input = read_held(reader, &body.input)?;
        body.changes.clear();
        while reader.flag()? {
            if body.changes.len() == MAX_INPUT_CHANGES {
                return Err(PacketError::Malformed);
            }
            let in_ticks = reader.narrow(SMALL_ORDER)?;
            let held = body.changes.last().map_or(body.input, |last| last.input);
            let input = read_held(reader, &held)?.pressing(reader.narrow(0)?);
            body.changes.push(InputChange { in_ticks, input });
        }
        if reader.flag()? {
            let state = reader.blob()?;
            if state.len() > MAX_STATE_BYTES {
                return Err(PacketError::Malformed);
            }
            body.state = reader.packet()[state].into();
        }
        Ok(body)
    }

    /// What both ends take a body to be unless a record says otherwise.
    fn known(id: EntityId, baseline: &[Self]) -> Self {
        match baseline.binary_search_by_key(&id, |body| body.id) {
            Ok(index) => baseline[index].clone(),
            Err(_) => Self {
                id,
                kind: 0,
                owner: None,
                epoch: 0,
                pose: Pose::default(),
                state: Arc::default(),
                input: PlayerInput::default(),
                changes: Vec::new(),
            },
        }
    }
}
