//! The Simulated model, for a game that runs its rule itself.

use tickwire_client::simulated::{Action, WhichCopy};

use crate::error::{Failure, guard};
use crate::memory::{Out, OutBytes};
use crate::session::{SESSIONS, with_room};
use crate::{TwBuffer, TwResult, TwSession};

/// What to do to a simulated object. Keep two copies of each: a confirmed one, and a present one to draw.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TwStepAction {
    /// Make both copies from the parameters in the bytes.
    #[default]
    Spawn = 0,
    /// Make both copies from the state in the bytes.
    Restore = 1,
    /// Apply the change in the bytes to the confirmed copy.
    ChangeConfirmed = 2,
    /// Apply it to the present copy.
    ChangePresent = 3,
    /// Run a step of the present copy as the player lives through it. Judge their character in these steps only.
    Live = 4,
    /// Run a step of the confirmed copy, with no effect on the player.
    ReplayConfirmed = 5,
    /// Run a step of the present copy, with no effect on the player.
    ReplayPresent = 6,
    /// The bytes are the server's state. Replace the confirmed copy with it if that is too far off.
    Landmark = 7,
    /// Replace the present copy with a clone of the confirmed one.
    Rewind = 8,
    /// Drop both copies.
    Remove = 9,
}

/// One thing to do to a simulated object.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TwStep {
    /// The tick that it is for.
    pub tick: u64,
    /// The object's id.
    pub id: u32,
    /// What to do.
    pub action: TwStepAction,
    /// For later versions.
    pub reserved: [u64; 2],
}

/// Gives the ticks that simulated objects have yet to run in this frame: from `first` up to, and not including, `end`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_due_ticks(
    session: *mut TwSession,
    first: *mut u64,
    end: *mut u64,
) -> TwResult {
    with_room(session, |room| {
        let (first, end, due) = unsafe {
            (
                Out::new(first, "first")?,
                Out::new(end, "end")?,
                room.due_ticks(),
            )
        };
        first.put(due.start)?;
        end.put(due.end)
    })
}

/// Takes the next thing to do on the way to the tick `until`, or with `UINT64_MAX` to the present. Its bytes, in the
/// game's own encoding, go in the buffer. Call it until `TW_RESULT_NOTHING` in each frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_poll_step(
    session: *mut TwSession,
    until: u64,
    step: *mut TwStep,
    buffer: *mut TwBuffer,
) -> TwResult {
    guard(|| {
        let (out, buffer) = unsafe { (Out::new(step, "step")?, OutBytes::new(buffer)?) };
        SESSIONS.with(session, |it| {
            if it.unread_instruction.is_none() {
                it.unread_instruction = it.replica()?.poll_simulated(until);
            }
            let next = it.unread_instruction.as_ref().ok_or(Failure::NOTHING)?;
            let (action, bytes) = split(&next.action);
            buffer.fill(bytes)?;
            out.put(TwStep {
                tick: next.step.tick,
                id: next.step.object.0,
                action,
                ..TwStep::default()
            })?;
            it.unread_instruction = None;
            Ok(())
        })
    })
}

fn split(action: &Action) -> (TwStepAction, &[u8]) {
    match action {
        Action::Spawn(bytes) => (TwStepAction::Spawn, bytes),
        Action::Restore(bytes) => (TwStepAction::Restore, bytes),
        Action::Change(WhichCopy::Confirmed, bytes) => (TwStepAction::ChangeConfirmed, bytes),
        Action::Change(WhichCopy::Present, bytes) => (TwStepAction::ChangePresent, bytes),
        Action::Live => (TwStepAction::Live, &[]),
        Action::Replay(WhichCopy::Confirmed) => (TwStepAction::ReplayConfirmed, &[]),
        Action::Replay(WhichCopy::Present) => (TwStepAction::ReplayPresent, &[]),
        Action::Landmark(bytes) => (TwStepAction::Landmark, bytes),
        Action::Rewind => (TwStepAction::Rewind, &[]),
        Action::Remove => (TwStepAction::Remove, &[]),
    }
}
