//! The Predicted model, for a game that runs its step itself.

use tickwire_client::{Body, Opaque, PlayerInput, Replica};
use tickwire_wire::MAX_STATE_BYTES;

use crate::error::{Failure, Outcome, guard};
use crate::memory::{Out, OutArray, check_reserved, slice, value};
use crate::session::{SESSIONS, with_live_room, with_room};
use crate::{TwResult, TwSession, TwTransform};

/// One player's controls for one tick. The game decides what each means.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwInput {
    /// From -1 to 1, in steps of 1/32,767. Any other number is clamped, and NaN is 0.
    pub axes: [f32; 8],
    /// One bit for each button that is down.
    pub held: u32,
    /// One bit for each button that was pressed. A press acts once, even if it is late.
    pub pressed: u32,
    /// Leave it zero.
    pub reserved: [u32; 6],
}

/// An entity of a predicted kind, as a step sees it. A step changes `transform`, the state and `teleported`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TwBody {
    /// A body that is left beyond its kind's range, or not finite, stops where it was.
    pub transform: TwTransform,
    /// Its owner's input for this tick. Another player's is the last that is known.
    pub input: TwInput,
    /// The entity.
    pub id: u32,
    /// The index of its kind.
    pub kind: u32,
    /// The seat of the player whose inputs it gets, or 0.
    pub owner: u32,
    /// Set it so that the body is not drawn on its way to `transform`.
    pub teleported: bool,
    /// How many bytes of `state` count.
    pub state_length: u32,
    /// In the game's own encoding. Bytes that differ from the server's cause a rollback.
    pub state: [u8; 512],
    /// For later versions.
    pub reserved: [u32; 6],
}

/// One tick for the game's step to run.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwPredictedStep {
    /// The tick whose state the step produces.
    pub tick: u64,
    /// The length of a tick.
    pub dt: f32,
    /// If this player pressed something for this tick, the key that the room answers, for `tw_room_predict`.
    pub key: u32,
    /// It has been run before, so it must play no sounds or effects.
    pub replay: bool,
    /// For later versions.
    pub reserved: [u64; 3],
}

/// Gives this frame's input, in a room with predicted kinds. Only the first call in a frame counts. Then run the steps
/// that `tw_room_poll_predicted_step` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_set_input(
    session: *mut TwSession,
    input: *const TwInput,
) -> TwResult {
    with_live_room(session, |room| {
        let input = unsafe { value(input, "input") }?;
        check_reserved(input.reserved)?;
        room.set_input(input.into());
        Ok(())
    })
}

/// Takes the next tick to run, and copies its bodies, at most 256, in the order of their ids. Run the game's step on
/// them, and hand them to `tw_room_finish_predicted_step`. Call it until `TW_RESULT_NOTHING` in each frame: that moves
/// the entities to where they are drawn, so sample them afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_poll_predicted_step(
    session: *mut TwSession,
    step: *mut TwPredictedStep,
    bodies: *mut TwBody,
    capacity: usize,
    count: *mut usize,
) -> TwResult {
    guard(|| {
        let out_step = unsafe { Out::new(step, "step") }?;
        let out_bodies = unsafe { OutArray::new(bodies, capacity, count, "bodies") }?;
        SESSIONS.with(session, |it| {
            let is_unread = it.has_unread_step;
            let room = it.replica()?;
            if !is_unread || room.due_step().is_none() {
                room.poll_step();
            }
            let (step, bodies) = copy_due_step(room).ok_or(Failure::NOTHING)?;
            let filled = out_bodies.fill(bodies.into_iter());
            it.has_unread_step = filled.is_err();
            filled?;
            out_step.put(step)
        })
    })
}

/// Takes the bodies of the step that was last polled, as the game's step has left them, in the same order. Without this
/// call, that step changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_finish_predicted_step(
    session: *mut TwSession,
    bodies: *const TwBody,
    count: usize,
) -> TwResult {
    with_room(session, |room| {
        let stepped = unsafe { slice(bodies, count, "bodies") }?;
        let step = room
            .due_step()
            .ok_or_else(|| Failure::invalid("no step has been polled"))?;
        check_stepped(stepped, step.bodies)?;
        for (body, stepped) in step.bodies.iter_mut().zip(stepped) {
            body.transform = stepped.transform.into();
            body.state = Opaque(stepped.state[..stepped.state_length as usize].into());
            if stepped.teleported {
                body.teleport(body.transform);
            }
        }
        Ok(())
    })
}

fn copy_due_step(room: &mut Replica<Opaque>) -> Option<(TwPredictedStep, Vec<TwBody>)> {
    let dt = 1.0 / room.info().tick_rate as f32;
    let due = room.due_step()?;
    let step = TwPredictedStep {
        tick: due.tick,
        dt,
        key: due.key.map_or(0, |key| key.0),
        replay: due.is_replay,
        ..TwPredictedStep::default()
    };
    let bodies = due.bodies.to_vec();
    let copies = bodies.iter().map(|body| {
        let kind = room.kinds().position(|kind| kind.name == body.kind());
        copy_body(body, kind.unwrap_or_default())
    });
    Some((step, copies.collect()))
}

fn copy_body(body: &Body<Opaque>, kind: usize) -> TwBody {
    // Neither a set nor `check_stepped` lets a longer state through.
    let mut state = [0; MAX_STATE_BYTES];
    state[..body.state.0.len()].copy_from_slice(&body.state.0);
    TwBody {
        transform: body.transform.into(),
        input: body.input.into(),
        id: body.id().0,
        kind: kind as u32,
        owner: body.owner().map_or(0, |seat| seat.0),
        teleported: false,
        state_length: body.state.0.len() as u32,
        state,
        reserved: [0; 6],
    }
}

fn check_stepped(stepped: &[TwBody], polled: &[Body<Opaque>]) -> Outcome {
    let polled_ids = polled.iter().map(|body| body.id().0);
    if !stepped.iter().map(|body| body.id).eq(polled_ids) {
        return Err(Failure::invalid(
            "`bodies` must be those that were polled, in the same order",
        ));
    }
    for body in stepped {
        check_reserved(body.reserved)?;
        if body.state_length as usize > MAX_STATE_BYTES {
            return Err(Failure::invalid("a body's state is over 512 bytes"));
        }
    }
    Ok(())
}

impl From<TwInput> for PlayerInput {
    fn from(given: TwInput) -> Self {
        let mut input = Self::default().holding(given.held).pressing(given.pressed);
        for (index, axis) in given.axes.into_iter().enumerate() {
            input = input.with_axis(index, axis);
        }
        input
    }
}

impl From<PlayerInput> for TwInput {
    fn from(input: PlayerInput) -> Self {
        Self {
            axes: std::array::from_fn(|index| input.axis(index)),
            held: input.held,
            pressed: input.pressed,
            ..Self::default()
        }
    }
}
