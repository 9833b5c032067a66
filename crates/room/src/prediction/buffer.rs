//! One player's input buffer. Whatever their client sends, each tick gets exactly one input.

use std::collections::BTreeMap;

use tickwire_codec::prediction::{
    INPUT_GRACE, InputChange, MAX_INPUT_BUFFER, MAX_INPUT_CHANGES, StampedInput,
};
use tickwire_wire::{CommandKey, PlayerInput, SeatId, Time};

use super::InputStats;
use crate::game::ViewTime;
use crate::{Command, Origin};

/// An input as it arrived.
#[derive(Clone, Copy)]
pub(super) struct Received {
    pub stamped: StampedInput,
    pub at: Time,
    /// The earliest that it is believed to have been sent.
    pub earliest_send: Time,
}

struct Entry {
    received: Received,
    /// It has a press that has not acted.
    is_press_due: bool,
}

#[derive(Default)]
pub(crate) struct InputBuffer {
    /// By tick, from `INPUT_GRACE` ago to `MAX_INPUT_BUFFER` ahead, which bounds it. Inputs that
    /// have been used stay, so that their repeats are known.
    entries: BTreeMap<u64, Entry>,
    has_begun: bool,
    held: PlayerInput,
    press: Option<Received>,
    stats: InputStats,
}

impl InputBuffer {
    /// The input for this tick. A late press brings its own axes, so that a shot keeps its aim.
    pub fn current(&self) -> PlayerInput {
        self.press.map_or(self.held, |press| press.stamped.input)
    }

    /// What the player is taken to go on holding.
    pub fn held(&self) -> PlayerInput {
        self.held
    }

    /// The first few changes among the inputs that wait for the ticks after this one.
    pub fn changes_after(&self, tick: u64) -> Vec<InputChange> {
        let mut held = self.held;
        let changes = self.entries.range(tick + 1..).filter_map(|(due, entry)| {
            let input = entry.received.stamped.input;
            let before = std::mem::replace(&mut held, input.without_presses());
            let in_ticks = u8::try_from(due - tick).ok()?;
            (input != before).then_some(InputChange { in_ticks, input })
        });
        changes.take(MAX_INPUT_CHANGES).collect()
    }

    pub fn stats(&self) -> InputStats {
        self.stats
    }

    /// This tick's press, as a command that can be answered and rewound to.
    pub(super) fn press(&self, seat: SeatId, tick_rate: u32) -> Option<Command<PlayerInput>> {
        let Received {
            stamped,
            at,
            earliest_send,
        } = self.press?;
        let claimed = (Time::of_tick(stamped.tick, tick_rate) - stamped.times.lead).min(at);
        let view_time = ViewTime {
            near: claimed - stamped.times.view_delay,
            target: None,
        };
        Some(Command {
            seat,
            body: stamped.input,
            sent_at: claimed.max(earliest_send),
            origin: Origin {
                seat,
                key: CommandKey::of_press(stamped.tick),
                view_time,
            },
        })
    }

    /// Takes an input that came after `last_tick` had run, and gives what that adds to the counts.
    pub(super) fn insert(
        &mut self,
        mut received: Received,
        last_tick: u64,
        tick_rate: u32,
    ) -> InputStats {
        let tick = received.stamped.tick;
        let was_clamped = clamp(&mut received.stamped.input);
        let mut counts = InputStats::default();
        if let Some(first) = self.entries.get(&tick) {
            counts.conflicting += u64::from(first.received.stamped.input != received.stamped.input);
        } else if tick < oldest_usable(last_tick + 1, tick_rate) {
            counts.too_old += 1;
        } else if tick > last_tick + 1 + (Time::ZERO + MAX_INPUT_BUFFER).tick(tick_rate) {
            counts.too_early += 1;
        } else {
            let entry = Entry {
                received,
                is_press_due: received.stamped.input.pressed != 0,
            };
            self.entries.insert(tick, entry);
            counts.clamped += u64::from(was_clamped);
        }
        self.stats += counts;
        counts
    }

