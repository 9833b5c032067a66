//! The predicted bodies at each tick, from the room's last word up to the newest prediction.

use std::collections::VecDeque;

use tickwire_codec::prediction::InputChange;
use tickwire_codec::snapshot::{Layout, Pose};
use tickwire_wire::{EntityId, PlayerInput, SeatId, Time, Transform};

/// One body after a tick, rounded as it travels.
#[derive(Clone, PartialEq)]
pub(crate) struct PredictedBody<T> {
    pub id: EntityId,
    pub kind: u8,
    pub owner: Option<SeatId>,
    pub epoch: u8,
    pub pose: Pose,
    pub state: T,
    pub inputs: KnownInputs,
}

/// What is known of another player's inputs for the ticks to come.
#[derive(Clone, PartialEq)]
pub(crate) struct KnownInputs {
    pub held: PlayerInput,
    pub changes: Vec<InputChange>,
}

impl KnownInputs {
    /// The input for the next tick.
    pub(super) fn next(&self) -> PlayerInput {
        let due = self.changes.iter().find(|change| change.in_ticks == 1);
        due.map_or(self.held, |change| change.input)
    }

    /// What is known one tick later.
    pub(super) fn advanced(&self) -> Self {
        let later = self.changes.iter().filter(|change| change.in_ticks > 1);
        let changes = later.map(|change| InputChange {
            in_ticks: change.in_ticks - 1,
            ..*change
        });
        Self {
            held: self.next().without_presses(),
            changes: changes.collect(),
        }
    }
}

/// One body at a time between two ticks.
pub(crate) struct Sample<'a, T> {
    pub transform: Transform,
    /// As it is after the later tick, unless that teleports it.
    pub body: &'a PredictedBody<T>,
}

pub(crate) struct History<T> {
    tick_rate: u32,
    /// The tick of the first of `states`, which is the room's own.
    confirmed_tick: u64,
    /// One for each tick, with the same bodies in the order of their ids. The predictor bounds how
    /// many there are.
    states: VecDeque<Vec<PredictedBody<T>>>,
}

impl<T: PartialEq> History<T> {
    pub(super) fn new(tick_rate: u32) -> Self {
        Self {
            tick_rate,
            confirmed_tick: 0,
            states: VecDeque::new(),
        }
    }

    pub(super) fn confirmed_tick(&self) -> u64 {
        self.confirmed_tick
    }

    /// The newest tick and its bodies.
    pub(super) fn newest(&self) -> Option<(u64, &[PredictedBody<T>])> {
        let bodies = self.states.back()?;
        Some((self.confirmed_tick + self.states.len() as u64 - 1, bodies))
    }

    pub(super) fn push(&mut self, bodies: Vec<PredictedBody<T>>) {
        self.states.push_back(bodies);
    }

    /// Takes the room's bodies for a later tick than the last. If they are not what was predicted,
    /// the predictions after them are dropped, and it returns true.
    pub(super) fn confirm(&mut self, tick: u64, bodies: Vec<PredictedBody<T>>) -> bool {
        let passed = (tick - self.confirmed_tick).min(self.states.len() as u64);
        self.states.drain(..passed as usize);
        self.confirmed_tick = tick;
        if self.states.front() == Some(&bodies) {
            return false;
        }
        let was_predicted = !self.states.is_empty();
        self.states.clear();
        self.states.push_back(bodies);
        was_predicted
    }

    /// The nearest time that it covers.
    pub fn clamp(&self, time: Time) -> Time {
        let newest_tick = self.newest().map_or(self.confirmed_tick, |(tick, _)| tick);
        time.clamp(
            self.start_of(self.confirmed_tick),
            self.start_of(newest_tick),
        )
    }

    /// A body at the nearest time that it covers.
    pub fn sample(&self, id: EntityId, time: Time, layouts: &[Layout]) -> Option<Sample<'_, T>> {
        let time = self.clamp(time);
        let tick = time.tick(self.tick_rate);
        let earlier = self.states.get((tick - self.confirmed_tick) as usize)?;
        let later = self.states.get((tick + 1 - self.confirmed_tick) as usize);
        let index = earlier.binary_search_by_key(&id, |body| body.id).ok()?;
        let later = later.filter(|later| later[index].epoch == earlier[index].epoch);
        let body = &later.unwrap_or(earlier)[index];
        let layout = &layouts[usize::from(body.kind)];
        let from = layout.restore(&earlier[index].pose);
        let to = layout.restore(&body.pose);
        let share = (time.seconds_since(self.start_of(tick)) * f64::from(self.tick_rate)) as f32;
        let transform = Transform {
            position: from.position + (to.position - from.position) * share,
            rotation: from.rotation.slerp(to.rotation, share),
            velocity: from.velocity + (to.velocity - from.velocity) * share,
            angular_velocity: from.angular_velocity.lerp(to.angular_velocity, share),
        };
        Some(Sample { transform, body })
    }

    fn start_of(&self, tick: u64) -> Time {
        Time::of_tick(tick, self.tick_rate)
    }
}
