//! A client's inputs, newest first, each coded against the one after it.

use std::time::Duration;

use tickwire_wire::{PacketError, PlayerInput, Time};

use crate::packet::{BitReader, BitWriter, expand};

/// A packet with more is malformed.
pub const MAX_INPUTS_PER_PACKET: usize = 128;

const TICK_BITS: u32 = 24;
const GAP_ORDER: u32 = 0;
const AXIS_BITS: u32 = 16;
const BUTTONS_ORDER: u32 = 2;
const DELAY_ORDER: u32 = 10;
/// The flags that end the list and say whether moves follow, and the time of those.
const TRAILER_BITS: u32 = 32;

/// An input, and the tick that it is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StampedInput {
    /// The tick whose step takes it.
    pub tick: u64,
    /// The input.
    pub input: PlayerInput,
    /// These travel only with a press.
    pub times: PressTimes,
}

/// When a player pressed, by their own word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PressTimes {
    /// How long before the input's tick that was, on the synced clock.
    pub lead: Duration,
    /// How far in the past the client drew near entities then.
    pub view_delay: Duration,
}

/// Writes as many inputs as fit. Their ticks must fall.
pub fn write_inputs<'a>(
    writer: &mut BitWriter,
    newest_first: impl Iterator<Item = &'a StampedInput>,
) {
    let mut later: Option<&StampedInput> = None;
    for stamped in newest_first.take(MAX_INPUTS_PER_PACKET) {
        let start = writer.len_bits();
        writer.flag(true);
        match later {
            Some(later) => writer.number(later.tick - stamped.tick - 1, GAP_ORDER),
            None => writer.bits(stamped.tick, TICK_BITS),
        }
        let baseline = later.map(|later| later.input).unwrap_or_default();
        write_held(writer, &baseline, &stamped.input);
        if writer.flag(stamped.input.pressed != 0) {
            writer.number(stamped.input.pressed.into(), BUTTONS_ORDER);
            write_delay(writer, stamped.times.lead);
            write_delay(writer, stamped.times.view_delay);
        }
        if !writer.has_room_for(TRAILER_BITS) {
            writer.rewind(start);
            break;
        }
        later = Some(stamped);
    }
    writer.flag(false);
}

/// Reads what [`write_inputs`] wrote, given the room's tick. The ticks are the client's word.
pub fn read_inputs(
    reader: &mut BitReader<'_>,
    near_tick: u64,
) -> Result<Vec<StampedInput>, PacketError> {
    let mut inputs: Vec<StampedInput> = Vec::new();
    while reader.flag()? {
        if inputs.len() == MAX_INPUTS_PER_PACKET {
            return Err(PacketError::Malformed);
        }
        let later = inputs.last();
        let tick = match later {
            Some(later) => later.tick.checked_sub(reader.number(GAP_ORDER)? + 1),
            None => {
                u64::try_from(expand(reader.bits(TICK_BITS)?, TICK_BITS, near_tick as i64)).ok()
            }
        };
        let baseline = later.map(|later| later.input).unwrap_or_default();
        let mut input = read_held(reader, &baseline)?;
        let mut times = PressTimes::default();
        if reader.flag()? {
            input.pressed = reader.narrow(BUTTONS_ORDER)?;
            times.lead = read_delay(reader)?;
            times.view_delay = read_delay(reader)?;
        }
        inputs.push(StampedInput {
            tick: tick.ok_or(PacketError::Malformed)?,
            input,
            times,
        });
    }
    Ok(inputs)
}

/// Writes the axes and held buttons that differ from a baseline's.
pub(super) fn write_held(writer: &mut BitWriter, baseline: &PlayerInput, input: &PlayerInput) {
    if !writer.flag(input.without_presses() != baseline.without_presses()) {
        return;
    }
    for (steps, known) in input.steps.into_iter().zip(baseline.steps) {
        if writer.flag(steps != known) {
            writer.bits(steps.cast_unsigned().into(), AXIS_BITS);
        }
    }
    writer.number((input.held ^ baseline.held).into(), BUTTONS_ORDER);
}

pub(super) fn read_held(
    reader: &mut BitReader<'_>,
    baseline: &PlayerInput,
) -> Result<PlayerInput, PacketError> {
    let mut input = baseline.without_presses();
    if !reader.flag()? {
        return Ok(input);
    }
    for steps in &mut input.steps {
        if reader.flag()? {
            *steps = (reader.bits(AXIS_BITS)? as u16).cast_signed();
        }
    }
    input.held ^= reader.narrow::<u32>(BUTTONS_ORDER)?;
    Ok(input)
}

fn write_delay(writer: &mut BitWriter, delay: Duration) {
    let stamps = (Time::ZERO + delay).stamp().min(u16::MAX.into());
    writer.number(stamps as u64, DELAY_ORDER);
}

fn read_delay(reader: &mut BitReader<'_>) -> Result<Duration, PacketError> {
    let stamps: u16 = reader.narrow(DELAY_ORDER)?;
    Ok(Time::from_stamp(stamps.into()).since(Time::ZERO))
}