    /// Chooses a tick's input, and gives what that adds to the counts.
    pub(super) fn advance(&mut self, tick: u64, tick_rate: u32, is_expected: bool) -> InputStats {
        let oldest = oldest_usable(tick, tick_rate);
        while let Some(entry) = self
            .entries
            .first_entry()
            .filter(|entry| *entry.key() < oldest)
        {
            entry.remove();
        }

        let newest = self.entries.range(..=tick).next_back();
        let newest = newest.map(|(_, entry)| entry.received);
        self.held = newest
            .map(|newest| newest.stamped.input.without_presses())
            .unwrap_or_default();
        // One for each tick, since two presses of one button would otherwise act as one.
        let mut usable = self.entries.range_mut(..=tick).map(|(_, entry)| entry);
        self.press = usable.find(|entry| entry.is_press_due).map(|entry| {
            entry.is_press_due = false;
            entry.received
        });

        self.has_begun |= newest.is_some();
        let mut counts = InputStats::default();
        match newest.filter(|newest| newest.stamped.tick == tick) {
            Some(received) => {
                counts.on_time += 1;
                counts.waited += Time::of_tick(tick, tick_rate).since(received.at);
            }
            None => counts.late += u64::from(self.has_begun && is_expected),
        }
        self.stats += counts;
        counts
    }
}

/// The oldest input that a tick can still use.
fn oldest_usable(tick: u64, tick_rate: u32) -> u64 {
    tick.saturating_sub((Time::ZERO + INPUT_GRACE).tick(tick_rate))
}

/// Returns whether any axis was beyond -1.
fn clamp(input: &mut PlayerInput) -> bool {
    let steps = input.steps.map(|steps| steps.max(-i16::MAX));
    std::mem::replace(&mut input.steps, steps) != steps
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: u32 = 60;

    fn send(buffer: &mut InputBuffer, last_tick: u64, tick: u64, input: PlayerInput) {
        let received = Received {
            stamped: StampedInput {
                tick,
                input,
                ..StampedInput::default()
            },
            at: Time::of_tick(last_tick, RATE),
            earliest_send: Time::ZERO,
        };
        buffer.insert(received, last_tick, RATE);
    }

    fn take(buffer: &mut InputBuffer, tick: u64) -> PlayerInput {
        buffer.advance(tick, RATE, true);
        buffer.current()
    }

    #[test]
    fn a_missing_input_keeps_what_was_held_for_a_quarter_of_a_second_and_no_press() {
        let mut buffer = InputBuffer::default();
        let held = PlayerInput::default().with_axis(0, 1.0).holding(2);
        send(&mut buffer, 99, 100, held.pressing(1));
        assert_eq!(take(&mut buffer, 100), held.pressing(1));
        for tick in 101..=115 {
            assert_eq!(take(&mut buffer, tick), held);
        }
        assert_eq!(take(&mut buffer, 116), PlayerInput::default());
        assert_eq!((buffer.stats().on_time, buffer.stats().late), (1, 16));
    }

    #[test]
    fn late_presses_act_once_each_with_their_own_aim_however_often_they_are_repeated() {
        let mut buffer = InputBuffer::default();
        let shot = |aim| PlayerInput::default().with_axis(2, aim).pressing(1);
        let mut shots = Vec::new();
        for tick in 110..160 {
            send(&mut buffer, tick - 1, 100, shot(0.1));
            send(&mut buffer, tick - 1, 105, shot(0.2));
            send(&mut buffer, tick - 1, tick, PlayerInput::default());
            shots.extend(Some((tick, take(&mut buffer, tick))).filter(|(_, it)| it.pressed != 0));
        }
        assert_eq!(shots, [(110, shot(0.1)), (111, shot(0.2))]);
    }

    #[test]
    fn bad_inputs_are_dropped_or_clamped_and_counted() {
        let mut buffer = InputBuffer::default();
        let mut beyond = PlayerInput::default();
        beyond.steps[0] = i16::MIN;
        send(&mut buffer, 999, 1_000, beyond);
        for tick in 0..2_000 {
            send(&mut buffer, 999, tick, PlayerInput::default());
        }
        assert_eq!(
            take(&mut buffer, 1_000),
            PlayerInput::default().with_axis(0, -1.0)
        );
        assert_eq!(buffer.entries.len(), 15 + 1 + 30);
        let stats = buffer.stats();
        assert_eq!((stats.too_old, stats.too_early), (985, 969));
        assert_eq!((stats.conflicting, stats.clamped), (1, 1));
    }
}
